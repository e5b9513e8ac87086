//! What happens to the operator or to a node, and so to every scenario in the lab.

use anyhow::{Context, Result, ensure};
use api::{Reason, condition::*, names};
use k8s_openapi::api::core::v1::{Node, Secret};
use kube::Api;
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk};
use crate::{
    faults::node,
    harness::{Ctx, Needs, OPERATOR, eventually, kubectl, run},
    scenarios::operator,
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("disruptionsstopped", 8, stopped),
        Drill::new("brakesunreadable", 3, unreadable),
        Drill::new("operatordown", 34, operator_down),
        Drill::new("certificateauthoritymissing", 25, authority_missing),
        Drill::new("quorumlost", 50, node_dead).by("out-of-service"),
    ];
    Walk { name: "runbook-outages", needs: Needs::WholeLab, pods: 1, drills }
}

/// A cluster of one whose volume can follow it to another node.
fn roaming() -> Value {
    json!({"replicas": 1, "storage": {"storageClassName": "roaming"}})
}

/// Waits until `kubectl etcd doctor` has that finding.
pub async fn doctor_finds(desk: &Desk, reason: &str) -> Result<()> {
    eventually(&format!("the plugin to find {reason}"), || async {
        let said = desk.shell.script(r#"kubectl etcd doctor "$CLUSTER" || true"#).await?;
        ensure!(said.contains(&format!(": {reason}:")), "it says {said}");
        Ok(())
    })
    .await
}

async fn braked(desk: &Desk, data: Value, reason: Reason, clue: &str) -> Result<()> {
    let cluster = desk.cluster(roaming()).await?;
    let delete = ["-n", OPERATOR, "delete", "configmap", names::BRAKES, "--ignore-not-found"];
    desk.ctx.defer(async move { kubectl(&delete).await.map(drop) });
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": names::BRAKES}, "data": data});
    run("kubectl", &["-n", OPERATOR, "apply", "-f", "-"], &map.to_string()).await?;
    desk.follow(&cluster.reports(PROGRESSING, "False", reason).await?, clue).await
}

async fn stopped(desk: &Desk) -> Result<()> {
    braked(desk, json!({"stop": "true"}), Reason::DisruptionsStopped, "manager: kubectl").await
}

async fn unreadable(desk: &Desk) -> Result<()> {
    desk.set("KEY", "maxRolls");
    braked(desk, json!({"maxRolls": "2"}), Reason::BrakesUnreadable, "remove maxRolls").await
}

async fn operator_down(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(roaming()).await?;
    operator::stop(&desk.ctx).await?;
    // Only an operator that works can report on this edit.
    cluster.patch(json!({"selfHeal": {"crashLoopRestarts": 6}})).await?;
    doctor_finds(desk, "OperatorDown").await?;
    desk.diagnose_alert("0/0").await?;
    desk.fix().await?;
    desk.check().await
}

/// An operator that runs would remember the Secrets.
async fn authority_missing(desk: &Desk) -> Result<()> {
    let (cluster, ctx) = (desk.cluster(roaming()).await?, &desk.ctx);
    operator::stop(ctx).await?;
    for secret in [names::peer_ca_secret(&cluster.name), names::peer_secret(&cluster.name)] {
        ctx.delete::<Secret>(&secret).await?;
    }
    operator::start(ctx).await?;
    let symptom = cluster.reports(READY, "False", Reason::CertificateAuthorityMissing).await?;
    desk.follow(&symptom, &format!("Secret {} is gone", names::peer_secret(&cluster.name))).await
}

async fn node_dead(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(roaming()).await?;
    let node = cluster.member_status(&member).await?.node.context("the member is on no node")?;
    desk.ctx.defer(back_in_service(desk.ctx.clone(), node.clone()));
    let _outage = node::power_off(&node).await?;
    cluster.member_reports(&member, READY, "False", Reason::NodeLost).await?;
    desk.follow(&cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?, "NodeLost").await
}

/// The next scenario counts on every node. One that is not ready has a taint.
async fn back_in_service(ctx: Ctx, node: String) -> Result<()> {
    const TAINT: &str = "node.kubernetes.io/out-of-service";
    eventually("the node to be back", || async {
        let spec = Api::<Node>::all(ctx.client.clone()).get(&node).await?.spec;
        let taints = spec.and_then(|spec| spec.taints).unwrap_or_default();
        if taints.iter().any(|taint| taint.key == TAINT) {
            kubectl(&["taint", "node", &node, &format!("{TAINT}-")]).await?;
        }
        ensure!(taints.is_empty(), "it has {taints:?}");
        Ok(())
    })
    .await
}
