//! What three clusters lose while the operator is away. The one that comes back has never seen what was deleted.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use api::{Reason, TlsStage, condition::READY, names};
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::{
    credentials::Credentials,
    door::Door,
    progress::{Processes, ready_at},
    rotation::Generation,
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, Writer, during, eventually},
    scenarios::{
        operator,
        support::{ids, target},
    },
};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("tls-operator-away", away).needs(Needs::WholeLab).any_version().pods(6).takes(80)]
}

struct Subject {
    cluster: Cluster,
    writer: Writer,
    founders: BTreeMap<String, u64>,
}

async fn away(ctx: Ctx) -> Result<()> {
    let form = async |name, spec| {
        let cluster = ctx.create(name, spec).await?;
        cluster.ready().await?;
        anyhow::Ok(Subject { writer: cluster.writer().await?, founders: ids(&cluster).await?, cluster })
    };
    let (expired, keyless, stranded) = tokio::try_join!(
        form("expired", json!({"tls": {"certificateLifetime": "30s"}})),
        form("keyless", json!({"replicas": 2, "tls": {"caOverlap": "0s"}})),
        form("stranded", json!({"replicas": 1})),
    )?;
    let (old, processes) = (Generation::of(&keyless.cluster).await?, Processes::of(&stranded.cluster).await?);
    let mut backup = ctx.get::<Secret>(&names::peer_secret("stranded")).await?;
    (backup.metadata.uid, backup.metadata.resource_version) = (None, None);

    operator::stop(&ctx).await?;
    #[rustfmt::skip]
    let lost = [
        names::peer_ca_secret("keyless"),  names::ca_secret("keyless"),
        names::peer_ca_secret("stranded"), names::peer_secret("stranded"),
    ];
    for secret in lost {
        ctx.delete::<Secret>(&secret).await?;
    }
    stranded.cluster.patch(json!({"options": {"logLevel": "warn"}})).await?;
    lose_quorum_to_expiry(&expired.cluster).await?;
    operator::start(&ctx).await?;

    let others_recover = async {
        stranded.cluster.reports(READY, "False", Reason::CertificateAuthorityMissing).await?;
        // The status dates from before the outage, so only a write shows the recovery.
        expired.writer.progress().await?;
        old.is_superseded(&keyless.cluster).await?;
        stranded.writer.progress().await
    };
    during(
        "a member that could not come back is not rolled",
        || processes.still_run(&stranded.cluster),
        others_recover,
    )
    .await?;
    ctx.api::<Secret>().create(&Default::default(), &backup).await?;
    ready_at(&stranded.cluster, TlsStage::Overlap).await?;
    ensure!(Processes::of(&stranded.cluster).await? != processes, "the roll did not go on");

    for Subject { cluster, writer, founders } in [expired, keyless, stranded] {
        cluster.verify(writer).await?;
        ensure!(ids(&cluster).await? == founders, "the membership of {} changed", cluster.name);
    }
    Ok(())
}

async fn lose_quorum_to_expiry(cluster: &Cluster) -> Result<()> {
    let members = cluster.member_names().await?;
    let client = Credentials::client(cluster).await?;
    for last in [&client, &Credentials::peer(cluster).await?, &Credentials::server(cluster).await?] {
        last.outlive("tls.crt").await?;
    }
    Door::client(cluster, &members[0]).await?.is_distrusted_by(&client).await?;

    // Open connections outlive their certificates. Members that start again cannot make new ones, so quorum goes.
    for member in &members[1..] {
        target(cluster, member).await?.kill().await?;
    }
    eventually("no member to serve", || async {
        let serving = cluster.serving().await?;
        ensure!(serving.is_empty(), "{serving:?} serve");
        Ok(())
    })
    .await
}
