//! `adopt`: inspects a running etcd with the operator's own checks, and makes the EtcdCluster that moves it in.

mod admission;
mod advice;
mod manifest;
mod settings;
mod source;
#[cfg(test)]
mod tests;

use std::{
    process::ExitCode,
    sync::{Arc, Mutex, PoisonError},
};

use admission::Verdict;
use anyhow::{Context, Result};
use api::{EtcdCluster, Version, names};
use futures::FutureExt;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use operator::survey::source::{Dial, Place, certificate_flaws, inspect};
use plan::{
    Hold,
    foreign::{self, Sounding, Terms, Url},
    report::without_runbook,
};
use serde::Serialize;
use serde_json::Value;
use source::Source;

use crate::{
    member::confirm,
    output::{self, BAD, Document, STRONG, paint, size, table},
    session::{self, Session, call},
    tunnel::Forward,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("where").required(true).multiple(true))]
pub struct Args {
    /// A name for the new EtcdCluster, other than that of the source's Service or StatefulSet
    #[arg(value_parser = cluster_name)]
    cluster: String,
    /// The Service by which clients reach the running etcd. Settings are taken from its Pods
    #[arg(long, group = "where", value_name = "SERVICE", value_parser = session::name)]
    from: Option<String>,
    /// The running etcd's client URLs, such as http://etcd.other.svc:2379. Unless set, that of the Service
    #[arg(long, group = "where", value_name = "URL", value_delimiter = ',', value_parser = url)]
    endpoints: Vec<String>,
    /// The Secret with root's password. Unless set, the one behind the Pods' ETCD_ROOT_PASSWORD
    #[arg(long, value_name = "NAME", value_parser = session::name)]
    password_secret: Option<String>,
    /// The password's key in that Secret. Unless set, password
    #[arg(long, value_name = "KEY")]
    password_key: Option<String>,
    /// For https: the Secret with the source's ca.crt, and with tls.crt and tls.key if it asks for a certificate
    #[arg(long, value_name = "NAME", value_parser = session::name)]
    tls_secret: Option<String>,
    /// For https: the Secret with a certificate for the new members that the source's clients trust
    #[arg(long, requires = "tls_secret", value_name = "NAME", value_parser = session::name)]
    server_secret: Option<String>,
    /// For peers with TLS: the Secret with a certificate for the new members that the source's members trust
    #[arg(long, value_name = "NAME", value_parser = session::name)]
    peer_secret: Option<String>,
    /// How many members. Unless set, as many as the source has, and at least 3
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=9))]
    replicas: Option<u8>,
    /// Their etcd version, which must be of the source's minor version. Unless set, the source's
    #[arg(long, value_name = "VERSION")]
    etcd_version: Option<Version>,
    /// The class of the operator that is to run the cluster
    #[arg(long, value_parser = session::name)]
    class: Option<String>,
    /// Print the manifest, or what stands in the way, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn cluster_name(text: &str) -> Result<String, String> {
    let is_label = text.len() <= names::MAX_CLUSTER_NAME && !text.contains('.') && !text.ends_with('-');
    let fits = is_label && text.starts_with(|c: char| c.is_ascii_lowercase());
    let rule = || {
        format!(
            "a cluster's name starts with a letter, and has up to {} letters, digits and '-'",
            names::MAX_CLUSTER_NAME
        )
    };
    session::name(text).ok().filter(|_| fits).ok_or_else(rule)
}

fn url(text: &str) -> Result<String, String> {
    let url = Url::parse(text).ok_or("give a URL with its scheme and no path, such as http://etcd.shop.svc:2379")?;
    if url.is_local() {
        return Err("the operator dials this URL too: give one that leads to the source from inside Kubernetes".into());
    }
    Ok(url.to_string())
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Adoption {
    namespace: String,
    cluster: String,
    dry_run: bool,
    created: bool,
    /// The source's.
    #[serde(rename = "clusterID")]
    cluster_id: Option<String>,
    members: Vec<Member>,
    obstacles: Vec<Obstacle>,
    warnings: Vec<String>,
    /// Absent if there are obstacles.
    manifest: Option<Value>,
    #[serde(skip)]
    next_step: String,
}

#[derive(Debug, Serialize)]
struct Obstacle {
    reason: String,
    message: String,
    runbook: Option<String>,
}

/// A member of the source.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    name: String,
    #[serde(rename = "memberID")]
    member_id: String,
    healthy: bool,
    version: Option<String>,
    db_size_bytes: Option<u64>,
    #[serde(rename = "peerURLs")]
    peer_urls: Vec<String>,
    #[serde(rename = "clientURLs")]
    client_urls: Vec<String>,
}

impl Document for Adoption {
    const KIND: &str = "Adoption";

    /// With a manifest, it is YAML that `kubectl apply` takes.
    fn text(&self) -> String {
        let cell = |value: Option<String>| value.unwrap_or_else(|| "-".into());
        let head = ["MEMBER", "ID", "STATE", "VERSION", "SIZE"].map(String::from).to_vec();
        let rows = self.members.iter().map(|it| {
            let state = if it.healthy { "Healthy" } else { "Unhealthy" };
            vec![
                it.name.clone(),
                it.member_id.clone(),
                state.into(),
                cell(it.version.clone()),
                cell(it.db_size_bytes.map(size)),
            ]
        });
        let members = if self.members.is_empty() {
            String::new()
        } else {
            table(&Vec::from_iter([head].into_iter().chain(rows)))
        };
        let (name, id) = (format!("{}/{}", self.namespace, self.cluster), cell(self.cluster_id.clone()));
        match &self.manifest {
            Some(_) if self.created => {
                format!(
                    "{members}\n{name} is created, and its members join etcd cluster {id}. Next: {}\n",
                    self.next_step
                )
            }
            Some(manifest) => {
                let remarks: String = members.lines().map(|line| format!("#   {line}\n")).collect();
                // JSON is YAML too.
                let yaml = serde_saphyr::to_string(manifest).unwrap_or_else(|_| format!("{manifest:#}\n"));
                format!("# Nothing stands in the way of joining etcd cluster {id}:\n{remarks}{yaml}")
            }
            None => {
                let line = |it: &Obstacle| {
                    let runbook = it.runbook.as_ref().map(|page| format!("  see: {page}\n")).unwrap_or_default();
                    format!("{} {}: {}\n{runbook}", paint(BAD, "obstacle"), paint(STRONG, &it.reason), it.message)
                };
                let obstacles: String = self.obstacles.iter().map(line).collect();
                let parts = [members, obstacles, format!("{name} cannot join this etcd yet.\n")];
                Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
            }
        }
    }
}

pub async fn run(session: &Session, args: Args) -> Result<ExitCode> {
    let source = Source::read(session, args.from.as_deref()).await?;
    let mut adoption = examine(session, &args, &source).await?;
    adoption.warnings.iter().for_each(output::warn);
    if let Some(manifest) = adoption.manifest.as_ref().filter(|_| !args.dry_run) {
        let cluster = read(manifest)?;
        if !session.flags.yes {
            output::tell(adoption.text());
            confirm("Its members will join the running etcd.")?;
        }
        call("creating the EtcdCluster", session.api::<EtcdCluster>().create(&Default::default(), &cluster)).await?;
        adoption.created = true;
    }
    adoption.print(session.flags.output)?;
    Ok(if adoption.obstacles.is_empty() { ExitCode::SUCCESS } else { crate::NO.into() })
}

fn read(manifest: &Value) -> Result<EtcdCluster> {
    serde_json::from_value(manifest.clone()).context("making an EtcdCluster of the source's settings")
}

async fn examine(session: &Session, args: &Args, source: &Source) -> Result<Adoption> {
    if let Some(missing) = advice::missing_credentials(args, source) {
        return Ok(Adoption::of(args, source, Vec::new(), vec![missing]));
    }
    let (mut sounding, mut obstacles) = (Sounding::default(), Vec::new());
    // From afar, a handshake can use up its deadline. So only what a second look finds too is an obstacle.
    for _ in 0..2 {
        let asked = read(&manifest::build(args, source, &members(&sounding)))?;
        sounding = inspect(&session.client, &asked, through_the_api_server(session)).await?;
        let spec = read(&manifest::build(args, source, &members(&sounding)))?.spec;
        obstacles = foreign::obstacles(&Terms::of(&spec).context("the manifest names no source")?, &sounding);
        if obstacles.is_empty() {
            break;
        }
    }
    let members = members(&sounding);
    obstacles.extend(of_the_certificates(session, &read(&manifest::build(args, source, &members))?, &members).await?);
    let mut adoption = Adoption::of(args, source, members, obstacles);
    adoption.cluster_id = sounding.heard.first().map(|status| status.cluster_id.to_string());
    if let Some(manifest) = &adoption.manifest {
        match admission::ask(session, &read(manifest)?).await? {
            Verdict::Accepted => {}
            Verdict::Refused(hold) => (adoption.manifest, adoption.obstacles) = (None, vec![Obstacle::of(args, &hold)]),
            Verdict::Unknown(warning) => adoption.warnings.push(warning),
        }
    }
    Ok(adoption)
}

async fn of_the_certificates(session: &Session, cluster: &EtcdCluster, members: &[Member]) -> Result<Vec<Hold>> {
    let mut secrets = Vec::new();
    for name in cluster.spec.tls.user_secrets() {
        secrets.extend(call(&format!("reading Secret {name}"), session.api::<Secret>().get_opt(name)).await?);
    }
    Ok(certificate_flaws(cluster, manifest::domain(members), &secrets))
}

impl Adoption {
    fn of(args: &Args, source: &Source, members: Vec<Member>, mut obstacles: Vec<Hold>) -> Self {
        obstacles.extend(advice::obstacles(args, source, &members));
        Self {
            namespace: source.namespace.clone(),
            cluster: args.cluster.clone(),
            dry_run: args.dry_run,
            created: false,
            cluster_id: None,
            obstacles: obstacles.iter().map(|hold| Obstacle::of(args, hold)).collect(),
            warnings: advice::warnings(args, source, &members),
            next_step: advice::next_step(source, &members),
            manifest: obstacles.is_empty().then(|| manifest::build(args, source, &members)),
            members,
        }
    }
}

impl Obstacle {
    fn of(args: &Args, hold: &Hold) -> Self {
        Self {
            reason: hold.reason.to_string(),
            message: advice::with_flags(args, without_runbook(&hold.message)),
            runbook: hold.reason.runbook().map(|anchor| format!("docs/operations.md#{anchor}")),
        }
    }
}

fn members(sounding: &Sounding) -> Vec<Member> {
    let member = |listed: &foreign::Foreign| {
        let status = sounding.status(listed.id);
        Member {
            name: listed.name.clone(),
            member_id: listed.id.to_string(),
            healthy: status.is_some_and(|it| it.in_step),
            version: status.map(|it| it.version.clone()),
            db_size_bytes: status.map(|it| it.db_size),
            peer_urls: listed.peer_urls.clone(),
            client_urls: listed.client_urls.clone(),
        }
    };
    let mut members = Vec::from_iter(sounding.roll.iter().map(member));
    members.sort_by(|a, b| a.name.cmp(&b.name));
    members
}

/// The local ports stay open for as long as the result is kept.
fn through_the_api_server(session: &Session) -> Dial {
    let (client, open) = (session.client.clone(), Arc::new(Mutex::new(Vec::new())));
    Arc::new(move |place: Place| {
        let (client, open) = (client.clone(), open.clone());
        async move {
            let address = place.address;
            let no_pod =
                || format!("{address} is no Pod's, so the API server has no way to it; the operator may have one");
            let (namespace, pod) = place.pod.with_context(no_pod)?;
            let forward = Forward::open(Api::namespaced(client, &namespace), &pod, address.port()).await;
            let forward = forward.with_context(|| format!("forwarding a port to {pod}"))?;
            let local = forward.address;
            open.lock().unwrap_or_else(PoisonError::into_inner).push(forward);
            anyhow::Ok(local)
        }
        .boxed()
    })
}
