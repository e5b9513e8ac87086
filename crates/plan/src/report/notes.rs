//! The Event for each step that a person would ask about.

use api::Reason;

use super::requests;
use crate::{Change, Note, Observation, Record, Stage, Step, Verb, maintenance::AlarmKind, placement};

fn normal(reason: &'static str, message: String) -> Option<Note> {
    Some(Note { reason, warning: false, message })
}

fn warning(reason: &'static str, message: String) -> Option<Note> {
    Some(Note { reason, warning: true, message })
}

/// What to announce once `step`, decided on `seen`, has been taken.
pub fn note(seen: &Observation, step: &Step) -> Option<Note> {
    match step {
        Step::CreatePod(name, _) if seen.record.seeding.as_ref().is_some_and(|it| it.member == *name) => None,
        Step::Fence(name) => normal("Fenced", format!("Took {name}, of the replaced cluster, out of the Services")),
        Step::AskRecovery { from_snapshot } => {
            let source = if *from_snapshot { "the newest snapshot" } else { "the most advanced survivor" };
            let message =
                format!("spec.selfHeal.recoverQuorumAfter has passed without quorum: recovering from {source}");
            warning("RecoveryRequested", message)
        }
        Step::Write(_, Change::Found | Change::Refound(_)) if seen.wish.join.is_some() => None,
        Step::Write(record, change) => relocating(seen, record, change).or_else(|| written(record, change)),
        Step::CreatePod(name, _) if seen.record.entry(name).is_some_and(|entry| entry.stage == Stage::Revoked) => {
            normal("PodCreated", format!("Gave {name} a new Pod over its own volume"))
        }
        Step::CorrectInPlace(name) => {
            normal("CorrectedInPlace", format!("Gave {name} the spec's image and resources in place, to keep its data"))
        }
        Step::DeletePod(permit) if permit.cause == Reason::Rolling && seen.record.claim(&permit.member).is_none() => {
            normal("Restarting", format!("Giving {}, which is not running, a Pod with the present spec", permit.member))
        }
        Step::DeleteVolume(permit) => {
            normal("DataDeleted", format!("Deleted the PVC of {}, which is not a member of etcd", permit.member))
        }
        Step::KeepVolume(name, cause) => {
            normal("VolumeKept", format!("Kept the PVC of {name} for inspection: {cause}"))
        }
        Step::EnableDowngrade(minor) => normal("DowngradeEnabled", format!("Told etcd to lower its data to 3.{minor}")),
        Step::CancelDowngrade => {
            let message = "Cancelled etcd's downgrade, since a member must join or the spec does not ask for it";
            normal("DowngradeCancelled", message.into())
        }
        Step::Compact(revision) => {
            warning("Compacting", format!("Dropping all history before revision {revision}, as etcd is out of space"))
        }
        Step::Disarm(alarms) => {
            let has_corrupt = alarms.iter().any(|alarm| alarm.kind == AlarmKind::Corrupt);
            let why =
                if has_corrupt { "CORRUPT, as every voter's data agrees" } else { "NOSPACE, as there is room again" };
            normal("AlarmDisarmed", format!("Disarmed {why}"))
        }
        Step::AddLearner(permit) => normal("LearnerAdded", format!("Added {} to etcd as a learner", permit.member)),
        Step::Promote(permit) => {
            normal("Promoted", format!("Promoted {}, which has caught up, to voter", permit.member))
        }
        Step::MoveLeader { from, to, .. } => normal("LeadershipMoved", format!("Moved leadership from {from} to {to}")),
        Step::Remove(permit) if seen.foreign_members().any(|it| it.id == permit.id) => {
            let (name, id) = (seen.foreign_name(permit.id), permit.id);
            let message =
                format!("Removed the source's {name} ({id}) from etcd. Its Pod and volume are yours to delete");
            normal("ForeignMemberRemoved", message)
        }
        Step::Remove(permit) if seen.member(&permit.member).is_none() => warning(
            Reason::OrphanMember.as_str(),
            format!("Removed {}, which no EtcdMember stood for, from etcd", permit.id),
        ),
        Step::Remove(permit) => normal("MemberRemoved", format!("Removed {} ({}) from etcd", permit.member, permit.id)),
        _ => None,
    }
}

fn relocating(seen: &Observation, record: &Record, change: &Change) -> Option<Note> {
    let Change::Enroll(name) = change else { return None };
    let predecessor = seen.member(record.entry(name)?.succeeds.as_ref()?)?;
    let why = placement::explain(predecessor, seen.relocation(predecessor)?);
    normal("MemberAdded", format!("Adding {name} to succeed {}: {why}", predecessor.name))
}

fn written(record: &Record, change: &Change) -> Option<Note> {
    let names = || record.active().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", ");
    match change {
        Change::Found if record.seeding.is_some() => {
            normal("Founding", format!("Founding a cluster on {}", record.seeding.as_ref()?.source))
        }
        Change::Sow(why) => {
            let (seeding, again) = (record.seeding.as_ref()?, why.as_ref().map(|why| format!(" again, as {why},")));
            let (again, source, may_lose) = (again.unwrap_or_default(), &seeding.source, &seeding.may_lose);
            warning(Reason::Recovering.as_str(), format!("Recovering{again} from {source}. May be lost: {may_lose}"))
        }
        Change::Restored | Change::Setback | Change::Displace(_) => None,
        Change::CallOff(why) => normal("RecoveryCalledOff", format!("The recovery is called off, as {why}")),
        Change::TakeOver(_) => {
            let (origin, id) = (record.origin.as_ref()?, record.cluster_id?);
            let said = format!("from {}, with ID {id}, at revision {}", origin.source, origin.revision);
            match origin.replaced {
                Some(old) => warning(Reason::Recovered.as_str(), format!("Cluster {old} is replaced by one {said}")),
                None => normal("Restored", format!("The cluster has formed {said}")),
            }
        }
        Change::Found => normal("Founding", format!("Founding a cluster of [{}]", names())),
        Change::Refound(why) => {
            normal("Refounding", format!("Founding again with [{}], as the cluster had not formed and {why}", names()))
        }
        Change::Formed => normal("Formed", format!("The cluster has formed, with ID {}", record.cluster_id?)),
        Change::Join => {
            let members: Vec<_> = record.moving_in.as_ref()?.members.iter().map(|it| it.name.as_str()).collect();
            normal("SourceJoined", format!("Joining cluster {}, of [{}]", record.cluster_id?, members.join(", ")))
        }
        Change::MovedIn => {
            normal("MovedIn", "No member of the source is left, and spec.bootstrap does nothing now".into())
        }
        Change::Rebuild => {
            warning("RecordRebuilt", "The cluster's record was missing, and has been rebuilt from etcd".into())
        }
        Change::Resume => normal("Resumed", format!("Resuming with the retained data of [{}]", names())),
        Change::Park => {
            normal("Parked", "Stopping every member. The data stays, and the cluster serves nothing".into())
        }
        Change::Wake => normal("Waking", format!("Starting [{}] again", names())),
        Change::Enroll(name) => normal("MemberAdded", format!("Adding {name}")),
        Change::Claim { verb, member, cause, why, is_heal } => match verb {
            Verb::Remove if *is_heal => warning(cause.as_str(), format!("Replacing {member}: {why}")),
            Verb::Restart if *is_heal => warning(cause.as_str(), format!("Restarting {member}: {why}")),
            Verb::Remove => normal(cause.as_str(), format!("Removing {member}: {why}")),
            Verb::Restart => normal("Restarting", format!("Restarting {member}: {why}")),
            Verb::Defragment => normal(Reason::Defragmenting.as_str(), format!("Defragmenting {member}: {why}")),
            Verb::Stop => normal(cause.as_str(), format!("Stopping {member}: {why}")),
        },
        Change::Out { member, heal: Some((cause, why)) } => {
            warning(cause.as_str(), format!("Replacing {member}: {why}"))
        }
        Change::Withdraw { member, why } => {
            normal("Withdrawn", format!("Gave up {member}, which had not joined: {why}"))
        }
        Change::Defragmented(name) => match requests::ending(record.entry(name)?.defrag.as_ref()?) {
            Ok(how) => normal("Defragmented", format!("Defragmented {name}: {how}")),
            Err(why) => warning(Reason::DefragFailed.as_str(), format!("Could not defragment {name}: {why}")),
        },
        Change::Diverged(names) => warning(
            Reason::DataDiverged.as_str(),
            format!("The data of [{}] differs from that of a majority", names.join(", ")),
        ),
        Change::Agreed => normal("HashesAgree", "The voters' data differs no longer".into()),
        Change::Led(_) | Change::Disputed => None,
        Change::Lowered(minor) => normal("DataLowered", format!("Every member's data is fit for etcd 3.{minor}")),
        Change::TakeSlot => None,
        Change::Healed(message) => normal("Healed", message.clone()),
        Change::Out { .. } | Change::Revoke(_) | Change::Release(_) | Change::Forget(_) | Change::Tidy => None,
    }
}
