//! Secrets that are not one cluster's alone: the user's, a neighbour's, and those that have nothing to do with etcd.

use std::fs;

use anyhow::{Context, Result, ensure};
use api::{Reason, condition::READY};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Api;
use serde_json::json;

use super::{
    authority::{Authority, Request, own_secrets},
    credentials::Credentials,
    door::{Caller::Holding, Door, admissions},
    progress::Processes,
};
use crate::{
    faults::Target,
    harness::{Cluster, Ctx, Needs, OPERATOR, Scenario, during, eventually},
    scenarios::{
        cluster_deletion::delete,
        support::{none_left, unchanged, versions},
    },
};

const SHARED: &str = "company-ca";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("tls-shared-ca", shared_ca).needs(Needs::Lab).pods(2).takes(40),
        Scenario::new("tls-unrelated-secrets", unrelated).needs(Needs::WholeLab).any_version().takes(15),
    ]
}

/// One CA issues for both ports of two clusters.
async fn shared_ca(ctx: Ctx) -> Result<()> {
    let company = Authority::new(&ctx, "company").await?;
    let share = async |ca: String| {
        let metadata = json!({"name": SHARED});
        ctx.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"ca.crt": ca}}))
            .await
    };
    share(company.certificate()?).await?;
    let form = async |name| {
        let mut tls = company.provide_for(name).await?;
        (tls["peer"]["caSecretName"], tls["client"]["caSecretName"]) = (json!(SHARED), json!(SHARED));
        let cluster =
            ctx.create(name, json!({"replicas": 1, "storage": {"whenDeleted": "Delete"}, "tls": tls})).await?;
        cluster.ready().await.map(|_| cluster)
    };
    let (first, second) = tokio::try_join!(form("first"), form("second"))?;
    let (first_writer, second_writer) = (first.writer().await?, second.writer().await?);
    neither_opens_the_other(&first, &second).await?;

    // The operator tells the kubelet of a new certificate by writing to the Pod.
    let (secrets, pods) = (versions(second.owned::<Secret>().await?), versions(second.owned::<Pod>().await?));
    let is_left_alone = || async {
        unchanged::<Secret>(&ctx, &secrets).await?;
        unchanged::<Pod>(&ctx, &pods).await
    };
    during("the other cluster is left alone", is_left_alone, renew_server(&company, &first)).await?;
    first.verify(first_writer).await?;

    let users = async || {
        ctx.list::<Secret>("").await.map(versions).map(|mut all| {
            all.retain(|name, _| name == SHARED || name.starts_with("my-"));
            all
        })
    };
    let before = users().await?;
    ensure!(before.len() == 7, "the user's Secrets are {before:?}");
    delete(&first).await?;
    none_left::<Secret>(&first).await?;
    unchanged::<Secret>(&ctx, &before).await?;

    // The cluster that is left still follows the Secret that they shared.
    share("not a certificate".into()).await?;
    let message = second.reports(READY, "False", Reason::CertificateInvalid).await?.message;
    ensure!(message.contains(SHARED), "the message names no Secret: {message}");
    share(company.certificate()?).await?;
    second.verify(second_writer).await?;

    let before = users().await?;
    delete(&second).await?;
    none_left::<Secret>(&second).await?;
    unchanged::<Secret>(&ctx, &before).await
}

/// The CA is no proof here, so only the names in a certificate keep its holder out.
async fn neither_opens_the_other(ours: &Cluster, theirs: &Cluster) -> Result<()> {
    let (member, neighbour) = (ours.ready().await?.remove(0), theirs.ready().await?.remove(0));
    let (client, peer) = (Credentials::client(ours).await?, Credentials::peer(ours).await?);
    let (clients, their_clients) = (Door::client(ours, &member).await?, Door::client(theirs, &neighbour).await?);
    let (from_outside, peers) =
        (Door::peer(ours, &member).await?, Door::peer(ours, &member).await?.called_from(&member));
    let their_peers = Door::peer(theirs, &neighbour).await?.called_from(&member);
    eventually("the member's address to resolve to its name", || peers.works_with(&peer)).await?;
    #[rustfmt::skip]
    admissions(&[
        ("a client",                     &clients,       Holding(&client), true),
        ("a client, at the other",       &their_clients, Holding(&client), false),
        ("a peer",                       &peers,         Holding(&peer),   true),
        ("a peer, from another address", &from_outside,  Holding(&peer),   false),
        ("a peer, at the other",         &their_peers,   Holding(&peer),   false),
        ("a client",                     &peers,         Holding(&client), false),
    ]).await?;
    Ok(())
}

/// Puts a new certificate in the user's Secret, and waits until etcd shows it, with no restart.
async fn renew_server(authority: &Authority, cluster: &Cluster) -> Result<()> {
    let (processes, [_, secret, _]) = (Processes::of(cluster).await?, own_secrets(&cluster.name));
    let renewed = authority.issue(Request::server(&cluster.ctx, &cluster.name)).await?;
    renewed.store(&cluster.ctx, &secret).await?;
    Door::service(cluster).await?.comes_to_show(&renewed, &Credentials::client(cluster).await?).await?;
    cluster.ready().await?;
    processes.still_run(cluster).await
}

async fn unrelated(ctx: Ctx) -> Result<()> {
    const COUNT: usize = 40;
    const SIZE: usize = 1_000_000;
    let authority = Authority::new(&ctx, "own").await?;
    let cluster = ctx.form(json!({"replicas": 1, "tls": authority.provide_for("demo").await?})).await?;
    let (writer, before) = (cluster.writer().await?, operator_memory(&ctx).await?);

    for number in 0..COUNT {
        let secret =
            json!({"metadata": {"name": format!("unrelated-{number}")}, "stringData": {"a": "a".repeat(SIZE)}});
        ctx.api::<Secret>().create(&Default::default(), &serde_json::from_value(secret)?).await?;
    }
    // A watch is in order: an operator that has seen this change has seen whatever it watches of those before.
    renew_server(&authority, &cluster).await?;
    let growth = operator_memory(&ctx).await?.saturating_sub(before);
    ensure!(growth < COUNT * SIZE / 2, "{COUNT} Secrets of {SIZE} bytes made the operator grow by {growth}");
    cluster.verify(writer).await
}

/// The bytes that the operator's processes hold, apart from their code.
async fn operator_memory(ctx: &Ctx) -> Result<usize> {
    let mut total = 0;
    for pod in Api::<Pod>::namespaced(ctx.client.clone(), OPERATOR).list(&Default::default()).await? {
        let pid = Target::of(&pod)?.pid_of(OPERATOR).context("the operator is not running")?;
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let size = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
        total += 1024 * size.context("no RssAnon")?.trim().parse::<usize>()?;
    }
    ensure!(total > 0, "the operator has no Pod");
    Ok(total)
}
