//! The manifests, which say what the storage holds without the help of any Kubernetes.

use std::{collections::BTreeMap, io::Read};

use api::Reason;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Store, backend::Entry, volume::DRAFT_SUFFIX};

const SUFFIX: &str = ".manifest.json";
const MOST_MANIFEST: u64 = 64 << 10;

/// What is known of one file. Later versions may add fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// Where the file was written. A copy is somewhere else.
    pub key: String,
    pub namespace: String,
    pub cluster: String,
    /// The EtcdSnapshot.
    pub name: String,
    #[serde(rename = "scheduleUID")]
    pub schedule_uid: Option<String>,
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    pub member: String,
    pub etcd_version: String,
    pub revision: i64,
    pub taken_at: Timestamp,
    pub duration_millis: u64,
    pub size_bytes: u64,
    pub sha256: String,
}

/// A file of the size that its manifest gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backup {
    pub key: String,
    pub manifest: Manifest,
    /// The file is where the operator wrote it, and nobody has written to it since.
    pub original: bool,
}

impl Store {
    /// Makes a backup of a file that [`Self::write`] has verified, or else deletes the file.
    pub fn record(&self, manifest: &Manifest) -> Result {
        let recorded = self.0.create(&format!("{}{SUFFIX}", manifest.key)).and_then(|mut draft| {
            serde_json::to_writer_pretty(&mut draft, manifest).map_err(|error| Error::of_file(error.into()))?;
            draft.commit()
        });
        recorded.inspect_err(|_| drop(self.delete(&manifest.key)))
    }

    /// The backups in `folder`, at any depth, oldest first.
    pub fn backups(&self, folder: &str) -> Result<Vec<Backup>> {
        self.backups_among(&self.0.list(folder)?)
    }

    /// The backup that an earlier attempt made of a file whose name has `stem` in it. If there is none, whatever those
    /// attempts left is deleted.
    pub fn resume(&self, folder: &str, stem: &str) -> Result<Option<Backup>> {
        let (file, draft) = (format!("{folder}/{stem}"), format!("{folder}/.{stem}"));
        let mut entries = self.0.list(folder)?;
        entries.retain(|it| it.key.starts_with(&file) || it.key.starts_with(&draft) && it.key.ends_with(DRAFT_SUFFIX));
        let backup = self.backups_among(&entries)?.pop();
        if backup.is_none() {
            entries.iter().try_for_each(|entry| self.0.delete(&entry.key))?;
        }
        Ok(backup)
    }

    /// The file goes first: a manifest that a crash leaves behind is small, and is no backup.
    pub fn delete(&self, key: &str) -> Result {
        self.0.delete(key)?;
        self.0.delete(&format!("{key}{SUFFIX}"))
    }

    fn backups_among(&self, entries: &[Entry]) -> Result<Vec<Backup>> {
        let by_key: BTreeMap<_, _> = entries.iter().map(|entry| (entry.key.as_str(), entry)).collect();
        let mut backups = Vec::new();
        for entry in entries.iter().filter(|entry| entry.size <= MOST_MANIFEST) {
            let Some(file) = entry.key.strip_suffix(SUFFIX).and_then(|key| by_key.get(key)) else { continue };
            let Some(manifest) = self.manifest(&entry.key)?.filter(|it| it.size_bytes == file.size) else { continue };
            let original = manifest.key == file.key && file.modified <= entry.modified;
            backups.push(Backup { key: file.key.clone(), manifest, original });
        }
        backups.sort_by(|a, b| (a.manifest.taken_at, &a.key).cmp(&(b.manifest.taken_at, &b.key)));
        Ok(backups)
    }

    /// None if it is someone else's JSON, or has just been deleted.
    fn manifest(&self, key: &str) -> Result<Option<Manifest>> {
        let mut text = Vec::new();
        match self.0.read(key) {
            Ok((file, _)) => file.take(MOST_MANIFEST).read_to_end(&mut text).map_err(Error::of_file)?,
            Err(error) if error.reason == Reason::SnapshotNotFound => return Ok(None),
            Err(error) => return Err(error),
        };
        Ok(serde_json::from_slice(&text).ok())
    }
}
