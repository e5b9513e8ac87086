use api::{Reason, Reason::*, TlsMode, condition::*};
use serde_json::{Value, json};

use super::*;
use crate::{
    look::Operator,
    output::{Format, plain},
    status::{
        Alarm,
        tests::{cause, condition, foreign, healthy},
    },
};

fn diagnose(edit: impl FnOnce(&mut Status)) -> Diagnosis {
    let mut status = healthy();
    edit(&mut status);
    Diagnosis::with(&Remedies { status: &status, server: "", operators: "etcd-operator" })
}

fn ails(status: &mut Status, serial: usize, reason: Reason) {
    (status.members[serial].ready, status.members[serial].state) = (false, cause(reason, "why"));
}

fn paused(status: &mut Status) {
    ails(status, 1, Paused);
    status.members[1].state.message = "spec.paused is true".into();
    status.conditions.push(condition(DEGRADED, "True", Paused));
    status.failure_tolerance = Some(0);
}

fn without_quorum(status: &mut Status) {
    [QuorumLost, NodeLost, OutOfMemory].into_iter().enumerate().for_each(|(serial, it)| ails(status, serial, it));
    status.members[1].waiting = Some(cause(QuorumLost, ""));
    status.conditions = vec![condition(AVAILABLE, "False", QuorumLost), condition(DEGRADED, "True", OutOfMemory)];
    (status.quorum, status.failure_tolerance) = (Some(false), Some(0));
}

fn expiring(status: &mut Status, mode: TlsMode, hours: i64) {
    status.certificates[0].mode = mode;
    status.certificates[0].expires_at = status.observed_at + jiff::SignedDuration::from_hours(hours);
}

fn with_a_dead_source_member(status: &mut Status) {
    status.foreign_members = vec![foreign(0, true), foreign(1, false)];
    status.conditions = vec![condition(READY, "False", SourceUnhealthy), condition(DEGRADED, "True", SourceUnhealthy)];
}

fn alarmed(status: &mut Status) {
    status.alarms =
        Some(vec![Alarm { type_: "NOSPACE".into(), member_id: "a0".into(), member: Some("demo-0".into()) }]);
}

#[test]
fn what_needs_a_person_is_a_problem_and_what_passes_is_a_note() {
    let waits = |reason| move |it: &mut Status| it.members[2].waiting = Some(cause(reason, ""));
    let has = |type_, status, reason| move |it: &mut Status| it.conditions.push(condition(type_, status, reason));
    #[rustfmt::skip]
    let cases = [
        (diagnose(|_| {}),                                      ""),
        (diagnose(paused),                                      "Problem Paused, Note NoFaultTolerance"),
        (diagnose(without_quorum),                              "Problem QuorumLost, Problem NodeLost, Problem OutOfMemory"),
        (diagnose(|it| it.operator = Operator::Down),           "Problem OperatorDown"),
        (diagnose(|it| it.operator = Operator::Unknown),        ""),
        (diagnose(|it| it.conditions.clear()),                  "Problem HealthUnknown"),
        (diagnose(|it| it.suspended = true),                    "Note Suspended"),
        (diagnose(|it| ails(it, 0, Restarting)),                "Note Restarting"),
        (diagnose(|it| ails(it, 0, Defragmenting)),             "Note Defragmenting"),
        (diagnose(waits(AwaitingSuccessor)),                    "Note AwaitingSuccessor"),
        (diagnose(waits(WouldLoseQuorum)),                      "Problem WouldLoseQuorum"),
        (diagnose(has(PROGRESSING, "True", Rolling)),           "Note Rolling"),
        (diagnose(has(AVAILABLE, "False", Parked)),             "Note Parked"),
        (diagnose(has(DEGRADED, "True", CertificateInvalid)),   "Problem CertificateInvalid"),
        (diagnose(has(PROGRESSING, "False", BrakesUnreadable)), "Problem BrakesUnreadable"),
        (diagnose(|it| it.foreign_members = vec![foreign(0, true)]), "Note SourceNotRetired"),
        (diagnose(with_a_dead_source_member),                   "Problem SourceUnhealthy"),
        (diagnose(has(AVAILABLE, "False", MovingIn)),           "Note MovingIn"),
        (diagnose(has(DEGRADED, "True", LoginRefused)),         "Problem LoginRefused"),
        (diagnose(alarmed),                                     "Problem NoSpaceAlarm"),
        (diagnose(|it| it.members[0].quota_bytes = Some(600 << 20)), "Problem QuotaNearlyFull"),
        (diagnose(has(WITHIN_QUOTA, "False", QuotaNearlyFull)), "Problem QuotaNearlyFull"),
        (diagnose(has(WITHIN_QUOTA, "Unknown", SizeUnknown)),   ""),
        (diagnose(has(DEGRADED, "True", NoHashMajority)),       "Problem NoHashMajority"),
        (diagnose(|it| ails(it, 1, DataDiverged)),              "Problem DataDiverged"),
        (diagnose(waits(OutsideMaintenanceWindow)),             "Note OutsideMaintenanceWindow"),
        (diagnose(|it| expiring(it, TlsMode::Managed, 24)),     ""),
        (diagnose(|it| expiring(it, TlsMode::Provided, 24)),    "Problem CertificateExpiring"),
        (diagnose(|it| expiring(it, TlsMode::Managed, -1)),     "Problem CertificateExpired"),
    ];
    for (diagnosis, expected) in cases {
        let found = diagnosis.findings.iter().map(|it| format!("{:?} {}", it.severity, it.cause.reason));
        assert_eq!(found.collect::<Vec<_>>().join(", "), expected);
        assert_eq!(diagnosis.healthy, !expected.contains("Problem"), "{expected}");
    }
}

#[test]
fn an_alarm_is_told_once_with_what_the_operator_says_of_it() {
    let told = |type_: &str, reason| {
        let mut diagnosis = diagnose(|it| {
            it.alarms =
                Some(vec![Alarm { type_: type_.into(), member_id: "a0".into(), member: Some("demo-0".into()) }]);
            it.conditions.push(condition(DEGRADED, "True", reason));
        });
        assert_eq!(diagnosis.findings.len(), 1, "{diagnosis:?}");
        diagnosis.findings.remove(0)
    };
    assert_eq!(told("NOSPACE", NoSpaceAlarm).waiting, None);
    assert_eq!(told("NOSPACE", QuotaTooSmall).waiting.unwrap().reason, "QuotaTooSmall");
    assert_eq!(told("CORRUPT", NoHashMajority).runbook.unwrap(), "docs/operations.md#nohashmajority");
    assert_eq!(told("CORRUPT", CorruptAlarm).next, ["kubectl describe etcdcluster demo -n shop"]);
}

#[test]
fn every_problem_has_a_next_command_and_one_for_this_plugin_parses() {
    use clap::Parser;
    let of_members = Reason::ALL.iter().map(|reason| diagnose(|it| ails(it, 1, *reason)));
    let others = [diagnose(alarmed), diagnose(without_quorum), diagnose(|it| it.operator = Operator::Down)];
    for finding in of_members.chain(others).flat_map(|diagnosis| diagnosis.findings) {
        assert!(finding.severity == Severity::Note || !finding.next.is_empty(), "{finding:?}");
        for command in finding.next.iter().filter(|command| command.starts_with("kubectl etcd ")) {
            assert!(crate::Cli::try_parse_from(command.split(' ').skip(1)).is_ok(), "{command}");
        }
    }
}

/// Scripts rely on these names and types. Add to them, and change none.
#[test]
fn the_document_is_a_contract() {
    let diagnosis = diagnose(|it| {
        ails(it, 1, NodeLost);
        it.members[1].waiting = Some(cause(AwaitingTimeout, "for 5m"));
    });
    let expected = json!({
        "apiVersion": "kubectl.etcd-operator.rs/v1", "kind": "Diagnosis", "namespace": "shop", "cluster": "demo",
        "healthy": false, "warnings": [],
        "findings": [{
            "severity": "Problem", "member": "demo-1", "reason": "NodeLost", "message": "why",
            "waiting": {"reason": "AwaitingTimeout", "message": "for 5m"},
            "next": ["kubectl describe node node-1"], "runbook": "docs/operations.md#nodelost",
        }],
    });
    assert_eq!(serde_json::from_str::<Value>(&diagnosis.render(Some(Format::Json)).unwrap()).unwrap(), expected);
}

#[test]
fn the_manual_shows_the_text_as_it_is() {
    let text = plain(&diagnose(paused).text());
    assert!(include_str!("../../../../docs/plugin.md").contains(&text), "docs/plugin.md lacks:\n{text}");
}
