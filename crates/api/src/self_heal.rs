use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Span;

/// When failed members are restarted or replaced. Every such step passes the quorum gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SelfHeal {
    /// When false, faults are diagnosed and reported, and no member is restarted or replaced for one. A PVC member
    /// whose Pod is gone still gets a new Pod.
    pub enabled: bool,
    /// A member that crashes for no recognised cause is replaced after this many recent restarts.
    #[schemars(range(min = 1, max = 1000))]
    pub crash_loop_restarts: i32,
    /// A member that has run this long has proven itself: its earlier restarts no longer count as recent, and its
    /// failure no longer counts as that of a fresh member.
    pub stable_after: Span,
    /// How long to wait for a lost node, or for a Pod that is stuck terminating, before replacing the member.
    pub node_lost_after: Span,
    /// How long a member may be frozen, or cut off from its peers, before it is restarted, and then replaced.
    pub unresponsive_after: Span,
    /// How long a joining member may go without progress before it is replaced.
    pub join_timeout: Span,
    /// How many PVCs of members that were replaced for corruption are kept for inspection. The oldest go first.
    #[schemars(range(min = 0, max = 10))]
    pub keep_corrupt_volumes: i32,
    /// After this long without quorum, and with a majority of the members dead, the operator creates an EtcdRecovery: from
    /// the most advanced survivor or, if all data is lost, from the newest EtcdSnapshot. Acknowledged writes may be
    /// lost. Unless set, it never does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recover_quorum_after: Option<Span>,
}

impl Default for SelfHeal {
    fn default() -> Self {
        Self {
            enabled: true,
            crash_loop_restarts: 5,
            stable_after: Span::from_secs(600),
            node_lost_after: Span::from_secs(300),
            unresponsive_after: Span::from_secs(60),
            join_timeout: Span::from_secs(600),
            keep_corrupt_volumes: 0,
            recover_quorum_after: None,
        }
    }
}
