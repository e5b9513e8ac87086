//! The cluster that drills hand on to each other, since forming one takes longer than most of them do.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use anyhow::{Result, ensure};
use api::EtcdCluster;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::harness::{Cluster, Ctx, eventually};

/// Every cluster gets this key once it is ready, and no runbook may lose it.
const KEY: &str = "written-before-the-symptom";
const CALL: Duration = Duration::from_secs(5);

pub struct Stage {
    pub ctx: Ctx,
    made: Cell<u32>,
    /// With the spec that it was created with.
    present: RefCell<Option<(Cluster, Value)>>,
    has_key: Cell<bool>,
}

/// The spec of a cluster that is enough for most drills.
pub fn one() -> Value {
    json!({"replicas": 1})
}

impl Stage {
    pub(super) fn new(ctx: Ctx) -> Self {
        Self { ctx, made: Cell::new(0), present: RefCell::default(), has_key: Cell::new(false) }
    }

    /// The name of the next cluster to be created. It is not the runbooks' example, so a command that has that fails.
    pub fn next_name(&self) -> String {
        format!("shop{}", self.made.get() + 1)
    }

    /// A ready cluster: the one that an earlier drill has left, if that was created with this spec.
    pub async fn cluster(&self, spec: Value) -> Result<Cluster> {
        if let Some((cluster, _)) = self.present.borrow().as_ref().filter(|(_, made_with)| *made_with == spec) {
            return Ok(cluster.clone());
        }
        let cluster = self.create(spec).await?;
        self.verify().await.map(|()| cluster)
    }

    /// Creates a cluster in the place of the present one, and does not wait for it.
    pub async fn create(&self, spec: Value) -> Result<Cluster> {
        if let Some(earlier) = self.forget() {
            self.ctx.delete::<EtcdCluster>(&earlier.name).await?;
        }
        let cluster = self.ctx.create(&self.next_name(), spec.clone()).await?;
        self.made.set(self.made.get() + 1);
        self.has_key.set(false);
        self.present.replace(Some((cluster.clone(), spec)));
        Ok(cluster)
    }

    /// For a drill that deletes the cluster.
    pub fn forget(&self) -> Option<Cluster> {
        self.present.take().map(|(cluster, _)| cluster)
    }

    /// Says that the present cluster was restored from an earlier one, and so must have the key.
    pub fn expect_the_key(&self) {
        self.has_key.set(true);
    }

    /// Waits until the cluster is ready and takes a write, and checks that it still has the key.
    pub(super) async fn verify(&self) -> Result<()> {
        let Some((cluster, _)) = self.present.borrow().clone() else { return Ok(()) };
        cluster.ready().await?;
        let had_key = self.has_key.replace(true);
        let connect = || async { cluster.dialer().await?.connect().await };
        let found =
            eventually("a read", || async { Ok(timeout(CALL, connect().await?.get(KEY, None)).await??.count()) });
        ensure!(found.await? == 1 || !had_key, "{} has lost the key {KEY}", cluster.name);
        eventually("a write", || async {
            let mut etcd = connect().await?;
            timeout(CALL, etcd.put(KEY, "", None)).await??;
            // A hash makes etcd commit its database, which a recovery may read without the log.
            timeout(CALL, etcd.hash()).await??;
            Ok(())
        })
        .await
    }
}
