//! Turns what an operator has read and heard into the planners' facts.

use std::{collections::BTreeMap, rc::Rc};

use plan::{
    Answer, Container, Facts, Member, Pulse, Stage, Status,
    foreign::{Inspection, Sounding},
};

use crate::{
    objects::{Objects, name, serial},
    source::SERIALS,
    world::{World, timestamp},
};

/// Each member's answer, with the run of its container that it was taken for.
pub type Probe = BTreeMap<u32, Rc<Heard>>;

pub struct Heard {
    uid: String,
    deaths: u32,
    answer: Answer,
}

/// Whether two probes differ in more than how much has been written.
pub fn is_news(old: &Probe, new: &Probe) -> bool {
    fn gist(heard: &Heard) -> impl PartialEq {
        let status = heard.answer.status.as_ref().map(|it| (it.leader, it.learner, it.in_step, &it.listed));
        let is_in_step = matches!(&heard.answer.pulse, Some(Pulse::Alive(vitals)) if vitals.in_step);
        (&heard.uid, heard.deaths, status, heard.answer.pulse.as_ref().map(std::mem::discriminant), is_in_step)
    }
    old.len() != new.len() || old.values().zip(new.values()).any(|(old, new)| gist(old) != gist(new))
}

pub fn members_to_ask(objects: &Objects) -> Vec<u32> {
    let is_out =
        |member| objects.record().and_then(|it| it.entry(&name(member))).is_some_and(|it| it.stage == Stage::Out);
    let is_held = |pod: &plan::Pod| pod.container == Container::Held && pod.ticket.is_none();
    let asked =
        objects.pods.iter().filter(|(member, pod)| pod.node.is_some() && !is_held(&pod.state) && !is_out(**member));
    let may_be_moving = match objects.record().filter(|record| record.is_formed()) {
        Some(record) => record.moving_in.is_some(),
        None => objects.spec.wish.join.is_some(),
    };
    asked.map(|(member, _)| *member).chain(objects.spec.source.clone().filter(|_| may_be_moving)).collect()
}

pub fn ask(world: &World, objects: &Objects, member: u32, reply_is_lost: bool) -> Rc<Heard> {
    let (uid, deaths) =
        objects.pods.get(&member).map(|pod| (pod.state.uid.clone(), pod.state.deaths())).unwrap_or_default();
    let answer =
        if reply_is_lost { Answer { status: None, pulse: Some(Pulse::Silent) } } else { world.answer(member, &uid) };
    Rc::new(Heard { uid, deaths, answer })
}

fn sounding(objects: &Objects, probe: &Probe) -> Sounding {
    let is_before_move = objects.spec.wish.join.is_some() && objects.record().is_none_or(|it| !it.is_formed());
    // Only their client ports are asked, where a learner serves no linearizable read.
    let heard = probe.range(SERIALS).filter_map(|(_, heard)| heard.answer.status.clone());
    Sounding {
        heard: heard.map(|status| Status { in_step: status.in_step && !status.learner, ..status }).collect(),
        inspection: is_before_move.then(Inspection::default),
        ..Sounding::default()
    }
}

pub fn facts(world: &World, objects: &Objects, probe: &Probe) -> Facts {
    let roster = objects.record().into_iter().flat_map(|record| &record.roster).map(|entry| serial(&entry.name));
    let named = objects.members.keys().chain(objects.pods.keys()).chain(objects.volumes.keys());
    let mut serials: Vec<_> = roster.chain(named.copied()).collect();
    serials.sort_unstable();
    serials.dedup();
    let member = |serial: u32| {
        let pod = objects.pods.get(&serial).filter(|pod| !pod.is_fenced);
        let node = pod.and_then(|pod| pod.node).or_else(|| world.bodies.get(&serial)?.last_node);
        let is_of_this_run = |heard: &&Rc<Heard>| {
            pod.is_some_and(|pod| pod.state.uid == heard.uid && pod.state.deaths() == heard.deaths)
        };
        Member {
            name: name(serial),
            object: objects.members.get(&serial).cloned(),
            wanted: objects.spec.template,
            pod: pod.map(|pod| pod.state.clone()),
            volume: objects.volumes.get(&serial).cloned(),
            node: node.map(|node| objects.nodes[node].clone()),
            places: world.places(objects, serial, node),
            answer: probe.get(&serial).filter(is_of_this_run).map(|heard| heard.answer.clone()),
            quota: Some(crate::upkeep::QUOTA),
            ..Member::default()
        }
    };
    Facts {
        now: timestamp(world.now),
        wish: objects.spec.wish.clone(),
        record: objects.record().cloned(),
        upkeep: Default::default(),
        source: sounding(objects, probe),
        members: serials.into_iter().map(member).collect(),
        budget: objects.budget.as_ref().as_ref().map(|budget| plan::Budget {
            min_available: budget.min_available,
            counted: budget.observed.then_some(budget.counted.len()),
            evicting: budget.evicting.iter().copied().map(name).collect(),
        }),
    }
}
