//! Deletions by a user that must not get past the gate.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdMember, Medium, Reason};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde_json::json;

use super::trial::{Trial, on_both};
use crate::harness::{Ctx, Needs, Scenario, during, eventually, kubectl};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        vec![Scenario::new("gate-delete-all-members", all_members).pods(4).any_version().quick().takes(55)],
        vec![Scenario::new("gate-delete-all-pods", all_pods).any_version().quick()],
        on_both("gate-foreground-deletion", foreground, |it| it.needs(Needs::Nothing).any_version().quick().takes(45)),
        vec![Scenario::new("gate-deletion-protection", protection).pods(2).any_version().quick()],
    ];
    groups.into_iter().flatten().collect()
}

async fn all_members(ctx: Ctx) -> Result<()> {
    let trial = Trial::start(&ctx, Medium::Pvc, json!({})).await?;
    let has_majority = || async {
        let serving = trial.serving().await?;
        ensure!(serving.len() >= 2, "only {serving:?} serve");
        Ok(())
    };
    let delete = ctx.kubectl(&["delete", "etcdmembers", "--all", "--timeout=120s"]);
    during("a majority serves clients", has_majority, delete).await?;
    let members = trial.ready().await?;
    ensure!(members.iter().all(|member| !trial.founders.contains(member)), "the members are {members:?}");
    trial.finish().await
}

async fn all_pods(ctx: Ctx) -> Result<()> {
    let trial = Trial::start(&ctx, Medium::Pvc, json!({})).await?;
    let (listed, pods) = (trial.member_list().await?, trial.owned::<Pod>().await?);
    ctx.kubectl(&["delete", "pods", "--all", "--wait=false"]).await?;
    for pod in pods {
        trial.in_new_pod(&pod.name_any(), &pod.uid().context("the Pod has no UID")?).await?;
    }
    trial.founders_remain().await?;
    let now = trial.member_list().await?;
    ensure!(now == listed, "the membership {listed:?} became {now:?}");
    trial.finish().await
}

/// The garbage collector deletes the dependents of such an object at once, whatever finalizers it has.
async fn foreground(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({"storage": {"whenDeleted": "Delete"}})).await?;
    let victims = &trial.founders[..2];
    // With the operator at rest, whatever is deleted is deleted by the garbage collector.
    trial.patch(json!({"suspend": true})).await?;
    for victim in victims {
        trial.waits(victim, Reason::Suspended).await?;
        ctx.kubectl(&["delete", "etcdmember", victim, "--cascade=foreground", "--wait=false"]).await?;
        eventually("the garbage collector to finish", || async {
            let member = ctx.get::<EtcdMember>(victim).await?;
            ensure!(!member.finalizers().iter().any(|it| it == "foregroundDeletion"), "it is at work on {victim}");
            Ok(())
        })
        .await?;
        ensure!(ctx.get::<Pod>(victim).await?.metadata.deletion_timestamp.is_none(), "it took the Pod of {victim}");
        if medium == Medium::Pvc {
            let claim = ctx.get::<PersistentVolumeClaim>(victim).await?;
            ensure!(claim.metadata.deletion_timestamp.is_none(), "it took the PVC of {victim}");
        }
    }
    trial.writer.progress().await?;

    trial.patch(json!({"suspend": false})).await?;
    for victim in victims {
        ctx.gone::<Pod>(victim).await?;
        ctx.gone::<PersistentVolumeClaim>(victim).await?;
    }
    trial.finish().await
}

async fn protection(ctx: Ctx) -> Result<()> {
    let spec = json!({"replicas": 1, "deletionProtection": true});
    let spare = ctx.create("spare", spec.clone()).await?;
    let trial = Trial::start(&ctx, Medium::Pvc, spec).await?;
    for cascade in ["--cascade=background", "--cascade=foreground"] {
        let deleted = ctx.kubectl(&["delete", "etcdclusters", "--all", "--wait=false", cascade]).await;
        let refusal = deleted.err().context("a protected cluster was deleted")?.to_string();
        ensure!(refusal.contains("spec.deletionProtection"), "the refusal does not name the field: {refusal}");
    }
    ensure!(trial.get().await?.metadata.deletion_timestamp.is_none(), "the protected cluster is being deleted");
    trial.finish().await?;

    spare.patch(json!({"deletionProtection": false})).await?;
    ctx.delete::<EtcdCluster>(&spare.name).await?;
    ctx.gone::<EtcdCluster>(&spare.name).await?;

    kubectl(&["delete", "namespace", &ctx.namespace, "--wait=false"]).await?;
    ctx.namespace_gone().await
}
