//! One cluster's database fragments, fills with history, and then fills with keys.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use api::{Medium, Reason, condition::*};
use etcd_client::{Client, CompactionOptions};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{alarms, connect, doctor};
use crate::{
    harness::{Cluster, Conditions, Ctx, Writer, eventually},
    scenarios::support::{expect, uids, untouched},
};

const QUOTA: i64 = 16 << 20;
const VALUE: usize = 128 << 10;
const ANSWER: Duration = Duration::from_secs(10);

pub async fn run(ctx: Ctx) -> Result<()> {
    let (cluster, writer) = with_no_restart(ctx, Medium::Pvc).await?;
    keys(&cluster).await.context("with too many keys")?;
    cluster.verify(writer).await
}

pub async fn in_memory(ctx: Ctx) -> Result<()> {
    let (cluster, writer) = with_no_restart(ctx, Medium::Memory).await?;
    cluster.verify(writer).await
}

/// The room that running members can win back.
async fn with_no_restart(ctx: Ctx, medium: Medium) -> Result<(Cluster, Writer)> {
    let spec = json!({
        "storage": {"medium": medium},
        "options": {"quotaBackendBytes": "16Mi"},
        "maintenance": {"defrag": {"thresholdBytes": "2Mi"}},
        "maintenanceWindow": closed_window(),
    });
    let cluster = ctx.form(spec).await?;
    cluster.reports(WITHIN_QUOTA, "True", Reason::RoomLeft).await?;
    let (writer, pods) = (cluster.writer().await?, uids::<Pod>(&cluster).await?);

    fragments(&cluster).await.context("with a fragmented database")?;
    cluster.patch(json!({"maintenanceWindow": closed_window()})).await?;
    cluster.ready().await?;
    history(&cluster).await.context("with too much history")?;
    writer.progress().await?;
    untouched::<Pod>(&cluster, &pods).await?;
    Ok((cluster, writer))
}

/// It opens in twelve hours.
fn closed_window() -> Value {
    let start = jiff::Timestamp::now() + Duration::from_secs(12 * 3600);
    json!({"start": start.strftime("%H:%M").to_string(), "duration": "1h"})
}

async fn service(cluster: &Cluster) -> Result<Client> {
    cluster.client().await
}

async fn put(etcd: &mut Client, key: &str) -> Result<i64> {
    let reply = timeout(ANSWER, etcd.put(key, vec![b'x'; VALUE], None)).await??;
    Ok(reply.header().context("a reply has no header")?.revision())
}

/// Writes `key` of each serial, until etcd has no more room.
async fn fill(etcd: &mut Client, key: impl Fn(u32) -> String) -> Result<()> {
    for serial in 0..1000 {
        match put(etcd, &key(serial)).await {
            Ok(_) => {}
            Err(error) if format!("{error:#}").contains("database space exceeded") => return Ok(()),
            Err(error) => return Err(error),
        }
    }
    bail!("etcd took far more than its quota")
}

async fn all_below(cluster: &Cluster, bytes: i64) -> Result<()> {
    for member in cluster.member_names().await? {
        let size = timeout(ANSWER, connect(cluster, &member).await?.status()).await??.db_size();
        ensure!(size < bytes, "the database of {member} has {size} bytes");
    }
    Ok(())
}

/// The members in the order of their defragmentations, if each ended before the next began.
async fn one_at_a_time(cluster: &Cluster) -> Result<Vec<String>> {
    let mut events = cluster.ctx.events().await?;
    events.retain(|event| {
        let is_members = event.involved_object.kind.as_deref() == Some("EtcdMember");
        let is_step = event.type_.as_deref() == Some("Normal");
        is_members && is_step && event.reason.as_deref().is_some_and(|reason| reason.starts_with("Defragment"))
    });
    let told: Vec<_> = events.into_iter().filter_map(|it| it.involved_object.name.zip(it.reason)).collect();
    let is_whole = |pair: &[(String, String)]| matches!(pair, [began, ended] if began.0 == ended.0 && began.1 == "Defragmenting" && ended.1 == "Defragmented");
    ensure!(told.len() == 6 && told.chunks(2).all(is_whole), "the Events are {told:?}");
    Ok(told.into_iter().step_by(2).map(|(member, _)| member).collect())
}

async fn fragments(cluster: &Cluster) -> Result<()> {
    let (mut etcd, mut revision) = (service(cluster).await?, 0);
    for _ in 0..48 {
        revision = put(&mut etcd, "rewritten").await?;
    }
    etcd.compact(revision, Some(CompactionOptions::new().with_physical())).await?;
    let (_, followers) = cluster.roles().await?;
    cluster.member_reports(&followers[0], WAITING, "True", Reason::OutsideMaintenanceWindow).await?;
    ensure!(all_below(cluster, 4 << 20).await.is_err(), "the members shrank outside the window");

    let (client, (leader, _)) = (cluster.steady_client().await?, cluster.roles().await?);
    cluster.patch(json!({"maintenanceWindow": null})).await?;
    let order = eventually("three defragmentations", || one_at_a_time(cluster)).await?;
    ensure!(order.last() == Some(&leader), "{leader} led, and the order was {order:?}");
    cluster.verify_steady(client).await?;
    all_below(cluster, 2 << 20).await
}

async fn history(cluster: &Cluster) -> Result<()> {
    fill(&mut service(cluster).await?, |_| "rewritten".into()).await?;
    cluster.ctx.event(&cluster.name, "Compacting").await?;
    cluster.ctx.event(&cluster.name, "AlarmDisarmed").await?;
    cluster.ready().await?;
    cluster.reports(WITHIN_QUOTA, "True", Reason::RoomLeft).await?;
    ensure!(alarms(cluster).await?.is_empty(), "an alarm is left");
    all_below(cluster, QUOTA / 8 * 7).await
}

async fn keys(cluster: &Cluster) -> Result<()> {
    let (mut etcd, any_key) = (service(cluster).await?, |_: u32| format!("key/{}", fastrand::u64(..)));
    etcd.put("kept", "", None).await?;
    etcd.put("deleted", "", None).await?;
    for serial in 0..64 {
        put(&mut etcd, &any_key(serial)).await?;
    }
    // etcd tells its size only at each commit, so the rest goes slowly.
    eventually("the warning", || async {
        let mut etcd = etcd.clone();
        if etcd.status().await?.db_size() < QUOTA * 82 / 100 {
            for serial in 0..3 {
                put(&mut etcd, &any_key(serial)).await?;
            }
        }
        cluster.get().await?.has(WITHIN_QUOTA, "False", Reason::QuotaNearlyFull).map(drop)
    })
    .await?;
    cluster.ctx.event(&cluster.name, Reason::QuotaNearlyFull).await?;
    cluster.ready().await?;

    // The first alarm may leave just enough for a defragmentation to win.
    let said = eventually("the keys to fill the quota", || async {
        fill(&mut service(cluster).await?, any_key).await?;
        Ok(cluster.get().await?.has(DEGRADED, "True", Reason::QuotaTooSmall)?.message.clone())
    })
    .await?;
    ensure!(said.contains("raise spec.options.quotaBackendBytes"), "it says {said:?}");
    let finding = json!({"reason": Reason::NoSpaceAlarm, "waiting": {"reason": Reason::QuotaTooSmall}});
    expect("the diagnosis", doctor(cluster).await?, json!({"findings": [finding]}))?;

    ensure!(cluster.serving().await?.len() == 3, "a member has left the Service");
    let mut etcd = service(cluster).await?;
    ensure!(etcd.get("kept", None).await?.count() == 1, "a key is gone");
    ensure!(etcd.delete("deleted", None).await?.deleted() == 1, "no key was deleted");
    ensure!(alarms(cluster).await? == ["NOSPACE"], "the alarm was disarmed with no room");

    cluster.patch(json!({"options": {"quotaBackendBytes": "32Mi"}})).await?;
    cluster.ready().await?;
    cluster.reports(WITHIN_QUOTA, "True", Reason::RoomLeft).await?;
    let mut etcd = service(cluster).await?;
    ensure!(etcd.get("kept", None).await?.count() == 1, "a key is gone");
    put(&mut etcd, "afterwards").await.map(drop)
}
