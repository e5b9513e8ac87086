//! The operator's own Secrets: the three that Pods mount, and the two with the CAs' keys, which no Pod does.

use std::{collections::BTreeMap, sync::Arc};

use api::Reason;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use plan::{
    Hold,
    tls::{Authority, Ca, Port, Role, Source, Stock, Trust, authority::Vault, delivery::Ids},
};
use serde_json::{Value, json};

use super::{
    certificates::{self, Pair},
    read::{self, Reader},
};
use crate::{
    kubernetes::{Failure, Outcome},
    look::Sight,
    owned, secret,
};

/// On a CA's Secret: the `rotationRequestedAt` that its newest CA was made for.
pub const REQUEST: &str = "etcd-operator.rs/rotation-requested-at";

pub fn pair_in(secret: &Secret, stem: &str) -> Option<Pair> {
    let [certificate, key] = ["crt", "key"].map(|kind| secret::text(secret, &format!("{stem}.{kind}")));
    Some(Pair { certificate: certificate?.into(), key: key?.into() })
}

fn bytes(text: &str) -> ByteString {
    ByteString(text.into())
}

pub fn leaf_data(pair: &Pair, trust: &Trust) -> Value {
    json!({"ca.crt": bytes(&read::bundle(trust)), "tls.crt": bytes(&pair.certificate), "tls.key": bytes(&pair.key)})
}

/// The IDs of the certificates in the Secrets that Pods mount.
pub fn ids(cluster: &str, secrets: &[Arc<Secret>]) -> Ids {
    let id = |role: Role| {
        let secret = secrets.iter().find(|secret| secret.name_any() == role.secret(cluster))?;
        Some((role, read::id(&read::chain(secret::text(secret, "tls.crt")?)?)))
    };
    Role::ALL.into_iter().filter_map(id).collect()
}

/// One port's CAs.
#[derive(Clone)]
pub struct Keys {
    pub newest: Pair,
    pub previous: Option<Pair>,
    pub bridge: Option<String>,
    pub request: Option<String>,
}

impl Keys {
    pub fn read(secret: &Secret, reader: &Reader) -> Option<Self> {
        let can_sign = |pair: &Pair| {
            let is_pkcs8 = pair.key.contains("BEGIN PRIVATE KEY");
            is_pkcs8
                && authority_of(pair).is_some()
                && certificates::has_usable_subject(pair)
                && reader.leaf(pair, &[]).is_ok()
        };
        Some(Self {
            newest: pair_in(secret, "tls").filter(can_sign)?,
            previous: pair_in(secret, "previous").filter(can_sign),
            bridge: secret::text(secret, "bridge.crt")
                .and_then(read::chain)
                .map(|it| it.iter().map(read::to_pem).collect()),
            request: secret.annotations().get(REQUEST).cloned(),
        })
    }

    /// The newest first.
    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        [&self.newest].into_iter().chain(&self.previous)
    }

    pub fn of(&self, ca: &Ca) -> Option<&Pair> {
        self.pairs().find(|pair| authority_of(pair).is_some_and(|it| it.ca == *ca))
    }

    /// A null takes a key out of the Secret.
    pub fn data(&self) -> Value {
        let previous = self.previous.as_ref();
        json!({
            "ca.crt": bytes(&self.newest.certificate),
            "tls.crt": bytes(&self.newest.certificate),
            "tls.key": bytes(&self.newest.key),
            "previous.crt": previous.map(|pair| bytes(&pair.certificate)),
            "previous.key": previous.map(|pair| bytes(&pair.key)),
            "bridge.crt": self.bridge.as_deref().map(bytes),
        })
    }
}

pub fn authority_of(pair: &Pair) -> Option<Authority> {
    read::authorities(&pair.certificate).ok()?.into_iter().next()
}

/// What each Secret held when it was last whole. With this, even a CA and its certificates that are deleted together
/// can be replaced in stages.
#[derive(Clone, Default)]
pub struct Contents {
    pub leaves: BTreeMap<Role, Pair>,
    pub keys: BTreeMap<Port, Keys>,
}

pub struct Shelf {
    cluster: String,
    secrets: Vec<Arc<Secret>>,
    pub contents: Contents,
    lost_leaves: Vec<Role>,
    lost_keys: Vec<Port>,
}

impl Shelf {
    /// `secrets` are those with the cluster's labels.
    pub fn read(sight: &Sight, mut secrets: Vec<Arc<Secret>>) -> Outcome<Self> {
        let (cluster, keyring) = (sight.objects.key.name.clone(), &sight.memory.keyring);
        secrets.retain(|secret| owned::is_ours(&secret.metadata, &cluster));
        let mut shelf =
            Self { cluster, secrets, contents: Contents::default(), lost_leaves: Vec::new(), lost_keys: Vec::new() };
        if let Some(name) = shelf.all().find(|it| owned::is_leftover(&it.metadata, &sight.objects.cluster)) {
            let message = format!("waits for the earlier cluster's Secret {} to go", name.name_any());
            return Err(Failure::Refused(Hold::new(Reason::Forming, message)));
        }

        let mut contents = keyring.contents.lock();
        for role in Role::ALL {
            let secret = shelf.leaf_secret(role);
            let is_blank =
                secret.is_some_and(|it| secret::text(it, "tls.crt").or(secret::text(it, "tls.key")).is_none());
            match secret.and_then(|it| pair_in(it, "tls")).filter(|pair| keyring.reader.leaf(pair, &[]).is_ok()) {
                Some(pair) => drop(contents.leaves.insert(role, pair)),
                // That is how it is left where clients need no certificate.
                None if is_blank && role == Role::Client => drop(contents.leaves.remove(&role)),
                None => shelf.lost_leaves.push(role),
            }
        }
        for port in Port::ALL {
            match shelf.ca_secret(port).and_then(|secret| Keys::read(secret, &keyring.reader)) {
                Some(keys) => drop(contents.keys.insert(port, keys)),
                None => shelf.lost_keys.push(port),
            }
        }
        shelf.contents = contents.clone();
        Ok(shelf)
    }

    fn named(&self, name: &str) -> Option<&Secret> {
        self.secrets.iter().map(AsRef::as_ref).find(|secret| secret.metadata.name.as_deref() == Some(name))
    }

    pub fn leaf_secret(&self, role: Role) -> Option<&Secret> {
        self.named(&role.secret(&self.cluster))
    }

    pub fn ca_secret(&self, port: Port) -> Option<&Secret> {
        self.named(&port.ca_secret(&self.cluster))
    }

    pub fn all(&self) -> impl Iterator<Item = &Secret> {
        let leaves = Role::ALL.into_iter().filter_map(|role| self.leaf_secret(role));
        leaves.chain(Port::ALL.into_iter().filter_map(|port| self.ca_secret(port)))
    }

    pub fn vault(&self, port: Port) -> Vault {
        let request = self.contents.keys.get(&port).and_then(|keys| keys.request.clone());
        Vault { is_lost: self.lost_keys.contains(&port), request }
    }

    fn signers(&self, port: Port) -> Vec<Authority> {
        self.contents.keys.get(&port).into_iter().flat_map(Keys::pairs).filter_map(authority_of).collect()
    }

    fn published(&self, port: Port) -> Trust {
        let read = |role| read::authorities(secret::text(self.leaf_secret(role)?, "ca.crt")?).ok();
        read(port.caller()).or_else(|| read(port.listener())).into_iter().flatten().map(|it| it.ca).collect()
    }

    /// `trusted` are the CAs that the record and the Pods name.
    pub fn stock(&self, port: Port, source: Source, mut trusted: Trust, reader: &Reader) -> Stock {
        let (signers, published) = (self.signers(port), self.published(port));
        trusted.extend(published.iter().cloned().chain(signers.iter().map(|it| it.ca.clone())));
        if let Source::Given(offer) = &source {
            trusted.extend(offer.trust.iter().cloned());
        }
        let known: Vec<_> = trusted.iter().filter_map(|ca| read::authorities(&ca.0).ok()).flatten().collect();
        let leaf = |role: &Role| Some((*role, reader.leaf(self.contents.leaves.get(role)?, &known).ok()?));
        let held = port.roles().iter().filter_map(leaf).collect();
        Stock { source, signers, held, known, lost: self.lost_leaves.clone(), published }
    }
}
