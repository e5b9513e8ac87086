//! A support bundle holds no secret, wherever a user has put one.

use anyhow::{Context, Result, ensure};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::laptop::Laptop;
use crate::harness::{Cluster, Ctx, run};

/// Every secret that the scenario plants has this in it.
const PLANTED: &str = "hunter2";

/// etcd logs both the variables that it knows and those that it does not.
pub async fn spec_with_secrets(ctx: &Ctx) -> Result<Value> {
    let data = json!({"known": format!("{PLANTED}-by-reference"), "unknown": format!("{PLANTED}-unrecognised")});
    ctx.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own"}, "stringData": data})).await?;
    let from = |key| json!({"secretKeyRef": {"name": "own", "key": key}});
    let env = json!([
        {"name": "PASSWORD", "value": format!("{PLANTED}-in-the-spec")},
        {"name": "ETCD_EXPERIMENTAL_DISTRIBUTED_TRACING_INSTANCE_ID", "valueFrom": from("known")},
        {"name": "ETCD_PASSWORD", "valueFrom": from("unknown")},
    ]);
    Ok(json!({
        "replicas": 1,
        "auth": {"enabled": true},
        "maintenance": {"reclaimSpace": false, "defrag": {"enabled": false}},
        "options": {"quotaBackendBytes": "2Mi", "extraArgs": [format!("--cors=https://{PLANTED}-in-a-flag.example:443")]},
        "pod": {"env": env, "annotations": {"vault.example/token": format!("{PLANTED}-in-an-annotation")}},
    }))
}

pub async fn holds_no_secret(cluster: &Cluster, laptop: &Laptop) -> Result<()> {
    let ctx = &cluster.ctx;
    // This copies the spec into an annotation.
    let live = cluster.get().await?;
    ctx.apply(json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdCluster", "metadata": {"name": "demo"}, "spec": live.spec})).await?;
    ensure!(
        ctx.kubectl(&["logs", "demo-0"]).await?.contains(&format!("{PLANTED}-unrecognised")),
        "etcd logs no secret"
    );

    let contents = ["status.json", "doctor.json", "objects/pods.json", "logs/demo-0.log", "metrics/demo-0.txt"];
    let report = laptop.says("report demo", 0, json!({"contents": contents})).await?;
    ensure!(report["warnings"] == json!([]), "{report}");
    let file = report["file"].as_str().context("no file is named")?;
    laptop.run(&format!("report demo --file {file}"), "").await?.exited(2)?;
    let text = run("tar", &["-xzOf", &laptop.home.path(file)], "").await?;
    for sign in ["ETCD_PASSWORD", "vault.example/token", "--cors=", "etcd_server_has_leader", "reason=\"Formed\""] {
        ensure!(text.contains(sign), "the report lacks {sign}");
    }
    let leak = text.lines().find(|line| line.contains(PLANTED));
    ensure!(leak.is_none(), "a planted secret is in the report: {leak:?}");

    let mut looked_for = Vec::new();
    for secret in ctx.list::<Secret>("").await? {
        let fields = secret.data.iter().flatten();
        for (field, value) in fields.filter(|(field, _)| field.ends_with(".key") || *field == "password") {
            let (plain, encoded) = (String::from_utf8_lossy(&value.0), json!(ByteString(value.0.clone())));
            let mut forms = plain.lines().filter(|line| line.len() >= 16).chain(encoded.as_str());
            ensure!(!forms.any(|form| text.contains(form)), "{field} of {} is in the report", secret.name_any());
            looked_for.push(field.clone());
        }
    }
    let has_all = ["tls.key", "signing.key", "password"].iter().all(|field| looked_for.iter().any(|it| it == field));
    ensure!(has_all, "only {looked_for:?} were looked for");
    Ok(())
}
