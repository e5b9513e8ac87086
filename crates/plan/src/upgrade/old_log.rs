//! Getting the entries of etcd 3.5 out of the log, ahead of 3.7.
//!
//! 3.5 announces members and versions by v2 requests. 3.6 still applies those, and 3.7 panics on them: when it replays
//! its own log from the last snapshot, and when it joins and is sent the leader's. etcd has no call that takes a raft
//! snapshot, so a cluster that has not been written to enough since 3.5 is sent entries that change nothing.

use crate::{Change, Observation, Record, Step, brakes, step::Ruling};

use super::{Route, obstacle_to, route};

/// The default `--snapshot-count` of 3.6. It is also more than the entries that a leader keeps for slow followers.
const SNAPSHOT_COUNT: u64 = 10_000;
/// So many are written in one step.
const BATCH: u64 = 2000;

/// The most entries that the spec tells etcd to keep in its log.
pub fn entries_kept(options: &api::Options) -> u64 {
    let value = |argument: &String| {
        let (flag, value) = argument.split_once('=')?;
        (flag == "--snapshot-count" || flag.ends_with("-snapshot-catchup-entries")).then(|| value.parse().ok())?
    };
    options.extra_args.iter().filter_map(value).chain(options.snapshot_count.map(i64::unsigned_abs)).max().unwrap_or(0)
}

/// Whether 3.`minor` could meet an entry that it cannot apply.
pub(super) fn is_in_the_way(record: &Record, minor: u32) -> bool {
    minor >= 7 && record.old_log_until.is_some()
}

/// The spec asks for 3.7, and Pods may not have it yet.
pub(crate) fn is_pending(seen: &Observation) -> bool {
    let wish = &seen.wish;
    let is_allowed = |running| {
        route(running, &wish.version, obstacle_to(&seen.record, wish.flag_obstacle.as_deref())) == Ok(Route::Roll)
    };
    is_in_the_way(&seen.record, wish.version.minor) && seen.record.version.as_ref().is_some_and(is_allowed)
}

pub(crate) const AWAITED: &str = "etcd's log is being moved past the entries of 3.5, which 3.7 cannot apply";

pub(crate) fn pass(seen: &Observation) -> Ruling {
    let Some(until) = seen.record.old_log_until else { return Ok(None) };
    let Some(applied) = seen.healthy_voters().filter_map(|member| member.applied()).min() else { return Ok(None) };
    let missing = until.saturating_add(seen.wish.snapshot_count.max(SNAPSHOT_COUNT) + 1).saturating_sub(applied);
    if seen.healthy_voters().count() < seen.voters() {
        Ok(None)
    } else if missing == 0 {
        Step::write(&seen.record, Change::Tidy, |record| record.old_log_until = None)
    } else {
        Ok((is_pending(seen) && brakes::may_roll(seen)).then_some(Step::AdvanceLog(missing.min(BATCH))))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_largest_of_the_option_and_the_flags_counts() {
        #[rustfmt::skip]
        let cases = [
            (None,       "--log-level=warn",                          0),
            (Some(5000), "--snapshot-count=100000",                   100_000),
            (Some(5000), "--snapshot-count=many",                     5000),
            (None,       "--experimental-snapshot-catchup-entries=7", 7),
        ];
        for (snapshot_count, flag, expected) in cases {
            let options = api::Options { snapshot_count, extra_args: vec![flag.into()], ..Default::default() };
            assert_eq!(super::entries_kept(&options), expected, "{flag}");
        }
    }
}
