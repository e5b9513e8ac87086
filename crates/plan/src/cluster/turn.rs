//! Whose turn it is to leave or to restart. The cluster planner says so, and the member carries it out.
//!
//! Nothing here is stored until the member claims its step, so a new target is accepted in mid-flight.

use std::cmp::Reverse;

use api::{HealAction, Medium, Reason};

use crate::{Growth, Hold, Member, Observation, Response, Stage, Verb, brakes, maintenance::hashes, placement};

/// Why a member is to leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    Claimed(Reason),
    Heal(Reason),
    Deleted,
    /// It is not a voter yet, and a fresh one with the present spec is quicker than mending it.
    Withdrawn,
    /// It is not a voter yet, and is in the wrong place or in none.
    Misplaced,
    /// It is a planned successor that cannot run, and holds the learner slot that a missing voter needs.
    InTheWay,
    Superseded,
    Surplus,
}

/// A reason of the member's own to leave, whatever the cluster's size.
fn own_departure(seen: &Observation, member: &Member) -> Result<Option<Departure>, Hold> {
    if let Some(claim) = seen.record.claim(&member.name).filter(|claim| claim.verb == Verb::Remove) {
        return Ok(Some(Departure::Claimed(claim.cause)));
    }
    let heal = brakes::heals::due(seen, member);
    if let (Ok(Some(HealAction::Replace)), Some(fault)) = (&heal, seen.fault(member)) {
        return Ok(Some(Departure::Heal(fault.reason)));
    }
    if member.is_deleted() {
        return Ok(Some(Departure::Deleted));
    }
    if is_joining(seen, member) && (member.is_outdated() || has_old_storage(seen, member)) {
        return Ok(Some(Departure::Withdrawn));
    }
    if is_joining(seen, member) && placement::objection(seen, member).is_some() {
        return Ok(Some(Departure::Misplaced));
    }
    if is_in_the_way(seen, member) {
        return Ok(Some(Departure::InTheWay));
    }
    heal.map(|_| None)
}

fn is_in_the_way(seen: &Observation, member: &Member) -> bool {
    let predecessor = || seen.predecessor(member);
    // A drain's successor that only waits for room holds no learner slot, and would be made again at once.
    let is_in_line = seen.listed(member).map_or_else(
        || is_joining(seen, member) && predecessor().is_some_and(|it| seen.relocation(it).is_none()),
        |listed| listed.learner,
    );
    seen.membership.is_some()
        && seen.own_voters() < seen.wish.replicas
        && is_in_line
        && seen.fault(member).is_some_and(|fault| fault.response == Response::NeedsFix)
        && predecessor().is_some_and(|it| seen.is_voter(it))
}

pub(crate) fn departure(seen: &Observation, member: &Member) -> Result<Option<Departure>, Hold> {
    let own = own_departure(seen, member);
    if matches!(own, Ok(Some(_))) {
        return own;
    }
    match surplus(seen) {
        Some((victim, why)) if victim.name == member.name => Ok(Some(why)),
        _ => own,
    }
}

fn is_joining(seen: &Observation, member: &Member) -> bool {
    let is_joiner = seen.entry(member).is_some_and(|entry| entry.stage == Stage::Joiner);
    is_joiner || seen.listed(member).is_some_and(|listed| listed.learner)
}

/// The members that count towards `replicas`. A working voter stops counting as soon as it is to leave, so that its
/// successor comes first. Any other counts until its removal is claimed, so none is made while the gate refuses that.
pub(crate) fn staying(seen: &Observation) -> impl Iterator<Item = &Member> {
    seen.active().map(|(member, _)| member).filter(|member| match own_departure(seen, member) {
        Ok(Some(Departure::Claimed(_))) => false,
        // It works, but leaves ahead of its successor, unless it is all that there is to copy.
        Ok(Some(_)) if seen.has_fault(member, Reason::DataDiverged) && seen.voters() > 1 => true,
        Ok(Some(_)) => member.is_suspended() || !seen.is_voter(member) || seen.is_down(member),
        Ok(None) | Err(_) => true,
    })
}

fn has_old_storage(seen: &Observation, member: &Member) -> bool {
    let Some(entry) = seen.entry(member) else { return false };
    let wanted = &seen.wish.storage_class;
    let has_class = *wanted == entry.storage_class || member.volume.as_ref().is_some_and(|it| it.class == *wanted);
    let is_outgrown = member.volume.as_ref().is_some_and(|it| it.growth == Growth::Impossible);
    is_outgrown || entry.medium != seen.wish.medium || (entry.medium == Medium::Pvc && wanted.is_some() && !has_class)
}

/// A Memory member that fails for want of another image or other resources keeps its data if it gets them in place.
pub(crate) fn is_correctable(seen: &Observation, member: &Member) -> bool {
    let differs = member.live_pod().is_some_and(|pod| {
        (pod.template.image, pod.template.resources) != (member.wanted.image, member.wanted.resources)
    });
    let has_data = seen.entry(member).is_some_and(|it| it.medium == Medium::Memory && it.stage == Stage::Revoked);
    has_data && differs && seen.fault(member).is_some_and(|fault| fault.response == Response::NeedsFix)
}

/// Whether only a new member can give this one the present spec.
pub(crate) fn needs_superseding(seen: &Observation, member: &Member) -> bool {
    let in_memory = seen.entry(member).is_some_and(|entry| entry.medium == Medium::Memory);
    has_old_storage(seen, member) || (in_memory && member.is_outdated() && !is_correctable(seen, member))
}

/// Some member has the present spec and cannot run with it, so that spec should spread no further.
pub(crate) fn spec_is_failing(seen: &Observation) -> bool {
    seen.active().any(|(member, _)| {
        let fails =
            seen.fault(member).is_some_and(|it| it.response == Response::NeedsFix || it.reason == Reason::CrashLoop);
        fails && !member.is_outdated()
    })
}

/// The lowest goes first: the unhealthy, those that a sidecar keeps out of service, then those that share a node or a
/// zone, the newest, and the leader last.
fn order(seen: &Observation, member: &Member) -> impl Ord + use<> {
    let sharing = |place: fn(&crate::Node) -> Option<&String>| {
        let own = member.node.as_ref().and_then(place);
        Reverse(seen.active().filter(|(it, _)| own.is_some() && it.node.as_ref().and_then(place) == own).count())
    };
    let crowding = (sharing(|node| Some(&node.name)), sharing(|node| node.zone.as_ref()));
    let is_sound = seen.is_healthy(member) && !seen.has_fault(member, Reason::DataDiverged);
    let serves = member.kept_out_by().is_none();
    (is_sound, !seen.is_down(member), serves, seen.is_leader(member), crowding, Reverse(seen.serial(member)))
}

pub(crate) fn has_successor(seen: &Observation, member: &Member) -> bool {
    seen.record.active().any(|it| it.succeeds.as_ref() == Some(&member.name))
}

pub(crate) fn next_to_supersede(seen: &Observation) -> Option<&Member> {
    // A replacement that has begun is finished, whatever the brakes say. A member that is meant to come back keeps its data.
    let may_go = |member: &Member| {
        let is_away = seen.is_resting(member) || (seen.held_until(member).is_some() && seen.is_down(member));
        !is_away && (has_successor(seen, member) || brakes::may_roll_member(seen, member))
    };
    let is_due = |it: &Member| seen.relocation(it).is_some() || (needs_superseding(seen, it) && may_go(it));
    let due = staying(seen).filter(|it| seen.is_voter(it) && !it.is_suspended() && is_due(it));
    // A successor that is kept out of service goes ahead of its predecessor, once the spec has been corrected.
    let is_dud = |it: &Member| it.kept_out_by().is_some() && seen.predecessor(it).is_some_and(|it| seen.is_ready(it));
    due.min_by_key(|it| {
        (!seen.is_down(it), !is_dud(it), !has_successor(seen, it), seen.relocation(it).is_none(), order(seen, it))
    })
}

/// Its successor has the present spec, and a sidecar keeps that out of service.
fn has_idle_successor(seen: &Observation, member: &Member) -> bool {
    seen.successors(member).any(|(it, _)| it.kept_out_by().is_some() && !it.is_outdated())
}

fn surplus(seen: &Observation) -> Option<(&Member, Departure)> {
    let extra = staying(seen).count().checked_sub(seen.wish.replicas).filter(|extra| *extra > 0)?;
    if seen.membership.is_none() || seen.wish.replicas == 0 {
        return None;
    }
    let is_chosen = |member: &Member| member.object.as_ref().is_some_and(|object| object.remove_first);
    let chosen = staying(seen).filter(|it| is_chosen(it) && !it.is_suspended()).count();
    let is_staying = |name: &String| staying(seen).any(|member| member.name == *name);
    let is_scale_down = chosen > 0 && !seen.record.active().any(|it| it.succeeds.as_ref().is_some_and(is_staying));
    let is_for = |member: &Member, cause| seen.relocation(member).is_some_and(|it| it.cause == cause);
    // A member that is drained may as well be the one too many. One that is to move is owed a successor on its node.
    let gives_way = |it: &&Member| {
        is_for(it, Reason::Draining) || (!is_scale_down && (!is_for(it, Reason::Moving) || has_successor(seen, it)))
    };
    if let Some(predecessor) = next_to_supersede(seen).filter(|_| extra == 1).filter(gives_way) {
        let is_premature = match seen.relocation(predecessor) {
            Some(_) => !placement::is_relieved(seen, predecessor),
            // One that is only down for a moment would otherwise be lost to a spec on which no successor can run.
            None if seen.is_down(predecessor) && spec_is_failing(seen) => true,
            None => predecessor.kept_out_by().is_none() && has_idle_successor(seen, predecessor),
        };
        return (!is_premature).then_some((predecessor, Departure::Superseded));
    }
    let candidates = staying(seen).filter(|member| !member.is_suspended());
    // Where more go than were chosen, the dead go ahead of the chosen, whose removal the gate might refuse until then.
    // So does one that a drain has stranded, since nothing else heals it.
    let choice = |it: &Member| {
        let is_dead = seen.is_down(it) && (extra > chosen || is_for(it, Reason::Draining));
        (!is_dead, !is_chosen(it), is_for(it, Reason::Moving))
    };
    let victim =
        candidates.min_by_key(|it| (!is_joining(seen, it), seen.listed(it).is_some(), choice(it), order(seen, it)))?;
    Some((victim, Departure::Surplus))
}

/// The PVC member that gets the present spec next. A roll stops at the first member that does not come back.
pub(crate) fn next_to_restart(seen: &Observation) -> Option<&Member> {
    let members = || seen.active().map(|(member, _)| member).filter(|member| !seen.is_resting(member));
    let can_restart = |member: &&Member| {
        let is_hopeless = seen.fault(member).is_some_and(|fault| fault.response != Response::LeaveAlone);
        let is_eligible = seen.is_voter(member) && !member.is_suspended() && !member.node_is_lost() && !is_hopeless;
        is_eligible && member.is_outdated() && !needs_superseding(seen, member) && brakes::may_roll_member(seen, member)
    };
    let next = members().filter(can_restart).min_by_key(|member| order(seen, member))?;
    let is_settled = staying(seen).count() == seen.wish.replicas && seen.active().count() == seen.wish.replicas;
    // A scale-down may wait for days.
    let is_settled = is_settled || (brakes::is_urgent(seen, next) && brakes::planned(seen).is_err());
    // The fixed order: the number of members, then the members that must be replaced, then restarts.
    let is_settled = is_settled && (next_to_supersede(seen).is_none() || !seen.is_healthy(next));
    // A removal may be waiting for just this restart. Two voters that are to be more would pause for it needlessly.
    let is_settled = is_settled || (next.kept_out_by().is_some() && seen.voters() >= seen.wish.replicas.min(3));
    let is_idle = !seen.is_healthy(next) || next.kept_out_by().is_some();
    let may_lag = |member: &Member| member.name == next.name || (member.is_outdated() && is_idle);
    let others_are_back = members().all(|member| seen.is_ready(member) || may_lag(member));
    (is_settled && others_are_back && !seen.is_tls_halted()).then_some(next)
}

/// The voter that a leader hands over to: one that is not about to be disturbed itself, if there is any.
pub(crate) fn heir<'a>(seen: &'a Observation, leader: &str) -> Option<&'a Member> {
    let stays = |member: &Member| staying(seen).any(|it| it.name == member.name);
    let others = hashes::trusted(seen).filter(|member| member.name != leader);
    let keeps_its_node =
        |it: &Member| it.node.as_ref().is_none_or(|node| !node.closed) && seen.relocation(it).is_none();
    let is_current = |it: &Member| !it.is_outdated() && !has_old_storage(seen, it);
    // The one that has run longest is the first whose name DNS has right.
    let started = |it: &Member| match it.live_pod()?.container {
        crate::Container::Running { since, .. } => Some(Reverse(since)),
        _ => None,
    };
    others.max_by_key(|it| (stays(it), keeps_its_node(it), is_current(it), started(it), Reverse(seen.serial(it))))
}
