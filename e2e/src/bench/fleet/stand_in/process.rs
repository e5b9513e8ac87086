//! One member of a stub cluster: its client port, which speaks gRPC over mutual TLS, and its metrics port.

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    future::ready,
    sync::{Arc, Weak},
};

use anyhow::{Context, Result};
use api::names;
use http_body_util::{BodyExt, Full};
use hyper::{
    HeaderMap, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::OnceCell,
    task::JoinSet,
    time::Instant,
};
use tokio_rustls::TlsAcceptor;

use super::{
    etcd::{Etcd, STATUS},
    kubelet::Seat,
};

/// A gRPC message follows a flag and its length.
const FRAME: usize = 5;
const ASKS_KEPT: usize = 64;

/// The clusters, by name. Each lasts as long as one of its members runs.
pub struct Stubs {
    version: String,
    all: Mutex<HashMap<String, Weak<Stub>>>,
}

pub struct Stub {
    pub etcd: Mutex<Etcd>,
    tls: OnceCell<TlsAcceptor>,
    /// For the latest connections that asked for a status: when each was made, and when it first asked.
    asks: Mutex<VecDeque<(Instant, Instant)>>,
}

/// Dropping it closes its ports and connections.
pub struct Process {
    member: Member,
    _ports: JoinSet<()>,
}

#[derive(Clone)]
struct Member {
    stub: Arc<Stub>,
    name: Arc<str>,
}

impl Stubs {
    pub fn new(version: String) -> Self {
        Self { version, all: Mutex::default() }
    }

    pub fn get(&self, cluster: &str) -> Option<Arc<Stub>> {
        self.all.lock().get(cluster)?.upgrade()
    }

    pub fn all(&self) -> Vec<Arc<Stub>> {
        self.all.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// Starts the etcd of a Pod that has its ticket.
    pub async fn start(&self, client: &Client, pod: &Pod, seat: &Seat) -> Result<Process> {
        let member = Member { stub: self.stub_of(pod, &seat.cluster)?, name: pod.name_any().into() };
        let secrets = Api::<Secret>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
        let tls = member.stub.tls.get_or_try_init(|| acceptor(secrets, names::server_secret(&seat.cluster))).await?;
        let clients = TcpListener::bind((seat.address, names::CLIENT_PORT)).await?;
        let metrics = TcpListener::bind((seat.address, names::METRICS_PORT)).await?;
        member.stub.etcd.lock().start(&member.name);

        let (mut ports, tls, first, second) = (JoinSet::new(), tls.clone(), member.clone(), member.clone());
        ports.spawn(accept(clients, move |socket| first.clone().serve_client(tls.clone(), socket)));
        ports.spawn(accept(metrics, move |socket| second.clone().serve_metrics(socket)));
        Ok(Process { member, _ports: ports })
    }

    /// A founder that the cluster of this name does not know founds a new one.
    fn stub_of(&self, pod: &Pod, cluster: &str) -> Result<Arc<Stub>> {
        let ticket = |key: &str| pod.annotations().get(key).map_or("", String::as_str);
        let mut all = self.all.lock();
        let known = all.get(cluster).and_then(Weak::upgrade);
        if ticket(names::TICKET_STATE_ANNOTATION) != "new" {
            return known.context("it has no cluster to join");
        }
        if let Some(stub) = known.filter(|stub| stub.etcd.lock().knows(&pod.name_any())) {
            return Ok(stub);
        }
        let stub = Arc::new(Stub::new(Etcd::found(&self.version, ticket(names::TICKET_LIST_ANNOTATION))));
        all.retain(|_, stub| stub.strong_count() > 0);
        all.insert(cluster.into(), Arc::downgrade(&stub));
        Ok(stub)
    }
}

impl Stub {
    fn new(etcd: Etcd) -> Self {
        Self { etcd: Mutex::new(etcd), tls: OnceCell::new(), asks: Mutex::default() }
    }

    /// When it first gave a status on a connection that was made after that time.
    pub fn first_asked_since(&self, since: Instant) -> Option<Instant> {
        self.asks.lock().iter().find(|(connected, _)| *connected > since).map(|(_, asked)| *asked)
    }

    fn note_ask(&self, connected: Instant) {
        let mut asks = self.asks.lock();
        if asks.iter().all(|(known, _)| *known != connected) {
            asks.push_back((connected, Instant::now()));
        }
        if asks.len() > ASKS_KEPT {
            asks.pop_front();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.member.stub.etcd.lock().stop(&self.member.name);
    }
}

/// As etcd does, it demands a certificate from the cluster's CA.
async fn acceptor(secrets: Api<Secret>, name: String) -> Result<TlsAcceptor> {
    let data = secrets.get(&name).await?.data.unwrap_or_default();
    let pem = |key: &str| data.get(key).map(|it| &it.0).with_context(|| format!("Secret {name} has no {key}"));
    #[expect(deprecated, reason = "kube and tonic are built on ring")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem("ca.crt")?).flatten());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
    let chain = CertificateDer::pem_slice_iter(pem("tls.crt")?).flatten().collect();
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(pem("tls.key")?)?)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(config).into())
}

async fn accept<F: Future<Output = ()> + Send + 'static>(listener: TcpListener, serve: impl Fn(TcpStream) -> F) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                socket.set_nodelay(true).ok();
                connections.spawn(serve(socket));
            }
            Err(error) => return eprintln!("a stub's port has closed: {error}"),
        }
        while connections.try_join_next().is_some() {}
    }
}

// A connection that fails is the caller's to report.
impl Member {
    async fn serve_client(self, tls: TlsAcceptor, socket: TcpStream) {
        if let Ok(stream) = tls.accept(socket).await {
            self.serve_calls(stream).await;
        }
    }

    async fn serve_calls(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let connected = Instant::now();
        let call = service_fn(move |request: Request<Incoming>| {
            let member = self.clone();
            async move {
                let (head, body) = request.into_parts();
                let (message, trailers) = member.call(head.uri.path(), &body.collect().await?.to_bytes(), connected);
                let mut response = Response::new(Full::new(message).with_trailers(ready(Some(Ok(trailers)))));
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
                Ok::<_, hyper::Error>(response)
            }
        });
        http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), call).await.ok();
    }

    fn call(&self, path: &str, request: &[u8], connected: Instant) -> (Bytes, HeaderMap) {
        if path == STATUS {
            self.stub.note_ask(connected);
        }
        let mut trailers = HeaderMap::new();
        let answer = self.stub.etcd.lock().answer(&self.name, path, request.get(FRAME..).unwrap_or_default());
        match answer {
            Ok(reply) => {
                trailers.insert("grpc-status", HeaderValue::from_static("0"));
                ([&[0][..], &(reply.len() as u32).to_be_bytes(), &reply].concat().into(), trailers)
            }
            Err(refusal) => {
                trailers.insert("grpc-status", HeaderValue::from_static("9"));
                trailers.insert("grpc-message", HeaderValue::from_static(refusal));
                (Bytes::new(), trailers)
            }
        }
    }

    async fn serve_metrics(self, socket: TcpStream) {
        let page = service_fn(move |request: Request<Incoming>| {
            let etcd = self.stub.etcd.lock();
            let (status, text) = match request.uri().path() {
                "/metrics" => (StatusCode::OK, etcd.metrics(&self.name)),
                path if !path.starts_with("/readyz") => (StatusCode::NOT_FOUND, String::new()),
                _ if etcd.leader().is_some() => (StatusCode::OK, "ok".into()),
                _ => (StatusCode::SERVICE_UNAVAILABLE, String::new()),
            };
            let mut response = Response::new(text);
            *response.status_mut() = status;
            ready(Ok::<_, Infallible>(response))
        });
        http1::Builder::new().serve_connection(TokioIo::new(socket), page).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use ::etcd::Connection;

    use super::*;

    const URLS: &str = "a-0=https://a-0.a:2380,a-1=https://a-1.a:2380,a-2=https://a-2.a:2380";

    async fn start(stub: &Arc<Stub>, name: &str) -> Connection {
        let (listener, member) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Member { stub: stub.clone(), name: name.into() });
        let address = listener.local_addr().unwrap();
        stub.etcd.lock().start(name);
        tokio::spawn(accept(listener, move |socket| member.clone().serve_calls(socket)));
        Connection::open(address, None).await.unwrap()
    }

    #[tokio::test]
    async fn the_operators_own_client_can_form_and_heal_a_stub() {
        let (stub, before) = (Arc::new(Stub::new(Etcd::found("3.6.14", URLS))), Instant::now());
        let first = start(&stub, "a-0").await;
        assert_eq!(first.status().await.unwrap().leader, None);
        assert!(first.members().await.is_err(), "one of three has no quorum");
        assert!(stub.first_asked_since(before).is_some() && stub.first_asked_since(Instant::now()).is_none());

        let second = start(&stub, "a-1").await;
        let (status, listed) = (second.status().await.unwrap(), second.members().await.unwrap());
        assert_eq!((status.member_id, status.leader), (listed[1].id, Some(listed[0].id)));
        assert_eq!((status.version.as_str(), status.storage_minor), ("3.6.14", Some(6)));
        assert_eq!(Vec::from_iter(listed.iter().map(|it| it.started)), [true, true, false]);
        assert!(first.hash_at(status.revision).await.unwrap().is_some());

        first.remove(listed[2].id).await.unwrap();
        assert!(::etcd::is_not_yet(&first.remove(listed[2].id).await.unwrap_err()));
        first.add_learner("https://a-3.a:2380").await.unwrap();
        let learner = first.members().await.unwrap().pop().unwrap();
        assert!(::etcd::is_not_yet(&first.promote(learner.id).await.unwrap_err()));
        assert!(start(&stub, "a-3").await.status().await.unwrap().learner);
        first.promote(learner.id).await.unwrap();
        assert_eq!(Vec::from_iter(stub.etcd.lock().heals.iter().map(|heal| heal.voters)), [3]);
    }
}
