//! What the operator does for the databases unasked: defragmenting, making room, and finding silent corruption.

mod corruption;
mod space;

use anyhow::Result;
use etcd_client::Client;

use super::support::pod_ip;
use crate::harness::{Cluster, Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("maintenance-space", space::run).needs(Needs::Lab).takes(100),
        Scenario::new("maintenance-memory", space::in_memory).needs(Needs::Lab).any_version().takes(45),
        Scenario::new("maintenance-corruption", corruption::run).needs(Needs::Lab).takes(90),
    ]
}

async fn connect(cluster: &Cluster, member: &str) -> Result<Client> {
    cluster.dialer_at(&pod_ip(cluster, member).await?.to_string()).await?.connect().await
}

/// The kinds of alarm that etcd lists.
async fn alarms(cluster: &Cluster) -> Result<Vec<&'static str>> {
    let listed = cluster.etcdctl(&["alarm", "list"]).await?;
    Ok(["NOSPACE", "CORRUPT"].into_iter().filter(|kind| listed.contains(*kind)).collect())
}

/// What `kubectl etcd doctor` prints about a cluster that has a problem.
async fn doctor(cluster: &Cluster) -> Result<serde_json::Value> {
    let mut command = tokio::process::Command::new(super::backup::snapshots::plugin_path()?);
    let output = command
        .args(["-n", cluster.ctx.namespace.as_str(), "doctor", cluster.name.as_str(), "-o", "json"])
        .output()
        .await?;
    anyhow::ensure!(output.status.code() == Some(1), "doctor finds no problem: {output:?}");
    Ok(serde_json::from_slice(&output.stdout)?)
}
