//! What the operator says about a fault, and what it does or leaves undone.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::{
    EtcdMember, Heal, HealAction, Reason,
    condition::{READY, WAITING},
};
use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaim, Pod},
    apimachinery::pkg::apis::meta::v1::Condition,
};
use kube::ResourceExt;
use serde_json::json;

use super::trial::Trial;
use crate::harness::{Conditions, during, eventually};

/// The value of the timers in scenarios where they must not fire.
pub const TIMER: &str = "2s";
/// Long enough for a [`TIMER`] to run out, and for the operator to act on it.
pub const PAST_THE_TIMER: Duration = Duration::from_secs(6);

/// All that a heal would change.
#[derive(Debug, PartialEq)]
pub struct Footprint {
    /// The kind, name and UID of each member, Pod and PVC that is not being deleted.
    objects: Vec<String>,
    heals: usize,
}

impl Trial {
    /// Waits until the cause shows in the member's condition, in `kubectl get -o wide` and in an Event.
    pub async fn diagnosed(&self, member: &str, cause: Reason) -> Result<Condition> {
        let condition = self.member_reports(member, READY, "False", cause).await?;
        eventually(&format!("kubectl to show {cause} for {member}"), || async {
            let row = self.ctx.kubectl(&["get", "etcdmembers", member, "-o", "wide", "--no-headers"]).await?;
            ensure!(row.split_whitespace().last() == Some(cause.as_str()), "{row}");
            Ok(())
        })
        .await?;
        self.ctx.event(member, cause).await?;
        Ok(condition)
    }

    /// Waits until the operator says that it holds back a step on the member.
    pub async fn waits(&self, member: &str, why: Reason) -> Result<Condition> {
        self.member_reports(member, WAITING, "True", why).await
    }

    /// Waits until the member is replaced for this cause, and returns the line in the cluster's history.
    pub async fn replaced(&self, member: &str, cause: Reason) -> Result<Heal> {
        self.ready_without(member).await?;
        self.healed(member, cause, HealAction::Replace).await
    }

    /// Waits for a finished heal of the member, and for its warning.
    pub async fn healed(&self, member: &str, cause: Reason, action: HealAction) -> Result<Heal> {
        let heal = eventually(&format!("a finished {action:?} of {member}"), || async {
            let heals = self.status().await?.heals;
            let found = heals.iter().find(|it| it.member == member && it.action == action && it.duration.is_some());
            found.cloned().with_context(|| format!("the heals are {heals:?}"))
        })
        .await?;
        ensure!(heal.cause == cause.as_str(), "{member} was healed for {}, not for {cause}", heal.cause);
        for object in [member, &self.name] {
            let event = self.ctx.event(object, cause).await?;
            ensure!(event.type_.as_deref() == Some("Warning"), "the Event {cause} on {object} is no warning");
        }
        Ok(heal)
    }

    /// Causes a fault with healing off, so that its diagnosis stays to be seen, and checks that it is only reported.
    pub async fn only_reported<T>(
        &self,
        member: &str,
        cause: Reason,
        fault: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.heal_with(json!({"enabled": false})).await?;
        let (members, heals) = (self.member_names().await?, self.status().await?.heals.len());
        let fault = fault.await?;
        self.diagnosed(member, cause).await?;
        self.waits(member, Reason::SelfHealDisabled).await?;
        let now = (self.member_names().await?, self.status().await?.heals.len());
        ensure!(now == (members, heals), "with healing off, the members and the number of heals became {now:?}");
        Ok(fault)
    }

    /// Turns healing on, and waits until the member is replaced.
    pub async fn replaced_once_enabled(&self, member: &str, cause: Reason) -> Result<Heal> {
        self.heal_with(json!({"enabled": true})).await?;
        self.replaced(member, cause).await
    }

    pub async fn footprint(&self) -> Result<Footprint> {
        let mut objects = Vec::new();
        objects.extend(self.members().await?.iter().filter_map(mark));
        objects.extend(self.owned::<Pod>().await?.iter().filter_map(mark));
        objects.extend(self.owned::<PersistentVolumeClaim>().await?.iter().filter_map(mark));
        Ok(Footprint { objects, heals: self.status().await?.heals.len() })
    }

    /// Nothing was deleted, added or healed since `before`. UIDs are never used again, so one look at the end is enough.
    pub async fn untouched_since(&self, before: &Footprint) -> Result<()> {
        let now = self.footprint().await?;
        ensure!(now == *before, "expected {} to be left alone, but {before:#?} became {now:#?}", self.name);
        Ok(())
    }

    /// The operator names the cause for longer than its timers run, and all the while wants no step taken.
    pub async fn left_alone(&self, member: &str, cause: Reason) -> Result<Condition> {
        let condition = self.diagnosed(member, cause).await?;
        let rests = || async {
            let member = self.ctx.get::<EtcdMember>(member).await?;
            member.is(READY, "False")?;
            member.is(WAITING, "False").map(drop)
        };
        during(&format!("{member} is left alone"), rests, outlast(PAST_THE_TIMER)).await?;
        self.member_reports(member, READY, "False", cause).await?;
        Ok(condition)
    }

    pub async fn restarted(&self, member: &str, times: i32) -> Result<()> {
        eventually(&format!("{member} to restart {times} times"), || async {
            let restarts = self.restarts(member).await?;
            ensure!(restarts >= times, "it has restarted {restarts} times");
            Ok(())
        })
        .await
    }

    /// Waits until the member is ready in a Pod other than `old_pod`.
    pub async fn in_new_pod(&self, member: &str, old_pod: &str) -> Result<()> {
        eventually(&format!("{member} to be ready in a new Pod"), || async {
            ensure!(self.pod_uid(member).await? != old_pod, "it has its old Pod");
            self.check_ready().await.map(drop)
        })
        .await
    }

    /// Waits until the cluster is ready, and checks that it has its founders and has healed nobody.
    pub async fn founders_remain(&self) -> Result<()> {
        let (members, heals) = (self.ready().await?, self.status().await?.heals);
        ensure!(members == self.founders && heals.is_empty(), "the members are {members:?}, after {heals:?}");
        Ok(())
    }
}

/// Lets a timer of the operator's run out. Only time shows that a timer does not fire.
pub async fn outlast(timer: Duration) -> Result<()> {
    tokio::time::sleep(timer).await;
    Ok(())
}

pub fn names_runbook(condition: &Condition, cause: Reason) -> Result<()> {
    let link = format!("docs/operations.md#{}", cause.runbook().context("the cause has no runbook")?);
    ensure!(condition.message.contains(&link), "{link} is not in {:?}", condition.message);
    Ok(())
}

fn mark<K: ResourceExt<DynamicType = ()>>(object: &K) -> Option<String> {
    let uid = object.uid().filter(|_| object.meta().deletion_timestamp.is_none())?;
    Some(format!("{} {} {uid}", K::kind(&()), object.name_any()))
}
