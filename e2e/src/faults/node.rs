//! Faults of a whole node. They hit every Pod on it, so their caller needs the lab to itself.

use anyhow::Result;

use super::{Fault, lab};

/// A power cut: memory volumes are gone, disks stay. The node boots when the fault ends.
pub async fn power_off(node: &str) -> Result<Fault> {
    lab::switch(&["node", "off", node], &["node", "on", node]).await
}

/// A pulled cable: everything on the node keeps running.
pub async fn cut(node: &str) -> Result<Fault> {
    lab::switch(&["node", "cut", node], &["node", "mend", node]).await
}

/// Keeps the kubelet from the API server: the node turns NotReady while its Pods run and can be reached.
pub async fn mute_kubelet(node: &str) -> Result<Fault> {
    let rules = "add table inet mute; add chain inet mute out { type filter hook output priority 0; }; \
                 add rule inet mute out tcp dport 6443 reject with tcp reset";
    lab::switch(&["node", "exec", node, "nft", rules], &["node", "exec", node, "nft", "delete table inet mute"]).await
}
