use api::{Medium, Reason};

use super::*;
use crate::{
    ClusterId, Pulse, Step, Ticket, Vitals,
    fixture::{Cluster, name, voters},
};

fn verdict<T>(answer: Result<Permit<T>, Hold>) -> String {
    answer.map_or_else(|hold| hold.reason.to_string(), |_| "yes".into())
}

/// Each scenario is a story, a cluster, the target's serial, and "yes" or the refusal.
#[track_caller]
fn check<const N: usize>(ask: fn(&Observation, &Member) -> String, scenarios: [(&str, Cluster, u32, &str); N]) {
    for (story, cluster, target, expected) in scenarios {
        let seen = cluster.seen();
        assert_eq!(ask(&seen, seen.member(&name(target)).unwrap()), expected, "{story}");
    }
}

fn remove(seen: &Observation, target: &Member) -> Result<Permit<Remove>, Hold> {
    let unlisted = Listed { id: MemberId(0), peer_urls: Vec::new(), started: true, learner: false };
    may_remove(seen, target, seen.listed(target).unwrap_or(&unlisted))
}

fn restart(seen: &Observation, target: &Member) -> Result<Permit<DeletePod>, Hold> {
    may_stop(seen, target, Verb::Restart, Reason::Rolling)
}

#[test]
fn a_voter_is_healthy_only_on_its_own_fresh_word() {
    let evicted = |budget: &mut crate::Budget| budget.evicting.push(name(1));
    #[rustfmt::skip]
    let scenarios = [
        ("all is well",                 voters(3),                                                3),
        ("it does not answer",          voters(3).unreachable(1),                                 2),
        ("it has no leader",            voters(3).isolated(1),                                    2),
        ("its log is behind",           voters(3).lagging(1),                                     2),
        ("another cluster answers",     voters(3).foreign(1),                                     2),
        ("with this member's ID",       voters(3).status(1, |it| it.cluster_id = ClusterId(7)),   2),
        ("another member answers",      voters(3).status(1, |it| it.member_id = MemberId(0x102)), 2),
        ("only its metrics port answers", voters(3).announcing(1),                                2),
        ("its Pod is terminating",      voters(3).pod_terminating(1),                             2),
        ("a drain has leave to evict",  voters(3).budget(evicted),                                2),
        ("a learner is no voter",       voters(3).learner(),                                      3),
        ("a NotReady node is no proof", voters(3).node_not_ready(1),                              3),
    ];
    for (story, cluster, healthy) in scenarios {
        let seen = cluster.seen();
        assert_eq!((seen.healthy_voters().count(), seen.voters()), (healthy, 3), "{story}");
    }
}

#[test]
fn a_learner_is_added_only_beside_healthy_voters() {
    #[rustfmt::skip]
    check(|seen, target| verdict(may_add(seen, target)), [
        ("beside one",                voters(1).joiner(),                       1, "yes"),
        ("beside three",              voters(3).joiner(),                       3, "yes"),
        ("one of three is dead",      voters(3).down(1).joiner(),               3, "VoterUnhealthy"),
        ("one of five is dead",       voters(5).down(1).joiner(),               5, "VoterUnhealthy"),
        ("a new voter is announcing", voters(4).announcing(3).joiner(),         4, "yes"),
        ("and another is dead",       voters(5).announcing(4).down(1).joiner(), 5, "VoterUnhealthy"),
        ("quorum would rest on it",   voters(2).announcing(1).joiner(),         2, "QuorumLost"),
        ("a voter is only alive",     voters(4).defragmenting(3).joiner(),      4, "VoterUnhealthy"),
        ("an orphan votes",           voters(3).orphan(false).joiner(),         3, "VoterUnhealthy"),
        ("the learner slot is taken", voters(3).learner().joiner(),             4, "AwaitingTurn"),
        ("no quorum",                 voters(3).down(0).down(1).joiner(),       3, "QuorumLost"),
        ("etcd is out of sight",      voters(3).all(Cluster::unreachable).joiner(), 3, "EtcdUnreachable"),
    ]);
}

#[test]
fn a_learner_is_promoted_only_when_it_is_safe_to_count_on() {
    let three = || voters(3).learner();
    let live_ticket = Some(Ticket { state: "existing".into(), list: "a=1,b=2".into() });
    let another_id = |member: &mut Member| {
        let vitals = Vitals { member_id: Some(MemberId(0x102)), ..member.vitals().unwrap().clone() };
        member.answer.as_mut().unwrap().pulse = Some(Pulse::Alive(vitals));
    };
    #[rustfmt::skip]
    check(|seen, target| verdict(may_promote(seen, target)), [
        ("caught up",                 three(),                                                3, "yes"),
        ("beside one",                voters(1).learner(),                                    1, "yes"),
        ("three of four will do",     three().down(1),                                        3, "yes"),
        ("on its metrics port's word", three().announcing(3),                                 3, "yes"),
        ("not if quorum rests on it", three().down(1).announcing(3),                          3, "CatchingUp"),
        ("nor if it is about to",     three().claimed(1, Verb::Stop).announcing(3),           3, "CatchingUp"),
        ("nor beside one",            voters(1).learner().announcing(1),                      1, "CatchingUp"),
        ("nor on another member's",   three().announcing(3).member(3, another_id),            3, "CatchingUp"),
        ("nor in a Pod that ends",    three().announcing(3).pod_terminating(3),               3, "CatchingUp"),
        ("that port serves no read",  three().starved(3),                                     3, "CatchingUp"),
        ("it lags",                   three().lagging(3),                                     3, "CatchingUp"),
        ("it has died since",         three().down(3),                                        3, "CatchingUp"),
        ("dead, beside a dead voter", three().down(1).down(3),                                3, "CatchingUp"),
        ("a stranger answers for it", three().foreign(3),                                     3, "CatchingUp"),
        ("its Pod is terminating",    three().pod_terminating(3),                             3, "CatchingUp"),
        ("its Pod has a ticket",      three().pod(3, |pod| pod.ticket = live_ticket),         3, "CatchingUp"),
        ("the record allows one",     three().record(|it| it.roster[3].stage = Stage::Joiner), 3, "CatchingUp"),
        ("its removal is claimed",    three().claimed(3, Verb::Remove),                       3, "AwaitingTurn"),
        ("the budget is not raised",  three().budget(|it| it.min_available = 2),              3, "AwaitingBudget"),
        ("no quorum",                 three().down(0).down(1),                                3, "QuorumLost"),
    ]);
}

#[test]
fn a_member_is_removed_only_if_a_healthy_majority_remains() {
    #[rustfmt::skip]
    check(|seen, target| verdict(remove(seen, target)), [
        ("a learner",                     voters(3).learner(),                         3, "yes"),
        ("a learner, with a voter dead",  voters(3).learner().down(1),                 3, "yes"),
        ("a learner, with no quorum",     voters(3).learner().down(0).down(1),         3, "QuorumLost"),
        ("the dead one of three",         voters(3).down(1),                           1, "yes"),
        ("one of two dead of three",      voters(3).down(1).down(2),                   1, "QuorumLost"),
        ("one of two dead of four",       voters(4).down(1).down(2),                   1, "QuorumLost"),
        ("one of two dead of five",       voters(5).down(1).down(2),                   1, "yes"),
        ("the dead one of two",           voters(2).down(1),                           1, "QuorumLost"),
        ("the survivors are going too",   voters(3).down(1).pod_terminating(2),        1, "QuorumLost"),
        ("a spare healthy one",           voters(4).scaled_to(3),                      1, "yes"),
        ("from two to one",               voters(2).scaled_to(1),                      1, "yes"),
        ("a needed healthy one",          voters(3),                                   1, "AwaitingSuccessor"),
        ("a learner is no successor yet", voters(3).learner(),                         1, "AwaitingSuccessor"),
        ("nor is a dead voter",           voters(4).scaled_to(3).down(3),              1, "AwaitingSuccessor"),
        ("one that only missed a probe",  voters(3).unreachable(1),                    1, "AwaitingSuccessor"),
        ("a healthy one before the dead", voters(3).scaled_to(1).down(2),              1, "WouldLoseQuorum"),
        ("the same among five",           voters(5).scaled_to(1).down(2).down(3),      1, "WouldLoseQuorum"),
        ("the last one",                  voters(1).scaled_to(0),                      0, "WouldLoseQuorum"),
        ("etcd is out of sight",          voters(3).unreachable(0).unreachable(1).down(2), 2, "EtcdUnreachable"),
    ]);
}

#[test]
fn no_working_voter_gives_way_to_a_pod_that_kubernetes_takes_for_pending() {
    let asks: [fn(&Observation, &Member) -> String; 3] = [
        |seen, target| verdict(remove(seen, target)),
        |seen, target| verdict(restart(seen, target)),
        |seen, target| verdict(may_defragment(seen, target)),
    ];
    let three = || voters(3).scaled_to(2);
    for ask in asks {
        #[rustfmt::skip]
        check(ask, [
            ("all are reported",  three(),                                                1, "yes"),
            ("one shows as new",  three().pod(2, |it| it.container = Container::Creating), 1, "AwaitingTurn"),
            ("or as held",        three().pod(2, |it| it.container = Container::Held),     1, "AwaitingTurn"),
            ("that one may go",   three().pod(1, |it| it.container = Container::Held),     1, "yes"),
        ]);
    }
    let pending = |cluster: Cluster| cluster.pod(2, |it| it.container = Container::Held);
    let blocked = Container::Blocked(Reason::ConfigMissing, String::new());
    #[rustfmt::skip]
    check(asks[1], [
        ("it shows as blocked still", voters(3).pod(2, |it| it.container = blocked), 1, "AwaitingTurn"),
        ("the target missed a probe", pending(voters(3).unreachable(1)),             1, "AwaitingTurn"),
        ("that kubelet is away",      pending(voters(3).node_not_ready(2)),          1, "yes"),
    ]);
    let beside_a_dead_one = voters(3).down(1).pod(2, |it| it.container = Container::Held);
    check(asks[0], [("a heal does not wait", beside_a_dead_one, 1, "yes")]);
}

#[test]
fn quorum_never_comes_to_rest_on_a_pod_that_a_sidecar_keeps_pending() {
    let stuck = |count| voters(count).sidecar_stuck(2);
    for ask in [|seen: &_, it: &_| verdict(restart(seen, it)), |seen: &_, it: &_| verdict(may_defragment(seen, it))] {
        #[rustfmt::skip]
        check(ask, [
            ("beside one of three",    stuck(3),                              1, "AwaitingTurn"),
            ("that one may go",        stuck(3),                              2, "yes"),
            ("it was claimed before",  stuck(3).claimed(1, Verb::Restart),    1, "yes"),
            ("beside one of five",     stuck(5),                              1, "yes"),
            ("beside two of five",     stuck(5).sidecar_stuck(3),             1, "AwaitingTurn"),
            ("all are stuck",          voters(3).all(Cluster::sidecar_stuck), 1, "yes"),
            ("that kubelet is away",   stuck(3).node_not_ready(2),            1, "yes"),
        ]);
    }
    #[rustfmt::skip]
    check(|seen, target| verdict(remove(seen, target)), [
        ("from three to two",    stuck(3).scaled_to(2),                  1, "AwaitingTurn"),
        ("that one may go",      stuck(3).scaled_to(2),                  2, "yes"),
        ("from four to three",   stuck(4).scaled_to(3),                  1, "yes"),
        ("with two stuck",       stuck(4).sidecar_stuck(3).scaled_to(3), 1, "AwaitingTurn"),
        ("a heal does not wait", stuck(3).down(1),                       1, "yes"),
    ]);
    #[rustfmt::skip]
    check(|seen, target| verdict(may_promote(seen, target)), [
        ("beside one",             voters(1).learner().sidecar_stuck(1),            1, "CatchingUp"),
        ("beside three",           voters(3).learner().sidecar_stuck(3),            3, "yes"),
        ("of which one is stuck",  stuck(3).learner().sidecar_stuck(3),             3, "CatchingUp"),
        ("one that is not stuck",  stuck(3).learner(),                              3, "yes"),
        ("a heal among the stuck", voters(2).learner().all(Cluster::sidecar_stuck), 2, "yes"),
    ]);
}

#[test]
fn a_healthy_voter_makes_room_only_where_that_costs_no_quorum_and_helps() {
    let crowded = |count| voters(count).joiner().homeless(count, "didn't match pod anti-affinity rules");
    let too_big = || voters(3).new_limits().joiner().homeless(3, "Insufficient memory");
    #[rustfmt::skip]
    check(|seen, target| verdict(remove(seen, target)), [
        ("three healthy voters",        crowded(3).after(15),                                1, "yes"),
        ("room may yet come",           crowded(3).after(14),                                1, "AwaitingSuccessor"),
        ("two voters",                  crowded(2).after(15),                                1, "NoRoom"),
        ("one voter",                   crowded(1).after(15),                                0, "NoRoom"),
        ("one of five is dead",         crowded(5).down(2).after(15),                        1, "NoRoom"),
        ("its node is cordoned",        crowded(3).node(1, |it| it.closed = true).after(15), 1, "NoRoom"),
        ("its node is not ready",       crowded(3).node_not_ready(1).after(15),              1, "NoRoom"),
        ("the new spec fits nowhere",   too_big().after(15),                                 1, "NoRoom"),
        ("but the user wants to try",   too_big().deleted(1).after(15),                      1, "yes"),
    ]);
}

#[test]
fn a_running_voter_is_restarted_only_if_the_others_keep_quorum() {
    #[rustfmt::skip]
    check(|seen, target| verdict(restart(seen, target)), [
        ("one of three",                 voters(3),                                       1, "yes"),
        ("the frozen one of three",      voters(3).frozen(1),                             1, "yes"),
        ("beside a dead one",            voters(3).down(2),                               1, "WouldLoseQuorum"),
        ("beside a dead one of four",    voters(4).down(2),                               1, "WouldLoseQuorum"),
        ("beside a dead one of five",    voters(5).down(2),                               1, "yes"),
        ("beside two dead of five",      voters(5).down(2).down(3),                       1, "WouldLoseQuorum"),
        ("one alone must pause",         voters(1),                                       0, "yes"),
        ("and so must two",              voters(2),                                       1, "yes"),
        ("unless one of them is dead",   voters(2).down(0),                               1, "QuorumLost"),
        ("in memory",                    voters(3).in_memory(),                           1, "MemoryCannotStop"),
        ("its PVC would go with it",     voters(3).volume(1, |it| it.terminating = true), 1, "VolumeLost"),
    ]);
    #[rustfmt::skip]
    check(|seen, target| verdict(may_stop(seen, target, Verb::Stop, Reason::Paused)), [
        ("pausing one of three", voters(3), 1, "yes"),
        ("pausing one of two",   voters(2), 1, "WouldLoseQuorum"),
        ("pausing the only one", voters(1), 0, "WouldLoseQuorum"),
    ]);
}

#[test]
fn without_quorum_only_a_corrected_spec_restarts_a_running_member() {
    let split = || voters(3).all(Cluster::isolated).status(1, |it| it.applied = 7);
    #[rustfmt::skip]
    check(|seen, target| verdict(restart(seen, target)), [
        ("never to heal",               split().after(3600),                                    1, "QuorumLost"),
        ("the least advanced first",    split().new_flags().after(60),                          1, "yes"),
        ("and not the others",          split().new_flags().after(60),                          0, "QuorumLost"),
        ("not during an election",      split().new_flags().after(5),                           1, "QuorumLost"),
        ("one at a time",               split().new_flags().claimed(0, Verb::Restart).after(60), 1, "QuorumLost"),
        ("not while DNS is the cause",  split().without_dns(2).new_flags().after(60),           1, "QuorumLost"),
        ("not the lone survivor",       voters(3).down(0).down(2).new_flags().after(60),        1, "QuorumLost"),
        ("never in memory",             split().in_memory().new_flags().after(60),              1, "MemoryCannotStop"),
    ]);
}

#[test]
fn one_disruption_at_a_time_but_a_dead_member_waits_for_nobody() {
    let claimed = || voters(5).scaled_to(3).claimed(4, Verb::Remove);
    #[rustfmt::skip]
    let scenarios = || [
        ("the claim's own member",       claimed(),                4, "yes"),
        ("another healthy member",       claimed(),                1, "AwaitingTurn"),
        ("a claim does not time out",    claimed().after(86_400),  1, "AwaitingTurn"),
        ("one that only missed a probe", claimed().unreachable(1), 1, "AwaitingTurn"),
        ("a dead member",                claimed().frozen(1),      1, "yes"),
        ("a learner",                    claimed().learner(),      5, "yes"),
    ];
    check(|seen, target| verdict(remove(seen, target)), scenarios());
    check(|seen, target| verdict(restart(seen, target)), scenarios());
}

#[test]
fn a_pod_is_discarded_only_if_the_cluster_loses_nothing_by_it() {
    let going = |volume: &mut crate::Volume| volume.terminating = true;
    let late_report = |pod: &mut crate::Pod| pod.container = Container::Exited;
    #[rustfmt::skip]
    check(|seen, target| may_discard_pod(seen, target, Reason::Rolling).map_or("no", |_| "yes").into(), [
        ("etcd runs",                   voters(3),                                 1, "no"),
        ("it is only frozen",           voters(3).frozen(1),                       1, "no"),
        ("the kubelet is behind",       voters(3).pod(1, late_report),             1, "no"),
        ("etcd has exited",             voters(3).oom_killed(1),                   1, "yes"),
        ("in all three, so no quorum",  voters(3).all(Cluster::oom_killed),        1, "yes"),
        ("the cluster is parked",       voters(3).record(|it| it.parked = true),   1, "yes"),
        ("its memory holds the data",   voters(3).in_memory().oom_killed(1),       1, "no"),
        ("its PVC would go with it",    voters(3).oom_killed(1).volume(1, going),  1, "no"),
        ("there is no record",          voters(3).all(Cluster::down).without_record(), 1, "no"),
    ]);
}

#[test]
fn data_is_deleted_only_once_etcd_has_confirmed_that_the_member_is_out() {
    let gone = || voters(3).removed_by_hand(1);
    #[rustfmt::skip]
    check(|seen, target| if is_out_of_etcd(seen, target) { "out" } else { "unknown or in" }.into(), [
        ("etcd does not list it",        gone(),                                  1, "out"),
        ("etcd lists it",                voters(3).corrupt(1),                    1, "unknown or in"),
        ("the rest have no quorum",      gone().down(2),                          1, "unknown or in"),
        ("only another cluster answers", voters(3).down(1).down(2).foreign(0),    1, "unknown or in"),
    ]);
    #[rustfmt::skip]
    check(|seen, target| may_delete_data(seen, target).map_or("no", |_| "yes").into(), [
        ("it is recorded as out",    gone().record(|it| it.roster[1].stage = Stage::Out), 1, "yes"),
        ("it is not recorded yet",   gone(),                                              1, "no"),
        ("it is corrupt",            voters(3).corrupt(1),                                1, "no"),
        ("its removal is claimed",   voters(3).corrupt(1).claimed(1, Verb::Remove),       1, "no"),
        ("it was deleted",           voters(3).deleted(1),                                1, "no"),
        ("the roster lacks it",      voters(3).record(|it| it.roster.clear()),            1, "no"),
        ("there is no record",       voters(3).without_record(),                          1, "no"),
    ]);
}

/// Up to nine voters and perhaps a learner, with anything at all wrong with some of them.
fn troubled(rng: &mut fastrand::Rng) -> Cluster {
    #[rustfmt::skip]
    let troubles: [fn(Cluster, u32) -> Cluster; 14] = [
        Cluster::down, Cluster::corrupt, Cluster::emptied, Cluster::oom_killed, Cluster::foreign, Cluster::frozen,
        Cluster::isolated, Cluster::lagging, Cluster::node_off, Cluster::pod_gone, Cluster::pod_failed,
        Cluster::unreachable, Cluster::deleted, Cluster::paused,
    ];
    let count = rng.u32(1..10);
    let mut cluster = if rng.bool() { voters(count).learner() } else { voters(count) }.after(10);
    cluster = cluster.on(if rng.bool() { Medium::Pvc } else { Medium::Memory }).led_by(rng.u32(..count));
    let odds = rng.f32() * 0.6;
    for serial in 0..cluster.facts.members.len() as u32 {
        if rng.f32() < odds {
            cluster = troubles[rng.usize(..troubles.len())](cluster, serial);
        }
    }
    if rng.u8(..4) == 0 {
        cluster = cluster.new_flags();
    }
    cluster.scaled_to(rng.usize(1..10)).after(rng.u64(..700))
}

/// Counts by etcd's true membership, and by none of the gate's arithmetic.
fn assert_keeps_quorum(before: &Cluster, step: &Step, seed: u64) {
    let mut after = before.clone();
    after.take(step.clone());
    let is_announced_pause = matches!(step, Step::DeletePod(permit) if permit.cause == Reason::Rolling)
        && before.listed.iter().filter(|it| !it.learner).count() <= 2;
    assert!(after.has_quorum() || !before.has_quorum() || is_announced_pause, "seed {seed}: {step} loses quorum");
}

#[test]
fn no_permit_takes_quorum_from_a_cluster() {
    let mut permits = 0;
    for seed in 0..1500 {
        let cluster = troubled(&mut fastrand::Rng::with_seed(seed));
        let seen = cluster.seen();
        for target in &seen.members {
            let promotion = may_promote(&seen, target).ok().map(Step::Promote);
            let removal = remove(&seen, target).ok().map(Step::Remove);
            assert!(cluster.has_quorum() || (promotion.is_none() && removal.is_none()), "seed {seed}");
            if may_defragment(&seen, target).is_ok() && seen.voters() > 2 {
                let serial = seen.serial(target).unwrap();
                assert!(cluster.clone().down(serial).has_quorum(), "seed {seed}: the rest do not carry the cluster");
            }
            let pods = [restart(&seen, target).ok(), may_discard_pod(&seen, target, Reason::PodLost)];
            for step in [promotion, removal].into_iter().chain(pods.map(|it| it.map(Step::DeletePod))).flatten() {
                assert_keeps_quorum(&cluster, &step, seed);
                permits += 1;
            }
        }
    }
    assert!(permits > 3000, "only {permits} permits were tried");
}

#[test]
fn the_planners_keep_quorum_and_never_delete_the_data_of_a_listed_member() {
    let mut deletions = 0;
    for seed in 0..150 {
        troubled(&mut fastrand::Rng::with_seed(seed)).play(|cluster, step| {
            assert_keeps_quorum(cluster, step, seed);
            let loses_data = match step {
                Step::DeleteVolume(permit) => Some(&permit.member),
                Step::DeletePod(permit) if cluster.facts.wish.medium == Medium::Memory => Some(&permit.member),
                _ => None,
            };
            assert!(!loses_data.is_some_and(|member| cluster.lists(member)), "seed {seed}: {step} is of a member");
            deletions += usize::from(loses_data.is_some());
            true
        });
    }
    assert!(deletions > 100, "only {deletions} deletions were tried");
}
