//! A fresh look at a cluster: its objects, what each member answers, and whether the operator runs.

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use anyhow::Result;
use api::{Reason, names};
use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Pod};
use kube::{Api, ResourceExt};
use operator::survey::{self, Detour, Inventory, Survey};
use plan::{Hold, Member, Observation};
use serde::Serialize;

use crate::{
    session::{Session, call},
    tunnel::Tunnel,
};

/// The operator renews its Lease every two seconds.
const RENEWED_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Operator {
    Running,
    Down,
    /// Its Lease is not found, or may not be read.
    Unknown,
}

pub struct Look {
    pub survey: Survey,
    pub seen: Observation,
    pub operator: Operator,
    /// What keeps the operator from looking at the cluster at all.
    pub problem: Option<Hold>,
    /// By member.
    pub tunnels: BTreeMap<String, Tunnel>,
    /// The members that run, as far as Kubernetes knows, and that there is no way to.
    unreached: Vec<String>,
    /// What could not be seen, and why.
    pub warnings: Vec<String>,
}

impl Look {
    pub async fn take(session: &Session, cluster: &str) -> Result<Self> {
        let inventory = Inventory::read(&session.client, &session.namespace, cluster).await?;
        let lease = names::lease(inventory.objects.cluster.class());
        let (mut look, operator) =
            tokio::try_join!(Self::at_etcd(session, inventory), async { Ok(operator(session, &lease).await) })?;
        match operator {
            Ok(operator) => look.operator = operator,
            Err(error) => look.warnings.push(format!("cannot tell whether the operator runs: {error:#}")),
        }
        Ok(look)
    }

    async fn at_etcd(session: &Session, inventory: Inventory) -> Result<Self> {
        let mut warnings = Vec::from_iter(inventory.unread.iter().map(|(_, error)| format!("{error:#}")));
        let (pods, problem) = (&session.api::<Pod>(), inventory.problem.clone());
        let running = inventory.objects.pods.iter().filter_map(|pod| Some((pod.name_any(), address(pod)?)));
        let opening = running.map(|(name, address)| async move { (Tunnel::open(pods, &name).await, name, address) });
        let (mut tunnels, mut detour, mut unreached) = (BTreeMap::new(), Detour::new(), Vec::new());
        for (tunnel, name, address) in join_all(opening).await {
            match tunnel {
                Ok(tunnel) => {
                    detour.insert(address, tunnel.ports);
                    tunnels.insert(name, tunnel);
                }
                Err(error) => {
                    warnings.push(format!("cannot forward a port to {name}: {error:#}"));
                    unreached.push(name);
                }
            }
        }
        let mut survey = inventory.probe(detour).await;
        let mut seen = survey.observe()?;
        // From afar, the handshakes can use up the first probe's deadline.
        if seen.members.iter().any(|it| it.answer.is_some() && !seen.is_healthy(it) && !seen.is_down(it)) {
            survey.probe_again().await;
            seen = survey.observe()?;
        }
        for member in seen.members.iter().filter(|member| is_silent_to_us(&seen, member)) {
            warnings.push(format!("{} is ready, but gave no answer through the API server", member.name));
        }
        warnings.sort();
        Ok(Self { survey, seen, operator: Operator::Unknown, problem, tunnels, unreached, warnings })
    }

    /// Whether what we saw of etcd is the truth about it, and not about our way to it.
    pub fn is_live(&self) -> bool {
        let unseen = self.seen.members.iter().filter(|member| !self.sees(member));
        let is_hidden = unseen.clone().any(|member| !self.seen.is_down(member));
        !is_hidden && (self.unreached.is_empty() || !self.tunnels.is_empty())
    }

    pub fn sees(&self, member: &Member) -> bool {
        !self.unreached.contains(&member.name) && !is_silent_to_us(&self.seen, member)
    }
}

fn is_silent_to_us(seen: &Observation, member: &Member) -> bool {
    let looks_well = member.live_pod().is_some_and(|pod| pod.probe_passes()) && !member.node_is_lost();
    let is_unexplained = seen.fault(member).is_none_or(|fault| fault.reason == Reason::EtcdUnreachable);
    looks_well && member.answer.is_some() && member.status().is_none() && is_unexplained
}

/// The Pod's address, if etcd runs in it.
fn address(pod: &Pod) -> Option<IpAddr> {
    survey::etcd_status(pod)?.state.as_ref()?.running.as_ref()?;
    pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok().filter(|_| pod.metadata.deletion_timestamp.is_none())
}

/// This machine's clock may be wrong, so a Lease that looks old is watched for a renewal.
async fn operator(session: &Session, name: &str) -> Result<Operator> {
    let (leases, began) = (Api::<Lease>::default_namespaced(session.client.clone()), std::time::Instant::now());
    let what = format!("reading its Lease in namespace {} (see --operator-namespace)", session.operator_namespace());
    let mut first = None;
    loop {
        let lease = call(&what, leases.get(name)).await?.spec.unwrap_or_default();
        let is_held = lease.holder_identity.is_some_and(|holder| !holder.is_empty());
        let renewed = lease.renew_time.map(|time| time.0);
        let is_recent = renewed.is_some_and(|at| Timestamp::now().duration_since(at).unsigned_abs() < RENEWED_WITHIN);
        if is_held && (is_recent || *first.get_or_insert(renewed) != renewed) {
            return Ok(Operator::Running);
        }
        if began.elapsed() > RENEWED_WITHIN {
            return Ok(Operator::Down);
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
