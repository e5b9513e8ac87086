//! The operator's own process: its Lease, its health endpoints, its shutdown and its settings.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::names;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Pod};
use kube::{
    Api, ResourceExt,
    api::{ListParams, Patch},
};
use serde_json::json;

use super::support::expect;
use crate::{
    faults,
    harness::{Ctx, Needs, OPERATOR, Scenario, eventually, eventually_within, kubectl},
};

const DEPLOYMENT: &str = "deployment/etcd-operator";
const REPLICAS: usize = 2;
/// Less than is left of the 15 s Lease at any time, so only one that was released is taken over in time.
const HANDOVER: Duration = Duration::from_secs(9);

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("operator-handover", handover).needs(Needs::WholeLab).any_version().takes(10),
        Scenario::new("operator-mirror", mirror).needs(Needs::WholeLab).any_version().takes(20),
    ]
}

fn api(ctx: &Ctx) -> Api<Pod> {
    Api::namespaced(ctx.client.clone(), OPERATOR)
}

async fn pods(ctx: &Ctx, count: usize) -> Result<Vec<String>> {
    eventually(&format!("{count} operator Pods"), || async {
        let names: Vec<_> = api(ctx).list(&ListParams::default()).await?.iter().map(Pod::name_any).collect();
        ensure!(names.len() == count, "there are {names:?}");
        Ok(names)
    })
    .await
}

/// Changes the Deployment with kubectl, and waits until only its present Pods run.
pub async fn change(ctx: &Ctx, args: &[&str], replicas: usize) -> Result<()> {
    kubectl(&[&["-n", OPERATOR], args].concat()).await?;
    kubectl(&["-n", OPERATOR, "rollout", "status", DEPLOYMENT, "--timeout=120s"]).await?;
    pods(ctx, replicas).await.map(drop)
}

/// Stops the operator, until [`start`] or the end of the scenario.
pub async fn stop(ctx: &Ctx) -> Result<()> {
    let later = ctx.clone();
    ctx.defer(async move { start(&later).await });
    change(ctx, &["scale", DEPLOYMENT, "--replicas=0"], 0).await
}

pub async fn start(ctx: &Ctx) -> Result<()> {
    change(ctx, &["scale", DEPLOYMENT, &format!("--replicas={REPLICAS}")], REPLICAS).await
}

/// The one of `candidates` that holds the Lease.
async fn leader(ctx: &Ctx, candidates: &[String]) -> Result<String> {
    let lease = Api::<Lease>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
    let holder = lease.spec.and_then(|spec| spec.holder_identity).unwrap_or_default();
    candidates.iter().find(|pod| holder.starts_with(*pod)).cloned().with_context(|| format!("the holder is {holder:?}"))
}

async fn handover(ctx: Ctx) -> Result<()> {
    let both = pods(&ctx, REPLICAS).await?;
    for pod in &both {
        for path in ["healthz", "readyz"] {
            kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{OPERATOR}/pods/{pod}:8081/proxy/{path}")]).await?;
        }
    }
    let old = eventually("a leader", || leader(&ctx, &both)).await?;
    let cluster = ctx.create("demo", json!({})).await?;
    ctx.event("demo", "Founding").await?;
    for standby in both.iter().filter(|pod| **pod != old) {
        let log = api(&ctx).logs(standby, &Default::default()).await?;
        ensure!(!log.contains(&ctx.namespace), "{standby} works on clusters without the Lease");
    }

    // The finalizer keeps the Pod, and with it the exit code.
    let hold = |finalizers| Patch::Merge(json!({"metadata": {"finalizers": finalizers}}));
    let (later, name, release) = (ctx.clone(), old.clone(), hold(json!(null)));
    ctx.defer(async move {
        api(&later).patch(&name, &Default::default(), &release).await?;
        start(&later).await
    });
    api(&ctx).patch(&old, &Default::default(), &hold(json!(["etcd-operator.rs/e2e"]))).await?;
    api(&ctx).delete(&old, &Default::default()).await?;

    eventually_within(HANDOVER, "another Pod to take the Lease", || async {
        let others = api(&ctx).list(&ListParams::default().fields(&format!("metadata.name!={old}"))).await?;
        leader(&ctx, &others.iter().map(Pod::name_any).collect::<Vec<_>>()).await
    })
    .await?;
    let exit = eventually("the old leader to exit", || async {
        let status = json!(api(&ctx).get(&old).await?.status);
        status["containerStatuses"][0]["state"]["terminated"]["exitCode"].as_i64().context("it runs")
    })
    .await?;
    ensure!(exit == 0, "the old leader exited with {exit}");

    cluster.ready().await?;
    cluster.verify(cluster.writer().await?).await
}

async fn mirror(ctx: Ctx) -> Result<()> {
    let (repository, node) = ("mirror.invalid/etcd", "node-1");
    let image = |repository| format!("{repository}:v{}", ctx.version);
    let _copy = faults::image::lend(&image(names::DEFAULT_REPOSITORY), &image(repository), &[node.into()]).await?;
    let later = ctx.clone();
    ctx.defer(async move {
        let unset = ["set", "env", DEPLOYMENT, "ETCD_OPERATOR_IMAGE_REPOSITORY-", "ETCD_OPERATOR_IMAGE_PULL_SECRETS-"];
        change(&later, &unset, REPLICAS).await
    });
    let setting = format!("ETCD_OPERATOR_IMAGE_REPOSITORY={repository}");
    change(&ctx, &["set", "env", DEPLOYMENT, &setting, "ETCD_OPERATOR_IMAGE_PULL_SECRETS=mirror"], REPLICAS).await?;

    let pinned = json!({"nodeSelector": {"kubernetes.io/hostname": node}});
    let plain = ctx.create("plain", json!({"replicas": 1, "pod": pinned})).await?;
    let choice = json!({"repository": names::DEFAULT_REPOSITORY, "pullSecrets": [{"name": "own"}]});
    let own = ctx.create("own", json!({"replicas": 1, "image": choice})).await?;
    for (cluster, repository, secret) in [(plain, repository, "mirror"), (own, names::DEFAULT_REPOSITORY, "own")] {
        let pod = ctx.get::<Pod>(&cluster.ready().await?[0]).await?;
        let expected = json!({"containers": [{"image": image(repository)}], "imagePullSecrets": [{"name": secret}]});
        expect(&cluster.name, pod.spec, expected)?;
    }
    Ok(())
}
