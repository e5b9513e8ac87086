//! The operator: a shell that gathers facts, asks the planners in `plan`, and carries out their steps.
//!
//! It is a library so that the kubectl plugin can gather the same facts, through [`survey`].

mod access;
mod act;
mod backup;
mod brakes;
mod cluster;
mod conditions;
mod context;
mod controllers;
mod events;
mod health;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod kubernetes;
mod leader;
mod logs;
mod look;
mod maintenance;
mod manifests;
mod member;
mod metrics;
mod own_image;
mod owned;
mod pki;
mod probe;
mod recovery;
mod refusals;
mod run;
mod secret;
mod settings;
mod source;
pub mod survey;
mod watch;

use std::{num::NonZero, path::PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

/// Forms, scales and heals etcd clusters. With no command, runs against the current kubeconfig, or in its own cluster.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scope: watch::Scope,
    #[command(flatten)]
    settings: settings::Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Prints the CustomResourceDefinitions.
    Crds {
        /// Write one file for each into this folder instead.
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Prints all that runs the operator in Kubernetes, the CustomResourceDefinitions included.
    Manifests(manifests::Args),
    /// What the Pods that write and read snapshots run.
    #[command(subcommand, hide = true)]
    Snapshot(backup::job::Command),
    /// What the init containers of a member that restores data run.
    #[command(hide = true)]
    Restore(recovery::init::Args),
}

pub fn main() -> Result<()> {
    let cli = Cli::parse();
    match cli.command {
        Some(Command::Crds { out }) => return write_crds(out),
        Some(Command::Manifests(args)) => return manifests::print(&args),
        Some(Command::Snapshot(command)) => return backup::job::run(command),
        Some(Command::Restore(args)) => return recovery::init::run(args),
        None => {}
    }
    logs::start(cli.settings.log_format);
    // Each thread has its own malloc arena, so one for each core of a large node would only cost memory.
    let threads = std::thread::available_parallelism().map_or(0, NonZero::get).clamp(2, 4);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    runtime.spawn(heap::keep_trimmed());
    let outcome = runtime.block_on(run::run(cli.scope, cli.settings));
    // Printed by `main`, the reason would be the one line that is not in the log's format.
    if let Err(error) = outcome {
        tracing::error!("{error:#}");
        std::process::exit(1);
    }
    Ok(())
}

fn write_crds(out: Option<PathBuf>) -> Result<()> {
    use std::io::Write;
    for (plural, mut crd) in api::crds() {
        crd.sort_all_objects();
        let yaml = format!("---\n{}", serde_saphyr::to_string(&crd)?);
        match &out {
            Some(folder) => {
                let path = folder.join(format!("{plural}.yaml"));
                std::fs::write(&path, yaml).with_context(|| format!("writing {}", path.display()))?;
            }
            None => std::io::stdout().write_all(yaml.as_bytes())?,
        }
    }
    Ok(())
}
