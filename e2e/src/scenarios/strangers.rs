//! Objects that the operator cannot read or did not make: it reports them, and leaves them alone.

use anyhow::{Result, ensure};
use api::{EtcdMember, Reason, condition::*};
use k8s_openapi::api::core::v1::{Pod, Secret, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::support::{expect, ids};
use crate::harness::{Ctx, Kind, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("unreadable-object", unreadable).any_version().pods(2).takes(10),
        Scenario::new("name-taken", name_taken).any_version().pods(2).takes(10),
        Scenario::new("hand-made-member", hand_made).any_version().pods(1).takes(8),
    ]
}

fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

async fn unreadable(ctx: Ctx) -> Result<()> {
    // The schema leaves a volume's fields open, so the API server stores this.
    let spec = json!({"replicas": 1, "pod": {"volumes": [{"name": "scratch", "emptyDir": "yes"}]}});
    ctx.apply(manifest("EtcdCluster", "mended", spec.clone())).await?;
    ctx.apply(manifest("EtcdCluster", "deleted", spec)).await?;
    eventually("the unreadable cluster to say so", || async {
        let object: Value = serde_json::from_str(&ctx.kubectl(&["get", "etcdcluster/mended", "-o", "json"]).await?)?;
        let condition = json!({"type": READY, "status": "False", "reason": Reason::InvalidSpec});
        expect("status", &object["status"], json!({"conditions": [condition]}))
    })
    .await?;

    let healthy = ctx.form(json!({"replicas": 1})).await?;
    healthy.verify(healthy.writer().await?).await?;

    ctx.kubectl(&["delete", "etcdcluster/deleted", "--timeout=60s"]).await?;
    let mended = ctx.cluster("mended");
    mended.patch(json!({"pod": {"volumes": null}})).await?;
    mended.ready().await.map(drop)
}

async fn name_taken(ctx: Ctx) -> Result<()> {
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b-client"}, "stringData": {"a": "b"}});
    let spec = json!({"ports": [{"port": 80}], "selector": {"app": "web"}});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec});
    tokio::try_join!(contest::<Service>(&ctx, "a", service), contest::<Secret>(&ctx, "b", secret)).map(drop)
}

/// The cluster waits for as long as someone else's object has a name that it needs, and no longer.
async fn contest<K: Kind>(ctx: &Ctx, cluster: &str, theirs: Value) -> Result<()> {
    let name = theirs["metadata"]["name"].as_str().unwrap_or_default();
    ctx.apply(theirs.clone()).await?;
    let version = ctx.get::<K>(name).await?.resource_version();

    let cluster = ctx.create(cluster, json!({"replicas": 1})).await?;
    let condition = cluster.reports(READY, "False", Reason::NameTaken).await?;
    ensure!(condition.message.contains(&*K::kind(&())), "the message names no kind: {}", condition.message);
    cluster.reports(DEGRADED, "True", Reason::NameTaken).await?;
    ensure!(ctx.get::<K>(name).await?.resource_version() == version, "the operator wrote to {name}");

    ctx.delete::<K>(name).await?;
    cluster.ready().await.map(drop)
}

async fn hand_made(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    // The first has the very name that the operator would give its next member.
    for name in ["demo-1", "extra"] {
        ctx.apply(manifest("EtcdMember", name, json!({"clusterName": "demo"}))).await?;
        cluster.member_reports(name, READY, "False", Reason::NotInRoster).await?;
        ensure!(ctx.api::<Pod>().get_opt(name).await?.is_none(), "{name} got a Pod");
    }
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    for name in ["demo-1", "extra"] {
        ctx.delete::<EtcdMember>(name).await?;
        ctx.gone::<EtcdMember>(name).await?;
    }
    cluster.verify(writer).await
}
