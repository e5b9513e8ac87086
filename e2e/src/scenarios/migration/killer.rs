//! Kills the operator at each step. A step begins or ends with a write to the cluster's record.

use std::{cell::Cell, pin::pin};

use anyhow::{Context, Result, bail, ensure};
use api::names;
use futures::StreamExt;
use k8s_openapi::api::{
    coordination::v1::Lease,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, Patch},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;

use crate::{
    faults::Target,
    harness::{Cluster, Ctx, OPERATOR, run},
    scenarios::operator,
};

/// Runs `work`, during which the operator must have been killed `at_least` times.
pub async fn killed_throughout<T>(
    cluster: &Cluster,
    at_least: usize,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (later, kills) = (cluster.ctx.clone(), Cell::new(0));
    cluster.ctx.defer(async move { operator::start(&later).await });
    let outcome = tokio::select! {
        biased;
        ended = kill_after_each_write(cluster, &kills) => ended.and_then(|()| bail!("the watch of the record ended")),
        outcome = work => outcome,
    };
    let value = outcome.with_context(|| format!("with the operator killed {} times", kills.get()))?;
    ensure!(kills.get() >= at_least, "the operator was killed {} times, not {at_least} or more", kills.get());
    Ok(value)
}

async fn kill_after_each_write(cluster: &Cluster, kills: &Cell<usize>) -> Result<()> {
    let (records, name) = (cluster.ctx.api::<ConfigMap>(), names::record(&cluster.name));
    let version = |record: &ConfigMap| record.resource_version().and_then(|it| it.parse::<u64>().ok());
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let mut writes = pin!(watcher(records.clone(), config).applied_objects());
    // The next operator must not pay for what the last one wrote before it died.
    let mut paid_for = records.get_opt(&name).await?.as_ref().and_then(version);
    while let Some(record) = writes.next().await {
        if version(&record?) > paid_for && kill_leader(&cluster.ctx).await? {
            kills.set(kills.get() + 1);
            paid_for = records.get_opt(&name).await?.as_ref().and_then(version).or(paid_for);
            free_the_lease(&cluster.ctx).await?;
        }
    }
    Ok(())
}

fn leases(ctx: &Ctx) -> Api<Lease> {
    Api::namespaced(ctx.client.clone(), OPERATOR)
}

/// Whether there was one to kill.
async fn kill_leader(ctx: &Ctx) -> Result<bool> {
    let pods = Api::<Pod>::namespaced(ctx.client.clone(), OPERATOR);
    let Some(holder) = leases(ctx).get(OPERATOR).await?.spec.and_then(|spec| spec.holder_identity) else {
        return Ok(false);
    };
    let Some(pod) = pods.get_opt(&holder).await? else { return Ok(false) };
    let Some(pid) = Target::of(&pod)?.pid_of("etcd-operator") else { return Ok(false) };
    run("kill", &["-s", "KILL", &pid.to_string()], "").await?;
    // A new Pod starts sooner than one in the kubelet's back-off.
    pods.delete(&holder, &DeleteParams::default()).await?;
    Ok(true)
}

/// As if it had run out.
async fn free_the_lease(ctx: &Ctx) -> Result<()> {
    let freed = Patch::Merge(json!({"spec": {"holderIdentity": null}}));
    Ok(leases(ctx).patch(OPERATOR, &Default::default(), &freed).await.map(drop)?)
}
