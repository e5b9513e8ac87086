//! Whole files, through a folder and through a bucket in memory.

use std::{
    io::{self, Read},
    path::PathBuf,
};

use age::secrecy::ExposeSecret;
use api::{Compression, Encryption, Location, Reason, SnapshotOptions};
use jiff::Timestamp;

use crate::{
    Encoding, Manifest, Result, Store,
    backend::{Backend, Draft, Entry},
    bucket::Bucket,
    checksum::{MAGIC, MAGIC_AT},
    decode,
};

struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

fn in_memory() -> Bucket {
    Bucket::new(Box::new(object_store::memory::InMemory::new())).unwrap()
}

fn on_both(test: impl Fn(&Store)) {
    let scratch = Scratch(std::env::temp_dir().join(format!("etcd-store-{}", fastrand::u64(..))));
    test(&Store::in_folder(scratch.0.clone()));
    test(&Store(Box::new(in_memory())));
}

fn snapshot(pages: usize) -> Vec<u8> {
    let mut page = [0; 4096];
    fastrand::Rng::with_seed(pages as u64).fill(&mut page[..2000]);
    let mut file = page.repeat(pages);
    file[MAGIC_AT..][..MAGIC.len()].copy_from_slice(&MAGIC);
    file.extend(ring::digest::digest(&ring::digest::SHA256, &file).as_ref());
    file
}

/// Each encoding, and the identity file that opens it.
fn encodings() -> (Vec<Encoding>, String) {
    let identity = age::pq::Identity::generate();
    let encryption = Encryption { recipients: vec![identity.to_public().to_string()] };
    let all = [Compression::None, Compression::Zstd].into_iter().flat_map(|compression| {
        [None, Some(encryption.clone())].map(|encryption| {
            Encoding::of(&SnapshotOptions { compression, encryption, ..SnapshotOptions::new(Location::default()) })
        })
    });
    (all.map(Result::unwrap).collect(), format!("# created: today\n{}\n", identity.to_string().expose_secret()))
}

fn encoded(encoding: &Encoding, snapshot: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    encoding.encode(&mut &*snapshot, &mut file).unwrap();
    file
}

fn put(store: &Store, key: &str, content: &[u8]) {
    let mut draft = store.0.create(key).unwrap();
    draft.write_all(content).unwrap();
    draft.commit().unwrap();
}

fn content(store: &Store, key: &str) -> Vec<u8> {
    let mut content = Vec::new();
    store.read(key).unwrap().0.read_to_end(&mut content).unwrap();
    content
}

fn back_up(store: &Store, key: &str, second: i64) {
    let written = store.write(key, &mut &*snapshot(2), &Encoding::default(), &mut |_, _| Ok(())).unwrap();
    let taken_at = Timestamp::from_second(second).unwrap();
    store.record(&Manifest { key: key.into(), size_bytes: written.size, taken_at, ..Manifest::default() }).unwrap();
}

fn keys(store: &Store) -> Vec<String> {
    let mut keys: Vec<_> = store.0.list("").unwrap().into_iter().map(|entry| entry.key).collect();
    keys.sort();
    keys
}

#[test]
fn what_is_written_is_read_back_in_every_encoding() {
    let ((encodings, identity), snapshot) = (encodings(), snapshot(40));
    on_both(|store| {
        for encoding in &encodings {
            let key = format!("a/b/file{}", encoding.extension());
            let written = store.write(&key, &mut &*snapshot, encoding, &mut |_, _| Ok(())).unwrap();
            let (file, size) = store.read(&key).unwrap();
            let mut plain = Vec::new();
            assert_eq!(decode(file, Some(&identity), &mut plain), Ok(snapshot.len() as u64), "{key}");
            assert!(plain == snapshot && size == written.size, "{key}");
            assert_eq!(size < 10_000, key.contains(".zst"), "{key}");
        }
    });
}

#[test]
fn a_file_of_several_parts_arrives_whole_and_a_broken_stream_leaves_nothing() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::ConnectionReset.into())
        }
    }
    let snapshot = snapshot(4500);
    on_both(|store| {
        let write = |from: &mut dyn Read| store.write("a/file.db", from, &Encoding::default(), &mut |_, _| Ok(()));
        assert_eq!(write(&mut snapshot[..9 << 20].chain(Broken)).unwrap_err().reason, Reason::NoSnapshotSource);
        assert_eq!(write(&mut &snapshot[..(9 << 20) + 32]).unwrap_err().reason, Reason::SnapshotCorrupt);
        let mut stop = |_, _| Err(crate::Error::new(Reason::JobFailed, "told to stop"));
        assert!(store.write("a/file.db", &mut &*snapshot, &Encoding::default(), &mut stop).is_err());
        assert_eq!(keys(store), [""; 0]);
        write(&mut &*snapshot).unwrap();
        assert!(content(store, "a/file.db") == snapshot);
    });
}

#[test]
fn a_file_that_reads_back_differently_is_deleted() {
    struct Forgetful(Bucket);
    impl Backend for Forgetful {
        fn list(&self, folder: &str) -> Result<Vec<Entry>> {
            self.0.list(folder)
        }
        fn read(&self, key: &str) -> Result<(Box<dyn Read + '_>, u64)> {
            self.0.read(key).map(|(_, size)| (Box::new(io::repeat(0).take(size)) as _, size))
        }
        fn create(&self, key: &str) -> Result<Box<dyn Draft + '_>> {
            self.0.create(key)
        }
        fn delete(&self, key: &str) -> Result {
            self.0.delete(key)
        }
    }
    let store = Store(Box::new(Forgetful(in_memory())));
    let written = store.write("file.db", &mut &*snapshot(2), &Encoding::default(), &mut |_, _| Ok(()));
    assert_eq!(written.unwrap_err().reason, Reason::SnapshotCorrupt);
    assert_eq!(keys(&store), [""; 0]);
}

#[test]
fn no_cut_or_changed_file_passes_for_a_snapshot() {
    let ((encodings, identity), snapshot) = (encodings(), snapshot(2));
    let mut rng = fastrand::Rng::with_seed(1);
    for encoding in &encodings {
        let file = encoded(encoding, &snapshot);
        for round in 0..40 {
            let (mut damaged, at) = (file.clone(), if round == 0 { 0 } else { rng.usize(..file.len()) });
            if round % 2 == 0 {
                damaged.truncate(at);
            } else {
                damaged[at] ^= 1 << rng.u8(..8);
            }
            let mut plain = Vec::new();
            match decode(&*damaged, Some(&identity), &mut plain) {
                // Some bits of a zstd header change nothing.
                Ok(_) => assert!(plain == snapshot && encoding.extension() == ".db.zst" && round % 2 == 1),
                Err(error) => assert!(matches!(error.reason, Reason::SnapshotCorrupt | Reason::CannotDecrypt)),
            }
        }
    }
    let db_file = decode(&snapshot[..8192], None, &mut io::sink()).unwrap_err();
    assert!(db_file.message.contains("no checksum"), "{db_file}");
}

#[test]
fn an_encrypted_file_opens_only_with_its_identity() {
    let file = encoded(&encodings().0[1], &snapshot(2));
    for (identity, why) in [(None, "no identity"), (Some("junk"), "age-keygen"), (Some(&*encodings().1), "recipients")]
    {
        let error = decode(&*file, identity, &mut io::sink()).unwrap_err();
        assert!(error.reason == Reason::CannotDecrypt && error.message.contains(why), "{error}");
    }
}

#[test]
fn only_a_whole_file_with_its_manifest_is_a_backup_and_a_copy_is_not_ours() {
    on_both(|store| {
        for (key, second) in [("a/new.db", 9), ("a/old.db", 1), ("a/cut.db", 2), ("a/gone.db", 3), ("ab/other.db", 4)] {
            back_up(store, key, second);
        }
        put(store, "a/cut.db", b"cut");
        store.0.delete("a/gone.db").unwrap();
        put(store, "a/theirs.db", &snapshot(2));
        put(store, "a/theirs.db.manifest.json", b"{}");
        put(store, "a/saved.db", &content(store, "a/old.db"));
        put(store, "a/saved.db.manifest.json", &content(store, "a/old.db.manifest.json"));

        let backups = store.backups("a").unwrap();
        let found: Vec<_> = backups.iter().map(|backup| (backup.key.as_str(), backup.original)).collect();
        assert_eq!(found, [("a/old.db", true), ("a/saved.db", false), ("a/new.db", true)]);
        assert_eq!(store.backups("nowhere"), Ok(Vec::new()));
    });
}

#[test]
fn a_second_attempt_adopts_a_finished_backup_and_clears_away_an_unfinished_one() {
    on_both(|store| {
        back_up(store, "a/done-1.db", 1);
        put(store, "a/unverified-1.db", b"");
        std::mem::forget(store.0.create("a/unverified-2.db").unwrap());
        assert_eq!(store.resume("a", "done-").unwrap().unwrap().key, "a/done-1.db");
        assert_eq!(store.resume("a", "unverified-"), Ok(None));
        assert_eq!(keys(store), ["a/done-1.db", "a/done-1.db.manifest.json"]);
    });
}

#[test]
fn a_missing_file_and_a_path_out_of_the_volume_are_not_found() {
    on_both(|store| {
        for key in ["missing.db", "../outside.db"] {
            assert_eq!(store.read(key).err().map(|error| error.reason), Some(Reason::SnapshotNotFound), "{key}");
        }
    });
}
