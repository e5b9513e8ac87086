//! Two clusters of three, side by side: the operator's and the script's.

use anyhow::Result;
use api::Medium;
use futures::future::try_join;
use serde_json::json;

use super::{
    floor::{self, Floor},
    manifests::Naming,
    probe::Probe,
};
use crate::harness::{Cluster, Ctx};

pub struct Pair {
    pub medium: Medium,
    pub cluster: Cluster,
    pub managed: Probe,
    pub floor: Floor,
    pub scripted: Probe,
}

impl Pair {
    pub async fn form(ctx: &Ctx, medium: Medium) -> Result<Self> {
        let mut floor = Floor::prepare(ctx, medium, Naming::ServiceEach).await?;
        floor.reserve(3).await?;
        let (cluster, ()) = try_join(ctx.form(json!({"storage": {"medium": medium}})), floor.found()).await?;
        let (managed, scripted) = (Probe::of(ctx, &cluster.name).await?, Probe::of(ctx, floor::NAME).await?);
        try_join(managed.fill(), scripted.fill()).await?;
        Ok(Self { medium, cluster, managed, floor, scripted })
    }
}
