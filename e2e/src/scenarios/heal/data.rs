//! A corrupt log or database, and an emptied data directory.

use anyhow::{Context, Result, ensure};
use api::{Medium, Reason};
use k8s_openapi::api::core::v1::{Event, PersistentVolumeClaim, Pod};
use kube::api::{DeleteParams, ListParams};
use serde_json::json;

use super::trial::{Trial, on_both};
use crate::{
    faults::Damage,
    harness::{Ctx, Scenario, during},
};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("heal-damaged-data", at_once, |it| it.quick().takes(70)),
        on_both("heal-disabled", disabled, |it| it.any_version().takes(40)),
    ];
    groups.into_iter().flatten().collect()
}

async fn at_once(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({"selfHeal": {"crashLoopRestarts": 1000}})).await?;
    let cases = [
        (Damage::Wal, Reason::DataCorrupt, "crc mismatch"),
        (Damage::Emptied, Reason::DataLost, "cannot fetch cluster info"),
        (Damage::Database, Reason::DataCorrupt, "failed to open database"),
        (Damage::TruncatedDatabase, Reason::DataCorrupt, ""),
    ];
    let mut victims = Vec::new();
    for (damage, cause, _) in cases {
        // The oldest: each founder in turn, the leader among them, and then a member that joined.
        let victim = trial.ready().await?.remove(0);
        // A successor shows one restart if its etcd started before it was added.
        let before = trial.restarts(&victim).await?;
        trial.target(&victim).await?.damage(damage).await?;
        let one_start = || async {
            let restarts = trial.restarts(&victim).await.map_or(0, |now| now - before);
            ensure!(restarts <= 1, "{victim} was started {restarts} times on damaged data");
            Ok(())
        };
        let replaced = async {
            during("one failed start is enough", one_start, ctx.gone::<Pod>(&victim)).await?;
            trial.replaced(&victim, cause).await
        };
        replaced.await.with_context(|| format!("after {damage:?}"))?;
        ctx.gone::<PersistentVolumeClaim>(&victim).await?;
        victims.push(victim);
    }

    let about_it = ListParams::default().fields(&format!("involvedObject.name={}", trial.name));
    ctx.api::<Event>().delete_collection(&DeleteParams::default(), &about_it).await?;
    let heals = trial.status().await?.heals;
    ensure!(heals.iter().map(|heal| &heal.member).eq(&victims), "the history of {victims:?} is {heals:?}");
    for (heal, (_, _, words)) in heals.iter().zip(cases) {
        let log = heal.last_log_lines.as_deref().unwrap_or_default();
        ensure!(!log.is_empty() && log.contains(words), "the history lacks etcd's last words {words:?}: {heal:?}");
    }
    trial.finish().await
}

async fn disabled(ctx: Ctx, medium: Medium) -> Result<()> {
    let trial = Trial::start(&ctx, medium, json!({})).await?;
    for (victim, damage, cause) in [
        (&trial.founders[0], Damage::Emptied, Reason::DataLost),
        (&trial.founders[1], Damage::Wal, Reason::DataCorrupt),
    ] {
        let (target, before) = (trial.target(victim).await?, trial.footprint().await?);
        trial.only_reported(victim, cause, target.damage(damage)).await?;
        trial.writer.progress().await?;
        trial.untouched_since(&before).await?;
        ensure!(damage != Damage::Emptied || !target.has_wal()?, "{victim} began a new log, and could vote with it");
        trial.replaced_once_enabled(victim, cause).await?;
    }
    trial.finish().await
}
