//! Reading the conditions of clusters, members and users.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdMember, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, Reason};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{Resource, ResourceExt};

/// Checks of an object's conditions. A condition about an earlier generation of the spec passes none.
pub trait Conditions: Resource + Sized {
    fn conditions(&self) -> &[Condition];

    fn condition(&self, type_: &str) -> Result<&Condition> {
        let name = self.name_any();
        let found = self.conditions().iter().find(|condition| condition.type_ == type_);
        let found = found.with_context(|| format!("{name} has no condition {type_}"))?;
        let (observed, generation) = (found.observed_generation, self.meta().generation);
        ensure!(observed == generation, "{type_} of {name} is about generation {observed:?}, not {generation:?}");
        Ok(found)
    }

    /// The condition, if its status is `status`: True, False or Unknown.
    fn is(&self, type_: &str, status: &str) -> Result<&Condition> {
        let found = self.condition(type_)?;
        ensure!(found.status == status, "{} has {}", self.name_any(), describe(found));
        Ok(found)
    }

    /// The condition, if it has that status and that reason.
    fn has(&self, type_: &str, status: &str, reason: Reason) -> Result<&Condition> {
        let found = self.is(type_, status)?;
        ensure!(found.reason == reason.as_str(), "{} has {}", self.name_any(), describe(found));
        Ok(found)
    }
}

pub(super) fn describe(condition: &Condition) -> String {
    format!("{}={} ({}: {})", condition.type_, condition.status, condition.reason, condition.message)
}

impl Conditions for EtcdCluster {
    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl Conditions for EtcdSnapshot {
    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl Conditions for EtcdSnapshotSchedule {
    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl Conditions for EtcdUser {
    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl Conditions for EtcdMember {
    fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}
