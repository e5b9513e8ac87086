//! The kubelet. It acts on a Pod and reports on it at different moments, so a Pod's status lags what runs.

use std::{rc::Rc, time::Duration};

use api::{Medium, Reason};
use plan::{Container, Exit, Template, last_words::Words, recovery::Restoring};

use crate::world::{Power, SECOND, World, timestamp};

/// The digest of an image that cannot be pulled, or of a memory limit that is too low.
pub const BAD: u64 = u64::MAX;

/// A Pod on its node.
pub struct Sandbox {
    pub uid: String,
    pub node: usize,
    /// The template from which the container was last started.
    template: Template,
    /// Why the container cannot be created.
    waiting: Option<Container>,
    starts: u32,
    exit: Option<Exit>,
    back_off: i64,
    next_start: i64,
    /// How many more times its readiness probe may fail before the container is not ready.
    credit: u8,
}

impl World {
    pub fn run_pod(&mut self, member: u32) {
        let pods = Rc::clone(&self.api.pods);
        let Some((pod, node)) = pods.get(&member).and_then(|pod| Some((pod, pod.node?))) else { return };
        if self.machines[node].state != Power::On {
            return;
        }
        if pod.state.terminating.is_some() {
            return if self.body(member).process.is_some() {
                self.exit(member, 0, None)
            } else {
                self.drop_pod(member)
            };
        }
        if pod.state.failed {
            return;
        }
        let (now, template) = (self.now, pod.state.template);
        if let Some((source, token)) =
            pod.restores.as_ref().filter(|_| template.image != BAD && pod.state.ticket.is_none())
            && matches!(pod.state.restoring, Some(Restoring::Running | Restoring::Unreadable(..)))
        {
            let restoring = Some(self.restore(member, source, token));
            if restoring != pod.state.restoring {
                self.api.edit_pod(member, |pod| pod.state.restoring = restoring);
            }
        }
        let body = self.body(member);
        let sandbox = body.sandbox.get_or_insert_with(|| Sandbox {
            uid: pod.state.uid.clone(),
            node,
            template,
            waiting: None,
            starts: 0,
            exit: None,
            back_off: 0,
            next_start: now,
            credit: 0,
        });
        if body.process.is_some() {
            if sandbox.template.image != template.image {
                self.exit(member, 0, None);
            }
            return;
        }
        sandbox.waiting = match &pod.state.ticket {
            _ if template.image == BAD => Some(Container::Blocked(Reason::ImageUnavailable, String::new())),
            None => Some(Container::Held),
            Some(_) => None,
        };
        let Some(ticket) = pod.state.ticket.as_ref().filter(|_| sandbox.waiting.is_none()) else { return };
        if now < sandbox.next_start {
            return;
        }
        (sandbox.starts, sandbox.template) = (sandbox.starts + 1, template);
        let fails = body.crashes || template.resources == BAD;
        let outcome = if fails { Err(None) } else { self.boot(member, ticket, &pod.token).map_err(Some) };
        self.body(member).process = Some(crate::etcd::Process { started: now, ..Default::default() });
        match outcome {
            Ok(()) => {
                self.stir(format_args!("kubelet: c-{member} starts"));
                self.body(member).rose_at = self.events;
            }
            Err(words) => self.exit(member, 1, words),
        }
    }

    /// Ends the member's process, if it has one.
    pub fn exit(&mut self, member: u32, code: i32, words: Option<Words>) {
        let now = self.now;
        let body = self.body(member);
        let (Some(process), Some(sandbox)) = (body.process.take(), &mut body.sandbox) else { return };
        let ran_for = Duration::from_millis((now - process.started).unsigned_abs());
        let out_of_memory = sandbox.template.resources == BAD;
        sandbox.exit = Some(Exit { code, out_of_memory, ran_for, words, log: String::new() });
        (sandbox.next_start, sandbox.credit) = (now + sandbox.back_off, 0);
        sandbox.back_off = (2 * sandbox.back_off).clamp(5 * SECOND, 20 * SECOND);
        self.stir(format_args!("kubelet: c-{member} exits with {code}, {words:?}"));
    }

    /// Takes the Pod out of the API server, and its memory with it.
    pub fn drop_pod(&mut self, member: u32) {
        let Some(pod) = Rc::make_mut(&mut self.api.pods).remove(&member) else { return };
        let body = self.body(member);
        (body.sandbox, body.process) = (None, None);
        body.data.take_if(|_| pod.medium == Medium::Memory);
        self.note(format_args!("kubelet: Pod c-{member} is gone"));
    }

    pub fn report_pod(&mut self, member: u32) {
        let Some(body) = self.bodies.get(&member).filter(|body| self.is_reachable(body)) else { return };
        let passes = self.is_in_step(body) && !(self.recent_etcd && self.is_learner(body));
        let process = body.process;
        let sandbox = self.bodies.get_mut(&member).and_then(|body| body.sandbox.as_mut());
        let (Some(sandbox), Some(pod)) = (sandbox, self.api.pods.get(&member)) else { return };
        sandbox.credit = if passes { 3 } else { sandbox.credit.saturating_sub(1) };
        let container = match (process, &sandbox.waiting) {
            (Some(process), _) => Container::Running { since: timestamp(process.started), ready: sandbox.credit > 0 },
            (None, Some(waiting)) => waiting.clone(),
            (None, None) if sandbox.exit.is_some() => Container::Exited,
            (None, None) => Container::Creating,
        };
        let ready = sandbox.credit > 0 && pod.state.serving.is_some();
        let (old, restarts) = (&pod.state, sandbox.starts.saturating_sub(1));
        if (&old.container, old.ready, old.restarts) == (&container, ready, restarts) {
            return;
        }
        let exit = sandbox.exit.clone();
        self.note(format_args!("status: c-{member} is {container:?}, Pod ready: {ready}"));
        self.api.edit_pod(member, |pod| {
            (pod.state.container, pod.state.ready) = (container, ready);
            (pod.state.restarts, pod.state.exit) = (restarts, exit);
        });
    }
}
