//! One member of two is gone, and quorum with it.

use anyhow::{Context, Result};
use api::{EtcdSnapshot, Reason, RecoveryPhase, condition::*};
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::Condition};
use serde_json::{Value, json};

use super::{
    Drill, Walk,
    backups::{NAME, schedule, snapshot_reports},
    desk::Desk,
};
use crate::{
    faults::Damage,
    harness::{Cluster, Needs},
    scenarios::{backup::snapshots::claim, support::target},
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("nosnapshotsource", 25, no_snapshot_source),
        Drill::new("quorumlost", 32, majority_gone).by("etcd recover"),
        Drill::new("nosurvivor", 50, survivor_in_memory).by("kubectl debug"),
    ];
    Walk { name: "runbook-recovery", needs: Needs::Lab, pods: 3, drills }
}

fn two() -> Value {
    json!({"replicas": 2})
}

/// Asks for a recovery from the best survivor, and returns its refusal.
pub async fn refusal(cluster: &Cluster) -> Result<Condition> {
    cluster.ask_for_recovery("best", json!({})).await?;
    cluster.recovery_is("best", RecoveryPhase::Refused).await?.conditions.pop().context("it has no condition")
}

async fn no_snapshot_source(desk: &Desk) -> Result<()> {
    let (cluster, frozen) = desk.follower(two()).await?;
    let location = claim(&desk.ctx, "backups", "roaming", "1Gi").await?;
    schedule(desk, &cluster, json!({"location": location})).await?;
    desk.set("MEMBER", cluster.roles().await?.0);
    let freeze = target(&cluster, &frozen).await?.freeze().await?;
    cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?;
    let symptom = snapshot_reports(desk, &cluster, location, Reason::NoSnapshotSource).await?;
    desk.follow(&symptom, "has no healthy voter").await?;
    desk.ctx.delete::<EtcdSnapshot>(NAME).await?;
    freeze.end().await
}

async fn majority_gone(desk: &Desk) -> Result<()> {
    let (cluster, victim) = desk.follower(two()).await?;
    target(&cluster, &victim).await?.damage(Damage::Wal).await?;
    desk.follow(&cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?, "DataCorrupt").await
}

async fn survivor_in_memory(desk: &Desk) -> Result<()> {
    let (cluster, victim) = desk.follower(json!({"replicas": 2, "storage": {"medium": "Memory"}})).await?;
    let (survivor, _) = cluster.roles().await?;
    desk.ctx.delete::<Pod>(&victim).await?;
    desk.ctx.gone::<Pod>(&victim).await?;
    target(&cluster, &survivor).await?.kill().await?;
    cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?;
    let symptom = refusal(&cluster).await?;
    // Growing back would show nothing more.
    cluster.patch(json!({"replicas": 1})).await?;
    desk.set("MEMBER", survivor);
    desk.set("IMAGE", "lab.test/busybox:1");
    desk.follow(&symptom, "has no PVC to read").await
}
