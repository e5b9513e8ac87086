use api::{Medium, Reason, RecoveryPhase, Restore, Span};

use super::*;
use crate::{
    Answer, Hold, Pulse, Stage, Vitals,
    fixture::{Cluster, name, unformed, voters},
    last_words::Words,
    report,
};

fn snapshot() -> Restore {
    Restore { snapshot_name: Some("nightly".into()), ..Restore::default() }
}

impl Cluster {
    fn asked(self, edit: impl FnOnce(&mut Request)) -> Self {
        let mut request = Request { uid: "r1".into(), created_at: self.facts.now, ..Request::default() };
        edit(&mut request);
        self.wish(|wish| wish.recoveries.push(request))
    }

    fn applied(self, serial: u32, index: u64) -> Self {
        self.status(serial, |status| status.applied = index)
    }

    fn restoring(self, serial: u32, state: Restoring) -> Self {
        self.pod(serial, |pod| pod.restoring = Some(state))
    }

    /// The seed's Pod is made, and has done its work.
    fn restored(self, serial: u32) -> Self {
        self.settled().restoring(serial, Restoring::Done { revision: 7 })
    }

    fn automatic(self) -> Self {
        self.wish(|wish| wish.self_heal.recover_quorum_after = Some(Span::from_secs(60)))
    }

    fn progress(&self) -> Progress {
        progress(&self.seen(), &self.facts.wish.recoveries[0], false)
    }

    fn verdict(&self) -> String {
        match assess(&self.seen(), &self.facts.wish.recoveries[0]) {
            Ok(source) => source.to_string(),
            Err(Obstacle::Wait(hold)) => format!("wait: {}", hold.reason),
            Err(Obstacle::Refusal(hold)) => format!("refuse: {}", hold.reason),
        }
    }
}

/// Only demo-0 is left of three, and has been for a while.
fn ruin(medium: Medium) -> Cluster {
    voters(3).on(medium).corrupt(1).corrupt(2).after(10)
}

fn recovering(medium: Medium) -> Cluster {
    ruin(medium).asked(|_| ())
}

#[test]
fn a_recovery_begins_only_without_quorum_and_from_the_most_advanced_survivor() {
    let five = || voters(5).corrupt(2).corrupt(3).corrupt(4);
    let stop = crate::Hold::new(Reason::DisruptionsStopped, "");
    let unseen = || voters(3).unreachable(1).unreachable(2);
    #[rustfmt::skip]
    let scenarios = [
        ("it has quorum",              voters(3).corrupt(1).after(10),                "refuse: RecoveryRefused"),
        ("an election",                voters(3).corrupt(1).corrupt(2).after(2),      "wait: AwaitingTimeout"),
        ("a new operator looks first", ruin(Medium::Pvc).with_new_operator(),         "wait: AwaitingTimeout"),
        ("a majority is out of sight", unseen().isolated(0).after(600),               "wait: AwaitingTimeout"),
        ("all are out of sight",       unseen().unreachable(0).after(600),            "wait: AwaitingTimeout"),
        ("slow, with a leader",        voters(3).all(Cluster::starved).after(600),    "wait: AwaitingTimeout"),
        ("one is replaying its log",   ruin(Medium::Pvc).recovered(1).restarted_alone(1, 0), "wait: AwaitingTimeout"),
        ("one is still loading",       ruin(Medium::Pvc).recovered(1).loading(1).after(10), "wait: Starting"),
        ("but not for ever",           ruin(Medium::Pvc).recovered(1).loading(1).after(120), "member demo-0 at raft index 100"),
        ("one survivor",               ruin(Medium::Memory),                          "member demo-0 at raft index 100"),
        ("the further of two",         five().applied(1, 101).after(10),              "member demo-1 at raft index 101"),
        ("unless its data is wrong",   five().applied(1, 101).diverged_one(1).after(10), "member demo-0 at raft index 100"),
        ("it has restarted",           ruin(Medium::Pvc).restarted_alone(0, 90),      "the volume of demo-0 at raft index 90"),
        ("and is further",             five().restarted_alone(0, 101).after(10),      "the volume of demo-0 at raft index 101"),
        ("and is level",               five().restarted_alone(1, 100).after(10),      "member demo-0 at raft index 100"),
        ("in memory, it is closed",    ruin(Medium::Memory).restarted_alone(0, 90),   "refuse: NoSurvivor"),
        ("no lesser one stands in",    five().in_memory().restarted_alone(0, 101).after(10), "refuse: NoSurvivor"),
        ("a stranger is no survivor",  ruin(Medium::Pvc).recovered(1).foreign(1).after(10), "member demo-0 at raft index 100"),
        ("nobody is left",             ruin(Medium::Pvc).corrupt(0),                  "refuse: NoSurvivor"),
        ("parked",                     voters(3).scaled_to(0).settled().after(600),   "refuse: RecoveryRefused"),
        ("suspended",                  ruin(Medium::Pvc).wish(|it| it.suspend = true), "wait: Suspended"),
        ("the operator is stopped",    ruin(Medium::Pvc).wish(|it| it.brakes.stop = Some(stop)), "wait: DisruptionsStopped"),
        ("never formed",               unformed(3),                                   "refuse: RecoveryRefused"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.asked(|_| ()).verdict(), expected, "{story}");
    }
}

#[test]
fn a_request_may_name_its_source_and_its_cluster() {
    type Edit = fn(&mut Request);
    let ruin = || ruin(Medium::Pvc);
    let restore: Edit = |it| it.restore = Some(snapshot());
    #[rustfmt::skip]
    let scenarios: [(_, _, Edit, _); 8] = [
        ("a stopped member",  ruin(),            |it| it.member = Some(name(1)),           "the volume of demo-1"),
        ("an emptied one",    ruin().emptied(1), |it| it.member = Some(name(1)),           "refuse: NoSurvivor"),
        ("no such member",    ruin(),            |it| it.member = Some(name(9)),           "refuse: NoSurvivor"),
        ("another cluster",   ruin(),            |it| it.cluster_id = Some(ClusterId(9)),  "refuse: RecoveryRefused"),
        ("a snapshot",        ruin(),            restore,                                  "EtcdSnapshot nightly"),
        ("not over a quorum", voters(3),         restore,                                  "refuse: RecoveryRefused"),
        ("nor over a waking", voters(3).all(Cluster::pod_gone).after(10), restore,         "wait: Starting"),
        ("unless forced",     voters(3), |it| (it.restore, it.force) = (Some(snapshot()), true), "EtcdSnapshot nightly"),
    ];
    for (story, cluster, edit, expected) in scenarios {
        assert_eq!(cluster.asked(edit).verdict(), expected, "{story}");
    }
}

#[test]
fn a_dry_run_says_what_is_known_to_be_lost() {
    let cluster = voters(3).applied(1, 130).after(1).corrupt(1).corrupt(2).after(10).asked(|_| ());
    let planned = progress(&cluster.seen(), &cluster.facts.wish.recoveries[0], true);
    let may_lose = planned.may_lose.unwrap();
    assert_eq!(planned.phase, RecoveryPhase::Planned);
    assert!(may_lose.contains("At least 30 entries") && may_lose.contains("demo-1, demo-2"), "{may_lose}");
}

#[test]
fn nothing_old_is_touched_until_the_seed_answers_and_no_client_gets_in_until_all_are_fenced() {
    let cluster = voters(3).node_off(1).node_off(2).after(10).asked(|_| ());
    let sown = ["sow", "create member demo-3", "create volume demo-3", "create held pod demo-3", "wait: Restoring"];
    assert_eq!(cluster.clone().steps(), sown);

    let steps = cluster.restored(3).steps();
    let at = |step: &str| steps.iter().position(|it| it == step).unwrap_or_else(|| panic!("no {step} in {steps:?}"));
    #[rustfmt::skip]
    let order = [
        "record restore", "delete pod demo-3", "create pod demo-3", "close gate demo-2", "demo-3 takes over",
        "delete pod demo-0", "keep volume demo-0", "fence demo-2", "open gate demo-3", "promote demo-5",
    ];
    assert!(order.map(at).is_sorted(), "{steps:?}");
    assert!(!steps.iter().any(|step| step.starts_with("delete volume")), "{steps:?}");
}

#[test]
fn a_recovered_cluster_has_a_new_id_and_keeps_the_old_volumes_for_good() {
    let old = recovering(Medium::Pvc).seen().record.cluster_id;
    let cluster = recovering(Medium::Pvc).restored(3).settled().after(3600);
    let done = cluster.progress();
    assert_eq!((done.phase, done.old_cluster_id, done.revision), (RecoveryPhase::Succeeded, old, Some(7)));
    assert!(done.new_cluster_id.is_some() && done.new_cluster_id != old);
    assert_eq!(done.kept_volumes, [0, 1, 2].map(name));
    assert_eq!(report::cluster(&cluster.seen(), None).ready.reason, Reason::Healthy);
    // Even if its status is never written, and quorum is lost again.
    assert_eq!(cluster.clone().story(), "rest");
    assert_ne!(cluster.corrupt(4).corrupt(5).after(600).cluster_says(), "sow");
}

#[test]
fn a_request_from_before_a_recovery_does_not_run_after_it() {
    let twice = recovering(Medium::Pvc).asked(|it| it.uid = "r2".into()).after(5).restored(3).settled();
    let later = twice.wish(|wish| drop(wish.recoveries.remove(0))).corrupt(4).corrupt(5).after(600);
    assert_eq!(later.verdict(), "refuse: RecoveryRefused");
}

#[test]
fn a_recovery_under_way_gives_way_to_whatever_is_better() {
    let (pvc, memory) = (|| recovering(Medium::Pvc).settled(), || recovering(Medium::Memory).settled());
    let five = || voters(5).corrupt(1).corrupt(2).corrupt(3).corrupt(4).after(10).asked(|_| ()).settled();
    let from_wrong_data =
        || voters(5).diverged_one(0).corrupt(1).corrupt(2).corrupt(3).corrupt(4).after(10).asked(|_| ()).settled();
    let refused = || Restoring::Unreadable(Reason::NoSurvivor, "refused".into());
    let locked_out = || Restoring::Unreadable(Reason::LoginRefused, "no login".into());
    let about_to = || recovering(Medium::Pvc).restored(3).until("demo-3 takes over");
    #[rustfmt::skip]
    let scenarios = [
        ("all goes well",             pvc(),                                           "wait: Restoring"),
        ("quorum returns",            pvc().recovered(1),                              "call off"),
        ("at the last moment",        about_to().recovered(1),                         "call off"),
        ("out of our sight",          about_to().recovered(1).unreachable(1).unreachable(0), "wait: AwaitingTimeout"),
        ("a drain could take the seed", about_to().budget(|it| it.min_available = 3),  "wait: Restoring"),
        ("the request is deleted",    about_to().wish(|it| it.recoveries.clear()),     "call off"),
        ("the spec changes",          pvc().new_flags(),                               "sow again"),
        ("a further survivor is up",  five().recovered(1).applied(1, 101),             "sow again"),
        ("or one with wrong data",    five().recovered(1).applied(1, 101).diverged_one(1), "wait: Restoring"),
        ("a lesser one is up",        five().recovered(1).applied(1, 99),              "wait: Restoring"),
        ("nothing but wrong data",    from_wrong_data(),                               "wait: Restoring"),
        ("then a lesser, sound one",  from_wrong_data().recovered(1).applied(1, 99),   "sow again"),
        ("the source has gone on",    about_to().applied(0, 101),                      "sow again"),
        ("it misses a probe",         memory().frozen(0),                              "wait: Restoring"),
        ("it has restarted",          pvc().restarted_alone(0, 100).restoring(3, refused()), "sow again"),
        ("its memory is gone",        memory().pod_gone(0),                            "call off"),
        ("after it was read",         memory().restored(3).pod_gone(0),                "record restore"),
        ("it asks for a login",       pvc().restoring(3, locked_out()), "sow again"),
        ("etcdutl fails",             pvc().restoring(3, Restoring::Failed("full".into())), "record setback"),
        ("the seed's node is lost",   pvc().node_off(3),                               "record setback"),
        ("the seed starts empty",     about_to().dying_with(3, Words::NoPeers),        "record setback"),
        ("the seed needs a fix",      about_to().oom_killed(3),                        "wait: OutOfMemory"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.cluster_says(), expected, "{story}");
    }
}

#[test]
fn a_recovery_that_is_called_off_leaves_the_old_cluster_as_it_was() {
    let cluster = recovering(Medium::Pvc).restored(3).until("demo-3 takes over").recovered(1).recovered(2);
    let before = cluster.seen().record.cluster_id;
    assert_eq!(cluster.clone().story(), "delete pod 3, delete volume 3");
    let after = cluster.settled();
    assert_eq!((after.seen().record.cluster_id, after.progress().phase), (before, RecoveryPhase::Refused));
    assert_eq!(report::cluster(&after.seen(), None).ready.reason, Reason::Healthy);
}

#[test]
fn a_survivor_is_stopped_only_to_read_its_volume_and_stays_so() {
    let cluster = recovering(Medium::Pvc).restarted_alone(0, 100);
    assert_eq!(cluster.clone().story(), "delete pod 0, wait: Restoring");
    assert_eq!(
        cluster.settled().wish(|wish| wish.recoveries.clear()).until("create pod demo-0").member_says(0),
        "create pod demo-0"
    );
}

#[test]
fn members_that_can_never_run_again_make_room_for_the_seed() {
    let crowded = |cluster: Cluster| cluster.asked(|_| ()).settled().homeless(3, "anti-affinity");
    let suspended = ruin(Medium::Pvc).object(1, |it| it.suspend = true);
    #[rustfmt::skip]
    let scenarios = [
        ("corrupt on a PVC",  crowded(ruin(Medium::Pvc)),               "delete pod 1, delete pod 2, wait: Unschedulable"),
        ("emptied",           crowded(ruin(Medium::Memory).emptied(2)), "delete pod 2, wait: Unschedulable"),
        ("corrupt in memory", crowded(ruin(Medium::Memory)),            "wait: Unschedulable"),
        ("suspended",         crowded(suspended),                       "delete pod 2, wait: Suspended, wait: Unschedulable"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.story(), expected, "{story}");
    }
}

#[test]
fn a_seed_that_finds_no_room_keeps_no_sound_member_from_returning() {
    let crowded = voters(3).node_off(1).node_off(2).after(10).asked(|_| ()).settled().homeless(3, "no capacity");
    assert_eq!(crowded.recovered(1).pod_gone(1).member_says(1), "create pod demo-1");
}

#[test]
fn it_recovers_by_itself_only_if_asked_to_and_only_from_the_dead() {
    let lost = |medium| ruin(medium).after(60);
    let late = |cluster: Cluster| cluster.automatic().after(3600);
    #[rustfmt::skip]
    let scenarios = [
        ("not opted in",            ruin(Medium::Memory).after(86_400),                     "rest"),
        ("too early",               ruin(Medium::Memory).automatic(),                       "rest"),
        ("in time",                 lost(Medium::Memory).automatic(),                       "ask for a recovery"),
        ("healing is off",          lost(Medium::Memory).automatic().self_heal_off(),       "rest"),
        ("nodes are off",           late(voters(3).node_off(1).node_off(2)),                "ask for a recovery"),
        ("for a planned reboot",    late(voters(3).node_off(1).node_off(2).node_held(1, 7200)), "rest"),
        ("all run, cut apart",      late(voters(3).all(Cluster::isolated)),                 "rest"),
        ("the spec is at fault",    late(voters(3).oom_killed(1).oom_killed(2)),            "rest"),
        ("wrong data still votes",  late(voters(3).diverged_one(0).node_off(1).oom_killed(2)), "rest"),
        ("only wrong data is left", late(voters(3).diverged_one(0).node_off(1).node_off(2)), "rest"),
        ("a sound one needs its vote", late(voters(5).diverged_one(0).node_off(1).node_off(2).oom_killed(3)), "rest"),
        ("out of our sight",        late(voters(3).all(Cluster::unreachable)),              "rest"),
        ("all memory is gone",      late(voters(3).in_memory().all(Cluster::pod_gone)),     "ask for a recovery from a snapshot"),
        ("one may yet return",      late(voters(3).in_memory().pod_gone(0).pod_gone(1).node_off(2)), "rest"),
        ("one is closed, not gone", late(ruin(Medium::Memory).restarted_alone(0, 100)),     "rest"),
        ("it has asked already",    lost(Medium::Memory).automatic().asked(|_| ()),         "sow"),
    ];
    for (story, cluster, expected) in scenarios {
        assert_eq!(cluster.cluster_says(), expected, "{story}");
    }
    let woken = voters(3).automatic().scaled_to(0).settled().after(3600).scaled_to(3).until("create pod demo-0");
    assert!(woken.seen().unread_for.is_zero(), "time spent parked counts as time without quorum");
}

fn from_snapshot(medium: Medium) -> Cluster {
    unformed(3).on(medium).wish(|wish| wish.restore = Some(snapshot()))
}

#[test]
fn a_restore_founds_on_one_seed_which_leaves_no_pod_that_could_restore_again() {
    for medium in [Medium::Pvc, Medium::Memory] {
        let seen = from_snapshot(medium).restored(0).settled().seen();
        assert_eq!(report::cluster(&seen, None).ready.reason, Reason::Healthy, "{medium:?}");
        assert_eq!(seen.record.origin.as_ref().unwrap().source, "EtcdSnapshot nightly");
        assert!(seen.members.iter().flat_map(|member| &member.pod).all(|pod| pod.restoring.is_none()), "{medium:?}");
    }
}

#[test]
fn a_seed_that_refuses_the_password_says_so() {
    let started = from_snapshot(Medium::Pvc).restored(0).until("demo-0 takes over");
    let pulse = Some(Pulse::Alive(Vitals { has_leader: Some(true), ..Vitals::default() }));
    let mut locked = started.member(0, |seed| seed.answer = Some(Answer { status: None, pulse }));
    locked.facts.source.failures.push(Hold::new(Reason::LoginRefused, "wrong password"));
    assert_eq!(locked.cluster_says(), "wait: LoginRefused");
}

#[test]
fn a_snapshot_that_cannot_be_read_never_yields_a_cluster() {
    let corrupt = Restoring::Unreadable(Reason::SnapshotCorrupt, "cut short".into());
    assert_eq!(
        from_snapshot(Medium::Pvc).settled().restoring(0, corrupt).after(86_400).steps(),
        ["wait: SnapshotCorrupt"]
    );

    let failed = from_snapshot(Medium::Pvc).settled().restoring(0, Restoring::Failed("full".into())).settled();
    assert_eq!(failed.cluster_says(), "wait: RestoreFailed");
    let again = failed.after(5).settled();
    let roster: Vec<_> = again.seen().record.roster.into_iter().map(|entry| (entry.name, entry.stage)).collect();
    assert_eq!((roster, again.cluster_says()), (vec![(name(1), Stage::Seed)], "wait: RestoreFailed".into()));
    assert_eq!(
        again.restoring(1, Restoring::Failed("full".into())).settled().after(5).cluster_says(),
        "wait: RestoreFailed"
    );
}

#[test]
fn a_restore_happens_once_and_retained_volumes_win_over_it() {
    let restored = |medium| from_snapshot(medium).restored(0).settled();
    let with_restore = || voters(3).wish(|wish| wish.restore = Some(snapshot()));
    #[rustfmt::skip]
    let scenarios = [
        ("added to a running cluster", with_restore().new_flags()),
        ("retained volumes",           with_restore().recreated()),
        ("and no record",              with_restore().recreated().without_record()),
        ("a member is replaced",       restored(Medium::Pvc).corrupt(0)),
        ("all memory is lost",         restored(Medium::Memory).pod_gone(1).pod_gone(2).pod_gone(3).new_flags().after(86_400)),
    ];
    for (story, cluster) in scenarios {
        cluster.play(|now, step| {
            assert!(now.seen().record.seeding.is_none(), "{story}: {step}");
            true
        });
    }
}

#[test]
fn an_old_snapshot_is_bumped_past_every_earlier_recovery() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (mut record, mut revision, mut snapshots) = (Record::blank(true), 1, Vec::new());
        for _ in 0..20 {
            snapshots.push(revision);
            revision += rng.i64(0..Restore::BUMP);
            let (source, from) = match rng.bool() {
                true => (Source::Running { member: name(0), applied: 0 }, revision),
                false => (Source::Snapshot(Box::new(snapshot())), *rng.choice(&snapshots).unwrap()),
            };
            let next = from + bump(&record, &source, rng.bool().then_some(from));
            assert!(next > revision);
            let (source, may_lose, at) = (source.to_string(), String::new(), Timestamp::UNIX_EPOCH);
            let origin =
                Origin { source, revision: next, at, recovery: None, replaced: None, may_lose, kept_volumes: vec![] };
            (record.origin, revision) = (Some(origin), next);
        }
    }
}

#[test]
fn a_record_with_a_recovery_in_it_is_read_back() {
    let by_snapshot = ruin(Medium::Pvc).asked(|it| it.restore = Some(snapshot())).settled();
    for cluster in [
        by_snapshot,
        recovering(Medium::Pvc).restored(3).until("demo-3 takes over"),
        recovering(Medium::Pvc).restored(3).settled(),
    ] {
        let record = cluster.seen().record;
        assert_eq!(Record::from_json(&record.to_json()), Ok(record));
    }
}
