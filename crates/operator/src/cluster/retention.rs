//! What outlives the cluster. Under `whenDeleted: Retain` the volumes, the record and the certificates have no owner, so
//! the garbage collector cannot reach them, whatever is deleted.

use std::sync::Arc;

use api::{EtcdCluster, ExtraMetadata, Medium, WhenDeleted, names};
use k8s_openapi::{
    api::core::v1::{Secret, Service},
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    ResourceExt,
    core::{ObjectMeta, PartialObjectMeta},
};
use plan::{Reach, Record};
use serde_json::json;

use crate::{
    context::Context,
    kubernetes::{Failure, Kubernetes, Namespaced, Outcome, Unchanged},
    look::{Objects, Sight},
    owned,
    watch::readable,
};

/// During a move the source's quorum may rest on a volume, and a deletion in the foreground would take it at once.
pub fn volume_owners(cluster: &EtcdCluster, record: &Record) -> Vec<OwnerReference> {
    if record.moving_in.is_some() { Vec::new() } else { last_volume_owners(cluster) }
}

fn last_volume_owners(cluster: &EtcdCluster) -> Vec<OwnerReference> {
    // Deleting the CRD deletes a protected cluster without asking the admission policy.
    let deletes = cluster.spec.storage.when_deleted == WhenDeleted::Delete && !cluster.spec.deletion_protection;
    deletes.then(|| owned::owner(cluster, false)).into_iter().collect()
}

/// The record and the certificates are kept for as long as any volume is, and for as long as there is a way back.
pub fn state_owners(cluster: &EtcdCluster, record: &Record) -> Vec<OwnerReference> {
    if record.moving_in.is_some() {
        return Vec::new();
    }
    let has_volumes =
        cluster.spec.storage.medium == Medium::Pvc || record.roster.iter().any(|it| it.medium == Medium::Pvc);
    if has_volumes { last_volume_owners(cluster) } else { vec![owned::owner(cluster, false)] }
}

/// The owners of an EtcdMember or a Service. A deletion in the foreground waits for no finalizer, and would stop our
/// members while the source's quorum rests on them. So during a move the record is a second owner, which stands.
pub fn anchored(sight: &Sight, cluster: OwnerReference) -> Vec<OwnerReference> {
    let record = sight.objects.record.as_deref().filter(|_| sight.seen.record.moving_in.is_some());
    [cluster].into_iter().chain(record.map(|map| owned::owner(map, false))).collect()
}

/// For `--cascade=orphan`, the garbage collector strips the cluster from the owners of everything, and nothing is to go.
fn is_orphaning(objects: &Objects) -> bool {
    // In the foreground it strips what is anchored too, but deletes the budget.
    let is_stripped = if objects.members.iter().any(|it| is_anchored(&it.metadata)) {
        objects.budget.as_ref().is_some_and(|it| it.owner_references().is_empty())
    } else {
        !objects.members.is_empty() && objects.members.iter().all(|it| it.owner_references().is_empty())
    };
    is_stripped || objects.cluster.finalizers().iter().any(|it| it == "orphan")
}

/// Whether the deletion of the cluster has yet to take members out of a source's cluster.
pub fn waits_for_etcd(objects: &Objects) -> bool {
    let cluster = &objects.cluster;
    let has_members_to_take_out = match objects.read_record() {
        Ok(Some(record)) => plan::foreign::holds_deletion(&record),
        // A namespace that is deleted takes the record and the Pods alike, and must not be held up.
        _ => {
            cluster.status.as_ref().is_some_and(|status| !status.foreign_members.is_empty())
                && objects.pods.iter().any(|pod| pod.metadata.deletion_timestamp.is_none())
        }
    };
    has_members_to_take_out && cluster.finalizers().iter().any(|it| it == names::FINALIZER) && !is_orphaning(objects)
}

/// Nothing is retained of a cluster that has gone back to its source, or never joined it: the source has all the data.
fn last_state_owners(objects: &Objects, record: &Record) -> Vec<OwnerReference> {
    let cluster = &*objects.cluster;
    let never_joined = !record.is_formed() && plan::foreign::Terms::of(&cluster.spec).is_some();
    if record.roster.is_empty() && (record.moving_in.is_some() || never_joined) {
        vec![owned::owner(cluster, false)]
    } else {
        state_owners(cluster, record)
    }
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
    if volume_owners(cluster, &sight.seen.record).is_empty() {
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

/// Makes the owners agree with the last word on `whenDeleted`, and lets the cluster go.
pub(super) async fn finalize(context: &Context, cluster: Arc<EtcdCluster>) -> Outcome {
    let kubernetes = &context.kubernetes;
    if !cluster.finalizers().iter().any(|finalizer| finalizer == names::FINALIZER) {
        return Ok(());
    }
    let cached = Objects::cached(&context.caches, cluster);
    let Some((objects, _)) = Objects::live(kubernetes, &context.caches, &cached, Reach::All).await? else {
        return Ok(());
    };
    let cluster = &*objects.cluster;
    if waits_for_etcd(&objects) {
        return Err(Failure::Stale);
    }
    if !is_orphaning(&objects) {
        unanchor(kubernetes, &objects).await?;
    }
    if readable::problem(cluster).is_none() {
        let record = objects.read_record().ok().flatten();
        if !is_orphaning(&objects) {
            let for_state =
                record.as_ref().map_or_else(|| last_volume_owners(cluster), |it| last_state_owners(&objects, it));
            let labels = owned::selector_text(&objects.key.name);
            for secret in kubernetes.list::<Secret, PartialObjectMeta<Secret>>(&objects.key.namespace, &labels).await? {
                // A Secret of the user's carries our labels if it began as a copy of one of ours.
                if !cluster.spec.tls.user_secrets().any(|name| name == secret.name_any()) {
                    set_owners(kubernetes, cluster, &secret, &for_state).await?;
                }
            }
            for volume in &objects.volumes {
                set_owners(kubernetes, cluster, &**volume, &last_volume_owners(cluster)).await?;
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

/// Leaves what was anchored to the garbage collector, since the record may be retained.
async fn unanchor(kubernetes: &Kubernetes, objects: &Objects) -> Outcome {
    let (cluster, key) = (&*objects.cluster, &objects.key);
    let owners = [owned::owner(cluster, true)];
    for member in objects.members.iter().filter(|it| is_anchored(&it.metadata)) {
        set_owners(kubernetes, cluster, &**member, &owners).await?;
    }
    let services = kubernetes.list::<Service, Service>(&key.namespace, &owned::selector_text(&key.name)).await?;
    for service in services.iter().filter(|it| is_anchored(&it.metadata)) {
        set_owners(kubernetes, cluster, service, &owners).await?;
    }
    Ok(())
}

fn is_anchored(meta: &ObjectMeta) -> bool {
    meta.owner_references.iter().flatten().any(|owner| owned::is_its_record(meta, owner))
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use plan::{Entry, Stage, foreign::Move};
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::*;
    use crate::watch::Key;

    fn object<K: DeserializeOwned>(name: &str, owners: &[(&str, &str)], mut rest: Value) -> Arc<K> {
        let owners =
            owners.iter().map(|(kind, name)| json!({"apiVersion": "v1", "kind": kind, "name": name, "uid": name}));
        rest["metadata"] = json!({
            "name": name,
            "labels": owned::selector("demo"),
            "ownerReferences": Vec::from_iter(owners),
            "finalizers": [names::FINALIZER],
        });
        Arc::new(serde_json::from_value(rest).unwrap())
    }

    /// With demo-0 beside a source, after the garbage collector has taken the cluster off that member's owners.
    fn deleted_in_mid_move(edit: impl FnOnce(&mut Record)) -> Objects {
        let mut record = Record { moving_in: Some(Move::default()), ..Record::blank(false) };
        record.roster.push(Entry::new("demo-0".into(), Stage::Revoked, Medium::Pvc, None));
        edit(&mut record);
        let status = json!({"foreignMembers": [{"name": "old-0", "memberID": "f0"}]});
        Objects {
            key: Key { namespace: "shop".into(), name: "demo".into() },
            cluster: object("demo", &[], json!({"spec": {}, "status": status})),
            record: Some(object("demo-state", &[], json!({"data": {names::RECORD_KEY: record.to_json()}}))),
            members: vec![object("demo-0", &[("ConfigMap", "demo-state")], json!({"spec": {"clusterName": "demo"}}))],
            pods: vec![object("demo-0", &[], json!({}))],
            volumes: Vec::new(),
            budget: None,
            recoveries: Vec::new(),
            signing_key: None,
            login: Default::default(),
        }
    }

    #[test]
    fn a_deletion_waits_only_while_it_has_members_to_take_out_of_a_source() {
        let moving = || deleted_in_mid_move(|_| ());
        let with_budget = |owners| Objects { budget: Some(object("demo", owners, json!({}))), ..moving() };
        #[rustfmt::skip]
        let cases = [
            ("in the background",      with_budget(&[("EtcdCluster", "demo")]),                 true),
            ("in the foreground",      moving(),                                                true),
            ("orphaning",              with_budget(&[]),                                        false),
            ("all have left",          deleted_in_mid_move(|it| it.roster.clear()),             false),
            ("the source has retired", deleted_in_mid_move(|it| it.moving_in = None),           false),
            ("the record is lost",     Objects { record: None, ..moving() },                    true),
            ("so is the namespace",    Objects { record: None, pods: Vec::new(), ..moving() },  false),
        ];
        for (story, objects, expected) in cases {
            assert_eq!(waits_for_etcd(&objects), expected, "{story}");
        }
    }

    #[test]
    fn the_garbage_collector_cannot_reach_a_volume_during_a_move() {
        let cluster: Arc<EtcdCluster> = object("demo", &[], json!({"spec": {"storage": {"whenDeleted": "Delete"}}}));
        let moving = Record { moving_in: Some(Move::default()), ..Record::blank(false) };
        assert!(volume_owners(&cluster, &moving).is_empty());
        assert_eq!(volume_owners(&cluster, &Record::blank(false)).len(), 1);
    }

    #[test]
    fn the_record_is_given_up_only_once_the_way_back_has_ended() {
        let is_retained = |edit: fn(&mut Record)| {
            let objects = deleted_in_mid_move(edit);
            last_state_owners(&objects, &objects.read_record().unwrap().unwrap()).is_empty()
        };
        assert!(is_retained(|_| ()) && is_retained(|it| it.moving_in = None));
        assert!(!is_retained(|it| it.roster.clear()));
    }
}
