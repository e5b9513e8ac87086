use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Quantity;

/// Flags that identity, membership, TLS, the diagnosis or the safety of the data rest on.
const OWNED_FLAGS: &[&str] = &[
    "advertise-client-urls",
    "auth-token",
    "auto-tls",
    "cert-file",
    "client-cert-allowed-hostname",
    "client-cert-auth",
    "config-file",
    "data-dir",
    "discovery",
    "discovery-endpoints",
    "discovery-srv",
    "discovery-token",
    "experimental-peer-skip-client-san-verification",
    "force-new-cluster",
    "initial-advertise-peer-urls",
    "initial-cluster",
    "initial-cluster-state",
    "initial-cluster-token",
    "key-file",
    "listen-client-urls",
    "listen-metrics-urls",
    "listen-peer-urls",
    "log-format",
    "log-outputs",
    "name",
    "peer-auto-tls",
    "peer-cert-allowed-cn",
    "peer-cert-allowed-hostname",
    "peer-cert-file",
    "peer-client-cert-auth",
    "peer-key-file",
    "peer-skip-client-san-verification",
    "peer-trusted-ca-file",
    "strict-reconfig-check",
    "trusted-ca-file",
    "wal-dir",
];

/// Flags that are passed from `spec.options`. etcd lets a later flag win, but exits if a variable names one of them.
const OPTION_FLAGS: &[&str] =
    &["auto-compaction-mode", "auto-compaction-retention", "log-level", "quota-backend-bytes", "snapshot-count"];

/// etcd warns about a larger quota.
const MOST_QUOTA: u64 = 8 << 30;

/// etcd's own settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.autoCompactionRetention) || self.autoCompactionMode != 'revision' || string(self.autoCompactionRetention).matches('^[0-9]+$')",
    "fieldPath": ".autoCompactionRetention",
    "message": "in revision mode, autoCompactionRetention is a number of revisions, such as 10000",
}]))]
pub struct Options {
    /// The largest the database may grow. Unless set, a quarter of storage.size, and at most 8Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota_backend_bytes: Option<Quantity>,
    /// Whether history is kept for a time (periodic) or for a number of revisions (revision).
    pub auto_compaction_mode: CompactionMode,
    /// How much history is kept: a duration such as 30m, or a number of revisions. Unless set, 1h or 10000. 0 turns
    /// compaction off.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "type(self) == int ? self >= 0 : self.matches('^([0-9]+|([0-9]+[smh])+)$')",
        "message": "autoCompactionRetention must be a duration such as 30m or 1h, or a number such as 10000",
    }]))]
    pub auto_compaction_retention: Option<k8s_openapi::apimachinery::pkg::util::intstr::IntOrString>,
    /// The number of writes between raft snapshots. Unless set, etcd's default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub snapshot_count: Option<i64>,
    /// etcd's log level. There is none above warn, since the diagnosis reads warnings.
    pub log_level: LogLevel,
    /// More flags for etcd, each written as --flag=value. Flags that the operator owns are refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = refuse_owned_flags)]
    pub extra_args: Vec<String>,
}

impl Options {
    /// In bytes, on a volume of `size`. The rest of that is for the log, a copy while defragmenting, and a snapshot on
    /// its way in.
    pub fn quota(&self, size: u64) -> u64 {
        self.quota_backend_bytes.as_ref().map_or((size / 4).min(MOST_QUOTA), Quantity::bytes)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            quota_backend_bytes: None,
            auto_compaction_mode: CompactionMode::Periodic,
            auto_compaction_retention: None,
            snapshot_count: None,
            log_level: LogLevel::Info,
            extra_args: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CompactionMode {
    Periodic,
    Revision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
}

impl LogLevel {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warn => "warn",
        }
    }
}

fn refuse_owned_flags(schema: &mut Schema) {
    let items = json!({
        "type": "string",
        "maxLength": 1024,
        "x-kubernetes-validations": [
            {
                "rule": "self.matches('^--?[A-Za-z][A-Za-z0-9_.-]*(=|$)')",
                "message": "write each of extraArgs as one word, such as --max-txn-ops=256",
            },
            {
                "rule": format!("!self.matches('^--?({})(=|$)')", OWNED_FLAGS.join("|")),
                "message": "the operator owns this flag (names, URLs, membership, data directory, log format, TLS or tokens): remove it from extraArgs",
            },
        ],
    });
    schema.insert("items".into(), items);
}

/// The rule that keeps the operator's flags from being set through the environment.
pub(crate) fn refuse_owned_variables() -> Value {
    let flags = OWNED_FLAGS.iter().chain(OPTION_FLAGS);
    let mut names: Vec<_> = flags.map(|flag| format!("'ETCD_{}'", flag.to_uppercase().replace('-', "_"))).collect();
    names.extend(["'TICKET_LIST'".into(), "'TICKET_STATE'".into()]);
    json!([{
        "rule": format!("self.all(variable, !(variable.name in [{}]))", names.join(", ")),
        "message": "env sets a variable for a flag that the operator passes itself: remove it, and use spec.options for quota, compaction, snapshot count and log level",
    }])
}
