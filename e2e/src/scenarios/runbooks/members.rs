//! One member of three is in trouble.

use anyhow::{Context, Result};
use api::{Reason, condition::*};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::{Drill, Walk, desk::Desk, placement::free_node};
use crate::{
    harness::Needs,
    scenarios::{
        heal::pods::release,
        maintenance::corruption::{all_are_sound, alter, plant},
        support::{request, target},
    },
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("crashloop", 22, crash_loop),
        Drill::new("nodelost", 14, pod_stuck),
        Drill::new("slow", 22, slow),
        Drill::new("datadiverged", 18, data_diverged),
        Drill::new("wouldlosequorum", 14, would_lose_quorum),
        Drill::new("memberdown", 10, member_down),
    ];
    Walk { name: "runbook-members", needs: Needs::Lab, pods: 3, drills }
}

async fn crash_loop(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.follower(json!({})).await?;
    let _crashes = target(&cluster, &member).await?.keep_crashing().await?;
    desk.follow(&cluster.member_reports(&member, READY, "False", Reason::CrashLoop).await?, "exitCode").await
}

async fn pod_stuck(desk: &Desk) -> Result<()> {
    let ((cluster, member), ctx) = (desk.follower(json!({})).await?, &desk.ctx);
    ctx.defer(release(ctx.clone(), member.clone()));
    ctx.patch::<Pod>(&member, json!({"metadata": {"finalizers": ["lab.test/stuck"]}})).await?;
    ctx.delete::<Pod>(&member).await?;
    desk.follow(&cluster.member_reports(&member, READY, "False", Reason::PodStuck).await?, "lab.test/stuck").await?;
    release(ctx.clone(), member).await
}

async fn slow(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.follower(json!({})).await?;
    let writer = cluster.writer().await?;
    let _starving = target(&cluster, &member).await?.starve_disk(4 << 10)?;
    desk.set("NODE", free_node(&cluster).await?);
    desk.follow(&cluster.member_reports(&member, READY, "False", Reason::Slow).await?, r#""level":"warn""#).await?;
    cluster.verify(writer).await
}

async fn data_diverged(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.follower(json!({})).await?;
    plant(&cluster).await?;
    cluster.patch(json!({"selfHeal": {"enabled": false}, "maintenance": {"hashCheckInterval": "2s"}})).await?;
    cluster.ready().await?;
    alter(&cluster, &member, b'A').await?;
    let symptom = cluster.member_reports(&member, READY, "False", Reason::DataDiverged).await?;
    desk.follow(&symptom, "spec.selfHeal.enabled is false").await?;
    cluster.patch(json!({"selfHeal": null, "maintenance": null})).await?;
    all_are_sound(&cluster).await
}

async fn would_lose_quorum(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.follower(json!({})).await?;
    let other = cluster.roles().await?.1.into_iter().find(|it| *it != member).context("there is one follower")?;
    cluster.patch_member(&other, json!({"paused": true})).await?;
    cluster.member_reports(&other, READY, "False", Reason::Paused).await?;
    cluster.patch_member(&member, json!({"defragRequestedAt": "1"})).await?;
    let symptom = cluster.member_reports(&member, WAITING, "True", Reason::WouldLoseQuorum).await?;
    desk.set("OTHER", &other);
    desk.follow(&symptom, &format!("resume {other}")).await?;
    request(&cluster, &member, "defrag", json!({"state": "Done"})).await.map(drop)
}

async fn member_down(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.follower(json!({})).await?;
    cluster.patch_member(&member, json!({"suspend": true})).await?;
    cluster.member_reports(&member, WAITING, "True", Reason::Suspended).await?;
    desk.ctx.delete::<Pod>(&member).await?;
    cluster.reports(DEGRADED, "True", Reason::PodLost).await?;
    desk.diagnose_alert("spec.suspend of the EtcdMember is true").await?;
    desk.fix().await?;
    desk.check().await
}
