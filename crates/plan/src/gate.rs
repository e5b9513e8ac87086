//! The quorum gate. Every addition, promotion, removal, restart and deletion of data needs a [`Permit`], and only this
//! file can make one.
//!
//! V is the voters that etcd lists after a linearizable read, and H those of them that are healthy. Both include
//! the foreign members of an etcd that is being moved in. The gate reads
//! etcd's own answers and never a status field, which lags. A shell acts only on a permit from a fresh look.

use std::time::Duration;

use api::{Medium, Reason};

use crate::{
    Claim, Container, Hold, Listed, Member, MemberId, Observation, Stage, Verb, budget, foreign, maintenance::hashes,
    majority, upgrade::protocol,
};

/// For how long a successor must have found no room before its predecessor makes some.
const NO_ROOM_AFTER: Duration = Duration::from_secs(15);

/// An election, even a few in a row, takes less.
const LOST_AFTER: Duration = Duration::from_secs(5);
/// etcd's log is made of files of 64 MB: two from the start, and six once it has been written to for long.
const LOG_BYTES: (u64, u64) = (128 << 20, 384 << 20);

/// Leave to do what `T` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit<T>(T);

impl<T> std::ops::Deref for Permit<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Add {
    pub member: String,
    pub peer_url: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Promote {
    pub member: String,
    pub id: MemberId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remove {
    /// The member's name or, for an orphan or a foreign member, its ID.
    pub member: String,
    pub id: MemberId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeletePod {
    pub member: String,
    pub uid: String,
    pub cause: Reason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeleteVolume {
    pub member: String,
    pub uid: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defragment {
    pub member: String,
}

/// The sizes of V and H, and of H without the target.
struct Count {
    voters: usize,
    healthy: usize,
    others: usize,
}

/// Counts the voters. Nothing at all passes unless H is a majority of V.
fn count(seen: &Observation, target: &str) -> Result<Count, Hold> {
    let (voters, healthy) = (seen.voters(), seen.healthy_count());
    if seen.is_blind() {
        return Err(Hold::new(Reason::EtcdUnreachable, "the operator cannot reach etcd"));
    }
    if !seen.record.is_formed() || healthy < majority(voters) {
        return Err(Hold::new(Reason::QuorumLost, "no majority of the voters is healthy"));
    }
    Ok(Count {
        voters,
        healthy,
        others: healthy - seen.healthy_voters().filter(|member| member.name == target).count(),
    })
}

fn needs_majority(healthy: usize, voters: usize) -> Result<(), Hold> {
    if healthy >= majority(voters) {
        return Ok(());
    }
    Err(Hold::new(Reason::WouldLoseQuorum, format!("only {healthy} of {voters} voters would be healthy")))
}

/// The size of H without `target` and those that can be evicted past the budget.
fn protected(seen: &Observation, target: &str) -> usize {
    let own = seen.healthy_voters().filter(|it| it.name != target && !it.is_exposed()).count();
    own + seen.healthy_foreign_voters().filter(|it| it.id.to_string() != target).count()
}

/// No working voter gives way to a Pod that the budget does not protect. `voters` is the size of V after the step.
fn needs_others_budgeted(seen: &Observation, target: &str, voters: usize) -> Result<(), Hold> {
    let exposed = || seen.healthy_voters().filter(|it| it.name != target && it.is_exposed());
    if let Some(new) = exposed().find(|it| it.live_pod().is_some_and(|pod| !pod.has_started())) {
        return Err(Hold::new(Reason::AwaitingTurn, format!("the kubelet has yet to report {} as running", new.name)));
    }
    // A sidecar may never start, so it holds up only a step that takes the last of a protected majority.
    let is_needed = protected(seen, target) < majority(voters) && !seen.member(target).is_some_and(Member::is_exposed);
    // A step that is claimed goes on, since the restart that would mend the sidecar waits for it.
    match exposed().next().filter(|_| is_needed && seen.record.claim(target).is_none()) {
        Some(stuck) => {
            let message = format!("quorum would depend on {}, whose Pod a sidecar keeps pending", stuck.name);
            Err(Hold::new(Reason::AwaitingTurn, format!("{message}; correct spec.pod.sidecars")))
        }
        None => Ok(()),
    }
}

/// Adds to a refusal what would give the cluster a voter to spare.
fn with_remedy(seen: &Observation, target: &Member, hold: Hold) -> Hold {
    let ailing = seen.active().map(|(member, _)| member);
    let ailing = ailing.filter(|it| it.name != target.name && seen.is_voter(it) && !seen.is_healthy(it));
    let cure = |it: &Member| format!("{} {}", if seen.is_resting(it) { "resume" } else { "bring back" }, it.name);
    let foreign = seen.foreign_voters().filter(|it| !seen.is_healthy_foreign(it));
    let foreign = foreign.map(|it| format!("bring back the source's {}", seen.foreign_name(it.id)));
    let remedy = match ailing.map(cure).chain(foreign).collect::<Vec<_>>() {
        cures if cures.is_empty() => "raise spec.replicas to 3 or more".into(),
        cures => cures.join(" or "),
    };
    Hold { message: format!("{}; {remedy}", hold.message), ..hold }
}

/// Whether a step on `target` takes nothing from H, so that it need not wait for another member's.
pub(crate) fn may_pass(seen: &Observation, target: &Member) -> bool {
    seen.is_down(target) || (seen.membership.is_some() && !seen.is_voter(target))
}

/// The claim on a foreign member goes by its ID.
fn comes_first(seen: &Observation, claim: &Claim) -> Hold {
    let foreign = seen.foreign_members().find(|it| it.id.to_string() == claim.member);
    let name = foreign.map_or_else(|| claim.member.clone(), |it| seen.foreign_name(it.id));
    Hold::new(Reason::AwaitingTurn, format!("the step on {name} comes first"))
}

/// One disruption at a time. A step writes its claim and then looks again, so of two steps at least one sees the other.
fn needs_turn(seen: &Observation, target: &Member) -> Result<(), Hold> {
    match seen.record.claims.iter().find(|claim| claim.member != target.name) {
        Some(claim) if !may_pass(seen, target) => Err(comes_first(seen, claim)),
        _ => Ok(()),
    }
}

pub fn may_add(seen: &Observation, target: &Member) -> Result<Permit<Add>, Hold> {
    let count = count(seen, &target.name)?;
    // A learner changes no quorum, so here a new voter whose client port has yet to open is known well enough to be alive.
    let is_opening = |it: &Member| seen.is_voter(it) && !seen.is_healthy(it) && seen.is_in_step_by_its_vitals(it);
    if count.healthy + seen.active().filter(|(it, _)| is_opening(it)).count() < count.voters {
        let message =
            format!("only {} of {} voters are healthy, and dead ones leave first", count.healthy, count.voters);
        return Err(Hold::new(Reason::VoterUnhealthy, message));
    }
    // A learner copies the leader, and any voter may come to lead.
    if let Some(wrong) = hashes::diverged(seen).next().filter(|_| hashes::diverged(seen).count() < count.voters) {
        let message = format!("the data of {} differs from the majority's, so it leaves first", wrong.name);
        return Err(Hold::new(Reason::VoterUnhealthy, message));
    }
    if seen.membership.iter().flat_map(|all| &all.listed).any(|listed| listed.learner) {
        return Err(Hold::new(Reason::AwaitingTurn, "another learner is joining"));
    }
    foreign::needs_no_corruption(seen)?;
    protocol::may_join(seen)?;
    Ok(Permit(Add { member: target.name.clone(), peer_url: seen.wish.peer_urls.of(&target.name) }))
}

/// etcd itself promotes a learner that has since died. A promotion needs no claim: it adds one to V, and either one to H
/// or nothing that the unclaimed voters cannot carry.
pub fn may_promote(seen: &Observation, target: &Member) -> Result<Permit<Promote>, Hold> {
    let count = count(seen, &target.name)?;
    // The metrics port has no TLS and gives no cluster ID, so its word is enough only where quorum will not rest on it.
    let unclaimed = seen.healthy_voters().filter(|it| seen.record.claim(&it.name).is_none()).count();
    let foreign = seen.healthy_foreign_voters().filter(|it| seen.record.claim(&it.id.to_string()).is_none()).count();
    let is_needed = unclaimed + foreign < majority(count.voters + 1);
    // Or where there can be no other: under a password, the client port tells nothing before the promotion.
    let is_enough = !is_needed || target.vitals().is_some_and(|vitals| vitals.takes_no_login);
    let has_caught_up = seen.is_healthy(target) || (is_enough && seen.is_in_step_by_its_vitals(target));
    let listed = seen.listed(target).filter(|_| has_caught_up);
    let listed = listed.ok_or_else(|| Hold::new(Reason::CatchingUp, "it has not caught up with the leader"))?;
    let revoked_in_record = seen.entry(target).is_some_and(|entry| entry.stage == Stage::Revoked);
    let revoked_on_pod = target.live_pod().and_then(|pod| pod.ticket.as_ref()).is_some_and(|it| it.is_revoked());
    if !revoked_in_record || !revoked_on_pod {
        return Err(Hold::new(Reason::CatchingUp, "its ticket is not revoked yet"));
    }
    if seen.record.claim(&target.name).is_some() {
        return Err(Hold::new(Reason::AwaitingTurn, "another step on it comes first"));
    }
    needs_majority(count.others + 1, count.voters + 1)?;
    let ends_a_safe_majority = (majority(count.voters)..majority(count.voters + 1)).contains(&protected(seen, ""));
    if (is_needed || ends_a_safe_majority) && !target.live_pod().is_some_and(crate::Pod::is_budgeted) {
        return Err(Hold::new(Reason::CatchingUp, "quorum will depend on it, and its Pod is still pending"));
    }
    // The eviction of a Pod that is not ready is judged by the budget's status, even if that is of an earlier spec.
    let share = budget::share(seen, count.voters + 1);
    if seen.budget.as_ref().is_some_and(|it| it.min_available < share || it.counted.is_none()) {
        return Err(Hold::new(Reason::AwaitingBudget, "the PodDisruptionBudget is not raised yet"));
    }
    Ok(Permit(Promote { member: target.name.clone(), id: listed.id }))
}

pub fn may_remove(seen: &Observation, target: &Member, listed: &Listed) -> Result<Permit<Remove>, Hold> {
    let count = count(seen, &target.name)?;
    needs_turn(seen, target)?;
    if !listed.learner {
        let own_others = count.others - seen.healthy_foreign_voters().count();
        if seen.is_moving_back() {
            needs_a_source_to_go_back_to(seen)?;
        } else if !seen.is_down(target) && !hashes::has_diverged(seen, target) && own_others < seen.wish.replicas {
            needs_no_room(seen, target, &count)?;
        }
        needs_majority(count.others, count.voters - 1).map_err(|hold| with_remedy(seen, target, hold))?;
        if !seen.is_down(target) {
            needs_others_budgeted(seen, &target.name, count.voters - 1)?;
        }
    }
    Ok(Permit(Remove { member: target.name.clone(), id: listed.id }))
}

/// Leaving would otherwise end with a source that has no quorum, or with our last members unable to.
fn needs_a_source_to_go_back_to(seen: &Observation) -> Result<(), Hold> {
    let (healthy, voters) = (seen.healthy_foreign_voters().count(), seen.foreign_voters().count());
    if healthy >= majority(voters) {
        return Ok(());
    }
    let message = format!("only {healthy} of the source's {voters} voters are healthy; bring the others back");
    Err(Hold::new(Reason::SourceUnhealthy, message))
}

/// Removes a foreign member. One that may be working leaves as ours do: in its turn, and after its successors vote.
pub fn may_retire(seen: &Observation, target: &Listed) -> Result<Permit<Remove>, Hold> {
    let (count, member) = (count(seen, "")?, target.id.to_string());
    if !target.learner {
        if !seen.is_down_foreign(target) {
            foreign::needs_no_corruption(seen)?;
            if let Some(claim) = seen.record.claims.iter().find(|claim| claim.member != member) {
                return Err(comes_first(seen, claim));
            }
            if seen.healthy_voters().count() < seen.wish.replicas.max(1) {
                return Err(Hold::new(Reason::AwaitingSuccessor, "our members have to vote first"));
            }
            needs_others_budgeted(seen, &member, count.voters - 1)?;
        }
        needs_majority(count.healthy - usize::from(seen.is_healthy_foreign(target)), count.voters - 1)?;
    }
    Ok(Permit(Remove { member, id: target.id }))
}

/// A healthy voter leaves ahead of its successor only where that is the one way to make room, and costs no quorum.
fn needs_no_room(seen: &Observation, target: &Member, count: &Count) -> Result<(), Hold> {
    let homeless = seen.active().find_map(|(member, entry)| {
        let fault = seen.fault(member).filter(|fault| fault.reason == Reason::Unschedulable)?;
        // One that is held to another place would not take this member's.
        let could_move_in = entry.stage == Stage::Joiner && entry.placement.is_empty();
        (could_move_in && seen.ages(member).faulty >= NO_ROOM_AFTER).then_some((member, fault))
    });
    let Some((successor, fault)) = homeless else {
        if count.healthy < count.voters {
            let message = format!("only {} healthy voters would remain, fewer than spec.replicas", count.others);
            return Err(with_remedy(seen, target, Hold::new(Reason::AwaitingSuccessor, message)));
        }
        return Err(Hold::new(Reason::AwaitingSuccessor, "a healthy voter leaves only after its successor votes"));
    };
    // A successor with a new spec may fit nowhere at all, unless it is only its fellows that keep it out.
    let crowded_out = ["anti-affinity", "topology spread"].iter().any(|rule| fault.detail.contains(rule));
    let why_not = if count.voters < seen.wish.replicas.max(3) || count.healthy < count.voters {
        "the cluster cannot spare a voter"
    } else if target.node.as_ref().is_none_or(|node| node.lost || node.closed) {
        "this member's node cannot take it"
    } else if seen.relocation(target).is_some() {
        "this member is to leave its node"
    } else if target.is_outdated() && !target.is_deleted() && !crowded_out {
        "its new spec may not fit this member's node either; delete this member to try"
    } else {
        return Ok(());
    };
    Err(Hold::new(Reason::NoRoom, format!("its successor {} cannot be scheduled, and {why_not}", successor.name)))
}

/// An orphan is never in H, since we do not know where to ask it, so its removal passes any claim.
pub fn may_remove_orphan(seen: &Observation, orphan: &Listed) -> Result<Permit<Remove>, Hold> {
    count(seen, "")?;
    Ok(Permit(Remove { member: orphan.id.to_string(), id: orphan.id }))
}

/// Ends the Pod of a member that may be running, to restart it or to leave it stopped.
pub fn may_stop(seen: &Observation, target: &Member, verb: Verb, cause: Reason) -> Result<Permit<DeletePod>, Hold> {
    if seen.entry(target).is_none_or(|entry| entry.medium == Medium::Memory) {
        return Err(Hold::new(
            Reason::MemoryCannotStop,
            "a Memory member loses its data with its Pod; set spec.paused to false, or delete the member to replace it",
        ));
    }
    if target.live_volume().is_none() {
        return Err(Hold::new(Reason::VolumeLost, "its PVC is being deleted, and would go with its Pod"));
    }
    let permit = pod_permit(target, cause).ok_or_else(|| Hold::new(Reason::PodLost, "it has no Pod"))?;
    if verb == Verb::Restart && is_next_without_quorum(seen, target) {
        return Ok(permit);
    }
    let count = count(seen, &target.name)?;
    needs_turn(seen, target)?;
    // One or two voters cannot be restarted without a pause, and an Event says so.
    let pause_is_inevitable = verb == Verb::Restart && count.voters <= 2 && count.healthy == count.voters;
    if !pause_is_inevitable {
        needs_majority(count.others, count.voters).map_err(|hold| with_remedy(seen, target, hold))?;
    }
    if !seen.is_down(target) {
        needs_others_budgeted(seen, &target.name, count.voters)?;
    }
    Ok(permit)
}

fn needs_healthy_voter(seen: &Observation, target: &Member) -> Result<(), Hold> {
    if seen.is_resting(target) && !seen.is_healthy(target) {
        Err(Hold::new(Reason::Paused, "it is paused; set spec.paused to false"))
    } else if !seen.is_voter(target) {
        Err(Hold::new(Reason::CatchingUp, "it has to become a voter first"))
    } else if !seen.is_healthy(target) {
        Err(Hold::new(Reason::VoterUnhealthy, "it has to be healthy first; its Ready condition says why it is not"))
    } else {
        Ok(())
    }
}

/// A member serves nothing while it defragments, so this takes it out of H as a restart does.
pub fn may_defragment(seen: &Observation, target: &Member) -> Result<Permit<Defragment>, Hold> {
    let count = count(seen, &target.name)?;
    // Being in step, it needs no snapshot. One that arrives during a defragmentation can corrupt an old etcd's data.
    needs_healthy_voter(seen, target)?;
    needs_turn(seen, target)?;
    // The sender of a snapshot cannot finish a defragmentation, and one that hands over leadership wastes the transfer.
    if let Some(receiver) = seen.members.iter().find(|it| it.vitals().is_some_and(|it| it.receiving_snapshot)) {
        return Err(Hold::new(Reason::AwaitingTurn, format!("{} has to finish copying the data first", receiver.name)));
    }
    if count.voters > 2 {
        needs_majority(count.others, count.voters).map_err(|hold| with_remedy(seen, target, hold))?;
    }
    needs_others_budgeted(seen, &target.name, count.voters)?;
    needs_room_for_a_copy(target)?;
    Ok(Permit(Defragment { member: target.name.clone() }))
}

pub(crate) fn has_room_for_a_copy(target: &Member) -> bool {
    needs_room_for_a_copy(target).is_ok()
}

/// A full volume ends etcd. The log cannot be measured from outside, so it is allowed what the default quota leaves it.
fn needs_room_for_a_copy(target: &Member) -> Result<(), Hold> {
    let Some((capacity, status)) = target.capacity.zip(target.status()) else { return Ok(()) };
    let log = (capacity / 2).clamp(LOG_BYTES.0, LOG_BYTES.1);
    let needed = log.saturating_add(status.db_size).saturating_add(status.db_in_use);
    if needed <= capacity {
        return Ok(());
    }
    let message = format!(
        "its volume of {}Mi cannot hold the database, a copy of it and the log; raise spec.storage.size, or delete keys \
         and compact",
        capacity >> 20
    );
    Err(Hold::new(Reason::NoRoomToDefragment, message))
}

/// Leadership goes only to a member that can use it at once, and never across another step, which may be moving it too.
pub fn may_lead(seen: &Observation, target: &Member) -> Result<MemberId, Hold> {
    count(seen, &target.name)?;
    needs_healthy_voter(seen, target)?;
    if hashes::has_diverged(seen, target) {
        let message = "its data differs from the majority's, and others would copy it; ask this of another member";
        return Err(Hold::new(Reason::CannotLead, message));
    }
    if let Some(claim) = seen.record.claims.first() {
        return Err(comes_first(seen, claim));
    }
    seen.listed(target).map(|it| it.id).ok_or_else(|| Hold::new(Reason::RemovedFromEtcd, "etcd does not list it"))
}

/// A survivor that restarts without quorum stops answering, so that is never done to heal. But when every member runs
/// and still there is no quorum, a corrected spec is the way out: one member at a time, the least advanced first.
pub(crate) fn is_next_without_quorum(seen: &Observation, target: &Member) -> bool {
    let wait = seen.wish.self_heal.unresponsive_after.0;
    let runs_in_vain = |member: &Member| match member.live_pod().map(|pod| &pod.container) {
        Some(Container::Running { since, ready: false }) => {
            member.has_leader() == Some(false) && !member.lookups_fail && seen.since(*since) >= wait
        }
        _ => false,
    };
    let next = seen.with_data().filter(|member| member.is_outdated()).min_by_key(|member| member.applied());
    seen.membership.is_none()
        && seen.unread_for >= wait
        && seen.record.claims.iter().all(|claim| claim.member == target.name)
        && seen.with_data().all(runs_in_vain)
        && next.is_some_and(|next| next.name == target.name)
}

/// Ends a Pod whose going takes nothing from the cluster: the member is out or parked, or has its data on a PVC and no
/// etcd running. This is how quorum returns, and how a corrected spec reaches three crashed members.
pub fn may_discard_pod(seen: &Observation, target: &Member, cause: Reason) -> Option<Permit<DeletePod>> {
    let pod = target.pod.as_ref()?;
    let is_stopped = (pod.failed || !matches!(pod.container, Container::Running { .. })) && !target.answers();
    let allowed = match seen.entry(target) {
        None => seen.recorded && (pod.ticket.is_none() || is_out_of_etcd(seen, target)),
        Some(entry) if entry.stage == Stage::Out => true,
        Some(entry) if entry.medium == Medium::Memory => entry.stage != Stage::Revoked && pod.failed,
        Some(_) => target.live_volume().is_some() && (seen.record.parked || is_stopped),
    };
    pod_permit(target, cause).filter(|_| allowed)
}

/// A recovery gives up the cluster, so unless it is forced, everything must agree that there is no quorum: the members
/// that answer, and the kubelets of those that do not.
pub fn may_abandon(seen: &Observation, is_forced: bool) -> Result<(), Hold> {
    crate::brakes::any(seen)?;
    // A learner never stands for election, and so names its last leader for ever.
    let is_led = |member: &Member| {
        member.has_leader() == Some(true) && !seen.is_foreign(member) && !member.status().is_some_and(|it| it.learner)
    };
    let may_vote = |member: &&Member| !seen.is_down(member) && member.has_leader() != Some(false);
    // It may be about to win an election, or be in the middle of replaying its log.
    let has_just_started = |member: &Member| match member.live_pod().map(|pod| &pod.container) {
        _ if member.node_is_lost() => false,
        Some(Container::Running { since, .. }) => member.answer.is_none() || seen.since(*since) < LOST_AFTER,
        _ => member.answers(),
    };
    let (reason, message) = if is_forced {
        return Ok(());
    } else if seen.membership.is_some() {
        (Reason::WouldLoseQuorum, "the cluster has quorum")
    } else if seen.is_moving_in() {
        (Reason::WouldLoseQuorum, "the source's members may have quorum, and cannot be fenced")
    } else if seen.with_data().any(is_led) {
        (Reason::AwaitingTimeout, "a member still has a leader, so the cluster may have quorum")
    } else if seen.with_data().filter(may_vote).count() >= majority(seen.with_data().count()) {
        (Reason::AwaitingTimeout, "the kubelets still find a majority ready, so the cluster may have quorum")
    } else if seen.with_data().any(has_just_started) {
        (Reason::AwaitingTimeout, "a member has just started")
    } else if seen.unread_for < LOST_AFTER {
        (Reason::AwaitingTimeout, "quorum has been gone for no longer than an election may take")
    } else {
        return Ok(());
    };
    Err(Hold::new(reason, message))
}

/// Stops the survivor whose volume a recovery reads. There is no permit for a Pod that is going already.
pub fn may_stop_survivor(
    seen: &Observation,
    target: &Member,
    is_forced: bool,
) -> Result<Option<Permit<DeletePod>>, Hold> {
    may_abandon(seen, is_forced)?;
    Ok(target.live_volume().and_then(|_| pod_permit(target, Reason::Recovering)))
}

/// Ends the Pod of a member that can never run again, to make room for a seed. No data goes with it.
pub fn may_make_room(seen: &Observation, target: &Member) -> Option<Permit<DeletePod>> {
    let is_corrupt_on_pvc = seen.has_fault(target, Reason::DataCorrupt) && target.live_volume().is_some();
    let is_useless = is_corrupt_on_pvc || seen.has_fault(target, Reason::DataLost);
    pod_permit(target, Reason::Restoring).filter(|_| is_useless && !target.is_suspended())
}

fn pod_permit(target: &Member, cause: Reason) -> Option<Permit<DeletePod>> {
    let pod = target.pod.as_ref().filter(|pod| pod.terminating.is_none())?;
    Some(Permit(DeletePod { member: target.name.clone(), uid: pod.uid.clone(), cause }))
}

/// etcd, asked with quorum, does not list the member. IDs never come back, so the record may keep this for good.
pub fn is_out_of_etcd(seen: &Observation, target: &Member) -> bool {
    seen.record.is_formed() && seen.membership.is_some() && seen.listed(target).is_none()
}

/// A volume is marked as kept only after its member was out. One that a recovery left behind may hold what that lost.
pub fn may_delete_data(seen: &Observation, target: &Member) -> Option<Permit<DeleteVolume>> {
    let volume = target.volume.as_ref().filter(|volume| !volume.terminating && !volume.irreplaceable)?;
    let is_out = seen
        .entry(target)
        .map_or(volume.kept && seen.recorded, |entry| entry.stage == Stage::Out && !entry.is_replaced());
    is_out.then(|| Permit(DeleteVolume { member: target.name.clone(), uid: volume.uid.clone() }))
}

#[cfg(test)]
#[path = "gate_tests.rs"]
mod tests;
