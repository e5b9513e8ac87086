//! What Pods and Secrets that are none of the operator's business cost it.

use anyhow::Result;
use futures::{TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Api;
use serde_json::json;

use super::{
    Fleet,
    operator::Leader,
    restart::{self, Start},
    stand_in::{create, create_namespace},
};
use crate::{bench::spread::Spread, harness::kubectl};

const AT_ONCE: usize = 4;
/// Two starts in front of the same objects differ by this much.
const NOISE: f64 = 1.05;

pub async fn measure(fleet: &Fleet<'_>) -> Result<()> {
    let (findings, count) = (fleet.findings, fleet.args.fleet.unrelated);
    let namespace = format!("{}-unrelated", fleet.ctx.namespace);
    let without = restart::repeatedly(fleet).await?;

    let leader = Leader::find(&fleet.ctx).await?;
    create_namespace(&fleet.ctx.client, &namespace).await?;
    let ((), load) = leader.load_during(fill(fleet, &namespace, count)).await?;
    let beside = format!("beside {count} unrelated Pods and as many Secrets");
    findings.judge(
        &format!("{beside}: CPU while they are made (% of a core)"),
        Spread::of([load]),
        "under 10",
        load < 10.0,
    );

    let with = restart::repeatedly(fleet).await?;
    let compare = |what: &str, figure: fn(&Start) -> f64| {
        let [with, without] = [&with, &without].map(|starts| Spread::of(starts.iter().map(figure)));
        let is_met = with.median <= without.most.max(NOISE * without.median);
        findings.judge(&format!("{beside}: {what}"), format!("{with}; without them {without}"), "the same", is_met);
    };
    compare("resident memory (MiB)", |it| it.resident);
    compare("start-up (s)", |it| it.seconds);
    compare("CPU for start-up (s)", |it| it.cpu_seconds);
    kubectl(&["delete", "namespace", &namespace]).await.map(drop)
}

/// They look like another operator's etcd. No scheduler takes the Pods up.
async fn fill(fleet: &Fleet<'_>, namespace: &str, count: u32) -> Result<()> {
    let pods = &Api::<Pod>::namespaced(fleet.ctx.client.clone(), namespace);
    let secrets = &Api::<Secret>::namespaced(fleet.ctx.client.clone(), namespace);
    let make = |number: u32| async move {
        let labels = json!({"app.kubernetes.io/name": "etcd", "app.kubernetes.io/managed-by": "another"});
        let metadata = json!({"name": format!("unrelated-{number}"), "labels": labels});
        let spec = json!({"schedulerName": "none", "containers": [{"name": "etcd", "image": "lab.test/busybox:1"}]});
        create(pods, json!({"metadata": metadata, "spec": spec})).await?;
        create(secrets, json!({"metadata": metadata, "stringData": {"value": "x".repeat(2048)}})).await
    };
    stream::iter((0..count).map(Ok)).try_for_each_concurrent(AT_ONCE, make).await
}
