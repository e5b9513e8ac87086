//! When a member may be given leadership.
//!
//! DNS may give a member's old address for a while after it gets a new Pod. Raft does not mind as long as the member can
//! dial the leader. But followers forward lease renewals to the leader by its name, so under such a leader leases expire,
//! and a follower that has a new Pod too is cut off.

use std::time::Duration;

use api::Reason;

use crate::{Container, Hold, Member, Observation, cluster::turn};

/// CoreDNS and NodeLocal DNSCache keep an answer for 30 s, and the new address takes a moment to reach them.
const STALE_NAME: Duration = Duration::from_secs(31);

/// A joiner never has one: nobody looks its name up before it is published.
pub(crate) fn may_have_stale_name(seen: &Observation, member: &Member) -> bool {
    member.live_pod().is_some_and(|pod| {
        pod.returned && matches!(pod.container, Container::Running { since, .. } if seen.since(since) < STALE_NAME)
    })
}

pub(crate) fn needs_known_name(seen: &Observation, heir: &Member) -> Result<(), Hold> {
    if !may_have_stale_name(seen, heir) {
        return Ok(());
    }
    let message = format!(
        "{} has a new Pod, and can lead only once DNS caches have dropped its old address, within {}s",
        heir.name,
        STALE_NAME.as_secs()
    );
    Err(Hold::new(Reason::AwaitingTurn, message))
}

/// Holds a planned step on the leader until its heir can be reached.
pub(super) fn needs_heir(seen: &Observation, member: &Member) -> Result<(), Hold> {
    let heir = turn::heir(seen, &member.name).filter(|_| seen.is_leader(member) && seen.is_healthy(member));
    heir.map_or(Ok(()), |heir| needs_known_name(seen, heir))
}
