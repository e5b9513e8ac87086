//! Snapshots, to a real S3 server and to volumes. Files are judged by the standard tools: curl, etcdutl, zstd and age.

pub mod bucket;
mod input;
mod large;
mod once;
mod schedule;
mod sealed;
pub mod snapshots;
mod volume;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("backup-input", input::run).quick().any_version().pods(0).takes(8),
        Scenario::new("backup-s3", once::run).needs(Needs::Lab).pods(4).takes(60),
        Scenario::new("backup-volume", volume::run).needs(Needs::Lab).any_version().pods(2).takes(45),
        Scenario::new("backup-schedule", schedule::run).needs(Needs::Lab).any_version().pods(2).takes(70),
        Scenario::new("restore-sealed", sealed::run).needs(Needs::Lab).any_version().pods(3).takes(70),
        // Its load would slow the members of every other scenario.
        Scenario::new("backup-large", large::run).needs(Needs::Lab).any_version().pods(8).takes(160),
    ]
}
