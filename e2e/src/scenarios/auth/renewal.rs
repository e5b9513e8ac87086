//! Credentials outlive their certificates, their CA and the signing key, and a deletion outlives a parking.

use anyhow::{Result, ensure};
use api::{EtcdUser, Reason, TlsStage, condition::READY, names};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::login::{DENIED, Login, apply_user, refused, user_reports};
use crate::{
    harness::{Cluster, Ctx, eventually},
    scenarios::support::new_pod,
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let spec = json!({"replicas": 1, "auth": {"enabled": true}, "tls": {"caOverlap": "2s"}});
    let cluster = ctx.form(spec).await?;
    let writer = cluster.writer().await?;
    apply_user(&ctx, "web", "Password", &[("/web/", "ReadWrite")]).await?;
    Login::of(&cluster, "web").await?;

    expiry(&cluster).await?;
    rotation(&cluster).await?;
    signing_key(&cluster).await?;
    deletion_out_of_reach(&cluster).await?;
    cluster.verify(writer).await
}

async fn expiry(cluster: &Cluster) -> Result<()> {
    cluster.patch(json!({"tls": {"certificateLifetime": "30s"}})).await?;
    cluster.ready().await?;
    apply_user(&cluster.ctx, "shop", "Certificate", &[("/shop/", "ReadWrite")]).await?;
    let first = Login::of(cluster, "shop").await?;
    let status = cluster.ctx.get::<EtcdUser>("shop").await?.status.unwrap_or_default();
    let second = first.with_new("shop", "tls.crt").await?;
    let is_in_time = status.certificate_expires_at.is_some_and(|it| Timestamp::now() < it.0);
    ensure!(is_in_time, "the certificate was renewed only after it had expired");
    second.put("/shop/a").await?;

    cluster.patch(json!({"tls": {"certificateLifetime": "24h"}})).await?;
    eventually("the users' certificates to follow the lifetime", || async {
        for user in cluster.ctx.list::<EtcdUser>("").await? {
            let expiry = user.status.and_then(|status| status.certificate_expires_at);
            ensure!(
                expiry.as_ref().is_some_and(|it| it.0.duration_since(Timestamp::now()).as_hours() > 1),
                "{expiry:?}"
            );
        }
        Ok(())
    })
    .await
}

async fn rotation(cluster: &Cluster) -> Result<()> {
    let old = Login::of(cluster, "web").await?;
    old.put("/web/a").await?;
    cluster.patch(json!({"tls": {"rotationRequestedAt": "now"}})).await?;
    eventually("the rotation", || async {
        let tls = cluster.status().await?.tls.unwrap_or_default();
        ensure!(tls.rotation_requested_at.is_some() && tls.stage == TlsStage::Stable, "{tls:?}");
        cluster.check_ready().await
    })
    .await?;
    let mut new = Login::of(cluster, "web").await?;
    ensure!(new.file("password")? == old.file("password")?, "the password changed with the CA");
    new.put("/web/a").await?;
    Login::of(cluster, "shop").await?.put("/shop/a").await?;
    new.files.extend(old.files.into_iter().filter(|(name, _)| name.starts_with("tls.")));
    ensure!(new.put("/web/a").await.is_err(), "a certificate from the old CA still works");
    Ok(())
}

async fn signing_key(cluster: &Cluster) -> Result<()> {
    let (web, member) = (Login::of(cluster, "web").await?, cluster.ready().await?.remove(0));
    let (token, pod) = (web.gateway_token(None).await?, cluster.pod_uid(&member).await?);
    web.gateway_put(None, Some(&token), "/web/a").await?;
    cluster.ctx.delete::<Secret>(&names::signing_key_secret("demo")).await?;
    new_pod(cluster, &member, &pod).await?;
    refused("a token from the old key", web.gateway_put(None, Some(&token), "/web/a").await, "invalid auth token")?;
    web.put("/web/a").await
}

/// A cluster that serves keeps the user from going unrevoked. One that is parked does not, and revokes on waking.
async fn deletion_out_of_reach(cluster: &Cluster) -> Result<()> {
    let (ctx, shop) = (&cluster.ctx, Login::of(cluster, "shop").await?);
    cluster.patch(json!({"suspend": true})).await?;
    cluster.ready().await?;
    ctx.delete::<EtcdUser>("web").await?;
    user_reports(ctx, "web", Reason::ClusterUnavailable).await?;
    cluster.patch(json!({"suspend": false})).await?;
    ctx.gone::<EtcdUser>("web").await?;

    shop.put("/shop/a").await?;
    cluster.patch(json!({"replicas": 0})).await?;
    cluster.reports(READY, "True", Reason::Parked).await?;
    ctx.delete::<EtcdUser>("shop").await?;
    ctx.gone::<EtcdUser>("shop").await?;
    cluster.patch(json!({"replicas": 1})).await?;
    cluster.ready().await?;
    eventually("the revocation", || async { refused("deleted while parked", shop.put("/shop/a").await, DENIED) }).await
}
