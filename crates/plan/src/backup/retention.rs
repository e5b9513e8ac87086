//! Retention runs only after a new snapshot has been verified, and measures from that one. So a schedule that fails or is
//! suspended deletes nothing, and a wrong clock cannot cost the newest.

use api::Retention;
use jiff::Timestamp;

/// The time before which the schedule's snapshots are deleted, once the one of `newest` is stored. `taken` are the times
/// of those that it has in the storage.
pub fn cutoff(retention: Retention, newest: Timestamp, taken: &[Timestamp]) -> Option<Timestamp> {
    let mut times: Vec<_> = taken.iter().copied().filter(|at| *at < newest).chain([newest]).collect();
    times.sort_unstable();
    let by_count = retention.count.and_then(|count| times.iter().rev().take(count.max(1) as usize).min().copied());
    let by_age = retention.max_age.and_then(|age| newest.checked_sub(age.0).ok());
    by_count.max(by_age)
}
