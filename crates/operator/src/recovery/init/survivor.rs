//! A snapshot of a survivor: from its client port, or from its volume.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    net::IpAddr,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use api::{Reason, names};
use etcd::{Connection, Credentials, SnapshotStream};
use plan::{ClusterId, MemberId};
use sha2::{Digest, Sha256};
use store::Error;

use super::{PASSWORD_VARIABLE, SOURCE_MOUNT};

/// A NetworkPolicy admits a new Pod only after a moment.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(250);

type Ids = (ClusterId, Option<MemberId>);

fn unreadable(error: anyhow::Error) -> Error {
    let own = error.downcast_ref::<io::Error>().and_then(|error| error.get_ref()?.downcast_ref::<Error>());
    let said = format!("{error:#}");
    match own {
        Some(own) => own.clone(),
        None if ["logging in", "user name is empty"].iter().any(|words| said.contains(words)) => Error::new(
            Reason::LoginRefused,
            format_args!("it asks for a login, which takes quorum and root's password; restore a snapshot ({said})"),
        ),
        None => Error::new(Reason::NoSurvivor, said),
    }
}

/// etcdutl checks the SHA-256 with which the stream ends.
pub(super) async fn ask(address: IpAddr, server_name: Option<String>, ids: Ids, out: &mut impl Write) -> store::Result {
    let began = Instant::now();
    let copying = async {
        let mut stream = loop {
            match open(address, server_name.clone(), ids).await {
                Err(_) if began.elapsed() < PATIENCE => tokio::time::sleep(PAUSE).await,
                opened => break opened?,
            }
        };
        while let Some(chunk) = stream.next().await? {
            out.write_all(&chunk)?;
        }
        anyhow::Ok(())
    };
    copying.await.map_err(unreadable)
}

async fn open(address: IpAddr, server_name: Option<String>, (cluster, member): Ids) -> Result<SnapshotStream> {
    // A port that asks for no certificate may have nothing but its CA in the Secret.
    let [ca, certificate, key] =
        ["ca.crt", "tls.crt", "tls.key"].map(|name| fs::read(Path::new(SOURCE_MOUNT).join(name)).unwrap_or_default());
    let credentials = server_name.map(|server_name| Credentials { ca, certificate, key, server_name });
    let etcd = Connection::open((address, names::CLIENT_PORT).into(), credentials.as_ref()).await?;
    let etcd = etcd.with_password(std::env::var(PASSWORD_VARIABLE).ok().as_deref());
    let status = etcd.status().await?;
    let is_itself = status.cluster_id == cluster.0 && member.is_none_or(|id| id.0 == status.member_id);
    ensure!(is_itself, "another member answers at its address");
    etcd.snapshot().await
}

/// A snapshot is the database and then its SHA-256.
pub(super) fn copy(database: &Path, out: &mut impl Write) -> store::Result {
    let mut copying = || {
        // etcd holds this lock for as long as it has the file open.
        let mut file = File::open(database)?;
        ensure!(!matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)), "an etcd is still running on it");
        let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
        while let length @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..length]);
            out.write_all(&buffer[..length])?;
        }
        out.write_all(&hash.finalize())?;
        anyhow::Ok(())
    };
    copying().map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survivor_that_asks_for_a_login_is_told_from_one_that_is_gone() {
        let reason = |cause: &str, call: &str| unreadable(anyhow::anyhow!("{cause}").context(call.to_owned())).reason;
        assert_eq!(reason("no answer", "logging in at 10.0.0.1:2379"), Reason::LoginRefused);
        assert_eq!(reason("etcdserver: user name is empty", "receiving a snapshot"), Reason::LoginRefused);
        assert_eq!(reason("connection refused", "asking for status"), Reason::NoSurvivor);
    }

    #[test]
    fn a_database_is_copied_as_a_snapshot_unless_it_is_in_use() {
        let path = std::env::temp_dir().join(format!("db-{:x}", fastrand::u64(..)));
        fs::write(&path, [7; 4096]).unwrap();
        let mut out = Vec::new();
        copy(&path, &mut out).unwrap();
        assert_eq!(out, [&[7; 4096][..], &Sha256::digest([7; 4096])[..]].concat());

        let etcd = File::open(&path).unwrap();
        etcd.lock().unwrap();
        assert!(copy(&path, &mut out).unwrap_err().message.contains("still running"));
        fs::remove_file(path).unwrap();
    }
}
