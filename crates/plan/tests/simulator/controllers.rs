//! Kubernetes' control plane: the scheduler, endpoints, PVC protection, node lifecycle, the budget and evictions.

use std::rc::Rc;

use api::{Medium, Reason};
use plan::Container;

use crate::{
    nodes::is_open,
    objects::{Budget, Pod},
    world::{Power, SECOND, World, timestamp},
};

const GRACE: i64 = 10 * SECOND;
const NOT_READY_AFTER: i64 = 8 * SECOND;
/// For how long a Pod tolerates a node that is not ready.
const TOLERATION: i64 = 25 * SECOND;

impl World {
    pub fn run_controllers(&mut self) {
        self.watch_nodes();
        for (&member, pod) in Rc::clone(&self.api.pods).iter() {
            let Some(node) = pod.node else {
                self.schedule(member, pod);
                continue;
            };
            let machine = self.machines[node];
            if machine.state == Power::Gone {
                self.drop_pod(member);
            } else if self.api.nodes[node].lost && pod.state.ready {
                self.api.edit_pod(member, |pod| pod.state.ready = false);
            } else if machine.state != Power::On && self.now - machine.since >= TOLERATION {
                self.delete_pod(member);
            } else if !pod.state.published && self.body(member).sandbox.is_some() {
                self.api.edit_pod(member, |pod| pod.state.published = true);
            }
        }
        for (&member, volume) in Rc::clone(&self.api.volumes).iter() {
            if volume.terminating && self.api.pods.get(&member).is_none_or(|pod| pod.node.is_none()) {
                Rc::make_mut(&mut self.api.volumes).remove(&member);
                self.body(member).data = None;
                self.note(format_args!("volume c-{member} is gone"));
            }
        }
    }

    fn watch_nodes(&mut self) {
        for node in 0..self.machines.len() {
            let machine = self.machines[node];
            let lost = machine.state != Power::On;
            if lost != self.api.nodes[node].lost && (!lost || self.now - machine.since >= NOT_READY_AFTER) {
                Rc::make_mut(&mut self.api.nodes)[node].lost = lost;
                self.note(format_args!("status: n{node} is lost: {lost}"));
            }
        }
    }

    fn schedule(&mut self, member: u32, pod: &Pod) {
        if pod.state.terminating.is_some() {
            return self.drop_pod(member);
        }
        let on_pvc = pod.medium == Medium::Pvc;
        let pinned = self.body(member).last_node.filter(|_| on_pvc && self.local_volumes);
        let has_volume = !on_pvc || self.api.volumes.get(&member).is_some_and(|it| !it.terminating);
        let has_room = self.api.pods.values().filter(|pod| pod.node.is_some()).count() < self.room;
        let fits = |index: &usize| {
            let node = &self.api.nodes[*index];
            is_open(node)
                && pinned.is_none_or(|it| it == *index)
                && pod.placement.allows(&node.name, node.zone.as_ref())
        };
        let load = |node: &usize| self.api.pods.values().filter(|pod| pod.node == Some(*node)).count();
        let is_tied = pinned.is_some_and(|node| !is_open(&self.api.nodes[node]));
        let words = if is_tied { "volume node affinity conflict" } else { "anti-affinity" };
        let blocked = Container::Blocked(Reason::Unschedulable, words.into());
        match (0..self.machines.len()).filter(fits).min_by_key(load).filter(|_| has_volume && has_room) {
            Some(node) => {
                self.body(member).last_node = Some(node);
                self.api.edit_pod(member, |pod| {
                    (pod.node, pod.state.container, pod.state.taken_up) = (Some(node), Container::Creating, true)
                });
                self.note(format_args!("scheduler: c-{member} goes to n{node}"));
            }
            None if pod.state.container != blocked => {
                self.api.edit_pod(member, |pod| pod.state.container = blocked);
                self.note(format_args!("scheduler: c-{member} fits nowhere"));
            }
            None => {}
        }
    }

    pub fn delete_pod(&mut self, member: u32) {
        if self.api.pods.get(&member).is_some_and(|pod| pod.state.terminating.is_none()) {
            let deadline = timestamp(self.now + GRACE);
            self.api.edit_pod(member, |pod| pod.state.terminating = Some(deadline));
        }
    }

    pub fn run_budget(&mut self) {
        let Some(old) = self.api.budget.as_ref() else { return };
        let ready = self.api.pods.iter().filter(|(_, pod)| pod.state.ready && pod.state.terminating.is_none());
        let counted: Vec<_> = ready.map(|(member, _)| *member).collect();
        let desired = old.min_available;
        let allowed = counted.len().saturating_sub(desired);
        let new = Budget { min_available: desired, observed: true, desired, counted, allowed, evicting: Vec::new() };
        if new != *old {
            self.note(format_args!("status: the budget counts {:?}, and needs {desired}", new.counted));
            self.api.budget = Rc::new(Some(new));
        }
    }

    /// The eviction API, with `unhealthyPodEvictionPolicy: IfHealthyBudget`.
    pub fn evict(&mut self, member: u32) {
        let Some(pod) = self.api.pods.get(&member).map(|pod| &pod.state).filter(|it| it.terminating.is_none()) else {
            return;
        };
        let Some(mut budget) = self.api.budget.as_ref().clone() else { return };
        let is_pending = pod.exit.is_none() && !matches!(pod.container, Container::Running { .. });
        let is_spare = !pod.ready && budget.counted.len() >= budget.desired && budget.desired > 0;
        if !(is_pending || pod.failed || is_spare) {
            if !budget.observed || budget.allowed == 0 {
                return;
            }
            budget.allowed -= 1;
            budget.evicting.push(member);
            self.api.budget = Rc::new(Some(budget));
        }
        self.note(format_args!("USER evicts c-{member}"));
        self.count("evictions");
        self.judge_eviction(member, is_pending, |world| world.delete_pod(member));
    }
}
