use api::{Reason, condition::*};
use serde_json::{Value, json};

use super::{gather::choose, *};
use crate::output::{Format, plain};

pub fn cause(reason: Reason, message: &str) -> Cause {
    Cause { reason: reason.to_string(), message: message.into() }
}

pub fn condition(type_: &str, status: &str, reason: Reason) -> Condition {
    Condition { type_: type_.into(), status: status.into(), cause: cause(reason, "") }
}

pub fn healthy() -> Status {
    let member = |serial: u32| Member {
        name: format!("demo-{serial}"),
        member_id: Some(format!("a{serial}")),
        phase: Some(Phase::Voter),
        role: Some(if serial == 0 { Role::Leader } else { Role::Follower }),
        ready: true,
        state: cause(Reason::Healthy, ""),
        waiting: None,
        suspended: false,
        version: Some("3.6.14".into()),
        node: Some(format!("node-{serial}")),
        zone: None,
        medium: Some(Medium::Pvc),
        restarts: 0,
        applied_index: Some(100),
        lag: Some(0),
        db_size_bytes: Some(512 << 20),
        db_in_use_bytes: Some(256 << 20),
        quota_bytes: Some(2 << 30),
    };
    let expires_at = "2030-03-01T00:00:00Z".parse().unwrap();
    Status {
        namespace: "shop".into(),
        cluster: "demo".into(),
        observed_at: "2030-01-01T00:00:00Z".parse().unwrap(),
        live: true,
        operator: Operator::Running,
        class_name: None,
        cluster_id: Some("c1".into()),
        endpoint: Some("https://demo.shop.svc:2379".into()),
        auth_enabled: false,
        suspended: false,
        replicas: 3,
        quorum: Some(true),
        voters: 3,
        healthy_voters: Some(3),
        failure_tolerance: Some(1),
        leader: Some("demo-0".into()),
        conditions: vec![condition(READY, "True", Reason::Healthy)],
        members: (0..3).map(member).collect(),
        foreign_members: Vec::new(),
        alarms: Some(Vec::new()),
        certificates: vec![Certificate { name: "server".into(), mode: TlsMode::Managed, expires_at }],
        last_backup: None,
        warnings: Vec::new(),
    }
}

pub fn foreign(serial: u32, healthy: bool) -> Foreign {
    Foreign {
        name: format!("old-{serial}"),
        member_id: format!("f{serial}"),
        role: Some(Role::Follower),
        healthy,
        version: healthy.then(|| "3.6.14".into()),
        peer_urls: vec![format!("http://old-{serial}.old-headless:2380")],
    }
}

/// Scripts rely on these names and types. Add to them, and change none.
#[test]
fn the_document_is_a_contract() {
    let mut status = healthy();
    status.members.truncate(1);
    status.foreign_members.push(foreign(0, false));
    status.members[0].waiting = Some(cause(Reason::AwaitingTurn, "why"));
    status.alarms =
        Some(vec![Alarm { type_: "NOSPACE".into(), member_id: "a0".into(), member: Some("demo-0".into()) }]);
    let member = json!({
        "name": "demo-0", "memberID": "a0", "phase": "Voter", "role": "Leader", "ready": true, "reason": "Healthy",
        "message": "", "waiting": {"reason": "AwaitingTurn", "message": "why"}, "suspended": false, "version": "3.6.14",
        "node": "node-0", "zone": null, "medium": "PVC", "restarts": 0, "appliedIndex": 100, "lag": 0,
        "dbSizeBytes": 536_870_912, "dbInUseBytes": 268_435_456, "quotaBytes": 2_147_483_648_u64,
    });
    let expected = json!({
        "apiVersion": "kubectl.etcd-operator.rs/v1", "kind": "Status", "namespace": "shop", "cluster": "demo",
        "observedAt": "2030-01-01T00:00:00Z", "live": true, "operator": "Running", "clusterID": "c1",
        "endpoint": "https://demo.shop.svc:2379", "authEnabled": false, "suspended": false, "replicas": 3,
        "quorum": true, "voters": 3, "healthyVoters": 3, "failureTolerance": 1, "leader": "demo-0",
        "conditions": [{"type": "Ready", "status": "True", "reason": "Healthy", "message": ""}],
        "members": [member], "className": null,
        "foreignMembers": [{
            "name": "old-0", "memberID": "f0", "role": "Follower", "healthy": false, "version": null,
            "peerURLs": ["http://old-0.old-headless:2380"],
        }],
        "alarms": [{"type": "NOSPACE", "memberID": "a0", "member": "demo-0"}],
        "certificates": [{"name": "server", "mode": "Managed", "expiresAt": "2030-03-01T00:00:00Z"}],
        "lastBackup": null, "warnings": [],
    });
    assert_eq!(serde_json::from_str::<Value>(&status.render(Some(Format::Json)).unwrap()).unwrap(), expected);
    assert_eq!(serde_saphyr::from_str::<Value>(&status.render(Some(Format::Yaml)).unwrap()).unwrap(), expected);
}

#[test]
fn the_manual_shows_the_text_as_it_is() {
    let text = plain(&healthy().text());
    assert!(include_str!("../../../../docs/plugin.md").contains(&text), "docs/plugin.md lacks:\n{text}");
}

#[test]
fn the_guide_shows_foreign_members_as_they_are_printed() {
    let text = plain(&Status { foreign_members: vec![foreign(0, true), foreign(1, false)], ..healthy() }.text());
    let table = &text[text.find("FOREIGN MEMBER").unwrap()..];
    assert!(include_str!("../../../../docs/migration.md").contains(table), "docs/migration.md lacks:\n{table}");
}

#[test]
fn the_operator_is_believed_about_trouble_while_it_is_at_work() {
    use Operator::*;
    use Reason::*;
    #[rustfmt::skip]
    let cases = [
        ("it has yet to notice",   READY,     Some(PodLost),    Healthy,            Running, 2, PodLost),
        ("only it can know",       READY,     Some(Healthy),    CertificateInvalid, Running, 2, CertificateInvalid),
        ("its Lease is hidden",    READY,     Some(Healthy),    CertificateInvalid, Unknown, 2, CertificateInvalid),
        ("it is down",             READY,     Some(Healthy),    PodLost,            Down,    2, Healthy),
        ("it speaks of an old spec", READY,   Some(Healthy),    BadFlag,            Running, 1, Healthy),
        ("etcd decides on quorum", AVAILABLE, Some(QuorumLost), QuorumAvailable,    Running, 2, QuorumLost),
        ("we cannot see",          READY,     None,             Healthy,            Down,    1, Healthy),
    ];
    for (story, type_, fresh, reported, operator, generation, expected) in cases {
        let reported = json!({
            "type": type_, "status": "False", "reason": reported, "message": "", "observedGeneration": generation,
            "lastTransitionTime": "2030-01-01T00:00:00Z",
        });
        let (fresh, reported) =
            (fresh.map(|it| condition(type_, "False", it)), serde_json::from_value(reported).unwrap());
        assert_eq!(
            choose(fresh, Some(&reported), operator, Some(2)).unwrap().cause.reason,
            expected.as_str(),
            "{story}"
        );
    }
}
