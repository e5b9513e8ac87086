//! How long a heal takes, beside the least that it could take. `docs/performance.md` has the method.

mod certificates;
mod floor;
mod manifests;
mod probe;
mod spread;
mod stopwatch;

use std::{num::NonZeroU32, time::Duration};

use anyhow::Result;
use api::Medium;
use futures::future::try_join;
use serde_json::json;
use tokio::time::sleep;

use self::{floor::Floor, probe::Probe, spread::Spread, stopwatch::Lap};
use crate::harness::{Ctx, Needs, isolated};

/// The most that the operator's median may be, as a multiple of the floor's.
const TARGET: f64 = 1.5;
/// etcd refuses membership changes until its members have been connected for five seconds.
const SETTLE: Duration = Duration::from_secs(7);
const CASES: [(&str, Medium); 2] = [("corrupt member (PVC)", Medium::Pvc), ("lost Pod (Memory)", Medium::Memory)];

#[derive(clap::Args)]
pub struct Args {
    /// How often each side heals each fault.
    #[arg(long, default_value = "7")]
    rounds: NonZeroU32,
    /// Do not wait to have the lab alone. Shows that the benchmark works; its figures then mean little.
    #[arg(long)]
    shared: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let (rounds, needs) = (args.rounds.get(), if args.shared { Needs::Lab } else { Needs::WholeLab });
    let mut table = format!("| fault | until | operator | floor | ratio (target {TARGET}) |\n|---|---|---|---|---|\n");
    for (case, medium) in CASES {
        println!("{case}");
        let deadline = Duration::from_secs(300) * (rounds + 1);
        let laps = isolated("bench", needs, deadline, |ctx| measure(ctx, medium, rounds)).await?;

        let [operator, floor] = laps.each_ref().map(|side| Spread::of(side.iter().map(|lap| lap.healthy)));
        let ratio = operator.median / floor.median;
        let verdict = if ratio <= TARGET { "met" } else { "missed" };
        table += &format!("| {case} | three healthy voters | {operator} | {floor} | {ratio:.2}, {verdict} |\n");
        table += &serving_row("all three serve clients", &laps, false);
        table += &serving_row("the same, after etcd's stall", &laps, true);
    }
    println!("\nSeconds: the median of {rounds} (fastest to slowest).\n\n{table}");
    Ok(())
}

/// Times with etcd's stall and times without it lie seven seconds apart, so one median of both would be a coin's toss.
fn serving_row(until: &str, laps: &[Vec<Lap>; 2], stalled: bool) -> String {
    let [operator, floor] = laps.each_ref().map(|side| {
        let times: Vec<_> = side.iter().filter(|lap| lap.stalled() == stalled).map(|lap| lap.serving).collect();
        (!times.is_empty()).then(|| (times.len(), Spread::of(times.into_iter())))
    });
    let cell = |side: &Option<(usize, Spread)>| match side {
        Some((rounds, spread)) => format!("{spread}, {rounds} rounds"),
        None => "no round".into(),
    };
    let ratio = operator.as_ref().zip(floor.as_ref()).map(|(it, floor)| format!("{:.2}", it.1.median / floor.1.median));
    format!("| | {until} | {} | {} | {} |\n", cell(&operator), cell(&floor), ratio.unwrap_or_default())
}

/// The operator's laps and the floor's.
async fn measure(ctx: Ctx, medium: Medium, rounds: u32) -> Result<[Vec<Lap>; 2]> {
    let (cluster, mut floor) =
        try_join(ctx.form(json!({"storage": {"medium": medium}})), Floor::form(&ctx, medium)).await?;
    let (managed, scripted) = (Probe::of(&ctx, &cluster.name).await?, Probe::of(&ctx, floor::NAME).await?);
    try_join(managed.fill(), scripted.fill()).await?;

    let [mut by_operator, mut by_script] = [Vec::new(), Vec::new()];
    for round in 1..=rounds {
        sleep(SETTLE).await;
        let victim = managed.victim().await?;
        let lap = stopwatch::time(&managed, &victim, medium, async { Ok(()) }).await?;
        println!("  round {round}  operator  {lap}");
        by_operator.push(lap);
        cluster.ready_without(&victim.name).await?;

        let lap = floor_lap(&mut floor, &scripted, medium).await?;
        println!("  round {round}  floor     {lap}");
        by_script.push(lap);
    }
    Ok([by_operator, by_script])
}

async fn floor_lap(floor: &mut Floor, probe: &Probe, medium: Medium) -> Result<Lap> {
    floor.reserve_address().await?;
    sleep(SETTLE).await;
    let victim = probe.victim().await?;
    let lap = stopwatch::time(probe, &victim, medium, floor.replace(&victim)).await?;
    floor.discard(&victim.name).await?;
    Ok(lap)
}
