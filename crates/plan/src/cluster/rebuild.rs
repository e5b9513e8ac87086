//! Rebuilds a record that was lost under a running cluster, from what etcd lists.

use api::Medium;

use super::formation::revoke;
use crate::{Change, Entry, Listed, Observation, Record, Stage, Step, foreign};

pub(super) fn from_etcd(seen: &Observation) -> Option<Step> {
    let membership = seen.membership.as_ref()?;
    let mut record = Record::blank(membership.listed.iter().any(Listed::is_https));
    record.cluster_id = Some(membership.cluster_id);
    record.moving_in = foreign::resume(seen);
    for member in &seen.members {
        let Some(serial) = seen.serial(member) else { continue };
        record.next_serial = record.next_serial.max(serial.saturating_add(1));
        let medium = match (&member.volume, &member.pod) {
            (Some(_), _) => Medium::Pvc,
            (None, Some(_)) => Medium::Memory,
            (None, None) => seen.wish.medium,
        };
        let mut entry = Entry::new(member.name.clone(), Stage::Out, medium, seen.wish.storage_class.clone());
        match seen.listed(member) {
            Some(listed) if listed.learner && !listed.started => entry.stage = Stage::Joiner,
            Some(_) => revoke(seen, member, &mut entry),
            // It had left or had not been added yet, and either way it is made afresh.
            None if member.object.as_ref().is_some_and(|object| object.owned) => {}
            // A volume that no member stands for is not ours to judge.
            None => continue,
        }
        record.roster.push(entry);
    }
    Some(Step::Write(Box::new(record), Change::Rebuild))
}
