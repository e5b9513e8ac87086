//! A larger size, another class and another medium. With one member, any gap between two members would lose the data.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, during, eventually},
    scenarios::support::{expect, none_left, uids, untouched},
};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("storage-changes", changes).needs(Needs::Lab).any_version().pods(2).takes(45)]
}

async fn changes(ctx: Ctx) -> Result<()> {
    let storage = json!({"size": "256Mi", "storageClassName": "sized"});
    let cluster =
        ctx.form(json!({"replicas": 1, "storage": storage, "options": {"quotaBackendBytes": "64Mi"}})).await?;
    let (client, pods) = (cluster.steady_client().await?, uids::<Pod>(&cluster).await?);

    cluster.patch(json!({"storage": {"size": "320Mi"}})).await?;
    let member = &cluster.ready().await?[0];
    eventually("the volume to grow in place", || has_volume(&cluster, member, "sized", "320Mi")).await?;
    untouched::<Pod>(&cluster, &pods).await?;

    let member = replaced_for(&cluster, json!({"storageClassName": "local"})).await?;
    has_volume(&cluster, &member, "local", "320Mi").await?;
    // That class does not allow expansion.
    let member = replaced_for(&cluster, json!({"size": "512Mi"})).await?;
    has_volume(&cluster, &member, "local", "512Mi").await?;

    let member = replaced_for(&cluster, json!({"medium": "Memory"})).await?;
    let in_memory = json!({"volumes": [{"name": "data", "emptyDir": {"medium": "Memory"}}]});
    expect(&member, ctx.get::<Pod>(&member).await?.spec, in_memory)?;
    none_left::<PersistentVolumeClaim>(&cluster).await?;
    let member = replaced_for(&cluster, json!({"medium": "PVC"})).await?;
    has_volume(&cluster, &member, "local", "512Mi").await?;
    cluster.verify_steady(client).await
}

async fn has_volume(cluster: &Cluster, member: &str, class: &str, size: &str) -> Result<()> {
    let expected = json!({"spec": {"storageClassName": class}, "status": {"capacity": {"storage": size}}});
    expect(member, cluster.ctx.get::<PersistentVolumeClaim>(member).await?, expected)
}

/// Returns the successor.
async fn replaced_for(cluster: &Cluster, storage: Value) -> Result<String> {
    let old = cluster.ready().await?.remove(0);
    cluster.patch(json!({"storage": storage})).await?;
    let is_served = || async {
        ensure!(!cluster.serving().await?.is_empty(), "the Service has no endpoint");
        Ok(())
    };
    Ok(during("clients are served", is_served, cluster.ready_without(&old)).await?.remove(0))
}
