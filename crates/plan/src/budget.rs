//! The PodDisruptionBudget. Drains ask it and not the gate, so it is how a drain and the operator avoid taking a voter
//! each.

use crate::{Member, Observation, Stage, majority};

/// A majority of the voters. A learner counts from when its ticket is revoked, which is before its promotion, and a
/// voter until it is out.
pub fn min_available(seen: &Observation) -> usize {
    let in_record = seen.record.active().filter(|entry| entry.stage != Stage::Joiner).count();
    majority(in_record.max(seen.voters()))
}

/// Whether the budget has stopped counting on `member`, so that it grants no eviction on the strength of it.
pub(crate) fn has_let_go(seen: &Observation, member: &Member) -> bool {
    let is_ready = |it: &Member| it.live_pod().is_some_and(|pod| pod.ready);
    let ready = seen.members.iter().filter(|it| is_ready(it)).count();
    !is_ready(member)
        && seen.budget.as_ref().is_none_or(|budget| budget.counted.is_some_and(|counted| counted <= ready))
}
