//! What Kubernetes' own roles view, edit and admin let a user do with our kinds.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::Api;
use serde_json::json;

use crate::harness::{self, Ctx, eventually};

const ROLES: [&str; 3] = ["view", "edit", "admin"];

/// `resource` may name a subresource, after a slash.
pub async fn may(ctx: &Ctx, user: &str, namespace: &str, verb: &str, resource: &str) -> Result<bool> {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let group = if resource.starts_with("etcd") { "etcd-operator.rs" } else { "" };
    let asked =
        json!({"namespace": namespace, "verb": verb, "group": group, "resource": resource, "subresource": subresource});
    let review = serde_json::from_value(json!({"metadata": {}, "spec": {"user": user, "resourceAttributes": asked}}))?;
    let answer = Api::<SubjectAccessReview>::all(ctx.client.clone()).create(&Default::default(), &review).await?;
    Ok(answer.status.context("the review has no answer")?.allowed)
}

pub async fn run(ctx: Ctx) -> Result<()> {
    let mut rights = vec![
        ("patch", "etcdclusters/scale".to_owned(), "edit admin"),
        ("get", "etcdclusters/scale".into(), "view edit admin"),
    ];
    for (kind, _) in api::crds() {
        rights.extend([
            ("watch", kind.into(), "view edit admin"),
            ("create", kind.into(), if kind == "etcdmembers" { "" } else { "edit admin" }),
            ("patch", kind.into(), "edit admin"),
            ("delete", kind.into(), "edit admin"),
            ("patch", format!("{kind}/status"), ""),
        ]);
    }
    for role in ROLES {
        ctx.kubectl(&["create", "rolebinding", role, "--clusterrole", role, "--user", role]).await?;
        eventually(&format!("the rights of {role}"), || async {
            for (verb, resource, holders) in &rights {
                let is_allowed = may(&ctx, role, &ctx.namespace, verb, resource).await?;
                ensure!(is_allowed == holders.contains(role), "whether it may {verb} {resource}: {is_allowed}");
            }
            Ok(())
        })
        .await?;
    }

    let (version, metadata) = ("etcd-operator.rs/v1beta1", json!({"name": "demo"}));
    let parked = json!({"apiVersion": version, "kind": "EtcdCluster", "metadata": metadata, "spec": {"replicas": 0}});
    harness::run("kubectl", &["-n", &ctx.namespace, "--as=edit", "apply", "-f", "-"], &parked.to_string()).await?;
    ctx.kubectl(&["--as=view", "get", "etcdcluster", "demo"]).await?;
    let refusal =
        ctx.kubectl(&["--as=view", "delete", "etcdcluster", "demo"]).await.err().context("view deleted it")?;
    ensure!(refusal.to_string().contains("Forbidden"), "{refusal}");
    ctx.kubectl(&["--as=admin", "delete", "etcdcluster", "demo", "--timeout=60s"]).await.map(drop)
}
