//! Single snapshots to S3: what is stored, what each mistake is called, and what is left when the cluster is gone.

use anyhow::{Context, Result, ensure};
use api::{EtcdSnapshot, Reason};
use serde_json::{Value, json};

use super::{
    bucket::{ACCESS_KEY, BUCKET, Bucket, SECRET_KEY, tool, with_bucket},
    snapshots::{create, failed, fill, plugin, plugin_path, restores, says, stored},
};
use crate::{
    harness::{self, Cluster, Ctx, eventually},
    scenarios::{cluster_deletion::delete, support::expect},
};

pub async fn run(ctx: Ctx) -> Result<()> {
    with_bucket(&ctx, async |bucket| {
        let mut location = bucket.location();
        location["s3"]["serverSideEncryption"] = json!("AES256");
        create(&ctx, "early", json!({"location": location})).await?;
        says(&ctx, "early", Reason::ClusterNotFound, "demo").await?;
        let cluster = ctx.form(json!({"auth": {"enabled": true}})).await?;
        let (early, _) = stored(&ctx, "early").await?;
        let headers = bucket.curl(&format!("/{early}"), &["--head"]).await?.to_lowercase();
        ensure!(headers.contains("x-amz-server-side-encryption: aes256"), "the server did not encrypt it: {headers}");

        // More than one part of an upload.
        let revision = fill(&cluster, 10, 1 << 20).await?;
        let plain = plain(&cluster, bucket, revision).await?;
        let sealed = sealed(&ctx, bucket, revision).await?;
        mistakes(&ctx, bucket).await?;
        bucket.holds_only(&[&early, &plain, &sealed], &[]).await?;

        delete(&cluster).await?;
        ctx.kubectl(&["delete", "etcdsnapshots", "--all"]).await?;
        from_the_bucket_alone(bucket, &[&early, &plain, &sealed], revision).await
    })
    .await
}

async fn plain(cluster: &Cluster, bucket: &Bucket, revision: i64) -> Result<String> {
    let (ctx, file) = (&cluster.ctx, bucket.files.path("plain.db"));
    let (_, followers) = cluster.roles().await?;
    // The Secret comes late, and the Job waits for it.
    let mut location = bucket.location();
    location["credentialsSecret"] = json!("late");
    create(ctx, "plain", json!({"location": location, "prefix": "/etcd/lab/"})).await?;
    says(ctx, "plain", Reason::JobStuck, "secret \"late\" not found").await?;
    ensure!(cluster.serving().await? == cluster.ready().await?, "the Job's Pod passes for a member");
    bucket.put_secret(ctx, "late", &format!("{SECRET_KEY}\n")).await?;
    let (key, status) = stored(ctx, "plain").await?;

    ensure!(key.starts_with(&format!("etcd/lab/{}/demo/", ctx.namespace)) && key.ends_with(".db"), "it is at {key}");
    ensure!(status.member.as_ref().is_some_and(|it| followers.contains(it)), "{:?} is no follower", status.member);
    ensure!(status.duration.is_some(), "it has no duration");
    bucket.download(&key, &file).await?;
    restores(&file, revision).await?;
    let (sum, url) = (harness::run("sha256sum", &[&file], "").await?, format!("s3://{BUCKET}/{key}"));
    let size = std::fs::metadata(&file)?.len();
    expect(
        "status",
        &status,
        json!({"revision": revision, "sizeBytes": size, "sha256": sum.get(..64), "location": url}),
    )?;
    let last = json!({"lastBackup": {"name": "plain", "revision": revision, "location": url}});
    eventually("the cluster's lastBackup", || async { expect("status", cluster.status().await?, last.clone()) })
        .await?;
    Ok(key)
}

/// Compressed and encrypted, by way of the plugin.
async fn sealed(ctx: &Ctx, bucket: &Bucket, revision: i64) -> Result<String> {
    let [identity, file, opened] = ["identity", "sealed.db.zst.age", "sealed.db.zst"].map(|it| bucket.files.path(it));
    let recipient = bucket.new_identity(ctx, "identity").await?;
    let (to, endpoint) = (format!("s3://{BUCKET}/sealed"), &bucket.endpoint);
    let line = format!(
        "snapshot create demo --name sealed --to {to} --endpoint {endpoint} --credentials-secret s3 --ca-secret s3 --compress --recipient {recipient}"
    );
    let said = plugin(ctx, &Vec::from_iter(line.split_whitespace())).await?;
    let key = ctx.get::<EtcdSnapshot>("sealed").await?.stored().context("the plugin did not wait for it")?.key;
    ensure!(said.contains(&key) && key.starts_with("sealed/"), "it is at {key}, and the plugin said {said}");

    bucket.download(&key, &file).await?;
    harness::run(tool(ctx, "age")?, &["-d", "-i", &identity, "-o", &opened, &file], "").await?;
    harness::run(tool(ctx, "zstd")?, &["-d", &opened], "").await?;
    restores(&bucket.files.path("sealed.db"), revision).await?;
    let listed = plugin(ctx, &["snapshot", "list", "demo"]).await?;
    ensure!(["early", "plain", "sealed"].iter().all(|name| listed.contains(name)), "the plugin lists {listed}");
    Ok(key)
}

async fn mistakes(ctx: &Ctx, bucket: &Bucket) -> Result<()> {
    bucket.put_secret(ctx, "wrong", "not-the-key").await?;
    let with = |edit: fn(&mut Value)| {
        let mut spec = json!({"location": bucket.location()});
        edit(&mut spec);
        spec
    };
    let (key, name) = (
        with(|it| it["location"]["credentialsSecret"] = json!("wrong")),
        with(|it| it["location"]["s3"]["bucket"] = json!("missing")),
    );
    let account = with(|it| (it["location"]["serviceAccountName"], it["timeout"]) = (json!("missing"), json!("15s")));
    let recipient = with(|it| it["encryption"] = json!({"recipients": [format!("age1{}", "q".repeat(58))]}));
    let cases = [
        ("key", key, Reason::StorageAccessDenied, "SignatureDoesNotMatch"),
        ("bucket", name, Reason::BucketNotFound, "s3://missing/"),
        ("account", account, Reason::JobStuck, "serviceaccount \"missing\" not found"),
        ("recipient", recipient, Reason::InvalidSpec, "recipients[0]"),
    ];
    for (name, spec, ..) in &cases {
        create(ctx, name, spec.clone()).await?;
    }
    for (name, _, reason, words) in cases {
        failed(ctx, name, reason, words).await?;
    }
    ctx.event("demo", Reason::BucketNotFound).await.map(drop)
}

/// As on a laptop with no Kubernetes left to ask.
async fn from_the_bucket_alone(bucket: &Bucket, keys: &[&str], revision: i64) -> Result<()> {
    let [ca, identity, file] = ["ca.crt", "identity", "alone.db"].map(|it| bucket.files.path(it));
    let plugin = async |args: &[&str]| {
        let keys = [format!("AWS_ACCESS_KEY_ID={ACCESS_KEY}"), format!("AWS_SECRET_ACCESS_KEY={SECRET_KEY}")];
        let program = plugin_path()?;
        let start = ["-i", &keys[0], &keys[1], &program, "snapshot"];
        harness::run("env", &[&start, args, &["--endpoint", &bucket.endpoint, "--ca-file", &ca]].concat(), "").await
    };
    let listed = plugin(&["list", "--from", &format!("s3://{BUCKET}")]).await?;
    ensure!(keys.iter().all(|key| listed.contains(key)), "the bucket is said to hold {listed}");
    let sealed = format!("s3://{BUCKET}/{}", keys[2]);
    let locked = plugin(&["download", "--from", &sealed, "--file", &file]).await;
    ensure!(
        locked.is_err_and(|it| it.to_string().contains("no identity")),
        "it was not refused for want of an identity"
    );
    ensure!(!std::fs::exists(&file)?, "a failed download left a file");
    plugin(&["download", "--from", &sealed, "--file", &file, "--identity", &identity]).await?;
    restores(&file, revision).await
}
