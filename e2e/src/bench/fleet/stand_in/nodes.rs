//! Nodes that are only objects with a heartbeat. A taint keeps real Pods off them.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use api::names::ZONE_LABEL;
use jiff::Timestamp;
use k8s_openapi::{
    api::{coordination::v1::Lease, core::v1::Node},
    apimachinery::pkg::apis::meta::v1::{MicroTime, Time},
};
use kube::{
    Api, Client, ResourceExt,
    api::{Patch, PatchParams},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::sleep};

use super::{LABEL, create};

pub const PREFIX: &str = "stand-in-";
/// The label of those that take members.
pub const POOL: &str = "lab.test/pool";
/// The label of two in each zone.
pub const FIRST_SIX: &str = "lab.test/first-six";
/// It is in no pool.
pub const EMPTY_NODE: &str = "stand-in-empty";

/// The lab takes a node for lost after 20 s.
const HEARTBEAT: Duration = Duration::from_secs(5);
const PODS_EACH: u32 = 100;

pub struct Nodes {
    nodes: Api<Node>,
    leases: Api<Lease>,
    hearts: Mutex<HashMap<String, JoinSet<()>>>,
}

impl Nodes {
    pub fn new(client: Client) -> Self {
        let leases = Api::namespaced(client.clone(), "kube-node-lease");
        Self { nodes: Api::all(client), leases, hearts: Mutex::default() }
    }

    /// Enough for so many clusters of three, in three zones.
    pub async fn register(&self, clusters: u32) -> Result<()> {
        for number in 0..3 * clusters.div_ceil(PODS_EACH).max(2) {
            let zone = format!("zone-{}", number % 3 + 1);
            let labels = json!({POOL: "true", FIRST_SIX: (number < 6).to_string(), ZONE_LABEL: zone});
            self.add(&format!("{PREFIX}{number}"), labels).await?;
        }
        self.add(EMPTY_NODE, json!({})).await
    }

    /// It has no address, so the API server dials no kubelet.
    async fn add(&self, name: &str, mut labels: Value) -> Result<()> {
        labels[LABEL] = json!("true");
        labels["kubernetes.io/hostname"] = json!(name);
        let room = json!({"cpu": "64", "memory": "256Gi", "pods": "500"});
        let node = json!({
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": LABEL, "effect": "NoSchedule"}]},
            "status": {"capacity": room, "allocatable": room, "conditions": conditions()},
        });
        create(&self.nodes, node).await?;
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": self.nodes.get(name).await?.uid()});
        // The node controller ignores the heartbeats of a Lease that it has once seen with no time.
        let spec = json!({"holderIdentity": name, "renewTime": MicroTime(Timestamp::now())});
        let lease = json!({"metadata": {"name": name, "ownerReferences": [owner]}, "spec": spec});
        create(&self.leases, lease).await?;
        self.switch_on(name).await
    }

    pub async fn switch_on(&self, name: &str) -> Result<()> {
        let mut heart = JoinSet::new();
        heart.spawn(beat(self.leases.clone(), name.to_owned()));
        self.hearts.lock().insert(name.into(), heart);
        let status = Patch::Merge(json!({"status": {"conditions": conditions()}}));
        self.nodes.patch_status(name, &PatchParams::default(), &status).await?;
        Ok(())
    }

    pub fn switch_off(&self, name: &str) {
        self.hearts.lock().remove(name);
    }
}

fn conditions() -> Value {
    let now = Time(Timestamp::now());
    json!([{"type": "Ready", "status": "True", "reason": "StandIn", "lastHeartbeatTime": now, "lastTransitionTime": now}])
}

async fn beat(leases: Api<Lease>, name: String) {
    loop {
        let renewal = Patch::Merge(json!({"spec": {"renewTime": MicroTime(Timestamp::now())}}));
        match leases.patch_metadata(&name, &PatchParams::default(), &renewal).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => return,
            Err(error) => eprintln!("the heartbeat of {name}: {error}"),
            Ok(_) => {}
        }
        sleep(HEARTBEAT).await;
    }
}
