//! One schedule: a storm of faults and users' wishes, and then a calm in which the cluster must converge and rest.

use crate::{
    objects::Kind,
    operator::Operator,
    rules::Rule,
    sabotage::Sabotage,
    world::{SECOND, World},
};

/// Time enough for every timer to run out, several times over.
const PATIENCE: i64 = 900 * SECOND;
/// Longer than any timer.
const REST: i64 = 90 * SECOND;
/// A person leaves an ailing source alone for this long, which is longer than any timer of a heal.
const NEGLECT: i64 = 60 * SECOND;

struct Schedule {
    world: World,
    operators: Vec<Operator>,
    sabotage: Option<Sabotage>,
    /// The percentage of their turns that the operators, the kubelets and the budget's controller miss.
    lag: [u32; 3],
    /// The percentage of its requests right after which an operator is killed.
    kills: u32,
    /// How many rounds in a row nothing has happened.
    idle: u32,
}

pub fn run(seed: u64, sabotage: Option<Sabotage>, traced: bool) -> World {
    let mut world = World::new(seed, traced);
    if seed >= crate::disaster::FIRST_SEED {
        world.expect_disasters();
    } else if seed >= crate::upkeep::FIRST_SEED {
        world.expect_upkeep();
    } else if seed >= crate::source::FIRST_SEED {
        world.expect_move();
    }
    let wish = world.api.spec.wish.clone();
    let volumes = if world.local_volumes { "local" } else { "network" };
    world.note(format_args!("{} replicas on {:?}, {volumes} volumes", wish.replicas, wish.medium));
    let lag = [(); 3].map(|()| [5, 25, 50][world.rng.usize(..3)]);
    let operators = vec![Operator::start('A', &world, sabotage)];
    let mut schedule = Schedule { world, operators, sabotage, lag, kills: 0, idle: 0 };
    schedule.storm();
    if sabotage.is_none() {
        schedule.calm();
    }
    schedule.world
}

impl Schedule {
    fn storm(&mut self) {
        let is_move = self.world.source.is_some();
        if is_move {
            self.kills = [0, 0, 20, 100][self.world.rng.usize(..4)];
        }
        if self.world.chance(if is_move { 35 } else { 85 }) {
            while self.world.shortfall().is_some() && self.world.now < PATIENCE && self.world.broken.is_none() {
                self.round();
            }
        }
        // Each schedule has its own mix, since a storm of everything rarely lets anything get far.
        let rng = &mut self.world.rng;
        let [users, faults, drains, mishaps] = [8, 8, 60, 12].map(|most| [0, most / 2, most][rng.usize(..3)]);
        self.world.loss = [0, 0, 3][self.world.rng.usize(..3)];
        self.world.delay = [0, 20, 60][self.world.rng.usize(..3)];
        if self.world.has_disasters {
            self.world.strike_majority();
        } else {
            self.world.act_as_user();
        }
        for _ in 0..self.world.rng.u32(10..90) << u32::from(self.world.has_disasters || is_move) {
            if self.world.broken.is_some() || self.world.is_left() {
                return;
            }
            if is_move && self.world.chance(2) {
                self.world.steer_move();
            }
            if is_move && self.world.chance(5) {
                self.world.shift_leadership();
            }
            if is_move && self.world.chance(faults / 2) {
                self.world.trouble_source();
            }
            if self.world.chance(users) {
                self.world.act_as_user();
            }
            if self.world.keyspace.is_modelled && self.world.chance(6) {
                self.world.wear_databases();
            }
            if self.world.chance(faults) {
                self.world.cause_fault();
            }
            if self.world.chance(drains) {
                self.world.drain();
            }
            if self.world.chance(drains / 8) {
                self.world.tend_nodes();
            }
            self.world.keep_draining();
            if self.world.chance(mishaps) {
                self.trouble_operators();
            }
            if self.world.has_disasters {
                let (asks, patience) = (self.world.chance(15), if self.world.chance(1) { 0 } else { PATIENCE });
                self.world.attend_to_recovery(asks, patience);
            }
            self.world.cure(if self.world.has_disasters { 1 } else { 3 });
            self.round();
        }
    }

    fn trouble_operators(&mut self) {
        let world = &mut self.world;
        let (which, until) = (world.rng.usize(..self.operators.len()), world.now + world.rng.i64(1..20) * SECOND);
        let label = self.operators[which].label;
        match world.rng.u8(..5) {
            0 => {
                world.note(format_args!("{label} is killed, and starts again"));
                self.operators[which] = Operator::start(label, world, self.sabotage);
            }
            1 => {
                let kind = Kind::ALL[world.rng.usize(..Kind::ALL.len())];
                world.note(format_args!("{label} misses the events of {kind:?} until {}", until / SECOND));
                self.operators[which].deaf = Some((kind, until));
            }
            _ => {
                if self.operators[which].is_about_to_act() {
                    world.note(format_args!("{label} is paused until {}", until / SECOND));
                    world.count("pauses before an act");
                    self.operators[which].paused_until = until;
                }
                if self.operators.len() == 1 {
                    world.note(format_args!("B starts"));
                    self.operators.push(Operator::start('B', world, self.sabotage));
                }
            }
        }
    }

    fn calm(&mut self) {
        if self.world.broken.is_some() {
            return;
        }
        self.world.calm_down();
        (self.lag, self.kills) = ([5; 3], 0);
        let began = self.world.now;
        while let Some(shortfall) = self.world.shortfall().or(self.is_busy().then_some("the operator is busy")) {
            let world = &mut self.world;
            if world.broken.is_some() {
                return;
            }
            if world.is_left() {
                return self.watch_source();
            }
            if world.now > began + NEGLECT {
                world.attend_to_source();
            }
            if world.has_disasters {
                world.attend_to_recovery(!world.can_recover(), REST);
            } else if !world.can_recover() {
                return self.watch_ruins();
            }
            if world.now > began + PATIENCE {
                let has_quorum = |ring: usize| world.has_quorum(&world.rings[ring]);
                if world.api.record().is_none() && world.formed_ring().is_some_and(|ring| !has_quorum(ring)) {
                    return world.count("left without record or quorum");
                }
                self.operators[0].explain(world);
                return world.break_rule(Rule::Converges, format!("long after the last fault, {shortfall}"));
            }
            // The runbooks: without quorum a person brings back what can be, and deletes a member that healing gave up.
            if world.formed_ring().is_none_or(|ring| !world.has_quorum(&world.rings[ring])) {
                world.cure(100);
                world.open_nodes(0);
            }
            // Nothing is healed before the formation, where a crash loop is most likely the spec's doing.
            let hopeless = world.api.members.iter().find(|(member, object)| {
                world.formed.is_none() && !object.deleting && world.bodies.get(member).is_some_and(|it| it.crashes)
            });
            if let Some(member) = self.operators[0].gave_up_on.take().or(hopeless.map(|(member, _)| *member)) {
                world.delete_member(member);
            }
            world.attend_to_corruption();
            if self.operators.last().is_some_and(|it| it.paused_until < world.now && !it.is_busy()) {
                self.operators.truncate(1);
            }
            self.world.keep_draining();
            self.round();
        }
        self.rest();
    }

    fn is_busy(&self) -> bool {
        self.operators.iter().any(|it| it.is_busy() || it.deaf.is_some_and(|(_, until)| until >= self.world.now))
            || self.idle < 3
    }

    /// Faults have destroyed a majority of the data. The rules still hold.
    fn watch_ruins(&mut self) {
        self.world.count("ruined by faults");
        let until = self.world.now + REST;
        while self.world.now < until {
            self.round();
        }
    }

    /// The EtcdCluster is gone. The source must elect a leader that has every write, unless faults have ruined it.
    fn watch_source(&mut self) {
        if !self.world.has_source_to_go_back_to() {
            return self.world.count("deleted after the move");
        }
        self.world.cure(100);
        let until = self.world.now + REST;
        while self.world.now < until {
            self.round();
        }
        let world = &mut self.world;
        if !world.can_recover() {
            world.count("ruined by faults");
        } else if world.leader(&world.rings[crate::source::RING]).is_some() {
            world.count("ways back");
        } else {
            world.break_rule(Rule::WayBack, "the source is left without a leader".into());
        }
    }

    fn rest(&mut self) {
        let (until, requests) = (self.world.now + REST, self.world.tally["requests"]);
        while self.world.now < until {
            self.round();
        }
        if let Some(shortfall) = self.world.shortfall() {
            self.world.break_rule(Rule::Converges, format!("it had converged, and now {shortfall}"));
        } else if self.world.tally["requests"] > requests {
            self.world.break_rule(Rule::Converges, "it has converged, and the operator still takes steps".into());
        }
        self.world.count("converged");
    }

    /// Gives everyone a turn, in any order. Time passes faster while nothing happens.
    fn round(&mut self) {
        let world = &mut self.world;
        let before = world.events;
        let [operators, kubelets, budget] = self.lag;
        let mut turns = vec![Turn::Etcd, Turn::Controllers, Turn::Budget];
        turns.extend((0..self.operators.len()).flat_map(|it| [Turn::Operator(it); 2]));
        turns.extend(world.api.pods.keys().flat_map(|it| [Turn::Run(*it), Turn::Report(*it)]));
        world.rng.shuffle(&mut turns);
        for turn in turns {
            match turn {
                Turn::Etcd => world.run_etcd(),
                Turn::Controllers => world.run_controllers(),
                Turn::Budget if !world.chance(budget) => world.run_budget(),
                Turn::Run(member) if !world.chance(kubelets) => world.run_pod(member),
                Turn::Report(member) if !world.chance(kubelets) => world.report_pod(member),
                Turn::Operator(which) => {
                    let (operator, requests) = (&mut self.operators[which], world.tally.get("requests").copied());
                    operator.run(world, operators);
                    if self.kills > 0 && world.tally.get("requests").copied() != requests && world.chance(self.kills) {
                        world.note(format_args!("{} is killed, and starts again", operator.label));
                        world.count("kills right after a step");
                        *operator = Operator::start(operator.label, world, self.sabotage);
                    }
                }
                Turn::Budget | Turn::Run(_) | Turn::Report(_) => {}
            }
        }
        if world.meddled_at > world.settled_at && world.shortfall().is_none() {
            world.settled_at = world.events;
        }
        let is_idle = world.events == before && !self.operators.iter().any(Operator::is_busy);
        self.idle = if is_idle { self.idle + 1 } else { 0 };
        world.now += world.rng.i64(200..SECOND) << self.idle.min(5);
    }
}

#[derive(Clone, Copy)]
enum Turn {
    Etcd,
    Controllers,
    Budget,
    Run(u32),
    Report(u32),
    Operator(usize),
}
