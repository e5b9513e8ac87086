//! Someone deletes the Secrets of a running cluster.

use anyhow::{Result, ensure};
use api::{TlsStage, names};
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::{
    credentials::Credentials,
    door::Door,
    progress::{Processes, majority_serves, ready_at},
    rotation::Generation,
};
use crate::{
    harness::{Ctx, Needs, Scenario, during, eventually},
    scenarios::support::ids,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("tls-deleted-secrets", deleted).needs(Needs::Lab).any_version().takes(90)]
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
    during("a majority serves", || majority_serves(&cluster), old.is_superseded(&cluster)).await?;
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    cluster.verify(writer).await
}
