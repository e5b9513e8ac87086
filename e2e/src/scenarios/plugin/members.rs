//! Every action on a member, under a client that must notice none, with TLS and authentication on.

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Reason, condition::WAITING};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::{Value, json};

use super::laptop::Laptop;
use crate::{
    harness::{Cluster, Ctx, eventually},
    scenarios::support::{expect, ids, target, uids, untouched},
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let laptop = Laptop::new(&ctx).await?;
    let cluster = ctx.form(json!({"auth": {"enabled": true}})).await?;
    let (client, (leader, followers)) = (cluster.steady_client().await?, cluster.roles().await?);
    let (first, second) = (&followers[0], &followers[1]);
    shows_a_healthy_cluster(&cluster, &laptop, &leader).await?;
    dry_runs_change_nothing(&cluster, &laptop, first).await?;

    done(&laptop, &format!("leader demo {first}")).await?;
    laptop.says("status demo", 0, json!({"leader": first})).await?;
    done(&laptop, &format!("defrag {second}")).await?;
    let pod = cluster.pod_uid(second).await?;
    done(&laptop, &format!("restart demo {second}")).await?;
    ensure!(cluster.pod_uid(second).await? != pod, "{second} has its old Pod");

    a_second_pause_is_refused_as_the_operator_would(&cluster, &laptop, second, &leader).await?;

    let replaced = done(&laptop, &format!("replace demo {first} --yes")).await?;
    let members = ids(&cluster).await?;
    ensure!(!members.contains_key(first) && members.contains_key(successor(&replaced)?), "etcd lists {members:?}");
    let node = free_node(&cluster).await?;
    let moved = done(&laptop, &format!("move demo {leader} --to {node} --yes")).await?;
    expect("the successor", ctx.get::<Pod>(successor(&moved)?).await?.spec, json!({"nodeName": node}))?;
    cluster.verify_steady(client).await?;

    explains_a_lost_quorum(&cluster, &laptop).await?;
    laptop.dialled_only_the_api_server(&cluster, &cluster.ready().await?[0]).await
}

async fn done(laptop: &Laptop, words: &str) -> Result<Value> {
    laptop.says(&format!("member {words} --wait --timeout 2m"), 0, json!({"result": "Done"})).await
}

fn successor(outcome: &Value) -> Result<&str> {
    outcome["successor"].as_str().context("no successor is named")
}

async fn free_node(cluster: &Cluster) -> Result<String> {
    let taken = Vec::from_iter(cluster.owned::<Pod>().await?.into_iter().filter_map(|pod| pod.spec?.node_name));
    let workers = ListParams::default().labels("topology.kubernetes.io/zone");
    let nodes = Api::<Node>::all(cluster.ctx.client.clone()).list(&workers).await?;
    nodes.iter().map(Node::name_any).find(|node| !taken.contains(node)).context("every node has a member")
}

async fn shows_a_healthy_cluster(cluster: &Cluster, laptop: &Laptop, leader: &str) -> Result<()> {
    let member = |(name, id): (String, u64)| {
        let role = if name == leader { "Leader" } else { "Follower" };
        json!({"name": name, "memberID": format!("{id:x}"), "role": role, "ready": true, "quotaBytes": 2_u64 << 30})
    };
    let expected = json!({
        "live": true, "operator": "Running", "quorum": true, "failureTolerance": 1, "authEnabled": true,
        "members": Vec::from_iter(ids(cluster).await?.into_iter().map(member)), "certificates": [{"name": "server"}],
    });
    let status = laptop.says("status demo", 0, expected).await?;
    let figures = ["lag", "dbSizeBytes", "dbInUseBytes"].map(|figure| &status["members"][0][figure]);
    ensure!(figures.iter().all(|it| it.is_u64()) && status["alarms"] == json!([]), "{status}");
    let text = laptop.run("status demo", "").await?.exited(0)?;
    ensure!(
        text.stdout.contains("can take 1 more failure") && text.stderr.is_empty(),
        "{}{}",
        text.stderr,
        text.stdout
    );
    let diagnosis = laptop.says("doctor demo", 0, json!({"healthy": true})).await?;
    ensure!(!diagnosis.to_string().contains("Rolling"), "the plugin takes the Pods for outdated: {diagnosis}");

    laptop.run("ctl demo -- put greeting", "piped in").await?.exited(0)?;
    let got = laptop.run("ctl demo --member 1 -- get greeting --print-value-only", "").await?.exited(0)?;
    ensure!(got.stdout == "piped in\n", "etcdctl printed {:?}", got.stdout);
    laptop.run("ctl demo -- lease revoke not-hex", "").await?.exited(128).map(drop)
}

async fn dry_runs_change_nothing(cluster: &Cluster, laptop: &Laptop, member: &str) -> Result<()> {
    let (pods, before) = (uids::<Pod>(cluster).await?, cluster.ctx.get::<EtcdMember>(member).await?);
    let moving = format!("move --to {}", free_node(cluster).await?);
    for action in ["replace", "restart", "pause", "defrag", "leader", &moving] {
        let said =
            laptop.says(&format!("member {action} demo {member} --dry-run"), 0, json!({"result": "Allowed"})).await?;
        ensure!(said["message"].as_str().is_some_and(|it| it.starts_with("the first step")), "{said}");
    }
    laptop
        .says(&format!("member move demo {member} --to nowhere --dry-run"), 1, json!({"reason": "MoveRefused"}))
        .await?;
    let unconfirmed = laptop.run(&format!("member replace demo {member}"), "").await?.exited(2)?;
    ensure!(unconfirmed.stderr.contains("--yes"), "{}", unconfirmed.stderr);
    let after = cluster.ctx.get::<EtcdMember>(member).await?;
    ensure!(after.spec == before.spec && after.metadata.deletion_timestamp.is_none(), "{member} was changed");
    untouched::<Pod>(cluster, &pods).await
}

async fn a_second_pause_is_refused_as_the_operator_would(
    cluster: &Cluster,
    laptop: &Laptop,
    paused: &str,
    other: &str,
) -> Result<()> {
    done(laptop, &format!("pause demo {paused}")).await?;
    let refusal = json!({"result": "Refused", "reason": "WouldLoseQuorum"});
    let refused = laptop.says(&format!("member pause demo {other}"), 1, refusal).await?;
    ensure!(!cluster.ctx.get::<EtcdMember>(other).await?.spec.paused, "a refused request was made");
    let queued = format!("member pause demo {other} --queue --wait --timeout 1s");
    laptop.says(&queued, 1, json!({"result": "TimedOut"})).await?;
    let own = cluster.member_reports(other, WAITING, "True", Reason::WouldLoseQuorum).await?.message;
    ensure!(
        refused["message"].as_str().is_some_and(|it| own.starts_with(it)),
        "the operator says {own}, not {refused}"
    );
    done(laptop, &format!("resume demo {other}")).await?;

    let diagnosis =
        laptop.says("doctor demo", 1, json!({"findings": [{"member": paused, "reason": "Paused"}]})).await?;
    let next = diagnosis["findings"][0]["next"][0].as_str().context("the doctor names no next command")?;
    laptop.command(&format!("{next} --wait"), "").await?.exited(0)?;
    cluster.ready().await.map(drop)
}

async fn explains_a_lost_quorum(cluster: &Cluster, laptop: &Laptop) -> Result<()> {
    let members = cluster.ready().await?;
    cluster.patch(json!({"selfHeal": {"enabled": false}})).await?;
    let frozen =
        [target(cluster, &members[1]).await?.freeze().await?, target(cluster, &members[2]).await?.freeze().await?];
    let lost = json!({"live": true, "quorum": false, "members": [{"name": members[0], "role": "Follower"}]});
    eventually("the plugin to show no quorum", || laptop.says("status demo", 0, lost.clone())).await?;
    let text = laptop.run("status demo", "").await?.exited(0)?.stdout;
    ensure!(text.contains("QuorumLost") && !text.contains("can take"), "{text}");
    let reading = format!("ctl demo -m {} -- get greeting --consistency=s", members[0]);
    let pausing = format!("member pause {} --dry-run", members[0]);
    let (_, _, read) = tokio::try_join!(
        laptop.says("doctor demo", 1, json!({"findings": [{"reason": "QuorumLost"}, {"member": members[1]}]})),
        laptop.says(&pausing, 1, json!({"reason": "QuorumLost"})),
        laptop.run(&reading, ""),
    )?;
    ensure!(read.exited(0)?.stdout.contains("piped in"), "the survivor's data cannot be read");
    for fault in frozen {
        fault.end().await?;
    }
    Ok(())
}
