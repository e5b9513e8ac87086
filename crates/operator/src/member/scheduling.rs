//! Where a member's Pod may run.

use api::{PodOptions, names};
use serde_json::{Value, json};

use crate::owned;

/// The Pod spec's fields for scheduling. `leaving` are the members whose places are free for this one to take.
pub(super) fn fields(options: &PodOptions, cluster: &str, leaving: &[&str]) -> Value {
    let mut fellows = json!({"matchLabels": owned::selector(cluster)});
    if !leaving.is_empty() {
        fellows["matchExpressions"] = json!([{"key": names::MEMBER_LABEL, "operator": "NotIn", "values": leaving}]);
    }

    // Nodes are spread by affinity, since the scheduler ignores every spread constraint on a node that has no zone.
    let mut affinity = json!(options.affinity);
    if affinity["podAntiAffinity"].is_null() {
        let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": fellows});
        affinity["podAntiAffinity"] =
            json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]});
    }

    let by_zone =
        json!([{"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]);
    let mut spread = options.topology_spread_constraints.as_ref().map_or(by_zone, |given| json!(given));
    for constraint in spread.as_array_mut().into_iter().flatten().filter(|it| it["labelSelector"].is_null()) {
        constraint["labelSelector"] = fellows.clone();
    }

    // Kubernetes would evict after five minutes, whatever nodeLostAfter says and even if etcd still answers.
    let is_given = |key: &&str| options.tolerations.iter().any(|given| given.key.as_deref() == Some(key));
    let patient =
        ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"].into_iter().filter(|key| !is_given(key));
    let patient = patient.map(|key| json!({"key": key, "operator": "Exists", "effect": "NoExecute"}));
    let tolerations: Vec<_> = options.tolerations.iter().map(|given| json!(given)).chain(patient).collect();

    json!({
        "affinity": affinity,
        "topologySpreadConstraints": spread,
        "tolerations": tolerations,
        "nodeSelector": options.node_selector,
        "priorityClassName": options.priority_class_name,
    })
}
