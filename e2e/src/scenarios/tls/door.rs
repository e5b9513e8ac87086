//! A port of etcd, as callers find it. Each call is a new handshake: an open connection outlives its certificates.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail, ensure};
use api::names::{self, CLIENT_PORT, PEER_PORT};
use k8s_openapi::api::core::v1::Service;

use super::credentials::Credentials;
use crate::{
    harness::{Cluster, Ctx, eventually, run},
    scenarios::support::pod_ip,
};

/// curl's codes for a server that was reached and would not talk: no HTTP, an HTTP error, or a connection that ended
/// in the handshake or after it. A port that is closed or silent, or a file that curl cannot read, is no refusal.
const REFUSALS: [u8; 6] = [1, 22, 35, 52, 55, 56];
/// curl's code for a server whose certificate it does not accept.
const DISTRUST: u8 = 60;

#[derive(Clone, Copy)]
pub enum Caller<'a> {
    Plaintext,
    /// TLS, with no certificate.
    Anonymous,
    Holding(&'a Credentials),
}

pub struct Door {
    ctx: Ctx,
    address: SocketAddr,
    /// The name that callers know it by.
    host: String,
    /// The Pod whose network the calls come from, if not the lab's own.
    origin: Option<String>,
}

impl Door {
    fn new(cluster: &Cluster, address: SocketAddr, host: String) -> Self {
        Self { ctx: cluster.ctx.clone(), address, host, origin: None }
    }

    pub async fn client(cluster: &Cluster, member: &str) -> Result<Self> {
        let host = names::service_host(&cluster.name, &cluster.ctx.namespace);
        Ok(Self::new(cluster, (pod_ip(cluster, member).await?, CLIENT_PORT).into(), host))
    }

    pub async fn peer(cluster: &Cluster, member: &str) -> Result<Self> {
        let host = names::member_host(&cluster.name, &cluster.ctx.namespace, member);
        Ok(Self::new(cluster, (pod_ip(cluster, member).await?, PEER_PORT).into(), host))
    }

    pub async fn service(cluster: &Cluster) -> Result<Self> {
        let spec = cluster.ctx.get::<Service>(&cluster.name).await?.spec;
        let ip = spec.and_then(|spec| spec.cluster_ip).context("the Service has no address")?.parse()?;
        let host = names::service_host(&cluster.name, &cluster.ctx.namespace);
        Ok(Self::new(cluster, SocketAddr::new(ip, CLIENT_PORT), host))
    }

    /// The same port under another name. The name is only checked against the certificate, never looked up or dialled.
    pub fn known_as(self, host: &str) -> Self {
        Self { host: host.into(), ..self }
    }

    /// For a port that checks the caller's address too.
    pub fn called_from(self, pod: &str) -> Self {
        Self { origin: Some(pod.into()), ..self }
    }

    async fn ask_version(&self, caller: Caller<'_>, more: &[&str]) -> Result<String> {
        let scheme = if matches!(caller, Caller::Plaintext) { "http" } else { "https" };
        let url = format!("{scheme}://{}:{}/version", self.host, self.address.port());
        let mut owned = vec![url, "--connect-to".into(), format!("::{}", self.address)];
        if let Caller::Holding(held) = caller {
            owned.extend(["--cert".into(), held.path("tls.crt"), "--key".into(), held.path("tls.key")]);
        }
        let mut args = vec!["-fsS", "--http1.1", "--max-time", "10"];
        args.extend(owned.iter().map(String::as_str).chain(more.iter().copied()));
        let answer = match &self.origin {
            Some(pod) => {
                let inside = ["pod", "net", &self.ctx.namespace, pod, "curl"];
                self.ctx.lab()?.run(&[&inside[..], &args].concat()).await?
            }
            None => run("curl", &args, "").await?,
        };
        ensure!(answer.contains("etcdserver"), "this is not etcd: {answer}");
        Ok(answer)
    }

    /// The server's certificate goes unchecked, so that only the server can be the one who refuses.
    pub async fn lets_in(&self, caller: Caller<'_>) -> Result<bool> {
        match self.ask_version(caller, &["--insecure"]).await {
            Ok(_) => Ok(true),
            Err(error) if REFUSALS.iter().any(|&code| has_code(&error, code)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Checks that each side accepts the other: the caller checks the server's name, CA and dates.
    pub async fn works_with(&self, held: &Credentials) -> Result<()> {
        self.ask_version(Caller::Holding(held), &["--cacert", &held.path("ca.crt")]).await.map(drop)
    }

    /// Checks that the caller does not accept the server's certificate.
    pub async fn is_distrusted_by(&self, held: &Credentials) -> Result<()> {
        match self.works_with(held).await {
            Err(error) if has_code(&error, DISTRUST) => Ok(()),
            Err(error) => Err(error),
            Ok(()) => bail!("the certificate is good for {}", self.host),
        }
    }

    /// Waits until the server shows the certificate of `expected` to a caller who holds `held`.
    pub async fn comes_to_show(&self, expected: &Credentials, held: &Credentials) -> Result<()> {
        eventually(&format!("{} to show a certain certificate", self.address), || async {
            let shown = self.ask_version(Caller::Holding(held), &["--insecure", "--write-out", "%{certs}"]).await?;
            ensure!(shown.contains(&expected.leaf()?), "it shows another");
            Ok(())
        })
        .await
    }
}

fn has_code(error: &anyhow::Error, code: u8) -> bool {
    error.to_string().contains(&format!("curl: ({code})"))
}

/// Checks a table of who calls where, and whether they get in.
pub async fn admissions(cases: &[(&str, &Door, Caller<'_>, bool)]) -> Result<()> {
    for &(story, door, caller, expected) in cases {
        let story = format!("{story}, at {}", door.address);
        let is_let_in = door.lets_in(caller).await.context(story.clone())?;
        ensure!(is_let_in == expected, "{story}: {}", if is_let_in { "let in" } else { "refused" });
    }
    Ok(())
}

/// One look at whether the client Secret, as it is now, and a member behind the Service accept each other. A member
/// that is stopping, or none at all, is no failure: only a certificate that one side rejects.
pub async fn client_secret_is_accepted(cluster: &Cluster) -> Result<()> {
    match Door::service(cluster).await?.works_with(&Credentials::client(cluster).await?).await {
        Err(error) if has_code(&error, DISTRUST) || error.to_string().contains(" alert ") => Err(error),
        _ => Ok(()),
    }
}
