//! The decisions of etcd-operator, as pure functions: no client, no clock and no runtime.
//!
//! ```text
//! Facts --(Clocks)--> Observation --+-- cluster::next --+--> Decision { step, hold }
//!                     (diagnosis)   +-- member::next ---+        |
//!                                   +-- report                  gate: the only maker of permits
//! ```
//!
//! A shell gathers [`Facts`], asks a planner for a [`Step`], looks again as closely as [`Step::look`] demands, and
//! carries out the step that the closer look yields. Every step is safe to repeat, and to be killed in the middle of.
//! The operator and the simulator are two such shells over this same code.

pub mod access;
pub mod backup;
pub mod brakes;
pub mod budget;
mod clocks;
pub mod cluster;
mod diagnosis;
mod facts;
#[cfg(test)]
mod fixture;
pub mod foreign;
pub mod gate;
mod heal;
mod ids;
pub mod last_words;
pub mod maintenance;
pub mod member;
mod observation;
pub mod placement;
pub mod preview;
mod reach;
mod record;
pub mod recovery;
pub mod report;
mod step;
mod ticket;
pub mod tls;
pub mod upgrade;
mod zone;

pub use clocks::Clocks;
pub use diagnosis::{ANNOUNCING, Fault, Response};
pub use facts::{
    Answer, Budget, Container, DefragCall, Exit, Facts, Growth, Listed, Member, Node, Object, Pod, Pulse, Requested,
    Status, Template, Vitals, Volume, Wish,
};
pub use ids::{ClusterId, MemberId};
pub use observation::{Membership, Observation};
pub use reach::Reach;
pub use record::{Claim, Defrag, DefragOutcome, Entry, Founding, HealEntry, Record, Stage, Verb};
pub use step::{Change, Decision, Hold, Look, Note, Step};
pub use ticket::{PeerUrls, Ticket};

/// The smallest majority of `voters`.
pub fn majority(voters: usize) -> usize {
    voters / 2 + 1
}
