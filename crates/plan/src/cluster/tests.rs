use api::{Medium, Reason};

use crate::{
    ClusterId, Object, Stage, Step, Volume,
    fixture::{Cluster, unformed, voters},
};

#[track_caller]
fn check_next<const N: usize>(scenarios: [(&str, Cluster, &str); N]) {
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.cluster_says(), expected, "{story}");
    }
}

fn roster(cluster: &Cluster) -> String {
    let seen = cluster.seen();
    seen.record.roster.iter().map(|entry| entry.name.replace("demo-", "")).collect::<Vec<_>>().join(" ")
}

/// The steps of the story that begin with one of `verbs`.
fn only(cluster: Cluster, verbs: &[&str]) -> String {
    let story = cluster.story();
    story.split(", ").filter(|step| verbs.iter().any(|verb| step.starts_with(verb))).collect::<Vec<_>>().join(", ")
}

/// The founders' Pods exist, and are held.
fn founders(count: usize) -> Cluster {
    unformed(count).until("give demo-0 new ticket")
}

#[test]
fn a_cluster_of_any_size_forms_and_then_rests() {
    for medium in [Medium::Pvc, Medium::Memory] {
        for replicas in 1..10 {
            let cluster = unformed(replicas).on(medium).settled();
            let seen = cluster.seen();
            assert_eq!(seen.members.iter().filter(|it| seen.is_ready(it)).count(), replicas);
            assert!(seen.record.roster.iter().all(|entry| entry.stage == Stage::Revoked && entry.id.is_some()));
            assert!(seen.members.iter().all(|it| it.volume.is_some() == (medium == Medium::Pvc)));
            assert_eq!(cluster.after(86_400).steps(), [""; 0]);
        }
    }
}

#[test]
fn no_client_is_let_in_before_the_formation_is_recorded_and_every_ticket_is_revoked() {
    let steps = unformed(3).steps();
    let first = |start: &str| steps.iter().position(|step| step.starts_with(start)).unwrap();
    let last = |start: &str| steps.iter().rposition(|step| step.starts_with(start)).unwrap();
    assert_eq!(steps[0], "found");
    assert!(last("create held pod") < first("give"), "{steps:?}");
    assert!(first("record formation") < first("revoke ticket"), "{steps:?}");
    assert!(last("revoke ticket") < first("open gate"), "{steps:?}");
}

#[test]
fn founders_wait_a_little_for_a_straggler_and_then_replace_it() {
    let late = || founders(3).pod(2, |pod| pod.published = false);
    assert_eq!(late().after(14).steps(), [""; 0]);
    assert_eq!(late().homeless(1, "no room").after(3600).steps(), [""; 0], "a minority never starts");

    let formed = late().after(15).settled();
    assert!(formed.seen().record.is_formed());
    assert_eq!(formed.clone().pod(2, |pod| pod.published = true).steps(), [""; 0], "no ticket once it has formed");
    let missed = formed.blocked(2, Reason::ImageUnavailable).after(15);
    assert_eq!(missed.story(), "remove 2, delete pod 2, delete volume 2, add learner 3, promote 3");
}

#[test]
fn founders_are_discarded_only_while_the_cluster_has_not_formed() {
    let wrong_image = || founders(3).all(|it, serial| it.blocked(serial, Reason::ImageUnavailable));
    let lone = || unformed(1).until("record formation");
    #[rustfmt::skip]
    check_next([
        ("a wrong image stays wrong",   wrong_image().after(3600),                    "rest"),
        ("until it is corrected",       wrong_image().new_flags(),                    "found again"),
        ("a founder is deleted",        wrong_image().deleted(1),                     "found again"),
        ("a founder is corrupt",        lone().corrupt(0).after(30),                  "found again"),
        ("but not in a tight loop",     lone().corrupt(0).after(29),                  "rest"),
        ("nor with healing off",        lone().self_heal_off().corrupt(0).after(30),  "rest"),
        ("they answer just in time",    lone().new_flags(),                           "record formation"),
        ("they serve out of our sight", lone().unreachable(0).new_flags().after(30),  "wait: EtcdUnreachable"),
        ("it has formed",               lone().settled().corrupt(0).new_flags().after(3600), "rest"),
    ]);
    let token = |cluster: &Cluster| cluster.seen().record.founding.unwrap().token;
    let corrected = wrong_image().after(1).new_flags().settled();
    assert_eq!(roster(&corrected), "3 4 5");
    assert_eq!(corrected.seen().healthy_voters().count(), 3);
    assert_ne!(token(&corrected), token(&wrong_image()));
}

#[test]
fn a_cluster_that_has_formed_never_forms_again_by_itself() {
    let all_lost = || voters(3).in_memory().all(Cluster::pod_gone);
    let only_status = unformed(3).wish(|it| it.reported_cluster_id = Some(ClusterId(0xc1)));
    let retained = || voters(3).recreated();
    let wiped = |cluster: Cluster| cluster.all(|it, serial| it.member(serial, |member| member.volume = None));
    #[rustfmt::skip]
    check_next([
        ("nothing was there before",     unformed(3),                                    "found"),
        ("every Memory Pod is lost",     all_lost().after(86_400),                       "rest"),
        ("and the spec is edited",       all_lost().new_flags().scaled_to(5),            "wait: QuorumLost"),
        ("and the record is lost too",   all_lost().without_record(),                    "wait: RecordMissing"),
        ("only the status remembers",    only_status,                                    "wait: RecordMissing"),
        ("every Pod and PVC is deleted", wiped(voters(3).all(Cluster::pod_gone)),        "rest"),
        ("volumes with no record",       retained().without_record(),                    "wait: RecordMissing"),
        ("volumes with their record",    retained(),                                     "resume"),
        ("the user deleted it all",      wiped(retained()),                              "found"),
        ("the record goes, etcd runs",   voters(3).without_record(),                     "rebuild record"),
    ]);
}

#[test]
fn a_record_is_rebuilt_as_it_was() {
    for medium in [Medium::Pvc, Medium::Memory] {
        let cluster = voters(3).on(medium);
        assert_eq!(cluster.clone().without_record().settled().seen().record, cluster.seen().record);
    }
}

#[test]
fn retained_volumes_resume_under_a_record_that_was_written_by_hand() {
    let by_hand = voters(3).recreated().record(|record| {
        (record.retired, record.version, record.next_serial) = (false, None, 100);
        record.roster.iter_mut().for_each(|entry| entry.id = None);
    });
    assert_eq!(by_hand.clone().story(), "create pod 0, create pod 1, create pod 2");
    assert_eq!(by_hand.settled().seen().record.roster, voters(3).seen().record.roster);
}

#[test]
fn members_join_one_at_a_time_under_serials_that_were_never_used() {
    let by_hand = voters(1).member(1, |it| it.object = Some(Object::default()));
    #[rustfmt::skip]
    let scenarios = [
        ("from one to three",     voters(1).scaled_to(3),                        "add learner 1, promote 1, add learner 2, promote 2"),
        ("after shrinking",       voters(3).scaled_to(2).settled().scaled_to(3), "add learner 3, promote 3"),
        ("a name is taken",       by_hand.scaled_to(2),                          "add learner 2, promote 2, wait: NotInRoster"),
        ("a voter is dead",       voters(3).down(1).scaled_to(4),                "wait: VoterUnhealthy"),
        ("there is no quorum",    voters(3).down(1).down(2).scaled_to(5),        "wait: QuorumLost"),
        ("the cluster is held",   voters(3).scaled_to(5).wish(|it| it.suspend = true), "wait: Suspended"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.story(), expected, "{story}");
    }
}

#[test]
fn scaling_down_takes_the_unhealthy_first_and_the_leader_last() {
    let crowded = voters(4).node(1, |it| it.name = "shared".into()).node(2, |it| it.name = "shared".into());
    let joining = || voters(3).scaled_to(5).until("promote demo-3");
    #[rustfmt::skip]
    let scenarios = [
        ("the newest",               voters(5).scaled_to(3),                     "remove 4, remove 3"),
        ("but not the leader",       voters(5).led_by(4).scaled_to(1),           "remove 3, remove 2, remove 1, remove 0"),
        ("a dead one first",         voters(5).down(1).scaled_to(3),             "remove 1, remove 4"),
        ("a lagging one first",      voters(3).lagging(1).scaled_to(1),          "remove 1, remove 2"),
        ("one that shares a node",   crowded.scaled_to(3),                       "remove 2"),
        ("a learner before a voter", joining().scaled_to(3),                     "remove 3"),
        ("even before a dead one",   voters(3).learner().down(1),                "remove 3"),
        ("nobody without quorum",    voters(3).down(1).down(2).scaled_to(1),     ""),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(only(cluster, &["remove", "move leader", "promote"]), expected, "{story}");
    }
}

#[test]
fn a_new_target_is_accepted_between_any_two_steps() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut cluster = voters(rng.u32(1..6)).on(if rng.bool() { Medium::Pvc } else { Medium::Memory });
        for _ in 0..3 {
            let mut steps = 0..rng.usize(..25);
            cluster = cluster.scaled_to(rng.usize(1..6)).play(|_, _| steps.next().is_some());
        }
        let seen = cluster.settled().seen();
        let ready = seen.members.iter().filter(|it| seen.is_ready(it)).count();
        assert_eq!([ready, seen.voters(), seen.record.roster.len()], [seen.wish.replicas; 3], "seed {seed}");
        assert_eq!(seen.record.claims, [], "seed {seed}");
    }
}

#[test]
fn parking_stops_the_pods_and_waking_starts_exactly_the_roster() {
    let parked = || voters(2).scaled_to(0).settled();
    #[rustfmt::skip]
    let scenarios = [
        ("parking",               voters(2).scaled_to(0),             "delete pod 0, delete pod 1"),
        ("in memory",             voters(2).in_memory().scaled_to(0), "wait: MemoryCannotStop"),
        ("for a day",             parked().after(86_400),             "rest"),
        ("a member is deleted",   parked().deleted(1),                "wait: Parked"),
        ("waking",                parked().scaled_to(2),              "create pod 0, create pod 1"),
        ("waking larger",         parked().scaled_to(3),              "create pod 0, create pod 1, add learner 2, promote 2"),
        ("waking smaller",        parked().scaled_to(1),              "create pod 0, create pod 1, remove 1, delete pod 1, delete volume 1"),
        ("created again",         voters(2).recreated(),              "create pod 0, create pod 1"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.story(), expected, "{story}");
    }
}

#[test]
fn a_member_that_nobody_stands_for_is_removed_behind_the_gate() {
    #[rustfmt::skip]
    check_next([
        ("a voter",                  voters(3).orphan(false),                              "remove bad"),
        ("a learner",                voters(3).orphan(true),                               "remove bad"),
        ("with healing off",         voters(3).orphan(true).self_heal_off(),               "wait: OrphanMember"),
        ("with no healthy majority", voters(3).orphan(false).lagging(1),                   "wait: QuorumLost"),
        ("our own new learner",      voters(3).scaled_to(4).until("give demo-3 existing ticket"), "rest"),
        ("only its object is gone",  voters(3).member(1, |it| it.object = None),           "create member demo-1"),
    ]);
}

#[test]
fn corrupt_volumes_are_kept_up_to_a_bound() {
    let keeping = || voters(3).wish(|it| it.self_heal.keep_corrupt_volumes = 1);
    let volumes = |cluster| only(cluster, &["keep volume", "delete volume"]);
    assert_eq!(volumes(keeping().corrupt(1)), "keep volume 1");
    assert_eq!(volumes(keeping().emptied(1)), "delete volume 1");
    assert_eq!(volumes(keeping().corrupt(1).settled().corrupt(2)), "keep volume 2, delete volume 1");
    assert_eq!(volumes(keeping().member(7, |it| it.volume = Some(Volume::default()))), "", "not ours to judge");
}

#[test]
fn a_heal_is_remembered_after_its_member_is_gone() {
    let under_way = voters(3).corrupt(1).play(|_, step| !matches!(step, Step::Promote(_)));
    assert_eq!(under_way.seen().record.heals[0].finished_at, None);

    let healed = under_way.after(3).settled();
    assert_eq!(roster(&healed), "0 2 3");
    let seen = healed.seen();
    let [heal] = &seen.record.heals[..] else { panic!("{:?}", seen.record.heals) };
    assert_eq!((&*heal.member, heal.cause, &*heal.log), ("demo-1", Reason::DataCorrupt, "its last words"));
    assert_eq!(heal.finished_at.unwrap().duration_since(heal.started_at).as_secs(), 3);
}
