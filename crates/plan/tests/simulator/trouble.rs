//! What users do to the cluster, the faults that befall it, and what a person does once those have stopped.

use std::rc::Rc;

use api::Medium;

use crate::{
    kubelet::BAD,
    objects::serial,
    world::{Machine, Power, World},
};

impl World {
    fn any_member(&mut self) -> Option<u32> {
        self.rng.choice(self.api.members.keys().copied())
    }

    pub fn act_as_user(&mut self) {
        let unique = self.events;
        let Some(member) = self.any_member() else { return };
        if self.chance(20) {
            return self.ask_of_member(member);
        }
        match self.rng.u8(..16) {
            0..3 => self.delete_member(member),
            3 => Rc::clone(&self.api.members).keys().for_each(|member| self.delete_member(*member)),
            4..7 => {
                let replicas = self.rng.usize(1..=5);
                self.api.edit_spec(|spec| spec.wish.replicas = replicas);
                self.note(format_args!("USER scales to {replicas}"));
            }
            7 if self.api.spec.wish.medium == Medium::Pvc => {
                self.api.edit_spec(|spec| spec.wish.replicas = 0);
                self.note(format_args!("USER parks"));
            }
            7..10 => {
                self.api.edit_spec(|spec| spec.template = plan::Template { fixed: unique, ..Default::default() });
                self.note(format_args!("USER changes the template"));
            }
            10 => {
                let image = self.rng.bool();
                self.api.edit_spec(|spec| {
                    *(if image { &mut spec.template.image } else { &mut spec.template.resources }) = BAD
                });
                self.note(format_args!("USER breaks the {}", if image { "image" } else { "memory limit" }));
            }
            11 if self.api.spec.wish.replicas > 0 => {
                let medium = if self.api.spec.wish.medium == Medium::Pvc { Medium::Memory } else { Medium::Pvc };
                self.api.edit_spec(|spec| spec.wish.medium = medium);
                self.note(format_args!("USER changes the medium to {medium:?}"));
            }
            11 | 12 => {
                self.room = self.api.pods.len();
                self.note(format_args!("USER fills the nodes"));
            }
            _ => {
                for member in [Some(member), self.any_member()].into_iter().flatten() {
                    self.api.edit_member(member, |object| object.paused = !object.paused);
                    let paused = self.api.members[&member].paused;
                    self.note(format_args!("USER sets paused of c-{member} to {paused}"));
                }
            }
        }
    }

    pub fn delete_member(&mut self, member: u32) {
        self.api.edit_member(member, |object| object.deleting = true);
        self.note(format_args!("USER deletes member c-{member}"));
    }

    pub fn drain(&mut self) {
        if let Some(member) = self.rng.choice(self.api.pods.keys().copied()) {
            self.evict(member);
        }
    }

    fn hurt(&mut self, member: u32, how: &str) {
        self.stir(format_args!("FAULT c-{member} {how}"));
        self.body(member).hurt_at = self.events;
    }

    pub fn crash(&mut self, member: u32, how: &str) {
        self.hurt(member, how);
        self.exit(member, 137, None);
    }

    pub fn freeze(&mut self, member: u32) {
        self.hurt(member, "freezes");
        self.body(member).process.iter_mut().for_each(|process| process.frozen = true);
    }

    pub fn isolate(&mut self, member: u32) {
        self.hurt(member, "is cut off from its peers");
        self.body(member).isolated = true;
    }

    pub fn slow_down(&mut self, member: u32) {
        self.hurt(member, "becomes slow");
        self.body(member).process.iter_mut().for_each(|process| process.slow = true);
    }

    pub fn cause_fault(&mut self) {
        let Some(member) = self.any_member() else { return };
        let node = self.api.pods.get(&member).and_then(|pod| pod.node);
        // Another cluster's data would not list a name that is new.
        let is_seed =
            self.api.record().and_then(|it| it.seeding.as_ref()).is_some_and(|it| serial(&it.member) == member);
        match (self.rng.u8(..24), node) {
            (0..2, _) => self.crash(member, "crashes"),
            (2..4, _) => {
                self.crash(member, "is corrupted");
                self.body(member).data.iter_mut().for_each(|data| data.corrupt = true);
            }
            (4..6, _) => {
                self.crash(member, "is emptied");
                self.body(member).data = None;
            }
            (6, _) if self.body(member).data.is_some() && !is_seed => {
                self.crash(member, "gets another cluster's data");
                self.body(member).data = Some(self.foreign_data(member));
            }
            (7, _) => {
                self.crash(member, "crashes for good");
                self.body(member).crashes = true;
            }
            (8..10, _) => self.freeze(member),
            (10, _) => self.isolate(member),
            (11, _) => self.slow_down(member),
            (12, _) => {
                self.hurt(member, "has its Pod deleted");
                self.delete_pod(member);
            }
            (13, Some(_)) => {
                self.crash(member, "has its Pod failed by the kubelet");
                self.api.edit_pod(member, |pod| (pod.state.failed, pod.state.ready) = (true, false));
                self.wipe_memory(member);
            }
            (14, _) => {
                self.hurt(member, "has its PVC deleted");
                self.api.edit_volume(member, |volume| volume.terminating = true);
            }
            (15..17, Some(node)) => {
                self.power(node, Power::Off);
                self.power(node, Power::On);
            }
            (17, Some(node)) => self.power(node, Power::Off),
            (18, Some(node)) => self.power(node, Power::CutOff),
            (19, Some(node)) if self.machines.iter().all(|it| it.state != Power::Gone) => self.power(node, Power::Gone),
            (20..23, _) => self.meddle(member),
            (23, _) if self.api.spec.wish.reported_cluster_id.is_some() && !self.has_disasters => {
                self.api.record = Rc::default();
                self.note(format_args!("FAULT the record is deleted"));
            }
            _ => {}
        }
    }

    /// Removes a member, or adds one that will never start, with etcdctl.
    fn meddle(&mut self, member: u32) {
        let Some(ring) = self.formed_ring() else { return };
        let (unique, how) = (self.rng.u64(..), self.rng.u8(..4));
        let id = self.body(member).data.map_or(0, |data| data.id);
        let url = 1000 + self.rng.u32(..1000);
        let reply = self.reconfigure(ring, |it, _| if how < 2 { it.remove(id) } else { it.add(unique, url, how == 2) });
        if reply.is_ok() {
            let what = ["is removed", "is removed", "sees a learner added", "sees a voter added"][usize::from(how)];
            self.stir(format_args!("FAULT c-{member} {what} by hand"));
            self.meddled_at = self.events;
        }
    }

    fn wipe_memory(&mut self, member: u32) {
        if self.api.pods.get(&member).is_some_and(|pod| pod.medium == Medium::Memory) {
            self.body(member).data = None;
        }
    }

    pub fn power(&mut self, node: usize, state: Power) {
        if [state, Power::Gone].contains(&self.machines[node].state) {
            return;
        }
        self.machines[node] = Machine { state, since: self.now };
        self.stir(format_args!("{} n{node} is {state:?}", if state == Power::On { "CURE" } else { "FAULT" }));
        for (&member, _) in Rc::clone(&self.api.pods).iter().filter(|(_, pod)| pod.node == Some(node)) {
            match state {
                Power::On => self.body(member).rose_at = self.events,
                Power::CutOff => self.hurt(member, "is cut off with it"),
                Power::Off | Power::Gone => {
                    self.crash(member, "goes down with it");
                    self.wipe_memory(member);
                }
            }
        }
    }

    /// Ends each fault that can pass, with a chance of `percent`.
    pub fn cure(&mut self, percent: u32) {
        for node in 0..self.machines.len() {
            if self.chance(percent) {
                self.power(node, Power::On);
            }
        }
        for member in self.bodies.keys().copied().collect::<Vec<_>>() {
            if self.can_be_mended(member) && self.chance(percent) {
                self.mend(member);
            }
        }
    }

    fn can_be_mended(&self, member: u32) -> bool {
        let body = &self.bodies[&member];
        body.isolated || body.process.is_some_and(|it| it.frozen || it.slow)
    }

    pub fn mend(&mut self, member: u32) {
        if !self.can_be_mended(member) {
            return;
        }
        self.stir(format_args!("CURE c-{member} recovers"));
        let now = self.events;
        let body = self.body(member);
        (body.isolated, body.rose_at) = (false, now);
        body.process.iter_mut().for_each(|process| (process.frozen, process.slow) = (false, false));
    }

    /// Undoes what the operator is right to wait for: a bad spec, a pause, full nodes, a slow disk.
    pub fn calm_down(&mut self) {
        self.stir(format_args!("CALM"));
        self.open_nodes(2);
        self.name_source();
        (self.loss, self.delay, self.room) = (0, 0, usize::MAX);
        self.api.edit_spec(|spec| {
            spec.wish.replicas = if spec.wish.replicas == 0 { 3 } else { spec.wish.replicas };
            (spec.template.image, spec.template.resources) = (0, 0);
        });
        Rc::make_mut(&mut self.api.members).values_mut().for_each(|object| object.paused = false);
        self.bodies.values_mut().filter_map(|body| body.process.as_mut()).for_each(|process| process.slow = false);
    }
}
