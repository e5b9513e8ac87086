//! Learners that never start, never catch up, or are merely slow.

use std::time::Duration;

use anyhow::{Result, ensure};
use api::{Medium, Reason, Span, condition::READY};
use serde_json::json;

use super::{
    expect::outlast,
    trial::{Trial, on_both},
};
use crate::{
    faults::{Fault, Throttle},
    harness::{Ctx, Scenario},
};

const JOIN_TIMEOUT: Duration = Duration::from_secs(10);

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both(
            "heal-learner-never-starts",
            |ctx, medium| stalled(ctx, medium, Throttle::Refused),
            |it| it.pods(2).any_version().quick().takes(45),
        ),
        on_both(
            "heal-learner-never-catches-up",
            |ctx, medium| stalled(ctx, medium, Throttle::StopsAfter(256)),
            |it| it.pods(2).takes(45),
        ),
        on_both("slow-learner", slow, |it| it.pods(2).takes(55)),
    ];
    groups.into_iter().flatten().collect()
}

/// Grows a cluster of one by a learner whose traffic is hindered.
async fn grow(ctx: &Ctx, medium: Medium, megabytes: usize, throttle: Throttle) -> Result<(Trial, Fault, String)> {
    let policy = json!({"crashLoopRestarts": 1000});
    let trial = Trial::start(ctx, medium, json!({"replicas": 1, "selfHeal": policy})).await?;
    trial.load(megabytes).await?;
    let voter = &trial.founders[0];
    let fault = trial.target(voter).await?.throttle_newcomers(&[trial.address(voter).await?], throttle).await?;
    trial.patch(json!({"replicas": 2})).await?;
    let learner = trial.newcomer().await?;
    ctx.event(&learner, "LearnerAdded").await?;
    Ok((trial, fault, learner))
}

/// Only once the learner is added: on a busy machine, getting its Pod can take longer.
async fn shorten_timeout(trial: &Trial) -> Result<()> {
    trial.heal_with(json!({"joinTimeout": Span(JOIN_TIMEOUT)})).await
}

async fn holds_the_learner_slot(trial: &Trial) -> Result<()> {
    let listed = trial.member_list().await?;
    ensure!(listed.iter().filter(|member| member.is_learner).count() == 1, "etcd lists {listed:?}");
    Ok(())
}

async fn stalled(ctx: Ctx, medium: Medium, throttle: Throttle) -> Result<()> {
    let (trial, fault, learner) = grow(&ctx, medium, 1, throttle).await?;
    trial.only_reported(&learner, Reason::JoinStalled, shorten_timeout(&trial)).await?;
    holds_the_learner_slot(&trial).await?;

    // The hindrance passes from all newcomers to this one alone, so that the next can join.
    let _isolation = trial.target(&learner).await?.isolate().await?;
    fault.end().await?;
    trial.heal_with(json!({"enabled": true})).await?;
    ctx.event(&learner, "MemberRemoved").await?;
    trial.heal_with(json!({"joinTimeout": "10m"})).await?;
    trial.replaced(&learner, Reason::JoinStalled).await?;
    trial.finish().await
}

async fn slow(ctx: Ctx, medium: Medium) -> Result<()> {
    // Copying takes most of a minute, in messages of a megabyte.
    let (trial, fault, learner) = grow(&ctx, medium, 16, Throttle::PerSecond(300)).await?;
    let before = trial.footprint().await?;
    trial.member_reports(&learner, READY, "False", Reason::CatchingUp).await?;
    shorten_timeout(&trial).await?;
    outlast(JOIN_TIMEOUT * 3 / 2).await?;
    trial.member_reports(&learner, READY, "False", Reason::CatchingUp).await?;
    holds_the_learner_slot(&trial).await?;

    trial.heal_with(json!({"joinTimeout": "10m"})).await?;
    fault.end().await?;
    trial.ready().await?;
    trial.untouched_since(&before).await?;
    trial.finish().await
}
