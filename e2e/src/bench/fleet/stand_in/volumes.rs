//! Volumes that are only objects. Each is made for its claim, so the scheduler has nothing to choose or wait for.

use anyhow::Result;
use api::names;
use futures::StreamExt;
use k8s_openapi::api::{
    core::v1::{PersistentVolume, PersistentVolumeClaim},
    storage::v1::StorageClass,
};
use kube::{
    Api, Client, ResourceExt,
    api::DeleteParams,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde_json::json;
use tokio::task::JoinSet;

use super::{LABEL, POOL, create};

pub const CLASS: &str = "stand-in";

pub async fn create_class(client: &Client) -> Result<()> {
    let class = json!({
        "metadata": {"name": CLASS, "labels": {LABEL: "true"}},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    });
    create(&Api::<StorageClass>::all(client.clone()), class).await
}

pub async fn provide(client: Client) {
    let (volumes, mut calls) = (Api::<PersistentVolume>::all(client.clone()), JoinSet::new());
    let config = watcher::Config::default().labels(names::MEMBER_LABEL);
    let mut events = watcher::watcher(Api::<PersistentVolumeClaim>::all(client), config).default_backoff().boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(claim) | Event::InitApply(claim)) if is_ours(&claim) && is_unbound(&claim) => {
                calls.spawn(make(volumes.clone(), claim));
            }
            Ok(Event::Delete(claim)) if is_ours(&claim) => {
                calls.spawn(delete(volumes.clone(), claim));
            }
            Ok(_) => {}
            Err(error) => eprintln!("watching the claims: {error}"),
        }
        while let Some(ended) = calls.try_join_next() {
            if let Ok(Err(error)) = ended {
                eprintln!("a stand-in volume: {error:#}");
            }
        }
    }
}

fn is_ours(claim: &PersistentVolumeClaim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| spec.storage_class_name.as_deref() == Some(CLASS))
}

fn is_unbound(claim: &PersistentVolumeClaim) -> bool {
    claim.metadata.deletion_timestamp.is_none() && claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_none())
}

fn volume_name(claim: &PersistentVolumeClaim) -> String {
    format!("pvc-{}", claim.uid().unwrap_or_default())
}

/// It has a node affinity, as most volumes do, since that is the part that the operator keeps in memory.
async fn make(volumes: Api<PersistentVolume>, claim: PersistentVolumeClaim) -> Result<()> {
    let in_pool = json!({"matchExpressions": [{"key": POOL, "operator": "In", "values": ["true"]}]});
    let spec = json!({
        "storageClassName": CLASS,
        "accessModes": ["ReadWriteOnce"],
        "capacity": claim.spec.as_ref().and_then(|spec| spec.resources.as_ref()?.requests.as_ref()),
        "claimRef": {
            "apiVersion": "v1", "kind": "PersistentVolumeClaim",
            "namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid(),
        },
        "local": {"path": "/never-mounted"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_pool]}},
    });
    create(&volumes, json!({"metadata": {"name": volume_name(&claim), "labels": {LABEL: "true"}}, "spec": spec})).await
}

async fn delete(volumes: Api<PersistentVolume>, claim: PersistentVolumeClaim) -> Result<()> {
    match volumes.delete(&volume_name(&claim), &DeleteParams::default()).await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        deleted => Ok(deleted.map(drop)?),
    }
}
