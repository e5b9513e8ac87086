//! Someone else's etcd: a StatefulSet named `old`, with the objects, names and variables that the Bitnami chart gives it.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use api::names;
use etcd_client::{Certificate, Client, ConnectOptions, Identity, Permission, TlsOptions};
use k8s_openapi::api::{
    core::v1::{ConfigMap, Pod},
    discovery::v1::EndpointSlice,
};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::harness::{Ctx, Dialer, Shell, eventually};

pub const NAME: &str = "old";
pub const ROOT: (&str, &str) = ("root", "the root's password");
/// The steady client's login. That it works at our members shows that users and roles carry over.
const APP: (&str, &str) = ("app", "the app's password");
const HEALTH_PORT: u16 = 9090;
const CALL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Plain ports, and authentication off.
    None,
    /// Plain ports, passwords, and tokens that are signed with a key of the source's own.
    Password,
    /// Plain ports, passwords with etcd's default tokens, and one headless Service for peers and clients alike.
    HandWritten,
    /// One CA for both ports, and users by their certificates. Its `ca.crt` and `ca.key` are left in the shell's folder.
    MutualTls,
}

impl Guard {
    fn has_passwords(self) -> bool {
        matches!(self, Self::Password | Self::HandWritten)
    }
}

pub struct Source {
    ctx: Ctx,
    size: usize,
    guard: Guard,
    domain: String,
    /// Without a login.
    options: ConnectOptions,
    root_certificate: Option<TlsOptions>,
}

impl Source {
    /// Returns once it takes writes.
    pub async fn start(ctx: &Ctx, shell: &Shell, size: usize, guard: Guard, version: &str) -> Result<Self> {
        let options = ConnectOptions::new().with_connect_timeout(Duration::from_secs(1));
        let mut source = Self {
            ctx: ctx.clone(),
            size,
            guard,
            domain: std::env::var("LAB_DOMAIN")?,
            options,
            root_certificate: None,
        };
        source.make_secrets(shell).await?;
        ctx.apply(json!({"apiVersion": "v1", "kind": "List", "items": source.objects(version)})).await?;
        source.release().await?;
        eventually("the source's members to be ready", || async {
            let endpoints = source.endpoints(NAME).await?;
            let ready = endpoints.iter().filter(|it| it["conditions"]["serving"] == true).count();
            ensure!(ready == size, "{ready} are");
            source
                .call(source.dial(&source.host(NAME), None), async |etcd| etcd.put("greeting", "hello", None).await)
                .await
        })
        .await?;
        eventually("the source's data to have the format of its version", || source.check_format()).await?;
        if guard.has_passwords() {
            source.enable_auth().await?;
        }
        Ok(source)
    }

    /// For its first seconds, a new cluster can report an older format, as one does that is being upgraded. 3.5 reports none.
    async fn check_format(&self) -> Result<()> {
        for serial in 0..self.size {
            let member = self.dial(&self.host(&format!("{NAME}-{serial}.{}", self.peers())), None);
            let status = self.call(member, async |etcd| etcd.status().await).await?;
            let (stored, runs) = (status.storage_version(), status.version());
            ensure!(stored.is_empty() || stored.split('.').nth(1) == runs.split('.').nth(1), "{runs} stores {stored}");
        }
        Ok(())
    }

    pub async fn enable_auth(&self) -> Result<()> {
        self.call(self.dial(&self.host(NAME), None), add_users).await
    }

    /// How its clients come: by the name of its Service.
    pub fn entrance(&self) -> Dialer {
        self.dial(&self.host(NAME), Some(APP))
    }

    /// How a client comes that lists the Pods by name.
    pub fn by_pod_name(&self, serial: usize) -> Dialer {
        self.dial(&self.host(&format!("{NAME}-{serial}.{NAME}-headless")), Some(APP))
    }

    /// Makes one call as root, by the name of its Service.
    pub async fn ask<T>(&self, call: impl AsyncFnOnce(&mut Client) -> Result<T, etcd_client::Error>) -> Result<T> {
        self.call(self.dial(&self.host(NAME), Some(ROOT)), call).await
    }

    /// The cluster's ID, and the members' IDs by name. One that has not started goes by its peer URL.
    pub async fn membership(&self) -> Result<(u64, BTreeMap<String, u64>)> {
        eventually("etcd's membership", || async {
            let read_then_list = async |etcd: &mut Client| {
                etcd.get("greeting", None).await?;
                etcd.member_list().await
            };
            let reply = self.ask(read_then_list).await?;
            let named = reply.members().iter().map(|member| {
                let name = if member.name().is_empty() { member.peer_urls().join(",") } else { member.name().into() };
                (name, member.id())
            });
            Ok((reply.header().context("a reply with no header")?.cluster_id(), named.collect()))
        })
        .await
    }

    async fn call<T>(
        &self,
        dialer: Dialer,
        call: impl AsyncFnOnce(&mut Client) -> Result<T, etcd_client::Error>,
    ) -> Result<T> {
        let mut etcd = dialer.connect().await?;
        Ok(timeout(CALL, call(&mut etcd)).await??)
    }

    fn dial(&self, host: &str, login: Option<(&str, &str)>) -> Dialer {
        let mut options = self.options.clone();
        if let Some((user, password)) = login.filter(|_| self.guard.has_passwords()) {
            options = options.with_user(user, password);
        } else if let Some(tls) = self.root_certificate.clone().filter(|_| login == Some(ROOT)) {
            options = options.with_tls(tls);
        }
        Dialer::new(self.url(host, names::CLIENT_PORT), options)
    }

    /// The Service that the peer URLs rest on.
    fn peers(&self) -> String {
        if self.guard == Guard::HandWritten { NAME.into() } else { format!("{NAME}-headless") }
    }

    fn host(&self, name: &str) -> String {
        format!("{name}.{}.svc.{}", self.ctx.namespace, self.domain)
    }

    fn url(&self, host: &str, port: u16) -> String {
        format!("{}://{host}:{port}", if self.guard == Guard::MutualTls { "https" } else { "http" })
    }

    async fn make_secrets(&mut self, shell: &Shell) -> Result<()> {
        let script = match self.guard {
            Guard::None => return Ok(()),
            Guard::Password | Guard::HandWritten => format!(
                r#"kubectl create secret generic {NAME} --from-literal=etcd-root-password="{}"
                openssl genrsa -traditional -out jwt-token.pem 2048
                kubectl create secret generic {NAME}-keys --from-file=jwt-token.pem"#,
                ROOT.1
            ),
            Guard::MutualTls => format!(
                r#"key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
                openssl req -x509 $key -days 2 -subj /CN=old-ca -keyout ca.key -out ca.crt
                issue() {{
                  openssl req -new $key -subj "/CN=$1" -keyout "$1.key" -addext "subjectAltName=$2" -addext "extendedKeyUsage=$3" |
                    openssl x509 -req -copy_extensions copy -CA ca.crt -CAkey ca.key -days 2 -out "$1.crt"
                }}
                issue old 'DNS:{},DNS:{}' serverAuth,clientAuth
                issue app DNS:app clientAuth
                issue root DNS:root clientAuth
                kubectl create secret generic {NAME}-keys --from-file=ca.crt --from-file=old.crt --from-file=old.key"#,
                self.host(NAME),
                self.host(&format!("*.{NAME}-headless")),
            ),
        };
        shell.script(&script).await?;
        if self.guard == Guard::MutualTls {
            let of = |user: &str| {
                let read = |ending| shell.home.read(&format!("{user}.{ending}"));
                let tls = TlsOptions::new().ca_certificate(Certificate::from_pem(shell.home.read("ca.crt")?));
                anyhow::Ok(tls.identity(Identity::from_pem(read("crt")?, read("key")?)))
            };
            self.options = self.options.clone().with_tls(of(APP.0)?);
            self.root_certificate = Some(of(ROOT.0)?);
        }
        Ok(())
    }

    fn objects(&self, version: &str) -> Value {
        let labels = json!({
            "app.kubernetes.io/name": "etcd", "app.kubernetes.io/instance": NAME, "app.kubernetes.io/component": "etcd",
        });
        let ports = [("client", names::CLIENT_PORT), ("peer", names::PEER_PORT)];
        let served = ports.map(|(name, port)| json!({"name": name, "port": port, "targetPort": name}));
        let mut volumes = Vec::new();
        let mut mounts = vec![json!({"name": "data", "mountPath": "/bitnami/etcd"})];
        if self.guard != Guard::None {
            volumes.push(json!({"name": "keys", "secret": {"secretName": format!("{NAME}-keys")}}));
            mounts.push(json!({"name": "keys", "mountPath": "/keys"}));
        }
        let etcd = json!({
            "name": "etcd",
            "image": format!("{}:v{version}", names::DEFAULT_REPOSITORY),
            "command": ["etcd"],
            "env": self.environment(),
            "ports": ports.map(|(name, port)| json!({"name": name, "containerPort": port})),
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": HEALTH_PORT}, "periodSeconds": 1, "timeoutSeconds": 2},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": mounts,
        });
        let pod = json!({
            "containers": [etcd],
            "volumes": volumes,
            "enableServiceLinks": false,
            "automountServiceAccountToken": false,
            "terminationGracePeriodSeconds": 2,
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": 1001, "fsGroup": 1001, "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}});
        let headless = self.peers();
        let for_clients = (headless != NAME).then(|| {
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": NAME, "labels": labels},
                   "spec": {"selector": labels, "ports": served}})
        });
        let mut objects = json!([
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{NAME}-hold")}},
            {"apiVersion": "v1", "kind": "Service", "metadata": {"name": headless, "labels": labels},
             "spec": {"selector": labels, "ports": served, "clusterIP": "None", "publishNotReadyAddresses": true}},
            {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": NAME, "labels": labels},
             "spec": {
                "replicas": self.size,
                "serviceName": headless,
                "podManagementPolicy": "Parallel",
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": pod},
                "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
            }},
        ]);
        objects.as_array_mut().into_iter().for_each(|all| all.extend(for_clients.clone()));
        objects
    }

    fn environment(&self) -> Vec<Value> {
        let member = |pod: &str, port| self.url(&self.host(&format!("{pod}.{}", self.peers())), port);
        let founder = |serial| format!("{NAME}-{serial}={}", member(&format!("{NAME}-{serial}"), names::PEER_PORT));
        // Each member also advertises the Service, which leads to any of them.
        let advertised = [member("$(MY_POD_NAME)", names::CLIENT_PORT), self.url(&self.host(NAME), names::CLIENT_PORT)];
        let mut settings = vec![
            ("NAME", "$(MY_POD_NAME)".to_owned()),
            ("DATA_DIR", "/bitnami/etcd/data".into()),
            ("ADVERTISE_CLIENT_URLS", advertised.join(",")),
            ("LISTEN_CLIENT_URLS", self.url("0.0.0.0", names::CLIENT_PORT)),
            ("INITIAL_ADVERTISE_PEER_URLS", member("$(MY_POD_NAME)", names::PEER_PORT)),
            ("LISTEN_PEER_URLS", self.url("0.0.0.0", names::PEER_PORT)),
            ("LISTEN_METRICS_URLS", format!("http://0.0.0.0:{HEALTH_PORT}")),
            ("INITIAL_CLUSTER", Vec::from_iter((0..self.size).map(founder)).join(",")),
            ("MAX_TXN_OPS", "256".into()),
        ];
        let more: &[(&str, &str)] = match self.guard {
            Guard::None => &[],
            Guard::HandWritten => &[("BCRYPT_COST", "4")],
            Guard::Password => {
                &[("AUTH_TOKEN", "jwt,priv-key=/keys/jwt-token.pem,sign-method=RS256,ttl=10m"), ("BCRYPT_COST", "4")]
            }
            Guard::MutualTls => &[
                ("CERT_FILE", "/keys/old.crt"),
                ("KEY_FILE", "/keys/old.key"),
                ("TRUSTED_CA_FILE", "/keys/ca.crt"),
                ("CLIENT_CERT_AUTH", "true"),
                ("PEER_CERT_FILE", "/keys/old.crt"),
                ("PEER_KEY_FILE", "/keys/old.key"),
                ("PEER_TRUSTED_CA_FILE", "/keys/ca.crt"),
                ("PEER_CLIENT_CERT_AUTH", "true"),
            ],
        };
        settings.extend(more.iter().map(|(name, value)| (*name, (*value).to_owned())));

        let from = |name: &str, source: Value| json!({"name": name, "valueFrom": source});
        let mut env = vec![
            from("MY_POD_NAME", json!({"fieldRef": {"fieldPath": "metadata.name"}})),
            from(
                "ETCD_INITIAL_CLUSTER_TOKEN",
                json!({"configMapKeyRef": {"name": format!("{NAME}-hold"), "key": "token"}}),
            ),
        ];
        if self.guard.has_passwords() {
            env.push(from("ETCD_ROOT_PASSWORD", json!({"secretKeyRef": {"name": NAME, "key": "etcd-root-password"}})));
        }
        env.extend(settings.into_iter().map(|(name, value)| json!({"name": format!("ETCD_{name}"), "value": value})));
        env
    }

    /// The containers lack a variable until every Pod's name is published, so that DNS caches no denial of one.
    async fn release(&self) -> Result<()> {
        eventually("the names of the source's Pods to be published", || async {
            let published = self.endpoints(&self.peers()).await?.len();
            ensure!(published == self.size, "{published} are");
            Ok(())
        })
        .await?;
        self.ctx.patch::<ConfigMap>(&format!("{NAME}-hold"), json!({"data": {"token": self.ctx.namespace}})).await?;
        for serial in 0..self.size {
            // Any change to its Pod wakes the kubelet.
            let woken = json!({"metadata": {"annotations": {"released": "true"}}});
            self.ctx.patch::<Pod>(&format!("{NAME}-{serial}"), woken).await?;
        }
        Ok(())
    }

    async fn endpoints(&self, service: &str) -> Result<Vec<Value>> {
        let slices = self.ctx.list::<EndpointSlice>(&format!("kubernetes.io/service-name={service}")).await?;
        Ok(slices.iter().flat_map(|slice| json!(slice)["endpoints"].as_array().cloned().unwrap_or_default()).collect())
    }
}

async fn add_users(etcd: &mut Client) -> Result<(), etcd_client::Error> {
    for (user, password) in [ROOT, APP] {
        etcd.user_add(user, password, None).await?;
        etcd.role_add(user).await?;
        etcd.user_grant_role(user, user).await?;
    }
    etcd.role_grant_permission(APP.0, Permission::read_write("").with_all_keys()).await?;
    etcd.auth_enable().await.map(drop)
}
