use api::{EtcdSnapshotScheduleSpec, Reason, Retention, SnapshotPhase::*, Span};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{
    schedule::{Cluster, Occasion, Run, Situation},
    *,
};
use crate::{
    Hold, Verb,
    fixture::{unformed, voters},
};

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn minute(minute: i64) -> Timestamp {
    Timestamp::from_second(60 * minute).unwrap()
}

#[test]
fn a_snapshot_is_read_from_a_healthy_follower_while_there_is_one() {
    let three = || voters(3).led_by(0);
    let diverged = three().diverged_one(1);
    #[rustfmt::skip]
    let scenarios = [
        ("all is well",            three(),                          None,           0, "demo-1"),
        ("a second attempt",       three(),                          None,           1, "demo-2"),
        ("and a third",            three(),                          None,           2, "demo-1"),
        ("a follower is down",     three().down(1),                  None,           0, "demo-2"),
        ("a follower lags",        three().lagging(1),               None,           0, "demo-2"),
        ("one holds foreign data", three().foreign(1),               None,           0, "demo-2"),
        ("one is about to stop",   three().claimed(1, Verb::Remove), None,           0, "demo-2"),
        ("one has diverged",       diverged,                         None,           0, "demo-2"),
        ("alone",                  voters(1),                        None,           0, "demo-0"),
        ("alone with a learner",   voters(1).learner(),              None,           0, "demo-0"),
        ("no quorum",              three().down(0).down(1),          None,           0, "name it in spec.member"),
        ("the survivor is named",  three().down(0).down(1),          Some("demo-2"), 0, "demo-2"),
        ("a foreign one is named", three().foreign(1),               Some("demo-1"), 0, "does not answer clients"),
        ("a stranger is named",    three(),                          Some("demo-7"), 0, "that holds data"),
        ("not formed",             unformed(3),                      None,           0, "has not formed yet"),
        ("parked",                 three().scaled_to(0).settled(),   None,           0, "is parked"),
    ];
    for (story, cluster, named, failed, expected) in scenarios {
        let chosen = source(&cluster.seen(), named, failed);
        assert!(chosen.iter().all(|source| source.needs_quorum == named.is_none()), "{story}");
        let said = chosen.map_or_else(|hold| hold.message, |source| source.member);
        assert!(said.ends_with(expected), "{story}: {said}");
    }
}

#[test]
fn only_a_failure_that_may_pass_is_retried_and_not_for_ever() {
    assert!(is_worth_retrying(Reason::NoSnapshotSource, MOST_ATTEMPTS - 1));
    assert!(!is_worth_retrying(Reason::NoSnapshotSource, MOST_ATTEMPTS));
    let minutes = |cause, failed| retry_at(cause, failed, std::time::Duration::from_secs(3600)).as_secs() / 60;
    assert_eq!([1, 2].map(|failed| minutes(Reason::StorageUnavailable, failed)), [5, 10]);
    assert_eq!(minutes(Reason::NoSnapshotSource, 1), 0);
    for cause in [Reason::StorageAccessDenied, Reason::BucketNotFound, Reason::StorageFull] {
        assert!(!is_worth_retrying(cause, 1), "{cause}");
    }
}

#[test]
fn retention_keeps_what_is_within_both_limits() {
    #[rustfmt::skip]
    let scenarios = [
        ("no limits",            None,    None,     &[10, 20, 30, 40][..], &[10, 20, 30, 40][..]),
        ("by count",             Some(2), None,     &[10, 20, 30, 40],     &[30, 40]),
        ("fewer than that",      Some(9), None,     &[10, 20, 30, 40],     &[10, 20, 30, 40]),
        ("by age",               None,    Some(20), &[10, 20, 30, 40],     &[20, 30, 40]),
        ("age is stricter",      Some(3), Some(15), &[10, 20, 30, 40],     &[30, 40]),
        ("count is stricter",    Some(1), Some(99), &[10, 20, 30, 40],     &[40]),
        ("a clock that was off", Some(2), Some(15), &[20, 30, 40, 900],    &[30, 40, 900]),
    ];
    for (story, count, age, taken, expected) in scenarios {
        let retention = Retention { count, max_age: age.map(|minutes| Span::from_secs(60 * minutes)) };
        let cutoff = cutoff(retention, minute(40), &Vec::from_iter(taken.iter().copied().map(minute)));
        let kept = Vec::from_iter(taken.iter().copied().filter(|at| Some(minute(*at)) >= cutoff));
        assert_eq!(kept, expected, "{story}");
    }
}

#[test]
fn retention_never_reaches_the_newest() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let taken: Vec<_> = (0..rng.usize(..8)).map(|_| minute(rng.i64(0..20))).collect();
        let max_age = rng.bool().then(|| Span::from_secs(rng.u64(..) >> rng.u32(..64)));
        let (retention, newest) =
            (Retention { count: rng.bool().then(|| rng.u32(..4)), max_age }, minute(rng.i64(0..20)));
        assert!(cutoff(retention, newest, &taken) <= Some(newest), "{retention:?} {taken:?} {newest}");
    }
}

#[test]
fn a_timetable_follows_its_zone_through_the_changes_of_the_clocks() {
    #[rustfmt::skip]
    let scenarios = [
        ("0 */6 * * *",    "UTC",           "2026-01-01T06:00:00Z", "2026-01-01T12:00:00Z"),
        ("5/20 * * * *",   "UTC",           "2026-01-01T06:05:00Z", "2026-01-01T06:25:00Z"),
        ("*/10 * * * * *", "UTC",           "2026-01-01T06:00:01Z", "2026-01-01T06:00:10Z"),
        ("0 0 * * SUN",    "UTC",           "2026-01-01T06:00:00Z", "2026-01-04T00:00:00Z"),
        ("@daily",         "Asia/Kolkata",  "2026-01-01T00:00:00Z", "2026-01-01T18:30:00Z"),
        // 02:30 is skipped in March, and comes twice in October.
        ("30 2 * * *",     "Europe/Berlin", "2026-03-28T01:30:00Z", "2026-03-29T01:00:00Z"),
        ("30 2 * * *",     "Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"),
    ];
    for (schedule, zone, after, expected) in scenarios {
        assert_eq!(Timetable::new(schedule, zone).unwrap().next_after(at(after)), Some(at(expected)), "{schedule}");
    }
}

#[test]
fn any_expression_is_refused_by_name_or_falls_due_once_and_in_order() {
    let mut rng = fastrand::Rng::with_seed(1);
    let fields = ["*", "*", "*", "*", "1", "2", "*/5", "1-3", "2,4", "0", "61", "*/0", "L", "-", "é"];
    let mut read = 0;
    for _ in 0..2000 {
        let schedule = Vec::from_iter((0..rng.usize(5..=6)).map(|_| rng.choice(fields).unwrap())).join(" ");
        let timetable = match Timetable::new(&schedule, rng.choice(["UTC", "Europe/Berlin", "Pacific/Apia"]).unwrap()) {
            Ok(timetable) => timetable,
            Err(hold) => {
                assert!(hold.message.starts_with("spec.schedule"));
                continue;
            }
        };
        let since = at("2026-10-24T20:00:00Z") + SignedDuration::from_millis(rng.i64(0..40_000_000));
        let now = since + SignedDuration::from_millis(rng.i64(0..400_000_000));
        if let Some(due) = timetable.due(since, now) {
            assert!(since < due && due <= now && timetable.due(due, now).is_none(), "{schedule} {since} {now}");
            read += 1;
        }
    }
    assert!(read > 20, "{read}");
}

fn hourly(edit: impl FnOnce(&mut EtcdSnapshotScheduleSpec)) -> EtcdSnapshotScheduleSpec {
    let spec = json!({"clusterName": "demo", "schedule": "@hourly", "location": {}});
    let mut spec = serde_json::from_value(spec).unwrap();
    edit(&mut spec);
    spec
}

fn run(created: i64, phase: api::SnapshotPhase) -> Run {
    Run {
        name: created.to_string(),
        created_at: minute(created),
        phase,
        trouble: (phase == Failed).then(|| Hold::new(Reason::BucketNotFound, "")),
        taken_at: (phase == Succeeded).then(|| minute(created)),
        pruned_before: None,
        is_current: true,
        is_in_place: true,
        is_for_upgrade: false,
    }
}

/// The hour 60 has been served.
fn says(spec: &EtcdSnapshotScheduleSpec, now: i64, cluster: Cluster, runs: &[Run]) -> String {
    let plan = schedule::next(&Situation { now: minute(now), spec, since: minute(60), cluster, runs });
    let take = plan.take.map(|occasion| match occasion {
        Occasion::Due(at) => format!("take {}", at.as_second() / 60),
        Occasion::Upgrade => "take for the upgrade".into(),
    });
    let deletions = plan.delete.iter().map(|name| format!("delete {name}"));
    Vec::from_iter(take.into_iter().chain(deletions).chain([plan.ready.reason.to_string()])).join(", ")
}

#[test]
fn a_schedule_takes_one_snapshot_at_a_time_and_says_how_the_latest_went() {
    let stuck = Run { trouble: Some(Hold::new(Reason::JobStuck, "")), ..run(60, Pending) };
    let pruning = Run { pruned_before: Some(minute(30)), ..run(60, Succeeded) };
    let elsewhere = Run { is_in_place: false, ..run(10, Succeeded) };
    #[rustfmt::skip]
    let scenarios = [
        ("not due",                 119, vec![run(60, Succeeded)],                     "Scheduled"),
        ("due",                     120, vec![run(60, Succeeded)],                     "take 120, Scheduled"),
        ("many were missed",        610, vec![run(60, Succeeded)],                     "take 600, Scheduled"),
        ("the last still runs",     120, vec![run(60, Running)],                       "Scheduled"),
        ("the last failed",         120, vec![run(60, Failed)],                        "take 120, BucketNotFound"),
        ("and the next runs",       61,  vec![run(0, Failed), run(60, Running)],       "BucketNotFound"),
        ("and the next succeeded",  61,  vec![run(0, Failed), run(60, Succeeded)],     "Scheduled"),
        ("the last is stuck",       120, vec![stuck.clone()],                          "JobStuck"),
        ("on options since mended", 120, vec![Run { is_current: false, ..stuck }],     "take 120, delete 60, JobStuck"),
        ("failures pile up",        61,  (1..=4).map(|at| run(at, Failed)).collect(),  "delete 1, BucketNotFound"),
        ("retention has run",       61,  vec![elsewhere, run(20, Succeeded), run(30, Succeeded), pruning], "delete 20, Scheduled"),
    ];
    for (story, now, runs, expected) in scenarios {
        assert_eq!(says(&hourly(|_| {}), now, Cluster::Running, &runs), expected, "{story}");
    }
}

#[test]
fn a_schedule_that_cannot_run_says_why() {
    #[rustfmt::skip]
    let scenarios = [
        (hourly(|it| it.suspend = true),                  Cluster::Running, "Suspended"),
        (hourly(|it| it.schedule = "61 * * * *".into()),  Cluster::Running, "InvalidSpec"),
        (hourly(|it| it.schedule = "0 0 30 2 *".into()),  Cluster::Running, "InvalidSpec"),
        (hourly(|it| it.time_zone = "Berlin".into()),     Cluster::Running, "InvalidSpec"),
        (hourly(|_| {}),                                  Cluster::Missing, "ClusterNotFound"),
        (hourly(|_| {}),                                  Cluster::Parked,  "Parked"),
    ];
    for (spec, cluster, expected) in scenarios {
        assert_eq!(says(&spec, 120, cluster, &[]), expected, "{spec:?}");
    }
}

#[test]
fn a_waiting_upgrade_gets_a_snapshot_and_another_after_a_failure() {
    let failed = Run { is_for_upgrade: true, ..run(70, Failed) };
    #[rustfmt::skip]
    let scenarios = [
        ("it waits",          hourly(|_| {}),                         70, vec![run(69, Succeeded)], true),
        ("it was opted out",  hourly(|it| it.before_upgrade = false), 70, vec![],                   false),
        ("suspended",         hourly(|it| it.suspend = true),         70, vec![],                   false),
        ("one is under way",  hourly(|_| {}),                         70, vec![run(60, Running)],   false),
        ("one just failed",   hourly(|_| {}),                         71, vec![failed.clone()],     false),
        ("a while ago",       hourly(|_| {}),                         72, vec![failed.clone()],     true),
        ("it has been fixed", hourly(|_| {}),                         71, vec![Run { is_current: false, ..failed }], true),
    ];
    for (story, spec, now, runs, expected) in scenarios {
        assert_eq!(says(&spec, now, Cluster::AwaitingSnapshot, &runs).contains("for the upgrade"), expected, "{story}");
    }
}
