//! Each attempt at a snapshot is a Job of its own, so that it can read from another member.

use std::time::Duration;

use api::Reason;

pub const MOST_ATTEMPTS: u32 = 3;

/// `failed` counts the attempt that has just failed. A cause that takes a person is told at once.
pub fn is_worth_retrying(cause: Reason, failed: u32) -> bool {
    use Reason::*;
    failed < MOST_ATTEMPTS && matches!(cause, NoSnapshotSource | StorageUnavailable | SnapshotCorrupt | JobFailed)
}

/// The age that the snapshot must have for its next attempt. Another member is at hand at once, but an outage of the
/// storage would use up every attempt in a minute.
pub fn retry_at(cause: Reason, failed: u32, timeout: Duration) -> Duration {
    if cause == Reason::StorageUnavailable { (timeout / 12).saturating_mul(failed) } else { Duration::ZERO }
}
