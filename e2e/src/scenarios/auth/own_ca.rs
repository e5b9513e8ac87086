//! Authentication where the client CA is the user's, and the operator can sign nothing.

use anyhow::{Result, ensure};
use api::{Reason, condition::READY};
use serde_json::json;

use super::login::{DENIED, Login, apply_user, refused, user_reports};
use crate::{
    harness::{Ctx, eventually},
    scenarios::tls::authority::{Authority, Request},
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let authority = Authority::new(&ctx, "clients").await?;
    let (server, client) = (Request::server(&ctx, "demo"), Request::client(&ctx, "demo"));
    let issue = |request: &Request, subject| authority.issue(Request { subject, ..request.clone() });
    issue(&server, "/CN=root").await?.store(&ctx, "my-server").await?;
    issue(&client, "/CN=admin").await?.store(&ctx, "my-client").await?;
    let port =
        json!({"mode": "Provided", "secretName": "my-server", "clientSecretName": "my-client", "dedicatedCA": true});
    let cluster =
        ctx.create("demo", json!({"replicas": 1, "auth": {"enabled": true}, "tls": {"client": port}})).await?;
    for (secret, request, subject) in [("my-server", &server, "/CN=demo server"), ("my-client", &client, "/CN=root")] {
        eventually(&format!("the common name in {secret} to be refused"), || async {
            let message = cluster.reports(READY, "False", Reason::CertificateInvalid).await?.message;
            ensure!(message.contains(secret) && message.contains("common name"), "{message}");
            Ok(())
        })
        .await?;
        issue(request, subject).await?.store(&ctx, secret).await?;
    }
    cluster.ready().await?;
    let writer = cluster.writer().await?;

    apply_user(&ctx, "shop", "Certificate", &[("/shop/", "ReadWrite")]).await?;
    apply_user(&ctx, "web", "Password", &[("/web/", "ReadWrite")]).await?;
    let message = user_reports(&ctx, "shop", Reason::CannotIssue).await?.message;
    ensure!(message.contains("only passwords are possible"), "{message}");
    let (mut web, own) = (Login::of(&cluster, "web").await?, issue(&client, "/O=web").await?);
    for file in ["tls.crt", "tls.key"] {
        ensure!(web.files.insert(file.into(), own.read(file)?).is_none(), "the operator made a {file}");
    }
    let token = web.gateway_token(None).await?;
    web.gateway_put(None, Some(&token), "/web/a").await?;
    refused("outside its prefix", web.gateway_put(None, Some(&token), "/shop/a").await, DENIED)?;
    cluster.verify(writer).await
}
