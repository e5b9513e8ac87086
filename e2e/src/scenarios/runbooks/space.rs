//! Volumes and quotas that are too small.

use anyhow::Result;
use api::{Reason, condition::*};
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk};
use crate::{
    harness::{Conditions, Needs, eventually},
    scenarios::{maintenance::space::fill, support::target},
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("defragfailed", 18, no_room_to_defragment),
        Drill::new("volumefull", 14, volume_full),
        Drill::new("quotanearlyfull", 24, quota_nearly_full),
        Drill::new("nospacealarm", 20, too_much_history).by("compaction"),
        Drill::new("nospacealarm", 14, too_many_keys).by("quotaBackendBytes"),
    ];
    Walk { name: "runbook-space", needs: Needs::Lab, pods: 2, drills }
}

/// It holds etcd's log, and little else.
fn small_volume() -> Value {
    json!({"replicas": 1, "storage": {"size": "128Mi", "storageClassName": "sized"}})
}

fn small_quota() -> Value {
    json!({"replicas": 1, "options": {"quotaBackendBytes": "4Mi"}})
}

async fn no_room_to_defragment(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(small_volume()).await?;
    cluster.patch_member(&member, json!({"defragRequestedAt": "1"})).await?;
    let symptom = cluster.member_reports(&member, WAITING, "True", Reason::NoRoomToDefragment).await?;
    desk.set("SIZE", "160Mi");
    desk.follow(&symptom, "cannot hold the database").await
}

async fn volume_full(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(small_volume()).await?;
    let writer = cluster.writer().await?;
    let _ballast = target(&cluster, &member).await?.fill_volume().await?;
    desk.set("SIZE", "256Mi");
    desk.follow(&cluster.member_reports(&member, READY, "False", Reason::VolumeFull).await?, "VolumeFull").await?;
    cluster.verify(writer).await
}

/// The default class does not enforce its size, which here only sets the quota.
async fn quota_nearly_full(desk: &Desk) -> Result<()> {
    const VALUE: i64 = 32 << 10;
    const ENOUGH: i64 = (8 << 20) * 82 / 100;
    let cluster = desk.cluster(json!({"replicas": 1, "storage": {"size": "32Mi"}})).await?;
    // etcd tells its size only at each commit, so each round goes half of the way.
    let symptom = eventually("the warning", || async {
        let mut etcd = cluster.client().await?;
        let left = ENOUGH - etcd.status().await?.db_size();
        for _ in 0..(left + 2 * VALUE - 1) / (2 * VALUE) {
            etcd.put(format!("key/{}", fastrand::u64(..)), vec![b'x'; VALUE as usize], None).await?;
        }
        cluster.get().await?.has(WITHIN_QUOTA, "False", Reason::QuotaNearlyFull).cloned()
    });
    desk.set("SIZE", "1Gi");
    desk.follow(&symptom.await?, "raise spec.storage.size").await
}

async fn too_much_history(desk: &Desk) -> Result<()> {
    let (cluster, _) = desk.member(small_quota()).await?;
    cluster.patch(json!({"maintenance": {"reclaimSpace": false}})).await?;
    cluster.ready().await?;
    fill(&mut cluster.client().await?, |_| "rewritten".into()).await?;
    desk.follow(&cluster.reports(DEGRADED, "True", Reason::NoSpaceAlarm).await?, "reclaimSpace is false").await?;
    cluster.patch(json!({"maintenance": null})).await
}

async fn too_many_keys(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(small_quota()).await?;
    fill(&mut cluster.client().await?, |serial| format!("key/{serial}")).await?;
    let symptom = cluster.reports(DEGRADED, "True", Reason::QuotaTooSmall).await?;
    desk.set("QUOTA", "32Mi");
    desk.follow(&symptom, "raise spec.options.quotaBackendBytes").await
}
