//! An image that goes missing, as when a node's copy is pruned and the registry no longer has it.

use anyhow::Result;
use futures::future::try_join_all;

use super::{Fault, lab};

/// Gives `image` a second name on each node. Ending the result takes that name away, and no other Pod's image with it.
pub async fn lend(image: &str, alias: &str, nodes: &[String]) -> Result<Vec<Fault>> {
    try_join_all(nodes.iter().map(|node| async move {
        let images = ["node", "exec", node, "ctr", "-n", "k8s.io", "images"];
        let tag = [&images[..], &["tag", "--force", image, alias]].concat();
        let remove = [&images[..], &["remove", alias]].concat();
        lab::switch(&tag, &remove).await
    }))
    .await
}
