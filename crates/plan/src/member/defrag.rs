//! Defragmenting one member.
//!
//! The call outlasts a reconcile, so the shell only begins it, and its outcome comes back among the facts. An operator
//! that takes over cannot know whether its predecessor's call was made: it waits for the member, and calls again.

use api::Reason;

use super::disrupt::{self, Disruption};
use crate::{
    Change, Claim, Defrag, DefragCall, DefragOutcome, Entry, Hold, Member, Observation, Step, Verb, brakes, gate, heal,
    maintenance::fragments, step::Ruling,
};

/// Why the member is to be defragmented, as a claim's cause and in words. The rest of this file serves any cause.
fn due(seen: &Observation, member: &Member, entry: &Entry) -> Option<(Reason, String)> {
    let request = member.requested().and_then(|requested| requested.defrag.as_ref());
    match claim(seen, member) {
        // The sizes that it was claimed for may not be told any more.
        Some(claim) if claim.cause != Reason::Requested => Some((claim.cause, String::new())),
        _ if request.is_some_and(|request| answer_to(entry, request).is_none()) => {
            Some((Reason::Requested, "spec.defragRequestedAt asks for it".into()))
        }
        _ => fragments::due(seen, member),
    }
}

/// The defragmentation that has ended for this request.
pub(crate) fn answer_to<'a>(entry: &'a Entry, request: &str) -> Option<&'a Defrag> {
    entry.defrag.as_ref().filter(|it| it.outcome.is_some() && it.request.as_deref() == Some(request))
}

pub(crate) fn claim<'a>(seen: &'a Observation, member: &Member) -> Option<&'a Claim> {
    seen.record.claim(&member.name).filter(|claim| claim.verb == Verb::Defragment)
}

/// The call for the defragmentation in the record.
fn call<'a>(member: &'a Member, entry: &Entry) -> Option<&'a DefragCall> {
    member.defrag_call.as_ref().filter(|call| entry.defrag.as_ref().is_some_and(|it| it.started_at == call.started_at))
}

pub(crate) fn defragment(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let is_claimed = claim(seen, member).is_some();
    let is_called = is_claimed && (call(member, entry).is_some() || is_at_it(member));
    let Some((cause, why)) = due(seen, member, entry).filter(|_| !is_called) else { return Ok(None) };
    let permit = gate::may_defragment(seen, member)
        .and_then(|permit| if is_claimed { Ok(permit) } else { needs_calm(seen, member).map(|()| permit) })
        .map_err(|hold| hold.of("defragment it"))?;
    if cause == Reason::Fragmented && !is_claimed {
        brakes::planned(seen).map_err(|hold| hold.of("defragment it"))?;
    }
    let pause = if seen.voters() == 1 { ". With one voter, the cluster pauses meanwhile" } else { "" };
    let (why, act) = (format!("{why}{pause}"), Step::Defragment(permit));
    let mut step =
        disrupt::carry_out(seen, member, Disruption { verb: Verb::Defragment, cause, why, heal: None, act })?;
    if let Some(Step::Write(record, Change::Claim { .. })) = &mut step {
        let defrag = Defrag {
            request: member.requested().and_then(|it| it.defrag.clone()),
            started_at: seen.now,
            size_before: member.status().map_or(0, |status| status.db_size),
            outcome: None,
        };
        record.edit(&member.name, |entry| entry.defrag = Some(defrag));
    }
    Ok(step)
}

/// The member before this one has to be back in the Service, which the gate does not look at.
fn needs_calm(seen: &Observation, member: &Member) -> Result<(), Hold> {
    if seen.record.claim(&member.name).is_some() {
        return Err(Hold::new(Reason::AwaitingTurn, "another step on it comes first"));
    }
    match seen.healthy_voters().find(|it| it.name != member.name && !seen.is_ready(it) && !it.is_suspended()) {
        Some(it) => Err(Hold::new(Reason::AwaitingTurn, format!("{} has to be back in the Service first", it.name))),
        None => Ok(()),
    }
}

fn is_at_it(member: &Member) -> bool {
    member.vitals().is_some_and(|vitals| vitals.defragmenting)
}

/// Ends the claim. Before the call it can simply be given up: a member that defragments still votes, so a late call
/// from an earlier operator costs no quorum.
pub(super) fn finish(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let Some(claim) = claim(seen, member) else { return Ok(None) };
    let has_its_pod = member.live_pod().is_some_and(|pod| Some(&pod.uid) == claim.pod_uid.as_ref());
    let is_cut_short = !has_its_pod || matches!(heal::due(seen, member), Ok(Some(_)));
    let outcome = match call(member, entry).map(|call| &call.outcome) {
        Some(Some(outcome)) => outcome.clone(),
        Some(None) if is_cut_short => DefragOutcome::Failed("the member failed or lost its Pod meanwhile".into()),
        Some(None) => return Ok(None),
        None => {
            let is_on = due(seen, member, entry).is_some() && gate::may_defragment(seen, member).is_ok();
            if !is_cut_short && (is_on || is_at_it(member)) {
                return Ok(None);
            }
            let change = Change::Release(member.name.clone());
            return Step::write(&seen.record, change, |record| record.release(&member.name));
        }
    };
    Step::write(&seen.record, Change::Defragmented(member.name.clone()), |record| {
        record.release(&member.name);
        record.edit(&member.name, |entry| {
            if let Some(defrag) = &mut entry.defrag {
                defrag.outcome = Some(outcome);
            }
        });
    })
}
