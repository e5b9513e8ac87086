//! Making a whole object of a few fields.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

pub const API_VERSION: &str = "etcd-operator.rs/v1beta1";

/// The smallest object that has `fragment` at `place`, such as `EtcdCluster` or `EtcdSnapshot.spec`. The fragment is
/// read as a merge patch.
pub fn complete(place: &str, fragment: Value) -> Result<Value> {
    ensure!(fragment.is_object() || fragment.is_array(), "{fragment} has no fields");
    let mut path = place.split('.');
    let kind = path.next().unwrap_or_default();
    let (version, needed) = needed(kind)?;
    let mut object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "demo"}});
    merge(&mut object, path.rev().fold(fragment, |inner, field| json!({field: inner})));
    for (parent, field, value) in needed {
        if let Some(parent) = object.pointer_mut(parent).and_then(Value::as_object_mut) {
            parent.entry(field).or_insert(value);
        }
    }
    Ok(object)
}

/// A field that must be set if its parent is: the parent, the name, and a value that will do.
type Needed = (&'static str, &'static str, Value);

fn needed(kind: &str) -> Result<(&'static str, Vec<Needed>)> {
    let spec = ("", "spec", json!({}));
    let cluster = ("/spec", "clusterName", json!("demo"));
    let location = ("/spec", "location", json!({"pvc": {"claimName": "demo-backups"}}));
    let source = ("/spec/bootstrap/join", "endpoints", json!(["http://etcd:2379"]));
    let restricted = json!({
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": true,
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    Ok(match kind {
        "EtcdCluster" => (API_VERSION, vec![spec, source]),
        "EtcdMember" | "EtcdRecovery" | "EtcdUser" => (API_VERSION, vec![spec, cluster]),
        "EtcdSnapshot" => (API_VERSION, vec![spec, cluster, location]),
        "EtcdSnapshotSchedule" => (API_VERSION, vec![spec, cluster, location, ("/spec", "schedule", json!("@daily"))]),
        "Service" => ("v1", vec![spec, ("/spec", "ports", json!([{"port": 2379}]))]),
        "Pod" => ("v1", vec![("/spec/containers/0", "securityContext", restricted)]),
        "ConfigMap" | "Secret" => ("v1", Vec::new()),
        _ => bail!(
            "a fragment of {kind:?} cannot be completed: write the whole manifest, or add the kind to {}",
            file!()
        ),
    })
}

fn merge(target: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else {
        *target = patch;
        return;
    };
    let mut merged = target.as_object().cloned().unwrap_or_default();
    for (name, value) in fields {
        if value.is_null() {
            merged.remove(&name);
        } else {
            merge(merged.entry(name).or_insert(Value::Null), value);
        }
    }
    *target = Value::Object(merged);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_gets_what_it_needs_and_keeps_what_it_says() {
        let volume = json!({"pvc": {"claimName": "demo-backups"}});
        #[rustfmt::skip]
        let cases = [
            ("EtcdCluster",          json!({"metadata": {"finalizers": null}}), json!({})),
            ("EtcdCluster",          json!({"spec": {"typo": 1, "gone": null}}), json!({"typo": 1})),
            ("EtcdCluster.spec.tls", json!({"caOverlap": "0s"}),                 json!({"tls": {"caOverlap": "0s"}})),
            ("EtcdSnapshot.spec",    json!({"prefix": "a"}),                     json!({"clusterName": "demo", "location": volume, "prefix": "a"})),
            ("EtcdSnapshot.spec",    json!({"location": {"s3": {}}}),            json!({"clusterName": "demo", "location": {"s3": {}}})),
        ];
        for (place, fragment, spec) in cases {
            let object = complete(place, fragment).unwrap();
            assert_eq!((&object["spec"], &object["metadata"]), (&spec, &json!({"name": "demo"})), "{place}");
        }
        assert!(complete("Deployment.spec", json!({})).is_err() && complete("EtcdCluster", json!("text")).is_err());
    }
}
