//! Changes to a whole running cluster, and the brakes on them.

mod brakes;
mod every_field;
mod storage;
mod versions;

use crate::harness::Scenario;

pub fn scenarios() -> Vec<Scenario> {
    [brakes::scenarios(), every_field::scenarios(), storage::scenarios(), versions::scenarios()]
        .into_iter()
        .flatten()
        .collect()
}
