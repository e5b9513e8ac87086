//! The floor's objects: the image, storage, TLS and resources that the operator gives a member by default.

use api::{
    Medium,
    names::{self, CLIENT_PORT, DATA_DIR, DATA_MOUNT, METRICS_PORT, PEER_PORT},
};
use serde_json::{Value, json};

use super::floor::NAME;
use crate::harness::Ctx;

/// How peers find each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// By one headless Service. Nothing is quicker for founders, who need not wait for kube-proxy.
    Headless,
    /// By a ClusterIP Service for each. A joiner waits for its own name to resolve, and this one does before it starts.
    ServiceEach,
}

pub struct Manifests {
    pub ctx: Ctx,
    pub medium: Medium,
    pub naming: Naming,
}

pub fn client_service() -> Value {
    json!({"metadata": {"name": NAME}, "spec": {"selector": {"app": NAME}, "ports": [{"port": CLIENT_PORT}]}})
}

pub fn headless_service() -> Value {
    json!({
        "metadata": {"name": names::peer_service(NAME)},
        "spec": {
            "selector": {"app": NAME}, "publishNotReadyAddresses": true, "clusterIP": "None", "ports": [{"port": PEER_PORT}],
        },
    })
}

pub fn member_service(member: &str) -> Value {
    json!({
        "metadata": {"name": member},
        "spec": {"selector": {NAME: member}, "publishNotReadyAddresses": true, "ports": [{"port": PEER_PORT}]},
    })
}

pub fn claim(member: &str) -> Value {
    json!({
        "metadata": {"name": member},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}},
    })
}

impl Manifests {
    fn host(&self, member: &str) -> String {
        match self.naming {
            Naming::Headless => names::member_host(NAME, &self.ctx.namespace, member),
            Naming::ServiceEach => names::service_host(member, &self.ctx.namespace),
        }
    }

    pub fn peer_url(&self, member: &str) -> String {
        format!("https://{}:{PEER_PORT}", self.host(member))
    }

    pub fn pod(&self, member: &str, members: &[String], state: &str) -> Value {
        let data = match self.medium {
            Medium::Pvc => json!({"name": "data", "persistentVolumeClaim": {"claimName": member}}),
            Medium::Memory => json!({"name": "data", "emptyDir": {"medium": "Memory", "sizeLimit": "512Mi"}}),
        };
        json!({
            "metadata": {"name": member, "labels": {NAME: member, "app": NAME}},
            "spec": {
                "hostname": member,
                "subdomain": names::peer_service(NAME),
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true, "runAsUser": 65532, "fsGroup": 65532, "seccompProfile": {"type": "RuntimeDefault"},
                },
                "volumes": [data, {"name": "tls", "secret": {"secretName": names::client_secret(NAME)}}],
                "containers": [{
                    "name": names::CONTAINER,
                    "image": format!("{}:v{}", names::DEFAULT_REPOSITORY, self.ctx.version),
                    "command": ["etcd"],
                    "args": self.flags(member, members, state),
                    "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}},
                    "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
                    "volumeMounts": [{"name": "data", "mountPath": DATA_MOUNT}, {"name": "tls", "mountPath": "/tls"}],
                }],
            },
        })
    }

    fn flags(&self, member: &str, members: &[String], state: &str) -> Vec<String> {
        let list: Vec<_> = members.iter().map(|name| format!("{name}={}", self.peer_url(name))).collect();
        let experimental = if self.ctx.version.starts_with("3.5.") { "experimental-" } else { "" };
        let mut flags = vec![
            format!("--name={member}"),
            format!("--data-dir={DATA_DIR}"),
            format!("--listen-client-urls=https://0.0.0.0:{CLIENT_PORT}"),
            format!("--listen-peer-urls=https://0.0.0.0:{PEER_PORT}"),
            format!("--listen-metrics-urls=http://0.0.0.0:{METRICS_PORT}"),
            format!("--advertise-client-urls=https://{}:{CLIENT_PORT}", self.host(member)),
            format!("--initial-advertise-peer-urls={}", self.peer_url(member)),
            format!("--initial-cluster={}", list.join(",")),
            format!("--initial-cluster-state={state}"),
            format!("--{experimental}peer-skip-client-san-verification"),
        ];
        for port in ["", "peer-"] {
            let tls =
                ["cert-file=/tls/tls.crt", "key-file=/tls/tls.key", "trusted-ca-file=/tls/ca.crt", "client-cert-auth"];
            flags.extend(tls.map(|flag| format!("--{port}{flag}")));
        }
        flags
    }
}
