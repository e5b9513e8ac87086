//! The NetworkPolicy. It limits who reaches the members, and not whom they reach.

use api::{EtcdCluster, ExtraMetadata, names};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    owned,
};

pub(super) async fn sync(context: &Context, cluster: &EtcdCluster) -> Outcome {
    let (kubernetes, name) = (&context.kubernetes, cluster.name_any());
    let live = context.caches.policies.get(&cluster.namespace().unwrap_or_default(), &name);
    let live = live.filter(|policy| owned::is_ours(&policy.metadata, &name));
    let outcome = if cluster.spec.network_policy.enabled {
        let wanted = spec(cluster, &context.namespace);
        // What a selector has beyond the wanted changes whom it admits, so here more is not as good as equal.
        match live.as_deref().and_then(|live| Some((live, correction(live, &wanted)?))) {
            Some((live, spec)) => kubernetes.patch(live, None, Unchanged::Version, json!({"spec": spec})).await,
            None => {
                let meta =
                    owned::metadata(cluster, &name, &ExtraMetadata::default(), vec![owned::owner(cluster, true)]);
                owned::ensure(kubernetes, cluster, live.as_deref(), &meta, json!({"spec": wanted})).await
            }
        }
    } else if let Some(live) = live.filter(|live| live.metadata.deletion_timestamp.is_none()) {
        kubernetes.delete(&*live, None).await
    } else {
        Ok(())
    };
    // The cache lags behind our own last write, whose arrival brings another pass.
    if matches!(outcome, Err(Failure::Stale)) { Ok(()) } else { outcome }
}

fn spec(cluster: &EtcdCluster, operator_namespace: &str) -> Value {
    let (name, options) = (cluster.name_any(), &cluster.spec.network_policy);
    let members = json!({"matchLabels": owned::selector(&name)});
    let operator = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": operator_namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": names::MANAGER}},
    });
    let jobs = json!({"podSelector": {"matchLabels": {names::JOB_LABEL: name}}});
    let rules = [
        (json!([{"podSelector": members}]), &[names::CLIENT_PORT, names::PEER_PORT][..]),
        // At the peer port, the operator only reads which certificate is served.
        (json!([operator]), &[names::CLIENT_PORT, names::PEER_PORT, names::METRICS_PORT]),
        (json!([jobs]), &[names::CLIENT_PORT]),
        (json!(options.clients), &[names::CLIENT_PORT]),
        (json!(options.monitoring), &[names::METRICS_PORT]),
    ];
    // A rule with no source would admit everyone.
    let rules = rules.into_iter().filter(|(from, _)| *from != json!([])).map(|(from, ports)| {
        json!({"from": from, "ports": Vec::from_iter(ports.iter().map(|port| json!({"port": port, "protocol": "TCP"})))})
    });
    let mut spec = json!({"podSelector": members, "policyTypes": ["Ingress"], "ingress": Vec::from_iter(rules)});
    drop_empty(&mut spec);
    spec
}

/// The API server does not keep these, so they would differ for ever. An empty selector means all, and is kept.
fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, it| *it != json!([]) && (key != "matchLabels" || *it != json!({})));
            fields.values_mut().for_each(drop_empty);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        _ => {}
    }
}

/// The merge patch that makes the policy's spec exactly `wanted`, if it is not.
fn correction(live: &NetworkPolicy, wanted: &Value) -> Option<Value> {
    fn replacing(has: &Value, wanted: &Value) -> Value {
        let (Value::Object(has), Value::Object(wanted)) = (has, wanted) else { return wanted.clone() };
        let gone = has.keys().filter(|key| !wanted.contains_key(*key)).map(|key| (key.clone(), Value::Null));
        let kept = wanted.iter().map(|(key, it)| (key.clone(), replacing(has.get(key).unwrap_or(&Value::Null), it)));
        Value::Object(gone.chain(kept).collect())
    }
    let has = json!(live.spec);
    (has != *wanted).then(|| replacing(&has, wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(options: Value) -> Value {
        let spec_ = serde_json::from_value(json!({"networkPolicy": options})).unwrap();
        spec(&EtcdCluster::new("demo", spec_), "operators")
    }

    fn stored(spec: &Value) -> NetworkPolicy {
        serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap()
    }

    #[test]
    fn an_empty_list_admits_nobody_and_an_empty_selector_everybody() {
        let rules = |options| wanted(options)["ingress"].as_array().unwrap().clone();
        assert!(rules(json!({"clients": []})).iter().all(|rule| rule["from"][0].is_object()));
        let open = rules(json!({"monitoring": [{"namespaceSelector": {"matchLabels": {}, "matchExpressions": []}}]}));
        let expected = json!({"from": [{"namespaceSelector": {}}], "ports": [{"port": 2381, "protocol": "TCP"}]});
        assert_eq!(open.last(), Some(&expected));
    }

    #[test]
    fn a_label_too_many_is_a_difference() {
        let clients = |labels| wanted(json!({"clients": [{"podSelector": {"matchLabels": labels}}]}));
        let (one, two) = (clients(json!({"a": "1"})), clients(json!({"a": "1", "b": "2"})));
        assert_eq!(correction(&stored(&one), &one), None);
        assert_eq!(correction(&stored(&two), &one), Some(one.clone()));

        let mut narrowed = one.clone();
        narrowed["podSelector"]["matchLabels"]["never"] = json!("matches");
        let patch = correction(&stored(&narrowed), &one).unwrap();
        assert_eq!(patch["podSelector"]["matchLabels"].get("never"), Some(&Value::Null));
    }
}
