//! Makes a status from what we saw, and from what the operator has reported.

use std::collections::BTreeSet;

use api::{EtcdCluster, Reason, Role, condition::*};
use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use plan::{
    MemberId, Stage,
    report::{self, Verdict, without_runbook},
};

use super::{Alarm, Cause, Certificate, Condition, Foreign, Member, Status};
use crate::look::{Look, Operator};

pub async fn gather(look: &Look) -> Status {
    let (seen, objects, live) = (&look.seen, &look.survey.objects, look.is_live());
    let (spec, reported) = (&objects.cluster.spec, objects.cluster.status.clone().unwrap_or_default());
    let asking = seen
        .members
        .iter()
        .filter(|member| seen.own_status(member).is_some())
        .map(|member| async move { look.survey.connection(&member.name).ok()?.alarms().await.ok() });
    let answers: Vec<_> = join_all(asking).await.into_iter().flatten().collect();
    // A volume that is kept for inspection is no member.
    let present = seen.members.iter().filter(|member| member.object.is_some() || seen.entry(member).is_some());
    let members: Vec<_> = present.map(|it| member(look, it)).collect();
    let foreign_members = foreign(look);

    let conditions = conditions(look);
    let available = conditions.iter().find(|it| it.type_ == AVAILABLE).filter(|it| it.status != "Unknown");
    let has_view = has_view(look);
    let quorum = if has_view { Some(seen.membership.is_some()) } else { available.map(|it| it.status == "True") };
    let foreign_voters = foreign_members.iter().filter(|it| it.role != Some(Role::Learner));
    let voters = match seen.membership {
        Some(_) => seen.voters(),
        None => {
            seen.record.active().filter(|entry| entry.stage != Stage::Joiner).count() + foreign_voters.clone().count()
        }
    };
    let healthy = match quorum {
        Some(_) if has_view => Some(seen.healthy_count()),
        Some(_) => usize::try_from(reported.ready_replicas)
            .ok()
            .map(|ours| ours + foreign_voters.filter(|it| it.healthy).count()),
        None => None,
    };
    let alarms: BTreeSet<_> = answers.iter().flatten().collect();
    let alarms = alarms.into_iter().map(|alarm| {
        let member_id = MemberId(alarm.member_id).to_string();
        let member = members.iter().find(|it| it.member_id.as_ref() == Some(&member_id)).map(|it| it.name.clone());
        let member =
            member.or_else(|| foreign_members.iter().find(|it| it.member_id == member_id).map(|it| it.name.clone()));
        Alarm { type_: alarm.kind.clone(), member_id, member }
    });
    let alarms = Some(alarms.collect()).filter(|_| !answers.is_empty());
    let foreign_leader = foreign_members.iter().find(|it| it.role == Some(Role::Leader)).map(|it| it.name.clone());
    Status {
        namespace: objects.key.namespace.clone(),
        cluster: objects.key.name.clone(),
        observed_at: seen.now.round(jiff::Unit::Second).unwrap_or(seen.now),
        live,
        operator: look.operator,
        class_name: objects.cluster.class().map(String::from),
        cluster_id: seen.record.cluster_id.map(|id| id.to_string()).or(reported.cluster_id),
        endpoint: reported.endpoint,
        auth_enabled: reported.auth_enabled,
        suspended: spec.suspend && look.problem.is_none(),
        replicas: seen.wish.replicas,
        quorum,
        voters,
        healthy_voters: healthy,
        failure_tolerance: healthy.map(|healthy| healthy.saturating_sub(plan::majority(voters))),
        leader: if has_view {
            seen.leader().map(|leader| leader.name.clone()).or(foreign_leader)
        } else {
            reported.leader
        },
        conditions,
        members,
        foreign_members,
        alarms,
        certificates: certificates(&objects.cluster),
        last_backup: objects.cluster.status.as_ref().and_then(|it| Some(it.last_backup.as_ref()?.taken_at.0)),
        warnings: look.warnings.clone(),
    }
}

/// Whether our look shows the cluster's health. Until one of its members votes, only the operator asks a source.
fn has_view(look: &Look) -> bool {
    let (seen, spec) = (&look.seen, &look.survey.objects.cluster.spec);
    let is_about_to = !seen.recorded && plan::foreign::Terms::of(spec).is_some();
    look.is_live() && (seen.membership.is_some() || !(seen.is_moving_in() || is_about_to))
}

/// Their health is the operator's word. Who is still a member, and who leads, is etcd's if it was asked.
fn foreign(look: &Look) -> Vec<Foreign> {
    let reported = look.survey.objects.cluster.status.iter().flat_map(|status| &status.foreign_members);
    let current = reported.filter_map(|it| {
        let role = match &look.seen.membership {
            None => it.role,
            Some(membership) => {
                let listed = membership.listed.iter().find(|listed| listed.id.to_string() == it.member_id)?;
                let of_voter = if listed.id == membership.leader { Role::Leader } else { Role::Follower };
                Some(if listed.learner { Role::Learner } else { of_voter })
            }
        };
        let api::ForeignMember { name, member_id, peer_urls, healthy, version, .. } = it.clone();
        Some(Foreign { name, member_id, role, healthy, version, peer_urls })
    });
    current.collect()
}

fn certificates(cluster: &EtcdCluster) -> Vec<Certificate> {
    let (wished, reported) = (&cluster.spec.tls, cluster.status.as_ref().and_then(|status| status.tls.as_ref()));
    let listed = reported.into_iter().flat_map(|tls| &tls.certificates).map(|it| Certificate {
        name: it.name.clone(),
        mode: if it.name.starts_with("peer") { wished.peer.mode } else { wished.client.port.mode },
        expires_at: it.expires_at.0,
    });
    listed.collect()
}

fn ours(type_: &str, verdict: &Verdict) -> Condition {
    let status = verdict.status.map_or("Unknown", |status| if status { "True" } else { "False" });
    let cause = Cause { reason: verdict.reason.to_string(), message: without_runbook(&verdict.message).into() };
    Condition { type_: type_.into(), status: status.into(), cause }
}

fn theirs(reported: &meta::Condition) -> Condition {
    let cause = Cause { reason: reported.reason.clone(), message: without_runbook(&reported.message).into() };
    Condition { type_: reported.type_.clone(), status: reported.status.clone(), cause }
}

/// One look shows nothing of timers, certificates or refusals by the API server. So an operator that is at work is
/// believed when it reports trouble, and never when it reports none.
pub(super) fn choose(
    fresh: Option<Condition>,
    reported: Option<&meta::Condition>,
    operator: Operator,
    generation: Option<i64>,
) -> Option<Condition> {
    let is_telling = |it: &&meta::Condition| {
        let is_calm = [Reason::Healthy, Reason::NotWaiting].iter().any(|calm| calm.as_str() == it.reason);
        operator != Operator::Down && it.observed_generation == generation && !is_calm && it.type_ != AVAILABLE
    };
    reported.filter(is_telling).map(theirs).or(fresh).or(reported.map(theirs))
}

fn conditions(look: &Look) -> Vec<Condition> {
    let cluster = &look.survey.objects.cluster;
    let reported = cluster.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let hold = look.problem.clone().or_else(|| plan::cluster::next(&look.seen).hold);
    let own = report::cluster(&look.seen, hold.as_ref());
    let own =
        [(AVAILABLE, own.available), (READY, own.ready), (PROGRESSING, own.progressing), (DEGRADED, own.degraded)];
    let chosen = own.iter().filter_map(|(type_, verdict)| {
        let fresh = has_view(look).then(|| ours(type_, verdict));
        choose(fresh, reported.iter().find(|it| it.type_ == *type_), look.operator, cluster.metadata.generation)
    });
    let others = reported.iter().filter(|it| own.iter().all(|(type_, _)| it.type_ != *type_));
    chosen.chain(others.map(theirs)).collect()
}

fn member(look: &Look, member: &plan::Member) -> Member {
    let (seen, objects, is_seen) = (&look.seen, &look.survey.objects, look.sees(member));
    let object = objects.member(&member.name);
    let reported = object.and_then(|object| object.status.clone()).unwrap_or_default();
    let own = report::member(seen, member, plan::member::next(seen, &member.name).hold.as_ref());
    let condition = |type_: &str, verdict: &Verdict, is_sound: bool| {
        let (fresh, generation) = (ours(type_, verdict), object.and_then(|object| object.metadata.generation));
        let reported = reported.conditions.iter().find(|it| it.type_ == type_);
        choose(is_sound.then(|| fresh.clone()), reported, look.operator, generation).unwrap_or(fresh)
    };
    let ready = condition(READY, &own.ready, look.is_live() && (is_seen || seen.is_down(member)));
    let waiting = condition(WAITING, &own.waiting, look.is_live());
    let (entry, status) = (seen.entry(member), seen.own_status(member));
    let applied = |it: &plan::Member| it.applied().filter(|applied| *applied > 0 && !seen.is_foreign(it));
    let furthest = seen.members.iter().filter_map(applied).max();
    Member {
        name: member.name.clone(),
        member_id: entry.and_then(|entry| entry.id).map(|id| id.to_string()).or(reported.member_id.clone()),
        phase: if is_seen { Some(own.phase) } else { reported.phase },
        role: if is_seen || look.is_live() { own.role } else { reported.role },
        ready: ready.status == "True",
        state: ready.cause,
        waiting: (waiting.status == "True").then_some(waiting.cause),
        suspended: member.is_suspended(),
        version: status.map(|status| status.version.clone()).or(reported.version.clone()),
        node: member.node.as_ref().map(|node| node.name.clone()),
        zone: member.node.as_ref().and_then(|node| node.zone.clone()),
        medium: entry.map(|entry| entry.medium),
        restarts: member.pod.as_ref().map_or(0, |pod| pod.restarts),
        applied_index: applied(member),
        lag: furthest.zip(applied(member)).map(|(furthest, own)| furthest - own),
        db_size_bytes: status.map(|status| status.db_size),
        db_in_use_bytes: status.map(|status| status.db_in_use),
        quota_bytes: member.quota,
    }
}
