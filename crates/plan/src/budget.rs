//! The PodDisruptionBudget. Drains ask it and not the gate, so it is how a drain and the operator avoid taking a voter
//! each.

use crate::{Member, Observation, Stage, gate, majority};

/// A majority of the voters. A learner counts from when its ticket is revoked, which is before its promotion, and a
/// voter until it is out. While a working voter is claimed, the budget asks for one more, to set that voter aside.
pub fn min_available(seen: &Observation) -> usize {
    // The budget cannot tell two clusters apart, and would grant the eviction of a seed on the strength of the old
    // members. So while it sees both, it asks for more than can be ready.
    if seen.record.seeding.is_some() || crate::recovery::unfenced(seen).next().is_some() {
        return seen.record.roster.len();
    }
    let in_record = seen.record.active().filter(|entry| entry.stage != Stage::Joiner).count();
    let mut claimed = seen.record.claims.iter().filter_map(|claim| seen.member(&claim.member));
    let voters = (in_record + foreign_voters(seen)).max(seen.voters());
    share(seen, voters) + usize::from(claimed.any(|member| !gate::may_pass(seen, member)))
}

fn foreign_voters(seen: &Observation) -> usize {
    match &seen.record.moving_in {
        Some(under_way) if seen.membership.is_none() => under_way.members.len(),
        _ => seen.foreign_voters().count(),
    }
}

/// How many of our Pods a majority of `voters` takes. The budget cannot see the source's Pods, whose own is trusted to
/// keep a majority of those and no more.
pub(crate) fn share(seen: &Observation, voters: usize) -> usize {
    let foreign = foreign_voters(seen);
    let reliable = seen.healthy_foreign_voters().count().min(majority(foreign));
    majority(voters).saturating_sub(reliable).max(majority(voters.saturating_sub(foreign)))
}

/// Whether the budget's status is of a spec that asks for enough. Kubernetes evicts a Pod that is not ready without
/// charging the budget, so closing a readiness gate any sooner would hand a drain one voter for free.
pub(crate) fn is_in_force(seen: &Observation) -> bool {
    seen.budget.as_ref().is_none_or(|budget| budget.min_available >= min_available(seen) && budget.counted.is_some())
}

/// Whether the budget has stopped counting on `member`, so that it grants no eviction on the strength of it.
pub(crate) fn has_let_go(seen: &Observation, member: &Member) -> bool {
    let is_ready = |it: &Member| it.live_pod().is_some_and(|pod| pod.ready);
    let ready = seen.members.iter().filter(|it| is_ready(it)).count();
    !is_ready(member)
        && seen.budget.as_ref().is_none_or(|budget| budget.counted.is_some_and(|counted| counted <= ready))
}
