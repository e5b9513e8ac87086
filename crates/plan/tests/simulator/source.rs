//! A running etcd to move in: its members, what befalls them, and what a person does about the move.
//!
//! The source's members have bodies, and no Pods that an operator could see.

use std::{ops::Range, rc::Rc};

use api::{Bootstrap, EtcdClusterSpec, Join, TlsMode};
use plan::{foreign::Terms, majority};

use crate::{
    etcd::{Data, Process, Ring},
    membership::{Membership, Seat},
    world::{Body, SECOND, World},
};

/// The schedules from this seed on, up to those with upkeep, move a source in.
pub const FIRST_SEED: u64 = 1 << 30;
/// The serials of the source's members.
pub const SERIALS: Range<u32> = 500..1000;
/// The source's cluster is the first there is.
pub const RING: usize = 0;
/// The length of its log when the schedule begins.
const HISTORY: u64 = 50;

pub struct Source {
    /// It has authentication on, so a learner's client port tells nothing.
    pub has_password: bool,
    /// The user may delete the EtcdCluster.
    may_go_back: bool,
    /// What the spec said of it last.
    terms: Terms,
    /// The event at which the look began that ended the move.
    pub moved_in_at: Option<u64>,
    /// The EtcdCluster is gone.
    pub is_left: bool,
}

pub fn is_source(seat: &Seat) -> bool {
    SERIALS.contains(&seat.url)
}

impl World {
    pub fn expect_move(&mut self) {
        let count = [1, 1, 3, 3, 3, 5][self.rng.usize(..6)];
        let serials = SERIALS.start..SERIALS.start + count;
        let mut seats = Vec::new();
        for url in serials.clone() {
            // An ID is the event that added its member.
            self.note(format_args!("the source has c-{url}"));
            let id = self.events;
            seats.push(Seat { id, url, started: true, held_writes: true, ..Seat::default() });
            let process = Process { announced: true, linked_since: Some(-60 * SECOND), ..Process::default() };
            let data = Data { ring: RING, id, index: HISTORY, corrupt: false };
            *self.body(url) = Body { is_source: true, data: Some(data), process: Some(process), ..Body::default() };
        }
        self.rings.push(Ring {
            id: 0x50,
            leader: self.rng.choice(&seats).map(|seat| seat.id),
            membership: Membership { seats, lenient: self.recent_etcd },
            committed: HISTORY,
            acknowledged: HISTORY,
            ..Ring::default()
        });
        let join =
            Join { endpoints: vec!["http://old:2379".into()], retire_source: self.chance(35), ..Join::default() };
        let bootstrap = Some(Bootstrap { join: Some(join), ..Bootstrap::default() });
        let mut spec = EtcdClusterSpec { bootstrap, ..EtcdClusterSpec::default() };
        spec.tls.peer.mode = TlsMode::Provided;
        let terms = Terms::of(&spec).expect("a spec that names a source");
        self.api.edit_spec(|spec| (spec.wish.join, spec.source) = (Some(terms.clone()), serials));
        let (has_password, may_go_back) = (self.rng.bool(), self.chance(45));
        self.source = Some(Source { has_password, may_go_back, terms, moved_in_at: None, is_left: false });
    }

    pub fn source_seats(&self) -> impl Iterator<Item = &Seat> {
        self.source.iter().flat_map(|_| &self.rings[RING].membership.seats).filter(|seat| is_source(seat))
    }

    pub fn is_left(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.is_left)
    }

    /// Whoever runs the source restarts its members, as long as they have their data and their seats.
    pub fn run_source(&mut self) {
        let is_due = |body: &Body| body.process.is_none() && self.now >= body.down_until;
        let due = self.source_seats().filter(|seat| self.holder(seat).is_some_and(is_due));
        for member in due.map(|seat| seat.url).collect::<Vec<_>>() {
            self.stir(format_args!("source: c-{member} starts"));
            let (started, event) = (self.now, self.events);
            let body = self.body(member);
            (body.process, body.rose_at) = (Some(Process { started, ..Process::default() }), event);
        }
    }

    pub fn trouble_source(&mut self) {
        let seats: Vec<_> = self.source_seats().map(|seat| (seat.url, seat.id)).collect();
        let Some((member, id)) = self.rng.choice(seats) else { return };
        self.count("faults in a source");
        match self.rng.u8(..12) {
            0..4 => {
                self.crash(member, "crashes");
                self.body(member).down_until = self.now + self.rng.i64(0..45 * SECOND);
            }
            4..7 => {
                self.crash(member, "is destroyed");
                self.body(member).data = None;
            }
            7 => self.freeze(member),
            8 => self.isolate(member),
            9 => self.slow_down(member),
            10 => self.remove_by_hand(member, id),
            _ => {
                self.remove_by_hand(member, id);
                self.rejoin(member);
            }
        }
    }

    fn remove_by_hand(&mut self, member: u32, id: u64) {
        if self.reconfigure(RING, |it, _| it.remove(id)).is_ok() {
            self.stir(format_args!("USER removes c-{member} by hand"));
            self.meddled_at = self.events;
        }
    }

    /// Some charts have a member leave when it stops, and add itself again when it starts.
    fn rejoin(&mut self, member: u32) {
        let (id, is_learner) = (self.events + 1, self.chance(25));
        if self.reconfigure(RING, |it, _| it.add(id, member, is_learner)).is_ok() {
            self.crash(member, "adds itself again, under a new ID");
            self.body(member).data = Some(Data { ring: RING, id, index: 0, corrupt: false });
            self.meddled_at = self.events;
        }
    }

    /// An election can end in favour of either side.
    pub fn shift_leadership(&mut self) {
        let voters = self.rings[RING].membership.voters();
        let fit = voters.filter(|seat| self.holder(seat).is_some_and(|body| self.is_in_step(body)));
        let fit: Vec<_> = fit.map(|seat| (seat.url, seat.id)).collect();
        let Some((member, id)) = self.rng.choice(fit) else { return };
        self.crown(RING, id);
        self.stir(format_args!("etcd: leadership passes to c-{member}"));
    }

    /// Changes its mind about the source, or deletes the EtcdCluster.
    pub fn steer_move(&mut self) {
        let Some(source) = self.source.as_mut().filter(|_| !self.api.spec.wish.deleting) else { return };
        match self.rng.u8(..8) {
            0..4 if source.may_go_back => {
                self.api.edit_spec(|spec| spec.wish.deleting = true);
                self.note(format_args!("USER deletes the EtcdCluster"));
            }
            4 if self.formed.is_some() => {
                self.api.edit_spec(|spec| spec.wish.join = None);
                self.note(format_args!("USER takes the source out of the spec"));
            }
            _ => {
                source.terms.join.retire_source ^= true;
                self.name_source();
            }
        }
    }

    pub fn name_source(&mut self) {
        let Some(terms) = self.source.as_ref().map(|source| source.terms.clone()) else { return };
        self.note(format_args!("USER names the source, with retireSource {}", terms.join.retire_source));
        self.api.edit_spec(|spec| spec.wish.join = Some(terms));
    }

    /// The runbook: a person mends or removes the source's members, where the operator is right to wait for that.
    pub fn attend_to_source(&mut self) {
        let is_sound = |seat: &&Seat| !seat.learner && self.holder(seat).is_some_and(|body| self.is_up(body));
        let voters = self.source_seats().filter(|seat| !seat.learner).count();
        let is_needed = if self.api.spec.wish.deleting {
            self.source_seats().filter(is_sound).count() < majority(voters)
        } else {
            self.formed.is_none() || !self.api.spec.retires_source()
        };
        let ailing = self.source_seats().filter(|seat| is_needed && !is_sound(seat));
        for seat in ailing.cloned().collect::<Vec<_>>() {
            if seat.learner || self.holder(&seat).is_none() {
                self.remove_by_hand(seat.url, seat.id);
            } else {
                self.mend(seat.url);
            }
        }
    }

    /// The finalizer is off, so the garbage collector takes whatever is left.
    pub fn collect_garbage(&mut self) {
        self.source.iter_mut().for_each(|source| source.is_left = true);
        Rc::clone(&self.api.pods).keys().for_each(|member| self.drop_pod(*member));
    }
}
