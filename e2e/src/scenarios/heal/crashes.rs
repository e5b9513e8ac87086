//! Crashes whose cause the diagnosis does not know.

use anyhow::{Result, ensure};
use api::{Medium, Reason};
use serde_json::json;

use super::trial::{Trial, on_both};
use crate::harness::{Ctx, Needs, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("heal-crash-loop", crash_loop, |it| it.any_version().quick().takes(40)),
        vec![Scenario::new("heal-recent-restarts-only", recent_only).needs(Needs::Lab).any_version().takes(45)],
    ];
    groups.into_iter().flatten().collect()
}

async fn crash_loop(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({"selfHeal": {"crashLoopRestarts": 2}})).await?;
    let (victim, before) = (&trial.founders[0], trial.footprint().await?);
    let _crashes = trial.target(victim).await?.keep_crashing().await?;
    // The kubelet waits ten seconds between the first restart and the second.
    trial.waits(victim, Reason::AwaitingTimeout).await?;
    trial.untouched_since(&before).await?;
    trial.diagnosed(victim, Reason::CrashLoop).await?;
    trial.replaced(victim, Reason::CrashLoop).await?;
    trial.finish().await
}

async fn recent_only(ctx: Ctx) -> Result<()> {
    let policy = json!({"crashLoopRestarts": 2, "stableAfter": "2s"});
    let trial = Trial::start(&ctx, Medium::Pvc, json!({"selfHeal": policy})).await?;
    let (victim, before) = (&trial.founders[0], trial.footprint().await?);
    let target = trial.target(victim).await?;
    target.kill().await?;
    eventually("the first restart to be forgiven", || async {
        let forgiven = trial.member_status(victim).await?.forgiven_restarts;
        ensure!(forgiven == 1, "{forgiven} are");
        Ok(())
    })
    .await?;

    let _crashes = target.keep_crashing().await?;
    trial.restarted(victim, 2).await?;
    trial.diagnosed(victim, Reason::CrashLoop).await?;
    trial.waits(victim, Reason::AwaitingTimeout).await?;
    trial.untouched_since(&before).await?;

    // The one recent restart does count.
    trial.heal_with(json!({"crashLoopRestarts": 1})).await?;
    trial.replaced(victim, Reason::CrashLoop).await?;
    trial.finish().await
}
