use api::{Medium, Reason};

use crate::{
    Container, Look, Member, MemberId, Object, Pulse, Step, Verb, Vitals,
    fixture::{Cluster, name, voters},
    last_words::Words,
};

#[track_caller]
fn check_next<const N: usize>(scenarios: [(&str, Cluster, u32, &str); N]) {
    for (story, cluster, serial, expected) in scenarios {
        assert_eq!(cluster.member_says(serial), expected, "{story}");
    }
}

#[track_caller]
fn check_stories<const N: usize>(scenarios: [(&str, Cluster, &str); N]) {
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.story(), expected, "{story}");
    }
}

#[test]
fn a_member_joins_as_a_learner_loses_its_ticket_votes_and_only_then_serves() {
    let steps = [
        "enroll demo-3",
        "create member demo-3",
        "create volume demo-3",
        "create held pod demo-3",
        "add learner demo-3",
        "give demo-3 existing ticket",
        "record revocation demo-3",
        "revoke ticket demo-3",
        "promote demo-3",
        "open gate demo-3",
    ];
    assert_eq!(voters(3).scaled_to(4).steps(), steps);
    assert_eq!(voters(3).in_memory().scaled_to(4).steps(), [&steps[..2], &steps[3..]].concat());
}

#[test]
fn a_joiner_takes_the_learner_slot_only_when_it_can_start() {
    let joiner = || voters(3).scaled_to(4).joiner();
    let learner = || voters(3).scaled_to(4).learner();
    #[rustfmt::skip]
    check_next([
        ("held and published",     joiner(),                                                   3, "add learner demo-3"),
        ("DNS does not know it",   joiner().pod(3, |it| it.published = false),                 3, "rest"),
        ("it is still pulling",    joiner().pod(3, |it| it.container = Container::Creating),   3, "rest"),
        ("it has no node",         joiner().homeless(3, "no room"),                            3, "rest"),
        ("a learner found ready",  learner(),                                                  3, "promote demo-3"),
        ("one still announcing",   learner().announcing(3),                                    3, "promote demo-3"),
        ("it then serves nobody",  learner().announcing(3).list(3, |it| it.learner = false),   3, "rest"),
        ("one found lagging",      learner().lagging(3),                                       3, "wait: CatchingUp"),
    ]);
}

#[test]
fn a_successor_gets_its_ticket_ahead_of_its_addition_only_in_a_heal_with_nothing_in_the_way() {
    let creating = |cluster: Cluster| cluster.pod(3, |it| (it.container, it.published) = (Container::Creating, false));
    let healing = || creating(voters(3).corrupt(1).until("add learner demo-3"));
    let now = healing().seen().now;
    let just_started = |pod: &mut crate::Pod| pod.container = Container::Running { since: now, ready: true };
    #[rustfmt::skip]
    check_next([
        ("in a heal",                  healing(),                                   3, "give demo-3 existing ticket"),
        ("not in a scale-up",          creating(voters(3).scaled_to(4).joiner()),   3, "rest"),
        ("not for the first pass",     healing().pod(3, |it| it.taken_up = false),  3, "rest"),
        ("not beside a dead voter",    healing().down(2),                           3, "rest"),
        ("not beside a new one",       healing().pod(2, just_started),              3, "rest"),
        ("not beside another joiner",  healing().scaled_to(4).joiner(),             3, "rest"),
    ]);

    let Some(Step::SetTicket(_, ticket)) = super::next(&healing().seen(), "demo-3").step else { panic!("no ticket") };
    let ahead = || healing().pod(3, |it| it.ticket = Some(ticket.clone()));
    let published = || ahead().pod(3, |it| it.published = true);
    #[rustfmt::skip]
    check_next([
        ("DNS does not know it yet", ahead(),                                          3, "rest"),
        ("now it does",              published(),                                      3, "add learner demo-3"),
        ("etcd was quicker",         published().dying_with(3, Words::StaleTicket),    3, "add learner demo-3"),
        ("its image is missing",     published().blocked(3, Reason::ImageUnavailable), 3, "rest"),
    ]);
    let later = voters(3).corrupt(1).until("give demo-3 existing ticket");
    assert_eq!(super::next(&later.seen(), "demo-3").step, Some(Step::SetTicket(name(3), ticket.clone())));
}

#[test]
fn a_learner_loses_its_ticket_as_soon_as_its_metrics_port_gives_its_id() {
    let ticketed = || voters(3).scaled_to(4).until("record revocation demo-3").list(3, |it| it.started = false);
    let as_another = |member: &mut Member| {
        let vitals = Vitals { member_id: Some(MemberId(0x102)), ..Vitals::default() };
        member.answer.as_mut().unwrap().pulse = Some(Pulse::Alive(vitals));
    };
    #[rustfmt::skip]
    check_next([
        ("it has made its log", ticketed().starved(3),                       3, "record revocation demo-3"),
        ("the port is closed",  ticketed().loading(3),                       3, "rest"),
        ("another member answers", ticketed().starved(3).member(3, as_another), 3, "wait: AwaitingTimeout"),
    ]);
}

#[test]
fn the_ticket_follows_the_membership_until_the_member_has_data() {
    for medium in [Medium::Pvc, Medium::Memory] {
        let added = voters(3).on(medium).scaled_to(4).until("give demo-3 existing ticket");
        let ticketed = added.until("record revocation demo-3").list(3, |it| it.started = false);
        let waiting = ticketed.dying_with(3, Words::StaleTicket);
        assert_eq!(waiting.member_says(3), "rest");

        let Some(Step::SetTicket(_, ticket)) = super::next(&waiting.removed_by_hand(1).seen(), "demo-3").step else {
            panic!("the ticket is not refreshed on {medium:?}");
        };
        let names: Vec<_> = ticket.list.split(',').map(|pair| pair.split_once('=').unwrap().0).collect();
        assert_eq!((&*ticket.state, names), ("existing", vec!["demo-0", "demo-2", "demo-3"]));
    }
}

#[test]
fn a_new_pod_over_old_data_cannot_start_empty() {
    let step = super::next(&voters(3).pod_gone(1).seen(), "demo-1").step;
    assert!(matches!(&step, Some(Step::CreatePod(_, Some(ticket))) if ticket.is_revoked()), "{step:?}");
}

#[test]
fn a_healthy_leader_leaves_after_its_successor_its_clients_and_its_leadership() {
    let steps = voters(3).deleted(0).steps();
    let leaving = [
        "claim Remove demo-0 for Leaving",
        "close gate demo-0",
        "move leader to demo-1",
        "remove demo-0",
        "record demo-0 out",
        "delete pod demo-0",
        "delete volume demo-0",
        "let demo-0 go",
    ];
    let promoted = steps.iter().position(|step| step == "promote demo-3").unwrap();
    assert_eq!(steps[promoted + 1..][..leaving.len()], leaving);
}

#[test]
fn a_planned_disruption_waits_until_the_budget_has_let_go() {
    let closed = || voters(3).new_flags().until("delete pod demo-2");
    #[rustfmt::skip]
    check_next([
        ("the budget shows it",       closed(),                                          2, "delete pod demo-2"),
        ("it still counts three",     closed().budget(|it| it.counted = Some(3)),        2, "wait: AwaitingBudget"),
        ("its status is stale",       closed().budget(|it| it.counted = None),           2, "wait: AwaitingBudget"),
        ("a drain got in first",      closed().budget(|it| it.evicting.push(name(1))),   2, "open gate demo-2"),
        ("another died meanwhile",    closed().node_off(1),                              2, "open gate demo-2"),
        ("and the claim stands",      closed().node_off(1).settled(),                    2, "wait: WouldLoseQuorum"),
    ]);
}

#[test]
fn the_next_operator_finishes_a_claimed_step() {
    let shrinking = voters(5).scaled_to(4).until("close gate demo-4").scaled_to(3).with_new_operator();
    assert!(shrinking.story().starts_with("remove 4"));
    assert_eq!(voters(3).claimed(1, Verb::Restart).story(), "delete pod 1, create pod 1");
}

#[test]
fn every_step_that_can_cost_quorum_demands_a_fresh_look() {
    for cluster in [voters(3).deleted(0), voters(3).new_flags(), voters(3).corrupt(1), voters(3).orphan(false)] {
        cluster.play(|before, step| {
            let is_risky = match step {
                Step::AddLearner(_) | Step::Promote(_) | Step::Remove(_) => true,
                Step::DeletePod(permit) => before.lists(&permit.member),
                step => step.to_string().ends_with(" out"),
            };
            assert!(!is_risky || step.look() == Look::Fresh, "{step}");
            true
        });
    }
}

#[test]
fn a_deleted_member_leaves_behind_the_gate() {
    let homeless = |count| voters(count).deleted(0).led_by(1).joiner().homeless(count, "anti-affinity").after(15);
    #[rustfmt::skip]
    check_stories([
        ("a healthy one goes last", voters(3).deleted(1),                 "add learner 3, promote 3, remove 1, delete pod 1, delete volume 1"),
        ("a dead one goes first",   voters(3).down(1).deleted(1),         "remove 1, delete pod 1, delete volume 1, add learner 3, promote 3"),
        ("the only one",            voters(1).deleted(0),                 "add learner 1, promote 1, move leader to 1, remove 0, delete pod 0, delete volume 0"),
        ("beside a dead one",       voters(3).down(2).deleted(1),         "wait: AwaitingSuccessor, wait: VoterUnhealthy"),
        ("with no quorum",          voters(3).down(1).down(2).deleted(1), "wait: QuorumLost"),
        ("no room, among three",    homeless(3),                          "remove 0, delete pod 0, delete volume 0"),
        ("no room, among two",      homeless(2),                          "wait: NoRoom"),
    ]);
}

#[test]
fn deleting_every_member_never_takes_the_cluster_below_its_size() {
    let end = voters(3).all(Cluster::deleted).play(|cluster, step| {
        assert!(cluster.live_voters().len() >= 3, "before {step}");
        true
    });
    assert_eq!(end.seen().healthy_voters().map(|it| &*it.name).collect::<Vec<_>>(), ["demo-3", "demo-4", "demo-5"]);
}

#[test]
fn two_of_five_heal_together_and_the_dead_leave_first() {
    let story = voters(5).in_memory().pod_gone(1).pod_gone(2).story();
    assert_eq!(story, "remove 1, remove 2, add learner 5, promote 5, add learner 6, promote 6");
}

#[test]
fn a_new_spec_rolls_one_member_at_a_time_and_stops_at_the_first_that_fails() {
    let rolled = "delete pod 2, create pod 2, delete pod 1, create pod 1, move leader to 1, delete pod 0, create pod 0";
    let first_fails = || voters(3).new_flags().until("open gate demo-2").dying_with(2, Words::BadFlag);
    let successor_fails = voters(3).in_memory().new_flags().until("add learner demo-3");
    let joining = voters(1).scaled_to(2).until("add learner demo-1");
    #[rustfmt::skip]
    check_stories([
        ("the leader last",             voters(3).new_flags(),                 rolled),
        ("the first does not start",    first_fails().after(86_400),           "rest"),
        ("and another crashes once",    first_fails().crashed(1, 1),           "wait: AwaitingTimeout"),
        ("until the spec is corrected", first_fails().restarted(2, 3).new_flags(), rolled),
        ("a member is down",            voters(3).new_flags().node_off(1),     "wait: AwaitingTimeout"),
        ("one alone pauses",            voters(1).new_flags(),                 "delete pod 0, create pod 0"),
        ("in memory, successor first",  voters(1).in_memory().new_flags(),     "add learner 1, promote 1, move leader to 1, remove 0, delete pod 0"),
        ("which does not start",        successor_fails.blocked(3, Reason::ImageUnavailable).after(86_400), "wait: AwaitingSuccessor"),
    ]);
    assert!(joining.new_flags().story().starts_with("delete pod 1, delete volume 1, add learner 2"));
}

#[test]
fn a_member_is_paused_only_if_the_rest_keep_quorum() {
    let paused = || voters(3).paused(1).settled();
    #[rustfmt::skip]
    check_stories([
        ("one of three",       voters(3).paused(1),                          "delete pod 1"),
        ("it is not healed",   paused().after(86_400),                       "rest"),
        ("a second",           paused().paused(2),                           "wait: WouldLoseQuorum"),
        ("in memory",          voters(3).in_memory().paused(1),              "wait: MemoryCannotStop"),
        ("and resumed",        paused().object(1, |it| it.paused = false),   "create pod 1"),
    ]);
}

#[test]
fn a_member_that_is_suspended_or_made_by_hand_is_left_alone() {
    let by_hand = || voters(3).member(7, |it| it.object = Some(Object::default()));
    #[rustfmt::skip]
    check_next([
        ("the cluster is suspended", voters(3).corrupt(1).wish(|it| it.suspend = true),      1, "wait: Suspended"),
        ("the member is",            voters(3).pod_gone(1).object(1, |it| it.suspend = true), 1, "wait: Suspended"),
        ("made by hand",             by_hand(),                                              7, "wait: NotInRoster"),
        ("and deleted",              by_hand().deleted(7),                                   7, "let demo-7 go"),
        ("ours, with no record",     voters(3).deleted(1).without_record(),                  1, "wait: RecordMissing"),
    ]);
}

#[test]
fn a_stuck_sidecar_stops_a_roll_and_a_corrected_spec_reaches_its_members_first() {
    let first = || voters(3).new_flags().until("open gate demo-2").sidecar_stuck(2).settled();
    let successor = || voters(3).in_memory().new_flags().until("promote demo-3").sidecar_stuck(3);
    let all = || voters(3).all(Cluster::sidecar_stuck);
    let crowded = || voters(4).sidecar_stuck(2).sidecar_stuck(3).scaled_to(3).deleted(0).settled();
    #[rustfmt::skip]
    let scenarios = [
        ("the roll stops",            first(),                                      "rest"),
        ("in memory, nobody leaves",  successor(),                                  "promote 3"),
        ("not even for a moment's rest", successor().settled().down(2),             "rest"),
    ];
    check_stories(scenarios);
    #[rustfmt::skip]
    let corrected = [
        ("the first of a roll",  first().new_flags(),                    "delete pod 2"),
        ("though it leads",      voters(3).sidecar_stuck(0).new_flags(), "move leader to"),
        ("all of them",          all().new_flags(),                      "delete pod 2"),
        ("all, in memory",       all().in_memory().new_flags(),          "add learner 3"),
        ("a successor",          successor().settled().new_flags(),      "remove 3"),
        ("two wait for a third", voters(2).sidecar_stuck(1).scaled_to(3).new_flags(), "add learner 2, promote 2"),
        ("a removal waits",      crowded().new_flags(),                  "delete pod 3"),
    ];
    for (story, cluster, begins) in corrected {
        let told = cluster.clone().story();
        assert!(told.starts_with(begins), "{story}: {told}");
        let seen = cluster.settled().seen();
        let current = seen.members.iter().filter(|it| seen.is_ready(it) && !it.is_outdated()).count();
        assert_eq!((current, seen.voters()), (3, 3), "{story}: {told}");
    }
    let short = voters(2).sidecar_stuck(1).scaled_to(3).new_flags().seen();
    assert!(crate::cluster::turn::next_to_restart(&short).is_none(), "a restart of one of two would cost quorum");
}
