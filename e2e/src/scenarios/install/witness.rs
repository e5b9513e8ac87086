//! A cluster under a client, which must notice nothing of what is done to the operator.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use api::EtcdMember;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use serde_json::json;

use crate::{
    harness::{Cluster, SteadyClient},
    scenarios::support::{uids, untouched},
};

type Uids = BTreeMap<String, String>;

pub struct Witness {
    pub cluster: Cluster,
    client: SteadyClient,
    members: Uids,
    pods: Uids,
    claims: Uids,
    secrets: Uids,
    restarts: Vec<i32>,
}

async fn restarts(cluster: &Cluster, pods: &Uids) -> Result<Vec<i32>> {
    futures::future::try_join_all(pods.keys().map(|pod| cluster.restarts(pod))).await
}

impl Witness {
    pub async fn of(cluster: Cluster) -> Result<Self> {
        cluster.ready().await?;
        let pods = uids::<Pod>(&cluster).await?;
        Ok(Self {
            client: cluster.steady_client().await?,
            members: uids::<EtcdMember>(&cluster).await?,
            claims: uids::<PersistentVolumeClaim>(&cluster).await?,
            secrets: uids::<Secret>(&cluster).await?,
            restarts: restarts(&cluster, &pods).await?,
            pods,
            cluster,
        })
    }

    /// The same etcd processes are all in the Service, and serve the old client and a new one.
    pub async fn serves(&self) -> Result<()> {
        let cluster = &self.cluster;
        self.client.progress().await?;
        cluster.check_writes(&cluster.writer().await?.stop()).await?;
        ensure!(cluster.get().await?.metadata.deletion_timestamp.is_none(), "{} is being deleted", cluster.name);
        untouched::<EtcdMember>(cluster, &self.members).await?;
        untouched::<Pod>(cluster, &self.pods).await?;
        untouched::<PersistentVolumeClaim>(cluster, &self.claims).await?;
        untouched::<Secret>(cluster, &self.secrets).await?;
        let (now, serving) = (restarts(cluster, &self.pods).await?, cluster.serving().await?);
        ensure!(now == self.restarts, "the restarts were {:?}, and are {now:?}", self.restarts);
        ensure!(serving.len() == self.pods.len(), "only {serving:?} are in the Service");
        Ok(())
    }

    /// The operator of the moment finds the cluster as its spec wants it, and has restarted nothing to get there.
    pub async fn is_looked_after(&self) -> Result<()> {
        // An edit that reaches no Pod. Ready is then about a generation that no earlier operator has seen.
        let edit = self.cluster.get().await?.spec.self_heal.crash_loop_restarts + 1;
        self.cluster.patch(json!({"selfHeal": {"crashLoopRestarts": edit}})).await?;
        self.cluster.ready().await?;
        self.serves().await
    }

    /// No write was lost, no event missed, and the lease never expired.
    pub async fn finish(self) -> Result<()> {
        self.cluster.verify_steady(self.client).await
    }
}
