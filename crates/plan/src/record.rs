//! The cluster's record: everything that safety rests on.
//!
//! Backup tools drop `status` and change UIDs, and caches lag, so this lives in a ConfigMap that is only ever written
//! by compare-and-swap.

use api::{HealAction, Medium, Reason, Version};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    ClusterId, MemberId, foreign,
    maintenance::Dispute,
    placement::{Placement, Setback},
    recovery, tls,
};

const FORMAT: u32 = 1;
/// An operator that knows nothing of foreign members would remove them as orphans. It refuses this format instead.
const FORMAT_OF_A_MOVE: u32 = 2;
const HEALS_KEPT: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: u32,
    /// Present once the cluster has formed, and never removed after. Only a recovery changes it.
    #[serde(default, rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<ClusterId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub founding: Option<Founding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seeding: Option<recovery::Seeding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<recovery::Origin>,
    /// Present until the last foreign member has left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moving_in: Option<foreign::Move>,
    /// Whether the peer URLs that etcd has stored use TLS, but for those of members that `tls` lists as lagging.
    #[serde(rename = "peerTLS")]
    pub peer_tls: bool,
    /// No Pod is made without it. If it is missing, it is learnt from the Pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<tls::State>,
    /// The oldest version among the voters, when all of them last answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// The minor version to which every voter has lowered its data, so that Pods may have the older image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lowered_to: Option<u32>,
    /// The log may hold entries of etcd 3.5 up to this index, and some member may still replay them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_log_until: Option<u64>,
    /// Present while the cluster holds one of the operator's slots for a roll.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rolling_since: Option<Timestamp>,
    #[serde(default)]
    pub parked: bool,
    /// The user deleted the EtcdCluster, and the record was retained with the volumes.
    #[serde(default)]
    pub retired: bool,
    pub next_serial: u32,
    /// What the next new member is held to, since the scheduler put the last one beside its fellows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_placement: Option<Placement>,
    /// The last attempt to keep a member away from its fellows that found no room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setback: Option<Setback>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispute: Option<Dispute>,
    /// A name is here before its EtcdMember exists, and until its objects are gone.
    pub roster: Vec<Entry>,
    /// The disruptions under way. Only a claim on a member that is down, or does not vote, may follow another.
    #[serde(default)]
    pub claims: Vec<Claim>,
    #[serde(default)]
    pub heals: Vec<HealEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Founding {
    /// etcd derives the founders' IDs, and so the cluster's, from this.
    pub token: String,
    /// A digest of the spec that the founders were made from.
    pub spec: String,
    pub started_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub name: String,
    pub stage: Stage,
    pub medium: Medium,
    /// The storage class that the spec named when the member was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage_class: Option<String>,
    #[serde(default, rename = "memberID", skip_serializing_if = "Option::is_none")]
    pub id: Option<MemberId>,
    /// The Pod whose memory holds a Memory member's data.
    #[serde(default, rename = "podUID", skip_serializing_if = "Option::is_none")]
    pub pod_uid: Option<String>,
    /// The member that this one was made to replace, and whose overrides it takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub succeeds: Option<String>,
    /// Why that member is to leave its node, if that is what this one is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relocation: Option<Reason>,
    /// What its Pod is held to while it joins.
    #[serde(default, skip_serializing_if = "Placement::is_empty")]
    pub placement: Placement,
    /// The last attempt to move it that found no room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setback: Option<Setback>,
    /// Why the member's volume is to be kept for inspection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_volume: Option<Reason>,
    /// It is a founder that had not run when it lost its ticket.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
    /// Its latest defragmentation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defrag: Option<Defrag>,
    /// The last `leaderRequestedAt` for which it was seen to lead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub led_for: Option<String>,
    /// The revision at which its data was found to differ from that of a majority.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diverged_at: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Defrag {
    /// The member's `defragRequestedAt` when it was claimed. A defragmentation for any cause answers that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    pub started_at: Timestamp,
    pub size_before: u64,
    /// Absent while it is under way, and if it was called off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<DefragOutcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DefragOutcome {
    /// With the database's size after it, if the member told.
    Done(Option<u64>),
    Failed(String),
}

/// A member only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// May be given a ticket that founds the cluster.
    Founder,
    /// Is to found a cluster of one, on restored data.
    Seed,
    /// May be added as a learner, and given a ticket that joins.
    Joiner,
    /// Has its data, or has had its chance: it never starts empty again.
    Revoked,
    /// etcd has confirmed that it is not a member, or its cluster never formed, or a recovery has replaced that.
    Out,
}

/// A disruption that has been decided on. It does not time out: whichever operator runs next finishes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    pub verb: Verb,
    pub member: String,
    pub cause: Reason,
    /// The Pod that a restart or a stop is to end.
    #[serde(default, rename = "podUID", skip_serializing_if = "Option::is_none")]
    pub pod_uid: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Remove,
    Restart,
    Stop,
    Defragment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HealEntry {
    pub member: String,
    pub cause: Reason,
    pub action: HealAction,
    pub started_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    /// The cluster has been well for `stableAfter` since, so the next failure is a new story.
    #[serde(default)]
    pub proven: bool,
    /// Members from this serial on were made after the heal began.
    pub next_serial: u32,
    /// How many fresh members in a row had failed in this way.
    pub streak: u32,
    /// The generation of the spec. An edit ends a streak.
    pub generation: i64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
}

impl Entry {
    pub fn new(name: String, stage: Stage, medium: Medium, storage_class: Option<String>) -> Self {
        Self {
            name,
            stage,
            medium,
            storage_class,
            id: None,
            pod_uid: None,
            succeeds: None,
            relocation: None,
            placement: Placement::default(),
            setback: None,
            keep_volume: None,
            late: false,
            defrag: None,
            led_for: None,
            diverged_at: None,
        }
    }

    /// It belongs to a cluster that a recovery has replaced.
    pub fn is_replaced(&self) -> bool {
        self.keep_volume == Some(Reason::Recovered)
    }
}

impl Record {
    pub fn blank(peer_tls: bool) -> Self {
        Self {
            format: FORMAT,
            cluster_id: None,
            founding: None,
            seeding: None,
            origin: None,
            moving_in: None,
            peer_tls,
            tls: None,
            version: None,
            lowered_to: None,
            old_log_until: None,
            rolling_since: None,
            parked: false,
            retired: false,
            next_serial: 0,
            next_placement: None,
            setback: None,
            dispute: None,
            roster: Vec::new(),
            claims: Vec::new(),
            heals: Vec::new(),
        }
    }

    pub fn from_json(text: &str) -> Result<Self, String> {
        let value: serde_json::Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let format = &value["format"];
        if *format != FORMAT && *format != FORMAT_OF_A_MOVE {
            return Err(format!("its format is {format}, and this operator reads {FORMAT} and {FORMAT_OF_A_MOVE}"));
        }
        Ok(Self { format: FORMAT, ..serde_json::from_value(value).map_err(|error| error.to_string())? })
    }

    pub fn to_json(&self) -> String {
        let format = if self.moving_in.is_some() { FORMAT_OF_A_MOVE } else { self.format };
        format!("{:#}", serde_json::json!(Self { format, ..self.clone() }))
    }

    pub fn is_formed(&self) -> bool {
        self.cluster_id.is_some()
    }

    /// What a new Pod of that member gets.
    pub fn tls_setup(&self, member: &str) -> Option<tls::Setup> {
        Some(self.tls.as_ref()?.setup(self.peer_tls, member))
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.roster.iter().find(|entry| entry.name == name)
    }

    pub fn claim(&self, name: &str) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.member == name)
    }

    /// The entries that are not out.
    pub fn active(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.roster.iter().filter(|entry| entry.stage != Stage::Out)
    }

    pub(crate) fn edit(&mut self, name: &str, change: impl FnOnce(&mut Entry)) {
        if let Some(entry) = self.roster.iter_mut().find(|entry| entry.name == name) {
            change(entry);
        }
    }

    pub(crate) fn release(&mut self, name: &str) {
        self.claims.retain(|claim| claim.member != name);
    }

    pub(crate) fn remember(&mut self, heal: HealEntry) {
        self.heals.push(heal);
        self.heals.drain(..self.heals.len().saturating_sub(HEALS_KEPT));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::voters;

    #[test]
    fn the_shortest_record_that_the_runbook_writes_is_read() {
        let text = r#"{"format": 1, "clusterID": "ab12", "peerTLS": true, "nextSerial": 4,
            "roster": [{"name": "demo-3", "stage": "Revoked", "medium": "PVC"}]}"#;
        let record = Record::from_json(text).unwrap();
        assert_eq!(record.cluster_id, Some(ClusterId(0xab12)));
        assert_eq!(record.entry("demo-3").unwrap().stage, Stage::Revoked);
    }

    #[test]
    fn a_later_format_is_refused_by_name() {
        assert!(Record::from_json(r#"{"format": 3}"#).unwrap_err().contains("format is 3"));
    }

    #[test]
    fn only_a_move_is_written_in_a_format_that_an_earlier_operator_refuses() {
        let moving = Record { moving_in: Some(foreign::Move::default()), ..Record::blank(true) };
        assert!(moving.to_json().contains(r#""format": 2"#));
        let read = Record::from_json(&moving.to_json()).unwrap();
        assert_eq!(read, moving);
        assert_eq!(Record { moving_in: None, ..read }.to_json(), Record::blank(true).to_json());
        assert!(Record::blank(true).to_json().contains(r#""format": 1"#));
    }

    #[test]
    fn a_record_is_read_back_whole_and_a_cut_one_is_refused() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let record = voters(rng.u32(1..10)).seen().record;
            let text = record.to_json();
            assert_eq!(Record::from_json(&text), Ok(record));
            assert!(Record::from_json(&text[..rng.usize(..text.len())]).is_err());
        }
    }
}
