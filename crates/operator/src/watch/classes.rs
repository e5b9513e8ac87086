//! Keeps this operator away from the clusters of others, and from all that names them.

use std::{collections::HashMap, sync::Arc};

use api::{EtcdCluster, EtcdClusterSpec, EtcdClusterStatus};
use kube::core::ObjectMeta;
use parking_lot::Mutex;
use plan::brakes::class::{Standing, standing};

use super::{
    Caches, Key, OfCluster,
    shelf::{Name, Plain, Shelf},
};

/// The shelf of the EtcdClusters, which sorts them. Only `ours` is shown to the reconcilers.
#[derive(Clone, Default)]
pub(super) struct Classes {
    pub class: Option<String>,
    /// A survey acts on nothing, and sees every cluster.
    pub takes_all: bool,
    pub ours: Plain<EtcdCluster>,
    /// With only what a handover needs.
    pub others: Plain<EtcdCluster>,
}

impl Classes {
    pub(super) fn standing<'a>(&self, cluster: &'a EtcdCluster) -> Standing<'a> {
        if self.takes_all { Standing::Ours } else { standing(self.class.as_deref(), cluster) }
    }

    pub(super) fn is_anothers(&self, key: &Key) -> bool {
        self.others.fetch(&Name::new(&key.namespace, &key.name)).is_some()
    }
}

impl Shelf<EtcdCluster> for Classes {
    fn fetch(&self, name: &Name) -> Option<Arc<EtcdCluster>> {
        self.ours.fetch(name).or_else(|| self.others.fetch(name))
    }

    /// A cluster that moves is on both shelves for a moment and never on neither, where it would look deleted.
    fn put(&self, cluster: EtcdCluster) {
        let name = Name::of(&cluster);
        if self.standing(&cluster) == Standing::Ours {
            self.ours.put(cluster);
            self.others.remove(&name);
        } else {
            self.others.put(slim(cluster));
            self.ours.remove(&name);
        }
    }

    fn remove(&self, name: &Name) {
        self.ours.remove(name);
        self.others.remove(name);
    }

    fn names(&self) -> Vec<Name> {
        [self.ours.names(), self.others.names()].concat()
    }
}

fn slim(cluster: EtcdCluster) -> EtcdCluster {
    let class_name = cluster.status.and_then(|status| status.class_name);
    EtcdCluster {
        metadata: ObjectMeta { labels: None, annotations: None, ..cluster.metadata },
        spec: EtcdClusterSpec { class_name: cluster.spec.class_name, ..EtcdClusterSpec::default() },
        status: Some(EtcdClusterStatus { class_name, ..EtcdClusterStatus::default() }),
    }
}

/// How many reconciles are under way, by cluster.
#[derive(Clone, Default)]
pub(super) struct Passes(Arc<Mutex<HashMap<Key, usize>>>);

impl Passes {
    pub(super) fn has_any(&self, key: &Key) -> bool {
        self.0.lock().contains_key(key)
    }

    pub(super) fn has_any_in(&self, namespace: &str) -> bool {
        self.0.lock().keys().any(|key| key.namespace == namespace)
    }
}

/// Keeps the cluster from being handed to another operator until it is dropped.
pub struct Admission {
    passes: Passes,
    key: Key,
}

impl Drop for Admission {
    fn drop(&mut self) {
        let mut passes = self.passes.0.lock();
        match passes.get_mut(&self.key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(passes.remove(&self.key)),
        }
    }
}

impl Caches {
    /// Every reconcile asks this first. An object whose cluster does not exist has no class, so every operator admits
    /// it: all they can do is to say so, or to let it go, each by compare-and-swap.
    pub fn admit(&self, object: &impl OfCluster) -> Option<Admission> {
        // Under the lock, so that a handover that finds no pass under way can be sure that none begins.
        let (key, mut passes) = (object.key(), self.passes.0.lock());
        if !self.is_open(&key) {
            return None;
        }
        *passes.entry(key.clone()).or_default() += 1;
        Some(Admission { passes: self.passes.clone(), key })
    }

    /// For a cluster that was read live, whose class the shelf may not show yet.
    pub fn is_ours(&self, cluster: &EtcdCluster) -> bool {
        self.classes.standing(cluster) == Standing::Ours
    }

    pub(super) fn is_open(&self, key: &Key) -> bool {
        self.listing.has(&key.namespace) && !self.classes.is_anothers(key)
    }
}

#[cfg(test)]
mod tests {
    use api::{EtcdMember, EtcdMemberSpec};

    use super::*;

    #[test]
    fn a_member_is_admitted_unless_its_cluster_is_anothers_and_a_handover_waits_for_it() {
        let caches = Caches::new(Classes { class: Some("a".into()), ..Classes::default() });
        let cluster = |wanted: &str, holder: &str| {
            let mut cluster = EtcdCluster::new("demo", EtcdClusterSpec::default());
            cluster.spec.class_name = Some(wanted.into());
            cluster.status.get_or_insert_default().class_name = Some(holder.into());
            cluster
        };
        let member = EtcdMember::new("demo-0", EtcdMemberSpec { cluster_name: "demo".into(), ..Default::default() });
        let state = || (caches.admit(&member).is_some(), caches.clusters.get("", "demo").is_some());

        assert_eq!(state(), (true, false), "there is no cluster");
        caches.classes.put(cluster("a", "b"));
        assert_eq!(state(), (false, false), "b has not let go");
        caches.classes.put(cluster("a", "a"));
        let under_way = caches.admit(&member);
        assert_eq!(state(), (true, true));
        caches.classes.put(cluster("b", "a"));
        assert_eq!(state(), (false, false), "it is meant for b");
        assert!(caches.passes.has_any(&member.key()));
        drop(under_way);
        assert!(!caches.passes.has_any(&member.key()));
    }
}
