//! What holds back a step that the gate would allow.
//!
//! | brake | holds |
//! |---|---|
//! | the operator's stop | every disruption, heals and drains too |
//! | the cluster's maintenance window | planned disruptions: rolls, downgrades, scaling down, routine defragmentation |
//! | the operator's cap | the start of a roll |
//! | the operator's bound on heals | the replacement of a voter that is down |
//! | a snapshot schedule | a change of version, until it has taken a snapshot |
//!
//! `spec.suspend` is simpler than these: each planner begins by returning nothing.

pub mod class;
mod fleet;
pub mod heal_line;
pub mod heals;
mod snapshot;
mod window;

use api::{MaintenanceWindow, Reason};
pub use fleet::Fleet;
pub use snapshot::BeforeUpgrade;

use crate::{
    Change, Decision, Fault, Hold, Member, Observation, Response, Step,
    cluster::turn,
    maintenance::space,
    majority,
    step::Ruling,
    upgrade::{old_log, protocol},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Brakes {
    /// Why the operator takes no disruptive step in any cluster.
    pub stop: Option<Hold>,
    pub window: Option<MaintenanceWindow>,
    pub slot: Slot,
    /// Whether the bound on heals leaves this cluster room to begin one.
    pub heal: Slot,
    /// The operator runs too many clusters to look at each one every second.
    pub is_one_of_many: bool,
    /// Present if a schedule takes a snapshot before each upgrade.
    pub before_upgrade: Option<BeforeUpgrade>,
}

/// Whether a cap leaves this cluster room to begin a roll, or a heal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Slot {
    /// There is no cap, so none is needed.
    #[default]
    Unlimited,
    Free,
    /// This many are held, or promised to clusters that come first.
    AllTaken(usize),
}

/// Whether any disruption may go on.
pub(crate) fn any(seen: &Observation) -> Result<(), Hold> {
    seen.wish.brakes.stop.clone().map_or(Ok(()), Err)
}

/// Whether a disruption that could just as well wait may begin.
pub(crate) fn planned(seen: &Observation) -> Result<(), Hold> {
    any(seen).and_then(|()| in_window(seen))
}

fn in_window(seen: &Observation) -> Result<(), Hold> {
    seen.wish.brakes.window.as_ref().map_or(Ok(()), |window| window::check(window, seen.now))
}

fn roll(seen: &Observation) -> Result<(), Hold> {
    planned(seen)?;
    match seen.wish.brakes.slot {
        Slot::AllTaken(cap) if seen.record.rolling_since.is_none() => Err(Hold::new(
            Reason::AwaitingRollSlot,
            format!(
                "maxConcurrentRolls is {cap}, and no slot is free. The clusters that hold one have status.rollingSince"
            ),
        )),
        _ => snapshot::check(seen),
    }
}

/// Whether the next working member may be given the present spec.
pub(crate) fn may_roll(seen: &Observation) -> bool {
    let has_slot = seen.wish.brakes.slot == Slot::Unlimited || seen.record.rolling_since.is_some();
    has_slot && roll(seen).is_ok()
}

/// The spec may be the cure for a member that is down for good. One that is only starting, or busy, waits like the rest.
pub(crate) fn is_broken(seen: &Observation, member: &Member) -> bool {
    let has_lasted = seen.ages(member).unwell >= seen.wish.self_heal.unresponsive_after.0;
    let is_lasting = |fault: &Fault| {
        (has_lasted && fault.reason != Reason::Defragmenting)
            || (fault.response == Response::NeedsFix && fault.reason != Reason::Unschedulable)
    };
    seen.is_down(member) && seen.fault(member).is_some_and(is_lasting)
}

pub(crate) fn may_roll_member(seen: &Observation, member: &Member) -> bool {
    is_broken(seen, member) || may_roll(seen) || (is_urgent(seen, member) && any(seen).is_ok())
}

/// What a person asks of one member is neither planned nor a roll, and nor is the quota that lets etcd write again.
pub(crate) fn is_urgent(seen: &Observation, member: &Member) -> bool {
    member.object.as_ref().is_some_and(|object| object.awaits_restart)
        || (space::needs_larger_quota(seen, member) && snapshot::check(seen).is_ok())
}

fn is_behind(seen: &Observation, member: &Member) -> bool {
    let is_left_alone = member.is_suspended() || seen.is_resting(member);
    !is_left_alone && (member.is_outdated() || turn::needs_superseding(seen, member))
}

fn has_roll(seen: &Observation) -> bool {
    let is_running = seen.record.is_formed() && !seen.record.parked && !seen.record.retired;
    let is_due = |member| is_behind(seen, member) && !is_urgent(seen, member);
    let is_preparing = protocol::is_preparing(seen) || old_log::is_pending(seen);
    is_running && (is_preparing || seen.active().any(|(member, _)| is_due(member)))
}

/// No member is on its way in or out, or has failed to come back.
fn is_steady(seen: &Observation) -> bool {
    seen.record.claims.is_empty() && seen.active().all(|(member, _)| seen.is_ready(member) || seen.is_resting(member))
}

/// A paused member, or missing certificates, can keep a roll from going on though nothing is broken.
fn can_roll(seen: &Observation) -> bool {
    let members = || seen.active().map(|(member, _)| member);
    let needs_all = || {
        seen.healthy_voters().count() <= majority(seen.voters())
            || protocol::is_preparing(seen)
            || old_log::is_pending(seen)
            || members().any(|member| turn::needs_superseding(seen, member))
    };
    let is_halted = seen.record.tls.as_ref().is_some_and(|tls| tls.halted);
    has_roll(seen) && !is_halted && !(members().any(|member| seen.is_resting(member)) && needs_all())
}

/// The cluster would begin a roll if it had a slot. One that could not use it keeps no other waiting.
pub fn wants_slot(seen: &Observation) -> bool {
    // A broken member gets the spec with no slot, and the others cannot roll before it is back.
    let is_missed = |it| seen.is_down(it) && !seen.is_resting(it) && (!is_behind(seen, it) || is_broken(seen, it));
    let is_whole = || seen.membership.is_some() && !seen.active().any(|(it, _)| is_missed(it));
    let lacks_slot = seen.wish.brakes.slot != Slot::Unlimited && seen.record.rolling_since.is_none();
    lacks_slot && !seen.wish.suspend && can_roll(seen) && is_whole() && planned(seen).is_ok()
}

/// Takes and gives back the slot. A roll that has broken a member keeps it, so that a bad change reaches few clusters.
pub(crate) fn keep_slot(seen: &Observation) -> Ruling {
    if seen.record.rolling_since.is_some() && is_steady(seen) && (!can_roll(seen) || in_window(seen).is_err()) {
        return Step::write(&seen.record, Change::Tidy, |record| record.rolling_since = None);
    }
    if seen.wish.brakes.slot == Slot::Free && wants_slot(seen) {
        return Step::write(&seen.record, Change::TakeSlot, |record| record.rolling_since = Some(seen.now));
    }
    holding(seen).map_or(Ok(None), Err)
}

/// The brake that keeps the cluster from its spec. The stop is told even while there is nothing to stop.
pub(crate) fn holding(seen: &Observation) -> Option<Hold> {
    if !is_steady(seen) {
        any(seen).err()
    } else if has_roll(seen) {
        roll(seen).err()
    } else if (seen.wish.replicas > 0 && seen.active().count() > seen.wish.replicas)
        || crate::foreign::is_retiring(seen)
    {
        planned(seen).err()
    } else {
        any(seen).err()
    }
}

/// Says why a member does not get the present spec.
pub(crate) fn explain(seen: &Observation, member: &Member) -> Ruling {
    if !is_behind(seen, member) || is_broken(seen, member) {
        return Ok(None);
    }
    let leave = if is_urgent(seen, member) { any(seen) } else { roll(seen) };
    leave.map(|()| None).map_err(|hold| hold.of("give it the present spec"))
}

/// Holds back the step if it is a disruption and the operator is stopped. What goes through a claim is held earlier.
pub(crate) fn unless_stopped(seen: &Observation, step: Option<Step>) -> Ruling {
    match &step {
        Some(
            step @ (Step::Write(_, Change::Park)
            | Step::Compact(_)
            | Step::Remove(_)
            | Step::MoveLeader { .. }
            | Step::DeleteVolume(_)),
        ) => any(seen).map_err(|hold| hold.of(&step.to_string())),
        _ => Ok(()),
    }
    .map(|()| step)
}

impl Observation {
    /// [`Decision::first`], behind the stop.
    pub(crate) fn decide<'a>(&self, rules: impl IntoIterator<Item = &'a dyn Fn() -> Ruling>) -> Decision {
        Decision::of(rules.into_iter().map(|rule| unless_stopped(self, rule()?)))
    }
}

#[cfg(test)]
pub(crate) mod tests;
