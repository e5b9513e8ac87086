#![expect(clippy::duplicated_attributes, reason = "several print columns have the same type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Location, Span, StoredSnapshot};

/// What to take a snapshot of, and where to put it. Immutable.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "etcd-operator.rs",
    version = "v1beta1",
    kind = "EtcdSnapshot",
    doc = "One backup of an EtcdCluster, taken once. Deleting this object, or the cluster, leaves the file where it is.",
    namespaced,
    status = "EtcdSnapshotStatus",
    shortname = "etcdsnap",
    category = "etcd-operator",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterName"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Revision", type_ = "integer", json_path = ".status.revision"),
    printcolumn(name = "Size", type_ = "string", json_path = ".status.size"),
    printcolumn(name = "Duration", type_ = "string", json_path = ".status.duration"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Member", type_ = "string", json_path = ".status.member", priority = "1"),
    printcolumn(name = "Location", type_ = "string", json_path = ".status.location", priority = "1")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self == oldSelf",
    "message": "an EtcdSnapshot is taken once, and its spec is immutable: create another",
}]))]
pub struct EtcdSnapshotSpec {
    /// The EtcdCluster, in this namespace.
    #[schemars(length(min = 1, max = 63), extend("x-kubernetes-validations" = cluster_name_rules()))]
    pub cluster_name: String,
    /// The member to read from, even without quorum, when it may lack the latest writes. Unless set, a healthy
    /// follower, or the leader if there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub member: Option<String>,
    #[serde(flatten)]
    pub options: SnapshotOptions,
}

/// Where and how a snapshot is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotOptions {
    /// The bucket or volume to write to.
    pub location: Location,
    /// A folder there. Files are written to <prefix>/<namespace>/<cluster>/.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^/?([A-Za-z0-9_=-][A-Za-z0-9._=-]*/?)*$')",
        "message": "prefix must be a path such as etcd/production: letters, digits and ._=- between single slashes, with no part that starts with a dot",
    }]))]
    pub prefix: Option<String>,
    /// None, or Zstd, which `zstd -d` undoes.
    #[serde(default)]
    pub compression: Compression,
    /// Encrypts the file before it leaves the Job, in the format that `age -d` undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encryption: Option<Encryption>,
    /// How long after its creation a snapshot that is not stored yet is given up.
    #[serde(default = "default_timeout")]
    pub timeout: Span,
}

fn default_timeout() -> Span {
    Span::from_secs(3600)
}

impl SnapshotOptions {
    /// A plain file in `location`.
    pub fn new(location: Location) -> Self {
        Self { location, prefix: None, compression: Compression::None, encryption: None, timeout: default_timeout() }
    }

    /// The folder that holds a cluster's snapshots, with no slash at either end.
    pub fn folder(&self, namespace: &str, cluster: &str) -> String {
        let prefix = self.prefix.as_deref().unwrap_or_default().trim_matches('/');
        format!("{prefix}/{namespace}/{cluster}").trim_start_matches('/').to_owned()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Compression {
    #[default]
    None,
    Zstd,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Encryption {
    /// Public keys, as `age-keygen` prints them, with or without -pq. The identity of any one of them decrypts the file. Keep a copy of it
    /// outside this Kubernetes.
    #[schemars(length(min = 1, max = 8), inner(length(max = 2048)), extend("x-kubernetes-validations" = [
        {
            "rule": "self.all(recipient, recipient.matches('^age1[a-z0-9]{58,}$'))",
            "message": "recipients are age public keys, which start with age1: never put the secret key here",
        },
        {
            "rule": "self.all(recipient, size(recipient) == size(self[0]))",
            "message": "age does not mix post-quantum recipients with others: give keys of one kind",
        },
    ]))]
    pub recipients: Vec<String>,
}

/// How far the snapshot has come, and once it has succeeded, what was stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdSnapshotStatus {
    /// Pending, Running, Succeeded or Failed. The last two are final.
    pub phase: Option<SnapshotPhase>,
    /// How many Jobs have failed to take it.
    #[serde(default)]
    pub failed_attempts: u32,
    /// The image of the Job.
    pub image: Option<String>,
    /// While it runs, what the Job is doing.
    pub progress: Option<SnapshotProgress>,
    /// The file, as a URL such as s3://bucket/key.
    pub location: Option<String>,
    /// The file's whole path in the bucket or on the volume.
    pub key: Option<String>,
    /// The file holds every write up to this revision, and may hold a few later ones.
    pub revision: Option<i64>,
    /// The size of the file, rounded.
    pub size: Option<String>,
    /// The size of the file.
    pub size_bytes: Option<i64>,
    /// The SHA-256 of the file as it is stored.
    pub sha256: Option<String>,
    /// The member that it was read from.
    pub member: Option<String>,
    /// That member's etcd version.
    pub etcd_version: Option<String>,
    /// etcd's cluster ID, in hex.
    #[serde(rename = "clusterID")]
    pub cluster_id: Option<String>,
    /// The moment whose data the file holds.
    pub taken_at: Option<Time>,
    /// How long it took to write the file and verify it.
    pub duration: Option<String>,
    /// Of a schedule's snapshot: retention has deleted the schedule's files that were taken before this time.
    pub pruned_before: Option<Time>,
    /// Of a schedule's snapshot: why retention could not delete older files.
    pub retention_error: Option<String>,
    /// Ready.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SnapshotPhase {
    Pending,
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotProgress {
    /// Writing, or Verifying while the file is read back.
    pub stage: SnapshotStage,
    /// The bytes of this stage that are done.
    pub done_bytes: i64,
    /// The bytes of this stage in all.
    pub total_bytes: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SnapshotStage {
    #[default]
    Writing,
    Verifying,
}

/// The newest snapshot that succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastBackup {
    /// The EtcdSnapshot.
    pub name: String,
    /// The moment whose data it holds.
    pub taken_at: Time,
    /// It holds every write up to this revision.
    pub revision: i64,
    /// The file, as a URL.
    pub location: String,
}

impl EtcdSnapshot {
    pub fn phase(&self) -> SnapshotPhase {
        self.status.as_ref().and_then(|status| status.phase).unwrap_or(SnapshotPhase::Pending)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase(), SnapshotPhase::Succeeded | SnapshotPhase::Failed)
    }

    fn succeeded(&self) -> Option<&EtcdSnapshotStatus> {
        self.status.as_ref().filter(|status| status.phase == Some(SnapshotPhase::Succeeded))
    }

    /// The file, once it counts as a backup. An encrypted one also takes an `identity_secret`.
    pub fn stored(&self) -> Option<StoredSnapshot> {
        let key = self.succeeded()?.key.clone()?;
        Some(StoredSnapshot { location: self.spec.options.location.clone(), key, identity_secret: None })
    }

    pub fn as_last_backup(&self) -> Option<LastBackup> {
        let status = self.succeeded()?;
        Some(LastBackup {
            name: self.metadata.name.clone()?,
            taken_at: status.taken_at.clone()?,
            revision: status.revision?,
            location: status.location.clone()?,
        })
    }
}

pub(crate) fn cluster_name_rules() -> Value {
    json!([{
        "rule": "self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')",
        "message": "clusterName is the bare name of an EtcdCluster in this namespace",
    }])
}
