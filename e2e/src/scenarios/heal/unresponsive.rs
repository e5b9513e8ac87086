//! A process that runs but is frozen, or is cut off from its peers, while the others have quorum.

use anyhow::{Result, ensure};
use api::{HealAction, Medium, Reason};
use serde_json::json;

use super::trial::{Trial, on_both};
use crate::harness::{Ctx, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both(
            "heal-frozen",
            |ctx, medium| restart_then_replace(ctx, medium, Reason::Unresponsive),
            |it| it.any_version().quick().takes(70),
        ),
        on_both("heal-isolated", |ctx, medium| restart_then_replace(ctx, medium, Reason::Isolated), |it| it.takes(70)),
    ];
    groups.into_iter().flatten().collect()
}

async fn restart_then_replace(ctx: Ctx, medium: Medium, cause: Reason) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({"selfHeal": {"unresponsiveAfter": "3s"}})).await?;
    let victim = trial.roles().await?.0;
    let (id, pod) = (trial.id(&victim).await?, trial.pod_uid(&victim).await?);
    let fault = async || {
        let target = trial.target(&victim).await?;
        if cause == Reason::Isolated { target.isolate().await } else { target.freeze().await }
    };
    let mut faults = vec![trial.only_reported(&victim, cause, fault()).await?];
    trial.heal_with(json!({"enabled": true})).await?;

    // A restart would lose a Memory member's data, so that one is replaced straight away.
    if medium == Medium::Pvc {
        trial.healed(&victim, cause, HealAction::Restart).await?;
        trial.in_new_pod(&victim, &pod).await?;
        ensure!(trial.id(&victim).await? == id, "the restart gave {victim} a new member ID");
        faults.push(fault().await?);
    }
    trial.replaced(&victim, cause).await?;
    let heals = trial.status().await?.heals;
    ensure!(heals.len() == faults.len(), "{} faults took {heals:?}", faults.len());
    trial.finish().await
}
