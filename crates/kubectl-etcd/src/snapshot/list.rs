//! Snapshots as Kubernetes or the storage itself tells of them, in one form.

use std::process::ExitCode;

use anyhow::Result;
use api::{EtcdSnapshot, Location, SnapshotPhase, condition};
use clap_complete::ArgValueCandidates;
use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;
use store::Backup;

use super::{
    Place, snapshots,
    source::{Reach, Source},
};
use crate::{
    completion,
    output::{BAD, Document, GOOD, paint, size, table},
    session::{self, Flags, Session},
};

#[derive(clap::Args)]
pub struct Args {
    /// Only the snapshots of this cluster, which need not exist any more
    #[arg(value_parser = session::name, add = ArgValueCandidates::new(completion::clusters))]
    cluster: Option<String>,
    /// Ask the storage, such as s3://BUCKET/PREFIX or pvc://CLAIM. A bucket takes no Kubernetes, if its credentials are
    /// in the environment
    #[arg(id = "url", long = "from", value_name = "URL")]
    from: Option<String>,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    name: String,
    namespace: String,
    cluster: String,
    phase: SnapshotPhase,
    pub reason: Option<String>,
    pub message: Option<String>,
    taken_at: Option<Timestamp>,
    revision: Option<i64>,
    size_bytes: Option<u64>,
    sha256: Option<String>,
    etcd_version: Option<String>,
    location: Option<String>,
}

#[derive(Serialize)]
struct List {
    items: Vec<Row>,
}

pub async fn run(flags: Flags, args: Args) -> Result<ExitCode> {
    let (format, cluster) = (flags.output, args.cluster.as_deref());
    let items = match &args.from {
        None => snapshots(&Session::open(flags).await?, cluster).await?.iter().map(Row::of_object).collect(),
        Some(url) => {
            let (location, folder) = args.place.at(url)?;
            let source = Source::at_url(flags, location.clone(), cluster, &args.reach).await?;
            let mut backups = source.closing(source.backups(&folder)).await?;
            backups.retain(|backup| cluster.is_none_or(|cluster| backup.manifest.cluster == cluster));
            backups.into_iter().map(|backup| Row::of_backup(&location, backup)).collect()
        }
    };
    List { items }.print(format).map(|()| ExitCode::SUCCESS)
}

impl Row {
    pub fn of_object(snapshot: &EtcdSnapshot) -> Self {
        let status = snapshot.status.clone().unwrap_or_default();
        let ready = status.conditions.into_iter().find(|condition| condition.type_ == condition::READY);
        let (reason, message) = ready.map(|ready| (ready.reason, ready.message)).unzip();
        Self {
            name: snapshot.name_any(),
            namespace: snapshot.namespace().unwrap_or_default(),
            cluster: snapshot.spec.cluster_name.clone(),
            phase: snapshot.phase(),
            reason,
            message,
            taken_at: status.taken_at.map(|at| at.0),
            revision: status.revision,
            size_bytes: status.size_bytes.map(i64::unsigned_abs),
            sha256: status.sha256,
            etcd_version: status.etcd_version,
            location: status.location,
        }
    }

    fn of_backup(location: &Location, Backup { key, manifest, .. }: Backup) -> Self {
        Self {
            name: manifest.name,
            namespace: manifest.namespace,
            cluster: manifest.cluster,
            phase: SnapshotPhase::Succeeded,
            reason: None,
            message: None,
            taken_at: Some(manifest.taken_at),
            revision: Some(manifest.revision),
            size_bytes: Some(manifest.size_bytes),
            sha256: Some(manifest.sha256),
            etcd_version: Some(manifest.etcd_version),
            location: Some(location.url(&key)),
        }
    }

    fn state(&self) -> String {
        match (self.phase, &self.reason) {
            (SnapshotPhase::Succeeded, _) => paint(GOOD, "Succeeded"),
            (SnapshotPhase::Failed, Some(reason)) => paint(BAD, format_args!("Failed ({reason})")),
            (SnapshotPhase::Pending, Some(reason)) => format!("Pending ({reason})"),
            (phase, _) => format!("{phase:?}"),
        }
    }
}

impl Document for Row {
    const KIND: &str = "Snapshot";

    fn text(&self) -> String {
        let size = self.size_bytes.map(|bytes| format!(", {}", size(bytes))).unwrap_or_default();
        let message = self.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
        format!("{} {}{size}{message}\n", self.name, self.state())
    }
}

impl Document for List {
    const KIND: &str = "SnapshotList";

    fn text(&self) -> String {
        if self.items.is_empty() {
            return "There are no snapshots.\n".into();
        }
        let head = ["NAME", "CLUSTER", "STATE", "TAKEN", "REVISION", "SIZE", "ETCD", "LOCATION"].map(String::from);
        let rows = self.items.iter().map(|row| {
            let (taken, revision) = (row.taken_at.map(|it| it.to_string()), row.revision.map(|it| it.to_string()));
            let known = [taken, revision, row.size_bytes.map(size), row.etcd_version.clone(), row.location.clone()];
            let known = known.map(|cell| cell.unwrap_or_else(|| "-".into()));
            [row.name.clone(), row.cluster.clone(), row.state()].into_iter().chain(known).collect()
        });
        table(&Vec::from_iter(std::iter::once(head.into()).chain(rows)))
    }
}
