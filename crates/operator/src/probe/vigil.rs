//! Tells a starved member from a frozen one. The first replies after a round has given up on it, and the second never.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{task::JoinSet, time::sleep};

const WAITS: Duration = Duration::from_secs(60);
const RESTS: Duration = Duration::from_millis(500);
/// For how long a late reply shows that the member is alive.
const COUNTS_FOR: Duration = Duration::from_secs(5);

/// Keeps one request open at a member's metrics port, until it is dropped.
pub(super) struct Vigil {
    last_reply: Arc<Mutex<Option<Instant>>>,
    _asking: JoinSet<()>,
}

impl Vigil {
    pub(super) fn begin(metrics: SocketAddr) -> Self {
        let (last_reply, mut asking) = (Arc::new(Mutex::new(None)), JoinSet::new());
        let noted = last_reply.clone();
        asking.spawn(async move {
            loop {
                if etcd::replies_within(metrics, WAITS).await {
                    *noted.lock() = Some(Instant::now());
                }
                sleep(RESTS).await;
            }
        });
        Self { last_reply, _asking: asking }
    }

    pub(super) fn has_heard(&self) -> bool {
        self.last_reply.lock().is_some_and(|at| at.elapsed() < COUNTS_FOR)
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
        time::timeout,
    };

    use super::*;

    #[tokio::test]
    async fn a_reply_that_comes_after_the_deadline_of_a_round_is_heard() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let vigil = Vigil::begin(address);
        let (mut stream, _) = listener.accept().await.unwrap();
        assert_eq!(etcd::pulse(address).await, etcd::Pulse::Silent);
        assert!(!vigil.has_heard(), "the kernel accepts connections for a frozen process too");

        assert!(stream.read(&mut [0; 1024]).await.unwrap() > 0);
        stream.write_all(b"HTTP/1.1 404 X\r\ncontent-length: 0\r\n\r\n").await.unwrap();
        let heard = async {
            while !vigil.has_heard() {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(WAITS, heard).await.unwrap();
    }
}
