//! `kubectl etcd`, run through kubectl on a machine that reaches nothing but the API server.

mod access;
pub(super) mod laptop;
mod members;
mod report;

use anyhow::Result;
use api::Reason;
use serde_json::json;

use super::auth::login::{apply_user, user_reports};
use crate::harness::{Ctx, Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-members", members::run).needs(Needs::Lab).any_version().pods(4).takes(80),
        Scenario::new("plugin-inspection", inspection).needs(Needs::Lab).pods(1).takes(35),
    ]
}

/// What changes nothing, on a cluster of one.
async fn inspection(ctx: Ctx) -> Result<()> {
    let laptop = laptop::Laptop::new(&ctx).await?;
    let spec = report::spec_with_secrets(&ctx).await?;
    let cluster = ctx.form(spec).await?;
    apply_user(&ctx, "web", "Password", &[("/web/", "ReadWrite")]).await?;
    user_reports(&ctx, "web", Reason::AccessGranted).await?;

    report::holds_no_secret(&cluster, &laptop).await?;
    access::check(&cluster, &laptop).await?;

    let value = "x".repeat(900_000);
    let filling = async {
        for key in 0..100 {
            laptop.run(&format!("ctl demo -- put /{key}"), &value).await?.exited(0)?;
        }
        anyhow::Ok(())
    };
    super::auth::login::refused("a write past the quota", filling.await, "database space exceeded")?;
    laptop.says("status demo", 0, json!({"alarms": [{"type": "NOSPACE", "member": "demo-0"}]})).await?;
    laptop.says("doctor demo", 1, json!({"findings": [{"reason": "NoSpaceAlarm", "member": "demo-0"}]})).await?;
    laptop.dialled_only_the_api_server(&cluster, "demo-0").await
}
