//! Leaving: out of etcd first, then the Pod, then the data.

use api::{HealAction, Reason};

use super::disrupt::{self, Disruption};
use crate::{
    Change, Entry, Hold, Member, Observation, Stage, Step, Verb, brakes,
    cluster::turn::{self, Departure},
    foreign, gate, heal, placement,
    step::Ruling,
};

pub(super) fn leave(seen: &Observation, member: &Member) -> Ruling {
    if !seen.record.is_formed() {
        return Ok(None);
    }
    if seen.wish.replicas == 0 {
        let hold = Hold::new(Reason::Parked, "wants to remove it, but the cluster is parked; raise spec.replicas");
        return if member.is_deleted() { Err(hold) } else { Ok(None) };
    }
    let Some(departure) = turn::departure(seen, member)? else { return Ok(None) };
    let (cause, why) = explain(seen, member, departure);
    if gate::is_out_of_etcd(seen, member) {
        return record_out(seen, member, departure, cause, why);
    }
    let Some(listed) = seen.listed(member) else {
        let reason = if seen.is_blind() { Reason::EtcdUnreachable } else { Reason::QuorumLost };
        return Err(Hold::new(reason, "wants to remove it, but cannot read etcd's membership"));
    };
    if departure == Departure::Deleted && seen.is_leader(member) && follower_is_leaving(seen) {
        return Err(Hold::new(Reason::AwaitingTurn, "wants to remove it, but the leader goes last"));
    }
    if departure == Departure::Surplus && seen.is_voter(member) && !brakes::is_broken(seen, member) {
        brakes::planned(seen).map_err(|hold| hold.of("remove it"))?;
    }
    let permit = gate::may_remove(seen, member, listed).map_err(|hold| hold.of("remove it"))?;
    let is_last_in_service = seen.is_ready(member) && seen.healthy_voters().filter(|it| seen.is_ready(it)).count() == 1;
    if is_last_in_service && seen.record.claim(&member.name).is_none() {
        return Err(Hold::new(Reason::AwaitingSuccessor, "wants to remove it, but no other member serves clients yet"));
    }
    let heal = matches!(departure, Departure::Heal(_)).then_some(HealAction::Replace);
    disrupt::carry_out(seen, member, Disruption { verb: Verb::Remove, cause, why, heal, act: Step::Remove(permit) })
}

fn follower_is_leaving(seen: &Observation) -> bool {
    let can_leave = |it: &Member| seen.listed(it).is_some_and(|listed| gate::may_remove(seen, it, listed).is_ok());
    seen.healthy_voters().any(|it| it.is_deleted() && !it.is_suspended() && !seen.is_leader(it) && can_leave(it))
}

fn explain(seen: &Observation, member: &Member, departure: Departure) -> (Reason, String) {
    match departure {
        Departure::Claimed(cause) | Departure::Heal(cause) => {
            (cause, seen.fault(member).map(|fault| fault.detail.clone()).unwrap_or_default())
        }
        Departure::Deleted => (Reason::Leaving, "its EtcdMember was deleted".into()),
        Departure::Withdrawn => (Reason::Rolling, "the spec changed while it was joining".into()),
        Departure::InTheWay => {
            (Reason::Leaving, "it cannot run, and a missing voter needs its place as learner".into())
        }
        Departure::Misplaced => (Reason::Leaving, placement::objection(seen, member).unwrap_or_default()),
        Departure::Superseded => match seen.relocation(member) {
            Some(relocation) => (relocation.cause, placement::explain(member, relocation)),
            None => (Reason::Rolling, "only a new member can take the present spec".into()),
        },
        Departure::Surplus => (Reason::ScalingDown, format!("spec.replicas is {}", seen.wish.replicas)),
    }
}

fn record_out(seen: &Observation, member: &Member, departure: Departure, cause: Reason, why: String) -> Ruling {
    let unclaimed_fault = seen.fault(member).filter(|_| matches!(departure, Departure::Heal(_)));
    let is_evidence = matches!(cause, Reason::DataCorrupt | Reason::DataDiverged | Reason::ForeignData);
    let keep = (is_evidence && seen.wish.self_heal.keep_corrupt_volumes > 0).then_some(cause);
    let keep = keep.or_else(|| foreign::reason_to_keep_data(seen, member));
    let change = match departure {
        Departure::Misplaced => Change::Withdraw { member: member.name.clone(), why },
        _ => Change::Out { member: member.name.clone(), heal: unclaimed_fault.map(|_| (cause, why)) },
    };
    Step::write(&seen.record, change, |record| {
        if let Some(fault) = unclaimed_fault {
            record.remember(heal::begin(seen, member, fault, HealAction::Replace));
        }
        if departure == Departure::Misplaced {
            placement::remember(seen, member, record);
        }
        record.release(&member.name);
        record.edit(&member.name, |entry| (entry.stage, entry.keep_volume) = (Stage::Out, keep));
    })
}

/// Nothing here waits for a deletion to finish, so a Pod that is stuck on a dead node holds up nobody.
pub(super) fn clean_up(seen: &Observation, member: &Member, entry: &Entry) -> Option<Step> {
    if let Some(permit) = gate::may_discard_pod(seen, member, Reason::Leaving) {
        return Some(Step::DeletePod(permit));
    }
    if member.live_volume().is_some() {
        return match entry.keep_volume {
            Some(cause) => Some(Step::KeepVolume(member.name.clone(), cause)),
            None => gate::may_delete_data(seen, member).map(Step::DeleteVolume),
        };
    }
    member.is_deleted().then(|| Step::LetGo(member.name.clone()))
}
