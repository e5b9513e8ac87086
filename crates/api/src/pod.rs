use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, Container, EnvVar, LocalObjectReference, PodSecurityContext, SecurityContext, Toleration,
    TopologySpreadConstraint, Volume,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ExtraMetadata, Quantity, options::refuse_owned_variables};

/// Scheduling, security and extras of the members' Pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodOptions {
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
    /// The Pods' affinity. Without a podAntiAffinity here, members prefer different nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Affinity>,
    /// The Pods' tolerations. Members also tolerate a node that is not ready or unreachable, without limit, unless a
    /// toleration here names that taint: selfHeal.nodeLostAfter decides when to give up on a node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,
    /// The Pods' node selector.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// The Pods' topology spread. Unless set, members prefer different zones. A constraint with no labelSelector
    /// selects the cluster's members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology_spread_constraints: Option<Vec<TopologySpreadConstraint>>,
    /// The Pods' priority class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// The Pods' security context. Fields set here replace the defaults, which pass the restricted Pod Security level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub security_context: Option<PodSecurityContext>,
    /// The etcd container's security context. Fields set here replace the defaults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_security_context: Option<SecurityContext>,
    /// Leaves out the default user, group and fsGroup 65532, for platforms that assign them, such as OpenShift.
    #[serde(rename = "omitUserID")]
    pub omit_user_id: bool,
    /// More environment variables for the etcd container.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-validations" = refuse_owned_variables()))]
    pub env: Vec<EnvVar>,
    /// More containers. One with no securityContext gets the etcd container's defaults.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), extend("x-kubernetes-validations" = [{
        "rule": "self.all(sidecar, sidecar.name != 'etcd')",
        "message": "the container name etcd is the operator's: give the sidecar another name",
    }]))]
    pub sidecars: Vec<Container>,
    /// More volumes, for sidecars to mount, written as in a Pod.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "volumes_schema")]
    pub volumes: Vec<Volume>,
}

/// The full schema of a volume would take the CRD past what a client-side `kubectl apply` can store.
fn volumes_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({
        "type": "array",
        "maxItems": 32,
        "items": {
            "type": "object",
            "required": ["name"],
            "properties": {"name": {
                "description": "The volume's name. data, ticket, peer-tls, server-tls, client-tls, tls-trust and token-key are the operator's.",
                "type": "string",
                "maxLength": 63,
                "x-kubernetes-validations": [{
                    "rule": "!(self in ['data', 'ticket', 'peer-tls', 'server-tls', 'client-tls', 'tls-trust', 'token-key'])",
                    "message": "this volume name is the operator's: give the volume another name",
                }],
            }},
            "x-kubernetes-preserve-unknown-fields": true,
        },
    })
}

/// Requests and limits of a container.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    /// What the scheduler reserves, by resource name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 8))]
    pub requests: BTreeMap<String, Quantity>,
    /// The most the container may use, by resource name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 8))]
    pub limits: BTreeMap<String, Quantity>,
}

/// Where the etcd image comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    /// The repository, with no tag. Unless set, the operator's mirror, or gcr.io/etcd-development/etcd. The tag is
    /// v<version>.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^([^/@ ]+/)*[^/:@ ]+$')",
        "message": "repository takes no tag or digest: write it like registry.example.com/etcd, and set version or digest",
    }]))]
    pub repository: Option<String>,
    /// Pins the image, as sha256:<64 hex digits>. It must be an image of the stated version.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 255), extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^sha256:[0-9a-f]{64}$')",
        "message": "digest must be sha256: followed by 64 hex digits",
    }]))]
    pub digest: Option<String>,
    /// When the kubelet pulls the image. Unless set, Kubernetes' default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_policy: Option<PullPolicy>,
    /// Secrets, in the cluster's namespace, with which to pull. Unless set, the operator's default ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull_secrets: Vec<LocalObjectReference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PullPolicy {
    Always,
    IfNotPresent,
    Never,
}
