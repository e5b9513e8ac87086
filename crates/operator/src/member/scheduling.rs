//! Where a member's Pod may run.

use api::{PodOptions, names};
use plan::placement::Placement;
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

    let by_zone = json!([{"topologyKey": names::ZONE_LABEL, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]);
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

/// Narrows the node affinity of one Pod's spec. Its terms are alternatives, so each of them is narrowed.
pub(super) fn hold_to(spec: &mut Value, placement: &Placement) {
    if placement.is_empty() {
        return;
    }
    let by_name =
        |operator: &str, node: &String| json!({"key": "metadata.name", "operator": operator, "values": [node]});
    let (on, not_on) = (placement.node.iter(), placement.not_on.iter());
    let fields: Vec<_> = on.map(|node| by_name("In", node)).chain(not_on.map(|node| by_name("NotIn", node))).collect();
    let zones = json!({"key": names::ZONE_LABEL, "operator": "In", "values": placement.zones});
    let labels = Vec::from_iter((!placement.zones.is_empty()).then_some(zones));

    let terms =
        &mut spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
    if terms.as_array().is_none_or(Vec::is_empty) {
        *terms = json!([{}]);
    }
    for term in terms.as_array_mut().into_iter().flatten() {
        for (kind, more) in [("matchFields", &fields), ("matchExpressions", &labels)] {
            let rules: Vec<_> = term[kind].as_array().into_iter().flatten().chain(more).cloned().collect();
            term[kind] = json!(rules);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placement_narrows_every_alternative_of_the_users_affinity() {
        let required = "requiredDuringSchedulingIgnoredDuringExecution";
        let pool = |name: &str| json!({"key": "pool", "operator": "In", "values": [name]});
        let terms = json!([{"matchExpressions": [pool("a")]}, {"matchExpressions": [pool("b")]}]);
        let mut spec = json!({"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": terms}}}});
        hold_to(&mut spec, &Placement { node: None, zones: vec!["z".into()], not_on: vec!["n".into()] });

        let zone = json!({"key": names::ZONE_LABEL, "operator": "In", "values": ["z"]});
        let node = json!({"key": "metadata.name", "operator": "NotIn", "values": ["n"]});
        let expected = ["a", "b"].map(|name| json!({"matchExpressions": [pool(name), zone], "matchFields": [node]}));
        assert_eq!(spec["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"], json!(expected));
    }
}
