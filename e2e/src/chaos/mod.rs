//! The chaos run: random faults on a PVC cluster and a Memory cluster, under clients whose every call is recorded.
//!
//! The seed fixes the [`deck`] of faults. The [`nemesis`] plays each as soon as [`safety`] allows, so two runs of one
//! seed are alike but not equal. Once the faults stop, the [`verdict`] is taken. Then comes the
//! [`disaster`].

mod clients;
mod deck;
mod disaster;
mod history;
mod nemesis;
mod safety;
mod strike;
mod upkeep;
mod verdict;
mod watcher;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use futures::future::try_join;
use serde_json::json;

use self::{clients::Clients, deck::Kind, history::Checker, nemesis::Nemesis};
use crate::harness::{Cluster, Ctx, Needs, Scenario, isolated};

const SHORT: Duration = Duration::from_secs(90);
/// For forming, for faults that had to wait, and for the verdict.
const OVERTIME: Duration = Duration::from_secs(900);

#[derive(clap::Args)]
pub struct Args {
    /// How long to cause faults, such as 90s or 1h. The run goes on until each kind has had a turn.
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Fixes the faults and their order, as far as the clusters' health allows. Random by default.
    #[arg(long)]
    seed: Option<u64>,
    /// Cause only these kinds of fault, and no loss of a majority at the end.
    #[arg(long, value_delimiter = ',', value_name = "KINDS")]
    only: Vec<Kind>,
}

pub async fn run(args: Args) -> Result<()> {
    let kinds = if args.only.is_empty() { Kind::value_variants() } else { &args.only };
    let needs = if kinds.iter().all(|kind| kind.stays_in_the_namespace()) { Needs::Lab } else { Needs::WholeLab };
    let seed = args.seed.unwrap_or_else(random_seed);
    println!("seed {seed}");
    let body = |ctx| chaos(ctx, seed, kinds, args.duration, |line| println!("{line}"));
    isolated("chaos", needs, args.duration + OVERTIME, body).await
}

pub fn scenarios() -> Vec<Scenario> {
    let short = |ctx| chaos(ctx, random_seed(), Kind::value_variants(), SHORT, |_| ());
    vec![Scenario::new("chaos", short).needs(Needs::WholeLab).quick().any_version().takes(240)]
}

fn random_seed() -> u64 {
    fastrand::u32(..).into()
}

async fn chaos(ctx: Ctx, seed: u64, kinds: &[Kind], duration: Duration, say: fn(&str)) -> Result<()> {
    let mut faults = Vec::new();
    let outcome = async {
        let checker = Checker::build().await?;
        let (pvc, memory) = try_join(form(&ctx, "pvc", "PVC"), form(&ctx, "memory", "Memory")).await?;
        let clients = [Clients::start(&pvc, seed).await?, Clients::start(&memory, seed).await?];
        ctx.defer(strike::lab_recovers(ctx.clone()));
        let note = |line: String| {
            say(&line);
            faults.push(line);
        };
        Nemesis::new(&pvc, &memory, note).play(deck::Deck::new(seed, kinds), duration).await?;
        for (cluster, clients) in [&pvc, &memory].into_iter().zip(clients) {
            let summary = verdict::take(cluster, clients, &checker).await;
            say(&format!("{}: {}", cluster.name, summary.with_context(|| format!("cluster {}", cluster.name))?));
        }
        upkeep::blamed_nobody(&pvc).await?;
        if kinds == Kind::value_variants() {
            let mut rng = fastrand::Rng::with_seed(seed);
            let disasters = try_join(disaster::strike(&pvc, rng.fork(), true), disaster::strike(&memory, rng, false));
            let (on_disk, in_memory) = disasters.await.context("in the disaster")?;
            say(&format!("pvc: {on_disk}\nmemory: {in_memory}"));
        }
        anyhow::Ok(())
    };
    outcome.await.map_err(|error| anyhow!("{error:#}\n  --- faults of seed {seed}\n  {}", faults.join("\n  ")))
}

async fn form(ctx: &Ctx, name: &str, medium: &str) -> Result<Cluster> {
    let spec = json!({
        "storage": {"medium": medium},
        // Short enough that some faults outlast them and some do not.
        "selfHeal": {"nodeLostAfter": "8s", "unresponsiveAfter": "6s", "stableAfter": "10s", "joinTimeout": "45s"},
        // The watcher must be able to resume from any revision, and restarts should go through raft snapshots.
        "options": {"autoCompactionRetention": 0, "snapshotCount": 500},
        "maintenance": {"hashCheckInterval": "5s"},
        // Voters that the faults have bunched are moved apart, as by default.
        "spread": {},
    });
    let cluster = ctx.create(name, spec).await?;
    cluster.ready().await?;
    Ok(cluster)
}
