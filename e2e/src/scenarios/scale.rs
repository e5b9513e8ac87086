//! Scaling under writes.

use std::{cell::RefCell, collections::BTreeSet};

use anyhow::{Result, ensure};
use api::{Medium, condition::READY};
use k8s_openapi::api::{
    core::v1::{PersistentVolumeClaim, Pod},
    policy::v1::PodDisruptionBudget,
};
use serde_json::json;

use super::support::{expect, ids, target};
use crate::harness::{Cluster, Conditions, Ctx, Needs, Scenario, Writer, during, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::on(Medium::Pvc, "scale", up_and_down).quick().pods(4).takes(50),
        Scenario::on(Medium::Memory, "scale", up_and_down).any_version().pods(4).takes(50),
        Scenario::new("scale-down-order", order).needs(Needs::Lab).pods(5).takes(30),
    ]
}

async fn up_and_down(ctx: Ctx, medium: Medium) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "storage": {"medium": medium}})).await?;
    let (writer, founder) = (cluster.writer().await?, cluster.ready().await?.remove(0));
    let voters = RefCell::new(BTreeSet::new());
    let grow = async {
        cluster.patch(json!({"replicas": 5})).await?;
        ctx.event("demo", "LearnerAdded").await?;
        cluster.patch(json!({"replicas": 3})).await?;
        settles(&cluster, &writer, medium, 3).await?;
        ctx.kubectl(&["scale", "etcdcluster/demo", "--replicas=5"]).await?;
        settles(&cluster, &writer, medium, 5).await
    };
    during("only voters get clients", || only_voters_serve(&cluster, &founder, &voters), grow).await?;

    cluster.patch(json!({"replicas": 3})).await?;
    settles(&cluster, &writer, medium, 3).await?;
    ctx.kubectl(&["scale", "etcdcluster/demo", "--replicas=1"]).await?;
    settles(&cluster, &writer, medium, 1).await?;

    for reason in ["MemberAdded", "Promoted", "MemberRemoved"] {
        ctx.event("demo", reason).await?;
    }
    cluster.verify(writer).await
}

/// Asks etcd about each member as soon as the client Service has it.
async fn only_voters_serve(cluster: &Cluster, witness: &str, voters: &RefCell<BTreeSet<String>>) -> Result<()> {
    let serving = cluster.serving().await?;
    if serving.iter().all(|name| voters.borrow().contains(name)) {
        return Ok(());
    }
    let listed = cluster.member_list_in(witness).await?;
    for name in serving {
        let votes = listed.iter().any(|member| member.name == name && !member.is_learner);
        ensure!(votes, "{name} is in the client Service, and etcd lists {listed:?}");
        voters.borrow_mut().insert(name);
    }
    Ok(())
}

async fn settles(cluster: &Cluster, writer: &Writer, medium: Medium, replicas: usize) -> Result<()> {
    let members = cluster.ready().await?;
    cluster.check_membership().await?;
    eventually(&format!("the objects of {replicas} members, and no more"), || async {
        let (pods, claims) = (cluster.names::<Pod>().await?, cluster.names::<PersistentVolumeClaim>().await?);
        ensure!(pods == members && cluster.serving().await? == members, "the Pods are {pods:?}");
        ensure!(if medium == Medium::Pvc { claims == members } else { claims.is_empty() }, "the PVCs are {claims:?}");
        expect("status", cluster.status().await?, json!({"replicas": replicas, "readyReplicas": replicas}))?;
        let budget = cluster.ctx.get::<PodDisruptionBudget>(&cluster.name).await?;
        expect("the budget", budget.spec, json!({"minAvailable": replicas / 2 + 1}))
    })
    .await?;
    writer.progress().await
}

/// Among equals the newest goes first, so here the oldest is unhealthy and the newest leads.
async fn order(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 5})).await?;
    let (writer, members) = (cluster.writer().await?, cluster.ready().await?);
    let (oldest, newest) = (&members[0], &members[4]);
    let id = format!("{:x}", ids(&cluster).await?[newest]);
    eventually(&format!("{newest} to lead"), || async {
        let (leader, _) = cluster.roles().await?;
        if leader != *newest {
            cluster.etcdctl_in(&leader, &["move-leader", &id]).await?;
        }
        ensure!(leader == *newest, "{leader} leads");
        Ok(())
    })
    .await?;

    let freeze = target(&cluster, oldest).await?.freeze().await?;
    eventually(&format!("{oldest} to be unready"), || async {
        ctx.get::<api::EtcdMember>(oldest).await?.is(READY, "False").map(drop)
    })
    .await?;
    cluster.patch(json!({"replicas": 4})).await?;
    ctx.event(oldest, "MemberRemoved").await?;
    freeze.end().await?;
    let left = cluster.ready().await?;
    ensure!(left == members[1..], "{oldest} was unhealthy, and {left:?} are left");

    cluster.patch(json!({"replicas": 1})).await?;
    let left = cluster.ready().await?;
    ensure!(left == members[4..], "{newest} led, and {left:?} is left");
    cluster.verify(writer).await
}
