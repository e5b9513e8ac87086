//! etcd's downgrade protocol.

use anyhow::Result;
use etcd_client::DowngradeOptions;

use crate::{
    Connection,
    connection::{CHANGE_DEADLINE, says},
};

impl Connection {
    async fn downgrade(&self, what: &str, options: DowngradeOptions) -> Result<()> {
        self.call(what, CHANGE_DEADLINE, self.client.maintenance_client().downgrade(options)).await.map(drop)
    }

    /// Lowers the cluster version to 3.`minor`, so that members lower their data.
    pub async fn enable_downgrade(&self, minor: u32) -> Result<()> {
        let version = format!("3.{minor}.0");
        self.downgrade("validating a downgrade", DowngradeOptions::Validate(version.clone())).await?;
        self.downgrade("enabling a downgrade", DowngradeOptions::Enable(version)).await
    }

    pub async fn cancel_downgrade(&self) -> Result<()> {
        match self.downgrade("cancelling a downgrade", DowngradeOptions::Cancel).await {
            Err(error) if says(&error, "no inflight downgrade") => Ok(()),
            outcome => outcome,
        }
    }
}

/// The 6 of `3.6.0`.
pub(crate) fn minor(version: &str) -> Option<u32> {
    version.split('.').nth(1)?.parse().ok()
}
