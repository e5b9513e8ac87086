//! An EtcdUser's Secret.

use std::{collections::BTreeMap, sync::Arc};

use api::{Credential, EtcdUser, Reason, names};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{ResourceExt, core::ObjectMeta, runtime::reflector::ObjectRef};
use plan::{
    Hold,
    access::{Account, check_password},
};
use serde_json::json;

use super::{Pass, certificate, random};
use crate::{
    context::Context,
    kubernetes::{Failure, Outcome, Unchanged},
    owned, secret,
};

const PASSWORD: &str = "password";

/// The Secret that was made for this very EtcdUser, and not for an earlier one of its name.
pub(super) struct Issued {
    pub secret: Arc<Secret>,
    pub username: String,
}

impl Issued {
    pub(super) fn password(&self, account: &Account) -> Result<Option<&str>, Hold> {
        let password =
            || check_password(secret::bytes(&self.secret, PASSWORD).unwrap_or_default(), &self.secret.name_any());
        (account.credential == Credential::Password).then(password).transpose()
    }
}

fn labels(user: &EtcdUser) -> BTreeMap<String, String> {
    [(names::MANAGED_BY_LABEL.into(), names::MANAGER.into()), (names::USER_LABEL.into(), user.name_any())].into()
}

fn is_labelled(meta: &ObjectMeta, user: &EtcdUser) -> bool {
    labels(user).iter().all(|(key, value)| meta.labels.as_ref().and_then(|labels| labels.get(key)) == Some(value))
}

fn is_owned(meta: &ObjectMeta, user: &EtcdUser) -> bool {
    meta.owner_references.iter().flatten().any(|owner| Some(&owner.uid) == user.metadata.uid.as_ref())
}

pub(super) fn read(context: &Context, user: &EtcdUser) -> Option<Issued> {
    let name = ObjectRef::new(&names::user_secret(&user.name_any())).within(&user.namespace()?);
    let secret = context.caches.user_secrets.get(&name).filter(|secret| is_owned(&secret.metadata, user))?;
    let username = Account::new(&user.name_any(), &user.uid()?, &user.spec).ok()?.user;
    Some(Issued { secret, username })
}

/// The fields that `has` lacks, or has wrong.
fn changes(pass: &Pass, account: &Account, has: Option<&Secret>) -> Outcome<BTreeMap<&'static str, ByteString>> {
    let (mut wanted, present) =
        (certificate::fields(pass, account, has)?, |key| has.and_then(|it| secret::bytes(it, key)));
    wanted.push(("username", account.user.clone()));
    if account.credential == Credential::Password && present(PASSWORD).is_none() {
        wanted.push((PASSWORD, random::secret()?));
    }
    let differing = wanted.into_iter().filter(|(key, value)| present(key) != Some(value.as_bytes()));
    Ok(differing.map(|(key, value)| (key, ByteString(value.into()))).collect())
}

/// Fails as stale after a write, so that etcd is told only a password that has come back from the API server.
pub(super) async fn refresh(pass: &Pass<'_>, account: &Account, issued: &Issued) -> Outcome {
    let changes = changes(pass, account, Some(&issued.secret))?;
    if changes.is_empty() {
        return Ok(());
    }
    pass.context.kubernetes.patch(&*issued.secret, None, Unchanged::Version, json!({"data": changes})).await?;
    Err(Failure::Stale)
}

/// Makes the Secret, or clears the way for it.
pub(super) async fn create(pass: &Pass<'_>, user: &EtcdUser, account: &Account) -> Outcome {
    let (kubernetes, namespace) = (&pass.context.kubernetes, user.namespace().unwrap_or_default());
    let name = names::user_secret(&user.name_any());
    match kubernetes.get_metadata::<Secret>(Some(&namespace), &name).await? {
        None => {
            let owners = [owned::owner(user, true)];
            let metadata = json!({"name": name, "labels": labels(user), "ownerReferences": owners});
            let data = changes(pass, account, None)?;
            kubernetes.create::<Secret>(&namespace, json!({"metadata": metadata, "data": data})).await
        }
        Some(metadata) => match (is_labelled(&metadata, user), is_owned(&metadata, user)) {
            // The cache has yet to show it.
            (true, true) => Ok(()),
            (false, true) => {
                let patch = json!({"metadata": {"labels": labels(user)}});
                kubernetes.patch(&Secret { metadata, ..Secret::default() }, None, Unchanged::Version, patch).await
            }
            // A namesake's password must not come back to life.
            (true, false) => kubernetes.delete(&Secret { metadata, ..Secret::default() }, None).await,
            (false, false) => {
                let message = format!(
                    "Secret {name} exists and is not this user's; delete it, or give the EtcdUser another name"
                );
                Err(Failure::Refused(Hold::new(Reason::NameTaken, message)))
            }
        },
    }
}
