#![expect(clippy::duplicated_attributes, reason = "several print columns have the same type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{LastBackup, SnapshotOptions, Span, snapshot::cluster_name_rules};

/// When to take snapshots, where to put them, and how long to keep them.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "etcd-operator.rs",
    version = "v1beta1",
    kind = "EtcdSnapshotSchedule",
    doc = "Makes EtcdSnapshots of a cluster at set times and before each upgrade. Deleting it leaves them, and their files.",
    namespaced,
    status = "EtcdSnapshotScheduleStatus",
    shortname = "etcdsched",
    category = "etcd-operator",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterName"),
    printcolumn(name = "Schedule", type_ = "string", json_path = ".spec.schedule"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Last-Backup", type_ = "date", json_path = ".status.lastBackup.takenAt"),
    printcolumn(name = "Next", type_ = "string", json_path = ".status.nextScheduleTime"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Time-Zone", type_ = "string", json_path = ".spec.timeZone", priority = "1")
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdSnapshotScheduleSpec {
    /// The EtcdCluster, in this namespace.
    #[schemars(length(min = 1, max = 63), extend("x-kubernetes-validations" = cluster_name_rules()))]
    pub cluster_name: String,
    /// A cron expression such as "0 */6 * * *", or @hourly, @daily, @weekly or @monthly. A sixth field, in front, gives
    /// the second.
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^ *(@(hourly|daily|weekly|monthly|yearly|annually)|[^ =]+( +[^ ]+){4,5}) *$')",
        "message": "schedule must be five cron fields such as \"0 */6 * * *\", or @hourly, @daily, @weekly or @monthly: the time zone goes in timeZone",
    }]))]
    pub schedule: String,
    /// The IANA time zone of the schedule, such as Europe/Berlin.
    #[serde(default = "utc")]
    #[schemars(length(min = 1, max = 63))]
    pub time_zone: String,
    /// Which of this schedule's snapshots are deleted after each new one. Unless set, none.
    #[serde(default)]
    pub retention: Retention,
    /// Stops new snapshots, including those before an upgrade. One that is under way goes on.
    #[serde(default)]
    pub suspend: bool,
    /// Whether a change of the cluster's version waits for a snapshot.
    #[serde(default = "yes")]
    pub before_upgrade: bool,
    #[serde(flatten)]
    pub options: SnapshotOptions,
}

fn utc() -> String {
    "UTC".into()
}

fn yes() -> bool {
    true
}

/// A snapshot is deleted once it is past either limit. The newest is always kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Retention {
    /// How many to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub count: Option<u32>,
    /// How long to keep each, such as 36h or 30d.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age: Option<Span>,
}

/// What the schedule last did, and will do next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdSnapshotScheduleStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// When the schedule last made an EtcdSnapshot because one was due.
    pub last_schedule_time: Option<Time>,
    /// When the next is due. Absent while suspended.
    pub next_schedule_time: Option<Time>,
    /// This schedule's newest snapshot that succeeded.
    pub last_backup: Option<LastBackup>,
    /// Ready, which is false while the schedule cannot run or its latest snapshot has failed.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// Rules for the whole EtcdSnapshotSchedule.
pub(crate) fn rules() -> Value {
    json!([{
        "rule": "size(self.metadata.name) <= 63",
        "message": "metadata.name becomes a label of the snapshots: use at most 63 characters",
    }])
}
