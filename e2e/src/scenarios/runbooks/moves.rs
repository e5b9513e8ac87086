//! What stands in the way of moving a running etcd in.
//!
//! A namespace holds one source, so each kind of source has a walk of its own.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, Reason, condition::*};
use k8s_openapi::api::apps::v1::StatefulSet;
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk};
use crate::{
    harness::{Cluster, DEFAULT_VERSION, Needs},
    scenarios::migration::source::{Guard, NAME, ROOT, Source},
};

const POD: &str = "old-0";

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("sourceunreachable", 25, unreachable),
        Drill::new("sourceincompatible", 16, incompatible),
        Drill::new("sourceunhealthy", 16, unhealthy),
        Drill::new("peerunreachable", 16, peer_unreachable),
        Drill::new("movingback", 16, moving_back),
    ];
    Walk { name: "runbook-moves", needs: Needs::Lab, pods: 2, drills }
}

pub fn walk_with_a_password() -> Walk {
    let drills = vec![Drill::new("loginrefused", 25, login_refused)];
    Walk { name: "runbook-moves-password", needs: Needs::Lab, pods: 2, drills }
}

pub fn walk_with_tls() -> Walk {
    let drills = vec![Drill::new("peertrustmissing", 25, peer_trust_missing)];
    Walk { name: "runbook-moves-tls", needs: Needs::Lab, pods: 2, drills }
}

fn url(desk: &Desk, scheme: &str, name: &str, port: u16) -> Result<String> {
    Ok(format!("{scheme}://{name}.{}.svc.{}:{port}", desk.ctx.namespace, std::env::var("LAB_DOMAIN")?))
}

fn peer_url(desk: &Desk, serial: u32) -> Result<String> {
    url(desk, "http", &format!("{NAME}-{serial}.{NAME}-headless"), 2380)
}

/// Starts a source of one, unless an earlier drill has, and returns the spec of a cluster that joins it.
async fn source(desk: &Desk, guard: Guard) -> Result<Value> {
    if desk.ctx.api::<StatefulSet>().get_opt(NAME).await?.is_none() {
        Source::start(&desk.ctx, &desk.shell, 1, guard, DEFAULT_VERSION).await?;
    }
    let (plain, scheme) = (json!({"mode": "Disabled"}), if guard == Guard::MutualTls { "https" } else { "http" });
    Ok(json!({
        "replicas": 1,
        "version": DEFAULT_VERSION,
        "tls": {"peer": plain, "client": plain},
        "bootstrap": {"join": {"endpoints": [url(desk, scheme, NAME, 2379)?]}},
    }))
}

async fn etcdctl(desk: &Desk, args: &[&str]) -> Result<()> {
    desk.ctx.cluster(NAME).etcdctl_in(POD, args).await.map(drop)
}

/// The ID of the source's learner, or of its voter, which becomes `ID`.
async fn id(desk: &Desk, is_learner: bool) -> Result<String> {
    let listed = desk.ctx.cluster(NAME).member_list_in(POD).await?;
    let id = listed.iter().find(|it| it.is_learner == is_learner).context("the source lists no such member")?.id;
    desk.set("ID", format!("{id:x}"));
    Ok(format!("{id:x}"))
}

async fn has_joined(cluster: &Cluster) -> Result<()> {
    cluster.ready().await?;
    let foreign = cluster.status().await?.foreign_members;
    ensure!(matches!(&foreign[..], [only] if only.name == POD && only.healthy), "the source's members are {foreign:?}");
    Ok(())
}

/// Follows the runbook until the cluster has joined, and then leaves the source as it was for the next drill.
async fn is_refused(desk: &Desk, spec: Value, reason: Reason, clue: &str) -> Result<()> {
    let cluster = desk.create(spec).await?;
    desk.follow(&cluster.reports(DEGRADED, "True", reason).await?, clue).await?;
    has_joined(&cluster).await?;
    desk.stage.forget();
    desk.ctx.delete::<EtcdCluster>(&cluster.name).await?;
    desk.ctx.gone::<EtcdCluster>(&cluster.name).await
}

async fn unreachable(desk: &Desk) -> Result<()> {
    let mut spec = source(desk, Guard::None).await?;
    spec["bootstrap"]["join"]["endpoints"] = json!([url(desk, "http", "misspelt", 2379)?]);
    desk.set("ENDPOINT", url(desk, "http", NAME, 2379)?);
    is_refused(desk, spec, Reason::SourceUnreachable, "misspelt").await
}

async fn incompatible(desk: &Desk) -> Result<()> {
    let mut spec = source(desk, Guard::None).await?;
    spec["version"] = json!("3.5.33");
    desk.set("VERSION", DEFAULT_VERSION);
    is_refused(desk, spec, Reason::SourceIncompatible, &format!("it runs etcd {DEFAULT_VERSION}")).await
}

async fn unhealthy(desk: &Desk) -> Result<()> {
    let spec = source(desk, Guard::None).await?;
    etcdctl(desk, &["member", "add", "absent", "--learner", "--peer-urls", &peer_url(desk, 1)?]).await?;
    let clue = format!("member remove {}", id(desk, true).await?);
    is_refused(desk, spec, Reason::SourceUnhealthy, &clue).await
}

async fn peer_unreachable(desk: &Desk) -> Result<()> {
    let (spec, default) = (source(desk, Guard::None).await?, "http://localhost:2380");
    etcdctl(desk, &["member", "update", &id(desk, false).await?, "--peer-urls", default]).await?;
    desk.set("PEER_URL", peer_url(desk, 0)?);
    is_refused(desk, spec, Reason::PeerUnreachable, default).await
}

async fn moving_back(desk: &Desk) -> Result<()> {
    let cluster = desk.create(source(desk, Guard::None).await?).await?;
    has_joined(&cluster).await?;
    cluster.patch(json!({"suspend": true})).await?;
    cluster.reports(PROGRESSING, "False", Reason::Suspended).await?;
    desk.stage.forget();
    desk.ctx.delete::<EtcdCluster>(&cluster.name).await?;
    desk.follow(&cluster.reports(READY, "False", Reason::MovingBack).await?, "spec.suspend").await?;
    etcdctl(desk, &["put", "greeting", "alone again"]).await
}

async fn login_refused(desk: &Desk) -> Result<()> {
    let mut spec = source(desk, Guard::Password).await?;
    desk.ctx.kubectl(&["create", "secret", "generic", "stale", "--from-literal=password=not-the-password"]).await?;
    spec["bootstrap"]["join"]["passwordSecret"] = json!({"name": "stale"});
    desk.set("SECRET", "stale");
    desk.set("ROOT_PASSWORD", ROOT.1);
    is_refused(desk, spec, Reason::LoginRefused, r#""name":"stale""#).await
}

/// The source leaves its CA, and a client's certificate, in the shell's folder.
async fn peer_trust_missing(desk: &Desk) -> Result<()> {
    let mut spec = source(desk, Guard::MutualTls).await?;
    let files = "--from-file=ca.crt --from-file=tls.crt=app.crt --from-file=tls.key=app.key";
    desk.shell.script(&format!("kubectl create secret generic old-client {files}")).await?;
    spec["bootstrap"]["join"]["tlsSecretName"] = json!("old-client");
    desk.set("DOMAIN", std::env::var("LAB_DOMAIN")?);
    is_refused(desk, spec, Reason::PeerTrustMissing, "set Provided or CertManager").await
}
