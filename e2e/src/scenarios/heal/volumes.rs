//! A PVC that is terminating, deleted or Lost.

use anyhow::{Context, Result, ensure};
use api::{Medium, Reason};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::{
    Api,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::json;

use super::trial::Trial;
use crate::harness::{Ctx, Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("heal-volume-lost", lost).needs(Needs::Lab).any_version().quick().takes(45)]
}

async fn lost(ctx: Ctx) -> Result<()> {
    let trial = Trial::start(&ctx, Medium::Pvc, json!({})).await?;
    let [terminating, deleted, lost] = &trial.founders[..] else { anyhow::bail!("expected three founders") };
    let unprotect = json!({"metadata": {"finalizers": null}});

    // Kubernetes keeps a PVC for as long as a Pod uses it.
    ctx.delete::<PersistentVolumeClaim>(terminating).await?;
    trial.replaced(terminating, Reason::VolumeLost).await?;

    let delete_claim = async {
        ctx.delete::<PersistentVolumeClaim>(deleted).await?;
        ctx.patch::<PersistentVolumeClaim>(deleted, unprotect.clone()).await?;
        ctx.gone::<PersistentVolumeClaim>(deleted).await
    };
    trial.only_reported(deleted, Reason::VolumeLost, delete_claim).await?;
    trial.replaced_once_enabled(deleted, Reason::VolumeLost).await?;

    let delete_volume = async {
        let claim = ctx.get::<PersistentVolumeClaim>(lost).await?;
        let volume = claim.spec.and_then(|spec| spec.volume_name).context("the PVC is not bound")?;
        let volumes = Api::<PersistentVolume>::all(ctx.client.clone());
        volumes.delete(&volume, &DeleteParams::default()).await?;
        Ok(volumes.patch(&volume, &PatchParams::default(), &Patch::Merge(&unprotect)).await?)
    };
    trial.only_reported(lost, Reason::VolumeLost, delete_volume).await?;
    let phase = ctx.get::<PersistentVolumeClaim>(lost).await?.status.and_then(|status| status.phase);
    ensure!(phase.as_deref() == Some("Lost"), "the PVC is {phase:?}");
    trial.replaced_once_enabled(lost, Reason::VolumeLost).await?;

    for member in &trial.founders {
        ctx.gone::<PersistentVolumeClaim>(member).await?;
    }
    trial.finish().await
}
