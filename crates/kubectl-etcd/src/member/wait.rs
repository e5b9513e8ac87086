//! `--wait`: follows a request by what the operator reports.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::Result;
use api::{
    EtcdCluster, EtcdMember, Phase, RequestState,
    condition::{READY, WAITING},
};
use k8s_openapi::{api::core::v1::Event, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{ResourceExt, api::ListParams};
use operator::survey::selector_text;
use plan::report::without_runbook;

use super::{Outcome, Request, State};
use crate::{
    output,
    session::{Session, call},
};

const POLL: Duration = Duration::from_millis(700);

pub(super) struct Progress<'a> {
    session: &'a Session,
    cluster: String,
    began: Instant,
    /// The members that there were before the request.
    known: Vec<String>,
    /// Events, and the lines about members, that are not to be shown again.
    told: BTreeSet<String>,
}

#[derive(Debug, PartialEq, Eq)]
enum End {
    Done(String),
    /// With the successor, unless it was there before the request.
    Replaced(Option<String>),
    Failed(Option<String>, String),
}

impl<'a> Progress<'a> {
    /// To be called before the request is sent.
    pub async fn begin(session: &'a Session, cluster: &str) -> Result<Self> {
        let mut progress =
            Self { session, cluster: cluster.into(), began: Instant::now(), known: Vec::new(), told: BTreeSet::new() };
        let (members, events) = tokio::join!(progress.members(), progress.events());
        progress.known = members?.iter().map(EtcdMember::name_any).collect();
        progress.told = events.into_iter().map(|(id, _)| id).collect();
        Ok(progress)
    }

    pub async fn follow(mut self, request: &Request, timeout: Duration, outcome: Outcome) -> Result<Outcome> {
        loop {
            // The API server may well be away for a moment: it may run on this very etcd.
            let end = self.poll(request, &outcome.member).await.unwrap_or_else(|error| {
                self.tell(format!("{error:#}"), &format!("{error:#}"));
                None
            });
            match end {
                Some(End::Done(message)) => return Ok(outcome.is(State::Done, None, message)),
                Some(End::Replaced(successor)) => {
                    let message = format!("{} has taken its place", successor.as_deref().unwrap_or("another member"));
                    return Ok(Outcome { successor, ..outcome }.is(State::Done, None, message));
                }
                Some(End::Failed(reason, message)) => return Ok(outcome.is(State::Failed, reason, message)),
                None if self.began.elapsed() >= timeout => {
                    return Ok(outcome.is(
                        State::TimedOut,
                        None,
                        "the request stays; `kubectl etcd doctor` says why it waits",
                    ));
                }
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    async fn poll(&mut self, request: &Request, name: &str) -> Result<Option<End>> {
        let clusters = self.session.api::<EtcdCluster>();
        let (cluster, members, events) =
            tokio::join!(call("reading the cluster", clusters.get_opt(&self.cluster)), self.members(), self.events());
        for (id, message) in events {
            self.tell(id, &message);
        }
        let (Some(cluster), members) = (cluster?.filter(|it| it.metadata.deletion_timestamp.is_none()), members?)
        else {
            return Ok(Some(End::Failed(None, "the cluster has been deleted".into())));
        };
        for member in &members {
            let is_concerned = member.name_any() == name || !self.known.contains(&member.name_any());
            let unready = current(member, READY).filter(|it| it.status != "True");
            let held = current(member, WAITING).filter(|it| it.status == "True");
            for said in unready.into_iter().chain(held).filter(|_| is_concerned) {
                let line = format!("{}: {}: {}", member.name_any(), said.reason, without_runbook(&said.message));
                self.tell(line.clone(), &line);
            }
        }
        Ok(end(request, name, &members, &self.known, cluster.spec.replicas.try_into().unwrap_or(0)))
    }

    fn tell(&mut self, id: String, line: &str) {
        if self.told.insert(id) {
            output::tell(format_args!("{:6.1}s  {line}", self.began.elapsed().as_secs_f32()));
        }
    }

    async fn members(&self) -> Result<Vec<EtcdMember>> {
        let params = ListParams::default().labels(&selector_text(&self.cluster));
        Ok(call("listing the members", self.session.api::<EtcdMember>().list(&params)).await?.items)
    }

    /// Each with an ID, oldest first. They only add detail, so it is no matter if they may not be read.
    async fn events(&self) -> Vec<(String, String)> {
        let params = ListParams::default()
            .fields(&format!("involvedObject.kind=EtcdCluster,involvedObject.name={}", self.cluster));
        let listed = call("listing Events", self.session.api::<Event>().list(&params)).await;
        let mut events = listed.map(|list| list.items).unwrap_or_default();
        events.sort_by_key(|event| event.event_time.as_ref().map(|time| time.0));
        events.into_iter().filter_map(|event| Some((event.resource_version()?, event.message?))).collect()
    }
}

/// The condition, if it is of the present spec.
fn current<'a>(member: &'a EtcdMember, type_: &str) -> Option<&'a Condition> {
    let status = member.status.as_ref().filter(|status| status.observed_generation == member.metadata.generation)?;
    status.conditions.iter().find(|condition| condition.type_ == type_)
}

fn is_ready(member: &EtcdMember) -> bool {
    member.metadata.deletion_timestamp.is_none() && current(member, READY).is_some_and(|it| it.status == "True")
}

fn end(request: &Request, name: &str, members: &[EtcdMember], known: &[String], replicas: usize) -> Option<End> {
    let Some(member) = members.iter().find(|member| member.name_any() == name) else {
        if !matches!(request, Request::Replace | Request::Restart(_) | Request::Move(_)) {
            return Some(End::Failed(None, "the member is gone".into()));
        }
        let ready = || members.iter().filter(|member| is_ready(member));
        let successor = ready().find(|member| !known.contains(&member.name_any()));
        if successor.is_none() && ready().count() < replicas {
            return None;
        }
        let is_on = |node| ready().any(|member| member.status.as_ref().and_then(|it| it.node.as_ref()) == Some(node));
        return Some(match request {
            Request::Move(node) if !is_on(node) => End::Failed(None, format!("it is gone, and no member is on {node}")),
            _ => End::Replaced(successor.map(EtcdMember::name_any)),
        });
    };
    let status = member.status.as_ref().filter(|_| current(member, READY).is_some())?;
    let requests = status.requests.clone();
    let (value, wished, answer) = match request {
        Request::Replace => return None,
        Request::Pause | Request::Resume if member.spec.paused != (*request == Request::Pause) => {
            return Some(End::Failed(None, "someone has changed spec.paused meanwhile".into()));
        }
        Request::Pause => {
            return (status.phase == Some(Phase::Paused) && status.pod_uid.is_none())
                .then(|| End::Done("its Pod is stopped".into()));
        }
        Request::Resume => return is_ready(member).then(|| End::Done("it is in service".into())),
        Request::Restart(at) => (at, &member.spec.restart_requested_at, requests.restart),
        Request::Move(node) => (node, &member.spec.move_to_node, requests.move_to_node),
        Request::Defrag(at) => (at, &member.spec.defrag_requested_at, requests.defrag),
        Request::Leader(at) => (at, &member.spec.leader_requested_at, requests.leader),
    };
    if wished.as_ref() != Some(value) {
        return Some(End::Failed(None, "someone has changed the request meanwhile".into()));
    }
    let answer = answer.filter(|answer| answer.value == *value)?;
    let message = without_runbook(&answer.message.unwrap_or_default()).to_owned();
    match answer.state {
        RequestState::Done if is_ready(member) => Some(End::Done(message)),
        RequestState::Failed => Some(End::Failed(answer.reason, message)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Request::*, *};

    fn member(name: &str, edit: impl FnOnce(&mut Value)) -> EtcdMember {
        let ready = json!({"type": READY, "status": "True", "reason": "Healthy", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"});
        let mut member = json!({
            "metadata": {"name": name, "generation": 2},
            "spec": {"clusterName": "demo", "defragRequestedAt": "new"},
            "status": {"observedGeneration": 2, "node": "a", "conditions": [ready]},
        });
        edit(&mut member);
        serde_json::from_value(member).unwrap()
    }

    #[test]
    fn a_wait_ends_only_on_a_word_about_this_very_request() {
        let answered = |value: &str, state: &str| {
            member("demo-0", |it| it["status"]["requests"] = json!({"defrag": {"value": value, "state": state}}))
        };
        let joining = || member("demo-1", |it| it["status"]["conditions"][0]["status"] = json!("False"));
        let defrag = || Defrag("new".into());
        let paused = |pod: Option<&str>| {
            member("demo-0", |it| {
                it["spec"]["paused"] = json!(true);
                it["status"]["phase"] = json!("Paused");
                it["status"]["podUID"] = json!(pod);
            })
        };
        #[rustfmt::skip]
        let cases = [
            ("an earlier one is done",  defrag(),             answered("old", "Done"),    "None"),
            ("it is held back",         defrag(),             answered("new", "Waiting"), "None"),
            ("it is done",              defrag(),             answered("new", "Done"),    "Some(Done"),
            ("it has failed",           defrag(),             answered("new", "Failed"),  "Some(Failed"),
            ("another took its place",  Defrag("old".into()), answered("old", "Waiting"), "Some(Failed"),
            ("the member is gone",      defrag(),             member("demo-1", |_| {}),   "Some(Failed"),
            ("ready by an old status",  Resume,  member("demo-0", |it| it["metadata"]["generation"] = json!(3)), "None"),
            ("its Pod is terminating",  Pause,                paused(Some("uid")),        "None"),
            ("its Pod is gone",         Pause,                paused(None),               "Some(Done"),
            ("it is still there",       Replace,              member("demo-0", |_| {}),   "None"),
            ("its successor joins",     Replace,              joining(),                  "None"),
            ("its successor serves",    Replace,              member("demo-1", |_| {}),   "Some(Replaced(Some(\"demo-1\""),
            ("but on another node",     Move("b".into()),     member("demo-1", |_| {}),   "Some(Failed"),
        ];
        for (story, request, member, expected) in cases {
            let end = format!("{:?}", end(&request, "demo-0", &[member], &["demo-0".into()], 1));
            assert!(end.starts_with(expected), "{story}: {end}");
        }
    }
}
