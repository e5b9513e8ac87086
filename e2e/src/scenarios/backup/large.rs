//! A database of 1 GiB, in a Job of 64 MiB, with etcd killed in the middle of the first attempt. Then its restore.

use anyhow::{Result, ensure};
use api::{EtcdSnapshot, SnapshotStage, names};
use etcd_client::GetOptions;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::{
    bucket::with_bucket,
    snapshots::{claim, create, fill, restores, stored},
};
use crate::{
    harness::{Ctx, eventually},
    scenarios::support::{expect, target},
};

pub async fn run(ctx: Ctx) -> Result<()> {
    with_bucket(&ctx, async |bucket| {
        let cluster = ctx.form(json!({"replicas": 1})).await?;
        let (revision, member) = (fill(&cluster, 1024, 1 << 20).await?, target(&cluster, "demo-0").await?);
        create(&ctx, "bucket", json!({"location": bucket.location()})).await?;
        eventually("some parts to be sent", || async {
            let progress = ctx.get::<EtcdSnapshot>("bucket").await?.status.and_then(|status| status.progress);
            let is_under_way =
                progress.is_some_and(|it| it.stage == SnapshotStage::Writing && it.done_bytes > 20 << 20);
            ensure!(is_under_way, "{progress:?}");
            Ok(())
        })
        .await?;
        member.kill().await?;

        let (key, status) = stored(&ctx, "bucket").await?;
        expect("status", &status, json!({"failedAttempts": 1, "revision": revision}))?;
        ensure!(status.size_bytes > Some(1 << 30), "it has {:?} bytes", status.size_bytes);
        bucket.holds_only(&[&key], &[]).await?;
        bucket.download(&key, &bucket.files.path("large.db")).await?;
        restores(&bucket.files.path("large.db"), revision).await?;

        // On a volume, the pages that wait to be written count against the limit too.
        create(&ctx, "volume", json!({"location": claim(&ctx, "backups", "local", "2Gi").await?})).await?;
        expect("status", stored(&ctx, "volume").await?.1, json!({"failedAttempts": 0, "revision": revision}))?;
        let pods = ctx.list::<Pod>(names::JOB_LABEL).await?;
        ensure!(pods.len() == 3, "there are {} Pods", pods.len());
        let limited = json!({"containers": [{"resources": {"limits": {"memory": "64Mi"}}}]});
        pods.iter().try_for_each(|pod| expect("the Job's Pod", &pod.spec, limited.clone()))?;

        let restore = json!({"restore": {"snapshotName": "bucket"}});
        let copy = ctx.create("copy", json!({"replicas": 1, "bootstrap": restore})).await?;
        copy.ready().await?;
        let counted = GetOptions::new().with_prefix().with_count_only();
        let keys = copy.dialer().await?.connect().await?.get("/data/", Some(counted)).await?.count();
        ensure!(keys == 1024, "the restored cluster has {keys} keys");
        Ok(())
    })
    .await
}
