//! Where keys must not be.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use api::names;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Api, ResourceExt, api::LogParams};

use super::credentials::Credentials;
use crate::{
    harness::{Cluster, Ctx, OPERATOR},
    scenarios::support::target,
};

/// How any PEM key shows, even one that has since been replaced: as text, in base64, and as Rust prints bytes.
const MARKS: [&str; 3] = ["PRIVATE KEY-----", "LS0tLS1CRUdJTiBQUklWQVRF", "80, 82, 73, 86, 65, 84, 69, 32, 75, 69, 89"];

/// Checks that no key of the namespace is in a log, an Event, a status, a ConfigMap or a Pod's command line.
pub async fn no_key_is_told(ctx: &Ctx) -> Result<()> {
    let mut lines = Vec::new();
    for secret in ctx.list::<Secret>("").await? {
        for (_, key) in secret.data.into_iter().flatten().filter(|(file, _)| file.ends_with(".key")) {
            lines.extend(String::from_utf8(key.0)?.lines().filter(|line| line.len() == 64).map(String::from));
        }
    }
    ensure!(!lines.is_empty(), "there is no key to look for");

    let objects = ctx.kubectl(&["get", "etcdclusters,etcdmembers,pods,configmaps,events", "-o", "json"]).await?;
    let places = [
        ("the objects", objects),
        ("the members' logs", logs(&ctx.api()).await?),
        ("the operator's log", logs(&Api::namespaced(ctx.client.clone(), OPERATOR)).await?),
    ];
    for (place, text) in places {
        ensure!(text.contains(&ctx.namespace), "nothing in {place} is about this namespace");
        let mut signs = lines.iter().map(String::as_str).chain(MARKS);
        ensure!(!signs.any(|sign| text.contains(sign)), "there is a key in {place}");
    }
    Ok(())
}

async fn logs(pods: &Api<Pod>) -> Result<String> {
    let mut text = String::new();
    for pod in pods.list(&Default::default()).await? {
        text += &pods.logs(&pod.name_any(), &LogParams { since_seconds: Some(900), ..LogParams::default() }).await?;
    }
    Ok(text)
}

/// Checks the files that a member of a Managed cluster can read: its own key, but no CA's and no API token.
pub async fn holds_only_its_own(cluster: &Cluster, member: &str) -> Result<()> {
    let ctx = &cluster.ctx;
    let root = format!("/proc/{}/root", target(cluster, member).await?.etcd_pid().context("etcd is not running")?);
    let containers = ctx.get::<Pod>(member).await?.spec.into_iter().flat_map(|spec| spec.containers);
    let mut mounted = String::new();
    for path in containers.flat_map(|it| it.volume_mounts).flatten().map(|mount| mount.mount_path) {
        ensure!(!path.contains("serviceaccount"), "{member} has a service account token at {path}");
        if path != names::DATA_MOUNT {
            mounted += &read_all(format!("{root}{path}").as_ref())?;
        }
    }
    ensure!(mounted.contains(&Credentials::peer(cluster).await?.read("tls.key")?), "{member} lacks its own key");
    for secret in [names::ca_secret(&cluster.name), names::peer_ca_secret(&cluster.name)] {
        let authority = Credentials::load(ctx, &secret).await?;
        for key in [authority.read("tls.key")?].into_iter().chain(authority.read("previous.key")) {
            ensure!(!mounted.contains(&key), "{member} can read a key of {secret}");
        }
    }
    Ok(())
}

fn read_all(path: &Path) -> Result<String> {
    if !path.is_dir() {
        return fs::read_to_string(path).with_context(|| format!("reading {}", path.display()));
    }
    // The kubelet's own entries start with two dots, and hold the same files again.
    let entries = fs::read_dir(path)?.flatten().filter(|it| !it.file_name().to_string_lossy().starts_with(".."));
    entries.map(|entry| read_all(&entry.path())).collect()
}
