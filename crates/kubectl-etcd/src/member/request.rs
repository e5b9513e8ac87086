//! What each action writes on the EtcdMember.

use anyhow::Result;
use api::EtcdMember;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
};
use plan::Observation;
use serde_json::{Value, json};

use crate::session::{Session, call};

/// A `String` is the value of the spec's field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Request {
    Replace,
    Restart(String),
    Pause,
    Resume,
    Move(String),
    Defrag(String),
    Leader(String),
}

impl Request {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Replace => "replace",
            Self::Restart(_) => "restart",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Move(_) => "move",
            Self::Defrag(_) => "defrag",
            Self::Leader(_) => "leader",
        }
    }

    /// The field of the spec, and its value. A replacement is a deletion instead.
    fn field(&self) -> Option<(&'static str, Value)> {
        Some(match self {
            Self::Replace => return None,
            Self::Restart(at) => ("restartRequestedAt", json!(at)),
            Self::Pause => ("paused", json!(true)),
            Self::Resume => ("paused", json!(false)),
            Self::Move(node) => ("moveToNode", json!(node)),
            Self::Defrag(at) => ("defragRequestedAt", json!(at)),
            Self::Leader(at) => ("leaderRequestedAt", json!(at)),
        })
    }

    /// Why there is nothing to ask for.
    pub fn is_met(&self, object: &EtcdMember, seen: &Observation) -> Option<&'static str> {
        let member = seen.member(&object.name_any())?;
        let is_on = |node: &String| member.node.as_ref().is_some_and(|it| it.name == *node);
        match self {
            Self::Pause if object.spec.paused && member.pod.is_none() => Some("it is paused already"),
            Self::Resume if !object.spec.paused => Some("it is not paused"),
            // Naming its own node calls off a move to another.
            Self::Move(node) if is_on(node) && object.spec.move_to_node.is_none() => Some("it is on that node already"),
            Self::Leader(_) if seen.is_leader(member) => Some("it leads already"),
            _ => None,
        }
    }

    /// The member as [`Self::send`] would leave it.
    pub fn applied_to(&self, member: &EtcdMember) -> Result<EtcdMember> {
        let (mut edited, mut spec) = (member.clone(), json!(member.spec));
        match self.field() {
            Some((field, value)) => spec[field] = value,
            None => edited.metadata.deletion_timestamp = Some(Time(jiff::Timestamp::now())),
        }
        Ok(EtcdMember { spec: serde_json::from_value(spec)?, ..edited })
    }

    /// Reaches that very member, and not a later one of the same name.
    pub async fn send(&self, session: &Session, member: &EtcdMember) -> Result<()> {
        let (members, name) = (session.api::<EtcdMember>(), member.name_any());
        let Some((field, value)) = self.field() else {
            let preconditions = Some(Preconditions { uid: member.uid(), resource_version: None });
            let params = DeleteParams { preconditions, ..DeleteParams::default() };
            return call("deleting the member", members.delete(&name, &params)).await.map(drop);
        };
        let patch = Patch::Merge(json!({"metadata": {"uid": member.uid()}, "spec": {field: value}}));
        // CRDs that are older than this plugin would drop the field without a word.
        let params = PatchParams { field_manager: Some("kubectl-etcd".into()), ..PatchParams::default() };
        call("changing the member", members.patch(&name, &params.validation_strict(), &patch)).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::{Request::*, *};

    #[test]
    fn every_request_names_a_field_that_the_resource_has() {
        let at = || "x".to_owned();
        for request in [Replace, Restart(at()), Pause, Resume, Move(at()), Defrag(at()), Leader(at())] {
            let member =
                EtcdMember::new("demo-0", api::EtcdMemberSpec { paused: request == Resume, ..Default::default() });
            let edited = request.applied_to(&member).unwrap();
            assert_eq!(edited.spec == member.spec, request == Replace, "{request:?}");
            assert_eq!(edited.metadata.deletion_timestamp.is_some(), request == Replace, "{request:?}");
        }
    }
}
