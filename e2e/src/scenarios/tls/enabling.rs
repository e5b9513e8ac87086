//! A running cluster gets TLS.

use anyhow::{Result, ensure};
use api::{Medium, TlsStage};
use serde_json::json;

use super::{
    credentials::Credentials,
    door::{Caller::*, Door, admissions},
    progress::{majority_serves, ready_at},
};
use crate::{
    harness::{Ctx, Needs, Scenario, during},
    scenarios::support::ids,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::on(Medium::Pvc, "tls-enable", enable).needs(Needs::Lab).takes(80),
        Scenario::on(Medium::Memory, "tls-enable", enable).needs(Needs::Lab).any_version().pods(4).takes(100),
    ]
}

async fn enable(ctx: Ctx, medium: Medium) -> Result<()> {
    let both = |mode| json!({"peer": {"mode": mode}, "client": {"mode": mode}});
    let cluster = ctx.form(json!({"storage": {"medium": medium}, "tls": both("Disabled")})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    let cluster_id = cluster.status().await?.cluster_id;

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
    let status = cluster.status().await?;
    let peer_urls = cluster.member_list().await?.into_iter().flat_map(|member| member.peer_urls);
    for url in peer_urls.chain([status.endpoint.unwrap_or_default()]) {
        ensure!(url.starts_with("https://"), "{url:?} is not HTTPS");
    }
    ensure!(status.cluster_id == cluster_id, "cluster {cluster_id:?} became {:?}", status.cluster_id);
    ensure!(medium == Medium::Memory || ids(&cluster).await? == before, "etcd's membership changed");
    cluster.verify(writer).await
}
