//! A NetworkPolicy of the user's own that allows too little.

use std::time::Duration;

use anyhow::{Result, ensure};
use api::{
    Reason,
    condition::{AVAILABLE, READY},
    names::{CLIENT_PORT, METRICS_PORT, PEER_PORT},
};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};

use super::{Drill, Walk, desk::Desk, stage::one};
use crate::{
    harness::{Cluster, Needs, eventually},
    scenarios::support::{newcomer, pod_ip, target},
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("etcdunreachable", 28, operator_shut_out),
        Drill::new("joinstalled", 35, peers_shut_out),
        Drill::new("dnsunavailable", 25, dns_shut_out),
    ];
    // e2e/test installs kube-router for the scenarios that have network-policy in their name.
    Walk { name: "runbook-network-policy", needs: Needs::Lab, pods: 2, drills }
}

/// Gives every Pod a policy, which becomes `POLICY`, and waits until that shuts the scenario itself out of `member`.
async fn restrict(desk: &Desk, cluster: &Cluster, member: &str, mut spec: Value) -> Result<()> {
    desk.ctx.enforce_policies().await?;
    spec["podSelector"] = json!({});
    let metadata = json!({"name": "too-strict"});
    let policy =
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec});
    desk.ctx.apply(policy).await?;
    desk.set("POLICY", "too-strict");
    let address = (pod_ip(cluster, member).await?, METRICS_PORT);
    eventually("the policy to be enforced", || async {
        let connected = timeout(Duration::from_secs(2), TcpStream::connect(address)).await;
        ensure!(!matches!(connected, Ok(Ok(_))), "{member} takes a connection");
        Ok(())
    })
    .await
}

async fn lift(desk: &Desk) -> Result<()> {
    desk.ctx.kubectl(&["delete", "networkpolicies", "--all"]).await.map(drop)
}

fn any_pod() -> Value {
    json!([{"namespaceSelector": {}}])
}

async fn operator_shut_out(desk: &Desk) -> Result<()> {
    let (cluster, member) = desk.member(one()).await?;
    restrict(desk, &cluster, &member, json!({"ingress": [{"from": [{"podSelector": {}}]}]})).await?;
    // A policy ends no open connection.
    target(&cluster, &member).await?.kill().await?;
    cluster.member_reports(&member, READY, "False", Reason::EtcdUnreachable).await?;
    desk.follow(&cluster.reports(AVAILABLE, "Unknown", Reason::EtcdUnreachable).await?, "too-strict").await?;
    lift(desk).await
}

async fn peers_shut_out(desk: &Desk) -> Result<()> {
    let (cluster, voter) = desk.member(one()).await?;
    let ports = [CLIENT_PORT, METRICS_PORT].map(|port| json!({"port": port}));
    restrict(desk, &cluster, &voter, json!({"ingress": [{"from": any_pod(), "ports": ports}]})).await?;
    // With healing off, the member that stalls stays to be looked at.
    cluster.patch(json!({"replicas": 2, "selfHeal": {"enabled": false}})).await?;
    let joiner = newcomer(&cluster, &[voter]).await?;
    desk.ctx.event(&joiner, "LearnerAdded").await?;
    cluster.patch(json!({"selfHeal": {"joinTimeout": "3s"}})).await?;
    desk.set("MEMBER", &joiner);
    let symptom = cluster.member_reports(&joiner, READY, "False", Reason::JoinStalled).await?;
    desk.follow(&symptom, "cannot fetch cluster info").await?;
    cluster.patch(json!({"selfHeal": null})).await?;
    lift(desk).await
}

async fn dns_shut_out(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(one()).await?;
    cluster.patch(json!({"replicas": 2})).await?;
    let member = cluster.ready().await?.remove(1);
    let rules = json!({"ingress": [{"from": any_pod()}], "egress": [{"ports": [{"port": PEER_PORT}]}]});
    restrict(desk, &cluster, &member, rules).await?;
    // Open connections need no DNS.
    target(&cluster, &member).await?.kill().await?;
    desk.set("MEMBER", &member);
    let symptom = cluster.member_reports(&member, READY, "False", Reason::DnsUnavailable).await?;
    desk.follow(&symptom, "dial tcp: lookup").await?;
    lift(desk).await
}
