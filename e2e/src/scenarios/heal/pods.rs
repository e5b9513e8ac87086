//! A Pod that is deleted, evicted, failed, or stuck terminating.

use anyhow::{Context, Result, ensure};
use api::{Medium, Reason};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::EvictParams;
use serde_json::json;

use super::trial::{Trial, on_both};
use crate::harness::{Ctx, Needs, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("heal-pod-lost", lost, |it| it.needs(Needs::Nothing).any_version().quick().takes(55)),
        on_both("heal-pod-stuck", stuck, |it| it.needs(Needs::Nothing).any_version().quick()),
    ];
    groups.into_iter().flatten().collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Loss {
    Deleted,
    Evicted,
    Failed,
}

async fn lose(ctx: &Ctx, pod: &str, loss: Loss) -> Result<()> {
    match loss {
        Loss::Deleted => ctx.delete::<Pod>(pod).await,
        Loss::Evicted => {
            let evict = || async { Ok(ctx.api::<Pod>().evict(pod, &EvictParams::default()).await?) };
            eventually("the disruption budget to allow an eviction", evict).await.map(drop)
        }
        // The kubelet fails a Pod that is past its deadline.
        Loss::Failed => ctx.patch::<Pod>(pod, json!({"spec": {"activeDeadlineSeconds": 1}})).await.map(drop),
    }
}

async fn lost(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    for (victim, loss) in trial.founders.iter().zip([Loss::Deleted, Loss::Evicted, Loss::Failed]) {
        let healed = match medium {
            Medium::Pvc => gets_a_new_pod(&trial, victim, loss).await,
            Medium::Memory => is_replaced(&trial, victim, loss).await,
        };
        healed.with_context(|| format!("after the Pod was {loss:?}"))?;
    }
    if medium == Medium::Pvc {
        trial.founders_remain().await?;
    }
    trial.finish().await
}

async fn gets_a_new_pod(trial: &Trial, victim: &str, loss: Loss) -> Result<()> {
    let (id, pod) = (trial.id(victim).await?, trial.pod_uid(victim).await?);
    if loss == Loss::Deleted {
        // The new Pod comes even with healing off, so only suspension keeps the diagnosis there to be seen.
        trial.patch_member(victim, json!({"suspend": true})).await?;
        trial.waits(victim, Reason::Suspended).await?;
        lose(&trial.ctx, victim, loss).await?;
        trial.diagnosed(victim, Reason::PodLost).await?;
        trial.patch_member(victim, json!({"suspend": false})).await?;
    } else {
        lose(&trial.ctx, victim, loss).await?;
    }
    trial.in_new_pod(victim, &pod).await?;
    trial.ctx.event(victim, "PodCreated").await?;
    ensure!(trial.id(victim).await? == id, "{victim} has a new member ID");
    Ok(())
}

async fn is_replaced(trial: &Trial, victim: &str, loss: Loss) -> Result<()> {
    let fault = lose(&trial.ctx, victim, loss);
    if loss == Loss::Deleted {
        trial.only_reported(victim, Reason::PodLost, fault).await?;
    } else {
        fault.await?;
    }
    trial.replaced_once_enabled(victim, Reason::PodLost).await.map(drop)
}

async fn stuck(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({"selfHeal": {"nodeLostAfter": "1h"}})).await?;
    let victim = trial.founders[0].clone();
    ctx.defer(release(ctx.clone(), victim.clone()));
    ctx.patch::<Pod>(&victim, json!({"metadata": {"finalizers": ["lab.test/stuck"]}})).await?;
    ctx.delete::<Pod>(&victim).await?;
    if medium == Medium::Pvc {
        trial.diagnosed(&victim, Reason::PodStuck).await?;
        trial.waits(&victim, Reason::AwaitingTimeout).await?;
        trial.heal_with(json!({"nodeLostAfter": "2s"})).await?;
        trial.replaced(&victim, Reason::PodStuck).await?;
    } else {
        // Its data cannot come back, so there is nothing to wait for.
        trial.replaced(&victim, Reason::PodLost).await?;
    }
    ctx.get::<Pod>(&victim).await.context("the old Pod was to outlast the heal")?;

    release(ctx.clone(), victim.clone()).await?;
    ctx.gone::<Pod>(&victim).await?;
    ctx.gone::<PersistentVolumeClaim>(&victim).await?;
    trial.finish().await
}

/// Takes the finalizers off the Pod, if it is there.
pub async fn release(ctx: Ctx, pod: String) -> Result<()> {
    if ctx.api::<Pod>().get_opt(&pod).await?.is_some() {
        ctx.patch::<Pod>(&pod, json!({"metadata": {"finalizers": null}})).await?;
    }
    Ok(())
}
