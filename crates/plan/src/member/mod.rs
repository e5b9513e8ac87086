//! The member planner: one member's Pod and PVC, its joining, its healing and its leaving.

pub(crate) mod comeback;
pub(crate) mod defrag;
mod disrupt;
pub(crate) mod handover;
mod join;
pub mod last_good;
pub(crate) mod lead;
mod leave;
pub(crate) mod repair;
mod serving;
pub(crate) mod withdraw;

use api::Reason;

use crate::{Decision, Observation, Stage, Step, brakes, placement, recovery, step::Ruling};

/// The order of the rules is the policy.
pub fn next(seen: &Observation, name: &str) -> Decision {
    let Some((member, object)) = seen.member(name).and_then(|member| Some((member, member.object.as_ref()?))) else {
        return Decision::default();
    };
    if object.leftover || seen.wish.deleting {
        return Decision::default();
    }
    // Ahead of all that makes the operator stand still, which must not keep a member with data from starting.
    if let Some(step) = comeback::release(seen, member) {
        return Decision { step: Some(step), hold: None };
    }
    let Some(entry) = seen.entry(member) else {
        if !seen.recorded && object.owned {
            return Decision::held(Reason::RecordMissing, "the cluster's record is missing");
        }
        if object.deleting {
            return Decision { step: Some(Step::LetGo(name.into())), hold: None };
        }
        let message = "the operator did not make this member and will not join it; delete it, and raise spec.replicas";
        return Decision::held(Reason::NotInRoster, message);
    };
    if seen.wish.suspend || object.suspend {
        let kind = if seen.wish.suspend { "EtcdCluster" } else { "EtcdMember" };
        return Decision::held(Reason::Suspended, format!("spec.suspend of the {kind} is true; set it to false"));
    }
    if seen.record.retired {
        return Decision::default();
    }
    if entry.stage == Stage::Out {
        return seen.decide([&(|| Ok(leave::clean_up(seen, member, entry))) as &dyn Fn() -> Ruling]);
    }
    if let Some(seeding) = &seen.record.seeding {
        let may_return = recovery::may_return(seen, seeding, entry);
        return Decision::first([
            &(|| if may_return { repair::provide(seen, member, entry) } else { Ok(None) }) as &dyn Fn() -> Ruling
        ]);
    }
    seen.decide([
        &(|| join::revoke(seen, member, entry)) as &dyn Fn() -> Ruling,
        &|| defrag::finish(seen, member, entry),
        &|| disrupt::release(seen, member),
        &|| serving::close(seen, member),
        &|| placement::hand_over(seen, member),
        &|| repair::correct(seen, member, entry),
        &|| leave::leave(seen, member),
        &|| repair::stop(seen, member, entry),
        &|| repair::provide(seen, member, entry),
        &|| join::join(seen, member, entry),
        &|| serving::open(seen, member, entry),
        &|| placement::wait(seen, member),
        &|| defrag::defragment(seen, member, entry),
        &|| lead::lead(seen, member, entry),
        &|| brakes::explain(seen, member),
        &|| repair::await_turn(seen, member).map(|()| None),
    ])
}

#[cfg(test)]
mod action_tests;
#[cfg(test)]
mod tests;
