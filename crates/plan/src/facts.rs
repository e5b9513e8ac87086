//! What a shell gathers from Kubernetes and etcd, as plain values with no judgement in them.

use std::time::Duration;

use api::{Maintenance, Medium, Reason, Restore, SelfHeal, Version};
use jiff::Timestamp;

use crate::{
    ClusterId, DefragOutcome, MemberId, PeerUrls, Record, Ticket,
    brakes::Brakes,
    foreign,
    last_words::Words,
    maintenance::{Alarm, Upkeep},
    placement, recovery,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    pub now: Timestamp,
    pub wish: Wish,
    pub record: Option<Record>,
    /// One for each name that is in the roster or on any object of the cluster.
    pub members: Vec<Member>,
    pub budget: Option<Budget>,
    pub upkeep: Upkeep,
    /// What the etcd that is being moved in said to the latest probe.
    pub source: foreign::Sounding,
}

/// What the EtcdCluster asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Wish {
    pub name: String,
    pub created_at: Timestamp,
    pub generation: i64,
    pub replicas: usize,
    pub version: Version,
    /// A flag or variable of the spec that its version cannot follow, and the fix.
    pub flag_obstacle: Option<String>,
    /// 0 unless the spec sets one.
    pub snapshot_count: u64,
    pub medium: Medium,
    pub storage_class: Option<String>,
    pub self_heal: SelfHeal,
    pub maintenance: Maintenance,
    /// In bytes, for a member whose volume has the spec's size.
    pub quota: u64,
    /// The spec names no quota of its own.
    pub quota_follows_size: bool,
    pub spreading: placement::Spreading,
    pub suspend: bool,
    /// The snapshot to found the cluster on.
    pub restore: Option<Restore>,
    /// The running etcd to move in.
    pub join: Option<foreign::Terms>,
    /// The EtcdCluster is being deleted.
    pub deleting: bool,
    /// The EtcdRecoveries that have not finished, oldest first, without the dry runs.
    pub recoveries: Vec<recovery::Request>,
    pub brakes: Brakes,
    /// With the scheme that a new member gets: the record's, once the cluster has formed.
    pub peer_urls: PeerUrls,
    /// A digest of all in the spec that founders are made from.
    pub founding_digest: String,
    /// The cluster ID in the status. It can only ever stop a formation.
    pub reported_cluster_id: Option<ClusterId>,
    /// The status has foreign members. It can only ever spare those, while the record is lost.
    pub reports_foreign_members: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub name: String,
    pub object: Option<Object>,
    /// The Pod that the present spec would give it.
    pub wanted: Template,
    pub pod: Option<Pod>,
    pub volume: Option<Volume>,
    /// The node that its Pod is on or, with no scheduled Pod, the one that it last ran on.
    pub node: Option<Node>,
    pub places: placement::Places,
    /// What the present run of its container said to the latest probe, if it was asked.
    pub answer: Option<Answer>,
    /// Its log shows that it cannot look up its peers.
    pub lookups_fail: bool,
    /// The bytes that its PVC or its tmpfs holds.
    pub capacity: Option<u64>,
    /// The bytes at which the etcd in its Pod raises NOSPACE.
    pub quota: Option<u64>,
    /// The latest defragmentation that this run of the operator has asked of it.
    pub defrag_call: Option<DefragCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DefragCall {
    /// That of the [`crate::Defrag`] for which it was made.
    pub started_at: Timestamp,
    /// Absent until it has returned.
    pub outcome: Option<DefragOutcome>,
}

/// The values of the fields in an EtcdMember's spec that each ask for one action.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Requested {
    pub restart: Option<String>,
    pub defrag: Option<String>,
    pub leader: Option<String>,
}

/// The EtcdMember.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// This EtcdCluster controls it.
    pub owned: bool,
    /// It belongs to an earlier EtcdCluster of the same name, and is on its way out.
    pub leftover: bool,
    pub deleting: bool,
    pub paused: bool,
    pub suspend: bool,
    pub remove_first: bool,
    pub requested: Requested,
    /// Its Pod was made before the restart that it asks for.
    pub awaits_restart: bool,
    /// The template, without TLS, that its status keeps for a lost Pod to come back with.
    pub last_good: Option<Template>,
    /// The restarts of its present Pod that no longer count.
    pub forgiven_restarts: u32,
}

/// Digests of a Pod's spec, split by what Kubernetes can change in a running Pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Template {
    pub fixed: u64,
    pub image: u64,
    pub resources: u64,
    /// Of its [`crate::tls::Setup`].
    pub tls: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub uid: String,
    pub template: Template,
    pub ticket: Option<Ticket>,
    /// Its address is in the peer Service's endpoints, so DNS knows its name.
    pub published: bool,
    /// A kubelet has begun its first pass over the Pod, and will see no change to it before the second.
    pub taken_up: bool,
    /// The member has had a Pod before this one, at another address.
    pub returned: bool,
    /// It is being deleted, and its grace period ends at this time.
    pub terminating: Option<Timestamp>,
    /// It has ended for good, as after an eviction by the kubelet.
    pub failed: bool,
    /// Its phase is `Pending`, as it is until every container has started.
    pub pending: bool,
    /// A container beside etcd's that is not ready.
    pub unready_sidecar: Option<String>,
    /// Kubernetes counts it as ready, so it is in the client Service and in the budget.
    pub ready: bool,
    /// Its readiness gate is open, and was opened after this many deaths of the container.
    pub serving: Option<u32>,
    /// Present if it was made to restore a seed.
    pub restoring: Option<recovery::Restoring>,
    pub container: Container,
    pub restarts: u32,
    /// How the container last ended.
    pub exit: Option<Exit>,
}

/// The etcd container, as the kubelet last reported it.
#[derive(Clone, Debug, PartialEq)]
pub enum Container {
    Creating,
    /// Scheduled, pulled, and waiting for its ticket.
    Held,
    /// Kubernetes cannot start it, for this reason and in these words.
    Blocked(Reason, String),
    Running {
        since: Timestamp,
        ready: bool,
    },
    Exited,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub code: i32,
    pub out_of_memory: bool,
    pub ran_for: Duration,
    pub words: Option<Words>,
    /// The telling lines of its log.
    pub log: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volume {
    pub uid: String,
    pub class: Option<String>,
    /// It is being deleted, or the garbage collector is about to.
    pub terminating: bool,
    pub lost: bool,
    pub kept: bool,
    /// It is kept for one of [`Self::IRREPLACEABLE`], and only the user may delete it.
    pub irreplaceable: bool,
    pub growth: Growth,
}

impl Volume {
    /// A volume that is kept for one of these causes may hold writes that no member has.
    pub const IRREPLACEABLE: [Reason; 2] = [Reason::Recovered, Reason::RemovedFromEtcd];
}

/// How a volume stands to the spec's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Growth {
    #[default]
    NotNeeded,
    /// Its claim has yet to ask for that size.
    Due,
    /// It is too small, and cannot be expanded.
    Impossible,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    /// It is not Ready, or no longer exists.
    pub lost: bool,
    /// It is cordoned or doomed, or has a taint that keeps the member's next Pod off it.
    pub closed: bool,
    /// An autoscaler has begun to take it away, or it is being deleted.
    pub doomed: bool,
    pub zone: Option<String>,
    pub hold_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// What it said on the client port. A member says nothing there until it has applied its own announcement: never
    /// without quorum, and only after a timeout of seven seconds if a snapshot swallowed the announcement.
    pub status: Option<Status>,
    /// What it said on the metrics port. Asked only of a member that is not in step.
    pub pulse: Option<Pulse>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub cluster_id: ClusterId,
    pub member_id: MemberId,
    pub leader: Option<MemberId>,
    pub learner: bool,
    pub applied: u64,
    /// It just served a linearizable read: it reaches a leader with quorum, and has applied all that was committed.
    pub in_step: bool,
    /// The members that it listed after that read. Learners list none.
    pub listed: Option<Vec<Listed>>,
    pub version: String,
    /// The minor version of its data's format. 3.5 reports neither this nor a downgrade.
    pub storage_minor: Option<u32>,
    /// The minor version to which a downgrade is enabled.
    pub downgrade_to: Option<u32>,
    pub db_size: u64,
    /// The part of that which a defragmentation would keep.
    pub db_in_use: u64,
    pub revision: i64,
    pub alarms: Vec<Alarm>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pulse {
    /// No reply in time. The kernel accepts connections for a frozen process, so this is what one looks like.
    Silent,
    /// The port is closed. etcd opens it only after it has loaded its database.
    Closed,
    Alive(Vitals),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vitals {
    pub member_id: Option<MemberId>,
    pub has_leader: Option<bool>,
    pub applied: u64,
    pub defragmenting: bool,
    pub receiving_snapshot: bool,
    /// It just served a linearizable read on this port. Asked only of a joiner that has just started, or takes no login.
    pub in_step: bool,
    /// Its client port is open, and tells nothing without a login, which a learner does not take.
    pub takes_no_login: bool,
}

/// A member in etcd's own list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub id: MemberId,
    pub peer_urls: Vec<String>,
    pub started: bool,
    pub learner: bool,
}

/// The PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Budget {
    pub min_available: usize,
    /// The ready Pods that its status counts, if that status is of the present spec.
    pub counted: Option<usize>,
    /// Pods whose eviction has been granted.
    pub evicting: Vec<String>,
}

impl Listed {
    /// The name that its peer URL gives it, if that URL is one of ours.
    pub fn name(&self, urls: &PeerUrls) -> Option<&str> {
        self.peer_urls.iter().find_map(|url| urls.member(url))
    }

    pub fn is_https(&self) -> bool {
        self.peer_urls.iter().any(|url| url.starts_with("https://"))
    }
}

impl Pod {
    /// How often the container has ended. This names a run, even before the kubelet reports that the run began.
    pub fn deaths(&self) -> u32 {
        let between_runs = self.exit.is_some() && !matches!(self.container, Container::Running { .. });
        self.restarts + u32::from(between_runs)
    }

    pub fn is_going(&self) -> bool {
        self.terminating.is_some() || self.failed
    }

    /// The kubelet has reported that etcd started.
    pub fn has_started(&self) -> bool {
        matches!(self.container, Container::Running { .. } | Container::Exited)
    }

    /// Kubernetes evicts a Pod that it takes for pending without asking the budget.
    pub fn is_budgeted(&self) -> bool {
        self.has_started() && !self.pending
    }

    /// The kubelet's probe passes.
    pub fn probe_passes(&self) -> bool {
        matches!(self.container, Container::Running { ready: true, .. })
    }
}

impl Member {
    /// Its Pod can be evicted past the budget. A kubelet that is away will report nothing, and will stop no Pod either.
    pub fn is_exposed(&self) -> bool {
        !self.node_is_lost() && self.live_pod().is_some_and(|pod| !pod.is_budgeted())
    }

    /// The container that keeps a working etcd out of the client Service.
    pub fn kept_out_by(&self) -> Option<&str> {
        self.live_pod().filter(|pod| pod.probe_passes())?.unready_sidecar.as_deref()
    }

    pub fn status(&self) -> Option<&Status> {
        self.answer.as_ref()?.status.as_ref()
    }

    pub fn pulse(&self) -> Option<&Pulse> {
        self.answer.as_ref()?.pulse.as_ref()
    }

    pub fn vitals(&self) -> Option<&Vitals> {
        match self.pulse()? {
            Pulse::Alive(vitals) => Some(vitals),
            Pulse::Silent | Pulse::Closed => None,
        }
    }

    /// A process answered at its address, on either port.
    pub fn answers(&self) -> bool {
        self.status().is_some() || self.vitals().is_some()
    }

    pub fn has_leader(&self) -> Option<bool> {
        self.status().map(|status| status.leader.is_some()).or_else(|| self.vitals()?.has_leader)
    }

    pub fn applied(&self) -> Option<u64> {
        self.status().map(|status| status.applied).or_else(|| Some(self.vitals()?.applied))
    }

    /// Its Pod, unless that is terminating or has failed.
    pub fn live_pod(&self) -> Option<&Pod> {
        self.pod.as_ref().filter(|pod| !pod.is_going())
    }

    /// Its PVC, unless that is terminating or kept for inspection.
    pub fn live_volume(&self) -> Option<&Volume> {
        self.volume.as_ref().filter(|volume| !volume.terminating && !volume.kept)
    }

    pub fn is_outdated(&self) -> bool {
        self.live_pod().is_some_and(|pod| pod.template != self.wanted)
    }

    pub fn is_deleted(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object.deleting && !object.leftover)
    }

    pub fn is_suspended(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object.suspend)
    }

    pub fn requested(&self) -> Option<&Requested> {
        self.object.as_ref().map(|object| &object.requested)
    }

    pub fn node_is_lost(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.lost)
    }
}
