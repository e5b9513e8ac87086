//! Drains, autoscalers and requests to move, and what it means for those to have finished.

use std::rc::Rc;

use plan::{
    Node, majority,
    placement::{Destination, Places, Site},
};

use crate::{
    objects::Objects,
    world::{Power, World},
};

pub fn is_open(node: &Node) -> bool {
    !node.lost && !node.closed
}

impl World {
    pub fn places(&self, objects: &Objects, member: u32, node: Option<usize>) -> Places {
        let open = objects.nodes.iter().filter(|node| is_open(node));
        let asked_to = self.bodies.get(&member).and_then(|body| body.asked_to).map(|node| &objects.nodes[node]);
        Places {
            open: open.map(|node| Site { node: node.name.clone(), zone: node.zone.clone() }).collect(),
            tolerated: Vec::new(),
            tied: self.local_volumes
                && objects.volumes.contains_key(&member)
                && node.is_some_and(|node| objects.nodes[node].closed),
            destination: asked_to
                .map(|node| Destination { node: node.name.clone(), obstacle: (!is_open(node)).then(String::new) }),
        }
    }

    /// Begins or ends a drain, or asks a member to move.
    pub fn tend_nodes(&mut self) {
        let hosts: Vec<_> = self.api.pods.iter().filter_map(|(member, pod)| Some((*member, pod.node?))).collect();
        let Some((member, host)) = self.rng.choice(hosts) else { return };
        let (other, doomed) = (self.rng.usize(..self.machines.len()), self.rng.bool());
        match self.rng.u8(..6) {
            0..3 => {
                let node = &mut Rc::make_mut(&mut self.api.nodes)[host];
                (node.closed, node.doomed) = (true, doomed);
                self.note(format_args!("USER drains n{host}, as an autoscaler: {doomed}"));
                self.count("drained nodes");
            }
            // Spreading leaves alone a member that was moved by hand, which `is_spread` does not know of.
            3 | 4 if !self.api.spec.wish.spreading.enabled => {
                self.body(member).asked_to = Some(other);
                self.api.edit_member(member, |_| ());
                self.note(format_args!("USER asks c-{member} to move to n{other}"));
            }
            _ => self.open_nodes(1),
        }
    }

    /// Calls off all but so many drains.
    pub fn open_nodes(&mut self, kept: usize) {
        let closed: Vec<_> = (0..self.machines.len()).filter(|node| self.api.nodes[*node].closed).skip(kept).collect();
        for index in closed {
            let node = &mut Rc::make_mut(&mut self.api.nodes)[index];
            (node.closed, node.doomed) = (false, false);
            self.note(format_args!("USER uncordons n{index}"));
        }
    }

    /// A drain asks again and again.
    pub fn keep_draining(&mut self) {
        for (&member, pod) in Rc::clone(&self.api.pods).iter() {
            if pod.node.is_some_and(|node| self.api.nodes[node].closed) && self.chance(30) {
                self.evict(member);
            }
        }
    }

    /// The members whose Pods are to stay, with their nodes.
    fn hosts(&self) -> impl Iterator<Item = (u32, &Node)> {
        let staying = self.api.pods.iter().filter(|(_, pod)| pod.state.terminating.is_none());
        staying.filter_map(|(member, pod)| Some((*member, &self.api.nodes[pod.node?])))
    }

    pub fn is_drained(&self) -> bool {
        self.hosts().all(|(_, node)| !node.closed)
    }

    pub fn have_arrived(&self) -> bool {
        self.hosts().all(|(member, host)| {
            let asked_to = self.bodies.get(&member).and_then(|body| body.asked_to);
            asked_to.is_none_or(|node| {
                let is_out_of_reach = self.api.nodes[node].closed || self.machines[node].state != Power::On;
                is_out_of_reach || self.api.nodes[node].name == host.name
            })
        })
    }

    /// No voter that shares a node, or a zone that quorum rests on, has a plainly better place to go.
    pub fn is_spread(&self) -> bool {
        let voters = self.hosts().count();
        let could_do_better = |(member, host): (u32, &Node)| {
            let others = || self.hosts().filter(|(it, _)| *it != member).map(|(_, node)| node);
            let crowd = |node: &Node| {
                (others().filter(|it| it.name == node.name).count(), others().filter(|it| it.zone == node.zone).count())
            };
            let now = crowd(host);
            let is_bunched = now.0 > 0 || (now.1 > 0 && voters - now.1 - 1 < majority(voters));
            let mut open = self.api.nodes.iter().filter(|node| is_open(node)).map(crowd);
            is_bunched && open.any(|it| it != now && it.0 <= now.0 && it.1 <= now.1)
        };
        !self.api.spec.wish.spreading.enabled || !self.hosts().any(could_do_better)
    }
}
