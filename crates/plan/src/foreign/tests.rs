use api::Reason;

use super::holds_deletion;
use crate::{
    Clocks, ClusterId, Hold, Observation, Record, Status, Step, Verb,
    brakes::tests::{closed, stopped},
    budget,
    fixture::{
        Cluster, name,
        source::{Health::*, beside, foreign_id, source},
    },
    gate::{self, Permit},
    maintenance::AlarmKind,
    majority, report,
};

const JOINS: &str = "add learner 0, promote 0, add learner 1, promote 1, add learner 2, promote 2";

#[track_caller]
fn check<const N: usize>(scenarios: [(&str, Cluster, &str); N]) {
    let wrong = scenarios.into_iter().filter_map(|(what, cluster, expected)| {
        let story = cluster.story();
        (story != expected).then(|| format!("{what}: {story}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

fn verdict<T>(answer: Result<Permit<T>, Hold>) -> String {
    answer.map_or_else(|hold| hold.reason.to_string(), |_| "yes".into())
}

fn retiring(theirs: u32, ours: usize) -> Cluster {
    beside(theirs, ours).retire_source(true)
}

#[test]
fn our_members_join_a_healthy_source_as_learners_and_never_found_a_cluster() {
    let joined = || source(3).until("enroll demo-0");
    #[rustfmt::skip]
    check([
        ("a single member",       source(1),              JOINS),
        ("three",                 source(3),              JOINS),
        ("five",                  source(5),              JOINS),
        ("one is dead",           source(3).old(1, Dead), "wait: SourceUnhealthy"),
        ("none has answered",     source(1).old(0, Dead), "wait: Forming"),
        ("one dies after the checks", joined().old(1, Dead).after(3600), "wait: VoterUnhealthy"),
        ("it is deleted at once", source(3).going_back(), "rest"),
    ]);
}

#[test]
fn a_foreign_member_is_left_alone_until_the_user_says_so() {
    let out_of_spec = |cluster: Cluster| cluster.wish(|wish| wish.join = None);
    #[rustfmt::skip]
    check([
        ("all is well",            beside(3, 3).after(3600),                                        "rest"),
        ("it is dead",             beside(3, 3).old(1, Dead).after(3600),                           "rest"),
        ("it lags",                beside(3, 3).old(1, Lagging).after(3600),                        "rest"),
        ("it is a learner",        beside(3, 3).old_listed(1, |it| it.learner = true).after(3600),  "rest"),
        ("it has just been added", beside(3, 3).orphan(false).after(3600),                          "rest"),
        ("the spec forgets it",    out_of_spec(beside(3, 3)).old(1, Dead).after(3600),              "rest"),
        ("the record is lost",     beside(3, 3).without_record(),                                   "rest"),
        ("both",                   out_of_spec(beside(3, 3)).without_record().wish(|it| it.reports_foreign_members = true), "rest"),
        ("the user thinks again",  retiring(3, 3).until("remove a0").retire_source(false),          "rest"),
        ("we would park",          beside(3, 3).scaled_to(0),                                       "wait: SourceIncompatible"),
    ]);
}

#[test]
fn the_source_retires_leadership_first_then_the_unhealthy_then_the_rest() {
    let joins_then = |rest: &str| format!("{JOINS}, {rest}");
    #[rustfmt::skip]
    check([
        ("three",               retiring(3, 3),                          "move leader to 0, remove a0, remove a1, remove a2"),
        ("one, for one",        retiring(1, 1),                          "move leader to 0, remove a0"),
        ("ours lead already",   retiring(3, 3).led_by(1),                "remove a0, remove a1, remove a2"),
        ("one is dead",         retiring(3, 3).old(2, Dead).after(10),   "move leader to 0, remove a2, remove a0, remove a1"),
        ("one has just died",   retiring(3, 3).old(2, Dead),             "move leader to 0, remove a2, remove a0, remove a1"),
        ("one lags",            retiring(3, 3).old(1, Lagging),          "move leader to 0, remove a1, remove a0, remove a2"),
        ("asked from the start", source(1).retire_source(true),          &joins_then("move leader to 0, remove a0")),
        ("one of ours is down", retiring(3, 3).down(1),                  "wait: RetiringSource"),
        ("a learner is in the way of ours",
            source(3).retire_source(true).until("enroll demo-0").old_listed(2, |it| it.learner = true).after(10),
            &format!("remove a2, {}", joins_then("move leader to 0, remove a0, remove a1"))),
        ("a dead one is in the way of ours",
            source(3).retire_source(true).until("enroll demo-0").old(2, Dead).after(10),
            &format!("remove a2, {}", joins_then("move leader to 0, remove a0, remove a1"))),
    ]);
}

#[test]
fn afterwards_the_cluster_is_like_any_other() {
    let moved = || retiring(3, 3).settled();
    let record = moved().seen().record;
    assert!(record.moving_in.is_none() && record.claims.is_empty() && !holds_deletion(&record));
    #[rustfmt::skip]
    check([
        ("the source stays in the spec", moved().retire_source(false).after(3600), "rest"),
        ("a stranger is an orphan",      moved().orphan(true),                     "remove bad"),
        ("a deletion waits for nothing", moved().going_back(),                     "rest"),
    ]);
}

/// Each change of the membership or the leader, and what the deletion is left waiting for.
fn way_back(cluster: Cluster) -> String {
    let mut told = Vec::new();
    let end = cluster.going_back().play(|_, step| {
        let is_told =
            matches!(step, Step::Remove(_) | Step::MoveLeader { .. } | Step::AddLearner(_) | Step::Promote(_));
        told.extend(is_told.then(|| step.to_string().replace("demo-", "")));
        true
    });
    told.push(if holds_deletion(&end.seen().record) { end.cluster_says() } else { "gone".into() });
    told.join(", ")
}

#[test]
fn a_deletion_takes_our_members_out_and_leaves_the_source_its_quorum() {
    let halfway = || beside(3, 3).old(1, Dead);
    #[rustfmt::skip]
    let scenarios = [
        ("the source leads",        beside(3, 3),                     "remove 0, remove 1, remove 2, gone"),
        ("it has one member",       beside(1, 3),                     "remove 0, remove 1, remove 2, gone"),
        ("our leader goes last",    beside(1, 3).led_by(0),           "remove 1, remove 2, move leader to old-0, remove 0, gone"),
        ("our dead go first",       beside(1, 3).down(2),             "remove 2, remove 0, remove 1, gone"),
        ("a learner",               source(3).until("promote demo-0"), "remove 0, gone"),
        ("none was added yet",      source(3).until("add learner demo-0"), "gone"),
        ("one of theirs is dead",   halfway(),                        "remove 0, remove 1, remove 2, gone"),
        ("two of theirs are dead",  halfway().old(2, Dead),           "wait: SourceUnhealthy"),
        ("their only one is dead",  beside(1, 3).old(0, Dead).after(3600), "wait: SourceUnhealthy"),
        ("there is no quorum",      beside(1, 1).old(0, Dead),        "wait: QuorumLost"),
        ("it is retiring",          retiring(1, 1).until("remove a0"), "move leader to old-0, remove 0, gone"),
    ];
    for (what, cluster, expected) in scenarios {
        assert_eq!(way_back(cluster), expected, "{what}");
    }
}

#[test]
fn data_that_may_be_the_only_good_copy_is_kept() {
    let kept = |cluster: Cluster| {
        let mut told = Vec::new();
        cluster.play(|_, step| {
            if let Step::KeepVolume(member, _) = step {
                told.push(member.replace("demo-", ""));
            }
            true
        });
        told.join(" ")
    };
    let dropped = || {
        let mut cluster = beside(3, 1).down(0);
        cluster.listed.truncate(3);
        cluster
    };
    #[rustfmt::skip]
    let scenarios = [
        ("the ordinary way back",          beside(3, 2).going_back(),                     ""),
        ("the source was told to retire",  retiring(3, 2).until("remove a1").going_back(), "0 1"),
        ("and then taken out of the spec", retiring(3, 2).until("remove a1").wish(|it| it.join = None).going_back(), "0 1"),
        ("the source does not list it",    dropped(),                                     "0"),
        ("nor on the way back",            dropped().going_back(),                        "0"),
    ];
    for (what, cluster, expected) in scenarios {
        assert_eq!(kept(cluster), expected, "{what}");
    }
    let story = dropped().retire_source(true).story();
    assert!(story.contains("keep volume 0") && story.matches("remove a").count() == 3, "{story}");
    assert!(!story.contains("delete volume 0"), "it goes once the move has ended: {story}");
}

#[test]
fn a_move_waits_out_corruption_and_a_leader_that_misses_a_probe() {
    let corrupt = |cluster: Cluster| cluster.alarmed(AlarmKind::Corrupt, 0);
    #[rustfmt::skip]
    check([
        ("no member joins",         corrupt(beside(3, 1)).scaled_to(2),       "wait: CorruptAlarm"),
        ("none retires",            corrupt(retiring(3, 3)),                  "wait: CorruptAlarm"),
        ("the leader is not heard", retiring(3, 3).old(0, Unheard).after(9),  "wait: RetiringSource"),
    ]);
}

#[test]
fn a_retirement_says_what_it_waits_for() {
    let says = |cluster: Cluster| {
        let seen = cluster.seen();
        report::cluster(&seen, crate::cluster::next(&seen).hold.as_ref()).progressing
    };
    let said = says(retiring(3, 3).old(0, Unheard)).message;
    assert!(said.contains("has yet to hand over"), "{said}");
    assert_eq!(says(closed(retiring(3, 3))).reason, Reason::OutsideMaintenanceWindow);
}

#[test]
fn the_stop_holds_the_way_back_but_not_a_pod_that_quorum_rests_on() {
    let stopped = stopped(beside(1, 1)).going_back();
    assert_eq!(stopped.cluster_says(), "wait: DisruptionsStopped");
    assert!(matches!(crate::cluster::next(&stopped.pod_gone(0).seen()).step, Some(Step::CreatePod(..))));
}

#[test]
fn the_gate_counts_foreign_voters() {
    let restart = |cluster: Cluster| {
        let seen = cluster.seen();
        verdict(gate::may_stop(&seen, seen.member(&name(0)).unwrap(), Verb::Restart, Reason::Rolling))
    };
    #[rustfmt::skip]
    let scenarios = [
        ("our only one, beside three",  beside(3, 1),                           "yes"),
        ("one of those is dead",        beside(3, 1).old(1, Dead),              "WouldLoseQuorum"),
        ("or cannot be asked",          beside(3, 1).old(1, Unheard),           "WouldLoseQuorum"),
        ("one of six is dead",          beside(3, 3).old(1, Dead),              "yes"),
        ("two of six are dead",         beside(3, 3).old(1, Dead).old(2, Dead), "WouldLoseQuorum"),
        ("one of four is dead",         beside(1, 3).old(0, Dead),              "WouldLoseQuorum"),
        ("one of theirs is retiring",   retiring(3, 3).until("remove a0"),      "AwaitingTurn"),
    ];
    for (what, cluster, expected) in scenarios {
        assert_eq!(restart(cluster), expected, "{what}");
    }
}

#[test]
fn a_foreign_voter_is_removed_only_in_its_turn_and_if_a_healthy_majority_remains() {
    let short = || beside(3, 1).scaled_to(3);
    let claimed = || beside(3, 3).claimed(1, Verb::Restart);
    #[rustfmt::skip]
    let scenarios = [
        ("a healthy one",                beside(3, 3),                                   0, "yes"),
        ("the last one",                 beside(1, 1),                                   0, "yes"),
        ("ours do not all vote",         short(),                                        1, "AwaitingSuccessor"),
        ("one of ours shows as pending", beside(3, 3).pod(2, |it| it.container = crate::Container::Held), 1, "AwaitingTurn"),
        ("a sidecar keeps it so",        beside(1, 1).sidecar_stuck(0),                  0, "AwaitingTurn"),
        ("but the rest are a majority",  beside(3, 3).sidecar_stuck(2),                  1, "yes"),
        ("it only missed a probe",       short().old(1, Unheard).after(9),               1, "AwaitingSuccessor"),
        ("a dead one waits for none",    short().old(1, Dead).after(10),                 1, "yes"),
        ("a new operator times it anew", short().old(1, Dead).after(10).with_new_operator(), 1, "AwaitingSuccessor"),
        ("the leader is not dead",       short().old(0, Unheard).after(3600),            0, "AwaitingSuccessor"),
        ("another step is under way",    claimed(),                                      1, "AwaitingTurn"),
        ("a dead one passes that",       claimed().old(1, Dead).after(10),               1, "yes"),
        ("a healthy one before the dead", beside(2, 1).old(1, Dead),                     0, "WouldLoseQuorum"),
        ("there is no majority",         beside(3, 1).old(1, Dead).old(2, Unheard).after(60), 1, "QuorumLost"),
    ];
    for (what, cluster, target, expected) in scenarios {
        let listed = cluster.listed.iter().find(|it| it.id == foreign_id(target)).unwrap();
        assert_eq!(verdict(gate::may_retire(&cluster.seen(), listed)), expected, "{what}");
    }
}

#[test]
fn a_pending_pod_does_not_hold_up_moving_back() {
    let end = beside(1, 3).sidecar_stuck(2).going_back().settled();
    assert_eq!(end.listed.len(), 1, "{}", end.cluster_says());
}

#[test]
fn the_budget_makes_up_for_what_the_source_lacks() {
    #[rustfmt::skip]
    let scenarios = [
        ("three and three",        beside(3, 3),                           2),
        ("one of theirs is dead",  beside(3, 3).old(1, Dead),              2),
        ("two of theirs are dead", beside(3, 3).old(1, Dead).old(2, Dead), 3),
        ("one and three",          beside(1, 3),                           2),
        ("that one is dead",       beside(1, 3).old(0, Dead),              3),
        ("one and one",            beside(1, 1),                           1),
    ];
    for (what, cluster, expected) in scenarios {
        assert_eq!(budget::min_available(&cluster.seen()), expected, "{what}");
    }
}

/// Believing such a source would take our members for removed, and delete their data.
#[test]
fn a_source_that_is_no_longer_our_cluster_is_not_believed() {
    let believes = |cluster: Cluster, edit: fn(&mut Status)| {
        let mut facts = cluster.gather();
        facts.source.heard.iter_mut().for_each(edit);
        Observation::new(facts, &mut Clocks::default()).membership.is_some()
    };
    let forget_ours: fn(&mut Status) = |it| it.listed.iter_mut().for_each(|all| all.truncate(3));
    let silent = || beside(3, 1).down(0);
    assert!(believes(silent(), |_| ()));
    assert!(!believes(silent(), |it| it.cluster_id = ClusterId(7)), "another cluster has its addresses");
    assert!(!believes(silent(), |it| it.applied = 5), "it has formed again, and its log is short");
    assert!(believes(beside(3, 1).isolated(0), |_| ()));
    assert!(!believes(beside(3, 1).isolated(0), forget_ours), "it has formed again, and does not know ours");
}

/// Some way into a move, with anything at all wrong on either side.
fn troubled(rng: &mut fastrand::Rng) -> Cluster {
    #[rustfmt::skip]
    let troubles: [fn(Cluster, u32) -> Cluster; 8] = [
        Cluster::down, Cluster::corrupt, Cluster::frozen, Cluster::isolated, Cluster::lagging, Cluster::pod_gone,
        Cluster::unreachable, Cluster::deleted,
    ];
    let (theirs, ours, odds) = (rng.u32(1..=5), rng.u32(1..=4), rng.f32() * 0.5);
    let mut cluster = beside(theirs, ours as usize);
    cluster = if rng.bool() { cluster.led_by(rng.u32(..ours)) } else { cluster.led_by_old(rng.u32(..theirs)) };
    if rng.u8(..4) == 0 {
        cluster = cluster.learner();
    }
    for serial in 0..ours {
        if rng.f32() < odds {
            cluster = troubles[rng.usize(..troubles.len())](cluster, serial);
        }
    }
    for serial in 0..theirs {
        if rng.f32() < odds {
            cluster = cluster.old(serial, [Dead, Dead, Unheard, Lagging][rng.usize(..4)]);
        }
    }
    let (replicas, deleting) = (rng.usize(1..=5), rng.u8(..3) == 0);
    cluster.scaled_to(replicas).retire_source(rng.bool()).wish(|it| it.deleting = deleting).after(rng.u64(..30))
}

/// Counts by etcd's true membership, and by none of the gate's arithmetic.
fn assert_keeps_quorum(before: &Cluster, step: &Step, seed: u64) {
    let mut after = before.clone();
    after.take(step.clone());
    let is_announced_pause =
        matches!(step, Step::DeletePod(_)) && before.listed.iter().filter(|it| !it.learner).count() <= 2;
    assert!(after.has_quorum() || !before.has_quorum() || is_announced_pause, "seed {seed}: {step} loses quorum");
}

#[test]
fn no_permit_takes_quorum_from_a_cluster_with_foreign_members() {
    let mut permits = 0;
    for seed in 0..300 {
        let cluster = troubled(&mut fastrand::Rng::with_seed(seed));
        let seen = cluster.seen();
        let retirements = seen.foreign_members().map(|it| gate::may_retire(&seen, it).ok().map(Step::Remove));
        let of_ours = seen.members.iter().flat_map(|it| {
            [
                gate::may_promote(&seen, it).ok().map(Step::Promote),
                seen.listed(it).and_then(|listed| gate::may_remove(&seen, it, listed).ok()).map(Step::Remove),
                gate::may_stop(&seen, it, Verb::Restart, Reason::Rolling).ok().map(Step::DeletePod),
            ]
        });
        for step in retirements.chain(of_ours).flatten() {
            assert_keeps_quorum(&cluster, &step, seed);
            permits += 1;
        }
    }
    assert!(permits > 600, "only {permits} permits were tried");
}

#[test]
fn the_planners_remove_a_foreign_member_only_when_asked_and_ours_only_for_a_source_that_can_carry_on() {
    let (mut retired, mut withdrawn) = (0, 0);
    for seed in 0..200 {
        troubled(&mut fastrand::Rng::with_seed(seed)).play(|cluster, step| {
            assert_keeps_quorum(cluster, step, seed);
            let (Step::Remove(permit), wish) = (step, &cluster.facts.wish) else { return true };
            if cluster.source_members().any(|(_, it, _)| it.id == permit.id) {
                let is_asked = wish.join.as_ref().unwrap().join.retire_source && !wish.deleting;
                assert!(is_asked, "seed {seed}: {step}, unasked");
                retired += 1;
            } else if wish.deleting && cluster.listed.iter().any(|it| it.id == permit.id && !it.learner) {
                let alive = cluster.source_members().filter(|(.., health)| *health != Dead).count();
                assert!(alive >= majority(cluster.source_members().count()), "seed {seed}: {step} strands the source");
                withdrawn += 1;
            }
            true
        });
    }
    assert!(retired > 60 && withdrawn > 60, "only {retired} retired, and {withdrawn} were withdrawn");
}

#[test]
fn the_record_of_a_move_is_read_back_whole_and_a_cut_one_is_refused() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let record = troubled(&mut rng).seen().record;
        let text = record.to_json();
        assert!(record.moving_in.as_ref().is_some_and(|it| !it.members.is_empty()));
        assert_eq!(Record::from_json(&text), Ok(record));
        assert!(Record::from_json(&text[..rng.usize(..text.len())]).is_err());
    }
}
