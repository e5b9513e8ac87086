//! One cluster's objects.

use std::sync::Arc;

use api::{EtcdCluster, EtcdMember, EtcdRecovery, Reason, names};
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod},
    policy::v1::PodDisruptionBudget,
};
use kube::ResourceExt;
use plan::{Hold, Record};

use crate::{
    access::{login, signing_key},
    kubernetes::{Failure, Outcome},
    owned,
    watch::{Caches, Key},
};

#[derive(Clone)]
pub struct Objects {
    pub key: Key,
    pub cluster: Arc<EtcdCluster>,
    pub record: Option<Arc<ConfigMap>>,
    pub members: Vec<Arc<EtcdMember>>,
    pub pods: Vec<Arc<Pod>>,
    pub volumes: Vec<Arc<PersistentVolumeClaim>>,
    pub budget: Option<Arc<PodDisruptionBudget>>,
    pub recoveries: Vec<Arc<EtcdRecovery>>,
    /// The fingerprint of the key that signs login tokens.
    pub signing_key: Option<[u8; 8]>,
    pub login: login::Held,
}

fn named<'a, K: ResourceExt>(objects: &'a [Arc<K>], name: &str) -> Option<&'a K> {
    objects.iter().map(AsRef::as_ref).find(|object| object.meta().name.as_deref() == Some(name))
}

pub(super) fn parse_record(map: &ConfigMap) -> Outcome<Record> {
    let text = map.data.as_ref().and_then(|data| data.get(names::RECORD_KEY)).map_or("", String::as_str);
    Record::from_json(text).map_err(|error| {
        let message = format!("{} in ConfigMap {} cannot be read: {error}", names::RECORD_KEY, map.name_any());
        Failure::Refused(Hold::new(Reason::RecordUnreadable, message))
    })
}

impl Objects {
    pub fn cached(caches: &Caches, cluster: Arc<EtcdCluster>) -> Self {
        let key = Key::of_cluster(&cluster);
        Self {
            record: caches.records.get(&key.namespace, &names::record(&key.name)),
            members: caches.members.of(&key),
            pods: caches.pods.of(&key),
            volumes: caches.volumes.of(&key),
            budget: caches.budgets.get(&key.namespace, &key.name),
            recoveries: caches.recoveries.of(&key),
            signing_key: signing_key::fingerprint(caches, &cluster),
            login: login::held(caches, &cluster),
            key,
            cluster,
        }
        .only_ours()
    }

    pub(super) fn only_ours(mut self) -> Self {
        let (name, cluster) = (&self.key.name, &self.cluster);
        self.record.take_if(|it| !owned::belongs_to(&it.metadata, cluster));
        self.budget.take_if(|it| !owned::is_ours(&it.metadata, name));
        // A copy of a Pod, as `kubectl debug` makes, may carry the labels under another name.
        self.pods.retain(|pod| pod.labels().get(names::MEMBER_LABEL) == pod.metadata.name.as_ref());
        self.volumes.retain(|volume| volume.labels().get(names::MEMBER_LABEL) == volume.metadata.name.as_ref());
        self
    }

    pub fn member(&self, name: &str) -> Option<&EtcdMember> {
        named(&self.members, name)
    }

    pub fn pod(&self, name: &str) -> Option<&Pod> {
        named(&self.pods, name)
    }

    pub fn volume(&self, name: &str) -> Option<&PersistentVolumeClaim> {
        named(&self.volumes, name)
    }

    pub fn read_record(&self) -> Outcome<Option<Record>> {
        self.record.as_deref().map(parse_record).transpose()
    }

    pub fn record_version(&self) -> Option<String> {
        self.record.as_ref().and_then(|record| record.resource_version())
    }
}
