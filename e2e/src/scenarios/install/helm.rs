//! The chart's whole life, under one cluster that serves throughout.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    drift,
    stage::{self, deploy, helm},
    witness::Witness,
};
use crate::harness::{self, Ctx, OPERATOR, Scratch, kubectl};

const NEW_SHORT_NAME: &str = "newer";

async fn release(args: &[&str]) -> Result<String> {
    helm(&[args, &["--namespace", OPERATOR]].concat()).await
}

async fn install(ctx: &Ctx) -> Result<()> {
    release(&["install", OPERATOR, &deploy("chart"), "--create-namespace", "--set=image.tag=dev", "--wait"]).await?;
    stage::takes_over(ctx).await
}

async fn uninstall() -> Result<()> {
    release(&["uninstall", OPERATOR, "--ignore-not-found", "--wait"]).await.map(drop)
}

/// A package of the chart, with one more short name in a CRD.
async fn next_version(files: &Scratch) -> Result<String> {
    harness::run("cp", &["-rL", &deploy("chart"), &files.path("chart")], "").await?;
    let crd = "chart/files/crds/etcdusers.yaml";
    files.write(crd, files.read(crd)?.replace("shortNames:\n", &format!("shortNames:\n    - {NEW_SHORT_NAME}\n")))?;
    helm(&["package", &files.path("chart"), "--version=99.0.0", "--destination", &files.path("")]).await?;
    Ok(files.path("etcd-operator-99.0.0.tgz"))
}

pub async fn run(ctx: Ctx) -> Result<()> {
    stage::clear(&ctx).await?;
    ctx.defer(uninstall());
    install(&ctx).await?;
    // Helm applies a few annotations that it does not print, which its own field manager would take off again.
    drift::none("another", &release(&["get", "manifest", OPERATOR]).await?).await?;
    let witness = Witness::of(ctx.form(json!({"deletionProtection": true})).await?).await?;
    let deleted = ctx.kubectl(&["delete", "etcdcluster", "demo", "--dry-run=server"]).await;
    let refusal = deleted.err().context("a protected cluster can be deleted")?;
    ensure!(refusal.to_string().contains("spec.deletionProtection"), "{refusal}");

    let files = Scratch::new(&ctx)?;
    let chart = next_version(&files).await?;
    release(&["upgrade", OPERATOR, &chart, "--reset-then-reuse-values", "--set=logFormat=json", "--wait"]).await?;
    let names = kubectl(&["get", "crd", "etcdusers.etcd-operator.rs", "-o", "jsonpath={.spec.names}"]).await?;
    ensure!(names.contains(NEW_SHORT_NAME), "the CRD was not upgraded: it has {names}");
    stage::takes_over(&ctx).await?;
    witness.is_looked_after().await?;

    uninstall().await?;
    stage::is_gone(&ctx).await?;
    let kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings";
    let left = kubectl(&["get", kinds, "-l", &format!("app.kubernetes.io/instance={OPERATOR}"), "-o", "name"]).await?;
    ensure!(left.is_empty(), "the release has left {left}");
    witness.serves().await?;

    install(&ctx).await?;
    witness.is_looked_after().await?;
    witness.finish().await
}
