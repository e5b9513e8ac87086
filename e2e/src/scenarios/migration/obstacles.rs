//! Each thing that stands in the way of a move, as the plugin names it and as the operator does.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdMember, Reason, condition::DEGRADED};
use etcd_client::{AlarmAction, AlarmOptions, AlarmType, MemberAddOptions};
use k8s_openapi::api::core::v1::Service;
use serde_json::{Value, json};

use super::source::{Guard, NAME, Source};
use crate::{
    harness::{Ctx, Shell},
    scenarios::{plugin::laptop::Laptop, support::none_left},
};

struct Trial {
    ctx: Ctx,
    laptop: Laptop,
    source: Source,
    /// What the plugin printed while nothing stood in the way.
    manifest: Value,
}

pub async fn run(ctx: Ctx) -> Result<()> {
    let (shell, laptop) = (Shell::new(&ctx).await?, Laptop::new(&ctx).await?);
    let source = Source::start(&ctx, &shell, 1, Guard::Password, &ctx.version).await?;
    let mut said = laptop.says("adopt demo --from old --dry-run", 0, json!({"members": [{"healthy": true}]})).await?;
    let id = *source.membership().await?.1.get("old-0").context("old-0 is not listed")?;
    let peer_url = said["members"][0]["peerURLs"][0].as_str().context("no peer URL")?.to_owned();
    let it = Trial { ctx: ctx.clone(), laptop, source, manifest: said["manifest"].take() };

    it.laptop.says("adopt old --from old --dry-run", 1, json!({"obstacles": [{"reason": "NameTaken"}]})).await?;
    it.laptop.run("adopt demo --from nothing --dry-run", "").await?.exited(2)?;
    it.laptop.run("adopt demo --from old", "no\n").await?.exited(2)?;

    ctx.kubectl(&["create", "secret", "generic", "wrong", "--from-literal=password=wrong"]).await?;
    let wrong = ("/bootstrap/join/passwordSecret", json!({"name": "wrong"}));
    it.is_refused(Reason::LoginRefused, " --password-secret wrong", Some(wrong)).await?;
    let other = if ctx.version.starts_with("3.5") { "3.6.14" } else { "3.5.33" };
    it.is_refused(Reason::SourceIncompatible, &format!(" --etcd-version {other}"), Some(("/version", json!(other))))
        .await?;
    let nowhere = format!("http://{NAME}-0.{NAME}-headless.{}.svc:2378", ctx.namespace);
    let edit = ("/bootstrap/join/endpoints", json!([nowhere]));
    it.is_refused(Reason::SourceUnreachable, &format!(" --endpoints {nowhere}"), Some(edit)).await?;

    let set_alarm = |action| {
        let mut options = AlarmOptions::new();
        options.with_member(id);
        it.source.ask(async move |etcd| etcd.alarm(action, AlarmType::Nospace, Some(options)).await)
    };
    set_alarm(AlarmAction::Activate).await?;
    it.is_refused(Reason::SourceUnhealthy, "", None).await?;
    set_alarm(AlarmAction::Deactivate).await?;

    let set_peer_url = |url: String| it.source.ask(async move |etcd| etcd.member_update(id, [url]).await);
    set_peer_url("http://localhost:2380".into()).await?;
    it.is_refused(Reason::PeerUnreachable, "", None).await?;
    set_peer_url(peer_url.replace("http:", "https:")).await?;
    it.is_refused(Reason::PeerTrustMissing, "", None).await?;
    set_peer_url(peer_url.clone()).await?;

    let (absent, learner) = (peer_url.replace("old-0", "old-1"), MemberAddOptions::new().with_is_learner());
    it.source.ask(async |etcd| etcd.member_add([absent], Some(learner)).await).await?;
    it.is_refused(Reason::SourceUnhealthy, "", None).await
}

/// Beside the Secrets that the guide makes for a source with TLS.
pub async fn of_tls(ctx: &Ctx, shell: &Shell) -> Result<()> {
    let of_another_ca = r#"key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        openssl req -x509 $key -days 2 -subj /CN=other-ca -keyout other-ca.key -out other-ca.crt
        peers="*.demo-peers.$NAMESPACE.svc"
        openssl req -new $key -subj /CN=peer -keyout other.key -addext extendedKeyUsage=serverAuth,clientAuth \
          -addext "subjectAltName=DNS:$peers,DNS:$peers.$DOMAIN" |
          openssl x509 -req -copy_extensions copy -CA other-ca.crt -CAkey other-ca.key -days 2 -out other.crt
        kubectl create secret generic other --from-file=ca.crt=other-ca.crt --from-file=tls.crt=other.crt \
          --from-file=tls.key=other.key"#;
    shell.script(of_another_ca).await?;
    let laptop = Laptop::new(ctx).await?;
    let cases = [
        ("", Reason::SourceUnreachable),
        (" --tls-secret move-client --peer-secret move-peer", Reason::CertificateInvalid),
        (" --tls-secret move-client --server-secret move-peer --peer-secret move-peer", Reason::CertificateInvalid),
        (" --tls-secret move-client --server-secret move-server", Reason::PeerTrustMissing),
        (" --tls-secret move-client --server-secret move-server --peer-secret other", Reason::PeerTrustMissing),
    ];
    for (flags, reason) in cases {
        let expected = json!({"manifest": null, "obstacles": [{"reason": reason}]});
        laptop.says(&format!("adopt demo --from old --dry-run{flags}"), 1, expected).await?;
    }
    Ok(())
}

impl Trial {
    /// `flags` for the plugin, and `edit` to the spec, say the same.
    async fn is_refused(&self, reason: Reason, flags: &str, edit: Option<(&str, Value)>) -> Result<()> {
        let (ctx, before, mut manifest) = (&self.ctx, self.source.membership().await?, self.manifest.clone());
        if let Some((path, value)) = edit {
            *manifest["spec"].pointer_mut(path).with_context(|| format!("the manifest has no {path}"))? = value;
        }
        let expected = json!({"manifest": null, "created": false, "obstacles": [{"reason": reason}]});
        self.laptop.says(&format!("adopt demo --from old --yes{flags}"), 1, expected).await?;

        ctx.apply(manifest).await?;
        ctx.cluster("demo").reports(DEGRADED, "True", reason).await?;
        ensure!(ctx.list::<EtcdMember>("").await?.is_empty(), "there are members in spite of {reason}");
        ctx.delete::<EtcdCluster>("demo").await?;
        ctx.gone::<EtcdCluster>("demo").await?;
        none_left::<Service>(&ctx.cluster("demo")).await?;
        let after = self.source.membership().await?;
        ensure!(after == before, "in spite of {reason}, the members went from {before:x?} to {after:x?}");
        Ok(())
    }
}
