//! The objects that are ours: their labels and owners, and keeping them as wanted without touching anyone else's.
//!
//! An object is made by a plain create, which cannot overwrite one that has the same name, and changed by a patch of
//! only what differs, which leaves alone what admission or other controllers added.

mod pruning;

use std::collections::BTreeMap;

use api::{EtcdCluster, ExtraMetadata, Reason, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt, core::ObjectMeta};
use plan::Hold;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::kubernetes::{Failure, Kubernetes, Namespaced, Outcome, Unchanged};

/// The keys that came from the spec, so that those which leave the spec leave the object.
const EXTRA_KEYS: &str = "etcd-operator.rs/extra-keys";

/// The labels that select a cluster's objects.
pub fn selector(cluster: &str) -> BTreeMap<String, String> {
    [(names::MANAGED_BY_LABEL, names::MANAGER), (names::CLUSTER_LABEL, cluster)]
        .map(|(k, v)| (k.into(), v.into()))
        .into()
}

pub fn selector_text(cluster: &str) -> String {
    selector(cluster).iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

pub fn is_ours(meta: &ObjectMeta, cluster: &str) -> bool {
    selector(cluster).iter().all(|(key, value)| meta.labels.as_ref().and_then(|labels| labels.get(key)) == Some(value))
}

/// The object is owned by an earlier EtcdCluster of this name, so the garbage collector is about to take it.
pub fn is_leftover(meta: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    let mut owners = meta.owner_references.iter().flatten();
    owners.any(|owner| {
        is_our_kind(owner) && owner.kind == "EtcdCluster" && Some(&owner.uid) != cluster.meta().uid.as_ref()
    })
}

/// The object has the cluster's labels, and is not an earlier cluster's.
pub fn belongs_to(meta: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    is_ours(meta, &cluster.name_any()) && !is_leftover(meta, cluster)
}

fn is_our_kind(owner: &OwnerReference) -> bool {
    owner.api_version.starts_with("etcd-operator.rs/")
}

/// Whether `owner` is the record of the object's cluster.
pub fn is_its_record(meta: &ObjectMeta, owner: &OwnerReference) -> bool {
    let cluster = meta.labels.as_ref().and_then(|labels| labels.get(names::CLUSTER_LABEL));
    owner.kind == "ConfigMap" && cluster.is_some_and(|cluster| owner.name == names::record(cluster))
}

/// Does not block the owner's deletion: a Pod on a dead node would make that hang.
pub fn owner<K: Resource<DynamicType = ()>>(object: &K, controller: bool) -> OwnerReference {
    OwnerReference {
        api_version: K::api_version(&()).into(),
        kind: K::kind(&()).into(),
        name: object.name_any(),
        uid: object.uid().unwrap_or_default(),
        controller: controller.then_some(true),
        block_owner_deletion: None,
    }
}

/// The metadata of one of the cluster's objects.
pub fn metadata(cluster: &EtcdCluster, name: &str, extra: &ExtraMetadata, owners: Vec<OwnerReference>) -> ObjectMeta {
    let is_free = |(key, _): &(String, String)| !key.starts_with("etcd-operator.rs/");
    let mut labels: BTreeMap<_, _> =
        [("name", "etcd"), ("instance", &cluster.name_any()), ("component", "database"), ("part-of", "etcd")]
            .map(|(key, value)| (format!("app.kubernetes.io/{key}"), value.to_owned()))
            .into();
    labels.extend(extra.labels.clone().into_iter().filter(is_free));
    labels.extend(selector(&cluster.name_any()));
    let mut annotations: BTreeMap<_, _> = extra.annotations.clone().into_iter().filter(is_free).collect();
    if *extra != ExtraMetadata::default() {
        let keys =
            json!({"labels": Vec::from_iter(extra.labels.keys()), "annotations": Vec::from_iter(annotations.keys())});
        annotations.insert(EXTRA_KEYS.into(), keys.to_string());
    }
    annotations.extend(pruning::guard(&owners));
    ObjectMeta {
        name: Some(name.into()),
        labels: Some(labels),
        annotations: Some(annotations),
        owner_references: Some(owners),
        ..ObjectMeta::default()
    }
}

/// The metadata of a member's EtcdMember, Pod or PVC.
pub fn member_metadata(
    cluster: &EtcdCluster,
    name: &str,
    extra: &ExtraMetadata,
    owners: Vec<OwnerReference>,
) -> ObjectMeta {
    let mut meta = metadata(cluster, name, extra, owners);
    meta.labels.get_or_insert_default().insert(names::MEMBER_LABEL.into(), name.into());
    meta
}

/// The owners that `live` should have, if they are not the ones it has. Other people's stay.
pub fn changed_owners(live: &ObjectMeta, wanted: &[OwnerReference]) -> Option<Vec<OwnerReference>> {
    let (ours, mut others): (Vec<_>, Vec<_>) =
        live.owner_references.iter().flatten().cloned().partition(|it| is_our_kind(it) || is_its_record(live, it));
    let same = ours.len() == wanted.len() && wanted.iter().all(|it| ours.iter().any(|has| has.uid == it.uid));
    others.extend_from_slice(wanted);
    (!same).then_some(others)
}

fn metadata_patch(live: &ObjectMeta, wanted: &ObjectMeta) -> Map<String, Value> {
    let earlier = live.annotations.as_ref().and_then(|all| all.get(EXTRA_KEYS));
    let earlier: Value = earlier.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let mut patch = Map::new();
    for (field, live, wanted) in
        [("labels", &live.labels, &wanted.labels), ("annotations", &live.annotations, &wanted.annotations)]
    {
        let get =
            |all: &Option<BTreeMap<String, String>>, key: &str| all.as_ref().and_then(|all| all.get(key).cloned());
        let once_ours = earlier[field].as_array().into_iter().flatten().filter_map(Value::as_str).chain([EXTRA_KEYS]);
        let keys = wanted.iter().flatten().map(|(key, _)| key.as_str()).chain(once_ours);
        let changes: Map<_, _> = keys
            .filter(|key| get(live, key) != get(wanted, key))
            .map(|key| (key.to_owned(), json!(get(wanted, key))))
            .collect();
        if !changes.is_empty() {
            patch.insert(field.into(), changes.into());
        }
    }
    if let Some(owners) = changed_owners(live, wanted.owner_references.as_deref().unwrap_or_default()) {
        patch.insert("ownerReferences".into(), json!(owners));
    }
    patch
}

/// Whether `live` has all that `wanted` says. It may have more: the API server fills in defaults.
fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| covers(&live[key], value)),
        (Value::Array(has), Value::Array(wants)) => {
            has.len() == wants.len() && has.iter().zip(wants).all(|(a, b)| covers(a, b))
        }
        _ => live == wanted,
    }
}

/// Makes the object. `body` is all of it but its metadata.
pub async fn create<K: Namespaced>(
    kubernetes: &Kubernetes,
    cluster: &EtcdCluster,
    meta: &ObjectMeta,
    mut body: Value,
) -> Outcome {
    let (namespace, name) = (cluster.namespace().unwrap_or_default(), meta.name.clone().unwrap_or_default());
    body["metadata"] = json!(meta);
    let outcome = kubernetes.create::<K>(&namespace, body).await;
    if matches!(outcome, Err(Failure::Stale))
        && let Some(found) = kubernetes.get_metadata::<K>(Some(&namespace), &name).await?
        && !is_ours(&found, &cluster.name_any())
    {
        let message = format!(
            "{} {name} exists and is not this cluster's; delete it, or give the cluster another name",
            K::kind(&())
        );
        return Err(Failure::Refused(Hold::new(Reason::NameTaken, message)));
    }
    outcome
}

/// Patches the object, if its metadata or its `body` is not as wanted.
pub async fn update<K: Namespaced + Serialize>(
    kubernetes: &Kubernetes,
    live: &K,
    meta: &ObjectMeta,
    body: Value,
) -> Outcome {
    let has_body = body.as_object().is_some_and(|fields| !fields.is_empty());
    let body_differs = has_body && !covers(&json!(live), &body);
    let metadata = metadata_patch(live.meta(), meta);
    if live.meta().deletion_timestamp.is_some() || (!body_differs && metadata.is_empty()) {
        return Ok(());
    }
    if metadata.contains_key("ownerReferences") {
        check_owner_stands(kubernetes, live.meta(), meta).await?;
    }
    let mut patch = if body_differs { body } else { json!({}) };
    patch["metadata"] = metadata.into();
    kubernetes.patch(live, None, Unchanged::Version, patch).await
}

/// An orphaning deletion strips the owners, and the cache may show that before it shows the deletion. Putting them back
/// would hand the object to the garbage collector.
async fn check_owner_stands(kubernetes: &Kubernetes, live: &ObjectMeta, wanted: &ObjectMeta) -> Outcome {
    let Some(owner) = wanted.owner_references.iter().flatten().find(|owner| owner.kind == "EtcdCluster") else {
        return Ok(());
    };
    let cluster = kubernetes.get_metadata::<EtcdCluster>(live.namespace.as_deref(), &owner.name).await?;
    let stands = cluster.is_some_and(|it| it.uid.as_ref() == Some(&owner.uid) && it.deletion_timestamp.is_none());
    if stands { Ok(()) } else { Err(Failure::Stale) }
}

pub async fn ensure<K: Namespaced + Serialize>(
    kubernetes: &Kubernetes,
    cluster: &EtcdCluster,
    live: Option<&K>,
    meta: &ObjectMeta,
    body: Value,
) -> Outcome {
    let outcome = match live {
        Some(live) => update(kubernetes, live, meta, body).await,
        None => create::<K>(kubernetes, cluster, meta, body).await,
    };
    // Our own last write has not reached the cache yet, and its arrival brings another pass.
    if matches!(outcome, Err(Failure::Stale)) { Ok(()) } else { outcome }
}

/// Puts our finalizer on the object, or takes it off.
pub async fn set_finalizer<K: Namespaced>(kubernetes: &Kubernetes, object: &K, wanted: bool) -> Outcome {
    let mut finalizers: Vec<_> =
        object.finalizers().iter().map(String::as_str).filter(|it| *it != names::FINALIZER).collect();
    if (finalizers.len() < object.finalizers().len()) == wanted {
        return Ok(());
    }
    finalizers.extend(wanted.then_some(names::FINALIZER));
    kubernetes.patch(object, None, Unchanged::Version, json!({"metadata": {"finalizers": finalizers}})).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_labels(labels: &[(&str, &str)]) -> ObjectMeta {
        let labels = labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let extra = ExtraMetadata { labels, ..ExtraMetadata::default() };
        metadata(&EtcdCluster::new("demo", Default::default()), "demo", &extra, Vec::new())
    }

    #[test]
    fn a_label_that_leaves_the_spec_leaves_the_object_and_other_peoples_stay() {
        let mut live = with_labels(&[("team", "a")]);
        live.labels.as_mut().unwrap().insert("injected".into(), "yes".into());
        assert_eq!(metadata_patch(&live, &with_labels(&[("team", "a")])), Map::new());
        let patch = Value::from(metadata_patch(&live, &with_labels(&[])));
        assert_eq!(patch, json!({"labels": {"team": null}, "annotations": {EXTRA_KEYS: null}}));
    }

    #[test]
    fn the_spec_cannot_replace_the_labels_that_we_select_by() {
        assert!(is_ours(&with_labels(&[(names::CLUSTER_LABEL, "other"), (names::MANAGED_BY_LABEL, "Helm")]), "demo"));
    }

    #[test]
    fn defaults_that_the_api_server_adds_are_no_difference() {
        let live = json!({"spec": {"ports": [{"port": 2379, "nodePort": 30001}], "clusterIP": "fd00::5"}});
        assert!(covers(&live, &json!({"spec": {"ports": [{"port": 2379}]}})));
        assert!(!covers(&live, &json!({"spec": {"ports": [{"port": 2380}]}})));
        assert!(!covers(&live, &json!({"spec": {"selector": {"a": "b"}}})));
    }
}
