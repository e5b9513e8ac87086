//! The certificate in an EtcdUser's Secret.

use anyhow::Result;
use api::names;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use plan::{
    access::{Account, certificate::is_due},
    tls::{Leaf, Life},
};

use super::Pass;

/// Signatures are checked once for each version of the Secret and of the CA.
pub(super) fn leaf(pass: &Pass, secret: &Secret) -> Option<Leaf> {
    let stamp = (secret.resource_version(), pass.ca.signer.as_ref().map(|signer| signer.authority.ca.clone()));
    let leaves = &mut pass.memory.access.lock().checked.leaves;
    match leaves.get(&secret.name_any()) {
        Some((known, leaf)) if *known == stamp => leaf.clone(),
        _ => leaves.entry(secret.name_any()).insert_entry((stamp, pass.ca.leaf_in(secret))).get().1.clone(),
    }
}

/// The CAs to trust and, if one is due, a new certificate. With no CA to sign with, any that the Secret has is kept.
pub(super) fn fields(pass: &Pass, account: &Account, has: Option<&Secret>) -> Result<Vec<(&'static str, String)>> {
    let (cluster, now) = (pass.cluster, Timestamp::now());
    let mut fields = Vec::from_iter(pass.ca.bundle.clone().map(|bundle| ("ca.crt", bundle)));
    let subject = account.subject(names::client_name(&cluster.name_any(), &cluster.namespace().unwrap_or_default()));
    let life = Life::starting(now, cluster.spec.tls.certificate_lifetime());
    if let Some(signer) = &pass.ca.signer
        && is_due(has.and_then(|secret| leaf(pass, secret)).as_ref(), &subject, &signer.authority.ca, life, now)
    {
        let pair = signer.issue(&subject, life)?;
        fields.extend([("tls.crt", pair.certificate), ("tls.key", pair.key)]);
    }
    Ok(fields)
}
