//! What a change of minor version asks of etcd.

use anyhow::Result;
use etcd_client::{Compare, CompareOp, DowngradeOptions, Txn, TxnOp};
use tokio::task::JoinSet;

use crate::{
    Connection,
    connection::{CHANGE_DEADLINE, says},
};

/// Enough for etcd to sync many entries at once, and few enough for its clients to get their turn.
const WRITERS: u64 = 32;

impl Connection {
    /// Adds at least so many entries to the raft log. Each is a transaction whose condition cannot hold, so no key and
    /// no revision changes.
    pub async fn advance_log(&self, entries: u64) -> Result<()> {
        let mut writers = JoinSet::new();
        for _ in 0..WRITERS {
            let this = self.clone();
            writers.spawn(async move {
                for _ in 0..entries.div_ceil(WRITERS) {
                    let never = [Compare::version("health", CompareOp::Less, 0)];
                    let nothing = Txn::new().when(never).and_then([TxnOp::delete("health", None)]);
                    this.call("advancing the log", CHANGE_DEADLINE, this.client.kv_client().txn(nothing)).await?;
                }
                anyhow::Ok(())
            });
        }
        writers.join_all().await.into_iter().collect()
    }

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
