//! A change to the Pods reaches one member at a time, and stops at the first that it breaks.

use anyhow::{Context, Result, ensure};
use api::{
    EtcdMember, Medium, Reason,
    condition::{DEGRADED, READY},
};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;

use super::support::{expect, ids, uids};
use crate::harness::{Cluster, Conditions, Ctx, Scenario, during, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::on(Medium::Pvc, "roll", roll).any_version().takes(100),
        Scenario::on(Medium::Memory, "roll", roll).any_version().pods(4).takes(55),
    ]
}

async fn roll(ctx: Ctx, medium: Medium) -> Result<()> {
    let cluster = ctx.form(json!({"storage": {"medium": medium}})).await?;
    let (client, before) = (cluster.steady_client().await?, ids(&cluster).await?);

    stall(&cluster, medium).await?;
    client.progress().await?;

    // The correction comes with another change, and one member has an override to keep.
    let (leader, _) = cluster.roles().await?;
    cluster.patch_member(&leader, json!({"overrides": {"logLevel": "warn"}})).await?;
    let variable = json!({"name": "GOMAXPROCS", "value": "2"});
    cluster.patch(json!({"pod": {"env": [variable]}, "options": {"extraArgs": null}})).await?;
    // A PVC member is away while it restarts. A Memory member's successor comes before it goes.
    let least = if medium == Medium::Pvc { 2 } else { 3 };
    let enough_run = || async {
        let pods = cluster.owned::<Pod>().await?;
        let running = json!({"metadata": {"deletionTimestamp": null}, "status": {"phase": "Running"}});
        let count = pods.iter().filter(|pod| expect("", pod, running.clone()).is_ok()).count();
        ensure!(count >= least, "only {count} Pods run");
        Ok(())
    };
    let members = during("one member at a time", enough_run, cluster.ready()).await?;

    let mut canaries = Vec::new();
    for member in &members {
        let spec = ctx.get::<Pod>(member).await?.spec;
        expect(member, &spec, json!({"containers": [{"name": "etcd", "env": [variable]}]}))?;
        if expect(member, &spec, json!({"containers": [{"args": ["--log-level=warn"]}]})).is_ok() {
            canaries.push(member);
        }
    }
    ensure!(canaries.len() == 1, "{leader} had the override, and {canaries:?} have it");
    ctx.event(&cluster.name, "LeadershipMoved").await?;
    let after = ids(&cluster).await?;
    let is_right = match medium {
        Medium::Pvc => after == before,
        Medium::Memory => after.keys().all(|name| !before.contains_key(name)),
    };
    ensure!(is_right, "{before:x?} became {after:x?}");
    cluster.verify_steady(client).await
}

/// A flag that etcd refuses breaks one member: on a PVC a voter, in memory a successor.
async fn stall(cluster: &Cluster, medium: Medium) -> Result<()> {
    let (leader, _) = cluster.roles().await?;
    let mut pods = uids::<Pod>(cluster).await?;
    cluster.patch(json!({"options": {"extraArgs": ["--no-such-flag=1"]}})).await?;
    let broken = eventually("a member to break", || async {
        let members = cluster.members().await?;
        let broken = members.iter().find(|it| it.has(READY, "False", Reason::BadFlag).is_ok());
        broken.map(ResourceExt::name_any).context("none has")
    })
    .await?;
    cluster.reports(DEGRADED, "True", Reason::BadFlag).await?;
    let mut others = uids::<Pod>(cluster).await?;
    pods.remove(&broken);
    others.remove(&broken);
    ensure!(broken != leader && others == pods, "{broken} broke, {leader} led, and {pods:?} became {others:?}");
    if medium == Medium::Memory {
        return Ok(());
    }

    // With the bad spec in its new Pod, a second member would take the quorum for good.
    let (second, old) = pods.iter().find(|(name, _)| **name != leader).context("there is no other follower")?;
    cluster.ctx.delete::<Pod>(second).await?;
    eventually(&format!("{second} to come back as it was"), || async {
        let member = cluster.ctx.get::<EtcdMember>(second).await?;
        member.is(READY, "True")?;
        ensure!(member.status.and_then(|it| it.pod_uid).is_some_and(|uid| uid != *old), "it has its old Pod");
        Ok(())
    })
    .await
}
