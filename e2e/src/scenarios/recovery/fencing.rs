//! Two old members outlive a recovery on nodes whose kubelets hear nothing of it, and then find each other again.

use anyhow::{Context, Result, ensure};
use api::{Reason, RecoveryPhase, condition::READY};
use futures::future::try_join_all;
use serde_json::json;

use crate::{
    faults,
    harness::{Ctx, during, eventually},
    scenarios::{
        auth::login::{DENIED, Login, apply_user, refused, user_reports},
        support::target,
    },
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"auth": {"enabled": true}})).await?;
    apply_user(&ctx, "web", "Certificate", &[("/web/", "ReadWrite")]).await?;
    user_reports(&ctx, "web", Reason::AccessGranted).await?;
    let (web, writes) = (Login::of(&cluster, "web").await?, cluster.writer().await?.stop());
    cluster.ask_for_recovery("needless", json!({})).await?;
    cluster.recovery_is("needless", RecoveryPhase::Refused).await?;

    let (old, before) = (cluster.member_names().await?, cluster.header().await?);
    let (mut mutes, mut cuts, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for member in &old[1..] {
        lines.push(cluster.connect_to(member).await?);
        let node = cluster.member_status(member).await?.node.context("it has no node")?;
        mutes.push(faults::node::mute_kubelet(&node).await?);
        cuts.push(target(&cluster, member).await?.isolate().await?);
    }
    for member in &old[1..] {
        cluster.member_reports(member, READY, "False", Reason::NodeNotReady).await?;
    }
    cluster.ask_for_recovery("needed", json!({})).await?;
    cluster.recovered_by("needed", &before).await?;

    let is_fenced = || async {
        let serving = cluster.serving().await?;
        ensure!(!serving.iter().any(|pod| old.contains(pod)), "the Service holds {serving:?}");
        let is_old = cluster.header().await.is_ok_and(|header| header.cluster_id() == before.cluster_id());
        ensure!(!is_old, "the old cluster answers at the Service");
        Ok(())
    };
    let comeback = async {
        for line in &mut lines {
            line.status().await.context("an old member was expected to be still running")?;
        }
        try_join_all(cuts.into_iter().map(|cut| cut.end())).await?;
        cluster.ready().await?;
        try_join_all(mutes.into_iter().map(|mute| mute.end())).await?;
        for member in &old {
            ctx.gone::<k8s_openapi::api::core::v1::Pod>(member).await?;
        }
        Ok(())
    };
    during("no old member is in the Service", is_fenced, comeback).await?;

    eventually("the user's old certificate to work", || web.put("/web/a")).await?;
    refused("a key that is not the user's", web.put("/other").await, DENIED)?;
    cluster.check_writes(&writes).await?;
    ensure!(cluster.kept_volumes().await? == old, "the kept volumes are {:?}", cluster.kept_volumes().await?);
    cluster.verify(cluster.writer().await?).await
}
