//! The floor's objects: the image, storage, TLS and resources that the operator gives a member by default.

use api::{
    Medium,
    names::{self, CLIENT_PORT, DATA_DIR, DATA_MOUNT, METRICS_PORT, PEER_PORT},
};
use serde_json::{Value, json};

use super::floor::NAME;
use crate::harness::Ctx;

fn host(ctx: &Ctx, member: &str) -> String {
    names::service_host(member, &ctx.namespace)
}

pub fn peer_url(ctx: &Ctx, member: &str) -> String {
    format!("https://{}:{PEER_PORT}", host(ctx, member))
}

pub fn service(member: &str) -> Value {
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

pub fn pod(ctx: &Ctx, medium: Medium, member: &str, members: &[String], state: &str) -> Value {
    let data = match medium {
        Medium::Pvc => json!({"name": "data", "persistentVolumeClaim": {"claimName": member}}),
        Medium::Memory => json!({"name": "data", "emptyDir": {"medium": "Memory", "sizeLimit": "512Mi"}}),
    };
    json!({
        "metadata": {"name": member, "labels": {NAME: member}},
        "spec": {
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": 65532, "fsGroup": 65532, "seccompProfile": {"type": "RuntimeDefault"},
            },
            "volumes": [data, {"name": "tls", "secret": {"secretName": names::client_secret(NAME)}}],
            "containers": [{
                "name": names::CONTAINER,
                "image": format!("{}:v{}", names::DEFAULT_REPOSITORY, ctx.version),
                "command": ["etcd"],
                "args": flags(ctx, member, members, state),
                "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
                "volumeMounts": [{"name": "data", "mountPath": DATA_MOUNT}, {"name": "tls", "mountPath": "/tls"}],
            }],
        },
    })
}

fn flags(ctx: &Ctx, member: &str, members: &[String], state: &str) -> Vec<String> {
    let list: Vec<_> = members.iter().map(|name| format!("{name}={}", peer_url(ctx, name))).collect();
    let experimental = if ctx.version.starts_with("3.5.") { "experimental-" } else { "" };
    let mut flags = vec![
        format!("--name={member}"),
        format!("--data-dir={DATA_DIR}"),
        format!("--listen-client-urls=https://0.0.0.0:{CLIENT_PORT}"),
        format!("--listen-peer-urls=https://0.0.0.0:{PEER_PORT}"),
        format!("--listen-metrics-urls=http://0.0.0.0:{METRICS_PORT}"),
        format!("--advertise-client-urls=https://{}:{CLIENT_PORT}", host(ctx, member)),
        format!("--initial-advertise-peer-urls={}", peer_url(ctx, member)),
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
