//! Every field of the spec is changed on one running cluster, and changed back.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, Reason, condition::PROGRESSING, names};
use k8s_openapi::api::{
    core::v1::{PersistentVolumeClaim, Pod, Secret, Service},
    networking::v1::NetworkPolicy,
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::versions::V7;
use crate::{
    faults,
    harness::{Cluster, Ctx, DEFAULT_VERSION, Needs, Scenario, eventually, kubectl},
    scenarios::{
        support::expect,
        tls::{
            authority::{own_secrets, provided},
            cert_manager::with_issuers,
            credentials::Credentials,
            moves,
        },
    },
};

const MIRROR: &str = "mirror.invalid/every-field/etcd";
const ISSUERS: [&str; 2] = ["peers", "clients"];
const BUNDLES: [&str; 2] = ["peer-bundle", "client-bundle"];

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("every-field", every_field).needs(Needs::Lab).any_version().takes(330)]
}

fn tags() -> Value {
    json!({"labels": {"example.com/team": "a"}, "annotations": {"example.com/note": "b"}})
}

/// What reaches the Pod's spec as it is.
fn placement() -> Value {
    let linux = json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]});
    json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [linux]}}},
        "tolerations": [{"key": "example.com/dedicated", "operator": "Exists"}],
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "topologySpreadConstraints":
            [{"topologyKey": "kubernetes.io/hostname", "maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway"}],
        "priorityClassName": "system-cluster-critical",
        "securityContext": {"runAsUser": 65532, "fsGroup": 65532, "supplementalGroups": [1234]},
        "volumes": [{"name": "scratch", "emptyDir": {}}],
    })
}

/// All that one roll can carry, in one edit.
fn one_roll() -> Value {
    let everyone = json!([{"ipBlock": {"cidr": "0.0.0.0/0"}}, {"namespaceSelector": {}}]);
    let sidecar = json!({
        "name": "gateway",
        "image": format!("{}:v{V7}", names::DEFAULT_REPOSITORY),
        "command": ["etcd", "gateway", "start", "--endpoints=localhost:2379", "--listen-addr=localhost:23790"],
    });
    let mut edit = json!({
        "version": V7,
        "image": {"repository": MIRROR, "pullPolicy": "Never", "pullSecrets": [{"name": "mirror"}]},
        "resources": {"requests": {"cpu": "20m"}, "limits": {"memory": "400Mi"}},
        "options": {
            "quotaBackendBytes": "100Mi", "autoCompactionMode": "revision", "autoCompactionRetention": 1_000_000,
            "snapshotCount": 5000, "logLevel": "warn", "extraArgs": ["--max-txn-ops=256"],
        },
        "pod": placement(),
        "auth": {"enabled": true, "tokenTTL": "10m"},
        "service": {"type": "NodePort"},
        "networkPolicy": {"enabled": true, "clients": everyone, "monitoring": everyone},
        "selfHeal": {
            "enabled": false, "crashLoopRestarts": 7, "stableAfter": "5m", "nodeLostAfter": "6m",
            "unresponsiveAfter": "2m", "joinTimeout": "20m", "keepCorruptVolumes": 1, "recoverQuorumAfter": "1h",
        },
        "maintenanceWindow": {"days": ["Mon"], "start": "00:00", "duration": "8d", "timeZone": "Europe/Berlin"},
        "spread": {"enabled": false, "after": "2m"},
        "maintenance": {
            "defrag": {"enabled": false, "thresholdPercent": 30, "thresholdBytes": "10Mi"},
            "reclaimSpace": false, "hashCheckInterval": "10s",
        },
        "bootstrap": {"restore": {"snapshotName": "never-read"}},
        "deletionProtection": true,
        "suspend": true,
    });
    edit["pod"]["env"] = json!([{"name": "GOMAXPROCS", "value": "2"}]);
    edit["pod"]["sidecars"] = json!([sidecar]);
    edit["pod"]["omitUserID"] = json!(true);
    edit["pod"]["containerSecurityContext"] = json!({"runAsGroup": 65532});
    for object in ["pod", "storage", "service", "peerService"] {
        for kind in ["labels", "annotations"] {
            edit[object][kind] = tags()[kind].clone();
        }
    }
    edit
}

fn fewer_and_elsewhere() -> Value {
    json!({"replicas": 1, "storage": {"size": "640Mi", "storageClassName": "roaming", "whenDeleted": "Delete"}})
}

fn other_tls() -> Value {
    json!({"tls": {
        "peer": {"mode": "Disabled"},
        "client": {"requireCertificate": false, "allowPlaintext": true, "extraSANs": ["etcd.example.com"]},
        "certificateLifetime": "30d", "caLifetime": "300d", "clusterDomain": "example.com",
    }})
}

fn rotation() -> Value {
    json!({"tls": {"rotationRequestedAt": "now", "caOverlap": "0s"}})
}

fn issued() -> Value {
    let port = |issuer| json!({"mode": "CertManager", "issuerRef": {"name": issuer, "kind": "Issuer", "group": "cert-manager.io"}});
    let mut tls = json!({"peer": port(ISSUERS[0]), "client": port(ISSUERS[1])});
    // Under a shared CA the peer port checks the caller's address, and would refuse the scenario's own calls.
    tls["peer"]["dedicatedCA"] = json!(true);
    json!({"tls": tls})
}

fn given() -> Value {
    let mut tls = provided(&own_secrets("demo"));
    for (port, bundle) in ["peer", "client"].into_iter().zip(BUNDLES) {
        tls[port]["issuerRef"] = Value::Null;
        tls[port]["caSecretName"] = json!(bundle);
        tls[port]["dedicatedCA"] = json!(true);
    }
    json!({"tls": tls})
}

fn pinned(digest: &str) -> Value {
    json!({"image": {"digest": digest}})
}

fn in_memory() -> Value {
    json!({"storage": {"medium": "Memory"}})
}

async fn every_field(ctx: Ctx) -> Result<()> {
    let nodes = kubectl(&["get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"]).await?;
    let nodes: Vec<_> = nodes.split_whitespace().filter(|node| *node != "system").map(String::from).collect();
    let image = |repository: &str| format!("{repository}:v{V7}");
    let _copies = faults::image::lend(&image(names::DEFAULT_REPOSITORY), &image(MIRROR), &nodes).await?;
    let (storage, options) =
        (json!({"size": "512Mi", "storageClassName": "local"}), json!({"quotaBackendBytes": "64Mi"}));
    let cluster = ctx.form(json!({"version": DEFAULT_VERSION, "storage": storage, "options": options})).await?;
    let (client, before) = (cluster.steady_client().await?, likeness(&cluster).await?);
    let original = json!(cluster.get().await?.spec);
    let revert = async |edit: Value| {
        let mut undone = undo(&edit, &original);
        // A size cannot shrink.
        undone.get_mut("storage").and_then(|storage| storage.as_object_mut()?.remove("size"));
        cluster.patch(undone).await
    };

    cluster.patch(one_roll()).await?;
    cluster.reports(PROGRESSING, "False", Reason::Suspended).await?;
    cluster.patch(json!({"suspend": false})).await?;
    shows_one_roll(&cluster).await?;
    revert(one_roll()).await?;
    is_as_before(&cluster, &before).await?;

    cluster.patch(fewer_and_elsewhere()).await?;
    let member = &cluster.ready().await?[0];
    let claim = json!({"storageClassName": "roaming", "resources": {"requests": {"storage": "640Mi"}}});
    let claim = json!({"metadata": {"ownerReferences": [{"kind": "EtcdCluster"}]}, "spec": claim});
    expect(member, ctx.get::<PersistentVolumeClaim>(member).await?, claim)?;

    let old_ca = client_ca(&cluster).await?;
    cluster.patch(rotation()).await?;
    eventually("the old CA to be dropped", || async {
        ensure!(!client_ca(&cluster).await?.contains(&old_ca), "clients still trust it");
        cluster.check_ready().await
    })
    .await?;
    through_other_sources(&cluster).await?;
    let own = [names::peer_ca_secret("demo"), names::ca_secret("demo")];
    moves::change(&cluster, revert(given()), &own).await.context("back to Managed")?;
    revert(rotation()).await?;

    let plain = format!("{}:v{DEFAULT_VERSION}", names::DEFAULT_REPOSITORY);
    let digest = faults::image::digest(&plain, &nodes[0])?;
    let _pulled = faults::image::lend(&plain, &format!("{}@{digest}", names::DEFAULT_REPOSITORY), &nodes).await?;
    cluster.patch(pinned(&digest)).await?;
    let member = &cluster.ready().await?[0];
    let spec = json!({"containers": [{"image": format!("{plain}@{digest}")}]});
    expect(member, ctx.get::<Pod>(member).await?.spec, spec)?;
    revert(pinned(&digest)).await?;

    cluster.patch(other_tls()).await?;
    peers_use(&cluster, "http://").await?;
    revert(other_tls()).await?;
    peers_use(&cluster, "https://").await?;

    cluster.patch(in_memory()).await?;
    let member = &cluster.ready().await?[0];
    expect(member, cluster.member_status(member).await?, json!({"medium": "Memory"}))?;
    cluster.patch(json!({"storage": {"medium": "PVC", "storageClassName": "local"}})).await?;
    revert(fewer_and_elsewhere()).await?;
    is_as_before(&cluster, &before).await?;

    let mut now = json!(cluster.get().await?.spec);
    now["storage"]["size"] = original["storage"]["size"].clone();
    ensure!(now == original, "the spec was {original}, and is {now}");
    cluster.verify_steady(client).await
}

async fn through_other_sources(cluster: &Cluster) -> Result<()> {
    let (ctx, issuers) = (&cluster.ctx, ISSUERS.map(String::from));
    let to_issued = moves::change(cluster, cluster.patch(issued()), &issuers);
    with_issuers(ctx, &ISSUERS, to_issued).await.context("to CertManager")?;

    moves::provide(ctx, "own").await?;
    let [peer, _, client] = own_secrets("demo");
    for (secret, bundle) in [peer, client].iter().zip(BUNDLES) {
        Credentials::load(ctx, secret).await?.store(ctx, bundle).await?;
    }
    moves::change(cluster, cluster.patch(given()), &BUNDLES.map(String::from)).await.context("to Provided")
}

/// The merge patch that takes `edit` back.
fn undo(edit: &Value, original: &Value) -> Value {
    match edit.as_object().filter(|_| original.is_object()) {
        Some(fields) => fields.iter().map(|(name, field)| (name.clone(), undo(field, &original[name]))).collect(),
        None => original.clone(),
    }
}

async fn shows_one_roll(cluster: &Cluster) -> Result<()> {
    let (ctx, edit) = (&cluster.ctx, one_roll());
    let etcd = json!({
        "image": format!("{MIRROR}:v{V7}"),
        "imagePullPolicy": "Never",
        "args": [
            "--quota-backend-bytes=104857600", "--auto-compaction-mode=revision", "--auto-compaction-retention=1000000",
            "--snapshot-count=5000", "--log-level=warn", "--max-txn-ops=256",
        ],
        "env": edit["pod"]["env"],
        "resources": edit["resources"],
        "securityContext": edit["pod"]["containerSecurityContext"],
    });
    let rest = json!({
        "containers": [etcd, edit["pod"]["sidecars"][0]],
        "imagePullSecrets": edit["image"]["pullSecrets"],
        "securityContext": {"runAsGroup": null},
    });
    for member in cluster.ready().await? {
        let (pod, claim) = (ctx.get::<Pod>(&member).await?, ctx.get::<PersistentVolumeClaim>(&member).await?);
        expect(&member, &pod, json!({"metadata": tags(), "spec": placement()}))?;
        expect(&member, &pod.spec, rest.clone())?;
        expect(&member, &claim.metadata, tags())?;
    }
    expect(
        "the Service",
        ctx.get::<Service>("demo").await?,
        json!({"metadata": tags(), "spec": {"type": "NodePort"}}),
    )?;
    expect("the peer Service", ctx.get::<Service>("demo-peers").await?.metadata, tags())?;
    ctx.get::<NetworkPolicy>("demo").await?;
    let deleted = ctx.kubectl(&["delete", "etcdcluster", "demo", "--dry-run=server"]).await;
    ensure!(deleted.is_err(), "a protected cluster can be deleted");
    expect("the status", ctx.get::<EtcdCluster>("demo").await?.status, json!({"authEnabled": true}))
}

async fn client_ca(cluster: &Cluster) -> Result<String> {
    let secret = cluster.ctx.get::<Secret>(&names::client_secret(&cluster.name)).await?;
    Ok(String::from_utf8(secret.data.unwrap_or_default().remove("ca.crt").context("there is no ca.crt")?.0)?)
}

async fn peers_use(cluster: &Cluster, scheme: &str) -> Result<()> {
    eventually(&format!("peer URLs with {scheme}"), || async {
        let urls: Vec<_> = cluster.member_list().await?.into_iter().flat_map(|member| member.peer_urls).collect();
        ensure!(urls.iter().all(|url| url.starts_with(scheme)), "they are {urls:?}");
        Ok(())
    })
    .await?;
    cluster.ready().await.map(drop)
}

/// What the edits reach, without the names and IDs that differ from one member to the next.
async fn likeness(cluster: &Cluster) -> Result<Value> {
    let (ctx, mut members) = (&cluster.ctx, Vec::new());
    for member in cluster.check_ready().await? {
        let (pod, claim) = (ctx.get::<Pod>(&member).await?, ctx.get::<PersistentVolumeClaim>(&member).await?);
        members.push(json!({
            "template": pod.annotations().get("etcd-operator.rs/template"),
            "version": cluster.member_status(&member).await?.version,
            "labels": [pod.labels().len(), claim.labels().len()],
            "owners": claim.owner_references().len(),
            "class": claim.spec.and_then(|spec| spec.storage_class_name),
        }));
    }
    let mut services = Vec::new();
    for service in cluster.owned::<Service>().await? {
        services.push(json!([service.labels(), service.spec.as_ref().map(|spec| &spec.type_)]));
    }
    let (policies, auth) = (cluster.names::<NetworkPolicy>().await?, cluster.status().await?.auth_enabled);
    Ok(json!({"members": members, "services": services, "policies": policies, "auth": auth}))
}

async fn is_as_before(cluster: &Cluster, before: &Value) -> Result<()> {
    cluster.ready().await?;
    eventually("the cluster to be as it was", || async {
        let now = likeness(cluster).await?;
        ensure!(now == *before, "it was {before}, and is {now}");
        Ok(())
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These have Kubernetes' own types, which pass through whole, or are not read once the cluster has formed.
    const WHOLE: &[&str] = &["bootstrap", "pod.affinity", "pod.containerSecurityContext", "pod.securityContext"];

    fn unedited(schema: &Value, edits: &[&Value], prefix: &str, found: &mut Vec<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{prefix}{name}");
            let edits: Vec<_> = edits.iter().filter_map(|edit| edit.get(name)).collect();
            if edits.is_empty() {
                found.push(path);
            } else if !WHOLE.contains(&path.as_str()) {
                unedited(field, &edits, &format!("{path}."), found);
            }
        }
    }

    #[test]
    fn no_field_of_the_spec_is_left_out() {
        let [(_, crd), ..] = api::crds();
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let mut found = Vec::new();
        let edits =
            [one_roll(), fewer_and_elsewhere(), rotation(), issued(), given(), pinned(""), other_tls(), in_memory()];
        unedited(spec, &edits.each_ref(), "", &mut found);
        // The `classes-` scenarios change it, since that takes a second operator.
        found.retain(|it| it != "className");
        assert!(found.is_empty(), "add {found:?} to one of the edits");
    }
}
