//! The calls that clients made on the shared keys, and the check that they are linearizable.

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tokio::fs;

use crate::harness::run;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Get,
    Put,
    Swap,
}

/// One call, as `e2e/linearizable` reads it. Times are nanoseconds of one monotonic clock, and the empty value stands
/// for a key that does not exist.
#[derive(Serialize)]
pub struct Operation {
    pub client: u64,
    pub key: String,
    pub kind: Verb,
    pub expect: String,
    pub value: String,
    pub call: u128,
    /// Absent after any error: the call may still take effect.
    pub reply: Option<Reply>,
}

#[derive(Serialize)]
pub struct Reply {
    pub at: u128,
    pub swapped: bool,
    pub found: String,
}

/// The program in `e2e/linearizable`.
pub struct Checker {
    program: PathBuf,
    /// In the lab's cache, so that a history which failed outlives the lab.
    histories: PathBuf,
}

impl Checker {
    /// Go's own cache makes this quick after the first time.
    pub async fn build() -> Result<Self> {
        let path = |name| env::var_os(name).map(PathBuf::from).with_context(|| format!("{name} is not set"));
        let (home, source) = (path("LAB_HOME")?, path("LAB")?.with_file_name("../linearizable"));
        let program = home.join("bin/linearizable");
        let (from, to) = (source.to_string_lossy(), program.to_string_lossy());
        run("go", &["build", "-C", &from, "-buildvcs=false", "-o", &to, "."], "").await.context(
            "building the checker; the lab has no network, so first run `go mod download -C e2e/linearizable` outside it",
        )?;
        Ok(Self { program, histories: home.join("histories") })
    }

    pub async fn check(&self, name: &str, history: &[Operation]) -> Result<()> {
        let file = self.histories.join(format!("{name}.json"));
        fs::create_dir_all(&self.histories).await?;
        fs::write(&file, serde_json::to_vec(history)?).await.with_context(|| format!("writing {}", file.display()))?;
        run(&self.program, &[&file.to_string_lossy()], "").await?;
        Ok(fs::remove_file(file).await?)
    }
}
