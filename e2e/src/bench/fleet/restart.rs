//! A new operator in front of a fleet that is at rest: after a restart, and after a takeover.

use std::time::Duration;

use anyhow::{Result, ensure};
use kube::api::DeleteParams;
use tokio::time::{Instant, sleep_until};

use super::{
    Fleet,
    audit::{self, Audit},
    findings::Growth,
    operator::{self, Leader},
};
use crate::bench::{probe::tightly, spread::Spread};

const TAKEOVER: Duration = Duration::from_secs(2);
/// The last looks, and the closing of their connections, are a far larger share of a small fleet's start.
const TAIL: Duration = Duration::from_secs(1);

pub struct Start {
    /// From the start of the process until it has asked every stub cluster for its status.
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// In MiB, once it is quiet.
    pub resident: f64,
}

pub async fn once(fleet: &Fleet<'_>) -> Result<Start> {
    let stopped = operator::restart(&fleet.ctx).await?;
    let finished = fleet.stand_in.until_all_are_asked(stopped).await?;
    let leader = Leader::find(&fleet.ctx).await?;
    sleep_until(finished + TAIL).await;
    let (took, cpu) = (finished - leader.started_at()?, leader.cpu()?);
    audit::until_quiet(&fleet.ctx).await?;
    Ok(Start { seconds: took.as_secs_f64(), cpu_seconds: cpu.as_secs_f64(), resident: leader.resident()? })
}

pub async fn repeatedly(fleet: &Fleet<'_>) -> Result<Vec<Start>> {
    let mut starts = Vec::new();
    for _ in 0..fleet.args.rounds.get() {
        starts.push(once(fleet).await?);
    }
    Ok(starts)
}

pub async fn measure(fleet: &Fleet<'_>) -> Result<()> {
    audit::until_quiet(&fleet.ctx).await?;
    let audit = Audit::begin(&fleet.ctx)?;
    let starts = repeatedly(fleet).await?;
    let (findings, count, writes) = (fleet.findings, fleet.count(), audit.requests()?.writes);
    for (what, figure) in [
        ("start-up (s)", Spread::of(starts.iter().map(|it| it.seconds))),
        ("CPU for start-up (s)", Spread::of(starts.iter().map(|it| it.cpu_seconds))),
    ] {
        findings.note(&format!("{count} clusters: {what}"), figure);
        findings.compare(what, count, figure, Growth::Linear);
    }
    findings.judge(&format!("{count} clusters: writes in all restarts"), &writes, "none", writes.total() == 0);
    Ok(())
}

pub async fn takeover(fleet: &Fleet<'_>) -> Result<()> {
    let ctx = &fleet.ctx;
    audit::until_quiet(ctx).await?;
    let (audit, mut led, mut asked) = (Audit::begin(ctx)?, Vec::new(), Vec::new());
    for _ in 0..fleet.args.rounds.get() {
        operator::renew_standby(ctx).await?;
        let (old, start) = (Leader::find(ctx).await?.pod, Instant::now());
        operator::pods(ctx).delete(&old, &DeleteParams::default()).await?;
        tightly("another operator to lead", || async {
            ensure!(operator::holder(ctx).await? != old, "{old} does");
            Ok(())
        })
        .await?;
        let new = Leader::find(ctx).await?;
        tightly("it to reconcile", || async {
            ensure!(new.metrics().await?.reconciles()? > 0.0, "it has not");
            Ok(())
        })
        .await?;
        led.push(start.elapsed().as_secs_f64());
        asked.push((fleet.stand_in.until_all_are_asked(start).await? - start).as_secs_f64());
        audit::until_quiet(ctx).await?;
    }
    let (findings, led, writes) = (fleet.findings, Spread::of(led), audit.requests()?.writes);
    let (target, is_met) = (format!("within {}", TAKEOVER.as_secs()), led.median <= TAKEOVER.as_secs_f64());
    findings.judge("takeover, from deleting the leader's Pod until another reconciles (s)", led, &target, is_met);
    findings.note("takeover, until it has asked every stub cluster (s)", Spread::of(asked));
    findings.judge("writes in all takeovers", &writes, "none", writes.total() == 0);
    Ok(())
}
