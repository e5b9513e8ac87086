//! A Managed CA gives way to another.

use anyhow::{Context, Result, ensure};
use api::{Medium, TlsStage};
use jiff::Timestamp;
use serde_json::json;

use super::{
    credentials::Credentials,
    door::{Caller::Holding, Door, admissions, client_secret_is_accepted},
    leaks::{holds_only_its_own, no_key_is_told},
    progress::{TWO_ROLLS, end_overlap, is_ready_at, majority_serves, ready_at, rotate_until_overlap, status},
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, during, eventually_within},
    scenarios::auth::login::{DENIED, Login, apply_user, refused},
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        // On PVCs, that is part of tls-kube-apiserver.
        Scenario::new("tls-rotation-memory-with-auth", in_memory).needs(Needs::Lab).any_version().pods(4).takes(100),
        Scenario::new("tls-rotation-before-expiry", before_expiry).needs(Needs::Lab).any_version().pods(1).takes(130),
    ]
}

/// What a client and a peer hold at one time.
pub struct Generation {
    client: Credentials,
    peer: Credentials,
}

impl Generation {
    pub async fn of(cluster: &Cluster) -> Result<Self> {
        Ok(Self { client: Credentials::client(cluster).await?, peer: Credentials::peer(cluster).await? })
    }

    /// Checks that neither port's CAs are still in the cluster's Secrets.
    pub async fn is_dropped(&self, cluster: &Cluster) -> Result<()> {
        let now = Self::of(cluster).await?;
        ensure!(!now.client.shares_a_ca_with(&self.client)?, "the old client CA is still in ca.crt");
        ensure!(!now.peer.shares_a_ca_with(&self.peer)?, "the old peer CA is still in ca.crt");
        Ok(())
    }

    /// Waits until other CAs have taken the place of these, and checks that these certificates open nothing.
    pub async fn is_superseded(&self, cluster: &Cluster) -> Result<()> {
        eventually_within(TWO_ROLLS, "new CAs to take over", || async {
            self.is_dropped(cluster).await?;
            is_ready_at(cluster, TlsStage::Stable).await
        })
        .await?;
        self.is_let_in(cluster, false).await
    }

    /// Checks whether both ports of every member let these in, while they work with the present ones.
    pub async fn is_let_in(&self, cluster: &Cluster, expected: bool) -> Result<()> {
        let now = Self::of(cluster).await?;
        for member in cluster.member_names().await? {
            let (clients, peers) = (Door::client(cluster, &member).await?, Door::peer(cluster, &member).await?);
            clients.works_with(&now.client).await?;
            peers.works_with(&now.peer).await?;
            admissions(&[
                ("an earlier client certificate", &clients, Holding(&self.client), expected),
                ("an earlier peer certificate", &peers, Holding(&self.peer), expected),
            ])
            .await?;
        }
        Ok(())
    }
}

/// Rotates the CAs of a cluster of three, and runs `in_overlap` half way.
pub async fn on_request(cluster: &Cluster, in_overlap: impl Future<Output = Result<()>>) -> Result<()> {
    let old = Generation::of(cluster).await?;
    let is_in_service = || async {
        majority_serves(cluster).await?;
        client_secret_is_accepted(cluster).await
    };

    let members = during("clients are served", is_in_service, rotate_until_overlap(cluster)).await?;
    let new = Generation::of(cluster).await?;
    let ends = status(cluster).await?.overlap_ends_at.context("the overlap has no end")?.0;
    ensure!((3000..=3600).contains(&(ends.as_second() - Timestamp::now().as_second())), "an hour ends at {ends}");
    old.is_let_in(cluster, true).await.context("during the overlap")?;
    for member in &members {
        Door::client(cluster, member).await?.works_with(&old.client).await.context("with the old Secret")?;
    }
    holds_only_its_own(cluster, &members[0]).await?;
    in_overlap.await.context("during the overlap")?;

    during("clients are served", is_in_service, end_overlap(cluster)).await?;
    old.is_dropped(cluster).await?;
    old.is_let_in(cluster, false).await.context("after the overlap")?;
    Door::service(cluster).await?.works_with(&new.client).await.context("with the Secret as it was in the overlap")?;
    no_key_is_told(&cluster.ctx).await
}

/// Every member is replaced twice, and a login from before outlives them all.
async fn in_memory(ctx: Ctx) -> Result<()> {
    let auth = json!({"enabled": true, "tokenTTL": "1h"});
    let cluster = ctx.form(json!({"storage": {"medium": Medium::Memory}, "auth": auth})).await?;
    let (writer, founders) = (cluster.writer().await?, cluster.member_names().await?);
    apply_user(&ctx, "web", "Password", &[("/web/", "ReadWrite")]).await?;
    let token = Login::of(&cluster, "web").await?.gateway_token(None).await?;

    on_request(&cluster, writer.progress()).await?;

    let web = Login::of(&cluster, "web").await?;
    for member in cluster.ready().await? {
        ensure!(!founders.contains(&member), "{member} was not replaced");
        web.gateway_put(Some(&member), Some(&token), "/web/a").await?;
        refused("outside its prefix", web.gateway_put(Some(&member), Some(&token), "/shop/a").await, DENIED)?;
    }
    cluster.verify(writer).await
}

/// The overlap is left at a day, which is longer than the CAs have left.
async fn before_expiry(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "tls": {"caLifetime": "2m"}})).await?;
    let (writer, old) = (cluster.writer().await?, Generation::of(&cluster).await?);
    // For the next CAs, so that there is one rotation only.
    cluster.patch(json!({"tls": {"caLifetime": "30d"}})).await?;

    let both_expire = async {
        old.client.outlive("ca.crt").await?;
        old.peer.outlive("ca.crt").await?;
        ready_at(&cluster, TlsStage::Stable).await
    };
    during("the client Secret is accepted", || client_secret_is_accepted(&cluster), both_expire).await?;
    old.is_dropped(&cluster).await?;
    old.is_let_in(&cluster, false).await?;
    let expiry = Credentials::client(&cluster).await?.expiry("ca.crt").await?;
    ensure!(expiry.duration_since(Timestamp::now()).as_hours() / 24 == 29, "a CA of 30 days lasts until {expiry}");
    cluster.verify(writer).await
}
