//! Deleting an EtcdMember replaces the member.

use anyhow::{Result, ensure};
use api::{EtcdMember, Reason, condition::WAITING};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

use super::support::uids;
use crate::harness::{Ctx, Needs, Scenario, during};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("delete-member", successor_first).pods(4).takes(22),
        Scenario::new("delete-member-no-room", no_room).needs(Needs::Lab).any_version().pods(4).takes(40),
    ]
}

async fn successor_first(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let client = cluster.steady_client().await?;
    let (leader, followers) = cluster.roles().await?;
    let is_safe = || async {
        // Cheaper than asking etcd, and enough for as long as the member is in service.
        if cluster.serving().await?.contains(&leader) {
            return Ok(());
        }
        // Read in this order, a Pod that went before its member left etcd cannot be missed or imagined.
        let has_pod = uids::<Pod>(&cluster).await?.contains_key(&leader);
        let listed = cluster.member_list_in(&followers[0]).await?;
        ensure!(listed.iter().filter(|member| !member.is_learner).count() >= 3, "etcd lists {listed:?}");
        ensure!(has_pod || listed.iter().all(|member| member.name != leader), "{leader} lost its Pod while a voter");
        Ok(())
    };
    ctx.delete::<EtcdMember>(&leader).await?;
    during("three voters, each with its Pod", is_safe, cluster.ready_without(&leader)).await?;
    ctx.event(&leader, "LeadershipMoved").await?;
    ctx.gone::<Pod>(&leader).await?;
    ctx.gone::<PersistentVolumeClaim>(&leader).await?;
    cluster.verify_steady(client).await
}

/// Pod options that allow one member on each of the first `count` nodes, and none elsewhere.
pub fn seats(name: &str, count: usize) -> Value {
    let nodes: Vec<_> = (1..=count).map(|number| format!("node-{number}")).collect();
    let hostname = "kubernetes.io/hostname";
    let among = json!({"matchExpressions": [{"key": hostname, "operator": "In", "values": nodes}]});
    let apart = json!({"topologyKey": hostname, "labelSelector": {"matchLabels": {"seat": name}}});
    json!({
        "labels": {"seat": name},
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [among]}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]},
        },
    })
}

async fn no_room(ctx: Ctx) -> Result<()> {
    tokio::try_join!(one_of_three_goes_first(&ctx), a_lone_member_stays(&ctx)).map(drop)
}

async fn one_of_three_goes_first(ctx: &Ctx) -> Result<()> {
    let cluster = ctx.create("three", json!({"pod": seats("three", 3)})).await?;
    let member = cluster.ready().await?.remove(0);
    let client = cluster.steady_client().await?;
    ctx.delete::<EtcdMember>(&member).await?;
    cluster.ready_without(&member).await?;
    cluster.verify_steady(client).await
}

async fn a_lone_member_stays(ctx: &Ctx) -> Result<()> {
    let cluster = ctx.create("lone", json!({"replicas": 1, "pod": seats("lone", 1)})).await?;
    let member = cluster.ready().await?.remove(0);
    let (client, pod) = (cluster.steady_client().await?, cluster.pod_uid(&member).await?);
    let keeps_its_pod = || async {
        ensure!(uids::<Pod>(&cluster).await?.get(&member) == Some(&pod), "its Pod is gone");
        Ok(())
    };
    ctx.delete::<EtcdMember>(&member).await?;
    let waits = cluster.member_reports(&member, WAITING, "True", Reason::NoRoom);
    during("the only voter stays", keeps_its_pod, waits).await?;
    client.progress().await?;

    cluster.patch(json!({"pod": seats("lone", 2)})).await?;
    cluster.ready_without(&member).await?;
    cluster.verify_steady(client).await
}
