//! Wakes the kubelets when a Secret has changed, and sees by a handshake which certificate each member presents.

use std::{net::IpAddr, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use api::names;
use futures::future::join_all;
use jiff::Timestamp;
use plan::tls::{
    Port, Role, Seat,
    delivery::{self, Errand, Ids},
};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{PrivateKeyDer, ServerName, pem::PemObject},
};
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tokio_rustls::TlsConnector;
use tracing::debug;

use super::{read, writes::Writer};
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

/// The ID of the certificate that the port presents. The handshake is completed, or etcd would log a warning.
async fn presented(writer: &Writer<'_>, address: IpAddr, port: Port) -> Result<String> {
    let identity = &writer.situation.identity;
    let (number, name) = match port {
        Port::Peer => (names::PEER_PORT, identity.peer_name()),
        Port::Client => (names::CLIENT_PORT, names::service_host(&identity.cluster, &identity.namespace)),
    };
    let mut roots = RootCertStore::empty();
    let trust = writer.plan.published.get(&port).into_iter().flatten();
    roots.add_parsable_certificates(trust.filter_map(|ca| read::chain(&ca.0)).flatten());
    let config = ClientConfig::builder_with_provider(Arc::new(read::provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let config = match writer.shelf.contents.leaves.get(&port.caller()) {
        Some(pair) => {
            let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).ok();
            let (chain, key) = read::chain(&pair.certificate).zip(key).context("reading the caller's certificate")?;
            config.with_client_auth_cert(chain, key)?
        }
        None => config.with_no_client_auth(),
    };
    let handshake = async {
        let socket = TcpStream::connect((address, number)).await?;
        let mut stream = TlsConnector::from(Arc::new(config)).connect(ServerName::try_from(name)?, socket).await?;
        let id = stream.get_ref().1.peer_certificates().map(read::id).context("it presented no certificate");
        let _ = stream.shutdown().await;
        id
    };
    tokio::time::timeout(HANDSHAKE_DEADLINE, handshake).await?
}
