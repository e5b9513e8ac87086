//! The floor: a script that forms and changes a cluster of plain Pods, with no diagnosis and no gate.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use api::{Medium, names};
use etcd_client::{Client, MemberAddOptions};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret, Service};
use kube::api::{DeleteParams, PostParams};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    certificates,
    manifests::{self, Manifests, Naming},
    probe::{Voter, tightly},
};
use crate::harness::{Ctx, Kind};

pub const NAME: &str = "floor";

pub struct Floor {
    manifests: Manifests,
    members: Vec<String>,
    reserved: VecDeque<String>,
    next_serial: u32,
}

impl Floor {
    /// Makes all but the members.
    pub async fn prepare(ctx: &Ctx, medium: Medium, naming: Naming) -> Result<Self> {
        let manifests = Manifests { ctx: ctx.clone(), medium, naming };
        let floor = Self { manifests, members: Vec::new(), reserved: VecDeque::new(), next_serial: 0 };
        let files = certificates::issue(ctx).await?;
        floor.create::<Secret>(json!({"metadata": {"name": names::client_secret(NAME)}, "stringData": files})).await?;
        floor.create::<Service>(manifests::client_service()).await?;
        if naming == Naming::Headless {
            floor.create::<Service>(manifests::headless_service()).await?;
        }
        Ok(floor)
    }

    /// Names the next members ahead of the clock, and gives them what Services they need.
    pub async fn reserve(&mut self, count: usize) -> Result<Vec<String>> {
        for _ in 0..count {
            let name = names::member(NAME, self.next_serial);
            if self.manifests.naming == Naming::ServiceEach {
                self.create::<Service>(manifests::member_service(&name)).await?;
            }
            self.reserved.push_back(name);
            self.next_serial += 1;
        }
        Ok(self.reserved.iter().cloned().collect())
    }

    /// Starts the reserved members as a new cluster, and does not wait for them.
    pub async fn found(&mut self) -> Result<()> {
        self.members = self.reserved.drain(..).collect();
        try_join_all(self.members.iter().map(|name| self.start(name, "new"))).await.map(drop)
    }

    /// Makes voters of the reserved members, one by one. Each step is tried until etcd allows it.
    pub async fn grow(&mut self, leader: &Client) -> Result<()> {
        while let Some(name) = self.reserved.pop_front() {
            let url = self.manifests.peer_url(&name);
            let as_learner = || Some(MemberAddOptions::new().with_is_learner());
            let added = tightly("the add", || async { Ok(leader.clone().member_add([&url], as_learner()).await?) });
            let id = added.await?.member().context("etcd added no member")?.id();
            self.members.push(name.clone());
            self.start(&name, "existing").await?;
            tightly("the promotion", || async { Ok(leader.clone().member_promote(id).await?) }).await?;
        }
        Ok(())
    }

    /// Takes the member out of etcd.
    pub async fn remove(&mut self, leader: &Client, member: &Voter) -> Result<()> {
        self.members.retain(|name| *name != member.name);
        tightly("the removal", || async { Ok(leader.clone().member_remove(member.id).await?) }).await.map(drop)
    }

    /// Deletes whatever a member has left, and waits for its Pod to go.
    pub async fn discard(&self, name: &str) -> Result<()> {
        self.delete::<Pod>(name).await?;
        self.delete::<PersistentVolumeClaim>(name).await?;
        self.delete::<Service>(name).await?;
        self.manifests.ctx.gone::<Pod>(name).await
    }

    /// Asks for the deletion of an object, which may be gone already.
    pub async fn delete<K: Kind>(&self, name: &str) -> Result<()> {
        match self.manifests.ctx.api::<K>().delete(name, &DeleteParams::default()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
            deleted => deleted.map(drop).with_context(|| format!("deleting {} {name}", K::kind(&()))),
        }
    }

    async fn start(&self, name: &str, state: &str) -> Result<()> {
        // The claim goes first: the scheduler backs off from a Pod whose claim it does not know.
        if self.manifests.medium == Medium::Pvc {
            self.create::<PersistentVolumeClaim>(manifests::claim(name)).await?;
        }
        self.create::<Pod>(self.manifests.pod(name, &self.members, state)).await
    }

    async fn create<K: Kind + Serialize>(&self, manifest: Value) -> Result<()> {
        let object = serde_json::from_value(manifest)?;
        let created = self.manifests.ctx.api::<K>().create(&PostParams::default(), &object).await;
        created.map(drop).with_context(|| format!("creating a {} of the floor", K::kind(&())))
    }
}
