//! One look at one cluster from outside the operator, made by the code that makes the operator's own. It changes nothing.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use api::{EtcdMember, Reason, names};
use clap::{Args, Command, FromArgMatches};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt};
use plan::{Clocks, Hold, Observation};

use crate::{
    conditions,
    context::{Context, Memory},
    kubernetes::Failure,
    look::facts,
    member::template::{self, Blueprint},
    probe::Round,
    settings::Settings,
    watch::{self, Key, once::Once, readable},
};
pub use crate::{
    leader::NAME as LEASE,
    look::{Objects, pod::etcd_status},
    member::pod::PREFLIGHT,
    owned::selector_text,
    probe::{Detour, Ports},
    watch::once::plainly,
};

/// A running etcd that no EtcdCluster has joined yet.
pub mod source {
    pub use crate::{
        pki::certificate_flaws,
        source::{Dial, Place, inspect},
    };
}

/// Without any of these, a member would look as if it had lost something.
const ESSENTIAL: [&str; 5] = ["EtcdCluster", "EtcdMember", "Pod", "PersistentVolumeClaim", "ConfigMap"];

/// What Kubernetes holds of a cluster.
pub struct Inventory {
    context: Context,
    pub objects: Objects,
    /// What keeps the operator from looking at the cluster at all.
    pub problem: Option<Hold>,
    /// The kinds that could not be read, and why.
    pub unread: Vec<(String, anyhow::Error)>,
}

/// An [`Inventory`], and what the members answered.
pub struct Survey {
    context: Arc<Context>,
    memory: Arc<Memory>,
    round: Arc<Round>,
    /// The time of every observation, so that two of them differ only in what was edited.
    probed_at: Timestamp,
    /// Nodes could be read.
    pub has_nodes: bool,
    pub objects: Objects,
}

impl Inventory {
    /// The default namespace of `client` is taken for the operator's.
    pub async fn read(client: &Client, namespace: &str, name: &str) -> Result<Self> {
        let key = Key { namespace: namespace.into(), name: name.into() };
        let once = Arc::new(Once { client: client.clone(), key, unread: Default::default() });
        let watches = watch::fill(client, client.default_namespace(), Some(once.clone()));
        watches.tasks.join_all().await;
        let mut unread = std::mem::take(&mut *once.unread.lock());
        if let Some(index) = ESSENTIAL.iter().find_map(|kind| unread.iter().position(|(it, _)| it == kind)) {
            return Err(unread.swap_remove(index).1);
        }
        let cluster = watches.caches.clusters.get(namespace, name);
        let cluster = cluster.with_context(|| format!("there is no EtcdCluster {name} in namespace {namespace}"))?;
        let mut problem = readable::problem(&*cluster).map(|problem| Hold::new(Reason::InvalidSpec, problem));
        let mut objects = Objects::cached(&watches.caches, cluster);
        if let Err(Failure::Refused(hold)) = objects.read_record() {
            (problem, objects.record) = (problem.or(Some(hold)), None);
        }
        let context = Context::new(client.clone(), likely_settings(&objects)?, watches.caches, watches.waker);
        Ok(Self { context, objects, problem, unread })
    }

    /// Asks the members that `detour` leads to.
    pub async fn probe(mut self, detour: Detour) -> Survey {
        self.context.detour = Some(Arc::new(detour));
        let (context, objects) = (Arc::new(self.context), self.objects);
        let memory = context.memory(&objects.cluster);
        let round = memory.prober.probe(&objects).await;
        let has_nodes = self.unread.iter().all(|(kind, _)| kind != "Node");
        Survey { context, memory, round, probed_at: Timestamp::now(), has_nodes, objects }
    }
}

impl Survey {
    /// Asks the members again, on the connections that are open by now.
    pub async fn probe_again(&mut self) {
        self.round = self.memory.prober.probe(&self.objects).await;
    }

    /// No symptom has lasted for any time in it.
    pub fn observe(&self) -> Result<Observation> {
        self.observe_objects(&self.objects)
    }

    /// The observation that there would be with `edited` in place of the EtcdMember of its name.
    pub fn observe_with(&self, mut edited: EtcdMember) -> Result<Observation> {
        let mut objects = self.objects.clone();
        *edited.metadata.generation.get_or_insert_default() += 1;
        objects.members.retain(|member| member.metadata.name != edited.metadata.name);
        objects.members.push(Arc::new(edited));
        self.observe_objects(&objects)
    }

    fn observe_objects(&self, objects: &Objects) -> Result<Observation> {
        let mut facts = facts::gather(&self.context, objects, &self.memory, &self.round)?;
        facts.now = self.probed_at;
        facts.wish.brakes.stop = facts.wish.brakes.stop.take().or_else(|| reported_stop(objects));
        // A Node that may not be read is not a deleted one.
        for node in facts.members.iter_mut().filter_map(|member| member.node.as_mut()).filter(|_| !self.has_nodes) {
            *node = plan::Node { name: node.name.clone(), ..Default::default() };
        }
        Ok(Observation::new(facts, &mut Clocks::default()))
    }

    /// The connection on which `member` was asked.
    pub fn connection(&self, member: &str) -> Result<etcd::Connection> {
        self.memory.prober.connection(member)
    }
}

/// The brakes may not be ours to read, or be in another namespace than we were told.
fn reported_stop(objects: &Objects) -> Option<Hold> {
    let said = conditions::find(&objects.cluster.status.as_ref()?.conditions, api::condition::PROGRESSING)?;
    let reason =
        [Reason::DisruptionsStopped, Reason::BrakesUnreadable].into_iter().find(|it| it.as_str() == said.reason)?;
    Some(Hold::new(reason, plan::report::without_runbook(&said.message)))
}

/// The operator's mirror and pull Secrets are part of every Pod's template, and its flags may not be ours to read. So
/// these are the settings, of those that the Pods suggest, by which the fewest Pods are outdated.
fn likely_settings(objects: &Objects) -> Result<Settings> {
    let matches = Settings::augment_args(Command::new(names::MANAGER)).try_get_matches_from([names::MANAGER])?;
    let defaults = Settings::from_arg_matches(&matches)?;
    let record = objects.read_record()?;
    let misses = |settings: &Settings| -> usize {
        let of_pod = |pod: &Arc<Pod>| {
            let wanted = Blueprint::new(settings, objects, record.as_ref(), &pod.name_any()).template();
            let has = template::of_pod(pod);
            usize::from(wanted.fixed != has.fixed) + usize::from(wanted.image != has.image)
        };
        objects.pods.iter().map(of_pod).sum()
    };
    let mut candidates = vec![defaults.clone()];
    for spec in objects.pods.iter().filter_map(|pod| pod.spec.as_ref()) {
        let image = spec.containers.iter().find(|it| it.name == names::CONTAINER).and_then(|it| it.image.as_deref());
        let own = image.and_then(|image| Some(image.split('@').next()?.rsplit_once(':')?.0));
        let secrets = Vec::from_iter(spec.image_pull_secrets.iter().flatten().map(|secret| secret.name.clone()));
        for repository in own.into_iter().chain([defaults.image_repository.as_str()]) {
            for image_pull_secrets in [Vec::new(), secrets.clone()] {
                candidates.push(Settings {
                    image_repository: repository.into(),
                    image_pull_secrets,
                    ..defaults.clone()
                });
            }
        }
    }
    Ok(candidates.into_iter().min_by_key(misses).unwrap_or(defaults))
}
