//! Requests to the members of a Memory cluster, which has the least room and the most to lose.

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Reason, condition::*};
use etcd_client::{CompactionOptions, DeleteOptions};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tokio::time::{Duration, sleep};

use super::support::{WRONG_REPOSITORY, expect, newcomer, pod_ip, request, uids, untouched};
use crate::harness::{Cluster, Ctx, Needs, Scenario, during, eventually};

/// Over twice `unresponsiveAfter`: long enough for a member that seemed frozen to be replaced.
const PAST_THE_TIMER: Duration = Duration::from_secs(12);

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("member-requests", requests).needs(Needs::Lab).takes(45),
        Scenario::new("member-canary", canary).any_version().pods(2).takes(35),
    ]
}

async fn requests(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"storage": {"medium": "Memory", "size": "168Mi"}})).await?;
    let (client, pods) = (cluster.steady_client().await?, uids::<Pod>(&cluster).await?);
    let (old_leader, followers) = cluster.roles().await?;
    let leader = &followers[0];

    cluster.patch_member(leader, json!({"paused": true})).await?;
    cluster.member_reports(leader, WAITING, "True", Reason::MemoryCannotStop).await?;

    cluster.patch_member(leader, json!({"paused": false, "leaderRequestedAt": "1"})).await?;
    request(&cluster, leader, "leader", json!({"value": "1", "state": "Done"})).await?;
    ensure!(leads(&cluster, leader).await?, "the request is done, and {leader} does not lead");

    defragment_once_there_is_room(&cluster, &old_leader).await?;
    defragment_the_leader_slowly(&cluster, leader).await?;
    cluster.ready().await?;
    untouched::<Pod>(&cluster, &pods).await?;

    // Left to itself, a scale-down takes the newest follower.
    let chosen = cluster.member_names().await?.remove(0);
    cluster.patch_member(&chosen, json!({"removeFirst": true})).await?;
    cluster.patch(json!({"replicas": 2})).await?;
    cluster.ready_without(&chosen).await?;
    cluster.verify_steady(client).await
}

async fn connect(cluster: &Cluster, member: &str) -> Result<etcd_client::Client> {
    cluster.dialer_at(&pod_ip(cluster, member).await?.to_string()).await?.connect().await
}

/// By the member's own word.
async fn leads(cluster: &Cluster, member: &str) -> Result<bool> {
    let status = connect(cluster, member).await?.status().await?;
    Ok(status.header().is_some_and(|header| header.member_id() == status.leader()))
}

async fn has_shrunk(cluster: &Cluster, member: &str) -> Result<()> {
    request(cluster, member, "defrag", json!({"value": "1", "state": "Done"})).await?;
    let size = connect(cluster, member).await?.status().await?.db_size();
    ensure!(size < 1 << 20, "{member} was defragmented, and its database has {size} bytes");
    cluster.ctx.event(member, "Defragmented").await.map(drop)
}

async fn defragment_once_there_is_room(cluster: &Cluster, member: &str) -> Result<()> {
    let mut etcd = connect(cluster, member).await?;
    for serial in 0..21 * 8 {
        etcd.put(format!("ballast/{serial}"), vec![b'x'; 128 << 10], None).await.context("loading data")?;
    }
    eventually("the ballast to be in the database", || async {
        let in_use = etcd.clone().status().await?.raft_used_db_size();
        ensure!(in_use > 21 << 20, "{in_use} bytes are");
        Ok(())
    })
    .await?;
    cluster.patch_member(member, json!({"defragRequestedAt": "1"})).await?;
    request(cluster, member, "defrag", json!({"state": "Waiting", "reason": Reason::NoRoomToDefragment})).await?;

    etcd.delete("ballast/", Some(DeleteOptions::new().with_prefix())).await?;
    // The last revision of a key outlives a compaction at that very revision.
    let revision = etcd.put("compacted", "", None).await?.header().context("a reply has no header")?.revision();
    etcd.compact(revision, Some(CompactionOptions::new().with_physical())).await?;
    has_shrunk(cluster, member).await
}

/// A defragmentation cannot end while a snapshot is being read.
async fn defragment_the_leader_slowly(cluster: &Cluster, leader: &str) -> Result<()> {
    let mut reader = connect(cluster, leader).await?;
    let mut backup = reader.snapshot().await?;
    backup.message().await.context("beginning a snapshot")?;
    cluster.patch_member(leader, json!({"defragRequestedAt": "1"})).await?;
    cluster.ctx.event(leader, "LeadershipMoved").await?;
    eventually("another leader", || async {
        ensure!(cluster.status().await?.leader.is_some_and(|it| it != leader), "there is none");
        Ok(())
    })
    .await?;
    cluster.member_reports(leader, READY, "False", Reason::Defragmenting).await?;
    cluster.patch(json!({"selfHeal": {"unresponsiveAfter": "5s"}})).await?;

    let is_left_to_it = || async {
        ensure!(!cluster.serving().await?.iter().any(|it| it == leader), "it is in the Service");
        let running = json!({"requests": {"defrag": {"state": "Running"}}, "reason": Reason::Defragmenting});
        expect(leader, cluster.member_status(leader).await?, running)
    };
    let timer = async {
        sleep(PAST_THE_TIMER).await;
        Ok(())
    };
    during("it is out of the Service, and not taken for frozen", is_left_to_it, timer).await?;
    cluster.reports(PROGRESSING, "True", Reason::Defragmenting).await?;

    cluster.patch(json!({"selfHeal": {"unresponsiveAfter": "1m"}})).await?;
    while backup.message().await?.is_some() {}
    has_shrunk(cluster, leader).await
}

/// A Memory member gets an override by way of a successor, and a wrong one is corrected where it was made.
async fn canary(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "storage": {"medium": "Memory"}})).await?;
    let (client, first) = (cluster.steady_client().await?, cluster.ready().await?);
    cluster.patch_member(&first[0], json!({"overrides": {"image": WRONG_REPOSITORY}})).await?;
    cluster.member_reports(&newcomer(&cluster, &first).await?, READY, "False", Reason::ImageUnavailable).await?;

    cluster.patch_member(&first[0], json!({"overrides": {"image": null, "logLevel": "warn"}})).await?;
    let canary = cluster.ready_without(&first[0]).await?.remove(0);

    // A restart replaces it too, and the override is handed on again.
    cluster.patch_member(&canary, json!({"restartRequestedAt": "1"})).await?;
    let successor = cluster.ready_without(&canary).await?.remove(0);
    let overrides = json!({"overrides": {"image": null, "logLevel": "warn"}});
    expect(&successor, ctx.get::<EtcdMember>(&successor).await?.spec, overrides)?;
    expect(
        &successor,
        ctx.get::<Pod>(&successor).await?.spec,
        json!({"containers": [{"args": ["--log-level=warn"]}]}),
    )?;
    cluster.verify_steady(client).await
}
