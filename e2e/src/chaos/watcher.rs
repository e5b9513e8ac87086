//! A client that watches every key, and after each break resumes from the revision it has reached.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use etcd_client::{KeyValue, WatchOptions};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::harness::Dialer;

/// Clients write all the time, so a member that is silent this long is cut off or dead.
const SILENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(500);

/// One write. No call changes more than one key, so each has a revision to itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    pub revision: i64,
    pub key: String,
    pub value: String,
}

impl From<&KeyValue> for Write {
    fn from(pair: &KeyValue) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { revision: pair.mod_revision(), key: text(pair.key()), value: text(pair.value()) }
    }
}

/// What arrived, in order, and unjudged.
#[derive(Default)]
pub struct Watched {
    pub events: Vec<Write>,
    pub breaks: usize,
    pub last_break: String,
}

impl Watched {
    pub fn revision(&self) -> i64 {
        self.events.last().map_or(1, |event| event.revision)
    }
}

pub async fn watch(dialer: Dialer, watched: Arc<Mutex<Watched>>) {
    loop {
        if let Err(error) = until_it_breaks(&dialer, &watched).await {
            let mut watched = watched.lock();
            watched.breaks += 1;
            watched.last_break = format!("{error:#}");
        }
        sleep(RETRY).await;
    }
}

async fn until_it_breaks(dialer: &Dialer, watched: &Mutex<Watched>) -> Result<()> {
    let options = WatchOptions::new().with_all_keys().with_start_revision(watched.lock().revision() + 1);
    let mut client = dialer.connect().await?;
    let mut stream = timeout(SILENCE, client.watch("", Some(options))).await??;
    loop {
        let reply = timeout(SILENCE, stream.message()).await??.context("the stream ended")?;
        ensure!(!reply.canceled(), "cancelled ({}), compacted at {}", reply.cancel_reason(), reply.compact_revision());
        watched.lock().events.extend(reply.events().iter().filter_map(|event| event.kv()).map(Write::from));
    }
}
