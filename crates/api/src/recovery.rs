#![expect(clippy::duplicated_attributes, reason = "several print columns have the same type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Restore, names, snapshot::cluster_name_rules};

/// Which cluster to rebuild, and from what. With neither member nor restore, from its most advanced survivor. Immutable.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "etcd-operator.rs",
    version = "v1beta1",
    kind = "EtcdRecovery",
    plural = "etcdrecoveries",
    doc = "Rebuilds an EtcdCluster that has lost its quorum, once, behind the same Service and credentials. Acknowledged writes may be lost. Deleting it before the new cluster has taken over calls it off.",
    namespaced,
    status = "EtcdRecoveryStatus",
    shortname = "etcdrec",
    category = "etcd-operator",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterName"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Source", type_ = "string", json_path = ".status.source"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Revision", type_ = "integer", json_path = ".status.revision", priority = "1")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self == oldSelf", "message": "an EtcdRecovery runs once, and its spec is immutable: delete it and create another"},
    {"rule": "!has(self.member) || !has(self.restore)", "message": "set member or restore, not both"},
    {
        "rule": "!self.?force.orValue(false) || has(self.clusterID)",
        "message": "force needs clusterID, from the EtcdCluster's status, so that applying this again cannot replace the new cluster too",
    },
]))]
pub struct EtcdRecoverySpec {
    /// The EtcdCluster, in this namespace.
    #[schemars(length(min = 1, max = 63), extend("x-kubernetes-validations" = cluster_name_rules()))]
    pub cluster_name: String,
    /// The cluster ID to replace, in hex. If the cluster has another, the recovery is refused.
    #[serde(default, rename = "clusterID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16), regex(pattern = "^[0-9a-f]+$"))]
    pub cluster_id: Option<String>,
    /// Takes this member's data, even if another is further ahead. A member on a PVC need not be running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub member: Option<String>,
    /// Takes a snapshot, and no survivor's data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restore: Option<Restore>,
    /// Only says in the status what the source would be, and what may be lost.
    #[serde(default)]
    pub dry_run: bool,
    /// Replaces the cluster even if it has quorum, as to roll it back to a snapshot. What it takes meanwhile is lost.
    #[serde(default)]
    pub force: bool,
}

/// How far the recovery has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdRecoveryStatus {
    /// Pending or Running, and in the end Succeeded, Refused or, for a dry run, Planned.
    pub phase: Option<RecoveryPhase>,
    /// The survivor or the snapshot.
    pub source: Option<String>,
    /// The writes that the source may lack.
    pub may_lose: Option<String>,
    /// The ID of the cluster that is replaced, in hex.
    #[serde(rename = "oldClusterID")]
    pub old_cluster_id: Option<String>,
    /// The ID of the cluster that took its place, in hex.
    #[serde(rename = "newClusterID")]
    pub new_cluster_id: Option<String>,
    /// The revision at which the new cluster began. All before it counts as compacted.
    pub revision: Option<i64>,
    /// The PVCs of the old members. They are kept until you delete them.
    #[serde(default)]
    pub kept_volumes: Vec<String>,
    /// Ready: the new cluster has taken over.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RecoveryPhase {
    Pending,
    Running,
    Succeeded,
    Refused,
    Planned,
}

impl RecoveryPhase {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

impl EtcdRecovery {
    pub fn phase(&self) -> RecoveryPhase {
        self.status.as_ref().and_then(|status| status.phase).unwrap_or(RecoveryPhase::Pending)
    }

    /// Backup tools drop the status, and a recovery that they bring back must not run again.
    pub fn is_finished(&self) -> bool {
        self.phase().is_final() || self.annotations().contains_key(names::OUTCOME_ANNOTATION)
    }
}
