//! Losing a majority, and recovering from that.

use anyhow::{Context, Result, ensure};
use api::{EtcdRecovery, EtcdRecoveryStatus, Reason, RecoveryPhase, names};
use etcd_client::{Client, ResponseHeader};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};
use tokio::time::{Duration, timeout};

use super::{Cluster, eventually};
use crate::faults::{Damage, Target};

impl Cluster {
    /// With all of them stopped first, so that the operator cannot heal one before the next fails.
    pub async fn destroy(&self, members: &[String], damage: Damage) -> Result<()> {
        let mut targets = Vec::new();
        for member in members {
            targets.push(Target::of(&self.ctx.get::<Pod>(member).await?)?);
        }
        let _stopped = try_join_all(targets.iter().map(Target::freeze)).await?;
        try_join_all(targets.iter().map(|target| target.damage(damage))).await.map(drop)
    }

    /// A connection to that member alone.
    pub async fn connect_to(&self, member: &str) -> Result<Client> {
        let address = self.ctx.get::<Pod>(member).await?.status.and_then(|status| status.pod_ip);
        self.dialer_at(&address.context("the Pod has no address")?).await?.connect().await
    }

    /// What the Service answers to one linearizable read.
    pub async fn header(&self) -> Result<ResponseHeader> {
        let mut etcd = self.dialer().await?.connect().await?;
        timeout(Duration::from_secs(2), etcd.get("probe", None)).await??.take_header().context("no header")
    }

    pub async fn ask_for_recovery(&self, name: &str, mut spec: Value) -> Result<()> {
        spec["clusterName"] = json!(self.name);
        let recovery = EtcdRecovery::new(name, serde_json::from_value(spec)?);
        Ok(self.ctx.api().create(&Default::default(), &recovery).await.map(drop)?)
    }

    /// Waits until the EtcdRecovery has come to that phase or ended, and requires that phase.
    pub async fn recovery_is(&self, name: &str, phase: RecoveryPhase) -> Result<EtcdRecoveryStatus> {
        let recovery = eventually(&format!("recovery {name} to be {phase:?}"), || async {
            let recovery = self.ctx.get::<EtcdRecovery>(name).await?;
            ensure!(recovery.phase() == phase || recovery.is_finished(), "{:?}", recovery.status);
            Ok(recovery)
        })
        .await?;
        ensure!(recovery.phase() == phase, "recovery {name} has ended as {:?}", recovery.status);
        Ok(recovery.status.unwrap_or_default())
    }

    /// Waits until the recovery has succeeded, and checks what it says against the Service, which gave `before` earlier.
    pub async fn recovered_by(&self, name: &str, before: &ResponseHeader) -> Result<EtcdRecoveryStatus> {
        let status = self.recovery_is(name, RecoveryPhase::Succeeded).await?;
        let after = eventually("the Service to answer", || self.header()).await?;
        let ids = [before, &after].map(|header| Some(format!("{:x}", header.cluster_id())));
        let said = [status.old_cluster_id.clone(), status.new_cluster_id.clone()];
        ensure!(ids == said && ids[0] != ids[1], "the cluster IDs are {ids:?}, and the recovery says {said:?}");
        let revision = status.revision.context("the recovery gives no revision")?;
        let (was, is) = (before.revision(), after.revision());
        ensure!(was < revision && revision <= is, "the revision was {was} and is {is}; the recovery says {revision}");
        Ok(status)
    }

    /// The PVCs that recoveries have left behind.
    pub async fn kept_volumes(&self) -> Result<Vec<String>> {
        let mut claims = self.owned::<PersistentVolumeClaim>().await?;
        claims.retain(|claim| claim.labels().get(names::KEPT_LABEL).is_some_and(|it| it == Reason::Recovered.as_str()));
        claims.retain(|claim| claim.metadata.deletion_timestamp.is_none());
        Ok(claims.iter().map(ResourceExt::name_any).collect())
    }
}
