//! Values change in members' database files, behind a running etcd.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Reason, condition::*, names};
use etcd_client::{AlarmAction, AlarmOptions, AlarmType, CompactionOptions};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use serde_json::json;

use super::{alarms, connect, doctor};
use crate::{
    harness::{Cluster, Ctx, during, eventually},
    scenarios::support::{expect, ids, pod_ip, request, target, uids, unchanged, untouched, versions},
};

const KEY: &str = "precious";
const VALUE: &str = "the-value-that-was-written";

pub async fn run(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"maintenance": {"hashCheckInterval": "2s"}})).await?;
    plant(&cluster).await?;

    checks_write_nothing(&cluster).await?;
    the_leader_is_found_by_the_schedule(&cluster).await?;
    cluster.patch(json!({"maintenance": {"hashCheckInterval": "0s"}})).await?;
    cluster.ready().await?;
    the_alarm_is_not_believed(&cluster).await?;
    without_a_majority_a_person_chooses(&cluster).await?;
    cluster.verify(cluster.writer().await?).await
}

/// Writes the value that [`alter`] changes.
pub async fn plant(cluster: &Cluster) -> Result<()> {
    let mut etcd = cluster.client().await?;
    // bbolt may serve a bucket of less than a page from a copy in memory, which no change to the file reaches.
    etcd.put("ballast", vec![b'x'; 8 << 10], None).await?;
    let revision = etcd.put(KEY, VALUE, None).await?.header().context("a reply has no header")?.revision();
    // Idle at the revision of a compaction, etcd would rather repeat the hash that it took then.
    etcd.compact(revision, Some(CompactionOptions::new().with_physical())).await?;
    Ok(())
}

async fn value_at(cluster: &Cluster, member: &str) -> Result<String> {
    let reply = connect(cluster, member).await?.get(KEY, None).await?;
    Ok(reply.kvs().first().context("the key is gone")?.value_str()?.into())
}

/// Members that are given the same `letter` agree with each other.
pub async fn alter(cluster: &Cluster, member: &str, letter: u8) -> Result<()> {
    eventually(&format!("{member} to serve a wrong value"), || async {
        target(cluster, member).await?.alter_stored(VALUE.as_bytes(), letter).await?;
        ensure!(value_at(cluster, member).await? != VALUE, "it serves the right one");
        Ok(())
    })
    .await
}

pub async fn all_are_sound(cluster: &Cluster) -> Result<()> {
    for member in cluster.ready().await? {
        let value = value_at(cluster, &member).await?;
        ensure!(value == VALUE, "{member} holds {value:?}");
    }
    ensure!(alarms(cluster).await?.is_empty(), "an alarm is left");
    Ok(())
}

async fn replaced(cluster: &Cluster, member: &str) -> Result<()> {
    cluster.ready_without(member).await?;
    let heals = cluster.status().await?.heals;
    let is_last = heals.last().is_some_and(|heal| heal.member == member && heal.cause == Reason::DataDiverged.as_str());
    ensure!(is_last, "the heals are {heals:?}");
    all_are_sound(cluster).await
}

/// As etcd's periodic check does, for a member that differs from the leader.
pub async fn raise_corrupt(cluster: &Cluster, blamed: &str) -> Result<()> {
    let mut options = AlarmOptions::new();
    options.with_member(*ids(cluster).await?.get(blamed).context("etcd does not list it")?);
    connect(cluster, blamed).await?.alarm(AlarmAction::Activate, AlarmType::Corrupt, Some(options)).await?;
    Ok(())
}

/// How often the member has been asked for a hash.
async fn times_hashed(cluster: &Cluster, member: &str) -> Result<u32> {
    let address = (pod_ip(cluster, member).await?, names::METRICS_PORT).into();
    let metrics = etcd::metrics(address, Duration::from_secs(10)).await?;
    let count = metrics.lines().find_map(|line| line.strip_prefix("etcd_mvcc_hash_rev_duration_seconds_count "));
    Ok(count.context("there is no such metric")?.parse()?)
}

async fn checks_write_nothing(cluster: &Cluster) -> Result<()> {
    let (ctx, member) = (&cluster.ctx, cluster.ready().await?.remove(0));
    let two_more = || async {
        let before = times_hashed(cluster, &member).await?;
        eventually("two checks", || async {
            ensure!(times_hashed(cluster, &member).await? >= before + 2, "they have not come");
            Ok(())
        })
        .await
    };
    two_more().await?;
    let (itself, record) = (
        versions(vec![cluster.get().await?]),
        versions(vec![ctx.get::<ConfigMap>(&names::record(&cluster.name)).await?]),
    );
    two_more().await?;
    unchanged::<api::EtcdCluster>(ctx, &itself).await?;
    unchanged::<ConfigMap>(ctx, &record).await
}

async fn the_leader_is_found_by_the_schedule(cluster: &Cluster) -> Result<()> {
    let (leader, _) = cluster.roles().await?;
    cluster.patch(json!({"selfHeal": {"enabled": false}})).await?;
    cluster.ready().await?;
    alter(cluster, &leader, b'A').await?;
    cluster.member_reports(&leader, READY, "False", Reason::DataDiverged).await?;
    expect(
        "the diagnosis",
        doctor(cluster).await?,
        json!({"findings": [{"reason": Reason::DataDiverged, "member": leader}]}),
    )?;
    cluster.patch(json!({"selfHeal": {"enabled": true}})).await?;
    replaced(cluster, &leader).await
}

async fn the_alarm_is_not_believed(cluster: &Cluster) -> Result<()> {
    let (_, followers) = cluster.roles().await?;
    // The older one. A fresh member that fails as its predecessor did is replaced only after a pause.
    let (wrong, blamed) = (&followers[0], &followers[1]);
    alter(cluster, wrong, b'B').await?;
    let pod = cluster.pod_uid(blamed).await?;
    raise_corrupt(cluster, blamed).await?;
    replaced(cluster, wrong).await?;
    ensure!(cluster.pod_uid(blamed).await? == pod, "{blamed} was disturbed");
    Ok(())
}

/// Follows the runbook.
async fn without_a_majority_a_person_chooses(cluster: &Cluster) -> Result<()> {
    cluster.patch(json!({"replicas": 2})).await?;
    cluster.ready().await?;
    let (wrong, mut followers) = cluster.roles().await?;
    let (sound, pods) = (followers.pop().context("there is no follower")?, uids::<Pod>(cluster).await?);
    alter(cluster, &wrong, b'C').await?;
    raise_corrupt(cluster, &sound).await?;
    let leads = async {
        cluster.reports(DEGRADED, "True", Reason::NoHashMajority).await?;
        cluster.patch_member(&sound, json!({"leaderRequestedAt": "1"})).await?;
        request(cluster, &sound, "leader", json!({"state": "Done"})).await
    };
    during("nobody is replaced", || untouched::<Pod>(cluster, &pods), leads).await?;
    ensure!(alarms(cluster).await? == ["CORRUPT"], "the alarm was disarmed");

    cluster.ctx.delete::<EtcdMember>(&wrong).await?;
    cluster.ready_without(&wrong).await?;
    all_are_sound(cluster).await
}
