//! Causes the fault, and times the heal. Both sides are timed by this code alone.

use std::{fmt, pin::pin, time::Duration};

use anyhow::{Context, Result, ensure};
use api::Medium;
use futures::{
    Stream, TryStreamExt,
    future::{ready, try_join, try_join_all},
};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    api::DeleteParams,
    runtime::watcher::{self, Event},
};
use tokio::time::Instant;

use super::probe::{Probe, Victim, tightly};
use crate::faults::{Damage, Target};

/// The exit code after SIGKILL, which makes etcd read its damaged log, and says nothing about the damage yet.
const KILLED: i32 = 137;

/// Times since the API server showed the fault.
pub struct Lap {
    /// Until the leader lists three voters without the victim, and each passes etcd's check of health.
    pub healthy: Duration,
    /// Until each of them has served a client.
    pub serving: Duration,
}

impl Lap {
    /// A new member serves no client until it has applied its own announcement. If a snapshot swallows that, as one
    /// can from etcd 3.6 on, the member waits out a timeout of seven seconds and announces itself again.
    pub fn stalled(&self) -> bool {
        self.serving - self.healthy > Duration::from_secs(3)
    }
}

impl fmt::Display for Lap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "healthy {:.2}s, serving {:.2}s", self.healthy.as_secs_f64(), self.serving.as_secs_f64())
    }
}

/// `heal` is first polled when the clock starts.
pub async fn time(
    probe: &Probe,
    victim: &Victim,
    medium: Medium,
    heal: impl Future<Output = Result<()>>,
) -> Result<Lap> {
    let pods = probe.ctx.api::<Pod>();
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
        Ok(try_join(healed(probe, victim, Instant::now()), heal).await?.0)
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

async fn healed(probe: &Probe, victim: &Victim, start: Instant) -> Result<Lap> {
    let voters = tightly("three voters without the victim", || async {
        let list = victim.leader.clone().member_list().await?;
        // A member has no name until it has announced itself, but its peer URL begins with that name.
        let name = |url: &String| Some(url.split_once("://")?.1.split_once('.')?.0.to_owned());
        let voters = list.members().iter().filter(|it| !it.is_learner());
        let voters: Vec<_> = voters.filter_map(|it| Some((name(it.peer_urls().first()?)?, it.id()))).collect();
        ensure!(voters.len() == 3 && voters.iter().all(|(_, id)| *id != victim.id), "the voters are {voters:x?}");
        Ok(voters)
    })
    .await?;
    let pods = try_join_all(voters.iter().map(|(name, _)| probe.healthy(name))).await?;
    let healthy = start.elapsed();
    try_join_all(pods.iter().zip(&voters).map(|(pod, (_, id))| probe.serves(pod, *id))).await?;
    Ok(Lap { healthy, serving: start.elapsed() })
}
