use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Quantity, Span};

/// The routine care of the members' databases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Maintenance {
    /// When a member is defragmented without being asked to.
    pub defrag: AutoDefrag,
    /// Whether a NOSPACE alarm is answered by compacting away all history, defragmenting and disarming. When false, the
    /// alarm is only reported.
    pub reclaim_space: bool,
    /// How often the voters' data is compared by its hashes. With 0s, only when etcd raises a CORRUPT alarm.
    pub hash_check_interval: Span,
}

impl Default for Maintenance {
    fn default() -> Self {
        Self { defrag: AutoDefrag::default(), reclaim_space: true, hash_check_interval: Span::from_secs(12 * 3600) }
    }
}

/// A member is due once its database passes both thresholds, or sooner if it nears the quota.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoDefrag {
    /// When false, a member is defragmented only on request, or for a NOSPACE alarm.
    pub enabled: bool,
    /// The share of the database file that must be free, from 1 to 99.
    #[schemars(range(min = 1, max = 99))]
    pub threshold_percent: i32,
    /// The least space that a defragmentation must win.
    pub threshold_bytes: Quantity,
}

impl Default for AutoDefrag {
    fn default() -> Self {
        Self { enabled: true, threshold_percent: 50, threshold_bytes: Quantity::from_bytes(100 << 20) }
    }
}
