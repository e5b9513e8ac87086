//! What Flux and Argo CD make of our objects: their health, their drift, and whether any is theirs to prune.
//!
//! Health is judged by kstatus itself, and by `deploy/argocd-health.yaml` in the Lua that Argo CD embeds.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use api::names;
use serde_json::{Value, json};

use super::{drift, stage::deploy};
use crate::{
    harness::{self, Ctx, during, eventually},
    scenarios::backup::snapshots,
};

const MANAGER: &str = "kustomize-controller";
/// An object that inherited one of these would be taken for a part of what is in git.
const FLUX_LABEL: &str = "kustomize.toolkit.fluxcd.io/name";
const ARGO_ANNOTATION: &str = "argocd.argoproj.io/tracking-id";
const MADE_FOR_A_CLUSTER: &str = "etcdmembers,pods,pvc,secrets,configmaps,services,pdb,networkpolicies";

const HEALTHY: &str = "Current Healthy";
const ON_ITS_WAY: &str = "InProgress Progressing";
const FAILED: &str = "Failed Degraded";

struct Tools {
    ctx: Ctx,
    judge: PathBuf,
}

impl Tools {
    /// Returns the manifest.
    async fn apply(&self, kind: &str, name: &str, spec: Value) -> Result<String> {
        let metadata = json!({
            "name": name,
            "namespace": self.ctx.namespace,
            "labels": {FLUX_LABEL: "apps"},
            "annotations": {ARGO_ANNOTATION: format!("apps:etcd-operator.rs/{kind}:{}/{name}", self.ctx.namespace)},
        });
        let object =
            json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": kind, "metadata": metadata, "spec": spec});
        let manifest = object.to_string();
        harness::run("kubectl", &["apply", "--server-side", "--field-manager", MANAGER, "-f", "-"], &manifest).await?;
        Ok(manifest)
    }

    /// The status by kstatus, and the health by Argo CD.
    async fn verdicts(&self, object: &str) -> Result<String> {
        let live = self.ctx.kubectl(&["get", object, "-o", "json"]).await?;
        Ok(harness::run(&self.judge, &[&deploy("argocd-health.yaml")], &live).await?.trim().into())
    }

    async fn is(&self, object: &str, expected: &str) -> Result<()> {
        let said = self.verdicts(object).await?;
        ensure!(said == expected, "{object} is {said}, not {expected}");
        Ok(())
    }

    async fn becomes(&self, object: &str, expected: &str) -> Result<()> {
        eventually(&format!("{object} to be {expected}"), || self.is(object, expected)).await
    }
}

pub async fn run(ctx: Ctx) -> Result<()> {
    let tools = Tools { judge: ctx.lab()?.tool("gitops-health")?.join("bin/gitops-health"), ctx: ctx.clone() };
    unseen_and_failed(&tools).await?;

    // Spellings that a controller which writes the spec back would change.
    let mut spec = json!({
        "replicas": 1, "version": ctx.version, "storage": {"size": "1024Mi"}, "selfHeal": {"nodeLostAfter": "300s"},
        "auth": {"enabled": true}, "networkPolicy": {"enabled": true, "clients": [{"podSelector": {}}]},
    });
    let cluster = tools.apply("EtcdCluster", "demo", spec.clone()).await?;
    // Flux gives up at the first sight of a failure.
    let has_not_failed = || async {
        let said = tools.verdicts("etcdcluster/demo").await?;
        ensure!(!said.starts_with("Failed"), "it is {said}");
        Ok(())
    };
    during("a cluster that forms has not failed", has_not_failed, tools.becomes("etcdcluster/demo", HEALTHY)).await?;
    ctx.cluster("demo").etcdctl_in("demo-0", &["put", "key", "value"]).await.context("healthy, and does not serve")?;
    let member = ctx.cluster("demo").ready().await?.remove(0);
    tools.becomes(&format!("etcdmember/{member}"), HEALTHY).await?;

    let location = snapshots::claim(&ctx, "backups", "local", "64Mi").await?;
    let others = [
        ("EtcdUser", json!({"clusterName": "demo", "permissions": [{"prefix": "/shop/", "access": "Read"}]})),
        ("EtcdSnapshot", json!({"clusterName": "demo", "location": location, "timeout": "600s"})),
        ("EtcdSnapshotSchedule", json!({"clusterName": "demo", "location": location, "schedule": "@yearly"})),
    ];
    for (kind, spec) in others {
        let manifest = tools.apply(kind, "shop", spec).await?;
        tools.becomes(&format!("{kind}/shop"), HEALTHY).await?;
        drift::none(MANAGER, &manifest).await?;
    }
    drift::none(MANAGER, &cluster).await?;
    nothing_to_prune(&ctx).await?;

    // A cluster that has quorum needs no recovery.
    tools.apply("EtcdRecovery", "needless", json!({"clusterName": "demo"})).await?;
    tools.becomes("etcdrecovery/needless", FAILED).await?;

    spec["replicas"] = json!(0);
    tools.apply("EtcdCluster", "demo", spec).await?;
    tools.becomes("etcdcluster/demo", "Current Suspended").await
}

async fn unseen_and_failed(tools: &Tools) -> Result<()> {
    let nowhere = json!({"pvc": {"claimName": "nowhere"}});
    tools.apply("EtcdCluster", "unseen", json!({"className": "nobody"})).await?;
    tools.apply("EtcdSnapshot", "unseen", json!({"clusterName": "unseen", "location": nowhere})).await?;
    tools.is("etcdcluster/unseen", ON_ITS_WAY).await?;
    tools.is("etcdsnapshot/unseen", ON_ITS_WAY).await?;

    tools.ctx.kubectl(&["create", "service", "clusterip", "taken", "--tcp=80"]).await?;
    tools.apply("EtcdCluster", "taken", json!({"replicas": 1})).await?;
    tools.apply("EtcdSnapshot", "late", json!({"clusterName": "taken", "location": nowhere, "timeout": "1s"})).await?;
    tools.becomes("etcdcluster/taken", FAILED).await?;
    tools.becomes("etcdsnapshot/late", FAILED).await?;
    tools.ctx.kubectl(&["delete", "etcdcluster", "taken", "--timeout=60s"]).await.map(drop)
}

async fn nothing_to_prune(ctx: &Ctx) -> Result<()> {
    let selector = format!("{}=demo", names::CLUSTER_LABEL);
    let made: Value =
        serde_json::from_str(&ctx.kubectl(&["get", MADE_FOR_A_CLUSTER, "-l", &selector, "-o", "json"]).await?)?;
    let mut without_owner = Vec::new();
    for object in made["items"].as_array().into_iter().flatten() {
        let (meta, notes) = (&object["metadata"], &object["metadata"]["annotations"]);
        let name = format!("{} {}", object["kind"], meta["name"]);
        ensure!(
            meta["labels"][FLUX_LABEL].is_null() && notes[ARGO_ANNOTATION].is_null(),
            "{name} seems to be from git"
        );
        if meta["ownerReferences"].as_array().is_none_or(Vec::is_empty) {
            let is_guarded = notes["argocd.argoproj.io/compare-options"] == "IgnoreExtraneous"
                && notes["argocd.argoproj.io/sync-options"] == "Prune=false,Delete=false";
            ensure!(is_guarded, "{name} has no owner, and Argo CD may prune it");
            without_owner.extend(object["kind"].as_str());
        }
    }
    without_owner.dedup();
    ensure!(without_owner == ["PersistentVolumeClaim", "Secret", "ConfigMap"], "{without_owner:?} have no owner");
    Ok(())
}
