//! Leader election on a Lease. It keeps operators from doing the same work twice; safety does not rest on it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client, api::PostParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::warn;

pub const NAME: &str = "etcd-operator";
const LEASE_SECONDS: u8 = 15;
/// The leader stands down well before anyone else may take over.
const RENEW_WITHIN: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const TRY_EVERY: Duration = Duration::from_secs(1);
const CALL_DEADLINE: Duration = Duration::from_secs(4);

pub struct Election {
    leases: Api<Lease>,
    identity: String,
    /// The Lease's version, and when we first saw it. Expiry is judged by our own clock, not the holder's.
    last_change: Option<(Option<String>, Instant)>,
    reached_api: Arc<AtomicBool>,
}

impl Election {
    pub fn new(client: Client, namespace: Option<&str>, reached_api: Arc<AtomicBool>) -> Self {
        let namespace = namespace.unwrap_or(client.default_namespace()).to_owned();
        // A Pod runs one operator at a time, so one that restarts may take its own lease back at once.
        let identity = std::env::var("POD_NAME").unwrap_or_else(|_| format!("{NAME}-{:08x}", fastrand::u32(..)));
        Self { leases: Api::namespaced(client, &namespace), identity, last_change: None, reached_api }
    }

    /// Returns once we lead.
    pub async fn win(&mut self) {
        let mut has_warned = false;
        loop {
            match self.try_lead().await {
                Ok(true) => return,
                Ok(false) => has_warned = false,
                Err(error) if !has_warned => {
                    warn!("cannot take part in the election: {error:#}");
                    has_warned = true;
                }
                Err(_) => {}
            }
            sleep(TRY_EVERY).await;
        }
    }

    /// Returns once we no longer lead.
    pub async fn hold(&mut self) {
        let mut deadline = Instant::now() + RENEW_WITHIN;
        loop {
            let renewal = async {
                sleep(RENEW_EVERY).await;
                (Instant::now(), self.try_lead().await)
            };
            match timeout_at(deadline, renewal).await {
                Ok((began, Ok(true))) => deadline = began + RENEW_WITHIN,
                Ok((_, Err(_))) => {}
                Ok((_, Ok(false))) | Err(_) => return,
            }
        }
    }

    /// Lets a standby take over without waiting for the lease to run out.
    pub async fn resign(&self) {
        let release = async {
            let mut lease = self.leases.get(NAME).await?;
            if lease.spec.get_or_insert_default().holder_identity.take().as_ref() == Some(&self.identity) {
                self.leases.replace(NAME, &PostParams::default(), &lease).await?;
            }
            anyhow::Ok(())
        };
        if !matches!(timeout(CALL_DEADLINE, release).await, Ok(Ok(()))) {
            warn!("could not release the lease");
        }
    }

    async fn try_lead(&mut self) -> Result<bool> {
        let found = timeout(CALL_DEADLINE, self.leases.get_opt(NAME)).await??;
        self.reached_api.store(true, Ordering::Relaxed);
        let exists = found.is_some();
        let mut lease = found.unwrap_or_default();
        let version = lease.metadata.resource_version.clone();
        let since = self.last_change.take().filter(|(seen, _)| *seen == version).map_or_else(Instant::now, |it| it.1);
        self.last_change = Some((version, since));

        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            let is_held = spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
            if is_held && since.elapsed() < Duration::from_secs(LEASE_SECONDS.into()) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(LEASE_SECONDS.into());
        lease.metadata.name = Some(NAME.into());
        let params = PostParams::default();
        let write = async {
            if exists {
                self.leases.replace(NAME, &params, &lease).await
            } else {
                self.leases.create(&params, &lease).await
            }
        };
        timeout(CALL_DEADLINE, write).await??;
        Ok(true)
    }
}
