//! A CA of the user's own, made with openssl.

use anyhow::Result;
use api::names;
use serde_json::{Value, json};

use super::credentials::Credentials;
use crate::harness::{Ctx, Scratch, run};

/// What a certificate is asked to be.
#[derive(Clone)]
pub struct Request {
    /// As openssl writes it.
    pub subject: &'static str,
    /// As openssl writes them: `DNS:name` or `IP:address`.
    pub names: Vec<String>,
    pub usages: &'static str,
    /// With none, it expires within a second.
    pub days: u8,
    pub is_rsa: bool,
}

impl Request {
    fn new(names: Vec<String>, usages: &'static str) -> Self {
        Self { subject: "/CN=root", names, usages, days: 1, is_rsa: false }
    }

    pub fn peer(ctx: &Ctx, cluster: &str) -> Result<Self> {
        let (members, domain) = (names::member_host(cluster, &ctx.namespace, "*"), std::env::var("LAB_DOMAIN")?);
        Ok(Self::new(vec![format!("DNS:{members}"), format!("DNS:{members}.{domain}")], "serverAuth,clientAuth"))
    }

    pub fn server(ctx: &Ctx, cluster: &str) -> Self {
        let service = names::service_host(cluster, &ctx.namespace);
        Self::new(vec![format!("DNS:{service}"), "IP:127.0.0.1".into()], "serverAuth,clientAuth")
    }

    pub fn client(ctx: &Ctx, cluster: &str) -> Self {
        Self::new(vec![format!("DNS:{}", names::client_name(cluster, &ctx.namespace))], "clientAuth")
    }
}

pub struct Authority {
    ctx: Ctx,
    files: Scratch,
}

impl Authority {
    pub async fn new(ctx: &Ctx, name: &str) -> Result<Self> {
        let files = Scratch::new(ctx)?;
        let (key, certificate, subject) = (files.path("ca.key"), files.path("ca.crt"), format!("/CN={name}"));
        new_key(&key, false).await?;
        openssl(&["req", "-x509", "-days", "2", "-subj", &subject, "-key", &key, "-out", &certificate], "").await?;
        Ok(Self { ctx: ctx.clone(), files })
    }

    pub fn certificate(&self) -> Result<String> {
        self.files.read("ca.crt")
    }

    pub async fn issue(&self, request: Request) -> Result<Credentials> {
        let issued = Scratch::new(&self.ctx)?;
        let key = issued.path("tls.key");
        new_key(&key, request.is_rsa).await?;
        let names = format!("subjectAltName={}", request.names.join(","));
        let usages = format!("extendedKeyUsage={}", request.usages);
        let ask = ["req", "-new", "-subj", request.subject, "-key", &key, "-addext", &names, "-addext", &usages];
        let (ca, ca_key, days) = (self.files.path("ca.crt"), self.files.path("ca.key"), request.days.to_string());
        let sign = ["x509", "-req", "-copy_extensions", "copy", "-CA", &ca, "-CAkey", &ca_key, "-days", &days];
        issued.write("tls.crt", openssl(&sign, &openssl(&ask, "").await?).await?)?;
        issued.write("ca.crt", self.certificate()?)?;
        Ok(Credentials(issued))
    }

    /// Stores the three Secrets that a cluster needs, under the names of [`own_secrets`], and returns its `spec.tls`.
    pub async fn provide_for(&self, cluster: &str) -> Result<Value> {
        let (ctx, secrets) = (&self.ctx, own_secrets(cluster));
        let requests = [Request::peer(ctx, cluster)?, Request::server(ctx, cluster), Request::client(ctx, cluster)];
        for (request, secret) in requests.into_iter().zip(&secrets) {
            self.issue(request).await?.store(ctx, secret).await?;
        }
        Ok(provided(&secrets))
    }
}

/// The names of the user's Secrets for the peers, the server and the client.
pub fn own_secrets(cluster: &str) -> [String; 3] {
    ["peer", "server", "client"].map(|role| format!("my-{cluster}-{role}"))
}

/// The `spec.tls` that uses those Secrets.
pub fn provided([peer, server, client]: &[String; 3]) -> Value {
    json!({
        "peer": {"mode": "Provided", "secretName": peer},
        "client": {"mode": "Provided", "secretName": server, "clientSecretName": client},
    })
}

/// In the formats that predate PKCS #8, which cert-manager and cfssl still write and the operator itself never does.
async fn new_key(path: &str, is_rsa: bool) -> Result<()> {
    let rsa = ["genrsa", "-traditional", "-out", path, "2048"];
    let ec = ["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", path];
    openssl(if is_rsa { &rsa } else { &ec }, "").await.map(drop)
}

async fn openssl(args: &[&str], input: &str) -> Result<String> {
    run("openssl", args, input).await
}
