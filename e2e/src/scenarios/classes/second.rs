//! A second operator: the deployed build, run as a process beside the scenario, with a class that no other has.

use anyhow::Result;
use api::{EtcdCluster, names};
use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};

use crate::harness::{Cluster, Ctx};

pub struct Second {
    ctx: Ctx,
    pub class: String,
}

impl Second {
    /// It does not run yet. At the end of the scenario its clusters go to the lab's operator, which can delete them.
    pub fn new(ctx: &Ctx) -> Self {
        let later = ctx.clone();
        ctx.defer(async move {
            for name in later.list::<EtcdCluster>("").await?.iter().map(EtcdCluster::name_any) {
                let cluster = later.cluster(&name);
                cluster.patch(json!({"className": null})).await?;
                release(&cluster).await?;
            }
            Ok(())
        });
        Self { ctx: ctx.clone(), class: format!("second-{:08x}", fastrand::u32(..)) }
    }

    /// Runs it for as long as `work` takes, and then kills it. Its Lease and its brakes are in the scenario's namespace.
    pub async fn during<T>(&self, flags: &[&str], work: impl Future<Output = Result<T>>) -> Result<T> {
        let program = self.ctx.lab()?.state.join(names::MANAGER).display().to_string();
        let own = ["--class", &self.class, "--lease-namespace", &self.ctx.namespace, "--health-address=127.0.0.1:0"];
        self.ctx.beside(&program, &[&own[..], flags].concat(), work).await
    }

    pub fn log(&self) -> Result<String> {
        let file = format!("log/{}-{}.log", self.ctx.namespace, names::MANAGER);
        Ok(std::fs::read_to_string(self.ctx.lab()?.state.join(file))?)
    }

    pub async fn set_brakes(&self, data: Value) -> Result<()> {
        let metadata = json!({"name": names::brakes(Some(&self.class))});
        self.ctx.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await
    }
}

/// What a person does for an operator that is gone for good.
pub async fn release(cluster: &Cluster) -> Result<()> {
    let patch = Patch::Merge(json!({"status": {"className": "<none>"}}));
    cluster.ctx.api::<EtcdCluster>().patch_status(&cluster.name, &PatchParams::default(), &patch).await?;
    Ok(())
}
