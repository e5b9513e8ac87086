//! End-to-end tests of etcd-operator: scenarios, a chaos run and benchmarks, against the cluster in `KUBECONFIG`.

mod bench;
mod chaos;
mod faults;
mod harness;
mod scenarios;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Runs scenarios against the cluster in KUBECONFIG, where the operator must be installed. E2E_ETCD_VERSION picks the
/// etcd version.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scenarios: harness::runner::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Injects random faults under concurrent clients, and checks their history.
    Chaos(chaos::Args),
    /// Measures the operator.
    Bench(bench::Args),
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    match cli.command {
        Some(Command::Chaos(args)) => chaos::run(args).await.map(|()| ExitCode::SUCCESS),
        Some(Command::Bench(args)) => bench::run(args).await.map(|()| ExitCode::SUCCESS),
        None => harness::runner::run(cli.scenarios, scenarios::all()).await,
    }
}
