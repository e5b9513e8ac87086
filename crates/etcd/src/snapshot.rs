//! A member's database, as the stream that `etcdctl snapshot save` writes to a file.

use std::time::Duration;

use anyhow::Result;
use etcd_client::SnapshotStreaming;

use crate::Connection;

/// The whole may take any time, as long as it keeps moving.
const STALL_DEADLINE: Duration = Duration::from_secs(30);

pub struct SnapshotStream {
    connection: Connection,
    chunks: SnapshotStreaming,
    received: u64,
    remaining: u64,
}

impl Connection {
    /// Needs no quorum, unless it takes a login. The member sends no faster than the stream is read.
    pub async fn snapshot(&self) -> Result<SnapshotStream> {
        // etcd refuses a stream only in its first message, and a read shows beforehand whether it wants a login.
        if self.login.has_password() {
            let _ = self.members().await;
        }
        let chunks =
            self.call("asking for a snapshot", STALL_DEADLINE, self.client.maintenance_client().snapshot()).await?;
        Ok(SnapshotStream { connection: self.clone(), chunks, received: 0, remaining: 0 })
    }
}

impl SnapshotStream {
    /// The last chunk is the SHA-256 of all before it.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let chunk = self.connection.call("receiving a snapshot", STALL_DEADLINE, self.chunks.message()).await?;
        Ok(chunk.map(|chunk| {
            self.received += chunk.blob().len() as u64;
            self.remaining = chunk.remaining_bytes();
            chunk.blob().to_vec()
        }))
    }

    /// The bytes that have arrived, and the bytes in all.
    pub fn progress(&self) -> (u64, u64) {
        (self.received, self.received.saturating_add(self.remaining))
    }
}
