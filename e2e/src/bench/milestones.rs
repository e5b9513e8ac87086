//! Where the time of a formation goes, as a watch on its Pods shows it.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Result};
use api::names;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    ResourceExt,
    runtime::watcher::{self, Event},
};
use tokio::time::Instant;

use super::probe;
use crate::harness::Ctx;

/// What it is called, how many Pods must have got there, and how that shows.
type Milestone = (&'static str, usize, fn(&Pod) -> bool);

const MILESTONES: [Milestone; 6] = [
    ("three Pods exist", 3, |_| true),
    ("three are scheduled", 3, |pod| holds(pod, "PodScheduled")),
    ("three show an address", 3, |pod| probe::address(pod).is_ok()),
    ("three have a ticket", 3, |pod| pod.annotations().contains_key(names::TICKET_STATE_ANNOTATION)),
    ("three show as running", 3, |pod| pod.status.as_ref().is_some_and(|it| it.phase.as_deref() == Some("Running"))),
    ("one is ready", 1, |pod| holds(pod, "Ready")),
];

pub fn holds(pod: &Pod, condition: &str) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|it| it.type_ == condition && it.status == "True")
}

pub struct Milestones {
    events: BoxStream<'static, watcher::Result<Event<Pod>>>,
    pub reached: Vec<(&'static str, Duration)>,
}

impl Milestones {
    /// Returns once the watch has listed, so that the list is no part of what is timed.
    pub async fn watch(ctx: &Ctx) -> Result<Self> {
        let mut events = watcher::watcher(ctx.api::<Pod>(), watcher::Config::default()).boxed();
        while !matches!(events.try_next().await?.context("the watch has ended")?, Event::InitDone) {}
        Ok(Self { events, reached: Vec::new() })
    }

    /// Goes on until it is dropped, or the watch fails.
    pub async fn follow(&mut self, members: &[String], start: Instant) -> anyhow::Error {
        let mut arrived = MILESTONES.map(|_| HashSet::new());
        loop {
            let pod = match self.events.try_next().await {
                Ok(Some(Event::Apply(pod))) if members.contains(&pod.name_any()) => pod,
                Ok(Some(_)) => continue,
                Ok(None) => return anyhow::anyhow!("the watch has ended"),
                Err(error) => return error.into(),
            };
            for ((what, count, shows), arrived) in MILESTONES.into_iter().zip(&mut arrived) {
                if shows(&pod) && arrived.insert(pod.name_any()) && arrived.len() == count {
                    self.reached.push((what, start.elapsed()));
                }
            }
        }
    }
}
