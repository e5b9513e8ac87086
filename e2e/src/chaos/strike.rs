//! Turns one card into a real fault.

use anyhow::{Context, Result, ensure};
use api::Medium;
use fastrand::Rng;
use k8s_openapi::api::{
    apps::v1::Deployment,
    coordination::v1::Lease,
    core::v1::{Node, Pod},
};
use kube::{Api, ResourceExt, api::DeleteParams};
use serde_json::json;

use super::{
    deck::{Card, Kind},
    safety::may_lose,
};
use crate::{
    faults::{self, Damage, Fault, Target},
    harness::{Cluster, Ctx, OPERATOR, eventually},
};

pub const DAMAGES: [Damage; 4] = [Damage::Wal, Damage::Database, Damage::TruncatedDatabase, Damage::Emptied];

pub struct Strike {
    pub what: String,
    /// Present if the fault lasts until it is ended.
    pub fault: Option<Fault>,
}

pub struct Victims<'a> {
    pub pvc: &'a Cluster,
    pub memory: &'a Cluster,
}

impl Victims<'_> {
    /// An error means that the card cannot be played now.
    pub async fn strike(&self, card: &Card) -> Result<Strike> {
        let cluster = if card.medium == Medium::Memory { self.memory } else { self.pvc };
        let mut rng = Rng::with_seed(card.dice);
        let (what, fault) = match card.kind {
            Kind::DeletePod => {
                let name = rng.choice(running(cluster).await?).context("no member runs")?.name_any();
                if card.medium == Medium::Memory {
                    may_lose(cluster, std::slice::from_ref(&name)).await?;
                }
                let (how, grace_period_seconds) = if rng.bool() { ("force-delete", Some(0)) } else { ("delete", None) };
                let params = DeleteParams { grace_period_seconds, ..DeleteParams::default() };
                cluster.ctx.api::<Pod>().delete(&name, &params).await?;
                (format!("{how} Pod {name}"), None)
            }
            Kind::KillEtcd => {
                let target = Target::of(&rng.choice(running(cluster).await?).context("no member runs")?)?;
                target.kill().await?;
                (format!("kill -9 {target}"), None)
            }
            Kind::Corrupt => {
                let mut pods = running(cluster).await?;
                // The operator rightly stops healing when fresh members keep turning out corrupt.
                pods.pop();
                let pod = rng.choice(pods).context("no older member runs")?;
                may_lose(cluster, &[pod.name_any()]).await?;
                let (target, damage) = (Target::of(&pod)?, DAMAGES[rng.usize(..DAMAGES.len())]);
                target.damage(damage).await?;
                (format!("corrupt {target} ({damage:?})"), None)
            }
            Kind::Isolate => {
                let target = Target::of(&rng.choice(running(cluster).await?).context("no member runs")?)?;
                (format!("isolate {target}"), Some(target.isolate().await?))
            }
            Kind::Scale => {
                let from = cluster.get().await?.spec.replicas;
                let to = 3 + (from - 3 + rng.i32(1..=2)) % 3;
                cluster.patch(json!({"replicas": to})).await?;
                (format!("scale {} from {from} to {to}", cluster.name), None)
            }
            Kind::Defragment => {
                for member in cluster.member_names().await? {
                    cluster.patch_member(&member, json!({"defragRequestedAt": card.dice.to_string()})).await?;
                }
                (format!("defragment the members of {}", cluster.name), None)
            }
            Kind::CutNode => {
                let node = some_node(cluster, self.memory, &mut rng).await?;
                let members = [on_node(self.pvc, &node).await?, on_node(self.memory, &node).await?].concat();
                (format!("cut {node} with {members:?}"), Some(faults::node::cut(&node).await?))
            }
            Kind::PowerOff => {
                let node = some_node(cluster, self.memory, &mut rng).await?;
                let (on_disk, in_memory) = (on_node(self.pvc, &node).await?, on_node(self.memory, &node).await?);
                may_lose(self.memory, &in_memory).await?;
                let members = [on_disk, in_memory].concat();
                (format!("power off {node} with {members:?}"), Some(faults::node::power_off(&node).await?))
            }
            Kind::KillOperator => (format!("kill -9 {}", kill_operator(&cluster.ctx).await?), None),
            Kind::ApiOutage => ("stop the API server".into(), Some(faults::api_off().await?)),
        };
        Ok(Strike { what, fault })
    }
}

/// The Pods in which etcd runs, oldest first.
async fn running(cluster: &Cluster) -> Result<Vec<Pod>> {
    let mut pods = cluster.owned::<Pod>().await?;
    pods.retain(|pod| {
        pod.metadata.deletion_timestamp.is_none() && Target::of(pod).is_ok_and(|target| target.etcd_pid().is_some())
    });
    Ok(pods)
}

fn node_of(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

async fn on_node(cluster: &Cluster, node: &str) -> Result<Vec<String>> {
    Ok(cluster.owned::<Pod>().await?.iter().filter(|pod| node_of(pod) == Some(node)).map(Pod::name_any).collect())
}

/// The node of one of the cluster's members, but none with two Memory members: cutting its power would never be safe.
async fn some_node(cluster: &Cluster, memory: &Cluster, rng: &mut Rng) -> Result<String> {
    let (pods, in_memory) = (running(cluster).await?, memory.owned::<Pod>().await?);
    let is_crowded = |node: &str| in_memory.iter().filter(|pod| node_of(pod) == Some(node)).count() > 1;
    let nodes: Vec<_> = pods.iter().filter_map(node_of).filter(|node| !is_crowded(node)).collect();
    Ok(rng.choice(nodes).context("no node will do")?.into())
}

pub async fn kill_operator(ctx: &Ctx) -> Result<String> {
    let lease = Api::<Lease>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
    let holder = lease.spec.and_then(|spec| spec.holder_identity).context("no operator leads")?;
    let pods = Api::<Pod>::namespaced(ctx.client.clone(), OPERATOR);
    let leader = pods.list(&Default::default()).await?.into_iter().find(|pod| holder.starts_with(&pod.name_any()));
    let leader = leader.context("the operator that leads is gone")?;
    let name = leader.name_any();
    ctx.lab()?.run(&["pod", "signal", OPERATOR, &name, "KILL"]).await?;
    // The kubelet's back-off doubles with each restart, and over an hour would keep the operator down for minutes.
    let mut containers = leader.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    if containers.any(|container| container.restart_count > 0) {
        pods.delete(&name, &DeleteParams::default()).await?;
    }
    Ok(name)
}

/// Waits until the nodes and the operator are back, for whatever uses the lab next.
pub async fn lab_recovers(ctx: Ctx) -> Result<()> {
    eventually("the nodes and the operator to be ready", || async {
        for node in Api::<Node>::all(ctx.client.clone()).list(&Default::default()).await? {
            let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
            ensure!(conditions.any(|it| it.type_ == "Ready" && it.status == "True"), "{} is not", node.name_any());
        }
        let operator = Api::<Deployment>::namespaced(ctx.client.clone(), OPERATOR).get(OPERATOR).await?;
        let ready = operator.status.and_then(|status| status.ready_replicas);
        ensure!(ready == operator.spec.and_then(|spec| spec.replicas), "{ready:?} operators are");
        Ok(())
    })
    .await
}
