//! What the operator asks of the API server, by that server's own audit log.

use std::{
    collections::BTreeMap,
    fmt,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use crate::harness::Ctx;

const QUIET_FOR: Duration = Duration::from_secs(2);
const MOST_WAIT: Duration = Duration::from_secs(120);

/// A place in the log.
pub struct Audit {
    path: PathBuf,
    from: u64,
}

#[derive(Default)]
pub struct Requests {
    pub writes: Tally,
    /// Gets and lists.
    pub reads: Tally,
    /// Calls about the Lease that elects the operator.
    pub elections: u32,
    /// Watches that have ended, and so are begun again.
    pub watches: u32,
}

/// By verb and resource.
#[derive(Default)]
pub struct Tally(BTreeMap<String, u32>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    verb: String,
    #[serde(default)]
    object_ref: Object,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    resource: String,
    subresource: Option<String>,
}

impl Audit {
    pub fn begin(ctx: &Ctx) -> Result<Self> {
        let path = ctx.lab()?.state.join("log/operator-requests.log");
        let found = fs::metadata(&path).context("the lab keeps no audit log; start it anew")?;
        Ok(Self { path, from: found.len() })
    }

    /// Those that have ended since [`Self::begin`].
    pub fn requests(&self) -> Result<Requests> {
        let (mut file, mut text) = (File::open(&self.path)?, String::new());
        ensure!(file.metadata()?.len() >= self.from, "the audit log was rotated meanwhile");
        file.seek(SeekFrom::Start(self.from))?;
        file.read_to_string(&mut text)?;
        Ok(Requests::read(&text))
    }
}

/// Waits until the operator has finished what it was doing. If it never does, the next measurement will show that.
pub async fn until_quiet(ctx: &Ctx) -> Result<()> {
    let start = Instant::now();
    loop {
        let audit = Audit::begin(ctx)?;
        sleep(QUIET_FOR).await;
        let Requests { writes, reads, .. } = audit.requests()?;
        if writes.total() + reads.total() == 0 || start.elapsed() > MOST_WAIT {
            return Ok(());
        }
    }
}

impl Requests {
    /// The first and the last line may be cut.
    fn read(log: &str) -> Self {
        let mut all = Self::default();
        for Entry { verb, object_ref } in log.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            let part = object_ref.subresource.map(|part| format!("/{part}")).unwrap_or_default();
            let count = match (verb.as_str(), object_ref.resource.as_str()) {
                (_, "leases") => &mut all.elections,
                ("watch", _) => &mut all.watches,
                ("get" | "list", resource) => all.reads.0.entry(format!("{verb} {resource}{part}")).or_default(),
                (_, resource) => all.writes.0.entry(format!("{verb} {resource}{part}")).or_default(),
            };
            *count += 1;
        }
        all
    }
}

impl Tally {
    pub fn total(&self) -> u32 {
        self.0.values().sum()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds: Vec<_> = self.0.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        f.write_str(&if kinds.is_empty() { "none".into() } else { kinds.join(", ") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = r#"rce":"pods"}}
{"verb":"update","objectRef":{"resource":"leases","name":"etcd-operator"}}
{"verb":"watch","objectRef":{"resource":"pods"}}
{"verb":"patch","objectRef":{"resource":"etcdmembers","subresource":"status"}}
{"verb":"patch","objectRef":{"resource":"etcdmembers","subresource":"status"}}
{"verb":"list","objectRef":{"resource":"pods"}}
{"verb":"get","requestURI":"/version"}
"#;

    #[test]
    fn only_the_lease_and_watches_are_neither_reads_nor_writes() {
        let all = Requests::read(LOG);
        assert_eq!(all.writes.to_string(), "2 patch etcdmembers/status");
        assert_eq!((all.reads.total(), all.elections, all.watches), (2, 1, 1));
    }

    #[test]
    fn a_log_that_is_cut_anywhere_loses_at_most_that_line() {
        for at in 0..LOG.len() {
            let halves = [&LOG[..at], &LOG[at..]].map(Requests::read);
            let count: u32 =
                halves.iter().map(|it| it.writes.total() + it.reads.total() + it.elections + it.watches).sum();
            assert!((5..=6).contains(&count), "{count} when cut at {at}");
        }
    }
}
