//! What outlives an EtcdCluster: its volumes, its credentials and its record.

use anyhow::{Result, ensure};
use api::{EtcdMember, Reason, condition::*, names};
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::{
    cluster_deletion::delete,
    support::{ids, none_left, uids, untouched},
};
use crate::harness::{Cluster, Ctx, Needs, Scenario, during, kubectl, run};

const CRDS: [&str; 2] = ["crd/etcdmembers.etcd-operator.rs", "crd/etcdclusters.etcd-operator.rs"];

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("resume-retained", |ctx| resumes_after(ctx, delete)).any_version().takes(22),
        Scenario::new("resume-after-crd-deletion", |ctx| resumes_after(ctx, reinstall_crds))
            .needs(Needs::WholeLab)
            .any_version()
            .takes(35),
        Scenario::new("record-lost", record_lost).any_version().takes(25),
    ]
}

async fn resumes_after(ctx: Ctx, removal: impl AsyncFn(&Cluster) -> Result<()>) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (writer, members) = (cluster.writer().await?, ids(&cluster).await?);
    let credentials = ctx.get::<Secret>(&names::client_secret("demo")).await?.data;
    let claims = uids::<PersistentVolumeClaim>(&cluster).await?;

    removal(&cluster).await?;
    let writes = writer.stop();
    ctx.form(json!({})).await?;

    cluster.check_writes(&writes).await?;
    ensure!(ids(&cluster).await? == members, "the members are not the same");
    untouched::<PersistentVolumeClaim>(&cluster, &claims).await?;
    ensure!(ctx.get::<Secret>(&names::client_secret("demo")).await?.data == credentials, "the credentials changed");
    cluster.verify(cluster.writer().await?).await
}

/// The members' CRD goes first, which makes them look as if a user had deleted every one.
async fn reinstall_crds(cluster: &Cluster) -> Result<()> {
    let mut list: Value = serde_json::from_str(&kubectl(&["get", CRDS[0], CRDS[1], "-o", "json"]).await?)?;
    for crd in list["items"].as_array_mut().into_iter().flatten() {
        crd["metadata"] = json!({"name": crd["metadata"]["name"], "labels": crd["metadata"]["labels"]});
    }
    cluster.ctx.defer(install(list.to_string()));
    for crd in CRDS {
        kubectl(&["delete", crd, "--timeout=90s"]).await?;
    }
    none_left::<Pod>(cluster).await?;
    install(list.to_string()).await
}

async fn install(crds: String) -> Result<()> {
    run("kubectl", &["apply", "--server-side", "--force-conflicts", "-f", "-"], &crds).await?;
    kubectl(&["wait", "--for=condition=Established", CRDS[0], CRDS[1]]).await.map(drop)
}

async fn record_lost(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let (writer, record) = (cluster.writer().await?, names::record("demo"));
    let (members, pods) = (uids::<EtcdMember>(&cluster).await?, uids::<Pod>(&cluster).await?);
    let claims = uids::<PersistentVolumeClaim>(&cluster).await?;

    ctx.delete::<ConfigMap>(&record).await?;
    ctx.event("demo", "RecordRebuilt").await?;
    cluster.ready().await?;
    untouched::<EtcdMember>(&cluster, &members).await?;
    untouched::<Pod>(&cluster, &pods).await?;
    writer.progress().await?;

    // With nothing running there is nothing to rebuild it from.
    delete(&cluster).await?;
    let (writes, backup) = (writer.stop(), ctx.get::<ConfigMap>(&record).await?);
    ctx.delete::<ConfigMap>(&record).await?;
    ctx.create("demo", json!({})).await?;
    let nothing_forms = || async {
        ensure!(cluster.names::<Pod>().await?.is_empty(), "there are Pods");
        untouched::<PersistentVolumeClaim>(&cluster, &claims).await
    };
    let is_blocked = cluster.reports(READY, "False", Reason::RecordMissing);
    let blocked = during("volumes with no record block a formation", nothing_forms, is_blocked).await?;
    ensure!(blocked.message.contains("docs/operations.md#"), "no runbook in: {}", blocked.message);

    let metadata = ObjectMeta { uid: None, resource_version: None, managed_fields: None, ..backup.metadata.clone() };
    ctx.api().create(&Default::default(), &ConfigMap { metadata, ..backup }).await?;
    cluster.ready().await?;
    cluster.check_writes(&writes).await?;
    cluster.check_membership().await
}
