//! `/healthz` answers while the process runs, and `/readyz` once it has reached the API server, leader or not.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hyper::{Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, time::timeout};
use tracing::warn;

const PORT: u16 = 8081;

pub async fn serve(address: Option<SocketAddr>, ready: Arc<AtomicBool>) {
    // The IPv6 wildcard takes IPv4 too, where the host has IPv6 at all.
    let addresses =
        address.map_or(vec![(Ipv6Addr::UNSPECIFIED, PORT).into(), (Ipv4Addr::UNSPECIFIED, PORT).into()], |it| vec![it]);
    let listener = match TcpListener::bind(addresses.as_slice()).await {
        Ok(listener) => listener,
        Err(error) => return warn!("serving no health endpoints; choose another --health-address: {error}"),
    };
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let ready = ready.load(Ordering::Relaxed);
        let answer = service_fn(move |request: Request<Incoming>| async move {
            let (status, body) = match request.uri().path() {
                "/readyz" if !ready => (StatusCode::SERVICE_UNAVAILABLE, "the API server has not been reached\n"),
                "/healthz" | "/readyz" => (StatusCode::OK, "ok\n"),
                _ => (StatusCode::NOT_FOUND, "not found\n"),
            };
            let mut response = Response::new(body.to_owned());
            *response.status_mut() = status;
            Ok::<_, Infallible>(response)
        });
        let exchange = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), answer);
        tokio::spawn(timeout(Duration::from_secs(10), exchange));
    }
}
