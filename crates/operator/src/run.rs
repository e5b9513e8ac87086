//! The wiring: be elected, watch, reconcile, and stop cleanly.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use anyhow::{Context as _, Result};
use futures::{FutureExt, StreamExt, future::Shared, stream};
use kube::{
    Client,
    runtime::{Controller, controller::Action},
};
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use crate::{
    access, backup, cluster, context::Context, health, kubernetes::Failure, leader::Election, member, recovery,
    settings::Settings, watch,
};

/// Steps are safe to be killed in, so those under way get only this long.
const DRAIN: Duration = Duration::from_secs(3);

pub async fn run(settings: Settings) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    let stop = stop.boxed().shared();
    let mut config = kube::Config::infer().await.context("finding a kubeconfig or a service account")?;
    // A step that is sent again later would rest on an old look.
    config.default_retry = false;
    let client = Client::try_from(config)?;
    let ready = Arc::new(AtomicBool::new(false));
    tokio::spawn(health::serve(settings.health_address, ready.clone()));

    let mut election = Election::new(client.clone(), settings.lease_namespace.as_deref(), ready);
    loop {
        tokio::select! {
            () = election.win() => info!("leading"),
            () = stop.clone() => break,
        }
        tokio::select! {
            () = election.hold() => warn!("lost the lease; standing by"),
            () = lead(client.clone(), settings.clone(), stop.clone()) => break,
        }
    }
    election.resign().await;
    info!("stopped");
    Ok(())
}

/// Runs until `stop`. Dropping it ends every watch, prober and reconcile at once.
async fn lead(client: Client, settings: Settings, stop: Shared<futures::future::BoxFuture<'static, ()>>) {
    let namespace = settings.lease_namespace.clone().unwrap_or_else(|| client.default_namespace().into());
    info!("the brakes are in ConfigMap {namespace}/{}", api::names::BRAKES);
    let watch::Watches {
        caches,
        waker,
        clusters,
        members,
        access,
        users,
        snapshots,
        schedules,
        recoveries,
        tasks: _watching,
    } = watch::start(&client, &namespace);
    let context = Arc::new(Context::new(client, settings, caches, waker));
    let work = async {
        tokio::select! { () = context.caches.filled() => {}, () = stop.clone() => return }
        let clusters = Controller::for_stream(stream::pending(), context.caches.clusters.store())
            .reconcile_on(clusters)
            .graceful_shutdown_on(stop.clone())
            .run(cluster::reconcile, retry, context.clone());
        let members = Controller::for_stream(stream::pending(), context.caches.members.store())
            .reconcile_on(members)
            .graceful_shutdown_on(stop.clone())
            .run(member::reconcile, retry, context.clone());
        let access = Controller::for_stream(stream::pending(), context.caches.clusters.store())
            .reconcile_on(access)
            .graceful_shutdown_on(stop.clone())
            .run(access::reconcile, retry, context.clone());
        let users = Controller::for_stream(stream::pending(), context.caches.users.store())
            .reconcile_on(users)
            .graceful_shutdown_on(stop.clone())
            .run(access::user::reconcile, retry, context.clone());
        let snapshots = Controller::for_stream(stream::pending(), context.caches.snapshots.store())
            .reconcile_on(snapshots)
            .graceful_shutdown_on(stop.clone())
            .run(backup::snapshot::reconcile, retry, context.clone());
        let schedules = Controller::for_stream(stream::pending(), context.caches.schedules.store())
            .reconcile_on(schedules)
            .graceful_shutdown_on(stop.clone())
            .run(backup::schedule::reconcile, retry, context.clone());
        let recoveries = Controller::for_stream(stream::pending(), context.caches.recoveries.store())
            .reconcile_on(recoveries)
            .graceful_shutdown_on(stop.clone())
            .run(recovery::status::reconcile, retry, context.clone());
        tokio::join!(
            recoveries.count(),
            clusters.count(),
            members.count(),
            access.count(),
            users.count(),
            snapshots.count(),
            schedules.count()
        );
    };
    tokio::select! { () = work => {}, () = stop.clone().then(|()| tokio::time::sleep(DRAIN)) => {} }
}

fn retry<K: kube::ResourceExt>(object: Arc<K>, failure: &Failure, _: Arc<Context>) -> Action {
    match failure {
        Failure::Stale => Action::requeue(Duration::from_millis(200)),
        failure => {
            warn!(namespace = object.namespace(), name = object.name_any(), "{failure}");
            Action::requeue(Duration::from_secs(1))
        }
    }
}
