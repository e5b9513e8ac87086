//! A second release, of a class of its own, that runs in one namespace and has rights in two others.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdMember};
use k8s_openapi::api::core::v1::{Pod, ServiceAccount};
use kube::ResourceExt;
use serde_json::json;

use super::{
    roles::may,
    stage::{OUR_KINDS, deploy, helm},
};
use crate::{
    harness::{Ctx, eventually, kubectl},
    scenarios::{backup::snapshots, cluster_deletion},
};

async fn another(ctx: &Ctx, suffix: &str) -> Result<Ctx> {
    let mut other = ctx.clone();
    other.namespace = format!("{}-{suffix}", ctx.namespace);
    kubectl(&["create", "namespace", &other.namespace]).await?;
    let name = other.namespace.clone();
    ctx.defer(async move { kubectl(&["delete", "namespace", &name, "--wait=false"]).await.map(drop) });
    eventually("the default service account", || other.get::<ServiceAccount>("default")).await?;
    Ok(other)
}

/// What the docs say to do about objects that no operator is left to let go.
async fn remove_finalizers(ctx: &Ctx) -> Result<()> {
    for object in ctx.kubectl(&["get", OUR_KINDS, "-o", "name"]).await?.lines() {
        ctx.kubectl(&["patch", object, "--type=merge", "-p", r#"{"metadata": {"finalizers": null}}"#]).await?;
    }
    Ok(())
}

async fn log(home: &Ctx) -> Result<String> {
    home.kubectl(&["logs", "-l", "app.kubernetes.io/name=etcd-operator", "--tail=-1"]).await
}

pub async fn run(ctx: Ctx) -> Result<()> {
    let (second, home) = (another(&ctx, "second").await?, another(&ctx, "home").await?);
    let class = format!("listed-{:04x}", fastrand::u16(..));
    let (release, places) = (class.clone(), [home.clone(), ctx.clone(), second.clone()]);
    ctx.defer(async move {
        helm(&["uninstall", &release, "--namespace", &places[0].namespace, "--ignore-not-found", "--wait"]).await?;
        futures::future::try_join_all(places.iter().map(remove_finalizers)).await.map(drop)
    });
    let (first, other) = (&ctx.namespace, &second.namespace);
    let values = format!("--set=image.tag=dev,crds.install=false,className={class},namespaces={{{first},{other}}}");
    helm(&["install", &class, &deploy("chart"), "--namespace", &home.namespace, &values, "--wait"]).await?;

    let outcome = within_its_rights(&class, [&ctx, &second], &home).await;
    let log = log(&home).await?;
    outcome.with_context(|| format!("its operator logged:\n{log}"))?;
    ensure!(log.contains(other), "its log does not name {other}:\n{log}");
    ensure!(!log.to_lowercase().contains("forbidden"), "it was refused something:\n{log}");
    Ok(())
}

async fn within_its_rights(class: &str, listed: [&Ctx; 2], home: &Ctx) -> Result<()> {
    let account = format!("system:serviceaccount:{}:{class}-etcd-operator", home.namespace);
    for (namespace, expected) in [(&*listed[0].namespace, true), (&home.namespace, false), ("default", false)] {
        for (verb, resource) in [("get", "secrets"), ("create", "pods"), ("patch", "etcdclusters")] {
            let is_allowed = may(home, &account, namespace, verb, resource).await?;
            ensure!(is_allowed == expected, "whether it may {verb} {resource} in {namespace}: {is_allowed}");
        }
    }

    let spec = json!({"replicas": 1, "className": class});
    let unlisted = home.create("demo", spec.clone()).await?;
    let (first, second) = tokio::try_join!(listed[0].form(spec.clone()), listed[1].form(spec))?;
    let with_a_job = async {
        let location = snapshots::claim(&first.ctx, "backups", "local", "64Mi").await?;
        snapshots::create(&first.ctx, "once", json!({"location": location})).await?;
        snapshots::stored(&first.ctx, "once").await.map(drop)
    };
    let with_a_join = async {
        let writer = second.writer().await?;
        second.patch(json!({"replicas": 2})).await?;
        second.verify(writer).await
    };
    tokio::try_join!(with_a_job, with_a_join)?;
    tokio::try_join!(cluster_deletion::delete(&first), cluster_deletion::delete(&second))?;

    let made = [unlisted.names::<EtcdMember>().await?, unlisted.names::<Pod>().await?].concat();
    let is_taken = !home.get::<EtcdCluster>("demo").await?.finalizers().is_empty();
    ensure!(made.is_empty() && !is_taken, "an operator took up the cluster in {}, and made {made:?}", home.namespace);
    Ok(())
}
