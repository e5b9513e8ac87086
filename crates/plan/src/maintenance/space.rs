//! The quota: the warning before it is reached, and the way out of a NOSPACE alarm.
//!
//! etcd holds each member's file against that member's quota, so only a defragmentation or a new Pod makes room.

use std::time::Duration;

use api::{Quantity, Reason};

use super::{AlarmKind, Ended, alarms, exceeds, is_raised};
use crate::{Defrag, DefragOutcome, Member, Observation, Step, Verb, brakes, gate, report::Verdict, step::Ruling};

pub const NEARLY_FULL_PERCENT: u64 = 80;
/// More than the largest request that etcd takes by default.
const ONE_WRITE: u64 = 2 << 20;
/// Deletes go on under the alarm, and what they free is compacted this often.
const COMPACT_EVERY: Duration = Duration::from_secs(10);
const RETRY_DEFRAG_AFTER: Duration = Duration::from_secs(60);

/// What must be left for the alarm not to come straight back.
fn headroom(quota: u64) -> u64 {
    (quota / 10).max(ONE_WRITE.min(quota / 2))
}

fn fits(member: &Member, bytes: u64) -> bool {
    member.quota.is_none_or(|quota| bytes <= quota - headroom(quota))
}

/// The size in use only estimates that of a defragmented file, so it needs half as much room again.
fn would_fit(member: &Member) -> bool {
    let margin = member.quota.map_or(0, headroom) / 2;
    member.status().is_some_and(|status| fits(member, status.db_in_use.saturating_add(margin)))
}

fn is_full(seen: &Observation, member: &Member) -> bool {
    seen.is_voter(member) && seen.own_status(member).is_some_and(|status| !fits(member, status.db_size))
}

fn full(seen: &Observation) -> impl Iterator<Item = &Member> {
    seen.members.iter().filter(|member| is_full(seen, member))
}

pub(crate) fn is_nearly_full(seen: &Observation, member: &Member) -> bool {
    let sizes = seen.own_status(member).zip(member.quota);
    sizes.is_some_and(|(status, quota)| exceeds(status.db_size, NEARLY_FULL_PERCENT, quota))
}

/// etcd compacts nothing under a CORRUPT alarm. Foreign members have quotas that we do not know, and share the history.
fn is_reclaiming(seen: &Observation) -> bool {
    seen.wish.maintenance.reclaim_space
        && !seen.is_moving_in()
        && is_raised(seen, AlarmKind::NoSpace)
        && !is_raised(seen, AlarmKind::Corrupt)
}

fn compaction(seen: &Observation) -> Option<&Ended<i64>> {
    seen.upkeep.compaction.since(seen.onsets.no_space)
}

/// The member's defragmentation, if it began after the latest compaction.
fn attempt<'a>(seen: &'a Observation, member: &Member) -> Option<&'a Defrag> {
    let compacted_at = compaction(seen)?.started_at;
    seen.entry(member)?.defrag.as_ref().filter(|defrag| defrag.started_at >= compacted_at)
}

fn is_compacted(seen: &Observation) -> bool {
    compaction(seen).is_some_and(|last| last.outcome.is_ok())
}

/// No member is disturbed unless that gives every one of them room.
pub(super) fn needs_defrag(seen: &Observation, member: &Member) -> bool {
    let may_try = |defrag: &Defrag| match defrag.outcome {
        Some(DefragOutcome::Done(_)) => false,
        Some(DefragOutcome::Failed(_)) => seen.since(defrag.started_at) >= RETRY_DEFRAG_AFTER,
        None => true,
    };
    is_reclaiming(seen)
        && is_compacted(seen)
        && is_full(seen, member)
        && full(seen).all(would_fit)
        && attempt(seen, member).is_none_or(may_try)
}

/// The cluster takes no writes, and the member's next Pod has more room.
pub(crate) fn needs_larger_quota(seen: &Observation, member: &Member) -> bool {
    member.quota.is_some_and(|quota| quota < seen.wish.quota) && is_raised(seen, AlarmKind::NoSpace)
}

/// Compacts and disarms. In between, the members defragment themselves or get a larger quota.
pub(crate) fn relieve(seen: &Observation) -> Ruling {
    // A member that is defragmenting may not tell its size.
    if !is_reclaiming(seen) || seen.record.claims.iter().any(|claim| claim.verb == Verb::Defragment) {
        return Ok(None);
    }
    if full(seen).next().is_none() {
        return Ok(Some(Step::Disarm(alarms(seen).to_vec())));
    }
    let Some(revision) = seen.healthy_voters().filter_map(|member| Some(member.status()?.revision)).max() else {
        return Ok(None);
    };
    let has_more = compaction(seen).is_none_or(|last| {
        !last.outcome.as_ref().is_ok_and(|done| *done >= revision) && seen.since(last.ended_at) >= COMPACT_EVERY
    });
    let is_enough = full(seen).any(|member| needs_defrag(seen, member)) && full(seen).all(gate::has_room_for_a_copy);
    Ok((has_more && !is_enough && !seen.upkeep.compaction.is_running).then_some(Step::Compact(revision)))
}

pub(super) fn trouble(seen: &Observation) -> Option<(Reason, String)> {
    if !is_raised(seen, AlarmKind::NoSpace) {
        return None;
    }
    let says =
        |reason, what: &str| Some((reason, format!("etcd is out of space, and takes only reads and deletes; {what}")));
    let outcome = |member: &Member| attempt(seen, member).and_then(|defrag| defrag.outcome.clone());
    let stays_full = |member: &&Member| match outcome(member) {
        Some(DefragOutcome::Done(Some(size))) => !fits(member, size),
        _ => !would_fit(member),
    };
    let failure = full(seen).find_map(|member| match outcome(member)? {
        DefragOutcome::Failed(why) => Some(format!("{} could not be defragmented: {why}", member.name)),
        DefragOutcome::Done(_) => None,
    });
    let too_small = full(seen).filter(stays_full).find_map(|member| member.quota).filter(|_| is_compacted(seen));
    let cramped = full(seen).find(|member| needs_defrag(seen, member) && !gate::has_room_for_a_copy(member));

    if !seen.wish.maintenance.reclaim_space {
        says(Reason::NoSpaceAlarm, "spec.maintenance.reclaimSpace is false, so make room and disarm the alarm yourself")
    } else if seen.is_moving_in() {
        says(Reason::NoSpaceAlarm, "the source's members have not retired, so make room and disarm the alarm yourself")
    } else if seen.wish.suspend {
        says(Reason::NoSpaceAlarm, "the operator would make room, but spec.suspend is true")
    } else if let Err(stop) = brakes::any(seen) {
        says(Reason::NoSpaceAlarm, &format!("the operator would make room, but {}", stop.message))
    } else if full(seen).any(|member| needs_larger_quota(seen, member)) {
        says(Reason::NoSpaceAlarm, &format!("a quota of {} is being rolled out", Quantity::from_bytes(seen.wish.quota)))
    } else if let Some(quota) = too_small {
        let (quota, field) = (Quantity::from_bytes(quota), quota_field(seen));
        says(Reason::QuotaTooSmall, &format!("the keys alone fill the quota of {quota}: raise {field}, or delete keys"))
    } else if let Some(member) = cramped {
        let what = format!("the volume of {} has no room to defragment: raise spec.storage.size", member.name);
        says(Reason::NoRoomToDefragment, &what)
    } else if let Some(Err(why)) = compaction(seen).map(|last| &last.outcome) {
        says(Reason::NoSpaceAlarm, &format!("it could not be compacted: {why}"))
    } else {
        says(Reason::NoSpaceAlarm, failure.as_deref().unwrap_or("it is being compacted and defragmented"))
    }
}

fn quota_field(seen: &Observation) -> &'static str {
    if seen.wish.quota_follows_size { "spec.storage.size" } else { "spec.options.quotaBackendBytes" }
}

/// The condition `WithinQuota`.
pub fn verdict(seen: &Observation) -> Verdict {
    if let Some((reason, message)) = trouble(seen) {
        return Verdict::new(false, reason, message);
    }
    if let Some(quota) = seen.with_data().filter(|it| is_nearly_full(seen, it)).filter_map(|it| it.quota).min() {
        let (quota, field) = (Quantity::from_bytes(quota), quota_field(seen));
        let message = format!(
            "a database takes {NEARLY_FULL_PERCENT}% or more of the quota of {quota}, at which etcd refuses writes; \
             raise {field}, or keep fewer keys or less history"
        );
        return Verdict::new(false, Reason::QuotaNearlyFull, message);
    }
    let is_known = seen.with_data().any(|member| seen.own_status(member).is_some());
    let reason = if is_known { Reason::RoomLeft } else { Reason::SizeUnknown };
    Verdict { status: is_known.then_some(true), ..Verdict::new(true, reason, "") }
}
