//! A first formation that cannot succeed does once the spec is corrected.

use anyhow::{Result, ensure};
use api::{Medium, Reason, condition::*};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

use super::{member_deletion::seats, support::WRONG_REPOSITORY};
use crate::harness::{Ctx, Needs, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    let failed = |medium| Scenario::on(medium, "failed-formation", corrected).any_version().takes(18);
    let missed = Scenario::new("missed-formation", straggler).needs(Needs::Lab).takes(50);
    vec![failed(Medium::Pvc), failed(Medium::Memory), missed]
}

async fn corrected(ctx: Ctx, medium: Medium) -> Result<()> {
    let spec = json!({"storage": {"medium": medium}, "image": {"repository": WRONG_REPOSITORY}});
    let cluster = ctx.create("demo", spec).await?;
    cluster.reports(DEGRADED, "True", Reason::ImageUnavailable).await?;
    cluster.reports(AVAILABLE, "False", Reason::Forming).await?;
    eventually("the reason in the wide table", || async {
        let table = ctx.kubectl(&["get", "etcdmembers", "-o", "wide"]).await?;
        ensure!(table.contains(Reason::ImageUnavailable.as_str()), "{table}");
        Ok(())
    })
    .await?;

    cluster.patch(json!({"image": null, "pod": {"nodeSelector": {"example.com/no-such-node": "true"}}})).await?;
    cluster.reports(DEGRADED, "True", Reason::Unschedulable).await?;

    cluster.patch(json!({"pod": null})).await?;
    let members = cluster.ready().await?;
    ctx.event("demo", "Refounding").await?;
    cluster.verify(cluster.writer().await?).await?;
    eventually("the discarded founders' objects to go", || async {
        let (pods, claims) = (cluster.names::<Pod>().await?, cluster.names::<PersistentVolumeClaim>().await?);
        ensure!(pods == members && (claims == members || claims.is_empty()), "Pods {pods:?}, PVCs {claims:?}");
        Ok(())
    })
    .await
}

/// etcd lists a founder by name before it has ever run, so this one must not be taken to have started.
async fn straggler(ctx: Ctx) -> Result<()> {
    let cluster = ctx.create("demo", json!({"pod": seats("demo", 2)})).await?;
    ctx.event("demo", Reason::MissedFormation).await?;
    cluster.reports(AVAILABLE, "True", Reason::QuorumAvailable).await?;
    cluster.patch(json!({"replicas": 2})).await?;
    cluster.ready().await?;
    cluster.verify(cluster.writer().await?).await
}
