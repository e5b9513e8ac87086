use api::{MaintenanceWindow, Medium, Reason, Span};

use super::Slot;
use crate::{
    Growth, Hold, Step,
    fixture::{Cluster, voters},
    report,
};

const HOUR: u64 = 3600;

pub(crate) fn stopped(cluster: Cluster) -> Cluster {
    cluster.wish(|wish| wish.brakes.stop = Some(Hold::new(Reason::DisruptionsStopped, "it is stopped")))
}

/// The fixture's clock shows 09:00, so this opens in an hour, for an hour.
pub(crate) fn closed(cluster: Cluster) -> Cluster {
    let (start, duration) = ("10:00".into(), Span::from_secs(HOUR));
    cluster.wish(|it| it.brakes.window = Some(MaintenanceWindow { days: Vec::new(), start, duration, time_zone: None }))
}

fn with_slot(cluster: Cluster, slot: Slot) -> Cluster {
    cluster.wish(|wish| wish.brakes.slot = slot)
}

fn capped(cluster: Cluster) -> Cluster {
    with_slot(cluster, Slot::AllTaken(1))
}

fn outgrown(cluster: Cluster) -> Cluster {
    cluster.all(|it, serial| it.volume(serial, |volume| volume.growth = Growth::Impossible))
}

fn restarting(cluster: Cluster) -> Cluster {
    cluster.pod(1, |pod| pod.template.fixed += 1).object(1, |object| object.awaits_restart = true)
}

fn disrupts(cluster: Cluster) -> bool {
    let verbs = ["claim", "remove", "delete", "move leader", "park", "enable downgrade"];
    cluster.steps().iter().any(|step| verbs.iter().any(|verb| step.starts_with(verb)))
}

fn holds_slot(cluster: &Cluster) -> bool {
    cluster.seen().record.rolling_since.is_some()
}

#[test]
fn each_brake_holds_what_it_is_for_and_nothing_else() {
    let three = || voters(3);
    #[rustfmt::skip]
    let cases = [
        //                                                                           stop   window cap
        ("a roll",                three().new_flags(),                               [true, true,  true]),
        ("a roll in memory",      three().in_memory().new_flags(),                   [true, true,  true]),
        ("a new medium",          three().wish(|it| it.medium = Medium::Memory),     [true, true,  true]),
        ("volumes too small"    , outgrown(three()),                                 [true, true,  true]),
        ("a downgrade",           three().running("3.7.1").moved_to("3.6.14"),       [true, true,  true]),
        ("scaling down",          three().scaled_to(1),                              [true, true,  false]),
        ("a heal",                three().corrupt(1),                                [true, false, false]),
        ("a heal behind a roll",  three().in_memory().new_flags().pod_gone(1),       [true, false, false]),
        ("a deleted member",      three().deleted(0),                                [true, false, false]),
        ("a requested restart",   restarting(three()),                               [true, false, false]),
        ("the same in memory",    restarting(three().in_memory()),                   [true, false, false]),
        ("spreading",             three().on_nodes("a1 b1 a2 c1").after(60),         [true, true,  false]),
        ("a drain",               voters(1).on_nodes("a1 b1").cordoned("a1"),        [true, false, false]),
        ("a pause",               three().paused(1),                                 [true, false, false]),
        ("an orphan",             three().orphan(true),                              [true, false, false]),
        ("parking",               three().scaled_to(0),                              [true, false, false]),
    ];
    for (story, cluster, expected) in cases {
        assert!(disrupts(cluster.clone()), "{story}");
        let brakes: [fn(Cluster) -> Cluster; 3] = [stopped, closed, capped];
        assert_eq!(brakes.map(|brake| !disrupts(brake(cluster.clone()))), expected, "{story}");
        let suspended = cluster.wish(|wish| wish.suspend = true);
        assert_eq!(suspended.steps(), ["wait: Suspended"], "{story}");
    }
}

#[test]
fn no_brake_keeps_a_member_from_coming_back() {
    let braked = |cluster| stopped(closed(capped(cluster)));
    assert!(braked(voters(3).pod_gone(1)).story().starts_with("create pod 1"));
    assert!(braked(voters(3).oom_killed(1).new_limits()).story().starts_with("delete pod 1, create pod 1, wait"));
    assert!(braked(voters(1).scaled_to(2)).story().starts_with("add learner 1, promote 1"));
}

#[test]
fn being_away_for_a_while_takes_a_member_round_no_brake() {
    let larger = || outgrown(voters(3));
    #[rustfmt::skip]
    let cases = [
        ("it is starting",         closed(voters(3).new_flags().loading(1).after(10)), false),
        ("with no slot",           capped(voters(3).new_flags().loading(1).after(10)), false),
        ("it never gets through",  closed(voters(3).new_flags().loading(1).after(60)), true),
        ("its node rebooted",      closed(larger().down(1)),                           false),
        ("it is paused",           outgrown(voters(3).paused(1).settled()),            false),
        ("its node is held",       larger().down(1).node_held(1, HOUR),                false),
    ];
    for (story, cluster, expected) in cases {
        assert_eq!(disrupts(cluster), expected, "{story}");
    }
}

#[test]
fn rebooting_a_drained_node_takes_its_member_round_no_brake() {
    for brake in [closed, capped] {
        let outdated = brake(voters(3).on_nodes("a1 b1 c1").settled().new_flags());
        let drained = outdated.machine("b1", |it| it.hold_until = Some(jiff::Timestamp::MAX)).drained(1).settled();
        let seen = drained.after(600).settled().uncordoned("b1").settled().seen();
        let member = seen.member("demo-1").unwrap();
        assert!(seen.is_ready(member) && member.is_outdated());
    }
}

#[test]
fn a_cluster_that_has_lost_a_member_for_good_takes_no_slot() {
    let lost = voters(3).wish(|it| it.self_heal.enabled = false).node_off(1).after(HOUR);
    assert!(!holds_slot(&with_slot(lost.new_flags(), Slot::Free).settled()));
}

#[test]
fn a_requested_restart_does_not_wait_behind_what_the_window_holds() {
    for cluster in [voters(5).scaled_to(3), voters(3).running("3.7.1").moved_to("3.6.14")] {
        assert!(closed(restarting(cluster)).story().starts_with("delete pod 1, create pod 1, wait"));
    }
}

#[test]
fn a_cluster_that_a_pause_keeps_from_rolling_holds_no_slot() {
    let paused = || with_slot(voters(3).paused(1).settled().new_flags(), Slot::Free);
    assert!(!holds_slot(&paused().settled()));
    let holding = paused().record(|record| record.rolling_since = Some(jiff::Timestamp::UNIX_EPOCH));
    assert!(!holds_slot(&holding.settled()));
    assert!(disrupts(with_slot(voters(5).paused(1).settled().new_flags(), Slot::Free)), "five can spare another");
}

#[test]
fn the_stop_takes_effect_between_any_two_steps_and_leaves_the_members_in_service() {
    for medium in [Medium::Pvc, Medium::Memory] {
        for count in 0..50 {
            let mut steps = 0..count;
            let held = stopped(voters(3).on(medium).new_flags().play(|_, _| steps.next().is_some()));
            let held = held.play(|cluster, step| {
                let seen = cluster.seen();
                match step {
                    Step::DeletePod(permit) => assert!(!cluster.lists(&permit.member), "{step} after {count}"),
                    Step::Remove(_) | Step::MoveLeader { .. } | Step::SetServing(_, false) => panic!("{step}"),
                    _ => assert!(seen.membership.is_some()),
                }
                true
            });
            let seen = held.seen();
            assert!(seen.members.iter().filter(|it| seen.is_ready(it)).count() >= 3, "after {count}");
            let seen = held.wish(|wish| wish.brakes.stop = None).settled().seen();
            assert!(seen.active().all(|(it, _)| seen.is_ready(it) && !it.is_outdated()), "after {count}");
        }
    }
}

#[test]
fn a_window_that_closes_lets_the_member_in_hand_finish_and_frees_the_slot() {
    let waiting = with_slot(closed(voters(3).in_memory().new_flags()), Slot::Free).settled();
    assert!(!holds_slot(&waiting));
    let cut_short = waiting.after(HOUR).until("add learner demo-3").after(HOUR);
    assert!(holds_slot(&cut_short));
    let story = "add learner 3, promote 3, remove 2, delete pod 2, wait: OutsideMaintenanceWindow";
    assert_eq!(cut_short.clone().story(), story);
    assert!(!holds_slot(&cut_short.settled()));
}

#[test]
fn a_roll_holds_its_slot_until_every_member_is_back() {
    let free = || with_slot(voters(3).new_flags(), Slot::Free);
    assert_eq!(free().steps()[0], "take slot");
    assert!(!holds_slot(&free().settled()));
    assert!(!holds_slot(&free().down(1).down(2).settled()), "it could not use one");

    let broken = capped(free().until("open gate demo-2")).oom_killed(2).after(HOUR).settled();
    assert!(holds_slot(&broken));
    assert!(holds_slot(&closed(broken.clone()).after(5 * HOUR).settled()));
    let corrected = broken.new_limits().settled();
    assert!(!holds_slot(&corrected) && !corrected.seen().members.iter().any(|it| it.is_outdated()));
}

#[test]
fn a_brake_is_the_reason_in_the_conditions_and_is_no_trouble() {
    use Reason::*;
    let rolling = || voters(3).new_flags();
    #[rustfmt::skip]
    let cases = [
        (stopped(voters(3)),                     Healthy,                  DisruptionsStopped),
        (voters(3).wish(|it| it.suspend = true), Healthy,                  Suspended),
        (closed(capped(voters(3))),              Healthy,                  Healthy),
        (stopped(rolling()),                     DisruptionsStopped,       DisruptionsStopped),
        (closed(rolling()),                      OutsideMaintenanceWindow, OutsideMaintenanceWindow),
        (closed(voters(3).scaled_to(1)),         OutsideMaintenanceWindow, OutsideMaintenanceWindow),
        (capped(rolling()),                      AwaitingRollSlot,         AwaitingRollSlot),
    ];
    for (cluster, ready, progressing) in cases {
        let seen = cluster.seen();
        let report = report::cluster(&seen, crate::cluster::next(&seen).hold.as_ref());
        assert_eq!((report.ready.reason, report.progressing.reason), (ready, progressing));
        assert_eq!((report.progressing.status, report.degraded.status), (Some(false), Some(false)), "{progressing}");
    }
}

#[test]
fn a_change_of_version_waits_for_a_fresh_snapshot_and_nothing_else_does() {
    let scheduled = |cluster: Cluster, age: Option<i64>| {
        let stored_at = age.map(|minutes| cluster.seen().now - jiff::SignedDuration::from_mins(minutes));
        cluster.wish(|wish| wish.brakes.before_upgrade = Some(super::BeforeUpgrade { stored_at, trouble: None }))
    };
    let moved = |from, to| voters(3).running(from).moved_to(to);
    let upgrade = || moved("3.6.14", "3.7.1");
    #[rustfmt::skip]
    let cases = [
        ("an upgrade",               upgrade(),                               None,     false),
        ("a patch",                  moved("3.6.11", "3.6.14"),               None,     false),
        ("a downgrade",              moved("3.7.1", "3.6.14"),                None,     false),
        ("in memory",                upgrade().in_memory(),                   None,     false),
        ("once it is stored",        upgrade(),                               Some(1),  true),
        ("stored long ago",          upgrade(),                               Some(90), false),
        ("but the roll has begun",   upgrade().until("delete pod demo-0"),         Some(90), true),
        ("another roll",             voters(3).new_flags(),                   None,     true),
        ("beside a refused version", moved("3.5.33", "3.7.1").new_flags(),    None,     true),
    ];
    for (story, cluster, age, goes_on) in cases {
        let end = scheduled(cluster.clone(), age).settled();
        let expected = if goes_on { cluster.settled().versions() } else { cluster.versions() };
        let report = report::cluster(&end.seen(), crate::cluster::next(&end.seen()).hold.as_ref());
        assert_eq!(end.versions(), expected, "{story}");
        assert_eq!(report.progressing.reason == Reason::AwaitingSnapshot, !goes_on, "{story}");
        assert_ne!(report.degraded.reason, Reason::AwaitingSnapshot, "{story}");
    }
    assert!(scheduled(upgrade().corrupt(1), None).story().starts_with("remove 1"), "a heal goes on");
}
