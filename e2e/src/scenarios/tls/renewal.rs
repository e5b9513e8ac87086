//! Leaf certificates that really expire.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    credentials::Credentials,
    door::{Caller::Holding, Door, admissions},
    progress::{Processes, status},
};
use crate::{
    harness::{Ctx, Needs, Scenario, during, eventually},
    scenarios::{
        operator,
        support::{ids, target},
    },
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("tls-renewal", in_time).needs(Needs::Lab).pods(2).takes(60),
        Scenario::new("tls-expired-while-away", too_late).needs(Needs::WholeLab).any_version().takes(60),
    ]
}

async fn in_time(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "tls": {"certificateLifetime": "45s"}})).await?;
    let (writer, processes) = (cluster.writer().await?, Processes::of(&cluster).await?);
    let member = cluster.ready().await?.remove(0);
    let (clients, peers) = (Door::client(&cluster, &member).await?, Door::peer(&cluster, &member).await?);
    let (client, peer) = (Credentials::client(&cluster).await?, Credentials::peer(&cluster).await?);
    let server = Credentials::server(&cluster).await?;

    let both_ports_work = || async {
        clients.works_with(&Credentials::client(&cluster).await?).await?;
        peers.works_with(&Credentials::peer(&cluster).await?).await
    };
    let all_expire = futures::future::try_join_all([&client, &peer, &server].map(|first| first.outlive("tls.crt")));
    during("the present certificates work", both_ports_work, all_expire).await?;
    admissions(&[
        ("the first client certificate", &clients, Holding(&client), false),
        ("the first peer certificate", &peers, Holding(&peer), false),
    ])
    .await?;
    let (reported, now) = (status(&cluster).await?.certificates, jiff::Timestamp::now());
    ensure!(reported.len() == 5 && reported.iter().all(|it| it.expires_at.0 > now), "the status has {reported:?}");
    processes.still_run(&cluster).await?;

    // A newcomer needs new connections: the first member's to it, and the operator's to both.
    cluster.patch(json!({"replicas": 2})).await?;
    cluster.verify(writer).await
}

async fn too_late(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"tls": {"certificateLifetime": "30s"}})).await?;
    let (writer, before) = (cluster.writer().await?, ids(&cluster).await?);
    let members = cluster.ready().await?;
    operator::stop(&ctx).await?;
    for last in [Credentials::client(&cluster).await?, Credentials::peer(&cluster).await?] {
        last.outlive("tls.crt").await?;
    }
    Credentials::server(&cluster).await?.outlive("tls.crt").await?;
    let door = Door::client(&cluster, &members[0]).await?;
    door.is_distrusted_by(&Credentials::client(&cluster).await?).await?;

    // Open connections outlive their certificates. Members that start again cannot make new ones, so quorum goes.
    for member in &members[1..] {
        target(&cluster, member).await?.kill().await?;
    }
    eventually("no member to serve", || async {
        let serving = cluster.serving().await?;
        ensure!(serving.is_empty(), "{serving:?} serve");
        Ok(())
    })
    .await?;

    operator::start(&ctx).await?;
    // The status dates from before the outage, so only a write shows the recovery.
    writer.progress().await?;
    cluster.verify(writer).await?;
    ensure!(ids(&cluster).await? == before, "etcd's membership changed");
    Ok(())
}
