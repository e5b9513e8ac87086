//! A member's PVC.

use api::{Quantity, names};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::{ResourceExt, core::ObjectMeta};
use plan::Growth;
use serde_json::json;

use crate::{
    cluster::retention,
    kubernetes::{Failure, Kubernetes, Outcome, Unchanged, refusal},
    look::Sight,
    owned,
};

/// What admission says of a volume that was made by hand, or whose class has no `allowVolumeExpansion`.
const CLASS_REFUSES: &str = "must support resize";

/// The member is never an owner: deleting it would then let the garbage collector go round the gate.
fn metadata(sight: &Sight, name: &str) -> ObjectMeta {
    let cluster = &sight.objects.cluster;
    let owners = retention::volume_owners(cluster, &sight.seen.record);
    let mut meta = owned::member_metadata(cluster, name, &cluster.spec.storage.metadata, owners);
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
    if !is_bound(claim) || requested(claim).is_none_or(|requested| requested >= size.bytes()) {
        return Ok(());
    }
    // One that could not be expanded is asked again for as long as it lasts, since its class may be changed to allow it.
    let (refusals, what) = (&sight.memory.refusals, format!("grow volume {name}"));
    let refused = match refusals.recent(&what) {
        Some(hold) => Some(hold),
        None => {
            let larger = json!({"spec": {"resources": {"requests": {"storage": size}}}});
            let outcome = owned::ensure(kubernetes, cluster, Some(claim), &meta, larger).await;
            refusal(outcome)?.inspect(|hold| refusals.note(&what, hold))
        }
    };
    match refused {
        None => Ok(()),
        Some(hold) if !hold.message.contains(CLASS_REFUSES) => Err(Failure::Refused(hold)),
        Some(_) if is_marked(claim) => Ok(()),
        Some(_) => {
            let mark = json!({"metadata": {"annotations": {names::NOT_EXPANDABLE_ANNOTATION: "true"}}});
            kubernetes.patch(claim, None, Unchanged::Identity, mark).await
        }
    }
}

fn is_bound(claim: &PersistentVolumeClaim) -> bool {
    claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"))
}

fn is_marked(claim: &PersistentVolumeClaim) -> bool {
    claim.annotations().contains_key(names::NOT_EXPANDABLE_ANNOTATION)
}

/// How the claim stands to a size of `wanted` bytes.
pub fn growth(claim: &PersistentVolumeClaim, wanted: u64) -> Growth {
    let Some(status) = claim.status.as_ref().filter(|_| is_bound(claim)) else { return Growth::NotNeeded };
    let capacity =
        status.capacity.as_ref().and_then(|all| Some(all.get("storage")?.0.parse::<Quantity>().ok()?.bytes()));
    let resizing = status.allocated_resource_statuses.as_ref().and_then(|all| all.get("storage"));
    let asks_too_little = requested(claim).is_some_and(|requested| requested < wanted);
    if capacity.is_some_and(|capacity| capacity >= wanted) {
        Growth::NotNeeded
    } else if (asks_too_little && is_marked(claim)) || resizing.is_some_and(|state| state.ends_with("Infeasible")) {
        Growth::Impossible
    } else if asks_too_little {
        Growth::Due
    } else {
        Growth::NotNeeded
    }
}

/// The bytes that the claim asks for.
pub(super) fn requested(claim: &PersistentVolumeClaim) -> Option<u64> {
    let quantity = claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")?;
    Some(quantity.0.parse::<Quantity>().ok()?.bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_volume_that_is_too_small_and_cannot_grow_is_given_up() {
        let marked = || json!({names::NOT_EXPANDABLE_ANNOTATION: "true"});
        #[rustfmt::skip]
        let cases = [
            ("large enough",              "2Gi", "2Gi", json!({}), "",                           Growth::NotNeeded),
            ("not asked yet",             "1Gi", "1Gi", json!({}), "",                           Growth::Due),
            ("growing",                   "2Gi", "1Gi", json!({}), "ControllerResizeInProgress", Growth::NotNeeded),
            ("its class refuses",         "1Gi", "1Gi", marked(),  "",                           Growth::Impossible),
            ("and then allows it",        "2Gi", "1Gi", marked(),  "",                           Growth::NotNeeded),
            ("a larger disk than asked",  "1Gi", "9Gi", marked(),  "",                           Growth::NotNeeded),
            ("its driver gives up",       "2Gi", "1Gi", json!({}), "ControllerResizeInfeasible", Growth::Impossible),
        ];
        for (story, requested, capacity, annotations, resizing, expected) in cases {
            let claim = json!({
                "metadata": {"annotations": annotations},
                "spec": {"resources": {"requests": {"storage": requested}}},
                "status": {"phase": "Bound", "capacity": {"storage": capacity}, "allocatedResourceStatuses": {"storage": resizing}},
            });
            assert_eq!(growth(&serde_json::from_value(claim).unwrap(), 2 << 30), expected, "{story}");
        }
    }
}
