//! Each cluster is run by one operator, and by no other.

use anyhow::{Result, ensure};
use api::{EtcdCluster, EtcdMember, EtcdUser, Reason, condition::*, names};
use k8s_openapi::api::{
    coordination::v1::Lease,
    core::v1::{Pod, Service},
};
use kube::{Api, api::PostParams};
use serde_json::{Value, json};

use super::second::{self, Second};
use crate::{
    harness::{Cluster, Conditions, Ctx, eventually, kubectl},
    scenarios::support::{expect, uids, unchanged, untouched, versions},
};

fn of_one(class: Option<&str>) -> Value {
    json!({"replicas": 1, "className": class})
}

async fn is_held_by(cluster: &Cluster, class: Option<&str>) -> Result<()> {
    eventually(&format!("{} to be taken by class {class:?}", cluster.name), || async {
        expect("the status", cluster.status().await?, json!({"className": class}))
    })
    .await?;
    cluster.ready().await.map(drop)
}

async fn has_service(cluster: &Cluster) -> Result<()> {
    eventually(&format!("the Service of {}", cluster.name), || cluster.ctx.get::<Service>(&cluster.name))
        .await
        .map(drop)
}

pub async fn divide(ctx: Ctx) -> Result<()> {
    let second = Second::new(&ctx);
    let classed = ctx.create("classed", of_one(Some(&second.class))).await?;
    let spec = json!({"clusterName": classed.name, "permissions": [{"prefix": "/", "access": "Read"}]});
    let user = json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdUser", "metadata": {"name": "reader"}, "spec": spec});
    ctx.apply(user).await?;
    let (clusters, users) = (versions(ctx.list::<EtcdCluster>("").await?), versions(ctx.list::<EtcdUser>("").await?));

    // By the time the lab's operator has formed a later cluster, it has had its chance at this one.
    let plain = ctx.create("plain", of_one(None)).await?;
    plain.ready().await?;
    unchanged::<EtcdCluster>(&ctx, &clusters).await?;
    unchanged::<EtcdUser>(&ctx, &users).await?;
    ensure!(classed.member_names().await?.is_empty(), "the operator with no class made members");
    ctx.delete::<EtcdUser>("reader").await?;

    let with_both = async {
        is_held_by(&classed, Some(&second.class)).await?;
        ctx.get::<Lease>(&names::lease(Some(&second.class))).await?;
        second.set_brakes(json!({"stop": "true"})).await?;
        classed.reports(PROGRESSING, "False", Reason::DisruptionsStopped).await?;
        let progressing = plain.get().await?.condition(PROGRESSING)?.reason.clone();
        ensure!(progressing != Reason::DisruptionsStopped.as_str(), "the stop of one class holds another");
        is_held_by(&plain, None).await
    };
    second.during(&[], with_both).await?;
    let log = second.log()?;
    ensure!(log.contains(r#"cluster="classed""#) && !log.contains(r#"cluster="plain""#), "its log is:\n{log}");

    // Nobody stands in for an operator that is down.
    let members = versions(classed.owned::<EtcdMember>().await?);
    ctx.delete::<Service>(&classed.name).await?;
    ctx.delete::<Service>(&plain.name).await?;
    has_service(&plain).await?;
    ensure!(ctx.api::<Service>().get_opt(&classed.name).await?.is_none(), "another operator made its Service");
    unchanged::<EtcdMember>(&ctx, &members).await
}

pub async fn hand_over(ctx: Ctx) -> Result<()> {
    let (second, cluster) = (Second::new(&ctx), ctx.form(json!({})).await?);
    let (writer, pods) = (cluster.writer().await?, uids::<Pod>(&cluster).await?);
    let there_and_back_and_there = async {
        for class in [Some(second.class.as_str()), None, Some(&second.class)] {
            cluster.patch(json!({"className": class})).await?;
            is_held_by(&cluster, class).await?;
        }
        Ok(())
    };
    second.during(&[], there_and_back_and_there).await?;

    // The holder is dead, and so cannot let go.
    cluster.patch(json!({"className": null})).await?;
    let note = ctx.event(&cluster.name, "AwaitingHandover").await?.message.unwrap_or_default();
    ensure!(note.contains(&second.class), "{note}");
    expect("the status", cluster.status().await?, json!({"className": second.class}))?;
    second::release(&cluster).await?;
    is_held_by(&cluster, None).await?;
    untouched::<Pod>(&cluster, &pods).await?;
    cluster.verify(writer).await
}

pub async fn listed_namespaces(ctx: Ctx) -> Result<()> {
    let (second, unlisted) = (Second::new(&ctx), format!("{}-unlisted", ctx.namespace));
    kubectl(&["create", "namespace", &unlisted]).await?;
    let doomed = unlisted.clone();
    ctx.defer(async move { kubectl(&["delete", "namespace", &doomed, "--wait=false"]).await.map(drop) });
    let (outside, spec) = (Api::<EtcdCluster>::namespaced(ctx.client.clone(), &unlisted), of_one(Some(&second.class)));
    let object = EtcdCluster::new("demo", serde_json::from_value(spec.clone())?);
    let before = outside.create(&PostParams::default(), &object).await?.metadata.resource_version;

    // A namespace that is listed need not exist.
    let flag = format!("--namespace={0},{0}-absent", ctx.namespace);
    second.during(&[&flag], ctx.form(spec)).await?;
    let after = outside.get("demo").await?;
    ensure!(after.metadata.resource_version == before, "the cluster in {unlisted} was written to: {:?}", after.status);
    Ok(())
}
