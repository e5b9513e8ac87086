//! The names that each certificate carries.

use std::{collections::BTreeSet, net::IpAddr};

use api::names;

use super::{Leaf, Role};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub cluster: String,
    pub namespace: String,
    pub domain: String,
    pub extra_names: Vec<String>,
}

/// What a certificate is issued for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub common_name: String,
    /// DNS names and IP addresses.
    pub names: BTreeSet<String>,
    /// Every certificate serves as a client's: etcd's HTTP gateway calls its own port with the server's.
    pub server_auth: bool,
}

impl Identity {
    /// What the operator asks of its own CA, or of cert-manager.
    pub fn subject(&self, role: Role) -> Subject {
        let (cluster, namespace) = (&self.cluster, &self.namespace);
        let mut all = self.needed(role, true);
        match role {
            // The address check looks this one up, and so passes even where DNS has no reverse records.
            Role::Peer => all.push(format!("{}.{namespace}.svc", names::peer_service(cluster))),
            Role::Server => {
                let service = names::service_host(cluster, namespace);
                all.extend([cluster.clone(), format!("{cluster}.{namespace}"), self.in_full(&service)]);
                all.extend([self.members(), self.in_full(&self.members()), "localhost".into(), "::1".into()]);
            }
            Role::Client => {}
        }
        // With authentication on, etcd takes a client's common name for the user.
        let common_name = if role == Role::Client { "root".into() } else { format!("{cluster} {role}") };
        Subject { common_name, names: all.into_iter().collect(), server_auth: role != Role::Client }
    }

    /// The least that a certificate must carry, from a CA that is `shared` with others or not.
    pub fn needed(&self, role: Role, shared: bool) -> Vec<String> {
        match role {
            // A reverse lookup answers with the full name.
            Role::Peer if shared => vec![self.members(), self.in_full(&self.members())],
            Role::Peer => vec![self.members()],
            // etcdctl in the Pod dials the loopback address.
            Role::Server => [names::service_host(&self.cluster, &self.namespace), "127.0.0.1".into()]
                .into_iter()
                .chain(self.extra_names.iter().map(|name| canonical(name)))
                .collect(),
            Role::Client => shared.then(|| names::client_name(&self.cluster, &self.namespace)).into_iter().collect(),
        }
    }

    /// Whether a port whose CA is shared would take it for this cluster's.
    pub fn is_named_in(&self, role: Role, leaf: &Leaf) -> bool {
        role == Role::Server || self.needed(role, true).iter().all(|name| leaf.covers(name))
    }

    pub fn peer_name(&self) -> String {
        names::peer_name(&self.cluster, &self.namespace)
    }

    fn members(&self) -> String {
        names::member_host(&self.cluster, &self.namespace, "*")
    }

    fn in_full(&self, short: &str) -> String {
        format!("{short}.{}", self.domain)
    }
}

/// As it reads when it comes back out of a certificate.
fn canonical(name: &str) -> String {
    name.parse::<IpAddr>().map_or_else(|_| name.to_ascii_lowercase(), |address| address.to_string())
}
