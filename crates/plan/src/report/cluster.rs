use api::Reason;

use super::{Verdict, member::state, without_runbook};
use crate::{
    Growth, Hold, Member, Observation, Response, Stage, brakes,
    cluster::turn,
    foreign, maintenance, member, placement,
    upgrade::{old_log, protocol},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterReport {
    pub replicas: usize,
    pub ready_replicas: usize,
    pub available: Verdict,
    pub ready: Verdict,
    pub progressing: Verdict,
    pub degraded: Verdict,
    is_suspended: bool,
}

type Said = (Reason, String);

/// `hold` is what holds back the cluster planner, or its shell.
pub fn cluster(seen: &Observation, hold: Option<&Hold>) -> ClusterReport {
    let ready_replicas = seen.active().filter(|(member, _)| seen.is_ready(member)).count();
    let available = available(seen, hold, ready_replicas);
    let holds: Vec<_> = seen.active().filter_map(|(it, _)| Some((it, member::next(seen, &it.name).hold?))).collect();
    let trouble = trouble(seen, hold, &available, &holds);
    let brake = brakes::holding(seen).filter(|_| seen.record.is_formed());
    let work = work(seen).map(|(reason, said)| match &brake {
        Some(brake) => (brake.reason, format!("{said}, but {}", brake.message)),
        None => (reason, said),
    });
    let at_rest = if seen.wish.replicas == 0 { Reason::Parked } else { Reason::Healthy };
    let verdict = |status: bool, said: Option<&Said>| match said {
        Some((reason, message)) => Verdict::new(status, *reason, message),
        None => Verdict::new(!status, at_rest, ""),
    };
    let progressing = match brake {
        _ if seen.wish.suspend => suspended(),
        Some(brake) => Verdict::new(false, brake.reason, brake.message),
        None => verdict(true, work.as_ref()),
    };
    let (ready, progressing) = if seen.is_moving_back() {
        let said = (Reason::MovingBack, foreign::report::way_back(seen, hold));
        (verdict(false, Some(&said)), verdict(true, Some(&said)))
    } else {
        (verdict(false, trouble.as_ref().or(work.as_ref())), progressing)
    };
    ClusterReport {
        replicas: seen.active().filter(|(member, _)| !seen.record.parked || member.pod.is_some()).count(),
        ready_replicas,
        ready,
        degraded: verdict(true, trouble.as_ref()),
        progressing,
        available,
        is_suspended: seen.wish.suspend,
    }
}

fn suspended() -> Verdict {
    Verdict::new(false, Reason::Suspended, "spec.suspend is true")
}

impl ClusterReport {
    /// Adds work that the cluster planner knows nothing of. Trouble, and work on members, are told first.
    pub fn with_work(mut self, reason: Reason, message: &str) -> Self {
        if self.ready.status == Some(true) || self.ready.reason == Reason::Forming {
            self.ready = Verdict::new(false, reason, message);
            self.progressing = if self.is_suspended { suspended() } else { Verdict::new(true, reason, message) };
        }
        self
    }
}

fn available(seen: &Observation, hold: Option<&Hold>, ready: usize) -> Verdict {
    let no = |reason, message: &str| Verdict::new(false, reason, message);
    let has_lost_data = |member: &Member| {
        let is_lost = |reason| matches!(reason, Reason::PodLost | Reason::DataLost | Reason::VolumeLost);
        seen.fault(member).is_some_and(|fault| fault.response == Response::Replace && is_lost(fault.reason))
    };
    if let Some(hold) = hold.filter(|hold| hold.reason == Reason::RecordMissing) {
        no(hold.reason, &hold.message)
    } else if seen.record.parked || (seen.wish.replicas == 0 && !seen.record.is_formed()) {
        no(Reason::Parked, "spec.replicas is 0")
    } else if let Some(seeding) = seen.record.seeding.as_ref().filter(|_| !seen.record.is_formed()) {
        no(Reason::Restoring, &format!("{} is not restored yet", seeding.source))
    } else if !seen.record.is_formed() && seen.wish.join.is_some() {
        no(Reason::Forming, "no member has joined the source yet")
    } else if !seen.record.is_formed() || seen.record.retired {
        no(Reason::Forming, "the founders have not formed a cluster yet")
    } else if seen.membership.is_some() && ready > 0 {
        let message = format!("{} of {} voters are healthy", seen.healthy_count(), seen.voters());
        Verdict::new(true, Reason::QuorumAvailable, message)
    } else if seen.membership.is_some() {
        no(Reason::Starting, "no member is in the client Service yet")
    } else if let Some(outage) = foreign::report::outage(seen) {
        Verdict { status: None, ..no(outage.reason, &outage.message) }
    } else if seen.is_blind() {
        let message = "the kubelets find etcd ready, but the operator cannot reach it, and so changes nothing";
        Verdict { status: None, ..no(Reason::EtcdUnreachable, message) }
    } else if seen.with_data().all(has_lost_data) && !seen.is_moving_in() {
        no(Reason::AllDataLost, "every member has lost its data, and the cluster will not come back empty")
    } else {
        let down = seen.with_data().filter(|member| !member.answers()).map(|member| member.name.as_str());
        let down = down.chain(foreign::report::silent(seen)).collect::<Vec<_>>().join(", ");
        let detail =
            if down.is_empty() { "the members do not reach each other".into() } else { format!("down: {down}") };
        no(Reason::QuorumLost, &format!("no quorum ({detail}). Nothing is deleted until it returns"))
    }
}

/// The worst thing that is wrong.
fn trouble(seen: &Observation, hold: Option<&Hold>, available: &Verdict, holds: &[(&Member, Hold)]) -> Option<Said> {
    use Reason::*;
    let is_routine = |reason| {
        matches!(
            reason,
            Forming | Restoring | AwaitingTimeout | Suspended | QuorumLost | CertificatePending | RetiringSource
        ) || (seen.is_moving_back() && matches!(reason, AwaitingTurn | AwaitingBudget))
    };
    let is_brake = |reason| {
        matches!(
            reason,
            DisruptionsStopped | BrakesUnreadable | OutsideMaintenanceWindow | AwaitingRollSlot | AwaitingSnapshot
        )
    };
    if let Some(hold) = hold.filter(|hold| !is_routine(hold.reason) && !is_brake(hold.reason)) {
        return Some((hold.reason, hold.message.clone()));
    }
    let named = |member: &Member, reason, text: &str| (reason, format!("{}: {text}", member.name));
    let faults = || {
        seen.active()
            .filter(|(it, entry)| state(seen, it, entry).0 != Leaving)
            .filter_map(|(it, _)| Some((it, seen.fault(it)?)))
    };
    let needs_fix = faults().find(|(_, fault)| fault.response == Response::NeedsFix);
    let stuck = holds.iter().find(|(_, hold)| matches!(hold.reason, HealingStopped | NoRoom));
    let outage =
        matches!(available.reason, QuorumLost | AllDataLost | EtcdUnreachable | SourceUnreachable | LoginRefused)
            .then(|| (available.reason, without_runbook(&available.message).to_owned()));
    (stuck.map(|(member, hold)| named(member, hold.reason, &hold.message)))
        .or(needs_fix.map(|(member, fault)| named(member, fault.reason, &fault.detail)))
        .or(outage)
        .or_else(|| maintenance::trouble(seen))
        .or_else(|| foreign::report::trouble(seen))
        .or_else(|| {
            let (member, fault) = faults().find(|_| !seen.record.parked)?;
            let held =
                holds.iter().find(|(it, _)| it.name == member.name).map(|(_, hold)| format!("; {}", hold.message));
            Some(named(member, fault.reason, &format!("{}{}", fault.detail, held.unwrap_or_default())))
        })
        .or_else(|| {
            let (member, _) =
                seen.active().find(|(it, _)| !seen.record.parked && seen.is_resting(it) && it.live_pod().is_none())?;
            Some(named(member, Paused, "spec.paused is true"))
        })
}

/// What is still to do before the cluster matches its spec.
fn work(seen: &Observation) -> Option<Said> {
    let members = || seen.active().map(|(member, _)| member);
    let (wanted, present) = (seen.wish.replicas, members().count());
    if wanted == 0 {
        let is_stopping = !seen.recorded || seen.members.iter().any(|member| member.pod.is_some());
        return is_stopping.then(|| (Reason::ScalingDown, "the members' Pods are being stopped".into()));
    }
    if let Some(seeding) = &seen.record.seeding {
        let reason = if seen.record.is_formed() { Reason::Recovering } else { Reason::Restoring };
        return Some((reason, format!("{} is being made from {}", seeding.member, seeding.source)));
    }
    if !seen.record.is_formed() && seen.wish.join.is_some() {
        return Some((Reason::Forming, "the source is being checked".into()));
    }
    if !seen.record.is_formed() || seen.record.retired {
        return Some((Reason::Forming, format!("{wanted} founders are starting")));
    }
    let healing = seen.record.heals.iter().rfind(|heal| heal.finished_at.is_none()).map(|heal| heal.member.as_str());
    let outdated = members().filter(|it| it.is_outdated() || turn::needs_superseding(seen, it)).count();
    let joining = members().filter(|member| seen.membership.is_some() && !seen.is_voter(member)).count();
    let going = seen
        .members
        .iter()
        .find(|it| it.object.is_some() && seen.entry(it).is_some_and(|entry| entry.stage == Stage::Out));
    let unready = seen.active().find(|(member, _)| !seen.is_ready(member) && !seen.is_resting(member));
    if let Some(name) = healing.or(members().find(|member| member.is_deleted()).map(|member| member.name.as_str())) {
        Some((Reason::Replacing, format!("{name} is being restarted or replaced")))
    } else if let Some(work) = foreign::report::work(seen) {
        Some(work)
    } else if let Some((member, relocation)) = members().find_map(|it| Some((it, seen.relocation(it)?))) {
        Some((
            relocation.cause,
            format!("{} is being replaced: {}", member.name, placement::explain(member, relocation)),
        ))
    } else if let Some(it) = members().find(|it| member::defrag::claim(seen, it).is_some()) {
        Some((Reason::Defragmenting, format!("{} is being defragmented", it.name)))
    } else if protocol::is_preparing(seen) {
        Some((Reason::Downgrading, protocol::awaited(seen)))
    } else if old_log::is_pending(seen) {
        Some((Reason::Rolling, old_log::AWAITED.into()))
    } else if outdated > 0 {
        let stuck = seen.active().find(|(it, _)| it.kept_out_by().is_some() && !it.is_outdated());
        let why = stuck.map(|(it, entry)| format!("; {}: {}", it.name, state(seen, it, entry).1)).unwrap_or_default();
        Some((Reason::Rolling, format!("{outdated} of {present} members do not have the present spec yet{why}")))
    } else if present > wanted {
        Some((Reason::ScalingDown, format!("from {present} members to {wanted}")))
    } else if present < wanted || joining > 0 {
        Some((Reason::ScalingUp, format!("{} of {wanted} members vote", present - joining)))
    } else if let Some(member) = members().find(|it| it.volume.as_ref().is_some_and(|it| it.growth == Growth::Due)) {
        Some((Reason::Rolling, format!("the PVC of {} does not have the present size yet", member.name)))
    } else if let Some(member) = going {
        Some((Reason::Leaving, format!("{} is being cleared away", member.name)))
    } else if let Some((member, entry)) = unready {
        Some((Reason::Starting, format!("{}: {}", member.name, state(seen, member, entry).1)))
    } else {
        seen.orphans().next().map(|orphan| (Reason::OrphanMember, format!("{} is being removed", orphan.id)))
    }
}
