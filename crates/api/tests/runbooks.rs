//! Conditions and alerts send people to the docs, so the docs must have what they are sent to.
//!
//! That each runbook is also followed in the lab is checked beside its drills, in `e2e/src/scenarios/runbooks`.

use std::{fs, path::Path};

use etcd_operator_api::Reason::{self, *};

const OPERATIONS: &str = include_str!("../../../docs/operations.md");
const CONCEPTS: &str = include_str!("../../../docs/concepts.md");
const LINK: &str = "docs/operations.md#";

/// Every reason is here or has a runbook, so a new one cannot go without by oversight.
#[rustfmt::skip]
const NEEDS_NOBODY: &[Reason] = &[
    // All is well.
    Healthy, QuorumAvailable, NotWaiting, RoomLeft, VotersSpread, AccessGranted, SnapshotStored, Scheduled, Recovered,
    // Work under way.
    Forming, Starting, WaitingToJoin, CatchingUp, Leaving, Restarting, ScalingUp, ScalingDown, Rolling, Downgrading,
    Replacing, ChangingTls, Loading, Defragmenting, Fragmented, Restoring, Recovering, Draining, Moving, Spreading,
    SwitchingAuth, TakingSnapshot, MovingIn, RetiringSource,
    // Faults that are healed, unless a reason with a runbook says why not.
    DataCorrupt, DataLost, RemovedFromEtcd, ForeignData, PodLost, VolumeLost, Unresponsive, Isolated, MissedFormation,
    OrphanMember, SizeUnknown,
    // Waits that end by themselves.
    AwaitingSuccessor, AwaitingTurn, AwaitingBudget, AwaitingTimeout, HealBackOff, OutsideMaintenanceWindow,
    AwaitingRollSlot, AwaitingHealSlot,
    // What someone has asked for, or the answer to that.
    Paused, Parked, Suspended, Requested, DryRun, MemoryCannotStop, CannotLead, ScheduleGone,
];

/// The text under the heading that GitHub gives this anchor, up to the next heading.
fn section<'a>(page: &'a str, anchor: &str) -> Option<&'a str> {
    page.split("\n##").find(|section| anchor_of(section) == anchor)
}

fn anchor_of(section: &str) -> String {
    section.lines().next().unwrap_or_default().trim_start_matches('#').trim().to_lowercase().replace(' ', "-")
}

fn runbooks() -> impl Iterator<Item = &'static str> {
    OPERATIONS.split("\n## Runbooks\n").skip(1).flat_map(|all| all.split("\n### ").skip(1))
}

fn symptom(anchor: &str) -> Option<&'static str> {
    runbooks().find(|runbook| anchor_of(runbook) == anchor)?.split("**Diagnosis.**").next()
}

/// The name of each alert in the folder's rules, and the anchor that it links to.
fn alerts(folder: &Path) -> std::io::Result<Vec<(String, Option<String>)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(alerts(&path)?);
            continue;
        }
        for rule in fs::read_to_string(path)?.split("- alert:").skip(1) {
            let url = rule.lines().find_map(|line| line.trim().strip_prefix("runbook_url:"));
            let anchor = url.and_then(|url| Some(url.split_once(LINK)?.1.trim_end_matches(['"', '\'']).into()));
            found.push((rule.split_whitespace().next().unwrap_or_default().into(), anchor));
        }
    }
    Ok(found)
}

#[test]
fn a_reason_needs_nobody_or_links_to_a_runbook_that_has_it_as_its_symptom() {
    for reason in Reason::ALL {
        match (reason.runbook(), NEEDS_NOBODY.contains(reason)) {
            (None, true) => {}
            (None, false) => panic!("{reason} names no runbook: give it one, or add it to NEEDS_NOBODY"),
            (Some(_), true) => panic!("{reason} has a runbook, and is in NEEDS_NOBODY"),
            (Some(anchor), false) => {
                let symptom = symptom(anchor).unwrap_or_else(|| panic!("operations.md has no runbook #{anchor}"));
                assert!(symptom.contains(&format!("`{reason}`")), "the symptom of #{anchor} does not name {reason}");
            }
        }
    }
}

#[test]
fn an_alert_links_to_a_runbook_that_has_it_as_its_symptom_and_no_runbook_is_linked_to_by_nothing() {
    let alerts = alerts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/monitoring")).unwrap();
    assert!(!alerts.is_empty(), "deploy/monitoring has no alerts");
    for (alert, anchor) in &alerts {
        let anchor = anchor.as_ref().unwrap_or_else(|| panic!("{alert} has no runbook_url with {LINK}"));
        let symptom = symptom(anchor).unwrap_or_else(|| panic!("{alert} links to #{anchor}, which is no runbook"));
        assert!(symptom.contains(&format!("`{alert}`")), "the symptom of #{anchor} does not name {alert}");
    }
    let of_alerts = alerts.iter().filter_map(|(_, anchor)| anchor.as_deref());
    let linked: Vec<&str> = Reason::ALL.iter().filter_map(|it| it.runbook()).collect();
    let linked: Vec<&str> = linked.into_iter().chain(of_alerts).collect();
    for anchor in runbooks().map(anchor_of) {
        assert!(linked.contains(&anchor.as_str()), "no reason and no alert links to #{anchor}");
    }
}

#[test]
fn a_runbook_has_its_four_parts_in_order_and_its_commands_where_they_are_tested() {
    assert!(runbooks().count() > 50);
    for runbook in runbooks() {
        let (anchor, mut rest) = (anchor_of(runbook), runbook);
        // From the end, each part is what follows its label.
        for label in ["Check", "Fix", "Diagnosis", "Symptom"] {
            let found = rest.rsplit_once(&format!("\n**{label}.**"));
            let (before, part) = found.unwrap_or_else(|| panic!("#{anchor} lacks its {label}, or has it out of order"));
            assert_eq!(part.contains("```sh\n"), label != "Symptom", "whether the {label} of #{anchor} has commands");
            rest = before;
        }
        assert!(!runbook.contains("`kubectl "), "#{anchor} has a command in its prose, where no scenario runs it");
    }
}

#[test]
fn every_fault_is_in_the_table_of_the_diagnosis() {
    let rows = section(CONCEPTS, "diagnosis").unwrap().lines().filter_map(|line| line.split('|').nth(1));
    let named: Vec<_> = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();

    // The faults are listed together, ahead of the reasons for holding a step back.
    let from_first_fault = Reason::ALL.iter().skip_while(|reason| **reason != DataCorrupt);
    let faults = from_first_fault.take_while(|reason| **reason != QuorumLost);
    // These two are faults of an object, which no member is diagnosed with.
    for fault in faults.filter(|reason| !matches!(reason, ObjectRefused | NameTaken)) {
        assert!(named.contains(&fault.as_str()), "concepts.md#diagnosis lacks {fault}");
    }
    for name in named {
        assert!(Reason::ALL.iter().any(|reason| reason.as_str() == name), "{name} in concepts.md is not a reason");
    }
}
