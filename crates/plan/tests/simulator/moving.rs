//! What a move promises, on top of the four rules.

use api::Reason;
use plan::{Change, MemberId, Record, Step, majority};

use crate::{
    effects::{Act, Effect},
    membership::Seat,
    rules::Rule,
    source::{RING, SERIALS, is_source},
    world::World,
};

impl World {
    fn serves(&self, seat: &Seat) -> bool {
        self.holder(seat).is_some_and(|body| self.is_in_step(body))
    }

    fn source_voters(&self) -> impl Iterator<Item = &Seat> {
        self.source_seats().filter(|seat| !seat.learner)
    }

    fn own_seats(&self) -> impl Iterator<Item = &Seat> {
        self.rings[RING].membership.seats.iter().filter(|seat| seat.url < SERIALS.start)
    }

    /// One that adds itself after the move has ended is an orphan like any other.
    fn is_foreign(&self, seat: &Seat) -> bool {
        is_source(seat) && self.source.as_ref().and_then(|it| it.moved_in_at).is_none_or(|at| seat.id <= at)
    }

    /// The promise that the act would break. It is judged before it is carried out.
    pub fn objection_to(&self, act: &Act) -> Option<(Rule, String)> {
        self.source.as_ref()?;
        let objection = match &act.effect {
            Effect::Step(Step::Write(record, change)) => self.objection_to_write(act, record, change),
            Effect::Step(Step::Remove(permit)) => match self.rings[RING].membership.seat(permit.id.0)? {
                seat if self.is_foreign(seat) => self.objection_to_retiring(act, seat),
                seat => self.objection_to_leaving(act, seat),
            },
            Effect::LetClusterGo => self.objection_to_going(),
            _ => None,
        };
        objection.map(|(rule, why)| (rule, format!("\"{}\", though {why}", act.effect)))
    }

    /// The order of the steps is judged only where the look saw etcd as it still is.
    fn is_unchanged_since(&self, act: &Act) -> bool {
        self.stirred_at <= act.looked_at
    }

    fn objection_to_write(&self, act: &Act, record: &Record, change: &Change) -> Option<(Rule, &'static str)> {
        if record.cluster_id.is_some_and(|id| id.0 != self.rings[RING].id) {
            return Some((Rule::NoSecondFormation, "that is not the source's cluster"));
        }
        if !matches!(change, Change::Claim { cause: Reason::RetiringSource, .. }) || !self.is_unchanged_since(act) {
            return None;
        }
        let claim = record.claims.last()?;
        self.source_voters().find(|seat| MemberId(seat.id).to_string() == claim.member && self.serves(seat))?;
        if record.claims.len() > 1 {
            Some((Rule::RetiresInOrder, "another step is under way"))
        } else if !self.source_voters().all(|seat| self.serves(seat)) {
            Some((Rule::RetiresInOrder, "it is healthy, and another of the source's is not"))
        } else {
            None
        }
    }

    fn objection_to_retiring(&self, act: &Act, seat: &Seat) -> Option<(Rule, &'static str)> {
        let spec = &act.seen.spec;
        if !spec.retires_source() || spec.wish.deleting {
            return Some((Rule::SourceLeftAlone, "nobody asked for the source to retire"));
        }
        if act.seen.record().is_none_or(|record| record.claim(&MemberId(seat.id).to_string()).is_none()) {
            return Some((Rule::RetiresInOrder, "that is not claimed"));
        }
        if seat.learner || !self.serves(seat) || !self.is_unchanged_since(act) {
            return None;
        }
        if self.leader(&self.rings[RING]).is_some_and(|leader| is_source(leader) && self.serves(leader)) {
            Some((Rule::RetiresInOrder, "the source still leads"))
        } else if self.own_seats().filter(|it| !it.learner).count() < spec.wish.replicas {
            Some((Rule::RetiresInOrder, "not all of our members vote yet"))
        } else {
            None
        }
    }

    fn objection_to_leaving(&self, act: &Act, seat: &Seat) -> Option<(Rule, &'static str)> {
        let is_going_back = act.seen.spec.wish.deleting && !seat.learner && seat.url < SERIALS.start;
        let serving = self.source_voters().filter(|seat| self.serves(seat)).count();
        (is_going_back && self.is_unchanged_since(act) && serving < majority(self.source_voters().count()))
            .then_some((Rule::WayBack, "the source could not carry on by itself"))
    }

    fn objection_to_going(&self) -> Option<(Rule, &'static str)> {
        // An addition can land after etcd has confirmed the absence. A learner takes nothing from the source's quorum.
        let is_late = |seat: &Seat| seat.learner && self.bodies[&seat.url].found_out_at.is_none_or(|at| seat.id > at);
        (self.has_source_to_go_back_to() && !self.own_seats().all(is_late))
            .then_some((Rule::WayBack, "the source still lists a member of ours"))
    }

    pub fn has_source_to_go_back_to(&self) -> bool {
        self.source_voters().any(|seat| self.is_foreign(seat))
    }

    /// What the act is worth to the tally, judged before it is carried out.
    pub fn progress_of_move(&self, act: &Act) -> Option<&'static str> {
        self.source.as_ref()?;
        Some(match &act.effect {
            Effect::Step(Step::Write(_, Change::Join)) => "sources joined",
            Effect::Step(Step::Write(_, Change::MovedIn)) => "moves finished",
            Effect::Step(Step::Write(_, Change::Rebuild)) if self.has_source_to_go_back_to() => "moves resumed",
            Effect::Step(Step::MoveLeader { id, .. }) if self.source_seats().any(|it| it.id == id.0) => {
                "leadership handed back"
            }
            Effect::Step(Step::Remove(permit)) => match self.rings[RING].membership.seat(permit.id.0)? {
                seat if is_source(seat) && !self.serves(seat) => "unhealthy members retired",
                seat if is_source(seat) && self.is_unchanged_since(act) => "retirements judged for their order",
                seat if !is_source(seat) && act.seen.spec.wish.deleting => "members taken back out",
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The budget cannot see the source's Pods, and trusts a majority of them to stay.
    pub fn source_has_let_budget_down(&self) -> bool {
        let up = self.source_voters().filter(|seat| self.holder(seat).is_some_and(|body| self.is_up(body)));
        let voters = self.source_voters().count();
        voters > 0 && up.count() < majority(voters)
    }

    /// What keeps the move from being where the user wants it.
    pub fn shortfall_of_move(&self, record: &Record) -> Option<&'static str> {
        let recorded = record.moving_in.iter().flat_map(|it| &it.members).map(|it| it.id.0);
        let (mut recorded, mut listed) =
            (Vec::from_iter(recorded), Vec::from_iter(self.source_seats().map(|it| it.id)));
        recorded.sort_unstable();
        listed.sort_unstable();
        let checks = [
            (!self.api.spec.wish.deleting, "the deletion has not ended"),
            (listed.is_empty() || !self.api.spec.retires_source(), "the source has not retired"),
            (recorded == listed, "the record does not have the source's members"),
            (record.moving_in.is_none() || !listed.is_empty(), "the move has not ended"),
            (self.source_seats().all(|it| !it.learner && self.serves(it)), "a member of the source is unwell"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, what)| what)
    }
}
