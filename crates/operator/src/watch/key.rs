//! Which cluster an object belongs to.

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, names};
use kube::{Resource, ResourceExt};

/// Names a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn of_cluster(cluster: &EtcdCluster) -> Self {
        cluster.key()
    }

    pub fn of_member(member: &EtcdMember) -> Self {
        member.key()
    }

    pub fn of_user(user: &EtcdUser) -> Self {
        user.key()
    }

    pub(super) fn of_labelled<K: Resource>(object: &K) -> Option<Self> {
        Some(Self { namespace: object.namespace()?, name: object.labels().get(names::CLUSTER_LABEL)?.clone() })
    }
}

/// One of our own resources.
pub trait OfCluster {
    /// The cluster that it is, or names.
    fn key(&self) -> Key;
}

impl OfCluster for EtcdCluster {
    fn key(&self) -> Key {
        Key { namespace: self.namespace().unwrap_or_default(), name: self.name_any() }
    }
}

macro_rules! by_cluster_name {
    ($($kind:ty),*) => {$(
        impl OfCluster for $kind {
            fn key(&self) -> Key {
                Key { namespace: self.namespace().unwrap_or_default(), name: self.spec.cluster_name.clone() }
            }
        }
    )*};
}

by_cluster_name!(EtcdMember, EtcdUser, EtcdSnapshot, EtcdSnapshotSchedule, EtcdRecovery);
