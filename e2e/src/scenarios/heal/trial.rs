//! A cluster under a writer, to which faults are done.

use std::{net::IpAddr, ops::Deref};

use anyhow::{Context, Result};
use api::Medium;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::expect::TIMER;
use crate::{
    faults::Target,
    harness::{Cluster, Ctx, Needs, Scenario, Writer, eventually},
};

pub struct Trial {
    cluster: Cluster,
    pub medium: Medium,
    pub writer: Writer,
    /// The first members, oldest first.
    pub founders: Vec<String>,
}

/// A scenario in the lab for each medium. etcd behaves the same on both, so its other versions get only the first.
pub fn on_both<F: Future<Output = Result<()>> + 'static>(
    name: &str,
    body: fn(Ctx, Medium) -> F,
    mark: fn(Scenario) -> Scenario,
) -> Vec<Scenario> {
    let on = |medium| mark(Scenario::on(medium, name, body).needs(Needs::Lab));
    vec![on(Medium::Pvc), on(Medium::Memory).any_version()]
}

impl Trial {
    /// Forms a cluster that is named for its medium, and starts the writer.
    pub async fn start(ctx: &Ctx, medium: Medium, spec: Value) -> Result<Self> {
        Self::named(ctx, "", medium, spec).await
    }

    /// [`Self::start`], with `prefix` before the name.
    pub async fn named(ctx: &Ctx, prefix: &str, medium: Medium, mut spec: Value) -> Result<Self> {
        spec["storage"]["medium"] = json!(medium);
        let cluster = ctx.create(&format!("{prefix}{medium:?}").to_lowercase(), spec).await?;
        let founders = cluster.ready().await?;
        Ok(Self { writer: cluster.writer().await?, cluster, medium, founders })
    }

    /// The cluster is ready and takes writes, none is lost, and etcd's membership equals the EtcdMembers.
    pub async fn finish(self) -> Result<()> {
        self.cluster.verify(self.writer).await
    }

    pub async fn target(&self, member: &str) -> Result<Target> {
        Target::of(&self.ctx.get::<Pod>(member).await?)
    }

    pub async fn follower(&self) -> Result<String> {
        self.roles().await?.1.into_iter().next().context("there is no follower")
    }

    pub async fn address(&self, member: &str) -> Result<IpAddr> {
        address(&self.ctx.get(member).await?)
    }

    pub async fn id(&self, member: &str) -> Result<String> {
        self.member_status(member).await?.member_id.with_context(|| format!("{member} has no member ID"))
    }

    /// Waits for a member that is not a founder.
    pub async fn newcomer(&self) -> Result<String> {
        eventually("a new member", || async {
            self.member_names().await?.into_iter().find(|name| !self.founders.contains(name)).context("there is none")
        })
        .await
    }

    /// Changes `spec.selfHeal`, and waits until the operator has read it.
    pub async fn heal_with(&self, policy: Value) -> Result<()> {
        self.patch(json!({"selfHeal": policy})).await?;
        eventually("the operator to read the spec", || async {
            let cluster = self.get().await?;
            let observed = cluster.status.and_then(|status| status.observed_generation);
            (observed == cluster.metadata.generation).then_some(()).with_context(|| format!("it is at {observed:?}"))
        })
        .await
    }

    /// From now on a member that is frozen or cut off is healed within seconds.
    pub async fn be_hasty(&self) -> Result<()> {
        self.heal_with(json!({"unresponsiveAfter": TIMER})).await
    }

    /// For a recovery: a member can be without its peers for as long as DNS caches their old addresses.
    pub async fn be_patient(&self) -> Result<()> {
        self.heal_with(json!({"unresponsiveAfter": "1m"})).await
    }

    /// Makes the database, and the log that a learner has to copy, this much larger.
    pub async fn load(&self, megabytes: usize) -> Result<()> {
        let mut client = self.client().await?;
        for serial in 0..megabytes * 8 {
            client.put(format!("ballast/{serial}"), vec![b'x'; 128 << 10], None).await.context("loading data")?;
        }
        Ok(())
    }
}

impl Deref for Trial {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

pub fn address(pod: &Pod) -> Result<IpAddr> {
    Ok(pod.status.as_ref().and_then(|status| status.pod_ip.as_deref()).context("the Pod has no address")?.parse()?)
}
