//! Who is woken by EtcdRecoveries.

use api::{EtcdRecovery, names};
use kube::{
    ResourceExt,
    runtime::{reflector::ObjectRef, watcher::Event},
};

use super::{Key, Waker};

pub(super) fn cluster_of(recovery: &EtcdRecovery) -> Option<Key> {
    Some(Key { namespace: recovery.namespace()?, name: recovery.spec.cluster_name.clone() })
}

pub(super) fn on_recovery(waker: &Waker, event: &Event<EtcdRecovery>, _: Option<&EtcdRecovery>) {
    waker.caches.recoveries.follow(event).iter().for_each(|key| waker.all_of(key));
}

impl Waker {
    /// The cluster's recoveries that have yet to be marked as finished.
    pub(super) fn recoveries(&self, key: &Key) {
        for recovery in self.caches.recoveries.of(key) {
            if !recovery.annotations().contains_key(names::OUTCOME_ANNOTATION) {
                let _ = self.recoveries.unbounded_send(ObjectRef::from_obj(&*recovery));
            }
        }
    }
}
