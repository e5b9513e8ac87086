//! Nodes that fail. Kubernetes takes twenty seconds to notice, and nothing else can use the lab meanwhile, so each
//! scenario fails three nodes at once, in three ways. Each cluster has one member on one of them.

use anyhow::{Context, Result, ensure};
use api::{Medium, Reason, names};
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim, Pod};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::json;

use super::{
    expect::{Footprint, PAST_THE_TIMER, TIMER, names_runbook, outlast},
    trial::Trial,
};
use crate::{
    faults::node,
    harness::{Ctx, Needs, Scenario, eventually},
};

const FAILING: [&str; 3] = ["node-1", "node-2", "node-3"];
const SOUND: [&str; 2] = ["node-4", "node-5"];

pub fn scenarios() -> Vec<Scenario> {
    use Medium::{Memory, Pvc};
    let all = [
        Scenario::new("heal-nodes-lost", |ctx| lost(ctx, [Memory, Pvc, Pvc])).quick(),
        Scenario::new("heal-nodes-lost-other-media", |ctx| lost(ctx, [Pvc, Memory, Memory])),
        Scenario::new("heal-nodes-return", returning),
        Scenario::new("heal-nodes-return-other-media", returning_on_other_media),
    ];
    all.into_iter().map(|scenario| scenario.needs(Needs::WholeLab).any_version().takes(105)).collect()
}

/// A cluster with one member, the victim, on a node that is to fail.
struct Exposed {
    trial: Trial,
    victim: String,
    before: Footprint,
}

async fn expose(ctx: &Ctx, node: &str, medium: Medium, node_lost_after: &str) -> Result<Exposed> {
    let hostname = "kubernetes.io/hostname";
    let term = json!({"matchExpressions": [{"key": hostname, "operator": "In", "values": [node, SOUND[0], SOUND[1]]}]});
    let pod = json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "topologySpreadConstraints": [
            {"topologyKey": hostname, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"},
        ],
    });
    let spec = json!({"pod": pod, "selfHeal": {"nodeLostAfter": node_lost_after}});
    let trial = Trial::named(ctx, &format!("{node}-"), medium, spec).await?;
    let is_there = |pod: &Pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.as_deref() == Some(node));
    let victim = trial.owned().await?.into_iter().find(is_there).with_context(|| format!("no member is on {node}"))?;
    Ok(Exposed { before: trial.footprint().await?, victim: victim.name_any(), trial })
}

async fn lost(ctx: Ctx, media: [Medium; 3]) -> Result<()> {
    let [off, cut, deleted] = FAILING;
    let mut clusters = Vec::new();
    for (node, medium) in FAILING.into_iter().zip(media) {
        clusters.push(expose(&ctx, node, medium, "1h").await?);
    }
    ctx.defer(nodes_are_back(ctx.clone()));
    let faults = tokio::try_join!(node::power_off(off), node::cut(cut), node::power_off(deleted))?;
    nodes(&ctx).delete(deleted, &DeleteParams::default()).await?;
    // Kubernetes does the same a minute later. What is left is a volume that is tied to a node that is gone, or of a
    // Memory member nothing to wait for.
    let stranded = &clusters[2];
    ctx.api::<Pod>().delete(&stranded.victim, &DeleteParams::default().grace_period(0)).await?;

    try_join_all(clusters.iter().map(async |Exposed { trial, victim, .. }| {
        if trial.name == stranded.trial.name && trial.medium == Medium::Memory {
            return trial.replaced(victim, Reason::PodLost).await;
        }
        names_runbook(&trial.diagnosed(victim, Reason::NodeLost).await?, Reason::NodeLost)?;
        trial.waits(victim, Reason::AwaitingTimeout).await?;
        ensure!(trial.member_names().await? == trial.founders, "{victim} was not waited for");
        trial.heal_with(json!({"nodeLostAfter": TIMER})).await?;
        trial.replaced(victim, Reason::NodeLost).await
    }))
    .await?;
    for Exposed { victim, .. } in &clusters[..2] {
        ctx.get::<Pod>(victim).await.context("the old Pod was to outlast the heal")?;
    }

    // Behind the cut cable the old member still runs, with its data, and takes itself for a voter.
    let successors = try_join_all(clusters.iter().map(|it| it.trial.footprint())).await?;
    tokio::try_join!(faults.0.end(), faults.1.end(), faults.2.end())?;
    try_join_all(clusters.into_iter().zip(successors).map(async |(Exposed { trial, victim, .. }, healed)| {
        ctx.gone::<Pod>(&victim).await?;
        ctx.gone::<PersistentVolumeClaim>(&victim).await?;
        trial.untouched_since(&healed).await?;
        trial.finish().await
    }))
    .await
    .map(drop)
}

async fn returning(ctx: Ctx) -> Result<()> {
    let [held, rebooted, muted] = FAILING;
    let (on_held, on_muted) =
        tokio::try_join!(expose(&ctx, held, Medium::Pvc, TIMER), expose(&ctx, muted, Medium::Memory, TIMER))?;
    let (pvc, memory) =
        tokio::try_join!(expose(&ctx, rebooted, Medium::Pvc, "1h"), expose(&ctx, rebooted, Medium::Memory, "1h"))?;
    ctx.defer(nodes_are_back(ctx.clone()));
    tokio::try_join!(planned_reboot(held, on_held), short_reboot(rebooted, pvc, memory), not_ready(muted, on_muted))
        .map(drop)
}

async fn returning_on_other_media(ctx: Ctx) -> Result<()> {
    let [held, _, muted] = FAILING;
    let (on_held, on_muted) =
        tokio::try_join!(expose(&ctx, held, Medium::Memory, TIMER), expose(&ctx, muted, Medium::Pvc, TIMER))?;
    ctx.defer(nodes_are_back(ctx.clone()));
    tokio::try_join!(planned_reboot(held, on_held), not_ready(muted, on_muted)).map(drop)
}

async fn planned_reboot(node: &'static str, exposed: Exposed) -> Result<()> {
    let Exposed { trial, victim, .. } = &exposed;
    trial.ctx.defer(hold(trial.ctx.clone(), node, None));
    hold(trial.ctx.clone(), node, Some(Timestamp::now() + SignedDuration::from_hours(1))).await?;
    let outage = node::power_off(node).await?;
    trial.diagnosed(victim, Reason::NodeLost).await?;
    outlast(PAST_THE_TIMER).await?;
    let waiting = trial.waits(victim, Reason::AwaitingTimeout).await?;
    ensure!(waiting.message.contains("planned reboot"), "it waits for another reason: {}", waiting.message);
    outage.end().await?;
    if trial.medium == Medium::Pvc {
        return is_the_same_member(exposed, 1).await;
    }
    // A hold is for a member that may come back, and this one has come back with nothing.
    trial.replaced(victim, Reason::DataLost).await?;
    exposed.trial.finish().await
}

async fn short_reboot(node: &str, pvc: Exposed, memory: Exposed) -> Result<()> {
    let Exposed { trial, victim, before } = memory;
    trial.only_reported(&victim, Reason::DataLost, async { node::power_off(node).await?.end().await }).await?;
    trial.untouched_since(&before).await.context("the Pod was to keep its UID")?;
    ensure!(!trial.target(&victim).await?.has_wal()?, "{victim} began a new log, and could vote with it");
    trial.replaced_once_enabled(&victim, Reason::DataLost).await?;
    trial.finish().await?;
    is_the_same_member(pvc, 1).await
}

async fn not_ready(node: &str, exposed: Exposed) -> Result<()> {
    let silence = node::mute_kubelet(node).await?;
    exposed.trial.left_alone(&exposed.victim, Reason::NodeNotReady).await?;
    silence.end().await?;
    is_the_same_member(exposed, 0).await
}

async fn is_the_same_member(Exposed { trial, victim, before }: Exposed, reboots: i32) -> Result<()> {
    trial.restarted(&victim, reboots).await?;
    trial.ready().await?;
    trial.untouched_since(&before).await?;
    ensure!(trial.restarts(&victim).await? == reboots, "{victim} was restarted");
    trial.finish().await
}

fn nodes(ctx: &Ctx) -> Api<Node> {
    Api::all(ctx.client.clone())
}

async fn hold(ctx: Ctx, node: &str, until: Option<Timestamp>) -> Result<()> {
    let patch = Patch::Merge(json!({"metadata": {"annotations": {names::HOLD_UNTIL_ANNOTATION: until}}}));
    nodes(&ctx).patch(node, &PatchParams::default(), &patch).await?;
    Ok(())
}

/// The next scenario counts on every node. One that is not ready has a taint.
async fn nodes_are_back(ctx: Ctx) -> Result<()> {
    eventually("every node to be back", || async {
        for name in FAILING {
            let taints = nodes(&ctx).get(name).await?.spec.and_then(|spec| spec.taints).unwrap_or_default();
            ensure!(taints.is_empty(), "{name} has {taints:?}");
        }
        Ok(())
    })
    .await
}
