//! A cluster for the TLS planner's tests: Secrets, Pods that mount them late, and an operator that makes one write at a
//! time, so that it can be killed between any two.

use std::{collections::BTreeMap, time::Duration};

use api::{Reason, Span, Tls, TlsMode, TlsStage};
use jiff::Timestamp;

use super::{
    authority::{Keeping, Vault},
    delivery::{Errand, Ids, Receipt},
    sabotage::Sabotage,
    *,
};
use crate::{MemberId, Record};

pub const DAY: u64 = 24 * 3600;

/// A Secret, and what the operator remembers of it once it is deleted.
#[derive(Clone, Debug)]
struct Stored<T> {
    content: T,
    is_deleted: bool,
}

#[derive(Clone, Debug)]
struct Pod {
    setup: Setup,
    mounted: BTreeMap<Role, Leaf>,
    receipt: Receipt,
}

#[derive(Clone, Debug)]
struct Member {
    name: String,
    pod: Option<Pod>,
    listed_https: bool,
}

/// A port's CAs, and the request that the newest was made for.
type Keys = (Vec<Authority>, Option<String>);

#[derive(Clone, Debug)]
pub struct World {
    pub time: Timestamp,
    pub wish: Tls,
    /// What the user's Secrets hold, by port.
    pub given: BTreeMap<Port, Source>,
    /// The kubelets refresh no Secret.
    pub is_stalled: bool,
    pub sabotage: Option<Sabotage>,
    in_memory: bool,
    record: Record,
    members: Vec<Member>,
    vaults: BTreeMap<Port, Stored<Keys>>,
    secrets: BTreeMap<Role, Stored<(Option<Leaf>, Trust)>>,
    known: Vec<Authority>,
    serial: u64,
    story: Vec<String>,
}

pub fn identity() -> Identity {
    Identity {
        cluster: "demo".into(),
        namespace: "shop".into(),
        domain: "cluster.local".into(),
        extra_names: Vec::new(),
    }
}

pub fn leaf(id: String, role: Role, signer: &Authority, life: Life) -> Leaf {
    let Subject { common_name, names, server_auth } = identity().subject(role);
    Leaf { id, life, common_name, names, server_auth, client_auth: true, anchors: vec![signer.clone()] }
}

/// A cluster that has formed with these modes.
pub fn running(count: usize, peer: TlsMode, client: TlsMode) -> World {
    let mut world = World {
        time: Timestamp::constant(1_800_000_000, 0),
        wish: Tls { ca_overlap: Span::from_secs(600), ..Tls::default() },
        given: BTreeMap::new(),
        is_stalled: false,
        sabotage: None,
        in_memory: false,
        record: Record::blank(peer != TlsMode::Disabled),
        members: Vec::new(),
        vaults: BTreeMap::new(),
        secrets: BTreeMap::new(),
        known: Vec::new(),
        serial: 0,
        story: Vec::new(),
    };
    world = world.mode(Port::Peer, peer).mode(Port::Client, client);
    while world.operate() {}
    (0..count).for_each(|_| world.add_member());
    world.story.clear();
    world
}

pub fn managed(count: usize) -> World {
    running(count, TlsMode::Managed, TlsMode::Managed)
}

/// What happens to it.
impl World {
    pub fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    pub fn in_memory(self) -> Self {
        Self { in_memory: true, ..self }
    }

    pub fn after(self, seconds: u64) -> Self {
        self.with(|it| it.time += Duration::from_secs(seconds))
    }

    pub fn rotation_requested(mut self) -> Self {
        self.wish.rotation_requested_at = Some(self.name("request "));
        self
    }

    /// With `Provided`, the user's Secrets are of a new CA.
    pub fn mode(mut self, port: Port, mode: TlsMode) -> Self {
        *if port == Port::Peer { &mut self.wish.peer.mode } else { &mut self.wish.client.port.mode } = mode;
        if mode == TlsMode::Provided {
            let ca = self.new_authority();
            self.provide(port, &ca);
        }
        self
    }

    pub fn renewed_by_user(mut self, port: Port) -> Self {
        let Some(Source::Given(offer)) = self.given.get(&port) else { return self };
        let ca = self.known.iter().find(|it| offer.trust.contains(&it.ca)).cloned().unwrap();
        self.provide(port, &ca);
        self
    }

    pub fn spoilt_by_user(self, port: Port) -> Self {
        self.with(|it| drop(it.given.insert(port, Source::Unusable(Hold::new(Reason::CertificateInvalid, "")))))
    }

    pub fn without_secret(self, role: Role) -> Self {
        self.with(|it| it.secrets.get_mut(&role).into_iter().for_each(|it| it.is_deleted = true))
    }

    pub fn without_ca(self, port: Port) -> Self {
        self.with(|it| it.vaults.get_mut(&port).into_iter().for_each(|it| it.is_deleted = true))
    }

    pub fn without_state(self) -> Self {
        self.with(|it| it.record.tls = None)
    }

    pub fn with_new_operator(mut self) -> Self {
        self.secrets.retain(|_, it| !it.is_deleted);
        self.vaults.retain(|_, it| !it.is_deleted);
        self
    }

    pub fn pod_lost(mut self, index: usize) -> Self {
        self.members[index].pod = None;
        self
    }

    pub fn parked(mut self, parked: bool) -> Self {
        self.record.parked = parked;
        self.members.iter_mut().filter(|_| parked).for_each(|member| member.pod = None);
        self
    }

    fn name(&mut self, stem: &str) -> String {
        self.serial += 1;
        format!("{stem}{}", self.serial)
    }

    fn new_authority(&mut self) -> Authority {
        let authority = Authority { ca: Ca(self.name("ca")), life: Life::starting(self.time, self.wish.ca_lifetime.0) };
        self.known.push(authority.clone());
        authority
    }

    fn sign(&mut self, role: Role, signer: &Authority) -> Leaf {
        leaf(self.name("leaf"), role, signer, Life::starting(self.time, self.wish.certificate_lifetime.0))
    }

    fn provide(&mut self, port: Port, ca: &Authority) {
        let leaves = port.roles().iter().map(|role| (*role, self.sign(*role, ca))).collect();
        self.given.insert(port, Source::Given(Offer { trust: [ca.ca.clone()].into(), leaves, shared: true }));
    }
}

/// What the operator and the kubelets do. Each says whether it did anything.
impl World {
    pub fn situation(&self) -> Situation {
        let stock = |port: Port| {
            let secrets = || port.roles().iter().filter_map(|role| Some((*role, self.secrets.get(role)?)));
            Stock {
                source: match port.spec(&self.wish).mode {
                    TlsMode::Disabled => Source::Off,
                    TlsMode::Managed => Source::Own,
                    _ => self.given[&port].clone(),
                },
                signers: self.vaults.get(&port).map(|it| it.content.0.clone()).unwrap_or_default(),
                known: self.known.clone(),
                held: secrets().filter_map(|(role, it)| Some((role, it.content.0.clone()?))).collect(),
                lost: Role::ALL
                    .into_iter()
                    .filter(|role| self.secrets.get(role).is_none_or(|it| it.is_deleted))
                    .collect(),
                published: secrets()
                    .rfind(|(_, it)| !it.is_deleted)
                    .map(|(_, it)| it.content.1.clone())
                    .unwrap_or_default(),
            }
        };
        let seat = |(index, member): (usize, &Member)| Seat {
            name: member.name.clone(),
            setup: member.pod.as_ref().map(|pod| pod.setup.clone()),
            presents: member.pod.as_ref().map(|pod| pod.receipt.presents.clone()).unwrap_or_default(),
            resting: self.record.parked,
            has_data: true,
            serving: member.pod.is_some(),
            ready: member.pod.is_some(),
            leader: index == 0,
            listed: Some((MemberId(index as u64), member.listed_https)),
        };
        Situation {
            time: self.time,
            wish: self.wish.clone(),
            identity: identity(),
            formed: !self.members.is_empty(),
            state: self.record.tls.clone(),
            peer_https: self.record.peer_tls,
            guests: None,
            seats: self.members.iter().enumerate().map(seat).collect(),
            peer: stock(Port::Peer),
            client: stock(Port::Client),
        }
    }

    /// The first write that is due.
    pub fn operate(&mut self) -> bool {
        let now = self.sabotage.into_iter().fold(self.situation(), |now, sabotage| sabotage.doctor(now));
        if Port::ALL.into_iter().any(|port| self.keep_keys(&now, port)) {
            return true;
        }
        let plan = next(&now);
        if (&plan.state, plan.peer_https) != (&self.record.tls, self.record.peer_tls) {
            (self.record.tls, self.record.peer_tls) = (plan.state, plan.peer_https);
            return true;
        }
        if Role::ALL.into_iter().any(|role| self.keep_leaf(&now, &plan, role)) {
            return true;
        }
        let Some(update) = plan.url_update else { return false };
        self.members[update.id.0 as usize].listed_https = update.https;
        self.story.push("url".into());
        true
    }

    fn keep_keys(&mut self, now: &Situation, port: Port) -> bool {
        let stored = self.vaults.get(&port).cloned();
        let (mut signers, mut request) = stored.clone().map(|it| it.content).unwrap_or_default();
        let vault = Vault { is_lost: stored.as_ref().is_none_or(|it| it.is_deleted), request: request.clone() };
        match authority::next(now, port, &vault) {
            Keeping::Make(_) => {
                signers.insert(0, self.new_authority());
                signers.truncate(2);
                request.clone_from(&self.wish.rotation_requested_at);
                self.story.push("ca".into());
            }
            Keeping::ForgetPrevious => signers.truncate(1),
            Keeping::AsItIs if vault.is_lost && now.stock(port).source == Source::Own => {}
            Keeping::AsItIs => return false,
            Keeping::Delete => return self.vaults.remove(&port).is_some(),
        }
        self.vaults.insert(port, Stored { content: (signers, request), is_deleted: false });
        true
    }

    fn keep_leaf(&mut self, now: &Situation, plan: &Plan, role: Role) -> bool {
        let stock = now.stock(role.port());
        let Some(trust) = plan.published.get(&role.port()) else {
            return stock.source == Source::Off && self.secrets.remove(&role).is_some();
        };
        let leaf = match (plan.issues.get(&role), &stock.source) {
            (Some(Issue::Sign(ca)), _) => Some(self.sign(role, stock.signers.iter().find(|it| it.ca == *ca).unwrap())),
            (Some(Issue::Copy), Source::Given(offer)) => Some(offer.leaves[&role].clone()),
            (Some(_), _) => None,
            (None, _) => match self.secrets.get(&role) {
                Some(stored) if stored.is_deleted || stored.content.1 != *trust => stored.content.0.clone(),
                _ => return false,
            },
        };
        self.story.extend(plan.issues.contains_key(&role).then(|| role.to_string()));
        self.secrets.insert(role, Stored { content: (leaf, trust.clone()), is_deleted: false });
        true
    }

    fn mountable(&self) -> BTreeMap<Role, Leaf> {
        let there = self.secrets.iter().filter(|(_, it)| !it.is_deleted);
        there.filter_map(|(role, it)| Some((*role, it.content.0.clone()?))).collect()
    }

    fn ids(leaves: &BTreeMap<Role, Leaf>) -> Ids {
        leaves.iter().map(|(role, leaf)| (*role, leaf.id.clone())).collect()
    }

    /// None while a Secret that it mounts is missing.
    fn new_pod(&self, name: &str) -> Option<Pod> {
        let (setup, mounted) = (self.record.tls_setup(name)?, self.mountable());
        let can_mount = Role::ALL.iter().all(|role| !setup.uses(role.port()) || mounted.contains_key(role));
        let receipt = Receipt::of_new_pod(&self.record, &setup, &Self::ids(&mounted), self.time);
        can_mount.then_some(Pod { setup, mounted, receipt })
    }

    fn add_member(&mut self) {
        let name = self.name("demo-");
        self.members.push(Member { pod: self.new_pod(&name), name, listed_https: self.record.peer_tls });
    }

    /// Gives a member without a Pod a new one or, if all are back, ends the Pod of the next that is outdated.
    pub fn roll(&mut self) -> bool {
        if self.record.parked {
            return false;
        }
        if let Some(index) = self.members.iter().position(|member| member.pod.is_none()) {
            self.members[index].pod = self.new_pod(&self.members[index].name);
            return self.members[index].pod.is_some();
        }
        let is_outdated = |member: &Member| {
            self.record.tls_setup(&member.name).zip(member.pod.as_ref()).is_some_and(|(setup, pod)| setup != pod.setup)
        };
        let is_halted = self.record.tls.as_ref().is_some_and(|state| state.halted);
        let Some(index) = self.members.iter().rposition(is_outdated).filter(|_| !is_halted) else { return false };
        if self.in_memory {
            self.add_member();
            self.members.remove(index);
        } else {
            self.members[index].pod = None;
        }
        self.story.push(if self.in_memory { "replace" } else { "restart" }.into());
        true
    }

    pub fn deliver(&mut self, index: usize) -> bool {
        let (there, time, is_stalled) = (self.mountable(), self.time, self.is_stalled);
        let Some(pod) = &mut self.members[index].pod else { return false };
        let held = Self::ids(&there);
        match delivery::next(&pod.receipt, &pod.setup, &held, true, time) {
            Errand::Rest => return false,
            Errand::WaitUntil(due) if is_stalled => return due < time,
            Errand::WaitUntil(due) => self.time = due,
            Errand::Write(receipt) => {
                pod.receipt = receipt;
                pod.mounted.extend(there.into_iter().filter(|_| !is_stalled));
            }
            Errand::Check(ports) => {
                let seen = ports.iter().map(|port| (port.listener(), pod.mounted[&port.listener()].id.clone()));
                pod.receipt = pod.receipt.clone().checked(seen.collect(), time);
                pod.mounted.extend(there.into_iter().filter(|_| !is_stalled));
            }
        }
        true
    }

    /// Until nothing is left to do but wait.
    pub fn settled(mut self) -> Self {
        for _ in 0..2000 {
            self.check();
            if !(self.operate() || self.roll() || (0..self.members.len()).any(|index| self.deliver(index))) {
                return self;
            }
        }
        panic!("it never rests: {:?}", self.story);
    }

    pub fn stage(&self) -> TlsStage {
        let now = self.situation();
        progress(&now, &next(&now)).stage
    }

    pub fn forget_story(self) -> Self {
        self.with(|it| it.story.clear())
    }

    /// What is done from here on, with repeats counted, and how it ends.
    pub fn story(self) -> String {
        let end = self.forget_story().settled();
        let told = end.story.chunk_by(|a, b| a == b).map(|run| match run {
            [only] => only.clone(),
            _ => format!("{} x{}", run[0], run.len()),
        });
        let outcome = next(&end.situation()).hold.map_or(format!("{:?}", end.stage()), |hold| hold.reason.to_string());
        told.chain([outcome]).collect::<Vec<_>>().join(", ")
    }

    /// Every certificate in use is trusted by every running member, and any two members can talk.
    pub fn check(&self) {
        let pods = || self.members.iter().filter_map(|member| Some((member, member.pod.as_ref()?)));
        let admits = |trust: &Trust, leaf: &Leaf| leaf.anchor(trust).is_some();
        let client = self.secrets.get(&Role::Client).map(|it| &it.content);
        for (member, pod) in pods() {
            if let Some((door, leaf)) = pod.setup.client.as_ref().zip(client.and_then(|it| it.0.as_ref())) {
                assert!(admits(&door.trust, leaf), "{} refuses the clients: {self:?}", member.name);
            }
            if let Some((_, trust)) = client.filter(|_| pod.setup.client_https) {
                assert!(admits(trust, &pod.mounted[&Role::Server]), "clients refuse {}: {self:?}", member.name);
            }
            for (other, its) in pods().filter(|(other, _)| other.name != member.name) {
                if let Some(door) = pod.setup.peer.as_ref().filter(|_| its.setup.peer.is_some()) {
                    let leaf = &its.mounted[&Role::Peer];
                    assert!(admits(&door.trust, leaf), "{} refuses {}: {self:?}", member.name, other.name);
                }
                let dials = |from: &Pod, to: &Member, at: &Pod| {
                    to.listed_https == at.setup.peer_https && (!to.listed_https || from.setup.peer.is_some())
                };
                let talk = dials(pod, other, its) || dials(its, member, pod);
                assert!(talk, "{} and {} cannot talk: {self:?}", member.name, other.name);
            }
        }
    }

    /// Nothing old is left: each port trusts one CA and is as the spec says, and all certificates are valid.
    pub fn check_at_rest(&self) {
        assert_eq!(self.stage(), TlsStage::Stable, "{self:?}");
        for pod in self.members.iter().map(|member| member.pod.as_ref().unwrap()) {
            for port in Port::ALL {
                let mode = port.spec(&self.wish).mode;
                assert_eq!(pod.setup.listens_with_tls(port), mode != TlsMode::Disabled, "{self:?}");
                let door = pod.setup.door(port);
                assert!(
                    door.is_none_or(|it| it.trust.len() == 1 && it.shared == (mode == TlsMode::Provided)),
                    "{self:?}"
                );
                assert!(!pod.setup.uses(port) || pod.mounted[&port.listener()].life.is_valid(self.time), "{self:?}");
            }
        }
    }
}
