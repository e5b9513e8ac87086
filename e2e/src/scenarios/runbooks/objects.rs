//! Objects that are wrong, missing or in the way.

use anyhow::{Context, Result, ensure};
use api::{Reason, RecoveryPhase, condition::*, names};
use k8s_openapi::{
    api::core::v1::{ConfigMap, Pod, ResourceQuota},
    apimachinery::pkg::apis::meta::v1::Condition,
};
use serde_json::json;

use super::{Drill, Walk, desk::Desk, stage::one};
use crate::{
    harness::{Needs, eventually},
    scenarios::{cluster_deletion::delete, maintenance::corruption::raise_corrupt},
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("nametaken", 10, name_taken),
        Drill::new("notinroster", 3, not_in_roster),
        Drill::new("invalidspec", 4, invalid_spec),
        Drill::new("unsupportedversionchange", 4, unsupported_version),
        Drill::new("objectrefused", 12, object_refused),
        Drill::new("corruptalarm", 8, corrupt_alarm),
        Drill::new("recoveryrefused", 9, recovery_refused),
        Drill::new("recordmissing", 5, record_damaged).by("damaged-record"),
        Drill::new("recordmissing", 14, record_lost).by("ROSTER"),
    ];
    Walk { name: "runbook-objects", needs: Needs::Lab, pods: 1, drills }
}

async fn name_taken(desk: &Desk) -> Result<()> {
    let (name, spec) = (desk.stage.next_name(), json!({"ports": [{"port": 80}], "selector": {"app": "web"}}));
    desk.ctx.apply(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})).await?;
    let symptom = desk.create(one()).await?.reports(READY, "False", Reason::NameTaken).await?;
    desk.set("OBJECT", format!("service/{name}"));
    desk.follow(&symptom, "app=web").await?;
    ensure!(desk.shell.home.read("name-taken.yaml")?.contains("app: web"), "no copy of the Service was kept");
    Ok(())
}

async fn not_in_roster(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(one()).await?;
    let (metadata, spec) = (json!({"name": "by-hand"}), json!({"clusterName": cluster.name}));
    let member =
        json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdMember", "metadata": metadata, "spec": spec});
    desk.ctx.apply(member).await?;
    desk.set("MEMBER", "by-hand");
    desk.follow(&cluster.member_reports("by-hand", READY, "False", Reason::NotInRoster).await?, "did not make").await
}

async fn invalid_spec(desk: &Desk) -> Result<()> {
    // The schema leaves a volume's fields open. With this one, the scenario cannot read the object either.
    let object = format!("etcdcluster/{}", desk.cluster(one()).await?.name);
    let patch = json!({"spec": {"pod": {"volumes": [{"name": "scratch", "emptyDir": "yes"}]}}});
    desk.ctx.kubectl(&["patch", &object, "--type=merge", "-p", &patch.to_string()]).await?;
    let symptom = eventually("the cluster to report InvalidSpec", || async {
        let listed = desk.ctx.kubectl(&["get", &object, "-o", "jsonpath={.status.conditions}"]).await?;
        let mut conditions = serde_json::from_str::<Vec<Condition>>(&listed)?.into_iter();
        conditions.find(|it| it.type_ == READY && it.reason == Reason::InvalidSpec.as_str()).context(listed)
    });
    desk.follow(&symptom.await?, "spec.pod").await
}

async fn unsupported_version(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(one()).await?;
    cluster.patch(json!({"version": "3.9.0"})).await?;
    let symptom = cluster.reports(READY, "False", Reason::UnsupportedVersionChange).await?;
    desk.follow(&symptom, "one minor version at a time").await
}

async fn object_refused(desk: &Desk) -> Result<()> {
    let ((cluster, member), ctx) = (desk.member(one()).await?, &desk.ctx);
    ctx.kubectl(&["create", "quota", "frugal", "--hard=pods=0"]).await?;
    eventually("the quota to be in force", || async {
        ctx.get::<ResourceQuota>("frugal").await?.status.and_then(|status| status.used).context("it is not")
    })
    .await?;
    ctx.delete::<Pod>(&member).await?;
    desk.set("QUOTA", "frugal");
    desk.follow(&cluster.reports(READY, "False", Reason::ObjectRefused).await?, "exceeded quota: frugal").await?;
    ctx.delete::<ResourceQuota>("frugal").await
}

async fn corrupt_alarm(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(one()).await?;
    raise_corrupt(&cluster, &member).await?;
    desk.follow(&cluster.reports(DEGRADED, "True", Reason::CorruptAlarm).await?, "alarm:CORRUPT").await
}

async fn recovery_refused(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(one()).await?;
    cluster.patch(json!({"replicas": 0})).await?;
    cluster.reports(AVAILABLE, "False", Reason::Parked).await?;
    cluster.ask_for_recovery("hasty", json!({})).await?;
    let status = cluster.recovery_is("hasty", RecoveryPhase::Refused).await?;
    desk.set("REPLICAS", 1);
    desk.follow(status.conditions.first().context("it has no condition")?, "the cluster is parked").await
}

async fn record_damaged(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(one()).await?;
    desk.ctx.patch::<ConfigMap>(&names::record(&cluster.name), json!({"data": {names::RECORD_KEY: "{torn"}})).await?;
    desk.follow(&cluster.reports(READY, "False", Reason::RecordUnreadable).await?, "{torn").await
}

/// With nothing running, there is nothing to rebuild it from.
async fn record_lost(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(one()).await?;
    let id = cluster.status().await?.cluster_id.context("the cluster has no ID")?;
    delete(&cluster).await?;
    desk.ctx.delete::<ConfigMap>(&names::record(&cluster.name)).await?;
    desk.ctx.create(&cluster.name, one()).await?;
    desk.follow(&cluster.reports(READY, "False", Reason::RecordMissing).await?, &id).await
}
