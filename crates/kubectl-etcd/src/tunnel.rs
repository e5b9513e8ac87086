//! Local ports that lead to a member's, by way of the API server.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use api::names::{CLIENT_PORT, METRICS_PORT};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::Portforwarder};
use operator::survey::{Ports, plainly};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
    time::timeout,
};

/// The API server waits far longer for a kubelet that is gone.
const OPEN_DEADLINE: Duration = Duration::from_secs(6);

/// Dropping it closes the ports.
pub struct Tunnel {
    pub ports: Ports,
    _serving: JoinSet<()>,
    _refusing: Vec<TcpSocket>,
}

impl Tunnel {
    pub async fn open(pods: &Api<Pod>, pod: &str) -> Result<Self> {
        let (is_closed, mut serving, mut refusing) = (is_closed(pods, pod).await?, JoinSet::new(), Vec::new());
        let mut local_end = |port| {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            let address = socket.local_addr()?;
            // A closed port tells a member that is loading from one that is frozen, so ours refuses connections too.
            if is_closed {
                refusing.push(socket);
            } else {
                serving.spawn(serve(socket.listen(16)?, pods.clone(), pod.into(), port));
            }
            anyhow::Ok(address)
        };
        let ports = Ports { client: local_end(CLIENT_PORT)?, metrics: local_end(METRICS_PORT)? };
        Ok(Self { ports, _serving: serving, _refusing: refusing })
    }
}

/// A local port that leads to one port of any Pod. Dropping it closes the port.
pub struct Forward {
    pub address: SocketAddr,
    _serving: JoinSet<()>,
}

impl Forward {
    pub async fn open(pods: Api<Pod>, pod: &str, port: u16) -> Result<Self> {
        // Later, a refusal by the API server would show only as a connection that has ended.
        forward(&pods, pod, port).await?.abort();
        let (listener, mut serving) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, JoinSet::new());
        let address = listener.local_addr()?;
        serving.spawn(serve(listener, pods, pod.into(), port));
        Ok(Self { address, _serving: serving })
    }
}

async fn forward(pods: &Api<Pod>, pod: &str, port: u16) -> Result<Portforwarder> {
    let opened = timeout(OPEN_DEADLINE, pods.portforward(pod, &[port])).await;
    opened.map_err(|_| anyhow!("its kubelet gave no answer in {OPEN_DEADLINE:?}"))?.map_err(plainly)
}

/// Whether nothing listens on the metrics port. An error means that there is no way to the Pod at all.
async fn is_closed(pods: &Api<Pod>, pod: &str) -> Result<bool> {
    let mut forwarder = forward(pods, pod, METRICS_PORT).await?;
    let both = forwarder.take_stream(METRICS_PORT).zip(forwarder.take_error(METRICS_PORT));
    let (mut stream, error) = both.context("the port was not forwarded")?;
    let reply = async {
        stream.write_all(b"GET /pulse HTTP/1.0\r\n\r\n").await?;
        stream.read_u8().await
    };
    let refusal = async {
        tokio::select! { Ok(_) = reply => None, error = error => error }
    };
    let refusal = timeout(etcd::ASK_DEADLINE, refusal).await.ok().flatten();
    forwarder.abort();
    Ok(refusal.is_some_and(|words| words.contains("connection refused")))
}

async fn serve(listener: TcpListener, pods: Api<Pod>, pod: String, port: u16) {
    let mut connections = JoinSet::new();
    while let Ok((local, _)) = listener.accept().await {
        // A failure shows to the caller as a connection that has ended.
        connections.spawn(carry(local, pods.clone(), pod.clone(), port));
    }
}

async fn carry(mut local: TcpStream, pods: Api<Pod>, pod: String, port: u16) -> Result<()> {
    local.set_nodelay(true)?;
    let mut forwarder = forward(&pods, &pod, port).await?;
    let mut remote = forwarder.take_stream(port).context("the port was not forwarded")?;
    let copied = copy_bidirectional(&mut local, &mut remote).await;
    forwarder.abort();
    Ok(copied.map(drop)?)
}
