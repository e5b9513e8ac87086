//! The longest that a client of the Service goes without a write while members are disturbed on purpose.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::names;
use etcd_client::Client;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use super::{
    probe::PATIENCE,
    table::{Table, Target},
    turns::{Side, Turns},
};
use crate::harness::{Cluster, Dialer, eventually, kubectl};

/// etcd's default, which the operator leaves as it is.
const ELECTION_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub enum Disruption {
    Drain,
    Roll,
}

pub async fn measure(cluster: &Cluster, disruption: Disruption, turns: &Turns, table: &mut Table) -> Result<()> {
    // Otherwise a member that a drain has left in a crowded zone is moved during a later round.
    cluster.patch(json!({"spread": {"enabled": false}})).await?;
    cluster.ready().await?;
    let row = match disruption {
        Disruption::Drain => "longest write stall in a drain (s)",
        Disruption::Roll => "longest write stall in a rolling restart (s)",
    };
    for (turn, side) in turns.all().enumerate() {
        let stall = if side == Side::Floor {
            ELECTION_TIMEOUT
        } else {
            turns.begin(side).await?;
            match disruption {
                Disruption::Drain => longest_stall(cluster, drain(cluster)).await?,
                Disruption::Roll => longest_stall(cluster, roll(cluster, turn)).await?,
            }
        };
        table.record(row, Target::Below, side, stall.as_secs_f64());
    }
    Ok(())
}

/// Of the leader's node, which is the one that can cost an election.
async fn drain(cluster: &Cluster) -> Result<()> {
    let leader = cluster.roles().await?.0;
    let node = cluster.member_status(&leader).await?.node.context("the leader is on no node")?;
    cluster.ctx.defer(uncordon(node.clone()));
    let selector = format!("{}={}", names::CLUSTER_LABEL, cluster.name);
    kubectl(&["drain", &node, "--timeout=120s", "--pod-selector", &selector]).await?;
    cluster.ready_without(&leader).await?;
    uncordon(node).await
}

async fn uncordon(node: String) -> Result<()> {
    kubectl(&["uncordon", &node]).await.map(drop)
}

async fn roll(cluster: &Cluster, turn: usize) -> Result<()> {
    let before: Vec<_> = cluster.owned::<Pod>().await?.iter().map(Pod::uid).collect();
    cluster.patch(json!({"pod": {"env": [{"name": "TURN", "value": turn.to_string()}]}})).await?;
    eventually("every Pod to be new", || async {
        let pods = cluster.owned::<Pod>().await?;
        let old: Vec<_> = pods.iter().filter(|pod| before.contains(&pod.uid())).map(Pod::name_any).collect();
        ensure!(old.is_empty(), "{old:?} are not");
        Ok(())
    })
    .await?;
    cluster.ready().await.map(drop)
}

/// The longest time between two acknowledged writes, from one before `work` to one after it.
async fn longest_stall(cluster: &Cluster, work: impl Future<Output = Result<()>>) -> Result<Duration> {
    let ((sender, mut longest), mut writer) = (watch::channel(Duration::ZERO), JoinSet::new());
    writer.spawn(keep_writing(cluster.dialer().await?, sender));
    timeout(PATIENCE, longest.changed()).await.context("waiting for the first write")??;
    work.await?;
    longest.mark_unchanged();
    timeout(PATIENCE, longest.changed()).await.context("waiting for the last write")??;
    Ok(*longest.borrow())
}

/// Sends the longest stall so far after each write. An attempt that fails early is not repeated any sooner.
async fn keep_writing(dialer: Dialer, longest: watch::Sender<Duration>) {
    let (mut connection, mut last) = (None, None::<Instant>);
    loop {
        let retry_at = Instant::now() + RETRY_AFTER;
        // Only a connection that worked is kept, so after a failure the Service picks a member again.
        connection = timeout_at(retry_at, write(&dialer, connection)).await.ok().and_then(Result::ok);
        if connection.is_none() {
            sleep_until(retry_at).await;
            continue;
        }
        let stall = last.replace(Instant::now()).map_or(Duration::ZERO, |last| last.elapsed());
        longest.send_modify(|longest| *longest = stall.max(*longest));
        sleep(PAUSE).await;
    }
}

async fn write(dialer: &Dialer, connection: Option<Client>) -> Result<Client> {
    let mut client = match connection {
        Some(client) => client,
        None => dialer.connect().await?,
    };
    client.put("stall", "x", None).await?;
    Ok(client)
}
