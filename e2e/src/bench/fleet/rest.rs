//! The operator while nothing happens, but for etcd's indexes and sizes moving.

use std::time::Duration;

use anyhow::{Result, ensure};
use api::EtcdCluster;
use tokio::time::{Instant, sleep};

use super::{
    Fleet,
    audit::{self, Audit, Requests},
    findings::{Findings, Growth},
    operator::{self, Leader},
};
use crate::{
    bench::{
        Args,
        probe::{Probe, Roles},
        spread::Spread,
    },
    harness::{Ctx, eventually, eventually_within},
};

const MEMORY: &str = "resident memory at rest (MiB)";
const CPU: &str = "CPU at rest (% of a core)";
/// As docs/fleet.md promises.
const LATEST_NEWS: Duration = Duration::from_secs(135);

struct Rest {
    memory: Spread,
    anonymous: Spread,
    cpu: Spread,
    requests: Requests,
    seconds: u64,
}

pub async fn with_one_cluster(ctx: &Ctx, args: &Args, findings: &Findings) -> Result<()> {
    operator::restart(ctx).await?;
    let leader = Leader::find(ctx).await?;
    eventually("the operator to reconcile", || async {
        ensure!(leader.metrics().await?.reconciles()? > 0.0, "it has not");
        Ok(())
    })
    .await?;
    watch(ctx, args, args.rounds.get()).await?.report(findings, "1 cluster", 20.0);
    Ok(())
}

/// The operator that has just done that work, with whatever its allocator has kept.
pub async fn after(fleet: &Fleet<'_>, work: &str) -> Result<()> {
    let whose = format!("{} clusters, after {work}", fleet.count());
    watch(&fleet.ctx, fleet.args, fleet.args.rounds.get()).await?.report(fleet.findings, &whose, 150.0);
    let peak = Leader::find(&fleet.ctx).await?.peak()?;
    fleet.findings.note(&format!("{whose}: peak memory (MiB)"), Spread::of([peak]));
    Ok(())
}

pub async fn measure(fleet: &Fleet<'_>) -> Result<()> {
    let rest = watch(&fleet.ctx, fleet.args, fleet.args.rounds.get()).await?;
    rest.report(fleet.findings, &format!("{} clusters", fleet.count()), 150.0);
    fleet.findings.compare(MEMORY, fleet.count(), rest.memory, Growth::Linear);
    fleet.findings.compare(CPU, fleet.count(), rest.cpu, Growth::Linear);
    Ok(())
}

/// Nothing in Kubernetes shows a change of leader, so only the operator's own questions can find one.
pub async fn news(fleet: &Fleet<'_>) -> Result<()> {
    let (ctx, name) = (&fleet.ctx, &fleet.real.name);
    let Roles { mut leader, followers } = Probe::of(ctx, name).await?.roles(3).await?;
    let (heir, start) = (&followers[0], Instant::now());
    leader.move_leader(heir.id).await?;
    eventually_within(2 * LATEST_NEWS, "the status to show the new leader", || async {
        let shown = ctx.get::<EtcdCluster>(name).await?.status.and_then(|status| status.leader);
        ensure!(shown.as_ref() == Some(&heir.name), "it shows {shown:?}");
        Ok(())
    })
    .await?;
    let (what, took) = (format!("{} clusters: a new leader shows after (s)", fleet.count()), start.elapsed());
    let within = format!("within {}", LATEST_NEWS.as_secs());
    fleet.findings.judge(&what, Spread::of([took.as_secs_f64()]), &within, took <= LATEST_NEWS);
    Ok(())
}

/// Each round has one scrape in it.
async fn watch(ctx: &Ctx, args: &Args, rounds: u32) -> Result<Rest> {
    audit::until_quiet(ctx).await?;
    let (leader, audit) = (Leader::find(ctx).await?, Audit::begin(ctx)?);
    let [mut memory, mut anonymous, mut cpu] = [const { Vec::new() }; 3];
    for _ in 0..rounds {
        let window = async { tokio::join!(leader.metrics(), sleep(args.fleet.window)).0 };
        cpu.push(leader.load_during(window).await?.1);
        memory.push(leader.resident()?);
        anonymous.push(leader.anonymous()?);
    }
    let requests = audit.requests()?;
    ensure!(requests.elections > 0, "the audit log lacks the operator's Lease, so its silence would prove nothing");
    let seconds = (args.fleet.window * rounds).as_secs();
    let [memory, anonymous, cpu] = [memory, anonymous, cpu].map(Spread::of);
    Ok(Rest { memory, anonymous, cpu, requests, seconds })
}

impl Rest {
    fn report(&self, findings: &Findings, whose: &str, most_memory: f64) {
        let Self { memory, anonymous, cpu, requests, seconds } = self;
        let under = format!("under {most_memory}");
        findings.judge(&format!("{whose}: {MEMORY}"), memory, &under, memory.median < most_memory);
        findings.note(&format!("{whose}: of that, heap and stacks (MiB)"), anonymous);
        findings.judge(&format!("{whose}: {CPU}"), cpu, "under 10", cpu.median < 10.0);
        for (kind, tally) in [("writes", &requests.writes), ("uncached reads", &requests.reads)] {
            findings.judge(&format!("{whose}: {kind} in {seconds} s"), tally, "none", tally.total() == 0);
        }
        let routine = format!("{} for the Lease, {} watches renewed", requests.elections, requests.watches);
        findings.note(&format!("{whose}: other requests in {seconds} s"), routine);
    }
}
