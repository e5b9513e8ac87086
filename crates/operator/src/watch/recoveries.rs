//! Who is woken by EtcdRecoveries.

use api::{EtcdRecovery, names};
use kube::ResourceExt;

use super::{
    Key, Waker,
    follow::{news, wake},
    shelf::Change,
};

pub(super) fn on_recovery(waker: &Waker, change: &Change<EtcdRecovery>) {
    wake(waker, news(waker, &waker.caches.recoveries, change));
}

impl Waker {
    /// The cluster's recoveries that have yet to be marked as finished.
    pub(super) fn recoveries(&self, key: &Key) {
        for recovery in self.caches.recoveries.of(key) {
            if !recovery.annotations().contains_key(names::OUTCOME_ANNOTATION) {
                self.send(&self.recoveries, key, &recovery.name_any());
            }
        }
    }
}
