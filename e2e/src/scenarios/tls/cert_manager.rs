//! Certificates from cert-manager's own controllers.

use anyhow::{Result, ensure};
use api::{Reason, condition::READY, names};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::{Value, json};

use super::{
    credentials::Credentials,
    door::{Caller::*, Door, admissions},
    leaks::no_key_is_told,
    progress::Processes,
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, during, eventually, kubectl},
    scenarios::{
        cluster_deletion::delete,
        support::{unchanged, versions},
    },
};

/// The name of the user's Issuer, of its CA's Certificate and of that CA's Secret.
const ISSUER: &str = "company";

pub fn scenarios() -> Vec<Scenario> {
    // e2e/test installs cert-manager for the scenarios that have it in their name.
    vec![Scenario::new("tls-cert-manager", cert_manager).needs(Needs::Lab).any_version().pods(2).takes(70)]
}

async fn cert_manager(ctx: Ctx) -> Result<()> {
    let port = json!({"mode": "CertManager", "issuerRef": {"name": ISSUER}});
    let tls = json!({"peer": port, "client": port, "certificateLifetime": "1h"});
    let spec = json!({"replicas": 2, "storage": {"whenDeleted": "Delete"}, "tls": tls});
    let cluster = ctx.create("demo", spec).await?;
    cluster.reports(READY, "False", Reason::CertificatePending).await?;
    ensure!(cluster.owned::<Pod>().await?.is_empty(), "there are Pods before there are certificates");

    with_issuers(&ctx, &[ISSUER], with_the_controller(&cluster)).await
}

/// Runs `work` beside cert-manager's controllers. Each issuer has a CA of its own, in a Secret of its name.
pub async fn with_issuers(ctx: &Ctx, issuers: &[&str], work: impl Future<Output = Result<()>>) -> Result<()> {
    let tool = ctx.lab()?.tool("cert-manager")?.display().to_string();
    let crds = format!("{tool}/crds");
    kubectl(&["apply", "--server-side", "-f", &crds]).await?;
    kubectl(&["wait", "--for=condition=Established", "-f", &crds]).await?;
    for name in issuers {
        create_issuer(ctx, name).await?;
    }
    ctx.beside(&format!("{tool}/bin/cert-manager"), &[&ctx.namespace], work).await
}

async fn create_issuer(ctx: &Ctx, name: &str) -> Result<()> {
    fn object(kind: &str, name: &str, spec: Value) -> Value {
        json!({"apiVersion": "cert-manager.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    }
    let ca = json!({"isCA": true, "commonName": name, "secretName": name, "issuerRef": {"name": "self-signed"}});
    let items = [
        object("Issuer", "self-signed", json!({"selfSigned": {}})),
        object("Certificate", name, ca),
        object("Issuer", name, json!({"ca": {"secretName": name}})),
    ];
    ctx.apply(json!({"apiVersion": "v1", "kind": "List", "items": items})).await
}

async fn with_the_controller(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    let members = cluster.ready().await?;
    let (writer, processes) = (cluster.writer().await?, Processes::of(cluster).await?);
    let (client, company) = (Credentials::client(cluster).await?, Credentials::load(ctx, ISSUER).await?);
    ensure!(client.shares_a_ca_with(&company)?, "clients do not trust the issuer's CA");
    let clients = Door::client(cluster, &members[0]).await?;
    // Where the CA is shared, the peer port checks the caller's address too.
    let peers = Door::peer(cluster, &members[0]).await?.called_from(&members[1]);
    let peer = Credentials::peer(cluster).await?;
    #[rustfmt::skip]
    admissions(&[
        ("a client",       &clients, Holding(&client), true),
        ("no certificate", &clients, Anonymous,        false),
        ("a peer",         &peers,   Holding(&peer),   true),
        ("a client",       &peers,   Holding(&client), false),
    ]).await?;

    let renewals = async {
        let renew = |secret: fn(&str) -> String| renew(ctx, names::issued(&secret(&cluster.name)));
        let (new_peer, new_server, new_client) =
            tokio::try_join!(renew(names::peer_secret), renew(names::server_secret), renew(names::client_secret))?;
        peers.comes_to_show(&new_peer, &peer).await?;
        clients.comes_to_show(&new_server, &client).await?;
        eventually("the client Secret to be renewed", || async {
            ensure!(Credentials::client(cluster).await?.leaf()? == new_client.leaf()?, "it has another certificate");
            Ok(())
        })
        .await
    };
    let client_works = || async { clients.works_with(&Credentials::client(cluster).await?).await };
    during("the client Secret works", client_works, renewals).await?;
    cluster.verify(writer).await?;
    processes.still_run(cluster).await?;
    no_key_is_told(ctx).await?;

    let issuers_own = versions(vec![ctx.get::<Secret>(ISSUER).await?]);
    delete(cluster).await?;
    eventually("only the user's Certificate and Secret to be left", || async {
        let left = ctx.kubectl(&["get", "certificates.cert-manager.io,secrets", "-o", "name"]).await?;
        ensure!(left.lines().count() == 2 && left.lines().all(|it| it.ends_with(ISSUER)), "{left}");
        Ok(())
    })
    .await?;
    unchanged::<Secret>(ctx, &issuers_own).await
}

/// cert-manager issues nothing for less than an hour, so this makes a Certificate fall due after ten seconds of it.
/// Returns what cert-manager then wrote.
async fn renew(ctx: &Ctx, certificate: String) -> Result<Credentials> {
    let renew_before = async |span: Option<&str>| {
        let patch = json!({"spec": {"renewBefore": span}}).to_string();
        ctx.kubectl(&["patch", "certificates.cert-manager.io", &certificate, "--type=merge", "--patch", &patch]).await
    };
    let old = Credentials::load(ctx, &certificate).await?.leaf()?;
    renew_before(Some("59m50s")).await?;
    let renewed = eventually(&format!("cert-manager to renew {certificate}"), || async {
        let now = Credentials::load(ctx, &certificate).await?;
        ensure!(now.leaf()? != old, "it has not");
        Ok(now)
    })
    .await?;
    renew_before(None).await.map(|_| renewed)
}
