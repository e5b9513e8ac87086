//! Snapshots to a PVC: a volume that is too small, the same one enlarged, and the plugin's way to what is on it.

use anyhow::{Context, Result, ensure};
use api::Reason;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;

use super::snapshots::{claim, create, failed, fill, plugin, restores, stored};
use crate::harness::{self, Ctx, Scratch, eventually};

pub async fn run(ctx: Ctx) -> Result<()> {
    let plaintext = json!({"client": {"mode": "Disabled"}});
    let cluster = ctx.form(json!({"replicas": 1, "storage": {"medium": "Memory"}, "tls": plaintext})).await?;
    let revision = fill(&cluster, 3, 1 << 20).await?;
    let location = claim(&ctx, "backups", "sized", "2Mi").await?;
    create(&ctx, "cramped", json!({"location": location})).await?;
    failed(&ctx, "cramped", Reason::StorageFull, "pvc://backups/").await?;
    let volume = ctx.get::<PersistentVolumeClaim>("backups").await?.spec.and_then(|spec| spec.volume_name);
    let root = ctx.lab()?.state.join("volumes").join(volume.context("the claim is not bound")?).display().to_string();
    let left = harness::run("find", &[&root, "-type", "f"], "").await?;
    ensure!(left.is_empty(), "the failed snapshot left {left}");

    let size = json!({"storage": "20Mi"});
    ctx.patch::<PersistentVolumeClaim>("backups", json!({"spec": {"resources": {"requests": size}}})).await?;
    eventually("the volume to grow", || async {
        let status = json!(ctx.get::<PersistentVolumeClaim>("backups").await?.status);
        ensure!(status["capacity"] == size, "{status}");
        Ok(())
    })
    .await?;
    create(&ctx, "roomy", json!({"location": location, "compression": "Zstd"})).await?;
    let (key, _) = stored(&ctx, "roomy").await?;
    ensure!(std::fs::exists(format!("{root}/{key}"))?, "there is no {key} on the volume");

    let files = Scratch::new(&ctx)?;
    plugin(&ctx, &["snapshot", "download", "demo", "--file", &files.path("latest.db")]).await?;
    restores(&files.path("latest.db"), revision).await?;
    let listed = plugin(&ctx, &["snapshot", "list", "--from", "pvc://backups"]).await?;
    ensure!(listed.contains(&key) && !listed.contains("cramped"), "the volume is said to hold {listed}");
    Ok(())
}
