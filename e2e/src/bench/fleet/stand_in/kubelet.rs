//! Does for the Pods on the stand-in's nodes what the operator relies on a kubelet for: gives each an address, holds it
//! until it has a ticket, starts its etcd, honours its readiness gate, and finishes its deletion.

use std::{
    collections::{HashMap, HashSet},
    net::Ipv4Addr,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use api::names;
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Pod, PodCondition},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions},
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinSet, time::sleep};

use super::{
    network, nodes,
    process::{Process, Stubs},
};

pub struct Kubelets {
    client: Client,
    stubs: Arc<Stubs>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the Pod's UID.
    workers: HashMap<String, Worker>,
    off: HashSet<String>,
}

/// Dropping it ends the Pod's etcd.
struct Worker {
    seat: Seat,
    latest: watch::Sender<Arc<Pod>>,
    _task: JoinSet<()>,
}

#[derive(Clone)]
pub struct Seat {
    pub cluster: String,
    pub node: String,
    pub address: Ipv4Addr,
}

impl Kubelets {
    pub fn new(client: Client, stubs: Arc<Stubs>) -> Self {
        Self { client, stubs, state: Mutex::default() }
    }

    pub async fn run(self: Arc<Self>) {
        let config = watcher::Config::default().labels(names::MEMBER_LABEL).fields("spec.nodeName!=");
        let mut events = watcher::watcher(Api::<Pod>::all(self.client.clone()), config).default_backoff().boxed();
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Apply(pod)) => self.take_up(pod),
                Ok(Event::Delete(pod)) => drop(self.state.lock().workers.remove(&pod.uid().unwrap_or_default())),
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(pod)) => {
                    listed.extend(pod.uid());
                    self.take_up(pod);
                }
                Ok(Event::InitDone) => self.state.lock().workers.retain(|uid, _| listed.contains(uid)),
                Err(error) => eprintln!("watching the Pods: {error}"),
            }
        }
    }

    fn take_up(&self, mut pod: Pod) {
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default();
        let mut state = self.state.lock();
        if !node.starts_with(nodes::PREFIX) || state.off.contains(&node) {
            return;
        }
        pod.metadata.managed_fields = None;
        let (uid, pod) = (pod.uid().unwrap_or_default(), Arc::new(pod));
        if let Some(worker) = state.workers.get(&uid) {
            worker.latest.send_replace(pod);
            return;
        }
        let known = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok());
        let cluster = pod.labels().get(names::CLUSTER_LABEL).cloned().unwrap_or_default();
        let seat = Seat { cluster, node, address: known.unwrap_or_else(network::new_address) };
        let ((latest, changes), mut task) = (watch::channel(pod), JoinSet::new());
        let (client, stubs, since) = (self.client.clone(), self.stubs.clone(), Time(Timestamp::now()));
        task.spawn(Sandbox { client, stubs, seat: seat.clone(), since, process: None }.tend(changes));
        state.workers.insert(uid, Worker { seat, latest, _task: task });
    }

    pub fn seats(&self) -> Vec<Seat> {
        self.state.lock().workers.values().map(|worker| worker.seat.clone()).collect()
    }

    pub fn switch_off(&self, node: &str) {
        let mut state = self.state.lock();
        state.off.insert(node.into());
        state.workers.retain(|_, worker| worker.seat.node != node);
    }

    /// All that are off, whose names it returns.
    pub async fn switch_on(&self) -> Result<HashSet<String>> {
        let nodes = std::mem::take(&mut self.state.lock().off);
        for node in &nodes {
            let on_it = ListParams::default().fields(&format!("spec.nodeName={node}"));
            for pod in Api::<Pod>::all(self.client.clone()).list(&on_it).await? {
                self.take_up(pod);
            }
        }
        Ok(nodes)
    }
}

struct Sandbox {
    client: Client,
    stubs: Arc<Stubs>,
    seat: Seat,
    since: Time,
    process: Option<Process>,
}

impl Sandbox {
    async fn tend(mut self, mut changes: watch::Receiver<Arc<Pod>>) {
        loop {
            let pod = changes.borrow_and_update().clone();
            if let Err(error) = self.sync(&pod).await {
                eprintln!("the stand-in kubelet of {}: {error:#}", pod.name_any());
                sleep(Duration::from_secs(1)).await;
            } else if changes.changed().await.is_err() {
                return;
            }
        }
    }

    async fn sync(&mut self, pod: &Pod) -> Result<()> {
        let (pods, name) =
            (Api::<Pod>::namespaced(self.client.clone(), &pod.namespace().unwrap_or_default()), pod.name_any());
        let written = if pod.metadata.deletion_timestamp.is_some() {
            self.process = None;
            let that_one = Preconditions { uid: pod.uid(), resource_version: None };
            pods.delete(&name, &DeleteParams::default().grace_period(0).preconditions(that_one)).await.map(drop)
        } else {
            if self.process.is_none() && pod.annotations().contains_key(names::TICKET_STATE_ANNOTATION) {
                self.process = Some(self.stubs.start(&self.client, pod, &self.seat).await?);
            }
            let Some(status) = self.news(pod) else { return Ok(()) };
            let patch = Patch::Strategic(json!({"status": status}));
            pods.patch_status(&name, &PatchParams::default(), &patch).await.map(drop)
        };
        match written {
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
            written => Ok(written?),
        }
    }

    /// The Pod's status, unless it has that already. It is as full as a real one, since the operator has to hold it.
    fn news(&self, pod: &Pod) -> Option<Value> {
        let (runs, has_address) = (self.process.is_some(), pod.status.as_ref().is_some_and(|it| it.pod_ip.is_some()));
        let is_ready = runs && is_true(pod, names::READINESS_GATE);
        if has_address && is_true(pod, "ContainersReady") == runs && is_true(pod, "Ready") == is_ready {
            return None;
        }
        let (etcd, since) = (pod.spec.as_ref()?.containers.first()?, &self.since);
        let held = json!({"reason": "CreateContainerConfigError", "message": "missing value for TICKET_STATE"});
        let mounts = etcd.volume_mounts.iter().flatten().map(|it| json!({"name": it.name, "mountPath": it.mount_path}));
        let container = json!({
            "name": etcd.name,
            "image": etcd.image,
            "imageID": format!("sha256:{:064x}", 1),
            "containerID": runs.then(|| format!("containerd://{:064x}", self.seat.address.to_bits())),
            "state": if runs { json!({"running": {"startedAt": since}}) } else { json!({"waiting": held}) },
            "started": runs,
            "ready": runs,
            "restartCount": 0,
            "resources": etcd.resources,
            "volumeMounts": Vec::from_iter(mounts),
        });
        let conditions = [
            ("PodReadyToStartContainers", true),
            ("Initialized", true),
            ("ContainersReady", runs),
            ("Ready", is_ready),
        ];
        let conditions = conditions.map(|(type_, holds)| {
            json!({"type": type_, "status": if holds { "True" } else { "False" }, "lastTransitionTime": since})
        });
        Some(json!({
            "phase": if runs { "Running" } else { "Pending" },
            "podIP": self.seat.address,
            "podIPs": [{"ip": self.seat.address}],
            "startTime": since,
            "conditions": conditions,
            "containerStatuses": [container],
        }))
    }
}

fn is_true(pod: &Pod, type_: &str) -> bool {
    let holds = |it: &PodCondition| it.type_ == type_ && it.status == "True";
    pod.status.as_ref().and_then(|status| status.conditions.as_ref()).is_some_and(|all| all.iter().any(holds))
}
