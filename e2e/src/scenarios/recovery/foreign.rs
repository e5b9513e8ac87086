//! A snapshot that plain etcdctl took of someone else's etcd, with authentication on and an alarm raised, from a bucket.

use std::net::TcpListener;

use anyhow::{Context, Result, ensure};
use api::{
    EtcdCluster, Reason, Restore,
    condition::{AVAILABLE, DEGRADED},
};
use etcd_client::WatchOptions;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use crate::{
    harness::{self, Cluster, Ctx, Scratch, eventually},
    scenarios::{
        auth::login::refused,
        backup::bucket::{Bucket, with_bucket},
        support::none_left,
    },
};

/// Writes `whole.db`, in which the key `greeting` is at revision 2, and `cut.db`.
pub(super) async fn foreign_snapshot(ctx: &Ctx) -> Result<Scratch> {
    let files = Scratch::new(ctx)?;
    let listeners = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
    let [client, peer] = listeners.map(|it| it.local_addr().map(|address| format!("http://{address}")));
    let (client, peer) = (client?, peer?);
    let data = files.path("etcd");
    let flags = format!(
        "--data-dir={data} --quota-backend-bytes=100000 --listen-client-urls={client} --advertise-client-urls={client} \
         --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    );
    let etcdctl = async |line: &str, input: &str| {
        harness::run("etcdctl", &Vec::from_iter(["--endpoints", &client].into_iter().chain(line.split(' '))), input)
            .await
    };
    let work = async {
        eventually("the foreign etcd", || etcdctl("get greeting", "")).await?;
        for line in ["put greeting hello", "user add root:secret", "user grant-role root root"] {
            etcdctl(line, "").await?;
        }
        refused("a write past the quota", etcdctl("put large", &"x".repeat(200_000)).await, "space exceeded")?;
        etcdctl("auth enable", "").await?;
        etcdctl(&format!("--user root:secret snapshot save {}", files.path("whole.db")), "").await
    };
    let etcd = ctx.lab()?.tool(&format!("etcd-{}", ctx.version))?.join("bin/etcd");
    ctx.beside(&etcd.to_string_lossy(), &Vec::from_iter(flags.split(' ')), work).await?;
    let whole = std::fs::read(files.path("whole.db"))?;
    files.write("cut.db", &whole[..whole.len() - 4096]).map(|()| files)
}

pub(super) async fn greeting(cluster: &Cluster) -> Result<String> {
    Ok(cluster.etcdctl(&["get", "greeting", "--print-value-only"]).await?.trim().into())
}

pub async fn run(ctx: Ctx) -> Result<()> {
    let files = foreign_snapshot(&ctx).await?;
    with_bucket(&ctx, async |bucket| story(&ctx, bucket, &files).await).await
}

async fn story(ctx: &Ctx, bucket: &Bucket, files: &Scratch) -> Result<()> {
    for file in ["whole.db", "cut.db"] {
        bucket.upload(&files.path(file), file).await?;
    }
    let spec = |key| json!({"replicas": 2, "bootstrap": {"restore": {"location": bucket.location(), "key": key}}});
    let cluster = ctx.create("demo", spec("cut.db")).await?;
    cluster.reports(DEGRADED, "True", Reason::SnapshotCorrupt).await?;
    cluster.reports(AVAILABLE, "False", Reason::Restoring).await?;
    ensure!(cluster.status().await?.cluster_id.is_none(), "a cluster has formed on a file that is cut short");

    cluster.patch(spec("whole.db")).await?;
    cluster.ready().await?;
    ensure!(greeting(&cluster).await? == "hello", "the data is not there");
    ensure!(cluster.etcdctl(&["auth", "status"]).await?.contains("true"), "authentication has been turned off");
    let said = cluster.status().await?.restored_from.context("the status does not tell of the restore")?.revision;
    let revision = eventually("the Service to answer", || cluster.header()).await?.revision();
    ensure!([said, revision] == [2 + Restore::BUMP; 2], "the revision is {revision}, and the status says {said}");
    let mut etcd = cluster.client().await?;
    let mut watch = etcd.watch("greeting", Some(WatchOptions::new().with_start_revision(3))).await?;
    while watch.message().await?.context("the watch ended, and was not told of a compaction")?.compact_revision() == 0 {
    }

    // The alarm would refuse this.
    etcd.put("greeting", "changed", None).await?;
    ctx.delete::<EtcdCluster>("demo").await?;
    ctx.gone::<EtcdCluster>("demo").await?;
    none_left::<Pod>(&cluster).await?;
    ctx.form(spec("whole.db")).await?;
    ensure!(greeting(&cluster).await? == "changed", "the snapshot has won over the retained volumes");
    Ok(())
}
