//! What our two init containers of a seed's Pod run. They never talk to Kubernetes.

mod database;
mod survivor;

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    net::IpAddr,
    path::Path,
};

use anyhow::Result;
use api::{Reason, StoredSnapshot, names};
use database::Summary;
use plan::{ClusterId, MemberId};
use serde::{Deserialize, Serialize};
use store::Error;
use tokio::signal::unix::{SignalKind, signal};

/// All work is done in here, on the data volume, so that one rename makes it the data directory.
const WORK_DIR: &str = "/var/lib/etcd/restore";
pub(super) const SNAPSHOT: &str = "/var/lib/etcd/restore/snapshot.db";
pub(super) const RESTORED_DIR: &str = "/var/lib/etcd/restore/data";
/// A survivor's volume, or the credentials to ask one with.
pub(super) const SOURCE_MOUNT: &str = "/var/lib/etcd-source";
/// Root's password, if the cluster has one to ask a survivor with.
pub(super) const PASSWORD_VARIABLE: &str = "ROOT_PASSWORD";
pub(super) const NO_ROOM: &str = "the volume must hold the snapshot twice, and etcd's log; raise spec.storage.size";

#[derive(clap::Args)]
pub struct Args {
    /// Do nothing: the Pod has restored its data before.
    #[arg(long, action = clap::ArgAction::Set)]
    done: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Puts a verified snapshot on the data volume, and leaves its outcome as the container's termination message.
    Fetch { order: String },
    /// Makes what etcdutl has restored the data directory.
    Install,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Order {
    pub supply: Supply,
    pub bump: i64,
    /// Of the etcd that is to run on the data.
    pub minor: u32,
    /// The operator can log in to that etcd as root, by certificate or by password.
    pub knows_root: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Supply {
    File(Box<StoredSnapshot>),
    /// With no `server_name`, it serves plain HTTP.
    Member {
        address: IpAddr,
        server_name: Option<String>,
        cluster_id: ClusterId,
        member_id: Option<MemberId>,
    },
    Volume,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fetched {
    /// The one that the cluster will start at.
    pub revision: i64,
}

pub fn run(args: Args) -> Result<()> {
    if args.done {
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    // A container's first process is ended by no signal that it does not handle.
    let mut terminate = runtime.block_on(async { signal(SignalKind::terminate()) })?;
    runtime.spawn(async move {
        terminate.recv().await;
        std::process::exit(143);
    });
    match args.command {
        Command::Fetch { order } => {
            let outcome = fetch(&serde_json::from_str(&order)?, &runtime);
            fs::write("/dev/termination-log", serde_json::to_vec(&outcome)?)?;
            outcome?;
        }
        Command::Install => install(WORK_DIR.as_ref(), RESTORED_DIR.as_ref(), names::DATA_DIR.as_ref())?,
    }
    Ok(())
}

/// A file whose failures are told as the data volume's, and not as the source's.
struct OnVolume(File);

fn of_volume(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Error::new(Reason::VolumeFull, NO_ROOM),
        ErrorKind::PermissionDenied => Error::new(Reason::PermissionDenied, format_args!("the data volume: {error}")),
        _ => Error::new(Reason::RestoreFailed, format_args!("the data volume: {error}")),
    }
}

impl Write for OnVolume {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.0.write(bytes).map_err(of_volume)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn fetch(order: &Order, runtime: &tokio::runtime::Runtime) -> store::Result<Fetched> {
    if Path::new(WORK_DIR).exists() {
        fs::remove_dir_all(WORK_DIR).map_err(of_volume)?;
    }
    let out = &mut OnVolume(fs::create_dir(WORK_DIR).and_then(|()| File::create(SNAPSHOT)).map_err(of_volume)?);
    match &order.supply {
        Supply::File(file) => store::fetch(file, out).map(drop)?,
        Supply::Volume => survivor::copy(&Path::new(SOURCE_MOUNT).join("data/member/snap/db"), out)?,
        Supply::Member { address, server_name, cluster_id, member_id } => {
            runtime.block_on(survivor::ask(*address, server_name.clone(), (*cluster_id, *member_id), out))?;
        }
    }
    let summary = database::summarize(&File::open(SNAPSHOT).map_err(of_volume)?);
    vet(order, &summary.map_err(|error| Error::new(Reason::SnapshotCorrupt, format_args!("its database {error:#}")))?)
}

/// Refuses data on which the cluster would start and never be of use.
fn vet(order: &Order, summary: &Summary) -> store::Result<Fetched> {
    let refuse = |message: String| Err(Error::new(Reason::RestoreFailed, message));
    if let Some(minor) = summary.minor.filter(|minor| *minor > order.minor) {
        return refuse(format!("it is from etcd 3.{minor}, which 3.{} cannot read; raise spec.version", order.minor));
    }
    if summary.has_auth && !order.knows_root {
        return refuse("it has authentication on, and the operator could not log in; name root's password in the restore's passwordSecret, or turn on client TLS with spec.tls.client.requireCertificate: true".into());
    }
    match summary.revision.checked_add(order.bump) {
        Some(revision) => Ok(Fetched { revision }),
        None => refuse(format!("its revision {} cannot be raised by {}", summary.revision, order.bump)),
    }
}

/// A data directory that is there already came from an earlier run of this, and is whole.
fn install(work: &Path, restored: &Path, data: &Path) -> io::Result<()> {
    if !data.exists() {
        fs::rename(restored, data)?;
    }
    fs::remove_dir_all(work)?;
    File::open(data.join(".."))?.sync_all()
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn data_that_the_cluster_could_not_use_is_refused_with_the_fix() {
        let vetted = |minor, has_auth, knows_root| {
            let order = Order { supply: Supply::Volume, bump: 100, minor: 6, knows_root };
            vet(&order, &Summary { revision: 7, minor, has_auth }).map_err(|error| error.message)
        };
        assert_eq!(vetted(Some(5), true, true), Ok(Fetched { revision: 107 }));
        assert_eq!(vetted(None, false, false), Ok(Fetched { revision: 107 }));
        assert!(vetted(Some(7), false, true).unwrap_err().contains("spec.version"));
        let locked = vetted(Some(6), true, false).unwrap_err();
        assert!(locked.contains("passwordSecret") && locked.contains("requireCertificate"), "{locked}");
    }

    #[test]
    fn a_second_install_never_replaces_the_data() {
        let root = std::env::temp_dir().join(format!("install-{:x}", fastrand::u64(..)));
        let (work, data) = (root.join("restore"), root.join("data"));
        for text in ["first", "second"] {
            fs::create_dir_all(work.join("data")).unwrap();
            fs::write(work.join("data/db"), text).unwrap();
            install(&work, &work.join("data"), &data).unwrap();
            assert_eq!((fs::read_to_string(data.join("db")).unwrap().as_str(), work.exists()), ("first", false));
        }
        fs::remove_dir_all(root).unwrap();
    }

    #[test]
    fn a_missing_annotation_restores_nothing() {
        let parses = |flag| crate::Cli::try_parse_from(["etcd-operator", "restore", flag, "install"]).is_ok();
        assert_eq!(["--done=true", "--done=false", "--done="].map(parses), [true, true, false]);
    }
}
