//! `selfHeal.recoverQuorumAfter`: when the operator asks for a recovery itself.

use api::Reason;

use super::{Obstacle, Request, assess, source};
use crate::{Member, Observation, Response, Step, majority, step::Ruling};

/// It asks only where the members that may yet vote are a minority. A cluster whose members all run, or wait for a
/// corrected spec, gets its quorum back with every write once that is mended.
pub(crate) fn ask(seen: &Observation) -> Ruling {
    let policy = &seen.wish.self_heal;
    let is_due = policy.enabled && policy.recover_quorum_after.is_some_and(|after| seen.unread_for >= after.0);
    if !is_due || !seen.wish.recoveries.is_empty() || seen.is_moving_in() {
        return Ok(None);
    }
    let voters = || seen.with_data().filter(|member| !member.status().is_some_and(|status| status.learner));
    if voters().filter(|member| !is_given_up(seen, member)).count() >= majority(voters().count()) {
        return Ok(None);
    }
    Ok(match assess(seen, &Request { created_at: seen.now, ..Request::default() }) {
        // Whether wrong data is better than an old snapshot is for a person to say.
        Ok(source) if source::is_wrong(seen, &source) => None,
        Ok(_) => Some(Step::AskRecovery { from_snapshot: false }),
        // A snapshot may be hours old, so no member may be left that could come back with more.
        Err(Obstacle::Refusal(hold)) if hold.reason == Reason::NoSurvivor => {
            seen.with_data().all(|it| has_lost_its_data(seen, it)).then_some(Step::AskRecovery { from_snapshot: true })
        }
        Err(_) => None,
    })
}

fn has_lost_its_data(seen: &Observation, member: &Member) -> bool {
    seen.fault(member).is_some_and(|fault| fault.response == Response::Replace)
}

fn is_given_up(seen: &Observation, member: &Member) -> bool {
    let is_hopeless = seen.fault(member).is_some_and(|fault| match fault.response {
        // Its vote is as good as any.
        Response::Replace if fault.reason == Reason::DataDiverged => {
            !member.answers() && seen.held_until(member).is_none()
        }
        Response::Replace | Response::ReplaceOnceSure | Response::ReplaceAfterRestarts => true,
        Response::ReplaceAfterNodeLost => seen.held_until(member).is_none(),
        // Without quorum nothing is restarted, so a frozen member stays so.
        Response::RestartThenReplace => true,
        Response::NewPod | Response::NeedsFix | Response::LeaveAlone => false,
    });
    is_hopeless && !member.is_suspended()
}
