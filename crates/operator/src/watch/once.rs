//! Fills the caches for one cluster with a single read of each kind, by someone who may have no rights beyond the
//! cluster's namespace.

use std::{any::TypeId, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use api::{EtcdCluster, names};
use futures::{Stream, StreamExt, stream};
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams},
    core::{ObjectList, Request},
    runtime::watcher::{Config, Event},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{Key, readable, shelf::Cached};

const DEADLINE: Duration = Duration::from_secs(20);
/// No observation is made from these.
const UNUSED: [&str; 4] = ["Service", "NetworkPolicy", "EtcdUser", "EtcdRecovery"];

pub struct Once {
    pub client: Client,
    pub key: Key,
    /// The kinds, or the field selectors, that could not be read, whose caches are empty.
    pub unread: Mutex<Vec<(String, anyhow::Error)>>,
}

impl Once {
    /// The objects of kind `K`, each read as an `R`.
    pub(super) fn events<K: Cached, R>(self: Arc<Self>, config: Config) -> impl Stream<Item = Event<R>> + use<K, R>
    where
        R: Clone + DeserializeOwned + Send + 'static,
    {
        let read = async move {
            let found = tokio::time::timeout(DEADLINE, self.read::<K, R>(&config)).await;
            let found = found.unwrap_or_else(|_| Err(anyhow!("no answer in {DEADLINE:?}"))).unwrap_or_else(|error| {
                let error = error.context(format!("reading {}", K::plural(&())));
                let what = config.field_selector.clone().unwrap_or_else(|| K::kind(&()).into());
                self.unread.lock().push((what, error));
                Vec::new()
            });
            let listed = found.into_iter().map(Event::InitApply);
            stream::iter([Event::Init].into_iter().chain(listed).chain([Event::InitDone]))
        };
        stream::once(read).flatten()
    }

    async fn read<K: Cached, R: Clone + DeserializeOwned>(&self, config: &Config) -> Result<Vec<R>> {
        let labels = config.label_selector.as_deref().unwrap_or_default();
        let (kind, cluster) = (K::kind(&()), &self.key.name);
        if UNUSED.contains(&&*kind) || labels.contains(names::USER_LABEL) {
            return Ok(Vec::new());
        }
        let is_namespaced = TypeId::of::<K::Scope>() == TypeId::of::<NamespaceResourceScope>();
        // What is watched by name is the operator's brakes.
        let fields = match config.field_selector {
            Some(_) => Some(format!("metadata.name={}", self.brakes().await?)),
            None => None,
        };
        let namespace = if fields.is_some() { self.client.default_namespace() } else { &self.key.namespace };
        let at = Request::new(K::url_path(&(), is_namespaced.then_some(namespace)));
        if kind != "Secret" {
            let labels = labels.replace(names::CLUSTER_LABEL, &format!("{}={cluster}", names::CLUSTER_LABEL));
            let params = ListParams::default().labels(&labels).fields(&fields.unwrap_or_default());
            let list = self.client.request::<ObjectList<R>>(at.list(&params)?).await;
            return Ok(list.map_err(plainly)?.items);
        }
        // By name, so that no CA's key leaves the API server.
        let mut found = Vec::new();
        for name in [names::client_secret(cluster), names::signing_key_secret(cluster), names::login_secret(cluster)] {
            match self.client.request(at.get(&name, &Default::default())?).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => {}
                // Few clusters have this one, and a Role may leave it out.
                Err(kube::Error::Api(status)) if status.code == 403 && name == names::login_secret(cluster) => {}
                secret => found.push(secret.map_err(plainly).context(name)?),
            }
        }
        Ok(found)
    }

    /// The name of the brakes that hold for the cluster's class.
    async fn brakes(&self) -> Result<String> {
        let resource = ApiResource::erase::<EtcdCluster>(&());
        let clusters = Api::<DynamicObject>::namespaced_with(self.client.clone(), &self.key.namespace, &resource);
        let cluster = clusters.get_opt(&self.key.name).await.map_err(plainly)?.map(readable::cluster);
        Ok(names::brakes(cluster.as_ref().and_then(EtcdCluster::class)))
    }
}

/// The API server's own words, without the dump of its reply.
pub fn plainly(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!("{}", status.message.trim()),
        other => other.into(),
    }
}
