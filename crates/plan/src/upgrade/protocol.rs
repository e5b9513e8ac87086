//! Following the version that members run, and etcd's downgrade protocol.
//!
//! etcd refuses a binary older than its cluster version. Enabling a downgrade lowers that version, and each member then
//! lowers its data. Only once all have does the record let Pods have the older image. As soon as one voter runs it,
//! that voter keeps the cluster version down, and the rest is a plain roll. etcd ends the downgrade by itself.

use api::{Medium, Reason, Version};

use super::{Route, obstacle_to, old_log, refusal, route, target};
use crate::{Change, Hold, Member, Observation, Stage, Step, brakes, cluster::turn, step::Ruling};

fn runs(member: &Member) -> Option<Version> {
    member.status()?.version.parse().ok()
}

/// Keeps the oldest version among the voters in the record.
pub(crate) fn track(seen: &Observation) -> Ruling {
    let versions: Vec<_> = seen.healthy_voters().filter_map(runs).collect();
    let all_answered = versions.len() == seen.own_voters();
    let oldest = versions.into_iter().min_by_key(|version| (version.minor, version.patch));
    let Some(oldest) = oldest.filter(|it| seen.record.is_formed() && seen.record.version.as_ref() != Some(it)) else {
        return Ok(None);
    };
    // A voter that is down may never answer: it cannot start if its Pod was made for a version that etcd has left.
    let has_risen = seen.record.version.as_ref().is_some_and(|recorded| recorded.minor < oldest.minor)
        && seen.healthy_voters().all(|member| stores(member, oldest.minor));
    if !all_answered && !has_risen {
        return Ok(None);
    }
    Step::write(&seen.record, Change::Tidy, |record| {
        if record.version.as_ref().is_some_and(|recorded| recorded.minor == 5) && oldest.minor > 5 {
            record.old_log_until = seen.healthy_voters().filter_map(Member::applied).max();
        }
        record.version = Some(oldest);
    })
}

fn stores(member: &Member, minor: u32) -> bool {
    member.status().is_some_and(|status| status.storage_minor == Some(minor))
}

/// The minor version to which etcd has a downgrade enabled.
fn enabled(seen: &Observation) -> Option<u32> {
    seen.healthy_voters().find_map(|member| member.status()?.downgrade_to)
}

/// Whether the spec calls for the protocol, or why its version is refused.
fn is_wanted(seen: &Observation) -> Result<bool, Hold> {
    let (Some(running), wish) = (&seen.record.version, &seen.wish) else { return Ok(false) };
    if route(running, &wish.version, obstacle_to(&seen.record, wish.flag_obstacle.as_deref()))? == Route::Roll {
        return Ok(false);
    }
    if wish.medium == Medium::Memory || seen.record.active().any(|entry| entry.medium == Medium::Memory) {
        let fix = "Memory members change by replacement, and etcd lets no new member join during a downgrade; \
                   set spec.storage.medium to PVC for the downgrade, and to Memory again after it";
        return Err(refusal(running, &wish.version, fix));
    }
    Ok(true)
}

/// The spec asks for a downgrade, and Pods may not have the older image yet.
pub(crate) fn is_preparing(seen: &Observation) -> bool {
    is_wanted(seen) == Ok(true) && seen.record.lowered_to != Some(seen.wish.version.minor)
}

pub(crate) fn downgrade(seen: &Observation) -> Ruling {
    let (wanted, minor) = (is_wanted(seen), seen.wish.version.minor);
    let is_joining = seen.record.active().any(|entry| entry.stage == Stage::Joiner);
    let goes_on = wanted == Ok(true) && !is_joining;
    let all_answered = seen.membership.is_some() && seen.healthy_voters().count() == seen.voters();
    let all_store = |minor| all_answered && seen.healthy_voters().all(|member| stores(member, minor));
    let is_lowered = enabled(seen) == Some(minor) && all_store(minor);

    // Pods lose the older image before etcd is told, so that none is made for a version that etcd has left again.
    if let Some(lowered_to) = seen.record.lowered_to {
        let holds = goes_on && lowered_to == minor && (is_lowered || !all_answered);
        return if holds { Ok(None) } else { Step::write(&seen.record, Change::Tidy, |it| it.lowered_to = None) };
    }
    // A heal comes first. The downgrade is enabled again after it, unless a voter runs the older version by then.
    if enabled(seen).is_some_and(|to| is_joining || to != if goes_on { minor } else { aim(seen) }) {
        return Ok(Some(Step::CancelDowngrade));
    }
    if !wanted? || !goes_on || seen.record.parked {
        return Ok(None);
    }
    if is_lowered {
        return Step::write(&seen.record, Change::Lowered(minor), |record| record.lowered_to = Some(minor));
    }
    let is_settled = seen.active().count() == seen.wish.replicas
        && turn::staying(seen).count() == seen.wish.replicas
        && seen.active().all(|(member, _)| seen.is_ready(member) && !turn::needs_superseding(seen, member))
        && seen.record.claims.is_empty();
    let is_due = enabled(seen).is_none() && is_settled && all_store(minor + 1) && brakes::may_roll(seen);
    Ok(is_due.then_some(Step::EnableDowngrade(minor)))
}

/// What a downgrade that [`is_preparing`] waits for.
pub(crate) fn awaited(seen: &Observation) -> String {
    let minor = seen.wish.version.minor;
    if enabled(seen).is_none() {
        return format!("the downgrade to 3.{minor} begins once every member is ready, and none is to join or leave");
    }
    let behind = seen.active().map(|(member, _)| member).filter(|member| !stores(member, minor));
    let behind: Vec<_> = behind.map(|member| member.name.as_str()).collect();
    format!("etcd has yet to lower the data of [{}] to 3.{minor}", behind.join(", "))
}

/// Whether the version lets a working member be restarted for the present spec.
pub(crate) fn may_restart(seen: &Observation, member: &Member) -> Result<(), Hold> {
    // The rest of the edit waits too, so that one roll carries it all.
    let can_wait = !seen.is_down(member) && !brakes::is_urgent(seen, member);
    if is_preparing(seen) && can_wait {
        return Err(Hold::new(Reason::Downgrading, awaited(seen)));
    }
    if old_log::is_pending(seen) && can_wait {
        return Err(Hold::new(Reason::AwaitingTurn, old_log::AWAITED));
    }
    may_start(seen)
}

/// Whether etcd would let a new member join.
pub(crate) fn may_join(seen: &Observation) -> Result<(), Hold> {
    if enabled(seen).is_some() {
        return Err(Hold::new(Reason::Downgrading, "etcd lets no member join until its downgrade is cancelled"));
    }
    may_start(seen)
}

/// The version in the record lags for a moment when an upgrade ends. Were it reverted just then, new Pods would get an
/// image that etcd refuses.
fn may_start(seen: &Observation) -> Result<(), Hold> {
    let aim = aim(seen);
    let newer = seen.healthy_voters().filter_map(runs).filter(|version| version.minor > aim).count();
    if newer > 0 && newer == seen.voters() && seen.record.lowered_to != Some(aim) {
        let message = format!("every voter has left 3.{aim}, so going back takes a downgrade");
        return Err(Hold::new(Reason::Downgrading, message));
    }
    Ok(())
}

/// The minor version that a new Pod gets.
fn aim(seen: &Observation) -> u32 {
    target(Some(&seen.record), &seen.wish.version, seen.wish.flag_obstacle.as_deref()).minor
}
