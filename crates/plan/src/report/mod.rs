//! What people are told: conditions, phases and Events. Nothing here is read by a decision.

mod cluster;
mod member;
mod notes;
mod pace;
mod requests;
mod size;

use std::time::Duration;

use api::Reason;
pub use cluster::{ClusterReport, cluster};
pub use member::{MemberReport, member};
pub use notes::note;
pub use pace::{Pace, pace, patience};
pub use requests::requests;
pub use size::{human_size, two_digits};

use crate::{Member, Observation, majority};

/// An election, or a crash that the kubelet has yet to report, looks like worse for this long.
pub(crate) const DOUBT: Duration = Duration::from_secs(3);

const SEE_RUNBOOK: &str = ". See docs/operations.md#";

/// One condition, without its type and times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// `None` is Unknown.
    pub status: Option<bool>,
    pub reason: Reason,
    pub message: String,
}

impl Verdict {
    pub fn new(status: bool, reason: Reason, message: impl Into<String>) -> Self {
        let mut message = message.into();
        if let Some(anchor) = reason.runbook() {
            message = format!("{}{SEE_RUNBOOK}{anchor}", message.trim_end_matches('.'));
        }
        Self { status: Some(status), reason, message }
    }
}

/// A verdict's message as it was before the link was added, to be quoted in another.
pub fn without_runbook(message: &str) -> &str {
    message.split_once(SEE_RUNBOOK).map_or(message, |(said, _)| said)
}

fn is_vague(seen: &Observation, member: &Member) -> bool {
    use Reason::*;
    let is_vague =
        seen.fault(member).is_some_and(|it| matches!(it.reason, EtcdUnreachable | Slow | Isolated | Unresponsive));
    is_vague && seen.ages(member).unwell < DOUBT
}

/// Whether what we see may be an election or a late report, so that the status is best left as it is for a moment.
pub fn is_in_doubt(seen: &Observation) -> bool {
    let members = || seen.active().map(|(member, _)| member);
    let looking_well = members().filter(|member| !seen.is_down(member)).count();
    let just_lost_sight = seen.record.is_formed() && seen.membership.is_none() && seen.unread_for < DOUBT;
    (just_lost_sight && looking_well >= majority(members().count()))
        || (looking_well == members().count() && members().any(|member| is_vague(seen, member)))
}

#[cfg(test)]
mod tests;
