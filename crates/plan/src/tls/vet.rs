//! Checks the certificates that the user or cert-manager gives, before any of them is used.

use std::collections::BTreeMap;

use api::{Reason, Tls};
use jiff::Timestamp;

use super::{Identity, Leaf, Offer, Port, Role, Source, State, Trust};
use crate::{Hold, Record};

/// What is wrong with one certificate, in words that follow the name of its Secret.
pub type Flaw = (Role, String);

pub fn offer(
    wish: &Tls,
    identity: &Identity,
    port: Port,
    (trust, leaves): (Trust, BTreeMap<Role, Leaf>),
    now: Timestamp,
) -> Result<Offer, Flaw> {
    let shared = port.spec(wish).dedicated_ca != Some(true);
    for (role, leaf) in &leaves {
        check(wish, identity, *role, leaf, &trust, shared, now).map_err(|flaw| (*role, flaw))?;
    }
    Ok(Offer { trust, leaves, shared })
}

fn check(
    wish: &Tls,
    identity: &Identity,
    role: Role,
    leaf: &Leaf,
    trust: &Trust,
    shared: bool,
    now: Timestamp,
) -> Result<(), String> {
    if now >= leaf.life.until {
        return Err(format!("its certificate expired at {}; renew it", leaf.life.until));
    }
    if now < leaf.life.from {
        return Err(format!("its certificate is not valid before {}; check the clocks", leaf.life.from));
    }
    let client_auth_for = match role {
        Role::Peer => Some("members dial each other with it"),
        Role::Server => wish.client.require_certificate.then_some("etcd's HTTP gateway calls its own port with it"),
        Role::Client => Some("clients show it"),
    };
    if role != Role::Client && !leaf.server_auth {
        return Err("its certificate lacks the extended key usage serverAuth; issue it with that".into());
    }
    if let Some(why) = client_auth_for.filter(|_| !leaf.client_auth) {
        return Err(format!("its certificate lacks the extended key usage clientAuth, and {why}; issue it with that"));
    }
    let mut missing = identity.needed(role, shared);
    missing.retain(|name| !leaf.covers(name));
    if !missing.is_empty() {
        let is_for_sharing = identity.needed(role, false).iter().all(|name| leaf.covers(name));
        let or = if is_for_sharing { ", or set dedicatedCA if its CA issues for this port alone" } else { "" };
        return Err(format!("its certificate lacks the SAN {}; issue it with that{or}", missing.join(", ")));
    }
    if role == Role::Client && leaf.covers(&identity.peer_name()) {
        return Err(
            "its certificate carries the members' names, so a client could join as a peer; issue one without".into()
        );
    }
    match leaf.anchor(trust) {
        None => {
            Err("its certificate is not signed by a CA in ca.crt; put the CA there, and any intermediates in tls.crt"
                .into())
        }
        Some(anchor) if now >= anchor.life.until => Err(format!("its CA expired at {}; renew it", anchor.life.until)),
        Some(anchor) if now < anchor.life.from => Err(format!("its CA is not valid before {}", anchor.life.from)),
        Some(_) => Ok(()),
    }
}

/// Foreign members trust no CA but the one that ours joined them with, so the peer port keeps that until they have retired.
pub fn beside_foreign_members(record: &Record, peer: &Source) -> Option<Hold> {
    let trusted = record.tls.as_ref().and_then(|state| state.peer.as_ref()).map(|door| &door.trust);
    let is_kept = match peer {
        Source::Given(offer) => trusted.is_none_or(|trusted| *trusted == offer.trust),
        Source::Unusable(_) => true,
        Source::Off | Source::Own => false,
    };
    let message =
        "spec.tls.peer has another CA than the source's members trust; it takes effect once they have retired";
    (record.moving_in.is_some() && record.peer_tls && !is_kept).then(|| Hold::new(Reason::PeerTrustMissing, message))
}

/// A peer port that takes any certificate of its CAs must not share one with the clients. Returns the port whose source
/// would bring that about.
pub fn separation(state: Option<&State>, peer: &Source, client: &Source) -> Option<(Port, Hold)> {
    let door = |port| state.and_then(|state| state.door(port));
    let refuse = |port| {
        let message = "both ports would have the same CA while the peer port takes any certificate of it, so a client \
                       could join as a peer; give each port a CA of its own, or remove spec.tls.peer.dedicatedCA";
        Some((port, Hold::new(Reason::CertificateInvalid, message)))
    };
    let clients = client.offer().map(|offer| &offer.trust);
    let is_clients = |trust: &Trust| clients.is_some_and(|clients| !clients.is_disjoint(trust));
    let will_check_names = peer.offer().is_some_and(|offer| offer.shared);
    if !will_check_names && door(Port::Peer).is_some_and(|door| !door.shared && is_clients(&door.trust)) {
        return refuse(Port::Client);
    }
    let peers = &peer.offer().filter(|offer| !offer.shared)?.trust;
    let was_clients = door(Port::Client).is_some_and(|door| !door.trust.is_disjoint(peers));
    refuse(Port::Peer).filter(|_| was_clients || is_clients(peers))
}
