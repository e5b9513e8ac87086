//! The figures of one cluster that its status does not hold.

use std::collections::BTreeMap;

use api::Reason;
use jiff::Timestamp;
use parking_lot::Mutex;
use plan::{Decision, Observation, Stage, majority, report, tls::Life};

/// What the gate answers when a step would not be safe now. Timers, brakes and faults hold steps for other reasons.
pub(super) const GATE_REASONS: [Reason; 11] = [
    Reason::QuorumLost,
    Reason::WouldLoseQuorum,
    Reason::VoterUnhealthy,
    Reason::EtcdUnreachable,
    Reason::CatchingUp,
    Reason::AwaitingSuccessor,
    Reason::AwaitingTurn,
    Reason::AwaitingBudget,
    Reason::NoRoom,
    Reason::NoRoomToDefragment,
    Reason::MemoryCannotStop,
];

#[derive(Default)]
pub struct Tally(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    figures: Figures,
    /// Reconciles overlap, and an earlier look must not overwrite a later one.
    seen_at: Timestamp,
    /// The refusal that stands, by member. The cluster's own is under the empty name.
    refusals: BTreeMap<String, Reason>,
}

#[derive(Clone, Default)]
pub(super) struct Figures {
    pub voters: Option<Voters>,
    pub heals: u64,
    /// When each certificate is due for renewal.
    pub renewals: Vec<(String, Timestamp)>,
}

#[derive(Clone, Copy)]
pub(super) struct Voters {
    pub all: usize,
    pub healthy: usize,
}

impl Voters {
    /// Nothing for a cluster that is not meant to have quorum, or of which the operator cannot tell.
    fn of(seen: &Observation) -> Option<Self> {
        if !seen.record.is_formed() || seen.record.parked || seen.record.retired || seen.is_blind() {
            return None;
        }
        // Without quorum, etcd gives no list that can be trusted.
        let recorded = || seen.active().filter(|(_, entry)| entry.stage == Stage::Revoked).count();
        let all = if seen.membership.is_some() { seen.voters() } else { recorded() };
        Some(Self { all, healthy: seen.healthy_count() })
    }

    pub fn to_spare(self) -> usize {
        self.healthy.saturating_sub(majority(self.all))
    }
}

impl Tally {
    pub fn note_certificates(&self, lives: &[(String, Life)]) {
        self.0.lock().figures.renewals = lives.iter().map(|(name, life)| (name.clone(), life.renew_at())).collect();
    }

    pub(super) fn figures(&self) -> Figures {
        self.0.lock().figures.clone()
    }

    pub(super) fn see(&self, seen: &Observation) {
        let mut kept = self.0.lock();
        // A clock that was set back must not freeze the figures.
        if seen.now < kept.seen_at && kept.seen_at <= Timestamp::now() {
            return;
        }
        kept.seen_at = seen.now;
        kept.refusals.retain(|name, _| name.is_empty() || seen.member(name).is_some());
        if !report::is_in_doubt(seen) {
            kept.figures.voters = Voters::of(seen);
        }
    }

    pub(super) fn add_heals(&self, begun: u64) {
        self.0.lock().figures.heals += begun;
    }

    /// The gate's reason, unless the same refusal already stood.
    pub(super) fn new_refusal(&self, member: Option<&str>, decision: &Decision) -> Option<Reason> {
        let (mut kept, name) = (self.0.lock(), member.unwrap_or_default());
        match decision.hold.as_ref().map(|hold| hold.reason).filter(|reason| GATE_REASONS.contains(reason)) {
            Some(reason) => (kept.refusals.insert(name.into(), reason) != Some(reason)).then_some(reason),
            // A step ends the planning, so the rule that was refused may not have been asked.
            None if decision.step.is_some() => None,
            None => {
                kept.refusals.remove(name);
                None
            }
        }
    }
}
