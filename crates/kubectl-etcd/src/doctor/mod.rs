//! `doctor`.

mod checks;
mod remedies;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use anyhow::Result;
use remedies::Remedies;
use serde::Serialize;

use crate::{
    look::Look,
    output::{self, BAD, DOUBTFUL, Document, GOOD, STRONG, paint},
    session::Session,
    status::{self, Cause, Status},
};

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    namespace: String,
    cluster: String,
    /// No finding is a problem.
    healthy: bool,
    /// The problems first.
    findings: Vec<Finding>,
    warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Finding {
    severity: Severity,
    member: Option<String>,
    #[serde(flatten)]
    cause: Cause,
    /// Why the operator does not act.
    waiting: Option<Cause>,
    /// Commands, in the order to try them.
    next: Vec<String>,
    runbook: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
enum Severity {
    Problem,
    /// Worth knowing, and either meant or passing.
    Note,
}

impl Diagnosis {
    pub fn of(session: &Session, status: &Status) -> Self {
        Self::with(&Remedies { status, server: &session.server_flags(), operators: session.operator_namespace() })
    }

    fn with(remedies: &Remedies) -> Self {
        let (status, findings) = (remedies.status, checks::all(remedies));
        Self {
            namespace: status.namespace.clone(),
            cluster: status.cluster.clone(),
            healthy: findings.iter().all(|finding| finding.severity != Severity::Problem),
            findings,
            warnings: status.warnings.clone(),
        }
    }
}

impl Document for Diagnosis {
    const KIND: &str = "Diagnosis";

    fn text(&self) -> String {
        let mut text = String::new();
        for finding in &self.findings {
            let (about, Cause { reason, message }) = (finding.member.as_ref().unwrap_or(&self.cluster), &finding.cause);
            let severity = match finding.severity {
                Severity::Problem => paint(BAD, "problem"),
                Severity::Note => paint(DOUBTFUL, "note"),
            };
            text += &format!("{severity} {about}: {}: {message}\n", paint(STRONG, reason));
            text.extend(finding.waiting.iter().map(|it| format!("  waiting: {}: {}\n", it.reason, it.message)));
            text.extend(finding.next.iter().map(|command| format!("  next:    {command}\n")));
            text.extend(finding.runbook.iter().map(|runbook| format!("  runbook: {runbook}\n")));
            text += "\n";
        }
        let name = format!("{}/{}", self.namespace, self.cluster);
        let verdict = match self.findings.iter().filter(|it| it.severity == Severity::Problem).count() {
            0 => paint(GOOD, format!("Nothing is wrong with {name}.")),
            1 => paint(BAD, format!("{name} has 1 problem.")),
            count => paint(BAD, format!("{name} has {count} problems.")),
        };
        text + &verdict + "\n"
    }
}

pub async fn run(session: &Session, cluster: &str) -> Result<ExitCode> {
    let diagnosis = Diagnosis::of(session, &status::gather(&Look::take(session, cluster).await?).await);
    diagnosis.warnings.iter().for_each(output::warn);
    diagnosis.print(session.flags.output)?;
    Ok(if diagnosis.healthy { ExitCode::SUCCESS } else { crate::NO.into() })
}
