//! Prometheus metrics. Dashboards and alerts rest on their names and labels, so those never change.
//!
//! What concerns one cluster is never kept in a registry: it is read at each scrape from the watch caches and the
//! cluster's [`Tally`], and so goes away with the cluster, and with the lease. Only totals over all clusters are kept.

mod clusters;
mod process;
mod requests;
mod tally;
#[cfg(test)]
mod tests;
mod totals;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use plan::{Decision, Step};
pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::{encoding::prometheus_text, registry::Registry};
pub use tally::Tally;
use totals::Totals;

use crate::{context::Context, look::Sight};

/// The context of the reconcilers, while they run.
type Leader = Arc<Mutex<Weak<Context>>>;

pub struct Metrics {
    registry: Registry,
    leader: Leader,
    pub totals: Totals,
}

/// The clusters' series are served until this is dropped.
#[must_use]
pub struct Leading(Leader);

impl Drop for Leading {
    fn drop(&mut self) {
        *self.0.lock() = Weak::new();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let (mut registry, leader) = (Registry::default(), Leader::default());
        let totals = Totals::register(&mut registry);
        registry.register_collector(Box::new(process::Process::starting()));
        registry.register_collector(Box::new(clusters::Clusters(leader.clone())));
        Self { registry, leader, totals }
    }
}

impl Metrics {
    /// For once the caches of `context` are filled.
    pub fn lead(&self, context: &Arc<Context>) -> Leading {
        *self.leader.lock() = Arc::downgrade(context);
        Leading(self.leader.clone())
    }

    pub fn text(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry).map(|()| text)
    }
}

/// Notes what the planner of `member`, or else of the cluster, has seen and decided.
pub fn decided(context: &Context, sight: &Sight, member: Option<&str>, decision: &Decision) {
    sight.memory.tally.see(&sight.seen);
    if let Some(reason) = sight.memory.tally.new_refusal(member, decision) {
        context.metrics.totals.refused(reason);
    }
}

/// Notes a step that has been taken. A heal begins and ends with a write of the record, and only one such write wins.
pub fn taken(context: &Context, sight: &Sight, step: &Step) {
    if let Step::Write(record, _) = step {
        sight.memory.tally.add_heals(context.metrics.totals.follow_heals(&sight.seen.record.heals, &record.heals));
    }
}
