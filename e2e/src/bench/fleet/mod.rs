//! What a fleet costs the operator. The API server, the scheduler and the controllers are real, and the operator forms
//! every cluster itself. For most of them the nodes, the volumes and etcd are a [`StandIn`].

mod audit;
mod churn;
mod clusters;
mod event;
mod findings;
mod node_loss;
mod operator;
mod rest;
mod restart;
mod stand_in;
mod unreachable;
mod unrelated;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use api::Medium;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::Instant;

use self::{clusters::Clusters, findings::Findings, stand_in::StandIn};
use super::{Args, args::Part};
use crate::harness::{Cluster, Ctx, Needs, isolated};

/// What the names of the fleet's clusters begin with.
const STUB: &str = "stub";
/// Until a heal has proven itself, its cluster is not at rest.
const STABLE_AFTER: &str = "5s";
/// These compare two sizes.
const GROWTH: [Part; 3] = [Part::Rest, Part::Restart, Part::Event];
const IN_TROUBLE: [Part; 4] = [Part::Takeover, Part::Unrelated, Part::Unreachable, Part::NodeLoss];

struct Fleet<'a> {
    ctx: Ctx,
    args: &'a Args,
    findings: &'a Findings,
    /// The first of the real clusters.
    real: Cluster,
    stand_in: Arc<StandIn>,
    clusters: Clusters,
    /// How many stub clusters there are.
    size: u32,
}

pub async fn run(args: &Args) -> Result<()> {
    let findings = Findings::default();
    let per_round = Duration::from_secs(3600) + 4 * args.fleet.window;
    let deadline = per_round * (args.rounds.get() + 1) + args.fleet.churn;
    let outcome = isolated("fleet", Needs::WholeLab, deadline, |ctx| measure(ctx, args, &findings)).await;
    print!("{findings}");
    outcome?;
    let failed = findings.failed();
    ensure!(failed.is_empty(), "these parts failed: {}", failed.join(", "));
    Ok(())
}

/// The large fleet comes first, so that it forms before the real clusters take their share of the CPU, and making it
/// smaller is most of the clean-up.
async fn measure(ctx: Ctx, args: &Args, findings: &Findings) -> Result<()> {
    let spec = json!({"storage": {"medium": Medium::Memory}, "selfHeal": {"stableAfter": STABLE_AFTER}});
    let real = ctx.form(spec).await?;
    if args.wants(Part::One) {
        findings.attempt("one", rest::with_one_cluster(&ctx, args, findings)).await;
    }
    let alone = if args.wants(Part::Unreachable) { Some(unreachable::heals(&real, args).await?) } else { None };

    let is_large = args.wants_any(&GROWTH) || args.wants_any(&IN_TROUBLE);
    if !is_large && !args.wants(Part::Churn) {
        return Ok(());
    }
    let fewer = args.fleet.fewer.min(args.fleet.clusters).get();
    let size = if is_large { args.fleet.clusters.get() } else { fewer };
    let mut fleet = Fleet::form(ctx, args, findings, real, size).await?;
    if args.wants(Part::Rest) {
        findings.attempt("rest", rest::after(&fleet, "forming them")).await;
    }
    fleet.measure_growth().await;
    if args.wants(Part::Takeover) {
        findings.attempt("takeover", restart::takeover(&fleet)).await;
    }
    if args.wants(Part::Unrelated) {
        findings.attempt("unrelated", unrelated::measure(&fleet)).await;
    }
    if let Some(alone) = alone {
        findings.attempt("unreachable", unreachable::measure(&fleet, alone)).await;
    }
    if args.wants(Part::NodeLoss) {
        findings.attempt("node-loss", node_loss::measure(&fleet)).await;
    }

    if fewer < size && (args.wants_any(&GROWTH) || args.wants(Part::Churn)) {
        fleet.clusters.delete(STUB, fewer..size).await?;
        fleet.size = fewer;
        fleet.measure_growth().await;
    }
    if args.wants(Part::Churn) {
        findings.attempt("churn", churn::measure(&fleet)).await;
    }
    Ok(())
}

impl<'a> Fleet<'a> {
    async fn form(ctx: Ctx, args: &'a Args, findings: &'a Findings, real: Cluster, size: u32) -> Result<Self> {
        let stand_in = StandIn::start(&ctx, size).await?;
        let clusters = Clusters::prepare(&ctx, stand_in.clone(), size).await?;
        let start = Instant::now();
        clusters.form(STUB, 0..size, json!({})).await?;
        findings.note(&format!("forming {size} stub clusters (s)"), format!("{:.0}", start.elapsed().as_secs_f64()));

        let others = stream::iter(1..args.fleet.real.get()).map(|number| form_real(&ctx, number));
        let _: Vec<Cluster> = others.buffer_unordered(2).try_collect().await?;
        Ok(Self { ctx, args, findings, real, stand_in, clusters, size })
    }

    /// The clusters of both kinds.
    fn count(&self) -> u32 {
        self.size + self.args.fleet.real.get()
    }

    /// Each size is measured on an operator that has known no other.
    async fn measure_growth(&self) {
        if self.args.wants(Part::Restart) {
            self.findings.attempt("restart", restart::measure(self)).await;
        } else if self.args.wants_any(&GROWTH) {
            self.findings.attempt("restart", async { restart::once(self).await.map(drop) }).await;
        }
        if self.args.wants(Part::Rest) {
            self.findings.attempt("rest", rest::measure(self)).await;
            self.findings.attempt("rest", rest::news(self)).await;
        }
        if self.args.wants(Part::Event) {
            self.findings.attempt("event", event::measure(self)).await;
        }
    }
}

async fn form_real(ctx: &Ctx, number: u32) -> Result<Cluster> {
    let cluster = ctx.create(&format!("real{number}"), json!({})).await?;
    cluster.ready().await?;
    Ok(cluster)
}
