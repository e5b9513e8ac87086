//! Files on a mounted volume. A draft is a hidden file that is renamed once it is on the disk.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    path::{Component, Path, PathBuf},
    time::Duration,
};

use api::Reason;
use jiff::Timestamp;

use crate::{
    Error, Result,
    backend::{Backend, Draft, Entry},
};

pub(crate) const DRAFT_SUFFIX: &str = ".etcd-operator-partial";
/// A writer touches its draft all the time, so one this old belongs to a Job that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);
/// Pages that are not on the disk yet count against the container's memory.
const SYNC_EVERY: usize = 8 << 20;

pub struct Volume(pub PathBuf);

impl Volume {
    fn path(&self, key: &str) -> Result<PathBuf> {
        let relative = Path::new(key.trim_start_matches('/'));
        if relative.components().any(|part| part == Component::ParentDir) {
            return Err(Error::new(Reason::SnapshotNotFound, "give the path from the volume's root, with no .. in it"));
        }
        Ok(self.0.join(relative))
    }

    fn walk(&self, folder: &Path, found: &mut Vec<Entry>) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            // Retention may be at work, and lost+found is closed to us.
            let Ok(about) = fs::symlink_metadata(&path) else { continue };
            if about.is_dir() {
                match self.walk(&path, found) {
                    Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {}
                    other => other?,
                }
            } else if let Some(key) = path.strip_prefix(&self.0).ok().and_then(Path::to_str) {
                let modified = Timestamp::try_from(about.modified()?).unwrap_or_default();
                found.push(Entry { key: key.into(), size: about.len(), modified });
            }
        }
        Ok(())
    }
}

fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let idle = entry.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
        if entry.file_name().to_string_lossy().ends_with(DRAFT_SUFFIX) && idle > Some(ABANDONED_AFTER) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

impl Backend for Volume {
    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let mut found = Vec::new();
        match self.walk(&self.path(folder)?, &mut found) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::of_file(error)),
            _ => Ok(found),
        }
    }

    fn read(&self, key: &str) -> Result<(Box<dyn Read + '_>, u64)> {
        let file = File::open(self.path(key)?).map_err(Error::of_file)?;
        let size = file.metadata().map_err(Error::of_file)?.len();
        Ok((Box::new(Reading(file)), size))
    }

    fn create(&self, key: &str) -> Result<Box<dyn Draft + '_>> {
        let path = self.path(key)?;
        let folder = path.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder).map_err(Error::of_file)?;
        remove_abandoned_drafts(folder);
        let draft = folder.join(format!(".{}{DRAFT_SUFFIX}", path.file_name().unwrap_or_default().display()));
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
        let file = options.write(true).create(true).truncate(true).open(&draft).map_err(Error::of_file)?;
        Ok(Box::new(Hidden { root: &self.0, file, draft, path, unsynced: 0 }))
    }

    fn delete(&self, key: &str) -> Result {
        match fs::remove_file(self.path(key)?) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::of_file(error)),
            _ => Ok(()),
        }
    }
}

/// Names its failures, so that they are not taken for a corrupt file's.
struct Reading(File);

impl Read for Reading {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).map_err(Error::of_file)?)
    }
}

struct Hidden<'a> {
    root: &'a Path,
    file: File,
    draft: PathBuf,
    path: PathBuf,
    unsynced: usize,
}

impl Write for Hidden<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= SYNC_EVERY {
            self.file.sync_data()?;
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Hidden<'_> {
    fn commit(self: Box<Self>) -> Result {
        let mut folders = self.path.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root));
        (self.file.sync_all())
            .and_then(|()| fs::rename(&self.draft, &self.path))
            .and_then(|()| folders.try_for_each(|folder| File::open(folder)?.sync_all()))
            .map_err(Error::of_file)
    }
}

impl Drop for Hidden<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.draft);
    }
}
