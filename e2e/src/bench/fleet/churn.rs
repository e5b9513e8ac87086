//! Whether anything of a deleted cluster stays behind in the operator.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{Fleet, audit, operator::Leader};
use crate::bench::spread::Spread;

const CHURN: &str = "churn";
const BATCH: u32 = 10;
/// A connection to the API server, and its task, stay for 90 s after their last use.
const IDLE_FOR: Duration = Duration::from_secs(100);
/// What the allocator may keep, as a multiple.
const NOISE: f64 = 1.05;

#[derive(Clone, Copy)]
struct Held {
    tasks: f64,
    files: usize,
    /// Those of a cluster. The others are a bounded set, whose members appear as they are first needed.
    series: usize,
}

pub async fn measure(fleet: &Fleet<'_>) -> Result<()> {
    let (leader, start) = (Leader::find(&fleet.ctx).await?, Instant::now());
    // The first batch fills the pool of connections to the API server.
    cycle(fleet, 0).await?;
    audit::until_quiet(&fleet.ctx).await?;
    let (before, mut memory) = (held(&leader).await?, vec![leader.resident()?]);
    while memory.len() < 2 || start.elapsed() < fleet.args.fleet.churn {
        cycle(fleet, memory.len().try_into()?).await?;
        leader.metrics().await?;
        memory.push(leader.resident()?);
    }
    let (lasted, after) = (start.elapsed().as_secs(), drained(&leader, before).await?);

    let findings = fleet.findings;
    let count = memory.len() * BATCH as usize;
    findings.note("churn", format!("{count} clusters created and deleted in {lasted} s"));
    let quarter = memory.len().div_ceil(4);
    let [early, late] =
        [memory.len() / 4, memory.len() - quarter].map(|from| Spread::of(memory[from..][..quarter].iter().copied()));
    let what = "churn: resident memory, from its second quarter to its last (MiB)";
    findings.judge(what, format!("{early} to {late}"), "the same", late.median <= NOISE * early.median);
    for (what, before, after) in [
        ("tasks", before.tasks, after.tasks),
        ("open files and connections", before.files as f64, after.files as f64),
        ("metric series of clusters", before.series as f64, after.series as f64),
    ] {
        findings.judge(&format!("churn: {what}"), format!("{before} to {after}"), "no more", after <= before);
    }
    Ok(())
}

/// No name is used twice, or a leak by name would stay hidden.
async fn cycle(fleet: &Fleet<'_>, batch: u32) -> Result<()> {
    let numbers = batch * BATCH..(batch + 1) * BATCH;
    fleet.clusters.form(CHURN, numbers.clone(), json!({})).await?;
    fleet.clusters.delete(CHURN, numbers).await
}

async fn held(leader: &Leader) -> Result<Held> {
    let metrics = leader.metrics().await?;
    let series = metrics.series().filter(|line| line.contains("etcd_cluster=")).count();
    ensure!(series > 0, "the operator has no series of any cluster");
    Ok(Held { tasks: metrics.sum("etcd_operator_tasks")?, files: leader.open_files()?, series })
}

/// The least that the operator holds, until that is no more than `before` or every idle connection has had its time.
async fn drained(leader: &Leader, before: Held) -> Result<Held> {
    let (start, mut least) = (Instant::now(), held(leader).await?);
    while (least.tasks > before.tasks || least.files > before.files || least.series > before.series)
        && start.elapsed() < IDLE_FOR
    {
        sleep(Duration::from_secs(1)).await;
        let now = held(leader).await?;
        least = Held { tasks: now.tasks.min(least.tasks), files: now.files.min(least.files), series: now.series };
    }
    Ok(least)
}
