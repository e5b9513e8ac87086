//! The last fault of a run, and the one that may lose writes: a majority is destroyed, and the cluster is recovered by an
//! operator that is killed meanwhile.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::RecoveryPhase;
use etcd_client::GetOptions;
use fastrand::Rng;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;
use tokio::time::sleep;

use super::{
    strike::{DAMAGES, kill_operator},
    verdict,
    watcher::Write,
};
use crate::harness::{Cluster, eventually};

/// Says what it did, once all that the survivors held is found again.
pub async fn strike(cluster: &Cluster, mut rng: Rng, kills_operator: bool) -> Result<String> {
    let (writer, before) = (cluster.writer().await?, cluster.header().await?);
    let mut victims = cluster.member_names().await?;
    rng.shuffle(&mut victims);
    let (survivors, damage) = (victims.split_off(victims.len().div_ceil(2)), DAMAGES[rng.usize(..DAMAGES.len())]);
    cluster.destroy(&victims, damage).await?;
    let mut held = Vec::new();
    for survivor in &survivors {
        let mut keys = cluster.connect_to(survivor).await?.kv_client().max_decoding_message_size(usize::MAX);
        let range = keys.get("", Some(GetOptions::new().with_all_keys().with_serializable())).await?;
        held.extend(range.kvs().iter().map(Write::from));
    }

    let name = &cluster.name;
    cluster.ask_for_recovery(name, json!({})).await?;
    if kills_operator {
        cluster.recovery_is(name, RecoveryPhase::Running).await?;
        sleep(Duration::from_millis(rng.u64(..8000))).await;
        eventually("an operator to kill", || kill_operator(&cluster.ctx)).await?;
    }
    let status = cluster.recovered_by(name, &before).await?;
    cluster.ready().await?;
    writer.progress().await?;
    drop(writer);
    let kept = cluster.kept_volumes().await?;
    ensure!(kept == status.kept_volumes, "{kept:?} are kept, of {:?}", status.kept_volumes);
    for volume in &kept {
        cluster.ctx.delete::<PersistentVolumeClaim>(volume).await?;
    }

    eventually("the recovered cluster to converge", || verdict::converged(cluster)).await?;
    let (revision, stored) = eventually("a read of every key", || verdict::read_all(cluster)).await?;
    verdict::nothing_is_lost(&held, &stored).context("of what the survivors held")?;
    let hashes = eventually("every voter's hash", || verdict::hashes(cluster, revision)).await?;
    ensure!(hashes.is_sorted_by(|a, b| a.1 == b.1), "the hashes at revision {revision} differ: {hashes:x?}");
    Ok(format!("{victims:?} destroyed ({damage:?}); recovered from {}", status.source.unwrap_or_default()))
}
