//! A certificate, its key and its CAs, as files.

use std::{ops::Deref, time::Duration};

use anyhow::{Context, Result, ensure};
use api::names;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use crate::harness::{Cluster, Ctx, Scratch, eventually_within, run};

pub const FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// A folder of [`FILES`]. It is a copy, and does not follow the Secret that it came from.
pub struct Credentials(pub Scratch);

impl Deref for Credentials {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Credentials {
    pub async fn load(ctx: &Ctx, secret: &str) -> Result<Self> {
        let folder = Scratch::new(ctx)?;
        for (file, content) in ctx.get::<Secret>(secret).await?.data.unwrap_or_default() {
            folder.write(&file, content.0)?;
        }
        Ok(Self(folder))
    }

    pub async fn client(cluster: &Cluster) -> Result<Self> {
        Self::load(&cluster.ctx, &names::client_secret(&cluster.name)).await
    }

    pub async fn peer(cluster: &Cluster) -> Result<Self> {
        Self::load(&cluster.ctx, &names::peer_secret(&cluster.name)).await
    }

    pub async fn server(cluster: &Cluster) -> Result<Self> {
        Self::load(&cluster.ctx, &names::server_secret(&cluster.name)).await
    }

    /// Creates or changes a Secret, as a user does.
    pub async fn store(&self, ctx: &Ctx, name: &str) -> Result<()> {
        let mut secret =
            json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": {"name": name}});
        for file in FILES {
            secret["stringData"][file] = json!(self.read(file)?);
        }
        ctx.apply(secret).await
    }

    /// The certificate in PEM, without its chain.
    pub fn leaf(&self) -> Result<String> {
        let chain = self.read("tls.crt")?;
        Ok(chain.split_inclusive("-----END CERTIFICATE-----").next().context("tls.crt is empty")?.trim().into())
    }

    /// Whether any CA in this `ca.crt` is also in the other's.
    pub fn shares_a_ca_with(&self, other: &Self) -> Result<bool> {
        let (ours, theirs) = (self.read("ca.crt")?, other.read("ca.crt")?);
        let mut authorities = ours.trim().split_inclusive("-----END CERTIFICATE-----");
        Ok(authorities.any(|authority| theirs.contains(authority.trim())))
    }

    /// When the first certificate in `file` expires.
    pub async fn expiry(&self, file: &str) -> Result<Timestamp> {
        let args = ["x509", "-noout", "-enddate", "-dateopt", "iso_8601", "-in", &self.path(file)];
        Ok(run("openssl", &args, "").await?.trim().trim_start_matches("notAfter=").parse()?)
    }

    /// Waits until the first certificate in `file` has expired. A long life is a failure, not a long wait.
    pub async fn outlive(&self, file: &str) -> Result<()> {
        let expiry = self.expiry(file).await?;
        eventually_within(Duration::from_secs(180), &format!("{file} to expire"), || async {
            // It is valid through its last second.
            ensure!(Timestamp::now().as_second() > expiry.as_second(), "it lasts until {expiry}");
            Ok(())
        })
        .await
    }
}
