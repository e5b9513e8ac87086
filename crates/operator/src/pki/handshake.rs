//! TLS handshakes with etcd's ports, made only to see how they go.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{PrivateKeyDer, ServerName, pem::PemObject},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::read;

/// In TLS 1.3 a server refuses a certificate only after the caller's part of the handshake has ended.
const REFUSAL_COMES_WITHIN: Duration = Duration::from_secs(1);

pub struct Caller(TlsConnector);

impl Caller {
    /// All in PEM: the CAs to trust, and the certificate to show with its key.
    pub fn new(trust: &str, pair: Option<(&str, &str)>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(read::chain(trust).into_iter().flatten());
        let config = ClientConfig::builder_with_provider(Arc::new(read::provider()))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let config = match pair {
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok();
                let (chain, key) = read::chain(certificate).zip(key).context("reading the caller's certificate")?;
                config.with_client_auth_cert(chain, key)?
            }
            None => config.with_no_client_auth(),
        };
        Ok(Self(TlsConnector::from(Arc::new(config))))
    }

    async fn connect(&self, address: SocketAddr, name: &str) -> Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(name.to_owned())?;
        Ok(self.0.connect(name, TcpStream::connect(address).await?).await?)
    }

    /// The ID of the certificate that the port presents. The handshake is completed, or etcd would log a warning.
    pub(super) async fn presented(&self, address: SocketAddr, name: &str) -> Result<String> {
        let mut stream = self.connect(address, name).await?;
        let id = stream.get_ref().1.peer_certificates().map(read::id).context("it presented no certificate");
        let _ = stream.shutdown().await;
        id
    }

    /// Fails unless each side takes the other's certificate. A peer port that then hangs up without an alert has only
    /// found that the caller's address is not that of a member.
    pub async fn is_let_in(&self, address: SocketAddr, name: &str) -> Result<()> {
        let mut stream = timeout(etcd::ASK_DEADLINE, self.connect(address, name)).await??;
        if let Ok(Err(error)) = timeout(REFUSAL_COMES_WITHIN, stream.read_u8()).await
            && tls_error(&error).is_some()
        {
            return Err(error.into());
        }
        let _ = stream.shutdown().await;
        Ok(())
    }
}

fn tls_error(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

/// Which side refused the other, if that is why a handshake failed.
pub fn mistrust(error: &anyhow::Error) -> Option<String> {
    match tls_error(error.downcast_ref()?)? {
        rustls::Error::AlertReceived(alert) => Some(format!("our members' certificate is refused ({alert:?})")),
        error @ rustls::Error::InvalidCertificate(_) => {
            Some(format!("our members would refuse the certificate ({error})"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use plan::tls::{Identity, Life, Role};
    use rustls::{ServerConfig, server::WebPkiClientVerifier};
    use tokio::net::TcpListener;
    use tokio_rustls::TlsAcceptor;

    use super::*;
    use crate::pki::certificates::{Pair, issue, new_authority};

    const HOST: &str = "old-0.old-peers.shop.svc";

    fn life() -> Life {
        Life::starting(Timestamp::now(), Duration::from_secs(3600))
    }

    fn peer(ca: &Pair, cluster: &str) -> Pair {
        let (namespace, domain) = ("shop".into(), "cluster.local".into());
        let identity = Identity { cluster: cluster.into(), namespace, domain, extra_names: Vec::new() };
        issue(ca, &identity.subject(Role::Peer), life()).unwrap()
    }

    /// Hangs up on a caller that it has let in, as etcd does when the address is not a member's.
    async fn peer_port(ca: &Pair) -> SocketAddr {
        let (own, mut roots, provider) = (peer(ca, "old"), RootCertStore::empty(), Arc::new(read::provider()));
        roots.add_parsable_certificates(read::chain(&ca.certificate).unwrap());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let key = PrivateKeyDer::from_pem_slice(own.key.as_bytes()).unwrap();
        let config =
            config.with_client_cert_verifier(verifier).with_single_cert(read::chain(&own.certificate).unwrap(), key);
        let (acceptor, listener) =
            (TlsAcceptor::from(Arc::new(config.unwrap())), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let address = listener.local_addr().unwrap();
        tokio::spawn(async move {
            loop {
                drop(acceptor.accept(listener.accept().await.unwrap().0).await);
            }
        });
        address
    }

    #[tokio::test]
    async fn a_handshake_tells_which_side_refuses_the_other() {
        let [theirs, other] = ["theirs", "other"].map(|name| new_authority(name, life(), None).unwrap().0);
        let address = peer_port(&theirs).await;
        for (trusted, signer, host, expected) in [
            (&theirs, &theirs, HOST, None),
            (&theirs, &other, HOST, Some("our members' certificate is refused")),
            (&other, &theirs, HOST, Some("our members would refuse the certificate")),
            (&theirs, &theirs, "old.shop.svc", Some("our members would refuse the certificate")),
        ] {
            let own = peer(signer, "demo");
            let caller = Caller::new(&trusted.certificate, Some((own.certificate.as_str(), own.key.as_str()))).unwrap();
            let why = caller.is_let_in(address, host).await.err().map(|error| mistrust(&error).unwrap());
            assert_eq!(why.as_ref().and_then(|why| why.split(" (").next()), expected);
        }
    }
}
