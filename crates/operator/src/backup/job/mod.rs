//! What runs in a snapshot's Pod. It talks to etcd and to the storage, and never to Kubernetes.

mod stream;
mod take;

use std::{
    io::{Write, stdout},
    net::IpAddr,
};

use anyhow::Result;
use api::{Location, Retention, SnapshotOptions};
use clap::Subcommand;
use jiff::Timestamp;
use plan::backup::Source;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use store::{Manifest, Store, Variables};
use tokio::signal::unix::{SignalKind, signal};

/// The variables that hold the cluster's client Secret, each with its key there.
pub(super) const CLIENT_VARIABLES: [(&str, &str); 3] =
    [("SNAPSHOT_ETCD_CA", "ca.crt"), ("SNAPSHOT_ETCD_CERTIFICATE", "tls.crt"), ("SNAPSHOT_ETCD_KEY", "tls.key")];

pub(super) const PASSWORD_VARIABLE: &str = "SNAPSHOT_ETCD_PASSWORD";

const TERMINATION_LOG: &str = "/dev/termination-log";

#[derive(Subcommand)]
pub enum Command {
    /// Takes a snapshot. Prints its progress, and leaves its outcome as the container's termination message.
    Take { order: String },
    /// Keeps a Pod alive in which `kubectl etcd` runs the other two.
    Wait,
    /// Prints the backups in a folder, as JSON.
    List { location: String, folder: String },
    /// Prints a file as it is stored.
    Read { location: String, key: String },
}

/// All that one attempt needs to know.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Order {
    /// How the name of the file starts, in every attempt at this snapshot and in no other.
    pub stem: String,
    pub name: String,
    pub namespace: String,
    pub cluster: String,
    pub source: Source,
    pub address: IpAddr,
    pub is_https: bool,
    /// The cluster has a copy of root's password.
    #[serde(default)]
    pub logs_in: bool,
    pub options: SnapshotOptions,
    pub schedule_uid: Option<String>,
    pub retention: Option<Retention>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stored {
    pub manifest: Manifest,
    /// The time before which the schedule has no files left.
    pub pruned: store::Result<Option<Timestamp>>,
}

/// SIGTERM. It is turned into a failure, so that what has been written is taken back.
#[derive(Clone)]
struct Stop(tokio::sync::watch::Receiver<bool>);

impl Stop {
    fn check(&self) -> store::Result {
        if *self.0.borrow() { Err(Self::error()) } else { Ok(()) }
    }

    async fn comes(&mut self) -> store::Error {
        drop(self.0.wait_for(|told| *told).await);
        Self::error()
    }

    fn error() -> store::Error {
        store::Error::new(api::Reason::JobFailed, "its Pod was told to stop")
    }
}

pub fn run(command: Command) -> Result<()> {
    fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
        Ok(serde_json::from_str(json)?)
    }
    let variables = Variables::from_environment();
    let connect = |location: &str| anyhow::Ok(Store::connect(&parse::<Location>(location)?, &variables)?);
    // Threads cost memory, and the Pod's limit must hold on a node of any size.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    // A container's first process is ended by no signal that it does not handle.
    let mut terminate = runtime.block_on(async { signal(SignalKind::terminate()) })?;
    match command {
        Command::Take { order } => {
            let (tell, told) = tokio::sync::watch::channel(false);
            runtime.spawn(async move { tell.send(terminate.recv().await.is_some()) });
            let outcome = take::take(&parse(&order)?, &variables, &runtime, &Stop(told));
            std::fs::write(TERMINATION_LOG, serde_json::to_vec(&outcome)?)?;
            outcome?;
        }
        Command::Wait => drop(runtime.block_on(terminate.recv())),
        Command::List { location, folder } => serde_json::to_writer(stdout(), &connect(&location)?.backups(&folder)?)?,
        Command::Read { location, key } => drop(std::io::copy(&mut connect(&location)?.read(&key)?.0, &mut stdout())?),
    }
    Ok(stdout().flush()?)
}
