//! The condition Stalled, by which kstatus, and so Flux and Helm, tell an object that has failed from one on its way.
//!
//! It repeats Ready, and is absent unless it is true.

use api::{Reason, condition};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

const STALLED: &str = "Stalled";

/// Only a person ends these. A tool gives up at the first sight of Stalled, so a reason is left out if another object of
/// the same apply can end it, or if it outlasts the edit that mends it, as a bad flag does until the Pod is replaced.
const DEAD_ENDS: &[Reason] = &[
    Reason::AllDataLost,
    Reason::CannotIssue,
    Reason::CertificateAuthorityMissing,
    Reason::HealingStopped,
    Reason::InvalidSpec,
    Reason::NameTaken,
    Reason::NoHashMajority,
    Reason::NotInRoster,
    Reason::RecordMissing,
    Reason::RecordUnreadable,
    Reason::UnsupportedVersionChange,
];

/// Adds Stalled if the reason for not being ready is a dead end.
pub(super) fn by_reason(before: &[Condition], conditions: Vec<Condition>) -> Vec<Condition> {
    let ready = super::find(&conditions, condition::READY);
    let is_dead_end = ready.is_some_and(|ready| DEAD_ENDS.iter().any(|reason| reason.as_str() == ready.reason));
    add(is_dead_end, before, conditions)
}

/// For an object that runs once. Whatever the reason, it is stalled when it has failed for good, and not before.
pub fn if_failed(has_failed: bool, mut conditions: Vec<Condition>) -> Vec<Condition> {
    conditions.retain(|it| it.type_ != STALLED);
    add(has_failed, &[], conditions)
}

fn add(is_stalled: bool, before: &[Condition], mut conditions: Vec<Condition>) -> Vec<Condition> {
    if is_stalled && let Some(ready) = super::find(&conditions, condition::READY).cloned() {
        let since = super::find(before, STALLED).map(|old| old.last_transition_time.clone());
        conditions.push(Condition {
            type_: STALLED.into(),
            status: "True".into(),
            last_transition_time: since.unwrap_or_else(|| super::time(Timestamp::now())),
            ..ready
        });
    }
    conditions
}

#[cfg(test)]
mod tests {
    use plan::report::Verdict;

    use super::*;
    use crate::conditions::{build, time};

    fn unready(before: &[Condition], reason: Reason) -> Vec<Condition> {
        build(before, Some(1), [(condition::READY, &Verdict::new(false, reason, "why"))])
    }

    fn told(conditions: &[Condition]) -> String {
        conditions.iter().map(|it| format!("{}={}:{}", it.type_, it.status, it.reason)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn it_comes_with_a_dead_end_keeps_its_time_and_goes_again() {
        let mut stalled = unready(&[], Reason::InvalidSpec);
        assert_eq!(told(&stalled), "Ready=False:InvalidSpec Stalled=True:InvalidSpec");
        stalled[1].last_transition_time = time(Timestamp::UNIX_EPOCH);
        assert_eq!(unready(&stalled, Reason::InvalidSpec), stalled);
        assert_eq!(told(&unready(&stalled, Reason::Forming)), "Ready=False:Forming");
    }

    #[test]
    fn what_runs_once_is_stalled_by_its_end_alone() {
        let cases = [
            (true, Reason::JobFailed, "Ready=False:JobFailed Stalled=True:JobFailed"),
            (true, Reason::InvalidSpec, "Ready=False:InvalidSpec Stalled=True:InvalidSpec"),
            (false, Reason::NameTaken, "Ready=False:NameTaken"),
        ];
        for (has_failed, reason, expected) in cases {
            assert_eq!(told(&if_failed(has_failed, unready(&[], reason))), expected);
        }
    }

    #[test]
    fn every_dead_end_has_a_runbook() {
        assert_eq!(DEAD_ENDS.iter().find(|reason| reason.runbook().is_none()), None);
    }
}
