//! Events, and the log line that goes with each.

use api::{EtcdCluster, EtcdMember, EtcdSnapshot, EtcdUser};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client, Resource, ResourceExt,
    runtime::events::{Event, EventType, Recorder, Reporter},
};
use plan::Note;
use tracing::{Instrument, debug, info, warn};

/// The API server's limits, in bytes.
const MOST_NOTE: usize = 1024;
const MOST_ACTION: usize = 128;

pub struct Events(Recorder);

impl Events {
    pub fn new(client: Client) -> Self {
        let reporter = Reporter { controller: api::names::MANAGER.into(), instance: std::env::var("POD_NAME").ok() };
        Self(Recorder::new(client, reporter))
    }

    /// Announces `note` on the member, if there is one, and on the cluster, which outlives it. No step waits for this.
    /// Events with the same reason and `action` are counted as one series.
    pub fn announce(&self, cluster: &EtcdCluster, member: Option<&EtcdMember>, action: &str, note: Note) {
        let (namespace, name) = (cluster.namespace(), cluster.name_any());
        let member_name = member.map(ResourceExt::name_any).or_else(|| only_member_in(&name, action).map(String::from));
        if note.warning {
            warn!(namespace, cluster = name, member = member_name, reason = note.reason, "{}", note.message);
        } else {
            info!(namespace, cluster = name, member = member_name, reason = note.reason, "{}", note.message);
        }
        self.publish(cluster.object_ref(&()), member.map(|member| member.object_ref(&())), action, note);
    }

    pub fn announce_user(&self, user: &EtcdUser, note: Note) {
        let (namespace, name) = (user.namespace(), user.name_any());
        info!(namespace, cluster = user.spec.cluster_name, user = name, reason = note.reason, "{}", note.message);
        self.publish(user.object_ref(&()), None, "grant access", note);
    }

    /// A warning is also announced on the cluster, where people look first.
    pub fn announce_snapshot(&self, snapshot: &EtcdSnapshot, cluster: Option<&EtcdCluster>, note: Note) {
        let (namespace, name, own) = (snapshot.namespace(), snapshot.name_any(), snapshot.object_ref(&()));
        let (of, reason, message) = (snapshot.spec.cluster_name.as_str(), note.reason, &note.message);
        if note.warning {
            warn!(namespace, cluster = of, snapshot = name, reason, "{message}");
        } else {
            info!(namespace, cluster = of, snapshot = name, reason, "{message}");
        }
        match cluster.filter(|_| note.warning) {
            Some(cluster) => self.publish(cluster.object_ref(&()), Some(own), "take a snapshot", note),
            None => self.publish(own, None, "take a snapshot", note),
        }
    }

    fn publish(&self, object: ObjectReference, member: Option<ObjectReference>, action: &str, note: Note) {
        let cut = |text: &str, most| text[..text.floor_char_boundary(most)].to_owned();
        let mut event = Event {
            type_: if note.warning { EventType::Warning } else { EventType::Normal },
            reason: note.reason.into(),
            note: Some(cut(&note.message, MOST_NOTE)),
            action: cut(action, MOST_ACTION),
            secondary: None,
        };
        let recorder = self.0.clone();
        let publishing = async move {
            for regarding in member.iter().chain([&object]) {
                if let Err(error) = recorder.publish(&event, regarding).await {
                    debug!("could not publish an Event: {error}");
                }
                event.secondary = member.clone();
            }
        };
        tokio::spawn(publishing.in_current_span());
    }
}

/// The cluster's reconciler also acts on members, some of which have no object yet.
fn only_member_in<'a>(cluster: &str, action: &'a str) -> Option<&'a str> {
    let mut members = action.split(' ').filter(|word| api::names::serial(cluster, word).is_some());
    members.next().filter(|_| members.next().is_none())
}

#[cfg(test)]
mod tests {
    use plan::Change;

    use super::*;

    #[test]
    fn a_step_of_the_cluster_is_logged_with_its_member_if_it_has_just_one() {
        for (change, expected) in [
            (Change::Enroll("demo-3".into()), Some("demo-3")),
            (Change::Diverged(vec!["demo-1".into()]), Some("demo-1")),
            (Change::Diverged(vec!["demo-1".into(), "demo-2".into()]), None),
            (Change::Formed, None),
        ] {
            assert_eq!(only_member_in("demo", &change.to_string()), expected, "{change}");
        }
    }
}
