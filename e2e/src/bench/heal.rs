//! Causes a fault, and times the heal from when the API server shows it.

use std::pin::pin;

use anyhow::{Context, Result};
use api::Medium;
use futures::{
    Stream, TryStreamExt,
    future::{ready, try_join},
};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    api::DeleteParams,
    runtime::watcher::{self, Event},
};
use tokio::time::Instant;

use super::{
    floor::Floor,
    pair::Pair,
    probe::{Probe, Roles, Voter},
    stopwatch::{self, Lap},
    table::{self, Table},
    turns::{Side, Turns},
};
use crate::{
    faults::{Damage, Target},
    harness::Cluster,
};

/// The exit code after SIGKILL, which makes etcd read its damaged log, and says nothing about the damage yet.
const KILLED: i32 = 137;

pub async fn measure(pair: &mut Pair, turns: &Turns, table: &mut Table) -> Result<()> {
    let fault = if pair.medium == Medium::Pvc { "heal a corrupt member" } else { "heal a lost Memory Pod" };
    for side in turns.all() {
        turns.begin(side).await?;
        let lap = match side {
            Side::Floor => by_script(&mut pair.floor, &pair.scripted, pair.medium).await?,
            Side::Operator(_) => by_operator(&pair.cluster, &pair.managed, pair.medium).await?,
        };
        let healthy = format!("{fault}, to three healthy voters (s)");
        table.record(&healthy, table::Target::AtMost(1.5), side, lap.healthy.as_secs_f64());
        // Times with etcd's stall and times without it lie seven seconds apart, so one median would be a coin's toss.
        let stall = if lap.stalled() { " after etcd's stall" } else { "" };
        let serving = format!("{fault}, until all serve clients{stall} (s)");
        table.record(&serving, table::Target::None, side, lap.serving.as_secs_f64());
    }
    Ok(())
}

pub async fn by_operator(cluster: &Cluster, probe: &Probe, medium: Medium) -> Result<Lap> {
    let roles = probe.settled(3).await?;
    let lap = time(probe, &roles, medium, async { Ok(()) }).await?;
    cluster.ready_without(&victim(&roles).name).await?;
    Ok(lap)
}

async fn by_script(floor: &mut Floor, probe: &Probe, medium: Medium) -> Result<Lap> {
    floor.reserve(1).await?;
    let roles = probe.settled(3).await?;
    let replace = async {
        floor.remove(&roles.leader, victim(&roles)).await?;
        floor.grow(&roles.leader).await
    };
    let lap = time(probe, &roles, medium, replace).await?;
    floor.discard(&victim(&roles).name).await?;
    Ok(lap)
}

/// The oldest follower. The loss of a leader would add an election of random length, and the operator backs off when
/// the successor of its last heal fails in the same way.
fn victim(roles: &Roles) -> &Voter {
    &roles.followers[0]
}

/// `heal` is first polled when the clock starts.
async fn time(probe: &Probe, roles: &Roles, medium: Medium, heal: impl Future<Output = Result<()>>) -> Result<Lap> {
    let (pods, victim) = (probe.ctx.api::<Pod>(), victim(roles));
    let config = watcher::Config::default().fields(&format!("metadata.name={}", victim.name));
    let mut events = pin!(watcher::watcher(pods.clone(), config));
    next(&mut events, |event| matches!(event, Event::InitDone)).await?;

    let cause = async {
        match medium {
            Medium::Pvc => Target::of(&victim.pod)?.damage(Damage::Wal).await,
            Medium::Memory => {
                Ok(pods.delete(&victim.name, &DeleteParams::default().grace_period(0)).await.map(drop)?)
            }
        }
    };
    let lap = async {
        next(&mut events, shows_the_fault).await?;
        let healed = stopwatch::until_voters(probe, &roles.leader, 3, Some(victim.id), Instant::now());
        Ok(try_join(healed, heal).await?.0)
    };
    Ok(try_join(lap, cause).await?.0)
}

async fn next(
    events: impl Stream<Item = watcher::Result<Event<Pod>>> + Unpin,
    wanted: impl Fn(&Event<Pod>) -> bool,
) -> Result<()> {
    events.try_filter(|event| ready(wanted(event))).try_next().await?.map(drop).context("the watch ended")
}

fn shows_the_fault(event: &Event<Pod>) -> bool {
    match event {
        Event::Apply(pod) | Event::InitApply(pod) => pod.metadata.deletion_timestamp.is_some() || failed_to_start(pod),
        Event::Delete(_) => true,
        Event::Init | Event::InitDone => false,
    }
}

fn failed_to_start(pod: &Pod) -> bool {
    let containers = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    let states = containers.flat_map(|container| [&container.state, &container.last_state]).flatten();
    states.filter_map(|state| state.terminated.as_ref()).any(|exit| exit.exit_code != KILLED)
}
