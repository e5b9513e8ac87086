//! Someone else's snapshot, with authentication on, on plain ports: no certificate says that the operator is root.

use anyhow::{Result, ensure};
use api::{
    Reason,
    condition::{AVAILABLE, DEGRADED},
};
use etcd_client::ConnectOptions;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use super::foreign::{foreign_snapshot, greeting};
use crate::{
    faults::Damage,
    harness::{Cluster, Ctx, Dialer, eventually},
    scenarios::{
        auth::login::refused,
        backup::{
            bucket::{Bucket, with_bucket},
            snapshots,
        },
        support::restart,
    },
};

/// That of the snapshot's user root.
const PASSWORD: &str = "secret";

async fn create(ctx: &Ctx, bucket: &Bucket, replicas: usize, password_secret: Value) -> Result<Cluster> {
    bucket.upload(&foreign_snapshot(ctx).await?.path("whole.db"), "whole.db").await?;
    let plain = json!({"peer": {"mode": "Disabled"}, "client": {"mode": "Disabled"}});
    let restore = json!({"location": bucket.location(), "key": "whole.db", "passwordSecret": password_secret});
    ctx.create("demo", json!({"replicas": replicas, "tls": plain, "bootstrap": {"restore": restore}})).await
}

async fn put_password(ctx: &Ctx, password: &str) -> Result<()> {
    let (metadata, data) = (json!({"name": "root"}), json!({"password": password}));
    ctx.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})).await
}

async fn as_root(cluster: &Cluster) -> Result<Cluster> {
    let login = ConnectOptions::new().with_user("root", PASSWORD);
    Ok(cluster.through(Dialer::new(cluster.dialer().await?.url, login)))
}

pub async fn restore(ctx: Ctx) -> Result<()> {
    let cluster = with_bucket(&ctx, async |bucket| {
        let cluster = create(&ctx, bucket, 1, Value::Null).await?;
        let said = cluster.reports(DEGRADED, "True", Reason::RestoreFailed).await?.message;
        ensure!(said.contains("passwordSecret"), "the condition does not name the fix: {said}");

        put_password(&ctx, "wrong").await?;
        cluster.patch(json!({"bootstrap": {"restore": {"passwordSecret": {"name": "root"}}}})).await?;
        cluster.reports(DEGRADED, "True", Reason::LoginRefused).await?;
        put_password(&ctx, PASSWORD).await?;
        cluster.ready().await?;

        // From here on, the operator's own copy has to do.
        ctx.delete::<Secret>("root").await?;
        snapshots::create(&ctx, "backup", json!({"location": bucket.location()})).await?;
        snapshots::stored(&ctx, "backup").await?;
        Ok(cluster)
    })
    .await?;

    // The seed started with the wrong password, which the etcdctl in its Pod keeps until a restart.
    let seed = cluster.ready().await?.remove(0);
    restart(&cluster, &seed).await?;

    let root = as_root(&cluster).await?;
    let client = root.steady_client().await?;
    refused("a read with no login", cluster.header().await, "user name is empty")?;
    ensure!(greeting(&cluster).await? == "hello", "the data is not there");
    cluster.patch(json!({"replicas": 2})).await?;
    root.verify_steady(client).await
}

/// A login takes quorum, so the survivor gives no snapshot, and its volume has to be read.
pub async fn recover(ctx: Ctx) -> Result<()> {
    put_password(&ctx, PASSWORD).await?;
    let (cluster, members) = with_bucket(&ctx, async |bucket| {
        let cluster = create(&ctx, bucket, 2, json!({"name": "root"})).await?;
        cluster.ready().await.map(|members| (cluster, members))
    })
    .await?;
    let root = as_root(&cluster).await?;
    let writes = root.writer().await?.stop();
    // After this read, the survivor has applied every write.
    cluster.etcdctl_in(&members[0], &["get", "greeting"]).await?;
    let before = eventually("the Service to answer", || root.header()).await?;

    cluster.destroy(&members[1..], Damage::Emptied).await?;
    cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?;
    cluster.ask_for_recovery("rescue", json!({})).await?;
    let source = root.recovered_by("rescue", &before).await?.source;
    ensure!(source.as_ref().is_some_and(|it| it.contains(&members[0])), "the source is {source:?}");
    root.check_writes(&writes).await?;
    root.verify(root.writer().await?).await
}
