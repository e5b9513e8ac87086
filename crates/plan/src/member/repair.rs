//! The Pod and the PVC of a member that stays: making them, correcting them, restarting and stopping.

use api::{HealAction, Medium, Reason};

use super::{
    comeback,
    disrupt::{self, Disruption},
    last_good,
};
use crate::{
    Container, Entry, Hold, Member, Observation, Pod, Response, Stage, Step, Verb, brakes, cluster::turn, gate, heal,
    placement::drain, step::Ruling, upgrade::protocol,
};

/// A member that has crashed this often is not coming back by itself.
const HOPELESS_RESTARTS: u32 = 2;

/// Gives a member that is not running a Pod that can.
pub(super) fn correct(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let Some(pod) = &member.pod else { return Ok(None) };
    let discard = |cause| Ok(gate::may_discard_pod(seen, member, cause).map(Step::DeletePod));
    if seen.record.parked {
        return discard(Reason::Parked);
    }
    if pod.failed {
        return discard(Reason::PodLost);
    }
    match entry.medium {
        _ if !needs_present_spec(seen, member, pod) || entry.stage != Stage::Revoked => Ok(None),
        // Its status drops the earlier template first, or the next Pod would get that again.
        Medium::Pvc if last_good::earlier(member).is_some() => Ok(None),
        Medium::Pvc => discard(Reason::Rolling),
        // Kubernetes may refuse the correction for good, and deleting the member is then the way out.
        Medium::Memory if member.is_deleted() && seen.has_healthy_majority() => Ok(None),
        Medium::Memory => Ok(turn::is_correctable(seen, member).then(|| Step::CorrectInPlace(member.name.clone()))),
    }
}

/// Whether the member is outdated, and has nothing to lose by getting the present spec out of turn.
pub(super) fn needs_present_spec(seen: &Observation, member: &Member, pod: &Pod) -> bool {
    let fault = seen.fault(member).map(|fault| fault.response);
    let is_mendable = match pod.container {
        Container::Blocked(Reason::Unschedulable, _) => !awaits_a_node(seen, member, pod),
        _ => matches!(fault, Some(Response::NeedsFix | Response::ReplaceAfterRestarts)),
    };
    let has_never_run = pod.exit.is_none() && pod.container == Container::Creating && !member.node_is_lost();
    // A Pod that was given back as it was may start, unless that has not brought quorum back for long.
    let is_in_vain = seen.unread_for >= seen.wish.self_heal.unresponsive_after.0 && !turn::spec_is_failing(seen);
    let is_unused = has_never_run && (!last_good::is_as_it_was(member, pod) || is_in_vain);
    // A spec that has broken one member must not reach another that a single crash has taken down for a moment.
    let may_recover = pod.container == Container::Exited && seen.recent_restarts(member) < HOPELESS_RESTARTS;
    member.is_outdated() && (is_mendable || is_unused) && !(may_recover && turn::spec_is_failing(seen))
}

/// A Pod that came back as it was finds no node while its own is drained. That alone takes it round no brake.
fn awaits_a_node(seen: &Observation, member: &Member, pod: &Pod) -> bool {
    let is_stuck = brakes::is_broken(seen, member) && !drain::is_stranded(member);
    let could_roll = brakes::may_roll_member(seen, member) && !brakes::is_broken(seen, member);
    last_good::is_as_it_was(member, pod) && !is_stuck && (!could_roll || turn::spec_is_failing(seen))
}

/// Says why a restart that was asked for has not begun.
pub(crate) fn await_turn(seen: &Observation, member: &Member) -> Result<(), Hold> {
    let is_asked = member.requested().is_some_and(|it| it.restart.is_some()) && member.is_outdated();
    let is_on_pvc = seen.entry(member).is_some_and(|entry| entry.medium == Medium::Pvc);
    if !is_asked || !is_on_pvc || !seen.is_healthy(member) || seen.record.claim(&member.name).is_some() {
        return Ok(());
    }
    gate::may_stop(seen, member, Verb::Restart, Reason::Rolling).map_err(|hold| hold.of("restart it"))?;
    let next = turn::next_to_restart(seen);
    if next.is_some_and(|next| next.name == member.name) || turn::needs_superseding(seen, member) {
        return Ok(());
    }
    let others = || seen.active().map(|(it, _)| it).filter(|it| it.name != member.name && !seen.is_resting(it));
    let obstacle = match (others().find(|it| !seen.is_ready(it)), next) {
        (_, Some(next)) => format!("the restart of {} comes first", next.name),
        (Some(unready), _) => format!("{} has to be ready first", unready.name),
        _ if seen.is_tls_halted() => "the cluster's certificates have to be repaired first".into(),
        _ => "members are being added or removed, which comes first".into(),
    };
    Err(Hold::new(Reason::AwaitingTurn, obstacle).of("restart it"))
}

/// Ends the Pod of a running member, behind the gate.
pub(super) fn stop(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let is_taken = seen.record.claim(&member.name).is_some_and(|it| matches!(it.verb, Verb::Remove | Verb::Defragment));
    if member.live_pod().is_none() || entry.stage != Stage::Revoked || seen.record.parked || is_taken {
        return Ok(None);
    }
    let is_next = || turn::next_to_restart(seen).is_some_and(|next| next.name == member.name);
    let is_paused = member.object.as_ref().is_some_and(|object| object.paused);
    let (verb, cause, why, heal) = if let Some(claim) = seen.record.claim(&member.name) {
        if claim.verb == Verb::Stop && !is_paused {
            // The gate may never allow the stop, and an earlier operator may still act on it, so it ends as a restart.
            (Verb::Restart, claim.cause, "its pause was called off while under way".into(), None)
        } else {
            (claim.verb, claim.cause, String::new(), None)
        }
    } else if is_paused {
        (Verb::Stop, Reason::Paused, "spec.paused is true".into(), None)
    } else if let (Ok(Some(HealAction::Restart)), Some(fault)) = (heal::due(seen, member), seen.fault(member)) {
        (Verb::Restart, fault.reason, fault.detail.clone(), Some(HealAction::Restart))
    } else if member.is_outdated() && (is_next() || gate::is_next_without_quorum(seen, member)) {
        protocol::may_restart(seen, member).map_err(|hold| hold.of("restart it"))?;
        let pause =
            if (1..=2).contains(&seen.voters()) { ". With so few voters, the cluster pauses meanwhile" } else { "" };
        (Verb::Restart, Reason::Rolling, format!("its Pod does not have the present spec{pause}"), None)
    } else {
        return Ok(None);
    };
    let wish = if verb == Verb::Stop { "pause it" } else { "restart it" };
    let permit = gate::may_stop(seen, member, verb, cause).map_err(|hold| hold.of(wish))?;
    disrupt::carry_out(seen, member, Disruption { verb, cause, why, heal, act: Step::DeletePod(permit) })
}

/// A member that has had data never gets an empty volume, nor a Pod that could start without one.
pub(super) fn provide(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let has_data = entry.stage == Stage::Revoked;
    let is_stale_founder = !seen.record.is_formed()
        && seen.record.founding.as_ref().is_none_or(|founding| founding.spec != seen.wish.founding_digest);
    let is_out = has_data && gate::is_out_of_etcd(seen, member);
    if (has_data && seen.is_resting(member)) || seen.record.parked || is_stale_founder || is_out {
        return Ok(None);
    }
    let name = member.name.clone();
    Ok(match (entry.medium, &member.volume) {
        // A Pod that is not scheduled yet does not keep its PVC from being deleted.
        (Medium::Pvc, None) => (!has_data).then_some(Step::CreateVolume(name)),
        _ if member.pod.is_some() => None,
        (Medium::Pvc, Some(volume)) if volume.terminating || volume.lost => None,
        (Medium::Pvc, Some(_)) if has_data => Some(Step::CreatePod(name, comeback::ticket(seen, member))),
        (Medium::Memory, _) if has_data => None,
        _ => Some(Step::CreatePod(name, None)),
    })
}
