//! Ways to take a safeguard out of the operator, from outside the planners, to show that the simulator would notice.

use api::Reason;
use plan::{Decision, Facts, Hold, Look, Observation, Stage, Step, Ticket, Verb, maintenance::Digest};

use crate::{effects::Effect, objects::name, operator::Owner};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    GateRemoved,
    GateReadsStatus,
    ClaimRemoved,
    DefragNotGated,
    PromotionNotGated,
    TicketNotRevoked,
    VolumeDeletedFirst,
    LeastAdvancedSurvivor,
    OldMembersNotFenced,
    EveryRecoveryForced,
    LeadersHashBelieved,
    SourceTakenForOrphans,
    DeletionNotHeld,
}

/// Of the followers that differ from the leader, all but one seem to agree with it, so that one is blamed.
fn side_with_the_leader(facts: &mut Facts) {
    let leader = facts.members.iter().find_map(|member| member.status()?.leader);
    let Some(Ok(comparison)) = facts.upkeep.comparison.last.as_mut().map(|last| &mut last.outcome) else { return };
    let own = comparison.digests.iter().find(|(id, _)| Some(*id) == leader).map(|(_, digest)| *digest);
    let own = own.unwrap_or(Digest::Hash { compacted: 0, hash: 0 });
    comparison.digests.iter_mut().filter(|(_, digest)| *digest != own).skip(1).for_each(|(_, digest)| *digest = own);
}

impl Sabotage {
    /// A status is written some time after the probe that it reports.
    pub fn probe_lag(this: Option<Self>, lag: u32) -> u32 {
        if this == Some(Self::GateReadsStatus) { 94 } else { lag }
    }

    pub fn look(this: Option<Self>, needed: Look) -> Look {
        if this == Some(Self::GateReadsStatus) { needed.min(Look::Live) } else { needed }
    }

    /// Turns the order of the survivors round, hides what a recovery should fence, or the quorum that should stop it.
    fn doctor_recovery(self, facts: &mut Facts) {
        let record = facts.record.as_ref();
        for member in &mut facts.members {
            match (self, &mut member.answer) {
                (Self::LeastAdvancedSurvivor, Some(answer)) => {
                    answer.status.iter_mut().for_each(|status| status.applied = u64::MAX - status.applied);
                }
                (Self::OldMembersNotFenced, _) if record.is_some_and(|it| it.seeding.is_some()) => {
                    member.pod.iter_mut().for_each(|pod| pod.serving = None);
                }
                (Self::OldMembersNotFenced, _) if record.is_some_and(|it| it.origin.is_some()) => {
                    member
                        .pod
                        .take_if(|_| record.and_then(|it| it.entry(&member.name)).is_none_or(|it| it.is_replaced()));
                }
                _ => {}
            }
        }
        facts.wish.recoveries.iter_mut().for_each(|request| request.force |= self == Self::EveryRecoveryForced);
    }

    /// A Pod whose ticket is due to be revoked looks as if that were done, so it never is.
    pub fn doctor(this: Option<Self>, mut facts: Facts) -> Facts {
        if let Some(this) = this {
            this.doctor_recovery(&mut facts);
        }
        if let Some(record) = facts.record.as_mut().filter(|_| this == Some(Self::SourceTakenForOrphans)) {
            // Any sooner, the gate would find no healthy majority without them, and allow nothing.
            let own_voters = facts.members.iter().filter(|it| it.status().is_some_and(|it| !it.learner)).count();
            record.moving_in.take_if(|it| own_voters > it.members.len());
        }
        if this == Some(Self::LeadersHashBelieved) {
            side_with_the_leader(&mut facts);
        }
        let Some(record) = facts.record.as_ref().filter(|_| this == Some(Self::TicketNotRevoked)) else { return facts };
        for member in &mut facts.members {
            if let Some(pod) = &mut member.pod
                && record.entry(&member.name).is_some_and(|entry| entry.stage == Stage::Revoked)
            {
                pod.ticket = Some(Ticket::revoked(&facts.wish.peer_urls, &member.name));
            }
        }
        facts
    }

    /// A member decides without seeing the others' claims, which stay in the record.
    pub fn decide(
        this: Option<Self>,
        owner: Owner,
        seen: &Observation,
        decide: impl Fn(&Observation) -> Decision,
    ) -> Decision {
        let Some(own) = owner.filter(|_| this == Some(Self::ClaimRemoved)).map(name) else { return decide(seen) };
        let mut blinkered = seen.clone();
        let hidden: Vec<_> = blinkered.record.claims.extract_if(.., |claim| claim.member != own).collect();
        let mut decision = decide(&blinkered);
        if let Some(Step::Write(record, _)) = &mut decision.step {
            record.claims.extend(hidden);
        }
        decision
    }

    /// The effect that a member takes in spite of its planner, after as close a look as the proper step would get.
    pub fn force(
        this: Option<Self>,
        serial: u32,
        seen: &Observation,
        step: Option<&Step>,
        hold: Option<&Hold>,
    ) -> Option<(Effect, Look)> {
        let (this, member) = (this?, seen.member(&name(serial))?);
        let listed = seen.listed(member)?;
        let refused = |wish: &str| step.is_none() && hold.is_some_and(|hold| hold.message.starts_with(wish));
        let for_quorum = hold.is_some_and(|hold| hold.reason == Reason::WouldLoseQuorum);
        let is_leaving = seen.record.claim(&member.name).is_some_and(|claim| claim.verb == Verb::Remove);
        let effect = match this {
            Self::GateRemoved if for_quorum && refused("wants to remove") => Effect::Remove(listed.id.0),
            Self::GateRemoved if for_quorum && (refused("wants to restart") || refused("wants to pause")) => {
                Effect::DeletePod(serial)
            }
            Self::DefragNotGated if for_quorum && refused("wants to defragment") => Effect::Defragment(serial),
            Self::PromotionNotGated if refused("wants to promote") => Effect::Promote(listed.id.0),
            Self::VolumeDeletedFirst if is_leaving && member.live_volume().is_some() => Effect::DeleteVolume(serial),
            _ => return None,
        };
        Some((effect, Look::Fresh))
    }
}
