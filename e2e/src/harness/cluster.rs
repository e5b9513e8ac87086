//! One EtcdCluster, as Kubernetes shows it.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdClusterStatus, EtcdMember, EtcdMemberStatus, Reason, Role, condition::READY, names};
use k8s_openapi::{
    api::{core::v1::Pod, discovery::v1::EndpointSlice},
    apimachinery::pkg::apis::meta::v1::Condition,
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Conditions, Ctx, Dialer, context::Kind, eventually};

/// A handle on an EtcdCluster. Every call reads afresh.
#[derive(Clone)]
pub struct Cluster {
    pub ctx: Ctx,
    pub name: String,
    pub(super) entrance: Option<Dialer>,
}

impl Cluster {
    /// The same cluster, for clients that reach it by another way than its own Service.
    pub fn through(&self, entrance: Dialer) -> Self {
        Self { entrance: Some(entrance), ..self.clone() }
    }

    pub async fn get(&self) -> Result<EtcdCluster> {
        self.ctx.get(&self.name).await
    }

    pub async fn status(&self) -> Result<EtcdClusterStatus> {
        Ok(self.get().await?.status.unwrap_or_default())
    }

    /// Merges `spec` into the cluster's spec.
    pub async fn patch(&self, spec: Value) -> Result<()> {
        self.ctx.patch::<EtcdCluster>(&self.name, json!({"spec": spec})).await.map(drop)
    }

    /// Merges `spec` into a member's spec.
    pub async fn patch_member(&self, member: &str, spec: Value) -> Result<()> {
        self.ctx.patch::<EtcdMember>(member, json!({"spec": spec})).await.map(drop)
    }

    /// The objects of one kind that carry the cluster's label. Members, Pods and PVCs come oldest first.
    pub async fn owned<K: Kind>(&self) -> Result<Vec<K>> {
        let mut objects = self.ctx.list::<K>(&format!("{}={}", names::CLUSTER_LABEL, self.name)).await?;
        objects.sort_by_key(|object| names::serial(&self.name, &object.name_any()));
        Ok(objects)
    }

    /// The names of [`Self::owned`].
    pub async fn names<K: Kind>(&self) -> Result<Vec<String>> {
        Ok(self.owned::<K>().await?.iter().map(K::name_any).collect())
    }

    pub async fn members(&self) -> Result<Vec<EtcdMember>> {
        self.owned().await
    }

    pub async fn member_names(&self) -> Result<Vec<String>> {
        self.names::<EtcdMember>().await
    }

    pub async fn member_status(&self, member: &str) -> Result<EtcdMemberStatus> {
        Ok(self.ctx.get::<EtcdMember>(member).await?.status.unwrap_or_default())
    }

    /// Waits until the members' statuses name one leader, and returns its name and the followers', oldest first.
    pub async fn roles(&self) -> Result<(String, Vec<String>)> {
        eventually("one leader", || async {
            let members = self.members().await?;
            let with = |role| -> Vec<_> {
                let has_role = |member: &&EtcdMember| member.status.as_ref().and_then(|it| it.role) == Some(role);
                members.iter().filter(has_role).map(EtcdMember::name_any).collect()
            };
            let mut leaders = with(Role::Leader);
            ensure!(leaders.len() == 1, "the leaders are {leaders:?}");
            Ok((leaders.remove(0), with(Role::Follower)))
        })
        .await
    }

    /// The Pods that the client Service sends clients to.
    pub async fn serving(&self) -> Result<Vec<String>> {
        let slices = self.ctx.list::<EndpointSlice>(&format!("kubernetes.io/service-name={}", self.name)).await?;
        let mut names = Vec::new();
        for slice in slices {
            let slice = json!(slice);
            let endpoints = slice["endpoints"].as_array().into_iter().flatten();
            let ready = endpoints.filter(|endpoint| endpoint["conditions"]["ready"] != false);
            names.extend(ready.filter_map(|endpoint| endpoint["targetRef"]["name"].as_str().map(String::from)));
        }
        names.sort_by_key(|name| names::serial(&self.name, name));
        names.dedup();
        Ok(names)
    }

    /// Waits until the cluster is Ready for its present spec, with exactly `replicas` members, all ready and with
    /// ready Pods, and returns their names, oldest first.
    ///
    /// Right after a fault the cluster still looks ready: first wait for a sign that the fault was noticed.
    pub async fn ready(&self) -> Result<Vec<String>> {
        eventually(&format!("{} to be ready", self.name), || self.check_ready()).await
    }

    /// Waits until the cluster is ready and `member` is not part of it.
    pub async fn ready_without(&self, member: &str) -> Result<Vec<String>> {
        self.ctx.gone::<EtcdMember>(member).await?;
        self.ready().await
    }

    /// One look at what [`Self::ready`] waits for.
    pub async fn check_ready(&self) -> Result<Vec<String>> {
        let cluster = self.get().await?;
        cluster.has(READY, "True", Reason::Healthy)?;
        let members = self.members().await?;
        let names: Vec<_> = members.iter().map(EtcdMember::name_any).collect();
        ensure!(names.len() == usize::try_from(cluster.spec.replicas)?, "the members are {names:?}");
        let pods = self.owned::<Pod>().await?;
        for (member, name) in members.iter().zip(&names) {
            ensure!(member.metadata.deletion_timestamp.is_none(), "{name} is being deleted");
            member.is(READY, "True")?;
            let uid = member.status.as_ref().and_then(|status| status.pod_uid.clone());
            ensure!(pods.iter().any(|pod| pod.uid() == uid && is_ready(pod)), "{name} has no ready Pod");
        }
        Ok(names)
    }

    /// Waits for a condition of the cluster.
    pub async fn reports(&self, type_: &str, status: &str, reason: Reason) -> Result<Condition> {
        eventually(&format!("{} to report {type_}={status} ({reason})", self.name), || async {
            self.get().await?.has(type_, status, reason).cloned()
        })
        .await
    }

    /// Waits for a condition of a member.
    pub async fn member_reports(&self, member: &str, type_: &str, status: &str, reason: Reason) -> Result<Condition> {
        eventually(&format!("{member} to report {type_}={status} ({reason})"), || async {
            self.ctx.get::<EtcdMember>(member).await?.has(type_, status, reason).cloned()
        })
        .await
    }

    pub async fn pod_uid(&self, member: &str) -> Result<String> {
        self.ctx.get::<Pod>(member).await?.uid().context("the Pod has no UID")
    }

    /// How often the kubelet has restarted etcd in the member's present Pod.
    pub async fn restarts(&self, member: &str) -> Result<i32> {
        let status = self.ctx.get::<Pod>(member).await?.status;
        let containers = status.and_then(|status| status.container_statuses).unwrap_or_default();
        Ok(containers.iter().find(|it| it.name == names::CONTAINER).map_or(0, |etcd| etcd.restart_count))
    }
}

pub(super) fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none() && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}
