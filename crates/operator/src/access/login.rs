//! The Secret `<cluster>-login`, for data that came with authentication on: the operator's copy of root's password, and
//! the key of a cluster whose source signed its tokens.
//!
//! Every member takes part in each login. One that gives simple tokens makes a token that can be guessed out of a login
//! at one that signs them, so our members give the same kind as the source's.

use std::sync::Arc;

use api::{EtcdCluster, ExtraMetadata, PasswordSecret, Reason, names};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use plan::{Hold, access};
use serde_json::{Map, Value, json};

use super::{random, signing_key};
use crate::{
    cluster::retention,
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
    owned, secret,
    watch::Caches,
};

fn copy(caches: &Caches, cluster: &EtcdCluster) -> Option<Arc<Secret>> {
    let found = caches.secrets.get(&cluster.namespace()?, &names::login_secret(&cluster.name_any()));
    found.filter(|it| owned::belongs_to(&it.metadata, cluster))
}

pub fn password(caches: &Caches, cluster: &EtcdCluster) -> Option<String> {
    secret::text(&*copy(caches, cluster)?, names::PASSWORD_KEY).map(String::from)
}

/// What of the Secret a Pod is made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub has_password: bool,
    /// The fingerprint of the key that signs tokens.
    pub key: Option<[u8; 8]>,
}

pub fn held(caches: &Caches, cluster: &EtcdCluster) -> Held {
    copy(caches, cluster).map_or_else(Held::default, |it| Held {
        has_password: secret::text(&it, names::PASSWORD_KEY).is_some(),
        key: signing_key::fingerprint_in(&it),
    })
}

/// For the etcdctl in a member's Pod. The member starts without the Secret, too.
pub fn environment(cluster: &str) -> [Value; 2] {
    let password = json!({"name": names::login_secret(cluster), "key": names::PASSWORD_KEY, "optional": true});
    [
        json!({"name": "ETCDCTL_USER", "value": names::ROOT}),
        json!({"name": "ETCDCTL_PASSWORD", "valueFrom": {"secretKeyRef": password}}),
    ]
}

/// The password in the user's Secret, which `field` of the spec names.
pub fn read(named: &PasswordSecret, field: &str, found: Option<&Secret>) -> Result<String, Hold> {
    let flaw = |flaw: String| Hold::new(Reason::LoginRefused, format!("Secret {} ({field}) {flaw}", named.name));
    let found = found.ok_or_else(|| flaw("is not found; create it".into()))?;
    let password = secret::text(found, &named.key).map(String::from);
    password.ok_or_else(|| flaw(format!("has no text under the key {}; add that, or name another key", named.key)))
}

/// Why a cluster's own members tell the operator nothing.
pub fn refusal(cluster: &str, has_password: bool) -> Hold {
    let name = names::login_secret(cluster);
    let message = if has_password {
        format!("etcd does not take the password in Secret {name} for that of root; correct it there")
    } else {
        format!(
            "etcd has authentication on, and does not take the operator for root; create Secret {name} with root's password under the key {}, and the labels {}",
            names::PASSWORD_KEY,
            owned::selector_text(cluster)
        )
    };
    Hold::new(Reason::LoginRefused, message)
}

/// Until the cluster has formed it also waits for the cache, which is what Pods are made from and members asked with.
pub async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let (cluster, seen, followed) = (&*sight.objects.cluster, &sight.seen, &sight.memory.password_secret);
    let (live, wanted, mut changes) = (copy(&context.caches, cluster), access::login::wanted(seen), Map::new());
    let has = |key| live.as_deref().and_then(|it| secret::text(it, key));

    followed.keep_only(&Vec::from_iter(wanted.password.map(|(named, _)| named.name.as_str())));
    if let Some((named, field)) = wanted.password {
        let found = followed.read(&context.named_secrets, &sight.objects.key, &named.name).await;
        let unread = || Hold::new(Reason::Forming, format!("waits for the API server to show Secret {}", named.name));
        match found.ok_or_else(unread).and_then(|found| read(named, field, found.as_deref())) {
            Ok(password) if has(names::PASSWORD_KEY) == Some(password.as_str()) => {}
            Ok(password) => drop(changes.insert(names::PASSWORD_KEY.into(), json!(ByteString(password.into())))),
            Err(_) if seen.is_moving_in() && has(names::PASSWORD_KEY).is_some() => {}
            Err(hold) => return Err(Failure::Refused(hold)),
        }
    }
    if let Some(signs) = wanted.signs_tokens.filter(|signs| *signs != has(signing_key::FIELD).is_some()) {
        let key = signs.then(random::secret).transpose()?;
        changes.insert(signing_key::FIELD.into(), json!(key.map(|key| ByteString(key.into()))));
    }
    if live.is_none() && changes.is_empty() {
        return Ok(());
    }
    let is_behind = !changes.is_empty() || sight.objects.login != held(&context.caches, cluster);
    let body = if changes.is_empty() { json!({}) } else { json!({"data": changes}) };
    let (name, owners) = (names::login_secret(&cluster.name_any()), retention::state_owners(cluster, &seen.record));
    let meta = owned::metadata(cluster, &name, &ExtraMetadata::default(), owners);
    owned::ensure(&context.kubernetes, cluster, live.as_deref(), &meta, body).await?;
    if is_behind && !seen.record.is_formed() {
        return Err(Failure::Refused(Hold::new(Reason::Forming, format!("waits for Secret {name}"))));
    }
    Ok(())
}
