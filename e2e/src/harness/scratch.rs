//! Folders for the files that programs are given.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};

use super::Ctx;

/// A folder in the lab's state, which is removed when this is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new(ctx: &Ctx) -> Result<Self> {
        let folder = ctx.lab()?.state.join(format!("{}-{:016x}", ctx.namespace, fastrand::u64(..)));
        fs::create_dir(&folder).with_context(|| format!("making {}", folder.display()))?;
        Ok(Self(folder))
    }

    /// A file's path, as a program's argument.
    pub fn path(&self, file: &str) -> String {
        self.0.join(file).display().to_string()
    }

    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.path(file)).with_context(|| format!("reading {file}"))
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path(file), content).with_context(|| format!("writing {file}"))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What is left goes with the lab.
        fs::remove_dir_all(&self.0).ok();
    }
}
