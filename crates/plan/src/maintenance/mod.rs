//! The routine care of the databases: defragmenting them, making room after NOSPACE, and comparing their hashes.
//!
//! Sizes, revisions and the times of checks change all the time, so none of them is written anywhere. The record gets
//! only findings, and the conditions only words that stay the same for as long as their cause does.

pub(crate) mod fragments;
pub(crate) mod hashes;
pub(crate) mod space;

use std::fmt;

use api::Reason;
pub use hashes::{Comparison, Digest, Dispute, next_check_in};
use jiff::Timestamp;
pub use space::{NEARLY_FULL_PERCENT, verdict};

use crate::{MemberId, Observation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Alarm {
    pub kind: AlarmKind,
    /// The member that etcd blames. It need not be the one at fault, or a member any more.
    pub member: MemberId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlarmKind {
    NoSpace,
    Corrupt,
}

impl AlarmKind {
    pub const ALL: [Self; 2] = [Self::NoSpace, Self::Corrupt];

    /// As etcd spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoSpace => "NOSPACE",
            Self::Corrupt => "CORRUPT",
        }
    }
}

impl fmt::Display for AlarmKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The long calls that this run of the operator has made. A new one makes them again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Upkeep {
    /// It yields the revision.
    pub compaction: Task<i64>,
    pub comparison: Task<Comparison>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task<T> {
    pub is_running: bool,
    /// It stays while the next one runs.
    pub last: Option<Ended<T>>,
}

impl<T> Default for Task<T> {
    fn default() -> Self {
        Self { is_running: false, last: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ended<T> {
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub outcome: Result<T, String>,
}

impl<T> Task<T> {
    /// The last one, unless it began before `then`.
    fn since(&self, then: Option<Timestamp>) -> Option<&Ended<T>> {
        self.last.as_ref().filter(|last| Some(last.started_at) >= then)
    }
}

/// Since when the operator has seen the cluster, and each alarm. What it did before an alarm says nothing about that.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Onsets {
    watching: Option<Timestamp>,
    no_space: Option<Timestamp>,
    corrupt: Option<Timestamp>,
}

impl Onsets {
    pub(crate) fn advance(&mut self, seen: &Observation) {
        self.watching.get_or_insert(seen.now);
        if seen.healthy_voters().next().is_some() {
            for (onset, kind) in [(&mut self.no_space, AlarmKind::NoSpace), (&mut self.corrupt, AlarmKind::Corrupt)] {
                *onset = is_raised(seen, kind).then_some(onset.unwrap_or(seen.now));
            }
        }
    }
}

/// Alarms go through the log, so the voter that has come furthest knows best.
pub(crate) fn alarms(seen: &Observation) -> &[Alarm] {
    if seen.members.iter().filter_map(|member| member.status()).all(|status| status.alarms.is_empty()) {
        return &[];
    }
    let furthest = seen.healthy_voters().filter_map(|member| member.status()).max_by_key(|status| status.applied);
    furthest.map_or(&[][..], |status| &status.alarms)
}

fn is_raised(seen: &Observation, kind: AlarmKind) -> bool {
    alarms(seen).iter().any(|alarm| alarm.kind == kind)
}

/// An alarm, or data that differs with nobody to blame.
pub(crate) fn is_unsettled(seen: &Observation) -> bool {
    seen.record.dispute.is_some() || !alarms(seen).is_empty()
}

pub(crate) fn trouble(seen: &Observation) -> Option<(Reason, String)> {
    hashes::trouble(seen).or_else(|| space::trouble(seen))
}

pub(crate) fn exceeds(part: u64, percent: u64, whole: u64) -> bool {
    u128::from(part) * 100 >= u128::from(whole) * u128::from(percent)
}

#[cfg(test)]
mod tests;
