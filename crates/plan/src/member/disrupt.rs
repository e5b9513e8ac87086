//! What every removal, restart and defragmentation goes through: claim it, take the member out of service, hand over leadership, act.

use api::{HealAction, Reason};

use super::handover;
use crate::{
    Change, Claim, Hold, Member, MemberId, Observation, Step, Verb, brakes, budget, cluster::turn, gate, heal,
    step::Ruling,
};

/// A disruption that the gate allows as things stand.
pub(super) struct Disruption {
    pub verb: Verb,
    pub cause: Reason,
    /// For the Event.
    pub why: String,
    pub heal: Option<HealAction>,
    pub act: Step,
}

pub(super) fn carry_out(seen: &Observation, member: &Member, disruption: Disruption) -> Ruling {
    let Disruption { verb, cause, why, heal, act } = disruption;
    brakes::any(seen).map_err(|hold| hold.of(&act.to_string()))?;
    if seen.record.claim(&member.name).is_none_or(|claim| claim.verb != verb) {
        if heal.is_none() && cause != Reason::Draining {
            handover::needs_heir(seen, member).map_err(|hold| hold.of("hand over its leadership"))?;
        }
        let change = Change::Claim { verb, member: member.name.clone(), cause, why, is_heal: heal.is_some() };
        return Step::write(&seen.record, change, |record| {
            let pod_uid = member.pod.as_ref().filter(|_| verb != Verb::Remove).map(|pod| pod.uid.clone());
            record.release(&member.name);
            record.claims.push(Claim { verb, member: member.name.clone(), cause, pod_uid });
            if let Some((action, fault)) = heal.zip(seen.fault(member)) {
                record.remember(heal::begin(seen, member, fault, action));
            }
        });
    }
    if gate::may_pass(seen, member) {
        return Ok(Some(act));
    }
    if !budget::is_in_force(seen) {
        return Err(Hold::new(Reason::AwaitingBudget, "waits for the PodDisruptionBudget to set it aside"));
    }
    if member.live_pod().is_some_and(|pod| pod.serving.is_some()) {
        return Ok(Some(Step::SetServing(member.name.clone(), false)));
    }
    if !budget::has_let_go(seen, member) {
        return Err(Hold::new(Reason::AwaitingBudget, "waits for the PodDisruptionBudget to stop counting on it"));
    }
    if seen.is_leader(member)
        && seen.is_healthy(member)
        && let Some((to, id)) = heir(seen, member)
    {
        return Ok(Some(Step::MoveLeader { from: member.name.clone(), to, id }));
    }
    Ok(Some(act))
}

/// One of ours or, failing that, one of the source's.
fn heir(seen: &Observation, leader: &Member) -> Option<(String, MemberId)> {
    let own = turn::heir(seen, &leader.name).and_then(|heir| Some((heir.name.clone(), seen.listed(heir)?.id)));
    own.or_else(|| seen.best_foreign_voter().map(|(id, _)| (seen.foreign_name(id), id)))
}

/// Whether the member has claimed a step that the gate allows now. While the gate refuses, or the operator is stopped,
/// it goes back to work.
pub(super) fn is_under_way(seen: &Observation, member: &Member) -> bool {
    seen.record.claim(&member.name).filter(|_| brakes::any(seen).is_ok()).is_some_and(|claim| match claim.verb {
        Verb::Remove => seen.listed(member).is_none_or(|listed| gate::may_remove(seen, member, listed).is_ok()),
        // Its claim is given up when the gate refuses.
        Verb::Defragment => true,
        verb => gate::may_stop(seen, member, verb, claim.cause).is_ok(),
    })
}

/// A claim ends with its step. One that passed another also ends if its member recovers, or each would wait for the other.
pub(super) fn release(seen: &Observation, member: &Member) -> Ruling {
    let Some(claim) = seen.record.claim(&member.name) else { return Ok(None) };
    let has_next_pod = member.pod.as_ref().is_some_and(|pod| Some(&pod.uid) != claim.pod_uid.as_ref());
    let stays_stopped = member.live_pod().is_none() && seen.is_resting(member);
    let is_done = claim.verb != Verb::Remove && (has_next_pod || stays_stopped);
    let has_recovered = seen.record.claims.first() != Some(claim) && seen.is_voter(member) && seen.is_healthy(member);
    if !is_done && !has_recovered {
        return Ok(None);
    }
    Step::write(&seen.record, Change::Release(member.name.clone()), |record| record.release(&member.name))
}
