//! What goes into a report. No Secret is among the kinds, and what cannot be read is left out with a warning.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use api::{EtcdCluster, EtcdMember, EtcdUser, names};
use futures::future::join_all;
use k8s_openapi::api::{
    core::v1::{ConfigMap, Event, Node, PersistentVolumeClaim, Pod, Service},
    discovery::v1::EndpointSlice,
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, LogParams},
};
use operator::survey::etcd_status;
use serde_json::{Value, json};

use super::redact::Redactor;
use crate::{
    doctor::Diagnosis,
    look::Look,
    output::{Document, Format},
    session::{Session, call},
    status,
};

const METRICS_DEADLINE: Duration = Duration::from_secs(10);

pub(super) struct Bundle {
    /// By path.
    pub files: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

/// A path, and what is to be there.
type Found<T> = (String, Result<T>);

pub(super) async fn collect(session: &Session, cluster: &str, tail: u32) -> Result<Bundle> {
    let look = Look::take(session, cluster).await?;
    let status = status::gather(&look).await;
    let (mut objects, logs, operators, metrics) = tokio::join!(
        objects(session, &look),
        member_logs(session, &look, tail),
        operator_logs(session, cluster, tail),
        metrics(&look),
    );
    // The objects say which values are private, so they go first. Without their files, the look's own copies do.
    let mut redactor = Redactor::default();
    redactor.redact(&mut json!([
        *look.survey.objects.cluster,
        look.survey.objects.pods.iter().map(|it| &**it).collect::<Vec<_>>()
    ]));
    objects.iter_mut().filter_map(|(_, found)| found.as_mut().ok()).for_each(|found| redactor.redact(found));
    let (diagnosis, json) = (Diagnosis::of(session, &status), Some(Format::Json));
    for (path, text) in [("status.json", status.render(json)?), ("doctor.json", diagnosis.render(json)?)] {
        objects.push((path.into(), Ok(serde_json::from_str(&text)?)));
    }
    let version = call("reading Kubernetes' version", session.client.apiserver_version()).await;
    let versions = version.map(|it| json!({"plugin": env!("CARGO_PKG_VERSION"), "kubernetes": it.git_version}));
    objects.push(("versions.json".into(), versions));

    let objects =
        objects.into_iter().map(|(path, found)| (path, found.map(|it| format!("{:#}\n", redactor.scrub_all(it)))));
    let texts = logs.into_iter().chain(operators).chain(metrics);
    let mut bundle = Bundle { files: BTreeMap::new(), warnings: status.warnings };
    for (path, found) in objects.chain(texts.map(|(path, found)| (path, found.map(|it| redactor.scrub(&it))))) {
        match found {
            Ok(text) => drop(bundle.files.insert(path, text)),
            Err(error) => bundle.warnings.push(format!("{path} is left out: {error:#}")),
        }
    }
    if !bundle.warnings.is_empty() {
        bundle.files.insert("warnings.txt".into(), redactor.scrub(&bundle.warnings.join("\n")));
    }
    Ok(bundle)
}

fn kind<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

async fn objects(session: &Session, look: &Look) -> Vec<Found<Value>> {
    let cluster = &look.survey.objects.key.name;
    let labelled = ListParams::default().labels(&format!("{}={cluster}", names::CLUSTER_LABEL));
    let named = |name: &str| ListParams::default().fields(&format!("metadata.name={name}"));
    let kinds = [
        (kind::<EtcdCluster>(), named(cluster)),
        (kind::<ConfigMap>(), named(&names::record(cluster))),
        (kind::<EtcdMember>(), ListParams::default()),
        (kind::<EtcdUser>(), ListParams::default()),
        (kind::<Event>(), ListParams::default()),
        (kind::<Pod>(), labelled.clone()),
        (kind::<PersistentVolumeClaim>(), labelled.clone()),
        (kind::<Service>(), labelled.clone()),
        (kind::<EndpointSlice>(), labelled.clone()),
        (kind::<PodDisruptionBudget>(), labelled.clone()),
        (kind::<NetworkPolicy>(), labelled),
    ];
    let is_the_clusters = |object: &DynamicObject| {
        let about = object.data["involvedObject"]["name"].as_str();
        about.is_none_or(|name| name == cluster || names::serial(cluster, name).is_some())
            && object.data["spec"]["clusterName"].as_str().is_none_or(|name| name == cluster)
    };
    let listing = kinds.iter().map(|(kind, params)| async move {
        let api = Api::<DynamicObject>::namespaced_with(session.client.clone(), &session.namespace, kind);
        let listed = call("listing them", api.list(params)).await;
        let found = listed.map(|list| json!(list.into_iter().filter(is_the_clusters).collect::<Vec<_>>()));
        (format!("objects/{}.json", kind.plural), found)
    });
    let mut found = join_all(listing).await;
    let mut hosts: Vec<_> = look.seen.members.iter().filter_map(|it| Some(&it.node.as_ref()?.name)).collect();
    hosts.sort();
    hosts.dedup();
    for name in hosts {
        let node = call("reading it", Api::<Node>::all(session.client.clone()).get(name)).await.map(|node| {
            let status = node.status.unwrap_or_default();
            let status = json!({"conditions": status.conditions, "allocatable": status.allocatable, "nodeInfo": status.node_info});
            json!({"metadata": {"name": name, "labels": node.metadata.labels}, "spec": node.spec, "status": status})
        });
        found.push((format!("objects/nodes/{name}.json"), node));
    }
    found
}

/// Of etcd alone: nobody knows what a sidecar logs.
async fn member_logs(session: &Session, look: &Look, tail: u32) -> Vec<Found<String>> {
    let runs = look.survey.objects.pods.iter().filter_map(|pod| Some((pod.name_any(), etcd_status(pod)?)));
    let runs = runs.flat_map(|(name, status)| {
        let present = status.state.as_ref().is_some_and(|state| state.waiting.is_none());
        let previous = status.last_state.as_ref().is_some_and(|state| state.terminated.is_some());
        [(present, false), (previous, true)].into_iter().filter(|run| run.0).map(move |run| (name.clone(), run.1))
    });
    let reading = runs.map(|(name, previous)| async move {
        let (container, tail_lines) = (Some(names::CONTAINER.into()), Some(tail.into()));
        let params = LogParams { container, previous, tail_lines, ..LogParams::default() };
        let log = call("reading it", session.api::<Pod>().logs(&name, &params)).await;
        (format!("logs/{name}{}.log", if previous { ".previous" } else { "" }), log)
    });
    join_all(reading).await
}

/// The operator serves other people's clusters too, so only the lines about this one are taken.
async fn operator_logs(session: &Session, cluster: &str, tail: u32) -> Vec<Found<String>> {
    let pods = Api::<Pod>::default_namespaced(session.client.clone());
    let params = ListParams::default().labels("app.kubernetes.io/name=etcd-operator");
    let listed = call("listing the operator's Pods", pods.list(&params)).await;
    let listed = listed.and_then(|it| Some(it.items).filter(|it| !it.is_empty()).context("the operator has no Pod"));
    let listed = match listed {
        Ok(listed) => listed,
        Err(error) => return vec![("logs/operator".into(), Err(error))],
    };
    let mut found = Vec::new();
    for pod in listed {
        let container = pod.spec.as_ref().and_then(|spec| spec.containers.first()).map(|it| it.name.clone());
        let (name, params) =
            (pod.name_any(), LogParams { container, tail_lines: Some(tail.into()), ..LogParams::default() });
        let log = call("reading it", pods.logs(&name, &params)).await;
        let ours = |log: String| {
            log.split_inclusive('\n').filter(|line| is_about(line, &session.namespace, cluster)).collect()
        };
        found.push((format!("logs/operator/{name}.log"), log.map(ours)));
    }
    found
}

fn is_about(line: &str, namespace: &str, cluster: &str) -> bool {
    let quoted = || line.split('"').skip(1).step_by(2);
    line.contains(&format!("namespace=\"{namespace}\""))
        && quoted().any(|word| word == cluster || names::serial(cluster, word).is_some())
}

async fn metrics(look: &Look) -> Vec<Found<String>> {
    let reading = look.tunnels.iter().map(|(name, tunnel)| async move {
        (format!("metrics/{name}.txt"), etcd::metrics(tunnel.ports.metrics, METRICS_DEADLINE).await)
    });
    join_all(reading).await
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_clusters_lines_are_taken_from_the_operators_log() {
        let cases = [
            (r#"INFO Adding demo-3 namespace="shop" cluster="demo""#, true),
            (r#"WARN no answer namespace="shop" name="demo-3""#, true),
            (r#"INFO Adding demo-3 namespace="shop-2" cluster="demo""#, false),
            (r#"INFO Adding demo-b-3 namespace="shop" cluster="demo-b""#, false),
        ];
        for (line, expected) in cases {
            assert_eq!(super::is_about(line, "shop", "demo"), expected, "{line}");
        }
    }
}
