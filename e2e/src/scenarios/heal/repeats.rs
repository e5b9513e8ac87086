//! One heal after another: the back-off, the stop, and the bound on kept volumes.

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Medium, Reason, condition::DEGRADED, names};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use serde_json::json;

use super::{expect::names_runbook, trial::Trial};
use crate::{
    faults::Damage,
    harness::{Ctx, Needs, Scenario, eventually},
};

pub fn scenarios() -> Vec<Scenario> {
    let back_off = |medium| Scenario::on(medium, "heal-back-off-and-stop", back_off).needs(Needs::Lab).any_version();
    vec![
        back_off(Medium::Pvc).quick().takes(70),
        back_off(Medium::Memory).takes(70),
        Scenario::new("heal-kept-volumes", kept_volumes).needs(Needs::Lab).any_version().takes(45),
    ]
}

async fn corrupt_newest(trial: &Trial) -> Result<String> {
    let newest = trial.ready().await?.pop().context("there are no members")?;
    trial.target(&newest).await?.damage(Damage::Wal).await?;
    Ok(newest)
}

async fn back_off(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    // A founder, and its successor: one fresh member that fails may be chance.
    for _ in 0..2 {
        trial.replaced(&corrupt_newest(&trial).await?, Reason::DataCorrupt).await?;
    }
    let second = corrupt_newest(&trial).await?;
    trial.waits(&second, Reason::HealBackOff).await?;
    trial.replaced(&second, Reason::DataCorrupt).await?;

    ctx.gone::<PersistentVolumeClaim>(&second).await?;
    let before = trial.footprint().await?;
    let third = corrupt_newest(&trial).await?;
    names_runbook(&trial.waits(&third, Reason::HealingStopped).await?, Reason::HealingStopped)?;
    trial.reports(DEGRADED, "True", Reason::HealingStopped).await?;
    trial.diagnosed(&third, Reason::DataCorrupt).await?;
    trial.untouched_since(&before).await?;

    ctx.delete::<EtcdMember>(&third).await?;
    trial.ready_without(&third).await?;
    trial.finish().await
}

async fn kept_volumes(ctx: Ctx) -> Result<()> {
    let trial = Trial::start(&ctx, Medium::Pvc, json!({"selfHeal": {"keepCorruptVolumes": 1}})).await?;
    let founders = &trial.founders;
    let cases = [
        (&founders[0], Damage::Wal, Reason::DataCorrupt, &founders[0]),
        // An empty volume has nothing to inspect, and pushes no other out.
        (&founders[1], Damage::Emptied, Reason::DataLost, &founders[0]),
        (&founders[2], Damage::Database, Reason::DataCorrupt, &founders[2]),
    ];
    for (victim, damage, cause, kept) in cases {
        trial.target(victim).await?.damage(damage).await?;
        trial.replaced(victim, cause).await?;
        let expected = [vec![kept.clone()], trial.member_names().await?].concat();
        eventually(&format!("only the volume of {kept} to be kept"), || async {
            let claims = trial.names::<PersistentVolumeClaim>().await?;
            ensure!(claims == expected, "the PVCs are {claims:?}");
            Ok(())
        })
        .await?;
        let claim = ctx.get::<PersistentVolumeClaim>(kept).await?;
        ensure!(claim.labels().get(names::KEPT_LABEL).is_some_and(|it| it == "DataCorrupt"), "{:?}", claim.labels());
        ensure!(claim.metadata.deletion_timestamp.is_none(), "the kept PVC is being deleted");
        ctx.event(kept, "VolumeKept").await?;
    }
    trial.finish().await
}
