//! Two clusters lose a member, and there is one slot for heals.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Reason, condition::WAITING, names};
use futures::future::{select_ok, try_join};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{api::DeleteParams, runtime::wait::await_condition};
use plan::Record;
use serde_json::json;
use tokio::time::timeout;

use super::second::Second;
use crate::harness::{Cluster, Conditions, Ctx, eventually};

const PATIENCE: Duration = Duration::from_secs(60);

pub async fn one_at_a_time(ctx: Ctx) -> Result<()> {
    let second = Second::new(&ctx);
    second.during(&[], lose_two(&ctx, &second)).await
}

async fn lose_two(ctx: &Ctx, second: &Second) -> Result<()> {
    let spec = json!({"className": second.class, "storage": {"medium": "Memory"}});
    let clusters = [ctx.create("a", spec.clone()).await?, ctx.create("b", spec).await?];
    let (mut writers, mut victims) = (Vec::new(), Vec::new());
    for cluster in &clusters {
        cluster.ready().await?;
        writers.push(cluster.writer().await?);
        victims.push(cluster.roles().await?.1.first().context("no follower")?.clone());
    }

    // The stop lines them up, so that without a cap both heals would begin in the same instant.
    second.set_brakes(json!({"stop": "true", "maxConcurrentHeals": "1"})).await?;
    for (cluster, victim) in clusters.iter().zip(&victims) {
        cluster.reports(api::condition::PROGRESSING, "False", Reason::DisruptionsStopped).await?;
        ctx.api::<Pod>().delete(victim, &DeleteParams::default().grace_period(0)).await?;
        cluster.member_reports(victim, WAITING, "True", Reason::DisruptionsStopped).await?;
    }
    let waits = |member: Option<&EtcdMember>| {
        member.is_some_and(|member| member.has(WAITING, "True", Reason::AwaitingHealSlot).is_ok())
    };
    let either = select_ok(victims.iter().map(|victim| Box::pin(await_condition(ctx.api(), victim, waits))));
    let one_waits = async { Ok(timeout(PATIENCE, either).await.context("neither said that it waits for a slot")??.0) };
    try_join(one_waits, second.set_brakes(json!({"stop": "false", "maxConcurrentHeals": "1"}))).await?;

    let mut heals = Vec::new();
    for ((cluster, victim), writer) in clusters.iter().zip(&victims).zip(writers) {
        cluster.ready_without(victim).await?;
        heals.push(eventually("the heal to be recorded", || heal_of(cluster)).await?);
        cluster.verify(writer).await?;
    }
    heals.sort();
    ensure!(heals[0].1 <= heals[1].0, "the heals overlapped: {heals:?}");
    Ok(())
}

/// When the cluster's first heal began and ended. The status has only whole seconds.
async fn heal_of(cluster: &Cluster) -> Result<(Timestamp, Timestamp)> {
    let data = cluster.ctx.get::<ConfigMap>(&names::record(&cluster.name)).await?.data.unwrap_or_default();
    let record = Record::from_json(data.get(names::RECORD_KEY).context("the record is empty")?);
    let record = record.map_err(|error| anyhow::anyhow!("{error}"))?;
    let heal = record.heals.first().context("there is none")?;
    Ok((heal.started_at, heal.finished_at.context("it has not ended")?))
}
