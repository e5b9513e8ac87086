//! A compressed and encrypted snapshot starts a new cluster, and takes a healthy one back in time.

use anyhow::{Context, Result, ensure};
use api::{EtcdRecovery, Reason, condition::DEGRADED};
use kube::ResourceExt;
use serde_json::json;

use super::{
    bucket::{BUCKET, Bucket, with_bucket},
    snapshots::{create, plugin_path, stored},
};
use crate::harness::{self, Cluster, Ctx};

pub async fn run(ctx: Ctx) -> Result<()> {
    with_bucket(&ctx, async |bucket| story(&ctx, bucket).await).await
}

async fn story(ctx: &Ctx, bucket: &Bucket) -> Result<()> {
    let (recipient, cluster) = (identity(ctx, bucket, "right").await?, ctx.form(json!({"replicas": 1})).await?);
    identity(ctx, bucket, "wrong").await?;
    cluster.etcdctl(&["put", "word", "saved"]).await?;
    let encryption = json!({"recipients": [recipient]});
    create(ctx, "sealed", json!({"location": bucket.location(), "compression": "Zstd", "encryption": encryption}))
        .await?;
    let (key, _) = stored(ctx, "sealed").await?;
    cluster.etcdctl(&["put", "word", "later"]).await?;

    let restore = |identity| json!({"restore": {"snapshotName": "sealed", "identitySecret": identity}});
    let copy = ctx.create("copy", json!({"replicas": 1, "bootstrap": restore("wrong")})).await?;
    copy.reports(DEGRADED, "True", Reason::CannotDecrypt).await?;
    copy.patch(json!({"bootstrap": restore("right")})).await?;
    holds(&copy, "saved").await?;

    let from = format!(
        "--from s3://{BUCKET}/{key} --endpoint {} --credentials-secret s3 --ca-secret s3 --identity-secret right",
        bucket.endpoint
    );
    let refusal = recover(&cluster, &from).await.err().context("a cluster with quorum was replaced without --force")?;
    ensure!(format!("{refusal:#}").contains("has quorum"), "it was refused for another reason: {refusal:#}");
    holds(&cluster, "later").await?;
    recover(&cluster, &format!("{from} --force")).await?;
    holds(&cluster, "saved").await?;

    cluster.etcdctl(&["put", "word", "latest"]).await?;
    let member = cluster.ready().await?.pop().context("there is no member")?;
    recover(&cluster, &format!("--member {member} --force")).await?;
    holds(&cluster, "latest").await
}

/// Makes an age identity in a Secret of that name, and returns its recipient.
async fn identity(ctx: &Ctx, bucket: &Bucket, name: &str) -> Result<String> {
    let (recipient, file) = (bucket.new_identity(ctx, name).await?, bucket.files.path(name));
    ctx.kubectl(&["create", "secret", "generic", name, &format!("--from-file=identity={file}")]).await?;
    Ok(recipient)
}

async fn recover(cluster: &Cluster, flags: &str) -> Result<()> {
    let (ctx, before) = (&cluster.ctx, cluster.header().await?);
    // A refusal is the plugin's result, so it goes to standard output, which a failure does not carry.
    let plugin = plugin_path()?;
    let args = ["-c", r#"exec "$0" "$@" >&2"#, &plugin, "-n", &ctx.namespace, "recover", &cluster.name, "--yes"];
    harness::run("sh", &Vec::from_iter(args.into_iter().chain(flags.split(' '))), "").await?;
    let recoveries = ctx.list::<EtcdRecovery>("").await?;
    let latest = recoveries.iter().max_by_key(|it| it.creation_timestamp()).context("there is no EtcdRecovery")?;
    cluster.recovered_by(&latest.name_any(), &before).await.map(drop)
}

async fn holds(cluster: &Cluster, expected: &str) -> Result<()> {
    cluster.ready().await?;
    let word = cluster.etcdctl(&["get", "word", "--print-value-only"]).await?;
    ensure!(word.trim() == expected, "{} holds {word:?}, not {expected:?}", cluster.name);
    Ok(())
}
