//! Takes the clusters that are meant for this operator, and lets go of those that no longer are.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use api::EtcdCluster;
use futures::{StreamExt, channel::mpsc::UnboundedReceiver, stream};
use kube::{
    Client, ResourceExt,
    runtime::{Controller, controller::Action, reflector::ObjectRef},
};
use parking_lot::Mutex;
use plan::{
    Note,
    brakes::class::{NOBODY, Standing},
};
use serde_json::json;
use tracing::{info, warn};

use super::{Caches, Key};
use crate::{
    events::Events,
    kubernetes::{Failure, Kubernetes, Outcome, Unchanged},
};

const WHILE_BUSY: Duration = Duration::from_millis(50);
/// An operator that runs lets go sooner than this.
const PATIENCE: Duration = Duration::from_secs(5);

struct Handover {
    caches: Arc<Caches>,
    kubernetes: Kubernetes,
    events: Events,
    /// Since when we have waited, by cluster and generation.
    waits: Mutex<HashMap<(Key, Option<i64>), Instant>>,
}

impl Handover {
    fn patience_left(&self, cluster: &EtcdCluster) -> Option<Duration> {
        let (mut waits, id) = (self.waits.lock(), (Key::of_cluster(cluster), cluster.metadata.generation));
        let since = *waits.entry(id).or_insert_with(Instant::now);
        waits.retain(|_, since| since.elapsed() < 2 * PATIENCE);
        PATIENCE.checked_sub(since.elapsed())
    }
}

pub(super) async fn run(client: Client, caches: Arc<Caches>, requests: UnboundedReceiver<ObjectRef<EtcdCluster>>) {
    let others = (*caches.classes.others).clone();
    let (kubernetes, events) = (Kubernetes::new(client.clone()), Events::new(client));
    let handover = Handover { caches, kubernetes, events, waits: Mutex::default() };
    let controller = Controller::for_stream(stream::pending(), others).reconcile_on(requests);
    controller.run(reconcile, retry, Arc::new(handover)).count().await;
}

async fn reconcile(cluster: Arc<EtcdCluster>, handover: Arc<Handover>) -> Outcome<Action> {
    let (classes, key) = (&handover.caches.classes, Key::of_cluster(&cluster));
    let (holder, said) = match classes.standing(&cluster) {
        Standing::Ours | Standing::Theirs => return Ok(Action::await_change()),
        Standing::Release if handover.caches.passes.has_any(&key) => return Ok(Action::requeue(WHILE_BUSY)),
        Standing::Release => (Some(NOBODY), format!("let go, for {}", operator_of(cluster.class()))),
        Standing::Take => (classes.class.as_deref(), "took the cluster".into()),
        Standing::Await(holder) => {
            if let Some(left) = handover.patience_left(&cluster) {
                return Ok(Action::requeue(left));
            }
            let message = format!(
                "Waits for {} to let go. If that one is gone for good, see docs/fleet.md#change-the-class",
                operator_of(holder)
            );
            let note = Note { reason: "AwaitingHandover", warning: true, message };
            handover.events.announce(&cluster, None, "take the cluster", note);
            return Ok(Action::await_change());
        }
    };
    let patch = json!({"status": {"className": holder}});
    handover.kubernetes.patch(&*cluster, Some("status"), Unchanged::Version, patch).await?;
    info!(namespace = key.namespace, cluster = key.name, "{said}");
    Ok(Action::await_change())
}

fn operator_of(class: Option<&str>) -> String {
    class.map_or_else(|| "the operator with no class".into(), |class| format!("the operator of class {class}"))
}

fn retry(cluster: Arc<EtcdCluster>, failure: &Failure, _: Arc<Handover>) -> Action {
    if !matches!(failure, Failure::Stale) {
        warn!(namespace = cluster.namespace(), cluster = cluster.name_any(), "{failure}");
    }
    Action::requeue(Duration::from_secs(1))
}
