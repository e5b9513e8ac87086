//! etcd ends a snapshot with the SHA-256 of the database before it.

use std::io::{self, Read, Write};

use api::Reason;
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};

use crate::{Error, Result};

/// What a bbolt database has after the header of its first page.
pub(crate) const MAGIC: [u8; 4] = 0xED0C_DAED_u32.to_le_bytes();
pub(crate) const MAGIC_AT: usize = 16;
const CHUNK: usize = 128 << 10;

/// Copies a plain snapshot, and returns its size if it is whole. A failure to read that names no reason gets `unreadable`.
pub(crate) fn copy_verified(from: &mut dyn Read, to: &mut dyn Write, unreadable: Reason) -> Result<u64> {
    let corrupt = |why| Err(Error::new(Reason::SnapshotCorrupt, why));
    let (mut hash, mut size) = (Context::new(&SHA256), 0);
    // The last bytes read are held back from the hash, since they may be the checksum.
    let mut buffer = Vec::with_capacity(SHA256_OUTPUT_LEN + CHUNK);
    loop {
        let held = buffer.len();
        let read = from.take(CHUNK as u64).read_to_end(&mut buffer).map_err(|it| Error::within(it, unreadable))?;
        if size == 0 && buffer.get(MAGIC_AT..MAGIC_AT + MAGIC.len()) != Some(&MAGIC) {
            return corrupt("this is not an etcd snapshot, whether plain, compressed with zstd or encrypted with age");
        }
        if read == 0 {
            break;
        }
        to.write_all(&buffer[held..]).map_err(Error::of_file)?;
        size += read as u64;
        let database = buffer.len().saturating_sub(SHA256_OUTPUT_LEN);
        hash.update(&buffer[..database]);
        buffer.drain(..database);
    }
    if size % 512 != SHA256_OUTPUT_LEN as u64 {
        return corrupt("the snapshot ends with no checksum: it is cut short, or is a copy of a member's db file");
    }
    if hash.finish().as_ref() != buffer {
        return corrupt("the snapshot does not match the checksum at its end");
    }
    Ok(size)
}

/// Passes bytes on, and keeps their count and SHA-256.
pub(crate) struct Tally<W> {
    pub inner: W,
    pub size: u64,
    hash: Context,
}

impl<W> Tally<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, size: 0, hash: Context::new(&SHA256) }
    }

    pub fn sha256(&self) -> String {
        self.hash.clone().finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl<W: Write> Write for Tally<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hash.update(&bytes[..written]);
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
