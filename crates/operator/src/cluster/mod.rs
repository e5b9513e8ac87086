//! The cluster reconciler. It owns the EtcdMembers, the Services, the budget, the certificates and the record.

mod budget;
mod network_policy;
pub mod retention;
mod services;
mod status;
mod way_back;

use std::{sync::Arc, time::Duration};

use api::{EtcdCluster, Reason};
use kube::runtime::controller::Action;
use plan::Hold;

use crate::{
    access::{login, signing_key},
    act,
    context::Context,
    kubernetes::{Failure, Outcome, refusal},
    look::{Objects, Sight},
    owned, pki,
    watch::readable,
};

pub async fn reconcile(cluster: Arc<EtcdCluster>, context: Arc<Context>) -> Outcome<Action> {
    let outcome = if cluster.metadata.deletion_timestamp.is_none() {
        pass(&context, cluster.clone()).await
    } else if retention::waits_for_etcd(&Objects::cached(&context.caches, cluster.clone())) {
        Box::pin(way_back::pass(&context, cluster.clone())).await
    } else {
        return retention::finalize(&context, cluster).await.map(|()| Action::await_change());
    };
    match outcome {
        Err(Failure::Refused(hold)) => {
            status::write_problem(&context, &cluster, &hold).await?;
            Ok(Action::requeue(Duration::from_secs(10)))
        }
        other => other,
    }
}

async fn pass(context: &Arc<Context>, cluster: Arc<EtcdCluster>) -> Outcome<Action> {
    // Fetch and validate, with what etcd last said.
    if let Some(problem) = readable::problem(&*cluster) {
        return Err(Failure::Refused(Hold::new(Reason::InvalidSpec, problem)));
    }
    owned::set_finalizer(&context.kubernetes, &*cluster, true).await?;
    let generation = cluster.metadata.generation;
    let sight = Sight::cached(context, cluster).await?;

    let next_in_line = context.caches.brakes.set_waiting(&sight.objects.key, plan::brakes::wants_slot(&sight.seen));
    next_in_line.iter().for_each(|key| context.waker.cluster(key));

    // Sync primitives. A cluster that lacks one is not founded, but one that has formed is still healed.
    let (obstacle, tls) = Box::pin(sync(context, &sight)).await?;
    if obstacle.is_some() && (!sight.seen.record.is_formed() || sight.seen.record.retired) {
        status::write(context, &sight, obstacle.as_ref(), &tls).await?;
        return Ok(Action::requeue(Duration::from_secs(2)));
    }

    // Check health as closely as the next step needs, and take it.
    let (sight, decision) = sight.decide(context, plan::cluster::next).await?;
    crate::metrics::decided(context, &sight, None, &decision);
    let taken = match &decision.step {
        Some(step) => act::take(context, &sight, None, step).await,
        None => Ok(None),
    };
    let refused = taken.as_ref().ok().and_then(Option::as_ref).or(obstacle.as_ref());
    let patience = plan::report::patience(&sight.seen, refused.is_some() || decision.hold.is_some());
    let patience = patience.min(plan::maintenance::next_check_in(&sight.seen).unwrap_or(patience));
    // After a step, the status waits for the pass that sees its effect.
    // So does that of a spec which a closer look has found, and the certificates have yet to follow.
    let is_synced = sight.objects.cluster.metadata.generation == generation;
    if is_synced && (decision.step.is_none() || !matches!(taken, Ok(None))) {
        status::write(context, &sight, refused.or(decision.hold.as_ref()), &tls).await?;
    }
    taken.map(|_| Action::requeue(patience.min(tls.patience())))
}

/// Tries them all, and returns the first refusal.
async fn sync(context: &Arc<Context>, sight: &Sight) -> Outcome<(Option<Hold>, pki::Report)> {
    let disowning = refusal(retention::disown(context, sight).await)?;
    if sight.objects.cluster.spec.suspend {
        return Ok((disowning, pki::sync(context, sight).await?));
    }
    let (tls, services, budget, record, key, login, policy) = tokio::join!(
        pki::sync(context, sight),
        services::sync(context, sight),
        budget::sync(context, sight),
        retention::sync_record(context, sight),
        signing_key::sync(context, sight),
        login::sync(context, sight),
        network_policy::sync(context, sight),
    );
    let (tls, refused) = (tls?, refusal(services)?.or(refusal(budget)?).or(refusal(record)?).or(disowning));
    Ok((refused.or(refusal(policy)?).or_else(|| tls.hold.clone()).or(refusal(key)?).or(refusal(login)?), tls))
}
