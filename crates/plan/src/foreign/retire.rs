//! Taking the foreign members out of etcd, once the user says so: leadership first, then the unhealthy, then the rest.

use api::Reason;

use super::DOWN_AFTER;
use crate::{
    Change, Claim, Hold, Listed, Observation, Step, Verb, brakes, cluster::turn, gate, member::handover, step::Ruling,
};

pub(crate) fn is_asked(seen: &Observation) -> bool {
    seen.is_moving_in() && !seen.wish.deleting && seen.wish.join.as_ref().is_some_and(|terms| terms.join.retire_source)
}

/// Our members can serve every client by themselves.
fn ours_are_ready(seen: &Observation) -> bool {
    seen.healthy_voters().filter(|member| seen.is_ready(member)).count() >= seen.wish.replicas.max(1)
}

fn is_claimed(seen: &Observation, listed: &Listed) -> bool {
    seen.record.claim(&listed.id.to_string()).is_some()
}

pub(crate) fn retire(seen: &Observation) -> Ruling {
    let order = |it: &&Listed| (!seen.is_down_foreign(it), !is_claimed(seen, it), seen.is_healthy_foreign(it), it.id);
    let Some(target) = seen.foreign_members().min_by_key(order).filter(|_| is_asked(seen)) else { return Ok(None) };
    let name = seen.foreign_name(target.id);
    take_out(seen, target, &name).map_err(|hold| {
        let is_routine = matches!(hold.reason, Reason::AwaitingTurn | Reason::AwaitingSuccessor);
        let reason = if is_routine { Reason::RetiringSource } else { hold.reason };
        Hold { reason, ..hold }.of(&format!("retire {name}"))
    })
}

fn take_out(seen: &Observation, target: &Listed, name: &str) -> Ruling {
    brakes::any(seen)?;
    let permit = gate::may_retire(seen, target)?;
    let may_go_on = if !ours_are_ready(seen) {
        Err(Hold::new(Reason::AwaitingSuccessor, "our members have to be ready first"))
    } else if is_claimed(seen, target) {
        Ok(())
    } else {
        brakes::planned(seen)
    };
    // No member can join beside a voter that is down, so that one waits for nothing.
    match may_go_on.and_then(|()| take_leadership(seen)) {
        Ok(Some(step)) => return Ok(Some(step)),
        Err(hold) if !seen.is_down_foreign(target) => return Err(hold),
        Ok(None) | Err(_) => {}
    }
    if is_claimed(seen, target) {
        return Ok(Some(Step::Remove(permit)));
    }
    let (verb, cause, why) = (Verb::Remove, Reason::RetiringSource, "spec.bootstrap.join.retireSource is true".into());
    Step::write(&seen.record, Change::Claim { verb, member: name.into(), cause, why, is_heal: false }, |record| {
        record.claims.push(Claim { verb, member: target.id.to_string(), cause, pod_uid: None });
    })
}

fn take_leadership(seen: &Observation) -> Ruling {
    let leads = |it: &&Listed| seen.membership.as_ref().is_some_and(|all| all.leader == it.id);
    let unheard = seen.foreign_members().find(leads).filter(|it| !seen.is_healthy_foreign(it));
    // Removing a leader forces an election, so one that may only have missed a probe gets time to hand over.
    if unheard.is_some_and(|it| seen.ailing_for(it) < Some(DOWN_AFTER)) {
        return Err(Hold::new(Reason::AwaitingTurn, "the source's leader does not answer, and has yet to hand over"));
    }
    let Some((leader, true)) = seen.best_foreign_voter() else { return Ok(None) };
    let heir = turn::heir(seen, "").filter(|heir| seen.record.claim(&heir.name).is_none());
    let Some((heir, listed)) = heir.and_then(|heir| Some((heir, seen.listed(heir)?))) else {
        return Err(Hold::new(Reason::AwaitingTurn, "none of our members can take leadership yet"));
    };
    handover::needs_known_name(seen, heir)?;
    Ok(Some(Step::MoveLeader { from: seen.foreign_name(leader), to: heir.name.clone(), id: listed.id }))
}

/// A claim ends with its member, or with the user's word. One that passed another also ends if its member recovers.
pub(crate) fn release(seen: &Observation) -> Ruling {
    let is_over = |(index, claim): &(usize, &Claim)| {
        let listed = seen.foreign_members().find(|it| it.id.to_string() == claim.member);
        claim.cause == Reason::RetiringSource
            && seen.membership.is_some()
            && listed.is_none_or(|it| !is_asked(seen) || (*index > 0 && seen.is_healthy_foreign(it)))
    };
    let Some((_, claim)) = seen.record.claims.iter().enumerate().find(is_over) else { return Ok(None) };
    Step::write(&seen.record, Change::Release(claim.member.clone()), |record| record.release(&claim.member))
}
