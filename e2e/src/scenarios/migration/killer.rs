//! Kills the operator at each step. A step begins or ends with a write to the cluster's record, and may change etcd
//! in between.

use std::{cell::Cell, collections::BTreeMap, pin::pin, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use api::names;
use etcd_client::{Client, ConnectOptions};
use futures::{Stream, StreamExt, stream};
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
use tokio::time::{sleep, timeout};

use super::source::ROOT;
use crate::{
    faults::Target,
    harness::{Cluster, Ctx, Dialer, OPERATOR, eventually, run},
    scenarios::operator,
};

/// etcd has no watch for its members, and the operator records a change soon after it.
const POLL: Duration = Duration::from_millis(10);
const CALL: Duration = Duration::from_secs(1);

/// Runs `work`, during which the operator must have been killed `at_least` times.
///
/// The source must have plain ports and root's password.
pub async fn killed_throughout<T>(
    cluster: &Cluster,
    at_least: usize,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (later, kills) = (cluster.ctx.clone(), Cell::new(0));
    cluster.ctx.defer(async move { operator::start(&later).await });
    let changes = changes_in_etcd(cluster).await?;
    let outcome = tokio::select! {
        biased;
        ended = kill_at_each_step(cluster, changes, &kills) => ended.and_then(|()| bail!("the watch of the record ended")),
        outcome = work => outcome,
    };
    let value = outcome.with_context(|| format!("with the operator killed {} times", kills.get()))?;
    ensure!(kills.get() >= at_least, "the operator was killed {} times, not {at_least} or more", kills.get());
    Ok(value)
}

async fn kill_at_each_step(cluster: &Cluster, changes: impl Stream<Item = ()>, kills: &Cell<usize>) -> Result<()> {
    let (records, name) = (cluster.ctx.api::<ConfigMap>(), names::record(&cluster.name));
    let version = |record: &ConfigMap| record.resource_version().and_then(|it| it.parse::<u64>().ok());
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let mut writes = pin!(watcher(records.clone(), config).applied_objects());
    let mut changes = pin!(changes);
    // The next operator must not pay for what the last one wrote before it died.
    let mut paid_for = records.get_opt(&name).await?.as_ref().and_then(version);
    loop {
        let is_step = tokio::select! {
            record = writes.next() => match record {
                Some(record) => version(&record?) > paid_for,
                None => return Ok(()),
            },
            Some(()) = changes.next() => true,
        };
        if is_step && kill_leader(&cluster.ctx).await? {
            kills.set(kills.get() + 1);
            paid_for = records.get_opt(&name).await?.as_ref().and_then(version).or(paid_for);
            free_the_lease(&cluster.ctx).await?;
        }
    }
}

/// What the operator changes in etcd.
#[derive(PartialEq)]
struct Roles {
    is_learner: BTreeMap<u64, bool>,
    leader: u64,
}

/// Yields whenever a member has been added, promoted or removed, or another leads.
async fn changes_in_etcd(cluster: &Cluster) -> Result<impl Stream<Item = ()>> {
    let options = ConnectOptions::new().with_connect_timeout(CALL).with_user(ROOT.0, ROOT.1);
    let root = Dialer::new(cluster.dialer().await?.url, options);
    let first = eventually("etcd's members and leader", || async { roles(&root, &mut None).await }).await?;
    Ok(stream::unfold((root, None::<Client>, first), |(root, mut line, known)| async move {
        loop {
            sleep(POLL).await;
            let now = roles(&root, &mut line).await.ok();
            if let Some(now) = now.filter(|now| *now != known) {
                return Some(((), (root, line, now)));
            }
        }
    }))
}

/// A `line` that fails is dropped: its member may have left.
async fn roles(root: &Dialer, line: &mut Option<Client>) -> Result<Roles> {
    let mut etcd = match line.take() {
        Some(etcd) => etcd,
        None => root.connect().await?,
    };
    let listed = timeout(CALL, etcd.member_list()).await??;
    let leader = timeout(CALL, etcd.status()).await??.leader();
    *line = Some(etcd);
    ensure!(leader != 0, "there is no leader");
    Ok(Roles { is_learner: listed.members().iter().map(|it| (it.id(), it.is_learner())).collect(), leader })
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
    if let Err(error) = run("kill", &["-s", "KILL", &pid.to_string()], "").await {
        // The Pod of the last kill can win the Lease again before it has ended. No other operator may end by itself.
        let is_going = pod.metadata.deletion_timestamp.is_some();
        return if is_going { Ok(false) } else { Err(error.context(format!("{holder} ended by itself"))) };
    }
    // A new Pod starts sooner than one in the kubelet's back-off.
    pods.delete(&holder, &DeleteParams::default()).await?;
    Ok(true)
}

/// As if it had run out.
async fn free_the_lease(ctx: &Ctx) -> Result<()> {
    let freed = Patch::Merge(json!({"spec": {"holderIdentity": null}}));
    Ok(leases(ctx).patch(OPERATOR, &Default::default(), &freed).await.map(drop)?)
}
