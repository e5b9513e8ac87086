//! The fleet's figures, as a Markdown table.

use std::{collections::HashMap, fmt};

use anyhow::Result;
use parking_lot::Mutex;

use crate::bench::{spread::Spread, table::verdict};

/// How a figure may change with the number of clusters.
#[derive(Clone, Copy)]
pub enum Growth {
    /// By no more than their number does.
    Linear,
    /// Not at all, but for this much that the measurement cannot resolve.
    Flat(f64),
}

#[derive(Default)]
pub struct Findings {
    rows: Mutex<Vec<String>>,
    failed: Mutex<Vec<&'static str>>,
    /// By what was measured: the number of clusters in the larger fleet, and the figure there.
    larger: Mutex<HashMap<String, (u32, Spread)>>,
}

impl Findings {
    /// Adds a row, and prints it.
    fn add(&self, what: &str, figure: impl fmt::Display, judgement: &str) {
        let row = format!("| {what} | {figure} | {judgement} |");
        println!("{row}");
        self.rows.lock().push(row);
    }

    pub fn note(&self, what: &str, figure: impl fmt::Display) {
        self.add(what, figure, "");
    }

    pub fn judge(&self, what: &str, figure: impl fmt::Display, target: &str, is_met: bool) {
        self.add(what, figure, &format!("{target}: {}", verdict(is_met)));
    }

    /// Keeps the figure of the larger fleet, and adds a row once that of the smaller follows.
    pub fn compare(&self, what: &str, clusters: u32, figure: Spread, growth: Growth) {
        let Some((more, larger)) = self.larger.lock().insert(what.into(), (clusters, figure)) else { return };
        let (ratio, limit) = (larger.median / figure.median, f64::from(more) / f64::from(clusters));
        let (target, is_met) = match growth {
            Growth::Linear => (format!("at most {limit:.1} times"), ratio <= limit),
            Growth::Flat(slack) => ("within the smaller's spread".into(), larger.median <= figure.most + slack),
        };
        let change = format!("{:.2} to {:.2}", figure.median, larger.median);
        let change = if figure.median > 0.0 { format!("{change}, {ratio:.2} times") } else { change };
        self.judge(&format!("from {clusters} to {more} clusters: {what}"), change, &target, is_met);
    }

    /// A fleet takes long to form, so the other parts still run after one has failed.
    pub async fn attempt(&self, part: &'static str, work: impl Future<Output = Result<()>>) {
        if let Err(error) = work.await {
            println!("FAILED {part}: {error:#}");
            self.failed.lock().push(part);
        }
    }

    pub fn failed(&self) -> Vec<&'static str> {
        self.failed.lock().clone()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nThe median (least to most). A stub cluster's nodes, volumes and etcd are stand-ins.\n")?;
        writeln!(f, "| what | figure | target |\n|---|---|---|\n{}\n", self.rows.lock().join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_is_judged_against_the_count_or_against_the_smaller_fleets_spread() {
        #[rustfmt::skip]
        let cases = [
            (Growth::Linear,    20.0, "met"),
            (Growth::Linear,    21.0, "missed"),
            (Growth::Flat(0.5), 3.5,  "met"),
            (Growth::Flat(0.5), 3.6,  "missed"),
        ];
        for (growth, larger, expected) in cases {
            let findings = Findings::default();
            findings.compare("it", 1000, Spread::of([larger]), growth);
            assert!(findings.rows.lock().is_empty());
            findings.compare("it", 100, Spread::of([1.0, 2.0, 3.0]), growth);
            assert!(findings.to_string().contains(&format!(": {expected} |")), "{findings}");
        }
    }
}
