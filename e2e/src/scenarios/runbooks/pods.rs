//! Faults that a successor would inherit, and so take a corrected spec.

use anyhow::Result;
use api::{Reason, condition::READY, names};
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk};
use crate::{
    harness::Needs,
    scenarios::{
        heal::inherited::shrink,
        support::{WRONG_REPOSITORY, target},
    },
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("outofmemory", 18, out_of_memory),
        Drill::new("badflag", 12, bad_flag),
        Drill::new("imageunavailable", 12, image_unavailable),
        Drill::new("unschedulable", 12, unschedulable),
        Drill::new("permissiondenied", 10, permission_denied),
        Drill::new("configmissing", 18, config_missing),
    ];
    Walk { name: "runbook-pods", needs: Needs::Lab, pods: 1, drills }
}

/// Only a Pod that has a memory limit can be resized to a lower one.
fn limited() -> Value {
    json!({"replicas": 1, "resources": {"limits": {"memory": "256Mi"}}})
}

/// Rolls a mistake out to the one member, and follows the runbook.
async fn after_edit(desk: &Desk, mistake: Value, cause: Reason, clue: &str) -> Result<()> {
    let (cluster, member) = desk.member(limited()).await?;
    cluster.patch(mistake).await?;
    desk.follow(&cluster.member_reports(&member, READY, "False", cause).await?, clue).await
}

async fn out_of_memory(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(limited()).await?;
    shrink(&cluster, &member).await?;
    desk.set("MEMORY", "384Mi");
    desk.follow(&cluster.member_reports(&member, READY, "False", Reason::OutOfMemory).await?, "8Mi").await
}

async fn bad_flag(desk: &Desk) -> Result<()> {
    let typo = json!({"options": {"extraArgs": ["--max-txn-opts=256"]}});
    after_edit(desk, typo, Reason::BadFlag, "flag provided but not defined").await
}

async fn image_unavailable(desk: &Desk) -> Result<()> {
    desk.set("REPOSITORY", names::DEFAULT_REPOSITORY);
    let typo = json!({"image": {"repository": WRONG_REPOSITORY}});
    after_edit(desk, typo, Reason::ImageUnavailable, "Failed to pull image").await
}

async fn unschedulable(desk: &Desk) -> Result<()> {
    let typo = json!({"resources": {"requests": {"cpu": "10000"}}});
    after_edit(desk, typo, Reason::Unschedulable, "Insufficient cpu").await
}

async fn permission_denied(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(limited()).await?;
    let _denial = target(&cluster, &member).await?.deny_access().await?;
    let symptom = cluster.member_reports(&member, READY, "False", Reason::PermissionDenied).await?;
    desk.follow(&symptom, "snap/db").await
}

async fn config_missing(desk: &Desk) -> Result<()> {
    desk.shell.home.write("token.txt", "90")?;
    let variable = json!({"name": "GOGC", "valueFrom": {"secretKeyRef": {"name": "settings", "key": "token"}}});
    after_edit(desk, json!({"pod": {"env": [variable]}}), Reason::ConfigMissing, r#""settings" not found"#).await
}
