//! A second, real kube-apiserver keeps its objects in a Managed cluster, through a replacement and a CA rotation.

use std::{cell::RefCell, convert::Infallible, fs, net::TcpListener, os::unix::fs::symlink, time::Duration};

use anyhow::{Context, Result, ensure};
use api::EtcdMember;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, Config, ResourceExt};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{
    credentials::{Credentials, FILES},
    rotation,
};
use crate::harness::{Cluster, Ctx, Needs, Scenario, Scratch, during, eventually, run};

pub fn scenarios() -> Vec<Scenario> {
    // The API server costs as much as two members.
    vec![Scenario::new("tls-kube-apiserver", kube_apiserver).needs(Needs::Lab).any_version().pods(6).takes(120)]
}

async fn kube_apiserver(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let writer = cluster.writer().await?;
    let mount = Mount::of(&cluster).await?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let token = format!("{:032x}", fastrand::u128(..));
    let flags = flags(&mount, port, &token).await?;
    let tenant = Tenant::new(port, &token).await?;

    let story = async {
        tenant.progress().await.context("at first")?;
        let (leader, _) = cluster.roles().await?;
        ctx.delete::<EtcdMember>(&leader).await?;
        cluster.ready_without(&leader).await?;
        tenant.progress().await.context("after the replacement")?;
        let in_overlap = async {
            tenant.progress().await?;
            writer.progress().await?;
            // What the overlap is for.
            mount.refresh().await
        };
        rotation::on_request(&cluster, in_overlap).await?;
        // It has not been restarted, so it knows only the old CA, and every member has ended its connections.
        tenant.progress().await.context("after the rotation")?;
        tenant.check_objects(&cluster).await
    };
    let in_use = async {
        tokio::select! {
            outcome = during("the Secret is mounted", || mount.refresh(), story) => outcome,
            Err(error) = tenant.keep_creating() => Err(error),
        }
    };
    ctx.beside("kube-apiserver", &flags.iter().map(String::as_str).collect::<Vec<_>>(), in_use).await?;
    cluster.verify(writer).await
}

pub async fn flags(mount: &Mount, port: u16, token: &str) -> Result<Vec<String>> {
    let endpoint = mount.cluster.status().await?.endpoint.context("there is no endpoint")?;
    let (folder, accounts) = (&mount.folder, mount.folder.path("accounts.key"));
    run("openssl", &["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", &accounts], "").await?;
    folder.write("tokens.csv", format!("{token},admin,admin,system:masters"))?;
    Ok(vec![
        format!("--etcd-servers={endpoint}"),
        format!("--etcd-cafile={}", folder.path("etcd/ca.crt")),
        format!("--etcd-certfile={}", folder.path("etcd/tls.crt")),
        format!("--etcd-keyfile={}", folder.path("etcd/tls.key")),
        format!("--secure-port={port}"),
        format!("--cert-dir={}", folder.path("serving")),
        format!("--token-auth-file={}", folder.path("tokens.csv")),
        format!("--service-account-key-file={accounts}"),
        format!("--service-account-signing-key-file={accounts}"),
        "--service-account-issuer=https://tenant.invalid".into(),
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        // It would refuse to publish that address.
        "--endpoint-reconciler-type=none".into(),
    ])
}

/// The client Secret as the kubelet would mount it: a link `etcd` that moves to a new folder at each change.
pub struct Mount {
    cluster: Cluster,
    folder: Scratch,
    versions: RefCell<Vec<Credentials>>,
}

impl Mount {
    pub async fn of(cluster: &Cluster) -> Result<Self> {
        let mount =
            Self { cluster: cluster.clone(), folder: Scratch::new(&cluster.ctx)?, versions: RefCell::default() };
        mount.refresh().await.map(|()| mount)
    }

    async fn refresh(&self) -> Result<()> {
        let now = Credentials::client(&self.cluster).await?;
        let is_mounted = |file| now.read(file).ok() == self.folder.read(&format!("etcd/{file}")).ok();
        if !FILES.into_iter().all(is_mounted) {
            symlink(now.path(""), self.folder.path("next"))?;
            fs::rename(self.folder.path("next"), self.folder.path("etcd"))?;
            self.versions.borrow_mut().push(now);
        }
        Ok(())
    }
}

/// A user of the second API server.
pub struct Tenant {
    pub objects: Api<ConfigMap>,
    acknowledged: RefCell<Vec<String>>,
    last_error: RefCell<String>,
}

impl Tenant {
    pub async fn new(port: u16, token: &str) -> Result<Self> {
        let server = json!({"server": format!("https://127.0.0.1:{port}"), "insecure-skip-tls-verify": true});
        let kubeconfig = serde_json::from_value(json!({
            "clusters": [{"name": "tenant", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "tenant", "context": {"cluster": "tenant", "user": "admin"}}],
            "current-context": "tenant",
        }))?;
        let client = Client::try_from(Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?)?;
        let objects = Api::namespaced(client, "default");
        Ok(Self { objects, acknowledged: RefCell::default(), last_error: RefCell::default() })
    }

    async fn keep_creating(&self) -> Result<Infallible> {
        let object = serde_json::from_value(json!({"metadata": {"generateName": "object-"}}))?;
        loop {
            let created = timeout(Duration::from_secs(3), self.objects.create(&Default::default(), &object)).await;
            match created.context("no answer").and_then(|answer| Ok(answer?)) {
                Ok(created) => self.acknowledged.borrow_mut().push(created.name_any()),
                Err(error) => *self.last_error.borrow_mut() = format!("{error:#}"),
            }
            sleep(Duration::from_millis(300)).await;
        }
    }

    /// Waits until one more object is acknowledged.
    async fn progress(&self) -> Result<()> {
        let before = self.acknowledged.borrow().len();
        eventually("the API server to create an object", || async {
            ensure!(self.acknowledged.borrow().len() > before, "{}", self.last_error.borrow());
            Ok(())
        })
        .await
    }

    /// Checks that the API server lists every object that it acknowledged, and that this cluster is where they are.
    async fn check_objects(&self, cluster: &Cluster) -> Result<()> {
        let acknowledged = self.acknowledged.borrow().clone();
        let listed = eventually("a list", || async { Ok(self.objects.list(&Default::default()).await?) }).await?;
        let keys = cluster.etcdctl(&["get", "/registry/configmaps/default/", "--prefix", "--keys-only"]).await?;
        for name in acknowledged {
            ensure!(listed.iter().any(|it| it.name_any() == name), "{name} was acknowledged, and is not listed");
            ensure!(keys.contains(&name), "{name} was acknowledged, and is not in etcd");
        }
        Ok(())
    }
}
