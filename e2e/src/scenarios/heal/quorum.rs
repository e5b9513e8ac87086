//! Several members fail together: the gate heals them where quorum holds, and deletes nothing where it does not.

use anyhow::{Result, ensure};
use api::{
    Medium, Reason,
    condition::{AVAILABLE, READY},
    names,
};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::{
    expect::{PAST_THE_TIMER, names_runbook, outlast},
    trial::{Trial, on_both},
};
use crate::{
    faults::{Damage, Target},
    harness::{Conditions, Ctx, Needs, Scenario, during},
};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("gate-two-of-five", two_of_five, |it| it.pods(5).any_version().quick().takes(45)),
        on_both("gate-two-of-three", two_of_three, |it| it.any_version().takes(70)),
        on_both("gate-quorum-lost", quorum_lost, |it| it.quick().takes(45)),
        vec![Scenario::new("gate-all-memory-lost", all_memory_lost).pods(6).needs(Needs::Lab).any_version().quick()],
    ];
    groups.into_iter().flatten().collect()
}

/// Does a fault to each member with all of them stopped, so that the operator cannot heal one before the next fails.
async fn together<T>(trial: &Trial, members: &[String], fault: impl AsyncFn(&Target) -> Result<T>) -> Result<Vec<T>> {
    let targets = try_join_all(members.iter().map(|member| trial.target(member))).await?;
    let _stopped = try_join_all(targets.iter().map(Target::freeze)).await?;
    try_join_all(targets.iter().map(|target| fault(target))).await
}

/// The cluster reports the outage, and its runbook, for longer than any timer runs.
async fn stays_down(trial: &Trial, cause: Reason) -> Result<()> {
    names_runbook(&trial.reports(AVAILABLE, "False", cause).await?, cause)?;
    let is_down = || async { trial.get().await?.is(AVAILABLE, "False").map(drop) };
    during("the cluster is unavailable", is_down, outlast(PAST_THE_TIMER)).await?;
    trial.reports(AVAILABLE, "False", cause).await.map(drop)
}

async fn two_of_five(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({"replicas": 5})).await?;
    let victims = [trial.roles().await?.0, trial.follower().await?];
    together(&trial, &victims, async |target| target.damage(Damage::Wal).await).await?;
    for victim in &victims {
        trial.replaced(victim, Reason::DataCorrupt).await?;
    }
    let heals = trial.status().await?.heals;
    ensure!(heals.len() == 2, "two faults took {heals:?}");
    trial.finish().await
}

async fn two_of_three(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    trial.be_hasty().await?;
    let ((survivor, victims), before) = (trial.roles().await?, trial.footprint().await?);
    let mut damage = together(&trial, &victims, async |target| target.damage_wal_for_now().await).await?;
    for victim in &victims {
        trial.diagnosed(victim, Reason::DataCorrupt).await?;
        trial.waits(victim, Reason::QuorumLost).await?;
    }
    stays_down(&trial, Reason::QuorumLost).await?;
    trial.untouched_since(&before).await?;
    ensure!(trial.restarts(&survivor).await? == 0, "the survivor was restarted");

    trial.be_patient().await?;
    // The data that was not deleted brings the quorum back, and the gate then lets the other member go.
    damage.remove(0).end().await?;
    trial.replaced(&victims[1], Reason::DataCorrupt).await?;
    trial.finish().await
}

async fn quorum_lost(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    trial.be_hasty().await?;
    let ((survivor, victims), before) = (trial.roles().await?, trial.footprint().await?);
    let survivors_pod = trial.pod_uid(&survivor).await?;
    let cuts = together(&trial, &victims, async |target| target.isolate().await).await?;
    stays_down(&trial, Reason::QuorumLost).await?;
    trial.member_reports(&survivor, READY, "False", Reason::QuorumLost).await?;
    ctx.event(&trial.name, Reason::QuorumLost).await?;
    trial.untouched_since(&before).await?;

    trial.be_patient().await?;
    if medium == Medium::Pvc {
        // The filters go with the Pods, so the quorum returns only if the operator makes new Pods without one.
        try_join_all(victims.iter().map(|victim| ctx.delete::<Pod>(victim))).await?;
    } else {
        try_join_all(cuts.into_iter().map(|cut| cut.end())).await?;
    }
    trial.founders_remain().await?;
    let is_same_process = trial.pod_uid(&survivor).await? == survivors_pod && trial.restarts(&survivor).await? == 0;
    ensure!(is_same_process, "the survivor was restarted");
    trial.finish().await
}

async fn all_memory_lost(ctx: Ctx) -> Result<()> {
    let pods_deleted = async {
        let trial = Trial::named(&ctx, "deleted-", Medium::Memory, json!({})).await?;
        ctx.kubectl(&["delete", "pods", "-l", &format!("{}={}", names::CLUSTER_LABEL, trial.name)]).await?;
        stays_lost(&trial).await?;
        let pods = trial.names::<Pod>().await?;
        ensure!(!pods.iter().any(|pod| trial.founders.contains(pod)), "{pods:?} came back without their data");
        Ok(())
    };
    // As after a power cut: the Pods are the same, and the kubelet starts them on empty volumes.
    let emptied = async {
        let trial = Trial::named(&ctx, "emptied-", Medium::Memory, json!({})).await?;
        together(&trial, &trial.founders, async |target| target.damage(Damage::Emptied).await).await?;
        stays_lost(&trial).await?;
        for member in &trial.founders {
            trial.member_reports(member, READY, "False", Reason::DataLost).await?;
            ensure!(!trial.target(member).await?.has_wal()?, "{member} began a new log");
        }
        Ok(())
    };
    tokio::try_join!(pods_deleted, emptied).map(drop)
}

async fn stays_lost(trial: &Trial) -> Result<()> {
    let id = trial.status().await?.cluster_id;
    trial.reports(AVAILABLE, "False", Reason::AllDataLost).await?;
    // A change of the spec founds a cluster again that has never formed. This one has.
    trial.patch(json!({"replicas": 5})).await?;
    stays_down(trial, Reason::AllDataLost).await?;
    trial.ctx.event(&trial.name, Reason::AllDataLost).await?;
    let (status, serving) = (trial.status().await?, trial.serving().await?);
    ensure!(status.cluster_id == id && serving.is_empty(), "{serving:?} serve as cluster {:?}", status.cluster_id);
    Ok(())
}
