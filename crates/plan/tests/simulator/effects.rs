//! What an operator's requests do, with the preconditions that it sends.

use std::{fmt, rc::Rc};

use api::Medium;
use plan::{
    Change, ClusterId, Container, Member, Object, Observation, Step, Ticket, Volume,
    placement::{self, Placement},
};

use crate::{
    membership::Reply,
    objects::{Budget, Objects, Pod, serial},
    world::World,
};

const CONFLICT: &str = "conflict";
const EXISTS: &str = "already exists";

pub enum Effect {
    Step(Step),
    SetBudget(usize),
    /// And whether there are foreign members.
    ReportId(ClusterId, bool),
    /// Take the finalizer off the deleted EtcdCluster.
    LetClusterGo,
    /// Give the EtcdRecovery with this UID its last status.
    EndRecovery(String),
    KeepTemplate(u32, Option<plan::Template>),
    /// Only a sabotaged operator takes these, which have no permit.
    Promote(u64),
    Remove(u64),
    DeletePod(u32),
    DeleteVolume(u32),
    Defragment(u32),
}

/// An effect that has been decided on, with the look that it rests on.
pub struct Act {
    pub effect: Effect,
    pub seen: Objects,
    /// The event at which the look began.
    pub looked_at: u64,
    /// It ends a Pod that could not be asked yet, and whose start the kubelet had not reported.
    pub ends_unstarted_pod: bool,
    /// What a new Pod gets instead of the present template.
    earlier: Option<plan::Template>,
    /// The cluster and the leader that requests to etcd go to.
    leader: Option<(u64, u64)>,
    /// Of the Pod that it creates.
    placement: Placement,
}

impl Act {
    pub fn new(effect: Effect, observation: &Observation, seen: &Objects, looked_at: u64) -> Self {
        let leader = observation.membership.as_ref().map(|it| (it.cluster_id.0, it.leader.0));
        let is_unstarted = |it: &Member| {
            it.answer.is_none() && it.pod.as_ref().is_some_and(|pod| pod.container == Container::Creating)
        };
        let ends_unstarted_pod = matches!(&effect, Effect::Step(Step::DeletePod(permit))
            if observation.member(&permit.member).is_some_and(is_unstarted));
        let placement = match &effect {
            Effect::Step(Step::CreatePod(name, _)) => placement::of_next_pod(observation, name),
            _ => Placement::default(),
        };
        let earlier = match &effect {
            Effect::Step(Step::CreatePod(name, _)) => {
                observation.member(name).and_then(|it| plan::member::last_good::to_return_to(observation, it))
            }
            _ => None,
        };
        Self { effect, seen: seen.clone(), looked_at, ends_unstarted_pod, earlier, leader, placement }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(step) => step.fmt(f),
            Self::SetBudget(min) => write!(f, "set minAvailable to {min}"),
            Self::ReportId(..) => f.write_str("report the cluster ID"),
            Self::LetClusterGo => f.write_str("let the EtcdCluster go"),
            Self::EndRecovery(uid) => write!(f, "end the recovery {uid}"),
            Self::KeepTemplate(member, template) => write!(f, "keep {template:?} for c-{member}"),
            Self::Defragment(member) => write!(f, "defragment c-{member}, with no permit"),
            Self::Promote(_) => f.write_str("promote the learner, with no permit"),
            Self::Remove(id) => write!(f, "remove {id:x}, with no permit"),
            Self::DeletePod(member) => write!(f, "delete pod c-{member}, with no permit"),
            Self::DeleteVolume(member) => write!(f, "delete volume c-{member}, with no permit"),
        }
    }
}

impl World {
    pub fn carry_out(&mut self, operator: char, act: Act) -> Reply {
        self.note(format_args!("{operator}: {}", act.effect));
        // It changes nothing, and goes on in a cluster at rest.
        if !matches!(act.effect, Effect::Step(Step::CompareHashes(_))) {
            self.count("requests");
        }
        let progress = self.progress_of_move(&act);
        let reply = self.judge_act(&act, |world| world.apply(&act));
        match (reply, &mut self.trace) {
            (Ok(()), _) => {
                self.tally_up(&act.effect);
                progress.into_iter().for_each(|it| self.count(it));
            }
            (Err(refusal), Some(trace)) => trace.push(format!("            refused: {refusal}")),
            (Err(_), None) => {}
        }
        reply
    }

    fn tally_up(&mut self, effect: &Effect) {
        let Effect::Step(step) = effect else { return };
        self.count(match step {
            Step::Write(_, Change::Claim { is_heal: true, .. }) => "heals",
            Step::Write(_, Change::Claim { cause: api::Reason::Fragmented, .. }) => "routine defragmentations",
            Step::Write(_, Change::Claim { cause: api::Reason::NoSpaceAlarm, .. }) => "defragmentations for NOSPACE",
            Step::Write(_, Change::Diverged(_)) => "members blamed",
            Step::Write(_, Change::Disputed) => "disputes",
            Step::Compact(_) => "compactions",
            Step::Disarm(_) => "disarmings",
            Step::Write(_, Change::Refound(_)) => "new foundings",
            Step::Write(_, Change::Rebuild) => "rebuilt records",
            Step::Write(_, Change::Park) => "parkings",
            Step::Write(_, Change::CallOff(_)) => "recoveries called off",
            Step::Write(_, Change::Sow(Some(_))) => "new seeds",
            Step::Fence(_) => "fenced Pods",
            Step::AskRecovery { .. } => "automatic recoveries",
            Step::DeletePod(permit) if permit.cause == api::Reason::Recovering => "stopped survivors",
            Step::Write(record, Change::Enroll(name)) => match record.entry(name).and_then(|it| it.relocation) {
                Some(api::Reason::Draining) => "successors for a drain",
                Some(api::Reason::Moving) => "successors for a move",
                Some(_) => "successors to spread",
                None => return,
            },
            Step::Write(_, Change::Withdraw { .. }) => "misplaced joiners",
            Step::Promote(_) => "promotions",
            Step::Remove(_) => "removals",
            Step::DeletePod(permit) if permit.cause == api::Reason::Rolling => "restarts",
            Step::DeleteVolume(_) => "deleted volumes",
            Step::Defragment(_) => "defragmentations",
            Step::MoveLeader { .. } => "leader moves",
            _ => return,
        });
    }

    fn apply(&mut self, act: &Act) -> Reply {
        match &act.effect {
            Effect::Step(step) => return self.take_step(act, step),
            Effect::SetBudget(_) if !Rc::ptr_eq(&self.api.budget, &act.seen.budget) => return Err(CONFLICT),
            Effect::SetBudget(min_available) => {
                let old = self.api.budget.as_ref().clone().unwrap_or_default();
                let observed = old.observed && old.min_available == *min_available;
                self.api.budget = Rc::new(Some(Budget { min_available: *min_available, observed, ..old }));
            }
            Effect::ReportId(id, is_moving) => {
                let wish = &mut Rc::make_mut(&mut self.api.spec).wish;
                (wish.reported_cluster_id, wish.reports_foreign_members) = (Some(*id), *is_moving);
            }
            Effect::LetClusterGo => self.collect_garbage(),
            Effect::EndRecovery(uid) => self.end_request(uid),
            Effect::KeepTemplate(member, _) if self.api.members.get(member) != act.seen.members.get(member) => {
                return Err(CONFLICT);
            }
            Effect::KeepTemplate(member, template) => self.api.edit_member(*member, |it| it.last_good = *template),
            Effect::Defragment(member) => self.defragment(act, *member)?,
            Effect::Promote(id) => self.reconfigure(self.asked(act)?, |it, index| it.promote(*id, index))?,
            Effect::Remove(id) => self.reconfigure(self.asked(act)?, |it, _| it.remove(*id))?,
            Effect::DeletePod(member) => self.delete_pod(self.same_pod(act, *member)?),
            Effect::DeleteVolume(member) => self.api.edit_volume(*member, |volume| volume.terminating = true),
        }
        Ok(())
    }

    fn take_step(&mut self, act: &Act, step: &Step) -> Reply {
        let unique = self.events;
        match step {
            Step::Write(record, _) => {
                if self.api.record_version() != act.seen.record_version() {
                    return Err(CONFLICT);
                }
                self.api.record = Rc::new(Some((unique, *record.clone())));
                self.judge_blame(record);
            }
            Step::CreateMember(name) if self.api.members.contains_key(&serial(name)) => return Err(EXISTS),
            Step::CreateMember(name) => {
                Rc::make_mut(&mut self.api.members).insert(serial(name), Object { owned: true, ..Object::default() });
            }
            Step::DeleteMember(name) => self.api.edit_member(serial(name), |object| object.deleting = true),
            Step::LetGo(name) => {
                Rc::make_mut(&mut self.api.members).retain(|it, object| *it != serial(name) || !object.deleting)
            }
            Step::CreateVolume(name) if self.api.volumes.contains_key(&serial(name)) => return Err(EXISTS),
            Step::CreateVolume(name) => {
                let volume = Volume { uid: unique.to_string(), ..Volume::default() };
                Rc::make_mut(&mut self.api.volumes).insert(serial(name), volume);
                let is_wanted = self.api.record().is_some_and(|it| it.active().any(|entry| entry.name == *name));
                let body = self.body(serial(name));
                (body.last_node, body.has_stray_volume) = (None, !is_wanted);
            }
            Step::KeepVolume(name, cause) => self.api.edit_volume(serial(name), |volume| {
                (volume.kept, volume.irreplaceable) = (true, Volume::IRREPLACEABLE.contains(cause));
            }),
            Step::Fence(name) => self.api.edit_pod(self.same_pod(act, serial(name))?, |pod| pod.is_fenced = true),
            Step::AskRecovery { from_snapshot } => {
                self.request_automatically(*from_snapshot, act.seen.record().and_then(|record| record.cluster_id));
            }
            Step::DeleteVolume(permit) => {
                let member = serial(&permit.member);
                self.api.volumes.get(&member).filter(|volume| volume.uid == permit.uid).ok_or(CONFLICT)?;
                self.api.edit_volume(member, |volume| volume.terminating = true);
            }
            Step::CreatePod(name, _) if self.api.pods.contains_key(&serial(name)) => return Err(EXISTS),
            Step::CreatePod(name, ticket) => {
                let mut pod = new_pod(&act.seen, name, unique, ticket.clone(), act.placement.clone());
                pod.state.template = act.earlier.unwrap_or(pod.state.template);
                Rc::make_mut(&mut self.api.pods).insert(serial(name), pod);
            }
            Step::SetTicket(name, ticket) => {
                let member = self.same_pod(act, serial(name))?;
                if !ticket.is_revoked() && self.api.pods[&member].version != act.seen.pods[&member].version {
                    return Err(CONFLICT);
                }
                self.api.edit_pod(member, |pod| pod.state.ticket = Some(ticket.clone()));
            }
            Step::SetServing(name, open) => {
                let member = self.same_pod(act, serial(name))?;
                self.api
                    .edit_pod(member, |pod| pod.state.serving = open.then(|| act.seen.pods[&member].state.deaths()));
            }
            Step::CorrectInPlace(name) => {
                let (member, wanted) = (self.same_pod(act, serial(name))?, act.seen.spec.template);
                self.api.edit_pod(member, |pod| {
                    (pod.state.template.image, pod.state.template.resources) = (wanted.image, wanted.resources);
                });
            }
            Step::DeletePod(permit) => self.delete_pod(self.same_pod(act, serial(&permit.member))?),
            Step::EnableDowngrade(_) | Step::CancelDowngrade | Step::AdvanceLog(_) => {
                unreachable!("the model has one version")
            }
            Step::AddLearner(permit) => {
                self.reconfigure(self.asked(act)?, |it, _| it.add(unique, serial(&permit.member), true))?;
            }
            Step::Promote(permit) => self.reconfigure(self.asked(act)?, |it, index| it.promote(permit.id.0, index))?,
            Step::Remove(permit) => self.reconfigure(self.asked(act)?, |it, _| it.remove(permit.id.0))?,
            Step::Defragment(permit) => self.defragment(act, serial(&permit.member))?,
            Step::Compact(_) => self.asked(act).and_then(|_| self.compact())?,
            Step::CompareHashes(_) => {}
            Step::Disarm(alarms) => {
                self.asked(act)?;
                self.disarm(alarms);
            }
            Step::MoveLeader { id, .. } => {
                let ring = self.asked(act)?;
                let leader = self.leader(&self.rings[ring]).map(|seat| seat.id);
                let heir = self.rings[ring].membership.voters().find(|seat| seat.id == id.0);
                let is_fit = heir.and_then(|seat| self.holder(seat)).is_some_and(|body| self.is_in_step(body));
                if leader != act.leader.map(|it| it.1) || !is_fit {
                    return Err("not leader, or bad leader transferee");
                }
                self.crown(ring, id.0);
                self.stirred_at = self.events;
            }
        }
        Ok(())
    }

    /// The precondition on a Pod's UID.
    fn same_pod(&self, act: &Act, member: u32) -> Result<u32, &'static str> {
        let both = self.api.pods.get(&member).zip(act.seen.pods.get(&member));
        both.filter(|(now, seen)| now.state.uid == seen.state.uid).map(|_| member).ok_or(CONFLICT)
    }

    /// The ring of the member that led at the look. If it no longer leads, it passes the request on.
    fn asked(&self, act: &Act) -> Result<usize, &'static str> {
        let reaches = |(cluster, leader)| {
            let ring = self.rings.iter().position(|ring| ring.id == cluster)?;
            self.is_in_step(self.holder(self.rings[ring].membership.seat(leader)?)?).then_some(ring)
        };
        act.leader.and_then(reaches).ok_or("deadline exceeded")
    }
}

fn new_pod(seen: &Objects, name: &str, uid: u64, ticket: Option<Ticket>, placement: Placement) -> Pod {
    let record = seen.record();
    let seeding = record.and_then(|it| it.seeding.as_ref()).filter(|it| it.member == name && it.restored.is_none());
    Pod {
        restores: seeding.map(|seeding| (seeding.source.clone(), seeding.token.clone())),
        is_fenced: false,
        version: 0,
        medium: record.and_then(|it| it.entry(name)).map_or(Medium::Pvc, |entry| entry.medium),
        token: record.and_then(|it| it.founding.as_ref()).map(|it| it.token.clone()).unwrap_or_default(),
        node: None,
        placement,
        state: plan::Pod {
            uid: uid.to_string(),
            template: plan::Template {
                fixed: seeding.map_or(seen.spec.template.fixed, |_| u64::MAX),
                ..seen.spec.template
            },
            restoring: seeding.map(|_| plan::recovery::Restoring::Running),
            ticket,
            published: false,
            taken_up: false,
            returned: false,
            terminating: None,
            failed: false,
            pending: false,
            unready_sidecar: None,
            ready: false,
            serving: None,
            container: Container::Creating,
            restarts: 0,
            exit: None,
        },
    }
}
