//! Programs that run beside a scenario.

use std::{
    fs::{self, File},
    path::Path,
    process::Stdio,
};

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use super::Ctx;

impl Ctx {
    /// Runs `program` for as long as `work` takes, and fails if it exits before. Its output goes to the lab's logs.
    pub async fn beside<T>(&self, program: &str, args: &[&str], work: impl Future<Output = Result<T>>) -> Result<T> {
        let name = Path::new(program).file_name().unwrap_or_default().display();
        let path = self.lab()?.state.join(format!("log/{}-{name}.log", self.namespace));
        let log = File::create(&path)?;
        let mut child = Command::new(program)
            .args(args)
            .env("GOMAXPROCS", "1")
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("starting {program}"))?;
        tokio::select! {
            outcome = work => outcome.with_context(|| format!("beside {name}, whose log is {}", path.display())),
            status = child.wait() => {
                let log = fs::read_to_string(&path)?;
                bail!("{name} ended with {}: {}", status?, log.trim_end().lines().last().unwrap_or_default())
            }
        }
    }
}
