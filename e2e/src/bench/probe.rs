//! Talks to the members of one side, in the same way whether the operator made them or the script did.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result, ensure};
use api::names;
use etcd_client::{Certificate, Client, ConnectOptions, Identity, TlsOptions};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{ResourceExt, runtime::wait::await_condition};
use tokio::time::{Instant, sleep};

use crate::harness::{Ctx, eventually};

const KEYS: usize = 100;
const VALUE: [u8; 1024] = [b'x'; 1024];
const POLL: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Probe {
    pub ctx: Ctx,
    cluster: String,
    options: ConnectOptions,
}

/// The member that is to fail, and what is known before it does.
pub struct Victim {
    pub name: String,
    pub id: u64,
    pub pod: Pod,
    pub leader: Client,
}

impl Probe {
    pub async fn of(ctx: &Ctx, cluster: &str) -> Result<Self> {
        let data = ctx.get::<Secret>(&names::client_secret(cluster)).await?.data.unwrap_or_default();
        let pem = |key: &str| data.get(key).map(|it| &it.0).with_context(|| format!("the Secret has no {key}"));
        let tls = TlsOptions::new()
            .domain_name(names::service_host(cluster, &ctx.namespace))
            .ca_certificate(Certificate::from_pem(pem("ca.crt")?))
            .identity(Identity::from_pem(pem("tls.crt")?, pem("tls.key")?));
        let limit = Duration::from_secs(2);
        let options = ConnectOptions::new().with_tls(tls).with_connect_timeout(limit).with_timeout(limit);
        Ok(Self { ctx: ctx.clone(), cluster: cluster.into(), options })
    }

    /// Gives a new member something to catch up with.
    pub async fn fill(&self) -> Result<()> {
        let mut leader = self.victim().await?.leader;
        for key in 0..KEYS {
            leader.put(key.to_string(), VALUE, None).await?;
        }
        Ok(())
    }

    /// The oldest follower of three working voters. The loss of a leader would add an election of random length, and
    /// the operator backs off when the successor of its last heal fails in the same way.
    pub async fn victim(&self) -> Result<Victim> {
        eventually(&format!("three working voters in {}", self.cluster), || async {
            let mut pods = self.ctx.list::<Pod>("").await?;
            let serial = |pod: &Pod| names::serial(&self.cluster, &pod.name_any());
            pods.retain(|pod| serial(pod).is_some());
            pods.sort_by_key(serial);
            ensure!(pods.len() == 3, "there are {} Pods", pods.len());
            let (mut leader, mut follower) = (None, None);
            for pod in pods {
                let (id, mut client) = self.read_at(&pod).await?;
                if client.status().await?.leader() == id {
                    leader = Some(client);
                } else {
                    follower.get_or_insert((id, pod));
                }
            }
            let (leader, (id, pod)) = leader.zip(follower).context("there is no leader")?;
            Ok(Victim { name: pod.name_any(), id, pod, leader })
        })
        .await
    }

    /// Waits until the member passes etcd's own check of health, a linearizable read, and returns its Pod.
    pub async fn healthy(&self, name: &str) -> Result<Pod> {
        let has_address = |pod: Option<&Pod>| pod.and_then(address).is_some();
        let pod = await_condition(self.ctx.api::<Pod>(), name, has_address).await?.context("the Pod is gone")?;
        let ip = address(&pod).context("the Pod has no address")?.parse()?;
        etcd::until_in_step(SocketAddr::new(ip, names::METRICS_PORT)).await;
        Ok(pod)
    }

    /// Waits until the member with that ID serves a client's linearizable read, as only a voter does.
    pub async fn serves(&self, pod: &Pod, id: u64) -> Result<()> {
        tightly(&format!("{} to serve a read", pod.name_any()), || async {
            let (answered, _) = self.read_at(pod).await?;
            ensure!(answered == id, "member {answered:x} has its address");
            Ok(())
        })
        .await
    }

    async fn read_at(&self, pod: &Pod) -> Result<(u64, Client)> {
        let ip = address(pod).with_context(|| format!("{} has no address", pod.name_any()))?;
        let url = format!("https://{}", SocketAddr::new(ip.parse()?, names::CLIENT_PORT));
        let mut client = Client::connect([url], Some(self.options.clone())).await?;
        let reply = client.get("probe", None).await?;
        Ok((reply.header().context("no header")?.member_id(), client))
    }
}

fn address(pod: &Pod) -> Option<&str> {
    pod.status.as_ref()?.pod_ip.as_deref()
}

/// Like [`eventually`], but quick enough to time things with.
pub async fn tightly<T, F: Future<Output = Result<T>>>(what: &str, mut attempt: impl FnMut() -> F) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt().await {
            Err(_) if start.elapsed() < PATIENCE => sleep(POLL).await,
            outcome => return outcome.with_context(|| format!("waiting for {what}")),
        }
    }
}
