//! The shell around [`plan::recovery`]. The cluster reconciler takes the steps; an EtcdRecovery's own only reports.

pub mod init;
pub mod seed_pod;
pub mod status;

use std::sync::Arc;

use api::{EtcdRecovery, EtcdRecoverySpec, Reason, Restore, names};
use kube::ResourceExt;
use plan::{ClusterId, Hold, recovery::Request};
use serde_json::json;

use crate::{
    access, backup,
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    look::Sight,
    owned,
};

pub fn request(recovery: &EtcdRecovery) -> Request {
    let spec = &recovery.spec;
    Request {
        uid: recovery.uid().unwrap_or_default(),
        created_at: recovery.creation_timestamp().map(|time| time.0).unwrap_or_default(),
        // One that cannot be read is no cluster's.
        cluster_id: spec.cluster_id.as_ref().map(|hex| hex.parse().unwrap_or(ClusterId(0))),
        member: spec.member.clone(),
        restore: spec.restore.clone(),
        force: spec.force,
    }
}

/// Those that are still to be carried out, oldest first.
pub fn requests(recoveries: &[Arc<EtcdRecovery>]) -> Vec<Request> {
    let is_due = |it: &EtcdRecovery| !it.is_finished() && !it.spec.dry_run && it.metadata.deletion_timestamp.is_none();
    let mut requests: Vec<_> = recoveries.iter().filter(|it| is_due(it)).map(|it| request(it)).collect();
    requests.sort_by(|a, b| (a.created_at, &a.uid).cmp(&(b.created_at, &b.uid)));
    requests
}

/// Creates the EtcdRecovery that `selfHeal.recoverQuorumAfter` calls for.
pub async fn ask(context: &Context, sight: &Sight, from_snapshot: bool) -> Outcome {
    let (cluster, key) = (&*sight.objects.cluster, &sight.objects.key);
    let spec = EtcdRecoverySpec {
        cluster_name: key.name.clone(),
        cluster_id: sight.seen.record.cluster_id.map(|id| id.to_string()),
        restore: from_snapshot.then(|| last_backup(context, sight)).transpose()?,
        ..EtcdRecoverySpec::default()
    };
    let name = format!("{}-auto-{}", key.name, sight.seen.now.strftime("%Y%m%d-%H%M%S"));
    let meta = owned::metadata(cluster, &name, &Default::default(), vec![owned::owner(cluster, false)]);
    owned::create::<EtcdRecovery>(&context.kubernetes, cluster, &meta, json!({"spec": spec})).await
}

fn last_backup(context: &Context, sight: &Sight) -> Outcome<Restore> {
    let last = backup::last_of(&context.caches, &sight.objects.cluster);
    let why = match last.and_then(|last| context.caches.snapshots.get(&sight.objects.key.namespace, &last.name)) {
        None => "it has no EtcdSnapshot to be recovered from".to_owned(),
        Some(it) if it.spec.options.encryption.is_some() => {
            format!("EtcdSnapshot {} is encrypted; create an EtcdRecovery that names the identity", it.name_any())
        }
        Some(it) => return Ok(Restore { snapshot_name: Some(it.name_any()), ..Restore::default() }),
    };
    Err(Failure::Refused(Hold::new(Reason::AllDataLost, format!("every member has lost its data, and {why}"))))
}

/// Gives a seed, before any client reaches it, what its data may lack or should not have brought along.
pub async fn prepare(sight: &Sight, seed: &str) -> Outcome {
    let (cluster, etcd) = (&sight.objects.cluster, sight.memory.prober.connection(seed)?);
    let status = sight.seen.member(seed).and_then(|seed| seed.status()).ok_or(Failure::Stale)?;
    etcd.disarm_inherited_alarms(status.member_id.0).await?;
    // Users hold certificates already, and without authentication each would open every key.
    if cluster.spec.auth.enabled && cluster.status.as_ref().is_some_and(|status| status.auth_enabled) {
        access::carry_over(&etcd).await?;
    }
    Ok(())
}

pub async fn fence(context: &Context, sight: &Sight, member: &str) -> Outcome {
    let (pod, patch) = (sight.objects.pod(member), json!({"metadata": {"labels": {names::CLUSTER_LABEL: null}}}));
    context.kubernetes.patch(pod.ok_or(Failure::Stale)?, None, Unchanged::Identity, patch).await
}
