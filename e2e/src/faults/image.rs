//! An image that goes missing, as when a node's copy is pruned and the registry no longer has it.

use anyhow::{Context, Result};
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

/// The digest of a node's copy of `image`.
pub fn digest(image: &str, node: &str) -> Result<String> {
    let list = ["node", "exec", node, "ctr", "-n", "k8s.io", "images", "list", &format!("name=={image}")];
    let listed = lab::output(&lab::owned(&list))?;
    let digest = listed.split_whitespace().find(|word| word.starts_with("sha256:"));
    digest.map(String::from).with_context(|| format!("{node} lacks {image}: {listed}"))
}
