//! The one deletion that waits for etcd: our members leave the source's cluster before the EtcdCluster goes.

use std::sync::Arc;

use api::{EtcdCluster, Reason};
use kube::runtime::controller::Action;
use plan::Hold;

use super::{budget, status};
use crate::{
    access::login,
    act,
    context::Context,
    kubernetes::{Failure, Outcome, refusal},
    look::Sight,
    pki,
    watch::readable,
};

pub(super) async fn pass(context: &Arc<Context>, cluster: Arc<EtcdCluster>) -> Outcome<Action> {
    if let Some(problem) = readable::problem(&*cluster) {
        return Err(Failure::Refused(Hold::new(Reason::InvalidSpec, problem)));
    }
    let tls = pki::Report { status: cluster.status.as_ref().and_then(|it| it.tls.clone()), ..Default::default() };
    let sight = Sight::cached(context, cluster).await?;
    let mut obstacle = None;
    if !sight.seen.wish.suspend {
        obstacle = refusal(login::sync(context, &sight).await)?;
        // A deletion in the foreground takes the budget at once, and would take a new one too.
        if sight.objects.budget.is_some() {
            obstacle = obstacle.or(refusal(budget::sync(context, &sight).await)?);
        }
    }
    let (sight, decision) = sight.decide(context, plan::cluster::next).await?;
    crate::metrics::decided(context, &sight, None, &decision);
    let taken = match &decision.step {
        Some(step) => act::take(context, &sight, None, step).await,
        None => Ok(None),
    };
    let refused = taken.as_ref().ok().and_then(Option::as_ref).or(obstacle.as_ref());
    status::write(context, &sight, refused.or(decision.hold.as_ref()), &tls).await?;
    taken.map(|_| act::requeue(&sight.seen, true))
}
