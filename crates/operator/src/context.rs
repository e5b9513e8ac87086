//! What the reconcilers share.

use std::{collections::HashMap, sync::Arc};

use api::EtcdCluster;
use kube::{Client, ResourceExt};
use parking_lot::Mutex;
use plan::{Clocks, Observation};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::{
    access,
    events::Events,
    kubernetes::Kubernetes,
    logs::Subject,
    maintenance::Chores,
    member::{defrag::Defrags, template::Templates},
    metrics::{Metrics, Tally},
    pki::Keyring,
    probe::{Detour, Prober},
    refusals::Refusals,
    settings::Settings,
    watch::{Caches, FEW, Key, Waker, named::NamedSecrets},
};

pub struct Context {
    pub kubernetes: Kubernetes,
    pub settings: Settings,
    pub cluster_domain: String,
    /// The operator's own.
    pub namespace: String,
    pub caches: Arc<Caches>,
    pub named_secrets: NamedSecrets,
    pub waker: Arc<Waker>,
    pub events: Events,
    pub metrics: Arc<Metrics>,
    /// Present in a survey, which asks etcd from outside, and only when it is told to.
    pub detour: Option<Arc<Detour>>,
    memories: Mutex<HashMap<Key, Arc<Memory>>>,
}

/// What the operator keeps in mind about one cluster. Losing it loses nothing but time.
pub struct Memory {
    uid: Option<String>,
    pub prober: Arc<Prober>,
    pub clocks: Mutex<Clocks>,
    pub templates: Templates,
    pub refusals: Refusals,
    pub defrags: Defrags,
    pub chores: Chores,
    pub access: Mutex<access::Known>,
    pub keyring: Keyring,
    pub password_secret: crate::watch::named::Followed,
    pub tally: Tally,
    /// Dropping this ends the prober's task.
    _probing: JoinSet<()>,
}

impl Context {
    pub fn new(client: Client, settings: Settings, caches: Arc<Caches>, waker: Arc<Waker>) -> Self {
        Self {
            namespace: client.default_namespace().into(),
            events: Events::new(client.clone()),
            named_secrets: NamedSecrets::new(client.clone(), waker.clone()),
            kubernetes: Kubernetes::new(client),
            cluster_domain: settings.cluster_domain(),
            settings,
            caches,
            waker,
            metrics: Arc::default(),
            detour: None,
            memories: Mutex::default(),
        }
    }

    /// Completes an observation with what depends on the other clusters, and lets them know of this one's need.
    pub fn place_in_fleet(&self, key: &Key, seen: &mut Observation) {
        let (slot, next_in_line) = self.caches.brakes.heal_slot(key, seen);
        next_in_line.iter().for_each(|next| self.waker.all_of(next));
        (seen.wish.brakes.heal, seen.wish.brakes.is_one_of_many) = (slot, self.caches.fleet() > FEW);
    }

    /// The cluster's memory, if it has been looked at.
    pub fn recall(&self, cluster: &EtcdCluster) -> Option<Arc<Memory>> {
        self.memories.lock().get(&Key::of_cluster(cluster)).filter(|memory| memory.uid == cluster.metadata.uid).cloned()
    }

    /// The cluster's memory, and with it a running prober.
    pub fn memory(self: &Arc<Self>, cluster: &EtcdCluster) -> Arc<Memory> {
        let key = Key::of_cluster(cluster);
        let mut memories = self.memories.lock();
        if let Some(memory) = memories.get(&key).filter(|memory| memory.uid == cluster.uid()) {
            return memory.clone();
        }
        let prober = Prober::new(key.clone(), self.kubernetes.clone(), self.caches.clone(), self.waker.clone());
        let prober = Arc::new(prober.by_way_of(self.detour.clone()));
        let (context, gone, probing) = (Arc::downgrade(self), key.clone(), prober.clone());
        let mut task = JoinSet::new();
        if self.detour.is_none() {
            let probe = async move {
                probing.run().await;
                if let Some(context) = context.upgrade() {
                    context.memories.lock().remove(&gone);
                }
            };
            task.spawn(probe.instrument(cluster.span()));
        }
        let memory = Memory {
            uid: cluster.uid(),
            prober,
            clocks: Mutex::default(),
            templates: Templates::default(),
            refusals: Refusals::default(),
            defrags: Defrags::default(),
            chores: Chores::default(),
            access: Mutex::default(),
            keyring: Keyring::default(),
            password_secret: Default::default(),
            tally: Tally::default(),
            _probing: task,
        };
        memories.entry(key).insert_entry(Arc::new(memory)).get().clone()
    }
}
