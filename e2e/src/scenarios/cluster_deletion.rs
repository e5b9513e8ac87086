//! Deleting a cluster, or its namespace, does not need etcd.

use anyhow::Result;
use api::{EtcdCluster, EtcdMember, condition::AVAILABLE};
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service},
    policy::v1::PodDisruptionBudget,
};
use serde_json::{Value, json};

use super::support::{WRONG_REPOSITORY, none_left, uids, untouched};
use crate::harness::{Cluster, Conditions, Ctx, Scenario, eventually, kubectl};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("delete-cluster", delete_cluster).quick().any_version().takes(15),
        Scenario::new("delete-cluster-cascades", cascades).any_version().takes(20),
        Scenario::new("delete-namespace", delete_namespace).any_version().takes(25),
    ]
}

/// A cluster of one that has formed, and whose etcd is down for good.
async fn dead(ctx: &Ctx, name: &str, storage: Value) -> Result<Cluster> {
    let cluster = ctx.create(name, json!({"replicas": 1, "storage": storage})).await?;
    let member = cluster.ready().await?.remove(0);
    if storage["medium"] == "Memory" {
        ctx.delete::<Pod>(&member).await?;
    } else {
        cluster.patch(json!({"image": {"repository": WRONG_REPOSITORY}})).await?;
    }
    eventually(&format!("{name} to be down"), || async { cluster.get().await?.is(AVAILABLE, "False").map(drop) })
        .await?;
    Ok(cluster)
}

/// Deletes the cluster, and waits for what goes whatever `whenDeleted` says.
pub async fn delete(cluster: &Cluster) -> Result<()> {
    cluster.ctx.delete::<EtcdCluster>(&cluster.name).await?;
    cluster.ctx.gone::<EtcdCluster>(&cluster.name).await?;
    none_left::<EtcdMember>(cluster).await?;
    none_left::<Pod>(cluster).await?;
    none_left::<Service>(cluster).await?;
    none_left::<PodDisruptionBudget>(cluster).await
}

async fn delete_cluster(ctx: Ctx) -> Result<()> {
    let retained = async {
        // The policy at the time of the deletion counts, not the one that the cluster was created with.
        let cluster = dead(&ctx, "retained", json!({"whenDeleted": "Delete"})).await?;
        cluster.patch(json!({"storage": {"whenDeleted": "Retain"}})).await?;
        let (claims, secrets) = (uids::<PersistentVolumeClaim>(&cluster).await?, uids::<Secret>(&cluster).await?);
        let record = uids::<ConfigMap>(&cluster).await?;
        anyhow::ensure!(claims.len() == 1 && record.len() == 1 && !secrets.is_empty(), "there is nothing to retain");
        delete(&cluster).await?;
        untouched::<PersistentVolumeClaim>(&cluster, &claims).await?;
        untouched::<Secret>(&cluster, &secrets).await?;
        untouched::<ConfigMap>(&cluster, &record).await
    };
    let wiped = async |name, storage| {
        let cluster = dead(&ctx, name, storage).await?;
        delete(&cluster).await?;
        none_left::<PersistentVolumeClaim>(&cluster).await?;
        none_left::<Secret>(&cluster).await?;
        none_left::<ConfigMap>(&cluster).await
    };
    let (deleted, memory) = (json!({"whenDeleted": "Delete"}), json!({"medium": "Memory"}));
    tokio::try_join!(retained, wiped("deleted", deleted), wiped("memory", memory)).map(drop)
}

async fn cascades(ctx: Ctx) -> Result<()> {
    let delete = async |name, cascade| {
        kubectl(&["-n", &ctx.namespace, "delete", "etcdcluster", name, cascade, "--timeout=90s"]).await
    };
    // The garbage collector does not wait for the finalizer, so the owners must go beforehand, suspended or not.
    let in_the_foreground = async {
        let cluster = ctx.create("kept", json!({"replicas": 1, "storage": {"whenDeleted": "Delete"}})).await?;
        let member = cluster.ready().await?.remove(0);
        let (claims, secrets) = (uids::<PersistentVolumeClaim>(&cluster).await?, uids::<Secret>(&cluster).await?);
        cluster.patch(json!({"suspend": true, "storage": {"whenDeleted": "Retain"}})).await?;
        eventually("the PVC and the record to have no owner", || async {
            let claim = ctx.get::<PersistentVolumeClaim>(&member).await?.metadata.owner_references;
            let record = ctx.get::<ConfigMap>("kept-state").await?.metadata.owner_references;
            anyhow::ensure!(claim.iter().chain(&record).all(Vec::is_empty), "owned by {claim:?} and {record:?}");
            Ok(())
        })
        .await?;
        delete("kept", "--cascade=foreground").await?;
        none_left::<Pod>(&cluster).await?;
        untouched::<PersistentVolumeClaim>(&cluster, &claims).await?;
        untouched::<Secret>(&cluster, &secrets).await
    };
    let orphaning = async {
        let spec = json!({"replicas": 1, "storage": {"medium": "Memory"}});
        let cluster = ctx.form(spec.clone()).await?;
        let (writer, pods) = (cluster.writer().await?, uids::<Pod>(&cluster).await?);
        delete("demo", "--cascade=orphan").await?;
        ctx.form(spec).await?;
        untouched::<Pod>(&cluster, &pods).await?;
        cluster.verify(writer).await
    };
    tokio::try_join!(in_the_foreground, orphaning).map(drop)
}

async fn delete_namespace(ctx: Ctx) -> Result<()> {
    tokio::try_join!(dead(&ctx, "dead", json!({})), ctx.form(json!({"replicas": 2})))?;
    kubectl(&["delete", "namespace", &ctx.namespace, "--wait=false"]).await?;
    ctx.namespace_gone().await
}
