//! Backups. A schedule makes EtcdSnapshots, each of those gets a Job, and the Job does all the reading and writing: the
//! operator itself never sees a snapshot or the credentials of a bucket.

mod attempt;
pub mod job;
mod launch;
pub mod schedule;
pub mod snapshot;
pub mod upgrade;

use api::{EtcdCluster, EtcdSnapshot, LastBackup};

use crate::watch::{Caches, Key};

/// For the cluster's status. It outlasts the EtcdSnapshot, as the file does.
pub fn last_of(caches: &Caches, cluster: &EtcdCluster) -> Option<LastBackup> {
    let status = cluster.status.as_ref()?;
    let snapshots = caches.snapshots.of(&Key::of_cluster(cluster));
    // An earlier cluster of this name may have held other data.
    let own = snapshots.iter().filter(|it| it.status.as_ref().is_some_and(|it| it.cluster_id == status.cluster_id));
    newest(status.last_backup.clone(), own.map(AsRef::as_ref))
}

fn newest<'a>(known: Option<LastBackup>, snapshots: impl Iterator<Item = &'a EtcdSnapshot>) -> Option<LastBackup> {
    let all = snapshots.filter_map(EtcdSnapshot::as_last_backup).chain(known);
    all.max_by(|a, b| (a.taken_at.0, a.revision, &a.name).cmp(&(b.taken_at.0, b.revision, &b.name)))
}
