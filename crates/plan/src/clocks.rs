//! For how long each symptom has lasted.
//!
//! The clocks live in the operator's memory, so a new operator starts them again: that can delay a heal, and never
//! hastens one. Those that lead to a heal run only while a majority is healthy. After a power cut, the last node to
//! come back then gets its full time.

use std::{collections::BTreeMap, time::Duration};

use api::Reason;
use jiff::Timestamp;

use crate::{ClusterId, Container, Member, MemberId, Observation, Stage, maintenance::Onsets, recovery};

#[derive(Clone, Debug, Default)]
pub struct Clocks {
    stalled: Stopwatches<(bool, u64)>,
    faulty: Stopwatches<(Reason, Option<(String, u32)>)>,
    unwell: Stopwatches<()>,
    unread_since: Option<Timestamp>,
    /// Of this cluster: the highest raft index that was seen.
    furthest: (Option<ClusterId>, Option<u64>),
    choice_since: Option<Timestamp>,
    onsets: Onsets,
    /// Of the foreign members.
    ailing_since: BTreeMap<MemberId, Timestamp>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ages {
    /// A joining member has made no progress.
    pub stalled: Duration,
    /// The present fault has lasted, while a majority was healthy.
    pub faulty: Duration,
    /// The member has had one fault or another.
    pub unwell: Duration,
}

/// One stopwatch for each member that has a symptom. It starts again whenever the symptom changes.
#[derive(Clone, Debug)]
struct Stopwatches<S>(BTreeMap<String, (S, Timestamp)>);

impl<S> Default for Stopwatches<S> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<S: PartialEq> Stopwatches<S> {
    fn advance(
        &mut self,
        seen: &mut Observation,
        symptom: impl Fn(&Observation, &Member) -> Option<S>,
        age: impl Fn(&mut Ages) -> &mut Duration,
    ) {
        let mut before = std::mem::take(&mut self.0);
        for member in &seen.members {
            let Some(symptom) = symptom(seen, member) else { continue };
            let since = before.remove(&member.name).filter(|(was, _)| *was == symptom).map_or(seen.now, |it| it.1);
            self.0.insert(member.name.clone(), (symptom, since));
        }
        for (name, (_, since)) in &self.0 {
            *age(seen.ages.entry(name.clone()).or_default()) = seen.since(*since);
        }
    }
}

impl Clocks {
    pub(crate) fn time_progress(&mut self, seen: &mut Observation) {
        let ailing = seen.foreign_members().filter(|it| seen.has_healthy_majority() && !seen.is_healthy_foreign(it));
        self.ailing_since =
            ailing.map(|it| (it.id, self.ailing_since.get(&it.id).map_or(seen.now, |at| *at))).collect();
        seen.ailing_since = self.ailing_since.clone();
        self.stalled.advance(seen, progress, |ages| &mut ages.stalled);
        self.onsets.advance(seen);
        seen.onsets = self.onsets;
        let before = self.furthest.1.filter(|_| self.furthest.0 == seen.record.cluster_id);
        seen.furthest = seen.members.iter().filter_map(|member| recovery::applied(seen, member)).max().max(before);
        self.furthest = (seen.record.cluster_id, seen.furthest);
        self.unread_since =
            (seen.membership.is_none() && !seen.record.parked).then(|| self.unread_since.unwrap_or(seen.now));
        seen.unread_for = self.unread_since.map_or(Duration::ZERO, |since| seen.since(since));
    }

    /// For how long there has been a way to spread the voters.
    pub(crate) fn time_choice(&mut self, seen: &Observation, has_choice: bool) -> Duration {
        self.choice_since = has_choice.then(|| self.choice_since.unwrap_or(seen.now));
        self.choice_since.map_or(Duration::ZERO, |since| seen.since(since))
    }

    pub(crate) fn time_faults(&mut self, seen: &mut Observation) {
        self.unwell.advance(seen, |seen, member| seen.fault(member).map(|_| ()), |ages| &mut ages.unwell);
        let symptom = |seen: &Observation, member: &Member| {
            let reason = seen.fault(member).filter(|_| seen.has_healthy_majority())?.reason;
            Some(match reason {
                // A lost node's Pod may be deleted meanwhile, and it is still the same wait.
                Reason::NodeLost | Reason::PodStuck => (Reason::NodeLost, None),
                _ => (reason, member.pod.as_ref().map(|pod| (pod.uid.clone(), pod.restarts))),
            })
        };
        self.faulty.advance(seen, symptom, |ages| &mut ages.faulty);
    }
}

/// How far a joining member has come. `None` if it is not joining, is busy, or is waiting for us.
fn progress(seen: &Observation, member: &Member) -> Option<(bool, u64)> {
    let entry = seen.entry(member).filter(|_| seen.has_healthy_majority() && !seen.is_resting(member))?;
    let is_learner = seen.listed(member).is_some_and(|listed| listed.learner);
    let is_held = member.live_pod().is_some_and(|pod| pod.container == Container::Held && pod.published);
    let is_pending = entry.stage == Stage::Joiner && member.pod.is_some() && !is_held;
    let is_busy = seen.is_healthy(member)
        || member.vitals().is_some_and(|vitals| vitals.receiving_snapshot || (vitals.takes_no_login && vitals.in_step));
    ((is_learner || is_pending) && !is_busy).then(|| (is_learner, member.applied().unwrap_or(0)))
}
