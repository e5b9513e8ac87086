//! What the API server refuses at `kubectl apply`, and what it must not.

use anyhow::{Result, ensure};
use api::{EtcdCluster, EtcdMember};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::support::{examples, expect};
use crate::harness::{Ctx, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("input-refused", refused).quick().any_version().pods(1).takes(2),
        Scenario::new("input-accepted", accepted).quick().any_version().pods(1).takes(2),
    ]
}

/// Applies `spec` in a dry run, and returns what would be stored.
async fn dry_run(ctx: &Ctx, name: &str, spec: &Value) -> kube::Result<DynamicObject> {
    let resource = ApiResource::erase::<EtcdCluster>(&());
    let object =
        json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": name}, "spec": spec});
    let api = Api::namespaced_with(ctx.client.clone(), &ctx.namespace, &resource);
    api.patch(name, &PatchParams::apply("e2e").force().dry_run(), &Patch::Apply(object)).await
}

async fn refused(ctx: Ctx) -> Result<()> {
    ctx.create("old", json!({"replicas": 0, "storage": {"size": "2Gi"}})).await?;
    let long = "a".repeat(53);
    let window =
        |start, duration, zone| json!({"maintenanceWindow": {"start": start, "duration": duration, "timeZone": zone}});
    let args = |arg| json!({"options": {"extraArgs": [arg]}});
    #[rustfmt::skip]
    let cases = [
        ("new",   json!({"replicas": -1}),                                  "spec.replicas",        "greater than or equal to 0"),
        ("new",   json!({"replicas": 10}),                                  "spec.replicas",        "less than or equal to 9"),
        ("new",   json!({"replicas": 0, "storage": {"medium": "Memory"}}),  "spec.replicas",        "keep at least 1 replica"),
        ("new",   json!({"version": "3.6"}),                                "spec.version",         "such as 3.6.14"),
        ("new",   json!({"version": "latest"}),                             "spec.version",         "such as 3.6.14"),
        ("new",   json!({"version": "3.5.15"}),                             "spec.version",         "use 3.5.16 or later"),
        ("new",   json!({"storage": {"size": "8GB"}}),                      "spec.storage.size",    "such as"),
        ("new",   json!({"storage": {"size": "-1Gi"}}),                     "spec.storage.size",    "such as"),
        ("new",   json!({"storage": {"medium": "Disk"}}),                   "spec.storage.medium",  "\"Memory\""),
        ("new",   json!({"resources": {"limits": {"memory": "lots"}}}),     "spec.resources.limits", "such as 100m, 512Mi"),
        ("new",   json!({"selfHeal": {"nodeLostAfter": "soon"}}),           "nodeLostAfter",        "such as 90s"),
        ("new",   json!({"image": {"repository": "example.com/etcd:v3"}}),  "spec.image.repository", "no tag or digest"),
        ("new",   json!({"image": {"digest": "abc"}}),                      "spec.image.digest",    "64 hex digits"),
        ("new",   window("2am", "4h", "UTC"),                               "Window.start",         "24-hour clock"),
        ("new",   window("02:00", "0s", "UTC"),                             "Window.duration",      "at least 1m"),
        ("new",   window("02:00", "4h", "Europe/Atlantis"),                 "Window.timeZone",      "IANA name"),
        ("new",   args("--data-dir=/tmp"),                                  "extraArgs[0]",         "remove it"),
        ("new",   args("-force-new-cluster"),                               "extraArgs[0]",         "remove it"),
        ("new",   args("--max-txn-ops 256"),                                "extraArgs[0]",         "as one word"),
        ("new",   json!({"pod": {"env": [{"name": "ETCD_NAME"}]}}),         "spec.pod.env",         "remove it"),
        ("new",   json!({"pod": {"sidecars": [{"name": "etcd"}]}}),         "spec.pod.sidecars",    "another name"),
        ("new",   json!({"tls": {"peer": {"mode": "Provided"}}}),           "peer.secretName",      "name a Secret"),
        ("new",   json!({"tls": {"client": {"mode": "CertManager"}}}),      "client.issuerRef",     "name a cert-manager"),
        ("new",   json!({"tls": {"peer": {"secretName": "mine"}}}),         "peer.secretName",      "is for mode Provided"),
        ("new",   json!({"tls": {"client": {"extraSANs": ["a.b:2379"]}}}),  "extraSANs[0]",         "no scheme or port"),
        ("new",   json!({"tls": {"certificateLifetime": "1s"}}),            "certificateLifetime",  "at least 10s"),
        ("new",   json!({"tls": {"caLifetime": "0d"}}),                     "caLifetime",           "at least 1m"),
        (&*long,  json!({}),                                                "metadata.name",        "at most 52 characters"),
        ("a.b",   json!({}),                                                "metadata.name",        "only a-z, 0-9 and dashes"),
        ("1st",   json!({}),                                                "metadata.name",        "start it with a letter"),
        ("old",   json!({"storage": {"size": "2G"}}),                       "spec.storage.size",    "cannot shrink"),
        ("old",   json!({"storage": {"medium": "Memory"}}),                 "spec.replicas",        "keep at least 1 replica"),
    ];
    let mut wrong = Vec::new();
    for (name, spec, field, fix) in cases {
        match dry_run(&ctx, name, &spec).await {
            Err(kube::Error::Api(status)) if status.message.contains(field) && status.message.contains(fix) => {}
            Err(error) => wrong.push(format!("{name} {spec}: expected {field:?} and {fix:?} in: {error}")),
            Ok(_) => wrong.push(format!("{name} {spec}: accepted")),
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));

    let scaled = ctx.kubectl(&["scale", "etcdcluster/old", "--replicas=10"]).await;
    ensure!(scaled.is_err_and(|error| error.to_string().contains("less than or equal to 9")), "scaled to 10");

    let member = json!({"metadata": {"name": "stray"}, "spec": {"clusterName": "nobody"}});
    ctx.api::<EtcdMember>().create(&Default::default(), &serde_json::from_value(member)?).await?;
    let moved = ctx.patch::<EtcdMember>("stray", json!({"spec": {"clusterName": "old"}})).await;
    ensure!(moved.is_err_and(|error| format!("{error:#}").contains("is immutable")), "a member changed clusters");
    Ok(())
}

async fn accepted(ctx: Ctx) -> Result<()> {
    ctx.create("old", json!({"replicas": 0, "storage": {"size": "2Gi"}})).await?;
    let longest = "a".repeat(52);
    let cases = [
        ("new", json!({"version": "v3.6.14", "replicas": 9})),
        ("new", json!({"version": "3.5.16", "replicas": 0})),
        ("new", json!({"storage": {"size": "1Gi"}})),
        ("new", json!({"storage": {"size": "1G"}})),
        ("new", json!({"storage": {"size": "1.5Gi"}})),
        ("new", json!({"storage": {"size": 4_000_000_000u64}})),
        ("new", json!({"storage": {"size": "4000000000"}})),
        ("new", json!({"storage": {"medium": ""}})),
        ("new", json!({"resources": {"requests": {"cpu": 1, "memory": "1G"}, "limits": {"cpu": "1500m"}}})),
        ("new", json!({"options": {"quotaBackendBytes": 2_147_483_648u64, "autoCompactionRetention": 1}})),
        ("new", json!({"options": {"extraArgs": ["--max-txn-ops=256", "--enable-pprof"]}})),
        ("new", json!({"image": {"repository": "registry.example.com:5000/etcd"}})),
        ("new", json!({"tls": {"certificateLifetime": "90d", "caLifetime": "1d12h", "caOverlap": "0s"}})),
        ("new", json!({"tls": {"client": {"extraSANs": ["*.example.com", "192.0.2.1", "2001:db8::1"]}}})),
        ("old", json!({"tls": {"peer": {"mode": "Disabled"}}})),
        (&*longest, json!({})),
        ("old", json!({"storage": {"size": "2048Mi"}})),
        ("old", json!({"storage": {"size": "3G"}})),
    ];
    let mut wrong = Vec::new();
    for (name, spec) in cases {
        // What the API server stores, the operator must be able to read.
        let stored = dry_run(&ctx, name, &spec).await.map_err(anyhow::Error::from);
        if let Err(error) = stored.and_then(|object| Ok(object.try_parse::<EtcdCluster>()?)) {
            wrong.push(format!("{name} {spec}: {error:#}"));
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));

    let defaults = json!({
        "replicas": 3,
        "storage": {"medium": "PVC", "size": "8Gi", "whenDeleted": "Retain"},
        "selfHeal": {"enabled": true, "crashLoopRestarts": 5, "nodeLostAfter": "5m", "joinTimeout": "10m"},
        "tls": {"peer": {"mode": "Managed"}, "client": {"mode": "Managed", "requireCertificate": true}},
        "suspend": false,
    });
    expect("the defaulted spec", &dry_run(&ctx, "new", &json!({})).await?.data["spec"], defaults)?;
    ctx.kubectl(&["apply", "--dry-run=server", "-f", &examples().to_string_lossy()]).await.map(drop)
}
