use api::{Phase, Reason, Role};

use super::*;
use crate::{
    ClusterId,
    fixture::{Cluster, name, unformed, voters},
};

fn of_cluster(cluster: &Cluster) -> ClusterReport {
    let seen = cluster.seen();
    super::cluster(&seen, crate::cluster::next(&seen).hold.as_ref())
}

fn of_member(cluster: &Cluster, serial: u32) -> MemberReport {
    let (seen, name) = (cluster.seen(), name(serial));
    super::member(&seen, seen.member(&name).unwrap(), crate::member::next(&seen, &name).hold.as_ref())
}

/// The reason, after `+` for True, `-` for False and `?` for Unknown.
fn short(verdict: &Verdict) -> String {
    format!("{}{}", verdict.status.map_or('?', |status| if status { '+' } else { '-' }), verdict.reason)
}

fn events(cluster: Cluster) -> String {
    let mut notes = Vec::new();
    cluster.play(|before, step| {
        notes
            .extend(note(&before.seen(), step).map(|it| format!("{}{}", it.reason, if it.warning { "!" } else { "" })));
        true
    });
    notes.join(" ")
}

#[test]
fn the_conditions_say_whether_it_serves_whether_it_is_done_and_what_is_wrong() {
    let third_failure = voters(3).corrupt(1).settled().corrupt(3).settled().corrupt(4).after(5).settled().corrupt(5);
    let no_room = voters(2).deleted(1).joiner().homeless(2, "no room").after(15);
    let unrecorded = unformed(3).wish(|it| it.reported_cluster_id = Some(ClusterId(1)));
    #[rustfmt::skip]
    let scenarios = [
        // Available, Ready, Degraded
        ("all is well",     voters(3),                                    "+QuorumAvailable +Healthy -Healthy"),
        ("just created",    unformed(3),                                  "-Forming -Forming -Healthy"),
        ("growing",         voters(3).scaled_to(5),                       "+QuorumAvailable -ScalingUp -Healthy"),
        ("shrinking",       voters(3).scaled_to(1),                       "+QuorumAvailable -ScalingDown -Healthy"),
        ("rolling",         voters(3).new_flags(),                        "+QuorumAvailable -Rolling -Healthy"),
        ("parked",          voters(3).scaled_to(0).settled(),             "-Parked +Parked -Parked"),
        ("one is corrupt",  voters(3).corrupt(1),                         "+QuorumAvailable -DataCorrupt +DataCorrupt"),
        ("and healed",      voters(3).corrupt(1).settled(),               "+QuorumAvailable +Healthy -Healthy"),
        ("one is slow",     voters(3).lagging(1),                         "+QuorumAvailable -Slow +Slow"),
        ("one is paused",   voters(3).paused(1).settled(),                "+QuorumAvailable -Paused +Paused"),
        ("healing stopped", third_failure.settled(),                      "+QuorumAvailable -HealingStopped +HealingStopped"),
        ("no room",         no_room,                                      "+QuorumAvailable -NoRoom +NoRoom"),
        ("two are off",     voters(3).node_off(1).node_off(2),            "-QuorumLost -QuorumLost +QuorumLost"),
        ("the cause shows", voters(3).all(Cluster::oom_killed),           "-QuorumLost -OutOfMemory +OutOfMemory"),
        ("out of sight",    voters(3).all(Cluster::unreachable),          "?EtcdUnreachable -EtcdUnreachable +EtcdUnreachable"),
        ("PVC Pods gone",   voters(3).all(Cluster::pod_gone),             "-QuorumLost -QuorumLost +QuorumLost"),
        ("memory gone",     voters(3).in_memory().all(Cluster::pod_gone), "-AllDataLost -AllDataLost +AllDataLost"),
        ("memory rebooted", voters(3).in_memory().all(Cluster::emptied),  "-AllDataLost -AllDataLost +AllDataLost"),
        ("one survives",    voters(3).in_memory().pod_gone(1).pod_gone(2), "-QuorumLost -QuorumLost +QuorumLost"),
        ("no record",       unrecorded,                                   "-RecordMissing -RecordMissing +RecordMissing"),
    ];
    for (story, cluster, expected) in scenarios {
        let ClusterReport { available, ready, degraded, .. } = of_cluster(&cluster);
        assert_eq!([&available, &ready, &degraded].map(short).join(" "), expected, "{story}");
        for verdict in [available, ready, degraded] {
            let links: Vec<_> = verdict.message.split("docs/operations.md#").skip(1).collect();
            assert_eq!(links, Vec::from_iter(verdict.reason.runbook()), "{story}: {}", verdict.message);
        }
    }
}

#[test]
fn a_cluster_is_progressing_and_not_ready_until_the_last_step_that_shows() {
    for cluster in [unformed(3), voters(1).scaled_to(3), voters(3).scaled_to(1), voters(3).in_memory().new_flags()] {
        let end = cluster.play(|before, step| {
            let report = of_cluster(before);
            if !step.to_string().starts_with("forget") {
                assert_eq!((report.progressing.status, report.ready.status), (Some(true), Some(false)), "{step}");
            }
            assert_eq!(report.degraded.status, Some(false), "{step}: {:?}", report.degraded);
            true
        });
        let (report, replicas) = (of_cluster(&end), end.facts.wish.replicas);
        assert_eq!([&report.progressing, &report.ready].map(short), ["-Healthy", "+Healthy"]);
        assert_eq!((report.replicas, report.ready_replicas), (replicas, replicas));
    }
}

#[test]
fn a_member_shows_its_phase_its_role_its_cause_and_what_it_waits_for() {
    use {Phase::*, Role::*};
    let growing = || voters(1).scaled_to(2);
    let learner = growing().learner().lagging(1);
    #[rustfmt::skip]
    let scenarios = [
        (voters(3).led_by(1),                          Voter,          Some(Leader),        "+Healthy -NotWaiting"),
        (voters(3),                                    Voter,          Some(Follower),      "+Healthy -NotWaiting"),
        (growing().joiner(),                           Pending,        None,                "-WaitingToJoin -NotWaiting"),
        (growing().until("record revocation demo-1"),  Joining,        Some(Role::Learner), "-CatchingUp -NotWaiting"),
        (learner,                                      Phase::Learner, Some(Role::Learner), "-CatchingUp +CatchingUp"),
        (voters(3).deleted(1),                         Leaving,        Some(Follower),      "+Healthy +AwaitingSuccessor"),
        (voters(3).paused(1).settled(),                Paused,         None,                "-Paused -NotWaiting"),
        (voters(3).scaled_to(0).settled(),             Paused,         None,                "-Parked -NotWaiting"),
        (voters(3).oom_killed(1).settled(),            Failed,         None,                "-OutOfMemory -NotWaiting"),
        (voters(3).self_heal_off().foreign(1).settled(), Failed,       None,                "-ForeignData +SelfHealDisabled"),
        (voters(3).corrupt(1).down(2).settled(),       Failed,         None,                "-DataCorrupt +QuorumLost"),
        (voters(3).node_off(1),                        Voter,          None,                "-NodeLost +AwaitingTimeout"),
        (voters(3).down(0).down(2),                    Voter,          Some(Follower),      "-QuorumLost -NotWaiting"),
    ];
    for (cluster, phase, role, expected) in scenarios {
        let report = of_member(&cluster, 1);
        let conditions = [&report.ready, &report.waiting].map(short).join(" ");
        assert_eq!((report.phase, report.role, &*conditions), (phase, role, expected));
    }
}

#[test]
fn a_refusal_says_what_is_wanted_what_stops_it_and_the_runbook() {
    let waiting = of_member(&voters(3).corrupt(1).down(2).settled(), 1).waiting;
    assert_eq!(waiting.reason, Reason::QuorumLost);
    for part in ["wants to replace it", "DataCorrupt", "no majority", "docs/operations.md#quorumlost"] {
        assert!(waiting.message.contains(part), "{}", waiting.message);
    }
}

#[test]
fn each_decision_that_a_person_would_ask_about_is_an_event() {
    let healed = "MemberAdded LearnerAdded Promoted Healed";
    #[rustfmt::skip]
    let scenarios = [
        (voters(3),                    String::new()),
        (unformed(3),                  "Founding Formed".into()),
        (voters(3).corrupt(1),         format!("DataCorrupt! MemberRemoved DataDeleted {healed}")),
        (voters(3).removed_by_hand(1), format!("RemovedFromEtcd! DataDeleted {healed}")),
        (voters(3).frozen(1).after(60), "Unresponsive! PodCreated Healed".into()),
        (voters(3).scaled_to(2),       "ScalingDown MemberRemoved DataDeleted".into()),
        (voters(3).orphan(true),       "OrphanMember!".into()),
        (voters(3).scaled_to(0),       "Parked".into()),
        (voters(1).new_flags(),        "Restarting PodCreated".into()),
        (voters(3).without_record(),   "RecordRebuilt!".into()),
    ];
    for (cluster, expected) in scenarios {
        assert_eq!(events(cluster), expected);
    }
}

#[test]
fn a_missed_probe_is_doubted_for_a_moment_and_a_crash_is_not() {
    assert!(is_in_doubt(&voters(3).unreachable(1).after(1).seen()));
    assert!(!is_in_doubt(&voters(3).unreachable(1).after(3).seen()));
    assert!(!is_in_doubt(&voters(3).corrupt(1).seen()));
    assert!(!is_in_doubt(&voters(3).seen()));
}

#[test]
fn a_cluster_is_watched_as_closely_as_its_state_calls_for() {
    #[rustfmt::skip]
    let scenarios = [
        (voters(3),                                             Pace::AtRest),
        (voters(3).scaled_to(0).settled(),                      Pace::AtRest),
        (voters(3).node_off(1),                                 Pace::Troubled),
        (voters(3).learner().loading(3),                        Pace::Racing),
        (voters(3).corrupt(1).settled(),                        Pace::Settling),
        (voters(3).corrupt(1).settled().after(600).settled(),   Pace::AtRest),
    ];
    for (row, (cluster, expected)) in scenarios.into_iter().enumerate() {
        assert_eq!(pace(&cluster.seen()), expected, "row {row}");
    }
}
