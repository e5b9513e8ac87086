use api::{Phase, Reason, Role};

use super::Verdict;
use crate::{Container, Entry, Hold, Member, Observation, Response, Stage, Verb};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberReport {
    pub phase: Phase,
    pub role: Option<Role>,
    pub ready: Verdict,
    pub waiting: Verdict,
}

pub fn member(seen: &Observation, member: &Member, hold: Option<&Hold>) -> MemberReport {
    let waiting = match hold {
        Some(hold) => Verdict::new(true, hold.reason, &hold.message),
        None => Verdict::new(false, Reason::NotWaiting, ""),
    };
    let Some(entry) = seen.entry(member) else {
        let ready = Verdict { status: Some(false), ..waiting.clone() };
        let phase = if member.is_deleted() { Phase::Leaving } else { Phase::Pending };
        return MemberReport { phase, role: None, ready, waiting };
    };
    let role = seen.own_status(member).map(|status| match status.leader {
        _ if status.learner => Role::Learner,
        Some(leader) if leader == status.member_id => Role::Leader,
        _ => Role::Follower,
    });
    let (reason, message) = state(seen, member, entry);
    MemberReport {
        phase: phase(seen, member, entry),
        role,
        ready: Verdict::new(reason == Reason::Healthy, reason, message),
        waiting,
    }
}

fn is_removed(seen: &Observation, entry: &Entry) -> bool {
    entry.stage == Stage::Out || seen.record.claim(&entry.name).is_some_and(|claim| claim.verb == Verb::Remove)
}

fn phase(seen: &Observation, member: &Member, entry: &Entry) -> Phase {
    let is_learner = seen.listed(member).map(|it| it.learner).or(seen.own_status(member).map(|it| it.learner));
    let has_ticket = member.pod.as_ref().is_some_and(|pod| pod.ticket.is_some());
    let has_failed = seen.fault(member).is_some_and(|fault| match fault.response {
        Response::Replace | Response::ReplaceOnceSure | Response::ReplaceAfterRestarts => true,
        Response::NeedsFix => has_ticket,
        _ => false,
    });
    match entry.stage {
        _ if is_removed(seen, entry) || member.is_deleted() => Phase::Leaving,
        _ if seen.is_resting(member) && member.live_pod().is_none() => Phase::Paused,
        _ if has_failed => Phase::Failed,
        Stage::Revoked if is_learner == Some(true) => Phase::Learner,
        Stage::Revoked => Phase::Voter,
        _ if has_ticket => Phase::Joining,
        _ => Phase::Pending,
    }
}

/// Why the member is, or is not, ready.
pub(super) fn state(seen: &Observation, member: &Member, entry: &Entry) -> (Reason, String) {
    let claim = seen.record.claim(&member.name);
    let is_held = member.live_pod().is_some_and(|pod| pod.container == Container::Held && pod.ticket.is_none());
    let (reason, message) = if seen.is_ready(member) && entry.stage != Stage::Out && entry.diverged_at.is_none() {
        (Reason::Healthy, "")
    } else if is_removed(seen, entry) && claim.is_none_or(|claim| !seen.has_fault(member, claim.cause)) {
        (Reason::Leaving, "it is being taken out of the cluster")
    } else if seen.record.parked {
        (Reason::Parked, "the cluster has replicas: 0")
    } else if seen.is_resting(member) && member.live_pod().is_none() {
        (Reason::Paused, "spec.paused is true")
    } else if let Some(fault) = seen.fault(member) {
        return (fault.reason, fault.detail.clone());
    } else if claim.is_some_and(|claim| claim.verb == Verb::Defragment) {
        (Reason::Defragmenting, "it is out of service while its database is defragmented")
    } else if claim.is_some() {
        (Reason::Restarting, "it is out of service, ahead of the end of its Pod")
    } else if entry.stage == Stage::Seed {
        (Reason::Restoring, "it is to found the cluster on restored data")
    } else if !seen.record.is_formed() {
        (Reason::Forming, "the founders have not formed a cluster yet")
    } else if is_held && member.live_pod().is_some_and(crate::member::comeback::is_held) {
        (Reason::Starting, "its Pod is held until its address is published, which its peers check")
    } else if is_held {
        (Reason::WaitingToJoin, "its Pod is held until it has been added as a learner")
    } else if seen.listed(member).is_some_and(|it| it.learner) && member.answers() {
        (Reason::CatchingUp, "it is a learner, and is promoted once it has caught up")
    } else if seen.is_blind() {
        (Reason::EtcdUnreachable, "the operator cannot read etcd's membership")
    } else if seen.membership.is_none() && member.answers() {
        (Reason::QuorumLost, "it runs, but the cluster has no quorum")
    } else if let Some(sidecar) = member.kept_out_by() {
        let message =
            format!("etcd runs, but container {sidecar} is not ready; if that lasts, correct spec.pod.sidecars");
        return (Reason::Starting, message);
    } else {
        (Reason::Starting, "its Pod is starting")
    };
    (reason, message.into())
}
