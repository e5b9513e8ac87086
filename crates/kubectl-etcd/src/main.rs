//! `kubectl etcd`: shows, explains and manages clusters through the API server alone.
//!
//! ```text
//! API server --+-- objects ----------------+--> operator::survey --> Observation --> plan
//!              +-- port-forward --> etcd --+
//! ```
//!
//! It decides nothing itself, and changes no cluster: the operator carries out every request, behind its gate.

mod adopt;
mod completion;
mod ctl;
mod doctor;
mod look;
mod member;
mod output;
mod recover;
mod report;
mod session;
mod snapshot;
mod status;
mod tunnel;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use clap_complete::ArgValueCandidates;
use session::Session;

/// The answer is no: something is wrong, or a request was refused or has failed.
const NO: u8 = 1;
/// There is no answer. clap uses the same code for a wrong command line.
const FAILED: u8 = 2;

/// Shows, explains and manages the clusters of etcd-operator.
#[derive(Parser)]
#[command(name = "kubectl-etcd", bin_name = "kubectl etcd", version)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    flags: session::Flags,
}

#[derive(Subcommand)]
enum Verb {
    /// Show the members, their health and size, and how many more failures the cluster can take
    Status(Target),
    /// Say what is wrong, why the operator waits, and what to run next. Exits with 1 if something is wrong
    Doctor(Target),
    /// Ask the operator to act on one member
    #[command(subcommand)]
    Member(member::Action),
    /// Take, list and download backups
    #[command(subcommand)]
    Snapshot(snapshot::Action),
    /// Rebuild a cluster that has lost its quorum, from a survivor or a snapshot. Writes may be lost
    Recover(Box<recover::Args>),
    /// Move a running etcd in: check it, and make the EtcdCluster whose members join it
    Adopt(Box<adopt::Args>),
    /// Run etcdctl in a member's Pod, which has the credentials
    Ctl(ctl::Args),
    /// Write a support bundle with no secret in it
    Report(report::Args),
    /// Print the script that completes `kubectl-etcd` in a shell
    Completion(completion::Args),
}

#[derive(clap::Args)]
struct Target {
    /// The name of the EtcdCluster
    #[arg(value_parser = session::name, add = ArgValueCandidates::new(completion::clusters))]
    cluster: String,
}

fn main() -> ExitCode {
    let outcome = completion::answer().unwrap_or_else(|| {
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(run(Cli::parse()));
        // A read of standard input may never end.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_none_or(|it| it.kind() != std::io::ErrorKind::BrokenPipe) {
            output::complain(&error);
        }
        FAILED.into()
    })
}

async fn run(Cli { verb, flags }: Cli) -> Result<ExitCode> {
    match verb {
        Verb::Status(target) => status::run(&Session::open(flags).await?, &target.cluster).await,
        Verb::Doctor(target) => doctor::run(&Session::open(flags).await?, &target.cluster).await,
        Verb::Member(action) => member::run(&Session::open(flags).await?, action).await,
        Verb::Snapshot(action) => snapshot::run(flags, action).await,
        Verb::Recover(args) => recover::run(&Session::open(flags).await?, *args).await,
        Verb::Adopt(args) => adopt::run(&Session::open(flags).await?, *args).await,
        Verb::Ctl(args) => ctl::run(&Session::open(flags).await?, args).await,
        Verb::Report(args) => report::run(&Session::open(flags).await?, args).await,
        Verb::Completion(args) => completion::run(&args),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_takes_kubectls_flags_anywhere_and_refuses_what_is_not_a_name() {
        #[rustfmt::skip]
        let lines = [
            ("status demo -n shop -o yaml",                          true),
            ("--context=a --kubeconfig b doctor demo -ojson",        true),
            ("member replace demo demo-1 --yes --wait --timeout 1m", true),
            ("member restart demo-1 --dry-run",                      true),
            ("member move demo 1 --to node-2",                       true),
            ("ctl demo -n shop -- get -w json --prefix /",           true),
            ("adopt demo --from old --dry-run",                      true),
            ("adopt demo --endpoints http://a:2379,https://b",       true),
            ("adopt demo --dry-run",                                 false),
            ("adopt demo --endpoints a:2379",                        false),
            ("adopt demo --endpoints http://localhost:2379",         false),
            ("adopt demo.1 --from old",                              false),
            ("adopt demo --from old --replicas 0",                   false),
            ("adopt demo --from old --etcd-version 3.6",             false),
            ("member move demo demo-1",                              false),
            ("member pause demo demo-1 --dry-run --wait",            false),
            ("status demo -o wide",                                  false),
            ("status ../secrets",                                    false),
            ("status demo -n a/b",                                   false),
            ("ctl demo",                                             false),
        ];
        for (line, is_valid) in lines {
            let words = ["kubectl-etcd"].into_iter().chain(line.split(' '));
            assert_eq!(Cli::try_parse_from(words).is_ok(), is_valid, "{line}");
        }
    }
}
