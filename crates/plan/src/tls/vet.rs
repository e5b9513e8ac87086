//! Checks the certificates that the user or cert-manager gives, before any of them is used.

use std::collections::BTreeMap;

use api::Tls;
use jiff::Timestamp;

use super::{Identity, Leaf, Offer, Port, Role, Trust};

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

/// A peer port that takes any certificate of its CA must not have the clients' CA.
pub fn separation(peer: &Offer, client: &Offer) -> Result<(), String> {
    if peer.shared || peer.trust.is_disjoint(&client.trust) {
        return Ok(());
    }
    Err("spec.tls.peer.dedicatedCA is true, but the client port has the same CA, so a client could join as a peer; \
         remove dedicatedCA, or give the peers a CA of their own"
        .into())
}
