//! Gets new certificates to a running member, and learns when they have arrived.
//!
//! The kubelet refreshes a mounted Secret when it syncs the Pod: every minute or so, and at once if the Pod changes. So
//! writing the receipt on the Pod is also what wakes it. It may still mount what it had cached, hence the check.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Port, Role, Setup, certificate::later};
use crate::Record;

/// The wait between checks doubles from a second, this many times.
const MOST_DOUBLINGS: u32 = 8;

/// Certificates, by ID.
pub type Ids = BTreeMap<Role, String>;

/// Kept in an annotation of the Pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// What the Secrets held when the kubelet was last woken.
    pub sent: Ids,
    pub at: Timestamp,
    /// The checks that have failed since that changed.
    pub tries: u32,
    /// What the member is known to present.
    pub presents: Ids,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Errand {
    Rest,
    Write(Receipt),
    WaitUntil(Timestamp),
    /// See what these ports present, and write [`Receipt::checked`].
    Check(Vec<Port>),
}

fn mounted(setup: &Setup, held: &Ids) -> Ids {
    held.clone().into_iter().filter(|(role, _)| setup.uses(role.port())).collect()
}

impl Receipt {
    /// A new Pod is taken to have what the Secrets hold, except where a CA could be dropped on the strength of that.
    pub fn of_new_pod(record: &Record, setup: &Setup, held: &Ids, now: Timestamp) -> Self {
        let mut doors = Port::ALL.into_iter().filter_map(|port| record.tls.as_ref()?.door(port));
        let has_one_ca = doors.all(|door| door.trust.len() == 1);
        let sent = mounted(setup, held);
        let presents = sent.clone().into_iter().filter(|(role, _)| has_one_ca && *role != Role::Client).collect();
        Self { sent, at: now, tries: 0, presents }
    }

    pub fn checked(mut self, seen: Ids, now: Timestamp) -> Self {
        self.presents.extend(seen);
        Self { at: now, tries: self.tries.saturating_add(1), ..self }
    }
}

pub fn next(receipt: &Receipt, setup: &Setup, held: &Ids, member_answers: bool, now: Timestamp) -> Errand {
    let sent = mounted(setup, held);
    if sent != receipt.sent {
        return Errand::Write(Receipt { sent, at: now, tries: 0, presents: receipt.presents.clone() });
    }
    let is_behind = |role| sent.get(&role).is_some_and(|id| receipt.presents.get(&role) != Some(id));
    let ports: Vec<_> =
        Port::ALL.into_iter().filter(|port| setup.listens_with_tls(*port) && is_behind(port.listener())).collect();
    let due = later(receipt.at, Duration::from_secs(1 << receipt.tries.min(MOST_DOUBLINGS)));
    match ports.is_empty() || !member_answers {
        true => Errand::Rest,
        false if now < due => Errand::WaitUntil(due),
        false => Errand::Check(ports),
    }
}
