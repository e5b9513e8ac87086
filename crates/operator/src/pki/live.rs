//! Reads a cluster's Secrets from the API server, past the caches.

use std::sync::Arc;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Secret;
use plan::{
    Record,
    tls::{Port, Role},
};

use crate::{
    kubernetes::{Kubernetes, Outcome},
    owned,
    watch::Key,
};

/// A list shows them all as of one moment, which a rotation needs, but waits up to 100 ms for the API server's cache.
/// A formation would make three in a row, so its Secrets are read by name.
pub async fn secrets(kubernetes: &Kubernetes, key: &Key, record: &Record) -> Outcome<Vec<Arc<Secret>>> {
    let found = if record.is_formed() {
        kubernetes.list::<Secret, Secret>(&key.namespace, &owned::selector_text(&key.name)).await?
    } else {
        // The certificates come first: the CA that has signed one was stored before it was, and so is found too.
        let leaves = by_name(kubernetes, key, Role::ALL.map(|role| role.secret(&key.name))).await?;
        let authorities = by_name(kubernetes, key, Port::ALL.map(|port| port.ca_secret(&key.name))).await?;
        [leaves, authorities].concat()
    };
    Ok(found.into_iter().map(Arc::new).collect())
}

/// Of someone else's Secret, only the metadata is read.
async fn by_name(kubernetes: &Kubernetes, key: &Key, names: impl IntoIterator<Item = String>) -> Outcome<Vec<Secret>> {
    let read = async |name: String| match kubernetes.get_metadata::<Secret>(Some(&key.namespace), &name).await? {
        Some(meta) if owned::is_ours(&meta, &key.name) => kubernetes.get::<Secret, Secret>(&key.namespace, &name).await,
        _ => Ok(None),
    };
    Ok(try_join_all(names.into_iter().map(read)).await?.into_iter().flatten().collect())
}
