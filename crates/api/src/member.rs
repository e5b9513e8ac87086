#![expect(clippy::duplicated_attributes, reason = "several print columns have the same type")]

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, Toleration};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{EtcdMemberStatus, LogLevel, Resources};

/// What a user may ask of one member.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "etcd-operator.rs",
    version = "v1beta1",
    kind = "EtcdMember",
    doc = "One etcd member for its whole life: one name, one member ID, one data directory. The operator makes these; deleting one replaces the member.",
    namespaced,
    status = "EtcdMemberStatus",
    shortname = "etcdm",
    shortname = "em",
    category = "etcd-operator",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterName"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Role", type_ = "string", json_path = ".status.role"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.version"),
    printcolumn(name = "Node", type_ = "string", json_path = ".status.node"),
    printcolumn(name = "Restarts", type_ = "integer", json_path = ".status.restarts"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Member-ID", type_ = "string", json_path = ".status.memberID", priority = "1"),
    printcolumn(name = "Medium", type_ = "string", json_path = ".status.medium", priority = "1"),
    printcolumn(name = "DB-Size", type_ = "string", json_path = ".status.dbSize", priority = "1"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason", priority = "1")
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdMemberSpec {
    /// The EtcdCluster, in this namespace, that the member belongs to. Immutable.
    #[schemars(length(min = 1, max = 63), extend("x-kubernetes-validations" = [{
        "rule": "self == oldSelf",
        "message": "clusterName is immutable: a member cannot move between clusters; scale the other cluster instead",
    }]))]
    pub cluster_name: String,
    /// Stops the member's Pod and keeps its data and ID, if the quorum gate allows it. Refused for a Memory member.
    #[serde(default)]
    pub paused: bool,
    /// Stops the operator from changing this member. The status keeps updating.
    #[serde(default)]
    pub suspend: bool,
    /// Settings that differ from the cluster's for this member alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overrides: Option<Overrides>,
    /// Set this to a new value, such as the present time, to restart the member. A Memory member is replaced instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub restart_requested_at: Option<String>,
    /// Set this to a new value to defragment the member's database. It is out of the client Service meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub defrag_requested_at: Option<String>,
    /// Set this to a new value to make the member the leader, once. A later election may choose another.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub leader_requested_at: Option<String>,
    /// The name of a node to move to, once. A successor joins on that node, and then this member leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub move_to_node: Option<String>,
    /// Makes this member the next to go when spec.replicas is lowered. By itself it removes nothing.
    #[serde(default)]
    pub remove_first: bool,
}

/// Each field that is set takes the place of the cluster's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overrides {
    /// Resources of the etcd container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// A whole image reference, of the cluster's minor version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// etcd's log level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_level: Option<LogLevel>,
    /// The Pod's node selector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<BTreeMap<String, String>>,
    /// The Pod's affinity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Affinity>,
    /// The Pod's tolerations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,
}
