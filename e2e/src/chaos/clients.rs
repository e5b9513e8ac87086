//! The load on one cluster: a few clients that contend for shared keys and write keys of their own, and a watcher.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use etcd_client::{Client, Compare, CompareOp, GetResponse, ResponseHeader, Txn, TxnOp, TxnOpResponse};
use fastrand::Rng;
use parking_lot::Mutex;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use super::{
    history::{Operation, Reply, Verb},
    watcher::{self, Watched, Write},
};
use crate::harness::{Cluster, Dialer, eventually};

const CLIENTS: u64 = 3;
const SHARED_KEYS: u8 = 2;
/// Clients call on the beat, so that so light a load still has calls that overlap.
const BEAT: Duration = Duration::from_millis(200);
/// The shared keys change this often, since porcupine's memory grows with the square of a key's history.
const EPOCH: Duration = Duration::from_secs(120);
/// A write that is in flight during a change of leader can hang for etcd's own timeout of seven seconds.
const ATTEMPT: Duration = Duration::from_secs(1);
/// Each new connection is a TLS handshake, and a cluster in trouble has no CPU to spare.
const BACK_OFF: Duration = Duration::from_millis(500);
const UNIQUE_PREFIX: &str = "unique/";

#[derive(Default)]
pub struct Calls {
    pub history: Vec<Operation>,
    pub acknowledged: Vec<Write>,
}

/// Dropping it stops the load.
pub struct Clients {
    pub watched: Arc<Mutex<Watched>>,
    shared: Arc<Shared>,
    callers: JoinSet<()>,
    _watcher: JoinSet<()>,
}

struct Shared {
    dialer: Dialer,
    start: Instant,
    stopping: AtomicBool,
    calls: Mutex<Calls>,
}

impl Clients {
    pub async fn start(cluster: &Cluster, seed: u64) -> Result<Self> {
        let (dialer, watched) = (cluster.dialer().await?, Arc::default());
        let _watcher = JoinSet::from_iter([watcher::watch(dialer.clone(), Arc::clone(&watched))]);
        let shared =
            Arc::new(Shared { dialer, start: Instant::now(), stopping: false.into(), calls: Mutex::default() });
        let mut rng = Rng::with_seed(seed);
        let callers = (0..CLIENTS).map(|id| keep_calling(id, rng.fork(), shared.clone())).collect();
        let clients = Self { watched, shared, callers, _watcher };
        clients.progress().await?;
        Ok(clients)
    }

    /// Waits until enough further writes are acknowledged that each shared key has most likely been read as well.
    pub async fn progress(&self) -> Result<()> {
        let count = || self.shared.calls.lock().acknowledged.len();
        let before = count();
        eventually("writes to be acknowledged", || async {
            ensure!(count() >= before + 15, "only {} were", count() - before);
            Ok(())
        })
        .await
    }

    /// Lets the calls in flight finish, so that the history has every call that was made. The watcher goes on.
    pub async fn stop(&mut self) -> Result<Calls> {
        self.shared.stopping.store(true, Ordering::Relaxed);
        while let Some(finished) = self.callers.join_next().await {
            finished?;
        }
        Ok(std::mem::take(&mut self.shared.calls.lock()))
    }
}

async fn keep_calling(client: u64, mut rng: Rng, shared: Arc<Shared>) {
    let now = || shared.start.elapsed().as_nanos();
    let (mut connection, mut last_seen) = (None, HashMap::<String, String>::new());
    for serial in (0u64..).take_while(|_| !shared.stopping.load(Ordering::Relaxed)) {
        if connection.is_none() {
            sleep(BACK_OFF).await;
        }
        sleep(Duration::from_nanos_u128(BEAT.as_nanos() - now() % BEAT.as_nanos())).await;
        let value = format!("{client}-{serial}");
        let register = format!("shared/{}/{}", now() / EPOCH.as_nanos(), rng.u8(..SHARED_KEYS));
        let (kind, key) = match rng.u8(..10) {
            0..4 => (Verb::Get, register),
            4..7 => (Verb::Swap, register),
            7 => (Verb::Put, register),
            _ => (Verb::Put, format!("{UNIQUE_PREFIX}{value}")),
        };
        let expect = last_seen.get(&key).cloned().unwrap_or_default();
        let mut operation = Operation { client, key, kind, expect, value, call: now(), reply: None };

        // The Service picks a member for each connection, so new ones spread the calls over members as they come.
        let kept = connection.take().filter(|_| rng.u8(..100) != 0);
        let attempt = async {
            let mut etcd = match kept {
                Some(etcd) => etcd,
                None => shared.dialer.connect().await?,
            };
            anyhow::Ok((call(&mut etcd, &operation).await?, etcd))
        };
        let mut written = None;
        if let Ok(Ok((answer, etcd))) = timeout(ATTEMPT, attempt).await {
            connection = Some(etcd);
            let (swapped, found, holds) = match answer {
                Answer::Found(found) => (false, found.clone(), found),
                Answer::Wrote(revision) => {
                    written = Some(Write { revision, key: operation.key.clone(), value: operation.value.clone() });
                    (kind == Verb::Swap, operation.expect.clone(), operation.value.clone())
                }
            };
            operation.reply = Some(Reply { at: now(), swapped, found });
            if !operation.key.starts_with(UNIQUE_PREFIX) {
                last_seen.insert(operation.key.clone(), holds);
            }
        }
        let mut calls = shared.calls.lock();
        calls.acknowledged.extend(written);
        if !operation.key.starts_with(UNIQUE_PREFIX) {
            calls.history.push(operation);
        }
    }
}

enum Answer {
    /// The value that a get read, or that made a swap fail.
    Found(String),
    /// The revision of the write.
    Wrote(i64),
}

async fn call(etcd: &mut Client, operation: &Operation) -> Result<Answer> {
    let (key, value) = (operation.key.as_str(), operation.value.as_str());
    let wrote = |header: Option<&ResponseHeader>| Ok(Answer::Wrote(header.context("no header")?.revision()));
    let found = |range: &GetResponse| {
        Ok(Answer::Found(range.kvs().first().map(|pair| Write::from(pair).value).unwrap_or_default()))
    };
    match operation.kind {
        Verb::Get => found(&etcd.get(key, None).await?),
        Verb::Put => wrote(etcd.put(key, value, None).await?.header()),
        Verb::Swap => {
            let unchanged = match operation.expect.as_str() {
                "" => Compare::version(key, CompareOp::Equal, 0),
                expect => Compare::value(key, CompareOp::Equal, expect),
            };
            let swap = Txn::new().when([unchanged]).and_then([TxnOp::put(key, value, None)]);
            let reply = etcd.txn(swap.or_else([TxnOp::get(key, None)])).await?;
            match reply.op_responses().first() {
                Some(TxnOpResponse::Get(range)) => found(range),
                _ => wrote(reply.header()),
            }
        }
    }
}
