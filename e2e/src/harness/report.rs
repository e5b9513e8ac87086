//! What a failed scenario leaves to read.

use anyhow::Result;
use api::{EtcdCluster, EtcdMember, names};
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::{Api, ResourceExt, api::LogParams};

use super::{Conditions, Ctx, OPERATOR, conditions::describe};

const EVENTS: usize = 50;
const MEMBER_LINES: usize = 6;
const OPERATOR_LINES: usize = 50;
const WIDTH: usize = 320;
/// The kubelet and the controllers say these of every Pod and volume.
const ROUTINE: [&str; 6] = ["Scheduled", "Pulled", "Created", "WaitForFirstConsumer", "ExternalProvisioning", "NoPods"];

/// The namespace's objects, Events and logs. A part that cannot be read says why, and the rest still follows.
pub async fn explain(ctx: &Ctx) -> String {
    let objects = ctx
        .kubectl(&[
            "get",
            "etcdclusters,etcdmembers,etcdusers,etcdsnapshots,etcdsnapshotschedules,pods,pvc,pdb",
            "-o",
            "wide",
        ])
        .await;
    let sections = [
        ("objects", objects.map(|table| table.lines().map(String::from).collect())),
        ("conditions", conditions(ctx).await),
        ("events", events(ctx).await),
        ("member logs", member_logs(ctx).await),
        ("operator log", operator_log(ctx).await),
    ];
    let mut text = String::new();
    for (title, lines) in sections {
        text += &format!("  --- {title} of {}\n", ctx.namespace);
        for line in lines.unwrap_or_else(|error| vec![format!("{error:#}")]) {
            text += &format!("  {}\n", &line[..line.floor_char_boundary(WIDTH)]);
        }
    }
    text
}

async fn conditions(ctx: &Ctx) -> Result<Vec<String>> {
    fn lines(object: &impl Conditions) -> impl Iterator<Item = String> {
        let notable = object.conditions().iter().filter(|it| !["Healthy", "NotWaiting"].contains(&it.reason.as_str()));
        notable.map(|condition| format!("{}: {}", object.name_any(), describe(condition)))
    }
    let (clusters, members) = (ctx.list::<EtcdCluster>("").await?, ctx.list::<EtcdMember>("").await?);
    Ok(clusters.iter().flat_map(lines).chain(members.iter().flat_map(lines)).collect())
}

async fn events(ctx: &Ctx) -> Result<Vec<String>> {
    let line = |event: Event| {
        let reason = event.reason.filter(|reason| !ROUTINE.contains(&reason.as_str()))?;
        let time = event.metadata.creation_timestamp?.0.strftime("%T").to_string();
        let (kind, name) = (event.involved_object.kind?, event.involved_object.name?);
        Some(format!("{time} {kind}/{name} {reason}: {}", event.message.unwrap_or_default().replace('\n', " ")))
    };
    Ok(last(EVENTS, ctx.events().await?.into_iter().filter_map(line).collect()))
}

async fn member_logs(ctx: &Ctx) -> Result<Vec<String>> {
    let params = LogParams { container: Some(names::CONTAINER.into()), tail_lines: Some(200), ..LogParams::default() };
    let mut lines = Vec::new();
    let (members, others) = (names::MEMBER_LABEL, format!("!{},app.kubernetes.io/component=etcd", names::MEMBER_LABEL));
    let pods = [ctx.list::<Pod>(members).await?, ctx.list::<Pod>(&others).await?];
    for name in pods.iter().flatten().map(Pod::name_any) {
        let log = ctx.api::<Pod>().logs(&name, &params).await.unwrap_or_else(|_| "no log".into());
        let notable = log.lines().filter(|line| !line.starts_with(r#"{"level":"info""#));
        lines.extend(last(MEMBER_LINES, notable.map(|line| format!("{name}: {line}")).collect()));
    }
    Ok(lines)
}

async fn operator_log(ctx: &Ctx) -> Result<Vec<String>> {
    let pods = Api::<Pod>::namespaced(ctx.client.clone(), OPERATOR);
    let params = LogParams { since_seconds: Some(600), ..LogParams::default() };
    let mut lines = Vec::new();
    for pod in pods.list(&Default::default()).await? {
        let log = pods.logs(&pod.name_any(), &params).await.unwrap_or_default();
        let ours = log.lines().filter(|line| line.contains(&ctx.namespace));
        lines.extend(ours.map(|line| line.replace(&ctx.namespace, "~")));
    }
    // Each line starts with its time.
    lines.sort();
    Ok(last(OPERATOR_LINES, lines))
}

fn last(count: usize, mut lines: Vec<String>) -> Vec<String> {
    lines.split_off(lines.len().saturating_sub(count))
}
