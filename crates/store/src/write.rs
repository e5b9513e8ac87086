//! Writing a snapshot so that a failure at any point leaves nothing that looks like a backup.

use std::io::{Read, sink};

use api::Reason;

use crate::{Encoding, Error, Result, Store, checksum::Tally};

/// A file that was read back, and found to be what was sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    pub size: u64,
    pub sha256: String,
}

impl Store {
    /// The file appears only once etcd's checksum has matched, and stays only if it reads back the same. It counts as a
    /// backup after [`Self::record`]. `verifying` is told how many bytes of how many have been read back, and may give up.
    pub fn write(
        &self,
        key: &str,
        snapshot: &mut dyn Read,
        encoding: &Encoding,
        verifying: &mut dyn FnMut(u64, u64) -> Result,
    ) -> Result<Written> {
        let mut draft = Tally::new(self.0.create(key)?);
        encoding.encode(snapshot, &mut draft)?;
        let sent = Written { size: draft.size, sha256: draft.sha256() };
        let stored = draft.inner.commit().and_then(|()| self.read_back(key, verifying));
        let verified = stored.and_then(|stored| {
            let differs = || Error::new(Reason::SnapshotCorrupt, "the storage gave back other bytes than were written");
            (stored == sent).then_some(stored).ok_or_else(differs)
        });
        verified.inspect_err(|_| drop(self.0.delete(key)))
    }

    fn read_back(&self, key: &str, progress: &mut dyn FnMut(u64, u64) -> Result) -> Result<Written> {
        let (mut file, size) = self.0.read(key)?;
        let mut tally = Tally::new(sink());
        while std::io::copy(&mut file.by_ref().take(1 << 20), &mut tally).map_err(Error::of_file)? > 0 {
            progress(tally.size, size)?;
        }
        Ok(Written { size: tally.size, sha256: tally.sha256() })
    }
}
