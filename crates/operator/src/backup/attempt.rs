//! How the present attempt at an EtcdSnapshot stands. Few run at a time, so their Jobs and Pods are read live.

use api::{EtcdSnapshot, Reason, SnapshotProgress, names};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};
use kube::{ResourceExt, api::LogParams};
use plan::Hold;
use serde_json::json;
use store::CONTAINER;

use super::{job::Stored, launch::job_name};
use crate::kubernetes::{Kubernetes, Outcome, refusal};

/// The Job controller makes a Pod at once, and the scheduler places it as soon as its claim is bound.
const USUAL_DELAY: SignedDuration = SignedDuration::from_secs(5);
/// A volume that cannot be attached or mounted shows in nothing but the Pod's Events.
const SLOW_START: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, PartialEq)]
pub(super) enum State {
    Starting,
    Stuck(Hold),
    Running(Option<SnapshotProgress>),
    Stored(Box<Stored>),
    Failed(Hold),
}

/// None if the attempt has no Job yet.
pub(super) async fn observe(kubernetes: &Kubernetes, snapshot: &EtcdSnapshot) -> Outcome<Option<(Job, State)>> {
    let (namespace, name) = (snapshot.namespace().unwrap_or_default(), job_name(snapshot));
    let Some(job) = kubernetes.get::<Job, Job>(&namespace, &name).await? else { return Ok(None) };
    let own = format!("{},batch.kubernetes.io/controller-uid={}", names::SNAPSHOT_LABEL, job.uid().unwrap_or_default());
    let pods = kubernetes.list::<Pod, Pod>(&namespace, &own).await?;
    let state = match pods.iter().max_by_key(|pod| pod.creation_timestamp()) {
        None => without_pod(kubernetes, &job).await?,
        Some(pod) => match of_pod(pod, Timestamp::now()) {
            State::Running(_) => State::Running(progress(kubernetes, pod).await),
            state => state,
        },
    };
    Ok(Some((job, state)))
}

async fn without_pod(kubernetes: &Kubernetes, job: &Job) -> Outcome<State> {
    let name = job.name_any();
    if job.status.as_ref().is_some_and(|status| status.failed.or(status.succeeded).is_some()) {
        return Ok(State::Failed(Hold::new(Reason::JobFailed, format!("the Pod of Job {name} was deleted"))));
    }
    if job.creation_timestamp().is_none_or(|at| Timestamp::now().duration_since(at.0) < USUAL_DELAY) {
        return Ok(State::Starting);
    }
    // The Job controller tells why it cannot make a Pod only in Events. The API server gives us the same answer.
    let mut pod = json!(job.spec.as_ref().map(|spec| &spec.template));
    pod["metadata"]["generateName"] = json!(format!("{name}-"));
    let refused = refusal(kubernetes.rehearse::<Pod>(&job.namespace().unwrap_or_default(), pod).await)?;
    Ok(refused.map_or(State::Starting, |hold| {
        // What comes before names a Pod that differs each time.
        let why = hold.message.split_once("forbidden: ").map_or(&*hold.message, |(_, why)| why);
        State::Stuck(Hold::new(Reason::JobStuck, format!("Job {name} cannot create its Pod: {why}")))
    }))
}

async fn progress(kubernetes: &Kubernetes, pod: &Pod) -> Option<SnapshotProgress> {
    let last = LogParams { container: Some(CONTAINER.into()), tail_lines: Some(1), ..LogParams::default() };
    serde_json::from_str(&kubernetes.log(pod, last).await?).ok()
}

/// Goes by our own container, since an injected one may keep the Pod running.
fn of_pod(pod: &Pod, now: Timestamp) -> State {
    let (name, status) = (pod.name_any(), pod.status.clone().unwrap_or_default());
    let failed = |how: String| State::Failed(Hold::new(Reason::JobFailed, format!("Pod {name} {how}")));
    let stuck = |why: &str| State::Stuck(Hold::new(Reason::JobStuck, format!("Pod {name} cannot start: {why}")));
    let container = status.container_statuses.iter().flatten().find(|it| it.name == CONTAINER);
    let state = container.and_then(|it| it.state.clone()).unwrap_or_default();
    if let Some(end) = state.terminated {
        let words = end.message.unwrap_or_default();
        return match serde_json::from_str::<store::Result<Stored>>(&words) {
            Ok(Ok(stored)) => State::Stored(stored.into()),
            Ok(Err(error)) => State::Failed(Hold::new(error.reason, error.message)),
            Err(_) => {
                let (reason, last) = (end.reason.unwrap_or_default(), words.lines().last().unwrap_or_default());
                failed(format!("ended with {reason}, exit code {}: {last:.300}", end.exit_code))
            }
        };
    }
    if pod.metadata.deletion_timestamp.is_some() {
        return failed("was deleted".into());
    }
    if status.phase.as_deref() == Some("Failed") {
        return failed(format!("failed: {}", status.message.unwrap_or_default()));
    }
    if state.running.is_some() {
        return State::Running(None);
    }
    let age = pod.creation_timestamp().map(|at| now.duration_since(at.0)).unwrap_or_default();
    let unplaced = status.conditions.iter().flatten().find(|it| it.type_ == "PodScheduled" && it.status == "False");
    if let Some(words) = unplaced.and_then(|it| it.message.as_deref()).filter(|_| age >= USUAL_DELAY) {
        return stuck(words.split(" preemption:").next().unwrap_or(words));
    }
    let waiting = state.waiting.unwrap_or_default();
    match waiting.reason.as_deref() {
        None | Some("ContainerCreating" | "PodInitializing") if age < SLOW_START => State::Starting,
        None | Some("ContainerCreating" | "PodInitializing") => stuck("`kubectl describe pod` shows what it waits for"),
        // The kubelet's own words alternate between the error and the back-off.
        Some(reason) if reason.contains("Image") => {
            stuck(&format!("image {} cannot be pulled", container.map_or("", |it| &it.image)))
        }
        Some(reason) => stuck(waiting.message.as_deref().unwrap_or(reason)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_pod_that_does_not_store_the_snapshot_names_the_cause() {
        let container =
            |state: Value| json!({"containerStatuses": [{"name": CONTAINER, "image": "op:1", "state": state}]});
        let waiting = |reason, message| container(json!({"waiting": {"reason": reason, "message": message}}));
        let ended =
            |reason, message| container(json!({"terminated": {"exitCode": 1, "reason": reason, "message": message}}));
        let unplaced =
            json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no claim. preemption: no"}]});
        let full = r#"{"Err": {"reason": "StorageFull", "message": "no space"}}"#;
        #[rustfmt::skip]
        let cases = [
            (waiting("ContainerCreating", ""),                    10,  "Starting"),
            (waiting("ContainerCreating", ""),                    200, "kubectl describe pod"),
            (unplaced.clone(),                                    1,   "Starting"),
            (unplaced,                                            10,  "JobStuck, message: \"Pod job cannot start: no claim.\""),
            (waiting("CreateContainerConfigError", "no secret"),  1,   "cannot start: no secret"),
            (waiting("ImagePullBackOff", "back-off"),             1,   "image op:1 cannot be pulled"),
            (container(json!({"running": {}})),                   1,   "Running"),
            (ended("Error", full),                                1,   "Failed(Hold { reason: StorageFull"),
            (ended("OOMKilled", ""),                              1,   "JobFailed, message: \"Pod job ended with OOMKilled"),
            (json!({"phase": "Failed", "message": "evicted"}),    1,   "Pod job failed: evicted"),
        ];
        for (status, age, expected) in cases {
            let pod =
                json!({"metadata": {"name": "job", "creationTimestamp": Timestamp::UNIX_EPOCH}, "status": status});
            let state = of_pod(&serde_json::from_value(pod).unwrap(), Timestamp::from_second(age).unwrap());
            assert!(format!("{state:?}").contains(expected), "{state:?}");
        }
    }
}
