//! A change of version waits for a snapshot, where a schedule offers to take one.

use api::{Reason, Version};
use jiff::{SignedDuration, Timestamp};

use crate::{
    Hold, Observation,
    upgrade::{protocol, target},
};

/// One from before the window last closed, or from before a long stop, is no snapshot "before the upgrade".
const FRESH_FOR: SignedDuration = SignedDuration::from_hours(1);

/// The snapshots that were asked for since the spec last changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BeforeUpgrade {
    /// When the latest that succeeded was finished.
    pub stored_at: Option<Timestamp>,
    /// Why the latest has failed or is stuck, or why the schedule cannot ask for one.
    pub trouble: Option<Hold>,
}

pub(super) fn check(seen: &Observation) -> Result<(), Hold> {
    let (wish, wanted) = (&seen.wish, &seen.wish.version);
    let Some((snapshots, running)) = wish.brakes.before_upgrade.as_ref().zip(seen.record.version.as_ref()) else {
        return Ok(());
    };
    let is_changing =
        target(Some(&seen.record), wanted, wish.flag_obstacle.as_deref()) != running || protocol::is_preparing(seen);
    let runs = |member: &crate::Member| member.status()?.version.parse::<Version>().ok();
    let has_begun = seen.healthy_voters().any(|member| runs(member).as_ref() == Some(wanted));
    if !is_changing || snapshots.stored_at.is_some_and(|at| has_begun || seen.now.duration_since(at) < FRESH_FOR) {
        return Ok(());
    }
    let trouble = snapshots.trouble.as_ref().map(|it| format!(", and there is none ({}: {})", it.reason, it.message));
    let message = format!("the change from {running} to {wanted} waits for a snapshot{}", trouble.unwrap_or_default());
    Err(Hold::new(Reason::AwaitingSnapshot, message))
}
