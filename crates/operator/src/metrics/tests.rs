use std::{collections::BTreeSet, fmt, time::Duration};

use api::{HealAction, Reason};
use jiff::Timestamp;
use plan::{HealEntry, Hold};
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder};
use serde_json::{Value, json};

use super::{
    clusters::{self, Reading},
    tally::{Figures, Voters},
    *,
};
use crate::kubernetes::Failure;

const NOON: &str = "2030-01-01T12:00:00Z";
const NOON_SECONDS: i64 = 1_893_499_200;

/// A promise to every dashboard and alert. Lines may be added, and never changed.
const NAMES: [&str; 28] = [
    "etcd_operator_api_requests_total counter resource verb",
    "etcd_operator_build_info gauge version",
    "etcd_operator_certificate_expiration_timestamp_seconds gauge certificate etcd_cluster namespace",
    "etcd_operator_certificate_renewal_timestamp_seconds gauge certificate etcd_cluster namespace",
    "etcd_operator_cluster_condition gauge condition etcd_cluster namespace reason status",
    "etcd_operator_cluster_desired_voters gauge etcd_cluster namespace",
    "etcd_operator_cluster_fault_tolerance gauge etcd_cluster namespace",
    "etcd_operator_cluster_heals_total counter etcd_cluster namespace",
    "etcd_operator_cluster_healthy_voters gauge etcd_cluster namespace",
    "etcd_operator_cluster_last_backup_timestamp_seconds gauge etcd_cluster namespace",
    "etcd_operator_cluster_last_heal_timestamp_seconds gauge cause etcd_cluster namespace",
    "etcd_operator_cluster_voters gauge etcd_cluster namespace",
    "etcd_operator_gate_refusals_total counter reason",
    "etcd_operator_heal_duration_seconds histogram cause le",
    "etcd_operator_heal_slot_clusters gauge state",
    "etcd_operator_heals_total counter action cause",
    "etcd_operator_leader gauge",
    "etcd_operator_member_waiting gauge etcd_cluster member namespace reason",
    "etcd_operator_reconcile_duration_seconds histogram controller le",
    "etcd_operator_reconciles_total counter controller result",
    "etcd_operator_schedule_condition gauge condition etcd_cluster namespace reason schedule status",
    "etcd_operator_schedule_due_timestamp_seconds gauge etcd_cluster namespace schedule",
    "etcd_operator_tasks gauge",
    "process_cpu_seconds_total counter",
    "process_open_fds gauge",
    "process_resident_memory_bytes gauge",
    "process_start_time_seconds gauge",
    "process_threads gauge",
];

/// Stands in for the caches.
struct Fixed(Vec<Reading>);

impl fmt::Debug for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Fixed")
    }
}

impl Collector for Fixed {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        clusters::encode_heal_slots((1, 2), &mut encoder)?;
        clusters::encode(&self.0, &mut encoder)
    }
}

fn condition(type_: &str, status: &str, reason: &str) -> Value {
    json!({"type": type_, "status": status, "reason": reason, "message": "", "lastTransitionTime": NOON})
}

/// The cluster shop/demo, with something for every series, after `edit` of its objects.
fn reading(edit: impl FnOnce(&mut Value)) -> Reading {
    let backup = json!({"name": "a", "takenAt": NOON, "revision": 1, "location": "pvc://a"});
    let heal = |at: &str| json!({"member": "demo-0", "cause": "DataLost", "action": "Replace", "startedAt": at});
    let mut all = json!({
        "cluster": {
            "metadata": {"name": "demo", "namespace": "shop"},
            "spec": {"replicas": 5},
            "status": {
                "conditions": [condition("Available", "True", "QuorumAvailable")],
                "heals": [heal("2029-01-01T00:00:00Z"), heal(NOON)],
                "lastBackup": backup,
                "tls": {"certificates": [{"name": "peer", "expiresAt": NOON}]},
            },
        },
        "member": {
            "metadata": {"name": "demo-1"},
            "spec": {"clusterName": "demo"},
            "status": {"conditions": [condition("Waiting", "True", "WouldLoseQuorum")]},
        },
        "schedule": {
            "metadata": {"name": "hourly", "creationTimestamp": "2030-01-01T09:30:00Z"},
            "spec": {"clusterName": "demo", "schedule": "@hourly", "location": {"pvc": {"claimName": "a"}}},
            "status": {
                "conditions": [condition("Ready", "False", "StorageFull")],
                "lastBackup": backup,
                "nextScheduleTime": "2030-01-02T00:00:00Z",
            },
        },
    });
    edit(&mut all);
    Reading {
        cluster: Arc::new(serde_json::from_value(all["cluster"].take()).unwrap()),
        members: vec![Arc::new(serde_json::from_value(all["member"].take()).unwrap())],
        schedules: vec![Arc::new(serde_json::from_value(all["schedule"].take()).unwrap())],
        figures: Figures {
            voters: Some(Voters { all: 5, healthy: 4 }),
            heals: 2,
            renewals: vec![("peer".into(), NOON.parse().unwrap())],
        },
    }
}

fn serving(reading: Reading) -> Metrics {
    let mut metrics = Metrics::default();
    metrics.registry.register_collector(Box::new(Fixed(vec![reading])));
    metrics
}

/// The values of the series that have this name, and all of these labels.
fn values(metrics: &Metrics, name: &str, labels: &[&str]) -> Vec<f64> {
    let (text, start) = (metrics.text().unwrap(), format!("etcd_operator_{name}{{"));
    let lines = text.lines().filter(|line| line.starts_with(&start) && labels.iter().all(|it| line.contains(it)));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn names_types_and_labels_are_as_promised() {
    let metrics = serving(reading(|_| ()));
    metrics.totals.add_controller("cluster");
    metrics.totals.requested(&hyper::Request::new(()));
    let text = metrics.text().unwrap();
    let families = text.split("# TYPE ").skip(1).map(|family| {
        let mut lines = family.lines();
        let name_and_type = lines.next().unwrap();
        let pairs = lines.take_while(|line| !line.starts_with('#')).flat_map(|line| line.split(['{', ',']).skip(1));
        let labels: BTreeSet<_> = pairs.map(|pair| pair.split('=').next().unwrap()).collect();
        Vec::from_iter([name_and_type].into_iter().chain(labels)).join(" ")
    });
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(families)), NAMES);
}

#[test]
fn the_docs_name_every_metric_and_the_alerts_and_the_dashboard_use_no_other() {
    let read = |path: &str| std::fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let names = NAMES.map(|line| line.split(' ').next().unwrap());
    let docs = read("docs/monitoring.md");
    for name in names {
        assert!(docs.contains(&format!("`{name}`")), "docs/monitoring.md lacks {name}");
    }
    for file in ["alerts.yaml", "alerts.test.yaml", "dashboard.json"] {
        let text = read(&format!("deploy/monitoring/{file}"));
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        for word in words.filter(|word| word.starts_with("etcd_operator_") && !word.starts_with("etcd_operator_rs_")) {
            let family = ["_bucket", "_sum", "_count"].iter().find_map(|it| word.strip_suffix(it)).unwrap_or(word);
            assert!(names.contains(&family), "{file} uses {word}, which the operator does not serve");
        }
    }
}

#[test]
fn a_standby_serves_nothing_of_any_cluster() {
    let text = Metrics::default().text().unwrap();
    assert!(text.contains("\netcd_operator_leader 0\n") && !text.contains("etcd_cluster"), "{text}");
}

#[test]
fn a_clusters_series_say_what_is_known_and_no_more() {
    const DUE: &str = "schedule_due_timestamp_seconds";
    let (noon, hour) = (NOON_SECONDS as f64, 3600.0);
    #[rustfmt::skip]
    let scenarios = [
        ("four of five",        "",                                    json!(null),      "cluster_fault_tolerance",   Some(1.0)),
        ("it cannot be seen",   "/cluster/status/conditions/0/status", json!("Unknown"), "cluster_fault_tolerance",   None),
        ("one cause, twice",    "",                                    json!(null),      "cluster_last_heal_timestamp_seconds", Some(noon)),
        ("a backup",            "",                                    json!(null),      "cluster_last_backup_timestamp_seconds", Some(noon)),
        ("none yet",            "/cluster/status/lastBackup",          json!(null),      "cluster_last_backup_timestamp_seconds", None),
        ("no step is held",     "/member/status/conditions/0/status",  json!("False"),   "member_waiting",            None),
        ("failing since noon",  "",                                    json!(null),      DUE,                         Some(noon + hour)),
        ("it never succeeded",  "/schedule/status/lastBackup",         json!(null),      DUE,                         Some(noon - 2.0 * hour)),
        ("suspended",           "/schedule/status/nextScheduleTime",   json!(null),      DUE,                         Some(noon + hour)),
        ("no timetable",        "/schedule/spec/schedule",             json!("often"),   DUE,                         None),
        ("parked",              "/cluster/spec/replicas",              json!(0),         DUE,                         None),
    ];
    for (story, path, value, name, expected) in scenarios {
        let metrics = serving(reading(|all| {
            if !path.is_empty() {
                *all.pointer_mut(path).unwrap() = value;
            }
        }));
        let found = values(&metrics, name, &[r#"namespace="shop",etcd_cluster="demo""#]);
        assert_eq!(found, Vec::from_iter(expected), "{story}");
    }
}

#[test]
fn fault_tolerance_is_the_healthy_voters_beyond_a_majority() {
    for (all, healthy, expected) in
        [(1, 1, 0), (2, 2, 0), (3, 3, 1), (3, 2, 0), (3, 0, 0), (4, 4, 1), (4, 3, 0), (5, 5, 2)]
    {
        assert_eq!(Voters { all, healthy }.to_spare(), expected, "{healthy} of {all}");
    }
}

#[test]
fn a_heal_is_counted_once_as_it_begins_and_timed_once_as_it_ends() {
    let at = |seconds: i64| Timestamp::from_second(seconds).unwrap();
    let heal = |member: &str, began: i64, ended: Option<i64>| HealEntry {
        member: member.into(),
        cause: Reason::DataCorrupt,
        action: HealAction::Replace,
        started_at: at(began),
        finished_at: ended.map(at),
        proven: false,
        next_serial: 3,
        streak: 0,
        generation: 1,
        log: String::new(),
    };
    let metrics = Metrics::default();
    let figures = || {
        let of = |name, action| values(&metrics, name, &["DataCorrupt", action]);
        [of("heals_total", "Replace"), of("heal_duration_seconds_count", ""), of("heal_duration_seconds_sum", "")]
            .concat()
    };
    assert_eq!(figures(), [0.0; 3]);
    let histories = [
        (vec![heal("demo-0", 10, None)], [1.0, 0.0, 0.0]),
        (vec![heal("demo-0", 10, None)], [1.0, 0.0, 0.0]),
        (vec![heal("demo-0", 10, Some(17))], [1.0, 1.0, 7.0]),
        (vec![heal("demo-0", 10, Some(17)), heal("demo-0", 30, None)], [2.0, 1.0, 7.0]),
        // The oldest has left the history.
        (vec![heal("demo-0", 30, Some(33))], [2.0, 2.0, 10.0]),
    ];
    let (mut before, mut begun) = (Vec::new(), 0);
    for (after, expected) in histories {
        begun += metrics.totals.follow_heals(&before, &after);
        assert_eq!(figures(), expected, "{after:?}");
        before = after;
    }
    assert_eq!(begun, 2);
}

#[test]
fn a_refusal_is_counted_once_however_long_it_stands() {
    use Reason::*;
    let held = |reason| Decision { step: None, hold: Some(Hold::new(reason, "")) };
    let step = Decision { step: Some(Step::CancelDowngrade), hold: None };
    let tally = Tally::default();
    #[rustfmt::skip]
    let passes = [
        ("refused",               Some("demo-0"), held(WouldLoseQuorum), Some(WouldLoseQuorum)),
        ("and again",             Some("demo-0"), held(WouldLoseQuorum), None),
        ("so is another member",  Some("demo-1"), held(WouldLoseQuorum), Some(WouldLoseQuorum)),
        ("the cluster rests",     None,           Decision::default(),   None),
        ("an earlier rule acts",  Some("demo-0"), step,                  None),
        ("still refused",         Some("demo-0"), held(WouldLoseQuorum), None),
        ("for another reason",    Some("demo-0"), held(QuorumLost),      Some(QuorumLost)),
        ("a timer is no refusal", Some("demo-0"), held(AwaitingTimeout), None),
        ("refused anew",          Some("demo-0"), held(QuorumLost),      Some(QuorumLost)),
    ];
    for (story, member, decision, expected) in passes {
        assert_eq!(tally.new_refusal(member, &decision), expected, "{story}");
    }
}

#[test]
fn a_lost_race_is_not_an_error() {
    let metrics = Metrics::default();
    for outcome in [Ok(()), Err(Failure::Stale), Err(Failure::Stale), Err(anyhow::anyhow!("no answer").into())] {
        metrics.totals.reconciled("member", &outcome, Duration::ZERO);
    }
    let counts = ["\"ok\"", "\"stale\"", "\"error\""].map(|result| values(&metrics, "reconciles_total", &[result]));
    assert_eq!(counts.concat(), [1.0, 2.0, 1.0]);
}
