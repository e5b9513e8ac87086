//! The way back: a deleted cluster's members leave the source's, one by one.
//!
//! The cluster planner takes these steps, since the members of a deleted cluster take none.

use api::Reason;

use super::{
    disrupt::{self, Disruption},
    join, leave, repair,
};
use crate::{Change, Hold, Member, Observation, Stage, Step, Verb, foreign, gate, step::Ruling};

/// Claims and tickets are kept in order, and a member that votes gets its Pod back, since quorum may rest on it.
pub(crate) fn tend(seen: &Observation) -> Ruling {
    for (member, entry) in seen.active() {
        let may_return = entry.stage == Stage::Revoked && seen.membership.is_none() && member.object.is_some();
        let mut step = join::revoke(seen, member, entry)?.or(disrupt::release(seen, member)?);
        if may_return {
            step = step.or(repair::correct(seen, member, entry)?).or(repair::provide(seen, member, entry)?);
        }
        if step.is_some() {
            return Ok(step);
        }
    }
    Ok(None)
}

/// Those that take nothing from H go first, then one whose step is claimed, and the leader last. The gate may keep
/// others until those with a pending Pod have gone.
pub(crate) fn withdraw(seen: &Observation) -> Ruling {
    let order = |it: &&Member| {
        let is_first_claim = seen.record.claims.first().is_some_and(|claim| claim.member == it.name);
        (!gate::may_pass(seen, it), !is_first_claim, seen.is_healthy(it), !it.is_exposed(), seen.is_leader(it))
    };
    let Some(member) = seen.active().map(|(member, _)| member).min_by_key(order) else { return Ok(None) };
    take_out(seen, member).map_err(|hold| hold.of(&format!("remove {}", member.name)))
}

fn take_out(seen: &Observation, member: &Member) -> Ruling {
    if gate::is_out_of_etcd(seen, member) {
        let keep = foreign::reason_to_keep_data(seen, member);
        return Step::write(&seen.record, Change::Out { member: member.name.clone(), heal: None }, |record| {
            record.release(&member.name);
            record.edit(&member.name, |entry| (entry.stage, entry.keep_volume) = (Stage::Out, keep));
        });
    }
    let listed = seen.listed(member).ok_or_else(|| Hold::new(Reason::QuorumLost, "cannot read etcd's membership"))?;
    let act = Step::Remove(gate::may_remove(seen, member, listed)?);
    let why = "the EtcdCluster is deleted, and the source has not retired".into();
    disrupt::carry_out(seen, member, Disruption { verb: Verb::Remove, cause: Reason::MovingBack, why, heal: None, act })
}

/// The source has every write, and the data of a member that was removed can never run again. So as a rule none is kept.
pub(crate) fn clean_up(seen: &Observation) -> Ruling {
    let entered = seen.members.iter().filter_map(|member| Some((member, seen.entry(member)?)));
    let mut out = entered.filter(|(_, entry)| entry.stage == Stage::Out);
    Ok(out.find_map(|(member, entry)| leave::clean_up(seen, member, entry)))
}
