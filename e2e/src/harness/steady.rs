//! A client of the Service that writes, watches and holds a lease, and the check that it noticed nothing.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use etcd_client::{EventType, GetOptions, PutOptions, WatchOptions};
use parking_lot::Mutex;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{Cluster, Dialer, Writer, eventually};

const LEASE_SECONDS: i64 = 10;
const RENEWAL: Duration = Duration::from_secs(2);
const ATTEMPT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(500);
/// The writer never pauses, so a member that sends no event for this long is cut off or dead.
const SILENCE: Duration = Duration::from_secs(4);

/// Runs until it is verified or dropped. Outside the lab, where no Service is routable, it only writes.
pub struct SteadyClient {
    writer: Writer,
    session: Option<Session>,
}

/// The watch and the lease.
struct Session {
    prefix: String,
    /// The watch begins after this revision.
    start: i64,
    lease: i64,
    heard: Arc<Mutex<Heard>>,
    _tasks: JoinSet<()>,
}

#[derive(Default)]
struct Heard {
    /// The revision and key of each put, in the order of arrival.
    puts: Vec<(i64, String)>,
    /// The last revision that arrived.
    revision: i64,
    watch_error: String,
    lease_error: String,
}

impl SteadyClient {
    /// Waits until one more write is acknowledged.
    pub async fn progress(&self) -> Result<()> {
        self.writer.progress().await
    }
}

impl Cluster {
    /// Starts a client that writes, watches its writes and holds a lease of 10 s, and retries as a sound client does.
    pub async fn steady_client(&self) -> Result<SteadyClient> {
        let writer = self.writer().await?;
        let session = match self.ctx.lab() {
            Ok(_) => Some(eventually("a lease", || Session::begin(self, writer.prefix())).await?),
            Err(_) => None,
        };
        Ok(SteadyClient { writer, session })
    }

    /// [`Self::verify`], and also that the watch missed no event and the lease never expired.
    pub async fn verify_steady(&self, client: SteadyClient) -> Result<()> {
        self.ready().await?;
        if let Some(session) = client.session {
            client.writer.progress().await?;
            session.check(self).await?;
        }
        self.verify(client.writer).await
    }

    /// That the client lost no write, missed no event and kept its lease, whatever has become of the EtcdCluster.
    pub async fn check_steady(&self, client: SteadyClient) -> Result<()> {
        client.writer.progress().await?;
        if let Some(session) = client.session {
            session.check(self).await?;
        }
        self.check_writes(&client.writer.stop()).await
    }
}

impl Session {
    async fn begin(cluster: &Cluster, prefix: String) -> Result<Self> {
        let dialer = cluster.dialer().await?;
        let mut client = dialer.connect().await?;
        let lease = timeout(ATTEMPT, client.lease_grant(LEASE_SECONDS, None)).await??.id();
        let put = client.put(leased_key(lease), "", Some(PutOptions::new().with_lease(lease)));
        let start = timeout(ATTEMPT, put).await??.header().context("a reply has no header")?.revision();
        let heard = Arc::new(Mutex::new(Heard { revision: start, ..Heard::default() }));
        let mut tasks = JoinSet::new();
        tasks.spawn(watch(cluster.clone(), dialer.clone(), prefix.clone(), heard.clone()));
        tasks.spawn(keep_alive(cluster.clone(), dialer, lease, heard.clone()));
        Ok(Self { prefix, start, lease, heard, _tasks: tasks })
    }

    /// Each key is written once, so the keys that etcd holds are the events that the watch must have had.
    async fn check(&self, cluster: &Cluster) -> Result<()> {
        let (mut stored, has_lease) = eventually("a read of the keys", || async {
            let mut client = cluster.dialer().await?.connect().await?;
            let all = client.get(self.prefix.as_str(), Some(GetOptions::new().with_prefix()));
            let all = timeout(SILENCE, all).await??;
            let stored: Vec<_> = all.kvs().iter().map(|it| (it.mod_revision(), text(it.key()))).collect();
            let leased = timeout(ATTEMPT, client.get(leased_key(self.lease), None)).await??;
            Ok((stored, !leased.kvs().is_empty()))
        })
        .await?;
        ensure!(has_lease, "the lease expired; the last failed renewal: {}", self.heard.lock().lease_error);

        stored.retain(|(revision, _)| *revision > self.start);
        stored.sort();
        let last = stored.last().context("nothing was written while the watch ran")?.0;
        let puts = eventually("the watch to catch up", || async {
            let heard = self.heard.lock();
            ensure!(heard.revision >= last, "it is at {} of {last}: {}", heard.revision, heard.watch_error);
            Ok(heard.puts.clone())
        })
        .await?;
        let heard: Vec<_> = puts.into_iter().take_while(|(revision, _)| *revision <= last).collect();
        let first_difference = stored.iter().zip(&heard).find(|(stored, heard)| stored != heard);
        let (got, wanted) = (heard.len(), stored.len());
        ensure!(heard == stored, "the watch had {got} events of {wanted}; stored and heard: {first_difference:?}");
        Ok(())
    }
}

fn leased_key(lease: i64) -> String {
    format!("leased/{lease:x}")
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Pauses, and reads the credentials again, as a client that mounts them does.
async fn prepare_retry(cluster: &Cluster, dialer: &mut Dialer) {
    sleep(RETRY).await;
    if let Ok(Ok(fresh)) = timeout(RETRY, cluster.dialer()).await {
        *dialer = fresh;
    }
}

async fn watch(cluster: Cluster, mut dialer: Dialer, prefix: String, heard: Arc<Mutex<Heard>>) {
    loop {
        if let Err(error) = watch_until_it_breaks(&dialer, &prefix, &heard).await {
            heard.lock().watch_error = format!("{error:#}");
        }
        prepare_retry(&cluster, &mut dialer).await;
    }
}

async fn watch_until_it_breaks(dialer: &Dialer, prefix: &str, heard: &Mutex<Heard>) -> Result<()> {
    let options = WatchOptions::new().with_prefix().with_start_revision(heard.lock().revision + 1);
    let mut client = dialer.connect().await?;
    let mut stream = timeout(ATTEMPT, client.watch(prefix, Some(options))).await??;
    loop {
        let reply = timeout(SILENCE, stream.message()).await??.context("the stream ended")?;
        ensure!(!reply.canceled(), "cancelled ({}), compacted at {}", reply.cancel_reason(), reply.compact_revision());
        let mut heard = heard.lock();
        for pair in reply.events().iter().filter(|it| it.event_type() == EventType::Put).filter_map(|it| it.kv()) {
            heard.revision = pair.mod_revision();
            heard.puts.push((pair.mod_revision(), text(pair.key())));
        }
    }
}

async fn keep_alive(cluster: Cluster, mut dialer: Dialer, lease: i64, heard: Arc<Mutex<Heard>>) {
    loop {
        if let Err(error) = renew_until_it_fails(&dialer, lease).await {
            heard.lock().lease_error = format!("{error:#}");
        }
        prepare_retry(&cluster, &mut dialer).await;
    }
}

async fn renew_until_it_fails(dialer: &Dialer, lease: i64) -> Result<()> {
    let mut client = dialer.connect().await?;
    loop {
        // Opening the stream renews the lease once, and waits for the answer.
        drop(timeout(ATTEMPT, client.lease_keep_alive(lease)).await??);
        sleep(RENEWAL).await;
    }
}
