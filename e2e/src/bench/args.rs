//! Which benchmarks run, how often and at what size.

use std::{num::NonZeroU32, time::Duration};

use anyhow::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    /// Both of the next two
    All,
    /// Every comparison with a floor: from form to roll
    Table,
    /// Every measure of a fleet: from one to churn
    Fleet,
    /// From apply to the first write
    Form,
    /// From three members to five, and back
    Scale,
    /// A corrupt member, and a lost Memory Pod
    Heal,
    /// etcd's throughput and latency
    Load,
    /// The longest write stall in a drain
    Drain,
    /// The longest write stall in a rolling restart
    Roll,
    /// The operator at rest with one cluster
    One,
    /// Its requests, memory and CPU at rest
    Rest,
    /// How long it takes to start, and what it writes then
    Restart,
    /// What one event costs
    Event,
    /// How soon the standby leads
    Takeover,
    /// What other people's Pods and Secrets cost
    Unrelated,
    /// A heal beside clusters that cannot be reached
    Unreachable,
    /// The number and order of the heals after a node is lost
    NodeLoss,
    /// Leaks, while clusters are created and deleted
    Churn,
}

impl Part {
    pub const FLEET: [Self; 9] = [
        Self::One,
        Self::Rest,
        Self::Restart,
        Self::Event,
        Self::Takeover,
        Self::Unrelated,
        Self::Unreachable,
        Self::NodeLoss,
        Self::Churn,
    ];
}

#[derive(clap::Args)]
pub struct Args {
    /// What to measure.
    #[arg(default_value = "table")]
    parts: Vec<Part>,
    /// How often each figure is measured.
    #[arg(long, default_value = "7", default_value_if("smoke", "true", "1"))]
    pub rounds: NonZeroU32,
    /// The seconds for which DNS caches while the operator is timed. The floors have no cache.
    #[arg(long, value_delimiter = ',', default_value = "0,30", default_value_if("smoke", "true", "30"))]
    pub dns_cache: Vec<u32>,
    /// How long each kind of load lasts in a round.
    #[arg(long, value_parser = humantime::parse_duration, default_value = "5s", default_value_if("smoke", "true", "1s"))]
    pub burst: Duration,
    /// Do not wait to have the lab alone, and leave its DNS and nodes as they are. Shows that the benchmark works; its
    /// figures then mean little.
    #[arg(long)]
    pub shared: bool,
    /// Make every default as small as it can be. Shows that the benchmark works; its figures then mean little.
    #[arg(long)]
    smoke: bool,
    #[command(flatten, next_help_heading = "Fleet")]
    pub fleet: FleetArgs,
}

#[derive(clap::Args)]
pub struct FleetArgs {
    /// Clusters of three whose nodes and etcd are stand-ins.
    #[arg(long, default_value = "1000", default_value_if("smoke", "true", "12"))]
    pub clusters: NonZeroU32,
    /// The size that growth is measured from, and that the churn runs at.
    #[arg(long, default_value = "100", default_value_if("smoke", "true", "4"))]
    pub fewer: NonZeroU32,
    /// Real clusters of three beside them.
    #[arg(long, default_value = "10", default_value_if("smoke", "true", "1"))]
    pub real: NonZeroU32,
    /// How long the operator is watched at rest in a round.
    #[arg(long, value_parser = humantime::parse_duration, default_value = "60s", default_value_if("smoke", "true", "3s"))]
    pub window: Duration,
    /// Events of each kind in a round.
    #[arg(long, default_value = "200", default_value_if("smoke", "true", "20"))]
    pub events: NonZeroU32,
    /// Unrelated Pods, and as many Secrets.
    #[arg(long, default_value = "10000", default_value_if("smoke", "true", "50"))]
    pub unrelated: u32,
    /// Clusters that cannot be reached. At most all of them.
    #[arg(long, default_value = "100", default_value_if("smoke", "true", "4"))]
    pub unreachable: NonZeroU32,
    /// The operator's maxConcurrentHeals when the node is lost.
    #[arg(long, default_value = "10", default_value_if("smoke", "true", "2"))]
    pub heals_at_once: NonZeroU32,
    /// How long clusters are created and deleted.
    #[arg(long, value_parser = humantime::parse_duration, default_value = "1h", default_value_if("smoke", "true", "1s"))]
    pub churn: Duration,
}

impl Args {
    pub fn wants(&self, part: Part) -> bool {
        let group = if Part::FLEET.contains(&part) { Part::Fleet } else { Part::Table };
        let is_named = [part, group, Part::All].iter().any(|it| self.parts.contains(it));
        is_named && !(self.shared && part == Part::Drain)
    }

    pub fn wants_any(&self, parts: &[Part]) -> bool {
        parts.iter().any(|part| self.wants(*part))
    }

    pub fn check(&self) -> Result<()> {
        let disturbs = self.parts.contains(&Part::Drain) || self.wants_any(&Part::FLEET);
        ensure!(!(self.shared && disturbs), "a drain and the fleet need the lab to themselves: leave out --shared");
        ensure!(!self.burst.is_zero(), "--burst must be above zero");
        // A window without a renewal of the Lease could not show that the operator's requests are logged.
        ensure!(self.fleet.window >= Duration::from_secs(3), "--window must be 3s or more");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        args: Args,
    }

    fn parse(line: &str) -> Args {
        Cli::try_parse_from(["bench"].into_iter().chain(line.split_whitespace())).unwrap().args
    }

    #[test]
    fn a_part_is_chosen_by_its_name_or_by_its_group() {
        #[rustfmt::skip]
        let cases = [
            ("--rounds 5",  [true,  true,  false]),
            ("--shared",    [true,  false, false]),
            ("heal churn",  [true,  false, true]),
            ("fleet",       [false, false, true]),
            ("all",         [true,  true,  true]),
        ];
        for (line, expected) in cases {
            let args = parse(line);
            args.check().unwrap();
            assert_eq!([Part::Heal, Part::Drain, Part::Churn].map(|part| args.wants(part)), expected, "{line}");
        }
        assert!(parse("rest --shared").check().is_err());
    }

    #[test]
    fn a_smoke_run_shrinks_only_what_is_not_given() {
        let sizes = |args: Args| (args.rounds.get(), args.fleet.clusters.get(), args.dns_cache);
        assert_eq!(sizes(parse("")), (7, 1000, vec![0, 30]));
        assert_eq!(sizes(parse("--smoke --clusters 50")), (1, 50, vec![30]));
    }
}
