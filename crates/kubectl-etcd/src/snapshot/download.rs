//! Saves a snapshot on this machine. An age identity never leaves it.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use api::EtcdSnapshot;
use clap_complete::ArgValueCandidates;
use kube::ResourceExt;
use serde::Serialize;

use super::{
    Place,
    meter::Meter,
    snapshots,
    source::{Reach, Source},
};
use crate::{
    completion,
    output::{Document, size},
    session::{self, Flags, Session},
};

#[derive(clap::Args)]
pub struct Args {
    /// The name of the EtcdCluster, which need not exist any more
    #[arg(required_unless_present = "url", value_parser = session::name, add = ArgValueCandidates::new(completion::clusters))]
    cluster: Option<String>,
    /// The name of the EtcdSnapshot. Unless set, the newest that succeeded
    #[arg(value_parser = session::name)]
    snapshot: Option<String>,
    /// The file to write. With --yes, one that exists is replaced
    #[arg(short, long)]
    file: PathBuf,
    /// A stored file instead of an EtcdSnapshot, as `snapshot list` prints its location
    #[arg(id = "url", long = "from", value_name = "URL", conflicts_with = "cluster")]
    from: Option<String>,
    /// The age identity file, for an encrypted snapshot
    #[arg(short, long, value_name = "FILE")]
    identity: Option<PathBuf>,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    file: PathBuf,
    size_bytes: u64,
    location: String,
}

impl Document for Saved {
    const KIND: &str = "SnapshotDownload";

    fn text(&self) -> String {
        format!(
            "Saved {} as {} ({}). Its checksum matches.\n",
            self.location,
            self.file.display(),
            size(self.size_bytes)
        )
    }
}

pub async fn run(flags: Flags, args: Args) -> Result<ExitCode> {
    let (format, file) = (flags.output, args.file);
    ensure!(flags.yes || !file.exists(), "{} exists: choose another name, or pass --yes to replace it", file.display());
    let read = |path: &PathBuf| fs::read_to_string(path).with_context(|| format!("reading {}", path.display()));
    let identity = args.identity.as_ref().map(read).transpose()?;
    let (draft, mut out) = Draft::beside(&file)?;

    let (source, key, known_size) = match (&args.from, args.cluster.as_deref()) {
        (Some(url), _) => {
            let (location, key) = args.place.at(url)?;
            ensure!(!key.is_empty(), "{url} names no file: `kubectl etcd snapshot list --from {url}` shows them");
            (Source::at_url(flags, location, None, &args.reach).await?, key, None)
        }
        (None, cluster) => {
            let session = Session::open(flags).await?;
            let snapshot = choose(snapshots(&session, cluster).await?, args.snapshot.as_deref())?;
            let name = snapshot.name_any();
            let stored =
                snapshot.stored().with_context(|| format!("{name} has no file: it is {:?}", snapshot.phase()))?;
            ensure!(
                identity.is_some() || snapshot.spec.options.encryption.is_none(),
                "{name} is encrypted: pass --identity"
            );
            let known_size = snapshot.status.and_then(|status| status.size_bytes).map(i64::unsigned_abs);
            (Source::in_kubernetes(&session, stored.location, cluster, &args.reach).await?, stored.key, known_size)
        }
    };
    let location = source.location.url(&key);
    let save = move |stored: &mut dyn Read, total: Option<u64>| {
        let stored = Metered { stored, done: 0, total: total.or(known_size), meter: Meter::default() };
        let size = store::decode(stored, identity.as_deref(), &mut out)?;
        out.sync_all().map(|()| size).map_err(store::Error::of_file)
    };
    let size_bytes = source.closing(source.read(&key, save)).await.with_context(|| format!("reading {location}"))?;
    fs::rename(&draft.0, &file).with_context(|| format!("writing {}", file.display()))?;
    Saved { file, size_bytes, location }.print(format).map(|()| ExitCode::SUCCESS)
}

fn choose(snapshots: Vec<EtcdSnapshot>, name: Option<&str>) -> Result<EtcdSnapshot> {
    let is_meant = |it: &EtcdSnapshot| name.map_or_else(|| it.stored().is_some(), |name| it.name_any() == name);
    match (snapshots.into_iter().rfind(is_meant), name) {
        (Some(snapshot), _) => Ok(snapshot),
        (None, Some(name)) => bail!("that cluster has no EtcdSnapshot {name}: see `kubectl etcd snapshot list`"),
        (None, None) => {
            bail!("no EtcdSnapshot of that cluster has succeeded. For a file with no EtcdSnapshot, use --from")
        }
    }
}

/// The file until its checksum has matched.
struct Draft(PathBuf);

impl Draft {
    fn beside(file: &Path) -> Result<(Self, File)> {
        let path = PathBuf::from(format!("{}.{}.part", file.display(), std::process::id()));
        let mut options = File::options();
        // It holds every secret that etcd does.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let opened = options.write(true).create_new(true).open(&path);
        opened.map(|opened| (Self(path), opened)).with_context(|| format!("writing {}", file.display()))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

struct Metered<'a> {
    stored: &'a mut dyn Read,
    done: u64,
    total: Option<u64>,
    meter: Meter,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stored.read(buffer)?;
        self.done += read as u64;
        self.meter.show("Downloading", self.done, self.total);
        Ok(read)
    }
}
