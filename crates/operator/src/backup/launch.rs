//! The Job for one attempt at an EtcdSnapshot.

use std::{sync::Arc, time::Duration};

use api::{EtcdCluster, EtcdSnapshot, Reason, Retention, names};
use k8s_openapi::api::batch::v1::Job;
use kube::ResourceExt;
use plan::Hold;
use serde_json::{Value, json};
use store::{PodNeeds, SecretVariable};

use super::job::{CLIENT_VARIABLES, Order, PASSWORD_VARIABLE};
use crate::{
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
    member::pod_tls,
    owned,
};

fn short_uid(snapshot: &EtcdSnapshot) -> String {
    snapshot.uid().unwrap_or_default().chars().take(6).collect()
}

fn failed_attempts(snapshot: &EtcdSnapshot) -> u32 {
    snapshot.status.as_ref().map_or(0, |status| status.failed_attempts)
}

/// Of the present attempt. It must fit a label.
pub(super) fn job_name(snapshot: &EtcdSnapshot) -> String {
    let name: String = snapshot.name_any().replace('.', "-").chars().take(48).collect();
    format!("{name}-{}-{}", short_uid(snapshot), failed_attempts(snapshot) + 1)
}

/// Creates the Job, which may run for `time_left`, and returns its image.
pub(super) async fn launch(
    context: &Arc<Context>,
    snapshot: &EtcdSnapshot,
    retention: Option<Retention>,
    time_left: Duration,
) -> Outcome<String> {
    let held = |reason, message| Failure::Refused(Hold::new(reason, message));
    let (namespace, name) = (snapshot.namespace().unwrap_or_default(), &snapshot.spec.cluster_name);
    let cluster = (context.caches.clusters.get(&namespace, name))
        .ok_or_else(|| held(Reason::ClusterNotFound, format!("there is no EtcdCluster {name} in this namespace")))?;
    let sight = Sight::cached(context, cluster.clone()).await?;
    let source = plan::backup::source(&sight.seen, snapshot.spec.member.as_deref(), failed_attempts(snapshot));
    let source = source.map_err(Failure::Refused)?;
    let pod = sight.objects.pod(&source.member).ok_or(Failure::Stale)?;
    let address = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok()).ok_or(Failure::Stale)?;

    let created = snapshot.creation_timestamp().map(|at| at.0).unwrap_or_default().strftime("%Y%m%dT%H%M%SZ");
    let order = Order {
        stem: format!("{created}-{:.100}-{}", snapshot.name_any(), short_uid(snapshot)),
        name: snapshot.name_any(),
        namespace: namespace.clone(),
        cluster: name.clone(),
        source,
        address,
        is_https: pod_tls::serves_https(pod),
        logs_in: sight.objects.login.has_password,
        options: snapshot.spec.options.clone(),
        schedule_uid: snapshot.labels().get(names::SCHEDULE_UID_LABEL).cloned(),
        retention,
    };
    let image = context.own_image().await?;
    let job = job(snapshot, &cluster, &order, &image, &context.settings.image_pull_secrets, time_left);
    context.kubernetes.create::<Job>(&namespace, job).await.map(|()| image)
}

fn job(
    snapshot: &EtcdSnapshot,
    cluster: &EtcdCluster,
    order: &Order,
    image: &str,
    pull_secrets: &[String],
    time_left: Duration,
) -> Value {
    let mut needs = PodNeeds::to_write(&order.options.location);
    if order.is_https {
        let secret = names::client_secret(&order.cluster);
        // A port that asks for no certificate may have nothing but its CA there.
        let variable = |(name, key)| SecretVariable { name, secret: &secret, key, optional: key != "ca.crt" }.to_env();
        needs.env.extend(CLIENT_VARIABLES.map(variable));
    }
    if order.logs_in {
        let secret = &names::login_secret(&order.cluster);
        needs.env.push(
            SecretVariable { name: PASSWORD_VARIABLE, secret, key: names::PASSWORD_KEY, optional: true }.to_env(),
        );
    }
    // Without the cluster's label, which would make the Pod a member in the eyes of the Service and the budget.
    needs.labels.extend([
        (names::JOB_LABEL.into(), order.cluster.clone()),
        (names::SNAPSHOT_LABEL.into(), snapshot.uid().unwrap_or_default()),
        (names::MANAGED_BY_LABEL.into(), names::MANAGER.into()),
    ]);
    let spec = needs.pod_spec(&cluster.spec, image, pull_secrets, &["take", &json!(order).to_string()]);
    json!({
        "metadata": {"name": job_name(snapshot), "labels": needs.labels, "ownerReferences": [owned::owner(snapshot, true)]},
        "spec": {
            "backoffLimit": 0,
            // The operator gives up first, and says why.
            "activeDeadlineSeconds": time_left.as_secs() + 5,
            "template": {"metadata": {"labels": needs.labels}, "spec": spec},
        },
    })
}
