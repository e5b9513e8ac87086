//! What has become of each request in a member's spec.

use api::{Reason, Request, RequestState, Requests};

use super::{Verdict, human_size, member::state};
use crate::{
    Defrag, DefragOutcome, Entry, Hold, Member, Observation, Verb,
    cluster::turn,
    member::{defrag, lead, repair},
};

/// How far a request has come.
enum Progress {
    Waiting(Hold),
    Running(String),
    Done(String),
    Failed(Hold),
}

/// `hold` is what holds back the member's planner or its shell, and `before` is what was last reported.
pub fn requests(seen: &Observation, member: &Member, hold: Option<&Hold>, before: &Requests) -> Requests {
    let Some(requested) = member.requested() else { return Requests::default() };
    let tell = |value: &Option<String>, before: &Option<Request>, progress: &dyn Fn(&Entry, &str) -> Progress| {
        let value = value.as_ref()?;
        let has_ended = |it: &&Request| it.value == *value && it.state == RequestState::Done;
        if let Some(done) = before.as_ref().filter(has_ended) {
            return Some(done.clone());
        }
        // These stop the planner ahead of all its rules.
        let standstill = hold.filter(|it| it.reason == Reason::Suspended || seen.entry(member).is_none());
        let progress = match (seen.entry(member).map(|entry| progress(entry, value)), standstill) {
            (Some(ended @ (Progress::Done(_) | Progress::Failed(_))), _) => ended,
            (_, Some(hold)) => Progress::Waiting(hold.clone()),
            (progress, None) => progress?,
        };
        Some(progress.of(value))
    };
    Requests {
        restart: tell(&requested.restart, &before.restart, &|entry, _| restart(seen, member, entry, hold)),
        defrag: tell(&requested.defrag, &before.defrag, &|entry, value| defragment(seen, member, entry, value, hold)),
        leader: tell(&requested.leader, &before.leader, &|entry, value| leadership(seen, member, entry, value, hold)),
        ..before.clone()
    }
}

impl Progress {
    fn of(self, value: &str) -> Request {
        let told = |hold: Hold| (Some(hold.reason.to_string()), Verdict::new(true, hold.reason, hold.message).message);
        let (state, (reason, message)) = match self {
            Self::Waiting(hold) => (RequestState::Waiting, told(hold)),
            Self::Running(message) => (RequestState::Running, (None, message)),
            Self::Done(message) => (RequestState::Done, (None, message)),
            Self::Failed(hold) => (RequestState::Failed, told(hold)),
        };
        Request { value: value.into(), state, reason, message: Some(message) }
    }

    /// Waits that pass in a moment are part of the work.
    fn running_unless(hold: Option<Hold>, message: &str) -> Self {
        match hold.filter(|hold| !matches!(hold.reason, Reason::AwaitingBudget | Reason::AwaitingSuccessor)) {
            Some(hold) => Self::Waiting(hold),
            None => Self::Running(message.into()),
        }
    }
}

/// The request is part of the Pod's template, so it is done once the member serves with the present one.
fn restart(seen: &Observation, member: &Member, entry: &Entry, hold: Option<&Hold>) -> Progress {
    if seen.is_ready(member) && !member.is_outdated() {
        return Progress::Done("it serves from a new Pod".into());
    }
    let is_restarting = seen.record.claim(&member.name).is_some_and(|claim| claim.verb == Verb::Restart);
    let (reason, message) = state(seen, member, entry);
    if seen.is_resting(member) {
        Progress::Waiting(Hold::new(Reason::Paused, "it is stopped; resume it, or wake the cluster"))
    } else if seen.fault(member).is_some() && !is_restarting {
        Progress::Waiting(Hold::new(reason, message))
    } else if turn::needs_superseding(seen, member) {
        Progress::running_unless(hold.cloned(), "a successor joins, and then this member leaves")
    } else {
        Progress::running_unless(repair::await_turn(seen, member).err().or(hold.cloned()), "it is getting a new Pod")
    }
}

fn defragment(seen: &Observation, member: &Member, entry: &Entry, value: &str, hold: Option<&Hold>) -> Progress {
    const RUNNING: &str = "it is out of service while its database is defragmented";
    match defrag::answer_to(entry, value).map(ending) {
        Some(Ok(how)) => Progress::Done(how),
        Some(Err(why)) => Progress::Failed(Hold::new(Reason::DefragFailed, why)),
        None if defrag::claim(seen, member).is_some() => {
            Progress::running_unless(defrag::defragment(seen, member, entry).err(), RUNNING)
        }
        None => Progress::running_unless(defrag::defragment(seen, member, entry).err().or(hold.cloned()), RUNNING),
    }
}

fn leadership(seen: &Observation, member: &Member, entry: &Entry, value: &str, hold: Option<&Hold>) -> Progress {
    if entry.led_for.as_deref() == Some(value) {
        return Progress::Done("it became the leader".into());
    }
    Progress::running_unless(
        lead::lead(seen, member, entry).err().or(hold.cloned()),
        "leadership is being handed to it",
    )
}

/// What a defragmentation achieved, or why it failed.
pub(super) fn ending(defrag: &Defrag) -> Result<String, String> {
    let before = human_size(defrag.size_before);
    match &defrag.outcome {
        Some(DefragOutcome::Done(Some(after))) => {
            Ok(format!("its database went from {before} to {}", human_size(*after)))
        }
        Some(DefragOutcome::Done(None)) => Ok(format!("its database was {before} before")),
        Some(DefragOutcome::Failed(why)) => Err(why.clone()),
        None => Err("it was called off".into()),
    }
}
