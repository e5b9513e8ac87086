//! Who is woken by each change. None of these goes through all clusters or all members.

use api::{EtcdCluster, EtcdMember, EtcdUser, names};
use k8s_openapi::api::core::v1::{ConfigMap, Node, Pod, Secret};
use kube::{ResourceExt, core::ObjectMeta};
use plan::brakes::class::Standing;

use super::{
    Key, OfCluster, Waker,
    cache::Cache,
    nodes,
    shelf::{Cached, Change},
};

pub(super) fn wake(waker: &Waker, keys: Vec<Key>) {
    keys.iter().for_each(|key| waker.all_of(key));
}

pub(super) fn wake_and_probe(waker: &Waker, keys: Vec<Key>) {
    keys.iter().for_each(|key| waker.prober(key));
    wake(waker, keys);
}

/// Follows one of our own resources, and returns the clusters to which that is news.
///
/// Every operator reports on an object whose cluster does not exist. Two that word it differently must not wake each
/// other for ever.
pub(super) fn news<K: Cached + OfCluster>(waker: &Waker, cache: &Cache<K>, change: &Change<K>) -> Vec<Key> {
    let mut keys = cache.follow(change);
    if let Some((before, after)) = change.edit()
        && waker.caches.cluster(&after.key()).is_none()
        && *before.meta() == (ObjectMeta { resource_version: before.resource_version(), ..after.meta().clone() })
    {
        keys.clear();
    }
    keys
}

pub(super) fn on_cluster(waker: &Waker, change: &Change<EtcdCluster>) {
    let caches = &waker.caches;
    let Some(key) = caches.clusters.follow(change).pop() else { return };
    if change
        .after
        .as_deref()
        .is_some_and(|it| !matches!(caches.classes.standing(it), Standing::Ours | Standing::Theirs))
    {
        waker.handover(&key);
    }
    if change.sides().all(|it| caches.classes.standing(it) != Standing::Ours) {
        return;
    }
    if caches.cluster(&key).is_some_and(|it| nodes::is_looking_for_room(&it)) {
        caches.looking_for_room.lock().insert(key.clone());
    } else {
        caches.looking_for_room.lock().remove(&key);
    }
    follow_slot(waker, &key);
    waker.prober(&key);
    waker.with_dependants(&key);
}

pub(super) fn on_record(waker: &Waker, change: &Change<ConfigMap>) {
    let keys = waker.caches.records.follow(change);
    keys.iter().for_each(|key| follow_slot(waker, key));
    wake(waker, keys);
}

fn follow_slot(waker: &Waker, key: &Key) {
    waker.caches.follow_slot(key).iter().for_each(|next| waker.cluster(next));
}

pub(super) fn on_brakes(waker: &Waker, change: &Change<ConfigMap>) {
    if waker.caches.brakes.configure(change.after.as_deref()) {
        waker.everyone();
    }
}

pub(super) fn on_user(waker: &Waker, change: &Change<EtcdUser>) {
    news(waker, &waker.caches.users, change).iter().for_each(|key| waker.users(key));
}

pub(super) fn on_user_secret(waker: &Waker, change: &Change<Secret>) {
    let user_of =
        |secret: &Secret| waker.caches.users.get(&secret.namespace()?, secret.labels().get(names::USER_LABEL)?);
    change.sides().filter_map(user_of).for_each(|user| waker.users(&user.key()));
}

/// Most changes of a Pod are to its conditions, and say nothing new about what etcd would answer.
pub(super) fn on_pod(waker: &Waker, change: &Change<Pod>) {
    fn process(pod: &Pod) -> impl PartialEq {
        let address = pod.status.as_ref().map(|status| &status.pod_ip);
        let has_ticket = pod.annotations().contains_key(names::TICKET_STATE_ANNOTATION);
        (address, has_ticket, &pod.metadata.deletion_timestamp, crate::look::pod::etcd_status(pod))
    }
    waker.caches.pods_by_node.follow(change);
    let keys = waker.caches.pods.follow(change);
    match change.edit() {
        Some((before, after)) if process(before) == process(after) => wake(waker, keys),
        _ => wake_and_probe(waker, keys),
    }
}

/// A member's status is read by no fellow, and by its cluster only to report.
pub(super) fn on_member(waker: &Waker, change: &Change<EtcdMember>) {
    for key in news(waker, &waker.caches.members, change) {
        match change.edit() {
            Some((before, after)) if before.metadata.generation == after.metadata.generation => {
                waker.member(&key, &after.name_any());
                waker.cluster(&key);
            }
            _ => waker.all_of(&key),
        }
    }
}

pub(super) fn on_node(waker: &Waker, change: &Change<Node>) {
    let (before, after) = (change.before.as_deref(), change.after.as_deref());
    let Some(node) = after.or(before).filter(|_| nodes::matters(before, after)) else { return };
    let hosted = nodes::clusters_of(&waker.caches.pods_by_node.of(&node.name_any()));
    // In a large fleet the latest probe may be a minute old, and a lost node's kubelet reports nothing.
    if before.is_some_and(nodes::is_ready) == after.is_some_and(nodes::is_ready) {
        wake(waker, hosted);
    } else {
        wake_and_probe(waker, hosted);
    }
    let looking = waker.caches.looking_for_room.lock().iter().cloned().collect();
    wake(waker, looking);
}
