//! Restoring a snapshot into a new cluster, and recovering one that has lost its quorum.

mod automatic;
mod fencing;
mod foreign;
mod input;
mod kube_apiserver;
mod once;
mod password;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("recovery-input", input::run).any_version().pods(0).takes(6),
        Scenario::new("recovery-automatic", automatic::run).needs(Needs::Lab).pods(4).takes(90),
        Scenario::new("recovery-fencing", fencing::run).needs(Needs::WholeLab).any_version().takes(80),
        // The API server costs as much as two members.
        Scenario::new("recovery-kube-apiserver", kube_apiserver::run).needs(Needs::Lab).pods(5).takes(90),
        Scenario::new("restore-foreign", foreign::run).needs(Needs::Lab).pods(3).takes(70),
        Scenario::new("restore-foreign-password", password::restore).needs(Needs::Lab).pods(2).takes(55),
        Scenario::new("recovery-password", password::recover).needs(Needs::Lab).any_version().pods(2).takes(75),
        Scenario::new("restore-once", once::run).needs(Needs::Lab).pods(2).quick().takes(45),
    ]
}
