//! What an EtcdUser may do, what it cannot take over, and what its deletion ends.

use anyhow::{Result, ensure};
use api::{EtcdCluster, EtcdUser, Reason, names};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::json;

use super::{
    leaks,
    login::{DENIED, Login, WRONG_PASSWORD, apply_user, refused, user_reports},
};
use crate::harness::{Cluster, Ctx, eventually, kubectl};

const SHOP: &[(&str, &str)] = &[("/shop/", "ReadWrite"), ("/config/", "Read")];
const WEB: &[(&str, &str)] = &[("/web/", "ReadWrite")];
const OWN_PASSWORD: &str = "correct horse battery staple";

pub async fn run(ctx: Ctx) -> Result<()> {
    apply_user(&ctx, "shop", "Certificate", SHOP).await?;
    apply_user(&ctx, "web", "Password", WEB).await?;
    user_reports(&ctx, "shop", Reason::ClusterNotFound).await?;
    let cluster = ctx.form(json!({"replicas": 1, "auth": {"enabled": true}})).await?;
    ensure!(cluster.status().await?.auth_enabled, "the cluster is Ready with authentication off");
    ensure!(cluster.member_names().await? == ["demo-0"], "the cluster was founded twice");
    let writer = cluster.writer().await?;

    permissions(&cluster).await?;
    gateway(&cluster).await?;
    let earlier = passwords(&cluster).await?;
    strangers(&cluster).await?;
    revocation(&cluster).await?;
    role_deleted_by_hand(&cluster).await?;
    leaks::check(&ctx, &[&earlier, OWN_PASSWORD]).await?;
    cluster.verify(writer).await?;

    // With no etcd left to revoke anything in, a user goes at once. The other is left to go with the namespace.
    ctx.delete::<EtcdCluster>("demo").await?;
    user_reports(&ctx, "shop", Reason::ClusterNotFound).await?;
    ctx.delete::<EtcdUser>("shop").await?;
    ctx.gone::<EtcdUser>("shop").await
}

async fn permissions(cluster: &Cluster) -> Result<()> {
    let shop = Login::of(cluster, "shop").await?;
    shop.put("/shop/a").await?;
    shop.get("/config/a").await?;
    refused("a write to what it may read", shop.put("/config/a").await, DENIED)?;
    refused("a key that only starts alike", shop.put("/shopping").await, DENIED)?;
    refused("a read outside its prefixes", shop.get("/web/a").await, DENIED)?;
    refused("making a role", shop.connect().await?.role_add("mine").await.map_err(Into::into), DENIED)?;
    Login::from_secret(cluster, &names::client_secret("demo")).await?.connect().await?.role_add("mine").await?;

    let table = cluster.ctx.kubectl(&["get", "etcdusers", "shop", "-o", "wide"]).await?;
    let table = table.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = "NAME CLUSTER CREDENTIAL READY STATUS SECRET AGE USERNAME EXPIRES shop demo Certificate True AccessGranted shop-etcd-user";
    ensure!(table.starts_with(start) && table.contains(shop.file("username")?), "{table}");

    apply_user(&cluster.ctx, "shop", "Certificate", &[("", "Read"), ("/config/", "Write")]).await?;
    user_reports(&cluster.ctx, "shop", Reason::AccessGranted).await?;
    shop.put("/config/a").await?;
    shop.get("/web/a").await?;
    refused("a write that it has lost", shop.put("/shop/a").await, DENIED)
}

async fn gateway(cluster: &Cluster) -> Result<()> {
    let (web, shop) = (Login::of(cluster, "web").await?, Login::of(cluster, "shop").await?);
    let token = web.gateway_token(None).await?;
    web.gateway_put(None, Some(&token), "/web/a").await?;
    refused("outside its prefix", web.gateway_put(None, Some(&token), "/shop/a").await, DENIED)?;
    refused("no login", web.gateway_put(None, None, "/web/a").await, "user name is empty")?;
    refused("a certificate with a common name", shop.gateway_put(None, None, "/config/a").await, "CommonName")?;
    web.put("/web/a").await?;
    refused("gRPC with no login", web.without_password().put("/web/a").await, DENIED)
}

/// Returns the first password.
async fn passwords(cluster: &Cluster) -> Result<String> {
    let (ctx, secret, first) = (&cluster.ctx, names::user_secret("web"), Login::of(cluster, "web").await?);
    ctx.patch::<Secret>(&secret, json!({"data": {"password": ByteString(OWN_PASSWORD.into())}})).await?;
    let own = first.with_new("web", "password").await?;
    eventually("a password of one's own to work", || own.put("/web/a")).await?;
    refused("the first password", first.put("/web/a").await, WRONG_PASSWORD)?;

    ctx.delete::<Secret>(&secret).await?;
    let fresh = own.with_new("web", "password").await?;
    eventually("the new password to work", || fresh.put("/web/a")).await?;
    refused("the password of the deleted Secret", own.put("/web/a").await, WRONG_PASSWORD)?;
    Ok(first.file("password")?.into())
}

async fn strangers(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    cluster.etcdctl(&["user", "add", "theirs", "--no-password"]).await?;
    ctx.kubectl(&["create", "secret", "generic", "squatter-etcd-user", "--from-literal=a=b"]).await?;
    let squatted = ctx.get::<Secret>("squatter-etcd-user").await?;
    let elsewhere = format!("{}-b", ctx.namespace);
    kubectl(&["create", "namespace", &elsewhere]).await?;
    let mut abroad = ctx.clone();
    abroad.namespace = elsewhere.clone();
    ctx.defer(async move { kubectl(&["delete", "namespace", &elsewhere, "--wait=false"]).await.map(drop) });

    let token = Login::of(cluster, "web").await?.gateway_token(None).await?;
    let cases = [
        (ctx, "theirs", Reason::NameTaken, "did not make"),
        (ctx, "squatter", Reason::NameTaken, "Secret squatter-etcd-user"),
        (&abroad, "spy", Reason::ClusterNotFound, "in this namespace"),
    ];
    for (ctx, name, reason, words) in cases {
        apply_user(ctx, name, "Password", &[("", "ReadWrite")]).await?;
        let message = user_reports(ctx, name, reason).await?.message;
        ensure!(message.contains(words), "{name}: {message}");
        ctx.delete::<EtcdUser>(name).await?;
        ctx.gone::<EtcdUser>(name).await?;
    }
    ensure!(ctx.get::<Secret>("squatter-etcd-user").await? == squatted, "a stranger's Secret was changed");
    ensure!(cluster.etcdctl(&["user", "list"]).await?.lines().any(|it| it == "theirs"), "a stranger's user is gone");
    // Any change to any user or role would have ended the token.
    Login::of(cluster, "web").await?.gateway_put(None, Some(&token), "/web/a").await
}

async fn revocation(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    let (shop, web) = (Login::of(cluster, "shop").await?, Login::of(cluster, "web").await?);
    let (mut open, token) = (shop.connect().await?, web.gateway_token(None).await?);
    open.get("/shop/a", None).await?;
    web.gateway_put(None, Some(&token), "/web/a").await?;

    ctx.kubectl(&["delete", "etcdusers", "shop", "web"]).await?;
    refused("an open connection", open.get("/shop/a", None).await.map_err(Into::into), DENIED)?;
    refused("the password", web.put("/web/a").await, WRONG_PASSWORD)?;
    ctx.gone::<Secret>(&names::user_secret("shop")).await?;
    let roles = cluster.etcdctl(&["role", "list"]).await?;
    ensure!(roles.lines().eq(["mine", "root"]), "the roles are {roles:?}");

    apply_user(ctx, "shop", "Certificate", SHOP).await?;
    apply_user(ctx, "web", "Password", WEB).await?;
    Login::of(cluster, "shop").await?.put("/shop/a").await?;
    Login::of(cluster, "web").await?.put("/web/a").await?;
    refused("a namesake's certificate", shop.put("/shop/a").await, DENIED)?;
    refused("a namesake's password", web.put("/web/a").await, WRONG_PASSWORD)?;
    refused("a namesake's token", web.gateway_put(None, Some(&token), "/web/a").await, "auth store is old")
}

/// The password still shows that the user is the operator's, so it is mended and revoked all the same.
async fn role_deleted_by_hand(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    apply_user(ctx, "cron", "Password", WEB).await?;
    let cron = Login::of(cluster, "cron").await?;
    let uid = ctx.get::<EtcdUser>("cron").await?.metadata.uid.unwrap_or_default();
    let role = format!("etcd-operator.rs/cron/{uid}");
    cluster.etcdctl(&["role", "delete", &role]).await?;
    apply_user(ctx, "cron", "Password", SHOP).await?;
    Login::of(cluster, "cron").await?.put("/shop/a").await?;

    cluster.etcdctl(&["role", "delete", &role]).await?;
    cluster.etcdctl(&["user", "grant-role", "cron", "root"]).await?;
    cron.put("/web/a").await?;
    ctx.kubectl(&["delete", "etcduser", "cron"]).await?;
    refused("a deleted user that had lost its role", cron.put("/web/a").await, WRONG_PASSWORD)
}
