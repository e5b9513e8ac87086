//! What a user asks of one member, and the defragmentations that follow.

use plan::{DefragCall, DefragOutcome, Facts, majority};

use crate::{
    effects::Act,
    membership::{Reply, Seat},
    objects::name,
    rules::Rule,
    world::{SECOND, World},
};

/// A defragmentation that an operator is waiting for.
pub struct Call {
    pub member: u32,
    pub started_at: jiff::Timestamp,
    pub ends: i64,
}

impl Call {
    pub fn add_to(&self, facts: &mut Facts, now: i64) {
        let outcome = (now >= self.ends).then_some(DefragOutcome::Done(None));
        if let Some(member) = facts.members.iter_mut().find(|it| it.name == name(self.member)) {
            member.defrag_call = Some(DefragCall { started_at: self.started_at, outcome });
        }
    }
}

impl World {
    pub fn ask_of_member(&mut self, member: u32) {
        let (value, what) = (Some(self.events.to_string()), self.rng.usize(..5));
        self.api.edit_member(member, |object| match what {
            0..3 => object.requested.defrag = value,
            3 => object.requested.leader = value,
            _ => object.remove_first = !object.remove_first,
        });
        let what = ["to defragment", "to defragment", "to defragment", "to lead", "to go first, or not"][what];
        self.note(format_args!("USER asks c-{member} {what}"));
    }

    /// A member that defragments votes, but serves nothing. The others must be a majority that does.
    pub fn defragment(&mut self, act: &Act, member: u32) -> Reply {
        let ring = self.formed_ring().ok_or("no cluster")?;
        self.bodies.get(&member).filter(|body| self.is_up(body)).ok_or("connection refused")?;
        let voters: Vec<&Seat> = self.rings[ring].membership.voters().collect();
        let bears_load = |seat: &&&Seat| {
            let was_touched = self.bodies.get(&seat.url).is_some_and(|it| it.hurt_at.max(it.taken_at) > act.looked_at);
            seat.url != member && (was_touched || self.holder(seat).is_some_and(|body| self.is_up(body)))
        };
        let is_borne = voters.len() <= 2 || voters.iter().filter(bears_load).count() >= majority(voters.len());
        let is_late = self.api.record_version() != act.seen.record_version() || self.meddled_at > act.looked_at;
        if !is_borne && !is_late {
            self.break_rule(Rule::QuorumKept, format!("{} defragments with no majority beside it", name(member)));
        }
        let until = self.now + self.rng.i64(..25 * SECOND);
        self.body(member).process.iter_mut().for_each(|process| process.defragments_until = until);
        self.body(member).free = 0;
        self.stirred_at = self.events;
        Ok(())
    }

    pub fn has_answered_requests(&self) -> bool {
        self.api.members.iter().all(|(member, object)| {
            let Some(entry) = self.api.record().and_then(|record| record.entry(&name(*member))) else { return true };
            let defragged_for =
                entry.defrag.as_ref().filter(|it| it.outcome.is_some()).and_then(|it| it.request.as_ref());
            let keeps_its_spec =
                entry.medium == api::Medium::Memory || object.last_good == Some(self.api.spec.template);
            keeps_its_spec
                && object.requested.defrag.as_ref() == defragged_for
                && object.requested.leader == entry.led_for
        })
    }
}
