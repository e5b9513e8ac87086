//! Choosing scenarios, running them a few at a time, and counting.

use std::{cmp::Reverse, num::NonZeroU16, pin::pin, process::ExitCode, time::Duration};

use anyhow::{Result, ensure};
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{DEFAULT_VERSION, Lab, Needs, Scenario, context::etcd_version, scenario::live};

#[derive(clap::Args)]
pub struct Args {
    /// Run the scenarios whose names contain one of these, in place of the quick set.
    filter: Vec<String>,
    /// Run every scenario. With an etcd version other than the default, only those that depend on the version.
    #[arg(long)]
    all: bool,
    /// Start with the scenarios whose names contain these, in this order, to learn of a likely failure early.
    #[arg(long, env = "E2E_FIRST", value_delimiter = ',')]
    first: Vec<String>,
    /// Print the chosen scenarios and what they need, and run none.
    #[arg(long)]
    list: bool,
    /// The most scenarios that run at once.
    #[arg(long, short, default_value = "5")]
    jobs: NonZeroU16,
    /// The most etcd Pods that run at once. Two cores carry about ten.
    #[arg(long, default_value = "10")]
    pods: NonZeroU16,
}

impl Args {
    fn chooses(&self, scenario: &Scenario, version: &str) -> bool {
        if !self.filter.is_empty() {
            self.filter.iter().any(|part| scenario.name.contains(part))
        } else if self.all {
            version == DEFAULT_VERSION || !scenario.any_version
        } else {
            scenario.quick
        }
    }
}

pub async fn run(args: Args, mut scenarios: Vec<Scenario>) -> Result<ExitCode> {
    for part in &args.filter {
        ensure!(scenarios.iter().any(|it| it.name.contains(part)), "no scenario matches {part:?}: see --all --list");
    }
    let version = etcd_version();
    scenarios.retain(|scenario| args.chooses(scenario, &version));
    scenarios.sort_by_key(|scenario| {
        let place = args.first.iter().position(|part| scenario.name.contains(part)).unwrap_or(usize::MAX);
        (place, scenario.needs == Needs::WholeLab, Reverse(scenario.takes))
    });
    if args.list {
        scenarios.iter().for_each(list);
        return Ok(ExitCode::SUCCESS);
    }
    if Lab::from_env().is_none() {
        for scenario in scenarios.extract_if(.., |scenario| scenario.needs != Needs::Nothing) {
            println!("not run  {} (needs the lab)", scenario.name);
        }
    }

    let room = Room::new(&args);
    let mut running: FuturesUnordered<_> = scenarios.iter().map(|it| run_one(it, &room)).collect();
    let mut interrupt = pin!(tokio::signal::ctrl_c().fuse());
    let mut failed = Vec::new();
    loop {
        tokio::select! {
            // Scenarios that have begun notice the signal themselves, and clean up.
            _ = &mut interrupt => room.close(),
            next = running.next() => match next {
                Some(outcome) => failed.extend(outcome.err()),
                None => break,
            },
        }
    }
    if !failed.is_empty() {
        println!("failed: {}", failed.join(" "));
    }
    println!("{} passed, {} failed", scenarios.len() - failed.len(), failed.len());
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What the machine can carry. The semaphores are fair, so scenarios start in the order in which they ask.
struct Room {
    jobs: Semaphore,
    pods: Semaphore,
    all_pods: u16,
}

impl Room {
    fn new(args: &Args) -> Self {
        let (jobs, pods) = (args.jobs.get(), args.pods.get());
        Self { jobs: Semaphore::new(jobs.into()), pods: Semaphore::new(pods.into()), all_pods: pods }
    }

    /// Waits for the scenario's share. There is none once the room is closed.
    async fn enter(&self, scenario: &Scenario) -> Option<[SemaphorePermit<'_>; 2]> {
        let pods =
            if scenario.needs == Needs::WholeLab { self.all_pods } else { scenario.pods.clamp(1, self.all_pods) };
        Some([self.jobs.acquire().await.ok()?, self.pods.acquire_many(pods.into()).await.ok()?])
    }

    fn close(&self) {
        self.jobs.close();
        self.pods.close();
    }
}

/// Prints the outcome. A failure is the scenario's name.
async fn run_one<'a>(scenario: &'a Scenario, room: &Room) -> Result<(), &'a str> {
    let name = scenario.name.as_str();
    let slot = room.enter(scenario).await.ok_or(name)?;
    let mut took = Duration::ZERO;
    let done = |time| {
        took = time;
        drop(slot);
    };
    let outcome = live(name, scenario.needs, scenario.deadline(), &scenario.body, done).await;
    match &outcome {
        Ok(()) => println!("ok       {name} ({}s)", took.as_secs()),
        Err(error) => println!("FAILED   {name} ({}s): {error:#}", took.as_secs()),
    }
    outcome.map_err(|_| name)
}

fn list(scenario: &Scenario) {
    let needs = match scenario.needs {
        Needs::Nothing => "any cluster",
        Needs::Lab => "the lab",
        Needs::WholeLab => "the whole lab",
    };
    let set = if scenario.quick { "quick" } else { "" };
    println!("{:44} {:>4}s  {needs:14} {set}", scenario.name, scenario.takes.as_secs());
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_filter_beats_the_sets_and_other_versions_skip_what_they_cannot_change() {
        let named = |name| Scenario::new(name, |_| async { Ok(()) });
        let scenarios = [named("form").quick(), named("scale"), named("input").any_version()];
        #[rustfmt::skip]
        let cases = [
            (None,        false, DEFAULT_VERSION, "form"),
            (None,        true,  DEFAULT_VERSION, "form scale input"),
            (None,        true,  "3.5.33",        "form scale"),
            (Some("inp"), false, "3.5.33",        "input"),
        ];
        for (filter, all, version, expected) in cases {
            let filter = filter.into_iter().map(String::from).collect();
            let args =
                Args { filter, all, first: Vec::new(), list: false, jobs: NonZeroU16::MIN, pods: NonZeroU16::MIN };
            let chosen: Vec<_> = scenarios.iter().filter(|it| args.chooses(it, version)).map(|it| &*it.name).collect();
            assert_eq!(chosen.join(" "), expected);
        }
    }

    #[test]
    fn no_two_scenarios_share_a_name() {
        let mut names = BTreeSet::new();
        for scenario in crate::scenarios::all() {
            assert!(names.insert(scenario.name.clone()), "{}", scenario.name);
        }
    }
}
