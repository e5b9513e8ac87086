//! The history of the keys as a whole: compacting it, and hashing it.

use std::time::Duration;

use anyhow::{Context, Result};
use etcd_client::{CompactionOptions, GetOptions};

use crate::connection::{CHANGE_DEADLINE, Connection, says};

/// Both calls go through the whole database.
const SCAN_DEADLINE: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyHash {
    pub member_id: u64,
    /// The hash covers the history from this revision on.
    pub compacted: i64,
    pub hash: u32,
}

impl Connection {
    /// The member's own revision, once it has applied all that was committed before this call.
    pub async fn revision(&self) -> Result<i64> {
        let (mut keys, options) = (self.client.kv_client(), GetOptions::new().with_count_only());
        let reply = self.call("reading the revision", CHANGE_DEADLINE, keys.get("health", Some(options))).await?;
        Ok(reply.header().context("a reply with no header")?.revision())
    }

    /// Compacts every member, and returns once this one has freed the pages and committed that. It waits and commits
    /// for a revision that is compacted already, too.
    pub async fn compact(&self, revision: i64) -> Result<()> {
        let (mut keys, options) = (self.client.kv_client(), CompactionOptions::new().with_physical());
        match self.call("compacting", SCAN_DEADLINE, keys.compact(revision, Some(options))).await {
            Err(error) if says(&error, "has been compacted") => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// `None` if the member has applied all that was committed, and still lacks that revision.
    pub async fn hash_at(&self, revision: i64) -> Result<Option<KeyHash>> {
        let own = self.revision().await?;
        if own < revision {
            return Ok(None);
        }
        // Asked for the revision of a compaction, as an idle cluster's is, etcd repeats the hash that it took back then.
        // Asked for its latest, it reads the data.
        if own == revision {
            let (reached, hash) = self.hash(0).await?;
            if reached == revision {
                return Ok(Some(hash));
            }
        }
        Ok(Some(self.hash(revision).await?.1))
    }

    /// With the member's latest revision.
    async fn hash(&self, revision: i64) -> Result<(i64, KeyHash)> {
        let reply = self.call("hashing", SCAN_DEADLINE, self.client.maintenance_client().hash_kv(revision)).await?;
        let header = reply.header().context("a hash with no header")?;
        let hash = KeyHash { member_id: header.member_id(), compacted: reply.compact_version(), hash: reply.hash() };
        Ok((header.revision(), hash))
    }
}
