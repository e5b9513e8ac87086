//! What in a status is worth a finding.

use std::time::Duration;

use api::{Reason, TlsMode, condition::*};
use plan::maintenance::NEARLY_FULL_PERCENT;

use super::{Finding, Remedies, Severity, Severity::*};
use crate::{
    look::Operator,
    output::{roughly, size},
    status::{Cause, Member},
};

const EXPIRES_SOON: Duration = Duration::from_secs(7 * 86_400);

pub(super) fn all(remedies: &Remedies) -> Vec<Finding> {
    let members = || remedies.status.members.iter();
    let mut of_members: Vec<_> = members().filter_map(|it| member(remedies, it)).collect();
    of_members.extend(foreign_members(remedies));
    of_members.extend(alarms(remedies));
    if remedies.status.alarms.iter().flatten().all(|alarm| alarm.type_ != "NOSPACE") {
        of_members.extend(members().filter_map(|it| space(remedies, it)));
    }
    let mut findings = Vec::from_iter(operator(remedies));
    findings.extend(conditions(remedies, &of_members));
    findings.extend(of_members);
    findings.extend(certificates(remedies));
    findings.extend(tolerance(remedies));
    findings.extend(source(remedies));
    findings.sort_by_key(|finding| finding.severity);
    findings
}

fn known(cause: &Cause) -> Option<Reason> {
    Reason::ALL.iter().copied().find(|reason| reason.as_str() == cause.reason)
}

fn runbook(cause: &Cause) -> Option<String> {
    Some(format!("docs/operations.md#{}", known(cause)?.runbook()?))
}

fn finding(severity: Severity, member: Option<&str>, reason: &str, message: String, next: Vec<String>) -> Finding {
    let cause = Cause { reason: reason.into(), message };
    Finding { severity, member: member.map(String::from), runbook: runbook(&cause), cause, waiting: None, next }
}

fn operator(remedies: &Remedies) -> Option<Finding> {
    let status = remedies.status;
    let (severity, reason, message) = if status.operator == Operator::Down {
        (Problem, "OperatorDown", "no operator holds the Lease, so nothing is healed, rolled or renewed")
    } else if status.conditions.is_empty() {
        (Problem, "HealthUnknown", "etcd could not be asked, and the operator has reported nothing")
    } else if status.suspended {
        let (message, next) =
            ("spec.suspend is true, so nothing is healed".into(), remedies.of(Reason::Suspended, None));
        return Some(finding(Note, None, Reason::Suspended.as_str(), message, next));
    } else {
        return None;
    };
    let runbook = (status.operator == Operator::Down).then(|| "docs/operations.md#operatordown".into());
    Some(Finding { runbook, ..finding(severity, None, reason, message.into(), remedies.operator()) })
}

/// Each reason is told once, and by its member if it has one.
fn conditions(remedies: &Remedies, of_members: &[Finding]) -> Vec<Finding> {
    let mut findings = Vec::<Finding>::new();
    for condition in &remedies.status.conditions {
        let (cause, is_true) = (&condition.cause, condition.status == "True");
        let severity = match (condition.type_.as_str(), known(cause)) {
            (_, Some(Reason::Healthy | Reason::Suspended)) => continue,
            (DEGRADED, Some(Reason::Defragmenting)) => Note,
            (DEGRADED, _) if is_true => Problem,
            (AVAILABLE, Some(Reason::Forming | Reason::Starting | Reason::Parked | Reason::MovingIn)) => Note,
            (AVAILABLE, _) if !is_true => Problem,
            (WITHIN_QUOTA, Some(Reason::QuotaNearlyFull)) => Problem,
            // Degraded has the same to say of an alarm.
            (WITHIN_QUOTA, _) => continue,
            (PROGRESSING, Some(Reason::BrakesUnreadable)) => Problem,
            (PROGRESSING, _) => Note,
            (READY | DEGRADED, _) => continue,
            _ if is_true => continue,
            _ => Note,
        };
        let tells_it = |it: &Finding| {
            let mut causes = it.waiting.iter().filter(|_| condition.type_ != AVAILABLE).chain([&it.cause]);
            it.severity <= severity && causes.any(|told| told.reason == cause.reason)
        };
        if !findings.iter().chain(of_members).any(tells_it) {
            let next = known(cause).map_or_else(|| vec![remedies.describe(None)], |reason| remedies.of(reason, None));
            findings.push(finding(severity, None, &cause.reason, cause.message.clone(), next));
        }
    }
    findings
}

fn member(remedies: &Remedies, member: &Member) -> Option<Finding> {
    use Reason::*;
    let is_clusters = |cause: &Cause| match known(cause) {
        Some(QuorumLost | Parked | Forming) => true,
        reason => reason == Some(Suspended) && !member.suspended,
    };
    let is_own_fault = !member.ready && !is_clusters(&member.state);
    let (cause, waiting) = match &member.waiting {
        waiting if is_own_fault => (&member.state, waiting.as_ref().filter(|it| **it != member.state)),
        waiting => (waiting.as_ref().filter(|it| !is_clusters(it))?, None),
    };
    let is_passing =
        matches!(known(cause), Some(Starting | WaitingToJoin | CatchingUp | Leaving | Restarting | Defragmenting));
    let is_stuck = |hold: &Cause| match known(hold) {
        // Every successor of a dead voter waits so for a moment, and that voter has a finding of its own.
        Some(VoterUnhealthy) => false,
        Some(MemoryCannotStop) => true,
        _ => runbook(hold).is_some(),
    };
    let is_problem = (is_own_fault && !is_passing) || member.waiting.as_ref().is_some_and(is_stuck);
    let reasons = [cause].into_iter().chain(waiting).filter_map(known);
    let mut next = Vec::new();
    for command in reasons.flat_map(|reason| remedies.of(reason, Some(member))) {
        if !next.contains(&command) {
            next.push(command);
        }
    }
    if next.is_empty() && is_problem {
        next.push(remedies.describe(Some(member)));
    }
    Some(Finding {
        severity: if is_problem { Problem } else { Note },
        member: Some(member.name.clone()),
        cause: cause.clone(),
        waiting: waiting.cloned(),
        next,
        runbook: runbook(cause).or(waiting.and_then(runbook)),
    })
}

/// While the membership cannot be read none has a role, or counts as healthy, and the conditions say why.
fn foreign_members(remedies: &Remedies) -> Vec<Finding> {
    let ailing = remedies.status.foreign_members.iter().filter(|it| !it.healthy && it.role.is_some()).map(|member| {
        let message = "this member of the source does not answer as a healthy voter, and the operator never heals it";
        finding(
            Problem,
            Some(&member.name),
            Reason::SourceUnhealthy.as_str(),
            message.into(),
            vec![remedies.describe(None)],
        )
    });
    ailing.collect()
}

/// It gives no command: clients must have left the source's members before those retire.
fn source(remedies: &Remedies) -> Option<Finding> {
    let status = remedies.status;
    let is_ready = status.conditions.iter().any(|it| it.type_ == READY && it.status == "True");
    let names = Vec::from_iter(status.foreign_members.iter().map(|it| it.name.as_str())).join(", ");
    let message = format!("still in etcd: {names}. Switch the clients over, then set spec.bootstrap.join.retireSource");
    let found = finding(Note, None, "SourceNotRetired", message, Vec::new());
    (is_ready && !names.is_empty())
        .then(|| Finding { runbook: Some("docs/migration.md#switch-the-clients".into()), ..found })
}

/// With what the operator is doing about each, or why it cannot.
fn alarms(remedies: &Remedies) -> Vec<Finding> {
    use Reason::*;
    let degraded = remedies.status.conditions.iter().rfind(|it| it.type_ == DEGRADED).map(|it| &it.cause);
    let alarms = remedies.status.alarms.iter().flatten().map(|alarm| {
        let member = remedies.status.members.iter().find(|it| Some(&it.name) == alarm.member.as_ref());
        // etcd may blame a sound member for CORRUPT, so no command here replaces one, or disarms that.
        let (reason, obstacles, remedy): (_, &[Reason], _) = match alarm.type_.as_str() {
            "NOSPACE" => {
                (NoSpaceAlarm.as_str(), &[QuotaTooSmall, NoRoomToDefragment], member.map(|it| remedies.make_room(it)))
            }
            "CORRUPT" => (CorruptAlarm.as_str(), &[NoHashMajority], None),
            _ => ("Alarm", &[], Some(remedies.ctl("alarm disarm"))),
        };
        let message = match degraded.filter(|cause| cause.reason == reason) {
            Some(cause) => cause.message.clone(),
            None => format!("etcd has raised {}, and refuses writes until that is disarmed", alarm.type_),
        };
        let waiting = degraded.filter(|cause| known(cause).is_some_and(|it| obstacles.contains(&it)));
        let next = remedy.into_iter().chain([remedies.describe(None)]).collect();
        let found = finding(Problem, alarm.member.as_deref(), reason, message, next);
        Finding { runbook: waiting.and_then(runbook).or(found.runbook.clone()), waiting: waiting.cloned(), ..found }
    });
    alarms.collect()
}

fn space(remedies: &Remedies, member: &Member) -> Option<Finding> {
    let percent = member.fullness().filter(|percent| *percent >= NEARLY_FULL_PERCENT)?;
    let message = format!("its database takes {percent}% of the quota of {}", size(member.quota_bytes?));
    Some(finding(
        Problem,
        Some(&member.name),
        Reason::QuotaNearlyFull.as_str(),
        message,
        vec![remedies.make_room(member)],
    ))
}

fn certificates(remedies: &Remedies) -> Vec<Finding> {
    let status = remedies.status;
    let findings = status.certificates.iter().filter_map(|certificate| {
        let is_renewed = certificate.mode != TlsMode::Provided && status.operator != Operator::Down;
        let (reason, when) = match Duration::try_from(certificate.expires_at.duration_since(status.observed_at)) {
            Err(_) => ("CertificateExpired", format!("expired at {}", certificate.expires_at)),
            Ok(left) if left < EXPIRES_SOON && !is_renewed => {
                ("CertificateExpiring", format!("expires in {}, and nothing renews it", roughly(left)))
            }
            Ok(_) => return None,
        };
        let message = format!("the {} certificate {when}", certificate.name);
        let found = finding(Problem, None, reason, message, vec![remedies.describe(None)]);
        Some(Finding { runbook: Some("docs/operations.md#certificateexpiring".into()), ..found })
    });
    findings.collect()
}

fn tolerance(remedies: &Remedies) -> Option<Finding> {
    let status = remedies.status;
    let next = Vec::from_iter((status.replicas < 3).then(|| remedies.scale()));
    let message = "one more failure would cost it its quorum".into();
    (status.quorum == Some(true) && status.failure_tolerance == Some(0))
        .then(|| finding(Note, None, "NoFaultTolerance", message, next))
}
