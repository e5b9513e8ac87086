//! The clusters of `deploy/examples`: what a user gets without asking for anything.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Reason, condition::*, names};
use k8s_openapi::api::{
    core::v1::{Node, PersistentVolumeClaim, Pod, Service},
    policy::v1::PodDisruptionBudget,
};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::support::{examples, expect};
use crate::harness::{Cluster, Conditions, Ctx, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("example-demo", demo).quick().any_version().takes(12),
        Scenario::new("example-memory", memory).any_version().pods(5).takes(12),
    ]
}

async fn apply(ctx: &Ctx, name: &str) -> Result<Cluster> {
    ctx.kubectl(&["apply", "-f", &examples().join(format!("{name}.yaml")).to_string_lossy()]).await?;
    let cluster = ctx.cluster(name);
    cluster.ready().await?;
    Ok(cluster)
}

async fn demo(ctx: Ctx) -> Result<()> {
    let cluster = apply(&ctx, "demo").await?;
    let writer = cluster.writer().await?;
    eventually("the cluster's status", || status(&cluster)).await?;
    eventually("the columns", || columns(&cluster)).await?;
    eventually("the Services and the budget", || services(&cluster)).await?;
    pods(&cluster).await?;
    spread(&cluster).await?;
    ctx.event("demo", "Founding").await?;
    ctx.event("demo", "Formed").await?;
    cluster.verify(writer).await
}

async fn memory(ctx: Ctx) -> Result<()> {
    let cluster = apply(&ctx, "memory").await?;
    let writer = cluster.writer().await?;
    ensure!(cluster.owned::<PersistentVolumeClaim>().await?.is_empty(), "a Memory cluster has PVCs");
    for pod in cluster.owned::<Pod>().await? {
        expect("the Pod", pod.spec, json!({"volumes": [{"emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}}]}))?;
    }
    cluster.verify(writer).await
}

async fn status(cluster: &Cluster) -> Result<()> {
    let object = cluster.get().await?;
    object.has(AVAILABLE, "True", Reason::QuorumAvailable)?;
    object.is(PROGRESSING, "False")?;
    object.is(DEGRADED, "False")?;
    let in_etcd: Value = serde_json::from_str(&cluster.etcdctl(&["member", "list", "-w", "json"]).await?)?;
    let expected = json!({
        "observedGeneration": object.metadata.generation,
        "replicas": 3,
        "readyReplicas": 3,
        "leader": cluster.roles().await?.0,
        "clusterID": format!("{:x}", in_etcd["header"]["cluster_id"].as_u64().context("no cluster ID")?),
        "endpoint": format!("https://demo.{}.svc:2379", cluster.ctx.namespace),
    });
    expect("status", &object.status, expected)?;
    let selector = object.status.and_then(|status| status.selector).context("no selector")?;
    ensure!(cluster.ctx.list::<Pod>(&selector).await?.len() == 3, "{selector} does not select the Pods");
    Ok(())
}

async fn columns(cluster: &Cluster) -> Result<()> {
    let table = async |args: &[&str]| -> Result<Vec<String>> {
        let text = cluster.ctx.kubectl(args).await?;
        Ok(text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
    };
    let header = "NAME CLUSTER PHASE ROLE READY VERSION NODE RESTARTS AGE";
    let (narrow, wide) = (table(&["get", "etcdmembers"]).await?, table(&["get", "em", "-o", "wide"]).await?);
    ensure!(narrow.len() == 4 && narrow[0] == header, "{narrow:#?}");
    ensure!(wide.len() == 4 && wide[0] == format!("{header} MEMBER-ID MEDIUM DB-SIZE REASON"), "{wide:#?}");

    let (version, leader) = (cluster.get().await?.spec.version, cluster.roles().await?.0);
    for member in cluster.member_list().await? {
        let name = &member.name;
        let node = cluster.ctx.get::<Pod>(name).await?.spec.and_then(|spec| spec.node_name).unwrap_or_default();
        let role = if *name == leader { "Leader" } else { "Follower" };
        let start = format!("{name} demo Voter {role} True {version} {node} 0 ");
        let row = wide.iter().find(|row| row.starts_with(&start)).with_context(|| format!("no {start}in {wide:#?}"))?;
        let size = row.split_once(&format!(" {:x} PVC ", member.id)).map(|(_, rest)| rest);
        ensure!(size.is_some_and(|size| size.starts_with(|c: char| c.is_ascii_digit())), "{row}");
    }
    let clusters = table(&["get", "etcd"]).await?;
    ensure!(clusters.iter().any(|row| row.starts_with("demo 3 3 True Healthy")), "{clusters:#?}");
    Ok(())
}

async fn services(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    let client = json!({"type": "ClusterIP", "ports": [{"port": 2379}], "publishNotReadyAddresses": null});
    expect("the client Service", ctx.get::<Service>("demo").await?.spec, client)?;
    let peers = json!({"clusterIP": "None", "ports": [{"port": 2380}], "publishNotReadyAddresses": true});
    expect("the peer Service", ctx.get::<Service>("demo-peers").await?.spec, peers)?;
    let serving = cluster.serving().await?;
    ensure!(serving == cluster.member_names().await?, "the client Service has {serving:?}");
    let budget = json!({"spec": {"minAvailable": 2}, "status": {"currentHealthy": 3, "disruptionsAllowed": 1}});
    expect("the budget", ctx.get::<PodDisruptionBudget>("demo").await?, budget)
}

async fn pods(cluster: &Cluster) -> Result<()> {
    for name in cluster.member_names().await? {
        let labels = json!({"metadata": {"labels": {
            names::CLUSTER_LABEL: "demo",
            names::MEMBER_LABEL: name,
            names::MANAGED_BY_LABEL: names::MANAGER,
        }}});
        let (pod, claim) =
            (cluster.ctx.get::<Pod>(&name).await?, cluster.ctx.get::<PersistentVolumeClaim>(&name).await?);
        expect("the member", cluster.ctx.get::<EtcdMember>(&name).await?, labels.clone())?;
        expect("the Pod", &pod, labels.clone())?;
        expect("the PVC", &claim, labels)?;
        expect("the PVC", &claim.spec, json!({"resources": {"requests": {"storage": "8Gi"}}}))?;
        ensure!(claim.owner_references().is_empty(), "the garbage collector can reach the retained PVC {name}");

        let etcd = json!({"name": "etcd", "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}}});
        expect("the Pod", &pod.spec, json!({"containers": [etcd]}))?;
        let log = cluster.ctx.api::<Pod>().logs(&name, &Default::default()).await?;
        let compacts = r#""auto-compaction-mode":"periodic","auto-compaction-retention":"1h0m0s""#;
        ensure!(log.contains(compacts), "{name} did not start with hourly compaction");
    }
    Ok(())
}

/// Members take as many nodes as there are. The zone is a preference that the load on the nodes can outweigh.
async fn spread(cluster: &Cluster) -> Result<()> {
    let nodes = Api::<Node>::all(cluster.ctx.client.clone()).list(&Default::default()).await?;
    let usable = nodes.iter().filter(|node| json!(node.spec)["taints"].is_null()).count();
    let mut used = BTreeSet::new();
    for pod in cluster.owned::<Pod>().await? {
        let zones = json!({"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"});
        expect("the Pod", &pod.spec, json!({"topologySpreadConstraints": [zones]}))?;
        used.extend(pod.spec.and_then(|spec| spec.node_name));
    }
    ensure!(used.len() == usable.min(3), "three members are on {used:?}, of {usable} nodes");
    Ok(())
}
