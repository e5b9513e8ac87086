//! Authentication goes on and off under writes, and while it is on the cluster heals, scales and rolls.

use anyhow::{Result, ensure};
use api::{EtcdUser, Reason, names};
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::login::{DENIED, Login, apply_user, refused, user_reports};
use crate::{
    faults::Damage,
    harness::{Cluster, Ctx, during},
    scenarios::support::{ids, restart, target},
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (writer, founders) = (cluster.writer().await?, ids(&cluster).await?);
    apply_user(&ctx, "web", "Password", &[("/web/", "ReadWrite")]).await?;
    user_reports(&ctx, "web", Reason::AuthDisabled).await?;

    cluster.patch(json!({"auth": {"enabled": true, "tokenTTL": "1h"}})).await?;
    let not_too_early = || async {
        let has_secret = ctx.api::<Secret>().get_opt(&names::user_secret("web")).await?.is_some();
        ensure!(!has_secret || is_on(&cluster).await.unwrap_or(true), "the user's certificate opens every key");
        Ok(())
    };
    during("no credentials before authentication is on", not_too_early, cluster.ready()).await?;
    ensure!(cluster.status().await?.auth_enabled && is_on(&cluster).await?, "authentication is off");
    ensure!(ids(&cluster).await? == founders, "the roll replaced a member");
    writer.progress().await?;

    let web = Login::of(&cluster, "web").await?;
    let (leader, followers) = cluster.roles().await?;
    let token = web.gateway_token(Some(&leader)).await?;
    refused("outside its prefix", web.gateway_put(None, Some(&token), "/shop/a").await, DENIED)?;
    let versions = versions(&ctx).await?;

    target(&cluster, &leader).await?.damage(Damage::Emptied).await?;
    cluster.ready_without(&leader).await?;
    restart(&cluster, &followers[0]).await?;
    cluster.patch(json!({"replicas": 4})).await?;
    for member in cluster.ready().await? {
        web.gateway_put(Some(&member), Some(&token), "/web/a").await?;
    }
    cluster.patch(json!({"replicas": 3})).await?;
    cluster.ready().await?;
    cluster.check_membership().await?;
    writer.progress().await?;
    ensure!(self::versions(&ctx).await? == versions, "the user or its Secret was written, though neither had changed");

    let early = cluster.patch(json!({"auth": {"enabled": false}, "tls": {"client": {"requireCertificate": false}}}));
    refused("dropping certificates in the same edit", early.await, "first set auth.enabled to false")?;
    cluster.patch(json!({"auth": {"enabled": false}})).await?;
    user_reports(&ctx, "web", Reason::AuthDisabled).await?;
    cluster.ready().await?;
    ensure!(!cluster.status().await?.auth_enabled && !is_on(&cluster).await?, "authentication is on");
    web.without_password().put("/shop/a").await?;
    ctx.gone::<Secret>(&names::signing_key_secret("demo")).await?;
    ctx.kubectl(&["delete", "etcduser", "web"]).await?;
    ensure!(cluster.etcdctl(&["user", "list"]).await?.trim() == "root", "the user is still in etcd");
    cluster.verify(writer).await
}

async fn is_on(cluster: &Cluster) -> Result<bool> {
    Ok(cluster.etcdctl(&["auth", "status"]).await?.contains("Status: true"))
}

async fn versions(ctx: &Ctx) -> Result<[Option<String>; 2]> {
    let (user, secret) = (ctx.get::<EtcdUser>("web").await?, ctx.get::<Secret>(&names::user_secret("web")).await?);
    Ok([user.metadata.resource_version, secret.metadata.resource_version])
}
