//! What people are told about a move.

use api::{ForeignMember, Reason, Role};

use super::retire;
use crate::{Hold, Observation, report::DOUBT};

/// For the status.
pub fn members(seen: &Observation) -> Vec<ForeignMember> {
    let recorded = seen.record.moving_in.iter().flat_map(|it| &it.members);
    let told = recorded.map(|member| {
        let listed = seen.foreign_members().find(|it| it.id == member.id);
        ForeignMember {
            name: member.name.clone(),
            member_id: member.id.to_string(),
            peer_urls: member.peer_urls.clone(),
            healthy: listed.is_some_and(|it| seen.is_healthy_foreign(it)),
            role: listed.zip(seen.membership.as_ref()).map(|(it, all)| match it.learner {
                true => Role::Learner,
                false if it.id == all.leader => Role::Leader,
                false => Role::Follower,
            }),
            version: seen.source.status(member.id).map(|status| status.version.clone()),
        }
    });
    told.collect()
}

/// The name of the foreign member that leads.
pub fn leader(seen: &Observation) -> Option<String> {
    let leader = seen.membership.as_ref()?.leader;
    seen.foreign_members().any(|it| it.id == leader).then(|| seen.foreign_name(leader))
}

/// The foreign members that gave no answer.
pub(crate) fn silent(seen: &Observation) -> impl Iterator<Item = &str> {
    let recorded = seen.record.moving_in.iter().flat_map(|it| &it.members);
    recorded.filter(|it| seen.source.status(it.id).is_none()).map(|it| it.name.as_str())
}

/// Why the membership cannot be read, where that may be for want of a login, or of a way to the source.
pub(crate) fn outage(seen: &Observation) -> Option<Hold> {
    let ours_could_tell = seen.with_data().any(|it| it.has_leader() == Some(false));
    refusal(seen).or_else(|| silence(seen)).filter(|_| !ours_could_tell)
}

fn refusal(seen: &Observation) -> Option<Hold> {
    seen.source.failures.iter().find(|hold| hold.reason == Reason::LoginRefused).cloned()
}

/// Why no foreign member answers, if none does.
fn silence(seen: &Observation) -> Option<Hold> {
    let unexplained = || Hold::new(Reason::SourceUnreachable, "no member of the source answers as itself");
    (seen.is_moving_in() && seen.source.heard.is_empty())
        .then(|| seen.source.failures.first().cloned().unwrap_or_else(unexplained))
}

pub(crate) fn trouble(seen: &Observation) -> Option<(Reason, String)> {
    let said = |hold: Hold| (hold.reason, hold.message);
    // etcd has quorum, so it has voters that are well and that the operator cannot ask.
    if seen.is_moving_in() && seen.membership.is_some() && !seen.has_healthy_majority() {
        return refusal(seen).or_else(|| silence(seen).filter(|_| !seen.source.failures.is_empty())).map(said);
    }
    let ailing = seen.foreign_members().filter(|it| seen.ailing_for(it) >= Some(DOUBT));
    let listed = ailing.min_by_key(|it| it.learner)?;
    if let Some(refusal) = refusal(seen) {
        return Some(said(refusal));
    }
    let (name, id) = (seen.foreign_name(listed.id), listed.id);
    let fix = if retire::is_asked(seen) {
        "it is the next to retire".into()
    } else {
        format!("bring it back, run etcdctl member remove {id}, or set spec.bootstrap.join.retireSource")
    };
    let state = if listed.learner { "is a learner" } else { "is not healthy" };
    let cause = seen.source.failures.first().filter(|_| seen.source.heard.is_empty());
    let cause = cause.map(|hold| format!(". Also: {}", hold.message)).unwrap_or_default();
    Some((
        Reason::SourceUnhealthy,
        format!("the source's member {name} {state}, and no member joins meanwhile; {fix}{cause}"),
    ))
}

/// What is left to do. Our members and the source's side by side are a cluster that matches its spec.
pub(crate) fn work(seen: &Observation) -> Option<(Reason, String)> {
    let (ours, wanted, theirs) = (seen.own_voters(), seen.wish.replicas, seen.record.moving_in.as_ref()?.members.len());
    if ours < wanted {
        Some((Reason::MovingIn, format!("{ours} of {wanted} members vote, beside {theirs} of the source")))
    } else {
        let hold = retire::retire(seen).err().filter(|hold| hold.reason == Reason::RetiringSource);
        let held = hold.map(|hold| format!("; {}", hold.message)).unwrap_or_default();
        retire::is_asked(seen)
            .then(|| (Reason::RetiringSource, format!("{theirs} of the source's members are left{held}")))
    }
}

/// What a deleted cluster waits for.
pub(crate) fn way_back(seen: &Observation, hold: Option<&Hold>) -> String {
    let left: Vec<_> = seen.record.roster.iter().map(|entry| entry.name.as_str()).collect();
    let held = hold.map(|hold| format!("; {}", hold.message)).unwrap_or_default();
    format!(
        "the deletion waits for etcd, so that the source keeps its quorum: [{}] have yet to leave{held}",
        left.join(", ")
    )
}
