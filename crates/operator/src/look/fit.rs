//! The scheduler's rules that need only a Node to judge: selectors, node affinity and taints.

use api::PodOptions;
use k8s_openapi::api::core::v1::{Node, NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, Taint, Toleration};
use kube::ResourceExt;

use crate::watch::nodes;

/// What cluster-autoscaler, Karpenter and GKE put on a node that they are about to empty.
const DOOM: [&str; 4] = [
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "cloud.google.com/impending-node-termination",
];

fn taints(node: &Node) -> impl Iterator<Item = &Taint> {
    node.spec.iter().flat_map(|spec| spec.taints.iter().flatten()).filter(|taint| taint.effect != "PreferNoSchedule")
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let is_any_or =
        |given: &Option<String>, value: &str| given.as_deref().is_none_or(|it| it.is_empty() || it == value);
    let has_value = toleration.value.as_deref().unwrap_or_default() == taint.value.as_deref().unwrap_or_default();
    is_any_or(&toleration.effect, &taint.effect)
        && is_any_or(&toleration.key, &taint.key)
        && (toleration.operator.as_deref() == Some("Exists") || has_value)
}

fn untolerated<'a>(node: &'a Node, options: &'a PodOptions) -> impl Iterator<Item = &'a Taint> {
    taints(node).filter(|taint| !options.tolerations.iter().any(|it| tolerates(it, taint)))
}

pub fn is_doomed(node: &Node) -> bool {
    node.metadata.deletion_timestamp.is_some() || taints(node).any(|taint| DOOM.contains(&taint.key.as_str()))
}

/// Someone means Pods to stay off the node. A taint that only mirrors the node's health says no such thing.
pub fn is_closed(node: &Node, options: &PodOptions) -> bool {
    let is_of_health = |key: &str| {
        key.starts_with("node.kubernetes.io/")
            || key.starts_with("node.cloudprovider.kubernetes.io/")
            || key.ends_with("not-ready")
    };
    nodes::is_cordoned(node) || is_doomed(node) || untolerated(node, options).any(|taint| !is_of_health(&taint.key))
}

/// The node is closed, and the scheduler would choose it all the same.
pub fn is_closed_in_vain(node: &Node, options: &PodOptions) -> bool {
    let is_marked = taints(node).next().is_some() || !nodes::is_cordoned(node);
    is_closed(node, options) && is_marked && untolerated(node, options).next().is_none()
}

/// Why a member should not go to the node, and what would change that.
pub fn obstacle(node: &Node, options: &PodOptions) -> Option<String> {
    let affinity = options.affinity.as_ref().and_then(|it| it.node_affinity.as_ref());
    let required = affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
    let lacks = |(key, value): &(&String, &String)| node.labels().get(*key) != Some(*value);
    let why = if !nodes::is_ready(node) {
        "is not ready; bring it back, or name another".into()
    } else if nodes::is_cordoned(node) {
        "is cordoned; uncordon it, or name another".into()
    } else if is_doomed(node) {
        "is about to be taken away; name another".into()
    } else if let Some(taint) = untolerated(node, options).next() {
        format!("has the taint {}; remove that, or tolerate it in the member's spec.overrides", taint.key)
    } else if let Some((key, value)) = options.node_selector.iter().find(lacks) {
        format!("lacks the label {key}={value}; add that, or change the nodeSelector")
    } else if required.is_some_and(|selector| !selects(selector, node)) {
        "does not match the required node affinity; change that, or name another".into()
    } else {
        return None;
    };
    Some(format!("node {} {why}", node.name_any()))
}

pub fn selects(selector: &NodeSelector, node: &Node) -> bool {
    let holds = |term: &NodeSelectorTerm| {
        let labels = term.match_expressions.iter().flatten().map(|it| meets(it, node.labels().get(&it.key)));
        let fields = term.match_fields.iter().flatten().map(|it| meets(it, node.metadata.name.as_ref()));
        // An empty term selects nothing.
        labels.chain(fields).reduce(|all, one| all && one).unwrap_or(false)
    };
    selector.node_selector_terms.iter().any(holds)
}

fn meets(requirement: &NodeSelectorRequirement, value: Option<&String>) -> bool {
    let values = requirement.values.as_deref().unwrap_or_default();
    let numbers = || Some((value?.parse::<i64>().ok()?, values.first()?.parse::<i64>().ok()?));
    match requirement.operator.as_str() {
        "In" => value.is_some_and(|value| values.contains(value)),
        "NotIn" => value.is_none_or(|value| !values.contains(value)),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers().is_some_and(|(has, bound)| has > bound),
        "Lt" => numbers().is_some_and(|(has, bound)| has < bound),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn node(spec: Value) -> Node {
        let metadata = json!({"name": "a", "labels": {"disk": "ssd", "cores": "8"}});
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
    }

    fn tainted(key: &str, effect: &str) -> Node {
        node(json!({"taints": [{"key": key, "value": "v", "effect": effect}]}))
    }

    fn options(pod: Value) -> PodOptions {
        serde_json::from_value(pod).unwrap()
    }

    #[test]
    fn a_node_is_closed_by_intent_and_not_by_its_health() {
        let cordon = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
        let cordoned = || node(json!({"unschedulable": true, "taints": [cordon]}));
        let all = || json!([{"operator": "Exists"}]);
        #[rustfmt::skip]
        let cases = [
            ("nothing",              node(json!({})),                                             json!([]), ""),
            ("a cordon",             cordoned(),                                                  json!([]), "closed"),
            ("ahead of its taint",   node(json!({"unschedulable": true})),                        json!([]), "closed"),
            ("a tolerated cordon",   cordoned(),                                                  all(),     "closed vain"),
            ("cluster-autoscaler",   tainted("ToBeDeletedByClusterAutoscaler", "NoSchedule"),     json!([]), "closed doomed"),
            ("which only considers", tainted("DeletionCandidateOfClusterAutoscaler", "PreferNoSchedule"), json!([]), ""),
            ("Karpenter, tolerated", tainted("karpenter.sh/disrupted", "NoSchedule"),             all(),     "closed doomed vain"),
            ("another tool",         tainted("retire", "NoSchedule"),                             json!([]), "closed"),
            ("a dedicated node",     tainted("etcd", "NoSchedule"), json!([{"key": "etcd", "value": "v"}]),  ""),
            ("for another tenant",   tainted("etcd", "NoSchedule"), json!([{"key": "etcd", "value": "w"}]),  "closed"),
            ("another effect",       tainted("etcd", "NoSchedule"), json!([{"operator": "Exists", "effect": "NoExecute"}]), "closed"),
            ("a full disk",          tainted("node.kubernetes.io/disk-pressure", "NoSchedule"),   json!([]), ""),
            ("a restarting CNI",     tainted("node.cilium.io/agent-not-ready", "NoSchedule"),     json!([]), ""),
        ];
        for (story, node, tolerations, expected) in cases {
            let options = options(json!({"tolerations": tolerations}));
            let found = [
                ("closed", is_closed(&node, &options)),
                ("doomed", is_doomed(&node)),
                ("vain", is_closed_in_vain(&node, &options)),
            ];
            let found: Vec<_> = found.iter().filter(|(_, holds)| *holds).map(|(word, _)| *word).collect();
            assert_eq!(found.join(" "), expected, "{story}");
        }
    }

    #[test]
    fn an_obstacle_names_the_rule_that_keeps_a_member_off() {
        let terms = |terms: Value| json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}});
        let rule =
            |key: &str, operator: &str, value: &str| json!({"key": key, "operator": operator, "values": [value]});
        let label = |key, operator, value| json!({"matchExpressions": [rule(key, operator, value)]});
        let plain = || node(json!({}));
        #[rustfmt::skip]
        let cases = [
            (plain(),                              json!({"nodeSelector": {"disk": "ssd"}}), None),
            (plain(),                              json!({"nodeSelector": {"disk": "hdd"}}), Some("lacks the label disk=hdd")),
            (Node { status: None, ..plain() },     json!({}),                                Some("is not ready")),
            (node(json!({"unschedulable": true})), json!({}),                                Some("uncordon it")),
            (tainted("gpu", "NoExecute"),          json!({}),                                Some("has the taint gpu")),
            (plain(), terms(json!([label("disk", "In", "hdd"), label("cores", "Gt", "4")])), None),
            (plain(), terms(json!([label("rack", "NotIn", "1")])),                           None),
            (plain(), terms(json!([label("cores", "Lt", "8"), label("disk", "Gt", "1")])),   Some("node affinity")),
            (plain(), terms(json!([label("rack", "Exists", ""), {}])),                       Some("node affinity")),
            (plain(), terms(json!([{"matchFields": [rule("metadata.name", "NotIn", "a")]}])), Some("node affinity")),
        ];
        for (node, pod, expected) in cases {
            let found = obstacle(&node, &options(pod.clone()));
            assert_eq!(found.is_some(), expected.is_some(), "{pod}: {found:?}");
            assert!(found.iter().zip(expected).all(|(found, expected)| found.contains(expected)), "{pod}: {found:?}");
        }
    }
}
