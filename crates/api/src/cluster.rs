#![expect(clippy::duplicated_attributes, reason = "several print columns have the same type")]

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Auth, Bootstrap, EtcdClusterStatus, Image, Maintenance, MaintenanceWindow, NetworkPolicyOptions, Options,
    PodOptions, Resources, SelfHeal, Spread, Storage, Tls, Version,
};

/// What the cluster should be. Every field has a default, so `spec: {}` is a sound cluster of three.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "etcd-operator.rs",
    version = "v1beta1",
    kind = "EtcdCluster",
    doc = "An etcd cluster. The operator makes one EtcdMember for each of its members.",
    namespaced,
    status = "EtcdClusterStatus",
    shortname = "etcd",
    shortname = "ec",
    category = "etcd-operator",
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    ),
    printcolumn(name = "Replicas", type_ = "integer", json_path = ".spec.replicas"),
    printcolumn(name = "Ready", type_ = "integer", json_path = ".status.readyReplicas"),
    printcolumn(
        name = "Available",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Available\")].status"
    ),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.version"),
    printcolumn(name = "Leader", type_ = "string", json_path = ".status.leader"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Endpoint", type_ = "string", json_path = ".status.endpoint", priority = "1"),
    printcolumn(name = "Cluster-ID", type_ = "string", json_path = ".status.clusterID", priority = "1"),
    printcolumn(name = "Class", type_ = "string", json_path = ".spec.className", priority = "1")
)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.?replicas.orValue(1) != 0 || self.?storage.?medium.orValue('') != 'Memory'",
    "fieldPath": ".replicas",
    "message": "replicas: 0 parks a cluster, and a Memory cluster would lose its data: keep at least 1 replica, or delete the cluster",
}]))]
pub struct EtcdClusterSpec {
    /// The number of voting members, from 0 to 9. 0 parks a PVC cluster: its Pods stop and its data stays.
    #[schemars(range(min = 0, max = 9))]
    pub replicas: i32,
    /// The etcd version, such as 3.6.14 or v3.6.14. The oldest supported is 3.5.16. It moves one minor version at a
    /// time, up or down.
    pub version: Version,
    /// Where the etcd image comes from.
    pub image: Image,
    /// Where members keep their data.
    pub storage: Storage,
    /// How the cluster gets its first data, if it is not to start empty. It is read only until the cluster has formed,
    /// and retained volumes win over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bootstrap: Option<Bootstrap>,
    /// When failed members are restarted or replaced.
    pub self_heal: SelfHeal,
    /// How the peer and client ports are secured.
    pub tls: Tls,
    /// Whether etcd tells its clients apart, so that EtcdUsers can limit each to some keys.
    pub auth: Auth,
    /// An optional NetworkPolicy around the members.
    pub network_policy: NetworkPolicyOptions,
    /// Resources of the etcd container. Unless set, it requests 100m of CPU and 256Mi of memory, with no limits. For a
    /// Memory member, storage.size is added to the memory limit and a quarter of it to the request.
    pub resources: Resources,
    /// etcd's own settings.
    pub options: Options,
    /// Scheduling, security and extras of the members' Pods.
    pub pod: PodOptions,
    /// When voters that share a node or a zone are moved apart.
    pub spread: Spread,
    /// The client Service, which has the cluster's name.
    pub service: ClientService,
    /// Labels and annotations of the headless Service that gives members their DNS names.
    pub peer_service: ExtraMetadata,
    /// Defragmentation, the answer to a NOSPACE alarm, and the check for silent corruption.
    pub maintenance: Maintenance,
    /// When rolls, downgrades, scaling down and routine defragmentation may begin. Unless set, at any time. Heals and
    /// drains never wait for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance_window: Option<MaintenanceWindow>,
    /// Stops the operator from changing anything in this cluster. The status keeps updating.
    pub suspend: bool,
    /// Refuses deletion of this EtcdCluster. Takes the admission policy that is installed with the operator.
    pub deletion_protection: bool,
    /// The class of the operator that runs this cluster: the one that was started with this as its --class. Unless
    /// set, the operator that has no class. Changing it hands the cluster over, and restarts no member.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 40), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$')",
        "message": "className is an operator's --class: use a-z, 0-9 and dashes, with no dash at either end",
    }]))]
    pub class_name: Option<String>,
}

impl EtcdCluster {
    /// The class that the spec asks for. An empty name is none.
    pub fn class(&self) -> Option<&str> {
        self.spec.class_name.as_deref().filter(|class| !class.is_empty())
    }
}

impl Default for EtcdClusterSpec {
    fn default() -> Self {
        Self {
            replicas: 3,
            version: Version::default(),
            image: Image::default(),
            storage: Storage::default(),
            bootstrap: None,
            self_heal: SelfHeal::default(),
            tls: Tls::default(),
            auth: Auth::default(),
            network_policy: NetworkPolicyOptions::default(),
            resources: Resources::default(),
            options: Options::default(),
            pod: PodOptions::default(),
            spread: Spread::default(),
            service: ClientService::default(),
            peer_service: ExtraMetadata::default(),
            maintenance: Maintenance::default(),
            maintenance_window: None,
            suspend: false,
            deletion_protection: false,
            class_name: None,
        }
    }
}

/// Labels and annotations to add to an object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExtraMetadata {
    /// Labels to add. They cannot replace the operator's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to add. They cannot replace the operator's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

/// The Service that clients use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClientService {
    /// ClusterIP, NodePort or LoadBalancer.
    #[serde(rename = "type")]
    pub type_: ServiceType,
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}
