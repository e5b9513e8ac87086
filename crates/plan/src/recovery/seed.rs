//! The seed, from its name to its take-over. The cluster planner takes every step, so that they come in one order.

use std::time::Duration;

use api::{Medium, Reason, names};

use super::{Origin, Request, Restored, Restoring, Seeding, Setback, Source, source};
use crate::{
    Change, Container, Entry, Hold, Member, Observation, Record, Response, Stage, Status, Step, Ticket,
    cluster::formation, gate, maintenance::hashes, step::Ruling,
};

/// The wait before another seed is tried. It doubles, this many times.
const FIRST_BACK_OFF: Duration = Duration::from_secs(5);
const MOST_DOUBLINGS: u32 = 6;

/// Enters a new seed, in the place of any earlier one. Each has its own name and token, so no two share an ID.
pub(crate) fn sow(seen: &Observation, record: &mut Record, source: Source, recovery: Option<&String>) {
    let setback = uproot(record).filter(|it| it.generation == seen.wish.generation).and_then(|it| it.setback);
    let mut serials = (record.next_serial..u32::MAX).map(|serial| (serial, names::member(&seen.wish.name, serial)));
    let Some((serial, name)) = serials.find(|(_, name)| seen.member(name).is_none()) else { return };
    record.next_serial = serial + 1;
    record.roster.push(Entry::new(name.clone(), Stage::Seed, seen.wish.medium, seen.wish.storage_class.clone()));
    record.seeding = Some(Seeding {
        token: format!("{name}-{:x}", seen.now.as_nanosecond()),
        member: name,
        may_lose: recovery.map(|_| source::may_lose(seen, &source)).unwrap_or_default(),
        source,
        recovery: recovery.cloned(),
        generation: seen.wish.generation,
        restored: None,
        setback,
        displaced: Vec::new(),
    });
}

/// No client has reached a seed, so it can simply go.
fn uproot(record: &mut Record) -> Option<Seeding> {
    let seeding = record.seeding.take()?;
    record.edit(&seeding.member, |entry| entry.stage = Stage::Out);
    Some(seeding)
}

struct Attempt<'a> {
    seen: &'a Observation,
    seeding: &'a Seeding,
    seed: &'a Member,
    entry: &'a Entry,
    /// Absent for a cluster that has never formed.
    request: Option<&'a Request>,
}

pub(crate) fn advance(seen: &Observation, seeding: &Seeding) -> Ruling {
    let call_off = |why: &str| Step::write(&seen.record, Change::CallOff(why.into()), |record| drop(uproot(record)));
    let Some((seed, entry)) = seen.active().find(|(member, _)| member.name == seeding.member) else {
        return call_off("its seed is not in the roster");
    };
    let request = seen.wish.recoveries.iter().find(|request| Some(&request.uid) == seeding.recovery.as_ref());
    match request {
        None if seen.record.is_formed() => return call_off("its EtcdRecovery is gone"),
        Some(request) if seen.membership.is_some() && !request.force => return call_off("quorum has returned"),
        Some(_) if seen.wish.replicas == 0 => return call_off("the cluster is being parked"),
        _ => {}
    }
    let attempt = Attempt { seen, seeding, seed, entry, request };
    if attempt.is_outdated() {
        return attempt.again("the spec has changed".into(), seeding.source.clone());
    }
    match attempt.better_source() {
        Some(Ok(source)) => attempt.again(format!("the source is now {source}"), source),
        Some(Err(hold)) => call_off(&hold.message),
        None => attempt.go_on(),
    }
}

impl Attempt<'_> {
    fn is_outdated(&self) -> bool {
        let (record, wish) = (&self.seen.record, &self.seen.wish);
        match self.request {
            Some(_) => self.seeding.generation != wish.generation,
            None => record.founding.as_ref().is_none_or(|founding| founding.spec != wish.founding_digest),
        }
    }

    fn is_forced(&self) -> bool {
        self.request.is_some_and(|request| request.force)
    }

    fn restoring(&self) -> Option<&Restoring> {
        self.seed.live_pod()?.restoring.as_ref()
    }

    fn again(&self, why: String, source: Source) -> Ruling {
        let seen = self.seen;
        match self.request {
            Some(it) => Step::write(&seen.record, Change::Sow(Some(why)), |new| sow(seen, new, source, Some(&it.uid))),
            None => Step::write(&seen.record, Change::Refound(why), |new| formation::found(seen, new)),
        }
    }

    /// Something, if the survivor has been outdone or can no longer be read in the way that was chosen.
    fn better_source(&self) -> Option<Result<Source, Hold>> {
        let (seen, (name, reached)) = (self.seen, self.seeding.source.survivor()?);
        let named = self.request?.member.as_deref();
        let is_wrong = source::is_wrong(seen, &self.seeding.source);
        let outdoes = |(member, index): (&Member, u64)| {
            let is_rival = named.is_none() && !hashes::has_diverged(seen, member);
            (is_rival && is_wrong) || ((is_rival || member.name == name) && Some(index) > reached)
        };
        if !self.is_forced() && source::survivors(seen).any(outdoes) {
            return Some(source::choose(seen, named));
        }
        if self.seeding.restored.is_some() || matches!(self.restoring(), Some(Restoring::Done { .. })) {
            return None;
        }
        let survivor = seen.with_data().find(|member| member.name == name);
        let has_volume = survivor.is_some_and(|it| source::has_volume(seen, it));
        let has_failed = matches!(self.restoring(), Some(Restoring::Unreadable(..)));
        // One missed probe is no reason to start again.
        let may_serve = |it: &Member| source::gives_snapshot(seen, it) || (it.live_pod().is_some() && !has_failed);
        // A login takes quorum. The operator's own may date from before that was lost, and the seed has none.
        let is_locked_out =
            has_volume && matches!(self.restoring(), Some(Restoring::Unreadable(Reason::LoginRefused, _)));
        match self.seeding.source {
            Source::Running { .. } if survivor.is_some_and(may_serve) && !is_locked_out => None,
            Source::Running { .. } if has_volume => Some(Ok(Source::Volume { member: name.into(), applied: reached })),
            Source::Volume { .. } if has_volume => None,
            _ => Some(source::choose(seen, named)),
        }
    }

    fn go_on(&self) -> Ruling {
        let (seen, seeding) = (self.seen, self.seeding);
        if let Some(setback) = seeding.setback.as_ref().filter(|setback| setback.member == seeding.member) {
            let wait = FIRST_BACK_OFF * (1 << setback.count.saturating_sub(1).min(MOST_DOUBLINGS));
            if seen.since(setback.at) < wait {
                return Err(self.waiting());
            }
            return self.again(format!("{} failed: {}", setback.member, setback.why), seeding.source.clone());
        }
        if let Some(why) = self.failure() {
            let count = seeding.setback.as_ref().map_or(1, |setback| setback.count.saturating_add(1));
            let setback = Setback { member: seeding.member.clone(), why, at: seen.now, count };
            return self.note(Change::Setback, |seeding| seeding.setback = Some(setback));
        }
        if self.seed.object.is_none() {
            return Ok(None);
        }
        if let Some(step) = self.make_room()? {
            return Ok(Some(step));
        }
        match (&seeding.restored, self.restoring().zip(self.seed.pod.as_ref())) {
            (Some(restored), _) => self.start(restored),
            (None, Some((Restoring::Done { revision }, pod))) => {
                let restored = Restored { revision: *revision, pod_uid: pod.uid.clone() };
                self.note(Change::Restored, |seeding| seeding.restored = Some(restored))
            }
            (None, _) => self.restore(),
        }
    }

    fn make_room(&self) -> Ruling {
        let (seen, seeding) = (self.seen, self.seeding);
        if !super::lacks_room(seen, seeding) {
            return Ok(None);
        }
        match seen.with_data().find_map(|old| Some((&old.name, gate::may_make_room(seen, old)?))) {
            Some((name, permit)) if seeding.displaced.contains(name) => Ok(Some(Step::DeletePod(permit))),
            Some((name, _)) => self.note(Change::Displace(name.clone()), |it| it.displaced.push(name.clone())),
            None => Ok(None),
        }
    }

    fn note(&self, change: Change, edit: impl FnOnce(&mut Seeding)) -> Ruling {
        let mut seeding = self.seeding.clone();
        edit(&mut seeding);
        Step::write(&self.seen.record, change, |record| record.seeding = Some(seeding))
    }

    /// What only another seed can mend.
    fn failure(&self) -> Option<String> {
        let (seed, restored) = (self.seed, self.seeding.restored.as_ref());
        let (fault, pod) = (self.seen.fault(seed), seed.live_pod());
        let is_lost = |restored: &Restored| match self.entry.medium {
            Medium::Memory => pod.is_none_or(|pod| pod.uid != restored.pod_uid),
            Medium::Pvc => seed.volume.is_none(),
        };
        let is_hopeless = |response| match response {
            Response::Replace | Response::ReplaceAfterRestarts | Response::ReplaceAfterNodeLost => true,
            Response::RestartThenReplace => {
                self.seen.ages(seed).unwell >= self.seen.wish.self_heal.unresponsive_after.0
            }
            _ => false,
        };
        if seed.is_deleted() {
            Some("its EtcdMember was deleted".into())
        } else if restored.is_some_and(is_lost) {
            Some("it has lost the restored data".into())
        } else if let (None, Some(Restoring::Failed(why))) = (restored, self.restoring()) {
            Some(why.clone())
        } else if let Some(fault) = fault {
            is_hopeless(fault.response).then(|| fault.detail.clone())
        } else {
            let exit = pod.filter(|pod| pod.container == Container::Exited && !seed.answers())?.exit.as_ref()?;
            Some(format!("etcd exited with code {}: {}", exit.code, exit.log.lines().last().unwrap_or_default()))
        }
    }

    fn restore(&self) -> Ruling {
        let (seen, seed) = (self.seen, self.seed);
        if self.entry.medium == Medium::Pvc && seed.volume.is_none() {
            return Ok(Some(Step::CreateVolume(seed.name.clone())));
        }
        if let Source::Volume { member, .. } = &self.seeding.source
            && let Some(survivor) = seen.member(member).filter(|it| it.pod.is_some())
        {
            let permit = gate::may_stop_survivor(seen, survivor, self.is_forced())?;
            let message = format!("waits for the Pod of {member} to go, so that its volume can be read");
            return permit.map(|it| Some(Step::DeletePod(it))).ok_or_else(|| Hold::new(Reason::Restoring, message));
        }
        match &seed.pod {
            None => Ok(Some(Step::CreatePod(seed.name.clone(), None))),
            Some(pod) if pod.failed || pod.restoring.is_none() => self.discard_pod(),
            Some(_) => Err(self.waiting()),
        }
    }

    fn discard_pod(&self) -> Ruling {
        let permit = gate::may_discard_pod(self.seen, self.seed, Reason::Restoring);
        permit.map(|permit| Some(Step::DeletePod(permit))).ok_or_else(|| self.waiting())
    }

    /// A seed only ever gets a revoked ticket, under which it cannot start empty. On a PVC it starts in a new Pod, which
    /// has no means to restore.
    fn start(&self, restored: &Restored) -> Ruling {
        let (name, ticket) = (self.seed.name.clone(), Ticket::revoked(&self.seen.wish.peer_urls, &self.seed.name));
        match &self.seed.pod {
            None => Ok(Some(Step::CreatePod(name, Some(ticket)))),
            Some(pod) if pod.is_going() => self.discard_pod(),
            Some(pod) if self.entry.medium == Medium::Pvc && pod.restoring.is_some() => self.discard_pod(),
            Some(pod) if pod.ticket.is_none() => Ok(Some(Step::SetTicket(name, ticket))),
            Some(_) => self.take_over(self.answer().ok_or_else(|| self.waiting())?, restored),
        }
    }

    /// The seed's status, if it leads a new cluster of just itself. Its name was never used before, and so is the proof.
    fn answer(&self) -> Option<&Status> {
        let status = self.seed.status().filter(|status| status.in_step)?;
        let [only] = status.listed.as_deref()? else { return None };
        let is_itself = only.id == status.member_id && only.name(&self.seen.wish.peer_urls) == Some(&self.seed.name);
        (is_itself && Some(status.cluster_id) != self.seen.record.cluster_id).then_some(status)
    }

    fn take_over(&self, status: &Status, restored: &Restored) -> Ruling {
        let (seen, seeding) = (self.seen, self.seeding);
        if seen.record.is_formed() {
            gate::may_abandon(seen, self.is_forced())?;
            if !crate::budget::is_in_force(seen) {
                return Err(Hold::new(Reason::Restoring, "waits for the PodDisruptionBudget to shield the seed"));
            }
        }
        // Should the old members find each other from here on, no new client reaches them.
        if let Some((old, _)) = seen.active().find(|(it, _)| it.pod.as_ref().is_some_and(|pod| pod.serving.is_some())) {
            return Ok(Some(Step::SetServing(old.name.clone(), false)));
        }
        let old = || seen.active().filter(|(_, entry)| entry.stage != Stage::Seed).map(|(member, _)| member);
        let origin = Origin {
            source: seeding.source.to_string(),
            revision: restored.revision,
            at: seen.now,
            recovery: seeding.recovery.clone(),
            replaced: seen.record.cluster_id,
            may_lose: seeding.may_lose.clone(),
            kept_volumes: old().filter(|it| it.live_volume().is_some()).map(|it| it.name.clone()).collect(),
        };
        Step::write(&seen.record, Change::TakeOver(seeding.member.clone()), |record| {
            for member in old() {
                record.edit(&member.name, |it| (it.stage, it.keep_volume) = (Stage::Out, Some(Reason::Recovered)));
            }
            record.edit(&seeding.member, |entry| {
                formation::revoke(seen, self.seed, entry);
                entry.id = Some(status.member_id);
            });
            record.founding.iter_mut().for_each(|it| it.formed_at = it.formed_at.or(Some(seen.now)));
            record.claims.clear();
            record.moving_in = None;
            (record.cluster_id, record.version) = (Some(status.cluster_id), status.version.parse().ok());
            (record.seeding, record.origin) = (None, Some(origin));
        })
    }

    /// Present if the restored data does not let the operator in.
    fn refusal(&self) -> Option<Hold> {
        let refusal = self.seen.source.failures.iter().find(|hold| hold.reason == Reason::LoginRefused)?;
        let fix = match &self.seeding.source {
            Source::Snapshot(restore) => match &restore.password_secret {
                Some(it) => format!("put root's password of that time under the key {} of Secret {}", it.key, it.name),
                None => "name root's password of that time in the restore's passwordSecret, or give the client certificate the common name root".into(),
            },
            Source::Running { .. } | Source::Volume { .. } => refusal.message.clone(),
        };
        let message =
            format!("{} runs on the restored data, which does not take the operator for root; {fix}", self.seed.name);
        (self.seeding.restored.is_some() && self.seed.answers()).then(|| Hold::new(Reason::LoginRefused, message))
    }

    /// What the seed is waiting for, with the worst news first.
    fn waiting(&self) -> Hold {
        let (name, source) = (&self.seed.name, &self.seeding.source);
        if let Some(fault) = self.seen.fault(self.seed).filter(|fault| fault.response == Response::NeedsFix) {
            Hold::new(fault.reason, format!("{name}: {}", fault.detail))
        } else if let Some(Restoring::Unreadable(reason, why)) = self.restoring() {
            Hold::new(*reason, format!("cannot restore {source}: {why}"))
        } else if let Some(Setback { member, why, .. }) = &self.seeding.setback {
            Hold::new(Reason::RestoreFailed, format!("restoring {source} is tried again, as {member} failed: {why}"))
        } else if let Some(refusal) = self.refusal() {
            refusal
        } else if self.seen.has_fault(self.seed, Reason::EtcdUnreachable) {
            let message = format!(
                "{name} runs on the restored data, and gives the operator no answer. If that data has authentication on, the client certificate's common name must be root"
            );
            Hold::new(Reason::EtcdUnreachable, message)
        } else if self.seeding.restored.is_some() {
            Hold::new(Reason::Restoring, format!("{name} is starting on the restored data"))
        } else {
            Hold::new(Reason::Restoring, format!("{name} is restoring {source}"))
        }
    }
}
