//! A member's Pod is deleted or evicted.

use anyhow::{Context, Result, ensure};
use api::{Medium, Reason, condition::WAITING};
use k8s_openapi::api::{
    core::v1::{PersistentVolumeClaim, Pod},
    policy::v1::PodDisruptionBudget,
};
use kube::api::{EvictParams, ObjectMeta};
use serde_json::json;

use super::support::{expect, ids, new_pod, uids, untouched};
use crate::harness::{Ctx, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::on(Medium::Pvc, "pod-loss", |ctx, _| same_member(ctx)).quick().takes(18),
        Scenario::on(Medium::Memory, "pod-loss", |ctx, _| new_member(ctx)).quick().any_version().takes(30),
        Scenario::new("budget", budget).any_version().takes(15),
    ]
}

async fn same_member(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    let claims = uids::<PersistentVolumeClaim>(&cluster).await?;
    let (leader, _) = cluster.roles().await?;
    let pod = cluster.pod_uid(&leader).await?;

    ctx.delete::<Pod>(&leader).await?;
    new_pod(&cluster, &leader, &pod).await?;
    ctx.event(&leader, "PodCreated").await?;
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    untouched::<PersistentVolumeClaim>(&cluster, &claims).await?;
    cluster.verify(writer).await
}

async fn new_member(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"storage": {"medium": "Memory"}})).await?;
    let writer = cluster.writer().await?;
    let (leader, followers) = cluster.roles().await?;
    ctx.delete::<Pod>(&leader).await?;
    cluster.ready_without(&leader).await?;
    ctx.event(&leader, Reason::PodLost).await?;
    cluster.check_membership().await?;

    // A backup tool brings a Pod back under its name, with another UID and an empty volume.
    let name = followers.first().context("no follower")?;
    cluster.patch_member(name, json!({"suspend": true})).await?;
    cluster.member_reports(name, WAITING, "True", Reason::Suspended).await?;
    let Pod { metadata, spec, .. } = ctx.get(name).await?;
    ctx.delete::<Pod>(name).await?;
    ctx.gone::<Pod>(name).await?;
    let metadata = ObjectMeta { uid: None, resource_version: None, managed_fields: None, ..metadata };
    ctx.api().create(&Default::default(), &Pod { metadata, spec, status: None }).await?;
    cluster.patch_member(name, json!({"suspend": false})).await?;
    cluster.ready_without(name).await?;
    ctx.event(name, Reason::PodLost).await?;
    cluster.verify(writer).await
}

async fn budget(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (writer, members) = (cluster.writer().await?, cluster.ready().await?);
    let (first, second, pods) = (&members[0], &members[1], ctx.api::<Pod>());
    let allows = async |count: i32| {
        let expected = json!({"disruptionsAllowed": count, "currentHealthy": 2 + count});
        eventually(&format!("the budget to allow {count}"), || async {
            expect("its status", ctx.get::<PodDisruptionBudget>("demo").await?.status, expected.clone())
        })
        .await
    };

    // Suspended, the first stays away for as long as the test needs.
    cluster.patch_member(first, json!({"suspend": true})).await?;
    cluster.member_reports(first, WAITING, "True", Reason::Suspended).await?;
    allows(1).await?;
    pods.evict(first, &EvictParams::default()).await?;
    ctx.gone::<Pod>(first).await?;
    allows(0).await?;
    let answer = pods.evict(second, &EvictParams::default()).await;
    let is_refused = matches!(&answer, Err(kube::Error::Api(status)) if status.message.contains("disruption budget"));
    ensure!(is_refused, "evicting a second voter gave {answer:?}");
    writer.progress().await?;

    cluster.patch_member(first, json!({"suspend": false})).await?;
    allows(1).await?;
    cluster.verify(writer).await
}
