//! Everything that the watches keep.

use std::collections::HashSet;

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, names};
use k8s_openapi::api::{
    core::v1::{ConfigMap, Node, PersistentVolume, PersistentVolumeClaim, Pod, Secret, Service},
    discovery::v1::EndpointSlice,
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::ResourceExt;
use parking_lot::Mutex;

use super::{
    Key, OfCluster,
    cache::Cache,
    classes::{Classes, Passes},
    listing::Listing,
    nodes,
    packed::{Packable, Packed},
    shelf::{Cached, Plain},
};
use crate::brakes::FleetBrakes;

/// Up to this many clusters, the operator can afford to look at all of them all the time.
pub const FEW: usize = 50;

/// What carries a cluster's label.
type Labelled<K> = Cache<K, Key, Packed<K>>;

pub struct Caches {
    /// Only this operator's. The other caches hold the objects of every class.
    pub clusters: Cache<EtcdCluster>,
    pub members: Cache<EtcdMember>,
    pub pods: Labelled<Pod>,
    pub(super) pods_by_node: Cache<Pod, String, Packed<Pod>>,
    pub volumes: Labelled<PersistentVolumeClaim>,
    pub records: Labelled<ConfigMap>,
    pub secrets: Labelled<Secret>,
    pub services: Labelled<Service>,
    pub budgets: Labelled<PodDisruptionBudget>,
    /// Of the headless Services only.
    pub slices: Labelled<EndpointSlice>,
    pub policies: Labelled<NetworkPolicy>,
    pub nodes: Plain<Node>,
    pub persistent_volumes: Packed<PersistentVolume>,
    pub users: Cache<EtcdUser>,
    pub user_secrets: Packed<Secret>,
    pub snapshots: Cache<EtcdSnapshot>,
    /// By the schedule's UID.
    pub snapshots_by_schedule: Cache<EtcdSnapshot, String>,
    pub schedules: Cache<EtcdSnapshotSchedule>,
    pub recoveries: Cache<EtcdRecovery>,
    pub brakes: FleetBrakes,
    pub(super) brakes_map: Plain<ConfigMap>,
    /// Our clusters that may have a use for a node which none of their Pods is on.
    pub(super) looking_for_room: Mutex<HashSet<Key>>,
    pub(super) classes: Classes,
    pub(super) passes: Passes,
    pub(super) listing: Listing,
    /// Two tasks copy from the shelves to `brakes`, and an earlier reading must not overwrite a later one.
    copying: Mutex<()>,
}

fn labelled<K: Packable>() -> Labelled<K> {
    Cache::new(Packed::default(), Key::of_labelled)
}

fn own<K: Cached + OfCluster>(shelf: Plain<K>) -> Cache<K> {
    Cache::new(shelf, |object| Some(object.key()))
}

impl Caches {
    pub(super) fn new(classes: Classes) -> Self {
        let (pods, snapshots) = (labelled::<Pod>(), Plain::<EtcdSnapshot>::default());
        let schedule_of = |snapshot: &EtcdSnapshot| snapshot.labels().get(names::SCHEDULE_UID_LABEL).cloned();
        Self {
            clusters: own(classes.ours.clone()),
            members: own(Plain::default()),
            pods_by_node: Cache::new(pods.shelf.clone(), nodes::node_of),
            pods,
            volumes: labelled(),
            records: labelled(),
            secrets: labelled(),
            services: labelled(),
            budgets: labelled(),
            slices: labelled(),
            policies: labelled(),
            nodes: Plain::default(),
            persistent_volumes: Packed::default(),
            users: own(Plain::default()),
            user_secrets: Packed::default(),
            snapshots_by_schedule: Cache::new(snapshots.clone(), schedule_of),
            snapshots: own(snapshots),
            schedules: own(Plain::default()),
            recoveries: own(Plain::default()),
            brakes: FleetBrakes::default(),
            brakes_map: Plain::default(),
            looking_for_room: Mutex::default(),
            classes,
            passes: Passes::default(),
            listing: Listing::default(),
            copying: Mutex::default(),
        }
    }

    /// Returns once every watch has listed its objects, but for those of a namespace that cannot be read.
    pub async fn filled(&self) {
        self.listing.settled().await;
    }

    /// How many clusters this operator runs.
    pub fn fleet(&self) -> usize {
        self.clusters.shelf.len()
    }

    pub(super) fn cluster(&self, key: &Key) -> Option<std::sync::Arc<EtcdCluster>> {
        self.clusters.get(&key.namespace, &key.name)
    }

    /// Only a look gives back the slot of a heal that has ended, and a standby has made none.
    pub(super) fn recount_heals(&self) {
        self.brakes.clear_heals().iter().for_each(|key| drop(self.follow_slot(key)));
    }

    /// Returns the clusters whose turn it now is to roll.
    pub(super) fn follow_slot(&self, key: &Key) -> Vec<Key> {
        let _alone = self.copying.lock();
        if self.cluster(key).is_none() {
            return [self.brakes.follow(key, None), self.brakes.set_waiting(key, false)].concat();
        }
        self.brakes.follow(key, self.records.get(&key.namespace, &names::record(&key.name)).as_deref())
    }
}

#[cfg(test)]
mod tests {
    use api::{EtcdClusterSpec, Reason};
    use jiff::Timestamp;
    use plan::Record;
    use serde_json::json;

    use super::*;
    use crate::watch::shelf::Shelf;

    #[test]
    fn a_new_leader_counts_only_the_heals_that_are_still_under_way() {
        let caches = Caches::new(Classes::default());
        let heal = |name: &str, finished_at: Option<Timestamp>| {
            let cluster = EtcdCluster::new(name, EtcdClusterSpec::default());
            let key = Key::of_cluster(&cluster);
            let mut record = json!(Record::blank(true));
            record["heals"] = json!([{
                "member": "it-0", "cause": Reason::DataCorrupt, "action": "Replace", "nextSerial": 3, "streak": 0,
                "generation": 1, "startedAt": Timestamp::now(), "finishedAt": finished_at,
            }]);
            let map =
                json!({"metadata": {"name": names::record(name)}, "data": {names::RECORD_KEY: record.to_string()}});
            caches.classes.put(cluster);
            caches.records.shelf.put(serde_json::from_value(map).unwrap());
            caches.follow_slot(&key);
        };
        heal("ended", None);
        heal("ended", Some(Timestamp::now()));
        heal("begun", None);
        caches.recount_heals();
        assert_eq!(caches.brakes.heals(), (1, 0));
    }
}
