//! Client certificates that are not the operator's own.

use anyhow::{Result, ensure};
use api::{Reason, condition::READY};
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk, outages::doctor_finds, users::create_user};
use crate::{
    harness::{Needs, eventually},
    scenarios::{
        auth::login::user_reports,
        tls::{
            authority::{Authority, Request},
            cert_manager::with_issuers,
            credentials::{Credentials, FILES},
        },
    },
};

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("certificateinvalid", 10, invalid),
        Drill::new("certificateexpiring", 12, expiring),
        Drill::new("cannotissue", 12, cannot_issue),
    ];
    Walk { name: "runbook-certificates", needs: Needs::Lab, pods: 1, drills }
}

pub fn walk_with_cert_manager() -> Walk {
    let drills = vec![Drill::new("certificatepending", 18, pending)];
    // e2e/test installs cert-manager for the scenarios that have it in their name.
    Walk { name: "runbook-cert-manager", needs: Needs::Lab, pods: 1, drills }
}

/// What the next cluster's server certificate should be. It lasts a day.
fn sound(desk: &Desk) -> Request {
    Request { subject: "/CN=server", ..Request::server(&desk.ctx, &desk.stage.next_name()) }
}

/// Stores the next cluster's two Secrets, of which the server's becomes `SECRET`, and returns their CA and its spec.
async fn provide(desk: &Desk, server: Request) -> Result<(Authority, Value)> {
    let (ctx, name) = (&desk.ctx, desk.stage.next_name());
    let (authority, secrets) =
        (Authority::new(ctx, "clients").await?, ["server", "client"].map(|it| format!("my-{name}-{it}")));
    authority.issue(server).await?.store(ctx, &secrets[0]).await?;
    authority.issue(Request::client(ctx, &name)).await?.store(ctx, &secrets[1]).await?;
    desk.set("SECRET", &secrets[0]);
    let port =
        json!({"mode": "Provided", "secretName": secrets[0], "clientSecretName": secrets[1], "dedicatedCA": true});
    Ok((authority, json!({"replicas": 1, "tls": {"client": port}})))
}

fn put_on_the_desk(desk: &Desk, files: &Credentials) -> Result<()> {
    FILES.into_iter().try_for_each(|file| desk.shell.home.write(file, files.read(file)?))
}

async fn invalid(desk: &Desk) -> Result<()> {
    let misnamed = Request { names: vec!["DNS:elsewhere.example.com".into()], ..sound(desk) };
    let (authority, spec) = provide(desk, misnamed).await?;
    put_on_the_desk(desk, &authority.issue(sound(desk)).await?)?;
    let symptom = desk.create(spec).await?.reports(READY, "False", Reason::CertificateInvalid).await?;
    desk.follow(&symptom, "DNS:elsewhere.example.com").await
}

async fn expiring(desk: &Desk) -> Result<()> {
    let (authority, spec) = provide(desk, sound(desk)).await?;
    let renewed = authority.issue(Request { days: 90, ..sound(desk) }).await?;
    put_on_the_desk(desk, &renewed)?;
    let (cluster, member) = desk.member(spec).await?;
    let pod = cluster.pod_uid(&member).await?;
    doctor_finds(desk, "CertificateExpiring").await?;
    desk.diagnose_alert("Provided").await?;
    desk.fix().await?;
    eventually("the members' copy to be renewed", || async {
        ensure!(Credentials::server(&cluster).await?.leaf()? == renewed.leaf()?, "it has another certificate");
        Ok(())
    })
    .await?;
    desk.check().await?;
    cluster.ready().await?;
    ensure!(cluster.pod_uid(&member).await? == pod, "{member} was restarted");
    Ok(())
}

async fn cannot_issue(desk: &Desk) -> Result<()> {
    let (_, mut spec) = provide(desk, sound(desk)).await?;
    spec["auth"] = json!({"enabled": true});
    create_user(desk, "unsigned", &desk.cluster(spec).await?.name).await?;
    desk.follow(&user_reports(&desk.ctx, "unsigned", Reason::CannotIssue).await?, "only passwords are possible").await
}

async fn pending(desk: &Desk) -> Result<()> {
    let work = async {
        let port = json!({"mode": "CertManager", "issuerRef": {"name": "misspelt"}});
        let cluster = desk.create(json!({"replicas": 1, "tls": {"client": port}})).await?;
        desk.set("ISSUER", "company");
        desk.follow(&cluster.reports(READY, "False", Reason::CertificatePending).await?, "Issuer misspelt").await
    };
    with_issuers(&desk.ctx, &["company"], work).await
}
