//! Certificates from the user's own Secrets: good ones, and each kind of bad one.

use anyhow::{Context, Result, ensure};
use api::{Reason, condition::*, names};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::json;

use super::{
    authority::{Authority, Request, own_secrets, provided},
    credentials::Credentials,
    door::{Caller::*, Door, admissions},
    leaks::no_key_is_told,
    progress::Processes,
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, during},
    scenarios::support::{unchanged, versions},
};

/// Places in [`own_secrets`].
const PEER: usize = 0;
const SERVER: usize = 1;
const CLIENT: usize = 2;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("tls-provided", good_and_bad).needs(Needs::Lab).quick().any_version().pods(2).takes(30)]
}

/// A Secret with one thing wrong.
struct Flawed {
    role: usize,
    secret: &'static str,
    /// What the condition must say of it.
    words: String,
}

async fn good_and_bad(ctx: Ctx) -> Result<()> {
    let (peers, clients) = (Authority::new(&ctx, "peers").await?, Authority::new(&ctx, "clients").await?);
    let peer = peers.issue(Request::peer(&ctx, "demo")?).await?;
    let server = clients.issue(Request::server(&ctx, "demo")).await?;
    let client = clients.issue(Request { is_rsa: true, ..Request::client(&ctx, "demo") }).await?;
    let good = own_secrets("demo");
    for (credentials, secret) in [&peer, &server, &client].into_iter().zip(&good) {
        credentials.store(&ctx, secret).await?;
    }
    let flawed = store_flawed(&ctx, &peers, &clients).await?;

    let mut tls = provided(&with(&flawed[0]));
    (tls["peer"]["dedicatedCA"], tls["client"]["dedicatedCA"]) = (json!(true), json!(true));
    let cluster = ctx.create("demo", json!({"replicas": 1, "tls": tls})).await?;
    let has_no_pod = || async {
        ensure!(cluster.owned::<Pod>().await?.is_empty(), "there is one");
        Ok(())
    };
    during("no Pod is made", has_no_pod, each_is_named(&cluster, &flawed)).await?;

    cluster.patch(json!({"tls": provided(&good)})).await?;
    let member = cluster.ready().await?.remove(0);
    let writer = cluster.writer().await?;
    let (client_port, peer_port) = (Door::client(&cluster, &member).await?, Door::peer(&cluster, &member).await?);
    client_port.comes_to_show(&server, &client).await?;
    peer_port.comes_to_show(&peer, &peer).await?;
    admissions(&[("a peer", &client_port, Holding(&peer), false), ("a client", &peer_port, Holding(&client), false)])
        .await?;

    let (processes, mounted) = (Processes::of(&cluster).await?, versions(cluster.owned::<Secret>().await?));
    let is_left_alone = || async {
        unchanged::<Secret>(&ctx, &mounted).await?;
        processes.still_run(&cluster).await
    };
    during("the members keep the good certificates", is_left_alone, each_is_named(&cluster, &flawed)).await?;
    client_port.works_with(&Credentials::client(&cluster).await?).await?;
    writer.progress().await?;
    no_key_is_told(&ctx).await?;

    cluster.patch(json!({"replicas": 2, "tls": provided(&good)})).await?;
    cluster.verify(writer).await
}

async fn store_flawed(ctx: &Ctx, peers: &Authority, clients: &Authority) -> Result<Vec<Flawed>> {
    let (peer, server, client) =
        (Request::peer(ctx, "demo")?, Request::server(ctx, "demo"), Request::client(ctx, "demo"));
    let expired = clients.issue(Request { days: 0, ..server.clone() }).await?;
    let (mismatched, foreign) = (clients.issue(server.clone()).await?, peers.issue(server.clone()).await?);
    mismatched.write("tls.key", expired.read("tls.key")?)?;
    foreign.write("ca.crt", clients.certificate()?)?;
    let serves_only = peers.issue(Request { usages: "serverAuth", ..peer.clone() }).await?;
    let calls_only = clients.issue(Request { usages: "clientAuth", ..server.clone() }).await?;
    let no_client = clients.issue(Request { usages: "serverAuth", ..client }).await?;
    let elsewhere = || vec!["DNS:elsewhere.example.com".into(), "IP:127.0.0.1".into()];
    let misnamed_peer = peers.issue(Request { names: elsewhere(), ..peer }).await?;
    let misnamed_server = clients.issue(Request { names: elsewhere(), ..server }).await?;
    expired.outlive("tls.crt").await?;

    let (members, service) =
        (names::member_host("demo", &ctx.namespace, "*"), names::service_host("demo", &ctx.namespace));
    // The Secrets' names give nothing away, since the message holds them too.
    #[rustfmt::skip]
    let cases = [
        (SERVER, "flawed-a", None,                  "not found"),
        (SERVER, "flawed-b", Some(mismatched),      "does not match"),
        (SERVER, "flawed-c", Some(expired),         "expired"),
        (SERVER, "flawed-d", Some(foreign),         "not signed by"),
        (SERVER, "flawed-e", Some(calls_only),      "serverAuth"),
        (SERVER, "flawed-f", Some(misnamed_server), &service),
        (PEER,   "flawed-g", Some(serves_only),     "clientAuth"),
        (PEER,   "flawed-h", Some(misnamed_peer),   &members),
        (CLIENT, "flawed-i", Some(no_client),       "clientAuth"),
    ];
    let mut flawed = Vec::new();
    for (role, secret, content, words) in cases {
        if let Some(content) = content {
            content.store(ctx, secret).await?;
        }
        flawed.push(Flawed { role, secret, words: words.into() });
    }
    Ok(flawed)
}

/// The good Secrets, with one swapped.
fn with(flawed: &Flawed) -> [String; 3] {
    let mut secrets = own_secrets("demo");
    secrets[flawed.role] = flawed.secret.into();
    secrets
}

async fn each_is_named(cluster: &Cluster, all: &[Flawed]) -> Result<()> {
    for flawed @ Flawed { secret, words, .. } in all {
        cluster.patch(json!({"tls": provided(&with(flawed))})).await?;
        let reported = cluster.reports(READY, "False", Reason::CertificateInvalid).await;
        let message = reported.with_context(|| format!("for {words:?}"))?.message;
        ensure!(message.contains(secret) && message.contains(words), "expected {secret} and {words:?} in: {message}");
        cluster.reports(DEGRADED, "True", Reason::CertificateInvalid).await?;
    }
    Ok(())
}
