//! Who is woken by EtcdSnapshots and their schedules.

use api::{EtcdSnapshot, EtcdSnapshotSchedule, names};
use kube::{
    ResourceExt,
    runtime::{reflector::ObjectRef, watcher::Event},
};

use super::{Key, Waker};

pub(super) fn cluster_of_snapshot(snapshot: &EtcdSnapshot) -> Option<Key> {
    Some(Key { namespace: snapshot.namespace()?, name: snapshot.spec.cluster_name.clone() })
}

pub(super) fn cluster_of_schedule(schedule: &EtcdSnapshotSchedule) -> Option<Key> {
    Some(Key { namespace: schedule.namespace()?, name: schedule.spec.cluster_name.clone() })
}

pub(super) fn schedule_of(snapshot: &EtcdSnapshot) -> Option<String> {
    snapshot.labels().get(names::SCHEDULE_UID_LABEL).cloned()
}

/// A snapshot's progress is news to nobody.
pub(super) fn on_snapshot(waker: &Waker, event: &Event<EtcdSnapshot>, before: Option<&EtcdSnapshot>) {
    fn gist(snapshot: &EtcdSnapshot) -> impl PartialEq {
        (&snapshot.metadata.uid, snapshot.status.as_ref().map(|status| (&status.conditions, status.failed_attempts)))
    }
    waker.caches.snapshots_by_schedule.follow(event);
    let keys = waker.caches.snapshots.follow(event);
    if !matches!((event, before), (Event::Apply(after), Some(before)) if gist(before) == gist(after)) {
        wake(waker, &keys);
    }
}

pub(super) fn on_schedule(waker: &Waker, event: &Event<EtcdSnapshotSchedule>, before: Option<&EtcdSnapshotSchedule>) {
    let mut keys = waker.caches.schedules.follow(event);
    keys.extend(before.and_then(cluster_of_schedule));
    wake(waker, &keys);
}

/// The cluster tells of its last backup, and its upgrade may wait for the next.
fn wake(waker: &Waker, keys: &[Key]) {
    for key in keys {
        waker.backups(key);
        waker.all_of(key);
    }
}

impl Waker {
    /// The cluster's schedules, and its snapshots that are under way.
    pub(super) fn backups(&self, key: &Key) {
        for schedule in self.caches.schedules.of(key) {
            let _ = self.schedules.unbounded_send(ObjectRef::from_obj(&*schedule));
        }
        for snapshot in self.caches.snapshots.of(key).iter().filter(|snapshot| !snapshot.is_finished()) {
            let _ = self.snapshots.unbounded_send(ObjectRef::from_obj(&**snapshot));
        }
    }
}
