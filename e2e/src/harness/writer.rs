//! A client that keeps writing, and the check that nothing it was promised is lost.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use etcd_client::{Client, GetOptions};
use parking_lot::Mutex;
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{Cluster, etcd::Dialer, eventually};

const PAUSE: Duration = Duration::from_millis(200);
/// A write that is in flight during a change of leader can hang for etcd's own timeout of seven seconds.
const ATTEMPT: Duration = Duration::from_secs(1);

/// The writes that etcd acknowledged. Each has a key of its own, which is also its value.
#[derive(Clone, Default)]
pub struct Writes {
    prefix: String,
    keys: Vec<String>,
    last_error: Option<String>,
}

/// Writes about five times a second, until it is stopped or dropped.
pub struct Writer {
    writes: Arc<Mutex<Writes>>,
    task: JoinHandle<()>,
}

impl Writer {
    /// Waits until one more write is acknowledged.
    pub async fn progress(&self) -> Result<()> {
        let before = self.writes.lock().keys.len();
        eventually("a write to be acknowledged", || async {
            let writes = self.writes.lock();
            ensure!(writes.keys.len() > before, "{}", writes.last_error.as_deref().unwrap_or("no answer"));
            Ok(())
        })
        .await
    }

    /// What the keys of this writer, and no others, begin with.
    pub(super) fn prefix(&self) -> String {
        self.writes.lock().prefix.clone()
    }

    pub fn stop(self) -> Writes {
        self.writes.lock().clone()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Cluster {
    /// Starts a writer, and waits for its first acknowledged write.
    pub async fn writer(&self) -> Result<Writer> {
        let prefix = format!("writer-{:08x}/", fastrand::u32(..));
        let writes = Arc::new(Mutex::new(Writes { prefix: prefix.clone(), ..Writes::default() }));
        let (mut route, log) = (Route::to(self).await?, writes.clone());
        let task = tokio::spawn(async move {
            for serial in 0u64.. {
                let key = format!("{prefix}{serial}");
                match route.put(&key).await {
                    Ok(()) => log.lock().keys.push(key),
                    Err(error) => {
                        log.lock().last_error = Some(format!("{error:#}"));
                        // The next attempt costs both sides a TLS handshake.
                        sleep(2 * PAUSE).await;
                        route.refresh().await;
                    }
                }
                sleep(PAUSE).await;
            }
        });
        let writer = Writer { writes, task };
        writer.progress().await?;
        Ok(writer)
    }

    /// Checks that every acknowledged write is there.
    pub async fn check_writes(&self, writes: &Writes) -> Result<()> {
        let read = || async { Route::to(self).await?.values(&writes.prefix).await };
        let found = eventually("a read of the writes", read).await?;
        let lost: Vec<_> = writes.keys.iter().filter(|key| !found.contains(*key)).collect();
        let (count, total) = (lost.len(), writes.keys.len());
        ensure!(lost.is_empty(), "{count} of {total} acknowledged writes are lost, from {:?} on", lost.first());
        Ok(())
    }

    /// A scenario's last check: the cluster is ready and takes writes, none is lost, and etcd's membership equals the
    /// EtcdMembers.
    pub async fn verify(&self, writer: Writer) -> Result<()> {
        self.ready().await?;
        writer.progress().await?;
        self.check_writes(&writer.stop()).await?;
        self.check_membership().await
    }
}

/// The way to etcd: the client Service in the lab, and elsewhere, where no Service is routable, etcdctl in a Pod.
enum Route {
    Service { cluster: Box<Cluster>, dialer: Box<Dialer>, connection: Option<Box<Client>> },
    Exec(Box<Cluster>),
}

impl Route {
    async fn to(cluster: &Cluster) -> Result<Self> {
        Ok(match cluster.ctx.lab() {
            Ok(_) => Self::Service {
                cluster: Box::new(cluster.clone()),
                dialer: Box::new(cluster.dialer().await?),
                connection: None,
            },
            Err(_) => Self::Exec(Box::new(cluster.clone())),
        })
    }

    /// Reads the credentials again, as a client that mounts them does. Without the API server it keeps those it has.
    async fn refresh(&mut self) {
        if let Self::Service { cluster, dialer, .. } = self
            && let Ok(Ok(fresh)) = timeout(ATTEMPT, cluster.dialer()).await
        {
            **dialer = fresh;
        }
    }

    async fn put(&mut self, key: &str) -> Result<()> {
        match self {
            Self::Service { dialer, connection, .. } => {
                // Only a connection that worked is kept, so after a failure the Service picks a member again.
                let mut client = match connection.take() {
                    Some(client) => client,
                    None => Box::new(dialer.connect().await?),
                };
                timeout(ATTEMPT, client.put(key, key, None)).await??;
                *connection = Some(client);
                Ok(())
            }
            Self::Exec(cluster) => cluster.etcdctl(&["put", key, key, "--command-timeout=1s"]).await.map(drop),
        }
    }

    async fn values(&self, prefix: &str) -> Result<BTreeSet<String>> {
        match self {
            Self::Service { dialer, .. } => {
                let mut client = dialer.connect().await?;
                let range = timeout(5 * ATTEMPT, client.get(prefix, Some(GetOptions::new().with_prefix()))).await??;
                Ok(range.kvs().iter().map(|pair| String::from_utf8_lossy(pair.value()).into_owned()).collect())
            }
            Self::Exec(cluster) => {
                let values = cluster.etcdctl(&["get", prefix, "--prefix", "--print-value-only"]).await?;
                Ok(values.lines().map(String::from).collect())
            }
        }
    }
}
