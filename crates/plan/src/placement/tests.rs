use std::time::Duration;

use api::{Medium, Reason};

use crate::{
    Hold, Step,
    fixture::{Cluster, voters},
    placement, report,
};

/// One member in each zone, and a spare node in two of them.
fn three() -> Cluster {
    voters(3).on_nodes("a1 b1 c1 a2 b2")
}

fn one() -> Cluster {
    voters(1).on_nodes("a1 b1")
}

/// Zone c was away when demo-2 was made.
fn bunched() -> Cluster {
    voters(3).on_nodes("a1 b1 a2 c1")
}

#[track_caller]
fn check<const N: usize>(scenarios: [(&str, Cluster, &str, &str); N]) {
    for (story, cluster, steps, seating) in scenarios {
        let told = cluster.clone().story();
        let told: Vec<_> = told.split(", ").filter(|step| !step.starts_with("delete")).collect();
        assert_eq!((&*told.join(", "), &*cluster.settled().seating()), (steps, seating), "{story}");
    }
}

#[test]
fn a_cordon_moves_leadership_and_nobody_who_can_be_evicted() {
    let start = "0:a1 1:b1 2:c1";
    #[rustfmt::skip]
    check([
        ("a follower's node",      three().cordoned("b1"),                               "rest",             start),
        ("in memory",              three().in_memory().cordoned("b1").after(3600),       "rest",             start),
        ("the leader's",           three().cordoned("a1"),                               "move leader to 1", start),
        ("and the next one's",     three().cordoned("a1").cordoned("b1"),                "move leader to 2", start),
        ("everyone's",             three().cordoned("a1").cordoned("b1").cordoned("c1"), "rest",             start),
        ("the only heir is down",  three().cordoned("a1").cordoned("b1").down(2),        "rest",             start),
        ("the leader is held",     three().cordoned("a1").object(0, |it| it.suspend = true), "wait: Suspended", start),
    ]);
}

#[test]
fn an_evicted_member_follows_its_data_or_gets_a_successor() {
    let (start, replaced) = ("0:a1 1:b1 2:c1", "0:a1 2:c1 3:b2");
    let later = |cluster: Cluster| cluster.facts.now + Duration::from_secs(600);
    let rebooting = three().machine("b1", |it| it.hold_until = Some(later(three())));
    let no_room = || voters(3).on_nodes("a1 b1 c1").full("a1").full("c1").drained(1).settled().after(3600);
    #[rustfmt::skip]
    check([
        ("a roaming volume",   three().roaming().drained(1),       "create pod 1", "0:a1 1:b2 2:c1"),
        ("a local volume",     three().drained(1),                 "create pod 1, remove 1, add learner 3, promote 3", replaced),
        ("memory",             three().in_memory().drained(1),     "remove 1, add learner 3, promote 3", replaced),
        ("it was crashing",    three().crashed(1, 2).drained(1),   "create pod 1, remove 1, add learner 3, promote 3", replaced),
        ("a planned reboot",   rebooting.drained(1),               "create pod 1", start),
        ("healing is off",     three().self_heal_off().drained(1), "create pod 1", start),
        ("there is no room",   no_room(),                          "wait: NoRoom", start),
        ("until there is",     no_room().with_room(),              "remove 1, add learner 3, promote 3", "0:a1 2:c1 3:a1"),
        ("or the node opens",  no_room().uncordoned("b1"),         "", start),
        ("one is too many",    three().drained(1).scaled_to(2),    "remove 1", "0:a1 2:c1"),
        ("quorum is lost",     three().down(2).drained(1),         "create pod 1", start),
    ]);
    assert_eq!(no_room().uncordoned("b1").story(), "delete pod 3, delete volume 3", "only the successor goes");
}

#[test]
fn a_cluster_whose_budget_allows_no_eviction_leaves_at_the_cordon() {
    let moved = "add learner 1, promote 1, move leader to 1, remove 0";
    let no_room = || one().full("b1").cordoned("a1").settled().after(3600);
    #[rustfmt::skip]
    check([
        ("one member",       one().cordoned("a1"),             moved, "1:b1"),
        ("in memory",        one().in_memory().cordoned("a1"), moved, "1:b1"),
        ("even roaming",     one().roaming().doomed("a1"),     moved, "1:b1"),
        ("two members",      voters(2).on_nodes("a1 b1 c1").cordoned("b1"), "add learner 2, promote 2, remove 1", "0:a1 2:c1"),
        ("there is no room", no_room(),                        "wait: NoRoom", "0:a1"),
        ("until there is",   no_room().with_room(),            moved, "1:b1"),
        ("it is called off", no_room().uncordoned("a1"),       "", "0:a1"),
        ("too late",         one().cordoned("a1").until("open gate demo-1").uncordoned("a1"), "move leader to 1, remove 0", "1:b1"),
    ]);
}

#[test]
fn an_autoscalers_taint_brings_the_successor_ahead_of_the_eviction() {
    let (first, replaced) = ("add learner 3, promote 3, remove 1", "0:a1 2:c1 3:b2");
    let overtaken = |cluster: Cluster| cluster.doomed("b1").until("add learner demo-3").pod_gone(1);
    let deleted = overtaken(three()).machine("b1", |it| (it.lost, it.closed, it.doomed) = (true, false, false));
    #[rustfmt::skip]
    check([
        ("memory",                  three().in_memory().doomed("b1"), first,  replaced),
        ("a local volume",          three().doomed("b1"),             first,  replaced),
        ("a roaming one waits",     three().roaming().doomed("b1"),   "rest", "0:a1 1:b1 2:c1"),
        ("the eviction is quicker", overtaken(three().in_memory()),   "remove 1, add learner 3, promote 3", replaced),
        ("and the node is deleted", deleted,                          "remove 1, add learner 3, promote 3", replaced),
        ("a joiner is evicted",     three().doomed("b1").until("add learner demo-3").drained(3), "add learner 4, promote 4, remove 1", "0:a1 2:c1 4:a2"),
    ]);
}

#[test]
fn no_relocation_begins_while_the_operator_is_stopped() {
    let stopped = |it: Cluster| it.wish(|wish| wish.brakes.stop = Some(Hold::new(Reason::DisruptionsStopped, "")));
    assert_eq!(stopped(one().cordoned("a1")).steps(), ["wait: DisruptionsStopped"]);
    assert_eq!(stopped(three().asked_to(1, "b2")).steps(), ["wait: DisruptionsStopped"]);
}

#[test]
fn a_member_moves_to_a_named_node_or_is_told_why_not() {
    let (start, moved) = ("0:a1 1:b1 2:c1", "add learner 3, promote 3, remove 1");
    let found_full = || three().full("b2").asked_to(1, "b2").settled().after(5).settled();
    #[rustfmt::skip]
    check([
        ("to a spare node",     three().asked_to(1, "b2"),                moved, "0:a1 2:c1 3:b2"),
        ("the only member",     one().in_memory().asked_to(0, "b1"),      "add learner 1, promote 1, move leader to 1, remove 0", "1:b1"),
        ("one that is down",    three().down(1).asked_to(1, "b2"),        "remove 1, add learner 3, promote 3", "0:a1 2:c1 3:b2"),
        ("to where it is",      three().asked_to(1, "b1"),                "rest", start),
        ("to no node",          three().asked_to(1, "z9"),                "wait: MoveRefused", start),
        ("to a cordoned one",   three().cordoned("b2").asked_to(1, "b2"), "wait: MoveRefused", start),
        ("while it is paused",  three().paused(1).settled().asked_to(1, "b2"), "wait: MoveRefused", start),
        ("another is down",     three().down(2).asked_to(1, "b2"),        "wait: VoterUnhealthy", start),
        ("to a full one",       found_full().after(299),                  "wait: MoveRefused", start),
        ("which has room now",  found_full().with_room().after(300),      "add learner 4, promote 4, remove 1", "0:a1 2:c1 4:b2"),
        ("then to another",     found_full().asked_to(1, "a2"),           "add learner 4, promote 4, remove 1, wait: AwaitingTimeout", "0:a1 2:c1 4:a2"),
        ("a drain comes first", one().asked_to(0, "z9").cordoned("a1"),   "add learner 1, promote 1, move leader to 1, remove 0", "1:b1"),
    ]);
    let arrived = three().roaming().asked_to(1, "b2").settled();
    assert_eq!(arrived.drained(3).settled().seating(), "0:a1 2:c1 3:b1", "no pin is left");
    let by_hand = three().asked_to(1, "a2").settled().after(60).settled();
    assert_eq!(by_hand.seating(), "2:c1 3:a2 4:b1", "spreading does not undo it");
}

#[test]
fn a_scale_down_neither_blocks_a_drain_nor_swallows_a_move() {
    let five = || voters(5).on_nodes("a1 b1 c1 d1 e1 f1");
    let chosen = |cluster: Cluster, serial| cluster.object(serial, |it| it.remove_first = true);
    let two = voters(2).on_nodes("a1 b1 c1");
    #[rustfmt::skip]
    check([
        ("the newest is to move",  five().asked_to(4, "f1").scaled_to(4), "remove 3, add learner 5, promote 5, remove 4", "0:a1 1:b1 2:c1 5:f1"),
        ("another is chosen",      chosen(five(), 2).drained(1).scaled_to(4), "remove 1", "0:a1 2:c1 3:d1 4:e1"),
        ("two others are",         chosen(chosen(five(), 2), 3).drained(1).scaled_to(3), "remove 1, remove 3", "0:a1 2:c1 4:e1"),
        ("the other of two is",    chosen(two, 0).cordoned("b1").scaled_to(1), "remove 1", "0:a1"),
    ]);
}

#[test]
fn bunched_voters_are_reported() {
    let said = |cluster: Cluster| {
        let verdict = placement::verdict(&cluster.seen());
        format!("{}: {}", verdict.reason, report::without_runbook(&verdict.message))
    };
    #[rustfmt::skip]
    let scenarios = [
        (three(),                                   "VotersSpread: "),
        (one(),                                     "VotersSpread: "),
        (voters(5).on_nodes("a1 b1 c1 a2 b2"),      "VotersSpread: "),
        (three().asked_to(1, "b2").until("remove demo-1"), "VotersSpread: "),
        (voters(3).on_nodes("a1 b1 b1"),            "SharedNode: demo-1, demo-2 share node b1; no better node is open to them under spec.pod"),
        (bunched(),                                 "SharedZone: demo-0, demo-2 share zone a; a better node is open, and one of them is to move there"),
        (bunched().wish(|it| it.spreading.enabled = false), "SharedZone: demo-0, demo-2 share zone a; spec.spread.enabled is false"),
    ];
    for (cluster, expected) in scenarios {
        assert_eq!(said(cluster), expected);
    }
}

#[test]
fn voters_are_spread_again_once_there_is_a_choice() {
    let (start, spread) = ("0:a1 1:b1 2:a2", "add learner 3, promote 3, remove 2");
    let found_full = || bunched().full("c1").after(60).settled().after(5).settled();
    let twice = || found_full().after(300).settled().after(60).settled().after(5).settled();
    #[rustfmt::skip]
    check([
        ("the zone is away",      bunched().cordoned("c1").after(3600),  "rest", start),
        ("it has just come back", bunched().after(59),                   "wait: AwaitingTimeout", start),
        ("it has stayed",         bunched().after(60),                   spread, "0:a1 1:b1 3:c1"),
        ("it went again",         bunched().after(50).cordoned("c1").after(5).uncordoned("c1").after(50), "wait: AwaitingTimeout", start),
        ("not the leader",        bunched().led_by(2).after(60),         "add learner 3, promote 3, remove 0", "1:b1 2:a2 3:c1"),
        ("it is turned off",      bunched().wish(|it| it.spreading.enabled = false).after(3600), "rest", start),
        ("zones are not wanted",  bunched().wish(|it| it.spreading.by_zone = false).after(3600), "rest", start),
        ("a voter is down",       bunched().down(1).after(3600),         "rest", start),
        ("off a shared node",     voters(3).on_nodes("a1 a2 a2 a3").after(60), spread, "0:a1 1:a2 3:a3"),
        ("the zone is full",      found_full().after(299),               "rest", start),
        ("and stays so",          twice().after(599),                    "rest", start),
        ("it has room at last",   twice().with_room().after(600).after(60), "add learner 5, promote 5, remove 2", "0:a1 1:b1 5:c1"),
    ]);
}

#[test]
fn neither_a_replacement_nor_a_scale_down_bunches_voters_while_there_is_a_choice() {
    let healing = || three().packed().corrupt(1);
    let only_full = healing().full("b1").full("b2").settled().after(5);
    #[rustfmt::skip]
    check([
        ("a scheduler that packs", healing(),                   "remove 1, add learner 4, promote 4", "0:a1 2:c1 4:b1"),
        ("a deleted member",       three().packed().deleted(2), "add learner 4, promote 4, remove 2", "0:a1 1:b1 4:c1"),
        ("better nodes are full",  only_full,                   "add learner 5, promote 5",           "0:a1 2:c1 5:a1"),
        ("a scale-down",           voters(5).on_nodes("a1 a2 b1 b2 c1").scaled_to(3), "remove 3, remove 1", "0:a1 2:b1 4:c1"),
    ]);
}

/// Whatever the nodes, the moves end, none is made that need not be, and each has its successor vote first.
#[test]
fn spreading_comes_to_an_end() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (replicas, medium) = (rng.u32(2..6), if rng.bool() { Medium::Pvc } else { Medium::Memory });
        let nodes: Vec<_> =
            (0..replicas + rng.u32(..4)).map(|_| format!("{}{}", rng.char('a'..='c'), rng.u8(..2))).collect();
        let mut cluster = voters(replicas).on(medium).on_nodes(&nodes.join(" "));
        if rng.bool() {
            cluster = cluster.packed();
        }
        let pairs = |cluster: &Cluster| {
            let seen = cluster.seen();
            let nodes: Vec<_> = seen.with_data().filter_map(|member| member.node.as_ref()).collect();
            let pairs = nodes.iter().flat_map(|a| nodes.iter().map(move |b| (a, b)));
            pairs.map(|(a, b)| usize::from(a.name == b.name) + usize::from(a.zone == b.zone)).sum::<usize>()
        };
        loop {
            let (before, seating) = (pairs(&cluster), cluster.seating());
            cluster = cluster.after(60).play(|it, step| {
                assert!(!matches!(step, Step::Remove(_)) || it.live_voters().len() > replicas as usize, "seed {seed}");
                true
            });
            if cluster.seating() == seating {
                break;
            }
            assert!(pairs(&cluster) < before, "seed {seed}: from {seating} to {}", cluster.seating());
        }
        let verdict = placement::verdict(&cluster.seen());
        assert!(verdict.reason == Reason::VotersSpread || verdict.message.contains("no better node"), "seed {seed}");
    }
}
