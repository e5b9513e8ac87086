//! Joining, when things change under the joiner.

use anyhow::{Context, Result, ensure};
use api::{EtcdMember, Medium, Role, condition::WAITING, names};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    operator,
    support::{ids, newcomer, pod_ip, target},
};
use crate::{
    faults::Throttle,
    harness::{Cluster, Conditions, Ctx, Needs, Scenario, during, eventually},
};

pub fn scenarios() -> Vec<Scenario> {
    let changing = |medium| Scenario::on(medium, "join-after-membership-change", membership_changes);
    vec![
        changing(Medium::Pvc).needs(Needs::Lab).any_version().takes(40),
        changing(Medium::Memory).needs(Needs::Lab).quick().takes(40),
        Scenario::new("learner-at-start-up", learner_at_start_up).needs(Needs::WholeLab).any_version().takes(40),
    ]
}

/// The peers that the member's Pod tells etcd to expect.
async fn ticket(cluster: &Cluster, member: &str) -> Result<String> {
    let pod = cluster.ctx.get::<Pod>(member).await?;
    pod.annotations().get(names::TICKET_LIST_ANNOTATION).cloned().context("the Pod has no ticket")
}

/// With the list of peers fixed in its Pod, a joiner would now fail for ever with "member count is unequal".
async fn membership_changes(ctx: Ctx, medium: Medium) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 2, "storage": {"medium": medium}})).await?;
    let (writer, mut known) = (cluster.writer().await?, cluster.ready().await?);
    let (stays, followers) = cluster.roles().await?;
    let leaves = followers.first().context("no follower")?;
    let addresses = [pod_ip(&cluster, &stays).await?, pod_ip(&cluster, leaves).await?];
    let mut refusals = Vec::new();
    for voter in &known {
        refusals.push(target(&cluster, voter).await?.throttle_newcomers(&addresses, Throttle::Refused).await?);
    }

    // The first joiner has its ticket, but reaches no peer and so cannot start.
    cluster.patch(json!({"replicas": 3})).await?;
    let first = newcomer(&cluster, &known).await?;
    let stale = eventually("the joiner's ticket", || ticket(&cluster, &first)).await?;
    ensure!(stale.contains(&format!("{leaves}=")), "the ticket is {stale}");
    let first_pod = cluster.pod_uid(&first).await?;

    let id = format!("{:x}", ids(&cluster).await?[leaves]);
    let remove = ["member", "remove", &id];
    eventually("etcd to allow the removal", || cluster.etcdctl_in(&stays, &remove)).await?;

    // The second, which replaces the voter, waits for the learner's slot while the first is promoted.
    known.push(first.clone());
    let second = newcomer(&cluster, &known).await?;
    let second_pod = eventually("the second joiner's Pod", || cluster.pod_uid(&second)).await?;
    for refusal in refusals {
        refusal.end().await?;
    }

    let members = cluster.ready_without(leaves).await?;
    for (joiner, pod) in [(&first, first_pod), (&second, second_pod)] {
        ensure!(members.contains(joiner), "{joiner} did not join: the members are {members:?}");
        ensure!(cluster.pod_uid(joiner).await? == pod, "{joiner} needed another Pod");
    }
    ensure!(cluster.restarts(&second).await? == 0, "{second} did not join at its first start");
    cluster.verify(writer).await
}

async fn learner_at_start_up(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1})).await?;
    let (writer, voters) = (cluster.writer().await?, cluster.ready().await?);
    let voter = &voters[0];
    let mut client = cluster.client().await?;
    client.put("ballast", vec![0; 1 << 20], None).await?;

    // The learner cannot copy the ballast until the operator is away.
    let address = [pod_ip(&cluster, voter).await?];
    let throttle = target(&cluster, voter).await?.throttle_newcomers(&address, Throttle::StopsAfter(300)).await?;
    cluster.patch(json!({"replicas": 2})).await?;
    let learner = &newcomer(&cluster, &voters).await?;
    eventually("the learner's ticket", || ticket(&cluster, learner)).await?;
    operator::stop(&ctx).await?;
    throttle.end().await?;
    catches_up(&cluster, learner, voter).await?;

    let isolation = target(&cluster, learner).await?.isolate().await?;
    for serial in 0..1500 {
        client.put("lag", serial.to_string(), None).await?;
    }
    // A new generation tells what the next operator says from what the last one left.
    cluster.patch_member(learner, json!({"overrides": {}})).await?;
    let is_waited_for = async {
        operator::start(&ctx).await?;
        eventually("the operator to wait for the learner", || async {
            let member = ctx.get::<EtcdMember>(learner).await?;
            member.is(WAITING, "True")?;
            ensure!(member.status.and_then(|status| status.role) == Some(Role::Learner), "its role is not Learner");
            Ok(())
        })
        .await?;
        operator::stop(&ctx).await
    };
    let stays_a_learner = || async {
        ensure!(!cluster.serving().await?.contains(learner), "it is in the client Service");
        let listed = client.clone().member_list().await?;
        ensure!(listed.members().iter().any(|it| it.name() == learner && it.is_learner()), "etcd lists {listed:?}");
        Ok(())
    };
    during("a lagging learner stays a learner, with no clients", stays_a_learner, is_waited_for).await?;

    isolation.end().await?;
    catches_up(&cluster, learner, voter).await?;
    operator::start(&ctx).await?;
    ctx.event(learner, "Promoted").await?;
    ensure!(cluster.ready().await?.contains(learner), "{learner} was replaced");
    cluster.verify(writer).await
}

async fn catches_up(cluster: &Cluster, learner: &str, voter: &str) -> Result<()> {
    let revision = async |member| -> Result<u64> {
        let status: Value =
            serde_json::from_str(&cluster.etcdctl_in(member, &["endpoint", "status", "-w", "json"]).await?)?;
        status[0]["Status"]["header"]["revision"].as_u64().context("the status has no revision")
    };
    let goal = revision(voter).await?;
    eventually(&format!("{learner} to catch up"), || async {
        let reached = revision(learner).await?;
        ensure!(reached >= goal, "it is at revision {reached} of {goal}");
        Ok(())
    })
    .await
}
