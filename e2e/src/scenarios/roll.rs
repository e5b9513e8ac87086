//! A change to the Pods reaches one member at a time.

use anyhow::{Result, ensure};
use api::Medium;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::support::{expect, ids};
use crate::harness::{Ctx, Scenario, during};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::on(Medium::Pvc, "roll", roll).any_version().takes(35),
        Scenario::on(Medium::Memory, "roll", roll).any_version().takes(45),
    ]
}

async fn roll(ctx: Ctx, medium: Medium) -> Result<()> {
    let cluster = ctx.form(json!({"storage": {"medium": medium}})).await?;
    let (client, before) = (cluster.steady_client().await?, ids(&cluster).await?);

    let variable = json!({"name": "GOMAXPROCS", "value": "2"});
    cluster.patch(json!({"pod": {"env": [variable]}})).await?;
    // A PVC member is away while it restarts. A Memory member's successor comes before it goes.
    let least = if medium == Medium::Pvc { 2 } else { 3 };
    let enough_run = || async {
        let pods = cluster.owned::<Pod>().await?;
        let running = json!({"metadata": {"deletionTimestamp": null}, "status": {"phase": "Running"}});
        let count = pods.iter().filter(|pod| expect("", pod, running.clone()).is_ok()).count();
        ensure!(count >= least, "only {count} Pods run");
        Ok(())
    };
    let members = during("one member at a time", enough_run, cluster.ready()).await?;

    for member in &members {
        let spec = ctx.get::<Pod>(member).await?.spec;
        expect(member, spec, json!({"containers": [{"name": "etcd", "env": [variable]}]}))?;
    }
    let after = ids(&cluster).await?;
    let is_right = match medium {
        Medium::Pvc => after == before,
        Medium::Memory => after.keys().all(|name| !before.contains_key(name)),
    };
    ensure!(is_right, "{before:x?} became {after:x?}");
    cluster.verify_steady(client).await
}
