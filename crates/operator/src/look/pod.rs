//! Reads a member's Pod. Containers are found by name, since admission may add others.

use api::{EtcdCluster, Reason, names};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod, PodCondition};
use kube::ResourceExt;
use plan::{Container, Exit, Ticket, last_words};

use crate::{
    member::{pod::PREFLIGHT, template},
    owned,
    recovery::seed_pod,
};

/// The scheduler also calls a Pod unschedulable while its new claim has yet to be seen or bound.
const SCHEDULING: SignedDuration = SignedDuration::from_secs(3);
/// etcd's own, for a quota of 0.
const DEFAULT_QUOTA: u64 = 2 << 30;
/// The message of an open readiness gate: this, and then the number of the container's deaths.
pub const VOUCHED_AFTER: &str = "Its IDs were checked. Exits before that: ";

fn condition<'a>(pod: &'a Pod, type_: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == type_)
}

pub fn etcd_status(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|status| status.name == names::CONTAINER)
}

pub fn read(pod: &Pod, cluster: &EtcdCluster, now: Timestamp) -> plan::Pod {
    let is_true = |type_| condition(pod, type_).filter(|condition| condition.status == "True");
    let annotation = |key| pod.annotations().get(key).cloned();
    let ticket = annotation(names::TICKET_STATE_ANNOTATION).zip(annotation(names::TICKET_LIST_ANNOTATION));
    let vouched = |gate: &PodCondition| gate.message.as_deref()?.strip_prefix(VOUCHED_AFTER)?.parse().ok();
    let status = etcd_status(pod);
    let ended = status
        .and_then(|it| [&it.state, &it.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref()));
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    plan::Pod {
        uid: pod.uid().unwrap_or_default(),
        template: template::of_pod(pod),
        ticket: ticket.map(|(state, list)| Ticket { state, list }),
        published: false,
        taken_up: status.is_some(),
        returned: annotation(names::RETURNED_ANNOTATION).is_some(),
        terminating: end_of_grace(pod, cluster),
        failed: matches!(phase, Some("Failed" | "Succeeded")),
        pending: phase == Some("Pending"),
        unready_sidecar: unready_sidecar(pod),
        ready: is_true("Ready").is_some(),
        serving: is_true(names::READINESS_GATE).map(|gate| vouched(gate).unwrap_or(u32::MAX)),
        restoring: seed_pod::read(pod),
        container: container(pod, ended, now),
        restarts: status.and_then(|status| status.restart_count.try_into().ok()).unwrap_or_default(),
        exit: ended.map(exit),
    }
}

/// An init container that has done its work is ready. One that admission added to run beside etcd may not be.
fn unready_sidecar(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    let mut all = status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
    all.find(|it| it.name != names::CONTAINER && !it.ready).map(|it| it.name.clone())
}

/// What etcd runs with, which in a roll is not what the spec says. The last flag wins, and a negative one lifts the quota.
pub fn quota(pod: &Pod) -> Option<u64> {
    let etcd = pod.spec.as_ref()?.containers.iter().find(|container| container.name == names::CONTAINER)?;
    let mut flags = etcd.args.as_ref()?.iter().rev().map(|arg| arg.trim_start_matches('-'));
    let bytes = flags.find_map(|flag| flag.strip_prefix("quota-backend-bytes="))?.parse().ok()?;
    Some(if bytes == 0 { DEFAULT_QUOTA } else { bytes })
}

fn end_of_grace(pod: &Pod, cluster: &EtcdCluster) -> Option<Timestamp> {
    // The kubelet ends a deletion by cutting the grace period to nothing, which for a moment looks like being overdue.
    let is_finished = pod.metadata.deletion_grace_period_seconds == Some(0) && pod.finalizers().is_empty();
    if is_finished || owned::is_leftover(&pod.metadata, cluster) {
        return Some(Timestamp::MAX);
    }
    pod.metadata.deletion_timestamp.as_ref().map(|deadline| deadline.0)
}

fn container(pod: &Pod, ended: Option<&ContainerStateTerminated>, now: Timestamp) -> Container {
    if let Some(refusal) = condition(pod, "PodScheduled").filter(|it| it.reason.as_deref() == Some("Unschedulable"))
        && refusal.status == "False"
        && pod.creation_timestamp().is_some_and(|created| now.duration_since(created.0) >= SCHEDULING)
    {
        let words = refusal.message.as_deref().unwrap_or_default();
        return Container::Blocked(
            Reason::Unschedulable,
            words.split(" preemption:").next().unwrap_or(words).trim_end_matches('.').into(),
        );
    }
    let Some(status) = etcd_status(pod) else { return Container::Creating };
    if let Some(running) = status.state.as_ref().and_then(|state| state.running.as_ref()) {
        return Container::Running { since: running.started_at.as_ref().map_or(now, |at| at.0), ready: status.ready };
    }
    let inits = pod.status.iter().flat_map(|status| status.init_container_statuses.iter().flatten());
    let is_ours =
        |init: &&ContainerStatus| init.name == PREFLIGHT || seed_pod::CONTAINERS.contains(&init.name.as_str());
    if let Some(obstacle) = inits.filter(is_ours).chain([status]).find_map(obstacle) {
        return obstacle;
    }
    match ended.map(|ended| ended.message.as_deref().unwrap_or_default()) {
        Some(words) if words.contains("executable file not found") || words.contains("exec format error") => {
            Container::Blocked(Reason::ImageUnavailable, "the image has no etcd that runs here".into())
        }
        Some(_) => Container::Exited,
        None if has_only_the_hold_left(pod) => Container::Held,
        None => Container::Creating,
    }
}

/// The kubelet reports the hold in the pass after the one that met it. A new sandbox brings that pass about at once,
/// but after an init container it comes ten seconds later.
fn has_only_the_hold_left(pod: &Pod) -> bool {
    pod.spec.as_ref().and_then(|spec| spec.init_containers.as_ref()).is_some_and(|inits| !inits.is_empty())
        && condition(pod, "Initialized").is_some_and(|it| it.status == "True")
        && !pod.annotations().contains_key(names::TICKET_STATE_ANNOTATION)
}

fn obstacle(status: &ContainerStatus) -> Option<Container> {
    let waiting = status.state.as_ref()?.waiting.as_ref()?;
    let words = waiting.message.clone().unwrap_or_default();
    Some(match waiting.reason.as_deref()? {
        "CreateContainerConfigError" if words.contains("TICKET_STATE") => Container::Held,
        "CreateContainerConfigError" if words.contains("runAsNonRoot") => {
            Container::Blocked(Reason::PermissionDenied, words)
        }
        "CreateContainerConfigError" if words.contains("not found") || words.contains("couldn't find key") => {
            Container::Blocked(Reason::ConfigMissing, words)
        }
        // The kubelet's own words alternate between the error and the back-off, which would rewrite the status each time.
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
            Container::Blocked(Reason::ImageUnavailable, format!("image {} cannot be pulled", status.image))
        }
        _ => return None,
    })
}

fn exit(ended: &ContainerStateTerminated) -> Exit {
    let log = ended.message.as_deref().unwrap_or_default();
    // A container that never started has the epoch for its start.
    let started = ended.started_at.as_ref().filter(|at| at.0.as_second() > 0);
    let ran_for = ended.finished_at.as_ref().zip(started).map(|(end, start)| end.0.duration_since(start.0));
    Exit {
        code: ended.exit_code,
        out_of_memory: ended.reason.as_deref() == Some("OOMKilled") || log.contains("memory limit too low"),
        ran_for: ran_for.and_then(|span| span.try_into().ok()).unwrap_or_default(),
        words: last_words::read(log),
        log: last_words::excerpt(log),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_quota_is_read_as_etcd_reads_it() {
        for (last, expected) in [
            ("--name=a", Some(5)),
            ("-quota-backend-bytes=7", Some(7)),
            ("--quota-backend-bytes=0", Some(DEFAULT_QUOTA)),
            ("--quota-backend-bytes=-1", None),
        ] {
            let etcd = json!({"name": names::CONTAINER, "args": ["--quota-backend-bytes=5", last]});
            assert_eq!(
                quota(&serde_json::from_value(json!({"spec": {"containers": [etcd]}})).unwrap()),
                expected,
                "{last}"
            );
        }
    }

    #[test]
    fn a_pod_is_held_as_soon_as_its_init_containers_are_done() {
        let ticket = json!({names::TICKET_STATE_ANNOTATION: "new"});
        #[rustfmt::skip]
        let cases = [
            ("they are done",   json!([{"name": "mesh"}]), "True",  json!({}), Container::Held),
            ("one still runs",  json!([{"name": "mesh"}]), "False", json!({}), Container::Creating),
            ("there is none",   json!([]),                 "True",  json!({}), Container::Creating),
            ("it has a ticket", json!([{"name": "mesh"}]), "True",  ticket,    Container::Creating),
        ];
        for (story, inits, initialized, annotations, expected) in cases {
            let etcd = json!({"name": names::CONTAINER, "state": {"waiting": {"reason": "PodInitializing"}}});
            let pod = json!({
                "metadata": {"annotations": annotations},
                "spec": {"containers": [], "initContainers": inits},
                "status": {"conditions": [{"type": "Initialized", "status": initialized}], "containerStatuses": [etcd]},
            });
            assert_eq!(
                container(&serde_json::from_value(pod).unwrap(), None, Timestamp::UNIX_EPOCH),
                expected,
                "{story}"
            );
        }
    }
}
