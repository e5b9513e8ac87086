//! Stands in for the nodes, kubelets, volumes and etcd processes that one machine cannot run. The operator is not told:
//! it dials each member at its Pod's address, over mutual TLS with the certificates that it issued.

mod etcd;
mod kubelet;
mod network;
mod nodes;
mod process;
mod volumes;

use std::{collections::BTreeSet, fmt::Debug, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::{Api, Client, api::PostParams};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::Instant};

pub use self::{
    etcd::Heal,
    nodes::{EMPTY_NODE, FIRST_SIX, POOL},
    volumes::CLASS,
};
use self::{kubelet::Kubelets, network::Network, nodes::Nodes, process::Stubs};
use crate::harness::{Ctx, eventually_within, kubectl};

/// On all that the fleet makes outside its namespaces, and on those. It is also the key of the Nodes' taint.
pub const LABEL: &str = "lab.test/stand-in";

pub struct StandIn {
    network: Network,
    nodes: Nodes,
    kubelets: Arc<Kubelets>,
    stubs: Arc<Stubs>,
    _tasks: JoinSet<()>,
}

impl StandIn {
    /// With room for so many clusters. It runs until the benchmark has ended and their Pods are gone.
    pub async fn start(ctx: &Ctx, clusters: u32) -> Result<Arc<Self>> {
        network::check_limits(clusters)?;
        let stubs = Arc::new(Stubs::new(ctx.version.clone()));
        let (kubelets, mut tasks) = (Arc::new(Kubelets::new(ctx.client.clone(), stubs.clone())), JoinSet::new());
        tasks.spawn(kubelets.clone().run());
        tasks.spawn(volumes::provide(ctx.client.clone()));
        let (network, nodes) = (Network::new(ctx.lab()?.clone()), Nodes::new(ctx.client.clone()));
        let stand_in = Arc::new(Self { network, nodes, kubelets, stubs, _tasks: tasks });
        ctx.defer(stand_in.clone().clear_away());
        stand_in.network.open().await?;
        volumes::create_class(&ctx.client).await?;
        stand_in.nodes.register(clusters).await?;
        Ok(stand_in)
    }

    async fn clear_away(self: Arc<Self>) -> Result<()> {
        self.restore().await?;
        kubectl(&["delete", "namespaces", "-l", LABEL]).await?;
        kubectl(&["delete", "nodes,storageclasses,persistentvolumes", "-l", LABEL, "--ignore-not-found"]).await?;
        self.network.close().await
    }

    /// Drops every packet to those clusters. Their Pods stay ready.
    pub async fn silence(&self, clusters: &[String]) -> Result<()> {
        let seats = self.kubelets.seats().into_iter().filter(|seat| clusters.contains(&seat.cluster));
        self.network.silence(&Vec::from_iter(seats.map(|seat| seat.address))).await
    }

    /// The node with the most members of the clusters whose names begin with `stem`.
    pub fn busiest_node(&self, stem: &str) -> Option<String> {
        let seats: Vec<_> = self.kubelets.seats().into_iter().filter(|seat| seat.cluster.starts_with(stem)).collect();
        let busiest = seats.iter().max_by_key(|seat| seats.iter().filter(|it| it.node == seat.node).count());
        busiest.map(|seat| seat.node.clone())
    }

    /// A power cut. Returns the clusters that had a member there.
    pub async fn lose(&self, node: &str) -> Result<BTreeSet<String>> {
        let seats: Vec<_> = self.kubelets.seats().into_iter().filter(|seat| seat.node == node).collect();
        self.network.silence(&Vec::from_iter(seats.iter().map(|seat| seat.address))).await?;
        self.nodes.switch_off(node);
        self.kubelets.switch_off(node);
        Ok(seats.into_iter().map(|seat| seat.cluster).collect())
    }

    /// Undoes [`Self::silence`] and [`Self::lose`].
    pub async fn restore(&self) -> Result<()> {
        self.network.mend().await?;
        for node in self.kubelets.switch_on().await? {
            self.nodes.switch_on(&node).await?;
        }
        Ok(())
    }

    /// One whose etcd runs.
    pub fn a_member_of(&self, cluster: &str) -> Option<String> {
        self.stubs.get(cluster)?.etcd.lock().running.first().cloned()
    }

    /// The cluster's first heal since then, once it has ended.
    pub fn heal_of(&self, cluster: &str, since: Instant) -> Option<Heal> {
        self.stubs.get(cluster)?.etcd.lock().heals.iter().copied().find(|heal| heal.began >= since)
    }

    /// Waits until each cluster has given its status on a connection that was made after `since`, and returns the time
    /// at which the last of them first did.
    pub async fn until_all_are_asked(&self, since: Instant) -> Result<Instant> {
        let all = self.stubs.all();
        let times = eventually_within(Duration::from_secs(300), "the operator to ask every cluster", || async {
            let times: Vec<_> = all.iter().filter_map(|stub| stub.first_asked_since(since)).collect();
            ensure!(times.len() == all.len(), "it has asked {} of {}", times.len(), all.len());
            Ok(times)
        });
        times.await?.into_iter().max().context("there is no cluster")
    }
}

/// One that exists already is left as it is.
pub async fn create<K: Clone + Debug + Serialize + DeserializeOwned>(api: &Api<K>, manifest: Value) -> Result<()> {
    let name = manifest["metadata"]["name"].to_string();
    match api.create(&PostParams::default(), &serde_json::from_value(manifest)?).await {
        Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
        created => created.map(drop).with_context(|| format!("creating {name}")),
    }
}

/// It takes Pods at once, and goes when the stand-in does.
pub async fn create_namespace(client: &Client, name: &str) -> Result<()> {
    let namespace = json!({"metadata": {"name": name, "labels": {LABEL: "true"}}});
    create(&Api::<Namespace>::all(client.clone()), namespace).await?;
    create(&Api::<ServiceAccount>::namespaced(client.clone(), name), json!({"metadata": {"name": "default"}})).await
}
