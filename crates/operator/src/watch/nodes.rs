//! Which changes of a Node matter, and to whom.

use std::sync::Arc;

use api::{EtcdCluster, condition, names};
use k8s_openapi::api::core::v1::{Node, NodeStatus, PersistentVolume, PersistentVolumeSpec, Pod};
use kube::{ResourceExt, core::ObjectMeta};

use super::Key;
use crate::conditions;

pub fn is_ready(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

pub fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true))
}

/// A Node's status is large, mostly with images, and only its conditions are read. Of its annotations, only ours are.
pub fn slim(mut node: Node) -> Node {
    node.metadata.annotations.iter_mut().for_each(|all| all.retain(|key, _| key == names::HOLD_UNTIL_ANNOTATION));
    node.status = node.status.map(|status| NodeStatus { conditions: status.conditions, ..NodeStatus::default() });
    node
}

/// Of a PersistentVolume, only the nodes that can use it are read.
pub fn slim_volume(volume: PersistentVolume) -> PersistentVolume {
    let node_affinity = volume.spec.and_then(|spec| spec.node_affinity);
    let ObjectMeta { name, resource_version, .. } = volume.metadata;
    PersistentVolume {
        metadata: ObjectMeta { name, resource_version, ..ObjectMeta::default() },
        spec: Some(PersistentVolumeSpec { node_affinity, ..PersistentVolumeSpec::default() }),
        status: None,
    }
}

/// Whether the cluster may have a use for a node that none of its Pods is on.
pub fn is_looking_for_room(cluster: &EtcdCluster) -> bool {
    let all = cluster.status.as_ref().map_or(&[][..], |status| &status.conditions);
    [condition::READY, condition::SPREAD]
        .iter()
        .any(|it| conditions::find(all, it).is_none_or(|it| it.status != "True"))
}

/// Whether readiness, cordon, taints, labels or deletion changed. A heartbeat changes none of them.
pub fn matters(before: Option<&Node>, after: Option<&Node>) -> bool {
    let essence = |node: &Node| {
        let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
        let mut taints: Vec<_> = taints.map(|it| (it.key.clone(), it.value.clone(), it.effect.clone())).collect();
        taints.sort();
        (is_ready(node), is_cordoned(node), taints, node.labels().clone(), node.metadata.deletion_timestamp.is_some())
    };
    before.map(essence) != after.map(essence)
}

pub fn node_of(pod: &Pod) -> Option<String> {
    pod.spec.as_ref()?.node_name.clone()
}

/// The clusters that these Pods belong to.
pub fn clusters_of(pods: &[Arc<Pod>]) -> Vec<Key> {
    pods.iter().filter_map(|pod| Key::of_labelled(&**pod)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::watch::{
        cache::Cache,
        shelf::{Change, Name, Plain, Shelf},
    };

    fn node(edit: impl FnOnce(&mut Value)) -> Node {
        let mut node = json!({
            "metadata": {"name": "a", "resourceVersion": "1"},
            "spec": {},
            "status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}]},
        });
        edit(&mut node);
        serde_json::from_value(node).unwrap()
    }

    #[test]
    fn only_readiness_cordon_taints_labels_and_deletion_matter() {
        let later = json!("2030-01-01T00:00:10Z");
        #[rustfmt::skip]
        let changes = [
            ("a heartbeat", node(|it| it["status"]["conditions"][0]["lastHeartbeatTime"] = later.clone()), false),
            ("a label",     node(|it| it["metadata"]["labels"] = json!({"a": "b"})),                       true),
            ("a new image", node(|it| it["status"]["images"] = json!([{"names": ["x"]}])),                 false),
            ("not ready",   node(|it| it["status"]["conditions"][0]["status"] = json!("False")),           true),
            ("silent",      node(|it| it["status"]["conditions"][0]["status"] = json!("Unknown")),         true),
            ("cordoned",    node(|it| it["spec"]["unschedulable"] = json!(true)),                          true),
            ("tainted",     node(|it| it["spec"]["taints"] = json!([{"key": "k", "effect": "NoExecute"}])), true),
            ("deleting",    node(|it| it["metadata"]["deletionTimestamp"] = later.clone()),                true),
        ];
        let before = node(|_| {});
        for (story, after, expected) in changes {
            assert_eq!(matters(Some(&before), Some(&after)), expected, "{story}");
            assert_eq!(matters(Some(&after), Some(&before)), expected, "{story}, undone");
        }
        assert!(matters(Some(&before), None) && matters(None, Some(&before)));
    }

    #[test]
    fn a_node_maps_to_the_clusters_on_it_and_to_no_others() {
        let pod = |name: &str, node: Option<&str>| -> Pod {
            let metadata = json!({"namespace": "shop", "name": name, "labels": {names::CLUSTER_LABEL: &name[..1]}});
            serde_json::from_value(json!({"metadata": metadata, "spec": {"containers": [], "nodeName": node}})).unwrap()
        };
        let by_node = Cache::new(Plain::default(), node_of);
        let seats = [("x-0", Some("a")), ("x-1", Some("b")), ("y-0", None), ("y-0", Some("a")), ("x-1", Some("c"))];
        for (name, node) in seats {
            let before = by_node.get("shop", name);
            by_node.shelf.put(pod(name, node));
            by_node.follow(&Change { before, after: by_node.shelf.fetch(&Name::new("shop", name)) });
        }
        for (node, expected) in [("a", vec!["x", "y"]), ("b", vec![]), ("c", vec!["x"])] {
            let found: Vec<_> = clusters_of(&by_node.of(&node.to_owned())).into_iter().map(|key| key.name).collect();
            assert_eq!(found, expected, "node {node}");
        }
    }
}
