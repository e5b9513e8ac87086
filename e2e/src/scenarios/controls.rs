//! What a user can ask of one member, and `suspend`.

use anyhow::{Result, ensure};
use api::{Reason, condition::*};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

use super::support::{expect, ids, new_pod, request, uids, untouched};
use crate::harness::{Cluster, Ctx, Scenario, during};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("member-controls", controls).any_version().takes(50)]
}

async fn controls(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (client, before) = (cluster.steady_client().await?, ids(&cluster).await?);
    let (members, claims) = (cluster.ready().await?, uids::<PersistentVolumeClaim>(&cluster).await?);
    pause(&cluster, &members[0], &members[1]).await?;
    restart_once_unsuspended(&cluster, &members[1]).await?;
    override_once_unsuspended(&cluster, &members[2]).await?;
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    untouched::<PersistentVolumeClaim>(&cluster, &claims).await?;
    cluster.verify_steady(client).await
}

async fn pause(cluster: &Cluster, first: &str, second: &str) -> Result<()> {
    cluster.patch_member(first, json!({"paused": true})).await?;
    cluster.member_reports(first, READY, "False", Reason::Paused).await?;
    cluster.ctx.gone::<Pod>(first).await?;

    let pods = uids::<Pod>(cluster).await?;
    cluster.patch_member(second, json!({"paused": true})).await?;
    let is_refused = cluster.member_reports(second, WAITING, "True", Reason::WouldLoseQuorum);
    let refusal = during("a second member is not paused", || untouched::<Pod>(cluster, &pods), is_refused).await?;
    ensure!(refusal.message.contains(&format!("resume {first}")), "no remedy in {:?}", refusal.message);

    cluster.patch_member(second, json!({"paused": false, "defragRequestedAt": "1"})).await?;
    request(cluster, second, "defrag", json!({"state": "Waiting", "reason": Reason::WouldLoseQuorum})).await?;
    cluster.patch_member(first, json!({"paused": false})).await?;
    request(cluster, second, "defrag", json!({"value": "1", "state": "Done"})).await?;
    cluster.ready().await.map(drop)
}

async fn restart_once_unsuspended(cluster: &Cluster, member: &str) -> Result<()> {
    let pods = uids::<Pod>(cluster).await?;
    cluster.patch(json!({"suspend": true, "replicas": 5})).await?;
    let is_suspended = async {
        cluster.reports(PROGRESSING, "False", Reason::Suspended).await?;
        cluster.patch_member(member, json!({"restartRequestedAt": jiff::Timestamp::now()})).await?;
        request(cluster, member, "restart", json!({"state": "Waiting", "reason": Reason::Suspended})).await
    };
    during("a suspended cluster is left alone", || untouched::<Pod>(cluster, &pods), is_suspended).await?;

    cluster.patch(json!({"suspend": false, "replicas": 3})).await?;
    request(cluster, member, "restart", json!({"state": "Done"})).await?;
    ensure!(cluster.pod_uid(member).await? != pods[member], "it is done, and {member} has its old Pod");
    cluster.ready().await?;
    cluster.ctx.event(member, "Restarting").await.map(drop)
}

async fn override_once_unsuspended(cluster: &Cluster, member: &str) -> Result<()> {
    let mut pods = uids::<Pod>(cluster).await?;
    let resources = json!({"requests": {"cpu": "30m", "memory": "100Mi"}});
    let selector = json!({"kubernetes.io/hostname": cluster.member_status(member).await?.node});
    let overrides = json!({"resources": resources, "nodeSelector": selector});
    cluster.patch_member(member, json!({"suspend": true, "overrides": overrides})).await?;
    let is_suspended = cluster.member_reports(member, WAITING, "True", Reason::Suspended);
    during("a suspended member is left alone", || untouched::<Pod>(cluster, &pods), is_suspended).await?;

    cluster.patch_member(member, json!({"suspend": false})).await?;
    new_pod(cluster, member, &pods[member]).await?;
    let spec = cluster.ctx.get::<Pod>(member).await?.spec;
    expect(member, spec, json!({"nodeSelector": selector, "containers": [{"name": "etcd", "resources": resources}]}))?;
    pods.insert(member.into(), cluster.pod_uid(member).await?);
    untouched::<Pod>(cluster, &pods).await
}
