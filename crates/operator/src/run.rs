//! The wiring: watch, be elected, reconcile, and stop cleanly.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use futures::FutureExt;
use kube::{
    Client,
    client::{Body, ClientBuilder},
};
use tokio::signal::unix::{SignalKind, signal};
use tower::util::MapRequestLayer;
use tracing::{info, warn};

use crate::{
    access, backup, cluster,
    context::Context,
    controllers::{Controllers, Stop},
    health,
    leader::{Election, Succession},
    member,
    metrics::Metrics,
    recovery,
    settings::Settings,
    watch::{self, Scope, Standby},
};

/// Steps are safe to be killed in, so those under way get only this long, and a standby soon takes over.
const DRAIN: Duration = Duration::from_millis(750);

pub async fn run(scope: Scope, settings: Settings) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    let stop = stop.boxed().shared();
    let metrics = Arc::new(Metrics::default());
    let client = connect(&metrics).await?;
    let progress = health::Progress::default();
    tokio::spawn(health::serve(settings.health_address, progress.clone(), metrics.clone()));

    let mut election =
        Election::new(client.clone(), settings.lease_namespace.as_deref(), scope.class(), progress.reached_api);
    let namespace = settings.lease_namespace.clone().unwrap_or_else(|| client.default_namespace().into());
    let stand_by = || watch::start(&client, &namespace, &scope).raising_once_listed(progress.has_listed.clone());
    loop {
        let mut standby = stand_by();
        let succession = tokio::select! {
            succession = election.win() => succession,
            () = stop.clone() => break,
        };
        info!("leading");
        // Whatever silenced the leader may have left our watches hanging too.
        if succession == Succession::AfterTrouble {
            drop(standby);
            standby = stand_by();
        }
        info!("running {scope}; the brakes are in ConfigMap {namespace}/{}", api::names::brakes(scope.class()));
        tokio::select! {
            () = election.hold() => warn!("lost the lease; standing by"),
            () = lead(client.clone(), standby, settings.clone(), &metrics, stop.clone()) => break,
        }
    }
    election.resign().await;
    info!("stopped");
    Ok(())
}

async fn connect(metrics: &Metrics) -> Result<Client> {
    let mut config = kube::Config::infer().await.context("finding a kubeconfig or a service account")?;
    // A step that is sent again later would rest on an old look.
    config.default_retry = false;
    let totals = metrics.totals.clone();
    let counting = MapRequestLayer::new(move |request: hyper::Request<Body>| {
        totals.requested(&request);
        request
    });
    Ok(ClientBuilder::try_from(config)?.with_layer(&counting).build())
}

/// Runs until `stop`. Dropping it ends every watch, prober and reconcile at once.
async fn lead(client: Client, standby: Standby, settings: Settings, metrics: &Arc<Metrics>, stop: Stop) {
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
    } = standby.lead(&client);
    let mut context = Context::new(client, settings, caches.clone(), waker);
    context.metrics = metrics.clone();
    let all = Controllers { context: Arc::new(context), stop: stop.clone() };
    let work = async {
        tokio::select! { () = caches.filled() => {}, () = stop.clone() => return }
        let _leading = metrics.lead(&all.context);
        tokio::join!(
            all.run("cluster", caches.clusters.store(), clusters, cluster::reconcile),
            all.run("member", caches.members.store(), members, member::reconcile),
            all.run("access", caches.clusters.store(), access, access::reconcile),
            all.run("user", caches.users.store(), users, access::user::reconcile),
            all.run("snapshot", caches.snapshots.store(), snapshots, backup::snapshot::reconcile),
            all.run("schedule", caches.schedules.store(), schedules, backup::schedule::reconcile),
            all.run("recovery", caches.recoveries.store(), recoveries, recovery::status::reconcile),
        );
    };
    tokio::select! { () = work => {}, () = stop.clone().then(|()| tokio::time::sleep(DRAIN)) => {} }
}
