//! What a user asks of one member, and what a roll does with a bad spec.

use api::{Medium, Reason, Request, Requests};

use crate::{
    Container, DefragOutcome, Look, Step,
    fixture::{Cluster, name, voters},
    last_words::Words,
    report,
};

#[track_caller]
fn check_stories<const N: usize>(scenarios: [(&str, Cluster, &str); N]) {
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.story(), expected, "{story}");
    }
}

impl Cluster {
    fn asks_defrag(self, serial: u32) -> Self {
        self.object(serial, |it| it.requested.defrag.get_or_insert_default().push('+'))
    }

    pub(crate) fn asks_to_lead(self, serial: u32) -> Self {
        self.object(serial, |it| it.requested.leader.get_or_insert_default().push('+'))
    }

    pub(crate) fn asks_restart(self, serial: u32) -> Self {
        self.object(serial, |it| it.requested.restart = Some("+".into())).pod(serial, |it| it.template.fixed += 100)
    }

    fn goes_first(self, serial: u32) -> Self {
        self.object(serial, |it| it.remove_first = true)
    }

    /// Its call has been made, and has ended so, or not yet.
    fn called(self, serial: u32, outcome: Option<DefragOutcome>) -> Self {
        let cluster = self.asks_defrag(serial).until(&format!("record defragmentation {}", name(serial)));
        cluster.member(serial, |it| it.defrag_call.as_mut().unwrap().outcome = outcome)
    }

    fn requests(&self, serial: u32) -> Requests {
        let (seen, name) = (self.seen(), name(serial));
        let hold = super::next(&seen, &name).hold;
        report::requests(&seen, seen.member(&name).unwrap(), hold.as_ref(), &Requests::default())
    }

    fn hold(&self, serial: u32) -> String {
        super::next(&self.seen(), &name(serial)).hold.unwrap().message
    }
}

#[test]
fn a_leader_defragments_after_its_clients_and_its_leadership_have_left() {
    let steps = [
        "claim Defragment demo-0 for Requested",
        "close gate demo-0",
        "move leader to demo-1",
        "defragment demo-0",
        "record defragmentation demo-0",
        "open gate demo-0",
    ];
    for medium in [Medium::Pvc, Medium::Memory] {
        assert_eq!(voters(3).on(medium).asks_defrag(0).steps(), steps);
    }
    voters(3).asks_defrag(1).play(|_, step| {
        assert!(!matches!(step, Step::Defragment(_)) || step.look() == Look::Fresh);
        true
    });
}

#[test]
fn a_member_is_defragmented_once_for_each_request_and_only_when_that_is_safe() {
    let done = || voters(3).asks_defrag(1).settled().after(1);
    let holding = |capacity: u64, size: u64, in_use: u64| {
        let sized = voters(3).in_memory().member(1, |it| it.capacity = Some(capacity << 20));
        sized.status(1, |it| (it.db_size, it.db_in_use) = (size << 20, in_use << 20)).asks_defrag(1)
    };
    #[rustfmt::skip]
    check_stories([
        ("a follower",                 voters(3).asks_defrag(1),                       "defragment 1"),
        ("not twice",                  done(),                                         "rest"),
        ("unless asked again",         done().asks_defrag(1),                          "defragment 1"),
        ("all three",                  voters(3).all(Cluster::asks_defrag),            "move leader to 1, defragment 0, move leader to 0, defragment 1, defragment 2"),
        ("the only voter",             voters(1).asks_defrag(0),                       "defragment 0"),
        ("beside a dead one of three", voters(3).down(2).asks_defrag(1),               "wait: WouldLoseQuorum"),
        ("beside a dead one of five",  voters(5).down(2).asks_defrag(1),               "defragment 1"),
        ("one that lags",              voters(3).lagging(1).asks_defrag(1),            "wait: VoterUnhealthy"),
        ("one that gets a snapshot",   voters(3).receiving_snapshot(1).asks_defrag(1), "wait: VoterUnhealthy"),
        ("while another gets one",     voters(5).receiving_snapshot(2).asks_defrag(0), "wait: AwaitingTurn"),
        ("one that is paused",         voters(3).paused(1).settled().asks_defrag(1),   "wait: Paused"),
        ("a full default quota",       holding(1024, 256, 256),                        "defragment 1"),
        ("no room for the copy",       holding(1024, 400, 300),                        "wait: NoRoomToDefragment"),
        ("room after a compaction",    holding(1024, 400, 100),                        "defragment 1"),
    ]);
}

#[test]
fn a_defragmentation_is_waited_for_and_ends_whatever_happens() {
    let running = || voters(3).called(1, None);
    let taken_over = || running().member(1, |it| it.defrag_call = None).with_new_operator();
    let about_to = || voters(3).asks_defrag(1).until("defragment demo-1");
    let failed = voters(3).called(1, Some(DefragOutcome::Failed("no space".into())));
    #[rustfmt::skip]
    check_stories([
        ("it takes long",                running().defragmenting(1).after(1200),          "rest"),
        ("and starves the metrics",      running().starved(1).after(1200),                "rest"),
        ("a roll waits for it",          running().defragmenting(1).new_flags(),          "rest"),
        ("it really freezes",            running().frozen(1).after(60),                   "delete pod 1, create pod 1"),
        ("it loses its Pod",             running().pod_gone(1),                           "create pod 1"),
        ("etcd refuses",                 failed,                                          "rest"),
        ("a new operator waits",         taken_over().defragmenting(1).after(1200),       "rest"),
        ("and then makes sure",          taken_over(),                                    "defragment 1"),
        ("another dies before the call", about_to().down(2),                              "wait: WouldLoseQuorum"),
        ("it is withdrawn",              about_to().object(1, |it| it.requested.defrag = None), "rest"),
    ]);
    let is_serving = |cluster: Cluster| cluster.settled().seen().members[1].pod.as_ref().unwrap().serving.is_some();
    assert!(!is_serving(running()), "a probe from before the call does not put it back");
    assert!(is_serving(about_to().down(2)));

    let cluster = report::cluster(&running().defragmenting(1).seen(), None);
    assert_eq!((cluster.progressing.reason, cluster.degraded.status), (Reason::Defragmenting, Some(false)));
}

#[test]
fn a_member_is_made_the_leader_once_and_only_if_it_can_stay_so() {
    let done = || voters(3).asks_to_lead(1).settled();
    #[rustfmt::skip]
    check_stories([
        ("a follower",            voters(3).asks_to_lead(1),                                  "move leader to 1"),
        ("it leads already",      voters(3).asks_to_lead(0),                                  "rest"),
        ("not after an election", done().led_by(2),                                           "rest"),
        ("unless asked again",    done().led_by(2).asks_to_lead(1),                           "move leader to 1"),
        ("two at once",           voters(3).asks_to_lead(1).asks_to_lead(2),                  "move leader to 1, move leader to 2"),
        ("one that lags",         voters(3).lagging(1).asks_to_lead(1),                       "wait: VoterUnhealthy"),
        ("on a cordoned node",    voters(3).node(1, |it| it.closed = true).asks_to_lead(1),   "wait: CannotLead"),
        ("during another step",   voters(3).called(2, None).asks_to_lead(1),                  "wait: AwaitingTurn"),
    ]);
    let moved = voters(3).asks_to_lead(2).until("record that demo-2 leads").asks_to_lead(1);
    assert_eq!(moved.member_says(1), "wait: AwaitingTurn");
}

#[test]
fn the_chosen_member_is_the_next_to_go() {
    let removed = |cluster: Cluster| {
        let steps = cluster.story();
        steps.split(", ").filter_map(|step| step.strip_prefix("remove ")).collect::<Vec<_>>().join(" ")
    };
    #[rustfmt::skip]
    let scenarios = [
        ("by itself it removes nothing", voters(3).goes_first(1),                        ""),
        ("ahead of the newest",          voters(5).goes_first(1).scaled_to(3),           "1 4"),
        ("even the leader",              voters(3).goes_first(0).scaled_to(2),           "0"),
        ("not one that is only down",    voters(5).goes_first(1).down(2).scaled_to(4),   ""),
        ("the dead first, if both go",   voters(3).goes_first(1).down(2).scaled_to(1),   "2 1"),
        ("ahead of a roll in memory",    voters(3).in_memory().goes_first(1).new_flags().scaled_to(2), "1 2 0"),
        ("a roll keeps its own order",   voters(3).in_memory().goes_first(0).new_flags(), "2 1 0"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(removed(cluster), expected, "{story}");
    }
}

#[test]
fn a_request_says_how_far_it_has_come() {
    let told = |request: Option<Request>| {
        let request = request.unwrap();
        format!("{:?} {}", request.state, request.reason.unwrap_or_default()).trim_end().to_owned()
    };
    let failed = voters(3).called(1, Some(DefragOutcome::Failed("no space".into())));
    let suspended = |cluster: Cluster| cluster.object(1, |it| it.suspend = true);
    let restarted = || voters(3).asks_restart(1).until("open gate demo-1");
    #[rustfmt::skip]
    let scenarios = [
        (voters(3).asks_restart(1).requests(1).restart,                  "Running"),
        (voters(3).in_memory().asks_restart(1).requests(1).restart,      "Running"),
        (restarted().requests(1).restart,                                "Running"),
        (restarted().settled().requests(1).restart,                      "Done"),
        (restarted().oom_killed(1).requests(1).restart,                  "Waiting OutOfMemory"),
        (voters(3).down(2).asks_restart(1).requests(1).restart,          "Waiting WouldLoseQuorum"),
        (voters(5).down(2).asks_restart(1).requests(1).restart,          "Waiting AwaitingTurn"),
        (suspended(voters(3).asks_restart(1)).requests(1).restart,       "Waiting Suspended"),
        (voters(3).called(1, None).defragmenting(1).requests(1).defrag,  "Running"),
        (voters(3).asks_defrag(1).settled().requests(1).defrag,          "Done"),
        (voters(3).down(2).asks_defrag(1).requests(1).defrag,            "Waiting WouldLoseQuorum"),
        (failed.settled().requests(1).defrag,                            "Failed DefragFailed"),
        (voters(3).asks_to_lead(1).requests(1).leader,                   "Running"),
        (suspended(voters(3).asks_to_lead(1).settled()).requests(1).leader, "Done"),
    ];
    for (row, (request, expected)) in scenarios.into_iter().enumerate() {
        assert_eq!(told(request), expected, "row {row}");
    }
    assert_eq!(voters(3).requests(1), Requests::default());
}

#[test]
fn a_refusal_says_what_would_allow_the_step() {
    #[rustfmt::skip]
    let scenarios = [
        (voters(3).paused(2).settled().paused(1),     "resume demo-2"),
        (voters(3).down(2).asks_defrag(1),            "bring back demo-2"),
        (voters(5).down(2).goes_first(1).scaled_to(4), "fewer than spec.replicas; bring back demo-2"),
        (voters(2).paused(1),                         "raise spec.replicas"),
        (voters(3).in_memory().paused(1),             "set spec.paused to false"),
        (voters(5).down(2).asks_restart(1),           "demo-2 has to be ready first"),
        (voters(3).object(1, |it| it.suspend = true), "spec.suspend of the EtcdMember is true; set it to false"),
    ];
    for (cluster, remedy) in scenarios {
        assert!(cluster.hold(1).contains(remedy), "{}", cluster.hold(1));
    }
}

#[test]
fn a_lost_pod_comes_back_as_it_was_while_a_bad_roll_is_stalled() {
    let stalled = || voters(3).settled().new_flags().until("open gate demo-2").dying_with(2, Words::BadFlag);
    let back = || stalled().pod_gone(1).until("open gate demo-1");
    let is_outdated = |cluster: Cluster| cluster.settled().seen().members[1].is_outdated();
    let creating = back().member(1, |it| it.answer = None).pod(1, |it| it.container = Container::Creating);
    assert!(is_outdated(back()), "it keeps its own spec");
    assert!(is_outdated(creating.after(3600)), "and is left to start");
    assert!(
        is_outdated(stalled().paused(1).pod_gone(1).settled().object(1, |it| it.paused = false)),
        "after a pause too"
    );
    assert!(!is_outdated(back().oom_killed(1).restarted(1, 2)), "unless it cannot run with that either");

    let reverted = back().settled().restarted(2, 3).new_flags().settled().seen();
    assert!(reverted.members.iter().all(|it| !it.is_outdated() && reverted.is_ready(it)));
}

#[test]
fn a_corrected_spec_reaches_members_that_all_fail_with_their_last_good_one() {
    let starved = voters(3).settled().all(Cluster::oom_killed).new_limits();
    assert_eq!(starved.story(), "delete pod 0, create pod 0, delete pod 1, create pod 1, delete pod 2, create pod 2");
}

#[test]
fn a_heal_does_not_wait_behind_a_canary_that_cannot_run() {
    let stalled = || voters(3).in_memory().asks_restart(2).until("promote demo-3").oom_killed(3);
    assert!(!stalled().story().contains("remove"), "it stays to be looked at while nothing else is wrong");

    let healed = stalled().pod_gone(1).until("promote demo-4").seen();
    assert_eq!(healed.record.active().map(|it| &*it.name).collect::<Vec<_>>(), ["demo-0", "demo-2", "demo-4"]);
    assert_eq!(healed.record.entry("demo-4").unwrap().succeeds, None, "it takes no override");
}

#[test]
fn a_heal_does_not_wait_behind_a_canary_that_cannot_start() {
    let stalled =
        voters(3).in_memory().asks_restart(2).until("add learner demo-3").blocked(3, Reason::ImageUnavailable);
    let short = stalled.removed_by_hand(1).pod_gone(1);
    let healed = short.until("promote demo-4").seen();
    assert_eq!(healed.record.active().map(|it| &*it.name).collect::<Vec<_>>(), ["demo-0", "demo-2", "demo-4"]);
}

#[test]
fn no_successor_is_made_while_a_missing_voter_cannot_start_on_the_same_spec() {
    let short = voters(5).in_memory().pod_gone(1).new_flags().until("add learner demo-5");
    let stuck = short.blocked(5, Reason::ImageUnavailable).node_off(2).after(10);
    assert!(!stuck.cluster_says().starts_with("enroll"), "it would be withdrawn, and made again");
}

#[test]
fn a_roll_takes_an_unhealthy_member_first() {
    for (medium, first) in [(Medium::Pvc, "delete pod 1"), (Medium::Memory, "remove 1")] {
        let story = voters(3).on(medium).lagging(1).new_flags().story();
        assert!(story.starts_with(first), "{story}");
    }
}

#[test]
fn changes_in_one_edit_come_in_a_fixed_order() {
    let restarts = |cluster: Cluster| {
        let story = cluster.story();
        let is_told = |step: &&str| ["promote", "remove", "create pod"].iter().any(|verb| step.starts_with(verb));
        story.split(", ").filter(is_told).collect::<Vec<_>>().join(", ")
    };
    let one_in_memory = voters(3).member(1, |it| it.volume = None).record(|record| {
        (record.roster[1].medium, record.roster[1].pod_uid) = (Medium::Memory, Some("pod-2".into()));
    });
    #[rustfmt::skip]
    let scenarios = [
        ("new members try the spec first", voters(1).new_flags().scaled_to(3), "promote 1, promote 2, create pod 0"),
        ("none restarts only to leave",    voters(5).new_flags().scaled_to(3), "remove 4, remove 3, create pod 2, create pod 1, create pod 0"),
        ("replacements, then restarts",    one_in_memory.new_flags(),          "promote 3, remove 1, create pod 2, create pod 0"),
        ("a successor takes it all",       voters(1).new_flags().wish(|it| it.medium = Medium::Memory), "promote 1, remove 0"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(restarts(cluster), expected, "{story}");
    }
}

#[test]
fn leadership_waits_until_dns_has_dropped_the_old_address_of_a_new_pod() {
    let back = |serials: &[u32], returned: bool| {
        serials.iter().fold(voters(3), |cluster, serial| {
            let since = cluster.seen().now;
            cluster.pod(*serial, |pod| {
                (pod.returned, pod.container) = (returned, Container::Running { since, ready: true })
            })
        })
    };
    let restart = "move leader to 1, delete pod 0, create pod 0";
    #[rustfmt::skip]
    check_stories([
        ("both heirs are just back", back(&[1, 2], true).after(29).asks_restart(0), "wait: AwaitingTurn"),
        ("the caches have run out",  back(&[1, 2], true).after(31).asks_restart(0), restart),
        ("one has stayed put",       back(&[2], true).asks_restart(0),              restart),
        ("both have just joined",    back(&[1, 2], false).asks_restart(0),          restart),
        ("a follower need not wait", back(&[0, 1], true).asks_restart(2),           "delete pod 2, create pod 2"),
        ("asked to lead too soon",   back(&[1], true).asks_to_lead(1),              "wait: AwaitingTurn"),
    ]);
    let cordoned = back(&[1], true).pod(2, |it| it.template.fixed += 1).node(0, |it| it.closed = true);
    let story = cordoned.story();
    assert!(story.starts_with("move leader to 2"), "a drain cannot wait, and takes an outdated heir instead: {story}");
}
