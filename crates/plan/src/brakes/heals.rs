//! Which heals count against the operator's bound, and what one cluster needs of it.
//!
//! Only the replacement of a voter that is down is bounded, since that copies a whole database. It takes a healthy
//! majority, so it is never what brings quorum back: new Pods over old volumes, restarts and recoveries do not ask.

use std::time::Duration;

use api::{HealAction, Medium, Reason};
use jiff::Timestamp;

use super::Slot;
use crate::{Fault, Hold, Member, Observation, Record, Response, heal, majority};

/// The timers of the clusters on one lost node run out within this of each other.
const SOON: Duration = Duration::from_secs(10);
/// Trouble that has lasted this long is not about to pass within a second.
const LINGERS_AFTER: Duration = Duration::from_secs(15);

/// The lowest is the least safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Safety {
    /// How many more voters it can lose and keep quorum.
    pub spare: usize,
    /// Its data would outlast a loss of quorum.
    pub is_on_disk: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// A timer is about to run out, or only the stop holds it. That keeps it a place, so that a safer cluster that
    /// asks earlier takes none.
    Soon(Safety),
    Due(Safety),
    /// Since then. A cluster whose heal has begun never waits again before it is whole.
    UnderWay(Timestamp),
    /// It has begun, and cannot go on until a person acts.
    Stuck,
}

/// Wrong data is taken out at once, and what a person asks for is no heal.
fn is_bounded(seen: &Observation, member: &Member, fault: &Fault) -> bool {
    let has_wrong_data = matches!(fault.reason, Reason::DataDiverged | Reason::ForeignData);
    seen.is_voter(member) && seen.is_down(member) && !has_wrong_data && !member.is_deleted() && !member.is_suspended()
}

/// [`heal::due`], behind the bound.
pub(crate) fn due(seen: &Observation, member: &Member) -> Result<Option<HealAction>, Hold> {
    let action = heal::due(seen, member)?;
    match (action, seen.wish.brakes.heal, seen.fault(member)) {
        (Some(HealAction::Replace), Slot::AllTaken(cap), Some(fault))
            if is_bounded(seen, member, fault) && under_way(&seen.record).is_none() =>
        {
            let message = format!(
                "wants to replace it for {}, but maxConcurrentHeals is {cap}, and that many clusters are being healed \
                 or come first. The least safe go first, and no heal keeps its slot for over two minutes",
                fault.reason
            );
            Err(Hold::new(Reason::AwaitingHealSlot, message))
        }
        _ => Ok(action),
    }
}

pub fn under_way(record: &Record) -> Option<Need> {
    let heal = record.heals.iter().rfind(|heal| heal.action == HealAction::Replace && heal.finished_at.is_none())?;
    Some(Need::UnderWay(heal.started_at))
}

pub fn need(seen: &Observation) -> Need {
    let faults = || seen.active().filter_map(|(member, _)| Some((member, seen.fault(member)?)));
    let is_held = seen.wish.suspend || seen.wish.replicas == 0;
    let is_stopped = super::any(seen).is_err();
    if let Some(need) = under_way(&seen.record) {
        let needs_fix = faults().any(|(member, fault)| fault.response == Response::NeedsFix && !seen.is_voter(member));
        return if is_held || is_stopped || needs_fix { Need::Stuck } else { need };
    }
    if is_held || !seen.wish.self_heal.enabled || !seen.has_healthy_majority() {
        return Need::Nothing;
    }
    let safety = Safety {
        spare: seen.healthy_count().saturating_sub(majority(seen.voters())),
        is_on_disk: seen.record.active().all(|entry| entry.medium == Medium::Pvc),
    };
    let bounded = || faults().filter(|(member, fault)| is_bounded(seen, member, fault));
    let is_soon = |(member, fault): (&Member, &Fault)| {
        let left = seen.wish.self_heal.node_lost_after.0.checked_sub(seen.ages(member).faulty);
        fault.response == Response::ReplaceAfterNodeLost && left.is_some_and(|left| left <= SOON)
    };
    if bounded().any(|(member, _)| matches!(heal::due(seen, member), Ok(Some(HealAction::Replace)))) {
        if is_stopped { Need::Soon(safety) } else { Need::Due(safety) }
    } else if bounded().any(is_soon) {
        Need::Soon(safety)
    } else {
        Need::Nothing
    }
}

/// Whether a cluster in trouble can be looked at less often, so that a hundred of them leave time for the one that can
/// be healed. Events still wake it at once, and so does a slot that is given back.
pub(crate) fn is_lingering(seen: &Observation) -> bool {
    let has_lasted = || {
        let unready = seen.active().map(|(it, _)| it).filter(|it| !seen.is_ready(it) && !seen.is_resting(it));
        match seen.membership {
            Some(_) => unready.map(|member| seen.ages(member).unwell).min() >= Some(LINGERS_AFTER),
            None => seen.unread_for >= LINGERS_AFTER,
        }
    };
    let is_idle = seen.record.is_formed() && seen.record.claims.is_empty() && seen.record.seeding.is_none();
    let must_wait = || {
        super::any(seen).is_err()
            || matches!(seen.wish.brakes.heal, Slot::AllTaken(_))
            || matches!(need(seen), Need::Nothing | Need::Stuck)
    };
    seen.wish.brakes.is_one_of_many && is_idle && has_lasted() && must_wait()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixture::{Cluster, voters},
        report::{Pace, pace},
    };

    fn full(cluster: Cluster) -> Cluster {
        cluster.wish(|wish| wish.brakes.heal = Slot::AllTaken(10))
    }

    #[test]
    fn a_cluster_asks_for_a_slot_only_to_replace_a_voter_that_is_down() {
        let safety = |spare, is_on_disk| Safety { spare, is_on_disk };
        let stop = || Some(Hold::new(Reason::DisruptionsStopped, "it is stopped"));
        let lost = || voters(3).node_off(1);
        #[rustfmt::skip]
        let cases = [
            ("all is well",          voters(3),                                            Need::Nothing),
            ("a node was just lost", lost().after(60),                                     Need::Nothing),
            ("its time is near",     lost().after(295),                                    Need::Soon(safety(0, true))),
            ("its time is up",       lost().after(300),                                    Need::Due(safety(0, true))),
            ("five can bear more",   voters(5).node_off(1).after(300),                     Need::Due(safety(1, true))),
            ("in memory",            voters(3).in_memory().pod_gone(1),                    Need::Due(safety(0, false))),
            ("a Pod comes back",     voters(3).pod_gone(1),                                Need::Nothing),
            ("a restart is enough",  voters(3).frozen(1).after(60),                        Need::Nothing),
            ("no quorum",            voters(3).corrupt(0).corrupt(1),                      Need::Nothing),
            ("healing is off",       lost().self_heal_off().after(295),                    Need::Nothing),
            ("suspended",            voters(3).corrupt(1).wish(|it| it.suspend = true),    Need::Nothing),
            ("stopped",              voters(3).corrupt(1).wish(|it| it.brakes.stop = stop()), Need::Soon(safety(0, true))),
            ("stopped, and not due", lost().after(60).wish(|it| it.brakes.stop = stop()),  Need::Nothing),
            ("healed",               voters(3).corrupt(1).settled(),                       Need::Nothing),
        ];
        for (story, cluster, expected) in cases {
            assert_eq!(need(&cluster.seen()), expected, "{story}");
        }
        let begun = voters(3).corrupt(1).until("remove demo-1");
        assert_eq!(need(&begun.seen()), Need::UnderWay(begun.seen().now));
        assert_eq!(need(&begun.wish(|it| it.suspend = true).seen()), Need::Stuck);
    }

    #[test]
    fn a_replacement_waits_for_a_slot_and_says_so() {
        for cluster in [voters(3).corrupt(1), voters(3).node_off(1).after(300), voters(3).in_memory().pod_gone(1)] {
            let seen = full(cluster).settled().seen();
            assert!(seen.record.heals.is_empty() && seen.record.roster.len() == 3);
            let hold = crate::member::next(&seen, "demo-1").hold.unwrap();
            assert_eq!(hold.reason, Reason::AwaitingHealSlot);
            let degraded = crate::report::cluster(&seen, None).degraded;
            assert!(degraded.message.contains("maxConcurrentHeals is 10"), "{}", degraded.message);
        }
    }

    #[test]
    fn nothing_else_waits_and_least_of_all_what_returns_quorum() {
        #[rustfmt::skip]
        let cases = [
            ("two Pods of three are gone", voters(3).pod_gone(0).pod_gone(1)),
            ("all three are gone",         voters(3).all(Cluster::pod_gone)),
            ("a corrected spec",           voters(3).all(Cluster::oom_killed).new_limits()),
            ("a frozen member",            voters(3).frozen(1).after(60)),
            ("someone else's data",        voters(3).foreign(1).after(5)),
            ("a person deletes it",        voters(3).corrupt(1).deleted(1)),
            ("the heal has begun",         voters(5).corrupt(1).corrupt(2).until("remove demo-1")),
        ];
        for (story, cluster) in cases {
            let steps = cluster.clone().steps();
            assert!(steps.iter().any(|step| !step.starts_with("wait")), "{story}");
            assert_eq!(full(cluster).steps(), steps, "{story}");
        }
    }

    #[test]
    fn only_old_trouble_in_a_large_fleet_is_looked_at_less_often() {
        let stop = || Some(Hold::new(Reason::DisruptionsStopped, "it is stopped"));
        #[rustfmt::skip]
        let cases = [
            ("just unreachable",    voters(3).all(Cluster::unreachable).after(5),  false),
            ("long unreachable",    voters(3).all(Cluster::unreachable).after(20), true),
            ("a node is lost",      voters(3).node_off(1).after(20),               true),
            ("its time is near",    voters(3).node_off(1).after(295),              false),
            ("it waits for a slot", full(voters(3).corrupt(1).after(20)),          true),
            ("it is stopped",       voters(3).corrupt(1).after(20).wish(|it| it.brakes.stop = stop()), true),
            ("it has got one",      voters(3).corrupt(1).after(20),                false),
        ];
        for (story, cluster, expected) in cases {
            assert_eq!(pace(&cluster.seen()), Pace::Troubled, "{story}");
            let among_many = pace(&cluster.wish(|it| it.brakes.is_one_of_many = true).seen());
            assert_eq!(among_many, if expected { Pace::Settling } else { Pace::Troubled }, "{story}");
        }
    }
}
