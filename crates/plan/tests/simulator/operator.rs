//! One operator process: its caches, its prober, and its reconciles, which interleave at every read and every effect.

use std::collections::{BTreeMap, BTreeSet};

use api::Reason;
use plan::{Clocks, Decision, Facts, Look, Observation, Reach, Step, budget, foreign, maintenance::Upkeep, recovery};

use crate::{
    actions::Call,
    effects::{Act, Effect},
    look::{self, Probe},
    objects::{Kind, Objects, name, serial},
    sabotage::Sabotage,
    world::{SECOND, World},
};

/// Whose reconcile it is: a member's, or the cluster's.
pub type Owner = Option<u32>;

pub struct Operator {
    pub label: char,
    /// It does nothing at all until this time.
    pub paused_until: i64,
    /// The watch of one kind delivers nothing until this time, and then lists again.
    pub deaf: Option<(Kind, i64)>,
    /// A member on which healing has stopped, so that a person must delete it.
    pub gave_up_on: Option<u32>,
    sabotage: Option<Sabotage>,
    cache: Objects,
    probe: Probe,
    /// The event and the time of the latest probe.
    probed: (u64, i64),
    clocks: Clocks,
    defrag: Option<Call>,
    upkeep: Upkeep,
    requeue_at: i64,
    reconciles: BTreeMap<Owner, Reconcile>,
}

enum Reconcile {
    Looking(Looking),
    /// The request is on its way, and arrives no sooner than this time.
    Acting(Act, i64),
}

/// A closer look, part of the way through.
struct Looking {
    level: Look,
    reach: Reach,
    /// The members of which the caches had an object.
    known: BTreeSet<u32>,
    began: u64,
    record_version: Option<u64>,
    to_ask: Vec<u32>,
    to_read: Vec<Kind>,
    objects: Objects,
    probe: Probe,
}

impl Operator {
    pub fn start(label: char, world: &World, sabotage: Option<Sabotage>) -> Self {
        Self {
            label,
            paused_until: 0,
            deaf: None,
            gave_up_on: None,
            sabotage,
            cache: world.api.clone(),
            probe: Probe::new(),
            probed: (0, 0),
            clocks: Clocks::default(),
            defrag: None,
            upkeep: Upkeep::default(),
            requeue_at: 0,
            reconciles: BTreeMap::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.reconciles.is_empty()
    }

    pub fn is_about_to_act(&self) -> bool {
        self.reconciles.values().any(|it| matches!(it, Reconcile::Acting(..)))
    }

    /// Moves each part of the operator on, or with a chance of `lag` percent leaves it behind.
    pub fn run(&mut self, world: &mut World, lag: u32) {
        if world.now < self.paused_until || world.is_left() {
            return;
        }
        for kind in Kind::ALL {
            let is_deaf = self.deaf.is_some_and(|(deaf, until)| deaf == kind && world.now < until);
            if !is_deaf && !world.chance(lag) && self.cache.copy(kind, &world.api) {
                (self.requeue_at, self.probed.0) = (0, if kind == Kind::Pods { 0 } else { self.probed.0 });
            }
        }
        let is_due = self.probed.0 != world.stirred_at || world.now >= self.probed.1 + 10 * SECOND;
        if is_due && !world.chance(Sabotage::probe_lag(self.sabotage, lag)) {
            self.probed = (world.stirred_at, world.now);
            let members = look::members_to_ask(&self.cache).into_iter();
            let probe = members.map(|it| (it, ask(world, &self.cache, it))).collect();
            if look::is_news(&std::mem::replace(&mut self.probe, probe), &self.probe) {
                self.requeue_at = 0;
            }
        }
        if world.now >= self.requeue_at {
            self.wake(world);
        }
        let mut owners: Vec<_> = self.reconciles.keys().copied().collect();
        world.rng.shuffle(&mut owners);
        for owner in owners {
            while !world.is_left() && !world.chance(lag) && self.advance(world, owner, lag) {}
        }
    }

    fn facts(&self, world: &World, objects: &Objects, probe: &Probe) -> Facts {
        let mut facts = Facts { upkeep: self.upkeep.clone(), ..look::facts(world, objects, probe) };
        if let Some(call) = &self.defrag {
            call.add_to(&mut facts, world.now);
        }
        facts
    }

    /// Puts in the trace what each planner is waiting for.
    pub fn explain(&mut self, world: &mut World) {
        let seen = Observation::new(self.facts(world, &self.cache, &self.probe), &mut self.clocks);
        world.note(format_args!("the cluster: {:?}", plan::cluster::next(&seen).hold));
        for member in &seen.members {
            let (stage, fault) = (seen.entry(member).map(|it| it.stage), seen.fault(member).map(|it| it.reason));
            let hold = plan::member::next(&seen, &member.name).hold.map(|hold| hold.message);
            world.note(format_args!("{}: {stage:?}, {fault:?}, {hold:?}", member.name));
        }
    }

    /// Begins a reconcile of every object that is not in one.
    fn wake(&mut self, world: &mut World) {
        self.requeue_at = world.now + 3 * SECOND;
        let objects = self.cache.clone();
        let facts = self.facts(world, &objects, &self.probe);
        let seen = Observation::new(Sabotage::doctor(self.sabotage, facts), &mut self.clocks);
        for owner in objects.members.keys().copied().map(Some).chain([None]) {
            if !self.reconciles.contains_key(&owner) {
                self.plan(world, owner, &seen, &objects, (Look::Cached, Reach::Known), world.events);
            }
        }
    }

    fn plan(
        &mut self,
        world: &mut World,
        owner: Owner,
        seen: &Observation,
        objects: &Objects,
        (look, reach): (Look, Reach),
        began: u64,
    ) {
        let decide = |seen: &Observation| match owner {
            Some(member) => plan::member::next(seen, &name(member)),
            None => plan::cluster::next(seen),
        };
        let Decision { step, hold } = Sabotage::decide(self.sabotage, owner, seen, decide);
        if hold.as_ref().is_some_and(|hold| hold.reason == Reason::HealingStopped) {
            self.gave_up_on = owner;
        }
        let upkeep = (owner.is_none() && look == Look::Cached)
            .then(|| upkeep(seen, objects, &world.api, self.sabotage))
            .flatten();
        let forced = || Sabotage::force(self.sabotage, owner?, seen, step.as_ref(), hold.as_ref());
        let (effect, needed) = match (upkeep.map(|it| (it, look)).or_else(forced), step) {
            (Some(effect), _) => effect,
            (None, Some(step)) => {
                // Only a live look tells a member that a user deleted from one that goes with its CRD.
                let least = if seen.active().any(|(it, _)| it.is_deleted()) { Look::Live } else { Look::Cached };
                let needed = Sabotage::look(self.sabotage, step.look().max(least));
                (Effect::Step(step), needed)
            }
            (None, None) => match owner.and_then(|member| status(seen, member)) {
                Some(effect) => (effect, Look::Cached),
                None => return,
            },
        };
        let wider = if let Effect::Step(step) = &effect { step.reach().max(reach) } else { reach };
        let next = if needed > look || (needed > Look::Cached && wider > reach) {
            Reconcile::Looking(self.look_again(world, needed.max(look), wider))
        } else {
            if look == Look::Fresh {
                world.note(format_args!("{}: has looked, and will {effect}", self.label));
            }
            // The requests that matter most are late most often.
            let is_late = world.chance(if look == Look::Fresh { world.delay } else { world.delay / 5 });
            let arrival = world.now + if is_late { world.rng.i64(..6 * SECOND) } else { 0 };
            Reconcile::Acting(Act::new(effect, seen, objects, began), arrival)
        };
        self.reconciles.insert(owner, next);
    }

    fn look_again(&self, world: &mut World, level: Look, reach: Reach) -> Looking {
        let mut to_read: Vec<_> =
            Kind::ALL.into_iter().filter(|kind| ![Kind::Nodes, Kind::Record].contains(kind)).collect();
        world.rng.shuffle(&mut to_read);
        to_read.push(Kind::Record);
        Looking {
            level,
            reach,
            known: self.cache.serials(),
            began: world.events,
            record_version: self.cache.record_version(),
            to_ask: if level == Look::Fresh { look::members_to_ask(&self.cache) } else { Vec::new() },
            to_read,
            objects: self.cache.clone(),
            probe: Probe::new(),
        }
    }

    /// Takes one reconcile a little further, and says whether there was one.
    fn advance(&mut self, world: &mut World, owner: Owner, lag: u32) -> bool {
        match self.reconciles.remove(&owner) {
            None => return false,
            Some(late @ Reconcile::Acting(_, arrival)) if world.now < arrival => {
                self.reconciles.insert(owner, late);
                return false;
            }
            Some(Reconcile::Acting(..)) if world.chance(world.loss) => world.count("lost requests"),
            Some(Reconcile::Acting(act, _)) => {
                let defragments = matches!(act.effect, Effect::Step(Step::Defragment(_)));
                let claimed = owner.filter(|_| defragments).and_then(|member| {
                    Some((member, act.seen.record()?.entry(&name(member))?.defrag.as_ref()?.started_at))
                });
                let chore = match &act.effect {
                    Effect::Step(step @ (Step::Compact(_) | Step::CompareHashes(_))) => Some(step.clone()),
                    _ => None,
                };
                let reply = world.carry_out(self.label, act);
                if let Some(step) = chore {
                    world.remember(&mut self.upkeep, &step, reply);
                }
                // After an error, a lost reply included, the next reconcile waits for an event or for its timer.
                if reply.is_ok() && !world.chance(world.loss) {
                    self.requeue_at = 0;
                }
                if let Some((member, started_at)) = claimed {
                    let ends = world.body(member).process.map_or(0, |process| process.defragments_until);
                    self.defrag = Some(Call { member, started_at, ends });
                }
            }
            Some(Reconcile::Looking(mut it)) => {
                if !it.gather(world, lag) {
                    self.reconciles.insert(owner, Reconcile::Looking(it));
                    return false;
                }
                if it.level == Look::Fresh && it.objects.record_version() != it.record_version {
                    self.requeue_at = 0;
                    return false;
                }
                let facts =
                    self.facts(world, &it.objects, if it.level == Look::Fresh { &it.probe } else { &self.probe });
                let seen = Observation::new(Sabotage::doctor(self.sabotage, facts), &mut self.clocks);
                self.plan(world, owner, &seen, &it.objects, (it.level, it.reach), it.began);
            }
        }
        true
    }
}

impl Looking {
    /// Asks the members, reads the record, and then the other kinds, one by one. Says whether it got to the end.
    fn gather(&mut self, world: &mut World, lag: u32) -> bool {
        while !world.chance(lag / 5) {
            if let Some(member) = self.to_ask.pop() {
                self.probe.insert(member, ask(world, &self.objects, member));
            } else if let Some(kind) = self.to_read.pop() {
                self.objects.copy(kind, &world.api);
            } else {
                self.narrow();
                return true;
            }
        }
        false
    }

    /// Forgets what reads by name would not have found.
    fn narrow(&mut self) {
        self.reach = self.reach.given(self.objects.record());
        if let Some(record) = self.objects.record().filter(|_| self.reach == Reach::Known) {
            self.known.extend(record.roster.iter().map(|entry| serial(&entry.name)));
            self.objects.keep_only(&self.known);
        }
    }
}

fn ask(world: &mut World, objects: &Objects, member: u32) -> std::rc::Rc<look::Heard> {
    let is_lost = world.chance(world.loss);
    if is_lost {
        world.stir(format_args!("FAULT a probe of c-{member} fails"));
        world.body(member).unheard_at = world.events;
    }
    look::ask(world, objects, member, is_lost)
}

/// The one part of a member's status that its planner reads back.
fn status(seen: &Observation, serial: u32) -> Option<Effect> {
    let member = seen.member(&name(serial))?;
    let kept = plan::member::last_good::to_keep(seen, member);
    (kept != member.object.as_ref()?.last_good).then_some(Effect::KeepTemplate(serial, kept))
}

/// What the cluster's reconciler keeps up besides its steps. It lowers the budget only if its record is the live one.
fn upkeep(seen: &Observation, cached: &Objects, live: &Objects, sabotage: Option<Sabotage>) -> Option<Effect> {
    let (wanted, set) = (budget::min_available(seen), seen.budget.as_ref().map(|budget| budget.min_available));
    let is_current = cached.record_version() == live.record_version();
    if seen.recorded && set.is_none_or(|set| set < wanted || (set > wanted && is_current)) {
        return Some(Effect::SetBudget(wanted));
    }
    let is_held = match cached.record() {
        Some(record) => foreign::holds_deletion(record),
        None => live.spec.wish.reports_foreign_members,
    };
    if seen.wish.deleting && is_current && (!is_held || sabotage == Some(Sabotage::DeletionNotHeld)) {
        return Some(Effect::LetClusterGo);
    }
    let mut requests = seen.wish.recoveries.iter();
    if let Some(request) = requests.find(|it| is_current && recovery::progress(seen, it, false).phase.is_final()) {
        return Some(Effect::EndRecovery(request.uid.clone()));
    }
    let (id, is_moving) = (seen.record.cluster_id?, seen.record.moving_in.is_some());
    let is_reported = seen.wish.reported_cluster_id == Some(id) && seen.wish.reports_foreign_members == is_moving;
    (is_current && !is_reported).then_some(Effect::ReportId(id, is_moving))
}
