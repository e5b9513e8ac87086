//! A deterministic simulator: the real planners, against a model of etcd and Kubernetes in which everything lags,
//! fails and overlaps. It checks the four rules at every step, and that the cluster converges once faults stop.
//!
//! | variable | effect |
//! |---|---|
//! | `SIM_SCHEDULES` | how many schedules to run; use `--release` for many |
//! | `SIM_THREADS` | on how many threads; all cores by default |
//! | `SIM_SEED` | run that one schedule and print its whole trace; with `SIM_SCHEDULES`, begin there |

extern crate etcd_operator_plan as plan;

mod actions;
mod controllers;
mod disaster;
mod effects;
mod etcd;
mod kubelet;
mod look;
mod membership;
mod moving;
mod nodes;
mod objects;
mod operator;
mod refusals;
mod rules;
mod sabotage;
mod schedule;
mod source;
mod trouble;
mod upkeep;
mod world;

use std::{collections::BTreeMap, thread, time::Instant};

use crate::{rules::Rule, sabotage::Sabotage};

const SCHEDULES: u64 = 300;
const TRACE_LINES: usize = 50;
/// The number of schedules within which a sabotage must be caught.
const BOUND: u64 = 5000;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, which is not a whole number")))
}

/// The last lines of a schedule's trace, up to the broken rule.
fn story(seed: u64, lines: usize) -> String {
    let mut trace = schedule::run(seed, None, true).trace.unwrap_or_default();
    trace.truncate(trace.iter().position(|line| line.contains("BROKEN")).map_or(usize::MAX, |it| it + 1));
    trace[trace.len().saturating_sub(lines)..].join("\n")
}

#[derive(Default)]
struct Outcome {
    tally: BTreeMap<&'static str, u64>,
    failures: Vec<(u64, rules::Broken)>,
}

impl Outcome {
    fn merge(mut self, other: Self) -> Self {
        other.tally.into_iter().for_each(|(what, count)| *self.tally.entry(what).or_default() += count);
        self.failures.extend(other.failures);
        self
    }

    fn of(seed: u64) -> Self {
        let world = schedule::run(seed, None, false);
        Self { tally: world.tally, failures: world.broken.map(|broken| (seed, broken)).into_iter().collect() }
    }
}

#[test]
fn the_four_rules_hold_and_the_cluster_converges() {
    if let (Some(seed), None) = (setting("SIM_SEED"), setting("SIM_SCHEDULES")) {
        println!("{}", story(seed, usize::MAX));
        return assert!(Outcome::of(seed).failures.is_empty());
    }
    #[rustfmt::skip]
    let least_per_hundred = [
        ("converged", 70), ("heals", 15), ("promotions", 50), ("removals", 50), ("restarts", 15), ("evictions", 30),
        ("deleted volumes", 30), ("leader moves", 10), ("parkings", 2), ("pauses before an act", 5),
        ("defragmentations", 5),
        ("drained nodes", 10), ("successors for a drain", 3), ("successors for a move", 1), ("successors to spread", 1),
    ];
    run_schedules(0, &least_per_hundred);
}

#[test]
fn recoveries_keep_the_rules_and_always_bring_the_cluster_back() {
    #[rustfmt::skip]
    let least_per_hundred = [
        ("converged", 100), ("recoveries", 50), ("restores", 15), ("recoveries called off", 3), ("new seeds", 3),
        ("fenced Pods", 30), ("stopped survivors", 3), ("automatic recoveries", 1),
    ];
    run_schedules(disaster::FIRST_SEED, &least_per_hundred);
}

#[test]
fn maintenance_keeps_the_rules_and_leaves_the_databases_sound() {
    #[rustfmt::skip]
    let least_per_hundred = [
        ("converged", 60), ("routine defragmentations", 15), ("defragmentations for NOSPACE", 15), ("compactions", 10),
        ("disarmings", 10), ("members blamed", 5), ("disputes", 1),
    ];
    run_schedules(upkeep::FIRST_SEED, &least_per_hundred);
}

#[test]
fn a_move_keeps_the_rules_and_ends_where_the_user_wants_it() {
    #[rustfmt::skip]
    let least_per_hundred = [
        ("converged", 40), ("sources joined", 80), ("moves finished", 20), ("ways back", 10),
        ("retirements judged for their order", 30), ("unhealthy members retired", 5), ("members taken back out", 15),
        ("leadership handed back", 1), ("faults in a source", 50), ("kills right after a step", 300), ("heals", 10),
    ];
    run_schedules(source::FIRST_SEED, &least_per_hundred);
}

fn run_schedules(first: u64, least_per_hundred: &[(&str, u64)]) {
    let schedules = setting("SIM_SCHEDULES").unwrap_or(SCHEDULES);
    let threads =
        setting("SIM_THREADS").map_or(thread::available_parallelism().map_or(1, usize::from), |it| it.max(1) as usize);
    let start = first + setting("SIM_SEED").unwrap_or(0);
    let began = Instant::now();
    let mut outcome = thread::scope(|scope| {
        let share = |first| {
            (start + first..start + schedules)
                .step_by(threads)
                .map(Outcome::of)
                .fold(Outcome::default(), Outcome::merge)
        };
        let workers: Vec<_> = (0..threads as u64).map(|first| scope.spawn(move || share(first))).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().expect("a schedule panicked"))
            .fold(Outcome::default(), Outcome::merge)
    });
    println!("{schedules} schedules in {:.1?}: {:?}", began.elapsed(), outcome.tally);

    outcome.failures.sort_by_key(|(seed, _)| *seed);
    for (seed, broken) in outcome.failures.iter().take(40) {
        println!("SIM_SEED={seed} breaks {:?}: {}", broken.rule, broken.what);
    }
    if let Some((seed, _)) = outcome.failures.first() {
        panic!("{} schedules fail. SIM_SEED={seed} ends:\n{}", outcome.failures.len(), story(*seed, TRACE_LINES));
    }
    for &(what, least) in least_per_hundred.iter().filter(|_| schedules >= SCHEDULES) {
        let count = outcome.tally.get(what).copied().unwrap_or(0);
        assert!(count * 100 >= least * schedules, "the schedules prove little: {what}: {count}");
    }
}

#[test]
fn a_seed_replays_the_same_schedule() {
    assert_eq!(story(1, usize::MAX), story(1, usize::MAX));
}

fn assert_caught(sabotage: Sabotage, rules: &[Rule]) {
    assert_caught_from(0, sabotage, rules);
}

fn assert_caught_from(first: u64, sabotage: Sabotage, rules: &[Rule]) {
    let breaks =
        |seed| Some((seed, schedule::run(seed, Some(sabotage), false).broken.filter(|it| rules.contains(&it.rule))?));
    let (seed, broken) =
        (first..first + BOUND).find_map(breaks).unwrap_or_else(|| panic!("no schedule catches {sabotage:?}"));
    println!("{sabotage:?} breaks {:?} with seed {seed}: {}", broken.rule, broken.what);
}

#[test]
fn it_catches_a_gate_that_is_removed() {
    assert_caught(Sabotage::GateRemoved, &[Rule::QuorumKept]);
}

#[test]
fn it_catches_a_gate_that_reads_status() {
    assert_caught(Sabotage::GateReadsStatus, &[Rule::QuorumKept]);
}

#[test]
fn it_catches_a_defragmentation_that_is_not_gated() {
    assert_caught(Sabotage::DefragNotGated, &[Rule::QuorumKept]);
}

#[test]
fn it_catches_a_check_that_believes_the_leader() {
    assert_caught_from(upkeep::FIRST_SEED, Sabotage::LeadersHashBelieved, &[Rule::NoWriteLost]);
}

#[test]
fn it_catches_a_claim_that_is_removed() {
    assert_caught(Sabotage::ClaimRemoved, &[Rule::QuorumKept]);
}

#[test]
fn it_catches_a_promotion_that_is_not_gated() {
    assert_caught(Sabotage::PromotionNotGated, &[Rule::QuorumKept]);
}

#[test]
fn it_catches_a_ticket_that_is_not_revoked() {
    assert_caught(Sabotage::TicketNotRevoked, &[Rule::NoWriteLost, Rule::NoSecondFormation]);
}

#[test]
fn it_catches_a_volume_that_is_deleted_before_the_removal() {
    assert_caught(Sabotage::VolumeDeletedFirst, &[Rule::DataOutlivesMembership]);
}

#[test]
fn it_catches_a_source_that_is_taken_for_orphans() {
    assert_caught_from(source::FIRST_SEED, Sabotage::SourceTakenForOrphans, &[Rule::SourceLeftAlone]);
}

#[test]
fn it_catches_a_deletion_that_does_not_wait_for_etcd() {
    assert_caught_from(source::FIRST_SEED, Sabotage::DeletionNotHeld, &[Rule::WayBack]);
}

#[test]
fn it_catches_a_recovery_from_a_lesser_survivor() {
    assert_caught_from(disaster::FIRST_SEED, Sabotage::LeastAdvancedSurvivor, &[Rule::NoWriteLost]);
}

#[test]
fn it_catches_old_members_that_are_not_fenced() {
    assert_caught_from(disaster::FIRST_SEED, Sabotage::OldMembersNotFenced, &[Rule::NoSecondFormation]);
}

#[test]
fn it_catches_a_recovery_that_ignores_a_quorum() {
    assert_caught_from(disaster::FIRST_SEED, Sabotage::EveryRecoveryForced, &[Rule::QuorumKept]);
}
