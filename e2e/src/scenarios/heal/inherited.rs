//! Faults that a successor would inherit. Each hits one member first, whom the gate would let the operator replace,
//! and then all three.

use anyhow::{Context, Result, ensure};
use api::{
    Medium, Reason,
    condition::{AVAILABLE, PROGRESSING, READY, WAITING},
    names,
};
use k8s_openapi::api::core::v1::{Node, Pod, Secret};
use kube::{
    Api, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    expect::{Footprint, names_runbook},
    trial::{Trial, on_both},
};
use crate::{
    faults::image,
    harness::{Cluster, Conditions, Ctx, Needs, Scenario, eventually},
    scenarios::support::target,
};

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        on_both("heal-out-of-memory", out_of_memory, |it| it.any_version().quick().takes(55)),
        on_both("heal-bad-flag", bad_flag, |it| it.needs(Needs::Nothing).quick().takes(45)),
        on_both("heal-missing-image", missing_image, |it| it.any_version().quick().takes(45)),
        on_both("heal-missing-secret", missing_secret, |it| it.any_version().takes(55)),
        on_both("heal-missing-mount", missing_mount, |it| it.needs(Needs::Nothing).any_version().takes(40)),
        on_both("heal-stuck-sidecar", stuck_sidecar, |it| it.needs(Needs::Nothing).any_version().takes(60)),
        on_both("heal-born-stuck", born_stuck, |it| it.needs(Needs::Nothing).any_version().takes(50)),
        on_both("heal-full-volume", full_volume, |it| it.takes(70)),
        on_both("heal-wrong-permissions", wrong_permissions, |it| it.takes(70)),
    ];
    groups.into_iter().flatten().collect()
}

/// Any other crash would be healed at the first restart.
async fn start(ctx: &Ctx, medium: Medium, mut spec: Value) -> Result<(Trial, Footprint)> {
    spec["selfHeal"] = json!({"crashLoopRestarts": 1});
    let trial = Trial::start(ctx, medium, spec).await?;
    let before = trial.footprint().await?;
    Ok((trial, before))
}

/// A heal that was only waiting for a timer would say so.
async fn is_kept(trial: &Trial, member: &str, cause: Reason, fix: &str) -> Result<()> {
    let condition = trial.diagnosed(member, cause).await?;
    trial.member_reports(member, WAITING, "False", Reason::NotWaiting).await?;
    ensure!(condition.message.contains(fix), "the fix {fix:?} is not in {:?}", condition.message);
    names_runbook(&condition, cause)?;
    trial.writer.progress().await
}

async fn all_are_down(trial: &Trial, cause: Reason) -> Result<()> {
    for member in &trial.founders {
        trial.member_reports(member, READY, "False", cause).await?;
    }
    is_unavailable(trial).await
}

async fn is_unavailable(trial: &Trial) -> Result<()> {
    eventually("an outage", || async { trial.get().await?.is(AVAILABLE, "False").map(drop) }).await
}

async fn one_then_all<T>(
    trial: &Trial,
    cause: Reason,
    fix: &str,
    cause_in: impl AsyncFn(&str) -> Result<T>,
) -> Result<Vec<T>> {
    let before = trial.footprint().await?;
    let mut faults = vec![cause_in(&trial.founders[0]).await?];
    is_kept(trial, &trial.founders[0], cause, fix).await?;
    for member in &trial.founders[1..] {
        faults.push(cause_in(member).await?);
    }
    all_are_down(trial, cause).await?;
    trial.untouched_since(&before).await?;
    Ok(faults)
}

/// The same members come back: on memory in the same Pods, since those hold the data.
async fn recovers(trial: Trial, before: &Footprint) -> Result<()> {
    trial.founders_remain().await?;
    if trial.medium == Medium::Memory {
        trial.untouched_since(before).await?;
    }
    trial.finish().await
}

async fn out_of_memory(ctx: Ctx, medium: Medium) -> Result<()> {
    let limit = |memory| json!({"resources": {"limits": {"memory": memory}}});
    let (trial, before) = start(&ctx, medium, limit("256Mi")).await?;
    trial.load(2).await?;
    one_then_all(&trial, Reason::OutOfMemory, "spec.resources", async |member| shrink(&trial, member).await).await?;
    if medium == Medium::Memory {
        trial.patch(json!({"resources": {"limits": null}})).await?;
        let refusal = trial.waits(&trial.founders[0], Reason::ObjectRefused).await?;
        ensure!(refusal.message.contains("set a higher spec.resources.limits.memory"), "{}", refusal.message);
    }
    trial.patch(limit("384Mi")).await?;
    if medium == Medium::Memory {
        ctx.event(&trial.founders[0], "CorrectedInPlace").await?;
    }
    recovers(trial, &before).await
}

/// Resizes the Pod, as an autoscaler might, to less than etcd needs. The kubelet applies that at the next start.
pub async fn shrink(cluster: &Cluster, member: &str) -> Result<()> {
    let memory = json!({"memory": "8Mi"});
    let container = json!({"name": names::CONTAINER, "resources": {"requests": memory, "limits": memory}});
    let patch = Patch::Strategic(json!({"spec": {"containers": [container]}}));
    cluster.ctx.api::<Pod>().patch_subresource("resize", member, &PatchParams::default(), &patch).await?;
    eventually("the kubelet to accept the new size", || async {
        let pod = json!(cluster.ctx.get::<Pod>(member).await?);
        let allocated = &pod["status"]["containerStatuses"][0]["allocatedResources"];
        ensure!(allocated["memory"] == memory["memory"], "it has {allocated}");
        Ok(())
    })
    .await?;
    target(cluster, member).await?.kill().await
}

async fn first_with(trial: &Trial, cause: Reason) -> Result<String> {
    eventually(&format!("a member with {cause}"), || async {
        let members = trial.members().await?;
        let failed = members.iter().find(|member| member.has(READY, "False", cause).is_ok());
        failed.map(ResourceExt::name_any).context("there is none")
    })
    .await
}

async fn bad_flag(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, before) = start(&ctx, medium, json!({})).await?;
    trial.patch(json!({"options": {"extraArgs": ["--no-such-flag=1"]}})).await?;
    // The roll stops at its first member: on a PVC one of the voters, on memory a successor.
    let first = first_with(&trial, Reason::BadFlag).await?;
    trial.restarted(&first, 1).await?;
    is_kept(&trial, &first, Reason::BadFlag, "spec.options.extraArgs").await?;
    let others: Vec<_> = trial.founders.iter().filter(|member| **member != first).collect();
    for member in &others {
        trial.member_reports(member, READY, "True", Reason::Healthy).await?;
    }
    trial.patch(json!({"options": {"extraArgs": null}})).await?;
    recovers(trial, &before).await
}

async fn missing_image(ctx: Ctx, medium: Medium) -> Result<()> {
    let nodes = Api::<Node>::all(ctx.client.clone()).list(&ListParams::default().labels("!lab.test/system")).await?;
    let nodes: Vec<_> = nodes.iter().map(Node::name_any).collect();
    let repository = format!("lab.test/{}/{medium:?}", ctx.namespace).to_lowercase();
    let tagged = |repository: &str| format!("{repository}:v{}", ctx.version);
    let copies = image::lend(&tagged(names::DEFAULT_REPOSITORY), &tagged(&repository), &nodes).await?;
    let (trial, before) = start(&ctx, medium, json!({"image": {"repository": repository}})).await?;

    futures::future::try_join_all(copies.into_iter().map(|copy| copy.end())).await?;
    let kill = async |member: &str| trial.target(member).await?.kill().await;
    one_then_all(&trial, Reason::ImageUnavailable, "spec.image", kill).await?;
    trial.patch(json!({"image": {"repository": null}})).await?;
    if medium == Medium::Memory {
        ctx.event(&trial.founders[0], "CorrectedInPlace").await?;
    }
    recovers(trial, &before).await
}

async fn missing_secret(ctx: Ctx, medium: Medium) -> Result<()> {
    let name = format!("settings-of-{medium:?}").to_lowercase();
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"gc": "90"}});
    ctx.apply(secret.clone()).await?;
    let variable = json!({"name": "GOGC", "valueFrom": {"secretKeyRef": {"name": name, "key": "gc"}}});
    let (trial, before) = start(&ctx, medium, json!({"pod": {"env": [variable]}})).await?;

    ctx.delete::<Secret>(&name).await?;
    let kill = async |member: &str| trial.target(member).await?.kill().await;
    one_then_all(&trial, Reason::ConfigMissing, &name, kill).await?;
    match medium {
        Medium::Pvc => trial.patch(json!({"pod": {"env": null}})).await?,
        // A Pod's variables cannot change, and a new Pod would have no data.
        Medium::Memory => ctx.apply(secret).await?,
    }
    recovers(trial, &before).await
}

/// The Pod's status says nothing of a volume that the kubelet cannot mount.
async fn missing_mount(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, before) = start(&ctx, medium, json!({})).await?;
    let sidecar = json!({
        "name": "gateway",
        "image": format!("{}:v{}", names::DEFAULT_REPOSITORY, ctx.version),
        "command": ["etcd", "gateway", "start"],
        "volumeMounts": [{"name": "settings", "mountPath": "/settings"}],
    });
    let volume = json!({"name": "settings", "secret": {"secretName": "no-such-secret"}});
    trial.patch(json!({"pod": {"sidecars": [sidecar], "volumes": [volume]}})).await?;
    let first = first_with(&trial, Reason::ConfigMissing).await?;
    is_kept(&trial, &first, Reason::ConfigMissing, "Secret no-such-secret").await?;
    trial.patch(json!({"pod": {"sidecars": null, "volumes": null}})).await?;
    recovers(trial, &before).await
}

fn with_a_stuck_sidecar() -> Value {
    json!({"pod": {"sidecars": [{"name": "proxy", "image": "no-such-image", "imagePullPolicy": "Never"}]}})
}

/// Waits until `count` voters name the sidecar that keeps them out of service.
async fn kept_out(cluster: &Cluster, count: usize) -> Result<Vec<String>> {
    eventually(&format!("{count} members that name their sidecar"), || async {
        let mut members = cluster.members().await?;
        members.retain(|it| it.has(READY, "False", Reason::Starting).is_ok_and(|it| it.message.contains("proxy")));
        ensure!(members.len() == count, "there are {}", members.len());
        Ok(members.iter().map(ResourceExt::name_any).collect())
    })
    .await
}

/// etcd runs beside a container that never starts, so the Pod stays pending, where the budget does not protect it.
async fn stuck_sidecar(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, _) = start(&ctx, medium, json!({})).await?;
    trial.patch(with_a_stuck_sidecar()).await?;
    let stuck = kept_out(&trial, 1).await?.remove(0);
    eventually("the cluster to name it too", || async {
        let rolling = trial.reports(PROGRESSING, "True", Reason::Rolling).await?;
        rolling.message.contains("proxy").then_some(()).context(rolling.message)
    })
    .await?;
    let others: Vec<_> = trial.founders.iter().filter(|member| **member != stuck).cloned().collect();
    if medium == Medium::Pvc {
        trial.patch_member(&others[0], json!({"paused": true})).await?;
        let refusal = trial.member_reports(&others[0], WAITING, "True", Reason::AwaitingTurn).await?;
        ensure!(refusal.message.contains("spec.pod.sidecars"), "the fix is not in {:?}", refusal.message);
        trial.patch_member(&others[0], json!({"paused": false})).await?;
    }
    trial.writer.progress().await?;
    for member in &others {
        trial.member_reports(member, READY, "True", Reason::Healthy).await?;
    }
    // Not a revert, so that every member is out of date.
    trial.patch(json!({"pod": {"sidecars": null, "env": [{"name": "GOMAXPROCS", "value": "1"}]}})).await?;
    trial.finish().await
}

/// No member is ever ready, so a roll that waited for the others would never begin.
async fn born_stuck(ctx: Ctx, medium: Medium) -> Result<()> {
    let mut spec = with_a_stuck_sidecar();
    spec["storage"] = json!({"medium": medium});
    let cluster = ctx.create(&format!("{medium:?}").to_lowercase(), spec).await?;
    kept_out(&cluster, 3).await?;
    cluster.patch(json!({"pod": {"sidecars": null}})).await?;
    cluster.ready().await?;
    cluster.verify(cluster.writer().await?).await
}

async fn full_volume(ctx: Ctx, medium: Medium) -> Result<()> {
    let class = (medium == Medium::Pvc).then_some("sized");
    let (trial, before) = start(&ctx, medium, json!({"storage": {"size": "160Mi", "storageClassName": class}})).await?;
    let first = &trial.founders[0];
    let mut ballast = vec![trial.target(first).await?.fill_volume().await?];
    trial.restarted(first, 1).await?;
    is_kept(&trial, first, Reason::VolumeFull, "spec.storage.size").await?;
    trial.untouched_since(&before).await?;

    if medium == Medium::Memory {
        // A tmpfs cannot grow, so the larger size takes new members.
        trial.patch(json!({"storage": {"size": "256Mi"}})).await?;
        trial.ready_without(first).await?;
        return trial.finish().await;
    }
    // The next member to fail takes the quorum with it, and so ends the writes that would fail the last.
    for member in &trial.founders[1..] {
        ballast.push(trial.target(member).await?.fill_volume().await?);
    }
    is_unavailable(&trial).await?;
    trial.patch(json!({"storage": {"size": "256Mi"}})).await?;
    recovers(trial, &before).await
}

async fn wrong_permissions(ctx: Ctx, medium: Medium) -> Result<()> {
    let (trial, before) = start(&ctx, medium, json!({})).await?;
    let deny = async |member: &str| trial.target(member).await?.deny_access().await;
    let mut faults = one_then_all(&trial, Reason::PermissionDenied, "spec.pod.securityContext", deny).await?;
    match medium {
        // The kubelet gives a new group access to every file of the volume.
        Medium::Pvc => trial.patch(json!({"pod": {"securityContext": {"fsGroup": 4242}}})).await?,
        Medium::Memory => {
            for fault in faults.drain(..) {
                fault.end().await?;
            }
        }
    }
    recovers(trial, &before).await
}
