//! A joiner that was held to a place, and found no room there. It is withdrawn, so that it holds up no heal, roll or
//! drain, and the record remembers it, so that the attempt does not loop.

use std::{fmt, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Placement, refusal, spread};
use crate::{Change, Member, Observation, Record, Step, step::Ruling};

const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
const FIRST_BACK_OFF: Duration = Duration::from_secs(300);
/// To a little under a day.
const MOST_DOUBLINGS: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setback {
    pub placement: Placement,
    /// The scheduler's.
    pub words: String,
    pub retry_at: Timestamp,
    /// How many came before it.
    pub repeats: u32,
    /// The generation of the spec. An edit may have made room.
    pub generation: i64,
    /// How many open nodes the placement allowed. Another may have room.
    pub nodes: usize,
}

impl Setback {
    fn new(seen: &Observation, joiner: &Member, placement: &Placement, words: &str, last: Option<&Self>) -> Self {
        let repeats = last.map_or(0, |last| last.repeats.saturating_add(1));
        let wait = FIRST_BACK_OFF * (1 << repeats.min(MOST_DOUBLINGS));
        let at = Timestamp::from_second(seen.now.as_second()).and_then(|now| now.checked_add(wait));
        Self {
            placement: placement.clone(),
            words: words.into(),
            retry_at: at.unwrap_or(Timestamp::MAX),
            repeats,
            generation: seen.wish.generation,
            nodes: allowed_nodes(joiner, placement),
        }
    }

    pub(super) fn holds(&self, seen: &Observation) -> bool {
        seen.now < self.retry_at && seen.wish.generation == self.generation
    }

    /// It holds, and `placement` would offer the member no more nodes than were found full.
    pub(super) fn rules_out(&self, seen: &Observation, member: &Member, placement: &Placement) -> bool {
        self.holds(seen) && allowed_nodes(member, placement) <= self.nodes
    }
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a new member found no room ({}), and the next try is at {}", self.words, self.retry_at)
    }
}

fn allowed_nodes(member: &Member, placement: &Placement) -> usize {
    member.places.open.iter().filter(|site| placement.allows(&site.node, site.zone.as_ref())).count()
}

pub(super) fn finds_no_room<'a>(seen: &Observation, joiner: &'a Member) -> Option<&'a str> {
    let words = refusal(joiner).filter(|_| seen.entry(joiner).is_some_and(|entry| !entry.placement.is_empty()))?;
    let is_provisioning = words.contains("unbound immediate");
    let wait = if is_provisioning { seen.wish.self_heal.join_timeout.0 } else { GIVE_UP_AFTER };
    (seen.ages(joiner).faulty >= wait).then_some(words)
}

/// Keeps what the withdrawal of `joiner` has taught.
pub(crate) fn remember(seen: &Observation, joiner: &Member, record: &mut Record) {
    let Some(entry) = seen.entry(joiner) else { return };
    let Some(words) = finds_no_room(seen, joiner) else {
        record.next_placement = spread::better_for_joiner(seen, joiner);
        return;
    };
    let after = |last: &Option<Setback>| Some(Setback::new(seen, joiner, &entry.placement, words, last.as_ref()));
    match entry.succeeds.as_ref().filter(|_| entry.placement.node.is_some()) {
        Some(predecessor) => record.edit(predecessor, |it| it.setback = after(&it.setback)),
        None => record.setback = after(&record.setback),
    }
}

/// Forgets the setbacks of wishes that are no more.
pub(crate) fn tidy(seen: &Observation) -> Ruling {
    let is_called_off = |name: &str| seen.member(name).is_some_and(|member| member.places.destination.is_none());
    let called_off = seen.record.active().find(|entry| entry.setback.is_some() && is_called_off(&entry.name));
    if let Some(entry) = called_off {
        return Step::write(&seen.record, Change::Tidy, |record| record.edit(&entry.name, |it| it.setback = None));
    }
    let is_over = seen.record.setback.is_some() && spread::bunched(seen).next().is_none();
    if !(is_over || seen.record.next_placement.is_some()) || !spread::is_at_rest(seen) {
        return Ok(None);
    }
    Step::write(&seen.record, Change::Tidy, |record| {
        record.next_placement = None;
        record.setback.take_if(|_| is_over);
    })
}
