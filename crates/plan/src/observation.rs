//! One look at a cluster: the facts, with etcd's membership and each member's diagnosis worked out once.

use std::{collections::BTreeMap, time::Duration};

use api::{Medium, Reason, names};
use jiff::Timestamp;

use crate::{
    Budget, Clocks, ClusterId, Container, Entry, Facts, Fault, Listed, Member, MemberId, Record, Stage, Status, Vitals,
    Wish,
    clocks::Ages,
    diagnosis,
    foreign::Sounding,
    maintenance::{Onsets, Upkeep},
    majority,
    placement::{self, Relocation, Relocations},
};

#[derive(Clone, Debug)]
pub struct Observation {
    pub now: Timestamp,
    pub wish: Wish,
    /// Blank unless `recorded`.
    pub record: Record,
    pub recorded: bool,
    /// In the order of their serials.
    pub members: Vec<Member>,
    pub budget: Option<Budget>,
    pub source: Sounding,
    /// Of the foreign members that are not healthy.
    pub(crate) ailing_since: BTreeMap<MemberId, Timestamp>,
    pub(crate) upkeep: Upkeep,
    pub(crate) onsets: Onsets,
    /// Present only if etcd has quorum and we can reach it.
    pub membership: Option<Membership>,
    pub(crate) faults: BTreeMap<String, Fault>,
    pub(crate) ages: BTreeMap<String, Ages>,
    pub(crate) relocations: Relocations,
    /// For how long there has been no membership to read.
    pub(crate) unread_for: Duration,
    /// The highest raft index that a member of this cluster was seen to have applied.
    pub(crate) furthest: Option<u64>,
}

/// etcd's members, as one of them listed them after a linearizable read.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    pub cluster_id: ClusterId,
    pub leader: MemberId,
    pub listed: Vec<Listed>,
}

impl Membership {
    pub fn voters(&self) -> impl Iterator<Item = &Listed> {
        self.listed.iter().filter(|listed| !listed.learner)
    }
}

impl Observation {
    /// Makes sense of `facts`, and advances the cluster's `clocks` to their time.
    pub fn new(facts: Facts, clocks: &mut Clocks) -> Self {
        let Facts { now, wish, record, mut members, budget, upkeep, source } = facts;
        members.sort_by_cached_key(|member| (names::serial(&wish.name, &member.name), member.name.clone()));
        let mut seen = Self {
            now,
            recorded: record.is_some(),
            record: record.unwrap_or_else(|| Record::blank(wish.peer_urls.tls)),
            wish,
            members,
            budget,
            source,
            ailing_since: BTreeMap::new(),
            upkeep,
            onsets: Onsets::default(),
            membership: None,
            faults: BTreeMap::new(),
            ages: BTreeMap::new(),
            relocations: Relocations::new(),
            unread_for: Duration::ZERO,
            furthest: None,
        };
        seen.membership = seen.read_membership();
        seen.hear_source();
        clocks.time_progress(&mut seen);
        let diagnosed = seen
            .active()
            .filter_map(|(member, entry)| Some((member.name.clone(), diagnosis::diagnose(&seen, member, entry)?)));
        seen.faults = diagnosed.collect();
        clocks.time_faults(&mut seen);
        seen.relocations = placement::survey(&seen, clocks);
        seen
    }

    /// Addresses are reused, so a list counts only if it comes from the cluster and the member that we meant to ask.
    fn read_membership(&self) -> Option<Membership> {
        let urls = &self.wish.peer_urls;
        let expected = if self.recorded { self.record.cluster_id } else { self.wish.reported_cluster_id };
        let lists = self.members.iter().filter_map(|member| {
            let status = member.status().filter(|status| status.in_step)?;
            let listed = status.listed.as_ref()?;
            let is_itself = listed.iter().any(|it| it.id == status.member_id && it.name(urls) == Some(&member.name));
            let is_ours = match expected {
                Some(id) => id == status.cluster_id,
                // Before the formation is recorded, the founders' names are the proof: they are never used twice.
                None => !self.recorded || self.entry(member).is_some_and(|entry| entry.stage == Stage::Founder),
            };
            (is_itself && is_ours).then_some((status, listed, status.leader?))
        });
        let (status, listed, leader) =
            lists.max_by_key(|(status, _, leader)| (status.member_id == *leader, status.applied))?;
        Some(Membership { cluster_id: status.cluster_id, leader, listed: listed.clone() })
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn entry(&self, member: &Member) -> Option<&Entry> {
        self.record.entry(&member.name)
    }

    /// The members in the roster that are not out.
    pub fn active(&self) -> impl Iterator<Item = (&Member, &Entry)> + Clone {
        let entered = self.members.iter().filter_map(|member| Some((member, self.entry(member)?)));
        entered.filter(|(_, entry)| entry.stage != Stage::Out)
    }

    /// The members that have had data, and so never start empty.
    pub(crate) fn with_data(&self) -> impl Iterator<Item = &Member> {
        self.active().filter(|(_, entry)| entry.stage == Stage::Revoked).map(|(member, _)| member)
    }

    pub fn serial(&self, member: &Member) -> Option<u32> {
        names::serial(&self.wish.name, &member.name)
    }

    /// The member in etcd's list: by its ID once that is recorded, and until then by its peer URL.
    pub fn listed(&self, member: &Member) -> Option<&Listed> {
        let mut listed = self.membership.as_ref()?.listed.iter();
        match self.entry(member).and_then(|entry| entry.id) {
            Some(id) => listed.find(|it| it.id == id),
            None => listed.find(|it| it.name(&self.wish.peer_urls) == Some(&member.name)),
        }
    }

    pub fn is_voter(&self, member: &Member) -> bool {
        self.listed(member).is_some_and(|listed| !listed.learner)
    }

    pub fn is_leader(&self, member: &Member) -> bool {
        self.membership.as_ref().zip(self.listed(member)).is_some_and(|(all, listed)| all.leader == listed.id)
    }

    pub fn leader(&self) -> Option<&Member> {
        self.members.iter().find(|member| self.is_leader(member))
    }

    /// What answers at the member's address carries an ID that is not the member's.
    pub fn is_foreign(&self, member: &Member) -> bool {
        let own = self.entry(member).and_then(|entry| entry.id).or_else(|| Some(self.listed(member)?.id));
        let given = member.status().map(|status| status.member_id).or_else(|| member.vitals()?.member_id);
        let wrong_cluster = member.status().zip(self.record.cluster_id).is_some_and(|(it, id)| it.cluster_id != id);
        let is_seed = self.entry(member).is_some_and(|entry| entry.stage == Stage::Seed);
        (wrong_cluster && !is_seed) || own.zip(given).is_some_and(|(own, given)| own != given)
    }

    /// The member's status, if it is the member that gave it.
    pub fn own_status<'a>(&self, member: &'a Member) -> Option<&'a Status> {
        member.status().filter(|_| !self.is_foreign(member))
    }

    /// The member's vitals, if they carry the ID that etcd lists for it.
    pub(crate) fn own_vitals<'a>(&self, member: &'a Member) -> Option<&'a Vitals> {
        let id = self.listed(member).filter(|_| !self.is_foreign(member))?.id;
        member.vitals().filter(|vitals| vitals.member_id == Some(id))
    }

    /// The member, voter or learner, is in step with the leader, and nothing is about to stop its Pod.
    pub fn is_healthy(&self, member: &Member) -> bool {
        self.listed(member).is_some()
            && self.own_status(member).is_some_and(|status| status.in_step)
            && self.keeps_its_pod(member)
    }

    /// The member would be healthy, but only its metrics port says so.
    pub(crate) fn is_in_step_by_its_vitals(&self, member: &Member) -> bool {
        self.own_vitals(member).is_some_and(|vitals| vitals.in_step) && self.keeps_its_pod(member)
    }

    fn keeps_its_pod(&self, member: &Member) -> bool {
        member.live_pod().is_some() && self.budget.as_ref().is_none_or(|budget| !budget.evicting.contains(&member.name))
    }

    /// The member whose place this one was made to take.
    pub(crate) fn predecessor(&self, member: &Member) -> Option<&Member> {
        self.member(self.entry(member)?.succeeds.as_ref()?)
    }

    /// The members that were made to take this one's place.
    pub(crate) fn successors(&self, member: &Member) -> impl Iterator<Item = (&Member, &Entry)> {
        self.active().filter(|(_, entry)| entry.succeeds.as_ref() == Some(&member.name))
    }

    /// The member is not healthy, and Kubernetes agrees. One that merely missed a probe is neither healthy nor down.
    pub fn is_down(&self, member: &Member) -> bool {
        let looks_well = member.live_pod().is_some_and(|pod| pod.probe_passes()) && !member.node_is_lost();
        !self.is_healthy(member) && (!looks_well || self.is_foreign(member))
    }

    /// The member is a healthy voter, and in the client Service.
    pub fn is_ready(&self, member: &Member) -> bool {
        let in_service = member.live_pod().is_some_and(|pod| pod.ready && pod.serving.is_some());
        self.is_voter(member) && self.is_healthy(member) && in_service
    }

    /// The member's Pod is meant to be stopped.
    pub fn is_resting(&self, member: &Member) -> bool {
        let can_stop = self.entry(member).is_some_and(|entry| entry.medium == Medium::Pvc);
        self.record.parked || (can_stop && member.object.as_ref().is_some_and(|object| object.paused))
    }

    /// V: the number of voters that etcd lists.
    pub fn voters(&self) -> usize {
        self.membership.as_ref().map_or(0, |membership| membership.voters().count())
    }

    /// V without the foreign voters.
    pub fn own_voters(&self) -> usize {
        self.voters() - self.foreign_voters().count()
    }

    /// The size of H, with the foreign voters.
    pub fn healthy_count(&self) -> usize {
        self.healthy_voters().count() + self.healthy_foreign_voters().count()
    }

    /// Our members in H: the voters that are healthy.
    pub fn healthy_voters(&self) -> impl Iterator<Item = &Member> {
        self.active().map(|(member, _)| member).filter(|member| self.is_voter(member) && self.is_healthy(member))
    }

    pub fn has_healthy_majority(&self) -> bool {
        self.healthy_count() >= majority(self.voters())
    }

    /// We read no membership, yet the kubelets find a majority ready and no member says that it lacks a leader.
    pub fn is_blind(&self) -> bool {
        self.membership.is_none()
            && self.with_data().filter(|member| !self.is_down(member)).count() >= majority(self.with_data().count())
            && !self.with_data().any(|member| member.has_leader() == Some(false))
    }

    /// Members that etcd lists and the roster does not, but for the foreign ones.
    pub fn orphans(&self) -> impl Iterator<Item = &Listed> {
        let listed = self.membership.iter().flat_map(|membership| &membership.listed);
        listed.filter(|it| !self.is_in_roster(it) && !self.foreign_members().any(|foreign| foreign.id == it.id))
    }

    pub(crate) fn is_in_roster(&self, listed: &Listed) -> bool {
        self.active().any(|(member, _)| self.listed(member).is_some_and(|own| own.id == listed.id))
    }

    /// Until when the member's node is held for a planned reboot, if it is.
    pub(crate) fn held_until(&self, member: &Member) -> Option<Timestamp> {
        member.node.as_ref()?.hold_until.filter(|until| *until > self.now)
    }

    /// A certificate is missing or has expired, so a member that is restarted would not come back.
    pub(crate) fn is_tls_halted(&self) -> bool {
        self.record.tls.as_ref().is_some_and(|tls| tls.halted)
    }

    pub fn fault(&self, member: &Member) -> Option<&Fault> {
        self.faults.get(&member.name)
    }

    /// Why, and where to, the member is to give way to a successor on another node.
    pub fn relocation(&self, member: &Member) -> Option<&Relocation> {
        self.relocations.get(&member.name)?.as_ref().ok()
    }

    pub(crate) fn has_fault(&self, member: &Member, reason: Reason) -> bool {
        self.fault(member).is_some_and(|fault| fault.reason == reason)
    }

    pub(crate) fn ages(&self, member: &Member) -> Ages {
        self.ages.get(&member.name).copied().unwrap_or_default()
    }

    pub(crate) fn since(&self, then: Timestamp) -> Duration {
        self.now.duration_since(then).try_into().unwrap_or_default()
    }

    /// From `then` to the cluster's next tick. Ticks fall on the wall clock, at an offset that the cluster's ID gives, so
    /// a new operator needs no note of the last one, and those of a fleet do not come all at once.
    pub(crate) fn until_tick(&self, then: Timestamp, period: Duration) -> Option<Duration> {
        let period = period.as_millis().max(1000);
        let shifted = u128::from(then.as_millisecond().unsigned_abs()) + u128::from(self.record.cluster_id?.0);
        Some(Duration::from_millis((period - shifted % period).try_into().ok()?))
    }

    /// The restarts that came before the member last ran for `stableAfter`.
    pub fn forgiven_restarts(&self, member: &Member) -> u32 {
        let Some(pod) = &member.pod else { return 0 };
        let stable = self.wish.self_heal.stable_after.0;
        let last_run_was_long = pod.exit.as_ref().is_some_and(|exit| exit.ran_for >= stable);
        let now_forgiven = match pod.container {
            Container::Running { since, .. } if self.since(since) >= stable => pod.restarts,
            _ if last_run_was_long => pod.deaths().saturating_sub(1),
            _ => 0,
        };
        now_forgiven.max(member.object.as_ref().map_or(0, |object| object.forgiven_restarts)).min(pod.restarts)
    }

    pub(crate) fn recent_restarts(&self, member: &Member) -> u32 {
        member.pod.as_ref().map_or(0, |pod| pod.restarts - self.forgiven_restarts(member))
    }
}
