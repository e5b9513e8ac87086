//! One member's snapshot, as a blocking reader.

use std::{
    io::{self, Cursor, Read},
    time::{Duration, Instant},
};

use anyhow::ensure;
use api::{Reason, names};
use etcd::{Connection, Credentials, SnapshotStream, Status};
use store::{Error, Variables};
use tokio::runtime::Runtime;

use super::{CLIENT_VARIABLES, Order, PASSWORD_VARIABLE, Stop};

/// A NetworkPolicy admits a new Pod only after a moment, and an election may be on.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Stream<'a, P> {
    runtime: &'a Runtime,
    stop: Stop,
    member: &'a str,
    chunks: SnapshotStream,
    chunk: Cursor<Vec<u8>>,
    progress: P,
}

impl<'a, P: FnMut(u64, u64)> Stream<'a, P> {
    /// Also returns the member's status just before. `progress` is told how many bytes of how many have arrived.
    pub fn open(
        order: &'a Order,
        variables: &Variables,
        runtime: &'a Runtime,
        stop: Stop,
        progress: P,
    ) -> store::Result<(Self, Status)> {
        let (member, began) = (&order.source.member, Instant::now());
        let (chunks, status) = runtime.block_on(async {
            loop {
                match ask(order, variables).await {
                    Err(_) if began.elapsed() < PATIENCE => tokio::time::sleep(PAUSE).await,
                    asked => return asked.map_err(|error| no_source(member, &error)),
                }
            }
        })?;
        Ok((Self { runtime, stop, member, chunks, chunk: Cursor::default(), progress }, status))
    }
}

async fn ask(order: &Order, variables: &Variables) -> anyhow::Result<(SnapshotStream, Status)> {
    let [ca, certificate, key] = CLIENT_VARIABLES.map(|(name, _)| variables.get(name).unwrap_or_default().into());
    let server_name = names::service_host(&order.cluster, &order.namespace);
    let credentials = order.is_https.then_some(Credentials { ca, certificate, key, server_name });
    let etcd = Connection::open((order.address, names::CLIENT_PORT).into(), credentials.as_ref()).await?;
    // Not from `variables`, which trims.
    let etcd = etcd.with_password(std::env::var(PASSWORD_VARIABLE).ok().as_deref());
    if order.source.needs_quorum {
        // After this linearizable read, the member holds every write that was acknowledged before it.
        etcd.members().await?;
    }
    let status = etcd.status().await?;
    let expected = (order.source.cluster_id.0, order.source.member_id.0);
    ensure!((status.cluster_id, status.member_id) == expected, "another member answers at its address");
    Ok((etcd.snapshot().await?, status))
}

fn no_source(member: &str, error: &anyhow::Error) -> Error {
    Error::new(Reason::NoSnapshotSource, format_args!("{member}: {error:#}"))
}

impl<P: FnMut(u64, u64)> Read for Stream<'_, P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let next = self.runtime.block_on(async {
                tokio::select! {
                    next = self.chunks.next() => next.map_err(|error| no_source(self.member, &error)),
                    error = self.stop.comes() => Err(error),
                }
            });
            let Some(chunk) = next? else { return Ok(0) };
            self.chunk = Cursor::new(chunk);
            let (received, total) = self.chunks.progress();
            (self.progress)(received, total);
        }
        self.chunk.read(buffer)
    }
}
