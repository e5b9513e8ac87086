//! Talks to the members of one side, in the same way whether the operator made them or the script did.

use std::{
    cell::Cell,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use api::names;
use etcd_client::{Certificate, Client, ConnectOptions, Identity, TlsOptions};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{ResourceExt, runtime::wait::await_condition};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::harness::{Ctx, eventually};

const KEYS: usize = 100;
const VALUE: [u8; 1024] = [b'x'; 1024];
const POLL: Duration = Duration::from_millis(20);
pub const PATIENCE: Duration = Duration::from_secs(120);
/// etcd refuses membership changes until its members have been connected for five seconds.
const SETTLE: Duration = Duration::from_secs(7);

pub struct Probe {
    pub ctx: Ctx,
    cluster: String,
    options: ConnectOptions,
    changed_at: Cell<Instant>,
}

pub struct Voter {
    pub name: String,
    pub id: u64,
    pub pod: Pod,
    pub client: Client,
}

/// What is known before a clock starts.
pub struct Roles {
    pub leader: Client,
    /// Oldest first.
    pub followers: Vec<Voter>,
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
        Ok(Self { ctx: ctx.clone(), cluster: cluster.into(), options, changed_at: Cell::new(Instant::now()) })
    }

    /// Gives a new member something to catch up with.
    pub async fn fill(&self) -> Result<()> {
        let mut leader = self.roles(3).await?.leader;
        for key in 0..KEYS {
            leader.put(key.to_string(), VALUE, None).await?;
        }
        self.has_changed();
        Ok(())
    }

    /// Notes that the membership has just changed.
    pub fn has_changed(&self) {
        self.changed_at.set(Instant::now());
    }

    /// Waits until etcd will take the next change of membership at once.
    pub async fn settled(&self, voters: usize) -> Result<Roles> {
        sleep_until(self.changed_at.get() + SETTLE).await;
        self.roles(voters).await
    }

    /// Waits until there are so many Pods, all working voters.
    pub async fn roles(&self, voters: usize) -> Result<Roles> {
        eventually(&format!("{voters} working voters in {}", self.cluster), || async {
            let mut pods = self.ctx.list::<Pod>("").await?;
            let serial = |pod: &Pod| names::serial(&self.cluster, &pod.name_any());
            pods.retain(|pod| serial(pod).is_some());
            pods.sort_by_key(serial);
            ensure!(pods.len() == voters, "there are {} Pods", pods.len());
            let (mut leader, mut followers) = (None, Vec::new());
            for pod in pods {
                let (id, mut client) = self.read_at(&pod).await?;
                if client.status().await?.leader() == id {
                    leader = Some(client);
                } else {
                    followers.push(Voter { name: pod.name_any(), id, pod, client });
                }
            }
            ensure!(followers.len() == voters - 1, "{} of them follow", followers.len());
            Ok(Roles { leader: leader.context("there is no leader")?, followers })
        })
        .await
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

    pub async fn connect(&self, address: IpAddr) -> Result<Client> {
        let url = format!("https://{}", SocketAddr::new(address, names::CLIENT_PORT));
        Ok(Client::connect([url], Some(self.options.clone())).await?)
    }

    async fn read_at(&self, pod: &Pod) -> Result<(u64, Client)> {
        let mut client = self.connect(address(pod)?).await?;
        let reply = client.get("probe", None).await?;
        Ok((reply.header().context("no header")?.member_id(), client))
    }
}

/// Waits until the member passes etcd's own check of health, a linearizable read, and returns its Pod.
pub async fn healthy(ctx: &Ctx, name: &str) -> Result<Pod> {
    let wait = async {
        let has_address = |pod: Option<&Pod>| pod.is_some_and(|pod| address(pod).is_ok());
        let pod = await_condition(ctx.api::<Pod>(), name, has_address).await?.context("the Pod is gone")?;
        etcd::until_in_step(SocketAddr::new(address(&pod)?, names::METRICS_PORT)).await;
        anyhow::Ok(pod)
    };
    timeout(PATIENCE, wait).await.with_context(|| format!("waiting for {name} to be healthy"))?
}

pub fn address(pod: &Pod) -> Result<IpAddr> {
    let address = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok());
    address.with_context(|| format!("{} has no address", pod.name_any()))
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
