//! The log in both formats: what a line names, and that there is none while nothing happens.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdMember};
use jiff::Timestamp;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Pod};
use kube::Api;
use serde_json::{Value, json};

use crate::{
    harness::{Cluster, Ctx, OPERATOR, during, eventually, kubectl},
    scenarios::{
        operator::change,
        support::{expect, new_pod},
    },
};

/// Long enough for several renewals of the Lease and probes of the cluster.
const QUIET: Duration = Duration::from_secs(15);

pub async fn run(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"maintenance": {"hashCheckInterval": "0s"}})).await?;
    let member = lose_a_pod(&cluster).await?;
    let names = format!(r#"namespace="{}" cluster="demo" member="{member}" reason="PodCreated""#, ctx.namespace);
    let text = log().await?;
    let ours: Vec<_> = text.lines().filter(|line| line.contains(&ctx.namespace)).collect();
    ensure!(ours.iter().any(|line| line.ends_with(&names)), "no line ends in {names}: {ours:#?}");
    ensure!(ours.iter().all(|line| line.contains(r#" cluster="demo""#)), "a line lacks its cluster: {ours:#?}");

    let later = ctx.clone();
    ctx.defer(async move { set(&later, "ETCD_OPERATOR_LOG_FORMAT-").await });
    set(&ctx, "ETCD_OPERATOR_LOG_FORMAT=json").await?;
    let member = lose_a_pod(&cluster).await?;
    let lines = json_lines(&ctx).await?;
    let line = json!({"level": "INFO", "namespace": ctx.namespace, "cluster": "demo", "member": member, "reason": "PodCreated"});
    expect("the log", &lines, json!([line])).with_context(|| format!("{lines:#?}"))?;

    let nothing_new = || async {
        let new: Vec<_> = json_lines(&ctx).await?.into_iter().filter(|line| !lines.contains(line)).collect();
        ensure!(new.is_empty(), "{new:#?}");
        Ok(())
    };
    during("no line is logged", nothing_new, stir(&cluster)).await
}

async fn set(ctx: &Ctx, variable: &str) -> Result<()> {
    change(ctx, &["set", "env", "deployment/etcd-operator", variable], 2).await
}

/// Returns the member, once it is back.
async fn lose_a_pod(cluster: &Cluster) -> Result<String> {
    let member = cluster.roles().await?.1.into_iter().next().context("there is no follower")?;
    let old = cluster.pod_uid(&member).await?;
    cluster.ctx.delete::<Pod>(&member).await?;
    new_pod(cluster, &member, &old).await?;
    Ok(member)
}

/// Of both replicas.
async fn log() -> Result<String> {
    kubectl(&["-n", OPERATOR, "logs", "-l", "app.kubernetes.io/name=etcd-operator", "--tail=-1", "--since=10m"]).await
}

/// Checks the form of every line, and leaves out those about what earlier scenarios have left behind.
async fn json_lines(ctx: &Ctx) -> Result<Vec<Value>> {
    let mut lines = Vec::new();
    for text in log().await?.lines() {
        let line: Value = text.parse().with_context(|| format!("this is not JSON: {text}"))?;
        let has_time = line["time"].as_str().is_some_and(|time| time.parse::<Timestamp>().is_ok());
        ensure!(has_time && line["level"].is_string() && line["message"].is_string(), "this lacks a field: {text}");
        ensure!(line["namespace"].is_string() == line["cluster"].is_string(), "this names half a cluster: {text}");
        if line["namespace"].is_null() || line["namespace"] == ctx.namespace {
            lines.push(line);
        }
    }
    Ok(lines)
}

/// Has every object reconciled with nothing to do, and lasts until the leader has been at work for [`QUIET`].
async fn stir(cluster: &Cluster) -> Result<()> {
    let (ctx, began) = (&cluster.ctx, Timestamp::now());
    let touch = json!({"metadata": {"annotations": {"lab.test/touched": "true"}}});
    ctx.patch::<EtcdCluster>(&cluster.name, touch.clone()).await?;
    for member in cluster.member_names().await? {
        ctx.patch::<EtcdMember>(&member, touch.clone()).await?;
    }
    eventually("the Lease to be renewed for a while", || async {
        let lease = Api::<Lease>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
        let renewed = lease.spec.and_then(|spec| spec.renew_time).context("it was never renewed")?.0;
        ensure!(renewed >= began + QUIET, "it was last renewed at {renewed}");
        Ok(())
    })
    .await
}
