//! Carries out one step, on the very objects that it was decided on.

use api::{EtcdMember, Reason, names};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, runtime::controller::Action};
use plan::{Change, Hold, MemberId, Observation, Record, Step, report};
use serde_json::json;
use tracing::debug;

use crate::{
    cluster::retention,
    context::Context,
    kubernetes::{self, Failure, Outcome, Unchanged},
    look::Sight,
    maintenance,
    member::{defrag, pod, succession, volume},
    owned, recovery,
};

/// Takes the step and announces it. Returns the API server's refusal, if that is what stopped it.
pub async fn take(context: &Context, sight: &Sight, member: Option<&EtcdMember>, step: &Step) -> Outcome<Option<Hold>> {
    // A claim is always seen through, so none is made for a roll that may be about to be halted.
    let begins_roll = matches!(step, Step::Write(_, plan::Change::Claim { cause: Reason::Rolling, .. }));
    if begins_roll && !sight.memory.keyring.is_checked() {
        return Err(Failure::Stale);
    }
    let refusal = kubernetes::refusal(Box::pin(perform(context, sight, step)).await)?;
    if let Some(hold) = &refusal {
        // That one is our own, and the write that ends it wakes the member.
        if hold.reason != Reason::Starting {
            sight.memory.refusals.note(step, hold);
        }
    } else {
        crate::metrics::taken(context, sight, step);
        debug!(namespace = sight.objects.key.namespace, cluster = sight.objects.key.name, "{step}");
        if let Some(note) = report::note(&sight.seen, step) {
            context.events.announce(&sight.objects.cluster, member, &step.to_string(), note);
        }
    }
    Ok(refusal)
}

/// Events and the prober wake a reconciler. This is for its timers.
pub fn requeue(seen: &Observation, has_refusal: bool) -> Action {
    Action::requeue(report::patience(seen, has_refusal))
}

async fn perform(context: &Context, sight: &Sight, step: &Step) -> Outcome {
    let (kubernetes, objects) = (&context.kubernetes, &sight.objects);
    let member_named = |name| objects.member(name).ok_or(Failure::Stale);
    let pod_named = |name| objects.pod(name).ok_or(Failure::Stale);
    let volume_named = |name| objects.volume(name).ok_or(Failure::Stale);
    match step {
        Step::Write(record, Change::TakeOver(seed)) => {
            recovery::prepare(sight, seed).await?;
            write_record(context, sight, record).await
        }
        Step::Fence(name) => recovery::fence(context, sight, name).await,
        Step::AskRecovery { from_snapshot } => recovery::ask(context, sight, *from_snapshot).await,
        Step::Write(_, Change::TakeSlot) if !context.caches.brakes.promise(&objects.key) => Err(Failure::Stale),
        Step::Write(record, _) => write_record(context, sight, record).await,
        Step::CreateMember(name) => create_member(context, sight, name).await,
        Step::DeleteMember(name) => kubernetes.delete(member_named(name)?, None).await,
        Step::LetGo(name) => owned::set_finalizer(kubernetes, member_named(name)?, false).await,
        Step::CreateVolume(name) => volume::create(kubernetes, sight, name).await,
        Step::KeepVolume(name, cause) => {
            let patch = json!({"metadata": {"labels": {names::KEPT_LABEL: cause.as_str()}}});
            kubernetes.patch(volume_named(name)?, None, Unchanged::Identity, patch).await
        }
        Step::DeleteVolume(permit) => kubernetes.delete(volume_named(&permit.member)?, None).await,
        Step::CreatePod(name, ticket) => pod::create(context, sight, member_named(name)?, ticket.as_ref()).await,
        Step::SetTicket(name, ticket) => pod::set_ticket(kubernetes, pod_named(name)?, ticket).await,
        Step::SetServing(name, open) => {
            let deaths = sight.seen.member(name).and_then(|member| Some(member.pod.as_ref()?.deaths()));
            pod::set_serving(kubernetes, pod_named(name)?, deaths.filter(|_| *open)).await
        }
        Step::CorrectInPlace(name) => pod::correct_in_place(context, sight, pod_named(name)?).await,
        Step::DeletePod(permit) => {
            // A frozen process would sit out the whole grace period.
            let is_stuck = sight.seen.member(&permit.member).is_some_and(|it| !it.answers())
                && permit.cause == Reason::Unresponsive;
            kubernetes.delete(pod_named(&permit.member)?, is_stuck.then_some(1)).await
        }
        Step::EnableDowngrade(minor) => at_leader(sight, async |etcd| etcd.enable_downgrade(*minor).await).await,
        // No watch or probe reports a longer log, so the next pass has to be asked for.
        Step::AdvanceLog(entries) => {
            at_leader(sight, async |etcd| etcd.advance_log(*entries).await).await.and(Err(Failure::Stale))
        }
        Step::CancelDowngrade => at_leader(sight, async |etcd| etcd.cancel_downgrade().await).await,
        Step::AddLearner(permit) => {
            at_any_voter(sight, None, |etcd| async move { etcd.add_learner(&permit.peer_url).await }).await
        }
        Step::Promote(permit) => at_leader(sight, async |etcd| etcd.promote(permit.id.0).await).await,
        Step::Defragment(permit) => defrag::begin(context, sight, &permit.member),
        Step::Compact(revision) => maintenance::compact(context, sight, *revision),
        Step::CompareHashes(names) => maintenance::compare(context, sight, names),
        Step::Disarm(alarms) => maintenance::disarm(sight, alarms).await,
        Step::MoveLeader { id, .. } => at_leader(sight, async |etcd| etcd.move_leader(id.0).await).await,
        Step::Remove(permit) => {
            at_any_voter(sight, Some(permit.id), |etcd| async move { etcd.remove(permit.id.0).await }).await
        }
    }
}

/// The leader or, if the leader is a member that we cannot ask, a voter that forwards to it.
pub fn leader(sight: &Sight) -> Outcome<etcd::Connection> {
    let seen = &sight.seen;
    let (ours, prober) = (seen.healthy_voters().max_by_key(|member| seen.is_leader(member)), &sight.memory.prober);
    Ok(match (ours, seen.best_foreign_voter()) {
        (_, Some((id, true))) | (None, Some((id, _))) => prober.source.connection(id)?,
        (Some(member), _) => prober.connection(&member.name)?,
        (None, None) => return Err(Failure::Stale),
    })
}

pub async fn at_leader(sight: &Sight, change: impl AsyncFnOnce(etcd::Connection) -> anyhow::Result<()>) -> Outcome {
    outcome_of(sight, change(leader(sight)?).await)
}

/// A member judges an addition or a removal by its own links. When a late dial to a peer's old address fails, it takes
/// that peer for down until they next reconnect, which may be never. So the other voters are asked too.
async fn at_any_voter<F>(sight: &Sight, leaving: Option<MemberId>, change: impl Fn(etcd::Connection) -> F) -> Outcome
where
    F: Future<Output = anyhow::Result<()>>,
{
    let seen = &sight.seen;
    let others = seen.healthy_voters().filter(|it| !seen.is_leader(it) && seen.listed(it).map(|it| it.id) != leaving);
    let mut others: Vec<_> = others.filter_map(|it| sight.memory.prober.connection(&it.name).ok()).collect();
    let foreign = seen.healthy_foreign_voters().filter(|it| Some(it.id) != leaving);
    others.extend(foreign.filter_map(|it| sight.memory.prober.source.connection(it.id).ok()));
    outcome_of(sight, first_with_peers(leader(sight)?, others, change).await)
}

async fn first_with_peers<T, F>(first: T, others: Vec<T>, change: impl Fn(T) -> F) -> anyhow::Result<()>
where
    F: Future<Output = anyhow::Result<()>>,
{
    let mut answer = change(first).await;
    for other in others {
        if answer.as_ref().is_err_and(etcd::misses_a_peer) {
            answer = change(other).await;
        }
    }
    answer
}

fn outcome_of(sight: &Sight, answer: anyhow::Result<()>) -> Outcome {
    match answer {
        Err(error) if etcd::is_not_yet(&error) => {
            debug!("{error:#}");
            Err(Failure::Stale)
        }
        outcome => {
            // No watch reports a change in etcd.
            sight.memory.prober.ring();
            Ok(outcome?)
        }
    }
}

async fn write_record(context: &Context, sight: &Sight, record: &Record) -> Outcome {
    let (kubernetes, cluster) = (&context.kubernetes, &sight.objects.cluster);
    let body = json!({"data": {names::RECORD_KEY: record.to_json()}});
    match &sight.objects.record {
        Some(map) => kubernetes.patch(&**map, None, Unchanged::Version, body).await,
        None => {
            owned::create::<ConfigMap>(kubernetes, cluster, &retention::record_metadata(cluster, record), body).await
        }
    }
}

async fn create_member(context: &Context, sight: &Sight, name: &str) -> Outcome {
    let cluster = &sight.objects.cluster;
    let predecessor = succession::predecessor(sight, name);
    let spec = json!({
        "clusterName": cluster.name_any(),
        "overrides": predecessor.and_then(|it| it.overrides.as_ref()),
        "removeFirst": predecessor.is_some_and(|it| it.remove_first),
    });
    let mut meta = crate::member::metadata(sight, name);
    meta.finalizers = Some(vec![names::FINALIZER.into()]);
    owned::create::<EtcdMember>(&context.kubernetes, cluster, &meta, json!({"spec": spec})).await
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_a_voter_that_misses_a_peer_is_passed_over() {
        const MISSES: &str = "etcdserver: unhealthy cluster";
        let ask = |answer: &'static str| async move {
            anyhow::ensure!(answer == "done", answer);
            Ok(())
        };
        for (first, others, expected) in [
            ("done", ["asked again", "asked again"], None),
            (MISSES, [MISSES, "done"], None),
            (MISSES, ["done", "asked again"], None),
            (MISSES, [MISSES, MISSES], Some(MISSES)),
            ("timed out", ["done", "done"], Some("timed out")),
        ] {
            let answer = first_with_peers(first, others.into(), ask).now_or_never().unwrap();
            assert_eq!(answer.err().map(|error| error.to_string()).as_deref(), expected, "{first} {others:?}");
        }
    }
}
