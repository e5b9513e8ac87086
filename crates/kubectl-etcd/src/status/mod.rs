//! `status`.

mod gather;
#[cfg(test)]
pub mod tests;
mod text;

use std::process::ExitCode;

use anyhow::Result;
use api::{Medium, Phase, Role, TlsMode};
pub use gather::gather;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    look::{Look, Operator},
    output::{self, Document},
    session::Session,
};

/// Every field is always there, and `null` if it is not known. IDs are hex strings: they do not fit a JSON number.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub namespace: String,
    pub cluster: String,
    pub observed_at: Timestamp,
    /// etcd itself was asked. If not, health is as the operator last reported it.
    pub live: bool,
    pub operator: Operator,
    /// The class of the operator that the spec asks for.
    pub class_name: Option<String>,
    #[serde(rename = "clusterID")]
    pub cluster_id: Option<String>,
    pub endpoint: Option<String>,
    pub auth_enabled: bool,
    pub suspended: bool,
    /// As the spec asks.
    pub replicas: usize,
    pub quorum: Option<bool>,
    pub voters: usize,
    pub healthy_voters: Option<usize>,
    /// How many more voters may fail with quorum kept.
    pub failure_tolerance: Option<usize>,
    pub leader: Option<String>,
    pub conditions: Vec<Condition>,
    pub members: Vec<Member>,
    /// They count among the voters.
    pub foreign_members: Vec<Foreign>,
    /// Absent if no member answered.
    pub alarms: Option<Vec<Alarm>>,
    pub certificates: Vec<Certificate>,
    pub last_backup: Option<Timestamp>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Condition {
    #[serde(rename = "type")]
    pub type_: String,
    pub status: String,
    #[serde(flatten)]
    pub cause: Cause,
}

/// The reason is a string, since the operator may be newer than we are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cause {
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub name: String,
    #[serde(rename = "memberID")]
    pub member_id: Option<String>,
    pub phase: Option<Phase>,
    pub role: Option<Role>,
    pub ready: bool,
    #[serde(flatten)]
    pub state: Cause,
    /// What holds back a step on it.
    pub waiting: Option<Cause>,
    pub suspended: bool,
    pub version: Option<String>,
    pub node: Option<String>,
    pub zone: Option<String>,
    pub medium: Option<Medium>,
    pub restarts: u32,
    pub applied_index: Option<u64>,
    /// The entries that the most advanced member has applied, and this one has not.
    pub lag: Option<u64>,
    pub db_size_bytes: Option<u64>,
    pub db_in_use_bytes: Option<u64>,
    pub quota_bytes: Option<u64>,
}

/// A member of the etcd that is being moved in, as the operator last reported it.
#[derive(Clone, Debug, Serialize)]
pub struct Foreign {
    pub name: String,
    #[serde(rename = "memberID")]
    pub member_id: String,
    pub role: Option<Role>,
    pub healthy: bool,
    pub version: Option<String>,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Alarm {
    #[serde(rename = "type")]
    pub type_: String,
    #[serde(rename = "memberID")]
    pub member_id: String,
    pub member: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Certificate {
    pub name: String,
    pub mode: TlsMode,
    pub expires_at: Timestamp,
}

impl Member {
    /// The database file, in percent of the quota.
    pub fn fullness(&self) -> Option<u64> {
        self.db_size_bytes?.saturating_mul(100).checked_div(self.quota_bytes?)
    }
}

impl Document for Status {
    const KIND: &str = "Status";

    fn text(&self) -> String {
        text::of(self)
    }
}

pub async fn run(session: &Session, cluster: &str) -> Result<ExitCode> {
    let status = gather(&Look::take(session, cluster).await?).await;
    status.warnings.iter().for_each(output::warn);
    status.print(session.flags.output)?;
    Ok(ExitCode::SUCCESS)
}
