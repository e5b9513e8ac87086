use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ForeignMember, Medium, Requests, RestoredFrom, TlsStatus};

/// The types of the conditions.
pub mod condition {
    /// Of a cluster: it has quorum and serves clients.
    pub const AVAILABLE: &str = "Available";
    /// Of a cluster: it matches its spec and every member is healthy. Of a member: it is a healthy voter in service.
    /// Of a user: etcd grants the permissions in its spec.
    pub const READY: &str = "Ready";
    /// Of a cluster: it is forming, scaling, rolling or healing.
    pub const PROGRESSING: &str = "Progressing";
    /// Of a cluster: something is wrong, whether or not it has quorum.
    pub const DEGRADED: &str = "Degraded";
    /// Of a cluster: no two voters share a node, nor a zone whose loss would cost quorum.
    pub const SPREAD: &str = "Spread";
    /// Of a cluster: every member's database is well below its quota.
    pub const WITHIN_QUOTA: &str = "WithinQuota";
    /// Of a member: the operator wants to do something to it, and is held back.
    pub const WAITING: &str = "Waiting";
}

/// What the operator last saw of the cluster. No decision about safety reads it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdClusterStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// The class of the operator that has taken the cluster. Absent for the operator with no class, and `<none>` while
    /// the cluster passes from one to another.
    pub class_name: Option<String>,
    /// The number of members, with those that are joining or leaving. 0 while parked.
    #[serde(default)]
    pub replicas: i32,
    /// The number of healthy voters in the client Service.
    #[serde(default)]
    pub ready_replicas: i32,
    /// The label selector of the members' Pods.
    pub selector: Option<String>,
    /// The URL of the client Service.
    pub endpoint: Option<String>,
    /// etcd's cluster ID, in hex.
    #[serde(rename = "clusterID")]
    pub cluster_id: Option<String>,
    /// The name of the member that leads.
    pub leader: Option<String>,
    /// The oldest etcd version that a voter runs.
    pub version: Option<String>,
    /// Since when the cluster has held one of the operator's slots for a roll.
    pub rolling_since: Option<Time>,
    /// The certificates in use, and how far a change of them has come. Absent without TLS.
    pub tls: Option<TlsStatus>,
    /// Whether the operator has turned etcd's authentication on.
    #[serde(default)]
    pub auth_enabled: bool,
    /// The restore or recovery with which the present cluster ID began.
    pub restored_from: Option<RestoredFrom>,
    /// The members of the etcd that is being moved in. They vote, and are not counted in replicas.
    #[serde(default)]
    pub foreign_members: Vec<ForeignMember>,
    /// The newest EtcdSnapshot of this cluster that succeeded.
    pub last_backup: Option<crate::LastBackup>,
    /// The latest heals, oldest first.
    #[serde(default)]
    pub heals: Vec<Heal>,
    /// Available, Ready, Progressing, Degraded, Spread and WithinQuota.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// One restart or replacement of a failed member.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Heal {
    /// The member that failed.
    pub member: String,
    /// The diagnosis.
    pub cause: String,
    /// Restart or Replace.
    pub action: HealAction,
    /// When the operator began.
    pub started_at: Time,
    /// How long it took until every voter was healthy again. Absent until then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration: Option<String>,
    /// The end of the member's log, if it left one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_log_lines: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum HealAction {
    Restart,
    Replace,
}

/// What the operator last saw of the member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdMemberStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// Pending, Joining, Learner, Voter, Leaving, Paused or Failed.
    pub phase: Option<Phase>,
    /// etcd's member ID, in hex.
    #[serde(rename = "memberID")]
    pub member_id: Option<String>,
    /// Leader, Follower or Learner. Absent while the member does not answer.
    pub role: Option<Role>,
    /// The etcd version that the member last reported.
    pub version: Option<String>,
    /// The node that the member last ran on.
    pub node: Option<String>,
    /// The UID of the member's Pod.
    #[serde(rename = "podUID")]
    pub pod_uid: Option<String>,
    /// How often the etcd container of this Pod has restarted.
    #[serde(default)]
    pub restarts: i32,
    /// How many of those restarts came before the member last ran for selfHeal.stableAfter, and no longer count.
    #[serde(default)]
    pub forgiven_restarts: i32,
    /// PVC or Memory.
    pub medium: Option<Medium>,
    /// The size of the database file, to two digits.
    pub db_size: Option<String>,
    /// Why the member is not ready. Absent while it is.
    pub reason: Option<String>,
    /// What has become of each request in the spec.
    #[serde(default)]
    pub requests: Requests,
    /// For the operator: what the last Pod that ran well was made from. A lost Pod comes back so, until its turn in a roll.
    pub last_good_pod: Option<LastGoodPod>,
    /// Ready and Waiting.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastGoodPod {
    /// The digests of the Pod's template.
    pub template: String,
    /// The cluster's spec and the member's overrides, as JSON.
    pub source: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Pending,
    Joining,
    Learner,
    Voter,
    Leaving,
    Paused,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Role {
    Leader,
    Follower,
    Learner,
}
