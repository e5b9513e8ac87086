//! Causes real faults in the lab: nothing here forges a status. It must run under `lab exec`, where the processes,
//! files and cgroups of every node are in sight.
//!
//! A fault in one Pod starts from a [`Target`]. A fault that lasts returns a [`Fault`], which ends it when dropped.

mod cgroup;
mod data;
mod fault;
pub mod image;
mod lab;
mod network;
pub mod node;
mod process;
mod reboot;
mod target;
mod volume;
mod wal;

pub use data::Damage;
pub use fault::Fault;
pub use lab::{api_off, dns_off};
pub use network::Throttle;
pub use target::Target;
