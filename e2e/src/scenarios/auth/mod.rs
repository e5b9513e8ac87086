//! etcd's authentication, and EtcdUsers.

mod input;
mod leaks;
pub(super) mod login;
mod own_ca;
mod renewal;
mod switch;
mod users;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("auth-input", input::run).quick().any_version().pods(1).takes(3),
        Scenario::new("auth-users", users::run).needs(Needs::Lab).quick().pods(1).takes(35),
        Scenario::new("auth-switch", switch::run).needs(Needs::Lab).pods(4).takes(100),
        Scenario::new("auth-own-ca", own_ca::run).needs(Needs::Lab).any_version().pods(1).takes(15),
        Scenario::new("auth-renewal", renewal::run).needs(Needs::Lab).any_version().pods(1).takes(70),
    ]
}
