//! What etcd-operator asks of one etcd member. Every call has a deadline.

mod alarm;
mod auth;
mod connection;
mod inherited;
mod keyspace;
mod login;
mod metrics_port;
mod snapshot;
mod versions;

pub use alarm::Alarm;
pub use auth::Permission;
pub use connection::{Connection, Credentials, Listed, Status, is_not_yet, misses_a_peer};
pub use keyspace::KeyHash;
pub use login::Lockout;
pub use metrics_port::{Pulse, Vitals, metrics, pulse, reads_linearizably, replies_within, until_in_step, until_open};
pub use snapshot::SnapshotStream;

use std::time::Duration;

/// The longest that a question may take. A member that needs longer is not counted on.
pub const ASK_DEADLINE: Duration = Duration::from_secs(2);
