//! Counts over all clusters. Their series start at 0, since Prometheus takes a series' first value for no increase.

use std::{ops::RangeInclusive, time::Duration};

use api::{HealAction, Reason};
use plan::HealEntry;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, histogram::Histogram, info::Info},
    registry::Registry,
};

use super::{requests, tally::GATE_REASONS};
use crate::kubernetes::{Failure, Outcome};

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Histograms = Family<Labels<1>, Histogram>;

const RECONCILE_SECONDS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];
const HEAL_SECONDS: [f64; 11] = [2.0, 4.0, 6.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0];
/// The faults that a restart or a replacement cures.
const CAUSES: RangeInclusive<Reason> = Reason::DataCorrupt..=Reason::MissedFormation;

#[derive(Clone)]
pub struct Totals {
    reconciles: Family<Labels<2>, Counter>,
    reconcile_times: Histograms,
    refusals: Family<Labels<1>, Counter>,
    heals: Family<Labels<2>, Counter>,
    heal_times: Histograms,
    requests: Family<[(&'static str, String); 2], Counter>,
}

fn heal_labels(cause: Reason, action: HealAction) -> Labels<2> {
    [("cause", cause.as_str()), ("action", if action == HealAction::Restart { "Restart" } else { "Replace" })]
}

impl Totals {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let totals = Self {
            reconciles: Family::default(),
            reconcile_times: Histograms::new_with_constructor(|| Histogram::new(RECONCILE_SECONDS)),
            refusals: Family::default(),
            heals: Family::default(),
            heal_times: Histograms::new_with_constructor(|| Histogram::new(HEAL_SECONDS)),
            requests: Family::default(),
        };
        for reason in GATE_REASONS {
            drop(totals.refusals.get_or_create(&[("reason", reason.as_str())]));
        }
        for &cause in Reason::ALL.iter().filter(|reason| CAUSES.contains(*reason)) {
            drop(totals.heals.get_or_create(&heal_labels(cause, HealAction::Restart)));
            drop(totals.heals.get_or_create(&heal_labels(cause, HealAction::Replace)));
            drop(totals.heal_times.get_or_create(&[("cause", cause.as_str())]));
        }
        let Self { reconciles, reconcile_times, refusals, heals, heal_times, requests } = totals.clone();
        let own = registry.sub_registry_with_prefix("etcd_operator");
        own.register("build", "The operator's version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        own.register("reconciles", "Reconciles that have ended", reconciles);
        own.register("reconcile_duration_seconds", "How long a reconcile took", reconcile_times);
        own.register("gate_refusals", "Steps that the quorum gate held back, however long each waited", refusals);
        own.register("heals", "Restarts and replacements of failed members that were begun", heals);
        own.register("heal_duration_seconds", "From the start of a heal until every voter was healthy", heal_times);
        own.register("api_requests", "Requests sent to the Kubernetes API server", requests);
        totals
    }

    pub fn add_controller(&self, controller: &'static str) {
        for result in ["ok", "stale", "error"] {
            drop(self.reconciles.get_or_create(&[("controller", controller), ("result", result)]));
        }
        drop(self.reconcile_times.get_or_create(&[("controller", controller)]));
    }

    pub fn reconciled<T>(&self, controller: &'static str, outcome: &Outcome<T>, took: Duration) {
        let result = match outcome {
            Ok(_) => "ok",
            Err(Failure::Stale) => "stale",
            Err(_) => "error",
        };
        self.reconciles.get_or_create(&[("controller", controller), ("result", result)]).inc();
        self.reconcile_times.get_or_create(&[("controller", controller)]).observe(took.as_secs_f64());
    }

    pub fn requested<B>(&self, request: &hyper::Request<B>) {
        let (verb, resource) = requests::describe(request.method(), request.uri());
        self.requests.get_or_create(&[("verb", verb.into()), ("resource", resource)]).inc();
    }

    pub(super) fn refused(&self, reason: Reason) {
        self.refusals.get_or_create(&[("reason", reason.as_str())]).inc();
    }

    /// Counts the heals that began or ended between two versions of a cluster's history. Returns how many began.
    pub(super) fn follow_heals(&self, before: &[HealEntry], after: &[HealEntry]) -> u64 {
        let mut begun = 0;
        for heal in after {
            let earlier = before.iter().find(|it| it.member == heal.member && it.started_at == heal.started_at);
            if earlier.is_none() {
                self.heals.get_or_create(&heal_labels(heal.cause, heal.action)).inc();
                begun += 1;
            }
            if let Some(end) = heal.finished_at.filter(|_| earlier.is_none_or(|it| it.finished_at.is_none())) {
                // Another operator, with another clock, may have begun it.
                let took = end.duration_since(heal.started_at).as_secs_f64().max(0.0);
                self.heal_times.get_or_create(&[("cause", heal.cause.as_str())]).observe(took);
            }
        }
        begun
    }
}
