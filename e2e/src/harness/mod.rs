//! What scenarios are made of.
//!
//! A [`Scenario`] gets a [`Ctx`]: a namespace of its own, in which it creates a [`Cluster`], starts a [`Writer`], does
//! something to the cluster, and waits with [`eventually`] for what should follow.

mod cluster;
mod command;
mod conditions;
mod context;
mod daemon;
mod etcd;
mod lab;
mod page;
mod policies;
mod recovery;
mod report;
pub mod runner;
mod scenario;
mod scratch;
mod shell;
mod steady;
mod wait;
mod writer;

pub use cluster::Cluster;
pub use command::{kubectl, run};
pub use conditions::Conditions;
pub use context::{Ctx, DEFAULT_VERSION, Kind, OPERATOR};
pub use etcd::Dialer;
pub use lab::Lab;
pub use page::{Block, Page};
pub use scenario::{Needs, Scenario, explained, isolated};
pub use scratch::Scratch;
pub use shell::Shell;
pub use steady::SteadyClient;
pub use wait::{during, eventually, eventually_within};
pub use writer::Writer;
