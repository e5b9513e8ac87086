//! Joining: the ticket is given while the member has no data, revoked once it has, and only then may it vote.

use std::time::Duration;

use api::Reason;

use super::comeback;
use crate::{
    Change, Container, Entry, Hold, Listed, Member, MemberId, Observation, Stage, Step, Ticket,
    cluster::{formation, turn},
    gate, majority,
    step::Ruling,
};

/// For how long the founders wait for a straggler: once before they start, and once more before it loses its ticket.
const STRAGGLER_WAIT: Duration = Duration::from_secs(15);

/// etcd adds no member until its voters have been connected for five seconds. Voters that have run this long have been.
const CONNECTED_AFTER: Duration = Duration::from_secs(8);

pub(super) fn revoke(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    if entry.stage == Stage::Revoked {
        let is_live = member.pod.as_ref().is_some_and(|pod| !pod.ticket.as_ref().is_some_and(Ticket::is_revoked));
        if member.live_pod().is_some_and(comeback::is_held) {
            return Ok(comeback::release(seen, member));
        }
        if is_live {
            return Ok(Some(Step::SetTicket(member.name.clone(), Ticket::revoked(&seen.wish.peer_urls, &member.name))));
        }
        // A record that was written by hand may leave the IDs out.
        let learnt = seen.listed(member).filter(|_| entry.id.is_none()).map(|listed| listed.id);
        let Some(id) = learnt else { return Ok(None) };
        return Step::write(&seen.record, Change::Tidy, |record| {
            record.edit(&member.name, |entry| entry.id = Some(id))
        });
    }
    let Some(listed) = seen.listed(member).filter(|_| seen.record.is_formed()) else { return Ok(None) };
    // etcd opens its metrics port only after it has made its log.
    let has_log = listed.learner && seen.own_vitals(member).is_some();
    let has_data = listed.started || has_log || seen.own_status(member).is_some();
    let formed_at = seen.record.founding.as_ref().and_then(|founding| founding.formed_at);
    let is_late = entry.stage == Stage::Founder && formed_at.is_none_or(|at| seen.since(at) >= STRAGGLER_WAIT);
    if !has_data && !is_late {
        return Ok(None);
    }
    Step::write(&seen.record, Change::Revoke(member.name.clone()), |record| {
        record.edit(&member.name, |entry| {
            formation::revoke(seen, member, entry);
            entry.late = !has_data;
        });
    })
}

pub(super) fn join(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let is_leaving = seen.record.is_formed() && matches!(turn::departure(seen, member), Ok(Some(_)));
    if is_leaving || seen.is_resting(member) {
        return Ok(None);
    }
    if member.live_pod().is_some_and(comeback::is_held) {
        return Ok(comeback::release(seen, member));
    }
    match entry.stage {
        Stage::Founder => Ok(found(seen, member)),
        Stage::Joiner => enter(seen, member),
        _ if seen.listed(member).is_some_and(|listed| listed.learner) => {
            gate::may_promote(seen, member).map(|it| Some(Step::Promote(it))).map_err(|hold| hold.of("promote it"))
        }
        _ => Ok(None),
    }
}

/// A name that is looked up before it is published stays unknown for as long as DNS caches the denial.
fn can_start(member: &Member) -> bool {
    member.live_pod().is_some_and(|pod| {
        let is_blocked = matches!(pod.container, Container::Blocked(..));
        pod.published && (pod.container == Container::Held || (pod.ticket.is_some() && !is_blocked))
    })
}

/// Once the cluster has formed, no Pod gets a founder's ticket: it may be the empty heir of one that voted. A revoked
/// one lets it start only if it has data, and quorum may depend on that.
fn found(seen: &Observation, member: &Member) -> Option<Step> {
    if !can_start(member) || member.live_pod()?.ticket.is_some() {
        return None;
    }
    if seen.record.is_formed() {
        let ticket = Ticket::revoked(&seen.wish.peer_urls, &member.name);
        return seen.membership.is_none().then(|| Step::SetTicket(member.name.clone(), ticket));
    }
    let founding = seen.record.founding.as_ref().filter(|it| it.spec == seen.wish.founding_digest)?;
    let (all, ready) = (seen.active().count(), seen.active().filter(|(it, _)| can_start(it)).count());
    let go = ready == all || (ready >= majority(all) && seen.since(founding.started_at) >= STRAGGLER_WAIT);
    let ticket = || Ticket::founding(&seen.wish.peer_urls, seen.record.active().map(|entry| entry.name.as_str()));
    go.then(|| Step::SetTicket(member.name.clone(), ticket()))
}

/// The kubelet reports a Pod's address in its second pass over it, and makes the third a second later. A heal saves that
/// second with a ticket for the second pass, so that the learner is added while its container is being created. Should
/// etcd be quicker, it exits once and the third pass starts it. Any further exit would cost the kubelet's back-off, so
/// this is done only where nothing is in the way of the addition.
fn head_start(seen: &Observation, member: &Member) -> Option<Step> {
    let pod = member.live_pod()?;
    let is_connected = |voter: &Member| {
        let container = voter.live_pod().map(|pod| &pod.container);
        matches!(container, Some(Container::Running { since, .. }) if seen.since(*since) >= CONNECTED_AFTER)
    };
    let is_due = (pod.taken_up && pod.container == Container::Creating && pod.ticket.is_none())
        && seen.record.heals.iter().any(|heal| heal.finished_at.is_none())
        && seen.record.active().filter(|entry| entry.stage == Stage::Joiner).count() == 1
        && seen.record.claims.is_empty()
        && seen.healthy_count() == seen.voters()
        && seen.healthy_voters().all(is_connected);
    let addition = gate::may_add(seen, member).ok().filter(|_| is_due)?;
    let itself = Listed { id: MemberId(0), peer_urls: vec![addition.peer_url.clone()], started: false, learner: true };
    let foreseen = [seen.membership.as_ref()?.listed.as_slice(), &[itself]].concat();
    Some(Step::SetTicket(member.name.clone(), Ticket::joining(&seen.wish.peer_urls, &foreseen)))
}

/// The learner is added before its etcd first runs, since each failed start costs the kubelet's back-off.
fn enter(seen: &Observation, member: &Member) -> Ruling {
    let Some(pod) = member.live_pod().filter(|_| can_start(member)) else { return Ok(head_start(seen, member)) };
    let Some(membership) = &seen.membership else {
        return Err(Hold::new(Reason::QuorumLost, "wants to join, but cannot read etcd's membership"));
    };
    if seen.listed(member).is_none() {
        return gate::may_add(seen, member).map(|it| Some(Step::AddLearner(it))).map_err(|hold| hold.of("join"));
    }
    let ticket = Ticket::joining(&seen.wish.peer_urls, &membership.listed);
    let is_due = pod.ticket.as_ref().is_none_or(|given| *given != ticket && !given.is_revoked());
    Ok(is_due.then(|| Step::SetTicket(member.name.clone(), ticket)))
}
