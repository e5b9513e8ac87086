//! A real kube-apiserver outlives the destruction of two of its three members, with no restart.
//!
//! The survivor has been killed and has fallen behind. So it is read from its volume, and the API server's caches hold an
//! object that etcd no longer has.

use std::net::TcpListener;

use anyhow::{Context, Result, ensure};
use api::{EtcdRecovery, Reason, condition::AVAILABLE};
use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    ResourceExt,
    runtime::{WatchStreamExt, reflector, watcher},
};
use serde_json::json;

use crate::{
    faults::Damage,
    harness::{Ctx, eventually},
    scenarios::{
        backup::snapshots::plugin,
        support::target,
        tls::kube_apiserver::{Mount, Tenant, flags},
    },
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let cluster = ctx.form(json!({})).await?;
    let mount = Mount::of(&cluster).await?;
    let (port, token) =
        (TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(), format!("{:032x}", fastrand::u128(..)));
    let (flags, objects) = (flags(&mount, port, &token).await?, Tenant::new(port, &token).await?.objects);
    let (informer, writer) = reflector::store::<ConfigMap>();
    let watching = watcher(objects.clone(), Default::default()).default_backoff().reflect(writer).count();

    let create = async |name: &str| {
        let object = serde_json::from_value(json!({"metadata": {"name": name}}))?;
        eventually(&format!("the API server to create {name}"), || async {
            match objects.create(&Default::default(), &object).await {
                Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
                created => Ok(created.map(drop)?),
            }
        })
        .await
    };
    let informer_has = async |expected: &[&str]| {
        eventually(&format!("the informer to hold {expected:?}"), || async {
            let mut held: Vec<_> = informer.state().iter().map(|object| object.name_any()).collect();
            held.sort();
            ensure!(held == expected, "it holds {held:?}");
            Ok(())
        })
        .await
    };
    let story = async {
        create("kept").await?;
        let ((leader, followers), old) = (cluster.roles().await?, cluster.member_names().await?);
        let survivor = &followers[0];
        // A follower's log says that an entry is committed only once the next is in it.
        cluster.connect_to(survivor).await?.put("next", "", None).await?;
        let behind = target(&cluster, survivor).await?;
        let _cut = behind.isolate().await?;
        behind.kill().await?;
        create("lost").await?;
        informer_has(&["kept", "lost"]).await?;
        let before = eventually("the Service to answer", || cluster.header()).await?;
        cluster.destroy(&[leader, followers[1].clone()], Damage::Emptied).await?;
        cluster.reports(AVAILABLE, "False", Reason::QuorumLost).await?;

        let plan = plugin(&ctx, &["recover", "demo", "--dry-run"]).await?;
        ensure!(plan.contains(&format!("the volume of {survivor}")) && plan.contains("Any write after"), "{plan}");
        ensure!(ctx.list::<EtcdRecovery>("").await?.is_empty(), "the dry run has left an EtcdRecovery");
        ensure!(cluster.member_names().await? == old, "the dry run has changed the members");
        plugin(&ctx, &["recover", "demo", "--yes"]).await?;
        let recovery = ctx.list::<EtcdRecovery>("").await?.pop().context("there is no EtcdRecovery")?;
        let status = cluster.recovered_by(&recovery.name_any(), &before).await?;

        create("new").await?;
        informer_has(&["kept", "new"]).await?;
        cluster.verify(cluster.writer().await?).await?;
        let kept = cluster.kept_volumes().await?;
        ensure!(kept == old && status.kept_volumes == old, "of {old:?}, {kept:?} are kept: {status:?}");
        Ok(())
    };
    let in_use = async {
        tokio::select! {
            outcome = story => outcome,
            _ = watching => anyhow::bail!("the watch has ended"),
        }
    };
    ctx.beside("kube-apiserver", &Vec::from_iter(flags.iter().map(String::as_str)), in_use).await
}
