//! The plain HTTP port of one member. It answers where the client port does not: on a learner, and on a member that
//! started without quorum.

use std::{io::ErrorKind, net::SocketAddr, time::Duration};

use anyhow::Result;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{Request, StatusCode, body::Bytes, client::conn::http1, header::HOST};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::ASK_DEADLINE;

const KNOCK_EVERY: Duration = Duration::from_millis(20);
/// The cheapest request that etcd replies to.
const NO_SUCH_PAGE: &str = "/pulse";
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pulse {
    Silent,
    Closed,
    Alive(Vitals),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vitals {
    pub member_id: Option<u64>,
    pub has_leader: Option<bool>,
    pub applied: u64,
    pub defragmenting: bool,
    pub receiving_snapshot: bool,
}

async fn get(address: SocketAddr, path: &str) -> Result<(StatusCode, Bytes)> {
    get_within(address, path, ASK_DEADLINE).await
}

async fn get_within(address: SocketAddr, path: &str, deadline: Duration) -> Result<(StatusCode, Bytes)> {
    let exchange = async {
        let (mut sender, connection) = http1::handshake(TokioIo::new(TcpStream::connect(address).await?)).await?;
        let request = Request::get(path).header(HOST, address.to_string()).body(Empty::<Bytes>::new())?;
        let reply = async move {
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, MOST_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?;
            Ok((head.status, body.to_bytes()))
        };
        // The connection ends once the sender has been dropped.
        tokio::join!(reply, connection).0
    };
    timeout(deadline, exchange).await?
}

/// All of the member's metrics, in Prometheus' text format.
pub async fn metrics(address: SocketAddr, deadline: Duration) -> Result<String> {
    Ok(String::from_utf8_lossy(&get_within(address, "/metrics", deadline).await?.1).into_owned())
}

/// Whether the member serves a linearizable read. A learner refuses one on its client port, and allows it here.
pub async fn reads_linearizably(address: SocketAddr) -> bool {
    get(address, "/readyz/linearizable_read").await.is_ok_and(|(status, _)| status.is_success())
}

/// Returns once the port accepts a connection. Knocking costs far less than asking.
pub async fn until_open(address: SocketAddr) {
    while TcpStream::connect(address).await.is_err() {
        sleep(KNOCK_EVERY).await;
    }
}

/// Returns once the member serves a linearizable read.
pub async fn until_in_step(address: SocketAddr) {
    while !reads_linearizably(address).await {
        sleep(KNOCK_EVERY).await;
    }
}

/// Whether the process replies at all, which a frozen one does not.
pub async fn replies_within(address: SocketAddr, deadline: Duration) -> bool {
    get_within(address, NO_SUCH_PAGE, deadline).await.is_ok()
}

pub async fn pulse(address: SocketAddr) -> Pulse {
    // etcd gathers its metrics even for a caller that has given up, which could take all the CPU that a starved member has.
    match get(address, NO_SUCH_PAGE).await {
        Ok(_) => match get(address, "/metrics").await {
            Ok((_, metrics)) => Pulse::Alive(read_vitals(&String::from_utf8_lossy(&metrics))),
            Err(_) => Pulse::Alive(Vitals::default()),
        },
        Err(error) => match error.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
            Some(ErrorKind::ConnectionRefused) => Pulse::Closed,
            _ => Pulse::Silent,
        },
    }
}

fn read_vitals(metrics: &str) -> Vitals {
    let mut vitals = Vitals::default();
    for line in metrics.lines().filter(|line| line.starts_with("etcd_")) {
        let Some((series, Ok(value))) = line.rsplit_once(' ').map(|(series, value)| (series, value.parse::<f64>()))
        else {
            continue;
        };
        let (name, labels) = series.split_once('{').unwrap_or((series, ""));
        match name {
            "etcd_server_id" => {
                vitals.member_id = labels.split('"').nth(1).and_then(|id| u64::from_str_radix(id, 16).ok())
            }
            "etcd_server_has_leader" => vitals.has_leader = Some(value > 0.0),
            "etcd_server_proposals_applied_total" => vitals.applied = value as u64,
            "etcd_disk_defrag_inflight" => vitals.defragmenting = value > 0.0,
            "etcd_network_snapshot_receive_inflights_total" | "etcd_server_snapshot_apply_in_progress_total" => {
                vitals.receiving_snapshot |= value > 0.0;
            }
            _ => {}
        }
    }
    vitals
}

#[cfg(test)]
mod tests {
    use super::*;

    const METRICS: &str = "# HELP etcd_server_has_leader Whether or not a leader exists.\n\
        etcd_disk_defrag_inflight 1\n\
        etcd_network_snapshot_receive_inflights_total{From=\"a1\"} 1\n\
        etcd_network_snapshot_receive_inflights_total{From=\"b2\"} 0\n\
        etcd_server_has_leader 0\n\
        etcd_server_id{server_id=\"8e9e05c52164694d\"} 1\n\
        etcd_server_proposals_applied_total 1.234567e+06\n";

    fn expected() -> Vitals {
        Vitals {
            member_id: Some(0x8e9e_05c5_2164_694d),
            has_leader: Some(false),
            applied: 1_234_567,
            defragmenting: true,
            receiving_snapshot: true,
        }
    }

    #[test]
    fn vitals_are_read_from_the_metrics() {
        assert_eq!(read_vitals(METRICS), expected());
        assert_eq!(read_vitals("404 page not found"), Vitals::default());
    }

    #[test]
    fn order_does_not_matter_and_a_cut_reply_gives_no_wrong_id() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut lines: Vec<_> = METRICS.lines().collect();
            rng.shuffle(&mut lines);
            let text = lines.join("\n");
            assert_eq!(read_vitals(&text), expected());
            let id = read_vitals(&text[..rng.usize(..text.len())]).member_id;
            assert!(id.is_none() || id == expected().member_id);
        }
    }
}
