//! `recover`: shows what an EtcdRecovery would do, and then creates one and follows it.
//!
//! The plan is a dry run that the operator answers, since it alone knows for how long quorum has been gone, and how far
//! the dead members had come.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use api::{EtcdCluster, EtcdRecovery, EtcdRecoverySpec, EtcdRecoveryStatus, Location, RecoveryPhase, Restore, names};
use clap_complete::ArgValueCandidates;
use kube::ResourceExt;
use plan::report::without_runbook;
use serde::Serialize;

use crate::{
    completion,
    member::confirm,
    output::{self, BAD, Document, GOOD, paint},
    session::{self, Session, call},
};

const POLL: Duration = Duration::from_millis(500);
/// An operator that has said nothing for this long is not running, or has yet to win its Lease.
const FIRST_WORD: Duration = Duration::from_secs(45);

#[derive(clap::Args)]
pub struct Args {
    /// The name of the EtcdCluster
    #[arg(value_parser = session::name, add = ArgValueCandidates::new(completion::clusters))]
    cluster: String,
    /// Take this member's data. Unless a source is given, that of the most advanced survivor
    #[arg(long, group = "source", value_parser = session::name)]
    member: Option<String>,
    /// Restore this EtcdSnapshot
    #[arg(long, group = "source", value_name = "NAME", value_parser = session::name)]
    snapshot: Option<String>,
    /// Restore this file, such as s3://BUCKET/KEY or pvc://CLAIM/KEY
    #[arg(long, group = "source", value_name = "URL", value_parser = Location::from_url)]
    from: Option<(Location, String)>,
    /// With --from: the URL of an S3 server other than Amazon's
    #[arg(long, requires = "from", value_name = "URL")]
    endpoint: Option<String>,
    /// With --from: the S3 bucket's region
    #[arg(long, requires = "from")]
    region: Option<String>,
    /// With --from: the Secret with the bucket's credentials
    #[arg(long, requires = "from", value_name = "NAME", value_parser = session::name)]
    credentials_secret: Option<String>,
    /// With --from: the ServiceAccount whose workload identity may read the bucket
    #[arg(long, requires = "from", value_name = "NAME", value_parser = session::name)]
    service_account: Option<String>,
    /// With --from: the Secret with the endpoint's ca.crt
    #[arg(long, requires = "from", value_name = "NAME", value_parser = session::name)]
    ca_secret: Option<String>,
    /// The Secret with the age identity of an encrypted snapshot
    #[arg(long, requires = "source", conflicts_with = "member", value_name = "NAME", value_parser = session::name)]
    identity_secret: Option<String>,
    /// For a snapshot with authentication on: the Secret whose key `password` holds that of root
    #[arg(long, requires = "source", conflicts_with = "member", value_name = "NAME", value_parser = session::name)]
    password_secret: Option<String>,
    /// Show the source and what may be lost, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace the cluster even if it has quorum
    #[arg(long)]
    force: bool,
    /// How long to follow the recovery. It goes on when this runs out
    #[arg(long, default_value = "30m", value_parser = humantime::parse_duration, value_name = "DURATION")]
    timeout: Duration,
}

impl Args {
    fn spec(self, cluster_id: Option<String>) -> EtcdRecoverySpec {
        let (mut location, key) = self.from.unzip();
        if let Some(location) = &mut location {
            (location.credentials_secret, location.ca_secret) = (self.credentials_secret, self.ca_secret);
            location.service_account_name = self.service_account;
            if let Some(s3) = &mut location.s3 {
                (s3.endpoint, s3.region) = (self.endpoint, self.region);
            }
        }
        let restore = (self.snapshot.is_some() || key.is_some()).then(|| Restore {
            snapshot_name: self.snapshot,
            location,
            key,
            identity_secret: self.identity_secret,
            password_secret: self
                .password_secret
                .map(|name| api::PasswordSecret { name, key: names::PASSWORD_KEY.into() }),
            ..Restore::default()
        });
        let (cluster_name, member, force) = (self.cluster, self.member, self.force);
        EtcdRecoverySpec { cluster_name, cluster_id, member, restore, force, dry_run: false }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Recovery {
    namespace: String,
    cluster: String,
    /// The EtcdRecovery. That of a dry run is deleted again.
    name: Option<String>,
    #[serde(flatten)]
    status: EtcdRecoveryStatus,
}

impl Document for Recovery {
    const KIND: &str = "Recovery";

    fn text(&self) -> String {
        let (status, cluster) = (&self.status, &self.cluster);
        let said = status.conditions.first().map_or("", |ready| &ready.message);
        let headline = match status.phase {
            Some(RecoveryPhase::Planned) => format!("A recovery would replace {cluster} with a cluster of a new ID."),
            Some(RecoveryPhase::Succeeded) => {
                format!("{} It now grows to its size.", paint(GOOD, format!("{cluster} is recovered.")))
            }
            Some(RecoveryPhase::Refused) => format!("{} {said}", paint(BAD, "Refused:")),
            _ => format!("{} {said}", paint(BAD, "Not done yet:")),
        };
        let kept = Some(status.kept_volumes.join(" ")).filter(|kept| !kept.is_empty());
        let rows = [
            ("Source:", status.source.clone()),
            ("May be lost:", status.may_lose.clone()),
            ("Old cluster ID:", status.old_cluster_id.clone()),
            ("New cluster ID:", status.new_cluster_id.clone()),
            ("Revision:", status.revision.map(|revision| revision.to_string())),
            ("Kept until:", kept.map(|kept| format!("kubectl -n {} delete pvc {kept}", self.namespace))),
        ];
        let rows: Vec<_> = rows.into_iter().filter_map(|(label, value)| Some(vec![label.into(), value?])).collect();
        format!("{headline}\n{}", output::table(&rows))
    }
}

pub async fn run(session: &Session, args: Args) -> Result<ExitCode> {
    let (cluster, is_dry_run, timeout) = (args.cluster.clone(), args.dry_run, args.timeout);
    let found = call("reading the cluster", session.api::<EtcdCluster>().get(&cluster)).await?;
    // Whatever happens while the question is open, only the cluster that was shown is replaced.
    let spec = args.spec(found.status.and_then(|status| status.cluster_id));
    let document =
        |name, status| Recovery { namespace: session.namespace.clone(), cluster: cluster.clone(), name, status };

    let trial = create(session, EtcdRecoverySpec { dry_run: true, ..spec.clone() }).await?;
    let planned = follow(session, &trial, timeout).await;
    call("deleting the dry run", session.api::<EtcdRecovery>().delete(&trial, &Default::default())).await?;
    let mut outcome = document(None, planned?);
    if !is_dry_run && outcome.status.phase == Some(RecoveryPhase::Planned) {
        output::tell(outcome.text());
        if !session.flags.yes {
            confirm("Acknowledged writes may be lost, and the old members never serve again.")?;
        }
        let name = create(session, spec).await?;
        output::tell(format_args!(
            "Following EtcdRecovery {name}. Deleting it calls it off, until the new cluster takes over."
        ));
        let status = follow(session, &name, timeout).await?;
        outcome = document(Some(name), status);
    }
    outcome.print(session.flags.output)?;
    Ok(match outcome.status.phase {
        Some(RecoveryPhase::Planned | RecoveryPhase::Succeeded) => ExitCode::SUCCESS,
        _ => crate::NO.into(),
    })
}

async fn create(session: &Session, spec: EtcdRecoverySpec) -> Result<String> {
    let mut recovery = EtcdRecovery::new("", spec);
    let (cluster, infix) = (&recovery.spec.cluster_name, if recovery.spec.dry_run { "-dry-run" } else { "" });
    (recovery.metadata.name, recovery.metadata.generate_name) = (None, Some(format!("{cluster}{infix}-")));
    Ok(call("creating the EtcdRecovery", session.api().create(&Default::default(), &recovery)).await?.name_any())
}

/// Tells what the recovery waits for, and returns its status at its end, or after `timeout`.
async fn follow(session: &Session, name: &str, timeout: Duration) -> Result<EtcdRecoveryStatus> {
    let (began, mut status, mut told) = (Instant::now(), None::<EtcdRecoveryStatus>, String::new());
    loop {
        let line = match call("reading the EtcdRecovery", session.api::<EtcdRecovery>().get_opt(name)).await {
            Ok(found) => {
                status = found
                    .with_context(|| format!("EtcdRecovery {name} has been deleted"))?
                    .status
                    .filter(|it| it.phase.is_some());
                let ready = status.as_ref().and_then(|status| status.conditions.first());
                ready.map(|ready| format!("{}: {}", ready.reason, without_runbook(&ready.message))).unwrap_or_default()
            }
            Err(error) => format!("{error:#}"),
        };
        match status.take_if(|it| it.phase.is_some_and(RecoveryPhase::is_final) || began.elapsed() >= timeout) {
            Some(status) => return Ok(status),
            None if status.is_none() && began.elapsed() >= FIRST_WORD.min(timeout) => {
                bail!(
                    "{} has not answered, and only it can recover a cluster; see `kubectl etcd doctor`",
                    names::MANAGER
                )
            }
            None if line != told => output::tell(format_args!("{:6.1}s  {line}", began.elapsed().as_secs_f32())),
            None => {}
        }
        told = line;
        tokio::time::sleep(POLL).await;
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use crate::{Cli, Verb};

    fn spec(line: &str) -> Option<serde_json::Value> {
        match Cli::try_parse_from(["kubectl-etcd", "recover"].into_iter().chain(line.split(' '))).ok()?.verb {
            Verb::Recover(args) => Some(json!(args.spec(Some("ab".into())))),
            _ => None,
        }
    }

    #[test]
    fn the_command_line_gives_one_source_and_always_names_the_cluster_id() {
        let plain = json!({"clusterName": "demo", "clusterID": "ab", "dryRun": false, "force": false});
        assert_eq!(spec("demo --dry-run"), Some(plain));
        let restore =
            &spec("demo --from s3://b/a/k.db --endpoint https://s3 --credentials-secret s3").unwrap()["restore"];
        assert_eq!(restore["key"], "a/k.db");
        assert_eq!(
            restore["location"],
            json!({"s3": {"bucket": "b", "endpoint": "https://s3"}, "credentialsSecret": "s3"})
        );
        for line in ["demo --member demo-0 --snapshot a", "demo --endpoint https://s3", "demo --identity-secret a"] {
            assert_eq!(spec(line), None, "{line}");
        }
    }
}
