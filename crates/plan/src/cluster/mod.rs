//! The cluster planner: the first formation, how many members there are, and which etcd members belong to nobody.

pub(crate) mod formation;
mod rebuild;
pub(crate) mod turn;

use api::{Medium, Reason, Span, names};

use crate::{
    Change, Decision, Entry, Hold, Member, Observation, Stage, Step, brakes, foreign, gate,
    maintenance::{hashes, space},
    member::withdraw,
    placement, recovery,
    step::Ruling,
    upgrade::{old_log, protocol},
};

/// The order of the rules is the policy.
pub fn next(seen: &Observation) -> Decision {
    if seen.wish.suspend {
        return Decision::held(Reason::Suspended, "spec.suspend is true");
    }
    if seen.wish.deleting {
        return move_back(seen);
    }
    if !seen.recorded || seen.record.retired {
        return Decision::first([&(|| formation::begin(seen)) as &dyn Fn() -> Ruling]);
    }
    if let Some(seeding) = &seen.record.seeding {
        return seen.decide([
            &(|| recovery::fence(seen)) as &dyn Fn() -> Ruling,
            &|| recovery::advance(seen, seeding),
            &|| create_members(seen),
            &|| clear_away(seen),
        ]);
    }
    seen.decide([
        &(|| formation::complete(seen)) as &dyn Fn() -> Ruling,
        &|| recovery::fence(seen),
        &|| recovery::begin(seen),
        &|| park(seen),
        &|| create_members(seen),
        &|| foreign::release(seen),
        &|| foreign::track(seen),
        &|| grow(seen),
        &|| remove_orphans(seen),
        &|| clear_away(seen),
        &|| foreign::retire(seen),
        &|| prune_kept_volumes(seen),
        &|| hashes::conclude(seen),
        &|| space::relieve(seen),
        &|| finish_heals(seen),
        &|| recovery::ask(seen),
        &|| placement::tidy(seen),
        &|| protocol::track(seen),
        &|| protocol::downgrade(seen),
        &|| old_log::pass(seen),
        &|| brakes::keep_slot(seen),
        &|| hashes::compare(seen),
    ])
}

/// The one deletion that waits for etcd. Any other takes no step.
fn move_back(seen: &Observation) -> Decision {
    if !seen.is_moving_back() {
        return Decision::default();
    }
    if !seen.recorded {
        let lost =
            || Hold::new(Reason::RecordMissing, "the record is missing, and etcd gives no list to rebuild it from");
        return Decision::of([rebuild::from_etcd(seen).map(Some).ok_or_else(lost)]);
    }
    if let Err(hold) = brakes::any(seen) {
        return Decision::of([withdraw::tend(seen), Err(hold)]);
    }
    Decision::first([
        &(|| foreign::release(seen)) as &dyn Fn() -> Ruling,
        &|| foreign::track(seen),
        &|| withdraw::tend(seen),
        &|| remove_orphans(seen),
        &|| withdraw::withdraw(seen),
        &|| withdraw::clean_up(seen),
        &|| clear_away(seen),
    ])
}

/// The members whose places `newcomer` may take, so that its spread rules ignore them.
pub fn making_way<'a>(seen: &'a Observation, newcomer: &str) -> Vec<&'a str> {
    let predecessor = seen.record.entry(newcomer).and_then(|entry| entry.succeeds.as_ref());
    let is_seed = seen.record.seeding.as_ref().is_some_and(|seeding| seeding.member == newcomer);
    let stays = |name| !is_seed && Some(name) != predecessor && turn::staying(seen).any(|member| member.name == *name);
    let others = seen.members.iter().filter(|member| member.pod.is_some() && member.name != newcomer);
    others.filter(|member| !stays(&member.name)).map(|member| member.name.as_str()).collect()
}

fn park(seen: &Observation) -> Ruling {
    let wanted = seen.wish.replicas == 0;
    if !seen.record.is_formed() || seen.record.parked == wanted {
        return Ok(None);
    }
    if wanted {
        foreign::needs_no_source(seen, "park", "raise spec.replicas")?;
    }
    if wanted && let Some(entry) = seen.record.active().find(|entry| entry.medium == Medium::Memory) {
        let message = format!("wants to park, but {} holds its data in memory; raise spec.replicas", entry.name);
        return Err(Hold::new(Reason::MemoryCannotStop, message));
    }
    Step::write(&seen.record, if wanted { Change::Park } else { Change::Wake }, |record| record.parked = wanted)
}

/// A member that is out gets its object back too while it has a Pod or a PVC, since that is what deletes them.
fn create_members(seen: &Observation) -> Ruling {
    let missing = seen.members.iter().filter(|member| member.object.is_none()).find(|member| {
        let has_remains =
            member.pod.as_ref().is_some_and(|pod| pod.terminating.is_none()) || member.live_volume().is_some();
        seen.entry(member).is_some_and(|entry| entry.stage != Stage::Out || has_remains)
    });
    Ok(missing.map(|member| Step::CreateMember(member.name.clone())))
}

fn grow(seen: &Observation) -> Ruling {
    let staying = turn::staying(seen).count();
    // A missing voter gets the learner slot ahead of a roll.
    let is_short = seen.membership.is_some() && seen.own_voters() < seen.wish.replicas;
    // On a spec that fails, a successor would be withdrawn for being in the way, and made again.
    let cannot_wait = |it: &Member| (seen.is_down(it) && !turn::spec_is_failing(seen)) || seen.relocation(it).is_some();
    let predecessor = turn::next_to_supersede(seen).filter(|it| !is_short || cannot_wait(it));
    if !seen.record.is_formed()
        || seen.wish.replicas == 0
        || staying >= seen.wish.replicas + usize::from(predecessor.is_some())
    {
        return Ok(None);
    }
    if seen.membership.is_none() {
        return Err(Hold::new(Reason::QuorumLost, "wants to add a member, but cannot read etcd's membership"));
    }
    // A name that someone has given to an object of their own is skipped.
    let free = (seen.record.next_serial..u32::MAX)
        .find(|serial| seen.member(&names::member(&seen.wish.name, *serial)).is_none());
    let Some(serial) = free else { return Ok(None) };
    let name = names::member(&seen.wish.name, serial);
    let mut entry = Entry::new(name.clone(), Stage::Joiner, seen.wish.medium, seen.wish.storage_class.clone());
    entry.succeeds = predecessor
        .filter(|it| staying == seen.wish.replicas && !turn::has_successor(seen, it))
        .map(|member| member.name.clone());
    Step::write(&seen.record, Change::Enroll(name), |record| {
        placement::enroll(seen, &mut entry, record);
        record.roster.push(entry);
        record.next_serial = serial + 1;
    })
}

fn remove_orphans(seen: &Observation) -> Ruling {
    let Some(orphan) = seen.orphans().next().filter(|_| seen.record.is_formed()) else { return Ok(None) };
    let wish = format!("remove {} ({}), which no EtcdMember stands for", orphan.id, orphan.peer_urls.join(","));
    if !seen.wish.self_heal.enabled && !seen.wish.deleting {
        return Err(Hold::new(Reason::OrphanMember, "spec.selfHeal.enabled is false").of(&wish));
    }
    gate::may_remove_orphan(seen, orphan).map(|permit| Some(Step::Remove(permit))).map_err(|hold| hold.of(&wish))
}

/// Deletes the EtcdMembers that are out, and then forgets them.
fn clear_away(seen: &Observation) -> Ruling {
    for member in &seen.members {
        let is_out = seen.entry(member).is_some_and(|entry| entry.stage == Stage::Out);
        // An operator that acted on an old look can make an object for a member that is already forgotten.
        let is_forgotten =
            seen.entry(member).is_none() && seen.serial(member).is_some_and(|it| it < seen.record.next_serial);
        match &member.object {
            Some(object) if !object.deleting && (is_out || (is_forgotten && object.owned)) => {
                return Ok(Some(Step::DeleteMember(member.name.clone())));
            }
            None if is_out => {
                return Step::write(&seen.record, Change::Forget(member.name.clone()), |record| {
                    record.roster.retain(|entry| entry.name != member.name);
                });
            }
            _ if is_forgotten => {
                if let Some(permit) = gate::may_discard_pod(seen, member, Reason::Leaving) {
                    return Ok(Some(Step::DeletePod(permit)));
                }
            }
            _ => {}
        }
    }
    Ok(None)
}

fn prune_kept_volumes(seen: &Observation) -> Ruling {
    if seen.is_moving_in() {
        return Ok(None);
    }
    let kept = seen
        .members
        .iter()
        .filter(|member| member.volume.as_ref().is_some_and(|it| it.kept && !it.irreplaceable && !it.terminating));
    let bound = usize::try_from(seen.wish.self_heal.keep_corrupt_volumes).unwrap_or(0);
    Ok(kept.rev().skip(bound).find_map(|member| gate::may_delete_data(seen, member)).map(Step::DeleteVolume))
}

fn finish_heals(seen: &Observation) -> Ruling {
    let healthy = seen.healthy_voters().filter(|member| seen.fault(member).is_none()).count();
    if healthy < seen.wish.replicas.max(seen.own_voters()).max(1) || !seen.record.claims.is_empty() {
        return Ok(None);
    }
    if let Some(heal) = seen.record.heals.iter().find(|heal| heal.finished_at.is_none()) {
        let took = Span(seen.since(heal.started_at));
        let message = format!("Every voter is healthy again, {took} after the heal of {} began", heal.member);
        return Step::write(&seen.record, Change::Healed(message), |record| {
            record.heals.iter_mut().for_each(|heal| heal.finished_at = heal.finished_at.or(Some(seen.now)));
        });
    }
    let stable = seen.wish.self_heal.stable_after.0;
    let is_due = |heal: &crate::HealEntry| !heal.proven && heal.finished_at.is_some_and(|at| seen.since(at) >= stable);
    if !seen.record.heals.iter().any(is_due) {
        return Ok(None);
    }
    Step::write(&seen.record, Change::Tidy, |record| {
        record.heals.iter_mut().for_each(|heal| heal.proven |= is_due(heal))
    })
}

#[cfg(test)]
mod tests;
