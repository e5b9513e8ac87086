//! TLS: who gets in, where certificates come from, and how they change under a running cluster.
//!
//! The judges are curl and openssl, which share no code with the operator.

pub(super) mod authority;
mod away;
pub(super) mod cert_manager;
pub(super) mod credentials;
mod deletions;
mod door;
mod enabling;
pub(super) mod kube_apiserver;
mod leaks;
pub(super) mod moves;
mod ports;
mod progress;
mod provided;
mod renewal;
mod rotation;
mod server_names;
mod sharing;

use crate::harness::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        away::scenarios(),
        cert_manager::scenarios(),
        deletions::scenarios(),
        enabling::scenarios(),
        kube_apiserver::scenarios(),
        moves::scenarios(),
        ports::scenarios(),
        provided::scenarios(),
        renewal::scenarios(),
        rotation::scenarios(),
        sharing::scenarios(),
    ];
    groups.into_iter().flatten().collect()
}
