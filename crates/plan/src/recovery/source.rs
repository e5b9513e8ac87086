//! Where a seed's data comes from, and what that may lack.

use std::fmt;

use api::{Medium, Reason, Restore};
use serde::{Deserialize, Serialize};

use crate::{Hold, Member, Observation, Stage, maintenance::hashes::has_diverged};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// A member that was running when quorum went, and so still gives a snapshot.
    Running {
        member: String,
        applied: u64,
    },
    /// The database on a member's PVC. One that has started without quorum serves nothing, but has replayed its log into
    /// that file, up to `applied`.
    Volume {
        member: String,
        applied: Option<u64>,
    },
    Snapshot(Box<Restore>),
}

impl Source {
    /// The survivor, and how far it is known to have come.
    pub fn survivor(&self) -> Option<(&str, Option<u64>)> {
        match self {
            Self::Running { member, applied } => Some((member, Some(*applied))),
            Self::Volume { member, applied } => Some((member, *applied)),
            Self::Snapshot(_) => None,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running { member, applied } => write!(f, "member {member} at raft index {applied}"),
            Self::Volume { member, applied: Some(at) } => write!(f, "the volume of {member} at raft index {at}"),
            Self::Volume { member, applied: None } => write!(f, "the volume of {member}"),
            Self::Snapshot(restore) => restore.fmt(f),
        }
    }
}

/// How far the member has come, if it is the member that says so. Only committed entries are applied, so any two compare.
pub(crate) fn applied(seen: &Observation, member: &Member) -> Option<u64> {
    seen.entry(member).filter(|entry| entry.stage == Stage::Revoked && !seen.is_foreign(member))?;
    let vitals = || member.vitals().filter(|vitals| vitals.member_id.is_some()).map(|vitals| vitals.applied);
    member.status().map(|status| status.applied).or_else(vitals)
}

pub(super) fn survivors(seen: &Observation) -> impl Iterator<Item = (&Member, u64)> {
    seen.members.iter().filter_map(|member| Some((member, applied(seen, member)?)))
}

pub(super) fn gives_snapshot(seen: &Observation, member: &Member) -> bool {
    member.live_pod().is_some() && seen.own_status(member).is_some()
}

pub(super) fn has_volume(seen: &Observation, member: &Member) -> bool {
    seen.entry(member).is_some_and(|entry| entry.medium == Medium::Pvc && entry.stage == Stage::Revoked)
        && member.live_volume().is_some_and(|volume| !volume.lost)
}

/// Its data is known to differ from the majority's, so how far it has come counts for nothing.
pub(super) fn is_wrong(seen: &Observation, source: &Source) -> bool {
    source.survivor().and_then(|(name, _)| seen.member(name)).is_some_and(|member| has_diverged(seen, member))
}

fn read(seen: &Observation, member: &Member) -> Option<Source> {
    let (name, applied) = (member.name.clone(), applied(seen, member));
    match applied {
        Some(applied) if gives_snapshot(seen, member) => Some(Source::Running { member: name, applied }),
        _ => has_volume(seen, member).then_some(Source::Volume { member: name, applied }),
    }
}

/// The member that is `named`, or else the most advanced. A lesser one is never taken unless it is named.
pub(super) fn choose(seen: &Observation, named: Option<&str>) -> Result<Source, Hold> {
    let refuse = |message: String| Hold::new(Reason::NoSurvivor, message);
    let member = match named {
        Some(name) => {
            let member = seen.with_data().find(|member| member.name == name);
            let member = member.ok_or_else(|| refuse(format!("{name} is not a member that has had data")))?;
            if seen.is_foreign(member) || seen.has_fault(member, Reason::DataLost) {
                return Err(refuse(format!("{name} no longer has this cluster's data")));
            }
            member
        }
        None => {
            let best = survivors(seen)
                .max_by_key(|(it, at)| (!has_diverged(seen, it), *at, gives_snapshot(seen, it), has_volume(seen, it)));
            let message = "no member answers; bring one back, name one whose PVC can be read, or restore a snapshot";
            best.ok_or_else(|| refuse(message.into()))?.0
        }
    };
    read(seen, member).ok_or_else(|| {
        let name = &member.name;
        refuse(format!("{name} gives no snapshot, and has no PVC to read; name another member, or restore a snapshot"))
    })
}

pub(super) fn may_lose(seen: &Observation, source: &Source) -> String {
    let list = |names: Vec<&str>| Some(names.join(", ")).filter(|names| !names.is_empty());
    let Some((name, reached)) = source.survivor() else {
        let alive = list(survivors(seen).map(|(member, _)| member.name.as_str()).collect());
        let newer = alive.map(|names| format!(" Newer data is most likely still on {names}."));
        return format!("Every write since the snapshot was taken.{}", newer.unwrap_or_default());
    };
    let mut said = vec![match reached {
        _ if seen.membership.is_some() => "Every write from now until the new cluster takes over.".to_owned(),
        Some(index) => format!("Any write after raft index {index}, the last that {name} knows to be committed."),
        None => format!("Any write that is not in the database file of {name}, whose log is not replayed."),
    }];
    if is_wrong(seen, source) {
        said.push(format!("The data of {name} is known to differ from what the majority had."));
    }
    let furthest = survivors(seen).map(|(_, index)| index).max().max(seen.furthest);
    if let Some((furthest, reached)) = furthest.zip(reached).filter(|(furthest, reached)| furthest > reached) {
        said.push(format!("At least {} entries are lost: index {furthest} was committed.", furthest - reached));
    }
    let silent = seen.with_data().filter(|member| member.name != name && applied(seen, member).is_none());
    let silent = list(silent.map(|member| member.name.as_str()).collect());
    said.extend(silent.map(|names| format!("No answer from {names}, which may have come further.")));
    said.join(" ")
}
