//! What a bucket and a volume have in common.

use std::io::{Read, Write};

use jiff::Timestamp;

use crate::Result;

pub struct Entry {
    pub key: String,
    pub size: u64,
    pub modified: Timestamp,
}

pub trait Backend {
    /// Every file in `folder`, at any depth. A folder that does not exist is empty.
    fn list(&self, folder: &str) -> Result<Vec<Entry>>;
    /// The content, and its size.
    fn read(&self, key: &str) -> Result<(Box<dyn Read + '_>, u64)>;
    fn create(&self, key: &str) -> Result<Box<dyn Draft + '_>>;
    /// Succeeds if there is no such file.
    fn delete(&self, key: &str) -> Result;
}

/// A file that nobody can see yet. Dropping it leaves nothing, and neither does a crash under its key.
pub trait Draft: Write {
    fn commit(self: Box<Self>) -> Result;
}
