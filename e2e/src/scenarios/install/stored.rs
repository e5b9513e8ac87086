//! The API server still takes every object of `deploy/released`. Only it can judge them by the validation rules.

use anyhow::{Result, ensure};

use super::stage::deploy;
use crate::harness::Ctx;

pub async fn run(ctx: Ctx) -> Result<()> {
    let mut taken = String::new();
    for release in std::fs::read_dir(deploy("released"))? {
        let objects = release?.path().join("objects.yaml").display().to_string();
        taken +=
            &ctx.kubectl(&["create", "--dry-run=server", "--validate=strict", "-o", "name", "-f", &objects]).await?;
    }
    ensure!(taken.contains("etcdcluster."), "no cluster was tried, only {taken:?}");
    Ok(())
}
