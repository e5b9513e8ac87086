//! Makes an EtcdSnapshot, and follows its status.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use api::{
    Compression, Encryption, EtcdCluster, EtcdSnapshot, EtcdSnapshotSchedule, EtcdSnapshotSpec, Reason,
    SnapshotOptions, SnapshotPhase, Span,
};
use clap_complete::ArgValueCandidates;
use kube::{
    ResourceExt,
    api::{ListParams, PostParams},
};

use super::{Place, list::Row, meter::Meter};
use crate::{
    completion,
    output::{Document, tell},
    session::{self, Session, call},
};

const POLL: Duration = Duration::from_millis(500);
/// An operator that runs writes a first status well within this.
const UNHEARD: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The name of the EtcdCluster
    #[arg(value_parser = session::name, add = ArgValueCandidates::new(completion::clusters))]
    cluster: String,
    /// The name of the EtcdSnapshot. Unless set, the cluster's and the time
    #[arg(long, value_parser = session::name)]
    name: Option<String>,
    /// Where to write, such as s3://BUCKET/PREFIX or pvc://CLAIM. Unless set, where the cluster's schedule does
    #[arg(id = "url", long = "to", value_name = "URL")]
    to: Option<String>,
    /// The schedule whose location and encoding to use, if the cluster has several
    #[arg(long, conflicts_with = "url", value_parser = session::name)]
    schedule: Option<String>,
    /// Compress with zstd
    #[arg(long)]
    compress: bool,
    /// Encrypt to this age public key. May be repeated
    #[arg(long = "recipient", value_name = "KEY")]
    recipients: Vec<String>,
    /// Read from this member, even without quorum
    #[arg(long, value_parser = session::name, add = ArgValueCandidates::new(completion::members))]
    member: Option<String>,
    /// When the operator gives up. Unless set, after an hour
    #[arg(long, value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Return once the EtcdSnapshot exists
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    place: Place,
}

pub async fn run(session: &Session, args: Args) -> Result<ExitCode> {
    let cluster = &args.cluster;
    let found = call("reading the EtcdCluster", session.api::<EtcdCluster>().get_metadata_opt(cluster)).await?;
    ensure!(found.is_some(), "there is no EtcdCluster {cluster} in namespace {}", session.namespace);
    let mut options = match &args.to {
        Some(url) => {
            let (location, prefix) = args.place.at(url)?;
            SnapshotOptions { prefix: Some(prefix).filter(|it| !it.is_empty()), ..SnapshotOptions::new(location) }
        }
        None => of_schedule(session, cluster, args.schedule.as_deref()).await?,
    };
    if args.compress {
        options.compression = Compression::Zstd;
    }
    if !args.recipients.is_empty() {
        options.encryption = Some(Encryption { recipients: args.recipients });
    }
    options.timeout = args.timeout.map_or(options.timeout, Span);
    // Before a secret key that was given by mistake leaves this machine.
    store::Encoding::of(&options)?;

    let name = args.name.unwrap_or_else(|| format!("{cluster}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S")));
    let wanted =
        EtcdSnapshot::new(&name, EtcdSnapshotSpec { cluster_name: args.cluster, member: args.member, options });
    let mut snapshot = call("creating the EtcdSnapshot", session.api().create(&PostParams::default(), &wanted)).await?;
    if !args.no_wait {
        tell(format_args!("EtcdSnapshot {name} was created. It goes on if you stop waiting."));
        snapshot = follow(session, &name).await?;
    }
    Row::of_object(&snapshot).print(session.flags.output)?;
    Ok(if snapshot.phase() == SnapshotPhase::Failed { crate::NO.into() } else { ExitCode::SUCCESS })
}

async fn of_schedule(session: &Session, cluster: &str, name: Option<&str>) -> Result<SnapshotOptions> {
    let api = session.api::<EtcdSnapshotSchedule>();
    let mut schedules = call("listing the schedules", api.list(&ListParams::default())).await?.items;
    schedules.retain(|it| it.spec.cluster_name == cluster && name.is_none_or(|name| it.name_any() == name));
    match (&schedules[..], name) {
        ([only], _) => Ok(only.spec.options.clone()),
        ([], Some(name)) => bail!("{cluster} has no schedule {name}"),
        ([], None) => bail!("{cluster} has no schedule, so say where to write: --to s3://BUCKET or --to pvc://CLAIM"),
        (several, _) => {
            let names: Vec<_> = several.iter().map(ResourceExt::name_any).collect();
            bail!("{cluster} has several schedules: choose one of {} with --schedule", names.join(", "))
        }
    }
}

async fn follow(session: &Session, name: &str) -> Result<EtcdSnapshot> {
    let (api, began) = (session.api::<EtcdSnapshot>(), Instant::now());
    let (mut meter, mut told) = (Meter::default(), String::new());
    loop {
        let snapshot = call("reading the EtcdSnapshot", api.get_opt(name)).await?.context("it has been deleted")?;
        if snapshot.is_finished() {
            return Ok(snapshot);
        }
        ensure!(
            snapshot.status.as_ref().is_some_and(|status| status.phase.is_some()) || began.elapsed() < UNHEARD,
            "the operator has not taken up {name}, and will once it runs: see `kubectl etcd doctor {}`",
            snapshot.spec.cluster_name
        );
        let row = Row::of_object(&snapshot);
        if row.reason.as_deref() != Some(Reason::TakingSnapshot.as_str())
            && let Some((reason, message)) = row.reason.zip(row.message).filter(|(_, message)| *message != told)
        {
            meter.clear();
            tell(format_args!("Waiting ({reason}): {message}"));
            told = message;
        }
        if let Some(progress) = snapshot.status.and_then(|status| status.progress) {
            let (done, total) = (progress.done_bytes.unsigned_abs(), progress.total_bytes.unsigned_abs());
            meter.show(&format!("{:?}", progress.stage), done, Some(total));
        }
        tokio::time::sleep(POLL).await;
    }
}
