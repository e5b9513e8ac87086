//! Who gets in at the two ports.

use std::{
    fs,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use api::names::{self, CLIENT_PORT, PEER_PORT};
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::support::pod_ip;
use crate::harness::{Ctx, Needs, Scenario, run};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("tls-mutual", mutual).needs(Needs::Lab).quick().pods(1).takes(8),
        Scenario::new("tls-disabled", disabled).pods(2).takes(14),
    ]
}

async fn mutual(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({"replicas": 1})).await?;
    let writer = cluster.writer().await?;
    let ip = pod_ip(&cluster, &cluster.ready().await?[0]).await?;

    let folder = ctx.lab()?.state.join(&ctx.namespace);
    fs::create_dir(&folder)?;
    let scratch = folder.clone();
    ctx.defer(async { Ok(fs::remove_dir_all(scratch)?) });
    let client = unpack(&ctx, &folder, &names::client_secret("demo")).await?;
    let peer = unpack(&ctx, &folder, &names::peer_secret("demo")).await?;

    #[rustfmt::skip]
    let cases = [
        ("a client at the client port",      "https", CLIENT_PORT, Some(&client), true),
        ("a stranger at the client port",    "https", CLIENT_PORT, None,          false),
        ("plain HTTP at the client port",    "http",  CLIENT_PORT, None,          false),
        ("a peer at the peer port",          "https", PEER_PORT,   Some(&peer),   true),
        ("a client at the peer port",        "https", PEER_PORT,   Some(&client), false),
        ("a stranger at the peer port",      "https", PEER_PORT,   None,          false),
        ("plain HTTP at the peer port",      "http",  PEER_PORT,   None,          false),
    ];
    for (story, scheme, port, identity, is_let_in) in cases {
        let answer = ask_version(scheme, ip, port, identity).await;
        ensure!(
            answer.as_ref().is_ok_and(|body| body.contains("etcdserver")) == is_let_in,
            "{story}: {}",
            answer.unwrap_or_else(|error| error.to_string())
        );
    }

    let domain = std::env::var("LAB_DOMAIN")?;
    let file = |name| client.join(name).display().to_string();
    let (ca, certificate, key) = (file("ca.crt"), file("tls.crt"), file("tls.key"));
    let url = format!("https://demo.{}.svc.{domain}:{CLIENT_PORT}/version", ctx.namespace);
    run("curl", &["-fsS", "--max-time", "10", "--cacert", &ca, "--cert", &certificate, "--key", &key, &url], "")
        .await?;
    cluster.verify(writer).await
}

/// Writes a Secret's files into a folder of its name.
async fn unpack(ctx: &Ctx, parent: &Path, secret: &str) -> Result<PathBuf> {
    let folder = parent.join(secret);
    fs::create_dir(&folder)?;
    for (name, content) in ctx.get::<Secret>(secret).await?.data.unwrap_or_default() {
        fs::write(folder.join(name), content.0)?;
    }
    Ok(folder)
}

/// The server's certificate goes unchecked, so that only the server can be the one who refuses.
async fn ask_version(scheme: &str, ip: IpAddr, port: u16, identity: Option<&PathBuf>) -> Result<String> {
    let mut args = vec![format!("{scheme}://{}/version", SocketAddr::new(ip, port))];
    for (flag, file) in [("--cert", "tls.crt"), ("--key", "tls.key")] {
        args.extend(identity.into_iter().flat_map(|folder| [flag.into(), folder.join(file).display().to_string()]));
    }
    let args =
        ["-fsS", "--http1.1", "--insecure", "--max-time", "10"].into_iter().chain(args.iter().map(String::as_str));
    run("curl", &args.collect::<Vec<_>>(), "").await
}

async fn disabled(ctx: Ctx) -> Result<()> {
    let off = json!({"mode": "Disabled"});
    let cluster = ctx.form(json!({"replicas": 1, "tls": {"peer": off, "client": off}})).await?;
    let writer = cluster.writer().await?;
    cluster.patch(json!({"replicas": 2})).await?;
    cluster.verify(writer).await?;

    let endpoint = cluster.status().await?.endpoint.unwrap_or_default();
    let peers = cluster.member_list().await?.into_iter().flat_map(|member| member.peer_urls);
    for url in peers.chain([endpoint]) {
        ensure!(url.starts_with("http://"), "{url:?} is not plain HTTP");
    }
    ensure!(ctx.list::<Secret>("").await?.is_empty(), "a cluster without TLS has Secrets");
    Ok(())
}
