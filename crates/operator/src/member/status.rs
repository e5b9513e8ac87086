//! The EtcdMember's status.

use api::{EtcdMember, EtcdMemberStatus, Phase, Reason, condition};
use plan::{
    Hold, Note,
    report::{self, Verdict, human_size},
};

use super::last_good;
use crate::{conditions, context::Context, kubernetes::Outcome, look::Sight};

pub(super) async fn write(context: &Context, sight: &Sight, name: &str, hold: Option<&Hold>) -> Outcome {
    let seen = &sight.seen;
    let (Some(member), Some(object)) = (seen.member(name), sight.objects.member(name)) else { return Ok(()) };
    if report::is_in_doubt(seen) {
        return Ok(());
    }
    let mut report = report::member(seen, member, hold);
    let is_refused = matches!(report.waiting.reason, Reason::ObjectRefused | Reason::NameTaken);
    if is_refused && member.pod.is_none() {
        report.ready = Verdict { status: Some(false), ..report.waiting.clone() };
    }
    let before = object.status.clone().unwrap_or_default();
    let (entry, status) = (seen.entry(member), seen.own_status(member));
    let id = entry.and_then(|entry| entry.id.or_else(|| Some(seen.listed(member)?.id)));
    let verdicts = [(condition::READY, &report.ready), (condition::WAITING, &report.waiting)];
    let done = before.requests.move_to_node.clone().filter(|it| object.spec.move_to_node.as_ref() == Some(&it.value));
    let move_to_node = plan::placement::answer(seen, member, hold).or(done);
    let after = EtcdMemberStatus {
        observed_generation: object.metadata.generation,
        phase: Some(report.phase),
        member_id: id.map(|id| id.to_string()).or(before.member_id.clone()),
        role: report.role,
        version: status.map(|status| status.version.clone()).or(before.version.clone()),
        node: member.node.as_ref().map(|node| node.name.clone()),
        pod_uid: member.pod.as_ref().map(|pod| pod.uid.clone()),
        restarts: member.pod.as_ref().and_then(|pod| pod.restarts.try_into().ok()).unwrap_or_default(),
        forgiven_restarts: seen.forgiven_restarts(member).try_into().unwrap_or_default(),
        medium: entry.map(|entry| entry.medium),
        db_size: status.map(|status| human_size(status.db_size)).or(before.db_size.clone()),
        reason: (report.ready.status != Some(true)).then(|| report.ready.reason.to_string()),
        requests: api::Requests { move_to_node, ..report::requests(seen, member, hold, &before.requests) },
        last_good_pod: last_good::to_keep(context, sight, member, before.last_good_pod.as_ref()),
        conditions: conditions::build(&before.conditions, object.metadata.generation, verdicts),
    };
    conditions::write(&context.kubernetes, object, &before, &after).await?;

    let is_fault = seen.fault(member).is_some_and(|fault| fault.reason == report.ready.reason);
    // Every successor waits a moment for its predecessor's removal, and that voter has an Event of its own.
    let needs_person = report.waiting.reason.runbook().is_some() && report.waiting.reason != Reason::VoterUnhealthy;
    for (type_, verdict, is_news) in
        [(condition::READY, &report.ready, is_fault), (condition::WAITING, &report.waiting, needs_person)]
    {
        let was = conditions::find(&before.conditions, type_).map(|condition| condition.reason.as_str());
        if is_news && was != Some(verdict.reason.as_str()) {
            let note = Note {
                reason: verdict.reason.as_str(),
                warning: true,
                message: format!("{name}: {}", verdict.message),
            };
            context.events.announce(&sight.objects.cluster, Some(object), "diagnose", note);
        }
    }
    Ok(())
}

/// For a member that cannot even be looked at.
pub(super) async fn write_problem(context: &Context, member: &EtcdMember, problem: &Hold) -> Outcome {
    let before = member.status.clone().unwrap_or_default();
    let [no, yes] = [false, true].map(|status| Verdict::new(status, problem.reason, &problem.message));
    let verdicts = [(condition::READY, &no), (condition::WAITING, &yes)];
    let after = EtcdMemberStatus {
        observed_generation: member.metadata.generation,
        phase: before.phase.or(Some(Phase::Pending)),
        reason: Some(problem.reason.to_string()),
        conditions: conditions::build(&before.conditions, member.metadata.generation, verdicts),
        ..before.clone()
    };
    conditions::write(&context.kubernetes, member, &before, &after).await
}
