//! What the API server refuses of `spec.auth`, `spec.networkPolicy` and EtcdUsers, and what it must not.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::login::{apply_user, refused};
use crate::harness::{self, Ctx};

async fn dry_run(ctx: &Ctx, kind: &str, name: &str, spec: &Value) -> Result<String> {
    let object =
        json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let args = ["-n", &ctx.namespace, "apply", "--dry-run=server", "-f", "-"];
    harness::run("kubectl", &args, &object.to_string()).await
}

pub async fn run(ctx: Ctx) -> Result<()> {
    apply_user(&ctx, "old", "Certificate", &[]).await?;
    let with_client = |client| json!({"auth": {"enabled": true}, "tls": {"client": client}});
    let with_peer = |peer| json!({"networkPolicy": {"enabled": true, "clients": [peer]}});
    let (user, read) = (json!({"clusterName": "demo"}), |prefix| json!({"prefix": prefix, "access": "Read"}));
    let (longest, too_long) = ("a".repeat(51), "a".repeat(52));
    #[rustfmt::skip]
    let cases = [
        ("EtcdCluster", "new",      json!({"auth": {"enabled": true, "tokenTTL": "10s"}}),    None),
        ("EtcdCluster", "new",      json!({"auth": {"tokenTTL": "500ms"}}),                   Some("at least 10s")),
        ("EtcdCluster", "new",      with_client(json!({"mode": "Disabled"})),                 Some("takes mutual TLS")),
        ("EtcdCluster", "new",      with_client(json!({"requireCertificate": false})),        Some("takes mutual TLS")),
        ("EtcdCluster", "new",      with_client(json!({"allowPlaintext": true})),             Some("takes mutual TLS")),
        ("EtcdCluster", "new",      with_peer(json!({"podSelector": {}})),                    None),
        ("EtcdCluster", "new",      with_peer(json!({})),                                     Some("give each of clients")),
        ("EtcdUser",    &*longest,  json!({"clusterName": "demo", "permissions": [read(""), read("/é")]}), None),
        ("EtcdUser",    &*too_long, user.clone(),                                             Some("at most 51 characters")),
        ("EtcdUser",    "root",     user,                                                     Some("choose another name")),
        ("EtcdUser",    "new",      json!({"clusterName": "other/demo"}),                     Some("create the EtcdUser there")),
        ("EtcdUser",    "new",      json!({"clusterName": "demo", "permissions": [read("/a"), read("/a")]}), Some("Duplicate value")),
        ("EtcdUser",    "new",      json!({"clusterName": "demo", "permissions": [{"access": "Read"}]}),     Some("prefix: Required")),
        ("EtcdUser",    "old",      json!({"clusterName": "other"}),                          Some("clusterName is immutable")),
        ("EtcdUser",    "old",      json!({"clusterName": "demo", "credential": "Password"}), Some("credential is immutable")),
    ];
    let mut wrong = Vec::new();
    for (kind, name, spec, words) in cases {
        let (story, outcome) = (format!("{kind} {name} {spec}"), dry_run(&ctx, kind, name, &spec).await);
        let checked = match words {
            Some(words) => refused(&story, outcome, words),
            None => outcome.map(drop).map_err(|error| error.context(story)),
        };
        wrong.extend(checked.err().map(|error| format!("{error:#}")));
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
