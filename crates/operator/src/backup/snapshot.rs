//! One EtcdSnapshot, from its first Job to its final status.

use std::{sync::Arc, time::Duration};

use api::{EtcdSnapshot, EtcdSnapshotStatus, Reason, Retention, SnapshotPhase, Span, condition, names};
use jiff::Timestamp;
use k8s_openapi::{api::batch::v1::Job, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{ResourceExt, runtime::controller::Action};
use plan::{
    Hold, Note,
    backup::{is_worth_retrying, retry_at},
    report::{Verdict, human_size, without_runbook},
};
use serde_json::json;

use super::{
    attempt::{self, State},
    job::Stored,
    launch::launch,
};
use crate::{
    conditions,
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    watch::readable,
};

/// The Job writes its progress once a second.
const WHILE_MOVING: Duration = Duration::from_secs(1);
const WHILE_HELD: Duration = Duration::from_secs(3);
/// How long a Job that has ended stays, for its log. Its Pod keeps a PVC from being deleted.
const KEEP_JOB_SECONDS: u32 = 300;

pub async fn reconcile(snapshot: Arc<EtcdSnapshot>, context: Arc<Context>) -> Outcome<Action> {
    if snapshot.is_finished() || snapshot.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let pass = Pass { context: &context, snapshot: &snapshot };
    let mut status = snapshot.status.clone().unwrap_or_default();
    let retention = match pass.check() {
        Ok(retention) => retention,
        Err(hold) => return pass.write(status, SnapshotPhase::Failed, hold).await,
    };
    let age = snapshot.creation_timestamp().map(|at| Timestamp::now().duration_since(at.0)).unwrap_or_default();
    let (age, timeout): (Duration, _) = (age.try_into().unwrap_or_default(), snapshot.spec.options.timeout.0);
    let time_left = timeout.checked_sub(age);
    if let Some(last) = trouble(&snapshot)
        && let Some(pause) = retry_at(last.reason, status.failed_attempts, timeout).checked_sub(age)
        && !pause.is_zero()
    {
        return Ok(Action::requeue(pause));
    }

    let (job, state) = match (attempt::observe(&context.kubernetes, &snapshot).await?, time_left) {
        (Some((job, state)), _) => (Some(job), state),
        (None, None) => (None, State::Starting),
        (None, Some(time_left)) => match launch(&context, &snapshot, retention, time_left).await {
            Ok(image) => {
                status.image = Some(image);
                (None, State::Starting)
            }
            Err(Failure::Refused(hold)) => (None, State::Stuck(hold)),
            Err(failure) => return Err(failure),
        },
    };
    let has_ended = time_left.is_none() || matches!(state, State::Stored(_) | State::Failed(_));
    if let Some(job) = job.filter(|_| has_ended) {
        pass.let_go(&job).await?;
    }

    let progress = status.progress.take();
    let taking = |message| Hold::new(Reason::TakingSnapshot, message);
    let (phase, said) = match state {
        State::Stored(stored) => (SnapshotPhase::Succeeded, pass.note_stored(&mut status, *stored)),
        _ if time_left.is_none() => (SnapshotPhase::Failed, pass.timed_out()),
        State::Starting => (SnapshotPhase::Pending, taking("its Job is starting")),
        State::Stuck(hold) => (SnapshotPhase::Pending, hold),
        State::Running(latest) => {
            status.progress = latest.or(progress);
            (SnapshotPhase::Running, taking("its Job is running"))
        }
        State::Failed(hold) => {
            status.failed_attempts += 1;
            let again = is_worth_retrying(hold.reason, status.failed_attempts);
            (if again { SnapshotPhase::Pending } else { SnapshotPhase::Failed }, hold)
        }
    };
    pass.write(status, phase, said).await
}

/// Why the snapshot has failed or cannot go on.
pub(super) fn trouble(snapshot: &EtcdSnapshot) -> Option<Hold> {
    let said = hold(conditions::find(&snapshot.status.as_ref()?.conditions, condition::READY)?);
    said.filter(|said| !matches!(said.reason, Reason::TakingSnapshot | Reason::SnapshotStored))
}

/// What a condition says, to be quoted in another.
pub(super) fn hold(condition: &Condition) -> Option<Hold> {
    let reason = Reason::ALL.iter().copied().find(|reason| reason.as_str() == condition.reason)?;
    Some(Hold::new(reason, without_runbook(&condition.message)))
}

struct Pass<'a> {
    context: &'a Context,
    snapshot: &'a EtcdSnapshot,
}

impl Pass<'_> {
    /// Returns the retention of its schedule.
    fn check(&self) -> Result<Option<Retention>, Hold> {
        let snapshot = self.snapshot;
        if let Some(problem) = readable::problem(snapshot) {
            return Err(Hold::new(Reason::InvalidSpec, problem));
        }
        store::Encoding::of(&snapshot.spec.options).map_err(|error| Hold::new(error.reason, error.message))?;
        let Some(name) = snapshot.labels().get(names::SCHEDULE_LABEL) else { return Ok(None) };
        let schedule = self.context.caches.schedules.get(&snapshot.namespace().unwrap_or_default(), name);
        match schedule.filter(|it| it.metadata.uid.as_ref() == snapshot.labels().get(names::SCHEDULE_UID_LABEL)) {
            Some(schedule) => Ok(Some(schedule.spec.retention)),
            None if snapshot.status.as_ref().is_some_and(|status| status.phase.is_some()) => Ok(None),
            // A tool that restores objects drops their status, and every old snapshot would be taken again.
            None => Err(Hold::new(Reason::ScheduleGone, format!("the schedule {name} that asked for it is gone"))),
        }
    }

    /// Not before its outcome has been read, however long the operator is away.
    async fn let_go(&self, job: &Job) -> Outcome {
        let patch = json!({"spec": {"ttlSecondsAfterFinished": KEEP_JOB_SECONDS}});
        self.context.kubernetes.patch(job, None, Unchanged::Identity, patch).await
    }

    fn timed_out(&self) -> Hold {
        let last = trouble(self.snapshot).unwrap_or_else(|| Hold::new(Reason::JobFailed, "its Job had not finished"));
        Hold::new(
            last.reason,
            format!("gave up after spec.timeout, {}: {}", self.snapshot.spec.options.timeout, last.message),
        )
    }

    fn note_stored(&self, status: &mut EtcdSnapshotStatus, stored: Stored) -> Hold {
        let file = stored.manifest;
        let url = self.snapshot.spec.options.location.url(&file.key);
        let said = format!("revision {} is stored and verified at {url}", file.revision);
        *status = EtcdSnapshotStatus {
            location: Some(url),
            key: Some(file.key),
            revision: Some(file.revision),
            size: Some(human_size(file.size_bytes)),
            size_bytes: file.size_bytes.try_into().ok(),
            sha256: Some(file.sha256),
            member: Some(file.member),
            etcd_version: Some(file.etcd_version),
            cluster_id: Some(file.cluster_id),
            taken_at: Some(conditions::time(file.taken_at)),
            duration: Some(Span(Duration::from_millis(file.duration_millis)).to_string()),
            pruned_before: stored.pruned.clone().ok().flatten().map(conditions::time),
            retention_error: stored.pruned.err().map(|error| error.message),
            ..status.clone()
        };
        Hold::new(Reason::SnapshotStored, said)
    }

    async fn write(&self, status: EtcdSnapshotStatus, phase: SnapshotPhase, said: Hold) -> Outcome<Action> {
        let Self { context, snapshot } = *self;
        let before = snapshot.status.clone().unwrap_or_default();
        let ready = Verdict::new(phase == SnapshotPhase::Succeeded, said.reason, said.message);
        let conditions =
            conditions::build(&before.conditions, snapshot.metadata.generation, [(condition::READY, &ready)]);
        let conditions = conditions::stalled::if_failed(phase == SnapshotPhase::Failed, conditions);
        let after = EtcdSnapshotStatus { phase: Some(phase), conditions, ..status };
        conditions::write(&context.kubernetes, snapshot, &before, &after).await?;

        let is_moving = ready.reason == Reason::TakingSnapshot;
        let is_news = before.phase != after.phase || trouble(snapshot).is_none_or(|it| it.reason != ready.reason);
        if is_news && !is_moving {
            let warning = phase != SnapshotPhase::Succeeded;
            let cluster =
                context.caches.clusters.get(&snapshot.namespace().unwrap_or_default(), &snapshot.spec.cluster_name);
            let note = Note { reason: ready.reason.as_str(), warning, message: ready.message };
            context.events.announce_snapshot(snapshot, cluster.as_deref(), note);
        }
        Ok(match phase {
            SnapshotPhase::Succeeded | SnapshotPhase::Failed => Action::await_change(),
            _ => Action::requeue(if is_moving { WHILE_MOVING } else { WHILE_HELD }),
        })
    }
}
