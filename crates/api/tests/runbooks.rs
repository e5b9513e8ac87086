//! Conditions send people to the docs, so the docs must have what they are sent to.

use etcd_operator_api::Reason;

const OPERATIONS: &str = include_str!("../../../docs/operations.md");
const CONCEPTS: &str = include_str!("../../../docs/concepts.md");

/// The text under the heading that GitHub gives this anchor, up to the next heading.
fn section<'a>(page: &'a str, anchor: &str) -> Option<&'a str> {
    page.split("\n##").find(|section| {
        let heading = section.lines().next().unwrap_or_default().trim_start_matches('#').trim();
        heading.to_lowercase().replace(' ', "-") == anchor
    })
}

#[test]
fn every_runbook_that_a_condition_links_to_names_the_reason_and_a_fix() {
    for reason in Reason::ALL {
        let Some(anchor) = reason.runbook() else { continue };
        let runbook = section(OPERATIONS, anchor).unwrap_or_else(|| panic!("operations.md has no heading #{anchor}"));
        for part in [reason.as_str(), "**Symptom.**", "**Diagnosis.**", "**Fix.**"] {
            assert!(runbook.contains(part), "operations.md#{anchor} lacks {part}");
        }
    }
}

#[test]
fn every_fault_is_in_the_table_of_the_diagnosis() {
    let rows = section(CONCEPTS, "diagnosis").unwrap().lines().filter_map(|line| line.split('|').nth(1));
    let named: Vec<_> = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();

    // The faults are listed together, ahead of the reasons for holding a step back.
    let from_first_fault = Reason::ALL.iter().skip_while(|reason| **reason != Reason::DataCorrupt);
    let faults = from_first_fault.take_while(|reason| **reason != Reason::QuorumLost);
    // These two are faults of an object, which no member is diagnosed with.
    for fault in faults.filter(|reason| !matches!(reason, Reason::ObjectRefused | Reason::NameTaken)) {
        assert!(named.contains(&fault.as_str()), "concepts.md#diagnosis lacks {fault}");
    }
    for name in named {
        assert!(Reason::ALL.iter().any(|reason| reason.as_str() == name), "{name} in concepts.md is not a reason");
    }
}
