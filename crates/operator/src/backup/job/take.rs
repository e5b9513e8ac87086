//! One attempt: write the file, verify it, record it, and only then let retention delete older ones.

use std::time::{Duration, Instant};

use api::{Retention, SnapshotProgress, SnapshotStage};
use jiff::Timestamp;
use store::{Encoding, Manifest, Result, Store, Variables};
use tokio::runtime::Runtime;

use super::{Order, Stop, Stored, stream::Stream};
use crate::conditions;

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub(super) fn take(order: &Order, variables: &Variables, runtime: &Runtime, stop: &Stop) -> Result<Stored> {
    let (options, began) = (&order.options, Instant::now());
    let folder = options.folder(&order.namespace, &order.cluster);
    let write = |store: &Store| {
        let encoding = Encoding::of(options)?;
        // An earlier attempt may still run, on a node that is cut off, and must not write over this one.
        let key = format!("{folder}/{}{:04x}{}", order.stem, fastrand::u16(..), encoding.extension());
        let taken_at = conditions::time(Timestamp::now()).0;
        let (mut stream, status) =
            Stream::open(order, variables, runtime, stop.clone(), printer(SnapshotStage::Writing))?;
        let mut print = printer(SnapshotStage::Verifying);
        let written =
            store.write(&key, &mut stream, &encoding, &mut |done, total| stop.check().map(|()| print(done, total)))?;
        let manifest = Manifest {
            key,
            namespace: order.namespace.clone(),
            cluster: order.cluster.clone(),
            name: order.name.clone(),
            schedule_uid: order.schedule_uid.clone(),
            cluster_id: order.source.cluster_id.to_string(),
            member: order.source.member.clone(),
            etcd_version: status.version,
            revision: status.revision,
            taken_at,
            duration_millis: began.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            size_bytes: written.size,
            sha256: written.sha256,
        };
        store.record(&manifest).map(|()| manifest)
    };
    let stored = Store::connect(&options.location, variables).and_then(|store| {
        let manifest = match store.resume(&folder, &order.stem)? {
            Some(backup) => backup.manifest,
            None => write(&store)?,
        };
        let pruned = order.retention.map_or(Ok(None), |retention| prune(&store, &folder, &manifest, retention));
        Ok(Stored { manifest, pruned })
    });
    stored.map_err(|error| error.about(options.location.url(&folder)))
}

/// The operator reads the last line of the log.
fn printer(stage: SnapshotStage) -> impl FnMut(u64, u64) {
    let mut printed: Option<Instant> = None;
    move |done, total| {
        if printed.is_none_or(|at| at.elapsed() >= PROGRESS_EVERY) {
            let [done_bytes, total_bytes] = [done, total].map(|bytes| bytes.try_into().unwrap_or(i64::MAX));
            println!("{}", serde_json::json!(SnapshotProgress { stage, done_bytes, total_bytes }));
            printed = Some(Instant::now());
        }
    }
}

/// Deletes only what the schedule of `newest` wrote itself. Another of the same name, here or in another Kubernetes, has
/// another UID.
fn prune(store: &Store, folder: &str, newest: &Manifest, retention: Retention) -> Result<Option<Timestamp>> {
    if newest.schedule_uid.is_none() || retention == Retention::default() {
        return Ok(None);
    }
    let mut own = store.backups(folder)?;
    own.retain(|backup| backup.original && backup.manifest.schedule_uid == newest.schedule_uid);
    if !own.iter().any(|backup| backup.key == newest.key) {
        return Ok(None);
    }
    let taken: Vec<_> = own.iter().map(|backup| backup.manifest.taken_at).collect();
    let cutoff = plan::backup::cutoff(retention, newest.taken_at, &taken);
    own.iter().filter(|it| Some(it.manifest.taken_at) < cutoff).try_for_each(|backup| store.delete(&backup.key))?;
    Ok(cutoff)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retention_deletes_only_whole_backups_that_its_own_schedule_wrote() {
        let root = std::env::temp_dir().join(format!("etcd-retention-{}", fastrand::u64(..)));
        std::fs::create_dir_all(root.join("a")).unwrap();
        let store = Store::in_folder(root.clone());
        let back_up = |name: &str, second, schedule: Option<&str>| {
            let (key, taken_at) = (format!("a/{name}"), Timestamp::from_second(second).unwrap());
            std::fs::write(root.join(&key), "data").unwrap();
            let schedule_uid = schedule.map(Into::into);
            let manifest = Manifest { key, taken_at, schedule_uid, size_bytes: 4, ..Manifest::default() };
            store.record(&manifest).unwrap();
            manifest
        };
        let left = || Vec::from_iter(store.backups("a").unwrap().into_iter().map(|backup| backup.key));
        back_up("by-hand", 1, None);
        back_up("namesake", 2, Some("other"));
        back_up("expired", 3, Some("own"));
        for suffix in ["", ".manifest.json"] {
            std::fs::copy(root.join(format!("a/expired{suffix}")), root.join(format!("a/saved{suffix}"))).unwrap();
        }
        back_up("kept", 4, Some("own"));
        back_up("overwritten", 5, Some("own"));
        std::fs::write(root.join("a/overwritten"), "someone else's").unwrap();
        let (newest, two) = (back_up("newest", 6, Some("own")), Retention { count: Some(2), max_age: None });

        let vanished = Manifest { key: "a/vanished".into(), ..newest.clone() };
        assert_eq!((prune(&store, "a", &vanished, two), left().len()), (Ok(None), 6));
        assert_eq!(prune(&store, "a", &newest, two), Ok(Timestamp::from_second(4).ok()));
        assert_eq!(left(), ["a/by-hand", "a/namesake", "a/saved", "a/kept", "a/newest"]);
        assert!(root.join("a/overwritten").exists());
        std::fs::remove_dir_all(root).unwrap();
    }
}
