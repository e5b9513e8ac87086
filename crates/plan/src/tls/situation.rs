//! The facts that the TLS planner goes by.

use std::collections::{BTreeMap, BTreeSet};

use api::Tls;
use jiff::Timestamp;

use super::{Authority, Ca, Identity, Leaf, Port, Role, Setup, State, Trust, delivery::Receipt};
use crate::{Container, Hold, Member, MemberId, Observation, Stage};

#[derive(Clone, Debug)]
pub struct Situation {
    pub time: Timestamp,
    pub wish: Tls,
    pub identity: Identity,
    pub formed: bool,
    /// From the record.
    pub state: Option<State>,
    /// From the record.
    pub peer_https: bool,
    /// From the record: the peer hosts of the source, while an etcd is being moved in.
    pub guests: Option<BTreeSet<String>>,
    pub seats: Vec<Seat>,
    pub peer: Stock,
    pub client: Stock,
}

/// One member that is not out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seat {
    pub name: String,
    /// Its Pod's, if it has one that runs or may run.
    pub setup: Option<Setup>,
    /// The certificates that its Pod is known to present, by ID.
    pub presents: BTreeMap<Role, String>,
    /// It is meant to have no Pod.
    pub resting: bool,
    pub has_data: bool,
    /// It runs, and may be part of a quorum for all that we know.
    pub serving: bool,
    /// It is a healthy voter in service.
    pub ready: bool,
    pub leader: bool,
    /// If etcd lists it as a voter: its ID, and whether its peer URL is `https`.
    pub listed: Option<(MemberId, bool)>,
}

/// One port's certificates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stock {
    pub source: Source,
    /// The CAs whose keys the operator has, the newest first.
    pub signers: Vec<Authority>,
    /// Every CA that is trusted or on offer.
    pub known: Vec<Authority>,
    /// What the Secrets that Pods mount hold or, for those in `lost`, last held.
    pub held: BTreeMap<Role, Leaf>,
    /// The Secrets that are deleted or damaged.
    pub lost: Vec<Role>,
    /// The `ca.crt` of the callers' Secret or, while that is missing, of the server's.
    pub published: Trust,
}

/// Where the spec says that a port's certificates come from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    Off,
    /// The newest of the signers.
    Own,
    /// The user's Secrets or cert-manager's, vetted.
    Given(Offer),
    Unusable(Hold),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub trust: Trust,
    pub leaves: BTreeMap<Role, Leaf>,
    pub shared: bool,
}

impl Source {
    pub fn offer(&self) -> Option<&Offer> {
        if let Self::Given(offer) = self { Some(offer) } else { None }
    }

    pub fn hold(&self) -> Option<&Hold> {
        if let Self::Unusable(hold) = self { Some(hold) } else { None }
    }
}

impl Stock {
    /// The CAs that the port ends up trusting, if that is known.
    pub(super) fn offered_trust(&self) -> Option<Trust> {
        match &self.source {
            Source::Own => Some([self.signers.first()?.ca.clone()].into()),
            Source::Given(offer) => Some(offer.trust.clone()),
            Source::Off | Source::Unusable(_) => None,
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        matches!(&self.source, Source::Given(offer) if offer.shared)
    }

    /// Those of `trust` that are on their way out.
    pub(super) fn retiring<'a>(&self, trust: &'a Trust) -> Vec<&'a Ca> {
        self.offered_trust().map_or_else(Vec::new, |offered| trust.iter().filter(|ca| !offered.contains(ca)).collect())
    }
}

impl Seat {
    /// `of_pod` reads a member's Pod.
    pub fn all(seen: &Observation, of_pod: impl Fn(&str) -> Option<(Setup, Receipt)>) -> Vec<Self> {
        // While the record is lost, every Pod may be a member's.
        let is_in = |member: &&Member| match seen.entry(member) {
            Some(entry) => entry.stage != Stage::Out,
            None => !seen.recorded && member.live_pod().is_some(),
        };
        let seats = seen.members.iter().filter(is_in).map(|member| {
            // A Pod that is terminating may still run.
            let pod = member.pod.as_ref().filter(|pod| !pod.failed);
            let (setup, receipt) = pod.and_then(|_| of_pod(&member.name)).unzip();
            let runs = pod.is_some_and(|pod| matches!(pod.container, Container::Running { .. })) || member.answers();
            let voter = seen.listed(member).filter(|listed| !listed.learner);
            Self {
                name: member.name.clone(),
                setup,
                presents: receipt.unwrap_or_default().presents,
                resting: seen.is_resting(member) || seen.record.retired,
                has_data: seen.entry(member).is_some_and(|entry| entry.stage == Stage::Revoked),
                serving: runs && member.has_leader() != Some(false),
                ready: seen.is_ready(member),
                leader: seen.is_leader(member),
                listed: voter.map(|listed| (listed.id, listed.is_https())),
            }
        });
        seats.collect()
    }
}

impl Situation {
    pub fn stock(&self, port: Port) -> &Stock {
        if port == Port::Peer { &self.peer } else { &self.client }
    }

    pub fn held(&self, role: Role) -> Option<&Leaf> {
        self.stock(role.port()).held.get(&role)
    }

    pub(super) fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.seats.iter().filter_map(|seat| seat.setup.as_ref())
    }

    pub(super) fn is_in_use(&self, port: Port) -> bool {
        self.setups().any(|setup| setup.uses(port))
    }

    /// The members that are not known to present the certificates that their Secrets hold.
    pub(super) fn behind(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| {
            let used = Port::ALL.into_iter().filter(|port| seat.setup.as_ref().is_some_and(|it| it.uses(*port)));
            used.map(Port::listener).any(|role| seat.presents.get(&role) != self.held(role).map(|leaf| &leaf.id))
        })
    }
}
