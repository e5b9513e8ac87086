//! The NetworkPolicy. It limits who reaches the members, and not whom they reach.

use std::collections::BTreeSet;

use api::{EtcdCluster, ExtraMetadata, names};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::ResourceExt;
use plan::foreign::Url;
use serde_json::{Value, json};

use crate::{
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    look::Sight,
    owned,
};

pub(super) async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let cluster = &*sight.objects.cluster;
    let (kubernetes, name) = (&context.kubernetes, cluster.name_any());
    let live = context.caches.policies.get(&cluster.namespace().unwrap_or_default(), &name);
    let live = live.filter(|policy| owned::is_ours(&policy.metadata, &name));
    let outcome = if cluster.spec.network_policy.enabled {
        let wanted = spec(cluster, &context.namespace, sight.seen.record.moving_in.iter().flat_map(|it| &it.hosts));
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

/// Whoever may be behind the peer hosts of an etcd that is being moved in. Its Pods' labels are not known.
fn guests<'a>(hosts: impl Iterator<Item = &'a String>, namespace: &str) -> Vec<Value> {
    let (mut namespaces, mut blocks) = (BTreeSet::new(), BTreeSet::new());
    for url in hosts.map(|host| Url { https: false, host: host.clone(), port: names::PEER_PORT }) {
        namespaces.extend(url.services(namespace).iter().map(|it| it.namespace.to_owned()));
        match url.address() {
            Some(address) => blocks.extend([format!("{address}/{}", if address.is_ipv4() { 32 } else { 128 })]),
            None if url.services(namespace).is_empty() => blocks.extend(["0.0.0.0/0".into(), "::/0".into()]),
            None => {}
        }
    }
    let of_namespace = |name| json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}});
    namespaces
        .into_iter()
        .map(of_namespace)
        .chain(blocks.iter().map(|cidr| json!({"ipBlock": {"cidr": cidr}})))
        .collect()
}

fn spec<'a>(cluster: &EtcdCluster, operator_namespace: &str, guest_hosts: impl Iterator<Item = &'a String>) -> Value {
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
        (json!(guests(guest_hosts, &cluster.namespace().unwrap_or_default())), &[names::PEER_PORT]),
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
        spec(&EtcdCluster::new("demo", spec_), "operators", [].iter())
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
    fn the_peers_of_a_source_are_admitted_by_their_namespace_or_their_address() {
        let block = |cidr: &str| json!({"ipBlock": {"cidr": cidr}});
        let bank = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "bank"}}});
        for (hosts, expected) in [
            (["old-0.peers.bank.svc.cluster.local", "old-1.peers.bank"], json!([bank])),
            (["192.0.2.1", "2001:db8::1"], json!([block("192.0.2.1/32"), block("2001:db8::1/128")])),
            (["a.etcd.example.com", "b.etcd.example.com"], json!([block("0.0.0.0/0"), block("::/0")])),
        ] {
            assert_eq!(json!(guests(hosts.map(String::from).iter(), "shop")), expected);
        }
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
