//! The member that a snapshot is read from.

use api::Reason;
use serde::{Deserialize, Serialize};

use crate::{ClusterId, Hold, Member, MemberId, Observation, maintenance::hashes};

/// Addresses are reused, so the Job checks both IDs before it reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub member: String,
    pub member_id: MemberId,
    pub cluster_id: ClusterId,
    /// The member must show that it has every acknowledged write. One that the user named need not.
    pub needs_quorum: bool,
}

/// `named` is the user's choice, and `failed` the number of earlier attempts.
pub fn source(seen: &Observation, named: Option<&str>, failed: u32) -> Result<Source, Hold> {
    let none = |why: String| Hold::new(Reason::NoSnapshotSource, why);
    let cluster = &seen.wish.name;
    if !seen.record.is_formed() || seen.record.parked {
        let state = if seen.record.parked { "is parked" } else { "has not formed yet" };
        return Err(none(format!("{cluster} {state}")));
    }
    let member = match named {
        Some(name) => {
            let found = seen.with_data().find(|member| member.name == name);
            found.ok_or_else(|| none(format!("{cluster} has no member {name} that holds data")))?
        }
        None => best(seen, failed).ok_or_else(|| {
            none(format!("{cluster} has no healthy voter: to save what one member still holds, name it in spec.member"))
        })?,
    };
    let status = seen.own_status(member).ok_or_else(|| none(format!("{} does not answer clients", member.name)))?;
    Ok(Source {
        member: member.name.clone(),
        member_id: status.member_id,
        cluster_id: status.cluster_id,
        needs_quorum: named.is_none(),
    })
}

/// The leader is spared the load. Among equals, each attempt takes the next.
fn best(seen: &Observation, failed: u32) -> Option<&Member> {
    let rank = |member: &Member| {
        let is_going = seen.record.claim(&member.name).is_some() || member.is_deleted();
        (is_going, seen.is_leader(member), member.is_outdated())
    };
    // Retention would in time replace every good backup with copies of data that is known to be wrong.
    let sound = || hashes::trusted(seen);
    let least = sound().map(rank).min()?;
    let equals: Vec<_> = sound().filter(|member| rank(member) == least).collect();
    equals.get(failed as usize % equals.len()).copied()
}
