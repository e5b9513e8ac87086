//! etcd's processes: how one starts under each ticket, elections, logs, clients' writes, and answers to a probe.
//!
//! A log is only its length, and a ring has one membership that all its members know at once.

use std::hash::{DefaultHasher, Hash, Hasher};

use plan::{Answer, ClusterId, Listed, MemberId, Pulse, Status, Ticket, Vitals, last_words::Words, majority};

use crate::{
    membership::{Link, Membership, Reply, Seat},
    objects::{name, peer_url, serial_in},
    rules::Rule,
    world::{Body, SECOND, World},
};

/// The members that share a cluster ID.
#[derive(Default)]
pub struct Ring {
    pub id: u64,
    pub membership: Membership,
    pub leader: Option<u64>,
    pub committed: u64,
    /// The index of the last write that a client was told is safe.
    pub acknowledged: u64,
    /// It is somebody else's cluster, whose data was put on a member's volume.
    pub foreign: bool,
    /// It began with this much of another ring's log.
    pub restored: Option<u64>,
    /// A recovery has put another in its place.
    pub replaced: bool,
    /// The event of the last election.
    pub elected_at: u64,
}

/// A data directory with a WAL in it.
#[derive(Clone, Copy)]
pub struct Data {
    pub ring: usize,
    pub id: u64,
    pub index: u64,
    pub corrupt: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Process {
    pub started: i64,
    pub frozen: bool,
    /// It votes, but serves no read in time.
    pub slow: bool,
    /// Until then it is as good as slow.
    pub defragments_until: i64,
    /// It has had a leader.
    pub announced: bool,
    /// From then on it serves gRPC: at once, or after the timeout of an announcement that a snapshot swallowed.
    pub serves_from: i64,
    pub linked_since: Option<i64>,
}

fn hash(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl World {
    /// Whether the member talks to its peers.
    pub fn is_up(&self, body: &Body) -> bool {
        body.process.is_some_and(|process| !process.frozen) && !body.isolated && self.is_reachable(body)
    }

    /// The body whose data directory is that seat's.
    pub fn holder(&self, seat: &Seat) -> Option<&Body> {
        self.bodies.get(&seat.url).filter(|body| body.data.is_some_and(|data| data.id == seat.id))
    }

    fn seat_is_up(&self, seat: &Seat) -> bool {
        self.holder(seat).is_some_and(|body| self.is_up(body))
    }

    pub fn has_quorum(&self, ring: &Ring) -> bool {
        let voters = || ring.membership.voters();
        voters().filter(|seat| self.seat_is_up(seat)).count() >= majority(voters().count())
    }

    pub fn leader<'a>(&self, ring: &'a Ring) -> Option<&'a Seat> {
        ring.membership.seat(ring.leader?).filter(|seat| self.seat_is_up(seat) && self.has_quorum(ring))
    }

    pub fn formed_ring(&self) -> Option<usize> {
        self.rings.iter().position(|ring| Some(ring.id) == self.formed)
    }

    fn leader_of(&self, body: &Body) -> Option<u64> {
        let data = body.data?;
        let ring = &self.rings[data.ring];
        let follows = self.is_up(body) && body.process?.announced && ring.membership.seat(data.id).is_some();
        follows.then(|| self.leader(ring)).flatten().map(|seat| seat.id)
    }

    /// Whether it would serve a linearizable read.
    pub fn is_in_step(&self, body: &Body) -> bool {
        self.leader_of(body).is_some() && body.process.is_some_and(|it| !it.slow && self.now >= it.defragments_until)
    }

    pub fn is_learner(&self, body: &Body) -> bool {
        body.data.and_then(|data| self.rings[data.ring].membership.seat(data.id)).is_some_and(|seat| seat.learner)
    }

    /// Opens or makes the data directory, or says with which words etcd exits.
    pub fn boot(&mut self, member: u32, ticket: &Ticket, token: &str) -> Result<(), Words> {
        if let Some(data) = self.body(member).data {
            return if data.corrupt { Err(Words::Corrupt) } else { Ok(()) };
        }
        let pairs = ticket.list.split(',').filter_map(|pair| pair.split_once('='));
        let mut list: Vec<_> = pairs.map(|(_, url)| serial_in(url)).collect();
        list.sort_unstable();
        let isolated = self.body(member).isolated;
        let peers = list.iter().filter_map(|peer| self.bodies.get(peer)).filter(|it| !isolated && self.is_up(it));
        let asked = peers.filter_map(|peer| Some(peer.data?.ring)).next();
        let (ring, id) = if ticket.is_founding() {
            let (ring, id) = (self.found(&list, token), hash((member, token)));
            if asked == Some(ring) && self.rings[ring].membership.seat(id).is_some_and(|seat| seat.started) {
                return Err(Words::Forgot);
            }
            (ring, id)
        } else {
            let ring = asked.ok_or(Words::NoPeers)?;
            let seats = &self.rings[ring].membership.seats;
            let agrees = seats.len() == list.len() && seats.iter().all(|seat| list.contains(&seat.url));
            (ring, seats.iter().find(|seat| agrees && seat.url == member).ok_or(Words::StaleTicket)?.id)
        };
        if self.rings[ring].membership.seat(id).is_some_and(|seat| seat.held_writes && !seat.learner) {
            let rule = if ticket.is_founding() { Rule::NoSecondFormation } else { Rule::NoWriteLost };
            self.break_rule(rule, format!("voter {} starts empty, having forgotten clients' writes", name(member)));
        }
        self.body(member).data = Some(Data { ring, id, index: 0, corrupt: false });
        Ok(())
    }

    /// Founders' IDs come from their peer URLs and the token, and the cluster's from those.
    fn found(&mut self, founders: &[u32], token: &str) -> usize {
        let id = hash((founders, token));
        self.rings.iter().position(|ring| ring.id == id).unwrap_or_else(|| {
            let seats = founders.iter().map(|&url| Seat { id: hash((url, token)), url, ..Seat::default() }).collect();
            self.rings.push(Ring {
                id,
                membership: Membership { seats, lenient: self.recent_etcd },
                ..Ring::default()
            });
            self.rings.len() - 1
        })
    }

    /// The data directory of a cluster of one that is not ours.
    pub fn foreign_data(&mut self, member: u32) -> Data {
        let data = self.lone_data(member, &format!("foreign-{}", self.events));
        self.rings[data.ring].foreign = true;
        data
    }

    /// The data directory of a new cluster of one.
    pub fn lone_data(&mut self, member: u32, token: &str) -> Data {
        Data { ring: self.found(&[member], token), id: hash((member, token)), index: 0, corrupt: false }
    }

    pub fn run_etcd(&mut self) {
        self.run_source();
        let members: Vec<_> = self.bodies.iter().filter(|(_, it)| it.process.is_some()).map(|(it, _)| *it).collect();
        for ring in 0..self.rings.len() {
            self.elect(ring);
        }
        for &member in &members {
            self.follow(member);
        }
        if let Some(&member) = self.rng.choice(&members) {
            self.serve_client(member);
        }
    }

    /// Any voter whose log is as long as a majority's can win, so the least of those does.
    fn elect(&mut self, ring: usize) {
        let it = &self.rings[ring];
        if self.leader(it).is_some() || !self.has_quorum(it) {
            return;
        }
        let up = it.membership.voters().filter(|seat| self.seat_is_up(seat));
        let mut logs: Vec<_> =
            up.filter_map(|seat| Some((self.holder(seat)?.data?.index, seat.id, seat.url))).collect();
        logs.sort_unstable();
        let (index, id, url) = logs[majority(it.membership.voters().count()) - 1];
        if index < it.acknowledged {
            self.break_rule(Rule::NoWriteLost, format!("{} is elected without an acknowledged write", name(url)));
        }
        self.crown(ring, id);
        self.commit(ring);
        self.stir(format_args!("etcd: c-{url} leads"));
        self.rings[ring].elected_at = self.events;
    }

    pub fn crown(&mut self, ring: usize, id: u64) {
        self.rings[ring].leader = Some(id);
        self.rings[ring].membership.seats.iter_mut().for_each(|seat| seat.matched = 0);
    }

    /// Appends an entry to the logs of a bare majority.
    fn commit(&mut self, ring: usize) {
        let it = &self.rings[ring];
        let mut up: Vec<_> = it.membership.voters().filter(|seat| self.seat_is_up(seat)).collect();
        up.sort_by_key(|seat| (Some(seat.id) != it.leader, seat.id.wrapping_mul(it.committed)));
        let up: Vec<_> = up.iter().take(majority(it.membership.voters().count())).map(|seat| seat.url).collect();
        self.rings[ring].committed += 1;
        up.into_iter().for_each(|member| self.catch_up(member));
    }

    fn catch_up(&mut self, member: u32) {
        let Some(Body { data: Some(data), caught_up_at, .. }) = self.bodies.get_mut(&member) else { return };
        let ring = &mut self.rings[data.ring];
        if data.index != ring.committed {
            *caught_up_at = self.events + 1;
        }
        data.index = ring.committed;
        if let Some(seat) = ring.membership.seats.iter_mut().find(|seat| seat.id == data.id) {
            (seat.matched, seat.started) = (data.index, true);
            seat.held_writes |= ring.acknowledged > 0;
        }
    }

    fn follow(&mut self, member: u32) {
        let body = &self.bodies[&member];
        let (Some(data), Some(mut process)) = (body.data, body.process) else { return };
        let ring = &self.rings[data.ring];
        let is_up = self.is_up(body);
        process.linked_since = is_up.then(|| process.linked_since.unwrap_or(self.now));
        if is_up && self.leader(ring).is_some() {
            match ring.membership.seat(data.id) {
                None => return self.exit(member, 0, None),
                Some(seat) if data.index < seat.matched => return self.exit(member, 2, Some(Words::Forgot)),
                Some(_) if self.rng.u8(..4) == 0 => {}
                Some(_) => {
                    self.catch_up(member);
                    if !std::mem::replace(&mut process.announced, true) {
                        let stalls = self.is_learner(&self.bodies[&member]) && self.rng.bool();
                        process.serves_from = self.now + if stalls { 7 * SECOND } else { 0 };
                        self.stir(format_args!("etcd: c-{member} is in step"));
                        self.body(member).rose_at = self.events;
                    }
                }
            }
        }
        self.body(member).process = Some(process);
    }

    fn serve_client(&mut self, member: u32) {
        let body = &self.bodies[&member];
        let in_service =
            body.is_source || self.api.pods.get(&member).is_some_and(|pod| pod.state.ready && !pod.is_fenced);
        let Some(data) = body.data.filter(|_| in_service && self.is_in_step(body)) else { return };
        if self.rings[data.ring].foreign || !self.keyspace.alarms.is_empty() {
            return;
        }
        // Until the new cluster has clients, what the old one takes is among the writes that a recovery may lose.
        let is_yet_to_serve = self.formed_ring().is_some_and(|ring| self.rings[ring].acknowledged == 0);
        if Some(data.ring) != self.formed_ring()
            && !body.is_source
            && !(self.rings[data.ring].replaced && is_yet_to_serve)
        {
            let what = format!("{} takes a write for a cluster that is not the recorded one", name(member));
            self.break_rule(Rule::NoSecondFormation, what);
        }
        self.rings[data.ring].acknowledged = self.rings[data.ring].committed + 1;
        self.commit(data.ring);
    }

    /// Asks the leader for a change of membership, which the old voters commit.
    pub fn reconfigure(&mut self, ring: usize, change: impl FnOnce(&mut Membership, u64) -> Reply) -> Reply {
        let leader = self.leader(&self.rings[ring]).ok_or("no leader")?;
        let linked = |seat: &Seat| self.holder(seat).filter(|body| self.is_up(body))?.process?.linked_since;
        let mut next = self.rings[ring].membership.clone();
        for seat in &mut next.seats {
            seat.link = match linked(seat).zip(linked(leader)) {
                _ if seat.id == leader.id => Link::Settled,
                Some((one, other)) if self.now - one.max(other) >= 5 * SECOND => Link::Settled,
                Some(_) => Link::New,
                None => Link::Down,
            };
        }
        change(&mut next, self.rings[ring].committed)?;
        self.commit(ring);
        for seat in &mut next.seats {
            if let Some(old) = self.rings[ring].membership.seat(seat.id) {
                *seat = Seat { learner: seat.learner, ..old.clone() };
            }
        }
        self.rings[ring].membership = next;
        self.stirred_at = self.events + 1;
        Ok(())
    }

    /// What comes back from the address of the Pod with that UID.
    pub fn answer(&self, member: u32, uid: &str) -> Answer {
        let mute = |pulse| Answer { status: None, pulse: Some(pulse) };
        let is_there = |body: &&Body| {
            body.is_source || (self.is_reachable(body) && body.sandbox.as_ref().is_some_and(|it| it.uid == uid))
        };
        let Some(body) = self.bodies.get(&member).filter(is_there) else { return mute(Pulse::Silent) };
        let (Some(process), Some(data)) = (body.process, body.data) else { return mute(Pulse::Closed) };
        if process.frozen {
            return mute(Pulse::Silent);
        }
        let (ring, leader) = (&self.rings[data.ring], self.leader_of(body));
        let (in_step, learner) = (self.is_in_step(body), self.is_learner(body));
        let list = |seat: &Seat| Listed {
            id: MemberId(seat.id),
            peer_urls: vec![peer_url(&self.api.spec.wish.peer_urls, seat.url)],
            started: seat.started,
            learner: seat.learner,
        };
        let is_open = process.announced && self.now >= process.serves_from;
        let takes_no_login = is_open && learner && self.source.as_ref().is_some_and(|it| it.has_password);
        let serves = is_open && !takes_no_login;
        let status = serves.then(|| Status {
            cluster_id: ClusterId(ring.id),
            member_id: MemberId(data.id),
            leader: leader.map(MemberId),
            learner,
            applied: data.index,
            in_step,
            listed: (in_step && !learner).then(|| ring.membership.seats.iter().map(list).collect()),
            version: "3.6.14".into(),
            storage_minor: Some(6),
            downgrade_to: None,
            db_size: self.sizes(body.free).0,
            db_in_use: self.sizes(body.free).1,
            revision: self.keyspace.revision,
            alarms: self.keyspace.alarms.clone(),
        });
        let vitals = Vitals {
            member_id: Some(MemberId(data.id)),
            has_leader: Some(leader.is_some()),
            applied: data.index,
            in_step: in_step && (learner || !is_open),
            defragmenting: self.now < process.defragments_until,
            takes_no_login,
            ..Vitals::default()
        };
        Answer { status, pulse: (!in_step || !serves).then_some(Pulse::Alive(vitals)) }
    }
}
