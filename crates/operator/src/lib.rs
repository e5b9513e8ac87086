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
mod events;
mod health;
mod kubernetes;
mod leader;
mod look;
mod maintenance;
mod member;
mod own_image;
mod owned;
mod pki;
mod probe;
mod recovery;
mod refusals;
mod run;
mod secret;
mod settings;
pub mod survey;
mod watch;

use std::{io::IsTerminal, path::PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// Forms, scales and heals etcd clusters. With no command, runs against the current kubeconfig, or in its own cluster.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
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
        Some(Command::Snapshot(command)) => return backup::job::run(command),
        Some(Command::Restore(args)) => return recovery::init::run(args),
        None => {}
    }
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_runtime=warn,kube_client=error".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stdout().is_terminal())
        .init();
    tokio::runtime::Runtime::new()?.block_on(run::run(cli.settings))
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
