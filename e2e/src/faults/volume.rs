//! Faults of a member's volume that leave its data whole.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, bail};

use super::{Fault, Target};

/// A volume that takes more than this has no size of its own, and filling it would fill the machine's disk.
const LARGEST_VOLUME: u64 = 512 << 20;

impl Target {
    /// Takes all free space of a Memory volume, or of one of class `sized`. etcd fails when its database next grows.
    pub async fn fill_volume(&self) -> Result<Fault> {
        let path = self.volume()?.join("ballast");
        let mut ballast = File::create(&path).with_context(|| format!("filling the volume of {self}"))?;
        let fault = Fault::new(format!("the ballast of {self}"), move || unless_gone(fs::remove_file(path)));
        let zeros = move || io::copy(&mut io::repeat(0).take(LARGEST_VOLUME), &mut ballast);
        match tokio::task::spawn_blocking(zeros).await? {
            Err(error) if error.kind() == ErrorKind::StorageFull => Ok(fault),
            Err(error) => Err(error).with_context(|| format!("filling the volume of {self}")),
            Ok(_) => bail!("the volume of {self} is too large to fill"),
        }
    }

    /// Takes away every permission on the database, and kills etcd.
    pub async fn deny_access(&self) -> Result<Fault> {
        let path = self.member_dir()?.join("snap/db");
        let before = fs::metadata(&path).with_context(|| format!("finding the database of {self}"))?.permissions();
        fs::set_permissions(&path, Permissions::from_mode(0o000))?;
        let restore = move || unless_gone(fs::set_permissions(path, before));
        let fault = Fault::new(format!("the wrong permissions of {self}"), restore);
        self.kill().await?;
        Ok(fault)
    }

    /// Kills etcd, and keeps its next start inside the call that opens the database, by holding the file's lock.
    /// etcd spends its time in that same call when the database is large, and logs the same warning for both.
    pub async fn stall_loading(&self) -> Result<Fault> {
        let database = File::open(self.member_dir()?.join("snap/db"))?;
        self.kill().await?;
        let database = tokio::task::spawn_blocking(move || database.lock().map(|()| database)).await??;
        Ok(Fault::new(format!("the lock on the database of {self}"), move || Ok(database.unlock()?)))
    }
}

pub(super) fn unless_gone(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
