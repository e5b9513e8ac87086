//! `kubectl drain`, and an autoscaler. A drain closes a node to everyone, so several clusters share each.

use anyhow::{Context, Result, bail, ensure};
use api::{
    EtcdMember, Reason,
    condition::{AVAILABLE, DEGRADED, SPREAD},
    names,
};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{ResourceExt, api::EvictParams};
use serde_json::{Value, json};

use super::{HOSTNAME, node_of, seating};
use crate::{
    harness::{Cluster, Ctx, during, eventually, kubectl},
    scenarios::support::{ids, target, uids, untouched},
};

/// The last is alone in its zone.
const POOL: [&str; 4] = ["node-1", "node-2", "node-4", "node-3"];
const DOOM: &str = "ToBeDeletedByClusterAutoscaler";

async fn form(ctx: &Ctx, name: &str, nodes: &[&str], mut spec: Value) -> Result<Cluster> {
    let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": nodes}]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    spec["pod"] = json!({"affinity": {"nodeAffinity": required}});
    let cluster = ctx.create(name, spec).await?;
    cluster.ready().await?;
    Ok(cluster)
}

async fn cordon(ctx: &Ctx, node: &str) -> Result<()> {
    ctx.defer(uncordon(node.to_owned()));
    kubectl(&["cordon", node]).await.map(drop)
}

async fn uncordon(node: String) -> Result<()> {
    kubectl(&["uncordon", &node]).await.map(drop)
}

/// Of the Pods of one cluster, or of all.
async fn drain(ctx: &Ctx, node: &str, only: Option<&Cluster>, timeout: &str) -> Result<()> {
    ctx.defer(uncordon(node.to_owned()));
    let selector = only.map(|cluster| format!("{}={}", names::CLUSTER_LABEL, cluster.name)).unwrap_or_default();
    kubectl(&["drain", node, "--delete-emptydir-data", "--timeout", timeout, "--pod-selector", &selector])
        .await
        .map(drop)
}

/// As cluster-autoscaler does: a taint and no cordon, and evictions until the node is empty.
async fn scale_away(ctx: &Ctx, node: &str) -> Result<()> {
    ctx.defer(untaint(node.to_owned()));
    kubectl(&["taint", "node", node, &format!("{DOOM}=1:NoSchedule")]).await?;
    eventually(&format!("{node} to be empty"), || async {
        let mut pods = ctx.list::<Pod>("").await?;
        pods.retain(|pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.as_deref() == Some(node)));
        let mut answers = Vec::new();
        for pod in &pods {
            let answer = ctx.api::<Pod>().evict(&pod.name_any(), &EvictParams::default()).await;
            answers.push((pod.name_any(), answer.err().map(|error| error.to_string())));
        }
        ensure!(pods.is_empty(), "{answers:?}");
        Ok(())
    })
    .await
}

async fn untaint(node: String) -> Result<()> {
    if kubectl(&["get", "node", &node, "-o", "jsonpath={.spec.taints}"]).await?.contains(DOOM) {
        kubectl(&["taint", "node", &node, &format!("{DOOM}-")]).await?;
    }
    Ok(())
}

/// Waits until the cluster is whole again, while the node is still closed.
async fn whole_without(cluster: &Cluster, node: &str) -> Result<()> {
    eventually(&format!("{} to be whole without {node}", cluster.name), || async {
        cluster.check_ready().await?;
        let seating = seating(cluster).await?;
        ensure!(seating.values().all(|it| it != node), "{seating:?}");
        Ok(())
    })
    .await
}

pub(super) async fn every_node(ctx: Ctx) -> Result<()> {
    let (memory, local, roaming, lone) = tokio::try_join!(
        form(&ctx, "memory", &POOL, json!({"storage": {"medium": "Memory"}})),
        form(&ctx, "local", &POOL, json!({})),
        form(&ctx, "roaming", &POOL, json!({"storage": {"storageClassName": "roaming"}})),
        form(&ctx, "lone", &POOL, json!({"replicas": 1})),
    )?;
    let all = [&memory, &local, &roaming, &lone];
    let clients = try_join_all(all.map(Cluster::steady_client)).await?;
    let (roamers, volumes) = (ids(&roaming).await?, uids::<PersistentVolumeClaim>(&roaming).await?);

    let doomed = node_of(&lone, "lone-0").await?;
    scale_away(&ctx, &doomed).await?;
    try_join_all(all.map(|cluster| whole_without(cluster, &doomed))).await?;
    untaint(doomed).await?;

    // As an upgrade does, which waits for nothing but the drain.
    for node in POOL {
        drain(&ctx, node, None, "120s").await?;
        try_join_all(clients.iter().map(|client| client.progress())).await?;
        if node != POOL[3] {
            uncordon(node.into()).await?;
        }
    }
    try_join_all(all.map(|cluster| whole_without(cluster, POOL[3]))).await?;
    ensure!(ids(&roaming).await? == roamers, "a member that can follow its data was replaced");
    untouched::<PersistentVolumeClaim>(&roaming, &volumes).await?;

    // A whole zone is away, and comes back.
    local.patch(json!({"spread": {"after": "1s"}})).await?;
    local.reports(SPREAD, "False", Reason::SharedZone).await?;
    uncordon(POOL[3].into()).await?;
    local.reports(SPREAD, "True", Reason::VotersSpread).await?;
    try_join_all(all.into_iter().zip(clients).map(|(cluster, client)| cluster.verify_steady(client))).await?;
    ensure!(seating(&local).await?.values().any(|node| node == POOL[3]), "no voter went back");
    Ok(())
}

pub(super) async fn in_trouble(ctx: Ctx) -> Result<()> {
    let (crashing, frozen, cornered) = tokio::try_join!(
        form(&ctx, "crashing", &POOL, json!({"selfHeal": {"crashLoopRestarts": 1000}})),
        form(&ctx, "frozen", &POOL, json!({"storage": {"medium": "Memory"}, "selfHeal": {"unresponsiveAfter": "1h"}})),
        form(&ctx, "cornered", &["node-5"], json!({"replicas": 1})),
    )?;
    let in_turn = async {
        without_quorum(&frozen).await?;
        with_a_crash_loop(&crashing).await
    };
    tokio::try_join!(in_turn, without_room(&cornered)).map(drop)
}

async fn with_a_crash_loop(cluster: &Cluster) -> Result<()> {
    let client = cluster.steady_client().await?;
    let ((leader, _), pods) = (cluster.roles().await?, uids::<Pod>(cluster).await?);
    let node = node_of(cluster, &leader).await?;
    cordon(&cluster.ctx, &node).await?;
    cluster.ctx.event(&leader, "LeadershipMoved").await?;
    eventually("another leader", || async {
        ensure!(cluster.roles().await?.0 != leader, "{leader} leads");
        Ok(())
    })
    .await?;
    untouched::<Pod>(cluster, &pods).await.context("a cordon alone was to move nobody")?;

    let crashes = target(cluster, &leader).await?.keep_crashing().await?;
    cluster.reports(DEGRADED, "True", Reason::CrashLoop).await?;
    drain(&cluster.ctx, &node, Some(cluster), "60s").await?;
    crashes.end().await?;
    cluster.ready_without(&leader).await?;
    cluster.ctx.event(&leader, Reason::Draining).await?;
    cluster.verify_steady(client).await
}

async fn without_quorum(cluster: &Cluster) -> Result<()> {
    let writer = cluster.writer().await?;
    let ((survivor, followers), pods) = (cluster.roles().await?, uids::<Pod>(cluster).await?);
    let [first, second] = &followers[..] else { bail!("the followers are {followers:?}") };
    let freezes = (target(cluster, first).await?.freeze().await?, target(cluster, second).await?.freeze().await?);
    cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?;
    eventually("Kubernetes to see the outage", || async {
        let serving = cluster.serving().await?;
        ensure!(serving.is_empty(), "{serving:?} are ready");
        Ok(())
    })
    .await?;

    let node = node_of(cluster, &survivor).await?;
    let attempt = async { anyhow::Ok(drain(&cluster.ctx, &node, Some(cluster), "3s").await) };
    let Err(refusal) = during("no Pod goes", || untouched::<Pod>(cluster, &pods), attempt).await? else {
        bail!("the drain of a survivor finished");
    };
    ensure!(format!("{refusal:#}").contains("disruption budget"), "it failed for another reason: {refusal:#}");
    uncordon(node).await?;
    tokio::try_join!(freezes.0.end(), freezes.1.end())?;
    cluster.ready().await?;
    untouched::<Pod>(cluster, &pods).await?;
    cluster.verify(writer).await
}

async fn without_room(cluster: &Cluster) -> Result<()> {
    let (client, pods) = (cluster.steady_client().await?, uids::<Pod>(cluster).await?);
    cordon(&cluster.ctx, "node-5").await?;
    let said = cluster.reports(DEGRADED, "True", Reason::NoRoom).await?.message;
    ensure!(said.contains("cornered-1"), "it does not name the successor: {said}");
    ensure!(drain(&cluster.ctx, "node-5", Some(cluster), "3s").await.is_err(), "the only member was evicted");

    uncordon("node-5".into()).await?;
    cluster.ctx.gone::<EtcdMember>("cornered-1").await?;
    cluster.verify_steady(client).await?;
    untouched::<Pod>(cluster, &pods).await
}
