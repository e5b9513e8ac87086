//! A member's `spec.moveToNode`.

use api::{Reason, Request, RequestState};

use super::{Placement, Relocation, host, successor};
use crate::{Hold, Member, Observation, gate};

pub(super) fn relocation(seen: &Observation, member: &Member) -> Option<Result<Relocation, Hold>> {
    let node = &member.places.destination.as_ref()?.node;
    if member.node.as_ref().is_some_and(|last| last.name == *node) {
        return None;
    }
    let placement = Placement { node: Some(node.clone()), ..Placement::default() };
    let allowed = may_move(seen, member).map_err(|hold| hold.of(&format!("move it to {node}")));
    Some(allowed.map(|()| Relocation { cause: Reason::Moving, placement }))
}

/// What has become of the request. `hold` is what holds back the member's planner.
pub fn answer(seen: &Observation, member: &Member, hold: Option<&Hold>) -> Option<Request> {
    let node = &member.places.destination.as_ref()?.node;
    let say = |state, reason: Option<Reason>, message: String| {
        Some(Request { value: node.clone(), state, reason: reason.map(|it| it.to_string()), message: Some(message) })
    };
    let next = successor(seen, member).filter(|(_, entry)| entry.placement.node.as_ref() == Some(node));
    let refusal = seen.relocations.get(&member.name).and_then(|wanted| wanted.as_ref().err());
    match (next, refusal.or(hold)) {
        _ if host(member).is_some_and(|host| host.name == *node) => {
            say(RequestState::Done, None, format!("it is on {node}"))
        }
        (Some((next, _)), _) => say(RequestState::Running, None, format!("{} takes its place on {node}", next.name)),
        (None, Some(hold)) => say(RequestState::Waiting, Some(hold.reason), hold.message.clone()),
        (None, None) => say(RequestState::Waiting, Some(Reason::AwaitingTurn), "another step on it comes first".into()),
    }
}

/// Whether a successor is to be made on the node that the member's spec names.
pub fn may_move(seen: &Observation, member: &Member) -> Result<(), Hold> {
    let refuse = |why: &str| Err(Hold::new(Reason::MoveRefused, why));
    let Some(destination) = &member.places.destination else { return refuse("spec.moveToNode is not set") };
    if let Some(obstacle) = &destination.obstacle {
        return refuse(obstacle);
    }
    if seen.is_resting(member) {
        return refuse("it is stopped; unset spec.paused, or wake the cluster");
    }
    let setback = seen.entry(member).and_then(|entry| entry.setback.as_ref());
    if let Some(setback) = setback.filter(|it| it.placement.node.as_ref() == Some(&destination.node) && it.holds(seen))
    {
        return refuse(&format!("{setback}. Make room there; to try at once, unset spec.moveToNode and set it again"));
    }
    if seen.membership.is_some() && !seen.is_voter(member) {
        return Err(Hold::new(Reason::CatchingUp, "it moves once it votes"));
    }
    // From then on, each step of the successor's asks the gate for itself.
    if successor(seen, member).is_some() {
        return Ok(());
    }
    match seen.listed(member).filter(|_| seen.is_down(member)) {
        Some(listed) => gate::may_remove(seen, member, listed).map(drop),
        None => gate::may_add(seen, member).map(drop),
    }
}
