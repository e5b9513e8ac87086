//! The credentials that `spec.bootstrap.join` names.

use api::{Join, Reason};
use etcd::{Credentials, Lockout};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use plan::Hold;

use super::Errand;
use crate::{
    access::login,
    kubernetes::{Failure, Outcome},
    secret,
};

const PASSWORD_FIELD: &str = "spec.bootstrap.join.passwordSecret";

/// Each is absent if the spec names none, and an error if it cannot be had.
#[derive(PartialEq)]
pub(super) struct Keys {
    /// With no server name.
    pub tls: Result<Option<Credentials>, Hold>,
    pub password: Result<Option<String>, Hold>,
}

impl Keys {
    /// Fails only if the API server does not say.
    pub async fn read(errand: &Errand<'_>) -> Outcome<Self> {
        let mut keys = Self { tls: Ok(None), password: Ok(errand.copy.clone()) };
        if let Some(name) = &errand.join.tls_secret_name {
            keys.tls = certificates(name, errand.secret(name).await?.as_ref()).map(Some);
        }
        if let Some(named) = &errand.join.password_secret {
            let found = login::read(named, PASSWORD_FIELD, errand.secret(&named.name).await?.as_ref());
            keys.password = found.or_else(|hold| errand.copy.clone().ok_or(hold)).map(Some);
        }
        Ok(keys)
    }

    pub fn unread(failure: &Failure) -> Self {
        let hold = Hold::new(Reason::SourceUnreachable, format!("its credentials cannot be read: {failure}"));
        Self { tls: Err(hold.clone()), password: Err(hold) }
    }

    pub fn password(&self) -> Option<&str> {
        self.password.as_ref().ok()?.as_deref()
    }

    /// What to do about it, unless it is only a learner's way.
    pub fn refusal(&self, join: &Join, lockout: Lockout) -> Option<Hold> {
        let message = match (lockout, &self.password, &join.password_secret) {
            (Lockout::Learner, ..) => return None,
            (_, Err(hold), _) => return Some(hold.clone()),
            (_, _, Some(named)) => format!(
                "the source does not take the key {} of Secret {} for the password of root; correct it, or {PASSWORD_FIELD}",
                named.key, named.name
            ),
            (_, _, None) => format!(
                "the source has authentication on, and does not take the operator for root; set {PASSWORD_FIELD}, or give it a certificate of root"
            ),
        };
        Some(Hold::new(Reason::LoginRefused, message))
    }
}

impl Errand<'_> {
    pub(super) async fn secret(&self, name: &str) -> Outcome<Option<Secret>> {
        self.kubernetes.get::<Secret, _>(&self.cluster.namespace().unwrap_or_default(), name).await
    }
}

fn certificates(name: &str, found: Option<&Secret>) -> Result<Credentials, Hold> {
    let flaw = |flaw| {
        Hold::new(Reason::SourceUnreachable, format!("Secret {name} (spec.bootstrap.join.tlsSecretName) {flaw}"))
    };
    let found = found.ok_or_else(|| flaw("is not found; create it"))?;
    let [ca, certificate, key] =
        ["ca.crt", "tls.crt", "tls.key"].map(|key| secret::bytes(found, key).unwrap_or_default().to_vec());
    if ca.is_empty() {
        Err(flaw("has no ca.crt; add the CA of the source's client port"))
    } else if certificate.is_empty() != key.is_empty() {
        Err(flaw("has only one of tls.crt and tls.key; add the other"))
    } else {
        Ok(Credentials { ca, certificate, key, server_name: String::new() })
    }
}
