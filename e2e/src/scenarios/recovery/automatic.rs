//! A Memory cluster that has opted in loses two members, and later all.

use anyhow::{Context, Result, ensure};
use api::{EtcdRecovery, names};
use kube::ResourceExt;
use serde_json::json;

use crate::{
    faults::Damage,
    harness::{Ctx, eventually},
    scenarios::backup::snapshots::{claim, create, stored},
};

/// Waits until the operator has asked for its recovery number `count`, and for no more.
async fn asked(ctx: &Ctx, count: usize) -> Result<String> {
    eventually("the operator to ask for a recovery", || async {
        let mut names: Vec<_> = ctx.list::<EtcdRecovery>("").await?.iter().map(ResourceExt::name_any).collect();
        ensure!(names.len() == count, "there are {names:?}");
        names.pop().context("there is none")
    })
    .await
}

pub async fn run(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"storage": {"medium": "Memory"}, "selfHeal": {"recoverQuorumAfter": "5s"}})).await?;
    let early = cluster.writer().await?.stop();
    create(&ctx, "early", json!({"location": claim(&ctx, "backups", "local", "1Gi").await?})).await?;
    stored(&ctx, "early").await?;

    let (late, (leader, followers)) = (cluster.writer().await?.stop(), cluster.roles().await?);
    cluster.connect_to(&followers[0]).await?.get("applied", None).await?;
    let first = eventually("the Service to answer", || cluster.header()).await?;
    cluster.destroy(&[leader, followers[1].clone()], Damage::Emptied).await?;
    let status = cluster.recovered_by(&asked(&ctx, 1).await?, &first).await?;
    ensure!(status.source.as_ref().is_some_and(|it| it.contains(&followers[0])), "the source is {:?}", status.source);
    cluster.check_writes(&late).await?;
    cluster.verify(cluster.writer().await?).await?;

    // The snapshot is from before that recovery's bump, and the revision must still go up.
    let second = eventually("the Service to answer", || cluster.header()).await?;
    ctx.kubectl(&["delete", "pods", "-l", &format!("{}={}", names::CLUSTER_LABEL, cluster.name)]).await?;
    cluster.recovered_by(&asked(&ctx, 2).await?, &second).await?;
    cluster.check_writes(&early).await?;
    ensure!(cluster.check_writes(&late).await.is_err(), "writes from after the snapshot are there");
    cluster.writer().await.map(drop)
}
