//! Moves the peer port between plain HTTP and TLS.
//!
//! Two members talk as long as one of them can dial the other. So first every member learns to dial TLS. Then one at a
//! time listens on the new scheme, which nobody dials until etcd has its new URL; meanwhile it dials the others.

use super::{Seat, Situation, Source, State};
use crate::MemberId;

/// For a voter only: before 3.5.31 and 3.6.12, updating a learner promotes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UrlUpdate {
    pub member: String,
    pub id: MemberId,
    pub https: bool,
}

/// Returns the scheme of new members.
pub(super) fn advance(now: &Situation, before: &State, state: &mut State) -> bool {
    state.lagging.retain(|name| now.seats.iter().any(|seat| seat.name == *name));
    // Founders are made again, from the spec. Foreign members can dial only their own scheme.
    if !now.formed || now.guests.is_some() {
        return now.peer_https;
    }
    let wanted = match now.peer.source {
        Source::Off => false,
        Source::Unusable(_) => now.peer_https,
        Source::Own | Source::Given(_) => true,
    };
    if wanted != now.peer_https {
        let all_can_dial = before.peer.is_some() && now.setups().all(|setup| setup.peer.is_some());
        if wanted && !all_can_dial {
            return now.peer_https;
        }
        // Each member with data keeps the scheme that it has.
        let others = now.seats.iter().filter(|seat| seat.has_data && !state.lagging.contains(&seat.name));
        state.lagging = others.map(|seat| seat.name.clone()).collect();
        return wanted;
    }

    let is_settled = |seat: &Seat| {
        let setup = state.setup(now.peer_https, &seat.name);
        seat.ready && seat.listed.is_some_and(|(_, https)| https == setup.peer_https) && seat.setup == Some(setup)
    };
    let others_are_settled = |seat: &&Seat| now.seats.iter().all(|other| other.name == seat.name || is_settled(other));
    let lagging = now.seats.iter().filter(|seat| state.lagging.contains(&seat.name));
    let next = lagging.filter(others_are_settled).min_by_key(|seat| seat.leader);
    let is_all_plain = !now.peer_https && state.lagging.is_empty() && now.seats.iter().all(is_settled);
    if let Some(seat) = next {
        state.lagging.remove(&seat.name);
    } else if is_all_plain && now.peer.source == Source::Off {
        state.peer = None;
    }
    now.peer_https
}

/// The record must agree with the Pod, so that a look at a Pod that has since been replaced undoes nothing.
pub(super) fn url_update(now: &Situation) -> Option<UrlUpdate> {
    now.seats.iter().find_map(|seat| {
        let https = now.state.as_ref()?.setup(now.peer_https, &seat.name).peer_https;
        let (id, is_listed_https) = seat.listed?;
        (seat.setup.as_ref()?.peer_https == https && is_listed_https != https).then(|| UrlUpdate {
            member: seat.name.clone(),
            id,
            https,
        })
    })
}
