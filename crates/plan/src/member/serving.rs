//! The Pod's readiness gate, which keeps a member out of the client Service until it is known to be the right one.

use api::Reason;

use super::disrupt;
use crate::{Entry, Member, Observation, Stage, Step, Ticket, recovery, step::Ruling};

/// Each run of the container is vouched for anew, since it may have started over someone else's data.
pub(super) fn close(seen: &Observation, member: &Member) -> Ruling {
    let Some((pod, opened_at)) = member.live_pod().and_then(|pod| Some((pod, pod.serving?))) else { return Ok(None) };
    // An operator that cannot see etcd could never open the gate again.
    let is_half_blind =
        seen.members.iter().any(|it| seen.has_fault(it, Reason::EtcdUnreachable)) && seen.membership.is_none();
    let is_unvouched = opened_at != pod.deaths() && !seen.is_healthy(member) && !is_half_blind;
    Ok((is_unvouched || seen.is_foreign(member)).then(|| Step::SetServing(member.name.clone(), false)))
}

pub(super) fn open(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let Some(pod) = member.live_pod().filter(|pod| pod.serving != Some(pod.deaths())) else { return Ok(None) };
    // Two founders that came back empty with their tickets would form a second cluster under the same IDs.
    let could_found_again = seen.active().any(|(it, entry)| {
        let ticket = it.pod.as_ref().and_then(|pod| pod.ticket.as_ref());
        entry.stage == Stage::Founder || ticket.is_some_and(Ticket::is_founding)
    });
    let is_fit = entry.stage == Stage::Revoked
        && pod.ticket.as_ref().is_some_and(Ticket::is_revoked)
        && seen.is_voter(member)
        && seen.is_healthy(member);
    let is_trusted = entry.diverged_at.is_none() || seen.voters() == 1;
    // The Service never holds members of two clusters.
    let is_alone = recovery::unfenced(seen).next().is_none();
    let opens = is_fit && is_trusted && is_alone && !could_found_again && !disrupt::is_under_way(seen, member);
    Ok(opens.then(|| Step::SetServing(member.name.clone(), true)))
}
