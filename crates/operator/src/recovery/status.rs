//! The EtcdRecovery's reconciler, which writes its status and nothing else.

use std::{sync::Arc, time::Duration};

use api::{EtcdCluster, EtcdRecovery, EtcdRecoveryStatus, Reason, RecoveryPhase, condition, names};
use kube::{ResourceExt, runtime::controller::Action};
use plan::{
    Hold,
    recovery::{Progress, progress},
    report::{self, Verdict},
};
use serde_json::json;

use crate::{
    conditions,
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    look::Sight,
    watch::readable,
};

pub async fn reconcile(recovery: Arc<EtcdRecovery>, context: Arc<Context>) -> Outcome<Action> {
    if recovery.is_finished() {
        if !recovery.annotations().contains_key(names::OUTCOME_ANNOTATION) {
            let patch = json!({"metadata": {"annotations": {names::OUTCOME_ANNOTATION: recovery.phase()}}});
            context.kubernetes.patch(&*recovery, None, Unchanged::Identity, patch).await?;
        }
        return Ok(Action::await_change());
    }
    let progress = match look(&context, &recovery).await {
        Err(Failure::Refused(hold)) => Progress::held(RecoveryPhase::Pending, hold),
        progress => progress?,
    };
    let before = recovery.status.clone().unwrap_or_default();
    let verdicts = [(condition::READY, &progress.ready)];
    let after = EtcdRecoveryStatus {
        phase: Some(progress.phase),
        conditions: conditions::stalled::if_failed(
            progress.phase == RecoveryPhase::Refused,
            conditions::build(&before.conditions, recovery.metadata.generation, verdicts),
        ),
        source: progress.source.map(|source| with_age(&context, &recovery, source)),
        may_lose: progress.may_lose,
        old_cluster_id: progress.old_cluster_id.map(|id| id.to_string()),
        new_cluster_id: progress.new_cluster_id.map(|id| id.to_string()),
        revision: progress.revision,
        kept_volumes: progress.kept_volumes,
    };
    conditions::write(&context.kubernetes, &*recovery, &before, &after).await?;
    Ok(Action::requeue(Duration::from_secs(1)))
}

/// A phase that is final rests on a fresh look.
async fn look(context: &Arc<Context>, recovery: &EtcdRecovery) -> Outcome<Progress> {
    let refused = |hold| Ok(Progress::held(RecoveryPhase::Refused, hold));
    if let Some(problem) = readable::problem(recovery) {
        return refused(Hold::new(Reason::InvalidSpec, problem));
    }
    let (namespace, name) = (recovery.namespace().unwrap_or_default(), &recovery.spec.cluster_name);
    let Some(cluster) = context.caches.clusters.get(&namespace, name) else {
        return match context.kubernetes.get_metadata::<EtcdCluster>(Some(&namespace), name).await? {
            Some(_) => Err(Failure::Stale),
            None => refused(Hold::new(Reason::ClusterNotFound, format!("there is no EtcdCluster {name} here"))),
        };
    };
    let (request, is_dry_run) = (super::request(recovery), recovery.spec.dry_run);
    let mut sight = Sight::cached(context, cluster).await?;
    if progress(&sight.seen, &request, is_dry_run).phase.is_final() {
        sight = sight.fresh(context).await?;
    }
    let mut progress = progress(&sight.seen, &request, is_dry_run);
    if let Some(restore) = recovery.spec.restore.as_ref().filter(|_| progress.phase == RecoveryPhase::Planned)
        && let Err(Failure::Refused(hold)) = super::seed_pod::locate(context, &namespace, restore)
    {
        return refused(hold);
    }
    if let Some(verdict) = refusal(&sight.objects.cluster).filter(|_| progress.phase == RecoveryPhase::Running) {
        progress.ready = verdict;
    }
    Ok(progress)
}

/// What kept the seed's Pod or PVC from being made. Only the cluster's reconciler has heard that.
fn refusal(cluster: &EtcdCluster) -> Option<Verdict> {
    let degraded = conditions::find(&cluster.status.as_ref()?.conditions, condition::DEGRADED)?;
    let reasons = [Reason::ObjectRefused, Reason::NameTaken, Reason::SnapshotNotFound, Reason::JobStuck];
    let reason = reasons.into_iter().find(|reason| reason.as_str() == degraded.reason)?;
    Some(Verdict::new(false, reason, report::without_runbook(&degraded.message)))
}

fn with_age(context: &Context, recovery: &EtcdRecovery, source: String) -> String {
    let name = recovery.spec.restore.as_ref().and_then(|restore| restore.snapshot_name.as_ref());
    match name.and_then(|name| context.caches.snapshots.get(&recovery.namespace()?, name)?.as_last_backup()) {
        Some(backup) => format!("{source}, taken at {} at revision {}", backup.taken_at.0, backup.revision),
        None => source,
    }
}
