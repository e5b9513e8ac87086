//! What is tried before a move: root's login, and each peer port as one of our members would dial it.

use anyhow::Result;
use api::{Reason, TlsMode, names};
use etcd::{ASK_DEADLINE, Connection, Lockout};
use futures::future::join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use plan::{
    Hold,
    foreign::{Access, Inspection, Sounding, Url},
};

use super::{Errand, Keys, Place};
use crate::{
    pki::{self, Caller},
    secret,
};

pub(super) async fn take(errand: &Errand<'_>, keys: &Keys, etcd: &Connection, sounding: &Sounding) -> Inspection {
    let (access, mut findings) = tokio::join!(access(errand, keys, etcd), peers(errand, sounding));
    let access = access.unwrap_or_else(|error| {
        let message = format!("it does not say whether the operator is root: {}", error.root_cause());
        findings.push(Hold::new(Reason::SourceUnhealthy, message));
        Access::Open
    });
    Inspection { access, findings }
}

async fn access(errand: &Errand<'_>, keys: &Keys, etcd: &Connection) -> Result<Access> {
    let denied = |lockout| Access::Denied(keys.refusal(errand.join, lockout).map(|it| it.message).unwrap_or_default());
    if keys.password.is_err() {
        return Ok(denied(Lockout::NoPassword));
    }
    if !etcd.is_auth_on().await? {
        return Ok(Access::Open);
    }
    if let Some(password) = keys.password() {
        let signs_tokens = etcd.signs_tokens(password).await?;
        return Ok(
            signs_tokens.map_or_else(|| denied(Lockout::WrongPassword), |signs_tokens| Access::Root { signs_tokens })
        );
    }
    if !etcd.is_root().await? {
        return Ok(denied(Lockout::NoPassword));
    }
    // Our members are asked with another certificate than the source's.
    let client = &errand.cluster.spec.tls.client;
    if let Some(name) = client.client_secret_name.as_ref().filter(|_| client.port.mode == TlsMode::Provided)
        && let Some(user) = errand.secret(name).await?.as_ref().and_then(pki::common_name)
        && !etcd.roles_of(&user).await?.is_some_and(|roles| roles.iter().any(|role| role == names::ROOT))
    {
        return Ok(Access::Denied(format!(
            "the certificate in Secret {name} (spec.tls.client.clientSecretName) is of \"{user}\", who lacks the role root; issue one for root"
        )));
    }
    Ok(Access::Root { signs_tokens: false })
}

/// A member that is down, or a URL that is plainly of no use, is an obstacle already.
async fn peers(errand: &Errand<'_>, sounding: &Sounding) -> Vec<Hold> {
    let heard = sounding.roll.iter().filter(|member| sounding.status(member.id).is_some());
    let urls = heard.flat_map(|member| &member.peer_urls).filter_map(|url| Url::parse(url));
    let mut urls = Vec::from_iter(urls.filter(|url| !url.is_local()));
    let wanted = if urls.iter().any(|url| url.https) { caller(errand).await } else { Ok(None) };
    let (caller, flaw) = match wanted {
        Ok(caller) => (caller, None),
        Err(why) => (None, Some(Hold::new(Reason::PeerTrustMissing, why))),
    };
    urls.retain(|url| !url.https || caller.is_some());
    let found = errand.directory().find(urls.into_iter().collect()).await;
    let tried = found.iter().map(|(url, places)| peer(errand, url, places, caller.as_ref().filter(|_| url.https)));
    flaw.into_iter().chain(join_all(tried).await.into_iter().flatten()).collect()
}

/// What our members would show and trust on the peer port, if the spec gives them a certificate from elsewhere.
async fn caller(errand: &Errand<'_>) -> Result<Option<Caller>, String> {
    let spec = &errand.cluster.spec.tls.peer;
    let name = match (spec.mode, &spec.secret_name) {
        (TlsMode::Provided, Some(name)) => name.clone(),
        (TlsMode::CertManager, _) => names::issued(&names::peer_secret(&errand.cluster.name_any())),
        _ => return Ok(None),
    };
    let ca_name = spec.ca_secret_name.as_ref().unwrap_or(&name);
    let (own, of_ca) = tokio::try_join!(errand.secret(&name), errand.secret(ca_name)).map_err(|it| it.to_string())?;
    let field = |found: &Option<Secret>, name: &str, key: &str| {
        let found = found.as_ref().ok_or_else(|| format!("Secret {name} (spec.tls.peer) is not found; create it"))?;
        secret::text(found, key)
            .map(String::from)
            .ok_or_else(|| format!("Secret {name} (spec.tls.peer) has no {key}; add that"))
    };
    let (certificate, key) = (field(&own, &name, "tls.crt")?, field(&own, &name, "tls.key")?);
    let caller = Caller::new(&field(&of_ca, ca_name, "ca.crt")?, Some((certificate.as_str(), key.as_str())));
    caller.map(Some).map_err(|error| format!("Secret {name} (spec.tls.peer) cannot be used: {error:#}"))
}

async fn peer(
    errand: &Errand<'_>,
    url: &Url,
    places: &Result<Vec<Place>, String>,
    caller: Option<&Caller>,
) -> Option<Hold> {
    let unreachable = |why: &str| {
        let fix = "let other Pods and the operator reach it, or change it with etcdctl member update";
        Hold::new(Reason::PeerUnreachable, format!("its peer URL {url} cannot be reached ({why}); {fix}"))
    };
    let places = match places {
        Ok(places) => places,
        Err(why) => return Some(unreachable(why)),
    };
    let tried = join_all(places.iter().map(|place| knock(errand, url, place, caller))).await;
    if tried.iter().any(Result::is_ok) {
        return None;
    }
    let error = tried.into_iter().find_map(Result::err)?;
    Some(match pki::mistrust(&error) {
        Some(why) => {
            let fix = "give spec.tls.peer a certificate that the source's peers take, and their CA in ca.crt";
            Hold::new(Reason::PeerTrustMissing, format!("at its peer URL {url}, {why}; {fix}"))
        }
        None => unreachable(&error.root_cause().to_string()),
    })
}

async fn knock(errand: &Errand<'_>, url: &Url, place: &Place, caller: Option<&Caller>) -> Result<()> {
    let address = place.reach(errand.dial).await?;
    match caller {
        Some(caller) => caller.is_let_in(address, &url.host).await,
        None if etcd::replies_within(address, ASK_DEADLINE).await => Ok(()),
        None => anyhow::bail!("nothing answers at {}", place.address),
    }
}
