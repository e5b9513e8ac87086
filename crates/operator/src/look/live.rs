//! Reads one cluster's objects from the API server, past the caches.

use std::{collections::BTreeSet, sync::Arc};

use api::{EtcdCluster, EtcdMember, EtcdRecovery, names};
use futures::future::try_join_all;
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod},
    policy::v1::PodDisruptionBudget,
};
use kube::{ResourceExt, api::DynamicObject};
use plan::{Reach, Record};

use super::{Objects, objects::parse_record};
use crate::{
    access::{login, signing_key},
    kubernetes::{Kubernetes, Outcome},
    owned,
    watch::{Caches, Key, readable},
};

/// What has a cluster's labels, and the EtcdRecoveries that name it.
#[derive(Default)]
struct Found {
    members: Vec<DynamicObject>,
    pods: Vec<Pod>,
    volumes: Vec<PersistentVolumeClaim>,
    recoveries: Vec<Arc<EtcdRecovery>>,
}

impl Objects {
    /// The objects, and how far the look has reached, which is at least as far as was asked. `None` if the cluster is
    /// gone, or is another of the same name.
    pub async fn live(
        kubernetes: &Kubernetes,
        caches: &Caches,
        earlier: &Self,
        reach: Reach,
    ) -> Outcome<Option<(Self, Reach)>> {
        let (key, cluster) = (earlier.key.clone(), &*earlier.cluster);
        // The record comes first: an object that it speaks of existed before it said so, and so is found below.
        let map = kubernetes.get::<ConfigMap, ConfigMap>(&key.namespace, &names::record(&key.name)).await?;
        let record = map.as_ref().filter(|it| owned::belongs_to(&it.metadata, cluster));
        let record = record.and_then(|map| parse_record(map).ok());
        let reach = reach.given(record.as_ref());
        let find = async {
            match record.as_ref().filter(|_| reach == Reach::Known) {
                Some(record) => by_name(kubernetes, caches, earlier, record).await,
                None => Box::pin(by_label(kubernetes, &key)).await,
            }
        };
        let (live, found, budget) = tokio::try_join!(
            kubernetes.get::<EtcdCluster, DynamicObject>(&key.namespace, &key.name),
            find,
            kubernetes.get::<PodDisruptionBudget, _>(&key.namespace, &key.name),
        )?;
        let Some(live) = live.filter(|live| live.uid() == cluster.uid()) else { return Ok(None) };
        let members = found.members.into_iter().map(readable::member).filter(|it| it.spec.cluster_name == key.name);
        // One that was made by hand has no labels to be found by.
        let by_hand = caches.members.of(&key).into_iter().filter(|member| !owned::is_ours(&member.metadata, &key.name));
        let objects = Self {
            cluster: Arc::new(readable::cluster(live)),
            record: map.map(Arc::new),
            members: members.map(Arc::new).chain(by_hand).collect(),
            pods: found.pods.into_iter().map(Arc::new).collect(),
            volumes: found.volumes.into_iter().map(Arc::new).collect(),
            budget: budget.map(Arc::new),
            recoveries: found.recoveries,
            signing_key: signing_key::fingerprint(caches, cluster),
            login: login::held(caches, cluster),
            key,
        };
        Ok(Some((objects.only_ours(), reach)))
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let members = self.members.iter().map(|it| it.name_any());
        members.chain(self.pods.iter().map(|it| it.name_any())).chain(self.volumes.iter().map(|it| it.name_any()))
    }
}

async fn by_label(kubernetes: &Kubernetes, key: &Key) -> Outcome<Found> {
    let (namespace, labels) = (&key.namespace, owned::selector_text(&key.name));
    let (members, pods, volumes, recoveries) = tokio::try_join!(
        kubernetes.list::<EtcdMember, DynamicObject>(namespace, &labels),
        kubernetes.list::<Pod, _>(namespace, &labels),
        kubernetes.list::<PersistentVolumeClaim, _>(namespace, &labels),
        kubernetes.list::<EtcdRecovery, DynamicObject>(namespace, ""),
    )?;
    let recoveries = recoveries.into_iter().map(readable::recovery).filter(|it| it.spec.cluster_name == key.name);
    Ok(Found { members, pods, volumes, recoveries: recoveries.map(Arc::new).collect() })
}

async fn by_name(kubernetes: &Kubernetes, caches: &Caches, earlier: &Objects, record: &Record) -> Outcome<Found> {
    let (Key { namespace, name: cluster }, cached) = (&earlier.key, Objects::cached(caches, earlier.cluster.clone()));
    let roster = record.roster.iter().map(|entry| entry.name.clone());
    let names: BTreeSet<_> = roster.chain(earlier.names()).chain(cached.names()).collect();
    // In turn, since each request under way takes a connection of its own.
    let read = async |name: String| -> Outcome<_> {
        Ok((
            kubernetes.get::<EtcdMember, DynamicObject>(namespace, &name).await?,
            kubernetes.get::<PersistentVolumeClaim, PersistentVolumeClaim>(namespace, &name).await?,
            kubernetes.get::<Pod, Pod>(namespace, &name).await?,
        ))
    };
    let mut found = Found { recoveries: cached.recoveries, ..Found::default() };
    for (member, volume, pod) in try_join_all(names.into_iter().map(read)).await? {
        found.members.extend(member.filter(|it| owned::is_ours(&it.metadata, cluster)));
        found.volumes.extend(volume.filter(|it| owned::is_ours(&it.metadata, cluster)));
        found.pods.extend(pod.filter(|it| owned::is_ours(&it.metadata, cluster)));
    }
    Ok(found)
}
