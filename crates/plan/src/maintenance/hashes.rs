//! Silent corruption: comparing the voters' data at one revision, and whom to blame if it differs.
//!
//! The member that etcd's alarm names counts for nothing here: its periodic check blames whoever differs from the leader.

use std::{collections::BTreeMap, time::Duration};

use api::Reason;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AlarmKind, Ended, alarms, is_raised};
use crate::{Change, Member, MemberId, Observation, Step, brakes, majority, step::Ruling};

/// Under an alarm, a comparison is good for this long, and a failed one is repeated after the other.
const GOOD_FOR: Duration = Duration::from_secs(60);
const RETRY_URGENT: Duration = Duration::from_secs(5);
const RETRY_ROUTINE: Duration = Duration::from_secs(300);
/// Half of the shortest window.
const LOOK_FOR_WINDOW: Duration = Duration::from_secs(30);

/// What one member holds at the revision of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Digest {
    /// It has applied all that was committed, and has not come to that revision.
    Lacking,
    Hash {
        compacted: i64,
        hash: u32,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub revision: i64,
    pub digests: Vec<(MemberId, Digest)>,
}

impl Comparison {
    /// Whether this round may be believed. Members are asked one after another, so a compaction can come between two
    /// of them: a difference counts only if the round before it was exactly the same. And for the very revision of a
    /// compaction, some members repeat a hash that they took before it.
    pub fn is_conclusive(&self, before: Option<&Self>) -> bool {
        let digests = || self.digests.iter().map(|(_, digest)| *digest);
        let compactions = || {
            digests().filter_map(|digest| match digest {
                Digest::Hash { compacted, .. } => Some(compacted),
                Digest::Lacking => None,
            })
        };
        let may_be_repeated =
            compactions().any(|it| it == self.revision) && compactions().any(|it| it != self.revision);
        digests().min() == digests().max() || (before == Some(self) && !may_be_repeated)
    }
}

/// The voters' data differs, and no majority of them agrees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispute {
    pub found_at: Timestamp,
    /// The members that agree with each other.
    pub sides: Vec<Vec<String>>,
    /// A majority is counted among as many as there were then, so that none comes about by the death of a witness.
    pub voters: usize,
    /// A member from this serial on is a copy of whichever led, and so no witness.
    pub next_serial: u32,
}

enum Finding {
    /// This many voters agree, and none differs.
    Agreement(usize),
    /// These differ from a majority.
    Outvoted(Vec<String>),
    Split(Vec<Vec<String>>),
}

pub(crate) fn has_diverged(seen: &Observation, member: &Member) -> bool {
    seen.entry(member).is_some_and(|entry| entry.diverged_at.is_some())
}

/// The voters that are known to hold wrong data.
pub(crate) fn diverged(seen: &Observation) -> impl Iterator<Item = &Member> {
    seen.with_data().filter(|member| has_diverged(seen, member) && seen.is_voter(member))
}

/// The healthy voters whose data is not known to be wrong. Only these are made to lead, since a leader's data is copied.
pub(crate) fn trusted(seen: &Observation) -> impl Iterator<Item = &Member> {
    seen.healthy_voters().filter(|member| !has_diverged(seen, member))
}

fn digest(seen: &Observation, comparison: &Comparison, member: &Member) -> Option<Digest> {
    let id = seen.listed(member).filter(|listed| !listed.learner && !has_diverged(seen, member))?.id;
    comparison.digests.iter().find(|(of, _)| *of == id).map(|(_, digest)| *digest)
}

fn judge(seen: &Observation, comparison: &Comparison) -> Finding {
    let mut sides = BTreeMap::<Digest, Vec<&Member>>::new();
    for member in seen.with_data() {
        if let Some(digest) = digest(seen, comparison, member) {
            sides.entry(digest).or_default().push(member);
        }
    }
    let mut sides: Vec<_> = sides.into_values().collect();
    if sides.len() < 2 {
        return Finding::Agreement(sides.iter().map(Vec::len).sum());
    }
    sides.sort_by_key(|side| side.first().map(|member| seen.serial(member)));
    let dispute = seen.record.dispute.as_ref();
    let needed = majority(seen.voters().max(dispute.map_or(0, |dispute| dispute.voters)));
    let is_witness = |member: &Member| dispute.is_none_or(|it| seen.serial(member) < Some(it.next_serial));
    let winner = sides.iter().position(|side| side.iter().filter(|it| is_witness(it)).count() >= needed);
    let mut names: Vec<Vec<_>> = sides.iter().map(|side| side.iter().map(|it| it.name.clone()).collect()).collect();
    match winner {
        Some(winner) => {
            names.remove(winner);
            Finding::Outvoted(names.concat())
        }
        None => Finding::Split(names),
    }
}

/// The latest comparison, unless an alarm or a dispute is newer.
fn latest(seen: &Observation) -> Option<&Ended<Comparison>> {
    seen.upkeep.comparison.since(seen.onsets.corrupt.max(seen.record.dispute.as_ref().map(|it| it.found_at)))
}

/// Records what the latest comparison found, and disarms CORRUPT once every voter agrees.
pub(crate) fn conclude(seen: &Observation) -> Ruling {
    let (record, voters) = (&seen.record, seen.voters());
    let settle = || Step::write(record, Change::Agreed, |record| record.dispute = None);
    if record.dispute.is_some() && voters == 1 {
        return settle();
    }
    let Some(Ended { outcome: Ok(comparison), started_at, ended_at }) = latest(seen) else { return Ok(None) };
    match judge(seen, comparison) {
        Finding::Outvoted(names) => Step::write(record, Change::Diverged(names.clone()), |record| {
            record.dispute = None;
            for name in &names {
                record.edit(name, |entry| entry.diverged_at = Some(comparison.revision));
            }
        }),
        Finding::Split(sides) if record.dispute.as_ref().is_none_or(|it| it.sides != sides) => {
            let first = Dispute { found_at: *started_at, sides: Vec::new(), voters, next_serial: record.next_serial };
            let dispute = Dispute { sides, ..record.dispute.clone().unwrap_or(first) };
            Step::write(record, Change::Disputed, |record| record.dispute = Some(dispute))
        }
        Finding::Agreement(count) if count == voters && count >= 2 => {
            if record.dispute.is_some() {
                return settle();
            }
            // With NOSPACE, which comes back if need be: etcd 3.5 forgets to enforce one alarm when the other ends.
            let is_due = is_raised(seen, AlarmKind::Corrupt) && seen.since(*ended_at) < GOOD_FOR;
            Ok(is_due.then(|| Step::Disarm(alarms(seen).to_vec())))
        }
        Finding::Split(_) | Finding::Agreement(_) => Ok(None),
    }
}

pub(crate) fn compare(seen: &Observation) -> Ruling {
    let is_due = !seen.upkeep.comparison.is_running && (is_urgent(seen) || is_routine(seen));
    // Foreign members are not asked, and without them no majority could be told.
    if !is_due || trusted(seen).count() < 2 || seen.is_moving_in() {
        return Ok(None);
    }
    Ok(Some(Step::CompareHashes(trusted(seen).map(|member| member.name.clone()).collect())))
}

fn is_urgent(seen: &Observation) -> bool {
    let has_alarm = is_raised(seen, AlarmKind::Corrupt);
    (has_alarm || seen.record.dispute.is_some())
        && latest(seen).is_none_or(|last| match &last.outcome {
            Ok(comparison) => {
                trusted(seen).any(|member| digest(seen, comparison, member).is_none())
                    || (has_alarm && seen.since(last.ended_at) >= GOOD_FOR)
            }
            Err(_) => seen.since(last.ended_at) >= RETRY_URGENT,
        })
}

/// A member serves nothing while it hashes, so this is a planned disruption, and is added to no other. Two versions are
/// meant to hash alike, which only an alarm is reason enough to rely on.
fn is_routine(seen: &Observation) -> bool {
    let versions = || trusted(seen).filter_map(|member| Some(&member.status()?.version));
    is_overdue(seen)
        && seen.record.claims.is_empty()
        && seen.healthy_voters().count() == seen.voters()
        && versions().min() == versions().max()
        && brakes::planned(seen).is_ok()
}

fn is_overdue(seen: &Observation) -> bool {
    let (last, interval) = (seen.upkeep.comparison.last.as_ref(), seen.wish.maintenance.hash_check_interval.0);
    let then = last.map(|last| last.started_at).or(seen.onsets.watching).unwrap_or(seen.now);
    let Some(wait) = wait_after(seen, then) else { return false };
    match last {
        Some(last) if last.outcome.is_err() => seen.since(last.ended_at) >= interval.min(RETRY_ROUTINE),
        _ => seen.since(then) >= wait,
    }
}

/// From `then` to the next check.
fn wait_after(seen: &Observation, then: Timestamp) -> Option<Duration> {
    let interval = Some(seen.wish.maintenance.hash_check_interval.0).filter(|it| !it.is_zero())?;
    seen.until_tick(then, interval)
}

/// When the cluster's planner is to be asked again, at the latest.
pub fn next_check_in(seen: &Observation) -> Option<Duration> {
    let awaits_window = seen.wish.brakes.window.is_some() && seen.voters() > 1 && is_overdue(seen);
    wait_after(seen, seen.now).map(|wait| if awaits_window { wait.min(LOOK_FOR_WINDOW) } else { wait })
}

pub(super) fn trouble(seen: &Observation) -> Option<(Reason, String)> {
    let has_alarm = is_raised(seen, AlarmKind::Corrupt);
    if let Some(dispute) = &seen.record.dispute {
        let sides: Vec<_> = dispute.sides.iter().map(|side| format!("[{}]", side.join(", "))).collect();
        let alarm = if has_alarm { ", and etcd refuses writes" } else { "" };
        let message = format!(
            "the data of {} differs{alarm}. No majority agrees, so no member is replaced; choose the one to trust",
            sides.join(" and ")
        );
        return Some((Reason::NoHashMajority, message));
    }
    if !has_alarm {
        return None;
    }
    let absent = seen.with_data().find(|member| seen.is_voter(member) && !seen.is_healthy(member));
    let what = if let Some(member) = diverged(seen).next() {
        format!("it is disarmed once {}, which differs from the majority, has left", member.name)
    } else if seen.is_moving_in() {
        "the source's members have not retired, so compare the data and disarm the alarm yourself".into()
    } else if seen.voters() < 2 {
        "a lone voter cannot be compared with any other, so check its data and disarm the alarm yourself".into()
    } else if seen.wish.suspend {
        "the members would be compared, but spec.suspend is true".into()
    } else if let Some(member) = absent {
        format!("it is disarmed once every voter agrees, and {} cannot be asked", member.name)
    } else if let Some(Err(why)) = latest(seen).map(|last| &last.outcome) {
        format!("the members could not be compared: {why}")
    } else {
        "the members are being compared".into()
    };
    Some((Reason::CorruptAlarm, format!("etcd has raised CORRUPT, and refuses writes; {what}")))
}
