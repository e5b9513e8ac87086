//! Keeps a watch going through failures.

use std::{fmt::Display, time::Duration};

use tracing::warn;

/// The failures of one watch since it last worked.
#[derive(Default)]
pub(super) struct Failures(u32);

impl Failures {
    /// Returns when the watch may try again.
    pub(super) async fn bear(&mut self, watched: &str, error: impl Display) {
        // One failure is routine: the API server ends watches, and forgets old versions.
        self.0 += 1;
        if self.0 % 30 == 2 {
            warn!("cannot watch {watched}: {error}");
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
    }

    pub(super) fn clear(&mut self) {
        self.0 = 0;
    }
}
