//! Drains, moves to a named node, and the spread of the voters. The lab's nodes take turns in three zones.

mod drain;
mod moving;
mod spread;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::harness::{Cluster, Needs, Scenario};

const HOSTNAME: &str = "kubernetes.io/hostname";

pub fn scenarios() -> Vec<Scenario> {
    let all = [
        Scenario::new("drain-every-node", drain::every_node).needs(Needs::WholeLab).takes(120).pods(10),
        Scenario::new("drain-in-trouble", drain::in_trouble).needs(Needs::WholeLab).takes(40).pods(7),
        Scenario::new("move-to-node", moving::to_a_node).needs(Needs::Lab).takes(50).pods(4),
        Scenario::new("spread-voters", spread::against_the_scheduler).needs(Needs::Lab).takes(65).pods(4),
    ];
    all.map(Scenario::any_version).into()
}

/// The node of each Pod that has one.
async fn seating(cluster: &Cluster) -> Result<BTreeMap<String, String>> {
    let pods = cluster.owned::<Pod>().await?;
    Ok(pods.into_iter().filter_map(|pod| Some((pod.name_any(), pod.spec?.node_name?))).collect())
}

async fn node_of(cluster: &Cluster, member: &str) -> Result<String> {
    seating(cluster).await?.remove(member).with_context(|| format!("{member} is on no node"))
}
