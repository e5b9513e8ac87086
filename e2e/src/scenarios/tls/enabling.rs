//! A running cluster gets TLS, and on PVCs its peers go back to plain HTTP.

use anyhow::{Result, ensure};
use api::{Medium, TlsStage, names};
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::{
    credentials::Credentials,
    door::{Caller::*, Door, admissions},
    progress::{majority_serves, ready_at},
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, during},
    scenarios::support::ids,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::on(Medium::Pvc, "tls-enable", enable).needs(Needs::Lab).takes(160),
        Scenario::on(Medium::Memory, "tls-enable", enable).needs(Needs::Lab).any_version().pods(4).takes(100),
    ]
}

async fn enable(ctx: Ctx, medium: Medium) -> Result<()> {
    let both = |mode| json!({"peer": {"mode": mode}, "client": {"mode": mode}});
    let cluster = ctx.form(json!({"storage": {"medium": medium}, "tls": both("Disabled")})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    let cluster_id = cluster.status().await?.cluster_id;
    has_schemes(&cluster, "http://", "http://").await?;
    ensure!(ctx.list::<Secret>("").await?.is_empty(), "a cluster without TLS has Secrets");

    cluster.patch(json!({"tls": both("Managed")})).await?;
    let members =
        during("a majority serves", || majority_serves(&cluster), ready_at(&cluster, TlsStage::Stable)).await?;

    let (client, peer) = (Credentials::client(&cluster).await?, Credentials::peer(&cluster).await?);
    for member in &members {
        let (clients, peers) = (Door::client(&cluster, member).await?, Door::peer(&cluster, member).await?);
        for (door, held) in [(clients, &client), (peers, &peer)] {
            door.works_with(held).await?;
            admissions(&[("plain HTTP", &door, Plaintext, false), ("no certificate", &door, Anonymous, false)]).await?;
        }
    }
    has_schemes(&cluster, "https://", "https://").await?;
    if medium == Medium::Pvc {
        writer.progress().await?;
        disable_peers(&cluster).await?;
    }
    let status = cluster.status().await?;
    ensure!(status.cluster_id == cluster_id, "cluster {cluster_id:?} became {:?}", status.cluster_id);
    ensure!(medium == Medium::Memory || ids(&cluster).await? == before, "etcd's membership changed");
    cluster.verify(writer).await
}

async fn disable_peers(cluster: &Cluster) -> Result<()> {
    cluster.patch(json!({"tls": {"peer": {"mode": "Disabled"}}})).await?;
    for member in during("a majority serves", || majority_serves(cluster), ready_at(cluster, TlsStage::Stable)).await? {
        let (clients, peers) = (Door::client(cluster, &member).await?, Door::peer(cluster, &member).await?);
        admissions(&[("plain HTTP", &peers, Plaintext, true), ("no certificate", &clients, Anonymous, false)]).await?;
    }
    for secret in [names::peer_secret, names::peer_ca_secret] {
        cluster.ctx.gone::<Secret>(&secret(&cluster.name)).await?;
    }
    has_schemes(cluster, "http://", "https://").await
}

/// Checks how etcd's peer URLs and the status's endpoint begin.
async fn has_schemes(cluster: &Cluster, peer: &str, client: &str) -> Result<()> {
    for url in cluster.member_list().await?.into_iter().flat_map(|member| member.peer_urls) {
        ensure!(url.starts_with(peer), "a peer URL is {url}");
    }
    let endpoint = cluster.status().await?.endpoint.unwrap_or_default();
    ensure!(endpoint.starts_with(client), "the endpoint is {endpoint:?}");
    Ok(())
}
