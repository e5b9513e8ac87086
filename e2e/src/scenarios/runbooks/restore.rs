//! A cluster of one loses its data, and snapshots are restored.

use std::fs;

use anyhow::{Context, Result, ensure};
use api::{EtcdSnapshot, Reason, condition::*, names};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};

use super::{Drill, Walk, backups::pinned, desk::Desk, recovery::refusal};
use crate::{
    faults::Damage,
    harness::{DEFAULT_VERSION, Needs, eventually},
    scenarios::{
        backup::snapshots::{claim, create, stored},
        support::target,
    },
};

const SNAPSHOT: &str = "sound";
const CLAIM: &str = "backups";

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("alldatalost", 35, all_data_lost),
        Drill::new("nosurvivor", 25, log_damaged).by("--member"),
        Drill::new("restorefailed", 20, from_a_later_version),
        Drill::new("snapshotcorrupt", 25, cut_short),
    ];
    Walk { name: "runbook-restore", needs: Needs::Lab, pods: 2, drills }
}

/// The key of the snapshot, which is taken unless an earlier drill has done that.
async fn snapshot(desk: &Desk) -> Result<String> {
    let ctx = &desk.ctx;
    if ctx.api::<EtcdSnapshot>().get_opt(SNAPSHOT).await?.is_none() {
        let (cluster, location) = (desk.cluster(pinned()).await?, claim(ctx, CLAIM, "roaming", "1Gi").await?);
        eventually("etcd to store its version", || async {
            ensure!(!cluster.client().await?.status().await?.storage_version().is_empty(), "it has not");
            Ok(())
        })
        .await?;
        create(ctx, SNAPSHOT, json!({"clusterName": cluster.name, "location": location})).await?;
    }
    Ok(stored(ctx, SNAPSHOT).await?.0)
}

fn restoring(version: &str, restore: Value) -> Value {
    json!({"replicas": 1, "version": version, "bootstrap": {"restore": restore}})
}

async fn all_data_lost(desk: &Desk) -> Result<()> {
    snapshot(desk).await?;
    let (cluster, member) = desk.member(pinned()).await?;
    eventually("the cluster's lastBackup", || async { cluster.status().await?.last_backup.context("it has none") })
        .await?;
    target(&cluster, &member).await?.damage(Damage::Emptied).await?;
    desk.follow(&cluster.reports(AVAILABLE, "False", Reason::AllDataLost).await?, "pvc://backups/").await
}

/// The database is whole, and etcd does not run.
async fn log_damaged(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(pinned()).await?;
    target(&cluster, &member).await?.damage(Damage::Wal).await?;
    cluster.member_reports(&member, READY, "False", Reason::DataCorrupt).await?;
    desk.follow(&refusal(&cluster).await?, "no member answers").await
}

async fn from_a_later_version(desk: &Desk) -> Result<()> {
    snapshot(desk).await?;
    let cluster = desk.create(restoring("3.5.33", json!({"snapshotName": SNAPSHOT}))).await?;
    desk.stage.expect_the_key();
    desk.set("MEMBER", names::member(&cluster.name, 0));
    desk.set("VERSION", DEFAULT_VERSION);
    desk.follow(&cluster.reports(DEGRADED, "True", Reason::RestoreFailed).await?, "raise spec.version").await
}

async fn cut_short(desk: &Desk) -> Result<()> {
    let key = snapshot(desk).await?;
    let volume = desk.ctx.get::<PersistentVolumeClaim>(CLAIM).await?.spec.and_then(|spec| spec.volume_name);
    let root = desk.ctx.lab()?.state.join("volumes").join(volume.context("the claim is not bound")?);
    let whole = fs::read(root.join(&key))?;
    fs::write(root.join("cut.db"), &whole[..whole.len() - 4096])?;

    let restore = json!({"location": {"pvc": {"claimName": CLAIM}}, "key": "cut.db"});
    let cluster = desk.create(restoring(DEFAULT_VERSION, restore)).await?;
    desk.stage.expect_the_key();
    desk.set("URL", format!("pvc://{CLAIM}"));
    desk.set("KEY", &key);
    desk.follow(&cluster.reports(DEGRADED, "True", Reason::SnapshotCorrupt).await?, &key).await
}
