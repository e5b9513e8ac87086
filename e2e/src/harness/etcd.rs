//! One EtcdCluster, as etcd itself shows it.

use std::{collections::BTreeSet, net::SocketAddr, time::Duration};

use anyhow::{Context, Result, ensure};
use api::{TlsMode, names};
use etcd_client::{Certificate, Client, ConnectOptions, Identity, TlsOptions};
use k8s_openapi::api::core::v1::{Pod, Secret, Service};
use kube::ResourceExt;
use serde::Deserialize;
use tokio::{net::TcpStream, time::timeout};

use super::{Cluster, cluster::is_ready, eventually};

/// A row of `etcdctl member list`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Listed {
    #[serde(rename = "ID")]
    pub id: u64,
    /// Empty until the member has started.
    pub name: String,
    #[serde(rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    #[serde(rename = "isLearner")]
    pub is_learner: bool,
}

impl Cluster {
    /// Runs etcdctl inside a member's Pod, against that member.
    pub async fn etcdctl_in(&self, member: &str, args: &[&str]) -> Result<String> {
        self.ctx.kubectl(&[&["exec", member, "-c", names::CONTAINER, "--", "etcdctl"], args].concat()).await
    }

    /// Runs etcdctl inside one of the ready Pods.
    pub async fn etcdctl(&self, args: &[&str]) -> Result<String> {
        self.etcdctl_in(&self.any_ready_pod().await?, args).await
    }

    /// etcd's membership, by `etcdctl member list` inside a member's Pod.
    pub async fn member_list_in(&self, member: &str) -> Result<Vec<Listed>> {
        #[derive(Deserialize)]
        struct List {
            members: Vec<Listed>,
        }
        let list: List = serde_json::from_str(&self.etcdctl_in(member, &["member", "list", "-w", "json"]).await?)?;
        Ok(list.members)
    }

    /// etcd's membership, as one of the ready Pods lists it.
    pub async fn member_list(&self) -> Result<Vec<Listed>> {
        self.member_list_in(&self.any_ready_pod().await?).await
    }

    async fn any_ready_pod(&self) -> Result<String> {
        let ready: Vec<_> = self.owned::<Pod>().await?.into_iter().filter(is_ready).collect();
        Ok(fastrand::choice(ready).context("no Pod is ready")?.name_any())
    }

    /// Waits until etcd's members are all voters, and are the EtcdMembers, by name and by ID.
    pub async fn check_membership(&self) -> Result<()> {
        eventually("etcd's membership to equal the EtcdMembers", || async {
            let listed = self.member_list().await?;
            ensure!(listed.iter().all(|member| !member.is_learner), "there is a learner in {listed:?}");
            let in_etcd: BTreeSet<_> = listed.into_iter().map(|member| (member.name, Some(member.id))).collect();
            let mut objects = BTreeSet::new();
            for member in self.members().await? {
                let id = member.status.as_ref().and_then(|status| status.member_id.as_deref());
                objects.insert((member.name_any(), id.and_then(|id| u64::from_str_radix(id, 16).ok())));
            }
            ensure!(in_etcd == objects, "etcd has {in_etcd:x?}, Kubernetes has {objects:x?}");
            Ok(())
        })
        .await
    }

    /// How to reach etcd through the client Service. Its address is routable in the lab only.
    pub async fn dialer(&self) -> Result<Dialer> {
        if let Some(entrance) = &self.entrance {
            return Ok(entrance.clone());
        }
        self.dialer_at(&self.service_ip().await?).await
    }

    async fn service_ip(&self) -> Result<String> {
        let service = self.ctx.get::<Service>(&self.name).await?;
        service.spec.and_then(|spec| spec.cluster_ip).context("the Service has no address")
    }

    /// Waits until the Service leads to a member: kube-proxy learns of a ready one a moment late.
    pub(super) async fn routed(&self) -> Result<()> {
        let address = SocketAddr::new(self.service_ip().await?.parse()?, names::CLIENT_PORT);
        eventually("the Service to lead to a member", || async {
            Ok(timeout(Duration::from_secs(1), TcpStream::connect(address)).await?.map(drop)?)
        })
        .await
    }

    /// A connection through the client Service, once that leads to a member.
    pub async fn client(&self) -> Result<Client> {
        if self.entrance.is_none() {
            self.routed().await?;
        }
        self.dialer().await?.connect().await
    }

    /// How to reach etcd at an IP address, such as one Pod's, with the credentials in the client Secret.
    pub async fn dialer_at(&self, ip: &str) -> Result<Dialer> {
        let has_tls = self.get().await?.spec.tls.client.port.mode != TlsMode::Disabled;
        let scheme = if has_tls { "https" } else { "http" };
        let url = format!("{scheme}://{}", SocketAddr::new(ip.parse()?, names::CLIENT_PORT));
        let mut options = ConnectOptions::new().with_connect_timeout(Duration::from_secs(1));
        if has_tls {
            let data = self.ctx.get::<Secret>(&names::client_secret(&self.name)).await?.data.unwrap_or_default();
            let pem = |key: &str| data.get(key).map(|it| &it.0).with_context(|| format!("the Secret has no {key}"));
            let tls = TlsOptions::new()
                .domain_name(names::service_host(&self.name, &self.ctx.namespace))
                .ca_certificate(Certificate::from_pem(pem("ca.crt")?))
                .identity(Identity::from_pem(pem("tls.crt")?, pem("tls.key")?));
            options = options.with_tls(tls);
        }
        Ok(Dialer { url, options })
    }
}

/// An address and credentials. It needs no API server, so it works during an outage.
#[derive(Clone)]
pub struct Dialer {
    pub url: String,
    options: ConnectOptions,
}

impl Dialer {
    pub fn new(url: String, options: ConnectOptions) -> Self {
        Self { url, options }
    }

    /// A new connection. Its calls have no deadline.
    pub async fn connect(&self) -> Result<Client> {
        // With a password it logs in, which can hang.
        let connecting = Client::connect([&self.url], Some(self.options.clone()));
        Ok(tokio::time::timeout(Duration::from_secs(2), connecting).await.context("no answer to the login")??)
    }
}
