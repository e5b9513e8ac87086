//! The TLS that Pods should have, as the record keeps it, and that one Pod has.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Port, Trust};

/// Whom a port lets in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Door {
    #[serde(skip_serializing_if = "Trust::is_empty")]
    pub trust: Trust,
    /// A CA in it also issues for others, so a caller's certificate must name this cluster.
    pub shared: bool,
}

/// Pods are made from this and not from the spec, so a spec that cannot work touches none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<Door>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Door>,
    pub require_certificate: bool,
    pub allow_plaintext: bool,
    /// The members that still listen for peers on the scheme that the cluster is leaving.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lagging: BTreeSet<String>,
    /// The peer hosts of an etcd that is being moved in.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub guests: BTreeSet<String>,
    /// A certificate is missing or has expired, so a member that is restarted would not come back. No roll goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub halted: bool,
    /// Since when all that callers are given comes from the new CAs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap_from: Option<Timestamp>,
}

/// All that etcd reads about TLS when it starts. It never changes in a Pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Setup {
    /// With this a member can dial peers that listen with TLS, however it listens itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<Door>,
    /// Where a peer's certificate must name this cluster, it may name one of these hosts instead.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub guests: BTreeSet<String>,
    #[serde(rename = "peerHTTPS")]
    pub peer_https: bool,
    #[serde(rename = "clientHTTPS")]
    pub client_https: bool,
    /// Present if clients must show a certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Door>,
    /// The client port serves plain HTTP beside TLS.
    pub allow_plaintext: bool,
}

impl State {
    pub fn door(&self, port: Port) -> Option<&Door> {
        if port == Port::Peer { self.peer.as_ref() } else { self.client.as_ref() }
    }

    /// `peer_https` is the record's scheme.
    pub fn setup(&self, peer_https: bool, member: &str) -> Setup {
        let checks_names = peer_https && self.peer.as_ref().is_some_and(|door| door.shared);
        Setup {
            peer: self.peer.clone(),
            guests: if checks_names { self.guests.clone() } else { BTreeSet::new() },
            peer_https: peer_https != self.lagging.contains(member),
            client_https: self.client.is_some(),
            client: self.client.clone().filter(|_| self.require_certificate),
            allow_plaintext: self.client.is_some() && self.allow_plaintext,
        }
    }
}

impl Setup {
    /// Absent if the member checks no certificate on that port.
    pub fn door(&self, port: Port) -> Option<&Door> {
        if port == Port::Peer { self.peer.as_ref() } else { self.client.as_ref() }
    }

    pub fn door_mut(&mut self, port: Port) -> Option<&mut Door> {
        if port == Port::Peer { self.peer.as_mut() } else { self.client.as_mut() }
    }

    /// Whether the Pod mounts that port's Secrets.
    pub fn uses(&self, port: Port) -> bool {
        if port == Port::Peer { self.peer.is_some() } else { self.client_https }
    }

    pub fn listens_with_tls(&self, port: Port) -> bool {
        if port == Port::Peer { self.peer_https } else { self.client_https }
    }
}
