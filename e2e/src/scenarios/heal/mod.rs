//! One scenario for each row of the table of faults in `docs/concepts.md`, and the proofs of the quorum gate.

mod crashes;
mod data;
mod deletions;
mod expect;
pub(super) mod inherited;
mod learners;
mod nodes;
pub(super) mod pods;
mod quorum;
mod repeats;
mod slow;
mod strangers;
mod trial;
mod unresponsive;
mod volumes;

use crate::harness::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        data::scenarios(),
        strangers::scenarios(),
        crashes::scenarios(),
        inherited::scenarios(),
        pods::scenarios(),
        volumes::scenarios(),
        nodes::scenarios(),
        unresponsive::scenarios(),
        slow::scenarios(),
        learners::scenarios(),
        quorum::scenarios(),
        repeats::scenarios(),
        deletions::scenarios(),
    ];
    groups.into_iter().flatten().collect()
}
