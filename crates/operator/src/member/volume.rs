//! A member's PVC.

use api::{Quantity, names};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::core::ObjectMeta;
use serde_json::json;

use crate::{
    cluster::retention,
    kubernetes::{Failure, Kubernetes, Outcome},
    look::Sight,
    owned,
};

/// The member is never an owner: deleting it would then let the garbage collector go round the gate.
fn metadata(sight: &Sight, name: &str) -> ObjectMeta {
    let cluster = &sight.objects.cluster;
    let mut meta =
        owned::member_metadata(cluster, name, &cluster.spec.storage.metadata, retention::volume_owners(cluster));
    let id = sight.seen.record.cluster_id.map(|id| (names::CLUSTER_ID_ANNOTATION.into(), id.to_string()));
    meta.annotations.get_or_insert_default().extend(id);
    meta
}

pub async fn create(kubernetes: &Kubernetes, sight: &Sight, name: &str) -> Outcome {
    let cluster = &sight.objects.cluster;
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": sight.seen.record.entry(name).and_then(|entry| entry.storage_class.as_ref()),
        "resources": {"requests": {"storage": cluster.spec.storage.size}},
    });
    owned::create::<PersistentVolumeClaim>(kubernetes, cluster, &metadata(sight, name), json!({"spec": spec})).await
}

pub(super) async fn sync(kubernetes: &Kubernetes, sight: &Sight, name: &str) -> Outcome {
    let cluster = &sight.objects.cluster;
    let Some(claim) = sight.objects.volume(name).filter(|it| !owned::is_leftover(&it.metadata, cluster)) else {
        return Ok(());
    };
    let meta = metadata(sight, name);
    // Apart from the size, so that a class that cannot expand does not hold back a change of owner.
    owned::ensure(kubernetes, cluster, Some(claim), &meta, json!({})).await?;

    let size = &cluster.spec.storage.size;
    let is_bound = claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"));
    if !is_bound || requested(claim).is_none_or(|requested| requested >= size.bytes()) {
        return Ok(());
    }
    let (refusals, what) = (&sight.memory.refusals, format!("grow volume {name}"));
    if let Some(hold) = refusals.recent(&what) {
        return Err(Failure::Refused(hold));
    }
    let larger = json!({"spec": {"resources": {"requests": {"storage": size}}}});
    let outcome = owned::ensure(kubernetes, cluster, Some(claim), &meta, larger).await;
    if let Err(Failure::Refused(hold)) = &outcome {
        refusals.note(&what, hold);
    }
    outcome
}

/// The bytes that the claim asks for.
pub(super) fn requested(claim: &PersistentVolumeClaim) -> Option<u64> {
    let quantity = claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")?;
    Some(quantity.0.parse::<Quantity>().ok()?.bytes())
}
