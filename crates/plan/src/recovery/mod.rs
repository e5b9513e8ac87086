//! Restore and recovery. Both found a cluster of one, the **seed**, on restored data, and let it grow like any other.
//!
//! ```text
//! sow --> the seed's Pod restores --> the seed answers --> take over --> fence the old members --> open its gate
//!         '--------- can be called off: the old cluster is whole ---------'
//! ```
//!
//! The take-over is one write of the record: the seed's cluster ID goes in, and every other member goes out. Before it
//! nothing is deleted, so a recovery that fails costs nothing, and a quorum that returns calls it off.

mod automatic;
mod request;
mod seed;
mod source;
mod status;

use api::{Reason, Restore};
pub(crate) use automatic::ask;
use jiff::Timestamp;
pub(crate) use request::begin;
pub use request::{Obstacle, Request, assess};
pub(crate) use seed::{advance, sow};
use serde::{Deserialize, Serialize};
pub use source::Source;
pub(crate) use source::applied;
pub use status::{Progress, progress};

use crate::{ClusterId, Entry, Member, Observation, Record, Stage, Step, gate, step::Ruling};

/// A restore or a recovery that has yet to take over. While the record has one, no member is healed, added or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seeding {
    /// The seed's name.
    pub member: String,
    /// etcd derives the seed's ID, and the new cluster's, from this.
    pub token: String,
    pub source: Source,
    /// The UID of the EtcdRecovery. Absent for a cluster that has never formed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub may_lose: String,
    /// The generation of the spec that the seed is made from.
    pub generation: i64,
    /// Once the data is on the seed's volume.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Restored>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setback: Option<Setback>,
    /// The members whose Pods are ended to make room for the seed. Without a Pod, nothing else tells them from sound ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    /// With the bump.
    pub revision: i64,
    #[serde(rename = "podUID")]
    pub pod_uid: String,
}

/// The latest failure of a seed. The kubelet's next try overwrites the words, so they are kept here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setback {
    pub member: String,
    pub why: String,
    pub at: Timestamp,
    /// How many seeds in a row have failed.
    pub count: u32,
}

/// The restore or recovery with which the present cluster began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub source: String,
    pub revision: i64,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<ClusterId>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub may_lose: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_volumes: Vec<String>,
}

/// How far the init containers of a seed's Pod have come.
#[derive(Clone, Debug, PartialEq)]
pub enum Restoring {
    Running,
    /// The source cannot be read. The kubelet tries again, and nothing is left behind that would hinder it.
    Unreadable(Reason, String),
    /// Only a fresh volume can help.
    Failed(String),
    Done {
        revision: i64,
    },
}

/// What to add to the source's revision, which may be `known`. A snapshot may be from before an earlier recovery's bump,
/// and clients have seen the revisions after that.
pub fn bump(record: &Record, source: &Source, known: Option<i64>) -> i64 {
    let Source::Snapshot(restore) = source else { return Restore::BUMP };
    let floor = record.origin.as_ref().map_or(0, |origin| origin.revision);
    restore.bump_revision.saturating_add(floor.saturating_sub(known.unwrap_or(0)).max(0))
}

/// Where members must keep apart, the old ones may hold every node.
fn lacks_room(seen: &Observation, seeding: &Seeding) -> bool {
    seen.member(&seeding.member).is_some_and(|seed| seen.has_fault(seed, Reason::Unschedulable))
}

/// An old member gets its Pod back, since a quorum that returns is better than any recovery. Not so the one whose volume
/// is being read, nor one that would take the room that it has made for the seed.
pub(crate) fn may_return(seen: &Observation, seeding: &Seeding, entry: &Entry) -> bool {
    let is_read = matches!(&seeding.source, Source::Volume { member, .. } if *member == entry.name);
    let is_displaced = seeding.displaced.contains(&entry.name) && lacks_room(seen, seeding);
    entry.stage == Stage::Revoked && !is_read && !is_displaced
}

/// The members of a replaced cluster that still have a Pod which a Service selects.
pub(crate) fn unfenced(seen: &Observation) -> impl Iterator<Item = &Member> {
    seen.members.iter().filter(|it| it.pod.is_some() && seen.entry(it).is_some_and(|entry| entry.is_replaced()))
}

/// Only its kubelet can end a Pod, and a Service falls back on terminating Pods that claim to serve. So the Pod also loses
/// the label that the Services select, which takes its name from the peers too. It is deleted first, since it is out of
/// our sight afterwards.
pub(crate) fn fence(seen: &Observation) -> Ruling {
    let deletion = unfenced(seen).find_map(|member| gate::may_discard_pod(seen, member, Reason::Leaving));
    Ok(deletion.map(Step::DeletePod).or_else(|| Some(Step::Fence(unfenced(seen).next()?.name.clone()))))
}

#[cfg(test)]
mod tests;
