//! Calls to the API server. Each has a deadline, and its failure says whether to retry, to report or to log.

use std::{fmt, time::Duration};

use api::Reason;
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Client, Resource, ResourceExt,
    api::{DeleteParams, GetParams, ListParams, LogParams, Patch, PatchParams, PostParams, Preconditions},
    core::{ObjectList, Request, request},
};
use plan::Hold;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub enum Failure {
    /// What the step rested on has changed. The next look will show how.
    Stale,
    /// The API server said no, and only a person can change that.
    Refused(Hold),
    Other(anyhow::Error),
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stale => f.write_str("the object has changed meanwhile"),
            Self::Refused(hold) => f.write_str(&hold.message),
            Self::Other(error) => write!(f, "{error:#}"),
        }
    }
}

impl std::error::Error for Failure {}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

/// Turns a refusal into a value to report, and passes other failures on.
pub fn refusal(outcome: Outcome) -> Outcome<Option<Hold>> {
    match outcome {
        Err(Failure::Refused(hold)) => Ok(Some(hold)),
        other => other.map(|()| None),
    }
}

pub trait Namespaced: Resource<DynamicType = (), Scope = NamespaceResourceScope> {}
impl<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>> Namespaced for K {}

/// What must still hold of an object for a write to it to go through.
#[derive(Clone, Copy)]
pub enum Unchanged {
    Identity,
    Version,
}

#[derive(Clone)]
pub struct Kubernetes(Client);

type HttpRequest = Result<hyper::Request<Vec<u8>>, request::Error>;

fn at<K: Namespaced>(namespace: &str) -> Request {
    Request::new(K::url_path(&(), Some(namespace)))
}

fn beside<K: Namespaced>(object: &K) -> Request {
    at::<K>(object.meta().namespace.as_deref().unwrap_or_default())
}

impl Kubernetes {
    pub fn new(client: Client) -> Self {
        Self(client)
    }

    async fn send<T: DeserializeOwned>(&self, what: impl Fn() -> String, request: HttpRequest) -> Outcome<T> {
        let reply = async { self.0.request(request.map_err(kube::Error::BuildRequest)?).await };
        match tokio::time::timeout(DEADLINE, reply).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(kube::Error::Api(status))) => Err(match status.code {
                404 | 409 => Failure::Stale,
                422 if status.message.contains("metadata.uid") => Failure::Stale,
                400 | 403 | 422 => Failure::Refused(Hold::new(
                    Reason::ObjectRefused,
                    format!("{} was refused: {}", what(), status.message),
                )),
                _ => Failure::Other(anyhow::anyhow!("{}: {}", what(), status.message)),
            }),
            Ok(Err(error)) => Err(anyhow::Error::from(error).context(what()).into()),
            Err(_) => Err(anyhow::anyhow!("{}: no answer in {DEADLINE:?}", what()).into()),
        }
    }

    async fn read<T: DeserializeOwned>(&self, what: impl Fn() -> String, request: HttpRequest) -> Outcome<Option<T>> {
        match self.send(what, request).await {
            Err(Failure::Stale) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Reads a `K` live, as a `T`.
    pub async fn get<K: Namespaced, T: DeserializeOwned>(&self, namespace: &str, name: &str) -> Outcome<Option<T>> {
        self.read(|| format!("reading {} {name}", K::kind(&())), at::<K>(namespace).get(name, &GetParams::default()))
            .await
    }

    /// Reads nothing but the metadata, so that someone else's Secret is never fetched.
    pub async fn get_metadata<K: Resource<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Outcome<Option<kube::core::ObjectMeta>> {
        let request = Request::new(K::url_path(&(), namespace)).get_metadata(name, &GetParams::default());
        let found =
            self.read::<kube::core::PartialObjectMeta<K>>(|| format!("reading {} {name}", K::kind(&())), request);
        Ok(found.await?.map(|object| object.metadata))
    }

    pub async fn list<K: Namespaced, T: DeserializeOwned + Clone>(
        &self,
        namespace: &str,
        labels: &str,
    ) -> Outcome<Vec<T>> {
        let request = at::<K>(namespace).list(&ListParams::default().labels(labels));
        // A kind whose CRD is gone has no objects.
        let list = self.read::<ObjectList<T>>(|| format!("listing {}", K::plural(&())), request).await?;
        Ok(list.map(|list| list.items).unwrap_or_default())
    }

    pub async fn create<K: Namespaced>(&self, namespace: &str, object: Value) -> Outcome {
        self.post::<K>(namespace, object, false).await
    }

    /// Asks whether a create would be admitted.
    pub async fn rehearse<K: Namespaced>(&self, namespace: &str, object: Value) -> Outcome {
        self.post::<K>(namespace, object, true).await
    }

    async fn post<K: Namespaced>(&self, namespace: &str, mut object: Value, dry_run: bool) -> Outcome {
        object["apiVersion"] = json!(K::api_version(&()));
        object["kind"] = json!(K::kind(&()));
        let params = PostParams { field_manager: Some(api::names::MANAGER.into()), dry_run };
        let what = || format!("creating {} {}", K::kind(&()), object["metadata"]["name"].as_str().unwrap_or_default());
        self.send::<IgnoredAny>(what, at::<K>(namespace).create(&params, object.to_string().into_bytes()))
            .await
            .map(drop)
    }

    /// A merge patch, or for a Pod a strategic one, of `object` or of one of its subresources.
    pub async fn patch<K: Namespaced>(
        &self,
        object: &K,
        part: Option<&str>,
        unchanged: Unchanged,
        mut patch: Value,
    ) -> Outcome {
        match unchanged {
            Unchanged::Identity => patch["metadata"]["uid"] = json!(object.uid()),
            Unchanged::Version => patch["metadata"]["resourceVersion"] = json!(object.resource_version()),
        }
        let merges_lists = K::kind(&()) == "Pod" && patch["metadata"].get("ownerReferences").is_none();
        let patch = if merges_lists { Patch::Strategic(patch) } else { Patch::Merge(patch) };
        let params = PatchParams { field_manager: Some(api::names::MANAGER.into()), ..PatchParams::default() };
        let name = object.name_any();
        let request = match part {
            Some(part) => beside(object).patch_subresource(part, &name, &params, &patch),
            None => beside(object).patch(&name, &params, &patch),
        };
        self.send::<IgnoredAny>(|| format!("changing {} {name}", K::kind(&())), request).await.map(drop)
    }

    /// Deletes that very object, and not a later one of the same name.
    pub async fn delete<K: Namespaced>(&self, object: &K, grace_seconds: Option<u32>) -> Outcome {
        let preconditions = Some(Preconditions { uid: object.uid(), resource_version: None });
        let params = DeleteParams { preconditions, grace_period_seconds: grace_seconds, ..DeleteParams::default() };
        let name = object.name_any();
        self.send::<IgnoredAny>(|| format!("deleting {} {name}", K::kind(&())), beside(object).delete(&name, &params))
            .await
            .map(drop)
    }

    /// The log of a Pod's container, etcd unless `params` name another, if its kubelet gives it soon.
    pub async fn log<K: Namespaced>(&self, pod: &K, params: LogParams) -> Option<String> {
        let container = params.container.clone().or_else(|| Some(api::names::CONTAINER.into()));
        let params = LogParams { container, limit_bytes: Some(1 << 20), ..params };
        let request = beside(pod).logs(&pod.name_any(), &params).ok()?;
        let log = tokio::time::timeout(etcd::ASK_DEADLINE, self.0.request_text(request)).await.ok()?.ok()?;
        // The kubelet says this, as if it were the log, for a container that it has just cleared away.
        Some(log).filter(|log| !log.starts_with("unable to retrieve container logs"))
    }
}
