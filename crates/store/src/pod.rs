//! What a Pod needs to reach a location. Secrets arrive as variables: the kubelet names a missing one in the Pod's
//! status, which it does not do for a volume.

use std::collections::BTreeMap;

use api::{EtcdClusterSpec, Location, StoredSnapshot};
use serde_json::{Value, json};

pub const CONTAINER: &str = "snapshot";
pub const VOLUME_MOUNT: &str = "/var/lib/etcd-snapshots";
/// The key of an age identity in its Secret, and the variable that it becomes.
pub const IDENTITY_KEY: &str = "identity";
pub const IDENTITY_VARIABLE: &str = "SNAPSHOT_AGE_IDENTITY";
pub(crate) const CA_VARIABLE: &str = "SNAPSHOT_STORAGE_CA";
const USER: i64 = 65532;

/// Environment variables, or what stands in for them outside a Pod.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    pub fn from_environment() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// Without the newline that a Secret made from a file ends in.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Trusts these PEM certificates, and no others, for the endpoint.
    pub fn trust(&mut self, pem: String) {
        self.0.insert(CA_VARIABLE.into(), pem);
    }
}

/// A variable that is filled from a Secret.
pub struct SecretVariable<'a> {
    pub name: &'static str,
    pub secret: &'a str,
    pub key: &'static str,
    pub optional: bool,
}

impl SecretVariable<'_> {
    /// As an entry of a container's `env`.
    pub fn to_env(&self) -> Value {
        let source = json!({"name": self.secret, "key": self.key, "optional": self.optional});
        json!({"name": self.name, "valueFrom": {"secretKeyRef": source}})
    }
}

pub fn secret_variables(location: &Location) -> Vec<SecretVariable<'_>> {
    let keys: &[(&str, bool)] = match location {
        Location { s3: Some(_), .. } => {
            &[("AWS_ACCESS_KEY_ID", false), ("AWS_SECRET_ACCESS_KEY", false), ("AWS_SESSION_TOKEN", true)]
        }
        Location { gcs: Some(_), .. } => &[("GOOGLE_SERVICE_ACCOUNT_KEY", false)],
        Location { azure: Some(_), .. } => &[("AZURE_STORAGE_ACCOUNT_KEY", true), ("AZURE_STORAGE_SAS_TOKEN", true)],
        _ => return Vec::new(),
    };
    let credentials = location.credentials_secret.iter().flat_map(|secret| {
        keys.iter().map(move |&(key, optional)| SecretVariable { name: key, secret, key, optional })
    });
    let ca = location.ca_secret.as_deref();
    let ca = ca.map(|secret| SecretVariable { name: CA_VARIABLE, secret, key: "ca.crt", optional: false });
    credentials.chain(ca).collect()
}

/// Parts of a Pod's manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodNeeds {
    /// Of the container.
    pub env: Vec<Value>,
    pub mounts: Vec<Value>,
    /// Of the Pod.
    pub volumes: Vec<Value>,
    pub service_account_name: Option<String>,
    pub labels: BTreeMap<String, String>,
}

impl PodNeeds {
    pub fn to_write(location: &Location) -> Self {
        Self::of(location, false)
    }

    pub fn to_list(location: &Location) -> Self {
        Self::of(location, true)
    }

    pub fn to_read(snapshot: &StoredSnapshot) -> Self {
        let mut needs = Self::of(&snapshot.location, true);
        needs.env.extend(snapshot.identity_secret.as_deref().map(|secret| {
            SecretVariable { name: IDENTITY_VARIABLE, secret, key: IDENTITY_KEY, optional: false }.to_env()
        }));
        needs
    }

    /// A Pod that runs `etcd-operator snapshot` with `args` once. It is admitted wherever the members of `cluster` are,
    /// and is the same user to a volume. `pull_secrets` come on top of the cluster's.
    pub fn pod_spec(&self, cluster: &EtcdClusterSpec, image: &str, pull_secrets: &[String], args: &[&str]) -> Value {
        fn overlay(mut base: Value, over: Value) -> Value {
            if let (Some(base), Value::Object(over)) = (base.as_object_mut(), over) {
                base.extend(over);
            }
            base
        }
        let pod = &cluster.pod;
        let mut security = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}, "fsGroupChangePolicy": "OnRootMismatch"});
        if !pod.omit_user_id {
            security = overlay(security, json!({"runAsUser": USER, "runAsGroup": USER, "fsGroup": USER}));
        }
        let restricted = json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}});
        let mut resources = json!({"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "64Mi"}});
        // A quota that makes the members state this makes every Pod do so.
        if let Some(cpu) = cluster.resources.limits.get("cpu") {
            resources["limits"]["cpu"] = json!(cpu);
            resources["requests"]["cpu"] = json!(format!("{}m", cpu.millis().min(100)));
        }
        let pull_secrets = cluster.image.pull_secrets.iter().map(|secret| &secret.name).chain(pull_secrets);
        let pull_secrets = std::collections::BTreeSet::from_iter(pull_secrets);
        json!({
            "restartPolicy": "Never",
            "containers": [{
                "name": CONTAINER,
                "image": image,
                "command": ["etcd-operator", "snapshot"],
                // The kubelet would put a secret in the place of $(NAME).
                "args": Vec::from_iter(args.iter().map(|arg| arg.replace('$', "$$"))),
                "env": self.env,
                "volumeMounts": self.mounts,
                "resources": resources,
                "securityContext": overlay(restricted, json!(pod.container_security_context)),
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }],
            "volumes": self.volumes,
            "serviceAccountName": self.service_account_name,
            // Workload identity mounts a token of its own.
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "imagePullSecrets": Vec::from_iter(pull_secrets.iter().map(|name| json!({"name": name}))),
            "securityContext": overlay(security, json!(pod.security_context)),
            "tolerations": pod.tolerations,
        })
    }

    fn of(location: &Location, read_only: bool) -> Self {
        let mut needs = Self {
            env: secret_variables(location).iter().map(SecretVariable::to_env).collect(),
            service_account_name: location.service_account_name.clone(),
            ..Self::default()
        };
        if let Some(pvc) = &location.pvc {
            let claim = json!({"claimName": pvc.claim_name, "readOnly": read_only});
            needs.volumes.push(json!({"name": "snapshots", "persistentVolumeClaim": claim}));
            needs.mounts.push(json!({"name": "snapshots", "mountPath": VOLUME_MOUNT, "readOnly": read_only}));
        }
        if location.azure.is_some() && location.credentials_secret.is_none() {
            needs.labels.insert("azure.workload.identity/use".into(), "true".into());
        }
        needs
    }
}
