//! The client Service, and the headless one that gives members their names.

use api::{ExtraMetadata, names};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::retention;
use crate::{context::Context, kubernetes::Outcome, look::Sight, owned};

pub(super) async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let cluster = &*sight.objects.cluster;
    let (name, spec) = (cluster.name_any(), &cluster.spec);
    let port = |name: &str, port: u16| json!({"name": name, "port": port, "targetPort": port});
    let clients = json!({"type": spec.service.type_, "ports": [port("client", names::CLIENT_PORT)]});
    // Members must find each other before any of them is ready.
    let peers = json!({
        "clusterIP": "None",
        "publishNotReadyAddresses": true,
        "ports": [port("client", names::CLIENT_PORT), port("peer", names::PEER_PORT), port("metrics", names::METRICS_PORT)],
    });
    let peer_name = names::peer_service(&name);
    let (clients, peers) = tokio::join!(
        ensure(context, sight, &name, &spec.service.metadata, clients),
        ensure(context, sight, &peer_name, &spec.peer_service, peers),
    );
    clients.and(peers)
}

async fn ensure(context: &Context, sight: &Sight, name: &str, extra: &ExtraMetadata, mut spec: Value) -> Outcome {
    let cluster = &*sight.objects.cluster;
    spec["selector"] = json!(owned::selector(&cluster.name_any()));
    let live = context.caches.services.get(&cluster.namespace().unwrap_or_default(), name);
    let live = live.filter(|service| owned::is_ours(&service.metadata, &cluster.name_any()));
    let meta = owned::metadata(cluster, name, extra, retention::anchored(sight, owned::owner(cluster, true)));
    owned::ensure(&context.kubernetes, cluster, live.as_deref(), &meta, json!({"spec": spec})).await
}
