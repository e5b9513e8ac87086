//! How long the operator takes, beside the least that it could take, and what a fleet of clusters costs it.
//! `docs/performance.md` has the method.

mod args;
mod certificates;
mod fleet;
mod floor;
mod formation;
mod heal;
mod load;
mod manifests;
mod milestones;
mod pair;
mod probe;
mod scale;
mod spread;
mod stall;
mod stopwatch;
mod table;
mod turns;

use std::time::Duration;

use anyhow::{Result, ensure};
use api::Medium;

pub use self::args::Args;
use self::{args::Part, pair::Pair, stall::Disruption, table::Table, turns::Turns};
use crate::harness::{Ctx, Needs, isolated};

/// The parts that take turns on one pair of PVC clusters.
const ON_VOLUMES: [Part; 5] = [Part::Scale, Part::Heal, Part::Load, Part::Drain, Part::Roll];

/// A missed target is printed, and is no failure. Nor does one benchmark's failure keep the others from running.
pub async fn run(args: Args) -> Result<()> {
    args.check()?;
    if cfg!(debug_assertions) {
        println!("This is a debug build, which is too slow to load etcd or to stand in for a large fleet.");
    }
    let needs = if args.shared { Needs::Lab } else { Needs::WholeLab };
    let deadline = Duration::from_secs(900) * args.rounds.get();
    let (mut table, mut outcomes) = (Table::default(), Vec::new());
    if args.wants(Part::Form) {
        outcomes.push(isolated("bench-form", needs, deadline, |ctx| form(ctx, &args, &mut table)).await);
    }
    if args.wants_any(&ON_VOLUMES) {
        outcomes.push(isolated("bench-pvc", needs, deadline, |ctx| on_volumes(ctx, &args, &mut table)).await);
    }
    if args.wants(Part::Heal) {
        outcomes.push(isolated("bench-memory", needs, deadline, |ctx| in_memory(ctx, &args, &mut table)).await);
    }
    print!("{table}");
    if args.wants_any(&Part::FLEET) {
        outcomes.push(fleet::run(&args).await);
    }
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

async fn form(ctx: Ctx, args: &Args, table: &mut Table) -> Result<()> {
    formation::measure(&ctx, &Turns::new(&ctx, args)?, table).await
}

async fn on_volumes(ctx: Ctx, args: &Args, table: &mut Table) -> Result<()> {
    let (turns, mut pair) = (Turns::new(&ctx, args)?, Pair::form(&ctx, Medium::Pvc).await?);
    // Those that write come last, so that no joiner has their data to copy on one side only.
    if args.wants(Part::Scale) {
        scale::measure(&mut pair, &turns, table).await?;
    }
    if args.wants(Part::Heal) {
        heal::measure(&mut pair, &turns, table).await?;
    }
    if args.wants(Part::Load) {
        load::measure(&pair, &turns, args.burst, table).await?;
    }
    for (part, disruption) in [(Part::Drain, Disruption::Drain), (Part::Roll, Disruption::Roll)] {
        if args.wants(part) {
            stall::measure(&pair.cluster, disruption, &turns, table).await?;
        }
    }
    Ok(())
}

async fn in_memory(ctx: Ctx, args: &Args, table: &mut Table) -> Result<()> {
    let (turns, mut pair) = (Turns::new(&ctx, args)?, Pair::form(&ctx, Medium::Memory).await?);
    heal::measure(&mut pair, &turns, table).await
}
