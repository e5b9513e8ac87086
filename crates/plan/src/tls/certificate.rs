//! What the planner knows of a certificate. A shell has parsed it, and checked its signatures.

use std::{collections::BTreeSet, fmt, time::Duration};

use api::names;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// Nodes' clocks differ, so a certificate is valid from a tenth of its lifetime ago, and at most this.
const MOST_BACKDATE: u64 = 3600;
const MOST_LIFETIME: u64 = 100 * 365 * 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Peer,
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Peer,
    Server,
    Client,
}

/// A CA's certificate, in PEM that is always spelled the same way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ca(pub String);

pub type Trust = BTreeSet<Ca>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Life {
    pub from: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority {
    pub ca: Ca,
    pub life: Life,
}

/// A certificate whose key is at hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// A digest of its chain.
    pub id: String,
    pub life: Life,
    pub common_name: String,
    /// Its DNS names, in lower case, and its IP addresses.
    pub names: BTreeSet<String>,
    pub server_auth: bool,
    pub client_auth: bool,
    /// The known CAs that it chains to, each with the time for which that chain holds.
    pub anchors: Vec<Authority>,
}

impl Port {
    pub const ALL: [Self; 2] = [Self::Peer, Self::Client];

    pub fn roles(self) -> &'static [Role] {
        match self {
            Self::Peer => &[Role::Peer],
            Self::Client => &[Role::Server, Role::Client],
        }
    }

    /// Whose certificate the port checks.
    pub fn caller(self) -> Role {
        match self {
            Self::Peer => Role::Peer,
            Self::Client => Role::Client,
        }
    }

    /// Whose certificate the port presents.
    pub fn listener(self) -> Role {
        match self {
            Self::Peer => Role::Peer,
            Self::Client => Role::Server,
        }
    }

    pub fn spec(self, tls: &api::Tls) -> &api::PortTls {
        match self {
            Self::Peer => &tls.peer,
            Self::Client => &tls.client.port,
        }
    }

    pub fn ca_secret(self, cluster: &str) -> String {
        match self {
            Self::Peer => names::peer_ca_secret(cluster),
            Self::Client => names::ca_secret(cluster),
        }
    }
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Peer, Self::Server, Self::Client];

    pub fn port(self) -> Port {
        if self == Self::Peer { Port::Peer } else { Port::Client }
    }

    /// The Secret that Pods mount.
    pub fn secret(self, cluster: &str) -> String {
        match self {
            Self::Peer => names::peer_secret(cluster),
            Self::Server => names::server_secret(cluster),
            Self::Client => names::client_secret(cluster),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.caller().fmt(f)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Peer => "peer",
            Self::Server => "server",
            Self::Client => "client",
        })
    }
}

pub(super) fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

impl Life {
    /// Of a certificate that is made now. X.509 counts whole seconds.
    pub fn starting(now: Timestamp, lifetime: Duration) -> Self {
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let seconds = lifetime.as_secs().min(MOST_LIFETIME);
        let backdate = Duration::from_secs((seconds / 10).min(MOST_BACKDATE));
        Self { from: now.checked_sub(backdate).unwrap_or(now), until: later(now, Duration::from_secs(seconds)) }
    }

    pub fn length(self) -> SignedDuration {
        self.until.duration_since(self.from)
    }

    pub fn is_valid(self, now: Timestamp) -> bool {
        self.from <= now && now < self.until
    }

    /// With a third left.
    pub fn renew_at(self) -> Timestamp {
        self.with_left(3)
    }

    /// With a tenth left. From then on nothing that can wait is made to depend on it.
    pub fn last_call(self) -> Timestamp {
        self.with_left(10)
    }

    fn with_left(self, part: i32) -> Timestamp {
        self.until.checked_sub(self.length() / part).unwrap_or(self.from)
    }

    pub fn within(self, other: Self) -> Self {
        Self { from: self.from.max(other.from), until: self.until.min(other.until) }
    }
}

impl Leaf {
    pub fn is_from(&self, ca: &Ca) -> bool {
        self.anchors.iter().any(|anchor| anchor.ca == *ca)
    }

    /// The CA among `trust` that vouches for it the longest.
    pub fn anchor(&self, trust: &Trust) -> Option<&Authority> {
        self.anchors.iter().filter(|anchor| trust.contains(&anchor.ca)).max_by_key(|anchor| anchor.life.until)
    }

    /// Whether it is good for `name`, by Go's rule: a wildcard stands for one label.
    pub fn covers(&self, name: &str) -> bool {
        let is_address = name.parse::<std::net::IpAddr>().is_ok();
        let wildcard = name.split_once('.').filter(|_| !is_address).map(|(_, rest)| format!("*.{rest}"));
        self.names.contains(name) || wildcard.is_some_and(|it| self.names.contains(&it))
    }
}
