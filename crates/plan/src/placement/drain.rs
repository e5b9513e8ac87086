//! A node that is being drained.
//!
//! Nothing tells the operator of an eviction that the budget refuses, and a cordon may never be followed by one. So a
//! cordon moves only leadership, except in a cluster whose budget lets no eviction through.

use api::{Medium, Reason};

use super::{Placement, Relocation, host, refusal};
use crate::{
    Member, Observation, Step, cluster::turn, diagnosis, maintenance::hashes, majority, member::handover, step::Ruling,
};

pub(super) fn relocation(seen: &Observation, member: &Member) -> Option<Relocation> {
    let node = member.node.as_ref().filter(|node| node.closed)?;
    if !seen.is_voter(member) || seen.is_resting(member) {
        return None;
    }
    let in_memory = seen.entry(member)?.medium == Medium::Memory;
    let is_due = if host(member).is_some() {
        let has_none_to_spare = majority(seen.wish.replicas) >= seen.wish.replicas;
        !seen.is_down(member) && (has_none_to_spare || (node.doomed && (in_memory || member.places.tied)))
    } else {
        // A Memory member that has lost its Pod is healed, with no need to wait for room.
        !in_memory && is_stranded(member) && seen.held_until(member).is_none() && seen.wish.self_heal.enabled
    };
    is_due.then(|| Relocation { cause: Reason::Draining, placement: Placement::default() })
}

/// The member has lost its place on a closed node, and its volume lets it go nowhere else.
pub(crate) fn is_stranded(member: &Member) -> bool {
    let is_tied = member.places.tied || refusal(member).is_some_and(diagnosis::blames_the_volume);
    is_tied && host(member).is_none() && member.node.as_ref().is_some_and(|node| node.closed)
}

/// Moves leadership off a closed node, ahead of the eviction.
pub(crate) fn hand_over(seen: &Observation, member: &Member) -> Ruling {
    let is_closed = |it: &Member| it.node.as_ref().is_some_and(|node| node.closed);
    if !is_closed(member) || !seen.is_leader(member) || !seen.is_healthy(member) {
        return Ok(None);
    }
    let is_fit = |heir: &&Member| !is_closed(heir) && seen.is_ready(heir) && seen.record.claim(&heir.name).is_none();
    let is_known = |heir: &&Member| !handover::may_have_stale_name(seen, heir);
    let first = turn::heir(seen, &member.name).filter(is_fit);
    let heir = first.filter(is_known).or_else(|| hashes::trusted(seen).filter(is_fit).find(is_known)).or(first);
    let heir = heir.and_then(|heir| Some((heir, seen.listed(heir)?.id)));
    let Some((heir, id)) = heir.filter(|_| seen.has_healthy_majority()) else { return Ok(None) };
    Ok(Some(Step::MoveLeader { from: member.name.clone(), to: heir.name.clone(), id }))
}
