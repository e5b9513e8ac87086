//! Voters that are bunched. A label of the scenario's own says which nodes there are, so no other is disturbed.

use anyhow::{Context, Result, ensure};
use api::{Reason, condition::SPREAD, names};
use serde_json::json;

use super::{HOSTNAME, seating};
use crate::harness::{Cluster, Conditions, Ctx, eventually, kubectl};

async fn open(ctx: &Ctx, node: &'static str) -> Result<()> {
    let unlabel = format!("{}-", ctx.namespace);
    ctx.defer(async move { kubectl(&["label", "node", node, &unlabel]).await.map(drop) });
    kubectl(&["label", "node", node, &format!("{}=open", ctx.namespace)]).await.map(drop)
}

/// Waits until the cluster is ready on just these nodes, and says so of its spread.
async fn rests_on<const N: usize>(cluster: &Cluster, nodes: [&str; N], reason: Reason, words: &str) -> Result<()> {
    eventually(&format!("the voters to be on {nodes:?}"), || async {
        cluster.check_ready().await?;
        let mut seats: Vec<_> = seating(cluster).await?.into_values().collect();
        seats.sort();
        let said = cluster.get().await?.condition(SPREAD)?.clone();
        ensure!(
            seats == nodes && said.reason == reason.as_str() && said.message.contains(words),
            "{seats:?}, {said:?}"
        );
        Ok(())
    })
    .await
}

/// The Pods' own preferences would put every member on node-1.
pub(super) async fn against_the_scheduler(ctx: Ctx) -> Result<()> {
    let first = json!({"weight": 100, "preference": {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["node-1"]}]}});
    let nobody = json!({"matchLabels": {"app": "another"}});
    let pod = json!({
        "nodeSelector": {&ctx.namespace: "open"},
        "affinity": {"podAntiAffinity": {}, "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [first]}},
        "topologySpreadConstraints": [
            {"topologyKey": names::ZONE_LABEL, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": nobody},
        ],
    });
    open(&ctx, "node-1").await?;
    let cluster = ctx.form(json!({"pod": pod, "storage": {"medium": "Memory"}, "spread": {"after": "1s"}})).await?;
    let client = cluster.steady_client().await?;
    rests_on(&cluster, ["node-1"; 3], Reason::SharedNode, "no better node").await?;

    open(&ctx, "node-2").await?;
    rests_on(&cluster, ["node-1", "node-1", "node-2"], Reason::SharedNode, "no better node").await?;

    // The member on node-2 is the newest, and would go first if nodes did not count.
    cluster.patch(json!({"replicas": 2, "spread": {"enabled": false}})).await?;
    rests_on(&cluster, ["node-1", "node-2"], Reason::VotersSpread, "").await?;
    cluster.patch(json!({"replicas": 3})).await?;
    open(&ctx, "node-3").await?;
    rests_on(&cluster, ["node-1", "node-1", "node-2"], Reason::SharedNode, "spec.spread.enabled is false").await?;
    cluster.patch(json!({"spread": {"enabled": true}})).await?;
    rests_on(&cluster, ["node-1", "node-2", "node-3"], Reason::VotersSpread, "").await?;

    // With spreading as good as off, only the replacement itself can keep the voters apart.
    cluster.patch(json!({"spread": {"after": "1h"}})).await?;
    let seats = seating(&cluster).await?;
    let (victim, _) = seats.iter().find(|(_, node)| *node == "node-3").context("nobody is on node-3")?;
    ctx.delete::<api::EtcdMember>(victim).await?;
    cluster.ready_without(victim).await?;
    rests_on(&cluster, ["node-1", "node-2", "node-3"], Reason::VotersSpread, "").await?;
    ctx.event(&cluster.name, "Withdrawn").await?;
    cluster.verify_steady(client).await
}
