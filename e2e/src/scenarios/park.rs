//! `replicas: 0` stops a cluster and keeps its data.

use anyhow::{Result, ensure};
use api::{EtcdMember, Reason, condition::*};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

use super::support::{expect, ids, none_left, uids, untouched};
use crate::harness::{Ctx, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("park-and-wake", park_and_wake).takes(25),
        Scenario::new("park-memory", memory).any_version().pods(1).takes(8),
    ]
}

async fn park_and_wake(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    let (members, claims) = (uids::<EtcdMember>(&cluster).await?, uids::<PersistentVolumeClaim>(&cluster).await?);

    ctx.kubectl(&["scale", "etcdcluster/demo", "--replicas=0"]).await?;
    cluster.reports(READY, "True", Reason::Parked).await?;
    cluster.reports(AVAILABLE, "False", Reason::Parked).await?;
    none_left::<Pod>(&cluster).await?;
    for name in members.keys() {
        let paused = || async { expect(name, cluster.member_status(name).await?, json!({"phase": "Paused"})) };
        eventually("the member to be paused", paused).await?;
    }
    untouched::<EtcdMember>(&cluster, &members).await?;
    untouched::<PersistentVolumeClaim>(&cluster, &claims).await?;
    ctx.event("demo", "Parked").await?;

    // Waking to another size starts the whole roster first, since fewer could have no quorum.
    cluster.patch(json!({"replicas": 1})).await?;
    cluster.verify(writer).await?;
    ctx.event("demo", "Waking").await?;
    let after = ids(&cluster).await?;
    ensure!(after.iter().all(|(name, id)| before.get(name) == Some(id)), "{before:x?} woke as {after:x?}");
    Ok(())
}

/// Validation refuses this in an edit. `kubectl scale` goes through another door, and must not stop the Pod either.
async fn memory(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "storage": {"medium": "Memory"}})).await?;
    let (writer, pods) = (cluster.writer().await?, uids::<Pod>(&cluster).await?);
    let scaled = ctx.kubectl(&["scale", "etcdcluster/demo", "--replicas=0"]).await;
    ensure!(scaled.is_err_and(|error| error.to_string().contains("would lose its data")), "it was scaled to 0");

    // This spec is valid, but the member that has the data is still in memory.
    cluster.patch(json!({"replicas": 0, "storage": {"medium": "PVC"}})).await?;
    cluster.reports(READY, "False", Reason::MemoryCannotStop).await?;
    cluster.patch(json!({"replicas": 1, "storage": {"medium": "Memory"}})).await?;
    cluster.verify(writer).await?;
    untouched::<Pod>(&cluster, &pods).await
}
