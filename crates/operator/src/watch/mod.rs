//! The watches. Only objects that carry our labels are listed or kept, apart from Nodes, PersistentVolumes,
//! our own resources, the operator's brakes, and the Secrets that a cluster names.

mod backups;
mod cache;
pub mod named;
pub mod nodes;
pub mod once;
pub mod readable;
mod recoveries;
mod retry;
mod waker;

use std::{convert::identity, fmt::Debug, sync::Arc};

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, names};
use cache::{Cache, Cached};
use futures::{
    StreamExt,
    channel::mpsc::{self, UnboundedReceiver},
};
use k8s_openapi::api::{
    core::v1::{ConfigMap, Node, PersistentVolume, PersistentVolumeClaim, Pod, Secret, Service},
    discovery::v1::EndpointSlice,
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject},
    runtime::{
        reflector::{self, ObjectRef, Store, store::Writer},
        watcher::{self, Event},
    },
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;
pub use waker::Waker;

use crate::brakes::FleetBrakes;

/// Names a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn of_cluster(cluster: &EtcdCluster) -> Self {
        Self { namespace: cluster.namespace().unwrap_or_default(), name: cluster.name_any() }
    }

    pub fn of_member(member: &EtcdMember) -> Self {
        Self { namespace: member.namespace().unwrap_or_default(), name: member.spec.cluster_name.clone() }
    }

    pub fn of_user(user: &EtcdUser) -> Self {
        Self { namespace: user.namespace().unwrap_or_default(), name: user.spec.cluster_name.clone() }
    }

    fn of_labelled<K: Resource>(object: &K) -> Option<Self> {
        Some(Self { namespace: object.namespace()?, name: object.labels().get(names::CLUSTER_LABEL)?.clone() })
    }
}

pub struct Caches {
    pub clusters: Cache<EtcdCluster, Key>,
    pub members: Cache<EtcdMember, Key>,
    pub pods: Cache<Pod, Key>,
    pods_by_node: Cache<Pod, String>,
    pub volumes: Cache<PersistentVolumeClaim, Key>,
    pub records: Cache<ConfigMap, Key>,
    pub secrets: Cache<Secret, Key>,
    pub services: Cache<Service, Key>,
    pub budgets: Cache<PodDisruptionBudget, Key>,
    /// Of the headless Services only.
    pub slices: Cache<EndpointSlice, Key>,
    pub nodes: Store<Node>,
    pub persistent_volumes: Store<PersistentVolume>,
    pub policies: Cache<NetworkPolicy, Key>,
    pub users: Cache<EtcdUser, Key>,
    pub user_secrets: Store<Secret>,
    pub snapshots: Cache<EtcdSnapshot, Key>,
    /// By the schedule's UID.
    pub snapshots_by_schedule: Cache<EtcdSnapshot, String>,
    pub schedules: Cache<EtcdSnapshotSchedule, Key>,
    pub recoveries: Cache<EtcdRecovery, Key>,
    brakes_map: Store<ConfigMap>,
    pub brakes: FleetBrakes,
    /// Several tasks copy from the stores to `brakes`, and an earlier reading must not overwrite a later one.
    copying: Mutex<()>,
}

impl Caches {
    /// No reconcile runs before this, or an object that is merely not listed yet would look lost.
    pub async fn filled(&self) {
        let (clusters, members, pods) = (self.clusters.store(), self.members.store(), self.pods.store());
        let (volumes, records, secrets) = (self.volumes.store(), self.records.store(), self.secrets.store());
        let (services, budgets, slices) = (self.services.store(), self.budgets.store(), self.slices.store());
        let (policies, users) = (self.policies.store(), self.users.store());
        let (snapshots, schedules) = (self.snapshots.store(), self.schedules.store());
        let recoveries = self.recoveries.store();
        let _ = tokio::join!(
            recoveries.wait_until_ready(),
            snapshots.wait_until_ready(),
            schedules.wait_until_ready(),
            clusters.wait_until_ready(),
            members.wait_until_ready(),
            pods.wait_until_ready(),
            volumes.wait_until_ready(),
            records.wait_until_ready(),
            secrets.wait_until_ready(),
            services.wait_until_ready(),
            budgets.wait_until_ready(),
            slices.wait_until_ready(),
            self.nodes.wait_until_ready(),
            self.persistent_volumes.wait_until_ready(),
            policies.wait_until_ready(),
            users.wait_until_ready(),
            self.user_secrets.wait_until_ready(),
            self.brakes_map.wait_until_ready(),
        );
        // A store is ready a moment before its follower has been told.
        self.follow_brakes();
        for cluster in clusters.state() {
            self.follow_slot(&Key::of_cluster(&cluster));
        }
    }

    fn follow_brakes(&self) -> bool {
        let _alone = self.copying.lock();
        self.brakes.configure(self.brakes_map.state().first().map(AsRef::as_ref))
    }

    /// Returns the clusters whose turn it now is to roll.
    fn follow_slot(&self, key: &Key) -> Vec<Key> {
        let _alone = self.copying.lock();
        if self.clusters.get(&key.namespace, &key.name).is_none() {
            return [self.brakes.follow(key, None), self.brakes.set_waiting(key, false)].concat();
        }
        self.brakes.follow(key, self.records.get(&key.namespace, &names::record(&key.name)).as_deref())
    }
}

pub struct Watches {
    pub caches: Arc<Caches>,
    pub waker: Arc<Waker>,
    /// Requests for the controllers.
    pub clusters: UnboundedReceiver<ObjectRef<EtcdCluster>>,
    pub members: UnboundedReceiver<ObjectRef<EtcdMember>>,
    pub access: UnboundedReceiver<ObjectRef<EtcdCluster>>,
    pub users: UnboundedReceiver<ObjectRef<EtcdUser>>,
    pub snapshots: UnboundedReceiver<ObjectRef<EtcdSnapshot>>,
    pub schedules: UnboundedReceiver<ObjectRef<EtcdSnapshotSchedule>>,
    pub recoveries: UnboundedReceiver<ObjectRef<EtcdRecovery>>,
    /// Dropping this ends the watches.
    pub tasks: JoinSet<()>,
}

fn labelled<K: Cached>() -> (Cache<K, Key>, Writer<K>) {
    let (store, writer) = reflector::store();
    (Cache::new(store, Key::of_labelled), writer)
}

/// `namespace` is that of the operator's brakes.
pub fn start(client: &Client, namespace: &str) -> Watches {
    fill(client, namespace, None)
}

/// With `once`, nothing is watched: each task lists what one cluster needs, and ends.
pub fn fill(client: &Client, namespace: &str, once: Option<Arc<once::Once>>) -> Watches {
    let ((clusters, cluster_writer), (members, member_writer)) = (reflector::store(), reflector::store());
    let ((pods, pod_writer), (volumes, volume_writer), (records, record_writer)) = (labelled(), labelled(), labelled());
    let ((secrets, secret_writer), (services, service_writer)) = (labelled(), labelled());
    let ((budgets, budget_writer), (slices, slice_writer)) = (labelled(), labelled());
    let (nodes, node_writer) = reflector::store();
    let (persistent_volumes, persistent_volume_writer) = reflector::store();
    let ((users, user_writer), (user_secrets, user_secret_writer)) = (reflector::store(), reflector::store());
    let (policies, policy_writer) = labelled();
    let ((snapshots, snapshot_writer), (schedules, schedule_writer)) = (reflector::store(), reflector::store());
    let (recoveries, recovery_writer) = reflector::store();
    let (brakes_map, brakes_writer) = reflector::store();
    let caches = Arc::new(Caches {
        clusters: Cache::new(clusters, |cluster| Some(Key::of_cluster(cluster))),
        members: Cache::new(members, |member| Some(Key::of_member(member))),
        pods_by_node: Cache::new(pods.store(), nodes::node_of),
        pods,
        volumes,
        records,
        secrets,
        services,
        budgets,
        slices,
        nodes,
        persistent_volumes,
        policies,
        users: Cache::new(users, |user| Some(Key::of_user(user))),
        user_secrets,
        snapshots_by_schedule: Cache::new(snapshots.clone(), backups::schedule_of),
        snapshots: Cache::new(snapshots, backups::cluster_of_snapshot),
        schedules: Cache::new(schedules, backups::cluster_of_schedule),
        recoveries: Cache::new(recoveries, recoveries::cluster_of),
        brakes_map,
        brakes: FleetBrakes::default(),
        copying: Mutex::default(),
    });
    let ((wake_cluster, clusters), (wake_member, members)) = (mpsc::unbounded(), mpsc::unbounded());
    let ((wake_access, access), (wake_user, users)) = (mpsc::unbounded(), mpsc::unbounded());
    let ((wake_snapshot, snapshots), (wake_schedule, schedules)) = (mpsc::unbounded(), mpsc::unbounded());
    let (wake_recovery, recoveries) = mpsc::unbounded();
    let waker = Arc::new(Waker {
        caches: caches.clone(),
        clusters: wake_cluster,
        members: wake_member,
        access: wake_access,
        users: wake_user,
        snapshots: wake_snapshot,
        schedules: wake_schedule,
        recoveries: wake_recovery,
        probers: Default::default(),
    });

    let mut all = Starter { client: client.clone(), waker: waker.clone(), once, tasks: JoinSet::new() };
    let ours = format!("{}={},{}", names::MANAGED_BY_LABEL, names::MANAGER, names::CLUSTER_LABEL);
    // The EndpointSlice controller copies a Service's labels, and marks those of a headless one.
    let headless = format!("{ours},service.kubernetes.io/headless");
    all.lenient(cluster_writer, readable::cluster, on_cluster);
    all.lenient(member_writer, readable::member, on_member);
    all.typed(&ours, pod_writer, identity, on_pod);
    all.typed(&ours, volume_writer, identity, |it, event, _| wake(it, it.caches.volumes.follow(event)));
    all.typed(&ours, record_writer, identity, on_record);
    all.typed(&ours, secret_writer, identity, |it, event, _| wake_and_probe(it, it.caches.secrets.follow(event)));
    all.typed(&ours, service_writer, identity, |it, event, _| wake(it, it.caches.services.follow(event)));
    all.typed(&ours, budget_writer, identity, |it, event, _| wake(it, it.caches.budgets.follow(event)));
    all.typed(&headless, slice_writer, identity, |it, event, _| wake(it, it.caches.slices.follow(event)));
    all.typed("", node_writer, nodes::slim, on_node);
    all.typed("", persistent_volume_writer, nodes::slim_volume, |_, _, _| ());
    all.typed(&ours, policy_writer, identity, |it, event, _| wake(it, it.caches.policies.follow(event)));
    all.lenient(user_writer, readable::user, |it, event, _| {
        it.caches.users.follow(event).iter().for_each(|key| it.users(key))
    });
    let of_users = format!("{}={},{}", names::MANAGED_BY_LABEL, names::MANAGER, names::USER_LABEL);
    all.typed(&of_users, user_secret_writer, identity, on_user_secret);
    all.lenient(snapshot_writer, readable::snapshot, backups::on_snapshot);
    all.lenient(schedule_writer, readable::schedule, backups::on_schedule);
    all.lenient(recovery_writer, readable::recovery, recoveries::on_recovery);
    let by_name = watcher::Config::default().fields(&format!("metadata.name={}", names::BRAKES));
    all.spawn(Api::namespaced(client.clone(), namespace), by_name, brakes_writer, identity, on_brakes);
    Watches { caches, waker, clusters, members, access, users, snapshots, schedules, recoveries, tasks: all.tasks }
}

fn wake(waker: &Waker, keys: Vec<Key>) {
    keys.iter().for_each(|key| waker.all_of(key));
}

fn wake_and_probe(waker: &Waker, keys: Vec<Key>) {
    keys.iter().for_each(|key| waker.prober(key));
    wake(waker, keys);
}

fn on_cluster(waker: &Waker, event: &Event<EtcdCluster>, _: Option<&EtcdCluster>) {
    let keys = waker.caches.clusters.follow(event);
    keys.iter().for_each(|key| waker.users(key));
    keys.iter().for_each(|key| waker.backups(key));
    follow_slots(waker, &keys);
    wake_and_probe(waker, keys);
}

fn on_record(waker: &Waker, event: &Event<ConfigMap>, _: Option<&ConfigMap>) {
    let keys = waker.caches.records.follow(event);
    follow_slots(waker, &keys);
    wake(waker, keys);
}

fn follow_slots(waker: &Waker, keys: &[Key]) {
    keys.iter().flat_map(|key| waker.caches.follow_slot(key)).for_each(|next| waker.cluster(&next));
}

fn on_brakes(waker: &Waker, _: &Event<ConfigMap>, _: Option<&ConfigMap>) {
    if waker.caches.follow_brakes() {
        waker.caches.clusters.store().state().iter().for_each(|it| waker.all_of(&Key::of_cluster(it)));
    }
}

fn on_user_secret(waker: &Waker, event: &Event<Secret>, _: Option<&Secret>) {
    let user_of =
        |secret: &Secret| waker.caches.users.get(&secret.namespace()?, secret.labels().get(names::USER_LABEL)?);
    let users = match event {
        Event::Apply(secret) | Event::Delete(secret) => Vec::from_iter(user_of(secret)),
        Event::InitDone => waker.caches.users.store().state(),
        Event::Init | Event::InitApply(_) => return,
    };
    users.iter().for_each(|user| waker.users(&Key::of_user(user)));
}

/// Most changes of a Pod are to its conditions, and say nothing new about what etcd would answer.
fn on_pod(waker: &Waker, event: &Event<Pod>, before: Option<&Pod>) {
    fn process(pod: &Pod) -> impl PartialEq {
        let address = pod.status.as_ref().map(|status| &status.pod_ip);
        let has_ticket = pod.annotations().contains_key(names::TICKET_STATE_ANNOTATION);
        (address, has_ticket, &pod.metadata.deletion_timestamp, crate::look::pod::etcd_status(pod))
    }
    waker.caches.pods_by_node.follow(event);
    let keys = waker.caches.pods.follow(event);
    match (event, before) {
        (Event::Apply(after), Some(before)) if process(before) == process(after) => wake(waker, keys),
        _ => wake_and_probe(waker, keys),
    }
}

/// A member's status is read by no fellow, and by its cluster only to report.
fn on_member(waker: &Waker, event: &Event<EtcdMember>, before: Option<&EtcdMember>) {
    let keys = waker.caches.members.follow(event);
    match (event, before) {
        (Event::Apply(after), Some(before)) if before.metadata.generation == after.metadata.generation => {
            let key = Key::of_member(after);
            waker.member(&key, &after.name_any());
            waker.cluster(&key);
        }
        _ => wake(waker, keys),
    }
}

fn on_node(waker: &Waker, event: &Event<Node>, before: Option<&Node>) {
    let node = match event {
        Event::Apply(node) if nodes::matters(before, Some(node)) => node,
        Event::Delete(node) => node,
        Event::InitDone => {
            return waker.caches.clusters.store().state().iter().for_each(|it| waker.all_of(&Key::of_cluster(it)));
        }
        _ => return,
    };
    let hosted = nodes::members_of(&waker.caches.pods_by_node.of(&node.name_any())).into_iter().map(|(key, _)| key);
    let clusters = waker.caches.clusters.store().state();
    let looking = clusters.iter().filter(|it| nodes::is_looking_for_room(it)).map(|it| Key::of_cluster(it));
    hosted.chain(looking).for_each(|key| waker.all_of(&key));
}

/// Is told of an event once the store has taken it, with the object as it was before.
type Follower<K> = fn(&Waker, &Event<K>, Option<&K>);

struct Starter {
    client: Client,
    waker: Arc<Waker>,
    once: Option<Arc<once::Once>>,
    tasks: JoinSet<()>,
}

impl Starter {
    fn typed<K: Cached + DeserializeOwned + Debug>(
        &mut self,
        labels: &str,
        writer: Writer<K>,
        read: fn(K) -> K,
        follow: Follower<K>,
    ) {
        self.spawn(Api::all(self.client.clone()), watcher::Config::default().labels(labels), writer, read, follow);
    }

    fn lenient<K: Cached>(&mut self, writer: Writer<K>, read: fn(DynamicObject) -> K, follow: Follower<K>) {
        let api = Api::all_with(self.client.clone(), &ApiResource::erase::<K>(&()));
        self.spawn(api, watcher::Config::default(), writer, read, follow);
    }

    fn spawn<R, K: Cached>(
        &mut self,
        api: Api<R>,
        config: watcher::Config,
        mut writer: Writer<K>,
        read: fn(R) -> K,
        follow: Follower<K>,
    ) where
        R: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let (waker, store) = (self.waker.clone(), writer.as_reader());
        let mut events = match self.once.clone() {
            Some(once) => once.events::<K, R>(config).map(Ok).boxed(),
            None => watcher::watcher(api, config).boxed(),
        };
        let read = move |mut raw: R| {
            raw.meta_mut().managed_fields = None;
            read(raw)
        };
        self.tasks.spawn(async move {
            let mut failures = retry::Failures::default();
            while let Some(event) = events.next().await {
                let event = match event {
                    Ok(Event::Init) => Event::Init,
                    Ok(Event::InitApply(raw)) => Event::InitApply(read(raw)),
                    Ok(Event::InitDone) => Event::InitDone,
                    Ok(Event::Apply(raw)) => Event::Apply(read(raw)),
                    Ok(Event::Delete(raw)) => Event::Delete(read(raw)),
                    Err(error) => {
                        failures.bear(&K::plural(&()), error).await;
                        continue;
                    }
                };
                if !matches!(event, Event::Init) {
                    failures.clear();
                }
                let before =
                    if let Event::Apply(object) = &event { store.get(&ObjectRef::from_obj(object)) } else { None };
                writer.apply_watcher_event(&event);
                follow(&waker, &event, before.as_deref());
            }
        });
    }
}
