//! A member that keeps crashing is replaced if, and only if, the gate allows it.

use anyhow::{Result, bail, ensure};
use api::{EtcdMember, Medium, Reason, condition::WAITING};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

use super::support::{target, uids, untouched};
use crate::harness::{Ctx, Needs, Scenario, during, eventually};

const THRESHOLD: i32 = 1;

pub fn scenarios() -> Vec<Scenario> {
    [Medium::Pvc, Medium::Memory]
        .map(|medium| Scenario::on(medium, "crash-loop-gated", gated).needs(Needs::Lab).any_version().takes(35))
        .into()
}

async fn gated(ctx: Ctx, medium: Medium) -> Result<()> {
    let cluster =
        ctx.form(json!({"storage": {"medium": medium}, "selfHeal": {"crashLoopRestarts": THRESHOLD}})).await?;
    let writer = cluster.writer().await?;
    let (_, followers) = cluster.roles().await?;
    let [frozen, crashing] = &followers[..] else { bail!("the followers are {followers:?}") };
    let (members, pods) = (uids::<EtcdMember>(&cluster).await?, uids::<Pod>(&cluster).await?);
    let claims = uids::<PersistentVolumeClaim>(&cluster).await?;

    let freeze = target(&cluster, frozen).await?.freeze().await?;
    let _crashes = target(&cluster, crashing).await?.keep_crashing().await?;
    let nothing_goes = || async {
        untouched::<EtcdMember>(&cluster, &members).await?;
        untouched::<Pod>(&cluster, &pods).await?;
        untouched::<PersistentVolumeClaim>(&cluster, &claims).await
    };
    let is_held_back = async {
        eventually("the restarts to pass the threshold", || async {
            let restarts = cluster.member_status(crashing).await?.restarts;
            ensure!(restarts > THRESHOLD, "{restarts} restarts");
            Ok(())
        })
        .await?;
        cluster.member_reports(crashing, WAITING, "True", Reason::QuorumLost).await
    };
    during("nothing is deleted without quorum", nothing_goes, is_held_back).await?;

    freeze.end().await?;
    let now = cluster.ready_without(crashing).await?;
    ensure!(now.contains(frozen), "{frozen} was replaced too");
    ctx.event(crashing, Reason::CrashLoop).await?;
    ctx.gone::<PersistentVolumeClaim>(crashing).await?;
    cluster.verify(writer).await
}
