//! Where members run: leaving a node that is drained, moving to a named one, and spreading out.
//!
//! All three are a [`Relocation`], and end as any supersession does: a successor joins elsewhere, and the member leaves
//! through the gate. So a relocation that finds no room costs nothing.

pub(crate) mod drain;
mod facts;
mod request;
mod setback;
mod spread;

use std::collections::BTreeMap;

use api::Reason;
pub(crate) use drain::hand_over;
pub use facts::{Destination, Places, Site, Spreading};
pub use request::{answer, may_move};
use serde::{Deserialize, Serialize};
pub use setback::Setback;
pub(crate) use setback::{remember, tidy};
pub use spread::verdict;

use crate::{Clocks, Container, Entry, Hold, Member, Observation, Record, Stage, brakes, step::Ruling};

/// What one joiner's Pod is held to, on top of the spec. No later Pod, and no later member, inherits it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_on: Vec<String>,
}

impl Placement {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn allows(&self, node: &str, zone: Option<&String>) -> bool {
        self.node.as_ref().is_none_or(|it| it == node)
            && (self.zones.is_empty() || zone.is_some_and(|zone| self.zones.contains(zone)))
            && !self.not_on.iter().any(|it| it == node)
    }
}

/// A voter is to give way to a successor on another node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Draining, Moving or Spreading.
    pub cause: Reason,
    pub placement: Placement,
}

/// What each member's node calls for, or why that cannot be done.
pub(crate) type Relocations = BTreeMap<String, Result<Relocation, Hold>>;

/// The order of the rules is the policy: a drain waits for no move, and spreading waits for everything.
pub(crate) fn survey(seen: &Observation, clocks: &mut Clocks) -> Relocations {
    let mut all = Relocations::new();
    for (member, _) in seen.active().filter(|(it, _)| seen.record.is_formed() && !it.is_deleted() && !it.is_suspended())
    {
        let wanted = (under_way(seen, member).or_else(|| drain::relocation(seen, member)).map(Ok))
            .or_else(|| request::relocation(seen, member));
        let unless_stopped = |wanted: Relocation| match brakes::any(seen) {
            Err(hold) if successor(seen, member).is_none() => Err(hold.of("give it a successor on another node")),
            _ => Ok(wanted),
        };
        all.extend(wanted.map(|wanted| (member.name.clone(), wanted.and_then(unless_stopped))));
    }
    let choice = spread::choice(seen).filter(|_| all.values().all(Result::is_err));
    let lasted = clocks.time_choice(seen, choice.is_some());
    if let Some((member, placement)) = choice {
        let wanted = spread::when_due(seen, placement, lasted);
        if wanted.is_ok() || !all.contains_key(&member.name) {
            all.insert(member.name.clone(), wanted);
        }
    }
    all
}

/// A relocation whose successor votes is finished, whatever has become of its cause.
fn under_way(seen: &Observation, member: &Member) -> Option<Relocation> {
    let (successor, entry) = successor(seen, member)?;
    let cause = entry.relocation?;
    let goes_on = seen.is_voter(successor)
        || match cause {
            // The eviction may come first, and an autoscaler deletes the node as soon as it is empty.
            Reason::Draining => seen.is_down(member) && member.node.as_ref().is_some_and(|it| it.lost || it.closed),
            Reason::Spreading => seen.wish.spreading.enabled,
            _ => false,
        };
    goes_on.then(|| Relocation { cause, placement: entry.placement.clone() })
}

fn successor<'a>(seen: &'a Observation, member: &Member) -> Option<(&'a Member, &'a Entry)> {
    seen.successors(member).last()
}

/// The node that the member's Pod is on. `member.node` may be only the one that it last ran on.
fn host(member: &Member) -> Option<&crate::Node> {
    member.node.as_ref().filter(|_| member.live_pod().is_some_and(|pod| pod.taken_up) && refusal(member).is_none())
}

/// What the scheduler says of a Pod for which it finds no node.
fn refusal(member: &Member) -> Option<&str> {
    match &member.live_pod()?.container {
        Container::Blocked(Reason::Unschedulable, words) => Some(words),
        _ => None,
    }
}

/// Completes the entry of a new member, and takes from the record what was kept there for it.
pub(crate) fn enroll(seen: &Observation, entry: &mut Entry, record: &mut Record) {
    let predecessor = entry.succeeds.as_ref().and_then(|name| seen.member(name));
    if let Some(relocation) = predecessor.and_then(|member| seen.relocation(member)) {
        (entry.relocation, entry.placement) = (Some(relocation.cause), relocation.placement.clone());
    }
    if let Some(insisted) = record.next_placement.take().filter(|_| entry.placement.is_empty()) {
        entry.placement = insisted;
    }
}

/// What the member's next Pod is held to.
pub fn of_next_pod(seen: &Observation, name: &str) -> Placement {
    let joiner = seen.active().find(|(member, entry)| member.name == name && entry.stage == Stage::Joiner);
    let Some((member, entry)) = joiner else { return Placement::default() };
    let mut placement = entry.placement.clone();
    if entry.relocation.is_some() {
        placement.not_on.extend(member.places.tolerated.iter().cloned());
    }
    placement
}

/// Why a member that does not vote yet is better given up for another.
pub(crate) fn objection(seen: &Observation, joiner: &Member) -> Option<String> {
    let entry = seen.entry(joiner)?;
    let predecessor = entry.succeeds.as_ref().and_then(|name| seen.member(name));
    let wanted = predecessor.and_then(|member| seen.relocation(member));
    if drain::is_stranded(joiner) {
        Some("it was evicted while it was joining".into())
    } else if let Some(words) = setback::finds_no_room(seen, joiner) {
        Some(format!("there is no room where it was to go: {words}"))
    } else if wanted.is_some_and(|wanted| wanted.placement.node != entry.placement.node) {
        Some("its predecessor is now to go elsewhere".into())
    } else {
        spread::better_for_joiner(seen, joiner).map(|_| "it was scheduled beside its fellows, and need not be".into())
    }
}

/// Whether a member that is being relocated may go. One that is down keeps its data until another can join,
/// since its node may open again first.
pub(crate) fn is_relieved(seen: &Observation, member: &Member) -> bool {
    if seen.is_down(member) {
        let is_held = |it: &Member| it.live_pod().is_some_and(|pod| pod.container == Container::Held);
        let can_join = |it: &Member| is_held(it) || it.answers();
        let newcomers = seen.active().filter(|(it, entry)| {
            it.name != member.name && (!seen.is_voter(it) || entry.succeeds.as_ref() == Some(&member.name))
        });
        // With no newcomer at all, it is a scale-down that has made it one too many.
        return newcomers.map(|(it, _)| can_join(it)).max().unwrap_or(true);
    }
    successor(seen, member).is_none_or(|(it, _)| !seen.is_voter(it) || seen.is_ready(it))
}

/// Why the member leaves, for Events and conditions.
pub(crate) fn explain(member: &Member, relocation: &Relocation) -> String {
    let node = member.node.as_ref().map_or("", |node| &node.name);
    match (relocation.cause, &relocation.placement.node) {
        (Reason::Moving, Some(to)) => format!("it is to move from node {node} to {to}"),
        (Reason::Draining, _) => format!("node {node} is being drained"),
        _ => format!("on node {node} it is closer to other voters than it need be"),
    }
}

/// Takes no step. It says what a relocation waits for.
pub(crate) fn wait(seen: &Observation, member: &Member) -> Ruling {
    let relocation = match seen.relocations.get(&member.name) {
        None => return Ok(None),
        Some(wanted) => wanted.as_ref().map_err(Hold::clone)?,
    };
    let why = explain(member, relocation);
    Err(match successor(seen, member).map(|(it, _)| (&it.name, refusal(it))) {
        Some((name, Some(words))) if relocation.cause == Reason::Draining => {
            Hold::new(Reason::NoRoom, format!("{why}, but its successor {name} cannot be scheduled: {words}"))
        }
        Some((name, _)) => Hold::new(Reason::AwaitingSuccessor, format!("{why}, and its successor {name} comes first")),
        None => Hold::new(Reason::AwaitingTurn, format!("{why}, and one member is replaced at a time")),
    })
}

#[cfg(test)]
mod tests;
