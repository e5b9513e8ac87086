//! What one event costs, when it calls for no action.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{
    Api,
    api::{Patch, PatchParams},
};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    Fleet, STUB,
    findings::Growth,
    operator::{Leader, TICK},
    stand_in::EMPTY_NODE,
};
use crate::bench::spread::Spread;

/// Far enough apart that the operator does not take two for one.
const EVERY: Duration = Duration::from_millis(25);
const AFTERMATH: Duration = Duration::from_millis(250);
const KEY: &str = "lab.test/event";

#[derive(Clone, Copy)]
enum Event {
    PodAnnotated,
    EmptyNodeLabelled,
}

struct Cost {
    milliseconds: f64,
    reconciles: f64,
}

pub async fn measure(fleet: &Fleet<'_>) -> Result<()> {
    let (leader, events) = (Leader::find(&fleet.ctx).await?, f64::from(fleet.args.fleet.events.get()));
    for (event, name) in [(Event::PodAnnotated, "a Pod's change"), (Event::EmptyNodeLabelled, "an empty Node's change")]
    {
        let (mut cpu, mut reconciles) = (Vec::new(), Vec::new());
        for _ in 0..fleet.args.rounds.get() {
            let (took, busy) = cost(&leader, cause(fleet, event)).await?;
            let (_, idle) = cost(&leader, wait(took)).await?;
            cpu.push((busy.milliseconds - idle.milliseconds) / events);
            reconciles.push((busy.reconciles - idle.reconciles) / events);
        }
        // Each of the two readings that are subtracted is good to a tick.
        let resolution = 2000.0 * TICK.as_secs_f64() / events;
        for (what, figure, slack) in [
            (format!("CPU for {name} (ms)"), Spread::of(cpu), resolution),
            (format!("reconciles for {name}"), Spread::of(reconciles), 0.5),
        ] {
            fleet.findings.note(&format!("{} clusters: {what}", fleet.count()), figure);
            fleet.findings.compare(&what, fleet.count(), figure, Growth::Flat(slack));
        }
    }
    Ok(())
}

/// How long `work` took, and what the operator spent meanwhile. The scrapes are left out of that.
async fn cost(leader: &Leader, work: impl Future<Output = Result<()>>) -> Result<(Duration, Cost)> {
    let reconciles = leader.metrics().await?.reconciles()?;
    let (start, cpu) = (Instant::now(), leader.cpu()?);
    work.await?;
    let (took, milliseconds) = (start.elapsed(), 1000.0 * (leader.cpu()? - cpu).as_secs_f64());
    Ok((took, Cost { milliseconds, reconciles: leader.metrics().await?.reconciles()? - reconciles }))
}

async fn wait(time: Duration) -> Result<()> {
    sleep(time).await;
    Ok(())
}

/// The events go round the clusters that are there at both sizes.
async fn cause(fleet: &Fleet<'_>, event: Event) -> Result<()> {
    let (client, params) = (&fleet.ctx.client, PatchParams::default());
    for number in (0..fleet.args.fleet.events.get()).map(|it| it % fleet.args.fleet.fewer.get().min(fleet.size)) {
        let (next, change) = (Instant::now() + EVERY, json!({KEY: fastrand::u64(..).to_string()}));
        match event {
            Event::PodAnnotated => {
                let pods = Api::<Pod>::namespaced(client.clone(), &fleet.clusters.namespace(number));
                let member = fleet.stand_in.a_member_of(&format!("{STUB}{number}")).context("a cluster is gone")?;
                pods.patch_metadata(&member, &params, &Patch::Merge(json!({"metadata": {"annotations": change}})))
                    .await?;
            }
            Event::EmptyNodeLabelled => {
                let patch = Patch::Merge(json!({"metadata": {"labels": change}}));
                Api::<Node>::all(client.clone()).patch_metadata(EMPTY_NODE, &params, &patch).await?;
            }
        }
        sleep_until(next).await;
    }
    wait(AFTERMATH).await
}
