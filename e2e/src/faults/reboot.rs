//! What a reboot of its node does to one Memory member, without disturbing the node's other Pods.

use std::fs;

use anyhow::Result;

use super::{Target, target::entries};

impl Target {
    /// Empties the volume and kills the sandbox, so that the kubelet begins again with the init containers.
    pub async fn reboot(&self) -> Result<()> {
        let _stopped = self.freeze().await?;
        entries(&self.volume()?)?.iter().try_for_each(fs::remove_dir_all)?;
        self.processes().try_for_each(|(pid, _)| self.signal(pid, "KILL"))
    }

    /// Whether the data volume holds a log or a database, wherever.
    pub fn holds_data(&self) -> Result<bool> {
        Ok(self.has_wal()? || self.volume()?.join("restore").exists())
    }
}
