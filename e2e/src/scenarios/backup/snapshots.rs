//! Making EtcdSnapshots, and judging their files.

use anyhow::{Context, Result, ensure};
use api::{EtcdSnapshot, EtcdSnapshotStatus, Reason, condition::READY};
use serde_json::{Value, json};

use crate::harness::{Cluster, Conditions, Ctx, eventually, run};

/// Of the cluster `demo`, unless `spec` names another.
pub async fn create(ctx: &Ctx, name: &str, mut spec: Value) -> Result<()> {
    if spec["clusterName"].is_null() {
        spec["clusterName"] = json!("demo");
    }
    let metadata = json!({"name": name});
    ctx.apply(
        json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdSnapshot", "metadata": metadata, "spec": spec}),
    )
    .await
}

async fn finished(ctx: &Ctx, name: &str) -> Result<EtcdSnapshot> {
    eventually(&format!("snapshot {name} to finish"), || async {
        let snapshot = ctx.get::<EtcdSnapshot>(name).await?;
        ensure!(snapshot.is_finished(), "{:?}", snapshot.status);
        Ok(snapshot)
    })
    .await
}

/// Waits until the snapshot has succeeded, and returns its key and its status.
pub async fn stored(ctx: &Ctx, name: &str) -> Result<(String, EtcdSnapshotStatus)> {
    let snapshot = finished(ctx, name).await?;
    snapshot.has(READY, "True", Reason::SnapshotStored)?;
    Ok((snapshot.stored().context("it has no key")?.key, snapshot.status.unwrap_or_default()))
}

/// Waits until the snapshot has failed for good.
pub async fn failed(ctx: &Ctx, name: &str, reason: Reason, words: &str) -> Result<()> {
    finished(ctx, name).await?;
    says(ctx, name, reason, words).await
}

/// Waits until the snapshot is not ready for that reason, in a message with those words.
pub async fn says(ctx: &Ctx, name: &str, reason: Reason, words: &str) -> Result<()> {
    eventually(&format!("snapshot {name} to say {reason}"), || async {
        let message = ctx.get::<EtcdSnapshot>(name).await?.has(READY, "False", reason)?.message.clone();
        ensure!(message.contains(words), "it says {message:?}, without {words:?}");
        Ok(())
    })
    .await
}

/// Writes `count` keys of `size` random bytes, and returns the last revision.
pub async fn fill(cluster: &Cluster, count: usize, size: usize) -> Result<i64> {
    let (mut etcd, mut value, mut revision) = (cluster.client().await?, vec![0; size], 0);
    fastrand::Rng::new().fill(&mut value);
    for index in 0..count {
        let written = eventually("a write", || {
            let (mut etcd, value) = (etcd.clone(), value.clone());
            async move { Ok(etcd.put(format!("/data/{index}"), value, None).await?) }
        });
        revision = written.await?.header().context("a reply with no header")?.revision();
    }
    ensure!(etcd.get("/data/0", None).await?.count() == 1, "the first key is missing");
    Ok(revision)
}

/// Has etcdutl restore the file, which checks its checksum, and requires the revision that it finds in it.
pub async fn restores(file: &str, revision: i64) -> Result<()> {
    run("etcdutl", &["snapshot", "restore", file, "--data-dir", &format!("{file}.restored")], "").await?;
    let status: Value = serde_json::from_str(&run("etcdutl", &["snapshot", "status", file, "-w", "json"], "").await?)?;
    ensure!(status["revision"] == revision, "{file} has {status}, not revision {revision}");
    Ok(())
}

/// An unbound claim, and the location on it.
pub async fn claim(ctx: &Ctx, name: &str, class: &str, size: &str) -> Result<Value> {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": size}}});
    ctx.apply(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}))
        .await?;
    Ok(json!({"pvc": {"claimName": name}}))
}

pub fn plugin_path() -> Result<String> {
    Ok(std::env::current_exe()?.with_file_name("kubectl-etcd").display().to_string())
}

pub async fn plugin(ctx: &Ctx, args: &[&str]) -> Result<String> {
    run(plugin_path()?, &[&["-n", &ctx.namespace], args].concat(), "").await
}
