//! One EtcdSnapshotSchedule. It does not own its EtcdSnapshots: they stand for files, which outlive it.

use std::{sync::Arc, time::Duration};

use api::{
    EtcdCluster, EtcdSnapshot, EtcdSnapshotSchedule, EtcdSnapshotScheduleStatus, EtcdSnapshotSpec, Reason, condition,
    names,
};
use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject, runtime::controller::Action};
use plan::{
    Hold,
    backup::schedule::{self, Cluster, Occasion, Plan, Run, Situation},
    report::Verdict,
};
use serde_json::json;

use super::{snapshot::trouble, upgrade};
use crate::{
    conditions,
    context::Context,
    kubernetes::{Failure, Outcome, refusal},
    watch::readable,
};

/// A timer does not follow the wall clock, and a refusal may be lifted without any event.
const RECHECK: Duration = Duration::from_secs(30);

pub async fn reconcile(schedule: Arc<EtcdSnapshotSchedule>, context: Arc<Context>) -> Outcome<Action> {
    if schedule.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let (kubernetes, namespace) = (&context.kubernetes, schedule.namespace().unwrap_or_default());
    let cluster = context.caches.clusters.get(&namespace, &schedule.spec.cluster_name);
    let cluster = cluster.as_deref().filter(|cluster| cluster.metadata.deletion_timestamp.is_none());
    let uid = schedule.uid().unwrap_or_default();
    let mut snapshots = context.caches.snapshots_by_schedule.of(&uid);
    let mut plan = decide(&schedule, cluster, &mut snapshots);
    if plan.take.is_some() {
        // The cache may lack the one that was just made.
        let own = format!("{}={uid}", names::SCHEDULE_UID_LABEL);
        let live = kubernetes.list::<EtcdSnapshot, DynamicObject>(&namespace, &own).await?;
        snapshots = live.into_iter().map(readable::snapshot).map(Arc::new).collect();
        plan = decide(&schedule, cluster, &mut snapshots);
    }
    for snapshot in snapshots.iter().filter(|snapshot| plan.delete.contains(&snapshot.name_any())) {
        kubernetes.delete(&**snapshot, None).await?;
    }

    let before = schedule.status.clone().unwrap_or_default();
    let mut last_schedule_time = before.last_schedule_time.clone();
    if let Some((occasion, cluster)) = plan.take.zip(cluster) {
        match (refusal(create(&context, &schedule, cluster, occasion).await)?, occasion) {
            (Some(hold), _) => plan.ready = Verdict::new(false, hold.reason, hold.message),
            (None, Occasion::Due(at)) => last_schedule_time = Some(conditions::time(at)),
            (None, Occasion::Upgrade) => {}
        }
    }
    let generation = schedule.metadata.generation;
    let after = EtcdSnapshotScheduleStatus {
        observed_generation: generation,
        last_schedule_time,
        next_schedule_time: plan.next.map(conditions::time),
        last_backup: super::newest(before.last_backup.clone(), snapshots.iter().map(AsRef::as_ref)),
        conditions: conditions::build(&before.conditions, generation, [(condition::READY, &plan.ready)]),
    };
    conditions::write(kubernetes, &*schedule, &before, &after).await?;
    let until_next = plan.next.map(|next| next.duration_since(Timestamp::now()).try_into().unwrap_or_default());
    Ok(Action::requeue(until_next.unwrap_or(RECHECK).min(RECHECK)))
}

fn decide(schedule: &EtcdSnapshotSchedule, cluster: Option<&EtcdCluster>, snapshots: &mut [Arc<EtcdSnapshot>]) -> Plan {
    let unusable = readable::problem(schedule).map(str::to_owned);
    if let Some(problem) = unusable.or_else(|| Some(store::Encoding::of(&schedule.spec.options).err()?.message)) {
        return Plan {
            take: None,
            delete: Vec::new(),
            next: None,
            ready: Verdict::new(false, Reason::InvalidSpec, problem),
        };
    }
    snapshots.sort_by_cached_key(|snapshot| (snapshot.creation_timestamp(), snapshot.name_any()));
    let live = snapshots.iter().filter(|snapshot| snapshot.metadata.deletion_timestamp.is_none());
    let runs: Vec<_> = live.map(|snapshot| run(schedule, cluster, snapshot)).collect();
    let served = schedule.status.as_ref().and_then(|status| status.last_schedule_time.clone());
    schedule::next(&Situation {
        now: Timestamp::now(),
        spec: &schedule.spec,
        since: served.or(schedule.creation_timestamp()).map(|at| at.0).unwrap_or_default(),
        cluster: match cluster {
            None => Cluster::Missing,
            Some(cluster) if cluster.spec.replicas == 0 => Cluster::Parked,
            Some(cluster) if upgrade::is_waiting(cluster) => Cluster::AwaitingSnapshot,
            Some(_) => Cluster::Running,
        },
        runs: &runs,
    })
}

fn run(schedule: &EtcdSnapshotSchedule, cluster: Option<&EtcdCluster>, snapshot: &EtcdSnapshot) -> Run {
    let (wanted, has, status) = (&schedule.spec, &snapshot.spec, snapshot.status.as_ref());
    let place = |options: &api::SnapshotOptions, cluster| {
        let endpoint = options.location.s3.as_ref().and_then(|s3| s3.endpoint.clone());
        (endpoint, options.location.url(&options.folder("", cluster)))
    };
    let unpruned = status.and_then(|status| status.retention_error.as_ref());
    let unpruned = unpruned.map(|error| format!("it is stored, but older snapshots could not be deleted: {error}"));
    Run {
        name: snapshot.name_any(),
        created_at: snapshot.creation_timestamp().map(|at| at.0).unwrap_or_default(),
        phase: snapshot.phase(),
        trouble: trouble(snapshot).or(unpruned.map(|message| Hold::new(Reason::RetentionFailed, message))),
        taken_at: status.and_then(|status| Some(status.taken_at.as_ref()?.0)),
        pruned_before: status.and_then(|status| Some(status.pruned_before.as_ref()?.0)),
        is_current: (&has.options, &has.cluster_name) == (&wanted.options, &wanted.cluster_name),
        is_in_place: place(&has.options, &has.cluster_name) == place(&wanted.options, &wanted.cluster_name),
        is_for_upgrade: cluster.is_some_and(|cluster| upgrade::is_for(cluster, snapshot)),
    }
}

async fn create(
    context: &Context,
    schedule: &EtcdSnapshotSchedule,
    cluster: &EtcdCluster,
    occasion: Occasion,
) -> Outcome {
    let stamp = |at: Timestamp| format!("{}-{}", schedule.name_any(), at.strftime("%Y%m%d-%H%M%S"));
    let mut metadata = match occasion {
        Occasion::Due(at) => json!({"name": stamp(at)}),
        Occasion::Upgrade => json!({
            "name": format!("{}-before-3.{}.{}", stamp(Timestamp::now()), cluster.spec.version.minor, cluster.spec.version.patch),
            "annotations": {names::BEFORE_UPGRADE_ANNOTATION: upgrade::mark(cluster)},
        }),
    };
    metadata["labels"] = json!({names::SCHEDULE_LABEL: schedule.name_any(), names::SCHEDULE_UID_LABEL: schedule.uid()});
    let spec =
        EtcdSnapshotSpec { cluster_name: cluster.name_any(), member: None, options: schedule.spec.options.clone() };
    let object = json!({"metadata": metadata, "spec": spec});
    match context.kubernetes.create::<EtcdSnapshot>(&schedule.namespace().unwrap_or_default(), object).await {
        // It was made by a pass that did not get to write the status.
        Err(Failure::Stale) => Ok(()),
        other => other,
    }
}
