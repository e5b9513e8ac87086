//! `kubectl etcd snapshot`: takes, lists and downloads backups.

mod create;
mod download;
mod list;
mod meter;
mod pod;
mod source;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use api::{EtcdSnapshot, Location};
use kube::{ResourceExt, api::ListParams};

use crate::session::{self, Flags, Session, call};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Take a snapshot, and show its progress. Exits with 1 if it fails
    Create(create::Args),
    /// List the EtcdSnapshots, or with --from the backups in a bucket or on a volume
    List(list::Args),
    /// Save a snapshot as a plain, verified file that etcdutl restores
    Download(download::Args),
}

pub async fn run(flags: Flags, action: Action) -> Result<ExitCode> {
    match action {
        Action::Create(args) => create::run(&Session::open(flags).await?, args).await,
        Action::List(args) => list::run(flags, args).await,
        Action::Download(args) => download::run(flags, args).await,
    }
}

/// What a URL does not say about a location. The verb calls its URL's argument `url`.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Options of the URL")]
struct Place {
    /// The server of an s3:// or az:// URL, such as https://s3.example.com:9000
    #[arg(long, requires = "url")]
    endpoint: Option<String>,
    /// The region of an s3:// URL
    #[arg(long, requires = "url")]
    region: Option<String>,
    /// The Secret that holds the bucket's credentials
    #[arg(long, requires = "url", value_name = "NAME", value_parser = session::name)]
    credentials_secret: Option<String>,
    /// The Secret whose ca.crt is the endpoint's CA
    #[arg(long, requires = "url", value_name = "NAME", value_parser = session::name)]
    ca_secret: Option<String>,
    /// The ServiceAccount whose workload identity opens the bucket
    #[arg(long, requires = "url", value_name = "NAME", value_parser = session::name)]
    service_account: Option<String>,
}

impl Place {
    /// The location, and the path in it.
    fn at(self, url: &str) -> Result<(Location, String)> {
        let (mut location, path) = Location::from_url(url).map_err(anyhow::Error::msg)?;
        match &mut location {
            Location { s3: Some(s3), .. } => (s3.endpoint, s3.region) = (self.endpoint, self.region),
            Location { azure: Some(azure), .. } if self.region.is_none() => azure.endpoint = self.endpoint,
            _ => {
                ensure!(self.endpoint.or(self.region).is_none(), "--region is for s3://, and --endpoint also for az://")
            }
        }
        let (credentials_secret, ca_secret) = (self.credentials_secret, self.ca_secret);
        Ok((Location { credentials_secret, ca_secret, service_account_name: self.service_account, ..location }, path))
    }
}

/// Of one cluster, which need not exist any more, or of all in the namespace. Oldest first.
async fn snapshots(session: &Session, cluster: Option<&str>) -> Result<Vec<EtcdSnapshot>> {
    let mut all =
        call("listing EtcdSnapshots", session.api::<EtcdSnapshot>().list(&ListParams::default())).await?.items;
    all.retain(|snapshot| cluster.is_none_or(|cluster| snapshot.spec.cluster_name == cluster));
    all.sort_by_cached_key(|it| (it.as_last_backup().map(|it| it.taken_at).or(it.creation_timestamp()), it.name_any()));
    Ok(all)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    #[test]
    fn a_snapshot_is_named_by_its_cluster_or_by_a_url() {
        #[rustfmt::skip]
        let lines = [
            ("create demo",                                              true),
            ("create demo --to s3://b/p --credentials-secret s3",        true),
            ("list",                                                     true),
            ("list demo --from s3://b --region eu-west-1",               true),
            ("download demo nightly -f demo.db",                         true),
            ("download --from pvc://claim/a.db --file demo.db",          true),
            ("create demo --region eu-west-1",                           false),
            ("create demo --to s3://b --schedule nightly",               false),
            ("download demo",                                            false),
            ("download --file demo.db",                                  false),
            ("download demo --from s3://b/a.db --file demo.db",          false),
        ];
        for (line, is_valid) in lines {
            let words = ["kubectl-etcd", "snapshot"].into_iter().chain(line.split(' '));
            assert_eq!(crate::Cli::try_parse_from(words).is_ok(), is_valid, "{line}");
        }
    }
}
