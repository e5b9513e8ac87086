//! The cluster's two CAs and the certificates that they issue. Peers and clients have separate CAs, so that no client
//! certificate can join as a peer, and no Pod mounts a CA's key.

mod certificates;

use api::{ExtraMetadata, Reason, TlsMode, names};
use certificates::{Pair, Subject};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{ResourceExt, core::ObjectMeta};
use plan::Hold;
use serde_json::{Value, json};
use time::OffsetDateTime;

use crate::{
    cluster::retention,
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
    owned,
};

/// On a leaf's Secret: the names that it was issued for.
const NAMES: &str = "etcd-operator.rs/names";

pub async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let (cluster, namespace, tls) =
        (&sight.objects.key.name, &sight.objects.key.namespace, &sight.objects.cluster.spec.tls);
    let in_full = |short: String| [format!("{short}.{}", context.cluster_domain), short];
    let members = in_full(names::member_host(cluster, namespace, "*"));
    let pki = Pki { context, sight, now: OffsetDateTime::now_utc() };

    let peers = async {
        if tls.peer.mode == TlsMode::Managed {
            let authority = pki.authority(&names::peer_ca_secret(cluster)).await?;
            let subject = Subject { common_name: format!("{cluster} peer"), names: members.to_vec() };
            pki.leaf(&names::peer_secret(cluster), &authority, subject).await?;
        }
        Ok(())
    };
    let clients = async {
        if tls.client.mode == TlsMode::Managed {
            let authority = pki.authority(&names::ca_secret(cluster)).await?;
            let mut hosts = vec![cluster.clone(), format!("{cluster}.{namespace}")];
            hosts.extend(in_full(names::service_host(cluster, namespace)).into_iter().chain(members.clone()));
            hosts.extend(["localhost", "127.0.0.1", "::1"].map(String::from));
            let server = Subject { common_name: format!("{cluster} server"), names: hosts };
            pki.leaf(&names::server_secret(cluster), &authority, server).await?;
            // With authentication on, etcd takes the common name for the user.
            pki.leaf(
                &names::client_secret(cluster),
                &authority,
                Subject { common_name: "root".into(), names: Vec::new() },
            )
            .await?;
        }
        Ok(())
    };
    let (peers, clients): (Outcome, Outcome) = tokio::join!(peers, clients);
    peers.and(clients)
}

struct Pki<'a> {
    context: &'a Context,
    sight: &'a Sight,
    now: OffsetDateTime,
}

fn field<'a>(secret: &'a Secret, key: &str) -> Option<&'a str> {
    str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok().filter(|text| !text.is_empty())
}

fn pair_in(secret: &Secret) -> Option<Pair> {
    Some(Pair { certificate: field(secret, "tls.crt")?.into(), key: field(secret, "tls.key")?.into() })
}

fn body(pair: &Pair, authority: &Pair) -> Value {
    let [ca, certificate, key] =
        [&authority.certificate, &pair.certificate, &pair.key].map(|it| ByteString(it.clone().into()));
    json!({"type": "kubernetes.io/tls", "data": {"ca.crt": ca, "tls.crt": certificate, "tls.key": key}})
}

impl Pki<'_> {
    fn secret(&self, name: &str) -> Outcome<Option<std::sync::Arc<Secret>>> {
        let (key, cluster) = (&self.sight.objects.key, &self.sight.objects.cluster);
        let secret =
            self.context.caches.secrets.get(&key.namespace, name).filter(|it| owned::is_ours(&it.metadata, &key.name));
        if secret.as_ref().is_some_and(|secret| owned::is_leftover(&secret.metadata, cluster)) {
            return Err(Failure::Refused(Hold::new(
                Reason::Forming,
                format!("waits for the earlier cluster's Secret {name} to go"),
            )));
        }
        Ok(secret)
    }

    fn metadata(&self, name: &str) -> ObjectMeta {
        let cluster = &self.sight.objects.cluster;
        owned::metadata(
            cluster,
            name,
            &ExtraMetadata::default(),
            retention::state_owners(cluster, &self.sight.seen.record),
        )
    }

    /// etcd reads its CAs only at start, so a new one is made only while no member runs.
    async fn authority(&self, name: &str) -> Outcome<Pair> {
        let (kubernetes, cluster, meta) = (&self.context.kubernetes, &self.sight.objects.cluster, self.metadata(name));
        let live = self.secret(name)?;
        if let Some(pair) = live.as_deref().and_then(pair_in) {
            return owned::ensure(kubernetes, cluster, live.as_deref(), &meta, json!({})).await.map(|()| pair);
        }
        if self.sight.seen.members.iter().any(|member| member.live_pod().is_some_and(|pod| pod.ticket.is_some())) {
            let message = format!(
                "Secret {name} is missing or empty, and the running members trust the CA that it held; restore it"
            );
            return Err(Failure::Refused(Hold::new(Reason::CertificateAuthorityMissing, message)));
        }
        let pair = certificates::new_authority(name, self.now)?;
        // Unlike other writes, this one must be known to have won before anything is issued from it.
        match live {
            Some(live) => owned::update(kubernetes, &*live, &meta, body(&pair, &pair)).await?,
            None => owned::create::<Secret>(kubernetes, cluster, &meta, body(&pair, &pair)).await?,
        }
        Ok(pair)
    }

    /// etcd reads a leaf at each handshake, so a new one needs no restart.
    async fn leaf(&self, name: &str, authority: &Pair, subject: Subject) -> Outcome {
        let (live, hosts) = (self.secret(name)?, subject.names.join(","));
        let is_good = live.as_deref().is_some_and(|secret| {
            field(secret, "ca.crt") == Some(&authority.certificate)
                && secret.annotations().get(NAMES) == Some(&hosts)
                && pair_in(secret).is_some_and(|pair| certificates::is_fresh(&pair.certificate, self.now))
        });
        let wanted = if is_good {
            json!({})
        } else {
            let unusable =
                |error| Hold::new(Reason::CertificateAuthorityMissing, format!("cannot issue {name}: {error:#}"));
            body(
                &certificates::issue(authority, &subject, self.now).map_err(|it| Failure::Refused(unusable(it)))?,
                authority,
            )
        };
        let mut meta = self.metadata(name);
        meta.annotations.get_or_insert_default().insert(NAMES.into(), hosts);
        owned::ensure(&self.context.kubernetes, &self.sight.objects.cluster, live.as_deref(), &meta, wanted).await
    }
}
