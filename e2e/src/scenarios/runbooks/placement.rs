//! Members in the wrong place, and two that disagree.

use anyhow::{Context, Result, ensure};
use api::{Reason, condition::*};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::{Drill, Walk, desk::Desk, stage::one};
use crate::{
    harness::{Cluster, Needs, kubectl},
    scenarios::maintenance::corruption::{all_are_sound, alter, plant},
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("moverefused", 18, move_refused),
        Drill::new("sharednode", 22, shared_node),
        Drill::new("nohashmajority", 28, no_hash_majority),
    ];
    Walk { name: "runbook-placement", needs: Needs::Lab, pods: 3, drills }
}

/// A node that has none of the cluster's Pods.
pub async fn free_node(cluster: &Cluster) -> Result<String> {
    let taken = Vec::from_iter(cluster.owned::<Pod>().await?.into_iter().filter_map(|pod| pod.spec?.node_name));
    (1..=5).map(|number| format!("node-{number}")).find(|node| !taken.contains(node)).context("every node has a member")
}

async fn move_refused(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(one()).await?;
    let node = free_node(&cluster).await?;
    cluster.patch_member(&member, json!({"moveToNode": "nowhere"})).await?;
    let symptom = cluster.member_reports(&member, WAITING, "True", Reason::MoveRefused).await?;
    desk.set("NODE", &node);
    desk.follow(&symptom, "there is no node nowhere").await?;
    let successor = cluster.member_status(&cluster.ready().await?.remove(0)).await?;
    ensure!(successor.node.as_ref() == Some(&node), "the successor is on {:?}, not on {node}", successor.node);
    Ok(())
}

/// A label of the scenario's own says which nodes there are, so no other is disturbed.
async fn shared_node(desk: &Desk) -> Result<()> {
    let pool = &desk.ctx.namespace;
    let (label, unlabel) = (format!("{pool}=open"), format!("{pool}-"));
    desk.ctx.defer(async move { kubectl(&["label", "node", "node-1", "node-2", &unlabel]).await.map(drop) });
    kubectl(&["label", "node", "node-1", &label]).await?;
    let spec = json!({
        "replicas": 2,
        "storage": {"medium": "Memory"},
        "pod": {"nodeSelector": {pool: "open"}},
        "spread": {"enabled": false, "after": "1s"},
    });
    let symptom = desk.cluster(spec).await?.reports(SPREAD, "False", Reason::SharedNode).await?;
    desk.set("NODE", "node-2");
    desk.set("LABEL", label);
    desk.follow(&symptom, "share node node-1").await
}

/// The leader has the wrong data, so a successor would copy that.
async fn no_hash_majority(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(json!({"replicas": 2, "maintenance": {"hashCheckInterval": "2s"}})).await?;
    plant(&cluster).await?;
    let (wrong, mut followers) = cluster.roles().await?;
    let sound = followers.pop().context("there is no follower")?;
    alter(&cluster, &wrong, b'W').await?;
    for (variable, member) in [("MEMBER", &wrong), ("OTHER", &sound), ("WRONG", &wrong), ("TRUSTED", &sound)] {
        desk.set(variable, member);
    }
    desk.follow(&cluster.reports(DEGRADED, "True", Reason::NoHashMajority).await?, "\n-W").await?;
    all_are_sound(&cluster).await
}
