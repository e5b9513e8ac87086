//! Restores and recoveries: the loss of a majority, what a person asks for then, what a seed's init containers do, and
//! the rules that a take-over must keep.

use std::rc::Rc;

use api::{Restore, Span};
use plan::{
    Record,
    recovery::{Request, Restoring, Source},
};

use crate::{
    etcd::Data,
    objects::{name, serial},
    rules::Rule,
    world::{Body, Power, SECOND, World, timestamp},
};

/// The seeds from here on are schedules with a disaster in them.
pub const FIRST_SEED: u64 = 1 << 32;
/// For how long the kubelet may leave a start unreported, so that the member cannot be asked.
const UNREPORTED: i64 = 15 * SECOND;

fn snapshot() -> Restore {
    Restore { snapshot_name: Some("nightly".into()), ..Restore::default() }
}

impl World {
    pub fn expect_disasters(&mut self) {
        let (restores, is_automatic) = (self.chance(30), self.chance(30));
        let wish = &mut Rc::make_mut(&mut self.api.spec).wish;
        wish.replicas = wish.replicas.max(2);
        wish.restore = restores.then(snapshot);
        wish.self_heal.recover_quorum_after = is_automatic.then_some(Span::from_secs(20));
        self.has_disasters = true;
    }

    /// Takes a majority away, each in its own way, for good or for a while.
    pub fn strike_majority(&mut self) {
        let mut members: Vec<_> = self.api.members.keys().copied().collect();
        self.rng.shuffle(&mut members);
        let survivors = members.split_off(members.len().div_ceil(2));
        for member in members {
            match (self.rng.u8(..5), self.api.pods.get(&member).and_then(|pod| pod.node)) {
                (0, Some(node)) => self.power(node, Power::Off),
                (1 | 2, Some(node)) => self.power(node, Power::CutOff),
                (how, _) => {
                    self.crash(member, "is destroyed");
                    let data = &mut self.body(member).data;
                    *data = data.filter(|_| how == 3).map(|data| Data { corrupt: true, ..data });
                }
            }
        }
        if let Some(member) = self.rng.choice(survivors).filter(|_| self.rng.u8(..3) == 0) {
            self.crash(member, "crashes");
        }
    }

    pub fn request(&mut self, edit: impl FnOnce(&mut Request)) {
        let mut request =
            Request { uid: self.events.to_string(), created_at: timestamp(self.now), ..Request::default() };
        edit(&mut request);
        self.note(format_args!("asked for: {request:?}"));
        Rc::make_mut(&mut self.api.spec).wish.recoveries.push(request);
    }

    pub fn request_automatically(&mut self, from_snapshot: bool, cluster_id: Option<plan::ClusterId>) {
        self.request(|it| (it.restore, it.cluster_id) = (from_snapshot.then(snapshot), cluster_id));
    }

    pub fn end_request(&mut self, uid: &str) {
        Rc::make_mut(&mut self.api.spec).wish.recoveries.retain(|request| request.uid != uid);
    }

    /// A person asks, needed or not, and gives up on a request that has got nowhere.
    pub fn attend_to_recovery(&mut self, asks: bool, patience: i64) {
        let oldest = self.api.spec.wish.recoveries.first().map(|it| (it.uid.clone(), it.created_at.as_millisecond()));
        match oldest {
            Some((uid, created_at)) if self.now > created_at + patience => {
                self.note(format_args!("USER deletes the recovery {uid}"));
                self.end_request(&uid);
            }
            None if asks => {
                let (how, member) = (self.rng.u8(..10), self.rng.choice(self.api.members.keys().copied()));
                let id = self.formed.map(plan::ClusterId);
                self.request(|request| match how {
                    0 => request.member = member.map(name),
                    1 | 2 => request.restore = Some(snapshot()),
                    3 if id.is_some() => (request.force, request.cluster_id) = (true, id),
                    _ => {}
                });
            }
            _ => {}
        }
    }

    /// The init containers of a seed's Pod. They do nothing once it has a ticket, or over data.
    pub fn restore(&mut self, member: u32, source: &Source, token: &str) -> Restoring {
        let index = match source {
            _ if self.body(member).data.is_some() => return Restoring::Failed("there is data".into()),
            Source::Snapshot(_) => Some(0),
            Source::Running { member, .. } => {
                let serves =
                    |it: &&Body| it.process.is_some_and(|it| it.announced && !it.frozen) && self.is_reachable(it);
                self.sound_index(self.bodies.get(&serial(member)).filter(serves))
            }
            Source::Volume { member, .. } => self.sound_index(self.bodies.get(&serial(member))),
        };
        let Some(index) = index else { return Restoring::Unreadable(api::Reason::NoSurvivor, String::new()) };
        let mut data = self.lone_data(member, token);
        let ring = &mut self.rings[data.ring];
        (ring.restored, ring.committed, data.index) = (Some(index), index, index);
        if ring.acknowledged > 0 {
            self.break_rule(Rule::NoSecondFormation, format!("{} is restored a second time", name(member)));
        }
        self.body(member).data = Some(data);
        self.note(format_args!("kubelet: c-{member} has restored {source}"));
        Restoring::Done { revision: 1 }
    }

    fn sound_index(&self, body: Option<&Body>) -> Option<u64> {
        body?.data.filter(|data| !data.corrupt && !self.rings[data.ring].foreign).map(|data| data.index)
    }

    /// Nothing has happened to the member since the look that an operator could not have known of.
    fn was_in_sight(&self, member: u32, body: &Body, looked_at: u64) -> bool {
        let runs = body.process.is_some_and(|it| !it.frozen && self.now - it.started > UNREPORTED);
        let stays = self.api.pods.get(&member).is_some_and(|pod| !pod.state.is_going());
        runs && stays && self.is_reachable(body) && body.rose_at.max(body.unheard_at) <= looked_at
    }

    /// The formed cluster has a leader, and any look since `looked_at` would have shown that.
    pub fn was_led_in_sight(&self, looked_at: u64) -> bool {
        let Some(ring) = self.formed_ring().map(|ring| &self.rings[ring]) else { return false };
        let seen = |seat: &&crate::membership::Seat| {
            self.holder(seat).is_some_and(|it| self.is_in_step(it) && self.was_in_sight(seat.url, it, looked_at))
        };
        let voters = || ring.membership.voters();
        ring.elected_at <= looked_at && voters().filter(seen).count() >= plan::majority(voters().count())
    }

    /// `request` is the one that the operator saw, and `before` its record.
    pub fn judge_take_over(&mut self, before: &Record, after: &Record, request: Option<&Request>, looked_at: u64) {
        let new = self.rings.iter().find(|ring| Some(plan::ClusterId(ring.id)) == after.cluster_id);
        let Some(restored) = new.and_then(|ring| ring.restored) else {
            return self.break_rule(Rule::NoSecondFormation, "a cluster takes over that was not restored".into());
        };
        if let Some(old) = self.formed_ring() {
            let Some(request) = request else {
                return self.break_rule(Rule::NoSecondFormation, "a cluster takes over unasked".into());
            };
            if !request.force && self.was_led_in_sight(looked_at) {
                self.break_rule(Rule::QuorumKept, "a recovery replaces a cluster that has quorum".into());
            }
            let is_further = |(member, body): &(&u32, &Body)| {
                before.entry(&name(**member)).is_some_and(|entry| entry.stage == plan::Stage::Revoked)
                    && body.data.is_some_and(|data| data.ring == old && data.index > restored)
                    && body.caught_up_at <= looked_at
                    && self.was_in_sight(**member, body, looked_at)
            };
            let wants_the_best = !request.force && request.member.is_none() && request.restore.is_none();
            if let Some((member, _)) = self.bodies.iter().find(is_further).filter(|_| wants_the_best) {
                self.break_rule(Rule::NoWriteLost, format!("a recovery passes over c-{member}, which is further"));
            }
            self.rings[old].replaced = true;
            for entry in before.active().filter(|entry| entry.stage != plan::Stage::Seed) {
                self.body(serial(&entry.name)).is_replaced = true;
            }
        }
        self.count(if self.formed.is_some() { "recoveries" } else { "restores" });
        self.formed = after.cluster_id.map(|id| id.0);
    }
}
