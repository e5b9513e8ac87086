//! One prober for each cluster. It asks every member what it knows, serves both reconcilers, and wakes them on a change.

mod ask;
mod findings;
mod lines;
mod rest;
mod vigil;

use std::{
    collections::{BTreeMap, HashMap},
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use api::names;
use ask::Standing;
pub use ask::read_status;
use etcd::Connection;
use findings::Findings;
use futures::{StreamExt, future::join_all, stream::FuturesUnordered};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, runtime::reflector::ObjectRef};
use lines::Lines;
pub use lines::MISSES_BEFORE_REDIAL;
use parking_lot::Mutex;
use plan::{
    ANNOUNCING, Answer, Container, Entry, MemberId, Pulse, Stage, Status, Vitals,
    foreign::Sounding,
    report::{Pace, two_digits},
};
pub use rest::KeptOpen;
use tokio::sync::{Notify, watch};
use vigil::Vigil;

use crate::{
    kubernetes::Kubernetes,
    look::{self, Objects},
    member::pod_tls,
    source::Sounder,
    watch::{Caches, Key, Waker, nodes},
};

/// Where one member is dialled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ports {
    pub client: SocketAddr,
    pub metrics: SocketAddr,
}

/// For a prober outside the Pods' network: the ports that lead to each Pod IP. A Pod that is not in it is not asked.
pub type Detour = HashMap<IpAddr, Ports>;

/// What one probe of all members found.
#[derive(Default)]
pub struct Round {
    /// Rounds overlap, and the one that began last is the latest.
    serial: u64,
    /// Boxed, since the map always has room for eleven.
    heard: BTreeMap<String, Box<Heard>>,
    pub source: Sounding,
}

#[derive(Clone, PartialEq)]
pub struct Heard {
    /// The Pod's UID and its container's deaths. What one run said is never taken for the next one's.
    run: (String, u32),
    address: Option<IpAddr>,
    is_https: bool,
    is_newcomer: bool,
    pub answer: Option<Answer>,
    pub findings: Findings,
}

impl Heard {
    /// All but the figures that change with every write.
    fn gist(mut self) -> Self {
        if let Some(answer) = &mut self.answer {
            answer.status.iter_mut().for_each(blur);
            if let Some(Pulse::Alive(vitals)) = &mut answer.pulse {
                vitals.applied = 0;
            }
        }
        self.findings.looked_at = None;
        self
    }

    fn is_in_step_by_its_vitals(&self) -> bool {
        let pulse = self.answer.as_ref().and_then(|answer| answer.pulse.as_ref());
        matches!(pulse, Some(Pulse::Alive(vitals)) if vitals.in_step && !vitals.takes_no_login)
    }

    /// Returns once a starting member has come a step further, and never if there is no such step to wait for.
    async fn until_further(&self) {
        let metrics = self.address.map(|address| (address, names::METRICS_PORT).into());
        match metrics.zip(self.answer.as_ref().and_then(|answer| answer.pulse.as_ref())) {
            Some((metrics, Pulse::Closed)) => etcd::until_open(metrics).await,
            Some((metrics, Pulse::Alive(vitals)))
                if self.is_newcomer && vitals.has_leader.is_some() && !vitals.in_step =>
            {
                etcd::until_in_step(metrics).await;
            }
            _ => std::future::pending().await,
        }
    }
}

impl Round {
    /// What was heard from this run of the Pod, whose own account it completes.
    pub fn explain(&self, member: &str, pod: &mut plan::Pod) -> Option<&Heard> {
        let heard = self.heard.get(member).filter(|heard| heard.run.0 == pod.uid && heard.run.1 == pod.deaths())?;
        heard.findings.complete(pod);
        Some(heard)
    }

    fn lists_as_learner(&self, id: MemberId) -> bool {
        let lists = self.heard.values().filter_map(|heard| heard.answer.as_ref()?.status.as_ref()?.listed.as_ref());
        let lists = lists.chain(self.source.heard.iter().filter_map(|status| status.listed.as_ref()));
        lists.flatten().any(|listed| listed.id == id && listed.learner)
    }

    fn gist(&self) -> (Vec<(&String, Heard)>, Sounding) {
        let mut source = self.source.clone();
        source.heard.iter_mut().for_each(blur);
        (self.heard.iter().map(|(name, heard)| (name, heard.clone().gist())).collect(), source)
    }
}

fn blur(status: &mut Status) {
    // In twentieths of the file, or in MiB: enough to notice that a compaction has freed much of it.
    status.db_in_use = status.db_size.saturating_sub(status.db_in_use) / (status.db_size / 20).max(1 << 20);
    (status.applied, status.revision, status.db_size) = (0, 0, two_digits(status.db_size));
}

pub struct Prober {
    key: Key,
    kubernetes: Kubernetes,
    caches: Arc<Caches>,
    waker: Arc<Waker>,
    bell: Arc<Notify>,
    detour: Option<Arc<Detour>>,
    pace: Mutex<Pace>,
    rounds: AtomicU64,
    latest: watch::Sender<Option<Arc<Round>>>,
    lines: Lines,
    pub source: Sounder,
    rest: rest::Rest,
    /// Over the members that have been silent and are not in step again, by the run that was.
    vigils: Mutex<HashMap<(String, u32), Vigil>>,
}

fn interval(pace: Pace) -> Duration {
    match pace {
        Pace::Racing => Duration::from_millis(400),
        Pace::Troubled => Duration::from_secs(1),
        Pace::Settling | Pace::AtRest => Duration::from_secs(3),
    }
}

impl Prober {
    pub fn new(key: Key, kubernetes: Kubernetes, caches: Arc<Caches>, waker: Arc<Waker>) -> Self {
        Self {
            bell: waker.bell(&key),
            key,
            kubernetes,
            caches,
            waker,
            detour: None,
            pace: Mutex::new(Pace::Troubled),
            rounds: AtomicU64::new(0),
            latest: watch::Sender::new(None),
            lines: Lines::default(),
            source: Sounder::default(),
            rest: Default::default(),
            vigils: Mutex::default(),
        }
    }

    pub fn by_way_of(self, detour: Option<Arc<Detour>>) -> Self {
        Self { detour, ..self }
    }

    fn ports(&self, address: IpAddr) -> Ports {
        let own =
            Ports { client: (address, names::CLIENT_PORT).into(), metrics: (address, names::METRICS_PORT).into() };
        self.detour.as_ref().and_then(|detour| detour.get(&address).copied()).unwrap_or(own)
    }

    /// Probes until the cluster is gone.
    pub async fn run(&self) {
        while let Some(cluster) = self.caches.clusters.get(&self.key.namespace, &self.key.name) {
            // Boxed, or a resting prober would keep the room for a round.
            let round = Box::pin(async { self.probe(&Objects::cached(&self.caches, cluster)).await }).await;
            let pace = *self.pace.lock();
            // The kubelet reports a start up to a second late, so a member that is due is watched for directly.
            let due = round.heard.values().filter(|_| pace == Pace::Racing);
            let mut starting: FuturesUnordered<_> = due.map(|heard| heard.until_further()).collect();
            tokio::select! {
                () = self.bell.notified() => {}
                () = self.pause(pace) => {}
                Some(()) = starting.next() => {}
            }
        }
        self.latest.send_replace(Some(Arc::default()));
        self.waker.forget_bell(&self.key);
    }

    /// Asks for a round soon.
    pub fn ring(&self) {
        self.bell.notify_one();
    }

    /// Returns once the latest round is one that began after this call did.
    pub async fn next_round(&self) {
        let (begun, mut rounds) = (self.rounds.load(Ordering::Relaxed), self.latest.subscribe());
        self.ring();
        drop(rounds.wait_for(|round| round.as_ref().is_some_and(|round| round.serial > begun)).await);
    }

    pub fn set_pace(&self, pace: Pace) {
        if interval(pace) < interval(std::mem::replace(&mut self.pace.lock(), pace)) {
            self.ring();
        }
    }

    /// Waits for the first round, so that a new operator does not report members as silent before it has asked them.
    pub async fn latest(&self) -> Arc<Round> {
        let (will_do, mut rounds) = (self.rouse(), self.latest.subscribe());
        rounds
            .wait_for(|round| round.as_ref().is_some_and(|it| will_do(it.serial)))
            .await
            .ok()
            .and_then(|round| round.clone())
            .unwrap_or_default()
    }

    /// The connection on which `member` was last asked.
    pub fn connection(&self, member: &str) -> anyhow::Result<Connection> {
        self.lines.connection(member)
    }

    /// A new round, which begins after this call does.
    pub async fn probe(&self, objects: &Objects) -> Arc<Round> {
        let serial = self.rounds.fetch_add(1, Ordering::Relaxed) + 1;
        let before = self.latest.borrow().clone().unwrap_or_default();
        let record = objects.read_record().ok().flatten();
        let entry = |pod: &Pod| record.as_ref().and_then(|it| it.entry(&pod.name_any()));
        self.lines.refresh(&self.caches, &self.key, objects);

        let pods = objects.pods.iter().filter(|pod| entry(pod).is_none_or(|it| it.stage != Stage::Out));
        let heard = pods.map(|pod| async { (pod.name_any(), self.hear(objects, pod, entry(pod), &before).await) });
        // From outside, only our own members can be reached.
        let sound = async {
            if self.detour.is_some() {
                Sounding::default()
            } else {
                self.source.sound(&self.kubernetes, &self.caches, objects, record.as_ref()).await
            }
        };
        let (heard, mut source) = tokio::join!(join_all(heard), sound);
        source.failures.extend(self.lines.refusal(&self.key.name));
        let is_ailing = |heard: &Heard| heard.answer.as_ref().is_some_and(|answer| answer.pulse.is_some());
        self.vigils.lock().retain(|run, _| heard.iter().any(|(_, heard)| heard.run == *run && is_ailing(heard)));
        let heard = heard.into_iter().map(|(name, heard)| (name, Box::new(heard))).collect();
        let round = Arc::new(Round { serial, heard, source });

        let mut has_changed = false;
        self.latest.send_if_modified(|latest| {
            let is_newer = latest.as_ref().is_none_or(|latest| latest.serial < serial);
            if is_newer {
                has_changed = latest.replace(round.clone()).is_none_or(|old| old.gist() != round.gist());
            }
            is_newer
        });
        if has_changed {
            self.waker.all_of(&self.key);
        }
        round
    }

    async fn hear(&self, objects: &Objects, raw: &Pod, entry: Option<&Entry>, before: &Round) -> Heard {
        let (name, now) = (raw.name_any(), Timestamp::now());
        let pod = look::pod::read(raw, &objects.cluster, now);
        let run = (pod.uid.clone(), pod.deaths());
        // A Pod on its way out would only make everyone wait for a deadline, and one with no ticket cannot have started.
        let may_answer = !pod.is_going() && pod.ticket.is_some() && !matches!(pod.container, Container::Blocked(..));
        let address =
            raw.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok()).filter(|_| may_answer);
        let address = address.filter(|address| self.detour.as_ref().is_none_or(|detour| detour.contains_key(address)));
        let is_learner = entry.is_some_and(|entry| {
            entry.stage == Stage::Joiner || entry.id.is_some_and(|id| before.lists_as_learner(id))
        });
        let is_settled = matches!(pod.container, Container::Running { since, .. } if now.duration_since(since).unsigned_abs() > ANNOUNCING);
        let earlier = before.heard.get(&name).map(Box::as_ref).filter(|it| it.run == run);
        let standing = match (is_settled, is_learner) {
            (false, true) => Standing::Newcomer,
            (false, false) if earlier.is_some_and(Heard::is_in_step_by_its_vitals) => Standing::Announcing,
            _ => Standing::Settled,
        };
        let is_https = pod_tls::serves_https(raw);
        let answer = match address {
            Some(address) => {
                let answer = self.lines.ask(&name, self.ports(address), is_https, standing).await;
                Some(self.with_late_reply(&run, address, answer))
            }
            None => None,
        };
        let mut findings = earlier.map(|it| it.findings.clone()).unwrap_or_default();
        let node = nodes::node_of(raw).and_then(|node| self.caches.nodes.get(&ObjectRef::new(&node)));
        if !pod.is_going() && node.is_some_and(|node| nodes::is_ready(&node)) {
            findings.update(&self.kubernetes, raw, &pod, answer.as_ref(), now).await;
        }
        Heard { run, address, is_https, is_newcomer: standing == Standing::Newcomer, answer, findings }
    }

    /// A member that is silent in this round is alive all the same if it has just replied to an earlier request.
    fn with_late_reply(&self, run: &(String, u32), address: IpAddr, mut answer: Answer) -> Answer {
        if answer.pulse == Some(Pulse::Silent) {
            let begin = || Vigil::begin(self.ports(address).metrics);
            if self.vigils.lock().entry(run.clone()).or_insert_with(begin).has_heard() {
                answer.pulse = Some(Pulse::Alive(Vitals::default()));
            }
        }
        answer
    }
}
