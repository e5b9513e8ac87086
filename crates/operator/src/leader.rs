//! Leader election on a Lease. It keeps operators from doing the same work twice; safety does not rest on it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use api::names;
use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client, api::PostParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::warn;

/// The Lease of the operator that has no class.
pub const NAME: &str = names::MANAGER;
const LEASE_SECONDS: u8 = 15;
/// The leader stands down well before anyone else may take over.
const RENEW_WITHIN: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// With the time that a leader takes to stop, this keeps a handover under two seconds.
const TRY_EVERY: Duration = Duration::from_millis(500);
const CALL_DEADLINE: Duration = Duration::from_secs(4);
/// A watch whose connection has died without a word is given up after this long.
const WATCH_HANGS_FOR: Duration = Duration::from_secs(300);

#[derive(PartialEq, Eq)]
pub enum Succession {
    Orderly,
    /// The last leader fell silent, or the API server did.
    AfterTrouble,
}

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease as our last write left it, so that a renewal needs no read.
    written: Option<Lease>,
    /// The Lease's version, and when we first saw it. Expiry is judged by our own clock, not the holder's.
    last_change: Option<(Option<String>, Instant)>,
    /// The Lease was still someone else's when we last read it.
    was_anothers: bool,
    reached_api: Arc<AtomicBool>,
}

impl Election {
    pub fn new(client: Client, namespace: Option<&str>, class: Option<&str>, reached_api: Arc<AtomicBool>) -> Self {
        let namespace = namespace.unwrap_or(client.default_namespace()).to_owned();
        // A Pod runs one operator at a time, so one that restarts may take its own lease back at once.
        let identity = std::env::var("POD_NAME").unwrap_or_else(|_| format!("{NAME}-{:08x}", fastrand::u32(..)));
        let (leases, name) = (Api::namespaced(client, &namespace), names::lease(class));
        Self { leases, name, identity, written: None, last_change: None, was_anothers: false, reached_api }
    }

    /// Returns once we lead.
    pub async fn win(&mut self) -> Succession {
        let (mut has_warned, mut failed_at) = (false, None::<Instant>);
        loop {
            match self.try_lead().await {
                Ok(true) if self.was_anothers || failed_at.is_some_and(|at| at.elapsed() < WATCH_HANGS_FOR) => {
                    return Succession::AfterTrouble;
                }
                Ok(true) => return Succession::Orderly,
                Ok(false) => has_warned = false,
                Err(error) => {
                    failed_at = Some(Instant::now());
                    if !std::mem::replace(&mut has_warned, true) {
                        warn!("cannot take part in the election: {error:#}");
                    }
                }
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
                (Instant::now(), self.renew().await)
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
            let mut lease = self.leases.get(&self.name).await?;
            if lease.spec.get_or_insert_default().holder_identity.take().as_ref() == Some(&self.identity) {
                self.leases.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            anyhow::Ok(())
        };
        if !matches!(timeout(CALL_DEADLINE, release).await, Ok(Ok(()))) {
            warn!("could not release the lease");
        }
    }

    /// The write is conditional on the Lease's version, so it fails if anyone else has written since.
    async fn renew(&mut self) -> Result<bool> {
        if let Some(mut lease) = self.written.take() {
            lease.spec.get_or_insert_default().renew_time = Some(MicroTime(Timestamp::now()));
            let params = PostParams::default();
            if let Ok(lease) = timeout(CALL_DEADLINE, self.leases.replace(&self.name, &params, &lease)).await? {
                self.written = Some(lease);
                return Ok(true);
            }
        }
        self.try_lead().await
    }

    async fn try_lead(&mut self) -> Result<bool> {
        let found = timeout(CALL_DEADLINE, self.leases.get_opt(&self.name)).await??;
        self.reached_api.store(true, Ordering::Relaxed);
        let exists = found.is_some();
        let mut lease = found.unwrap_or_default();
        let version = lease.metadata.resource_version.clone();
        let since = self.last_change.take().filter(|(seen, _)| *seen == version).map_or_else(Instant::now, |it| it.1);
        self.last_change = Some((version, since));

        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        let is_held = spec.holder_identity.as_ref().is_some_and(|it| !it.is_empty() && *it != self.identity);
        self.was_anothers = is_held;
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            if is_held && since.elapsed() < Duration::from_secs(LEASE_SECONDS.into()) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(LEASE_SECONDS.into());
        lease.metadata.name = Some(self.name.clone());
        let params = PostParams::default();
        let write = async {
            if exists {
                self.leases.replace(&self.name, &params, &lease).await
            } else {
                self.leases.create(&params, &lease).await
            }
        };
        self.written = Some(timeout(CALL_DEADLINE, write).await??);
        Ok(true)
    }
}
