//! When a fault is acted on: its timer, the back-off for repeated failures, and the switch that turns healing off.

use std::time::Duration;

use api::{HealAction, Medium, Reason, Span};

use crate::{Fault, HealEntry, Hold, Member, Observation, Response, Verb};

/// A Pod's status can name, for a moment, an address that another Pod has taken.
const SURE_AFTER: Duration = Duration::from_secs(5);
/// etcd logs a failed lookup only every five seconds. Until then, a DNS outage looks like being cut off.
const DNS_SHOWS_AFTER: Duration = Duration::from_secs(10);
const FIRST_BACK_OFF: Duration = Duration::from_secs(5);
/// The number of fresh members in a row that may fail in the same way before the last is left as it is.
const GIVE_UP_AT: u32 = 3;

/// What is due for the member's fault now. A hold says what is wanted and why it waits.
pub(crate) fn due(seen: &Observation, member: &Member) -> Result<Option<HealAction>, Hold> {
    let Some(fault) = seen.fault(member) else { return Ok(None) };
    let policy = &seen.wish.self_heal;
    let (action, wait) = match fault.response {
        Response::NewPod | Response::NeedsFix | Response::LeaveAlone => return Ok(None),
        Response::Replace | Response::ReplaceAfterRestarts => (HealAction::Replace, Duration::ZERO),
        Response::ReplaceOnceSure => (HealAction::Replace, SURE_AFTER),
        Response::ReplaceAfterNodeLost => (HealAction::Replace, policy.node_lost_after.0),
        Response::RestartThenReplace if may_try_restart(seen, member) => {
            (HealAction::Restart, policy.unresponsive_after.0)
        }
        Response::RestartThenReplace => (HealAction::Replace, policy.unresponsive_after.0),
    };
    let wait = if fault.reason == Reason::Isolated { wait.max(DNS_SHOWS_AFTER) } else { wait };
    let verb = if action == HealAction::Restart { "restart" } else { "replace" };
    let hold =
        |reason, why: String| Err(Hold::new(reason, format!("wants to {verb} it for {}, but {why}", fault.reason)));

    if !policy.enabled {
        return hold(Reason::SelfHealDisabled, "spec.selfHeal.enabled is false".into());
    }
    let restarts = seen.recent_restarts(member);
    if fault.response == Response::ReplaceAfterRestarts && i64::from(restarts) < i64::from(policy.crash_loop_restarts) {
        return hold(
            Reason::AwaitingTimeout,
            format!("it has had {restarts} of {} restarts", policy.crash_loop_restarts),
        );
    }
    if !seen.has_healthy_majority() {
        return hold(Reason::QuorumLost, "no majority of the voters is healthy".into());
    }
    if let Some(until) = seen.held_until(member).filter(|_| fault.response == Response::ReplaceAfterNodeLost) {
        return hold(Reason::AwaitingTimeout, format!("its node is held for a planned reboot until {until}"));
    }
    let lasted = seen.ages(member).faulty;
    if lasted < wait {
        return hold(Reason::AwaitingTimeout, format!("waits until that has lasted {}", Span(wait)));
    }
    if action == HealAction::Replace {
        let streak = streak(seen, member, fault);
        if streak >= GIVE_UP_AT && lies_in_the_member(fault.reason) {
            let why = format!("{streak} fresh members in a row failed so; find the cause, then delete this member");
            return hold(Reason::HealingStopped, why);
        }
        let delay = back_off(streak, fault.reason);
        if lasted < wait + delay {
            return hold(Reason::HealBackOff, format!("fresh members keep failing so, and it waits {}", Span(delay)));
        }
    }
    Ok(Some(action))
}

/// A restart would lose a Memory member's data, and is tried only once. It is in the history from its
/// claim on, and has not been tried while that claim stands.
fn may_try_restart(seen: &Observation, member: &Member) -> bool {
    let tried = |heal: &HealEntry| heal.member == member.name && heal.action == HealAction::Restart && !heal.proven;
    let is_under_way = seen.record.claim(&member.name).is_some_and(|claim| claim.verb == Verb::Restart);
    let is_on_pvc = seen.entry(member).is_some_and(|entry| entry.medium == Medium::Pvc);
    is_on_pvc && (is_under_way || !seen.record.heals.iter().any(tried))
}

/// A fresh member cannot be blamed for losing its Pod, its volume or its node, so those never stop the healing.
fn lies_in_the_member(reason: Reason) -> bool {
    use Reason::*;
    matches!(
        reason,
        DataCorrupt | DataDiverged | DataLost | ForeignData | CrashLoop | Unresponsive | Isolated | JoinStalled
    )
}

fn back_off(streak: u32, reason: Reason) -> Duration {
    let free = if lies_in_the_member(reason) { 1 } else { 4 };
    streak.checked_sub(free + 1).map_or(Duration::ZERO, |doublings| FIRST_BACK_OFF * (1 << doublings.min(4)))
}

/// How many fresh members in a row, this one included, have failed as the member before them did.
fn streak(seen: &Observation, member: &Member, fault: &Fault) -> u32 {
    let last = seen.record.heals.iter().rfind(|heal| heal.action == HealAction::Replace);
    let same_story = last.filter(|heal| {
        let is_fresh = !heal.proven && seen.serial(member) >= Some(heal.next_serial);
        is_fresh && heal.cause == fault.reason && heal.generation == seen.wish.generation
    });
    same_story.map_or(0, |heal| heal.streak + 1)
}

/// The line of history for a heal that begins now.
pub(crate) fn begin(seen: &Observation, member: &Member, fault: &Fault, action: HealAction) -> HealEntry {
    let exit = member.pod.as_ref().and_then(|pod| pod.exit.as_ref());
    HealEntry {
        member: member.name.clone(),
        cause: fault.reason,
        action,
        started_at: seen.now,
        finished_at: None,
        proven: false,
        next_serial: seen.record.next_serial,
        streak: streak(seen, member, fault),
        generation: seen.wish.generation,
        log: exit.map(|exit| exit.log.clone()).unwrap_or_default(),
    }
}
