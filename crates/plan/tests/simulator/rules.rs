//! The four rules, judged by what is really so, and what it means to have converged.
//!
//! Elections, starts and clients' writes are judged where they happen, in `etcd.rs`, and a move in `moving.rs`.

use api::{Medium, Reason};
use plan::{Change, Stage, Step, majority};

use crate::{
    effects::{Act, Effect},
    kubelet::BAD,
    membership::{Reply, Seat},
    objects::{name, serial},
    source::{self, is_source},
    world::{Body, Power, World},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    NoWriteLost,
    QuorumKept,
    NoSecondFormation,
    DataOutlivesMembership,
    Converges,
    /// No member of the source is removed unless the user asks.
    SourceLeftAlone,
    /// They retire after ours vote, one at a time, leadership first, the unhealthy first.
    RetiresInOrder,
    /// A deletion leaves the source as it would be without us.
    WayBack,
}

#[derive(Clone, Debug)]
pub struct Broken {
    pub rule: Rule,
    pub what: String,
}

impl World {
    pub fn break_rule(&mut self, rule: Rule, what: String) {
        if self.broken.is_none() {
            self.note(format_args!("BROKEN {rule:?}: {what}"));
            self.broken = Some(Broken { rule, what });
        }
    }

    fn voters(&self) -> impl Iterator<Item = &Seat> {
        let ring = self.formed_ring().or(self.source.as_ref().map(|_| source::RING));
        ring.into_iter().flat_map(|ring| self.rings[ring].membership.voters())
    }

    fn is_majority(&self, counts: impl Fn(&Seat) -> bool) -> bool {
        self.voters().filter(|seat| counts(seat)).count() >= majority(self.voters().count())
    }

    /// The voter is up, and nothing has been asked for that will stop it.
    fn stands(&self, seat: &Seat) -> bool {
        let stays = is_source(seat) || self.api.pods.get(&seat.url).is_some_and(|pod| !pod.state.is_going());
        stays && self.holder(seat).is_some_and(|body| self.is_up(body))
    }

    fn is_standing_voter(&self, member: u32) -> bool {
        self.voters().any(|seat| seat.url == member && self.stands(seat))
    }

    /// The member has a sound copy of its data that will outlast its Pod, if that is going.
    fn keeps_data(&self, seat: &Seat) -> bool {
        let pod_stays = self.api.pods.get(&seat.url).is_some_and(|pod| !pod.state.is_going());
        let volume_stays = self.api.volumes.get(&seat.url).is_some_and(|volume| !volume.terminating);
        let is_sound = |body: &Body| body.data.is_some_and(|data| !data.corrupt) && !body.crashes;
        // A Pod over a deleted PVC cannot be replaced, so it must be able to run as it is.
        let is_beyond_repair = self.api.pods.get(&seat.url).is_some_and(|pod| {
            pod.medium == Medium::Pvc && [pod.state.template.image, pod.state.template.resources].contains(&BAD)
        });
        ((pod_stays && !is_beyond_repair) || volume_stays || is_source(seat)) && self.holder(seat).is_some_and(is_sound)
    }

    /// Whether quorum can return without a recovery, which only a person may ask for.
    pub fn can_recover(&self) -> bool {
        let is_stranded = |seat: &Seat| {
            let node = self.holder(seat).and_then(|body| body.last_node);
            let is_tied = self.local_volumes || !self.api.volumes.contains_key(&seat.url);
            is_tied && node.is_some_and(|node| self.machines[node].state == Power::Gone)
        };
        let may_start = |seat: &Seat| {
            !seat.started
                && self.bodies.get(&seat.url).is_some_and(|body| !body.crashes)
                && self.api.pods.get(&seat.url).is_some_and(|pod| {
                    pod.state.ticket.as_ref().is_some_and(plan::Ticket::is_founding) && !pod.state.is_going()
                })
        };
        (self.formed.is_none() && self.source.is_none())
            || self.is_majority(|seat| (self.keeps_data(seat) || may_start(seat)) && !is_stranded(seat))
    }

    pub fn judge_act(&mut self, act: &Act, apply: impl FnOnce(&mut Self) -> Reply) -> Reply {
        let (target, cause) = match &act.effect {
            Effect::Step(Step::DeletePod(permit)) => (Some(serial(&permit.member)), Some(permit.cause)),
            Effect::DeletePod(member) => (Some(*member), None),
            _ => (None, None),
        };
        let had_quorum = self.is_majority(|seat| self.stands(seat));
        let felled = target.filter(|it| self.is_standing_voter(*it));
        let could_recover = target.is_some() && self.can_recover();
        let erased = self.data_erased_by(act, target);
        let seeding = act.seen.record().and_then(|record| record.seeding.as_ref());
        let request = act
            .seen
            .spec
            .wish
            .recoveries
            .iter()
            .find(|it| Some(&it.uid) == seeding.and_then(|it| it.recovery.as_ref()));
        let is_given_up = request.is_some_and(|it| it.force || !self.was_led_in_sight(act.looked_at));
        let objection = self.objection_to(act);
        apply(self)?;

        if let Some((rule, what)) = objection {
            self.break_rule(rule, what);
        }
        if let (Effect::Step(Step::Write(_, Change::MovedIn)), Some(source)) = (&act.effect, &mut self.source) {
            source.moved_in_at = Some(act.looked_at);
        }
        if matches!(act.effect, Effect::LetClusterGo) && !self.has_source_to_go_back_to() {
            return Ok(());
        }
        if let (Effect::Step(Step::Write(after, Change::TakeOver(_))), Some(before)) = (&act.effect, act.seen.record())
        {
            self.judge_take_over(before, after, request, act.looked_at);
            return Ok(());
        }
        if let Effect::Step(Step::Write(record, change)) = &act.effect {
            if *change == Change::Formed && act.seen.spec.wish.restore.is_some() {
                self.break_rule(Rule::NoSecondFormation, "a cluster that is to be restored forms empty".into());
            }
            let id = record.cluster_id.map(|id| id.0);
            if self.formed.is_some() && (id != self.formed || matches!(change, Change::Found | Change::Refound(_))) {
                self.break_rule(Rule::NoSecondFormation, format!("\"{change}\" replaces the cluster that had formed"));
            }
            self.formed = self.formed.or(id);
            if let Change::Out { member, .. } | Change::Withdraw { member, .. } = change {
                self.body(serial(member)).found_out_at = Some(act.looked_at);
            }
        }
        if let Some(member) = erased {
            self.break_rule(Rule::DataOutlivesMembership, format!("{} loses its data while a member", name(member)));
        }

        // No look can see a fault that comes after it.
        let since = act.looked_at;
        let was_hurt = |seat: &Seat| self.bodies.get(&seat.url).is_some_and(|body| body.hurt_at > since);
        let is_surprised = self.meddled_at > since || self.voters().any(was_hurt);
        let is_explained = self.meddled_at > since || self.is_majority(|seat| self.stands(seat) || was_hurt(seat));
        let is_announced = cause == Some(Reason::Parked)
            || (cause == Some(Reason::Recovering) && is_given_up)
            || (target.is_some() && self.voters().count() <= 2);
        // Nor can it know that a member which gave no answer is about to be back, or was there all along.
        let seemed_down = act.ends_unstarted_pod
            || target.and_then(|it| self.bodies.get(&it)).is_some_and(|it| it.rose_at.max(it.unheard_at) > since);
        if had_quorum && !self.is_majority(|seat| self.stands(seat)) && !is_explained && !is_announced && !seemed_down {
            self.break_rule(Rule::QuorumKept, format!("\"{}\" takes quorum", act.effect));
        }
        if could_recover && !self.can_recover() && !is_surprised {
            self.break_rule(Rule::NoWriteLost, format!("\"{}\" leaves only a minority with data", act.effect));
        }
        if let Some(target) = felled {
            self.mark_taken(target, is_surprised || seemed_down || cause == Some(Reason::Parked));
        }
        Ok(())
    }

    /// The member of the formed cluster whose data the act would delete, though etcd lists it.
    fn data_erased_by(&self, act: &Act, pod: Option<u32>) -> Option<u32> {
        let member = match &act.effect {
            Effect::Step(Step::DeleteVolume(permit)) if self.bodies.get(&serial(&permit.member))?.is_replaced => {
                return Some(serial(&permit.member));
            }
            Effect::Step(Step::DeleteVolume(permit)) => serial(&permit.member),
            Effect::DeleteVolume(member) => *member,
            _ => pod.filter(|it| {
                self.api.pods.get(it).is_some_and(|it| it.medium == Medium::Memory && !it.state.is_going())
            })?,
        };
        let body = self.bodies.get(&member)?;
        let seat = self.rings[self.formed_ring()?].membership.seat(body.data?.id)?;
        // Another operator's addition can land after etcd has confirmed the absence. That learner is an orphan, and
        // can never be promoted. Its ID is the event that added it.
        let is_late_learner = seat.learner && body.found_out_at.is_some_and(|at| seat.id > at);
        (!is_late_learner).then_some(member)
    }

    /// The budget is the operator's, so it answers for the evictions that the budget grants.
    pub fn judge_eviction(&mut self, member: u32, is_pending: bool, evict: impl FnOnce(&mut Self)) {
        let had_quorum = self.is_majority(|seat| self.stands(seat));
        let was_standing = self.is_standing_voter(member);
        evict(self);
        if !was_standing {
            return;
        }
        // Kubernetes asks no budget about a Pod whose start the kubelet has yet to report.
        if is_pending {
            return self.mark_taken(member, true);
        }
        // No budget can allow for a fault that has not reached its status, where the victim still counts as healthy.
        let counted = self.api.budget.as_ref().as_ref().map_or(&[][..], |budget| &budget.counted);
        let is_miscounted = |it: &u32| {
            let is_ready = self.api.pods.get(it).is_some_and(|pod| pod.state.ready);
            let is_well = is_ready && (*it == member || self.is_standing_voter(*it));
            !is_well && self.bodies.get(it).is_some_and(|body| body.hurt_at > body.taken_at)
        };
        // Nor for a probe that has just begun to fail, as in an election: that Pod is evicted without a charge.
        let is_free = counted.contains(&member) && !self.api.pods[&member].state.probe_passes();
        let is_surprised = is_free
            || counted.iter().any(is_miscounted)
            || self.meddled_at > self.settled_at
            || self.source_has_let_budget_down();
        if had_quorum && !self.is_majority(|seat| self.stands(seat)) && !is_surprised {
            self.break_rule(Rule::QuorumKept, format!("the budget lets the eviction of {} take quorum", name(member)));
        }
        self.mark_taken(member, is_surprised);
    }

    /// A member that was taken down in ignorance of a fault is that fault's victim, for any step that is under way.
    fn mark_taken(&mut self, member: u32, is_surprised: bool) {
        let now = self.events;
        let body = self.body(member);
        *(if is_surprised { &mut body.hurt_at } else { &mut body.taken_at }) = now;
    }

    /// What keeps the cluster from being exactly what its spec asks for.
    pub fn shortfall(&self) -> Option<&'static str> {
        let (Some(ring), Some(record)) = (self.formed_ring(), self.api.record()) else {
            return Some("no formation is recorded");
        };
        if let Some(shortfall) = self.shortfall_of_move(record) {
            return Some(shortfall);
        }
        let spec = &self.api.spec;
        let seats: Vec<_> = self.rings[ring].membership.seats.iter().filter(|seat| !is_source(seat)).collect();
        let replicas = spec.wish.replicas;
        let is_well = |seat: &Seat| {
            let pod = self.api.pods.get(&seat.url).filter(|pod| pod.medium == spec.wish.medium).map(|pod| &pod.state);
            let serves = pod.is_some_and(|pod| {
                pod.ready && pod.template == spec.template && pod.ticket.as_ref().is_some_and(plan::Ticket::is_revoked)
            });
            serves
                && !seat.learner
                && self.stands(seat)
                && self.api.members.get(&seat.url).is_some_and(|it| !it.deleting)
        };
        let has_seat = |member: &u32| seats.iter().any(|seat| seat.url == *member);
        let kept = self.api.volumes.values().filter(|it| it.kept && !it.irreplaceable && !it.terminating).count();
        let budget = self.api.budget.as_ref().as_ref().map(|budget| budget.min_available);
        let checks = [
            (seats.len() == replicas, "etcd does not have `replicas` members"),
            (seats.iter().copied().all(is_well), "a member is not a ready voter with the present spec"),
            (self.api.members.len() == replicas, "an EtcdMember is left over"),
            (
                self.api.pods.iter().all(|(it, pod)| has_seat(it) || pod.state.terminating.is_some()),
                "a Pod is left over",
            ),
            (
                self.api
                    .volumes
                    .iter()
                    .all(|(it, pvc)| has_seat(it) || pvc.terminating || pvc.kept || self.bodies[it].has_stray_volume),
                "a PVC is left over",
            ),
            (
                kept <= spec.wish.self_heal.keep_corrupt_volumes.unsigned_abs() as usize || record.moving_in.is_some(),
                "too many PVCs are kept",
            ),
            (record.roster.len() == replicas, "a name is left over in the roster"),
            (record.roster.iter().all(|entry| entry.stage == Stage::Revoked), "a ticket is not revoked"),
            (spec.wish.recoveries.is_empty(), "a recovery has not ended"),
            (self.has_answered_requests(), "a member's request or status is not seen to"),
            (self.has_sound_databases(), "a database is wrong, full or fragmented, or an alarm is left"),
            (record.claims.is_empty(), "a claim is left over"),
            (record.heals.iter().all(|heal| heal.proven), "a heal is not finished"),
            (budget == Some(majority(replicas)), "the budget is not a majority"),
            (self.is_drained(), "a drain has not finished"),
            (self.is_spread(), "voters are bunched, though there is a choice"),
            (self.have_arrived(), "a member is not on the node that it was asked to move to"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, what)| what)
    }
}
