//! The watches. Only objects that carry our labels are listed or kept, apart from Nodes, PersistentVolumes,
//! our own resources, the operator's brakes, and the Secrets that a cluster names.
//!
//! ```text
//! API server --(feed)--> shelf --(follow)--> index --(waker)--> controllers --(classes: admit)--> reconcile
//! ```

mod backups;
mod cache;
mod caches;
mod classes;
mod feed;
mod follow;
mod handover;
mod key;
mod listing;
pub mod named;
pub mod nodes;
pub mod once;
mod packed;
pub mod readable;
mod recoveries;
mod retry;
mod roll_call;
mod scope;
mod shelf;
mod waker;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, names};
pub use caches::{Caches, FEW};
use classes::Classes;
use feed::Feeds;
use follow::{wake, wake_and_probe};
use futures::channel::mpsc::{self, UnboundedReceiver};
use k8s_openapi::api::core::v1::ConfigMap;
pub use key::{Key, OfCluster};
use kube::{
    Api, Client,
    runtime::{reflector::ObjectRef, watcher::Config},
};
pub use scope::Scope;
use tokio::task::JoinSet;
pub use waker::Waker;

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

/// Watches that keep their caches full and wake nobody, so that a new leader need not list a whole fleet first.
pub struct Standby {
    watches: Watches,
    handovers: UnboundedReceiver<ObjectRef<EtcdCluster>>,
}

impl Standby {
    pub fn raising_once_listed(mut self, flag: Arc<AtomicBool>) -> Self {
        let caches = self.watches.caches.clone();
        self.watches.tasks.spawn(async move {
            caches.filled().await;
            flag.store(true, Ordering::Relaxed);
        });
        self
    }

    /// Wakes every cluster, and from now on whatever a change concerns.
    pub fn lead(self, client: &Client) -> Watches {
        let Self { mut watches, handovers } = self;
        watches.waker.rise();
        watches.tasks.spawn(roll_call::run(watches.waker.clone()));
        watches.tasks.spawn(handover::run(client.clone(), watches.caches.clone(), handovers));
        watches
    }
}

/// `namespace` is that of the operator's brakes.
pub fn start(client: &Client, namespace: &str, scope: &Scope) -> Standby {
    open(client, namespace, scope, None)
}

/// With `once`, nothing is watched: each task lists what one cluster needs, whatever its class, and ends.
pub fn fill(client: &Client, namespace: &str, once: Option<Arc<once::Once>>) -> Watches {
    open(client, namespace, &Scope::default(), once).watches
}

fn open(client: &Client, namespace: &str, scope: &Scope, once: Option<Arc<once::Once>>) -> Standby {
    let classes = Classes { class: scope.class().map(Into::into), takes_all: once.is_some(), ..Classes::default() };
    let caches = Arc::new(Caches::new(classes));
    let ((wake_cluster, clusters), (wake_member, members)) = (mpsc::unbounded(), mpsc::unbounded());
    let ((wake_access, access), (wake_user, users)) = (mpsc::unbounded(), mpsc::unbounded());
    let ((wake_snapshot, snapshots), (wake_schedule, schedules)) = (mpsc::unbounded(), mpsc::unbounded());
    let ((wake_recovery, recoveries), (wake_handover, handovers)) = (mpsc::unbounded(), mpsc::unbounded());
    let waker = Arc::new(Waker {
        caches: caches.clone(),
        clusters: wake_cluster,
        members: wake_member,
        access: wake_access,
        users: wake_user,
        snapshots: wake_snapshot,
        schedules: wake_schedule,
        recoveries: wake_recovery,
        handovers: wake_handover,
        is_leading: false.into(),
        roll_call: Default::default(),
        probers: Default::default(),
    });

    let namespaces = scope.namespaces();
    let mut feeds = Feeds { client: client.clone(), waker: waker.clone(), namespaces, once, tasks: JoinSet::new() };
    // The first watch may have listed before the last is started.
    caches.listing.expect(&None);
    feed_all(&mut feeds, &caches);
    let brakes = Api::<ConfigMap>::namespaced(client.clone(), namespace);
    let by_name = Config::default().fields(&format!("metadata.name={}", names::brakes(scope.class())));
    feeds.spawn(None, brakes, by_name, &caches.brakes_map, |map| map, follow::on_brakes);
    caches.listing.done(&None, || waker.everyone());

    let tasks = feeds.tasks;
    let watches = Watches { caches, waker, clusters, members, access, users, snapshots, schedules, recoveries, tasks };
    Standby { watches, handovers }
}

fn feed_all(feeds: &mut Feeds, caches: &Caches) {
    feeds.own(readable::cluster, &caches.classes, follow::on_cluster);
    feeds.own(readable::member, &caches.members.shelf, follow::on_member);
    feeds.own(readable::user, &caches.users.shelf, follow::on_user);
    feeds.own(readable::snapshot, &caches.snapshots.shelf, backups::on_snapshot);
    feeds.own(readable::schedule, &caches.schedules.shelf, backups::on_schedule);
    feeds.own(readable::recovery, &caches.recoveries.shelf, recoveries::on_recovery);

    let ours = format!("{}={},{}", names::MANAGED_BY_LABEL, names::MANAGER, names::CLUSTER_LABEL);
    feeds.labelled(&ours, &caches.pods.shelf, follow::on_pod);
    feeds.labelled(&ours, &caches.records.shelf, follow::on_record);
    feeds.labelled(&ours, &caches.secrets.shelf, |it, change| wake_and_probe(it, it.caches.secrets.follow(change)));
    feeds.labelled(&ours, &caches.volumes.shelf, |it, change| wake(it, it.caches.volumes.follow(change)));
    feeds.labelled(&ours, &caches.services.shelf, |it, change| wake(it, it.caches.services.follow(change)));
    feeds.labelled(&ours, &caches.budgets.shelf, |it, change| wake(it, it.caches.budgets.follow(change)));
    feeds.labelled(&ours, &caches.policies.shelf, |it, change| wake(it, it.caches.policies.follow(change)));
    // The EndpointSlice controller copies a Service's labels, and marks those of a headless one.
    let headless = format!("{ours},service.kubernetes.io/headless");
    feeds.labelled(&headless, &caches.slices.shelf, |it, change| wake(it, it.caches.slices.follow(change)));
    let of_users = format!("{}={},{}", names::MANAGED_BY_LABEL, names::MANAGER, names::USER_LABEL);
    feeds.labelled(&of_users, &caches.user_secrets, follow::on_user_secret);

    feeds.shared(nodes::slim, &caches.nodes, follow::on_node);
    feeds.shared(nodes::slim_volume, &caches.persistent_volumes, |_, _| ());
}
