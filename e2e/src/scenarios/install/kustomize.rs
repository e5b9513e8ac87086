//! The kustomize base is installed and uninstalled. Then the manifests that the binary prints take the cluster up.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    drift,
    stage::{self, deploy},
    witness::Witness,
};
use crate::harness::{self, Ctx, OPERATOR, Scratch, kubectl};

pub async fn run(ctx: Ctx) -> Result<()> {
    stage::clear(&ctx).await?;
    stage::apply_base(&ctx).await?;
    let base = kubectl(&["kustomize", &deploy("")]).await?;
    drift::none("kubectl", &base).await?;
    let witness = Witness::of(ctx.form(json!({})).await?).await?;

    kubectl(&["delete", "-k", &deploy("operator")]).await?;
    stage::is_gone(&ctx).await?;
    witness.serves().await?;

    let printed = harness::run(ctx.lab()?.state.join(OPERATOR), &["manifests"], "").await?;
    let files = Scratch::new(&ctx)?;
    files.write("printed.yaml", &printed)?;
    files.write("kustomization.yaml", "resources: [printed.yaml]")?;
    ensure!(kubectl(&["kustomize", &files.path("")]).await? == base, "`etcd-operator manifests` is not the base");
    stage::apply(&ctx, &printed).await?;
    witness.is_looked_after().await?;
    witness.finish().await
}
