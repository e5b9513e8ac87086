//! Whether clusters that answer nothing slow the heal of another.

use anyhow::Result;
use api::Medium;

use super::{Fleet, STUB, audit, operator::Leader};
use crate::{
    bench::{Args, heal, probe::Probe, spread::Spread},
    harness::Cluster,
};

const TARGET: f64 = 1.2;
/// The kubelet's tick moves a heal by more than the target's margin, so there are about twice as many as rounds.
const ROUNDS_EACH: u32 = 2;

/// The seconds from the loss of a Memory Pod to three healthy voters.
pub async fn heals(cluster: &Cluster, args: &Args) -> Result<Spread> {
    let (probe, mut times) = (Probe::of(&cluster.ctx, &cluster.name).await?, Vec::new());
    probe.fill().await?;
    for _ in 1..ROUNDS_EACH * args.rounds.get() {
        times.push(heal::by_operator(cluster, &probe, Medium::Memory).await?.healthy.as_secs_f64());
    }
    Ok(Spread::of(times))
}

pub async fn measure(fleet: &Fleet<'_>, alone: Spread) -> Result<()> {
    let (findings, real, count) = (fleet.findings, &fleet.real, fleet.args.fleet.unreachable.get().min(fleet.size));
    findings.note("heal of a real cluster, alone (s)", alone);
    // The other real clusters slow a small machine, whatever the operator does.
    let at_rest = heals(real, fleet.args).await?;
    findings.note("the same, in a fleet at rest (s)", format!("{at_rest}, {:.2} times", at_rest.median / alone.median));

    fleet.stand_in.silence(&Vec::from_iter((0..count).map(|number| format!("{STUB}{number}")))).await?;
    let in_trouble = async {
        fleet.clusters.until_unready(STUB, 0..count).await?;
        Leader::find(&fleet.ctx).await?.load_during(heals(real, fleet.args)).await
    };
    let in_trouble = in_trouble.await;
    fleet.stand_in.restore().await?;
    let (times, load) = in_trouble?;
    let (what, ratio) = (format!("the same, with {count} clusters unreachable (s)"), times.median / alone.median);
    findings.judge(&what, format!("{times}, {ratio:.2} times"), &format!("at most {TARGET} times"), ratio <= TARGET);
    findings.note("CPU meanwhile (% of a core)", Spread::of([load]));
    fleet.clusters.until_ready(STUB, 0..count).await?;
    audit::until_quiet(&fleet.ctx).await
}
