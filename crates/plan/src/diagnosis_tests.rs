use api::Medium::{Memory, Pvc};

use super::*;
use crate::{
    Step,
    fixture::{Cluster, name, voters},
};

type Trouble = fn(Cluster, u32) -> Cluster;

const DAY: u64 = 86_400;
const NEW_POD: &str = "create pod 1";
const RESTARTED: &str = "delete pod 1, create pod 1";

/// How demo-1 of three is replaced once it is dead.
fn replaced(medium: Medium) -> String {
    let volume = if medium == Pvc { "delete volume 1, " } else { "" };
    format!("remove 1, delete pod 1, {volume}add learner 3, promote 3")
}

fn cause(cluster: &Cluster, serial: u32) -> String {
    let seen = cluster.seen();
    seen.fault(seen.member(&name(serial)).unwrap()).map_or("none".into(), |fault| fault.reason.to_string())
}

#[rustfmt::skip]
const INHERITED: [(Trouble, &str, &str); 8] = [
    (Cluster::oom_killed,                                "OutOfMemory",      "spec.resources.limits.memory"),
    (|it, n| it.dying_with(n, Words::BadFlag),           "BadFlag",          "spec.options.extraArgs"),
    (|it, n| it.blocked(n, Reason::ImageUnavailable),    "ImageUnavailable", "spec.image"),
    (|it, n| it.blocked(n, Reason::ConfigMissing),       "ConfigMissing",    "create it"),
    (|it, n| it.dying_with(n, Words::NoSpace),           "VolumeFull",       "spec.storage.size"),
    (|it, n| it.dying_with(n, Words::NoPermission),      "PermissionDenied", "securityContext"),
    (|it, n| it.blocked(n, Reason::Unschedulable),       "Unschedulable",    "make room"),
    (|it, n| it.dying_with(n, Words::WrongVersion),      "UnsupportedVersionChange", "spec.version"),
];

#[rustfmt::skip]
const SLOW: [(Trouble, &str); 7] = [
    (Cluster::loading,        "Loading"),
    (Cluster::lagging,        "Slow"),
    (Cluster::starved,        "Slow"),
    (Cluster::defragmenting,  "Defragmenting"),
    (Cluster::without_dns,    "DnsUnavailable"),
    (Cluster::node_not_ready, "NodeNotReady"),
    (Cluster::unreachable,    "EtcdUnreachable"),
];

#[test]
fn a_fatal_fault_is_replaced_at_the_first_failed_start() {
    for medium in [Pvc, Memory] {
        let three = || voters(3).on(medium);
        #[rustfmt::skip]
        let scenarios = [
            ("its log or database is damaged", three().corrupt(1),                        "DataCorrupt"),
            ("its directory was emptied",      three().emptied(1),                        "DataLost"),
            ("it has forgotten its log",       three().dying_with(1, Words::Forgot),      "DataLost"),
            ("empty, with an old ticket",      three().dying_with(1, Words::StaleTicket), "DataLost"),
        ];
        for (story, cluster, expected) in scenarios {
            assert_eq!(cause(&cluster, 1), expected, "{story} on {medium:?}");
            assert_eq!(cluster.story(), replaced(medium), "{story} on {medium:?}");
        }
    }
}

#[test]
fn a_member_that_waits_out_its_announcement_is_not_called_unreachable() {
    let starting = || {
        let since = voters(3).seen().now;
        voters(3)
            .unreachable(1)
            .announcing(1)
            .pod(1, |pod| pod.container = crate::Container::Running { since, ready: true })
    };
    assert_eq!(cause(&starting().after(8), 1), "none");
    assert_eq!(cause(&starting().after(13), 1), "EtcdUnreachable");
}

#[test]
fn only_a_late_founder_has_missed_the_formation() {
    let unannounced = || voters(3).list(1, |it| it.started = false).pod_gone(1);
    assert_eq!(cause(&unannounced(), 1), "PodLost");
    assert_eq!(cause(&unannounced().record(|it| it.roster[1].late = true), 1), "MissedFormation");
}

#[test]
fn a_member_that_is_not_ours_any_more_serves_nobody_and_is_replaced() {
    for medium in [Pvc, Memory] {
        let removed = voters(3).on(medium).removed_by_hand(1);
        assert_eq!(cause(&removed, 1), "RemovedFromEtcd");
        assert_eq!(removed.story(), replaced(medium).replace("remove 1, ", ""));

        let foreign = voters(3).on(medium).foreign(1);
        assert_eq!(cause(&foreign, 1), "ForeignData");
        assert_eq!(foreign.clone().steps(), ["close gate demo-1", "wait: AwaitingTimeout"]);
        assert_eq!(foreign.after(5).story(), replaced(medium));
    }
}

#[test]
fn an_unknown_crash_is_replaced_after_enough_recent_restarts() {
    for medium in [Pvc, Memory] {
        let three = || voters(3).on(medium);
        let forgiven = |cluster: Cluster| cluster.object(1, |it| it.forgiven_restarts = 20);
        let impatient = three().wish(|it| it.self_heal.crash_loop_restarts = 2);
        #[rustfmt::skip]
        let scenarios = [
            ("one exit is no loop",        three().crashed(1, 0),               "none",      "rest"),
            ("four restarts of five",      three().crashed(1, 4).after(DAY),    "CrashLoop", "wait: AwaitingTimeout"),
            ("five",                       three().crashed(1, 5),               "CrashLoop", &replaced(medium)),
            ("the user allows two",        impatient.crashed(1, 2),             "CrashLoop", &replaced(medium)),
            ("twenty were long ago",       forgiven(three().crashed(1, 24)),    "CrashLoop", "wait: AwaitingTimeout"),
            ("and five since",             forgiven(three().crashed(1, 25)),    "CrashLoop", &replaced(medium)),
            ("it last ran for an hour",    three().restarted(1, 20).down(1),    "none",      "rest"),
            ("it is running well again",   three().crashed(1, 9).recovered(1),  "none",      "rest"),
        ];
        for (story, cluster, expected, response) in scenarios {
            assert_eq!((&*cause(&cluster, 1), &*cluster.story()), (expected, response), "{story} on {medium:?}");
        }
    }
}

#[test]
fn a_fault_that_a_successor_would_inherit_is_named_with_its_fix_and_never_replaced() {
    for medium in [Pvc, Memory] {
        for (trouble, expected, fix) in INHERITED {
            let cluster = trouble(voters(3).on(medium), 1).restarted(1, 50).after(DAY);
            let seen = cluster.seen();
            let fault = seen.fault(&seen.members[1]).unwrap();
            assert_eq!(fault.reason.as_str(), expected);
            assert!(fault.detail.contains(fix), "{}", fault.detail);
            assert_eq!(cluster.story(), "rest", "{expected} on {medium:?}");
        }
    }
}

#[test]
fn a_corrected_spec_reaches_three_crashed_members_and_keeps_their_data() {
    for (trouble, expected, _) in INHERITED {
        let broken = |medium| voters(3).on(medium).all(trouble).all(|it, serial| it.restarted(serial, 3));
        let new_pods = "delete pod 0, create pod 0, delete pod 1, create pod 1, delete pod 2, create pod 2";
        assert_eq!(broken(Pvc).new_flags().story(), new_pods, "{expected}");
        let in_place = "correct 0 in place, correct 1 in place, correct 2 in place";
        assert_eq!(broken(Memory).new_limits().story(), in_place, "{expected}");
        assert_eq!(broken(Memory).new_flags().story(), "rest", "{expected}: a new Pod would lose the data");
    }
}

#[test]
fn a_memory_member_that_cannot_be_corrected_in_place_can_still_be_deleted() {
    let starved = voters(3).in_memory().oom_killed(1).restarted(1, 3).new_limits().deleted(1);
    let story = starved.story();
    assert!(story.contains("remove 1") && !story.contains("in place"), "{story}");
}

#[test]
fn a_lost_pod_comes_back_over_its_pvc_and_is_replaced_in_memory() {
    let in_memory = || voters(3).in_memory();
    let without_pod = "remove 1, add learner 3, promote 3";
    #[rustfmt::skip]
    let scenarios = [
        ("deleted",                  voters(3).pod_gone(1),                           NEW_POD),
        ("failed",                   voters(3).pod_failed(1),                         RESTARTED),
        ("still terminating",        voters(3).pod_terminating(1),                    "rest"),
        ("with healing off",         voters(3).self_heal_off().pod_gone(1),           NEW_POD),
        ("memory: deleted",          in_memory().pod_gone(1),                         without_pod),
        ("memory: failed",           in_memory().pod_failed(1),                       &replaced(Memory)),
        ("memory: terminating",      in_memory().pod_terminating(1),                  without_pod),
        ("memory: another Pod",      in_memory().down(1).pod(1, |it| it.uid.push('x')), &replaced(Memory)),
    ];
    for (story, cluster, response) in scenarios {
        assert_eq!((&*cause(&cluster, 1), &*cluster.story()), ("PodLost", response), "{story}");
    }
}

#[test]
fn a_member_whose_pvc_is_going_is_replaced_and_never_given_an_empty_one() {
    let terminating = || voters(3).volume(1, |it| it.terminating = true);
    let gone = voters(3).pod_gone(1).member(1, |it| it.volume = None);
    #[rustfmt::skip]
    let scenarios = [
        ("gone",                    gone.clone(),              "remove 1, add learner 3, promote 3"),
        ("gone, with no quorum",    gone.down(2),              "wait: QuorumLost"),
        ("terminating, Pod gone",   terminating().pod_gone(1), "remove 1, add learner 3, promote 3"),
        ("terminating, still well", terminating(),             "add learner 3, promote 3, remove 1, delete pod 1"),
        ("lost",                    voters(3).down(1).volume(1, |it| it.lost = true), &replaced(Pvc)),
    ];
    for (story, cluster, response) in scenarios {
        assert_eq!((&*cause(&cluster, 1), &*cluster.story()), ("VolumeLost", response), "{story}");
    }
}

#[test]
fn a_lost_node_gets_its_time_and_then_its_pod_is_not_waited_for() {
    const WAIT: &str = "wait: AwaitingTimeout";
    for medium in [Pvc, Memory] {
        let off = || voters(3).on(medium).node_off(1);
        #[rustfmt::skip]
        let scenarios = [
            ("it may be rebooting",           off().after(299),                                   WAIT),
            ("five minutes",                  off().after(300),                                   &replaced(medium)),
            ("a planned reboot",              off().node_held(1, 900).after(899),                 WAIT),
            ("that overran",                  off().node_held(1, 900).after(900),                 &replaced(medium)),
            ("it was back in between",        off().after(200).recovered(1).after(1).node_off(1).after(200), WAIT),
            ("a new operator starts afresh",  off().after(299).with_new_operator().after(299),    WAIT),
            ("time without quorum is free",   off().node_off(2).after(DAY).recovered(2).after(299), WAIT),
        ];
        for (story, cluster, response) in scenarios {
            assert_eq!((&*cause(&cluster, 1), &*cluster.story()), ("NodeLost", response), "{story} on {medium:?}");
        }
    }
    let without_pod = "remove 1, delete volume 1, add learner 3, promote 3";
    let stuck = voters(3).pod_stuck(1);
    assert_eq!(cause(&stuck, 1), "PodStuck");
    assert_eq!(stuck.clone().after(299).story(), WAIT);
    assert_eq!(stuck.after(300).story(), without_pod);

    let unscheduled = |words: &str| {
        let container = crate::Container::Blocked(Reason::Unschedulable, words.into());
        voters(3).node_off(1).blocked(1, Reason::Unschedulable).pod(1, |pod| pod.container = container)
    };
    let merely_without_room = unscheduled("4 Insufficient cpu");
    assert_eq!(cause(&merely_without_room, 1), "Unschedulable");
    assert_eq!(merely_without_room.after(3600).story(), "rest");

    let tied_to_the_node = unscheduled("4 node(s) didn't match PersistentVolume's node affinity");
    assert_eq!(cause(&tied_to_the_node, 1), "NodeLost");
    assert_eq!(tied_to_the_node.after(300).story(), replaced(Pvc));
}

#[test]
fn a_frozen_or_cut_off_member_is_restarted_and_then_replaced() {
    let troubles: [(Trouble, &str); 2] = [(Cluster::frozen, "Unresponsive"), (Cluster::isolated, "Isolated")];
    for (trouble, expected) in troubles {
        let first = || trouble(voters(3), 1);
        let restarted = || first().after(60).settled().after(10);
        #[rustfmt::skip]
        let scenarios = [
            ("for a moment",           first().after(59),                                   "wait: AwaitingTimeout"),
            ("for a minute",           first().after(60),                                   RESTARTED),
            ("again soon after",       trouble(restarted(), 1).after(60),                   &replaced(Pvc)),
            ("again much later",       trouble(restarted().after(600).settled(), 1).after(60), RESTARTED),
            ("memory cannot restart",  first().in_memory().after(60),                       &replaced(Memory)),
        ];
        for (story, cluster, response) in scenarios {
            assert_eq!((&*cause(&cluster, 1), &*cluster.story()), (expected, response), "{story}");
        }
    }
}

#[test]
fn no_timer_is_so_short_that_a_dns_outage_passes_for_being_cut_off() {
    let hasty = voters(3).wish(|wish| wish.self_heal.unresponsive_after = api::Span::from_secs(1)).isolated(1);
    assert!(hasty.clone().after(9).story().starts_with("wait"));
    assert!(hasty.after(10).story().contains("delete pod 1"));
}

#[test]
fn slow_is_not_dead() {
    for medium in [Pvc, Memory] {
        for (trouble, expected) in SLOW {
            let cluster = trouble(voters(3).on(medium), 1).after(DAY);
            assert_eq!((&*cause(&cluster, 1), &*cluster.story()), (expected, "rest"), "on {medium:?}");
        }
    }
}

#[test]
fn a_learner_is_given_up_only_if_it_makes_no_progress() {
    for medium in [Pvc, Memory] {
        let lagging = || voters(3).scaled_to(4).learner().on(medium).lagging(3).after(10);
        let progressed = |cluster: Cluster| cluster.status(3, |it| it.applied += 1);
        let never_starts = || {
            let ticketed = voters(3).on(medium).scaled_to(4).until("give demo-3 existing ticket");
            ticketed.pod(3, |pod| pod.container = Container::Creating)
        };
        let volume = if medium == Pvc { "delete volume 3, " } else { "" };
        let retried = format!("remove 3, delete pod 3, {volume}add learner 4, promote 4");
        #[rustfmt::skip]
        let scenarios = [
            ("it lags",               lagging().after(589),                        "none",        "wait: CatchingUp"),
            ("it is stuck",           lagging().after(590),                        "JoinStalled", &retried),
            ("it creeps on",          progressed(lagging().after(500)).after(500), "none",        "wait: CatchingUp"),
            ("a snapshot is coming",  lagging().receiving_snapshot(3).after(DAY),  "none",        "wait: CatchingUp"),
            ("it never starts",       never_starts().after(600),                   "JoinStalled", &retried),
            ("so would the next",     lagging().oom_killed(3).after(DAY),          "OutOfMemory", "wait: CatchingUp"),
            ("DNS is down",           lagging().without_dns(3).after(DAY),      "DnsUnavailable", "wait: CatchingUp"),
        ];
        for (story, cluster, expected, response) in scenarios {
            assert_eq!((&*cause(&cluster, 3), &*cluster.story()), (expected, response), "{story} on {medium:?}");
        }
    }
}

#[test]
fn without_quorum_or_without_sight_nothing_is_destroyed() {
    const WAIT: &str = "wait: QuorumLost";
    for medium in [Pvc, Memory] {
        let three = || voters(3).on(medium);
        #[rustfmt::skip]
        let scenarios = [
            ("two of three are corrupt",    three().corrupt(1).corrupt(2),                      WAIT),
            ("two nodes are off",           three().node_off(1).node_off(2),                    WAIT),
            ("two are frozen",              three().frozen(1).frozen(2),                        WAIT),
            ("all are cut off",             three().all(Cluster::isolated),                     "rest"),
            ("all are empty",               three().all(Cluster::emptied),                      WAIT),
            ("the operator is cut off",     three().all(Cluster::unreachable),                  "rest"),
        ];
        for (story, cluster, response) in scenarios {
            assert_eq!(cluster.after(DAY).story(), response, "{story} on {medium:?}");
        }
    }
    assert_eq!(voters(3).pod_gone(1).pod_gone(2).story(), "create pod 1, create pod 2");
    assert_eq!(voters(3).in_memory().all(Cluster::pod_gone).after(DAY).steps(), [WAIT]);
}

#[test]
fn with_healing_off_faults_are_only_named() {
    for trouble in [Cluster::corrupt, Cluster::removed_by_hand, Cluster::node_off, Cluster::frozen, Cluster::foreign] {
        let cluster = trouble(voters(3).self_heal_off(), 1).after(DAY);
        assert_ne!(cause(&cluster, 1), "none");
        assert_eq!(cluster.story(), "wait: SelfHealDisabled");
    }
}

#[test]
fn replacing_backs_off_and_stops_when_fresh_members_fail_the_same_way() {
    let first = || voters(3).corrupt(1).settled();
    let second = || first().corrupt(3).settled();
    let third = || second().corrupt(4).after(5).settled();
    let unlucky = (3..12).fold(voters(3).in_memory().pod_gone(1), |it, n| it.after(80).settled().pod_gone(n));
    let claims = |serial, cause| format!("claim Remove demo-{serial} for {cause}");
    #[rustfmt::skip]
    let scenarios = [
        ("the first successor",      first().corrupt(3),                     3,  claims(3, "DataCorrupt")),
        ("the second",               second().corrupt(4).after(4),           4,  "wait: HealBackOff".into()),
        ("after its delay",          second().corrupt(4).after(5),           4,  claims(4, "DataCorrupt")),
        ("the third",                third().corrupt(5).after(DAY),          5,  "wait: HealingStopped".into()),
        ("until it is deleted",      third().corrupt(5).deleted(5),          5,  claims(5, "Leaving")),
        ("or the spec is edited",    third().corrupt(5).scaled_to(3),        5,  claims(5, "DataCorrupt")),
        ("another cause",            third().emptied(5),                     5,  claims(5, "DataLost")),
        ("an old member",            third().corrupt(2),                     2,  claims(2, "DataCorrupt")),
        ("one that proved itself",   third().after(600).settled().corrupt(5), 5, claims(5, "DataCorrupt")),
        ("lost Pods are delayed",    unlucky.clone().after(79),              11, "wait: HealBackOff".into()),
        ("but never given up on",    unlucky.after(80),                      11, claims(11, "PodLost")),
    ];
    for (story, cluster, serial, expected) in scenarios {
        let cluster = cluster.play(|_, step| matches!(step, Step::SetServing(..)));
        assert_eq!(cluster.member_says(serial), expected, "{story}");
    }
}

#[test]
fn no_mix_of_inherited_and_slow_faults_costs_a_member_or_its_pod() {
    let troubles: Vec<_> = INHERITED.iter().map(|row| row.0).chain(SLOW.iter().map(|row| row.0)).collect();
    for seed in 0..1000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = rng.u32(1..8);
        let mut cluster = voters(count).on(if rng.bool() { Pvc } else { Memory });
        for serial in 0..count {
            if rng.u8(..3) == 0 {
                cluster = troubles[rng.usize(..troubles.len())](cluster, serial).restarted(serial, rng.u32(..50));
            }
        }
        cluster.after(rng.u64(..DAY)).play(|_, step| {
            assert!(matches!(step, Step::SetServing(..)), "seed {seed}: {step}");
            true
        });
    }
}

#[test]
fn a_healthy_member_is_not_replaced_for_its_past() {
    let words = [Words::Corrupt, Words::Forgot, Words::NoPeers, Words::StaleTicket, Words::BadFlag, Words::NoSpace];
    for seed in 0..1000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (is_node_lost, is_report_late, is_volume_going) = (rng.bool(), rng.bool(), rng.u8(..8) == 0);
        let cluster = voters(3)
            .dying_with(1, words[rng.usize(..words.len())])
            .restarted(1, rng.u32(..50))
            .after(rng.u64(..1000))
            .recovered(1)
            .pod(1, |pod| pod.container = if is_report_late { Container::Exited } else { pod.container.clone() })
            .node(1, |node| node.lost = is_node_lost)
            .volume(1, |volume| volume.terminating = is_volume_going)
            .member(1, |member| member.lookups_fail = rng.bool());
        let seen = cluster.after(rng.u64(..1000)).seen();
        assert!(seen.is_healthy(&seen.members[1]), "seed {seed}");
        let acts = seen.fault(&seen.members[1]).is_some_and(|fault| fault.response != Response::LeaveAlone);
        assert_eq!(acts, is_volume_going, "seed {seed}");
    }
}
