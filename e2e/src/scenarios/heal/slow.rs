//! Members that are slow or out of sight, and not dead: named, and neither restarted nor replaced.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use api::{
    EtcdMember, Medium, Reason,
    condition::{AVAILABLE, READY},
};
use etcd_client::{Txn, TxnOp};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ListParams};
use serde_json::json;
use tokio::time::sleep;

use super::{
    expect::{Footprint, PAST_THE_TIMER, names_runbook, outlast},
    trial::{Trial, address, on_both},
};
use crate::{
    faults::{self, Fault},
    harness::{Conditions, Ctx, Needs, OPERATOR, Scenario},
};

const REVISIONS: usize = 60_000;

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("slow-loading", loading, |it| it.quick().takes(40)),
        on_both("slow-large-database", large_database, |it| it.pods(5).any_version().takes(70)),
        on_both("slow-cpu", starved_cpu, |it| it.any_version().takes(55)),
        vec![Scenario::new("slow-disk", starved_disk).needs(Needs::Lab).quick().takes(40)],
        vec![Scenario::new("slow-defragmentation-pvc", defragmenting_a_slow_disk).needs(Needs::Lab)],
        vec![
            Scenario::new("slow-defragmentation-memory", defragmenting_beside_a_backup).needs(Needs::Lab).any_version(),
        ],
        vec![Scenario::new("slow-dns-down", dns_down).needs(Needs::WholeLab).takes(40)],
        on_both("heal-operator-cut-off", operator_cut_off, |it| it.any_version().quick().takes(45)),
    ];
    groups.into_iter().flatten().collect()
}

/// A cluster that would heal a dead member within seconds, its footprint, and a follower.
async fn start(ctx: &Ctx, medium: Medium) -> Result<(Trial, Footprint, String)> {
    let trial = Trial::start(ctx, medium, json!({})).await?;
    trial.be_hasty().await?;
    let (before, follower) = (trial.footprint().await?, trial.follower().await?);
    Ok((trial, before, follower))
}

async fn recovers(trial: Trial, before: &Footprint, member: &str, restarts: i32) -> Result<()> {
    trial.ready().await?;
    trial.untouched_since(before).await?;
    let seen = trial.restarts(member).await?;
    ensure!(seen == restarts, "{member} has restarted {seen} times, not {restarts}");
    trial.finish().await
}

/// A starved member is in step at one look and behind at the next, so its condition need not hold still.
async fn is_borne(trial: &Trial, member: &str, timer: Duration) -> Result<()> {
    names_runbook(&trial.diagnosed(member, Reason::Slow).await?, Reason::Slow)?;
    outlast(timer).await?;
    trial.diagnosed(member, Reason::Slow).await.map(drop)
}

async fn loading(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, before, victim) = start(&ctx, medium).await?;
    let stall = trial.target(&victim).await?.stall_loading().await?;
    trial.left_alone(&victim, Reason::Loading).await?;
    trial.be_patient().await?;
    stall.end().await?;
    recovers(trial, &before, &victim, 1).await
}

/// At its start etcd reads every revision, to build its index. Less CPU stands in for more of them.
async fn large_database(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    let mut client = trial.client().await?;
    for batch in 0..REVISIONS / 125 {
        let puts: Vec<_> = (0..125).map(|key| TxnOp::put(format!("ballast/{key}/{batch}"), "x", None)).collect();
        client.txn(Txn::new().and_then(puts)).await.context("loading data")?;
    }
    trial.be_hasty().await?;
    let (before, victim) = (trial.footprint().await?, trial.follower().await?);
    let starving = trial.target(&victim).await?.restart_with_cpu(4).await?;
    trial.left_alone(&victim, Reason::Loading).await?;
    trial.be_patient().await?;
    starving.end().await?;
    recovers(trial, &before, &victim, 1).await
}

async fn starved_cpu(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, before, victim) = start(&ctx, medium).await?;
    // A process that gets its CPU once a second can be silent for several, and only a longer silence is a freeze.
    trial.heal_with(json!({"unresponsiveAfter": "10s"})).await?;
    let mut limits = Vec::new();
    tokio::select! {
        outcome = is_borne(&trial, &victim, Duration::from_secs(14)) => outcome?,
        outcome = starve(&trial, &victim, &mut limits) => outcome?,
    }
    trial.be_patient().await?;
    for limit in limits {
        limit.end().await?;
    }
    recovers(trial, &before, &victim, 0).await
}

/// How little CPU is too little depends on the machine, so a member that keeps up gets less.
async fn starve(trial: &Trial, member: &str, limits: &mut Vec<Fault>) -> Result<()> {
    for millicores in (2..=8).rev() {
        limits.push(trial.target(member).await?.starve_cpu(millicores)?);
        let mut kept_up = 0;
        while kept_up < 10 {
            sleep(Duration::from_secs(1)).await;
            let is_ready = trial.ctx.get::<EtcdMember>(member).await?.has(READY, "True", Reason::Healthy).is_ok();
            kept_up = if is_ready { kept_up + 1 } else { 0 };
        }
    }
    bail!("{member} keeps up on 2 millicores")
}

async fn starved_disk(ctx: Ctx) -> Result<()> {
    let (trial, before, victim) = start(&ctx, Medium::Pvc).await?;
    let starving = trial.target(&victim).await?.starve_disk(4 << 10)?;
    is_borne(&trial, &victim, PAST_THE_TIMER).await?;
    trial.be_patient().await?;
    starving.end().await?;
    recovers(trial, &before, &victim, 0).await
}

async fn defragmenting_a_slow_disk(ctx: Ctx) -> Result<()> {
    let (trial, before, victim) = start(&ctx, Medium::Pvc).await?;
    trial.load(8).await?;
    let mut client = trial.dialer_at(&trial.address(&victim).await?.to_string()).await?.connect().await?;
    // At this rate the copy of the database takes a minute.
    let starving = trial.target(&victim).await?.starve_disk(128 << 10)?;
    let watch = async {
        trial.left_alone(&victim, Reason::Defragmenting).await?;
        trial.be_patient().await?;
        starving.end().await
    };
    tokio::try_join!(async { client.defragment().await.context("defragmenting") }, watch)?;
    recovers(trial, &before, &victim, 0).await
}

/// A defragmentation cannot end while a snapshot is being read.
async fn defragmenting_beside_a_backup(ctx: Ctx) -> Result<()> {
    let (trial, before, victim) = start(&ctx, Medium::Memory).await?;
    trial.load(16).await?;
    let dialer = trial.dialer_at(&trial.address(&victim).await?.to_string()).await?;
    let (mut reader, mut client) = (dialer.connect().await?, dialer.connect().await?);
    let mut backup = reader.snapshot().await?;
    backup.message().await.context("beginning a snapshot")?;
    let watch = async {
        trial.left_alone(&victim, Reason::Defragmenting).await?;
        trial.be_patient().await?;
        while backup.message().await?.is_some() {}
        Ok(())
    };
    tokio::try_join!(async { client.defragment().await.context("defragmenting") }, watch)?;
    recovers(trial, &before, &victim, 0).await
}

async fn dns_down(ctx: Ctx) -> Result<()> {
    let (pvc, memory) = tokio::try_join!(start(&ctx, Medium::Pvc), start(&ctx, Medium::Memory))?;
    let outage = faults::dns_off().await?;
    // Open connections need no DNS, so it takes a restart to feel the outage.
    let restart = async |(trial, _, victim): &(Trial, Footprint, String)| {
        trial.target(victim).await?.kill().await?;
        names_runbook(&trial.left_alone(victim, Reason::DnsUnavailable).await?, Reason::DnsUnavailable)?;
        trial.writer.progress().await?;
        trial.be_patient().await
    };
    tokio::try_join!(restart(&pvc), restart(&memory))?;
    outage.end().await?;
    tokio::try_join!(recovers(pvc.0, &pvc.1, &pvc.2, 1), recovers(memory.0, &memory.1, &memory.2, 1)).map(drop)
}

/// One member first, whom the gate would let the operator replace, and then all three.
async fn operator_cut_off(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, before, first) = start(&ctx, medium).await?;
    let operators = Api::<Pod>::namespaced(ctx.client.clone(), OPERATOR).list(&ListParams::default()).await?;
    let operators: Vec<_> = operators.iter().filter_map(|pod| address(pod).ok()).collect();
    let mut filters = vec![trial.target(&first).await?.ignore(&operators).await?];
    trial.left_alone(&first, Reason::EtcdUnreachable).await?;

    for member in trial.founders.iter().filter(|member| **member != first) {
        filters.push(trial.target(member).await?.ignore(&operators).await?);
    }
    names_runbook(&trial.reports(AVAILABLE, "Unknown", Reason::EtcdUnreachable).await?, Reason::EtcdUnreachable)?;
    trial.left_alone(&first, Reason::EtcdUnreachable).await?;
    let serving = trial.serving().await?;
    ensure!(serving == trial.founders, "only {serving:?} still serve clients");
    trial.writer.progress().await?;

    for filter in filters {
        filter.end().await?;
    }
    recovers(trial, &before, &first, 0).await
}
