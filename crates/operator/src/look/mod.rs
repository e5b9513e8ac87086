//! Looking at a cluster, as closely as a step demands.

pub mod facts;
mod fit;
mod live;
mod objects;
mod places;
pub mod pod;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use api::{EtcdCluster, EtcdMember};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub use objects::Objects;
use plan::{Decision, Look, Observation, Reach, Stage};

use crate::{
    cluster::retention,
    context::{Context, Memory},
    kubernetes::{Failure, Outcome},
    probe::{KeptOpen, Round},
    watch::readable,
};

/// Room for a probe in which every deadline runs out. A look that took longer says too little about the present.
const FRESH_FOR: Duration = Duration::from_secs(8);

/// How closely, and how far.
type Depth = (Look, Reach);

/// An observation, and the objects that it was made from.
pub struct Sight {
    depth: Depth,
    /// A step uses the connections of the look that it was decided on, however long that took.
    lines: KeptOpen,
    pub objects: Objects,
    pub memory: Arc<Memory>,
    pub seen: Observation,
}

impl Sight {
    pub async fn cached(context: &Arc<Context>, cluster: Arc<EtcdCluster>) -> Outcome<Self> {
        let memory = context.memory(&cluster);
        let lines = memory.prober.keep_open();
        let round = memory.prober.latest().await;
        let objects = Objects::cached(&context.caches, cluster);
        Self::new(context, (Look::Cached, Reach::Known), objects, memory, lines, &round)
    }

    pub async fn live(context: &Arc<Context>, cluster: Arc<EtcdCluster>) -> Outcome<Self> {
        Self::cached(context, cluster).await?.closer(context, (Look::Live, Reach::Known)).await
    }

    pub async fn fresh(self, context: &Context) -> Outcome<Self> {
        self.closer(context, (Look::Fresh, Reach::All)).await
    }

    fn new(
        context: &Context,
        depth: Depth,
        objects: Objects,
        memory: Arc<Memory>,
        lines: KeptOpen,
        round: &Round,
    ) -> Outcome<Self> {
        let facts = facts::gather(context, &objects, &memory, round)?;
        let mut seen = Observation::new(facts, &mut memory.clocks.lock());
        context.place_in_fleet(&objects.key, &mut seen);
        memory.prober.set_pace(plan::report::pace(&seen));
        Ok(Self { depth, lines, objects, memory, seen })
    }

    async fn closer(self, context: &Context, (look, reach): Depth) -> Outcome<Self> {
        let is_moving_back = self.seen.is_moving_back();
        let (Self { memory, lines, objects: earlier, .. }, began) = (self, Instant::now());
        let round =
            if look == Look::Fresh { memory.prober.probe(&earlier).await } else { memory.prober.latest().await };
        let (objects, reach) =
            Objects::live(&context.kubernetes, &context.caches, &earlier, reach).await?.ok_or(Failure::Stale)?;
        // The way back was chosen from the caches, which may not show yet that the deletion orphans the members.
        let waits_for_etcd = || is_moving_back && retention::waits_for_etcd(&objects);
        let is_going = (objects.cluster.metadata.deletion_timestamp.is_some() && !waits_for_etcd())
            || !context.caches.is_ours(&objects.cluster)
            || readable::problem(&*objects.cluster).is_some();
        // With the same record before and after the probe, etcd's list is neither older nor newer than the roster.
        if is_going || (look == Look::Fresh && objects.record_version() != earlier.record_version()) {
            return Err(Failure::Stale);
        }
        let sight = Self::new(context, (look, reach), objects, memory, lines, &round)?;
        if sight.has_deleted_member() && is_member_crd_going(context).await? {
            return Err(Failure::Stale);
        }
        if look == Look::Fresh && began.elapsed() > FRESH_FOR {
            return Err(anyhow!("the API server or a kubelet is too slow for a look to be acted on").into());
        }
        Ok(sight)
    }

    fn has_deleted_member(&self) -> bool {
        let is_in = |member| self.seen.entry(member).is_some_and(|entry| entry.stage != Stage::Out);
        self.seen.members.iter().any(|member| member.is_deleted() && is_in(member))
    }

    /// Plans, and plans again on a closer look for as long as the step needs one.
    pub async fn decide(
        mut self,
        context: &Context,
        planner: impl Fn(&Observation) -> Decision,
    ) -> Outcome<(Self, Decision)> {
        loop {
            let decision = planner(&self.seen);
            if let Some(hold) = decision.step.as_ref().and_then(|step| self.memory.refusals.recent(step)) {
                return Ok((self, Decision { step: None, hold: Some(hold) }));
            }
            // A member that is deleted along with its CRD gets no successor, and only a live look checks for that.
            let least = if self.has_deleted_member() { Look::Live } else { Look::Cached };
            let (look, reach) = self.depth;
            match decision.step.as_ref().map(|step| (step.look().max(least).max(look), step.reach().max(reach))) {
                Some(needed) if needed != self.depth => self = Box::pin(self.closer(context, needed)).await?,
                _ => return Ok((self, decision)),
            }
        }
    }
}

pub async fn is_member_crd_going(context: &Context) -> Outcome<bool> {
    match context.kubernetes.get_metadata::<CustomResourceDefinition>(None, EtcdMember::crd_name()).await? {
        Some(crd) => Ok(crd.deletion_timestamp.is_some()),
        None => Ok(true),
    }
}
