use std::time::Duration;

use api::{MaintenanceWindow, Medium, Reason, Span};

use super::{AlarmKind::*, *};
use crate::{
    DefragOutcome, Hold, Step,
    brakes::Slot,
    fixture::{Cluster, name, voters},
    report,
};

#[track_caller]
fn check_stories<const N: usize>(scenarios: [(&str, Cluster, &str); N]) {
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.story(), expected, "{story}");
    }
}

fn closed(cluster: Cluster) -> Cluster {
    let (start, duration) = ("02:00".into(), Span::from_secs(3600));
    cluster.wish(|it| it.brakes.window = Some(MaintenanceWindow { days: Vec::new(), start, duration, time_zone: None }))
}

fn stopped(cluster: Cluster) -> Cluster {
    cluster.wish(|it| it.brakes.stop = Some(Hold::new(Reason::DisruptionsStopped, "it is stopped")))
}

fn cramped(cluster: Cluster, capacity: u64) -> Cluster {
    cluster.all(|it, serial| it.member(serial, |member| member.capacity = Some(capacity << 20)))
}

/// So much of the quota is history.
fn full(count: u32, history: u64) -> Cluster {
    voters(count).all_sized(2048, 2048).with_history(history).alarmed(NoSpace, 0)
}

fn with_larger_quota(cluster: Cluster) -> Cluster {
    cluster.wish(|it| it.quota = 4 << 30).new_flags()
}

fn hourly(cluster: Cluster) -> Cluster {
    cluster.wish(|it| it.maintenance.hash_check_interval = Span::from_secs(3600))
}

/// Its routine check is due.
fn checked(cluster: Cluster) -> Cluster {
    hourly(cluster).after(3600)
}

const ALL_THREE: &str = "defragment 1, defragment 2, move leader to 1, defragment 0";

#[test]
fn members_are_defragmented_when_that_wins_enough_and_the_leader_last() {
    let due = || voters(3).all_sized(400, 100);
    let again = || due().settled().all_sized(400, 100);
    #[rustfmt::skip]
    check_stories([
        ("three quarters are free",     due(),                                        ALL_THREE),
        ("in memory too",               due().in_memory(),                            ALL_THREE),
        ("too small a share",           voters(3).all_sized(1000, 600),               "rest"),
        ("too few bytes",               voters(3).all_sized(90, 1),                   "rest"),
        ("less will do near the quota", voters(3).all_sized(1700, 1400),              ALL_THREE),
        ("but not next to nothing",     voters(3).all_sized(1700, 1650),              "rest"),
        ("one member alone",            voters(3).sized(2, 400, 100),                 "defragment 2"),
        ("followers that are close",    voters(3).all_sized(190, 100).sized(0, 201, 100), ALL_THREE),
        ("a lone voter",                voters(1).all_sized(400, 100),                "defragment 0"),
        ("not twice in an hour",        again().after(3000),                          "rest"),
        ("but in the next",             again().after(3600).led_by(0),                ALL_THREE),
        ("turned off",                  due().wish(|it| it.maintenance.defrag.enabled = false), "rest"),
        ("outside the window",          closed(due()),                                "wait: OutsideMaintenanceWindow"),
        ("whatever the cap",            due().wish(|it| it.brakes.slot = Slot::AllTaken(1)), ALL_THREE),
        ("under the stop",              stopped(due()),                               "wait: DisruptionsStopped"),
        ("beside a member that is down", voters(5).all_sized(400, 100).down(4),       "rest"),
        ("beside one that is paused",   voters(3).paused(2).settled().all_sized(400, 100), "wait: WouldLoseQuorum"),
        ("with no room for the copy",   cramped(due(), 512),                          "wait: NoRoomToDefragment"),
    ]);
    let closes_meanwhile = closed(due().until("defragment demo-1"));
    assert_eq!(closes_meanwhile.story(), "defragment 1, wait: OutsideMaintenanceWindow");

    let failed = voters(3).sized(1, 400, 100).until("record defragmentation demo-1").sized(1, 400, 100);
    let failed =
        failed.member(1, |it| it.defrag_call.as_mut().unwrap().outcome = Some(DefragOutcome::Failed("no".into())));
    assert_eq!(failed.story(), "rest", "a failure is not repeated at once");
}

#[test]
fn nospace_is_disarmed_only_once_every_voter_has_room() {
    let freed = format!("compact, {ALL_THREE}, disarm");
    let too_small = || full(3, 100).settled();
    let rolled = "delete pod 2, create pod 2, delete pod 1, create pod 1, move leader to 1, delete pod 0, create pod 0";
    let has_room = voters(3).all_sized(1000, 1000).alarmed(NoSpace, 0);
    #[rustfmt::skip]
    check_stories([
        ("history fills it",          full(3, 1000),                                 freed.as_str()),
        ("outside the window",        closed(full(3, 1000)),                         freed.as_str()),
        ("with routine work off",     full(3, 1000).wish(|it| it.maintenance.defrag.enabled = false), freed.as_str()),
        ("one member is full",        voters(3).sized(2, 2048, 10).alarmed(NoSpace, 2), "compact, defragment 2, disarm"),
        ("none is, so history stays", has_room,                                      "disarm"),
        ("the keys fill it",          full(3, 100),                                  "compact"),
        ("and nothing changes",       too_small().after(60),                         "rest"),
        ("until some are deleted",    too_small().with_history(900).after(10),       freed.as_str()),
        ("a new operator",            too_small().after(1).with_new_operator(),      "compact"),
        ("it is only reported",       full(3, 1000).wish(|it| it.maintenance.reclaim_space = false), "rest"),
        ("under the stop",            stopped(full(3, 1000)),                        "wait: DisruptionsStopped"),
        ("beside a dead one",         full(3, 1000).down(2),                         "compact, wait: WouldLoseQuorum"),
        ("with no room for the copy", cramped(full(3, 1000), 3000),                  "compact, wait: NoRoomToDefragment"),
    ]);
    let braked = closed(too_small()).wish(|it| it.brakes.slot = Slot::AllTaken(1));
    assert_eq!(with_larger_quota(braked.clone()).story(), format!("{rolled}, disarm"));
    assert_eq!(braked.new_flags().story(), "wait: OutsideMaintenanceWindow", "another change has no such hurry");
}

#[test]
fn the_member_that_differs_from_a_majority_leaves_before_anyone_copies_it() {
    let replaced =
        |serial: u32| format!("remove {serial}, delete pod {serial}, delete volume {serial}, add learner 3, promote 3");
    let (follower, leader) =
        (format!("compare hashes, {}", replaced(1)), format!("compare hashes, move leader to 1, {}", replaced(0)));
    let off = checked(voters(3).hashing(1, 7)).self_heal_off();
    #[rustfmt::skip]
    check_stories([
        ("all agree",          checked(voters(3)),                               "compare hashes"),
        ("once an interval",   checked(voters(3)).settled().after(1),            "rest"),
        ("and in the next",    checked(voters(3)).settled().after(3600),         "compare hashes"),
        ("not at every start", hourly(voters(3)),                                "rest"),
        ("turned off",         voters(3).hashing(1, 7).after(86_400),            "rest"),
        ("a lone voter",       checked(voters(1)),                               "rest"),
        ("outside the window", closed(checked(voters(3))),                       "rest"),
        ("beside a dead one",  checked(voters(3).down(2)),                       "rest"),
        ("a follower differs", checked(voters(3).hashing(1, 7)),                 follower.as_str()),
        ("the leader does",    checked(voters(3).hashing(0, 7)),                 leader.as_str()),
        ("healing is off",     off.clone(),                                      "compare hashes, wait: SelfHealDisabled"),
        ("and nobody joins",   off.settled().scaled_to(4),                       "wait: SelfHealDisabled, wait: VoterUnhealthy"),
    ]);
    let found = checked(voters(3).hashing(1, 7)).until("claim Remove demo-1 for DataDiverged");
    assert_eq!(found.cluster_says(), "rest", "a successor made before the claim would not count as a fresh member");
    assert_eq!(found.down(2).member_says(1), "wait: WouldLoseQuorum");
}

#[test]
fn leadership_never_goes_to_a_member_with_wrong_data() {
    let wrong = || voters(5).diverged_one(1);
    #[rustfmt::skip]
    let scenarios = [
        ("the leader differs too", wrong().diverged_one(0),                                 Some("move leader to 2")),
        ("it restarts",            wrong().self_heal_off().asks_restart(0),                 Some("move leader to 2")),
        ("its node is cordoned",   wrong().self_heal_off().node(0, |it| it.closed = true),  Some("move leader to 2")),
        ("it asks to lead",        wrong().self_heal_off().asks_to_lead(1),                 None),
    ];
    for (story, cluster, expected) in scenarios {
        let told = cluster.story();
        assert_eq!(told.split(", ").find(|step| step.starts_with("move leader")), expected, "{story}: {told}");
    }
}

#[test]
fn corrupt_is_disarmed_only_once_every_voter_agrees_whomever_etcd_blames() {
    let told = |cluster: Cluster| {
        let story = cluster.story();
        let is_told = |step: &&str| ["remove", "disarm"].iter().any(|verb| step.starts_with(verb));
        story.split(", ").filter(is_told).collect::<Vec<_>>().join(", ")
    };
    let agreed_before = checked(voters(3)).settled().after(1);
    #[rustfmt::skip]
    let scenarios = [
        ("the leader blames a follower", voters(3).hashing(0, 7).alarmed(Corrupt, 1),               "remove 0, disarm"),
        ("in memory",                    voters(3).on(Medium::Memory).hashing(2, 7).alarmed(Corrupt, 2), "remove 2, disarm"),
        ("two of five",                  voters(5).hashing(1, 7).hashing(2, 7).alarmed(Corrupt, 1), "remove 1, remove 2, disarm"),
        ("outside the window",           closed(voters(3)).hashing(1, 7).alarmed(Corrupt, 1),       "remove 1, disarm"),
        ("a false alarm",                voters(3).alarmed(Corrupt, 1),                             "disarm"),
        ("an earlier check is no proof", agreed_before.hashing(1, 7).alarmed(Corrupt, 1),           "remove 1, disarm"),
        ("one cannot be asked",          voters(3).down(2).alarmed(Corrupt, 2),                     ""),
        ("a lone voter",                 voters(1).alarmed(Corrupt, 0),                             ""),
        ("one against one",              voters(2).hashing(1, 7).alarmed(Corrupt, 1),               ""),
        ("all differ",                   voters(3).hashing(1, 7).hashing(2, 8).alarmed(Corrupt, 1), ""),
        ("two of five who answer",       voters(5).down(3).down(4).hashing(1, 7).alarmed(Corrupt, 1), ""),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(told(cluster), expected, "{story}");
    }

    let split = || voters(2).hashing(0, 7).alarmed(Corrupt, 1).settled();
    assert_eq!(told(split().scaled_to(3)), "", "a copy of the leader is no witness");
    assert_eq!(told(split().led_by(1).deleted(0)), "remove 0, disarm", "a person chooses");
    let tied = voters(4).hashing(0, 7).hashing(1, 7).alarmed(Corrupt, 2).settled();
    assert_eq!(told(tied.scaled_to(3)), "remove 3", "nor does a witness's leaving make a majority");
    let awaited = voters(3).down(2).hashing(0, 7).alarmed(Corrupt, 1).settled();
    assert_eq!(told(awaited.recovered(2)), "remove 0, disarm", "one that comes back decides");
}

#[test]
fn no_voter_is_blamed_unless_a_majority_agrees_against_it() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut blamed = 0;
    for _ in 0..300 {
        let count = rng.u32(1..=5);
        let hashes: Vec<_> = (0..count).map(|_| rng.u32(..8).saturating_sub(5)).collect();
        let cluster = voters(count).all(|it, serial| it.hashing(serial, hashes[serial as usize]));
        let cluster = cluster.led_by(rng.u32(..count)).alarmed(Corrupt, rng.u32(..count));
        let has_majority = |hash: &u32| 2 * hashes.iter().filter(|it| *it == hash).count() > hashes.len();
        let is_outvoted = |serial: u32| hashes.iter().any(|it| *it != hashes[serial as usize] && has_majority(it));
        let end = cluster.play(|before, step| {
            if let Step::Disarm(_) = step {
                let left = (0..count).filter(|serial| before.lists(&name(*serial))).map(|it| hashes[it as usize]);
                assert_eq!(left.clone().min(), left.max(), "{hashes:?}");
            }
            true
        });
        for serial in 0..count {
            assert_eq!(!end.lists(&name(serial)), is_outvoted(serial), "{serial} of {hashes:?}");
            blamed += usize::from(is_outvoted(serial));
        }
    }
    assert!(blamed > 30, "{blamed}");
}

#[test]
fn a_difference_counts_only_if_no_compaction_can_explain_it() {
    let round = |digests: [(i64, u32); 2]| {
        let digests = digests.map(|(compacted, hash)| (MemberId(0), Digest::Hash { compacted, hash }));
        Comparison { revision: 9, digests: digests.into() }
    };
    #[rustfmt::skip]
    let cases = [
        ("they agree",                    None,                     [(5, 1), (5, 1)], true),
        ("they differ once",              None,                     [(5, 1), (5, 2)], false),
        ("and again",                     Some([(5, 1), (5, 2)]),   [(5, 1), (5, 2)], true),
        ("compactions pass between them", Some([(5, 1), (6, 2)]),   [(6, 2), (7, 3)], false),
        ("one has missed a compaction",   Some([(5, 1), (6, 2)]),   [(5, 1), (6, 2)], true),
        ("one repeats an old hash",       Some([(5, 1), (9, 2)]),   [(5, 1), (9, 2)], false),
        ("an idle cluster",               Some([(9, 1), (9, 2)]),   [(9, 1), (9, 2)], true),
    ];
    for (story, before, now, expected) in cases {
        assert_eq!(round(now).is_conclusive(before.map(round).as_ref()), expected, "{story}");
    }
}

#[test]
fn the_planner_is_woken_for_the_next_check() {
    assert_eq!(next_check_in(&voters(3).seen()), None);
    let wait = next_check_in(&hourly(voters(3)).seen()).unwrap();
    assert!(wait > Duration::from_secs(1) && wait <= Duration::from_secs(3600));
    assert_eq!(next_check_in(&closed(checked(voters(3))).seen()), Some(Duration::from_secs(30)));
    assert_eq!(hourly(voters(3)).after(wait.as_secs() - 1).story(), "rest");
    assert_eq!(hourly(voters(3)).after(wait.as_secs() + 1).story(), "compare hashes");
}

#[test]
fn the_conditions_say_what_is_wrong_and_what_to_do() {
    use Reason::*;
    let own_quota = full(3, 100).wish(|it| it.quota_follows_size = false);
    #[rustfmt::skip]
    let cases = [
        (voters(3).all_sized(1600, 1600),               Healthy,            RoomLeft,        ""),
        (voters(3).all_sized(1700, 1700),               Healthy,            QuotaNearlyFull, "of 2Gi"),
        (voters(3).all(Cluster::down),                  QuorumLost,         SizeUnknown,     ""),
        (full(3, 100),                                  NoSpaceAlarm,       NoSpaceAlarm,    "being compacted"),
        (full(3, 100).settled(),                        QuotaTooSmall,      QuotaTooSmall,   "raise spec.storage.size"),
        (own_quota.settled(),                           QuotaTooSmall,      QuotaTooSmall,   "raise spec.options.quotaBackendBytes"),
        (with_larger_quota(full(3, 100).settled()),     NoSpaceAlarm,       NoSpaceAlarm,    "4Gi is being rolled out"),
        (cramped(full(3, 1000), 3000).settled(),        NoRoomToDefragment, NoRoomToDefragment, "raise spec.storage.size"),
        (stopped(full(3, 1000)),                        NoSpaceAlarm,       NoSpaceAlarm,    "it is stopped"),
        (full(3, 1000).settled(),                       Healthy,            RoomLeft,        ""),
        (voters(1).alarmed(Corrupt, 0),                 CorruptAlarm,       RoomLeft,        "a lone voter"),
        (checked(voters(2).hashing(1, 7)).settled(),    NoHashMajority,     RoomLeft,        "[demo-0] and [demo-1]"),
        (checked(voters(3).hashing(1, 7)).self_heal_off().settled(), DataDiverged, RoomLeft, "demo-1"),
    ];
    for (row, (cluster, degraded, space, words)) in cases.into_iter().enumerate() {
        let seen = cluster.seen();
        let said = [report::cluster(&seen, None).degraded, verdict(&seen)];
        assert_eq!([said[0].reason, said[1].reason], [degraded, space], "row {row}");
        assert!(said.iter().any(|it| it.message.contains(words)), "row {row}: {said:?}");
    }
}

#[test]
fn no_condition_changes_with_a_size_or_a_revision() {
    let said = |cluster: Cluster| {
        let seen = cluster.seen();
        let holds: Vec<_> = seen.members.iter().map(|it| crate::member::next(&seen, &it.name).hold).collect();
        (report::cluster(&seen, None), verdict(&seen), holds)
    };
    for cluster in [closed(voters(3).all_sized(1900, 900)), full(3, 10)].map(Cluster::settled) {
        let (size, in_use) =
            cluster.seen().members[0].status().map(|it| (it.db_size >> 20, it.db_in_use >> 20)).unwrap();
        assert_eq!(said(cluster.clone().all_sized(size + 77, in_use + 33).with_history(1)), said(cluster));
    }
}
