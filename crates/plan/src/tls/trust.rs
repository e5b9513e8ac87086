//! Which CAs each port trusts: wider as soon as a source offers a new one, narrower once nothing needs the old.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Ca, Door, Port, Role, Situation, Source, State, certificate::later, leaves};

type Doors = BTreeMap<Port, Door>;

/// For a record that says nothing about TLS: what the Pods have, if there are any.
pub(super) fn adopt(now: &Situation) -> State {
    let lagging = now.seats.iter().filter(|seat| {
        let scheme = seat.setup.as_ref().map(|setup| setup.peer_https).or(seat.listed.map(|(_, https)| https));
        now.formed && scheme.is_some_and(|https| https != now.peer_https)
    });
    State {
        peer: of_pods(now, Port::Peer),
        client: of_pods(now, Port::Client),
        require_certificate: now.setups().any(|setup| setup.client.is_some()),
        allow_plaintext: now.setups().any(|setup| setup.allow_plaintext),
        lagging: lagging.map(|seat| seat.name.clone()).collect(),
        ..State::default()
    }
}

fn of_pods(now: &Situation, port: Port) -> Option<Door> {
    let doors = || now.setups().filter_map(|setup| setup.door(port));
    let mut trust = now.stock(port).published.clone();
    if trust.is_empty() {
        trust = doors().flat_map(|door| door.trust.clone()).collect();
    }
    now.is_in_use(port).then(|| Door { trust, shared: doors().any(|door| door.shared) })
}

/// A port that the record has closed still needs its certificates until the last Pod has followed.
pub(super) fn present(now: &Situation, state: &State, port: Port) -> Option<Door> {
    state.door(port).cloned().or_else(|| of_pods(now, port))
}

pub(super) fn widen(now: &Situation, state: &State, port: Port) -> Option<Door> {
    let (stock, present) = (now.stock(port), present(now, state, port));
    let Some(offered) = stock.offered_trust() else { return present };
    let mut door = present.unwrap_or_default();
    door.trust.extend(offered);
    // Names are checked for as long as a shared CA is trusted, and never before the certificate in use carries them.
    let is_named = now.held(port.caller()).is_none_or(|leaf| now.identity.is_named_in(port.caller(), leaf));
    door.shared = if door.shared {
        stock.is_shared() || !stock.retiring(&door.trust).is_empty()
    } else {
        stock.is_shared() && (is_named || !now.is_in_use(port))
    };
    Some(door)
}

fn retiring<'a>(now: &'a Situation, doors: &'a Doors) -> impl Iterator<Item = (Port, &'a Ca)> {
    doors.iter().flat_map(|(port, door)| now.stock(*port).retiring(&door.trust).into_iter().map(|ca| (*port, ca)))
}

/// The overlap is the time in which clients read their Secret again, so it begins when that Secret has all that is new.
pub(super) fn overlap_from(
    now: &Situation,
    before: &State,
    doors: &Doors,
    callers_have_moved: bool,
) -> Option<Timestamp> {
    let is_wider = doors.iter().any(|(port, door)| before.door(*port).is_some_and(|it| it.trust != door.trust));
    let is_pending = retiring(now, doors).next().is_some() || leaves::changes_ca(now, Role::Server);
    let is_unknown = Port::ALL.iter().any(|port| now.stock(*port).source.hold().is_some());
    let is_published = doors.get(&Port::Client).is_none_or(|door| now.client.published.is_superset(&door.trust));
    if is_wider || !callers_have_moved || !is_published {
        None
    } else if is_pending {
        before.overlap_from.or(Some(now.time))
    } else {
        before.overlap_from.filter(|_| is_unknown)
    }
}

/// Early, if the old CAs are about to expire anyway, or the new one is due to be rotated itself.
pub(super) fn overlap_end(now: &Situation, doors: &Doors, from: Timestamp) -> Timestamp {
    let life = |port, ca: &Ca| now.stock(port).known.iter().find(|it| it.ca == *ca).map(|it| it.life);
    let old_ones_end = retiring(now, doors).filter_map(|(port, ca)| Some(life(port, ca)?.last_call())).max();
    let own = retiring(now, doors).map(|(port, _)| now.stock(port)).filter(|stock| stock.source == Source::Own);
    let next_is_due = own.filter_map(|stock| Some(stock.signers.first()?.life.renew_at()));
    next_is_due.chain(old_ones_end).fold(later(from, now.wish.ca_overlap.0), Timestamp::min).max(from)
}

/// Drops the old CAs, if every member has been seen with certificates that need none of them. Both ports go together,
/// so that one roll serves both.
pub(super) fn narrow(now: &Situation, doors: &mut Doors) -> bool {
    let has_moved = |port: Port| {
        let offered = now.stock(port).offered_trust();
        offered.is_none_or(|offered| now.stock(port).held.values().all(|leaf| leaf.anchor(&offered).is_some()))
    };
    if now.behind().next().is_some() || !doors.keys().copied().all(has_moved) {
        return false;
    }
    for (port, door) in doors {
        if let Some(trust) = now.stock(*port).offered_trust() {
            *door = Door { trust, shared: door.shared && now.stock(*port).is_shared() };
        }
    }
    true
}

/// The source's hosts go once it has retired. A cluster of one or two would pause for that roll, and so keeps them until
/// its peer port changes anyway.
pub(super) fn guests(now: &Situation, before: &State, state: &State) -> BTreeSet<String> {
    let would_pause = now.seats.iter().filter(|seat| seat.has_data).count() <= 2 && state.peer == before.peer;
    now.guests.clone().or_else(|| would_pause.then(|| before.guests.clone())).unwrap_or_default()
}

/// Puts the doors in the record. A port gets TLS, or begins to ask for certificates, only once they are in its Secrets.
pub(super) fn open(now: &Situation, doors: &Doors, state: &mut State) {
    let is_stocked = |role: Role| {
        let is_usable = doors.get(&role.port()).is_some_and(|door| leaves::is_usable(now, role, door));
        is_usable && !now.stock(role.port()).lost.contains(&role)
    };
    let wish = &now.wish.client;
    let has_source = |port| now.stock(port).offered_trust().is_some();
    if state.peer.is_some() || (has_source(Port::Peer) && is_stocked(Role::Peer)) {
        state.peer = doors.get(&Port::Peer).cloned();
    }
    // Even with no certificate in it, the clients' Secret is where they find the CAs.
    let is_blank = now.held(Role::Client).is_none() && !now.client.lost.contains(&Role::Client);
    let serves_clients = is_stocked(Role::Client) || (is_blank && !wish.require_certificate);
    let is_ready = has_source(Port::Client) && is_stocked(Role::Server) && serves_clients;
    if is_ready {
        state.require_certificate = wish.require_certificate;
        state.allow_plaintext = wish.allow_plaintext == Some(true);
    }
    if state.client.is_some() || is_ready {
        state.client = doors.get(&Port::Client).filter(|_| now.client.source != Source::Off).cloned();
    }
}
