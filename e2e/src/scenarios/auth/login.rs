//! A client that has nothing but what is in one Secret.

use std::{collections::BTreeMap, net::SocketAddr, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use api::{EtcdUser, Reason, condition::READY, names};
use etcd_client::{Certificate, Client, ConnectOptions, Identity, TlsOptions};
use k8s_openapi::{ByteString, api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::Condition};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    harness::{Cluster, Conditions, Ctx, Scratch, eventually, run},
    scenarios::support::pod_ip,
};

pub const DENIED: &str = "permission denied";
pub const WRONG_PASSWORD: &str = "authentication failed";
const DEADLINE: Duration = Duration::from_secs(10);

/// Applies an EtcdUser of the cluster `demo`. Each permission is a prefix and its access.
pub async fn apply_user(ctx: &Ctx, name: &str, credential: &str, permissions: &[(&str, &str)]) -> Result<()> {
    let permissions = Vec::from_iter(permissions.iter().map(|(prefix, it)| json!({"prefix": prefix, "access": it})));
    let spec = json!({"clusterName": "demo", "credential": credential, "permissions": permissions});
    ctx.apply(
        json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdUser", "metadata": {"name": name}, "spec": spec}),
    )
    .await
}

pub async fn user_reports(ctx: &Ctx, name: &str, reason: Reason) -> Result<Condition> {
    let status = if reason == Reason::AccessGranted { "True" } else { "False" };
    eventually(&format!("user {name} to report {reason}"), || async {
        ctx.get::<EtcdUser>(name).await?.has(READY, status, reason).cloned()
    })
    .await
}

/// Checks that a call failed, and with those words, so that no other failure passes for a refusal.
pub fn refused<T>(story: &str, outcome: Result<T>, words: &str) -> Result<()> {
    match outcome {
        Ok(_) => bail!("{story}: allowed"),
        Err(error) if format!("{error:#}").contains(words) => Ok(()),
        Err(error) => Err(error.context(format!("{story}: expected {words:?}"))),
    }
}

/// A copy of a Secret, as a client that never reads it again would have.
#[derive(Clone)]
pub struct Login {
    cluster: Cluster,
    pub files: BTreeMap<String, String>,
}

impl Login {
    pub async fn from_secret(cluster: &Cluster, secret: &str) -> Result<Self> {
        let data = cluster.ctx.get::<Secret>(secret).await?.data.unwrap_or_default();
        let files = data.into_iter().map(|(name, it)| (name, String::from_utf8_lossy(&it.0).into_owned())).collect();
        Ok(Self { cluster: cluster.clone(), files })
    }

    /// Waits until the user has its access, and the operator has seen to the others too: etcd refuses a request that
    /// crosses a change of anyone's permissions.
    pub async fn of(cluster: &Cluster, user: &str) -> Result<Self> {
        user_reports(&cluster.ctx, user, Reason::AccessGranted).await?;
        let pending = [Reason::ClusterNotFound, Reason::ClusterUnavailable, Reason::SwitchingAuth].map(Reason::as_str);
        eventually("the other users to be seen to", || async {
            for other in cluster.ctx.list::<EtcdUser>("").await? {
                let ready = other.condition(READY)?;
                ensure!(!pending.contains(&ready.reason.as_str()), "{}", ready.message);
            }
            Ok(())
        })
        .await?;
        Self::from_secret(cluster, &names::user_secret(user)).await
    }

    /// Waits until one file of the user's Secret is no longer as in this copy.
    pub async fn with_new(&self, user: &str, file: &str) -> Result<Self> {
        eventually(&format!("a new {file} for {user}"), || async {
            let now = Self::from_secret(&self.cluster, &names::user_secret(user)).await?;
            ensure!(now.file(file)? != self.file(file)?, "it is the old one");
            Ok(now)
        })
        .await
    }

    pub fn file(&self, name: &str) -> Result<&str> {
        self.files.get(name).map(String::as_str).with_context(|| format!("the Secret has no {name}"))
    }

    pub fn without_password(&self) -> Self {
        let mut login = self.clone();
        login.files.remove("password");
        login
    }

    fn host(&self) -> String {
        names::service_host(&self.cluster.name, &self.cluster.ctx.namespace)
    }

    async fn address(&self, member: Option<&str>) -> Result<SocketAddr> {
        let member = match member {
            Some(member) => member.to_owned(),
            None => {
                eventually("a member in the Service", || async {
                    self.cluster.serving().await?.pop().context("there is none")
                })
                .await?
            }
        };
        Ok(SocketAddr::new(pod_ip(&self.cluster, &member).await?, names::CLIENT_PORT))
    }

    /// A new gRPC connection, logged in if there is a password. It never logs in again.
    pub async fn connect(&self) -> Result<Client> {
        let tls = TlsOptions::new()
            .domain_name(self.host())
            .ca_certificate(Certificate::from_pem(self.file("ca.crt")?))
            .identity(Identity::from_pem(self.file("tls.crt")?, self.file("tls.key")?));
        let mut options = ConnectOptions::new().with_tls(tls).with_timeout(DEADLINE);
        if let Ok(password) = self.file("password") {
            options = options.with_user(self.file("username")?, password);
        }
        let url = format!("https://{}", self.address(None).await?);
        Ok(timeout(DEADLINE, Client::connect([url], Some(options))).await??)
    }

    pub async fn put(&self, key: &str) -> Result<()> {
        Ok(self.connect().await?.put(key, key, None).await.map(drop)?)
    }

    pub async fn get(&self, key: &str) -> Result<()> {
        Ok(self.connect().await?.get(key, None).await.map(drop)?)
    }

    /// Posts to etcd's HTTP gateway, as APISIX and Patroni do. A failure carries etcd's answer.
    async fn post(&self, member: Option<&str>, path: &str, token: Option<&str>, body: Value) -> Result<Value> {
        let (address, host) = (self.address(member).await?, self.host());
        let folder = Scratch::new(&self.cluster.ctx)?;
        let mut config = vec![
            ("url", format!("https://{host}:{}/v3/{path}", names::CLIENT_PORT)),
            ("connect-to", format!("::{address}")),
            ("data", body.to_string()),
        ];
        config.extend(token.map(|token| ("header", format!("Authorization: {token}"))));
        for (option, name) in [("cacert", "ca.crt"), ("cert", "tls.crt"), ("key", "tls.key")] {
            folder.write(name, self.file(name)?)?;
            config.push((option, folder.path(name)));
        }
        let config: String = config.iter().map(|(option, value)| format!("{option} = {value:?}\n")).collect();
        let answer = run("curl", &["-sS", "--http1.1", "--max-time", "10", "--config", "-"], &config).await?;
        let reply = serde_json::from_str::<Value>(&answer).ok().filter(|reply| reply["header"].is_object());
        reply.with_context(|| format!("the gateway said: {}", answer.trim()))
    }

    pub async fn gateway_token(&self, member: Option<&str>) -> Result<String> {
        let body = json!({"name": self.file("username")?, "password": self.file("password")?});
        let reply = self.post(member, "auth/authenticate", None, body).await?;
        Ok(reply["token"].as_str().context("there is no token")?.into())
    }

    pub async fn gateway_put(&self, member: Option<&str>, token: Option<&str>, key: &str) -> Result<()> {
        let key = ByteString(key.into());
        self.post(member, "kv/put", token, json!({"key": key, "value": key})).await.map(drop)
    }
}
