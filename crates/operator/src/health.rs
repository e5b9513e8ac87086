//! `/healthz` answers while the process runs, and `/readyz` once it could lead at once, whether it does or not.
//! `/metrics` is served beside them.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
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
/// A watch that cannot list holds up a rollout, and keeps the metrics out of their Service, for no longer.
const LIST_WITHIN: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Progress {
    pub reached_api: Arc<AtomicBool>,
    /// Until then a rollout must not stop the leader, since nobody would act in its place.
    pub has_listed: Arc<AtomicBool>,
}

impl Progress {
    fn why_not_ready(&self, uptime: Duration) -> Option<&'static str> {
        if !self.reached_api.load(Ordering::Relaxed) {
            Some("the API server has not been reached\n")
        } else if !self.has_listed.load(Ordering::Relaxed) && uptime < LIST_WITHIN {
            Some("the clusters' objects are still being listed\n")
        } else {
            None
        }
    }
}

pub async fn serve(address: Option<SocketAddr>, progress: Progress, metrics: Arc<Metrics>) {
    let started = Instant::now();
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
        let (unready, metrics) = (progress.why_not_ready(started.elapsed()), metrics.clone());
        let answer = service_fn(move |request: Request<Incoming>| {
            std::future::ready(Ok::<_, Infallible>(respond(request.uri().path(), unready, &metrics)))
        });
        let exchange = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), answer);
        tokio::spawn(timeout(Duration::from_secs(10), exchange));
    }
}

fn respond(path: &str, unready: Option<&str>, metrics: &Metrics) -> Response<String> {
    let plain = |status: StatusCode, body: &str| {
        let mut response = Response::new(body.to_owned());
        *response.status_mut() = status;
        response
    };
    match path {
        "/readyz" if let Some(why) = unready => plain(StatusCode::SERVICE_UNAVAILABLE, why),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_is_ready_once_it_has_listed_or_has_had_its_time_to() {
        #[rustfmt::skip]
        let cases = [
            (false, false, LIST_WITHIN,    503),
            (true,  false, Duration::ZERO, 503),
            (true,  true,  Duration::ZERO, 200),
            (true,  false, LIST_WITHIN,    200),
        ];
        for case @ (reached_api, has_listed, uptime, expected) in cases {
            let progress =
                Progress { reached_api: Arc::new(reached_api.into()), has_listed: Arc::new(has_listed.into()) };
            let status = |path| respond(path, progress.why_not_ready(uptime), &Metrics::default()).status().as_u16();
            assert_eq!((status("/readyz"), status("/healthz")), (expected, 200), "{case:?}");
        }
    }
}
