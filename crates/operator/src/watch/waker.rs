//! Asks for reconciles and probes.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser};
use futures::channel::mpsc::UnboundedSender;
use kube::{ResourceExt, runtime::reflector::ObjectRef};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Caches, Key, shelf::Cached};

pub struct Waker {
    pub(super) caches: Arc<Caches>,
    pub(super) clusters: UnboundedSender<ObjectRef<EtcdCluster>>,
    pub(super) members: UnboundedSender<ObjectRef<EtcdMember>>,
    pub(super) access: UnboundedSender<ObjectRef<EtcdCluster>>,
    pub(super) users: UnboundedSender<ObjectRef<EtcdUser>>,
    pub(super) snapshots: UnboundedSender<ObjectRef<EtcdSnapshot>>,
    pub(super) schedules: UnboundedSender<ObjectRef<EtcdSnapshotSchedule>>,
    pub(super) recoveries: UnboundedSender<ObjectRef<EtcdRecovery>>,
    pub(super) handovers: UnboundedSender<ObjectRef<EtcdCluster>>,
    /// A standby takes no requests, which would pile up.
    pub(super) is_leading: AtomicBool,
    pub(super) roll_call: Notify,
    pub(super) probers: Mutex<HashMap<Key, Weak<Notify>>>,
}

// A send fails only once the controllers have stopped, when there is nobody left to wake.
impl Waker {
    /// Nothing is lost by asking for no reconcile that would not be admitted: the end of a list wakes everyone, and a
    /// cluster that becomes ours wakes all that names it.
    pub(super) fn send<K: Cached>(&self, to: &UnboundedSender<ObjectRef<K>>, key: &Key, name: &str) {
        if self.is_leading.load(Ordering::SeqCst) && self.caches.is_open(key) {
            let _ = to.unbounded_send(ObjectRef::new(name).within(&key.namespace));
        }
    }

    /// Begins to take requests, and makes up for those that a standby has let pass.
    pub(super) fn rise(&self) {
        self.caches.recount_heals();
        self.is_leading.store(true, Ordering::SeqCst);
        self.caches.classes.others.state().iter().for_each(|cluster| self.handover(&Key::of_cluster(cluster)));
        self.everyone();
    }

    pub(super) fn everyone(&self) {
        self.roll_call.notify_one();
    }

    pub(super) fn handover(&self, key: &Key) {
        if self.is_leading.load(Ordering::SeqCst) {
            let _ = self.handovers.unbounded_send(ObjectRef::new(&key.name).within(&key.namespace));
        }
    }

    /// The cluster and all that names it.
    pub(super) fn with_dependants(&self, key: &Key) {
        self.users(key);
        self.backups(key);
        self.all_of(key);
    }

    /// The cluster and all its members, since each member's next step depends on its fellows.
    pub fn all_of(&self, key: &Key) {
        self.cluster(key);
        self.access(key);
        self.recoveries(key);
        for member in self.caches.members.of(key) {
            self.member(key, &member.name_any());
        }
    }

    pub fn cluster(&self, key: &Key) {
        self.send(&self.clusters, key, &key.name);
    }

    pub fn member(&self, key: &Key, name: &str) {
        self.send(&self.members, key, name);
    }

    fn access(&self, key: &Key) {
        self.send(&self.access, key, &key.name);
    }

    /// Whichever reconciler sees to the users that name this cluster: that depends on whether there is one.
    pub(super) fn users(&self, key: &Key) {
        self.access(key);
        if self.caches.cluster(key).is_none_or(|it| it.metadata.deletion_timestamp.is_some()) {
            for user in self.caches.users.of(key) {
                self.send(&self.users, key, &user.name_any());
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
