//! Up and down through etcd's minor versions. These name their own versions, whichever is under test.

use anyhow::{Result, ensure};
use api::{EtcdMember, Reason, condition::*};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use crate::{
    harness::{Cluster, Ctx, Scenario, during, eventually},
    scenarios::support::{expect, uids, untouched},
};

const V5: &str = "3.5.33";
const V6: &str = "3.6.14";
pub(super) const V7: &str = "3.7.1";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("versions-pvc", on_volumes).any_version().takes(260),
        Scenario::new("versions-memory", in_memory).any_version().pods(2).takes(45),
    ]
}

/// One flag by its name in 3.5 alone, and one by its name from 3.6 on.
fn flags() -> Value {
    json!(["--experimental-initial-corrupt-check=true", "--watch-progress-notify-interval=5m"])
}

async fn on_volumes(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"version": V5, "options": {"extraArgs": flags()}})).await?;
    let client = cluster.steady_client().await?;
    is_refused(&cluster, V7, "set a 3.6 release first").await?;
    for version in [V6, V7] {
        move_to(&cluster, version).await?;
    }
    let args = json!(["--feature-gates=InitialCorruptCheck=true", "--watch-progress-notify-interval=5m"]);
    expect("a Pod", &cluster.owned::<Pod>().await?[0].spec, json!({"containers": [{"args": args}]}))?;

    let members = cluster.ready().await?;
    suspend(&cluster, &members, true).await?;
    revert_a_downgrade(&cluster).await?;
    replace_a_member_during_a_downgrade(&cluster, &members).await?;
    move_to(&cluster, V5).await?;
    cluster.verify_steady(client).await
}

async fn in_memory(ctx: Ctx) -> Result<()> {
    let options = json!({"extraArgs": ["--enable-v2=false"]});
    let spec = json!({"replicas": 1, "version": V5, "storage": {"medium": "Memory"}, "options": options});
    let cluster = ctx.form(spec).await?;
    let client = cluster.steady_client().await?;
    is_refused(&cluster, V6, "has no --enable-v2").await?;
    cluster.patch(json!({"options": {"extraArgs": flags()}})).await?;
    runs(&cluster, V6).await?;
    move_to(&cluster, V7).await?;
    is_refused(&cluster, V6, "spec.storage.medium to PVC").await?;
    move_to(&cluster, V7).await?;
    cluster.verify_steady(client).await
}

async fn is_refused(cluster: &Cluster, version: &str, fix: &str) -> Result<()> {
    let (pods, before) = (uids::<Pod>(cluster).await?, cluster.status().await?.version);
    cluster.patch(json!({"version": version})).await?;
    let reported = cluster.reports(DEGRADED, "True", Reason::UnsupportedVersionChange);
    let message = during("the members stay", || untouched::<Pod>(cluster, &pods), reported).await?.message;
    ensure!(message.contains(fix), "the refusal is {message:?}");
    expect("the status", cluster.status().await?, json!({"version": before}))
}

async fn move_to(cluster: &Cluster, version: &str) -> Result<()> {
    cluster.patch(json!({"version": version})).await?;
    runs(cluster, version).await
}

/// Waits until the cluster is ready, and both the statuses and etcd itself give that version.
async fn runs(cluster: &Cluster, version: &str) -> Result<()> {
    let members = cluster.ready().await?;
    for member in &members {
        expect(member, cluster.member_status(member).await?, json!({"version": version}))?;
        expect(member, etcd_status(cluster, member).await?, json!({"version": version}))?;
    }
    eventually("the cluster's version", || async { expect("it", cluster.status().await?, json!({"version": version})) })
        .await
}

async fn etcd_status(cluster: &Cluster, member: &str) -> Result<Value> {
    let all: Value = serde_json::from_str(&cluster.etcdctl_in(member, &["endpoint", "status", "-w", "json"]).await?)?;
    Ok(all[0]["Status"].clone())
}

/// A suspended member is not rolled, which holds a downgrade still at the point that a scenario wants.
async fn suspend(cluster: &Cluster, members: &[String], suspend: bool) -> Result<()> {
    for member in members {
        cluster.patch_member(member, json!({"suspend": suspend})).await?;
    }
    Ok(())
}

async fn revert_a_downgrade(cluster: &Cluster) -> Result<()> {
    let member = &cluster.member_names().await?[0];
    cluster.patch(json!({"version": V6})).await?;
    cluster.ctx.event(&cluster.name, "DataLowered").await?;
    let lowered = json!({"storageVersion": "3.6.0", "downgradeInfo": {"enabled": true}});
    expect(member, etcd_status(cluster, member).await?, lowered)?;

    cluster.patch(json!({"version": V7})).await?;
    cluster.ctx.event(&cluster.name, "DowngradeCancelled").await?;
    eventually("etcd to raise its data again", || async {
        expect(member, etcd_status(cluster, member).await?, json!({"storageVersion": "3.7.0"}))
    })
    .await
}

async fn replace_a_member_during_a_downgrade(cluster: &Cluster, members: &[String]) -> Result<()> {
    let first = &members[0];
    suspend(cluster, &members[..1], false).await?;
    cluster.patch(json!({"version": V6})).await?;
    eventually("the first member to run the older version", || async {
        expect(first, cluster.member_status(first).await?, json!({"version": V6}))
    })
    .await?;
    expect("one that waits", cluster.member_status(&members[1]).await?, json!({"version": V7}))?;

    cluster.ctx.delete::<EtcdMember>(first).await?;
    cluster.ctx.gone::<EtcdMember>(first).await?;
    suspend(cluster, &members[1..], false).await?;
    runs(cluster, V6).await
}
