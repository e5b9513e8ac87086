//! What a Pod's status leaves unsaid about a member in trouble, found in its log or by looking for what it mounts.

use api::Reason;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use kube::{ResourceExt, api::LogParams};
use plan::{
    Answer, Container, Pulse,
    last_words::{self, Words},
};

use crate::{kubernetes::Kubernetes, look::pod::etcd_status};

/// No member is looked into more often than this, nor before it has had this long to start.
const PATIENCE: SignedDuration = SignedDuration::from_secs(3);

#[derive(Clone, Default, PartialEq)]
pub struct Findings {
    pub(super) looked_at: Option<Timestamp>,
    /// The cause and the telling lines, from the whole log of the run that ended.
    last_words: Option<(Option<Words>, String)>,
    missing: Option<String>,
    pub lookups_fail: bool,
}

impl Findings {
    pub(super) fn complete(&self, pod: &mut plan::Pod) {
        if let Some((exit, (words, log))) = pod.exit.as_mut().zip(self.last_words.clone()) {
            (exit.words, exit.log) = (words.or(exit.words), log);
        }
        if let Some(missing) = self.missing.as_ref().filter(|_| pod.container == Container::Creating) {
            pod.container = Container::Blocked(Reason::ConfigMissing, format!("{missing} is not found"));
        }
    }

    pub(super) async fn update(
        &mut self,
        kubernetes: &Kubernetes,
        raw: &Pod,
        pod: &plan::Pod,
        answer: Option<&Answer>,
        now: Timestamp,
    ) {
        let is_past = |then: Timestamp| now.duration_since(then) >= PATIENCE;
        let is_leaderless = answer.is_some_and(|answer| match (&answer.status, &answer.pulse) {
            (Some(status), _) => status.leader.is_none(),
            (None, Some(Pulse::Alive(vitals))) => vitals.has_leader == Some(false),
            _ => false,
        });
        if !self.looked_at.is_none_or(is_past) {
            return;
        }
        // The kubelet keeps only the end of the log, and nothing at all after exit code 0.
        let is_unexplained = pod.exit.as_ref().is_some_and(|exit| exit.words.is_none() && !exit.out_of_memory);
        match pod.container {
            Container::Exited if is_unexplained && self.last_words.is_none() => {
                let previous = etcd_status(raw).and_then(|status| status.state.as_ref()?.terminated.as_ref()).is_none();
                let log =
                    kubernetes.log(raw, LogParams { previous, tail_lines: Some(2000), ..LogParams::default() }).await;
                self.last_words = log.map(|log| (last_words::read(&log), last_words::excerpt(&log)));
            }
            Container::Running { since, .. } if is_leaderless && is_past(since) => {
                let params = LogParams { since_seconds: Some(12), tail_lines: Some(200), ..LogParams::default() };
                self.lookups_fail =
                    kubernetes.log(raw, params).await.map_or(self.lookups_fail, |log| last_words::lookups_fail(&log));
            }
            Container::Creating if raw.creation_timestamp().is_some_and(|created| is_past(created.0)) => {
                self.missing = missing_volume(kubernetes, raw).await;
            }
            _ => return,
        }
        self.looked_at = Some(now);
    }
}

/// The kubelet reports a volume that it cannot mount only in an Event.
async fn missing_volume(kubernetes: &Kubernetes, pod: &Pod) -> Option<String> {
    let namespace = pod.metadata.namespace.as_deref();
    for volume in pod.spec.as_ref()?.volumes.iter().flatten() {
        if let Some(name) =
            volume.secret.as_ref().filter(|it| it.optional != Some(true)).and_then(|it| it.secret_name.as_ref())
            && kubernetes.get_metadata::<Secret>(namespace, name).await.ok()?.is_none()
        {
            return Some(format!("Secret {name}"));
        }
        if let Some(source) = volume.config_map.as_ref().filter(|it| it.optional != Some(true))
            && kubernetes.get_metadata::<ConfigMap>(namespace, &source.name).await.ok()?.is_none()
        {
            return Some(format!("ConfigMap {}", source.name));
        }
    }
    None
}
