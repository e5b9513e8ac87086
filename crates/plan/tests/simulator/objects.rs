//! The objects in the API server. A copy is cheap and never changes, so a cache or a look is a copy of each kind.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    rc::Rc,
};

use api::{Medium, names};
use plan::{Object, PeerUrls, Record, Template, Wish};

use crate::source::SERIALS;

pub const CLUSTER: &str = "c";

pub fn name(serial: u32) -> String {
    names::member(CLUSTER, serial)
}

pub fn serial(name: &str) -> u32 {
    names::serial(CLUSTER, name).expect("a member's name")
}

pub fn peer_url(urls: &PeerUrls, serial: u32) -> String {
    if SERIALS.contains(&serial) { format!("https://{}.source:2380", name(serial)) } else { urls.of(&name(serial)) }
}

pub fn serial_in(peer_url: &str) -> u32 {
    serial(peer_url.split(['/', '.']).nth(2).expect("a peer URL"))
}

#[derive(Clone)]
pub struct Objects {
    pub spec: Rc<Spec>,
    /// The record, with its resourceVersion.
    pub record: Rc<Option<(u64, Record)>>,
    pub members: Rc<BTreeMap<u32, Object>>,
    pub pods: Rc<BTreeMap<u32, Pod>>,
    pub volumes: Rc<BTreeMap<u32, plan::Volume>>,
    pub budget: Rc<Option<Budget>>,
    pub nodes: Rc<Vec<plan::Node>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Spec,
    Record,
    Members,
    Pods,
    Volumes,
    Budget,
    Nodes,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Spec, Self::Record, Self::Members, Self::Pods, Self::Volumes, Self::Budget, Self::Nodes];
}

#[derive(Clone)]
pub struct Spec {
    pub wish: Wish,
    pub template: Template,
    /// The serials of the members that the source's endpoints lead to.
    pub source: Range<u32>,
}

impl Spec {
    pub fn retires_source(&self) -> bool {
        self.wish.join.as_ref().is_some_and(|terms| terms.join.retire_source)
    }
}

#[derive(Clone)]
pub struct Pod {
    pub version: u64,
    pub medium: Medium,
    /// Its `--initial-cluster-token`.
    pub token: String,
    /// What its init containers restore, and under which token.
    pub restores: Option<(plan::recovery::Source, String)>,
    /// It has lost the label by which the Services and the operator select it.
    pub is_fenced: bool,
    pub node: Option<usize>,
    pub placement: plan::placement::Placement,
    pub state: plan::Pod,
}

#[derive(Clone, Default, PartialEq)]
pub struct Budget {
    pub min_available: usize,
    /// The status is of the present spec.
    pub observed: bool,
    pub desired: usize,
    /// The Pods behind `currentHealthy`.
    pub counted: Vec<u32>,
    pub allowed: usize,
    pub evicting: Vec<u32>,
}

impl Objects {
    /// Takes one kind from `source`, and says whether that was news.
    pub fn copy(&mut self, kind: Kind, source: &Self) -> bool {
        fn take<T>(own: &mut Rc<T>, theirs: &Rc<T>) -> bool {
            !Rc::ptr_eq(&std::mem::replace(own, Rc::clone(theirs)), theirs)
        }
        match kind {
            Kind::Spec => take(&mut self.spec, &source.spec),
            Kind::Record => take(&mut self.record, &source.record),
            Kind::Members => take(&mut self.members, &source.members),
            Kind::Pods => take(&mut self.pods, &source.pods),
            Kind::Volumes => take(&mut self.volumes, &source.volumes),
            Kind::Budget => take(&mut self.budget, &source.budget),
            Kind::Nodes => take(&mut self.nodes, &source.nodes),
        }
    }

    /// The members that have an EtcdMember, a Pod or a volume.
    pub fn serials(&self) -> BTreeSet<u32> {
        self.members.keys().chain(self.pods.keys()).chain(self.volumes.keys()).copied().collect()
    }

    pub fn keep_only(&mut self, serials: &BTreeSet<u32>) {
        if !self.serials().is_subset(serials) {
            Rc::make_mut(&mut self.members).retain(|serial, _| serials.contains(serial));
            Rc::make_mut(&mut self.pods).retain(|serial, _| serials.contains(serial));
            Rc::make_mut(&mut self.volumes).retain(|serial, _| serials.contains(serial));
        }
    }

    pub fn record(&self) -> Option<&Record> {
        self.record.as_ref().as_ref().map(|(_, record)| record)
    }

    pub fn record_version(&self) -> Option<u64> {
        self.record.as_ref().as_ref().map(|(version, _)| *version)
    }

    pub fn edit_pod(&mut self, serial: u32, edit: impl FnOnce(&mut Pod)) {
        if let Some(pod) = Rc::make_mut(&mut self.pods).get_mut(&serial) {
            pod.version += 1;
            edit(pod);
        }
    }

    pub fn edit_member(&mut self, serial: u32, edit: impl FnOnce(&mut Object)) {
        Rc::make_mut(&mut self.members).get_mut(&serial).map(edit);
    }

    pub fn edit_volume(&mut self, serial: u32, edit: impl FnOnce(&mut plan::Volume)) {
        Rc::make_mut(&mut self.volumes).get_mut(&serial).map(edit);
    }

    pub fn edit_spec(&mut self, edit: impl FnOnce(&mut Spec)) {
        let spec = Rc::make_mut(&mut self.spec);
        edit(spec);
        spec.wish.generation += 1;
        spec.wish.join.iter_mut().for_each(|terms| terms.replicas = spec.wish.replicas);
        spec.wish.founding_digest = format!("{:?}", (spec.wish.replicas, spec.wish.medium, spec.template));
    }
}
