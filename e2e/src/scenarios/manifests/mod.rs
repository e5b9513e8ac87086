//! The docs, put to the test: their manifests are applied, the quick start is followed, and their links resolve.

mod apply;
mod examples;
mod files;
mod find;
mod fragment;
#[cfg(test)]
mod links;
mod quickstart;
mod script;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        // The lab has Helm.
        Scenario::new("manifests", apply::run).needs(Needs::Lab).quick().any_version().pods(1).takes(60),
        Scenario::new("quickstart", quickstart::run).needs(Needs::Lab).any_version().pods(5).takes(70),
        Scenario::new("example-backups", examples::backups).needs(Needs::Lab).any_version().takes(25),
        Scenario::new("example-users", examples::users).needs(Needs::Lab).any_version().takes(20),
    ]
}
