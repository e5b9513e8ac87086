//! Who is woken by EtcdSnapshots and their schedules.

use api::{EtcdSnapshot, EtcdSnapshotSchedule};
use kube::ResourceExt;

use super::{Key, Waker, follow::news, shelf::Change};

/// A snapshot's progress is news to nobody.
pub(super) fn on_snapshot(waker: &Waker, change: &Change<EtcdSnapshot>) {
    fn gist(snapshot: &EtcdSnapshot) -> impl PartialEq {
        snapshot.status.as_ref().map(|status| (&status.conditions, status.failed_attempts))
    }
    waker.caches.snapshots_by_schedule.follow(change);
    let keys = news(waker, &waker.caches.snapshots, change);
    if change.edit().is_none_or(|(before, after)| gist(before) != gist(after)) {
        wake(waker, &keys);
    }
}

pub(super) fn on_schedule(waker: &Waker, change: &Change<EtcdSnapshotSchedule>) {
    wake(waker, &news(waker, &waker.caches.schedules, change));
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
            self.send(&self.schedules, key, &schedule.name_any());
        }
        for snapshot in self.caches.snapshots.of(key).iter().filter(|snapshot| !snapshot.is_finished()) {
            self.send(&self.snapshots, key, &snapshot.name_any());
        }
    }
}
