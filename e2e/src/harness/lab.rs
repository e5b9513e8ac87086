//! The lab, for scenarios that need more than the Kubernetes API.

use std::{env, fs::File, path::PathBuf};

use anyhow::{Context, Result, ensure};

use super::run;

/// The lab that this process runs in.
#[derive(Clone)]
pub struct Lab {
    script: PathBuf,
    home: PathBuf,
    /// The folder that holds the lab's volumes and logs.
    pub state: PathBuf,
}

impl Lab {
    /// The lab, if this process was started by `lab exec`.
    pub fn from_env() -> Option<Self> {
        let path = |variable| env::var_os(variable).map(PathBuf::from);
        let lab = Self { script: path("LAB")?, home: path("LAB_HOME")?, state: path("LAB_STATE")? };
        (env::var_os("KUBECONFIG")? == lab.state.join("kubeconfig")).then_some(lab)
    }

    /// Runs a verb of the lab script, such as `["node", "off", "node-1"]`.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        run(&self.script, args, "").await
    }

    /// The folder of a tool that `lab up` does not install.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let folder = self.home.join("tools").join(name);
        ensure!(folder.join(".pin").exists(), "this needs {name}: run `e2e/lab/lab install {name}` outside the lab");
        Ok(folder)
    }

    /// Takes the lab, alone or beside other scenarios of any process, until the file is dropped.
    pub(super) async fn lock(&self, alone: bool) -> Result<File> {
        let open = |name| File::create(self.state.join(name)).with_context(|| format!("opening the lab's {name}"));
        let (queue, lock) = (open("e2e-queue.lock")?, open("e2e.lock")?);
        let take = move || {
            // File locks are not fair: without the queue, overlapping sharers would keep out one that needs it alone.
            queue.lock()?;
            if alone { lock.lock() } else { lock.lock_shared() }.map(|()| lock)
        };
        tokio::task::spawn_blocking(take).await?.context("locking the lab")
    }
}
