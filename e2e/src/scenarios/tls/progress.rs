//! Following a change of TLS through its stages.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::{TlsStage, TlsStatus};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use crate::{
    harness::{Cluster, eventually_within},
    scenarios::support::uids,
};

/// A change can take two rolls of every member.
pub const TWO_ROLLS: Duration = Duration::from_secs(300);

pub async fn status(cluster: &Cluster) -> Result<TlsStatus> {
    cluster.status().await?.tls.context("there is no status.tls")
}

/// One look at whether the cluster is at that stage and ready for its present spec. Returns the members.
pub async fn is_ready_at(cluster: &Cluster, stage: TlsStage) -> Result<Vec<String>> {
    // In this order, the stage is no older than the spec.
    let members = cluster.check_ready().await?;
    let now = status(cluster).await?;
    ensure!(now.stage == stage, "the stage is {:?}: {}", now.stage, now.message.unwrap_or_default());
    Ok(members)
}

pub async fn ready_at(cluster: &Cluster, stage: TlsStage) -> Result<Vec<String>> {
    let what = format!("{} to be ready at stage {stage:?}", cluster.name);
    eventually_within(TWO_ROLLS, &what, || is_ready_at(cluster, stage)).await
}

/// Asks for new CAs, and waits until the old and the new are both trusted. They stay so until [`end_overlap`].
pub async fn rotate_until_overlap(cluster: &Cluster) -> Result<Vec<String>> {
    let request = Timestamp::now().to_string();
    cluster.patch(json!({"tls": {"rotationRequestedAt": request, "caOverlap": "1h"}})).await?;
    let members = ready_at(cluster, TlsStage::Overlap).await?;
    let taken_up = status(cluster).await?.rotation_requested_at;
    ensure!(taken_up == Some(request), "the status names the request {taken_up:?}");
    Ok(members)
}

pub async fn end_overlap(cluster: &Cluster) -> Result<Vec<String>> {
    cluster.patch(json!({"tls": {"caOverlap": "0s"}})).await?;
    ready_at(cluster, TlsStage::Stable).await
}

/// One look at whether a cluster of three has a majority in service.
pub async fn majority_serves(cluster: &Cluster) -> Result<()> {
    let serving = cluster.serving().await?;
    ensure!(serving.len() >= 2, "only {serving:?} serve");
    Ok(())
}

/// The etcd processes of a cluster: each Pod's name, UID and count of restarts.
#[derive(Debug, PartialEq)]
pub struct Processes(Vec<(String, String, i32)>);

impl Processes {
    pub async fn of(cluster: &Cluster) -> Result<Self> {
        let mut all = Vec::new();
        for (name, uid) in uids::<Pod>(cluster).await? {
            let restarts = cluster.restarts(&name).await?;
            all.push((name, uid, restarts));
        }
        Ok(Self(all))
    }

    pub async fn still_run(&self, cluster: &Cluster) -> Result<()> {
        let now = Self::of(cluster).await?;
        ensure!(now == *self, "a member of {} was restarted: {self:?} became {now:?}", cluster.name);
        Ok(())
    }
}
