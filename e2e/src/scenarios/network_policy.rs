//! Who reaches which port through the NetworkPolicy. The lab enforces policies for this scenario only.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Context, Result, ensure};
use api::{
    EtcdMember,
    names::{self, CLIENT_PORT, METRICS_PORT, PEER_PORT},
};
use k8s_openapi::api::{core::v1::Node, networking::v1::NetworkPolicy};
use kube::Api;
use serde_json::{Value, json};

use super::{
    backup::snapshots::{claim, create, stored},
    support::pod_ip,
};
use crate::harness::{Cluster, Ctx, Needs, Scenario, eventually};

const PORTS: [u16; 3] = [CLIENT_PORT, PEER_PORT, METRICS_PORT];

pub fn scenarios() -> Vec<Scenario> {
    // e2e/test installs kube-router for the scenarios that have network-policy in their name.
    vec![Scenario::new("network-policy", network_policy).needs(Needs::Lab).any_version().pods(3).takes(45)]
}

async fn network_policy(ctx: Ctx) -> Result<()> {
    let lab = ctx.lab()?.clone();
    lab.tool("kube-router")?;
    ctx.defer(async move { lab.run(&["policies", "off"]).await.map(drop) });
    ctx.lab()?.run(&["policies", "on"]).await?;
    let callers = [
        ("client", json!({"app": "shop"})),
        ("monitor", json!({"app": "prometheus"})),
        ("job", json!({names::JOB_LABEL: "demo"})),
        // The operator's label in another namespace, and the label of another cluster's Job.
        ("stranger", json!({"app.kubernetes.io/name": "etcd-operator", names::JOB_LABEL: "other"})),
    ];
    for (name, labels) in callers {
        start_caller(&ctx, name, labels).await?;
    }
    let pods = |labels: Value| json!({"podSelector": {"matchLabels": labels}});
    let writers = json!({"ipBlock": {"cidr": nodes_network(&ctx).await?}});
    let policy = json!({
        "enabled": true,
        "clients": [pods(json!({"app": "shop"})), writers],
        "monitoring": [pods(json!({"app": "prometheus"}))],
    });
    let cluster = ctx.form(json!({"replicas": 2, "networkPolicy": policy})).await?;
    let writer = cluster.writer().await?;
    let written = ctx.get::<NetworkPolicy>("demo").await?.metadata.resource_version;

    // A newcomer gets through to its peers, and the operator to it.
    let old = cluster.ready().await?.remove(0);
    ctx.delete::<EtcdMember>(&old).await?;
    let newcomer = cluster.ready_without(&old).await?.pop().context("there is no member")?;
    cluster.etcdctl(&["endpoint", "status", "--cluster"]).await?;
    for (caller, ports) in
        [("client", &[CLIENT_PORT][..]), ("monitor", &[METRICS_PORT]), ("job", &[CLIENT_PORT]), ("stranger", &[])]
    {
        reaches(&cluster, caller, &newcomer, ports).await?;
    }
    create(&ctx, "guarded", json!({"location": claim(&ctx, "backups", "local", "1Gi").await?})).await?;
    stored(&ctx, "guarded").await?;
    ensure!(ctx.get::<NetworkPolicy>("demo").await?.metadata.resource_version == written, "the policy was rewritten");

    cluster.patch(json!({"networkPolicy": {"clients": [writers], "monitoring": []}})).await?;
    reaches(&cluster, "client", &newcomer, &[]).await?;
    reaches(&cluster, "monitor", &newcomer, &[]).await?;
    writer.progress().await?;

    cluster.patch(json!({"networkPolicy": {"enabled": false}})).await?;
    ctx.gone::<NetworkPolicy>("demo").await?;
    reaches(&cluster, "stranger", &newcomer, &PORTS).await?;
    cluster.verify(writer).await
}

/// An idle Pod, on the node that no member runs on.
async fn start_caller(ctx: &Ctx, name: &str, labels: Value) -> Result<()> {
    let container = json!({
        "name": "main",
        "image": "lab.test/busybox:1",
        "command": ["sleep", "1000000"],
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    let spec = json!({
        "containers": [container],
        "nodeSelector": {"lab.test/system": "true"},
        "tolerations": [{"key": "lab.test/system", "effect": "NoSchedule"}],
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
    });
    ctx.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec}))
        .await
}

/// The network of the lab's nodes, which the writer's connections come from. No Pod is in it.
async fn nodes_network(ctx: &Ctx) -> Result<String> {
    let addresses = Api::<Node>::all(ctx.client.clone()).get("system").await?.status.and_then(|it| it.addresses);
    let address = addresses.into_iter().flatten().find_map(|it| it.address.parse().ok());
    Ok(match address.context("the node has no address")? {
        IpAddr::V4(it) => format!("{}/24", Ipv4Addr::from_bits(it.to_bits() >> 8 << 8)),
        IpAddr::V6(it) => format!("{}/64", Ipv6Addr::from_bits(it.to_bits() >> 64 << 64)),
    })
}

/// Waits until the caller can connect to exactly those ports of the member.
async fn reaches(cluster: &Cluster, caller: &str, member: &str, expected: &[u16]) -> Result<()> {
    let (ip, ports) = (pod_ip(cluster, member).await?, PORTS.map(|port| port.to_string()).join(" "));
    let script = format!("for port in {ports}; do nc -w 2 {ip} $port -e true && echo $port; done; true");
    eventually(&format!("{caller} to reach the ports {expected:?}"), || async {
        let open = cluster.ctx.kubectl(&["exec", caller, "--", "sh", "-c", &script]).await?;
        ensure!(open.lines().eq(expected.iter().map(u16::to_string)), "it reaches {open:?}");
        Ok(())
    })
    .await
}
