//! Everything but the operators: the API server's objects, and what is really going on behind them.

use std::{collections::BTreeMap, fmt, rc::Rc};

use api::{Medium, SelfHeal, Span, Version};
use fastrand::Rng;
use jiff::Timestamp;
use plan::{
    PeerUrls, Template, Wish,
    brakes::{Brakes, Slot},
    placement::Spreading,
};

use crate::{
    etcd::{Data, Process, Ring},
    kubelet::Sandbox,
    objects::{CLUSTER, Objects, Spec},
    rules::Broken,
    source::Source,
    upkeep::{self, Keyspace},
};

/// Times are in milliseconds.
pub const SECOND: i64 = 1000;
const NODES: usize = 6;

pub struct World {
    pub rng: Rng,
    pub now: i64,
    /// Counts events, so it orders them, and is a source of unique numbers.
    pub events: u64,
    /// The last event that may have changed what etcd answers.
    pub stirred_at: u64,
    pub api: Objects,
    pub bodies: BTreeMap<u32, Body>,
    pub machines: Vec<Machine>,
    pub rings: Vec<Ring>,
    pub keyspace: Keyspace,
    /// Present in a schedule that moves a running etcd in.
    pub source: Option<Source>,
    /// The ID with which the cluster was first recorded as formed, or last recovered.
    pub formed: Option<u64>,
    /// The last event by which someone other than the operator changed etcd's membership.
    pub meddled_at: u64,
    /// The last event at which the cluster was just as its spec asks.
    pub settled_at: u64,
    /// A majority is lost in this schedule, and recoveries are asked for.
    pub has_disasters: bool,
    /// A volume can be used only on the node where it was first used.
    pub local_volumes: bool,
    /// etcd is a recent patch release.
    pub recent_etcd: bool,
    /// How many Pods the nodes can hold.
    pub room: usize,
    /// The percentage of the operators' requests that get no reply.
    pub loss: u32,
    /// The percentage of their requests that take seconds to arrive.
    pub delay: u32,
    pub broken: Option<Broken>,
    pub tally: BTreeMap<&'static str, u64>,
    pub trace: Option<Vec<String>>,
}

/// What exists of a member on the nodes.
#[derive(Default)]
pub struct Body {
    pub data: Option<Data>,
    pub sandbox: Option<Sandbox>,
    pub process: Option<Process>,
    pub last_node: Option<usize>,
    /// The node that its `spec.moveToNode` names.
    pub asked_to: Option<usize>,
    /// The bytes of its database file that are not in use.
    pub free: u64,
    /// Its peer port is blocked.
    pub isolated: bool,
    /// etcd exits at each start, for no recognised cause.
    pub crashes: bool,
    /// An operator that had been paused made its PVC after it was out. Nothing in the record says whose that empty
    /// volume is, so no operator may delete it.
    pub has_stray_volume: bool,
    /// The event at which the look began that recorded it as out.
    pub found_out_at: Option<u64>,
    /// The last event by which a fault hit it.
    pub hurt_at: u64,
    /// The last event by which the operator or an eviction took it down.
    pub taken_at: u64,
    /// The last event by which its answer to a probe was lost.
    pub unheard_at: u64,
    /// The last event by which it came up.
    pub rose_at: u64,
    /// The last event before which its log grew.
    pub caught_up_at: u64,
    /// It was a member of a cluster that a recovery replaced.
    pub is_replaced: bool,
    /// It is a member of the source.
    pub is_source: bool,
    /// Until then the source does not restart it.
    pub down_until: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Machine {
    pub state: Power,
    pub since: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Power {
    #[default]
    On,
    /// Its processes run, and reach nobody.
    CutOff,
    Off,
    /// Off, and its Node is deleted.
    Gone,
}

impl World {
    pub fn new(seed: u64, traced: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let wish = Wish {
            name: CLUSTER.into(),
            created_at: Timestamp::UNIX_EPOCH,
            generation: 0,
            replicas: [1, 2, 3, 3, 3, 3, 4, 5][rng.usize(..8)],
            version: Version::default(),
            flag_obstacle: None,
            snapshot_count: 0,
            // In every other schedule a roll takes a slot, and must get it and give it back whatever goes wrong.
            brakes: Brakes {
                slot: if seed.is_multiple_of(2) { Slot::Free } else { Slot::Unlimited },
                ..Brakes::default()
            },
            medium: if rng.u8(..3) == 0 { Medium::Memory } else { Medium::Pvc },
            storage_class: None,
            self_heal: SelfHeal {
                enabled: true,
                crash_loop_restarts: 3,
                stable_after: Span::from_secs(60),
                node_lost_after: Span::from_secs(30),
                unresponsive_after: Span::from_secs(15),
                join_timeout: Span::from_secs(45),
                keep_corrupt_volumes: rng.i32(0..2),
                recover_quorum_after: None,
            },
            maintenance: upkeep::policy(),
            quota: upkeep::QUOTA,
            quota_follows_size: true,
            spreading: Spreading { enabled: rng.bool(), after: Span::from_secs(10).0, by_zone: true },
            suspend: false,
            restore: None,
            join: None,
            deleting: false,
            recoveries: Vec::new(),
            peer_urls: PeerUrls { tls: true, domain: "p".into() },
            founding_digest: String::new(),
            reported_cluster_id: None,
            reports_foreign_members: false,
        };
        let node = |index: usize| plan::Node {
            name: format!("n{index}"),
            zone: Some(format!("z{}", index % 3)),
            ..plan::Node::default()
        };
        let mut api = Objects {
            spec: Rc::new(Spec { wish, template: Template::default(), source: 0..0 }),
            record: Rc::default(),
            members: Rc::default(),
            pods: Rc::default(),
            volumes: Rc::default(),
            budget: Rc::default(),
            nodes: Rc::new((0..NODES).map(node).collect()),
        };
        api.edit_spec(|_| ());
        Self {
            now: 0,
            events: 1,
            stirred_at: 1,
            api,
            bodies: BTreeMap::new(),
            machines: vec![Machine::default(); NODES],
            rings: Vec::new(),
            keyspace: Keyspace::default(),
            source: None,
            formed: None,
            meddled_at: 0,
            settled_at: 0,
            has_disasters: false,
            local_volumes: rng.bool(),
            recent_etcd: rng.bool(),
            room: usize::MAX,
            loss: 0,
            delay: 0,
            broken: None,
            tally: BTreeMap::new(),
            trace: traced.then(Vec::new),
            rng,
        }
    }

    pub fn note(&mut self, event: fmt::Arguments) {
        self.events += 1;
        if let Some(trace) = &mut self.trace {
            trace.push(format!("{:4}.{} {event}", self.now / SECOND, self.now % SECOND / 100));
        }
    }

    /// Notes an event that a probe could notice.
    pub fn stir(&mut self, event: fmt::Arguments) {
        self.note(event);
        self.stirred_at = self.events;
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn body(&mut self, serial: u32) -> &mut Body {
        self.bodies.entry(serial).or_default()
    }

    pub fn is_reachable(&self, body: &Body) -> bool {
        body.is_source || body.sandbox.as_ref().is_some_and(|sandbox| self.machines[sandbox.node].state == Power::On)
    }
}

pub fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_millisecond(time).expect("a time within range")
}
