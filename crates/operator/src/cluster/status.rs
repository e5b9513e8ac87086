//! The EtcdCluster's status.

use api::{EtcdCluster, EtcdClusterStatus, Heal, Reason, Span, TlsMode, condition, names};
use plan::{HealEntry, Hold, Note, report, report::Verdict};

use crate::{conditions, context::Context, kubernetes::Outcome, look::Sight, member::pod_tls, owned, pki};

pub(super) async fn write(context: &Context, sight: &Sight, hold: Option<&Hold>, tls: &pki::Report) -> Outcome {
    let (seen, cluster, key) = (&sight.seen, &*sight.objects.cluster, &sight.objects.key);
    if report::is_in_doubt(seen) {
        return Ok(());
    }
    let mut report = report::cluster(seen, hold.cloned().or_else(|| members_refusal(sight)).as_ref());
    if let Some((reason, message)) = tls.work() {
        report = report.with_work(reason, message);
    }
    let before = cluster.status.clone().unwrap_or_default();
    let auth_enabled = sight.memory.access.lock().is_on.unwrap_or(before.auth_enabled);
    let spread = plan::placement::verdict(seen);
    let space = plan::maintenance::verdict(seen);
    report = plan::access::amend(report, cluster.spec.auth.enabled, auth_enabled);
    let verdicts = [
        (condition::AVAILABLE, &report.available),
        (condition::READY, &report.ready),
        (condition::PROGRESSING, &report.progressing),
        (condition::DEGRADED, &report.degraded),
        (condition::SPREAD, &spread),
        (condition::WITHIN_QUOTA, &space),
    ];
    let is_wished_https = cluster.spec.tls.client.port.mode != TlsMode::Disabled;
    let is_https = seen.record.tls.as_ref().map_or(is_wished_https, |state| state.client.is_some());
    let (scheme, host) = (pod_tls::scheme(is_https), names::service_host(&key.name, &key.namespace));
    let cluster_id = seen.record.cluster_id.filter(|_| !seen.record.retired).map(|id| id.to_string());
    let after = EtcdClusterStatus {
        observed_generation: cluster.metadata.generation,
        class_name: before.class_name.clone(),
        replicas: report.replicas.try_into().unwrap_or(i32::MAX),
        ready_replicas: report.ready_replicas.try_into().unwrap_or(i32::MAX),
        selector: Some(owned::selector_text(&key.name)),
        endpoint: Some(format!("{scheme}://{host}:{}", names::CLIENT_PORT)),
        cluster_id: cluster_id.or_else(|| before.cluster_id.clone()),
        leader: seen.leader().map(|leader| leader.name.clone()).or_else(|| plan::foreign::report::leader(seen)),
        version: seen.record.version.as_ref().map(|version| version.to_string()),
        rolling_since: seen.record.rolling_since.map(conditions::time),
        auth_enabled,
        tls: tls.status.clone(),
        last_backup: crate::backup::last_of(&context.caches, cluster),
        restored_from: seen.record.origin.as_ref().map(|origin| api::RestoredFrom {
            source: origin.source.clone(),
            revision: origin.revision,
            at: conditions::time(origin.at),
        }),
        foreign_members: if seen.recorded {
            plan::foreign::report::members(seen)
        } else {
            before.foreign_members.clone()
        },
        heals: seen.record.heals.iter().map(heal).collect(),
        conditions: conditions::build(&before.conditions, cluster.metadata.generation, verdicts),
    };
    conditions::write(&context.kubernetes, cluster, &before, &after).await?;
    if let Some(note) = tls.note(before.tls.as_ref()) {
        context.events.announce(cluster, None, &note.message.clone(), note);
    }
    // From the alarm on, Degraded has the same to say.
    if space.reason == Reason::QuotaNearlyFull {
        announce(context, cluster, &before, (condition::WITHIN_QUOTA, &space));
    }
    // A member's own fault is announced by the member.
    let is_members =
        seen.members.iter().any(|member| seen.fault(member).is_some_and(|it| it.reason == report.degraded.reason));
    if !is_members && report.degraded.status == Some(true) {
        announce(context, cluster, &before, (condition::DEGRADED, &report.degraded));
    }
    Ok(())
}

/// For a cluster that cannot even be looked at. Whether it serves is not known.
pub(super) async fn write_problem(context: &Context, cluster: &EtcdCluster, problem: &Hold) -> Outcome {
    let before = cluster.status.clone().unwrap_or_default();
    let [no, yes] = [false, true].map(|status| Verdict::new(status, problem.reason, &problem.message));
    let unknown = Verdict { status: None, ..no.clone() };
    let verdicts = [
        (condition::AVAILABLE, &unknown),
        (condition::READY, &no),
        (condition::PROGRESSING, &no),
        (condition::DEGRADED, &yes),
    ];
    let after = EtcdClusterStatus {
        observed_generation: cluster.metadata.generation,
        conditions: conditions::build(&before.conditions, cluster.metadata.generation, verdicts),
        ..before.clone()
    };
    conditions::write(&context.kubernetes, cluster, &before, &after).await?;
    announce(context, cluster, &before, (condition::DEGRADED, &yes));
    Ok(())
}

/// Warns, if the condition had another reason before.
fn announce(context: &Context, cluster: &EtcdCluster, before: &EtcdClusterStatus, (type_, verdict): (&str, &Verdict)) {
    let was = conditions::find(&before.conditions, type_).map(|condition| condition.reason.as_str());
    if was != Some(verdict.reason.as_str()) {
        let note = Note { reason: verdict.reason.as_str(), warning: true, message: verdict.message.clone() };
        context.events.announce(cluster, None, "diagnose", note);
    }
}

/// A member whose Pod or PVC the API server refuses. Only that member's reconciler has heard the refusal.
fn members_refusal(sight: &Sight) -> Option<Hold> {
    sight.seen.active().find_map(|(member, _)| {
        let waiting =
            conditions::find(&sight.objects.member(&member.name)?.status.as_ref()?.conditions, condition::WAITING)?;
        let reason = [Reason::ObjectRefused, Reason::NameTaken].into_iter().find(|it| it.as_str() == waiting.reason)?;
        Some(Hold::new(reason, report::without_runbook(&waiting.message)))
    })
}

fn heal(entry: &HealEntry) -> Heal {
    let took = entry.finished_at.and_then(|at| at.duration_since(entry.started_at).try_into().ok());
    Heal {
        member: entry.member.clone(),
        cause: entry.cause.to_string(),
        action: entry.action,
        started_at: conditions::time(entry.started_at),
        duration: took.map(|took| Span(took).to_string()),
        last_log_lines: Some(entry.log.clone()).filter(|log| !log.is_empty()),
    }
}
