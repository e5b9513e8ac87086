//! `spec.moveToNode`.

use anyhow::{Context, Result, ensure};
use api::{Reason, RequestState, condition::WAITING, names};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::{HOSTNAME, node_of, seating};
use crate::{
    harness::{Cluster, Ctx, eventually},
    scenarios::support::{expect, new_pod, newcomer, uids, untouched},
};

async fn answered(cluster: &Cluster, member: &str, node: &str, state: RequestState, words: &str) -> Result<()> {
    cluster.patch_member(member, json!({"moveToNode": node})).await?;
    eventually(&format!("the move to {node} to be {state:?}: {words}"), || async {
        let answer = cluster.member_status(member).await?.requests.move_to_node.context("there is no answer")?;
        let has_words = answer.message.as_ref().is_some_and(|message| message.contains(words));
        ensure!(answer.value == node && answer.state == state && has_words, "{answer:?}");
        Ok(())
    })
    .await
}

pub(super) async fn to_a_node(ctx: Ctx) -> Result<()> {
    let apart = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {names::CLUSTER_LABEL: "demo"}}});
    let pod = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}});
    let cluster = ctx.form(json!({"pod": pod})).await?;
    let client = cluster.steady_client().await?;
    let ((leader, followers), seats) = (cluster.roles().await?, seating(&cluster).await?);
    let pods = uids::<Pod>(&cluster).await?;

    answered(&cluster, &leader, &seats[&leader], RequestState::Done, "it is on").await?;
    let refusals = [
        ("nowhere", "there is no node nowhere"),
        ("system", "has the taint lab.test/system"),
        (&seats[&followers[0]], "anti-affinity"),
    ];
    for (node, words) in refusals {
        answered(&cluster, &leader, node, RequestState::Waiting, words).await?;
        cluster.member_reports(&leader, WAITING, "True", Reason::MoveRefused).await?;
    }
    let members = cluster.ready().await?;
    untouched::<Pod>(&cluster, &pods).await?;

    let mut nodes = (1..=5).map(|number| format!("node-{number}"));
    let spare = nodes.find(|node| seats.values().all(|it| it != node)).context("no node is spare")?;
    cluster.patch_member(&leader, json!({"moveToNode": spare})).await?;
    let successor = newcomer(&cluster, &members).await?;
    cluster.ready_without(&leader).await?;
    ctx.event(&leader, Reason::Moving).await?;
    ensure!(node_of(&cluster, &successor).await? == spare, "{successor} is not on {spare}");

    let pinned = cluster.pod_uid(&successor).await?;
    ctx.delete::<Pod>(&successor).await?;
    new_pod(&cluster, &successor, &pinned).await?;
    expect("the next Pod", ctx.get::<Pod>(&successor).await?, json!({"spec": {"affinity": {"nodeAffinity": null}}}))?;
    cluster.verify_steady(client).await
}
