//! Moving a running etcd in. That etcd is the **source**, and its members are **foreign**.
//!
//! ```text
//! checks --> the record takes the source's cluster ID --> our members join --> the foreign ones retire --> done
//!                                '------ deleting the EtcdCluster takes ours out again ------'
//! ```
//!
//! Foreign members count in V and in H. They have no entry in the roster, so no rule that heals, restarts or defragments
//! ever sees one. The source may add and remove its own meanwhile: whoever is listed without a peer URL of ours is foreign.

mod checks;
pub mod report;
mod retire;
mod url;

use std::{collections::BTreeSet, time::Duration};

use api::{Join, Reason};
pub use checks::{Access, Inspection, Terms, obstacles};
pub(crate) use retire::{is_asked as is_retiring, release, retire};
use serde::{Deserialize, Serialize};
pub use url::{ServiceName, Url, leads};

use crate::{
    Change, Hold, Listed, Member, MemberId, Membership, Observation, Stage, Status, Step, Verb, maintenance::AlarmKind,
    step::Ruling,
};

/// No kubelet's word is at hand for a foreign member, so only time tells one that is down from one that missed a probe.
/// This is longer than a look stays fresh.
const DOWN_AFTER: Duration = Duration::from_secs(10);

/// A move that is under way, as the record keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    /// The way to the source, should it be taken out of the spec.
    pub join: Join,
    /// As etcd last listed them.
    pub members: Vec<Foreign>,
    /// The hosts in the peer URLs of all who have been foreign members. It never shrinks, since a change rolls our Pods.
    pub hosts: BTreeSet<String>,
    /// The raft index that the source had applied when the move began.
    pub applied: u64,
    /// A login at the source gave a JWT.
    #[serde(default)]
    pub signs_tokens: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Foreign {
    pub id: MemberId,
    /// Its ID, if etcd has no name for it.
    pub name: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(default, rename = "clientURLs")]
    pub client_urls: Vec<String>,
}

/// What one probe of the source found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sounding {
    /// One for each member that answered, at whichever address.
    pub heard: Vec<Status>,
    /// The names and URLs in the lists that they gave.
    pub roll: Vec<Foreign>,
    /// Why an endpoint, or a Secret, was of no use. A refused login is told here after the move too.
    pub failures: Vec<Hold>,
    /// Present only before the move.
    pub inspection: Option<Inspection>,
    /// For an onlooker that cannot ask them: the members that the operator reports as healthy.
    pub vouched: Vec<MemberId>,
}

impl Sounding {
    pub fn status(&self, id: MemberId) -> Option<&Status> {
        self.heard.iter().find(|status| status.member_id == id)
    }

    /// The membership, by the word of the leader or else of the member that has come furthest.
    pub fn membership(&self) -> Option<Membership> {
        let lists =
            self.heard.iter().filter(|it| it.in_step).filter_map(|it| Some((it, it.listed.as_ref()?, it.leader?)));
        let (status, listed, leader) = lists.max_by_key(|(it, _, leader)| (it.member_id == *leader, it.applied))?;
        Some(Membership { cluster_id: status.cluster_id, leader, listed: listed.clone() })
    }

    fn describe(&self, listed: &Listed, known: &[Foreign]) -> Foreign {
        let told = self.roll.iter().chain(known).find(|it| it.id == listed.id);
        Foreign {
            id: listed.id,
            name: told.map_or_else(|| listed.id.to_string(), |it| it.name.clone()),
            peer_urls: listed.peer_urls.clone(),
            client_urls: told.map(|it| it.client_urls.clone()).unwrap_or_default(),
        }
    }
}

impl Move {
    /// With `listed` for its members.
    fn with<'a>(&self, seen: &Observation, listed: impl Iterator<Item = &'a Listed>) -> Self {
        let mut members: Vec<_> = listed.map(|it| seen.source.describe(it, &self.members)).collect();
        members.sort_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        let urls = members.iter().flat_map(|it| &it.peer_urls).filter_map(|url| Url::parse(url));
        Self {
            join: seen.wish.join.as_ref().map_or(&self.join, |terms| &terms.join).clone(),
            hosts: urls.map(|url| url.host).chain(self.hosts.iter().cloned()).collect(),
            members,
            applied: self.applied,
            signs_tokens: self.signs_tokens,
        }
    }
}

impl Observation {
    /// Some members of etcd may be foreign.
    pub fn is_moving_in(&self) -> bool {
        if self.recorded { self.record.moving_in.is_some() } else { self.wish.reports_foreign_members }
    }

    /// The EtcdCluster is deleted, and its members are to leave the source's cluster first.
    pub fn is_moving_back(&self) -> bool {
        self.wish.deleting && self.is_moving_in()
    }

    pub fn foreign_members(&self) -> impl Iterator<Item = &Listed> {
        let listed = self.membership.iter().filter(|_| self.is_moving_in()).flat_map(|all| &all.listed);
        listed.filter(|it| it.name(&self.wish.peer_urls).is_none() && !self.is_in_roster(it))
    }

    pub(crate) fn foreign_voters(&self) -> impl Iterator<Item = &Listed> {
        self.foreign_members().filter(|it| !it.learner)
    }

    /// The foreign voters that have just served a linearizable read.
    pub fn healthy_foreign_voters(&self) -> impl Iterator<Item = &Listed> {
        self.foreign_voters().filter(|it| self.is_healthy_foreign(it))
    }

    pub(crate) fn is_healthy_foreign(&self, listed: &Listed) -> bool {
        self.source.status(listed.id).is_some_and(|status| status.in_step) || self.source.vouched.contains(&listed.id)
    }

    /// For how long the foreign member has not been healthy.
    pub(crate) fn ailing_for(&self, listed: &Listed) -> Option<Duration> {
        self.ailing_since.get(&listed.id).map(|since| self.since(*since))
    }

    /// One that the others follow is only out of our sight.
    pub(crate) fn is_down_foreign(&self, listed: &Listed) -> bool {
        self.ailing_for(listed) >= Some(DOWN_AFTER)
            && self.membership.as_ref().is_some_and(|all| all.leader != listed.id)
    }

    /// What a foreign member is called.
    pub fn foreign_name(&self, id: MemberId) -> String {
        let known = self.record.moving_in.iter().flat_map(|it| &it.members).chain(&self.source.roll);
        known.filter(|it| it.id == id).map(|it| it.name.clone()).next().unwrap_or_else(|| id.to_string())
    }

    /// The foreign voter that leads, or else any that is healthy.
    pub fn best_foreign_voter(&self) -> Option<(MemberId, bool)> {
        let leader = self.membership.as_ref()?.leader;
        self.healthy_foreign_voters().map(|it| (it.id, it.id == leader)).max_by_key(|(_, leads)| *leads)
    }

    /// Drops what was heard from another cluster, and reads the membership from the rest if no member of ours gave it.
    ///
    /// A source whose members all come back empty forms again under the same IDs. Believing that one's list would take
    /// our members for removed, and delete the only data left.
    pub(crate) fn hear_source(&mut self) {
        if !self.is_moving_in() {
            return;
        }
        let expected = if self.recorded { self.record.cluster_id } else { self.wish.reported_cluster_id };
        let floor = self.record.moving_in.as_ref().map_or(0, |it| it.applied);
        let is_witness = |member: &&Member| {
            let is_leaving = self.record.claim(&member.name).is_some_and(|claim| claim.verb == Verb::Remove);
            let is_out = self.membership.is_some() && self.listed(member).is_none();
            member.answers() && !self.is_foreign(member) && !is_leaving && !is_out
        };
        let witnesses: Vec<_> = self.with_data().filter(is_witness).filter_map(|it| self.entry(it)?.id).collect();
        self.source.heard.retain(|status| {
            let knows = |listed: &Vec<Listed>| witnesses.iter().all(|id| listed.iter().any(|it| it.id == *id));
            Some(status.cluster_id) == expected && status.applied >= floor && status.listed.as_ref().is_none_or(knows)
        });
        self.membership = self.membership.take().or_else(|| self.source.membership());
    }
}

/// Takes the source's cluster for this one, once nothing stands in the way. No member of ours exists yet.
pub(crate) fn begin(seen: &Observation, terms: &Terms) -> Ruling {
    let obstacles = obstacles(terms, &seen.source);
    if let Some(first) = obstacles.first() {
        let all: Vec<_> = obstacles.iter().map(|hold| hold.message.as_str()).collect();
        return Err(Hold::new(first.reason, format!("will not join the source: {}", all.join(". Also: "))));
    }
    let Some(membership) = seen.source.membership() else { return Ok(None) };
    let applied = seen.source.heard.iter().map(|status| status.applied).min().unwrap_or(0);
    let signs_tokens = seen.source.inspection.as_ref().is_some_and(Inspection::signs_tokens);
    Step::write(&seen.record, Change::Join, |record| {
        record.cluster_id = Some(membership.cluster_id);
        record.peer_tls = membership.listed.iter().any(Listed::is_https);
        record.version = Some(terms.version.clone());
        // Nothing tells whether the source was 3.5 a short while ago.
        record.old_log_until = (terms.version.minor == 6).then_some(applied);
        record.founding.iter_mut().for_each(|founding| founding.formed_at = Some(seen.now));
        record.moving_in = Some(Move { applied, signs_tokens, ..Move::default() }.with(seen, membership.listed.iter()));
    })
}

/// For a record that is rebuilt. Whoever is not ours is spared wherever a move may have been under way.
pub(crate) fn resume(seen: &Observation) -> Option<Move> {
    let listed = seen.membership.iter().flat_map(|all| &all.listed);
    let found = Move::default().with(seen, listed.filter(|it| it.name(&seen.wish.peer_urls).is_none()));
    let may_be_moving = seen.wish.reports_foreign_members || seen.wish.join.is_some();
    (may_be_moving && !found.members.is_empty()).then_some(found)
}

/// Keeps the record's foreign members as etcd lists them, and ends the move once there is none.
pub(crate) fn track(seen: &Observation) -> Ruling {
    let Some(before) = seen.record.moving_in.as_ref().filter(|_| seen.membership.is_some()) else { return Ok(None) };
    // Learners are no cluster to go back to.
    if seen.foreign_members().all(|it| it.learner && seen.wish.deleting) {
        return Step::write(&seen.record, Change::MovedIn, |record| {
            record.moving_in = None;
            record.claims.retain(|claim| claim.cause != Reason::RetiringSource);
        });
    }
    let now = before.with(seen, seen.foreign_members());
    if now == *before {
        return Ok(None);
    }
    Step::write(&seen.record, Change::Tidy, |record| record.moving_in = Some(now))
}

/// Why the volume of a member that has left etcd may hold the only good copy.
pub(crate) fn reason_to_keep_data(seen: &Observation, member: &Member) -> Option<Reason> {
    let has_had_data = seen.entry(member).is_some_and(|entry| entry.stage == Stage::Revoked);
    let is_claimed = seen.record.claim(&member.name).is_some_and(|claim| claim.verb == Verb::Remove);
    if !seen.is_moving_in() || !has_had_data {
        None
    } else if !is_claimed {
        // A source that has formed again, empty and under the same IDs, would not list it either.
        Some(Reason::RemovedFromEtcd)
    } else {
        // What is left of a source that was told to retire is about to be deleted.
        let recorded = seen.record.moving_in.as_ref().map(|it| &it.join);
        let is_retiring = seen.wish.join.as_ref().map(|it| &it.join).or(recorded).is_some_and(|it| it.retire_source);
        (is_retiring && seen.wish.deleting).then_some(Reason::MovingBack)
    }
}

/// Nothing tells which copy is the wrong one, since hashes are not compared during a move.
pub(crate) fn needs_no_corruption(seen: &Observation) -> Result<(), Hold> {
    let ours = seen.healthy_voters().filter_map(|member| member.status());
    let mut alarms = ours.chain(seen.source.heard.iter().filter(|it| it.in_step)).flat_map(|status| &status.alarms);
    if !seen.is_moving_in() || !alarms.any(|alarm| alarm.kind == AlarmKind::Corrupt) {
        return Ok(());
    }
    let message = "etcd has raised CORRUPT; remove the member whose data is wrong, then run etcdctl alarm disarm";
    Err(Hold::new(Reason::CorruptAlarm, message))
}

/// Refuses what must wait until the source has retired.
pub(crate) fn needs_no_source(seen: &Observation, wish: &str, fix: &str) -> Result<(), Hold> {
    if !seen.is_moving_in() {
        return Ok(());
    }
    let why = format!("the source's members have not retired; {fix}, or set spec.bootstrap.join.retireSource");
    Err(Hold::new(Reason::SourceIncompatible, why).of(wish))
}

/// Whether a deleted cluster with this record has yet to take members out of the source's cluster.
pub fn holds_deletion(record: &crate::Record) -> bool {
    record.moving_in.is_some() && !record.roster.is_empty()
}

#[cfg(test)]
mod checks_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod url_tests;
