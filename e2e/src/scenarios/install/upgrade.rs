//! From the operator of an earlier revision, with its own manifests, to the working tree's. See `e2e/previous-operator`.

use anyhow::{Context, Result, ensure};
use api::{EtcdSnapshot, EtcdUser, condition::READY};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    stage::{self, IMAGE},
    witness::Witness,
};
use crate::{
    harness::{Conditions, Ctx, OPERATOR, eventually},
    scenarios::{
        backup::snapshots,
        support::{unchanged, versions},
    },
};

const PREVIOUS_IMAGE: &str = "etcd-operator:previous";

async fn install_previous(ctx: &Ctx) -> Result<()> {
    let lab = ctx.lab()?;
    let folder = lab.tool("previous-operator")?;
    let binary = folder.join("bin").join(OPERATOR).display().to_string();
    lab.run(&["image", &format!("docker.io/library/{PREVIOUS_IMAGE}"), OPERATOR, &binary]).await?;
    let manifests = std::fs::read_to_string(folder.join("manifests.yaml")).context("reading its manifests")?;
    ensure!(manifests.contains(IMAGE), "its manifests do not name {IMAGE}");
    stage::clear(ctx).await?;
    stage::apply(ctx, &manifests.replace(IMAGE, PREVIOUS_IMAGE)).await
}

async fn grant(ctx: &Ctx, prefix: &str) -> Result<()> {
    let spec = json!({"clusterName": "demo", "permissions": [{"prefix": prefix, "access": "ReadWrite"}]});
    let metadata = json!({"name": "shop"});
    ctx.apply(
        json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdUser", "metadata": metadata, "spec": spec}),
    )
    .await?;
    eventually("the user to be ready", || async { ctx.get::<EtcdUser>("shop").await?.is(READY, "True").map(drop) })
        .await
}

/// Takes a snapshot, which that image must have written.
async fn snapshot(ctx: &Ctx, name: &str, location: &Value, image: &str) -> Result<()> {
    snapshots::create(ctx, name, json!({"location": location})).await?;
    let (_, status) = snapshots::stored(ctx, name).await?;
    ensure!(status.image.as_deref() == Some(image), "snapshot {name} was written by {:?}", status.image);
    Ok(())
}

async fn credentials(ctx: &Ctx) -> Result<Value> {
    Ok(ctx.list::<Secret>("").await?.iter().map(|it| (it.name_any(), json!(it.data))).collect())
}

pub async fn run(ctx: Ctx) -> Result<()> {
    install_previous(&ctx).await?;
    let guarded = ctx.create("demo", json!({"auth": {"enabled": true}, "networkPolicy": {"enabled": true}})).await?;
    let plaintext = json!({"peer": {"mode": "Disabled"}, "client": {"mode": "Disabled"}});
    let memory = ctx.create("memory", json!({"storage": {"medium": "Memory"}, "tls": plaintext})).await?;
    guarded.ready().await?;
    grant(&ctx, "/shop/").await?;
    let location = snapshots::claim(&ctx, "backups", "local", "64Mi").await?;
    snapshot(&ctx, "before", &location, PREVIOUS_IMAGE).await?;
    let (guarded, memory) = tokio::try_join!(Witness::of(guarded), Witness::of(memory))?;
    let (secrets, finished) = (credentials(&ctx).await?, versions(ctx.list::<EtcdSnapshot>("").await?));

    stage::apply_base(&ctx).await?;
    tokio::try_join!(guarded.is_looked_after(), memory.is_looked_after())?;
    grant(&ctx, "/till/").await?;
    snapshot(&ctx, "after", &location, IMAGE).await?;
    unchanged::<EtcdSnapshot>(&ctx, &finished).await?;
    ensure!(credentials(&ctx).await? == secrets, "a Secret has changed");
    tokio::try_join!(guarded.serves(), memory.serves())?;

    // What the old operator recorded is enough for the new one to heal by.
    let victim = memory.cluster.roles().await?.1.pop().context("there is no follower")?;
    ctx.delete::<Pod>(&victim).await?;
    memory.cluster.ready_without(&victim).await?;
    guarded.serves().await?;
    tokio::try_join!(guarded.finish(), memory.finish()).map(drop)
}
