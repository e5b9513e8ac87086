//! The key with which members sign login tokens. All have the same one, so a token is good at any of them, and outlives
//! the member that gave it.

use std::{sync::Arc, time::Duration};

use api::{Auth, EtcdCluster, ExtraMetadata, Reason, Span, names};
use k8s_openapi::{
    ByteString,
    api::core::v1::{Pod, Secret},
};
use kube::ResourceExt;
use plan::Hold;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::random;
use crate::{
    cluster::retention,
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
    owned,
    watch::Caches,
};

pub(super) const FIELD: &str = "signing.key";
const VOLUME: &str = "token-key";
const FOLDER: &str = "/etc/etcd/token";
/// Go cannot read a duration of more than 292 years, and etcd would not start.
const MOST_TTL: Duration = Duration::from_secs(3650 * 24 * 3600);

pub fn secret(caches: &Caches, cluster: &EtcdCluster) -> Option<Arc<Secret>> {
    let name = cluster.name_any();
    let found = caches.secrets.get(&cluster.namespace()?, &names::signing_key_secret(&name));
    found.filter(|it| owned::belongs_to(&it.metadata, cluster))
}

fn key(secret: &Secret) -> Option<&[u8]> {
    crate::secret::bytes(secret, FIELD)
}

/// Tells one key from another. etcd reads its key only at start, so a new one takes new Pods.
pub fn fingerprint(caches: &Caches, cluster: &EtcdCluster) -> Option<[u8; 8]> {
    fingerprint_in(&*secret(caches, cluster)?)
}

pub(super) fn fingerprint_in(secret: &Secret) -> Option<[u8; 8]> {
    Sha256::digest(key(secret)?).first_chunk().copied()
}

pub async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let (cluster, record) = (&*sight.objects.cluster, &sight.seen.record);
    let live = secret(&context.caches, cluster);
    // With the key, members would sign tokens whatever the source's do, and its authentication would be ours to turn off.
    let has_source = sight.seen.is_moving_in() || (sight.seen.wish.join.is_some() && !record.is_formed());
    if has_source && live.is_none() {
        return Ok(());
    }
    if !cluster.spec.auth.enabled {
        if live.is_none() {
            return Ok(());
        }
        if record.retired && !cluster.spec.tls.client.is_mutual() {
            let message = "the retained volumes may have authentication on, which takes mutual TLS on the client port; set that in spec.tls.client";
            return Err(Failure::Refused(Hold::new(Reason::InvalidSpec, message)));
        }
    }
    let body = match live.as_deref().and_then(key) {
        Some(_) => json!({}),
        None => json!({"data": {FIELD: ByteString(random::secret()?.into())}}),
    };
    let name = names::signing_key_secret(&cluster.name_any());
    let meta = owned::metadata(cluster, &name, &ExtraMetadata::default(), retention::state_owners(cluster, record));
    owned::ensure(&context.kubernetes, cluster, live.as_deref(), &meta, body).await?;
    // Founders that were made before the key shows in the cache would be outdated from the start.
    if sight.objects.signing_key.is_none() && (!record.is_formed() || record.retired) {
        return Err(Failure::Refused(Hold::new(Reason::Forming, format!("waits for Secret {name}"))));
    }
    Ok(())
}

/// etcd's flag. Every member both signs and verifies, so a key pair would protect no more than a shared key does.
pub fn argument(auth: &Auth) -> String {
    format!("--auth-token=jwt,sign-method=HS256,priv-key={FOLDER}/{FIELD},ttl={}", Span(auth.token_ttl.0.min(MOST_TTL)))
}

/// The Pod's volume, and its mount.
pub fn volume(cluster: &str) -> (Value, Value) {
    let secret = json!({"secretName": names::signing_key_secret(cluster)});
    (json!({"name": VOLUME, "secret": secret}), json!({"name": VOLUME, "mountPath": FOLDER, "readOnly": true}))
}

/// Likewise, for the key of a cluster whose source signed its tokens. The password beside it is left out.
pub fn inherited_volume(cluster: &str) -> (Value, Value) {
    let secret = json!({"secretName": names::login_secret(cluster), "items": [{"key": FIELD, "path": FIELD}]});
    let name = "login-key";
    (json!({"name": name, "secret": secret}), json!({"name": name, "mountPath": FOLDER, "readOnly": true}))
}

pub(super) fn is_mounted(pod: &Pod) -> bool {
    pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()).any(|volume| volume.name == VOLUME)
}
