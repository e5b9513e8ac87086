//! The snapshot before an upgrade. The cluster says that it waits, a schedule answers, and the cluster goes on.

use api::{EtcdCluster, EtcdSnapshot, Reason, SnapshotPhase, condition, names};
use kube::ResourceExt;
use plan::brakes::BeforeUpgrade;

use super::snapshot::{hold, trouble};
use crate::{
    conditions,
    watch::{Caches, Key},
};

/// None unless a schedule offers to take one.
pub fn facts(caches: &Caches, cluster: &EtcdCluster) -> Option<BeforeUpgrade> {
    let key = Key::of_cluster(cluster);
    let mut schedules = caches.schedules.of(&key);
    schedules.retain(|it| it.spec.before_upgrade && !it.spec.suspend && it.metadata.deletion_timestamp.is_none());
    let schedule = schedules.iter().min_by_key(|schedule| schedule.name_any())?;
    let ready = schedule.status.as_ref().and_then(|status| conditions::find(&status.conditions, condition::READY));
    let of_schedule = ready.filter(|ready| ready.status == "False").and_then(hold);

    let mut snapshots = caches.snapshots.of(&key);
    snapshots.retain(|snapshot| is_for(cluster, snapshot));
    let stored = snapshots.iter().filter(|snapshot| snapshot.phase() == SnapshotPhase::Succeeded);
    let stored_at = stored.filter_map(|it| conditions::find(&it.status.as_ref()?.conditions, condition::READY));
    let latest = snapshots.iter().max_by_key(|snapshot| (snapshot.creation_timestamp(), snapshot.name_any()));
    Some(BeforeUpgrade {
        stored_at: stored_at.map(|ready| ready.last_transition_time.0).max(),
        trouble: latest.map_or(of_schedule, |latest| trouble(latest)),
    })
}

/// Ties a snapshot to one edit of one cluster, so that no later upgrade counts on it.
pub(super) fn mark(cluster: &EtcdCluster) -> String {
    format!("{}/{}", cluster.uid().unwrap_or_default(), cluster.metadata.generation.unwrap_or_default())
}

pub(super) fn is_for(cluster: &EtcdCluster, snapshot: &EtcdSnapshot) -> bool {
    snapshot.annotations().get(names::BEFORE_UPGRADE_ANNOTATION) == Some(&mark(cluster))
}

pub(super) fn is_waiting(cluster: &EtcdCluster) -> bool {
    let progressing = cluster.status.as_ref().and_then(|it| conditions::find(&it.conditions, condition::PROGRESSING));
    progressing.is_some_and(|it| {
        it.reason == Reason::AwaitingSnapshot.as_str() && it.observed_generation == cluster.metadata.generation
    })
}
