use api::Medium;

use crate::{
    Step,
    fixture::{Cluster, voters},
    report,
};

const ROLL: &str = "delete pod 1, create pod 1, move leader to 1, delete pod 0, create pod 0";

fn two(from: &str, to: &str) -> Cluster {
    voters(2).running(from).moved_to(to)
}

fn downgrading() -> Cluster {
    voters(3).running("3.7.1").moved_to("3.6.14")
}

#[test]
fn members_follow_the_spec_only_where_etcd_can() {
    let obstacle = |it: Cluster| it.wish(|wish| wish.flag_obstacle = Some("remove --proxy".into()));
    #[rustfmt::skip]
    let cases = [
        ("an earlier patch",         two("3.6.14", "3.6.2"),              "3.6.2",  ""),
        ("the next minor",           two("3.5.33", "3.6.14"),             "3.6.14", ""),
        ("from the least patch",     two("3.6.11", "3.7.1"),              "3.7.1",  ""),
        ("in memory",                two("3.5.33", "3.6.14").in_memory(), "3.6.14", ""),
        ("the minor before",         two("3.6.14", "3.5.33"),             "3.5.33", ""),
        ("from too early a patch",   two("3.5.16", "3.6.14"),             "3.5.16", "at least 3.5.32"),
        ("skipping a minor",         two("3.5.33", "3.7.1"),              "3.5.33", "set a 3.6 release first"),
        ("skipping one downwards",   two("3.7.1", "3.5.33"),              "3.7.1",  "set a 3.6 release first"),
        ("down to an early patch",   two("3.7.1", "3.6.2"),               "3.7.1",  "3.6.11 or later"),
        ("down in memory",           two("3.7.1", "3.6.14").in_memory(),  "3.7.1",  "spec.storage.medium to PVC"),
        ("with a flag that is gone", obstacle(two("3.5.33", "3.6.14")),   "3.5.33", "remove --proxy"),
    ];
    for (story, cluster, version, fix) in cases {
        let end = cluster.settled();
        assert_eq!(end.versions(), version, "{story}");
        let seen = end.seen();
        let degraded = report::cluster(&seen, crate::cluster::next(&seen).hold.as_ref()).degraded;
        assert_eq!(degraded.status, Some(!fix.is_empty()), "{story}");
        assert!(degraded.message.contains(fix), "{story}: {}", degraded.message);
    }
}

#[test]
fn no_member_gets_3_7_while_it_could_replay_an_entry_of_3_5() {
    let upgraded = || two("3.5.33", "3.6.14").settled();
    let written = |cluster: Cluster, entries| cluster.all(|it, serial| it.status(serial, |it| it.applied += entries));
    let advanced = |cluster: Cluster| {
        let mut total = 0;
        let end = cluster.moved_to("3.7.1").play(|cluster, step| {
            if let Step::AdvanceLog(entries) = step {
                assert_eq!(cluster.versions(), "3.6.14");
                total += entries;
            }
            true
        });
        assert_eq!(end.versions(), "3.7.1");
        total
    };
    assert_eq!(advanced(upgraded()), 10_001);
    assert_eq!(advanced(upgraded().wish(|it| it.snapshot_count = 30_000)), 30_001);
    assert_eq!(advanced(written(upgraded(), 20_000)), 0, "its clients have done it");
    assert_eq!(advanced(voters(2).running("3.6.14")), 0, "it never ran 3.5");
}

#[test]
fn leadership_goes_to_the_member_that_was_restarted_first() {
    let one_done = voters(3).running("3.6.14").moved_to("3.7.1").until("claim Restart demo-1 for Rolling");
    assert!(one_done.after(10).story().contains("move leader to 2"));
}

#[test]
fn the_only_member_stays_in_the_service_until_its_successor_is_there() {
    let steps = voters(1).running("3.6.14").in_memory().moved_to("3.7.1").steps();
    let place = |step: &str| steps.iter().position(|it| it == step).unwrap();
    assert!(place("open gate demo-1") < place("close gate demo-0"), "{steps:?}");
}

#[test]
fn a_downgrade_is_enabled_first_and_carries_the_rest_of_the_edit_in_one_roll() {
    assert_eq!(two("3.6.14", "3.7.1").story(), ROLL);
    assert_eq!(two("3.7.1", "3.6.14").new_flags().story(), format!("enable downgrade to 3.6, {ROLL}"));
    assert_eq!(downgrading().down(1).story(), "rest", "not while a member could miss it");
}

#[test]
fn no_pod_gets_the_older_image_until_every_voter_has_lowered_its_data() {
    let mut seen = downgrading().until("record data lowered to 3.6").seen();
    seen.members[2].answer.as_mut().unwrap().status.as_mut().unwrap().storage_minor = Some(7);
    assert_eq!(crate::cluster::next(&seen).to_string(), "rest");
    assert_eq!(report::cluster(&seen, None).progressing.message, "etcd has yet to lower the data of [demo-2] to 3.6");
}

#[test]
fn a_downgrade_gives_way_to_a_revert_and_to_a_heal() {
    let enabled = || downgrading().until("record data lowered to 3.6");
    let halfway = || downgrading().until("claim Restart demo-1 for Rolling");
    assert_eq!(enabled().moved_to("3.7.1").story(), "cancel downgrade");
    assert_eq!(halfway().moved_to("3.7.1").settled().versions(), "3.7.1");
    for (cluster, lost) in [(enabled(), 1), (halfway(), 1), (halfway(), 2)] {
        let healing = cluster.corrupt(lost);
        assert!(healing.clone().story().contains("cancel downgrade"));
        let end = healing.settled();
        assert_eq!((end.versions().as_str(), end.live_voters().len()), ("3.6.14", 3));
    }
}

#[test]
fn an_upgrade_that_is_reverted_as_it_ends_becomes_a_downgrade() {
    let mut cluster = two("3.6.14", "3.7.1").until("create pod demo-0");
    cluster = cluster.play(|_, step| !matches!(step, Step::Write(_, crate::Change::Tidy)));
    assert_eq!(cluster.versions(), "3.7.1");
    assert!(cluster.moved_to("3.6.14").story().starts_with("enable downgrade to 3.6"));
}

/// The fixture fails on any start or join that etcd would refuse.
#[test]
fn a_new_version_size_or_medium_is_accepted_between_any_two_steps() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let pair = rng.choice([["3.5.33", "3.6.14"], ["3.6.14", "3.7.1"]]).unwrap();
        let mut cluster = voters(rng.u32(1..4)).running(rng.choice(pair).unwrap());
        for _ in 0..4 {
            cluster = match rng.u8(..6) {
                0 => cluster.scaled_to(rng.usize(1..4)),
                1 => cluster.wish(|wish| wish.medium = rng.choice([Medium::Pvc, Medium::Memory]).unwrap()),
                _ => cluster.moved_to(rng.choice(pair).unwrap()),
            };
            let mut steps = 0..rng.usize(..25);
            cluster = cluster.play(|_, _| steps.next().is_some());
        }
        let end = cluster.wish(|wish| wish.medium = Medium::Pvc).settled();
        assert_eq!(end.versions(), end.facts.wish.version.to_string(), "seed {seed}");
        assert_eq!(end.live_voters().len(), end.facts.wish.replicas, "seed {seed}");
    }
}
