//! Damage to a member's data directory. etcd notices only at a start, so most of these end by killing it.

use std::fs::{self, File, OpenOptions};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::target::entries;
use super::{Fault, Target, wal};

const PAGE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// One byte of a record in the log is changed, so its checksum fails.
    Wal,
    /// Both meta pages of the database are overwritten.
    Database,
    /// The database is cut off after its meta pages.
    TruncatedDatabase,
    /// The data directory is empty.
    Emptied,
}

impl Target {
    /// Damages the data under a stopped etcd, which so cannot write over the damage, and then kills it.
    pub async fn damage(&self, damage: Damage) -> Result<()> {
        let _stopped = self.freeze().await?;
        let member = self.member_dir()?;
        let done = match damage {
            Damage::Wal => byte_of_a_record(&member).and_then(|(segment, at)| flip(&segment, at)),
            Damage::Database => {
                writable(&member.join("snap/db")).and_then(|database| Ok(database.write_all_at(&[0xa5; 2 * PAGE], 0)?))
            }
            Damage::TruncatedDatabase => {
                writable(&member.join("snap/db")).and_then(|database| Ok(database.set_len(2 * PAGE as u64)?))
            }
            Damage::Emptied => fs::remove_dir_all(&member).map_err(Into::into),
        };
        done.with_context(|| format!("causing {damage:?} in {self}"))?;
        self.kill().await
    }

    /// [`Damage::Wal`], which is repaired when the fault ends.
    pub async fn damage_wal_for_now(&self) -> Result<Fault> {
        let _stopped = self.freeze().await?;
        let (segment, at) = byte_of_a_record(&self.member_dir()?)?;
        flip(&segment, at)?;
        let repair = move || if segment.exists() { flip(&segment, at) } else { Ok(()) };
        let fault = Fault::new(format!("the damage to the log of {self}"), repair);
        self.kill().await?;
        Ok(fault)
    }

    /// Changes the first byte of each copy of `value` in the database file. etcd runs on, and serves what it finds there.
    pub async fn alter_stored(&self, value: &[u8], first: u8) -> Result<()> {
        let _stopped = self.freeze().await?;
        let path = self.member_dir()?.join("snap/db");
        let (database, bytes) = (writable(&path)?, fs::read(&path)?);
        for (at, _) in bytes.windows(value.len()).enumerate().filter(|(_, found)| *found == value) {
            database.write_all_at(&[first], at as u64)?;
        }
        Ok(())
    }

    /// Puts a copy of `donor`'s data in the place of this member's, and kills etcd.
    pub async fn take_data_of(&self, donor: &Target) -> Result<()> {
        let _stopped = (self.freeze().await?, donor.freeze().await?);
        let (from, to) = (donor.member_dir()?, self.member_dir()?);
        tokio::task::spawn_blocking(move || {
            fs::remove_dir_all(&to)?;
            copy(&from, &to)
        })
        .await?
        .with_context(|| format!("copying the data of {donor} to {self}"))?;
        self.kill().await
    }

    /// Whether there is a log, which alone makes etcd take itself for a member.
    pub fn has_wal(&self) -> Result<bool> {
        Ok(self.member_dir()?.join("wal").exists())
    }

    pub(super) fn member_dir(&self) -> Result<PathBuf> {
        Ok(self.volume()?.join("data/member"))
    }
}

fn writable(path: &Path) -> Result<File> {
    OpenOptions::new().read(true).write(true).open(path).with_context(|| format!("opening {}", path.display()))
}

/// In the newest segment, which every start reads, and not in its last record, which etcd would take for a torn write.
fn byte_of_a_record(member: &Path) -> Result<(PathBuf, u64)> {
    let segments = entries(&member.join("wal"))?;
    let newest = segments.iter().rfind(|path| path.extension().is_some_and(|it| it == "wal")).context("no log")?;
    let mut head = Vec::new();
    File::open(newest)?.take(4 << 20).read_to_end(&mut head)?;
    let records = wal::records(&head);
    // The first record holds only the checksum to start from.
    let inner = records.get(1..records.len().saturating_sub(1)).unwrap_or_default();
    let last_byte = inner.get(inner.len() / 2).context("the log has too few records")?.end - 1;
    Ok((newest.clone(), last_byte as u64))
}

fn flip(path: &Path, at: u64) -> Result<()> {
    let (file, mut byte) = (writable(path)?, [0]);
    file.read_exact_at(&mut byte, at)?;
    Ok(file.write_all_at(&[byte[0] ^ 1], at)?)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let metadata = fs::metadata(from)?;
    if metadata.is_dir() {
        fs::create_dir(to)?;
        // A `.tmp` file is 64 MB of zeros, kept ready for the next segment.
        for path in entries(from)?.iter().filter(|path| path.extension().is_none_or(|it| it != "tmp")) {
            copy(path, &to.join(path.strip_prefix(from)?))?;
        }
    } else {
        fs::copy(from, to)?;
    }
    fs::set_permissions(to, metadata.permissions())?;
    Ok(chown(to, Some(metadata.uid()), Some(metadata.gid()))?)
}
