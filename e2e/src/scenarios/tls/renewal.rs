//! Leaf certificates that really expire.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    credentials::Credentials,
    door::{Caller::Holding, Door, admissions},
    progress::{Processes, status},
};
use crate::harness::{Ctx, Needs, Scenario, during};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("tls-renewal", in_time).needs(Needs::Lab).pods(2).takes(60)]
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
