//! The metrics, alerts and dashboard under a real Prometheus, their templates in the chart, and the log.

mod chart;
mod dashboard;
mod files;
mod logs;
mod metrics;
mod prometheus;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        // The dashboard also rests on the names of etcd's own metrics, so the version matters.
        Scenario::new("monitoring-metrics", metrics::run).needs(Needs::Lab).pods(5).takes(70),
        Scenario::new("monitoring-logs", logs::run).needs(Needs::WholeLab).any_version().takes(45),
        Scenario::new("monitoring-chart", chart::run).needs(Needs::Lab).any_version().pods(0).takes(3),
    ]
}
