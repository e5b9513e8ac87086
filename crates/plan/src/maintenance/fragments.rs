//! Which member is defragmented without being asked to, and when. `member::defrag` carries it out.

use std::time::Duration;

use api::Reason;

use super::{exceeds, is_unsettled, space};
use crate::{Member, Observation, cluster::turn, gate, report::human_size};

/// A workload that frees as much at every compaction would otherwise keep a member out of service all day.
const AT_MOST_EVERY: Duration = Duration::from_secs(3600);
const NEAR_THE_QUOTA_EVERY: Duration = Duration::from_secs(300);
/// Near the quota, this share of it is worth winning.
const NEAR_THE_QUOTA_PERCENT: u64 = 10;

/// The cause for a claim, and for its Event.
pub(crate) fn due(seen: &Observation, member: &Member) -> Option<(Reason, String)> {
    let cause = cause(seen, member)?;
    let place = |it: &Member| (seen.is_leader(it), seen.serial(it));
    let can_go = |it: &Member| self::cause(seen, it).is_some() && !it.is_suspended() && gate::has_room_for_a_copy(it);
    let is_first = !seen.healthy_voters().any(|it| place(it) < place(member) && can_go(it));
    if !is_first || !seen.record.claims.is_empty() || (cause == Reason::Fragmented && !is_at_rest(seen)) {
        return None;
    }
    let status = member.status()?;
    let (free, size) = (human_size(status.db_size.saturating_sub(status.db_in_use)), human_size(status.db_size));
    let alarm = if cause == Reason::NoSpaceAlarm { "etcd is out of space, and " } else { "" };
    Some((cause, format!("{alarm}{free} of its {size} are free")))
}

fn cause(seen: &Observation, member: &Member) -> Option<Reason> {
    if space::needs_defrag(seen, member) {
        return Some(Reason::NoSpaceAlarm);
    }
    // Files differ a little. Without the lower bar, a leader that is due first would hand over twice.
    let goes_along = || is_worth_it(seen, member, 2) && seen.leader().is_some_and(|it| is_worth_it(seen, it, 1));
    let is_due = seen.wish.maintenance.defrag.enabled && (is_worth_it(seen, member, 1) || goes_along());
    is_due.then_some(Reason::Fragmented)
}

/// With the free space counted `times` over.
fn is_worth_it(seen: &Observation, member: &Member, times: u64) -> bool {
    let Some(status) = member.status() else { return false };
    let (policy, free) = (&seen.wish.maintenance.defrag, status.db_size.saturating_sub(status.db_in_use));
    let free = free.saturating_mul(times);
    let last = seen.entry(member).and_then(|entry| entry.defrag.as_ref()).filter(|it| it.outcome.is_some());
    let has_rested = |pause| last.is_none_or(|last| seen.since(last.started_at) >= pause);
    let passes = free >= policy.threshold_bytes.bytes().max(1)
        && exceeds(free, policy.threshold_percent.unsigned_abs().into(), status.db_size);
    let is_pressed = space::is_nearly_full(seen, member)
        && member.quota.is_some_and(|quota| exceeds(free, NEAR_THE_QUOTA_PERCENT, quota));
    (passes && has_rested(AT_MOST_EVERY)) || (is_pressed && has_rested(NEAR_THE_QUOTA_EVERY))
}

/// Any other work comes first, and a database that may be evidence is not rewritten.
fn is_at_rest(seen: &Observation) -> bool {
    let is_well = |it: &Member| (seen.is_ready(it) && seen.fault(it).is_none()) || seen.is_resting(it);
    !is_unsettled(seen)
        && !seen.record.parked
        && !seen.is_moving_in()
        && seen.active().all(|(member, _)| is_well(member) && !member.is_deleted())
        && seen.active().count() == seen.wish.replicas
        && turn::next_to_restart(seen).is_none()
        && turn::next_to_supersede(seen).is_none()
}
