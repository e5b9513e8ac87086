//! Someone deletes the Secrets of a running cluster.

use anyhow::{Result, ensure};
use api::{TlsStage, names};
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::{
    credentials::Credentials,
    door::Door,
    progress::{Processes, TWO_ROLLS, is_ready_at, majority_serves, ready_at},
    rotation::Generation,
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, during, eventually, eventually_within},
    scenarios::{operator, support::ids},
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("tls-deleted-secrets", deleted).needs(Needs::Lab).any_version().takes(90),
        Scenario::new("tls-deleted-while-away", deleted_while_away).needs(Needs::WholeLab).any_version().takes(45),
    ]
}

async fn deleted(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"tls": {"caOverlap": "0s"}})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    let (processes, old) = (Processes::of(&cluster).await?, Generation::of(&cluster).await?);

    let leaves = async {
        for secret in [names::peer_secret, names::server_secret, names::client_secret] {
            ctx.delete::<Secret>(&secret("demo")).await?;
        }
        let client = eventually("a new client Secret", || Credentials::client(&cluster)).await?;
        let server = eventually("a new server Secret", || Credentials::server(&cluster)).await?;
        let peer = eventually("a new peer Secret", || Credentials::peer(&cluster)).await?;
        for member in before.keys() {
            Door::client(&cluster, member).await?.comes_to_show(&server, &client).await?;
            Door::peer(&cluster, member).await?.comes_to_show(&peer, &peer).await?;
        }
        ready_at(&cluster, TlsStage::Stable).await
    };
    during("a majority serves", || majority_serves(&cluster), leaves).await?;
    old.is_let_in(&cluster, true).await?;
    processes.still_run(&cluster).await?;

    // The peer port loses all that it has, and the client port its CA.
    let (peer_ca, peer, ca) = (names::peer_ca_secret("demo"), names::peer_secret("demo"), names::ca_secret("demo"));
    ctx.kubectl(&["delete", "secret", &peer_ca, &peer, &ca, "--wait=false"]).await?;
    during("a majority serves", || majority_serves(&cluster), new_authorities_replace(&cluster, &old)).await?;
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    cluster.verify(writer).await
}

/// The operator that comes back has never seen the CAs' keys.
async fn deleted_while_away(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 2, "tls": {"caOverlap": "0s"}})).await?;
    let (writer, before, old) = (cluster.writer().await?, ids(&cluster).await?, Generation::of(&cluster).await?);
    operator::stop(&ctx).await?;
    for secret in [names::peer_ca_secret, names::ca_secret] {
        ctx.delete::<Secret>(&secret("demo")).await?;
    }
    operator::start(&ctx).await?;
    new_authorities_replace(&cluster, &old).await?;
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    cluster.verify(writer).await
}

async fn new_authorities_replace(cluster: &Cluster, old: &Generation) -> Result<()> {
    eventually_within(TWO_ROLLS, "new CAs to take over", || async {
        old.is_dropped(cluster).await?;
        is_ready_at(cluster, TlsStage::Stable).await
    })
    .await?;
    old.is_let_in(cluster, false).await
}
