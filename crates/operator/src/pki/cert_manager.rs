//! The cert-manager Certificates. They are not watched, since their CRD may come or go at any time: the Secrets that
//! they lead to carry the cluster's labels, and those are.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use api::{ExtraMetadata, Reason, Span, TlsMode, names};
use k8s_openapi::{NamespaceResourceScope, api::core::v1::Secret};
use kube::{Resource, core::ObjectMeta};
use parking_lot::Mutex;
use plan::{
    Hold,
    tls::{Identity, Role},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
    owned,
};

/// cert-manager's webhook refuses less.
const LEAST_DURATION: Duration = Duration::from_secs(3600);
const RECHECK: Duration = Duration::from_secs(300);
const URGENT_RECHECK: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Certificate {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

impl Resource for Certificate {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "Certificate".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "cert-manager.io".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "certificates".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// `Ok(None)` if the Certificate is ready, and `Ok(Some)` while it is not. `Err` if it cannot even be asked for.
type Answer = Result<Option<Hold>, Hold>;

/// What was last asked for, when, and with what answer.
#[derive(Default)]
pub struct Asked(Mutex<BTreeMap<Role, (Value, Instant, Answer)>>);

fn spec(sight: &Sight, identity: &Identity, role: Role, name: &str) -> Value {
    let (tls, subject) = (&sight.objects.cluster.spec.tls, identity.subject(role));
    let issuer = role.port().spec(tls).issuer_ref.as_ref();
    let (addresses, hosts): (Vec<_>, Vec<_>) = subject.names.iter().partition(|name| name.parse::<IpAddr>().is_ok());
    let usages = ["digital signature", "key encipherment", "client auth"];
    let mut spec = json!({
        "secretName": name,
        "secretTemplate": {"labels": owned::selector(&identity.cluster)},
        "issuerRef": {
            "name": issuer.map(|it| &it.name),
            "kind": issuer.and_then(|it| it.kind.as_deref()).unwrap_or("Issuer"),
            "group": issuer.and_then(|it| it.group.as_deref()).unwrap_or("cert-manager.io"),
        },
        "commonName": subject.common_name,
        "dnsNames": hosts,
        "usages": Vec::from_iter(usages.into_iter().chain(subject.server_auth.then_some("server auth"))),
        "duration": Span(tls.certificate_lifetime.0.max(LEAST_DURATION)),
        "privateKey": {"rotationPolicy": "Always"},
    });
    if !addresses.is_empty() {
        spec["ipAddresses"] = json!(addresses);
    }
    spec
}

/// No failure here is an error, so that trouble with cert-manager never keeps a cluster from healing.
pub async fn ask(context: &Context, sight: &Sight, identity: &Identity, role: Role, is_urgent: bool) -> Answer {
    let (asked, name) = (&sight.memory.keyring.asked.0, names::issued(&role.secret(&identity.cluster)));
    let wanted = spec(sight, identity, role, &name);
    if let Some((was, at, answer)) = asked.lock().get(&role)
        && *was == wanted
        && at.elapsed() < if is_urgent || answer.is_err() { URGENT_RECHECK } else { RECHECK }
    {
        return answer.clone();
    }
    if sight.objects.cluster.spec.suspend {
        return Ok(None);
    }
    let pending =
        |why| Hold::new(Reason::CertificatePending, format!("waits for cert-manager's Certificate {name}: {why}"));
    let answer = match ensure(context, sight, &name, &wanted).await {
        Ok(why_not) => Ok(why_not.map(pending)),
        Err(Failure::Refused(hold)) => Err(hold),
        Err(failure) => Err(pending(failure.to_string())),
    };
    asked.lock().insert(role, (wanted, Instant::now(), answer.clone()));
    answer
}

/// Returns why the Certificate is not ready.
async fn ensure(context: &Context, sight: &Sight, name: &str, spec: &Value) -> Outcome<Option<String>> {
    let (kubernetes, cluster, key) = (&context.kubernetes, &*sight.objects.cluster, &sight.objects.key);
    let taken = |kind: &str| {
        let message =
            format!("{kind} {name} exists and is not this cluster's; delete it, or give the cluster another name");
        Err(Failure::Refused(Hold::new(Reason::NameTaken, message)))
    };
    let meta = owned::metadata(cluster, name, &ExtraMetadata::default(), vec![owned::owner(cluster, true)]);
    let Some(live) = kubernetes.get::<Certificate, Certificate>(&key.namespace, name).await? else {
        // cert-manager would write over it.
        let secret = kubernetes.get_metadata::<Secret>(Some(&key.namespace), name).await?;
        if secret.is_some_and(|secret| !owned::is_ours(&secret, &key.name)) {
            return taken("Secret");
        }
        return match owned::create::<Certificate>(kubernetes, cluster, &meta, json!({"spec": spec})).await {
            Err(Failure::Stale) => {
                let message =
                    "the API server has no certificates.cert-manager.io; install cert-manager, or use another mode";
                Err(Failure::Refused(Hold::new(Reason::CertificatePending, message)))
            }
            outcome => outcome.map(|()| Some("it has just been created".into())),
        };
    };
    if !owned::is_ours(&live.metadata, &key.name) {
        return taken("Certificate");
    }
    if owned::is_leftover(&live.metadata, cluster) || live.metadata.deletion_timestamp.is_some() {
        return Err(anyhow::anyhow!("an earlier one is being deleted").into());
    }
    owned::update(kubernetes, &live, &meta, json!({"spec": spec})).await?;
    let is_changed =
        spec.as_object().into_iter().flatten().any(|(key, value)| key != "duration" && live.spec[key] != *value);
    Ok(why_not_ready(&live).or_else(|| is_changed.then(|| "it has just been changed".into())))
}

fn why_not_ready(certificate: &Certificate) -> Option<String> {
    let conditions = || certificate.status["conditions"].as_array().into_iter().flatten();
    let find = |type_: &str| conditions().find(|condition| condition["type"] == type_);
    let is_current =
        |it: &&Value| it["observedGeneration"].as_i64().is_none_or(|it| Some(it) == certificate.metadata.generation);
    if find("Ready").filter(is_current).is_some_and(|it| it["status"] == "True") && find("Issuing").is_none() {
        return None;
    }
    let said = find("Issuing").or(find("Ready")).and_then(|condition| condition["message"].as_str());
    let (kind, issuer) = (&certificate.spec["issuerRef"]["kind"], &certificate.spec["issuerRef"]["name"]);
    Some(format!(
        "{}; check that cert-manager runs, and that {} {} is ready",
        said.unwrap_or("it has not been looked at").trim_end_matches('.'),
        kind.as_str().unwrap_or_default(),
        issuer.as_str().unwrap_or_default(),
    ))
}

/// Deletes the Certificates of a port that has left this mode, and then their Secrets, which cert-manager would keep.
pub async fn clear_away(context: &Context, sight: &Sight) -> Outcome {
    let (kubernetes, key, tls) = (&context.kubernetes, &sight.objects.key, &sight.objects.cluster.spec.tls);
    let asked = &sight.memory.keyring.asked.0;
    for role in Role::ALL.into_iter().filter(|role| role.port().spec(tls).mode != TlsMode::CertManager) {
        let name = names::issued(&role.secret(&key.name));
        let secret =
            context.caches.secrets.get(&key.namespace, &name).filter(|it| owned::is_ours(&it.metadata, &key.name));
        let is_left = secret.is_some() || asked.lock().contains_key(&role);
        if !is_left || tls.user_secrets().any(|it| it == name) {
            continue;
        }
        let certificate = kubernetes.get::<Certificate, Certificate>(&key.namespace, &name).await?;
        if let Some(certificate) = certificate.filter(|it| owned::is_ours(&it.metadata, &key.name)) {
            kubernetes.delete(&certificate, None).await?;
        }
        asked.lock().remove(&role);
        if let Some(secret) = secret {
            kubernetes.delete(&*secret, None).await?;
        }
    }
    Ok(())
}
