//! The floor's certificates.

use std::collections::BTreeMap;

use anyhow::Result;
use api::names;
use tokio::fs;

use super::floor::NAME;
use crate::harness::{Ctx, Scratch, run};

/// `ca.crt`, `tls.crt` and `tls.key`: one P-256 certificate, for peers, servers and clients, that is good for every
/// Service of the namespace and every Pod behind the floor's headless one.
pub async fn issue(ctx: &Ctx) -> Result<BTreeMap<&'static str, String>> {
    let folder = Scratch::new(ctx)?;
    let [ca, ca_key, leaf, key] = ["ca.crt", "ca.key", "tls.crt", "tls.key"].map(|name| folder.path(name));
    let hosts = format!("subjectAltName=DNS:*.{0}.svc,DNS:*.{1}.{0}.svc", ctx.namespace, names::peer_service(NAME));

    let new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"];
    run("openssl", &[&new[..], &["-subj", "/CN=ca", "-out", &ca, "-keyout", &ca_key]].concat(), "").await?;
    let subject = ["-subj", "/CN=root", "-addext", "basicConstraints=CA:FALSE", "-addext", &hosts];
    let files = ["-CA", &ca, "-CAkey", &ca_key, "-out", &leaf, "-keyout", &key];
    run("openssl", &[&new[..], &subject, &files].concat(), "").await?;

    let mut pems = BTreeMap::new();
    for (name, path) in [("ca.crt", ca), ("tls.crt", leaf), ("tls.key", key)] {
        pems.insert(name, fs::read_to_string(path).await?);
    }
    Ok(pems)
}
