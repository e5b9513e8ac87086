//! The EtcdClusters that run on the stand-in. Each is known by the stem of its name and a number.

use std::{collections::HashMap, ops::Range, sync::Arc, time::Duration};

use anyhow::{Result, bail, ensure};
use api::{EtcdCluster, Reason, condition::READY};
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    Api, ResourceExt,
    api::DeleteParams,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinSet, time::timeout};

use super::{
    STABLE_AFTER,
    stand_in::{CLASS, LABEL, POOL, StandIn, create, create_namespace},
};
use crate::harness::{Conditions, Ctx, eventually_within};

/// A list in a namespace costs the API server all that is in it, and a namespace is itself dear to delete.
const PER_NAMESPACE: u32 = 10;
/// Enough to keep two cores busy, and few enough that nothing runs into a deadline.
const AT_ONCE: usize = 8;
const PATIENCE: Duration = Duration::from_secs(300);

/// By name: that a cluster is ready, or why not.
type States = HashMap<String, Result<(), String>>;

pub struct Clusters {
    ctx: Ctx,
    stand_in: Arc<StandIn>,
    namespaces: u32,
    states: watch::Receiver<States>,
    _following: JoinSet<()>,
}

impl Clusters {
    /// Makes the namespaces for so many.
    pub async fn prepare(ctx: &Ctx, stand_in: Arc<StandIn>, count: u32) -> Result<Self> {
        let ((sender, states), mut following) = (watch::channel(States::new()), JoinSet::new());
        following.spawn(follow(Api::all(ctx.client.clone()), sender));
        let namespaces = count.div_ceil(PER_NAMESPACE);
        let clusters = Self { ctx: ctx.clone(), stand_in, namespaces, states, _following: following };
        for first in (0..namespaces).map(|it| it * PER_NAMESPACE) {
            create_namespace(&ctx.client, &clusters.namespace(first)).await?;
        }
        Ok(clusters)
    }

    pub fn namespace(&self, number: u32) -> String {
        format!("{}-{}", self.ctx.namespace, number / PER_NAMESPACE % self.namespaces)
    }

    fn api(&self, number: u32) -> Api<EtcdCluster> {
        Api::namespaced(self.ctx.client.clone(), &self.namespace(number))
    }

    /// Creates them, and waits until they are ready. `spec` may give `replicas` and `pod.nodeSelector`.
    pub async fn form(&self, stem: &str, numbers: Range<u32>, mut spec: Value) -> Result<()> {
        spec["version"] = json!(self.ctx.version);
        spec["storage"] = json!({"storageClassName": CLASS, "whenDeleted": "Delete"});
        spec["selfHeal"] = json!({"nodeLostAfter": "5s", "stableAfter": STABLE_AFTER});
        spec["pod"]["nodeSelector"][POOL] = json!("true");
        spec["pod"]["tolerations"] = json!([{"key": LABEL, "operator": "Exists"}]);
        // No client calls these Services, and each real node's kube-proxy would make rules for them all.
        spec["service"] = json!({"labels": {"service.kubernetes.io/service-proxy-name": "none"}});
        let (spec, is_many) = (&spec, numbers.len() > 100);
        each(numbers, |number| async move {
            let metadata = json!({"name": format!("{stem}{number}"), "labels": {LABEL: "true"}});
            create(&self.api(number), json!({"metadata": metadata, "spec": spec})).await?;
            self.until_ready(stem, number..number + 1).await?;
            if is_many && number % 100 == 99 {
                println!("{} clusters have formed", number + 1);
            }
            Ok(())
        })
        .await
    }

    /// Deletes them, and waits until their Pods are gone.
    pub async fn delete(&self, stem: &str, numbers: Range<u32>) -> Result<()> {
        each(numbers, |number| async move {
            let name = format!("{stem}{number}");
            self.api(number).delete(&name, &DeleteParams::default()).await?;
            eventually_within(PATIENCE, &format!("{name} to go"), || async {
                ensure!(!self.states.borrow().contains_key(&name), "it is there");
                ensure!(self.stand_in.a_member_of(&name).is_none(), "it has a Pod");
                Ok(())
            })
            .await
        })
        .await
    }

    pub async fn until_ready(&self, stem: &str, numbers: Range<u32>) -> Result<()> {
        self.until(stem, numbers, true).await
    }

    pub async fn until_unready(&self, stem: &str, numbers: Range<u32>) -> Result<()> {
        self.until(stem, numbers, false).await
    }

    async fn until(&self, stem: &str, numbers: Range<u32>, ready: bool) -> Result<()> {
        let mut states = self.states.clone();
        for name in numbers.map(|number| format!("{stem}{number}")) {
            let is_so = |states: &States| states.get(&name).is_some_and(|state| state.is_ok() == ready);
            if !timeout(PATIENCE, states.wait_for(is_so)).await.is_ok_and(|seen| seen.is_ok()) {
                let (wanted, seen) = (if ready { "ready" } else { "unready" }, states.borrow().get(&name).cloned());
                bail!("waited {}s for {name} to be {wanted}; last seen: {seen:?}", PATIENCE.as_secs());
            }
        }
        Ok(())
    }
}

async fn each<F: Future<Output = Result<()>>>(numbers: Range<u32>, work: impl FnMut(u32) -> F) -> Result<()> {
    stream::iter(numbers.map(Ok)).try_for_each_concurrent(AT_ONCE, work).await
}

async fn follow(clusters: Api<EtcdCluster>, states: watch::Sender<States>) {
    let mut events = watcher::watcher(clusters, watcher::Config::default().labels(LABEL)).default_backoff().boxed();
    while let Some(event) = events.next().await {
        states.send_modify(|states| match event {
            Ok(Event::Apply(cluster) | Event::InitApply(cluster)) => {
                let state = cluster.has(READY, "True", Reason::Healthy).map(drop).map_err(|error| error.to_string());
                states.insert(cluster.name_any(), state);
            }
            Ok(Event::Delete(cluster)) => drop(states.remove(&cluster.name_any())),
            Ok(Event::Init) => states.clear(),
            Ok(Event::InitDone) => {}
            Err(error) => eprintln!("watching the clusters: {error}"),
        });
    }
}
