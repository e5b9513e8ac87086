//! The API server takes every manifest of the docs and the examples, with strict validation.
//!
//! Each gets a server-side dry run. Those that need nothing more are then created and deleted in turn, under a quota
//! that allows no Pod: other scenarios run clusters, and dozens more would take minutes.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::ResourceQuota;
use serde_json::{Value, json};

use super::{
    files,
    find::{self, Body, Manifest},
    fragment,
};
use crate::harness::{self, Ctx, eventually};

const CHART: &str = "deploy/chart";

/// Kinds that need no image, and end with the namespace. An EtcdMember is only the operator's to make.
const SELF_CONTAINED: &[&str] = &[
    "ConfigMap",
    "EtcdCluster",
    "EtcdRecovery",
    "EtcdSnapshot",
    "EtcdSnapshotSchedule",
    "EtcdUser",
    "NetworkPolicy",
    "PersistentVolumeClaim",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
];

/// Fields that name an etcd, a bucket, an issuer, a Secret or a class that is not here, or that keep the object.
const NEEDS_MORE: &[&str] = &[
    "/spec/bootstrap",
    "/spec/deletionProtection",
    "/spec/location/azure",
    "/spec/location/gcs",
    "/spec/location/s3",
    "/spec/restore",
    "/spec/storage/storageClassName",
    "/spec/tls/client/issuerRef",
    "/spec/tls/client/secretName",
    "/spec/tls/peer/issuerRef",
    "/spec/tls/peer/secretName",
];

pub async fn run(ctx: Ctx) -> Result<()> {
    for (spec, words) in [(json!({"replica": 3}), "unknown field"), (json!({"version": "3.4.0"}), "too old")] {
        let bad = fragment::complete("EtcdCluster.spec", spec)?.to_string();
        let refusal = dry_run(&ctx, &bad).await.err().with_context(|| format!("{bad} was taken"))?;
        ensure!(refusal.to_string().contains(words), "{bad} was refused for another reason: {refusal}");
    }

    let (manifests, mut wrong, mut to_create) = (find::all()?, Vec::new(), Vec::new());
    let chart = files::root().join(CHART).display().to_string();
    for Manifest { place, body } in &manifests {
        let outcome = match body {
            Body::Values(values) => harness::run("helm", &["template", "docs", &chart, "-f", "-"], values).await,
            Body::Objects { text, .. } => dry_run(&ctx, text).await,
        };
        match (outcome, body) {
            (Err(error), _) => wrong.push(format!("{place}: {error:#}")),
            (Ok(_), Body::Objects { text, objects }) if objects.iter().all(can_be_created) => {
                to_create.push((place, text));
            }
            _ => {}
        }
    }
    ensure!(wrong.is_empty(), "{} of {} manifests are refused:\n{}", wrong.len(), manifests.len(), wrong.join("\n"));
    ensure!(!to_create.is_empty(), "none of {} manifests can be created", manifests.len());

    allow_no_pods(&ctx).await?;
    for (place, text) in to_create {
        create_and_delete(&ctx, text).await.with_context(|| place.clone())?;
    }
    Ok(())
}

fn can_be_created(object: &Value) -> bool {
    SELF_CONTAINED.iter().any(|kind| object["kind"] == *kind)
        && NEEDS_MORE.iter().all(|field| object.pointer(field).is_none())
}

async fn dry_run(ctx: &Ctx, text: &str) -> Result<String> {
    send(ctx, text, "--dry-run=server").await
}

/// Returns the objects' names.
async fn send(ctx: &Ctx, text: &str, dry_run: &str) -> Result<String> {
    let verb = if text.contains("generateName") { "create" } else { "apply" };
    let args = ["-n", &ctx.namespace, verb, "--validate=strict", dry_run, "-o", "name", "-f", "-"];
    harness::run("kubectl", &args, text).await
}

async fn create_and_delete(ctx: &Ctx, text: &str) -> Result<()> {
    let created = send(ctx, text, "--dry-run=none").await?;
    ensure!(!created.is_empty(), "kubectl created nothing");
    // An object with the name of one that an earlier cluster owned may go with that cluster.
    let delete = ["delete", "--ignore-not-found", "--timeout=60s"];
    ctx.kubectl(&Vec::from_iter(delete.into_iter().chain(created.lines()))).await.map(drop)
}

async fn allow_no_pods(ctx: &Ctx) -> Result<()> {
    ctx.kubectl(&["create", "quota", "no-pods", "--hard=pods=0"]).await?;
    eventually("the quota to hold", || async {
        let status = ctx.get::<ResourceQuota>("no-pods").await?.status;
        status.and_then(|status| status.hard).map(drop).context("its status has no limits")
    })
    .await
}
