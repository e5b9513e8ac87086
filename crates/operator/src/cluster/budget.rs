//! The PodDisruptionBudget.

use api::{ExtraMetadata, names};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use crate::{context::Context, kubernetes::Outcome, look::Sight, owned};

pub(super) async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let (cluster, name) = (&*sight.objects.cluster, &sight.objects.key.name);
    // With no record there is nothing to count, and the budget is best left as it is.
    if !sight.seen.recorded && sight.objects.budget.is_some() {
        return Ok(());
    }
    let wanted = plan::budget::min_available(&sight.seen);
    // A record that lags would take back what another operator raised ahead of a promotion.
    if sight.seen.budget.as_ref().is_some_and(|budget| wanted < budget.min_available) {
        let namespace = Some(sight.objects.key.namespace.as_str());
        let live = context.kubernetes.get_metadata::<ConfigMap>(namespace, &names::record(name)).await?;
        if live.and_then(|record| record.resource_version) != sight.objects.record_version() {
            return Ok(());
        }
    }
    let spec = json!({
        "minAvailable": wanted,
        "selector": {"matchLabels": owned::selector(name)},
        // Without quorum no Pod is ready, and a drain must not then take the survivors.
        "unhealthyPodEvictionPolicy": "IfHealthyBudget",
    });
    let meta = owned::metadata(cluster, name, &ExtraMetadata::default(), vec![owned::owner(cluster, true)]);
    owned::ensure(&context.kubernetes, cluster, sight.objects.budget.as_deref(), &meta, json!({"spec": spec})).await
}
