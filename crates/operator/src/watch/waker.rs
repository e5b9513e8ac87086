//! Asks for reconciles and probes.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser};
use futures::channel::mpsc::UnboundedSender;
use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Caches, Key};

pub struct Waker {
    pub(super) caches: Arc<Caches>,
    pub(super) clusters: UnboundedSender<ObjectRef<EtcdCluster>>,
    pub(super) members: UnboundedSender<ObjectRef<EtcdMember>>,
    pub(super) access: UnboundedSender<ObjectRef<EtcdCluster>>,
    pub(super) users: UnboundedSender<ObjectRef<EtcdUser>>,
    pub(super) snapshots: UnboundedSender<ObjectRef<EtcdSnapshot>>,
    pub(super) schedules: UnboundedSender<ObjectRef<EtcdSnapshotSchedule>>,
    pub(super) recoveries: UnboundedSender<ObjectRef<EtcdRecovery>>,
    pub(super) probers: Mutex<HashMap<Key, Weak<Notify>>>,
}

// A send fails only once the controllers have stopped, when there is nobody left to wake.
impl Waker {
    /// The cluster and all its members, since each member's next step depends on its fellows.
    pub fn all_of(&self, key: &Key) {
        self.cluster(key);
        self.access(key);
        self.recoveries(key);
        for member in self.caches.members.of(key) {
            let _ = self.members.unbounded_send(ObjectRef::from_obj(&*member));
        }
    }

    pub fn cluster(&self, key: &Key) {
        let _ = self.clusters.unbounded_send(ObjectRef::new(&key.name).within(&key.namespace));
    }

    pub fn member(&self, key: &Key, name: &str) {
        let _ = self.members.unbounded_send(ObjectRef::new(name).within(&key.namespace));
    }

    pub(super) fn access(&self, key: &Key) {
        let _ = self.access.unbounded_send(ObjectRef::new(&key.name).within(&key.namespace));
    }

    /// Whichever reconciler sees to the users that name this cluster: that depends on whether there is one.
    pub(super) fn users(&self, key: &Key) {
        self.access(key);
        if self.caches.clusters.get(&key.namespace, &key.name).is_none_or(|it| it.metadata.deletion_timestamp.is_some())
        {
            for user in self.caches.users.of(key) {
                let _ = self.users.unbounded_send(ObjectRef::from_obj(&*user));
            }
        }
    }

    pub fn prober(&self, key: &Key) {
        if let Some(bell) = self.probers.lock().get(key).and_then(Weak::upgrade) {
            bell.notify_one();
        }
    }

    /// What [`Self::prober`] rings, for as long as the caller keeps it.
    pub fn bell(&self, key: &Key) -> Arc<Notify> {
        let bell = Arc::new(Notify::new());
        self.probers.lock().insert(key.clone(), Arc::downgrade(&bell));
        bell
    }

    pub fn forget_bell(&self, key: &Key) {
        self.probers.lock().remove(key);
    }
}
