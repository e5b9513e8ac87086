//! A Kubernetes that has never had the operator, and the lab's own operator back afterwards.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Pod};
use kube::{Api, ResourceExt};

use crate::harness::{Ctx, OPERATOR, Scratch, eventually, kubectl, run};

/// The name that the kustomize base gives the image, and under which the lab has packed the working tree's.
pub const IMAGE: &str = "etcd-operator:dev";
/// The category of all our kinds.
pub const OUR_KINDS: &str = "etcd-operator";
const REPLICAS: usize = 2;

/// A path under `deploy/`.
pub fn deploy(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy").join(path).display().to_string()
}

pub async fn helm(args: &[&str]) -> Result<String> {
    run("helm", args, "").await
}

/// Takes away the lab's operator and the CRDs, until the scenario ends.
pub async fn clear(ctx: &Ctx) -> Result<()> {
    // Their finalizers need the operator.
    eventually("the objects of earlier scenarios to go", || async {
        let places = kubectl(&["get", OUR_KINDS, "-A", "-o", "jsonpath={.items[*].metadata.namespace}"]).await?;
        ensure!(places.is_empty(), "this deletes the CRDs, and there are objects in: {places}");
        Ok(())
    })
    .await?;

    let (files, later) = (Scratch::new(ctx)?, ctx.clone());
    std::fs::copy(ctx.lab()?.state.join(OPERATOR), files.path(OPERATOR)).context("copying the lab's operator")?;
    ctx.defer(async move {
        let lab = later.lab()?;
        lab.run(&["deploy", &files.path(OPERATOR)]).await?;
        takes_over(&later).await
    });
    // While it has its rights, the leader gives up the Lease, and the next need not wait for that to run out.
    kubectl(&["-n", OPERATOR, "delete", "deployment", OPERATOR]).await?;
    is_gone(ctx).await?;
    kubectl(&["delete", "--ignore-not-found", "--timeout=60s", "-k", &deploy("operator")]).await?;
    kubectl(&["delete", "--timeout=60s", "-f", &deploy("crds")]).await.map(drop)
}

async fn pods(ctx: &Ctx) -> Result<Vec<Pod>> {
    Ok(Api::<Pod>::namespaced(ctx.client.clone(), OPERATOR).list(&Default::default()).await?.items)
}

pub async fn is_gone(ctx: &Ctx) -> Result<()> {
    eventually("the operator's Pods to go", || async {
        let left = Vec::from_iter(pods(ctx).await?.iter().map(Pod::name_any));
        ensure!(left.is_empty(), "there are {left:?}");
        Ok(())
    })
    .await
}

/// Waits until only the Deployment's present Pods run, both of them, and one holds the Lease.
pub async fn takes_over(ctx: &Ctx) -> Result<()> {
    kubectl(&["-n", OPERATOR, "rollout", "status", "deployment", OPERATOR, "--timeout=120s"]).await?;
    eventually("one of two operator Pods to lead", || async {
        let names = Vec::from_iter(pods(ctx).await?.iter().map(Pod::name_any));
        let lease = Api::<Lease>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
        let holder = lease.spec.and_then(|spec| spec.holder_identity).unwrap_or_default();
        let leads = names.iter().any(|pod| holder.starts_with(pod));
        ensure!(names.len() == REPLICAS && leads, "there are {names:?}, and the holder is {holder:?}");
        Ok(())
    })
    .await
}

/// Applies manifests that hold the CRDs and the operator, and waits until it leads.
pub async fn apply(ctx: &Ctx, manifests: &str) -> Result<()> {
    run("kubectl", &["apply", "--server-side", "-f", "-"], manifests).await?;
    takes_over(ctx).await
}

/// The command of the docs, for an installation and for an upgrade.
pub async fn apply_base(ctx: &Ctx) -> Result<()> {
    kubectl(&["apply", "--server-side", "-k", &deploy("")]).await?;
    takes_over(ctx).await
}
