//! Voters that share a node, or a zone whose loss would cost quorum.
//!
//! A member is moved only to a place that is less crowded by node or by zone, and more crowded by neither. Each move
//! then lowers the number of pairs that share something, so the moves come to an end.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use api::{Reason, Span};

use super::{Placement, Relocation, Site, host, successor};
use crate::{Hold, Member, Node, Observation, Stage, Verb, brakes, majority, report::Verdict};

/// How many of a member's fellows are in a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Crowd {
    zone: usize,
    node: usize,
}

fn crowd(fellows: &[&Node], node: &str, zone: Option<&String>) -> Crowd {
    Crowd {
        zone: fellows.iter().filter(|it| zone.is_some() && it.zone.as_ref() == zone).count(),
        node: fellows.iter().filter(|it| it.name == node).count(),
    }
}

/// The nodes of the other members that stay. Of two joiners, it is the later that gives way.
fn fellows<'a>(seen: &'a Observation, member: &Member) -> Vec<&'a Node> {
    let is_leaving = |it: &Member| {
        let is_claimed = seen.record.claim(&it.name).is_some_and(|claim| claim.verb == Verb::Remove);
        is_claimed || it.is_deleted() || successor(seen, it).is_some()
    };
    let others = seen.active().filter(|(it, entry)| {
        it.name != member.name
            && !is_leaving(it)
            && (entry.stage != Stage::Joiner || seen.serial(it) < seen.serial(member))
    });
    others.filter_map(|(it, _)| it.node.as_ref()).collect()
}

/// How the member is bunched with its fellows, if it is.
fn bunching(seen: &Observation, member: &Member) -> Option<Reason> {
    let (node, voters) = (member.node.as_ref()?, seen.wish.replicas);
    let crowd = crowd(&fellows(seen, member), &node.name, node.zone.as_ref());
    if crowd.node > 0 {
        return Some(Reason::SharedNode);
    }
    (crowd.zone > 0 && voters.saturating_sub(crowd.zone + 1) < majority(voters)).then_some(Reason::SharedZone)
}

pub(super) fn bunched(seen: &Observation) -> impl Iterator<Item = (&Member, Reason)> {
    let stays = |it: &&Member| !it.is_deleted() && successor(seen, it).is_none_or(|(next, _)| !seen.is_voter(next));
    seen.with_data().filter(stays).filter_map(|member| Some((member, bunching(seen, member)?)))
}

/// The least crowded of the places that would be better for a member that is bunched.
fn better(seen: &Observation, member: &Member) -> Option<Placement> {
    let (own, fellows) = (host(member)?, fellows(seen, member));
    bunching(seen, member)?;
    let by_zone = seen.wish.spreading.by_zone;
    let crowd = |node: &str, zone: Option<&String>| crowd(&fellows, node, zone.filter(|_| by_zone));
    let now = crowd(&own.name, own.zone.as_ref());
    let at = |site: &Site| crowd(&site.node, site.zone.as_ref());
    // A node with no zone may be in any.
    let sites = || member.places.open.iter().filter(|site| !by_zone || site.zone.is_some() || own.zone.is_none());
    let best = sites().map(at).filter(|it| *it != now && it.node <= now.node && it.zone <= now.zone).min()?;

    let zones: Option<BTreeSet<_>> = sites().filter(|site| at(site) == best).map(|site| site.zone.clone()).collect();
    let taken = fellows.iter().filter(|it| crowd(&it.name, None).node > best.node).map(|it| it.name.clone());
    Some(Placement {
        node: None,
        zones: zones.filter(|_| by_zone).into_iter().flatten().collect(),
        not_on: taken.chain([own.name.clone()]).collect::<BTreeSet<_>>().into_iter().collect(),
    })
}

fn is_ruled_out(seen: &Observation, member: &Member, placement: &Placement) -> bool {
    seen.record.setback.as_ref().is_some_and(|setback| setback.rules_out(seen, member, placement))
}

/// The scheduler only prefers to keep members apart. Where it has not, the joiner is given up before etcd hears of it,
/// and the next one is held to this.
pub(super) fn better_for_joiner(seen: &Observation, joiner: &Member) -> Option<Placement> {
    let is_free = seen.entry(joiner).is_some_and(|entry| entry.stage == Stage::Joiner && entry.placement.is_empty());
    // While the cluster has more members than it will keep, it is not known which of them are the joiner's fellows.
    let is_due = is_free
        && seen.wish.spreading.enabled
        && seen.membership.is_some()
        && seen.listed(joiner).is_none()
        && fellows(seen, joiner).len() < seen.wish.replicas;
    is_due.then(|| better(seen, joiner)).flatten().filter(|placement| !is_ruled_out(seen, joiner, placement))
}

pub(super) fn is_at_rest(seen: &Observation) -> bool {
    let is_settled = |it: &Member| seen.is_ready(it) && !it.is_outdated() && !it.is_deleted();
    seen.record.claims.is_empty()
        && seen.active().count() == seen.wish.replicas
        && seen.active().all(|(member, _)| is_settled(member))
}

/// A member that a person has put on its node, or has told the operator to leave alone, stays there.
fn is_movable(seen: &Observation, member: &Member) -> bool {
    let chosen = seen.entry(member).and_then(|entry| entry.placement.node.as_ref());
    !member.is_suspended() && (chosen.is_none() || chosen != host(member).map(|node| &node.name))
}

/// The voter to move next, and where to.
pub(super) fn choice(seen: &Observation) -> Option<(&Member, Placement)> {
    if !seen.wish.spreading.enabled || !is_at_rest(seen) {
        return None;
    }
    let movable = bunched(seen).filter(|(member, _)| is_movable(seen, member));
    let choices = movable.filter_map(|(member, how)| Some((member, how, better(seen, member)?)));
    let open = choices.filter(|(member, _, placement)| !is_ruled_out(seen, member, placement));
    open.min_by_key(|(it, how, _)| (*how != Reason::SharedNode, seen.is_leader(it), Reverse(seen.serial(it))))
        .map(|(member, _, placement)| (member, placement))
}

/// A zone that comes back may go again.
pub(super) fn when_due(seen: &Observation, placement: Placement, lasted: Duration) -> Result<Relocation, Hold> {
    let after = seen.wish.spreading.after;
    if lasted < after {
        let why = format!("waits until a better node has been open for {}", Span(after));
        return Err(Hold::new(Reason::AwaitingTimeout, why).of("move it away from other voters"));
    }
    brakes::planned(seen).map_err(|hold| hold.of("move it away from other voters"))?;
    Ok(Relocation { cause: Reason::Spreading, placement })
}

/// The condition `Spread`.
pub fn verdict(seen: &Observation) -> Verdict {
    let Some((first, how)) = bunched(seen).min_by_key(|(_, how)| *how != Reason::SharedNode) else {
        return Verdict::new(true, Reason::VotersSpread, "");
    };
    let place = |member: &Member| {
        let node = member.node.as_ref()?;
        if how == Reason::SharedNode {
            Some(format!("node {}", node.name))
        } else {
            Some(format!("zone {}", node.zone.as_ref()?))
        }
    };
    let together: Vec<_> = seen.with_data().filter(|it| place(it) == place(first)).map(|it| it.name.as_str()).collect();
    let movable = || bunched(seen).map(|(member, _)| member).filter(|member| is_movable(seen, member));
    let choices: Vec<_> = movable().filter_map(|member| Some((member, better(seen, member)?))).collect();
    let outlook = match &seen.record.setback {
        _ if !seen.wish.spreading.enabled => "spec.spread.enabled is false".into(),
        _ if movable().next().is_none() => "each is suspended, or was moved there by hand".into(),
        _ if choices.is_empty() => "no better node is open to them under spec.pod".into(),
        Some(setback) if choices.iter().all(|(it, placement)| is_ruled_out(seen, it, placement)) => setback.to_string(),
        _ => "a better node is open, and one of them is to move there".into(),
    };
    Verdict::new(false, how, format!("{} share {}; {outlook}", together.join(", "), place(first).unwrap_or_default()))
}
