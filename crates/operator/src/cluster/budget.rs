//! The PodDisruptionBudget.

use api::ExtraMetadata;
use serde_json::json;

use crate::{context::Context, kubernetes::Outcome, look::Sight, owned};

pub(super) async fn sync(context: &Context, sight: &Sight) -> Outcome {
    let (cluster, name) = (&*sight.objects.cluster, &sight.objects.key.name);
    // With no record there is nothing to count, and the budget is best left as it is.
    if !sight.seen.recorded && sight.objects.budget.is_some() {
        return Ok(());
    }
    let spec = json!({
        "minAvailable": plan::budget::min_available(&sight.seen),
        "selector": {"matchLabels": owned::selector(name)},
        // Without quorum no Pod is ready, and a drain must not then take the survivors.
        "unhealthyPodEvictionPolicy": "IfHealthyBudget",
    });
    let meta = owned::metadata(cluster, name, &ExtraMetadata::default(), vec![owned::owner(cluster, true)]);
    owned::ensure(&context.kubernetes, cluster, sight.objects.budget.as_deref(), &meta, json!({"spec": spec})).await
}
