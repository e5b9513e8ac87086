//! The runbooks of `docs/operations.md`, followed to the letter.
//!
//! A [`Drill`] causes one symptom, and has a [`desk::Desk`] run the runbook's own commands. A [`Walk`] is a scenario that
//! takes several drills in turn, on as few clusters as it can. `E2E_RUNBOOK=badflag,slow` keeps only those runbooks' drills.

mod backups;
mod certificates;
mod desk;
mod drill;
mod healing;
mod members;
mod moves;
mod network;
mod objects;
mod outages;
mod placement;
mod pods;
mod recovery;
mod restore;
mod space;
mod stage;
mod users;
mod walk;

use drill::Drill;
use walk::Walk;

use crate::harness::Scenario;

fn walks() -> Vec<Walk> {
    vec![
        backups::walk(),
        certificates::walk(),
        certificates::walk_with_cert_manager(),
        healing::walk(),
        members::walk(),
        moves::walk(),
        moves::walk_with_a_password(),
        moves::walk_with_tls(),
        network::walk(),
        objects::walk(),
        outages::walk(),
        placement::walk(),
        pods::walk(),
        recovery::walk(),
        restore::walk(),
        space::walk(),
        users::walk(),
    ]
}

pub fn scenarios() -> Vec<Scenario> {
    let chosen = std::env::var("E2E_RUNBOOK").unwrap_or_default().to_lowercase();
    let is_chosen = |drill: &Drill| chosen.is_empty() || chosen.split(',').any(|it| it == drill.runbook);
    walks().into_iter().filter_map(|walk| walk.scenario(is_chosen)).collect()
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, process::Command};

    use super::*;

    #[test]
    fn every_block_of_every_runbook_is_run_by_a_drill() {
        let page = drill::runbooks().unwrap();
        let drills: Vec<_> = walks().into_iter().flat_map(|walk| walk.drills).collect();
        let scripts = drills.iter().map(|drill| drill.script(&page).unwrap());
        let blocks = scripts.flat_map(|it| [it.diagnosis, it.fix, vec![it.check]].concat());
        let run: BTreeSet<_> = blocks.map(|block| block.place).collect();
        for runbook in page.anchors(3) {
            assert!(drills.iter().any(|drill| drill.runbook == runbook), "no drill follows #{runbook}");
            for block in page.section(&runbook).unwrap().blocks("sh") {
                assert!(run.contains(&block.place), "no drill of #{runbook} runs the block at {}", block.place);
            }
        }
    }

    #[test]
    fn every_block_is_whole_bash() {
        for block in drill::runbooks().unwrap().blocks("sh") {
            let parsed = Command::new("bash").args(["-n", "-c", &block.text]).output().unwrap();
            let complaint = String::from_utf8_lossy(&parsed.stderr);
            assert!(parsed.status.success() && complaint.is_empty(), "{}: {complaint}", block.place);
        }
    }
}
