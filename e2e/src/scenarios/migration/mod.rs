//! Moving a running etcd in, by the commands of docs/migration.md, under a client that knows only the old Service's name.

mod guide;
mod killer;
mod obstacles;
pub(super) mod source;

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdMember, Reason, TlsStage, condition::*};
use guide::Move;
use k8s_openapi::api::core::v1::{Pod, Secret, Service};
use killer::killed_throughout;
use kube::runtime::wait::await_condition;
use serde_json::json;
use source::Guard;

use super::{auth::login::refused, plugin::laptop::Laptop, support::expect};
use crate::harness::{Conditions, Ctx, DEFAULT_VERSION, Needs, Scenario, during, eventually};

/// The last patch from which etcd moves to [`DEFAULT_VERSION`].
const OLDER_VERSION: &str = "3.5.33";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("migrate-obstacles", obstacles::run).needs(Needs::Lab).any_version().pods(1).takes(50),
        Scenario::new("migrate-password", password).needs(Needs::Lab).quick().pods(7).takes(100),
        Scenario::new("migrate-mutual-tls", mutual_tls).needs(Needs::Lab).pods(6).takes(200),
        Scenario::new("migrate-single", single).needs(Needs::Lab).any_version().pods(2).takes(80),
        Scenario::new("migrate-one-service", one_service).needs(Needs::Lab).any_version().pods(6).takes(105),
        Scenario::new("migrate-way-back", way_back).needs(Needs::Lab).quick().any_version().pods(5).takes(45),
        Scenario::new("migrate-foreground-deletion", foreground).needs(Needs::Lab).any_version().takes(40),
        Scenario::new("migrate-source-member-dies", death).needs(Needs::Lab).any_version().pods(4).takes(60),
        Scenario::new("migrate-operator-killed", killed).needs(Needs::WholeLab).any_version().takes(180),
    ]
}

/// The Bitnami chart's default shape.
async fn password(ctx: Ctx) -> Result<()> {
    let (it, laptop) = (Move::begin(&ctx, 3, Guard::Password, &ctx.version).await?, Laptop::new(&ctx).await?);
    it.check_the_source().await?;
    it.join(3).await?;
    let spec = json!({"version": ctx.version, "options": {"extraArgs": ["--max-txn-ops=256"]}});
    expect("spec", it.cluster.get().await?.spec, spec)?;
    let foreign = [0, 1, 2].map(|serial| json!({"name": format!("old-{serial}"), "healthy": true}));
    let status =
        json!({"live": true, "voters": 6, "healthyVoters": 6, "failureTolerance": 2, "foreignMembers": foreign});
    eventually("the plugin's status", || laptop.says("status demo", 0, status.clone())).await?;
    laptop.says("doctor demo", 0, json!({"findings": [{"reason": "SourceNotRetired"}]})).await?;

    it.switch_the_clients().await?;
    it.retire().await?;
    it.delete_the_source().await?;
    let address = ctx.get::<Service>("demo").await?.spec.and_then(|spec| spec.cluster_ip);
    it.shell.set("ADDRESS", address.context("the Service has no address")?);
    it.follow("switch-the-clients", "kind: EndpointSlice").await?;

    // The manifest in git still names the source and its Secret, which are gone. A heal takes root's rights.
    it.shell.script("kubectl apply -f cluster.yaml").await?;
    let doomed = it.cluster.ready().await?.remove(0);
    ctx.delete::<EtcdMember>(&doomed).await?;
    it.cluster.ready_without(&doomed).await?;
    eventually("a client with no login to be refused", || async {
        refused("its read", ctx.cluster("demo").header().await, "user name is empty")
    })
    .await?;
    eventually("a client that lists an old Pod by name", || async {
        it.cluster.through(it.source.by_pod_name(1)).header().await
    })
    .await?;
    it.end().await
}

async fn mutual_tls(ctx: Ctx) -> Result<()> {
    let it = Move::begin(&ctx, 3, Guard::MutualTls, &ctx.version).await?;
    it.shell.set("NAMESPACE", &ctx.namespace).set("DOMAIN", std::env::var("LAB_DOMAIN")?);
    it.follow("a-source-with-tls", "openssl").await?;
    obstacles::of_tls(&ctx, &it.shell).await?;
    it.join(3).await?;
    it.switch_the_clients().await?;
    it.retire().await?;
    it.delete_the_source().await?;

    // One member has no peer whose DNS cache could slow its rolls down.
    it.cluster.patch(json!({"replicas": 1})).await?;
    it.cluster.ready().await?;
    it.follow("afterwards", "leave the source's CA").await?;
    for secret in ["move-peer", "move-server", "move-client"] {
        ctx.delete::<Secret>(secret).await?;
    }
    eventually("clients to have their time to move", || async {
        expect("status.tls", it.cluster.status().await?.tls, json!({"stage": TlsStage::Overlap}))
    })
    .await?;
    eventually("a client with the new Secret", || async { ctx.cluster("demo").header().await }).await?;
    it.end().await
}

/// One member to one, where no step has a voter to spare. Then the cluster changes as any other does.
async fn single(ctx: Ctx) -> Result<()> {
    let it = Move::begin(&ctx, 1, Guard::Password, OLDER_VERSION).await?;
    it.check_the_source().await?;
    it.join(1).await?;
    it.switch_the_clients().await?;
    it.retire().await?;
    it.delete_the_source().await?;

    it.follow("afterwards", "from plain ports").await?;
    eventually("the peers to use TLS", || async {
        let listed = it.cluster.member_list().await?;
        ensure!(listed.iter().flat_map(|it| &it.peer_urls).all(|url| url.starts_with("https:")), "{listed:?}");
        Ok(())
    })
    .await?;
    it.cluster.patch(json!({"version": DEFAULT_VERSION})).await?;
    eventually("the newer version", || async {
        let status = it.source.ask(async |etcd| etcd.status().await).await?;
        ensure!(status.version() == DEFAULT_VERSION, "it runs {}", status.version());
        Ok(())
    })
    .await?;
    eventually("a client with a certificate", || async { ctx.cluster("demo").header().await }).await?;
    it.end().await
}

async fn one_service(ctx: Ctx) -> Result<()> {
    const SECTION: &str = "one-service-for-peers-and-clients";
    let it = Move::begin(&ctx, 3, Guard::HandWritten, &ctx.version).await?;
    let said = it.shell.script("kubectl etcd adopt demo --from old --dry-run 2>&1").await?;
    ensure!(said.contains(SECTION), "adopt does not warn of the shared Service:\n{said}");
    it.check_the_source().await?;
    it.join(3).await?;
    it.follow(SECTION, "patch statefulset").await?;
    eventually("both sides to have the label", || async {
        let labelled = ctx.list::<Pod>("etcd-move=demo").await?.len();
        ensure!(labelled == 6, "{labelled} Pods have");
        Ok(())
    })
    .await?;
    it.follow(SECTION, r#""$SOURCE" "etcd-move="#).await?;
    it.has_joined().await?;
    it.retire().await?;
    it.follow(SECTION, "publishNotReadyAddresses").await?;
    ctx.kubectl(&["delete", "statefulset", source::NAME]).await?;
    it.end().await
}

async fn way_back(ctx: Ctx) -> Result<()> {
    let it = Move::begin(&ctx, 3, Guard::None, &ctx.version).await?;
    it.check_the_source().await?;
    it.join(2).await?;
    it.switch_the_clients().await?;
    it.shell.script("kubectl etcd member leader demo 0 --yes --wait --timeout 1m").await?;

    // A watch, since the condition may stand for less time than passes between two polls.
    let says_so = async {
        let waits = |it: &EtcdCluster| it.has(READY, "False", Reason::MovingBack).is_ok();
        let last = await_condition(ctx.api(), "demo", |it: Option<&EtcdCluster>| it.is_none_or(waits)).await?;
        last.map(drop).context("the EtcdCluster went without saying that it waits for etcd")
    };
    tokio::try_join!(it.go_back(), says_so)?;
    it.cluster.check_steady(it.client).await
}

/// The garbage collector does not wait for a finalizer, and the lone source member has no quorum without ours.
async fn foreground(ctx: Ctx) -> Result<()> {
    let it = Move::begin(&ctx, 1, Guard::Password, &ctx.version).await?;
    it.check_the_source().await?;
    it.join(2).await?;
    it.shell.script("kubectl delete etcdcluster demo --cascade=foreground --timeout=2m").await?;
    it.is_back().await?;
    it.cluster.check_steady(it.client).await
}

/// With one of ours in, and one yet to come.
async fn death(ctx: Ctx) -> Result<()> {
    let (it, laptop) = (Move::begin(&ctx, 3, Guard::None, &ctx.version).await?, Laptop::new(&ctx).await?);
    it.check_the_source().await?;
    it.join(1).await?;
    let halfway = it.source.membership().await?;
    ctx.kubectl(&["scale", "statefulset", source::NAME, "--replicas=2"]).await?;
    it.cluster.reports(DEGRADED, "True", Reason::SourceUnhealthy).await?;

    it.cluster.patch(json!({"replicas": 2})).await?;
    let is_as_it_was = || async {
        let now = it.source.membership().await?;
        ensure!(now == halfway, "the members are {now:x?}");
        Ok(())
    };
    let waits = async {
        let said = it.cluster.reports(DEGRADED, "True", Reason::SourceUnhealthy).await?.message;
        ensure!(said.contains("old-2"), "the condition does not name the member: {said}");
        laptop.says("doctor demo", 1, json!({"findings": [{"reason": "SourceUnhealthy", "member": "old-2"}]})).await?;
        it.switch_the_clients().await
    };
    during("nobody joins, and the dead member stays", is_as_it_was, waits).await?;

    let first = it.retire().await?;
    ensure!(first.contains(&"old-2".into()), "{first:?} left before the dead member");
    it.end().await
}

async fn killed(ctx: Ctx) -> Result<()> {
    let it = Move::begin(&ctx, 2, Guard::Password, &ctx.version).await?;
    it.check_the_source().await?;
    killed_throughout(&it.cluster, 3, it.join(1)).await?;
    killed_throughout(&it.cluster, 2, it.go_back()).await?;

    it.shell.script("kubectl etcd adopt demo --from old --replicas 1 --yes").await?;
    it.has_joined().await?;
    it.switch_the_clients().await?;
    killed_throughout(&it.cluster, 2, it.retire()).await?;
    it.end().await
}
