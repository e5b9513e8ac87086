//! `/healthz` answers while the process runs, and `/readyz` once it has reached the API server, leader or not.
//! `/metrics` is served beside them.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use hyper::{
    Request, Response, StatusCode,
    body::Incoming,
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, time::timeout};
use tracing::warn;

use crate::metrics::{self, Metrics};

const PORT: u16 = 8081;

pub async fn serve(address: Option<SocketAddr>, ready: Arc<AtomicBool>, metrics: Arc<Metrics>) {
    // The IPv6 wildcard takes IPv4 too, where the host has IPv6 at all.
    let addresses =
        address.map_or(vec![(Ipv6Addr::UNSPECIFIED, PORT).into(), (Ipv4Addr::UNSPECIFIED, PORT).into()], |it| vec![it]);
    let listener = match TcpListener::bind(addresses.as_slice()).await {
        Ok(listener) => listener,
        Err(error) => return warn!("serving no health endpoints or metrics; choose another --health-address: {error}"),
    };
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (ready, metrics) = (ready.load(Ordering::Relaxed), metrics.clone());
        let answer = service_fn(move |request: Request<Incoming>| {
            std::future::ready(Ok::<_, Infallible>(respond(request.uri().path(), ready, &metrics)))
        });
        let exchange = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), answer);
        tokio::spawn(timeout(Duration::from_secs(10), exchange));
    }
}

fn respond(path: &str, ready: bool, metrics: &Metrics) -> Response<String> {
    let plain = |status: StatusCode, body: &str| {
        let mut response = Response::new(body.to_owned());
        *response.status_mut() = status;
        response
    };
    match path {
        "/readyz" if !ready => plain(StatusCode::SERVICE_UNAVAILABLE, "the API server has not been reached\n"),
        "/healthz" | "/readyz" => plain(StatusCode::OK, "ok\n"),
        "/metrics" => {
            let Ok(text) = metrics.text() else {
                return plain(StatusCode::INTERNAL_SERVER_ERROR, "the metrics could not be written\n");
            };
            let mut response = Response::new(text);
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(metrics::CONTENT_TYPE));
            response
        }
        _ => plain(StatusCode::NOT_FOUND, "not found\n"),
    }
}
