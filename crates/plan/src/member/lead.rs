//! Making a member the leader, once for each request. Nothing keeps it so afterwards.

use api::Reason;

use super::handover;
use crate::{Change, Entry, Hold, Member, Observation, Step, cluster::turn, gate, step::Ruling};

fn unanswered<'a>(seen: &Observation, member: &'a Member) -> Option<&'a String> {
    let request = member.requested()?.leader.as_ref()?;
    (seen.entry(member)?.led_for.as_ref() != Some(request)).then_some(request)
}

pub(crate) fn lead(seen: &Observation, member: &Member, entry: &Entry) -> Ruling {
    let Some(request) = unanswered(seen, member) else { return Ok(None) };
    if seen.is_leader(member) {
        return Step::write(&seen.record, Change::Led(entry.name.clone()), |record| {
            record.edit(&entry.name, |entry| entry.led_for = Some(request.clone()));
        });
    }
    hand_over(seen, member).map(Some).map_err(|hold| hold.of("make it the leader"))
}

fn hand_over(seen: &Observation, member: &Member) -> Result<Step, Hold> {
    let id = gate::may_lead(seen, member)?;
    if !turn::staying(seen).any(|it| it.name == member.name) {
        return Err(Hold::new(Reason::CannotLead, "it is about to leave; ask this of another member"));
    }
    if let Some(node) = member.node.as_ref().filter(|node| node.closed) {
        let message = format!("node {} is being emptied; uncordon it, or ask this of another member", node.name);
        return Err(Hold::new(Reason::CannotLead, message));
    }
    if let Some((leader, true)) = seen.best_foreign_voter() {
        handover::needs_known_name(seen, member)?;
        return Ok(Step::MoveLeader { from: seen.foreign_name(leader), to: member.name.clone(), id });
    }
    let leader = seen.leader().filter(|leader| seen.is_healthy(leader));
    let leader = leader.ok_or_else(|| Hold::new(Reason::VoterUnhealthy, "the leader has to answer first"))?;
    // Two members that both asked would otherwise take it from each other before either is recorded.
    if unanswered(seen, leader).is_some() && !leader.is_suspended() {
        return Err(Hold::new(Reason::AwaitingTurn, format!("the request of {} comes first", leader.name)));
    }
    handover::needs_known_name(seen, member)?;
    Ok(Step::MoveLeader { from: leader.name.clone(), to: member.name.clone(), id })
}
