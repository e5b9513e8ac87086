//! What all reconcilers have in common: their queue, their log lines, their metrics and their retries.

use std::{
    fmt::Debug,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{
    Stream, StreamExt,
    future::{BoxFuture, Shared},
    stream,
};
use kube::{
    Resource,
    runtime::{
        Controller,
        controller::Action,
        reflector::{ObjectRef, Store},
    },
};
use serde::de::DeserializeOwned;
use tracing::{Instrument, warn};

use crate::{
    context::Context,
    kubernetes::{Failure, Outcome},
    logs::Subject,
    watch::OfCluster,
};

/// Resolves once the process is told to end.
pub type Stop = Shared<BoxFuture<'static, ()>>;

pub struct Controllers {
    pub context: Arc<Context>,
    pub stop: Stop,
}

impl Controllers {
    /// Reconciles the objects that `requests` name, until `stop`. `name` is the `controller` label of the metrics.
    pub async fn run<K, F>(
        &self,
        name: &'static str,
        store: Store<K>,
        requests: impl Stream<Item = ObjectRef<K>> + Send + 'static,
        reconcile: impl Fn(Arc<K>, Arc<Context>) -> F,
    ) where
        K: Subject + OfCluster + Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + Sync + 'static,
        F: Future<Output = Outcome<Action>> + Send + 'static,
    {
        self.context.metrics.totals.add_controller(name);
        let observed = |object: Arc<K>, context: Arc<Context>| {
            let (span, metrics, admission) = (object.span(), context.metrics.clone(), context.caches.admit(&*object));
            // Unboxed, this large future would be held twice: as captured, and as awaited.
            let pass = Box::pin(reconcile(object, context));
            let pass = async move {
                // A timer can outlast the cluster's time with this operator.
                let Some(_admission) = admission else { return Ok(Action::await_change()) };
                let began = Instant::now();
                let outcome = pass.await;
                metrics.totals.reconciled(name, &outcome, began.elapsed());
                if let Some(failure) = outcome.as_ref().err().filter(|failure| !matches!(failure, Failure::Stale)) {
                    warn!("{failure}");
                }
                outcome
            };
            pass.instrument(span)
        };
        let controller = Controller::for_stream(stream::pending(), store).reconcile_on(requests);
        controller.graceful_shutdown_on(self.stop.clone()).run(observed, retry, self.context.clone()).count().await;
    }
}

fn retry<K>(_: Arc<K>, failure: &Failure, _: Arc<Context>) -> Action {
    Action::requeue(Duration::from_millis(if matches!(failure, Failure::Stale) { 200 } else { 1000 }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{cluster, member};

    fn kibibytes<K, F>(_: impl Fn(Arc<K>, Arc<Context>) -> F) -> usize {
        size_of::<F>() / 1024
    }

    /// A pass takes this room from its start, and after a node loss hundreds are under way.
    #[test]
    fn a_pass_is_small() {
        let sizes = [kibibytes(cluster::reconcile), kibibytes(member::reconcile), kibibytes(crate::access::reconcile)];
        assert!(sizes.iter().all(|size| *size < 24), "{sizes:?}");
    }
}
