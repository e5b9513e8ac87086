//! Reads where each port's certificates come from. The user's Secrets and cert-manager's are only ever read.

use std::{collections::BTreeMap, sync::Arc};

use api::{Reason, TlsMode, names};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use plan::{
    Hold, access,
    tls::{Identity, Offer, Port, Role, Source, vet},
};

use super::{cert_manager, certificates::Pair, read};
use crate::{context::Context, look::Sight, owned, secret};

pub struct Sources {
    pub peer: Source,
    pub client: Source,
    /// The certificates that the sources give.
    pub pairs: BTreeMap<Role, Pair>,
}

/// A Secret, and how a message names it.
struct Found {
    label: String,
    secret: Option<Arc<Secret>>,
}

/// What is wrong, and with whose certificate.
type Flaw = (Option<Role>, String);
type Given = (Offer, BTreeMap<Role, Pair>);

pub async fn gather(context: &Context, sight: &Sight, identity: &Identity) -> Sources {
    let tls = &sight.objects.cluster.spec.tls;
    sight.memory.keyring.followed.keep_only(&Vec::from_iter(tls.user_secrets()));
    let of = |port| Lookup { context, sight, identity, port }.source();
    let ((mut peer, mut pairs), (mut client, client_pairs)) = tokio::join!(of(Port::Peer), of(Port::Client));
    if let Some(hold) = vet::beside_foreign_members(&sight.seen.record, &peer) {
        peer = Source::Unusable(hold);
    }
    if let Some((port, hold)) = vet::separation(sight.seen.record.tls.as_ref(), &peer, &client) {
        *if port == Port::Peer { &mut peer } else { &mut client } = Source::Unusable(hold);
    }
    pairs.extend(client_pairs);
    Sources { peer, client, pairs }
}

#[derive(Clone, Copy)]
struct Lookup<'a> {
    context: &'a Context,
    sight: &'a Sight,
    identity: &'a Identity,
    port: Port,
}

fn invalid((_, message): Flaw) -> Hold {
    Hold::new(Reason::CertificateInvalid, message)
}

impl Lookup<'_> {
    async fn source(self) -> (Source, BTreeMap<Role, Pair>) {
        let (record, spec) = (&self.sight.seen.record, self.port.spec(&self.sight.objects.cluster.spec.tls));
        // Members whose stored URLs are https need certificates to start at all, even if only to move away from TLS.
        let must_start_with_tls = self.port == Port::Peer
            && (record.is_formed() && record.peer_tls && record.tls.is_none())
            && self.sight.objects.pods.is_empty();
        let given = match spec.mode {
            TlsMode::Disabled if !must_start_with_tls => return (Source::Off, BTreeMap::new()),
            TlsMode::Disabled | TlsMode::Managed => return (Source::Own, BTreeMap::new()),
            TlsMode::Provided => self.provided().await,
            TlsMode::CertManager => self.issued().await,
        };
        given.map_or_else(
            |hold| (Source::Unusable(hold), BTreeMap::new()),
            |(offer, pairs)| (Source::Given(offer), pairs),
        )
    }

    async fn users_secret(&self, field: &str, name: &str) -> Result<Found, Hold> {
        let (key, label) = (&self.sight.objects.key, format!("Secret {name} (spec.tls.{}.{field})", self.port));
        let is_reserved = Role::ALL.iter().any(|role| role.secret(&key.name) == name)
            || Port::ALL.iter().any(|port| port.ca_secret(&key.name) == name);
        if is_reserved {
            return Err(invalid((None, format!("{label}: the operator needs that name for its own; use another"))));
        }
        let read = self.sight.memory.keyring.followed.read(&self.context.named_secrets, key, name).await;
        let secret =
            read.ok_or_else(|| invalid((None, format!("{label}: the API server has not let it be read yet"))))?;
        Ok(Found { label, secret })
    }

    async fn ca_secret(&self) -> Result<Option<Found>, Hold> {
        match &self.port.spec(&self.sight.objects.cluster.spec.tls).ca_secret_name {
            Some(name) => self.users_secret("caSecretName", name).await.map(Some),
            None => Ok(None),
        }
    }

    async fn provided(&self) -> Result<Given, Hold> {
        let tls = &self.sight.objects.cluster.spec.tls;
        let mut secrets = BTreeMap::new();
        for role in self.port.roles() {
            let (field, name) = match role {
                Role::Client => ("clientSecretName", &tls.client.client_secret_name),
                _ => ("secretName", &self.port.spec(tls).secret_name),
            };
            if let Some(name) = name {
                secrets.insert(*role, self.users_secret(field, name).await?);
            }
        }
        self.vet(&secrets, self.ca_secret().await?.as_ref()).map_err(invalid)
    }

    async fn issued(&self) -> Result<Given, Hold> {
        let (context, key, ca) = (self.context, &self.sight.objects.key, self.ca_secret().await?);
        let name = |role: Role| names::issued(&role.secret(&key.name));
        let found = |role, secret: Option<Arc<Secret>>| {
            let is_ours = |it: &Arc<Secret>| owned::belongs_to(&it.metadata, &self.sight.objects.cluster);
            Found { label: format!("cert-manager's Secret {}", name(role)), secret: secret.filter(is_ours) }
        };
        let ask = |role, is_urgent| cert_manager::ask(context, self.sight, self.identity, role, is_urgent);
        let mut secrets = BTreeMap::new();
        for role in self.port.roles().iter().copied() {
            ask(role, false).await?;
            secrets.insert(role, found(role, context.caches.secrets.get(&key.namespace, &name(role))));
        }
        let role = match self.vet(&secrets, ca.as_ref()) {
            Err((Some(role), _)) => role,
            other => return other.map_err(invalid),
        };
        // What cert-manager is about to replace is no fault, and it may have done so since the cache last heard.
        if let Some(pending) = ask(role, true).await? {
            return Err(pending);
        }
        if let Ok(secret) = context.kubernetes.get::<Secret, Secret>(&key.namespace, &name(role)).await {
            secrets.insert(role, found(role, secret.map(Arc::new)));
        }
        self.vet(&secrets, ca.as_ref()).map_err(|flaw| {
            let is_awaited =
                flaw.0.is_some_and(|it| it != role || secrets.get(&it).is_some_and(|it| it.secret.is_none()));
            if is_awaited { Hold::new(Reason::CertificatePending, flaw.1) } else { invalid(flaw) }
        })
    }

    fn vet(&self, secrets: &BTreeMap<Role, Found>, ca: Option<&Found>) -> Result<Given, Flaw> {
        let text = |found: &Found, key: &str| {
            let secret = found.secret.as_ref().ok_or_else(|| format!("{} is not found", found.label))?;
            let or =
                if key == "ca.crt" && ca.is_none() { ", or name a Secret that has it in caSecretName" } else { "" };
            secret::text(secret, key)
                .map(str::to_owned)
                .ok_or_else(|| format!("{} has no {key}; add that{or}", found.label))
        };
        let about = |found: &Found, flaw: String| format!("{}: {flaw}", found.label);

        let mut known = Vec::new();
        let bundles =
            ca.map_or_else(|| secrets.iter().map(|(role, it)| (Some(*role), it)).collect(), |ca| vec![(None, ca)]);
        for (role, found) in bundles {
            let read = text(found, "ca.crt").and_then(|pem| read::authorities(&pem).map_err(|it| about(found, it)));
            known.extend(read.map_err(|flaw| (role, flaw))?);
        }
        let (mut leaves, mut pairs) = (BTreeMap::new(), BTreeMap::new());
        for (role, found) in secrets {
            let blame = |flaw| (Some(*role), flaw);
            let pair = Pair {
                certificate: text(found, "tls.crt").map_err(blame)?,
                key: text(found, "tls.key").map_err(blame)?,
            };
            leaves.insert(
                *role,
                self.sight.memory.keyring.reader.leaf(&pair, &known).map_err(|it| blame(about(found, it)))?,
            );
            pairs.insert(*role, pair);
        }
        let (tls, trust) = (&self.sight.objects.cluster.spec.tls, known.into_iter().map(|it| it.ca).collect());
        let cluster = &self.sight.objects.cluster;
        let has_auth = cluster.spec.auth.enabled || cluster.status.as_ref().is_some_and(|status| status.auth_enabled);
        let mut misnamed = leaves.iter().filter(|_| has_auth);
        let misnamed =
            misnamed.find_map(|(role, leaf)| Some((*role, access::certificate::flaw(*role, &leaf.common_name)?)));
        match misnamed.map_or_else(|| vet::offer(tls, self.identity, self.port, (trust, leaves), Timestamp::now()), Err)
        {
            Ok(offer) => Ok((offer, pairs)),
            Err((role, flaw)) => Err((Some(role), secrets.get(&role).map_or(flaw.clone(), |found| about(found, flaw)))),
        }
    }
}
