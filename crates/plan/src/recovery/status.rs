//! What an EtcdRecovery tells. It all follows from the record, so an operator that is killed forgets nothing.

use std::time::Duration;

use api::{Reason, RecoveryPhase};

use super::{Obstacle, Origin, Request, Seeding, assess, seed, source, unfenced};
use crate::{ClusterId, Hold, Observation, report::Verdict};

/// A new cluster that serves nobody after this long has trouble of its own, which may take another recovery.
const SERVING_WITHIN: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub phase: RecoveryPhase,
    pub ready: Verdict,
    pub source: Option<String>,
    pub may_lose: Option<String>,
    pub old_cluster_id: Option<ClusterId>,
    pub new_cluster_id: Option<ClusterId>,
    pub revision: Option<i64>,
    pub kept_volumes: Vec<String>,
}

impl Progress {
    pub fn held(phase: RecoveryPhase, hold: Hold) -> Self {
        Self {
            phase,
            ready: Verdict::new(false, hold.reason, hold.message),
            source: None,
            may_lose: None,
            old_cluster_id: None,
            new_cluster_id: None,
            revision: None,
            kept_volumes: Vec::new(),
        }
    }
}

pub fn progress(seen: &Observation, request: &Request, is_dry_run: bool) -> Progress {
    let is_this = |uid: &Option<String>| uid.as_ref() == Some(&request.uid);
    if let Some(origin) = seen.record.origin.as_ref().filter(|origin| is_this(&origin.recovery)) {
        return taken_over(seen, origin);
    }
    let progress = match seen.record.seeding.as_ref().filter(|seeding| is_this(&seeding.recovery)) {
        Some(seeding) => running(seen, seeding),
        None => match assess(seen, request) {
            Err(Obstacle::Refusal(hold)) => Progress::held(RecoveryPhase::Refused, hold),
            Err(Obstacle::Wait(hold)) => Progress::held(RecoveryPhase::Pending, hold),
            Ok(from) => {
                let (phase, hold) = match is_dry_run {
                    true => (RecoveryPhase::Planned, Hold::new(Reason::DryRun, "nothing was changed")),
                    false => (RecoveryPhase::Pending, Hold::new(Reason::Recovering, "it is about to begin")),
                };
                let (source, may_lose) = (Some(from.to_string()), Some(source::may_lose(seen, &from)));
                Progress { source, may_lose, ..Progress::held(phase, hold) }
            }
        },
    };
    Progress { old_cluster_id: seen.record.cluster_id, ..progress }
}

fn running(seen: &Observation, seeding: &Seeding) -> Progress {
    let hold = match seed::advance(seen, seeding) {
        _ if seen.wish.suspend => Hold::new(Reason::Suspended, "the cluster has spec.suspend: true"),
        Err(hold) => hold,
        Ok(_) => Hold::new(Reason::Restoring, format!("{} is restoring {}", seeding.member, seeding.source)),
    };
    let (source, may_lose) = (Some(seeding.source.to_string()), Some(seeding.may_lose.clone()));
    Progress { source, may_lose, ..Progress::held(RecoveryPhase::Running, hold) }
}

fn taken_over(seen: &Observation, origin: &Origin) -> Progress {
    let serves = seen.members.iter().any(|member| seen.is_ready(member));
    let (phase, ready) = if unfenced(seen).next().is_none() && (serves || seen.since(origin.at) >= SERVING_WITHIN) {
        (RecoveryPhase::Succeeded, Verdict::new(true, Reason::Recovered, "the new cluster has taken over"))
    } else {
        (RecoveryPhase::Running, Verdict::new(false, Reason::Recovering, "the old members are being fenced"))
    };
    Progress {
        phase,
        ready,
        source: Some(origin.source.clone()),
        may_lose: Some(origin.may_lose.clone()),
        old_cluster_id: origin.replaced,
        new_cluster_id: seen.record.cluster_id,
        revision: Some(origin.revision),
        kept_volumes: origin.kept_volumes.clone(),
    }
}
