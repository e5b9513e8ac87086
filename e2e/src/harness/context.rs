//! A scenario's namespace, and what it can do there.

use std::{fmt::Debug, sync::Arc};

use anyhow::{Context, Result, ensure};
use api::EtcdCluster;
use futures::{FutureExt, future::BoxFuture};
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{Event, Namespace, Pod, ServiceAccount},
};
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Cluster, Lab, eventually, run};

pub const DEFAULT_VERSION: &str = "3.6.14";
/// The name of the operator's namespace, Deployment and Lease.
pub const OPERATOR: &str = "etcd-operator";

/// A kind of object that lives in a namespace.
pub trait Kind: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned {}
impl<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned> Kind for K {}

/// One scenario's namespace, which enforces the `restricted` Pod Security level.
#[derive(Clone)]
pub struct Ctx {
    pub client: Client,
    pub namespace: String,
    /// The etcd version under test.
    pub version: String,
    lab: Option<Lab>,
    undo: Arc<Mutex<Vec<BoxFuture<'static, Result<()>>>>>,
}

pub(super) fn etcd_version() -> String {
    let version = std::env::var("E2E_ETCD_VERSION").ok().filter(|version| !version.is_empty());
    version.as_deref().unwrap_or(DEFAULT_VERSION).trim_start_matches('v').into()
}

impl Ctx {
    pub(super) async fn open(name: &str) -> Result<Self> {
        let mut config = Config::infer().await.context("reading KUBECONFIG")?;
        // A refused eviction is a 429, which the client would otherwise keep retrying.
        config.default_retry = false;
        let client = Client::try_from(config)?;
        let stem: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(48).collect();
        let namespace = format!("e2e-{}-{:04x}", stem.to_lowercase(), fastrand::u16(..));
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted", "etcd-operator.rs/e2e": "true"});
        let object = serde_json::from_value(json!({"metadata": {"name": namespace, "labels": labels}}))?;
        let namespaces = Api::<Namespace>::all(client.clone());
        namespaces.create(&PostParams::default(), &object).await.context("creating the namespace")?;
        let ctx = Self { client, namespace, version: etcd_version(), lab: Lab::from_env(), undo: Arc::default() };
        eventually("the default service account", || ctx.get::<ServiceAccount>("default")).await?;
        Ok(ctx)
    }

    /// Undoes and deletes all that the scenario has done so far.
    pub async fn clear(&self) -> Result<()> {
        self.undo().await.and(self.vacate().await)
    }

    /// Gives the scenario a new namespace to go on in.
    pub async fn start_over(&self, name: &str) -> Result<Self> {
        let next = Self { undo: self.undo.clone(), ..Self::open(name).await? };
        let later = next.clone();
        self.defer(async move { later.vacate().await });
        Ok(next)
    }

    pub fn lab(&self) -> Result<&Lab> {
        self.lab.as_ref().context("this needs the lab: run it with `e2e/lab/lab exec`")
    }

    /// Runs `undo` when the scenario ends, however it ends; the last one deferred runs first. For whatever deleting
    /// the namespace does not put right, such as a node that is off.
    pub fn defer(&self, undo: impl Future<Output = Result<()>> + Send + 'static) {
        self.undo.lock().push(undo.boxed());
    }

    pub fn api<K: Kind>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub async fn get<K: Kind>(&self, name: &str) -> Result<K> {
        self.api::<K>().get_opt(name).await?.with_context(|| format!("there is no {} {name}", K::kind(&())))
    }

    /// The objects that match a label selector. An empty one matches all.
    pub async fn list<K: Kind>(&self, selector: &str) -> Result<Vec<K>> {
        Ok(self.api::<K>().list(&ListParams::default().labels(selector)).await?.items)
    }

    /// Applies a JSON merge patch.
    pub async fn patch<K: Kind>(&self, name: &str, patch: Value) -> Result<K> {
        let patched = self.api::<K>().patch(name, &PatchParams::default(), &Patch::Merge(&patch)).await;
        patched.with_context(|| format!("patching {} {name} with {patch}", K::kind(&())))
    }

    /// Asks for a deletion, and does not wait for it.
    pub async fn delete<K: Kind>(&self, name: &str) -> Result<()> {
        let deleted = self.api::<K>().delete(name, &DeleteParams::default()).await;
        deleted.map(drop).with_context(|| format!("deleting {} {name}", K::kind(&())))
    }

    /// Waits until there is no such object.
    pub async fn gone<K: Kind>(&self, name: &str) -> Result<()> {
        eventually(&format!("{} {name} to go", K::kind(&())), || async {
            let found = self.api::<K>().get_metadata_opt(name).await?;
            ensure!(found.is_none(), "it is there, with finalizers {:?}", found.map(|it| it.finalizers().to_vec()));
            Ok(())
        })
        .await
    }

    /// Runs kubectl in this namespace.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        run("kubectl", &[&["-n", &self.namespace], args].concat(), "").await
    }

    /// `kubectl apply`s a manifest in this namespace.
    pub async fn apply(&self, manifest: Value) -> Result<()> {
        run("kubectl", &["-n", &self.namespace, "apply", "-f", "-"], &manifest.to_string()).await.map(drop)
    }

    /// Creates an EtcdCluster, and does not wait for it. Unless `spec` says otherwise it has the version under test,
    /// a Memory cluster is small enough for many to fit one machine, and voters stay where the scheduler put them: it
    /// bunches them now and then, and the move that follows would pass for a fault in whatever is being tested.
    pub async fn create(&self, name: &str, mut spec: Value) -> Result<Cluster> {
        if spec["version"].is_null() {
            spec["version"] = json!(self.version);
        }
        if spec["spread"].is_null() {
            spec["spread"] = json!({"after": "1h"});
        }
        if spec["storage"]["medium"] == "Memory" && spec["storage"]["size"].is_null() {
            spec["storage"]["size"] = json!("512Mi");
        }
        let object = EtcdCluster::new(name, serde_json::from_value(spec).context("reading the scenario's spec")?);
        let created = self.api().create(&PostParams::default(), &object).await;
        created.with_context(|| format!("creating EtcdCluster {name}"))?;
        Ok(self.cluster(name))
    }

    /// Creates an EtcdCluster named `demo`, and waits until it is ready.
    pub async fn form(&self, spec: Value) -> Result<Cluster> {
        let cluster = self.create("demo", spec).await?;
        cluster.ready().await?;
        if self.lab().is_ok() {
            cluster.routed().await?;
        }
        Ok(cluster)
    }

    /// A handle on an EtcdCluster that was made some other way.
    pub fn cluster(&self, name: &str) -> Cluster {
        Cluster { ctx: self.clone(), name: name.into(), entrance: None }
    }

    /// The namespace's Events, oldest first.
    pub async fn events(&self) -> Result<Vec<Event>> {
        let mut events = self.list::<Event>("").await?;
        events.sort_by_key(|event| {
            event.event_time.as_ref().map(|time| time.0).or(event.first_timestamp.as_ref().map(|time| time.0))
        });
        Ok(events)
    }

    /// Waits for an Event with that reason on the EtcdCluster or EtcdMember named `object`.
    pub async fn event(&self, object: &str, reason: impl ToString) -> Result<Event> {
        let reason = reason.to_string();
        eventually(&format!("an Event {reason} on {object}"), || async {
            let mut events = self.events().await?;
            events.retain(|event| {
                let about = &event.involved_object;
                about.name.as_deref() == Some(object) && about.kind.as_ref().is_some_and(|it| it.starts_with("Etcd"))
            });
            let reasons: Vec<_> = events.iter().filter_map(|event| event.reason.clone()).collect();
            let found = events.into_iter().rfind(|event| event.reason.as_ref() == Some(&reason));
            found.with_context(|| format!("only {reasons:?}"))
        })
        .await
    }

    /// Runs everything that was deferred, and returns the first failure.
    pub(super) async fn undo(&self) -> Result<()> {
        let steps = std::mem::take(&mut *self.undo.lock());
        let mut outcome = Ok(());
        for step in steps.into_iter().rev() {
            outcome = outcome.and(step.await);
        }
        outcome.context("undoing the scenario's changes")
    }

    /// Deletes the namespace, and waits until nothing runs in it.
    pub(super) async fn vacate(&self) -> Result<()> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        match namespaces.delete(&self.namespace, &DeleteParams::default()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => {}
            deleted => drop(deleted.context("deleting the namespace")?),
        }
        eventually("the Pods of the deleted namespace to go", || async {
            let pods = self.list::<Pod>("").await?;
            // The namespace controller starts with the Pods too, but only after five seconds.
            for pod in pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()) {
                self.api::<Pod>().delete(&pod.name_any(), &DeleteParams::default().grace_period(1)).await?;
            }
            ensure!(pods.is_empty(), "{:?}", pods.iter().map(Pod::name_any).collect::<Vec<_>>());
            Ok(())
        })
        .await
    }

    /// Waits until the namespace, which has been deleted, is gone.
    pub async fn namespace_gone(&self) -> Result<()> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        eventually(&format!("namespace {} to go", self.namespace), || async {
            let Some(namespace) = namespaces.get_opt(&self.namespace).await? else { return Ok(()) };
            let conditions = namespace.status.and_then(|status| status.conditions).unwrap_or_default();
            let holding = conditions.into_iter().filter(|it| it.status == "True").filter_map(|it| it.message);
            anyhow::bail!("it is there: {}", holding.collect::<Vec<_>>().join("; "))
        })
        .await
    }
}
