//! The snapshot before an upgrade. The cluster says that it waits, a schedule answers, and the cluster goes on.

use api::{EtcdCluster, EtcdSnapshot, Reason, condition, names};
use kube::ResourceExt;

use crate::conditions;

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
