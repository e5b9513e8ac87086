//! Snapshot files in buckets and on volumes.
//!
//! A file is a standard etcd snapshot, optionally compressed with zstd and then encrypted with age. One that counts as a
//! backup has a [`Manifest`] beside it, written last, so the storage alone says what it holds.
//!
//! Every call blocks, in memory that does not depend on the file's size. From async code, use `spawn_blocking`.

mod backend;
mod bucket;
mod catalogue;
mod checksum;
mod codec;
mod connect;
mod error;
mod pod;
#[cfg(test)]
mod tests;
mod volume;
mod write;

use std::io::{Read, Write};

use api::{Location, StoredSnapshot};

use crate::backend::Backend;
pub use crate::{
    catalogue::{Backup, Manifest},
    codec::{Encoding, decode},
    error::{Error, Result},
    pod::{
        CONTAINER, IDENTITY_KEY, IDENTITY_VARIABLE, PodNeeds, SecretVariable, VOLUME_MOUNT, Variables, secret_variables,
    },
    write::Written,
};

/// One bucket or volume.
pub struct Store(Box<dyn Backend>);

impl Store {
    /// Nothing is dialled until the first call. A volume is expected at [`VOLUME_MOUNT`].
    pub fn connect(location: &Location, variables: &Variables) -> Result<Self> {
        match location.pvc {
            Some(_) => Ok(Self::in_folder(VOLUME_MOUNT.into())),
            None => Ok(Self(Box::new(bucket::Bucket::new(connect::client(location, variables)?)?))),
        }
    }

    pub fn in_folder(root: std::path::PathBuf) -> Self {
        Self(Box::new(volume::Volume(root)))
    }

    /// The file as it is stored, and its size. [`decode`] makes a plain snapshot of it.
    pub fn read(&self, key: &str) -> Result<(Box<dyn Read + '_>, u64)> {
        self.0.read(key)
    }
}

/// Copies the plain snapshot to `out`, in a Pod that has the [`PodNeeds::to_read`] of it, and returns its size.
/// Unless this succeeds, what was written to `out` must be thrown away: the checksum comes last.
pub fn fetch(snapshot: &StoredSnapshot, out: &mut dyn Write) -> Result<u64> {
    let variables = Variables::from_environment();
    let store = Store::connect(&snapshot.location, &variables)?;
    let copied = store.read(&snapshot.key).and_then(|(file, _)| decode(file, variables.get(IDENTITY_VARIABLE), out));
    copied.map_err(|error| error.about(snapshot.location.url(&snapshot.key)))
}
