//! Databases that fragment, fill up and silently go wrong, and the operator's calls that deal with that.

use std::rc::Rc;

use api::{Maintenance, Span};
use plan::{
    MemberId, Record,
    maintenance::{Alarm, AlarmKind, Comparison, Digest, Ended, Upkeep},
};

use crate::{
    membership::Reply,
    objects::{name, serial},
    rules::Rule,
    world::{World, timestamp},
};

/// The schedules from this seed on, up to those with disasters, have such databases.
pub const FIRST_SEED: u64 = 1 << 31;

pub const QUOTA: u64 = 1000 << 20;
const KEYS: u64 = 100 << 20;
/// Past the default thresholds, and far from the quota.
const FRAGMENTS: u64 = 300 << 20;

/// What the databases have in common. Each body has its own free space.
#[derive(Default)]
pub struct Keyspace {
    pub is_modelled: bool,
    pub revision: i64,
    pub alarms: Vec<Alarm>,
    history: u64,
    /// The one member whose data has gone wrong. A successor never inherits that.
    wrong: Option<u32>,
}

/// Without [`World::expect_upkeep`], nothing is ever due.
pub fn policy() -> Maintenance {
    Maintenance { hash_check_interval: Span::from_secs(0), ..Maintenance::default() }
}

impl World {
    pub fn expect_upkeep(&mut self) {
        self.keyspace.is_modelled = true;
        Rc::make_mut(&mut self.api.spec).wish.maintenance.hash_check_interval = Span::from_secs(40);
    }

    /// The file, and the part in use.
    pub fn sizes(&self, free: u64) -> (u64, u64) {
        (KEYS + self.keyspace.history + free, KEYS + self.keyspace.history)
    }

    fn seated(&self) -> Vec<(u32, u64)> {
        let voters = self.formed_ring().into_iter().flat_map(|ring| self.rings[ring].membership.voters());
        voters.filter(|seat| self.holder(seat).is_some()).map(|seat| (seat.url, seat.id)).collect()
    }

    fn wrong_voter(&self) -> Option<u32> {
        self.keyspace.wrong.filter(|wrong| self.seated().iter().any(|(member, _)| member == wrong))
    }

    pub fn wear_databases(&mut self) {
        let voters = self.seated();
        let Some(&(member, id)) = self.rng.choice(&voters) else { return };
        let raise = |kind| Alarm { kind, member: MemberId(id) };
        match self.rng.u8(..3) {
            _ if !self.keyspace.alarms.is_empty() => {}
            0 => {
                self.bodies.values_mut().for_each(|body| body.free = body.free.max(FRAGMENTS));
                self.stir(format_args!("etcd compacts, and leaves the files mostly free"));
            }
            1 => {
                self.bodies.values_mut().for_each(|body| body.free = 0);
                (self.keyspace.history, self.keyspace.revision) = (QUOTA - KEYS, self.keyspace.revision + 1);
                self.keyspace.alarms.push(raise(AlarmKind::NoSpace));
                self.stir(format_args!("FAULT history fills the quota"));
            }
            _ if self.keyspace.wrong.is_none() => {
                // etcd blames any of them.
                let wrong = if self.rng.bool() { member } else { voters[0].0 };
                self.keyspace.wrong = Some(wrong);
                self.keyspace.alarms.extend(self.rng.bool().then_some(raise(AlarmKind::Corrupt)));
                self.stir(format_args!("FAULT the data of c-{wrong} goes wrong"));
            }
            _ => {}
        }
    }

    pub fn compact(&mut self) -> Reply {
        if self.keyspace.alarms.iter().any(|alarm| alarm.kind == AlarmKind::Corrupt) {
            return Err("corrupt cluster");
        }
        let freed = std::mem::take(&mut self.keyspace.history);
        self.bodies.values_mut().for_each(|body| body.free += freed);
        self.stirred_at = self.events;
        Ok(())
    }

    pub fn disarm(&mut self, alarms: &[Alarm]) {
        if let Some(wrong) = self.wrong_voter().filter(|_| alarms.iter().any(|it| it.kind == AlarmKind::Corrupt)) {
            self.break_rule(Rule::NoWriteLost, format!("CORRUPT is disarmed while {} votes", name(wrong)));
        }
        self.keyspace.alarms.retain(|alarm| !alarms.contains(alarm));
        self.stirred_at = self.events;
    }

    pub fn judge_blame(&mut self, record: &Record) {
        let mut blamed = record.roster.iter().filter(|entry| entry.diverged_at.is_some());
        if let Some(entry) = blamed.find(|entry| Some(serial(&entry.name)) != self.keyspace.wrong) {
            self.break_rule(Rule::NoWriteLost, format!("{} is blamed, and its data is sound", entry.name));
        }
    }

    /// What an operator keeps in mind of a step that it has just taken.
    pub fn remember(&self, upkeep: &mut Upkeep, step: &plan::Step, reply: Reply) {
        match step {
            plan::Step::Compact(revision) => upkeep.compaction.last = Some(self.ended(reply.map(|()| *revision))),
            plan::Step::CompareHashes(names) => upkeep.comparison.last = Some(self.ended(self.compare(names))),
            _ => {}
        }
    }

    fn compare(&self, names: &[String]) -> Result<Comparison, &'static str> {
        let digest = |name: &String| {
            let body = self.bodies.get(&serial(name)).filter(|body| self.is_in_step(body))?;
            let data = body.data.filter(|data| Some(data.ring) == self.formed_ring())?;
            let hash = u32::from(self.keyspace.wrong == Some(serial(name)));
            Some((MemberId(data.id), Digest::Hash { compacted: 0, hash }))
        };
        let digests = names.iter().map(digest).collect::<Option<_>>().ok_or("deadline exceeded")?;
        Ok(Comparison { revision: self.keyspace.revision, digests })
    }

    fn ended<T>(&self, outcome: Result<T, &str>) -> Ended<T> {
        Ended { started_at: timestamp(self.now), ended_at: timestamp(self.now), outcome: outcome.map_err(String::from) }
    }

    /// The runbooks, for where there is no majority to tell.
    pub fn attend_to_corruption(&mut self) {
        let is_disputed = self.api.record().is_some_and(|record| record.dispute.is_some());
        let is_lone = self.api.spec.wish.replicas == 1 && self.seated().len() == 1;
        let is_kept = |member: &u32| self.api.members.get(member).is_some_and(|object| !object.deleting);
        if let Some(wrong) = self.wrong_voter().filter(|it| (is_disputed || is_lone) && is_kept(it)) {
            self.delete_member(wrong);
        } else if is_lone
            && self.wrong_voter().is_none()
            && self.keyspace.alarms.iter().any(|it| it.kind == AlarmKind::Corrupt)
        {
            self.keyspace.alarms.clear();
            self.stir(format_args!("USER disarms"));
        }
    }

    pub fn has_sound_databases(&self) -> bool {
        let needs_nothing = |(member, _): &(u32, u64)| {
            let free = self.bodies[member].free;
            let last =
                self.api.record().and_then(|record| record.entry(&name(*member))?.defrag.as_ref()?.outcome.as_ref());
            free == 0 || (last.is_some() && self.sizes(free).0 < QUOTA / 2)
        };
        self.keyspace.alarms.is_empty()
            && self.wrong_voter().is_none()
            && self.api.record().is_none_or(|record| record.dispute.is_none())
            && self.seated().iter().all(needs_nothing)
    }
}
