//! One cluster takes its certificates from each source in turn. Its peer CA is always dedicated, and its client CA shared.

use anyhow::{Context, Result, ensure};
use api::names;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::{
    authority::{Authority, Request, own_secrets, provided},
    cert_manager::with_issuers,
    credentials::Credentials,
    door::client_secret_is_accepted,
    rotation::Generation,
};
use crate::harness::{Cluster, Ctx, Needs, Scenario, during, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("tls-managed-cert-manager-provided", moves).needs(Needs::Lab).any_version().pods(2).takes(150)]
}

async fn moves(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "tls": {"caOverlap": "0s"}})).await?;
    let (writer, cluster_id) = (cluster.writer().await?, cluster.status().await?.cluster_id);
    with_issuers(&ctx, &["peers", "clients"], through_cert_manager(&cluster)).await?;
    writer.progress().await?;

    // Two members lose their quorum if either refuses the other.
    cluster.patch(json!({"replicas": 2})).await?;
    cluster.ready().await?;
    let [peer, _, client] = own_secrets("demo");
    change(&cluster, provide(&ctx, "second"), &[peer, client]).await.context("to other CAs in the same Secrets")?;
    writer.progress().await?;

    let managed = json!({
        "peer": {"mode": "Managed", "secretName": null, "dedicatedCA": null},
        "client": {"mode": "Managed", "secretName": null, "clientSecretName": null},
    });
    let own = [names::peer_ca_secret("demo"), names::ca_secret("demo")];
    change(&cluster, set(&cluster, managed), &own).await.context("back to Managed")?;
    ensure!(cluster.status().await?.cluster_id == cluster_id, "the cluster's ID changed");
    cluster.verify(writer).await
}

async fn through_cert_manager(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    let issued = json!({
        "peer": {"mode": "CertManager", "issuerRef": {"name": "peers"}, "dedicatedCA": true},
        "client": {"mode": "CertManager", "issuerRef": {"name": "clients"}},
    });
    change(cluster, set(cluster, issued), &["peers".into(), "clients".into()]).await.context("to CertManager")?;
    for secret in [names::peer_ca_secret, names::ca_secret] {
        ctx.gone::<Secret>(&secret("demo")).await?;
    }

    provide(ctx, "first").await?;
    let mut tls = provided(&own_secrets("demo"));
    (tls["peer"]["issuerRef"], tls["client"]["issuerRef"]) = (Value::Null, Value::Null);
    let [peer, _, client] = own_secrets("demo");
    change(cluster, set(cluster, tls), &[peer, client]).await.context("to Provided")?;
    eventually("the cluster's Certificates and their Secrets to go", || async {
        let left = ctx.kubectl(&["get", "certificates.cert-manager.io,secrets", "-o", "name"]).await?;
        ensure!(!left.contains(&names::issued("")), "{left}");
        Ok(())
    })
    .await
}

async fn set(cluster: &Cluster, tls: Value) -> Result<()> {
    cluster.patch(json!({"tls": tls})).await
}

/// Fills the user's Secrets from two new CAs.
pub async fn provide(ctx: &Ctx, stem: &str) -> Result<()> {
    let peers = Authority::new(ctx, &format!("{stem} peers")).await?;
    let clients = Authority::new(ctx, &format!("{stem} clients")).await?;
    let issued = [
        peers.issue(Request::peer(ctx, "demo")?).await?,
        clients.issue(Request::server(ctx, "demo")).await?,
        clients.issue(Request::client(ctx, "demo")).await?,
    ];
    for (credentials, secret) in issued.iter().zip(own_secrets("demo")) {
        credentials.store(ctx, &secret).await?;
    }
    Ok(())
}

/// Makes the `edit`, and follows it until the peer and the client port trust the CAs in those two Secrets, and no longer
/// the ones from before.
pub async fn change(cluster: &Cluster, edit: impl Future<Output = Result<()>>, sources: &[String; 2]) -> Result<()> {
    let old = Generation::of(cluster).await?;
    edit.await?;
    during("the client Secret is accepted", || client_secret_is_accepted(cluster), old.is_superseded(cluster)).await?;
    for (in_use, source) in [Credentials::peer(cluster).await?, Credentials::client(cluster).await?].iter().zip(sources)
    {
        ensure!(in_use.shares_a_ca_with(&Credentials::load(&cluster.ctx, source).await?)?, "{source} is not trusted");
    }
    Ok(())
}
