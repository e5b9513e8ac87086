//! What outlives the cluster. Under `whenDeleted: Retain` the volumes, the record and the certificates have no owner, so
//! the garbage collector cannot reach them, whatever is deleted.

use api::{EtcdCluster, ExtraMetadata, Medium, WhenDeleted, names};
use k8s_openapi::{api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{
    ResourceExt,
    core::{ObjectMeta, PartialObjectMeta},
};
use plan::Record;
use serde_json::json;

use crate::{
    context::Context,
    kubernetes::{Kubernetes, Namespaced, Outcome, Unchanged},
    look::{Objects, Sight},
    owned,
    watch::readable,
};

pub fn volume_owners(cluster: &EtcdCluster) -> Vec<OwnerReference> {
    // Deleting the CRD deletes a protected cluster without asking the admission policy.
    let deletes = cluster.spec.storage.when_deleted == WhenDeleted::Delete && !cluster.spec.deletion_protection;
    deletes.then(|| owned::owner(cluster, false)).into_iter().collect()
}

/// The record and the certificates are kept for as long as any volume is.
pub fn state_owners(cluster: &EtcdCluster, record: &Record) -> Vec<OwnerReference> {
    let has_volumes =
        cluster.spec.storage.medium == Medium::Pvc || record.roster.iter().any(|it| it.medium == Medium::Pvc);
    if has_volumes { volume_owners(cluster) } else { vec![owned::owner(cluster, false)] }
}

pub fn record_metadata(cluster: &EtcdCluster, record: &Record) -> ObjectMeta {
    owned::metadata(
        cluster,
        &names::record(&cluster.name_any()),
        &ExtraMetadata::default(),
        state_owners(cluster, record),
    )
}

pub(super) async fn sync_record(context: &Context, sight: &Sight) -> Outcome {
    let (cluster, Some(map)) = (&sight.objects.cluster, sight.objects.record.as_deref()) else { return Ok(()) };
    owned::ensure(&context.kubernetes, cluster, Some(map), &record_metadata(cluster, &sight.seen.record), json!({}))
        .await
}

/// Takes the owner off all that is to be retained, even while the cluster is suspended: a foreground deletion does not
/// wait for the finalizer.
pub(super) async fn disown(context: &Context, sight: &Sight) -> Outcome {
    let (kubernetes, objects, cluster) = (&context.kubernetes, &sight.objects, &*sight.objects.cluster);
    if volume_owners(cluster).is_empty() {
        for volume in &objects.volumes {
            set_owners(kubernetes, cluster, &**volume, &[]).await?;
        }
    }
    if state_owners(cluster, &sight.seen.record).is_empty() {
        for secret in context.caches.secrets.of(&objects.key) {
            set_owners(kubernetes, cluster, &*secret, &[]).await?;
        }
        if let Some(map) = objects.record.as_deref() {
            set_owners(kubernetes, cluster, map, &[]).await?;
        }
    }
    Ok(())
}

/// Makes the owners agree with the last word on `whenDeleted`, and lets the cluster go. It never waits for etcd.
pub(super) async fn finalize(context: &Context, cluster: &EtcdCluster) -> Outcome {
    let kubernetes = &context.kubernetes;
    if !cluster.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER) {
        return Ok(());
    }
    let Some(objects) = Objects::live(kubernetes, &context.caches, cluster).await? else { return Ok(()) };
    let cluster = &*objects.cluster;
    if readable::problem(cluster).is_none() {
        let record = objects.read_record().ok().flatten();
        // The garbage collector strips the owner of every member for `--cascade=orphan`, and then nothing is to go.
        let is_orphaning = cluster.finalizers().iter().any(|it| it == "orphan")
            || (!objects.members.is_empty() && objects.members.iter().all(|it| it.owner_references().is_empty()));
        if !is_orphaning {
            let for_state = record.as_ref().map_or_else(|| volume_owners(cluster), |it| state_owners(cluster, it));
            let labels = owned::selector_text(&objects.key.name);
            for secret in kubernetes.list::<Secret, PartialObjectMeta<Secret>>(&objects.key.namespace, &labels).await? {
                // A Secret of the user's carries our labels if it began as a copy of one of ours.
                if !cluster.spec.tls.user_secrets().any(|name| name == secret.name_any()) {
                    set_owners(kubernetes, cluster, &secret, &for_state).await?;
                }
            }
            for volume in &objects.volumes {
                set_owners(kubernetes, cluster, &**volume, &volume_owners(cluster)).await?;
            }
            if let Some(map) = objects.record.as_deref() {
                let owners =
                    owned::changed_owners(&map.metadata, &for_state).unwrap_or_else(|| map.owner_references().into());
                let mut patch = json!({"metadata": {"ownerReferences": owners}});
                if let Some(record) = record {
                    patch["data"] = json!({names::RECORD_KEY: Record { retired: true, ..record }.to_json()});
                }
                kubernetes.patch(map, None, Unchanged::Version, patch).await?;
            }
        }
    }
    owned::set_finalizer(kubernetes, cluster, false).await
}

async fn set_owners<K: Namespaced>(
    kubernetes: &Kubernetes,
    cluster: &EtcdCluster,
    object: &K,
    wanted: &[OwnerReference],
) -> Outcome {
    match owned::changed_owners(object.meta(), wanted).filter(|_| !owned::is_leftover(object.meta(), cluster)) {
        Some(owners) => {
            kubernetes.patch(object, None, Unchanged::Version, json!({"metadata": {"ownerReferences": owners}})).await
        }
        None => Ok(()),
    }
}
