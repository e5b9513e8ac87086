//! The TLS planner: which CAs the members trust, which certificates they present, and on which scheme peers listen.
//!
//! etcd reads its certificate at each handshake, and its CAs only at start. So certificates are in Secrets, which change
//! under a running Pod, and CAs are in the Pod itself, as part of its [`Setup`]. The record holds the setup that Pods
//! should have, and the ordinary roll brings it to them.
//!
//! ```text
//! a source offers a new CA -> trust both -> roll -> reissue -> overlap -> reissue the server's -> drop the old -> roll
//! ```
//!
//! No stage is stored. Each follows from the record, the Secrets and the Pods, under one invariant: every certificate in
//! use is trusted by every running member.

pub mod authority;
mod certificate;
pub mod delivery;
mod identity;
mod leaves;
mod report;
mod scheme;
mod setup;
mod situation;
mod trust;
pub mod vet;

use std::collections::BTreeMap;

pub use certificate::{Authority, Ca, Leaf, Life, Port, Role, Trust};
pub use identity::{Identity, Subject};
use jiff::Timestamp;
pub use leaves::Issue;
pub use report::{Progress, progress};
pub use scheme::UrlUpdate;
pub use setup::{Door, Setup, State};
pub use situation::{Offer, Seat, Situation, Source, Stock};

use crate::Hold;

/// What should be stored. A shell writes the record first and the Secrets after, and may be killed in between.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// For the record. Absent until every port that is to have TLS has its certificates, so that no Pod starts without.
    pub state: Option<State>,
    /// For the record: the scheme of new members' peer URLs.
    pub peer_https: bool,
    /// The `ca.crt` of each port's Secrets. A port with none has no Secrets to keep.
    pub published: BTreeMap<Port, Trust>,
    /// The certificates that are to change.
    pub issues: BTreeMap<Role, Issue>,
    pub url_update: Option<UrlUpdate>,
    pub hold: Option<Hold>,
    /// When the old CAs may go, once the overlap has begun.
    pub overlap_ends: Option<Timestamp>,
    /// A certificate from a new CA is on offer, and not in use yet.
    is_reissuing: bool,
}

pub fn next(now: &Situation) -> Plan {
    let before = now.state.clone().unwrap_or_else(|| trust::adopt(now));
    let mut state = before.clone();
    let mut hold = Port::ALL.iter().find_map(|port| now.stock(*port).source.hold().cloned());

    let mut doors = BTreeMap::new();
    for port in Port::ALL {
        let Some(wider) = trust::widen(now, &before, port) else { continue };
        let present = trust::present(now, &before, port);
        let obstacle = leaves::stranded(now, port, &wider)
            .or_else(|| leaves::nameless(now, port, &wider))
            .or_else(|| leaves::unchecked(now, port, present.as_ref()?, &wider));
        if obstacle.is_some() {
            hold = hold.or(obstacle);
            doors.extend(present.map(|door| (port, door)));
        } else {
            doors.insert(port, wider);
        }
    }

    let choose = |role: Role, is_over| Some((role, leaves::choose(now, role, doors.get(&role.port())?, is_over)));
    let mut choices: BTreeMap<_, _> =
        [Role::Peer, Role::Client].into_iter().filter_map(|it| choose(it, true)).collect();
    let callers_have_moved = !choices.values().any(|choice| choice.is_moving);
    state.overlap_from = trust::overlap_from(now, &before, &doors, callers_have_moved);
    let overlap_ends = state.overlap_from.map(|from| trust::overlap_end(now, &doors, from));
    // Before the first member, nobody can have relied on a CA.
    let is_unused = !now.formed && now.seats.is_empty();
    let is_over = overlap_ends.is_some_and(|end| is_unused || end <= now.time);
    choices.extend(choose(Role::Server, is_over));

    let is_moving = choices.values().any(|choice| choice.is_moving);
    if is_over && !is_moving && trust::narrow(now, &mut doors) {
        state.overlap_from = None;
    }
    trust::open(now, &doors, &mut state);
    state.guests = trust::guests(now, &before, &state);
    let peer_https = scheme::advance(now, &before, &mut state);
    let is_issued = |role| choices.get(&role).is_some_and(|choice| choice.issue.is_some());
    let unmet = leaves::unmet(now, &state, is_issued);
    state.halted = unmet.is_some();

    let is_complete = Port::ALL.iter().all(|port| {
        let is_wanted = now.stock(*port).source != Source::Off || (*port == Port::Peer && peer_https);
        !is_wanted || state.door(*port).is_some()
    });
    let may_record = now.state.is_some() || is_complete || now.setups().next().is_some();
    Plan {
        url_update: scheme::url_update(now),
        peer_https,
        published: doors.into_iter().map(|(port, door)| (port, door.trust)).collect(),
        issues: choices.into_iter().filter_map(|(role, choice)| Some((role, choice.issue?))).collect(),
        hold: hold.or(unmet),
        overlap_ends: overlap_ends.filter(|_| state.overlap_from.is_some()),
        is_reissuing: is_moving,
        state: may_record.then_some(state),
    }
}

#[cfg(test)]
mod sabotage;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod world;
