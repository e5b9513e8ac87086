//! Who gets in at the two ports.

use anyhow::{Context, Result, ensure};
use api::{TlsStage, names};
use k8s_openapi::api::core::v1::{Pod, Secret};
use serde_json::json;

use super::{
    credentials::Credentials,
    door::{Caller::*, Door, admissions},
    leaks::{holds_only_its_own, no_key_is_told},
    progress::ready_at,
    server_names,
};
use crate::{
    harness::{Cluster, Ctx, Needs, Scenario, eventually},
    scenarios::auth::login::Login,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("tls-mutual", mutual).needs(Needs::Lab).quick().pods(2).takes(16),
        Scenario::new("tls-client-port", client_port).needs(Needs::Lab).pods(1).takes(40),
    ]
}

async fn mutual(ctx: Ctx) -> Result<()> {
    let other = ctx.create("other", json!({"replicas": 1})).await?;
    let cluster = ctx.form(json!({"replicas": 1})).await?;
    let writer = cluster.writer().await?;
    let (member, neighbour) = (cluster.ready().await?.remove(0), other.ready().await?.remove(0));

    let (client, peer) = (Credentials::client(&cluster).await?, Credentials::peer(&cluster).await?);
    let (their_client, their_peer) = (Credentials::client(&other).await?, Credentials::peer(&other).await?);
    let server = Credentials::server(&cluster).await?;
    let (clients, peers) = (Door::client(&cluster, &member).await?, Door::peer(&cluster, &member).await?);
    let (their_clients, their_peers) = (Door::client(&other, &neighbour).await?, Door::peer(&other, &neighbour).await?);
    #[rustfmt::skip]
    admissions(&[
        ("a client",                          &clients,       Holding(&client),       true),
        ("no certificate",                    &clients,       Anonymous,              false),
        ("plain HTTP",                        &clients,       Plaintext,              false),
        ("a peer",                            &clients,       Holding(&peer),         false),
        ("another cluster's client",          &clients,       Holding(&their_client), false),
        ("that client, at its own cluster",   &their_clients, Holding(&their_client), true),
        ("a peer",                            &peers,         Holding(&peer),         true),
        ("no certificate",                    &peers,         Anonymous,              false),
        ("plain HTTP",                        &peers,         Plaintext,              false),
        ("a client",                          &peers,         Holding(&client),       false),
        ("the client port's own certificate", &peers,         Holding(&server),       false),
        ("another cluster's peer",            &peers,         Holding(&their_peer),   false),
        ("that peer, at its own cluster",     &their_peers,   Holding(&their_peer),   true),
    ]).await?;

    holds_only_its_own(&cluster, &member).await?;
    no_key_is_told(&ctx).await?;
    // With authentication off, the HTTP gateway takes the client Secret as it is.
    Login::from_secret(&cluster, &names::client_secret("demo")).await?.gateway_put(None, None, "gateway").await?;
    an_application_mounts_the_client_secret(&cluster).await?;
    server_names::check(&cluster).await?;
    cluster.verify(writer).await
}

async fn an_application_mounts_the_client_secret(cluster: &Cluster) -> Result<()> {
    let ctx = &cluster.ctx;
    let endpoint = cluster.status().await?.endpoint.context("there is no endpoint")?;
    let command = format!(
        "etcdctl --endpoints={endpoint} --cacert=/tls/ca.crt --cert=/tls/tls.crt --key=/tls/tls.key \
         --dial-timeout=30s --command-timeout=30s put from application"
    );
    let container = json!({
        "name": "etcdctl",
        "image": format!("{}:v{}", names::DEFAULT_REPOSITORY, ctx.version),
        "command": command.split(' ').collect::<Vec<_>>(),
        "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    });
    let spec = json!({
        "restartPolicy": "Never",
        "containers": [container],
        "volumes": [{"name": "tls", "secret": {"secretName": names::client_secret(&cluster.name)}}],
        "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
    });
    ctx.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "application"}, "spec": spec})).await?;
    let end = eventually("the application to end", || async {
        let status = json!(ctx.get::<Pod>("application").await?.status);
        status.pointer("/containerStatuses/0/state/terminated").cloned().context("it has not")
    })
    .await?;
    ensure!(end["exitCode"] == 0, "etcdctl failed: {}", end["message"]);
    let value = cluster.etcdctl(&["get", "from", "--print-value-only"]).await?;
    ensure!(value.trim() == "application", "etcd holds {value:?}");
    Ok(())
}

/// The client port goes from plain to server-only and back, while the peer port stays mutual.
async fn client_port(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1, "tls": {"client": {"mode": "Disabled"}}})).await?;
    let writer = cluster.writer().await?;
    let peer = Credentials::peer(&cluster).await?;

    #[rustfmt::skip]
    let settings = [
        ("plain",       json!({"mode": "Disabled"}),                                   true,  false),
        ("both",        json!({"mode": "Managed", "allowPlaintext": true}),            true,  false),
        ("server-only", json!({"allowPlaintext": null, "requireCertificate": false}),  false, true),
        ("plain again", json!({"mode": "Disabled"}),                                   true,  false),
    ];
    for (story, setting, takes_plaintext, takes_anonymous) in settings {
        cluster.patch(json!({"tls": {"client": setting}})).await?;
        let member = ready_at(&cluster, TlsStage::Stable).await.context(story)?.remove(0);
        let (clients, peers) = (Door::client(&cluster, &member).await?, Door::peer(&cluster, &member).await?);
        #[rustfmt::skip]
        admissions(&[
            ("plain HTTP",     &clients, Plaintext,      takes_plaintext),
            ("no certificate", &clients, Anonymous,      takes_anonymous),
            ("a peer",         &peers,   Holding(&peer), true),
            ("no certificate", &peers,   Anonymous,      false),
            ("plain HTTP",     &peers,   Plaintext,      false),
        ]).await.context(story)?;
        if setting["mode"] != "Disabled" {
            clients.works_with(&Credentials::client(&cluster).await?).await.context(story)?;
        }
        cluster.etcdctl(&["put", "setting", story]).await.context(story)?;
        writer.progress().await.context(story)?;
    }
    for secret in [names::client_secret, names::server_secret, names::ca_secret] {
        ctx.gone::<Secret>(&secret(&cluster.name)).await?;
    }
    cluster.verify(writer).await
}
