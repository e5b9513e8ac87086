//! What holds the operator back: a cluster's window and `suspend`, and the stop and the cap on all clusters.

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Reason, condition::*, names};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{core::v1::Pod, policy::v1::PodDisruptionBudget};
use serde_json::{Value, json};

use crate::{
    harness::{Cluster, Conditions, Ctx, Needs, OPERATOR, Scenario, during, eventually, kubectl, run},
    scenarios::{
        operator,
        support::{expect, uids, untouched},
    },
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("brakes-window-and-suspend", window_and_suspend).any_version().takes(45),
        Scenario::new("brakes-stop-and-cap", stop_and_cap).needs(Needs::WholeLab).any_version().takes(40),
    ]
}

fn flag(flag: &str) -> Value {
    json!({"options": {"extraArgs": [flag]}})
}

async fn has_flag(cluster: &Cluster, flag: &str) -> Result<()> {
    for member in cluster.ready().await? {
        expect(&member, cluster.ctx.get::<Pod>(&member).await?.spec, json!({"containers": [{"args": [flag]}]}))?;
    }
    Ok(())
}

/// Waits until the cluster gives the brake as its reason, with its Pods left alone, and returns the message.
async fn is_held(cluster: &Cluster, brake: Reason, change: impl Future<Output = Result<()>>) -> Result<String> {
    let pods = uids::<Pod>(cluster).await?;
    let reported = async {
        change.await?;
        cluster.reports(PROGRESSING, "False", brake).await
    };
    Ok(during("the Pods are left alone", || untouched::<Pod>(cluster, &pods), reported).await?.message)
}

/// Two hours long, and opening in so many hours. Tokyo is nine hours ahead of UTC all year.
fn window(hours: i64) -> Value {
    let opening = Timestamp::now() + SignedDuration::from_hours(9 + hours);
    let (day, start) = (opening.strftime("%a").to_string(), opening.strftime("%H:%M").to_string());
    json!({"maintenanceWindow": {"days": [day], "start": start, "duration": "2h", "timeZone": "Asia/Tokyo"}})
}

async fn window_and_suspend(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(window(1)).await?;
    let (client, (_, followers)) = (cluster.steady_client().await?, cluster.roles().await?);
    let change = cluster.patch(flag("--max-txn-ops=256"));
    let message = is_held(&cluster, Reason::OutsideMaintenanceWindow, change).await?;
    ensure!(message.contains("(Asia/Tokyo)"), "{message}");
    cluster.member_reports(&followers[0], WAITING, "True", Reason::OutsideMaintenanceWindow).await?;
    cluster.get().await?.is(DEGRADED, "False")?;

    is_held(&cluster, Reason::Suspended, cluster.patch(json!({"suspend": true}))).await?;
    let (lost, mut pods) = (&followers[0], uids::<Pod>(&cluster).await?);
    pods.remove(lost);
    ctx.delete::<PodDisruptionBudget>(&cluster.name).await?;
    ctx.delete::<Pod>(lost).await?;
    ctx.gone::<Pod>(lost).await?;
    ctx.delete::<EtcdMember>(lost).await?;
    let is_reported = eventually("the status to show the loss", || async {
        expect(lost, cluster.member_status(lost).await?, json!({"phase": "Leaving", "podUID": null}))?;
        expect("the status", cluster.status().await?, json!({"readyReplicas": 2}))
    });
    during("nothing is mended", || untouched::<Pod>(&cluster, &pods), is_reported).await?;
    ensure!(ctx.list::<PodDisruptionBudget>("").await?.is_empty(), "the budget was made again");
    ensure!(cluster.member_list().await?.len() == 3, "the member was taken out of etcd");

    // The heal does not wait for the window, and the roll still does.
    cluster.patch(json!({"suspend": false})).await?;
    ctx.gone::<EtcdMember>(lost).await?;
    eventually("a successor", || async { expect("the status", cluster.status().await?, json!({"readyReplicas": 3})) })
        .await?;
    cluster.reports(READY, "False", Reason::OutsideMaintenanceWindow).await?;
    expect("the Pods", uids::<Pod>(&cluster).await?, json!(pods))?;

    cluster.patch(window(-1)).await?;
    has_flag(&cluster, "--max-txn-ops=256").await?;
    cluster.verify_steady(client).await
}

async fn set_brakes(data: Value) -> Result<()> {
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": names::BRAKES}, "data": data});
    run("kubectl", &["-n", OPERATOR, "apply", "-f", "-"], &map.to_string()).await.map(drop)
}

async fn stop_and_cap(ctx: Ctx) -> Result<()> {
    let one = json!({"replicas": 1, "storage": {"medium": "Memory"}});
    let clusters = [ctx.create("a", one.clone()).await?, ctx.create("b", one).await?];
    let mut clients = Vec::new();
    for cluster in &clusters {
        cluster.ready().await?;
        clients.push(cluster.steady_client().await?);
    }
    ctx.defer(async {
        kubectl(&["-n", OPERATOR, "delete", "configmap", names::BRAKES, "--ignore-not-found"]).await.map(drop)
    });

    // One bad commit changes both clusters, and the brakes come off at the same moment for both.
    is_held(&clusters[0], Reason::DisruptionsStopped, set_brakes(json!({"stop": "true"}))).await?;
    for cluster in &clusters {
        is_held(cluster, Reason::DisruptionsStopped, cluster.patch(flag("--no-such-flag"))).await?;
    }
    let message = is_held(&clusters[0], Reason::BrakesUnreadable, set_brakes(json!({"stop": "no"}))).await?;
    ensure!(message.contains("set stop to"), "{message}");
    set_brakes(json!({"maxConcurrentRolls": "1"})).await?;

    let holder = eventually("one cluster to take the slot", || async {
        let statuses = [clusters[0].status().await?, clusters[1].status().await?];
        statuses.iter().position(|status| status.rolling_since.is_some()).context("neither has")
    });
    let holder = holder.await?;
    let (broken, spared) = (&clusters[holder], &clusters[1 - holder]);
    let outlasts_the_operator = async {
        broken.reports(DEGRADED, "True", Reason::BadFlag).await?;
        operator::stop(&ctx).await?;
        // Only the next operator can report on this edit.
        spared.patch(flag("--max-txn-ops=256")).await?;
        operator::start(&ctx).await
    };
    is_held(spared, Reason::AwaitingRollSlot, outlasts_the_operator).await?;
    ensure!(spared.member_names().await?.len() == 1, "the roll began without a slot");

    broken.patch(flag("--max-txn-ops=256")).await?;
    for (cluster, client) in clusters.iter().zip(clients) {
        has_flag(cluster, "--max-txn-ops=256").await?;
        cluster.verify_steady(client).await?;
    }
    Ok(())
}
