//! The spec's options reach the Pods, PVCs and Services.

use anyhow::{Context, Result, ensure};
use api::names;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use serde_json::{Value, json};

use super::support::{WRONG_REPOSITORY, expect, uids, untouched};
use crate::harness::{Cluster, Ctx, Scenario, eventually};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("options-pod", pod).any_version().pods(1).takes(10),
        Scenario::new("options-image-and-user", image_and_user).any_version().pods(1).takes(2),
        Scenario::new("options-memory-and-admission", memory_and_admission).any_version().pods(1).takes(8),
    ]
}

fn tags(value: &str) -> Value {
    json!({"labels": {"example.com/team": value}, "annotations": {"example.com/note": value}})
}

async fn tag_everything(cluster: &Cluster, value: &str) -> Result<()> {
    let tags = tags(value);
    cluster.patch(json!({"pod": tags, "storage": tags, "service": tags, "peerService": tags})).await?;
    let (ctx, member) = (&cluster.ctx, &cluster.ready().await?[0]);
    eventually(&format!("the labels and annotations to say {value}"), || async {
        expect("the Pod", ctx.get::<Pod>(member).await?.metadata, tags.clone())?;
        expect("the PVC", ctx.get::<PersistentVolumeClaim>(member).await?.metadata, tags.clone())?;
        expect("the client Service", ctx.get::<Service>("demo").await?.metadata, tags.clone())?;
        expect("the peer Service", ctx.get::<Service>("demo-peers").await?.metadata, tags.clone())
    })
    .await
}

async fn pod(ctx: Ctx) -> Result<()> {
    let linux = json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]});
    let passed_through = json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [linux]}}},
        "tolerations": [{"key": "example.com/dedicated", "operator": "Exists"}],
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "topologySpreadConstraints":
            [{"topologyKey": "kubernetes.io/hostname", "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}],
        "priorityClassName": "system-cluster-critical",
        "securityContext": {"runAsUser": 1234, "fsGroup": 1234},
        "volumes": [{"name": "scratch", "emptyDir": {}}],
    });
    let sidecar = json!({
        "name": "gateway",
        "image": format!("{}:v{}", names::DEFAULT_REPOSITORY, ctx.version),
        "command": ["etcd", "gateway", "start", "--endpoints=localhost:2379", "--listen-addr=localhost:23790"],
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    });
    let variable = json!({"name": "GOMAXPROCS", "value": "1"});
    let resources = json!({"requests": {"cpu": "20m", "memory": "64Mi"}, "limits": {"memory": "300Mi"}});
    let mut pod = passed_through.clone();
    pod["env"] = json!([variable]);
    pod["sidecars"] = json!([sidecar]);
    let spec = json!({
        "replicas": 1,
        "resources": resources,
        "pod": pod,
        "service": {"type": "NodePort"},
        "options": {"quotaBackendBytes": "100Mi", "extraArgs": ["--max-request-bytes=1000000"]},
    });
    let cluster = ctx.form(spec).await?;
    let writer = cluster.writer().await?;

    let member = &cluster.ready().await?[0];
    let spec = ctx.get::<Pod>(member).await?.spec;
    expect("the Pod", &spec, passed_through)?;
    let etcd = json!({"name": "etcd", "env": [variable], "resources": resources});
    expect("the Pod", &spec, json!({"containers": [etcd, sidecar]}))?;
    expect("the Service", ctx.get::<Service>("demo").await?.spec, json!({"type": "NodePort"}))?;
    let log = ctx.kubectl(&["logs", member, "-c", names::CONTAINER]).await?;
    for setting in [r#""quota-backend-bytes":104857600"#, r#""max-request-bytes":1000000"#, r#""max-cpu-set":1,"#] {
        ensure!(log.contains(setting), "etcd did not start with {setting}");
    }

    let pods = uids::<Pod>(&cluster).await?;
    tag_everything(&cluster, "red").await?;
    tag_everything(&cluster, "blue").await?;
    cluster.verify(writer).await?;
    untouched::<Pod>(&cluster, &pods).await
}

/// This Pod cannot run: its image does not exist, and nothing here assigns it a user, as OpenShift would.
async fn image_and_user(ctx: Ctx) -> Result<()> {
    let digest = format!("sha256:{}", "0".repeat(64));
    let secrets = json!([{"name": "registry"}]);
    let image =
        json!({"repository": WRONG_REPOSITORY, "digest": digest, "pullPolicy": "Never", "pullSecrets": secrets});
    let cluster = ctx.create("demo", json!({"replicas": 1, "image": image, "pod": {"omitUserID": true}})).await?;
    let pod = eventually("a Pod", || async { cluster.owned::<Pod>().await?.pop().context("there is none") }).await?;
    let spec = json!(pod.spec);
    let image = spec["containers"][0]["image"].as_str().unwrap_or_default();
    ensure!(image.starts_with(WRONG_REPOSITORY) && image.ends_with(&format!("@{digest}")), "the image is {image}");
    let expected = json!({
        "imagePullSecrets": secrets,
        "securityContext": {"runAsUser": null, "runAsGroup": null, "fsGroup": null},
        "containers": [{"name": "etcd", "imagePullPolicy": "Never", "securityContext": {"runAsUser": null}}],
    });
    expect("the Pod", spec, expected)
}

/// A Memory member that the operator took for out of date, because admission changed its Pod, would be replaced for ever.
async fn memory_and_admission(ctx: Ctx) -> Result<()> {
    let limits = json!([{"type": "Container", "default": {"cpu": "1"}, "defaultRequest": {"cpu": "50m"}}]);
    let range =
        json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "cpu"}, "spec": {"limits": limits}});
    ctx.apply(range).await?;
    let storage = json!({"medium": "Memory", "size": "512Mi"});
    let resources = json!({"requests": {"cpu": "20m", "memory": "64Mi"}, "limits": {"memory": "256Mi"}});
    let cluster = ctx.form(json!({"replicas": 1, "storage": storage, "resources": resources})).await?;
    let (writer, pods) = (cluster.writer().await?, uids::<Pod>(&cluster).await?);

    cluster.patch(json!({"pod": tags("red")})).await?;
    let member = &cluster.ready().await?[0];
    let resources = json!({"requests": {"memory": "192Mi"}, "limits": {"cpu": "1", "memory": "768Mi"}});
    let expected = json!({"metadata": tags("red"), "spec": {"containers": [{"name": "etcd", "resources": resources}]}});
    eventually("the Pod", || async { expect("the Pod", ctx.get::<Pod>(member).await?, expected.clone()) }).await?;
    cluster.verify(writer).await?;
    untouched::<Pod>(&cluster, &pods).await
}
