//! Wakes the kubelets when a Secret has changed, and sees by a handshake which certificate each member presents.

use std::{net::IpAddr, time::Duration};

use anyhow::Result;
use api::names;
use futures::future::join_all;
use jiff::Timestamp;
use plan::tls::{
    Port, Role, Seat,
    delivery::{self, Errand, Ids},
};
use serde_json::json;
use tracing::debug;

use super::{Caller, read, writes::Writer};
use crate::{kubernetes::Unchanged, member::pod_tls};

const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(1);

/// Returns when to come back. A write to a Pod brings the next reconcile by itself.
pub async fn to_all(writer: &Writer<'_>) -> Option<Timestamp> {
    let now = writer.situation;
    // A Secret that is missing has nothing to deliver.
    let is_there = |role: &Role| !now.stock(role.port()).lost.contains(role);
    let held = Role::ALL.into_iter().filter(is_there).filter_map(|role| Some((role, now.held(role)?.id.clone())));
    let held: Ids = held.collect();
    join_all(now.seats.iter().map(|seat| to_one(writer, seat, &held))).await.into_iter().flatten().min()
}

async fn to_one(writer: &Writer<'_>, seat: &Seat, held: &Ids) -> Option<Timestamp> {
    let (sight, now) = (writer.sight, writer.situation.time);
    let (member, pod) = sight.seen.member(&seat.name).zip(sight.objects.pod(&seat.name))?;
    member.live_pod()?;
    let answers = member.answers() && !sight.seen.is_foreign(member);
    let receipt = pod_tls::receipt(pod);
    let receipt = match delivery::next(&receipt, seat.setup.as_ref()?, held, answers, now) {
        Errand::Rest => return None,
        Errand::WaitUntil(time) => return Some(time),
        Errand::Write(receipt) => receipt,
        Errand::Check(ports) => {
            let address = pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?;
            let seen = join_all(ports.into_iter().map(|port| async move {
                let id = presented(writer, address, port).await;
                Some((port.listener(), id.inspect_err(|error| debug!(seat.name, "{port} port: {error:#}")).ok()?))
            }));
            receipt.checked(seen.await.into_iter().flatten().collect(), now)
        }
    };
    let patch = json!({"metadata": {"annotations": pod_tls::receipt_annotation(&receipt)}});
    let written = writer.context.kubernetes.patch(pod, None, Unchanged::Identity, patch).await;
    written.inspect_err(|error| debug!(seat.name, "{error}")).err().and(now.checked_add(Duration::from_secs(2)).ok())
}

/// The ID of the certificate that the port presents.
async fn presented(writer: &Writer<'_>, address: IpAddr, port: Port) -> Result<String> {
    let identity = &writer.situation.identity;
    let (number, name) = match port {
        Port::Peer => (names::PEER_PORT, identity.peer_name()),
        Port::Client => (names::CLIENT_PORT, names::service_host(&identity.cluster, &identity.namespace)),
    };
    let trust = writer.plan.published.get(&port).map(read::bundle).unwrap_or_default();
    let pair = writer.shelf.contents.leaves.get(&port.caller()).map(|it| (it.certificate.as_str(), it.key.as_str()));
    tokio::time::timeout(HANDSHAKE_DEADLINE, Caller::new(&trust, pair)?.presented((address, number).into(), &name))
        .await?
}
