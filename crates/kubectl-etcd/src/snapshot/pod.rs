//! A short-lived Pod of the operator's image, which reads what only Pods can reach.

use std::{
    io::{self, BufReader, Read},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use api::{EtcdCluster, Location, names};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{AttachParams, DeleteParams, ListParams, PostParams},
};
use serde_json::json;
use store::{CONTAINER, PodNeeds};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    runtime::Handle,
    task::spawn_blocking,
};

use super::snapshots;
use crate::{
    output::{tell, warn},
    session::{Session, call},
};

/// Attaching a cloud disk takes a while.
const START_DEADLINE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(500);
/// It lets go of the volume after this long, even if we are killed.
const MOST_SECONDS: u32 = 2 * 3600;

pub struct Reader {
    pods: Api<Pod>,
    name: String,
    location: String,
}

impl Reader {
    pub async fn create(
        session: &Session,
        location: &Location,
        cluster: Option<&str>,
        image: Option<String>,
    ) -> Result<Self> {
        let image = match image {
            Some(image) => image,
            None => operators_image(session).await.context("cannot tell the operator's image: pass --image")?,
        };
        // For the user that wrote the files, and the pull Secrets.
        let clusters = call("listing EtcdClusters", session.api::<EtcdCluster>().list(&ListParams::default())).await?;
        let like = clusters.items.into_iter().find(|it| cluster.is_none_or(|cluster| it.name_any() == cluster));
        let mut needs = PodNeeds::to_list(location);
        needs.labels.insert(names::MANAGED_BY_LABEL.into(), "kubectl-etcd".into());
        let mut spec = needs.pod_spec(&like.map(|it| it.spec).unwrap_or_default(), &image, &[], &["wait"]);
        spec["activeDeadlineSeconds"] = json!(MOST_SECONDS);
        let metadata = json!({"generateName": "etcd-snapshot-reader-", "labels": needs.labels});
        let (pods, pod) = (session.api::<Pod>(), serde_json::from_value(json!({"metadata": metadata, "spec": spec}))?);
        let name = call("creating a Pod to read through", pods.create(&PostParams::default(), &pod)).await?.name_any();
        tell(format_args!("Reading through Pod {name}."));
        Ok(Self { pods, name, location: json!(location).to_string() })
    }

    pub async fn delete(&self) {
        let now = DeleteParams::default().grace_period(1);
        if let Err(error) = call(&format!("deleting Pod {}", self.name), self.pods.delete(&self.name, &now)).await {
            warn(format_args!("{error:#}"));
        }
    }

    /// Runs a verb of `etcd-operator snapshot` on a path, and gives its output to `consume`.
    pub async fn run<T: Send + 'static>(
        &self,
        verb: &str,
        path: &str,
        consume: impl FnOnce(&mut dyn Read) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.started().await?;
        let command = ["etcd-operator", "snapshot", verb, "--", &self.location, path];
        let params =
            AttachParams::default().container(CONTAINER).max_stdout_buf_size(1 << 20).max_stderr_buf_size(1 << 16);
        let mut process =
            call(&format!("reading through Pod {}", self.name), self.pods.exec(&self.name, command, &params)).await?;
        let (out, mut errors) = process.stdout().zip(process.stderr()).context("the Pod gives no output")?;
        let mut out = BufReader::with_capacity(1 << 16, Blocking(out, Handle::current()));
        let outcome = spawn_blocking(move || consume(&mut out)).await?;
        if outcome.is_err() {
            // If the Pod failed first, ours is only the consequence.
            let mut said = String::new();
            tokio::time::timeout(Duration::from_secs(2), errors.read_to_string(&mut said)).await.ok();
            ensure!(said.is_empty(), "{}", said.trim().trim_start_matches("Error: "));
        }
        outcome
    }

    async fn started(&self) -> Result<()> {
        let (began, mut told) = (Instant::now(), String::new());
        loop {
            let status = json!(call("reading the Pod", self.pods.get(&self.name)).await?.status);
            let mut containers = status["containerStatuses"].as_array().into_iter().flatten();
            let state = containers.find(|it| it["name"] == CONTAINER).map(|it| it["state"].clone()).unwrap_or_default();
            if state["running"].is_object() {
                return Ok(());
            }
            let unplaced =
                status["conditions"].as_array().into_iter().flatten().find(|it| it["type"] == "PodScheduled");
            let why = [&state["waiting"], &state["terminated"], &status].into_iter().chain(unplaced);
            let why = why.filter_map(|it| it["message"].as_str()).next().unwrap_or_default();
            if status["phase"] == "Failed" || began.elapsed() > START_DEADLINE {
                bail!("Pod {} did not start. {why}", self.name);
            }
            if !why.is_empty() && why != told {
                tell(format_args!("Waiting: {why}"));
                told = why.into();
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

/// A user of one namespace may not see the operator's, so its snapshots are asked first.
async fn operators_image(session: &Session) -> Result<String> {
    if let Some(image) = snapshots(session, None).await?.into_iter().rev().find_map(|snapshot| snapshot.status?.image) {
        return Ok(image);
    }
    let pods = Api::<Pod>::namespaced(session.client.clone(), session.operator_namespace());
    let own = ListParams::default().labels(&format!("app.kubernetes.io/name={}", names::MANAGER));
    let pods = call("listing the operator's Pods", pods.list(&own)).await?.items;
    let mut containers = pods.into_iter().filter_map(|pod| pod.spec).flat_map(|spec| spec.containers);
    containers.find(|it| it.name == "operator").and_then(|it| it.image).context("the operator has no Pod")
}

struct Blocking<R>(R, Handle);

impl<R: AsyncRead + Unpin> Read for Blocking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.block_on(self.0.read(buffer))
    }
}
