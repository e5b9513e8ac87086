//! What an EtcdSnapshotSchedule does next, and what it says.

use api::{EtcdSnapshotScheduleSpec, Reason, SnapshotPhase};
use jiff::{SignedDuration, Timestamp};

use super::Timetable;
use crate::{Hold, report::Verdict};

/// How many failed EtcdSnapshots stay, to be looked at.
const MOST_FAILED: usize = 3;
/// An upgrade whose snapshot has failed tries again this often, or as soon as the schedule is corrected.
const RETRY_UPGRADE: SignedDuration = SignedDuration::from_mins(2);

pub struct Situation<'a> {
    pub now: Timestamp,
    pub spec: &'a EtcdSnapshotScheduleSpec,
    /// The due time that was last served, or else the schedule's creation.
    pub since: Timestamp,
    pub cluster: Cluster,
    /// This schedule's EtcdSnapshots, oldest first.
    pub runs: &'a [Run],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cluster {
    Missing,
    Parked,
    Running,
    /// Its upgrade is held for want of a snapshot.
    AwaitingSnapshot,
}

/// One EtcdSnapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub name: String,
    pub created_at: Timestamp,
    pub phase: SnapshotPhase,
    /// Why it failed or cannot start, or why its retention failed.
    pub trouble: Option<Hold>,
    pub taken_at: Option<Timestamp>,
    pub pruned_before: Option<Timestamp>,
    /// It has the location and the other options that the schedule has now.
    pub is_current: bool,
    /// It is in the folder that the schedule writes to now.
    pub is_in_place: bool,
    pub is_for_upgrade: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Due(Timestamp),
    Upgrade,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub take: Option<Occasion>,
    /// EtcdSnapshots that stand for no file.
    pub delete: Vec<String>,
    pub next: Option<Timestamp>,
    pub ready: Verdict,
}

impl Run {
    fn is_under_way(&self) -> bool {
        matches!(self.phase, SnapshotPhase::Pending | SnapshotPhase::Running)
    }

    /// It is stuck on options that have been corrected since, and would hold up its successor until its timeout.
    fn is_superseded(&self) -> bool {
        self.phase == SnapshotPhase::Pending && self.trouble.is_some() && !self.is_current
    }
}

pub fn next(now: &Situation) -> Plan {
    let timetable = Timetable::new(&now.spec.schedule, &now.spec.time_zone);
    let active = timetable.as_ref().ok().filter(|_| !now.spec.suspend);
    let next = active.and_then(|timetable| timetable.next_after(now.now.max(now.since)));
    let due = active.and_then(|timetable| timetable.due(now.since, now.now));

    let is_busy = now.runs.iter().any(|run| run.is_under_way() && !run.is_superseded());
    let take = match now.cluster {
        _ if is_busy || now.spec.suspend => None,
        Cluster::Missing | Cluster::Parked => None,
        Cluster::AwaitingSnapshot if now.spec.before_upgrade && !has_just_tried(now) => Some(Occasion::Upgrade),
        Cluster::Running | Cluster::AwaitingSnapshot => due.map(Occasion::Due),
    };
    Plan { take, delete: disposable(now), next, ready: verdict(now, timetable.err(), next) }
}

fn has_just_tried(now: &Situation) -> bool {
    let last = now.runs.iter().rfind(|run| run.is_for_upgrade && run.is_current);
    last.is_some_and(|run| now.now.duration_since(run.created_at) < RETRY_UPGRADE)
}

fn disposable(now: &Situation) -> Vec<String> {
    // Retention says nothing about the files in a location that the schedule has left.
    let pruned_before = now.runs.iter().filter(|run| run.is_in_place).filter_map(|run| run.pruned_before).max();
    let pruned =
        now.runs.iter().filter(|run| run.is_in_place && run.taken_at.is_some_and(|at| Some(at) < pruned_before));
    let failed = now.runs.iter().rev().filter(|run| run.phase == SnapshotPhase::Failed).skip(MOST_FAILED);
    let superseded = now.runs.iter().filter(|run| run.is_superseded());
    pruned.chain(failed).chain(superseded).map(|run| run.name.clone()).collect()
}

fn verdict(now: &Situation, invalid: Option<Hold>, next: Option<Timestamp>) -> Verdict {
    let no = |reason, message| Verdict::new(false, reason, message);
    let cluster = &now.spec.cluster_name;
    // A failure stands until a later snapshot has succeeded.
    let latest = now.runs.iter().rfind(|run| run.trouble.is_some() || !run.is_under_way());
    if let Some(invalid) = invalid {
        no(invalid.reason, invalid.message)
    } else if now.spec.suspend {
        no(Reason::Suspended, "spec.suspend is true".into())
    } else if next.is_none() {
        no(
            Reason::InvalidSpec,
            format!("spec.schedule {:?} never falls due: check its day and month", now.spec.schedule),
        )
    } else if now.cluster == Cluster::Missing {
        no(Reason::ClusterNotFound, format!("there is no EtcdCluster {cluster} in this namespace"))
    } else if now.cluster == Cluster::Parked {
        no(Reason::Parked, format!("{cluster} is parked, so no snapshot is taken"))
    } else if let Some((run, trouble)) = latest.and_then(|run| Some((run, run.trouble.as_ref()?))) {
        no(trouble.reason, format!("{}: {}", run.name, trouble.message))
    } else {
        Verdict::new(true, Reason::Scheduled, "snapshots are taken as they fall due")
    }
}
