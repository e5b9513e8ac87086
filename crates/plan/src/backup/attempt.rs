//! Each attempt at a snapshot is a Job of its own, so that it can read from another member.

use api::Reason;

pub const MOST_ATTEMPTS: u32 = 3;

/// `failed` counts the attempt that has just failed. A cause that takes a person is told at once.
pub fn is_worth_retrying(cause: Reason, failed: u32) -> bool {
    use Reason::*;
    failed < MOST_ATTEMPTS && matches!(cause, NoSnapshotSource | StorageUnavailable | SnapshotCorrupt | JobFailed)
}
