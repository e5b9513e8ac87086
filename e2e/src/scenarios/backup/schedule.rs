//! A schedule's life: retention, suspension, and an upgrade that waits until its snapshot can be taken.

use anyhow::{Context, Result, ensure};
use api::{
    EtcdSnapshot, EtcdSnapshotSchedule, Reason,
    condition::{PROGRESSING, READY},
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    bucket::{Bucket, with_bucket},
    snapshots::stored,
};
use crate::{
    harness::{Cluster, Conditions, Ctx, DEFAULT_VERSION, eventually},
    scenarios::support::{expect, new_pod},
};

const NAME: &str = "often";
const OLD_VERSION: &str = "3.5.33";

async fn patch(ctx: &Ctx, spec: Value) -> Result<()> {
    ctx.patch::<EtcdSnapshotSchedule>(NAME, json!({"spec": spec})).await.map(drop)
}

async fn reports(ctx: &Ctx, status: &str, reason: Reason) -> Result<EtcdSnapshotSchedule> {
    eventually(&format!("the schedule to say {reason}"), || async {
        let schedule = ctx.get::<EtcdSnapshotSchedule>(NAME).await?;
        schedule.has(READY, status, reason)?;
        Ok(schedule)
    })
    .await
}

pub async fn run(ctx: Ctx) -> Result<()> {
    with_bucket(&ctx, async |bucket| {
        let spec = json!({"clusterName": "demo", "schedule": "*/4 * * * * *", "timeZone": "Berlin", "retention": {"count": 2}, "location": bucket.location()});
        let metadata = json!({"name": NAME});
        ctx.apply(json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdSnapshotSchedule", "metadata": metadata, "spec": spec})).await?;
        reports(&ctx, "False", Reason::InvalidSpec).await?;
        let cluster = ctx.form(json!({"replicas": 1, "version": OLD_VERSION})).await?;
        retention(&ctx, bucket).await?;
        upgrade(&cluster, bucket).await
    })
    .await
}

async fn retention(ctx: &Ctx, bucket: &Bucket) -> Result<()> {
    let theirs = format!("{}/demo/20000101T000000Z-{NAME}-20000101-000000-0123456789.db", ctx.namespace);
    bucket.upload(&bucket.files.path("ca.crt"), &theirs).await?;
    patch(ctx, json!({"timeZone": "Asia/Kolkata"})).await?;
    let first = eventually("a first backup", || async {
        let status = ctx.get::<EtcdSnapshotSchedule>(NAME).await?.status;
        status.and_then(|status| status.last_backup).context("there is none")
    });
    ctx.gone::<EtcdSnapshot>(&first.await?.name).await?;

    patch(ctx, json!({"suspend": true})).await?;
    expect("schedule", reports(ctx, "False", Reason::Suspended).await?.status, json!({"nextScheduleTime": null}))?;
    let keys = eventually("two snapshots, both stored", || async {
        let snapshots = ctx.list::<EtcdSnapshot>("").await?;
        let keys: Option<Vec<_>> = snapshots.iter().map(|snapshot| Some(snapshot.stored()?.key)).collect();
        keys.filter(|keys| keys.len() == 2).with_context(|| format!("there are {}", snapshots.len()))
    });
    let keys = keys.await?;
    bucket.holds_only(&[&keys[0], &keys[1]], &[&theirs]).await
}

async fn upgrade(cluster: &Cluster, bucket: &Bucket) -> Result<()> {
    let ctx = &cluster.ctx;
    patch(ctx, json!({"suspend": false, "schedule": "0 0 29 2 *", "location": {"s3": {"bucket": "missing"}}})).await?;
    reports(ctx, "True", Reason::Scheduled).await?;
    let pod = cluster.pod_uid("demo-0").await?;
    cluster.patch(json!({"version": DEFAULT_VERSION})).await?;
    reports(ctx, "False", Reason::BucketNotFound).await?;
    eventually("the cluster to say why it waits", || async {
        let message = cluster.get().await?.has(PROGRESSING, "False", Reason::AwaitingSnapshot)?.message.clone();
        ensure!(message.contains("BucketNotFound"), "{message}");
        Ok(())
    })
    .await?;
    ensure!(cluster.pod_uid("demo-0").await? == pod, "the upgrade began without a snapshot");

    patch(ctx, json!({"location": bucket.location()})).await?;
    new_pod(cluster, "demo-0", &pod).await?;
    let last = cluster.status().await?.last_backup.context("the cluster has no lastBackup")?.name;
    ensure!(last.ends_with(&format!("before-{DEFAULT_VERSION}")), "the last backup is {last}");
    expect("snapshot", stored(ctx, &last).await?.1, json!({"etcdVersion": OLD_VERSION}))?;
    expect("member", cluster.member_status("demo-0").await?, json!({"version": DEFAULT_VERSION}))?;
    let names: Vec<_> = ctx.list::<EtcdSnapshot>("").await?.iter().map(EtcdSnapshot::name_any).collect();
    ensure!(names.iter().filter(|name| name.contains("before")).count() == 2, "the snapshots are {names:?}");
    reports(ctx, "True", Reason::Scheduled).await.map(drop)
}
