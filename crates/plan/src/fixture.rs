//! Clusters for table tests, built by chaining what happened to them: `voters(5).corrupt(0).down(1).after(60)`.
//!
//! A number names a member by its serial. What each member answers follows from who is alive, so a test cannot
//! describe a minority that has a leader.

mod databases;
mod faults;
mod nodes;
mod play;
pub mod source;
mod versions;

use std::{collections::BTreeSet, time::Duration};

use api::{Maintenance, Medium, SelfHeal, Span, Version, names};
use jiff::Timestamp;

use crate::{
    Answer, Budget, Clocks, ClusterId, Container, Entry, Facts, Listed, Member, MemberId, Node, Object, Observation,
    PeerUrls, Pod, Record, Stage, Status, Template, Ticket, Volume, Wish, brakes::Brakes, budget, cluster, member,
    placement::Spreading, recovery,
};

const CLUSTER_ID: ClusterId = ClusterId(0xc1);
const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Cluster {
    pub facts: Facts,
    /// etcd's true membership.
    pub listed: Vec<Listed>,
    id: ClusterId,
    leader: MemberId,
    /// The Pod that the spec asks for.
    wanted: Template,
    /// Members that vote as they should, and that the operator cannot reach.
    hidden: BTreeSet<String>,
    clocks: Clocks,
    pods_made: u32,
    /// Empty unless a test lays out the nodes. Each member then has one of its own.
    layout: nodes::Layout,
    /// Absent unless the test is about versions.
    versions: Option<versions::Versions>,
    databases: databases::Databases,
    /// Of each member of the etcd that is moved in, by its serial.
    source: Vec<source::Health>,
}

pub fn name(serial: u32) -> String {
    names::member("demo", serial)
}

fn id(member: &str) -> MemberId {
    MemberId(0x100 + u64::from(names::serial("demo", member).unwrap()))
}

/// An EtcdCluster that was created a moment ago, and nothing else.
pub fn unformed(replicas: usize) -> Cluster {
    let now = Timestamp::constant(1_800_000_000, 0);
    let wish = Wish {
        name: "demo".into(),
        created_at: now,
        generation: 1,
        replicas,
        version: Version::default(),
        flag_obstacle: None,
        snapshot_count: 0,
        medium: Medium::Pvc,
        storage_class: None,
        self_heal: SelfHeal::default(),
        maintenance: Maintenance { hash_check_interval: Span::from_secs(0), ..Maintenance::default() },
        quota: 2 << 30,
        quota_follows_size: true,
        spreading: Spreading { enabled: true, after: Duration::from_secs(60), by_zone: true },
        suspend: false,
        restore: None,
        join: None,
        deleting: false,
        recoveries: Vec::new(),
        brakes: Brakes::default(),
        peer_urls: PeerUrls { tls: true, domain: "demo-peers.shop.svc".into() },
        founding_digest: "first".into(),
        reported_cluster_id: None,
        reports_foreign_members: false,
    };
    Cluster {
        facts: Facts {
            now,
            wish,
            record: None,
            members: Vec::new(),
            budget: None,
            upkeep: Default::default(),
            source: Default::default(),
        },
        listed: Vec::new(),
        id: CLUSTER_ID,
        leader: id("demo-0"),
        wanted: Template::default(),
        hidden: BTreeSet::new(),
        clocks: Clocks::default(),
        pods_made: 0,
        layout: nodes::Layout::default(),
        versions: None,
        databases: Default::default(),
        source: Vec::new(),
    }
}

/// A PVC cluster that has been healthy for an hour, with a node for each member, led by demo-0.
pub fn voters(count: u32) -> Cluster {
    let mut cluster = unformed(count as usize);
    cluster.facts.record =
        Some(Record { cluster_id: Some(CLUSTER_ID), version: Some(Version::default()), ..Record::blank(true) });
    for serial in 0..count {
        cluster = cluster.learner().list(serial, |it| it.learner = false).pod(serial, |pod| pod.serving = Some(0));
    }
    cluster.facts.now += HOUR;
    cluster
}

/// Edits.
impl Cluster {
    pub fn wish(mut self, edit: impl FnOnce(&mut Wish)) -> Self {
        edit(&mut self.facts.wish);
        self
    }

    pub fn record(mut self, edit: impl FnOnce(&mut Record)) -> Self {
        edit(self.facts.record.as_mut().unwrap());
        self
    }

    pub fn member(mut self, serial: u32, edit: impl FnOnce(&mut Member)) -> Self {
        edit(self.named(&name(serial)));
        self
    }

    pub fn object(self, serial: u32, edit: impl FnOnce(&mut Object)) -> Self {
        self.member(serial, |member| edit(member.object.as_mut().unwrap()))
    }

    pub fn pod(self, serial: u32, edit: impl FnOnce(&mut Pod)) -> Self {
        self.member(serial, |member| edit(member.pod.as_mut().unwrap()))
    }

    pub fn volume(self, serial: u32, edit: impl FnOnce(&mut Volume)) -> Self {
        self.member(serial, |member| edit(member.volume.as_mut().unwrap()))
    }

    pub fn node(self, serial: u32, edit: impl FnOnce(&mut Node)) -> Self {
        self.member(serial, |member| edit(member.node.as_mut().unwrap()))
    }

    pub fn status(self, serial: u32, edit: impl FnOnce(&mut Status)) -> Self {
        self.member(serial, |member| edit(member.answer.as_mut().unwrap().status.as_mut().unwrap()))
    }

    pub fn list(mut self, serial: u32, edit: impl FnOnce(&mut Listed)) -> Self {
        edit(self.listed.iter_mut().find(|it| it.id == id(&name(serial))).unwrap());
        self
    }

    /// Unless this is called, the budget is always up to date.
    pub fn budget(mut self, edit: impl FnOnce(&mut Budget)) -> Self {
        self.facts.budget = self.seen().budget;
        edit(self.facts.budget.as_mut().unwrap());
        self
    }

    /// The operator sees things as they are, and then this many seconds pass.
    pub fn after(mut self, seconds: u64) -> Self {
        Observation::new(self.gather(), &mut self.clocks);
        self.facts.now += Duration::from_secs(seconds);
        self
    }

    pub fn with_new_operator(self) -> Self {
        Self { clocks: Clocks::default(), ..self }
    }

    pub fn led_by(self, serial: u32) -> Self {
        Self { leader: id(&name(serial)), ..self }
    }
}

/// What users do.
impl Cluster {
    pub fn on(mut self, medium: Medium) -> Self {
        self.facts.wish.medium = medium;
        for member in self.facts.members.iter_mut().filter(|_| medium == Medium::Memory) {
            member.volume = None;
            self.facts.record.as_mut().unwrap().edit(&member.name, |entry| {
                (entry.medium, entry.pod_uid) = (medium, member.pod.as_ref().map(|pod| pod.uid.clone()));
            });
        }
        self
    }

    pub fn in_memory(self) -> Self {
        self.on(Medium::Memory)
    }

    pub fn scaled_to(self, replicas: usize) -> Self {
        self.wish(|wish| (wish.replicas, wish.generation) = (replicas, wish.generation + 1))
    }

    pub fn self_heal_off(self) -> Self {
        self.wish(|wish| wish.self_heal.enabled = false)
    }

    /// An edit that takes a new Pod.
    pub fn new_flags(self) -> Self {
        self.edited(|template| template.fixed += 1)
    }

    /// An edit that Kubernetes can make to a running Pod.
    pub fn new_limits(self) -> Self {
        self.edited(|template| template.resources += 1)
    }

    fn edited(mut self, edit: impl FnOnce(&mut Template)) -> Self {
        edit(&mut self.wanted);
        self.wish(|wish| {
            wish.generation += 1;
            wish.founding_digest.push('+');
        })
    }

    pub fn deleted(self, serial: u32) -> Self {
        self.object(serial, |object| object.deleting = true)
    }

    pub fn paused(self, serial: u32) -> Self {
        self.object(serial, |object| object.paused = true)
    }

    pub fn without_record(mut self) -> Self {
        self.facts.record = None;
        self
    }

    /// The EtcdCluster was deleted under `whenDeleted: Retain`, and created again.
    pub fn recreated(mut self) -> Self {
        for member in &mut self.facts.members {
            (member.object, member.pod, member.answer) = (None, None, None);
        }
        self.record(|record| record.retired = true)
    }
}

/// Members on their way in. Each takes the next serial.
impl Cluster {
    /// Its Pod is scheduled, published and held.
    pub fn joiner(mut self) -> Self {
        let record = self.facts.record.as_mut().unwrap();
        let joiner = name(record.next_serial);
        record.next_serial += 1;
        record.roster.push(Entry::new(joiner.clone(), Stage::Joiner, Medium::Pvc, None));
        self.named(&joiner).object = Some(Object { owned: true, ..Object::default() });
        self.named(&joiner).volume = Some(Volume::default());
        self.create_pod(&joiner);
        self
    }

    /// It has caught up, and its ticket is revoked.
    pub fn learner(self) -> Self {
        let mut cluster = self.joiner();
        let entry = cluster.facts.record.as_mut().unwrap().roster.last_mut().unwrap();
        (entry.stage, entry.id) = (Stage::Revoked, Some(id(&entry.name)));
        let learner = entry.name.clone();
        cluster.enlist(&learner, true);
        cluster.give_ticket(&learner, Ticket::revoked(&cluster.facts.wish.peer_urls, &learner));
        cluster
    }
}

/// What the operator makes of it.
impl Cluster {
    pub fn seen(&self) -> Observation {
        let mut seen = Observation::new(self.gather(), &mut self.clocks.clone());
        let counted = seen.members.iter().filter(|it| it.live_pod().is_some_and(|pod| pod.ready)).count();
        let min_available = budget::min_available(&seen);
        seen.budget.get_or_insert(Budget { min_available, counted: Some(counted), evicting: Vec::new() });
        seen
    }

    pub fn cluster_says(&self) -> String {
        cluster::next(&self.seen()).to_string()
    }

    pub fn member_says(&self, serial: u32) -> String {
        member::next(&self.seen(), &name(serial)).to_string()
    }

    /// The voters that take part in raft, whether or not the operator can tell.
    pub fn live_voters(&self) -> Vec<MemberId> {
        let is_live = |member: &&Member| {
            self.hidden.contains(&member.name)
                || (member.has_leader() == Some(true) && member.status().is_none_or(|it| it.cluster_id == self.id))
        };
        let live = self.facts.members.iter().filter(is_live).map(|member| id(&member.name));
        let source = self.source_members().filter(|(.., health)| *health != source::Health::Dead);
        let live = live.chain(source.map(|(_, listed, _)| listed.id));
        live.filter(|id| self.listed.iter().any(|it| it.id == *id && !it.learner)).collect()
    }

    pub fn has_quorum(&self) -> bool {
        2 * self.live_voters().len() > self.listed.iter().filter(|it| !it.learner).count()
    }

    pub fn lists(&self, member: &str) -> bool {
        self.listed.iter().any(|it| it.id == id(member))
    }

    pub fn gather(&self) -> Facts {
        let live = self.live_voters();
        let leader = live.iter().find(|id| **id == self.leader).or(live.first()).filter(|_| self.has_quorum());
        let mut facts = self.facts.clone();
        for member in &mut facts.members {
            member.wanted = self.wanted();
            self.layout.describe(member);
            let status = member.answer.as_mut().and_then(|answer| answer.status.as_mut());
            let mut probe_passes = self.hidden.contains(&member.name) && leader.is_some();
            if let Some(status) = status {
                if status.cluster_id == self.id {
                    status.learner = self.listed.iter().any(|it| it.id == status.member_id && it.learner);
                    status.leader = status.leader.and(leader.copied());
                    status.in_step &= status.leader.is_some();
                    status.listed = (status.in_step && !status.learner).then(|| self.listed.clone());
                }
                probe_passes = status.in_step;
            }
            let Some(pod) = &mut member.pod else { continue };
            if let Container::Running { ready, .. } = &mut pod.container {
                *ready = probe_passes;
            }
            pod.ready = pod.probe_passes() && pod.serving.is_some() && pod.unready_sidecar.is_none();
        }
        self.show_versions(&mut facts);
        self.show_databases(&mut facts);
        self.show_source(&mut facts, leader.copied());
        facts
    }

    fn named(&mut self, name: &str) -> &mut Member {
        let members = &mut self.facts.members;
        let index = members.iter().position(|member| member.name == name).unwrap_or_else(|| {
            members.push(Member { name: name.into(), ..Member::default() });
            members.len() - 1
        });
        &mut members[index]
    }

    fn enlist(&mut self, member: &str, learner: bool) {
        let peer_urls = vec![self.facts.wish.peer_urls.of(member)];
        self.listed.push(Listed { id: id(member), peer_urls, started: false, learner });
    }

    fn seeding(&self, seed: &str) -> Option<&recovery::Seeding> {
        self.facts.record.as_ref()?.seeding.as_ref().filter(|seeding| seeding.member == seed)
    }

    fn create_pod(&mut self, name: &str) {
        self.pods_made += 1;
        let restores = self.seeding(name).is_some_and(|seeding| seeding.restored.is_none());
        let pod = Pod {
            uid: format!("pod-{}", self.pods_made),
            template: if restores { Template { fixed: u64::MAX, ..self.wanted() } } else { self.wanted() },
            ticket: None,
            published: true,
            taken_up: true,
            returned: false,
            terminating: None,
            failed: false,
            pending: false,
            unready_sidecar: None,
            ready: false,
            serving: None,
            restoring: restores.then_some(recovery::Restoring::Running),
            container: Container::Held,
            restarts: 0,
            exit: None,
        };
        let quota = self.facts.wish.quota;
        let member = self.named(name);
        (member.pod, member.quota) = (Some(pod), Some(quota));
        member.node.get_or_insert(Node { name: format!("node-of-{name}"), ..Node::default() });
        self.schedule(name);
    }

    fn give_ticket(&mut self, name: &str, ticket: Ticket) {
        let pod = self.named(name).pod.as_mut().unwrap();
        pod.ticket = Some(ticket);
        if pod.container == Container::Held {
            self.start(name);
        }
    }

    fn start(&mut self, name: &str) {
        let mut status = Status {
            cluster_id: self.id,
            member_id: id(name),
            leader: Some(self.leader),
            learner: false,
            applied: 100,
            in_step: true,
            listed: None,
            version: Version::default().to_string(),
            storage_minor: None,
            downgrade_to: None,
            db_size: 1 << 20,
            db_in_use: 1 << 19,
            revision: 0,
            alarms: Vec::new(),
        };
        if self.seeding(name).is_some() {
            let peer_urls = vec![self.facts.wish.peer_urls.of(name)];
            (status.cluster_id, status.leader) = (ClusterId(id(name).0), Some(id(name)));
            status.listed = Some(vec![Listed { id: id(name), peer_urls, started: true, learner: false }]);
        }
        let since = self.facts.now;
        let member = self.named(name);
        member.pod.as_mut().unwrap().container = Container::Running { since, ready: true };
        member.answer = Some(Answer { status: Some(status), pulse: None });
        self.listed.iter_mut().filter(|it| it.id == id(name)).for_each(|it| it.started = true);
    }
}
