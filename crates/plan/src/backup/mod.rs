//! Backups: when a snapshot is due, which member gives it, what a failed attempt leads to, and what retention deletes.

mod attempt;
mod retention;
pub mod schedule;
mod source;
#[cfg(test)]
mod tests;
mod timetable;

pub use attempt::{MOST_ATTEMPTS, is_worth_retrying, retry_at};
pub use retention::cutoff;
pub use source::{Source, source};
pub use timetable::Timetable;
