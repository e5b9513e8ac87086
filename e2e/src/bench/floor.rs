//! The floor: a script that replaces a member of a cluster of plain Pods, with no diagnosis and no gate.

use std::fmt::Debug;

use anyhow::{Context, Result};
use api::{Medium, names};
use etcd_client::MemberAddOptions;
use futures::future::try_join_all;
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{PersistentVolumeClaim, Pod, Secret, Service},
};
use kube::{Resource, api::PostParams};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    certificates, manifests,
    probe::{Victim, tightly},
};
use crate::harness::Ctx;

pub const NAME: &str = "floor";

pub struct Floor {
    ctx: Ctx,
    medium: Medium,
    members: Vec<String>,
    next_serial: u32,
}

impl Floor {
    /// Starts three founders, and does not wait for them.
    pub async fn form(ctx: &Ctx, medium: Medium) -> Result<Self> {
        let mut floor = Self { ctx: ctx.clone(), medium, members: Vec::new(), next_serial: 0 };
        let files = certificates::issue(ctx).await?;
        floor.create::<Secret>(json!({"metadata": {"name": names::client_secret(NAME)}, "stringData": files})).await?;
        for _ in 0..3 {
            floor.reserve_address().await?;
        }
        try_join_all(floor.members.iter().map(|name| floor.start(name, "new"))).await?;
        Ok(floor)
    }

    /// Names the next member, and gives it a Service. Its name then resolves before anybody asks, so the script never
    /// waits for DNS, and no cache holds a denial.
    pub async fn reserve_address(&mut self) -> Result<()> {
        let name = names::member(NAME, self.next_serial);
        self.create::<Service>(manifests::service(&name)).await?;
        self.members.push(name);
        self.next_serial += 1;
        Ok(())
    }

    /// Puts the member that was last reserved in the victim's place. Each step is tried until etcd allows it.
    pub async fn replace(&mut self, victim: &Victim) -> Result<()> {
        self.members.retain(|name| *name != victim.name);
        let successor = self.members.last().context("no address is reserved")?;
        let url = manifests::peer_url(&self.ctx, successor);
        let leader = || victim.leader.clone();

        tightly("the removal", || async { Ok(leader().member_remove(victim.id).await?) }).await?;
        let as_learner = || Some(MemberAddOptions::new().with_is_learner());
        let added = tightly("the add", || async { Ok(leader().member_add([&url], as_learner()).await?) }).await?;
        let id = added.member().context("etcd added no member")?.id();
        self.start(successor, "existing").await?;
        tightly("the promotion", || async { Ok(leader().member_promote(id).await?) }).await.map(drop)
    }

    /// Deletes what a member that was replaced has left.
    pub async fn discard(&self, name: &str) -> Result<()> {
        self.ctx.delete::<Service>(name).await?;
        if self.medium == Medium::Pvc {
            self.ctx.delete::<Pod>(name).await?;
            self.ctx.delete::<PersistentVolumeClaim>(name).await?;
        }
        self.ctx.gone::<Pod>(name).await
    }

    async fn start(&self, name: &str, state: &str) -> Result<()> {
        // The claim goes first: the scheduler backs off from a Pod whose claim it does not know.
        if self.medium == Medium::Pvc {
            self.create::<PersistentVolumeClaim>(manifests::claim(name)).await?;
        }
        self.create::<Pod>(manifests::pod(&self.ctx, self.medium, name, &self.members, state)).await
    }

    async fn create<K>(&self, manifest: Value) -> Result<()>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
    {
        let created = self.ctx.api::<K>().create(&PostParams::default(), &serde_json::from_value(manifest)?).await;
        created.map(drop).with_context(|| format!("creating a {} of the floor", K::kind(&())))
    }
}
