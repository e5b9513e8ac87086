//! A Memory cluster restores a file on a PVC, and its one Pod does not do so again after a reboot.

use std::fs;

use anyhow::{Context, Result, ensure};
use api::{
    Reason,
    condition::{AVAILABLE, DEGRADED},
    names,
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

use super::foreign::{foreign_snapshot, greeting};
use crate::{
    harness::{Ctx, eventually},
    scenarios::{backup::snapshots::claim, support::target},
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let (files, location) = (foreign_snapshot(&ctx).await?, claim(&ctx, "backups", "local", "1Gi").await?);
    // With no room for a successor, the Pod that restored stays.
    let apart =
        json!({"topologyKey": "kubernetes.io/os", "labelSelector": {"matchLabels": {names::CLUSTER_LABEL: "demo"}}});
    let spec = json!({
        "replicas": 1,
        "storage": {"medium": "Memory"},
        "pod": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}},
        "bootstrap": {"restore": {"location": location, "key": "foreign.db"}},
    });
    let cluster = ctx.create("demo", spec).await?;
    cluster.reports(DEGRADED, "True", Reason::SnapshotNotFound).await?;
    let volume = ctx.get::<PersistentVolumeClaim>("backups").await?.spec.and_then(|spec| spec.volume_name);
    let root = ctx.lab()?.state.join("volumes").join(volume.context("the claim is not bound")?);
    fs::write(root.join("foreign.db"), fs::read(files.path("whole.db"))?)?;
    // As the runbook says, to spare the kubelet's back-off.
    ctx.delete::<Pod>("demo-0").await?;
    cluster.reports(AVAILABLE, "True", Reason::QuorumAvailable).await?;
    ensure!(greeting(&cluster).await? == "hello", "the data is not there");

    let last_init = || async {
        let status = json!(ctx.get::<Pod>("demo-0").await?.status);
        let ended = &status["initContainerStatuses"][2]["state"]["terminated"];
        ended["containerID"]
            .as_str()
            .filter(|_| ended["exitCode"] == 0)
            .map(String::from)
            .context("it has not ended well")
    };
    let (seed, first) = (target(&cluster, "demo-0").await?, last_init().await?);
    seed.reboot().await?;
    eventually("the init containers to run again", || async {
        ensure!(last_init().await? != first, "they have not");
        Ok(())
    })
    .await?;
    cluster.reports(AVAILABLE, "False", Reason::AllDataLost).await?;
    ensure!(!seed.holds_data()?, "the snapshot was restored a second time");
    Ok(())
}
