//! Wakes every cluster: at the start, and when the brakes change. Those in trouble go first, and the rest follow at a
//! pace, so that a thousand first looks do not open three thousand connections at once.

use std::{collections::HashSet, sync::Arc, time::Duration};

use api::condition;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::reflector::ObjectRef;
use tokio::{task::yield_now, time::sleep};

use super::{Caches, FEW, Key, Waker, nodes};
use crate::{conditions, look::pod::etcd_status};

/// A cluster's connections take a third of a MiB and stay open for about a second, and the allocator keeps the peak.
const APART: Duration = Duration::from_millis(25);
/// Where the operator is short of CPU, the pace alone would let the looks pile up.
const AT_ONCE: usize = 16;

pub(super) async fn run(waker: Arc<Waker>) {
    let caches = &waker.caches;
    caches.filled().await;
    loop {
        waker.roll_call.notified().await;
        let mut well = Vec::new();
        for key in everyone(caches) {
            if caches.fleet() > FEW && looks_well(caches, &key) {
                well.push(key);
            } else {
                waker.with_dependants(&key);
            }
            yield_now().await;
        }
        let mut under_way = Vec::new();
        for key in well {
            waker.with_dependants(&key);
            under_way.push(key);
            loop {
                sleep(APART).await;
                under_way.retain(|key| caches.passes.has_any(key));
                if under_way.len() < AT_ONCE {
                    break;
                }
            }
        }
    }
}

/// With the clusters that do not exist, and that something names.
fn everyone(caches: &Caches) -> HashSet<Key> {
    let all = [
        caches.clusters.groups(),
        caches.members.groups(),
        caches.users.groups(),
        caches.snapshots.groups(),
        caches.schedules.groups(),
        caches.recoveries.groups(),
    ];
    all.into_iter().flatten().collect()
}

/// By the status that the last operator left, and by what the kubelets have said since.
fn looks_well(caches: &Caches, key: &Key) -> bool {
    let Some(cluster) = caches.cluster(key) else { return false };
    let ready = cluster.status.as_ref().and_then(|status| conditions::find(&status.conditions, condition::READY));
    // A lost node's kubelet leaves its containers ready.
    let has_node = |pod: &Pod| {
        let node = nodes::node_of(pod).and_then(|name| caches.nodes.get(&ObjectRef::new(&name)));
        node.is_some_and(|node| nodes::is_ready(&node))
    };
    let is_running = |pod: &&Arc<Pod>| etcd_status(pod).is_some_and(|it| it.ready) && has_node(pod);
    let running = || caches.pods.of(key).iter().filter(is_running).count();
    ready.is_some_and(|ready| ready.status == "True" && ready.observed_generation == cluster.metadata.generation)
        && i32::try_from(running()) == Ok(cluster.spec.replicas)
}
