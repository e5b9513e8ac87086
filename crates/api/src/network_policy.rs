use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who may connect to the members.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NetworkPolicyOptions {
    /// Makes a NetworkPolicy, with the cluster's name, that admits only the members, the operator, its Jobs, and those
    /// listed here. It has no effect unless the network plugin enforces NetworkPolicies.
    pub enabled: bool,
    /// Who may reach the client port, 2379, written like the `from` of a NetworkPolicy. An empty list admits nobody.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-validations" = each_selects("clients")))]
    pub clients: Vec<NetworkPolicyPeer>,
    /// Who may reach the metrics port, 2381, written like the `from` of a NetworkPolicy. An empty list admits nobody.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-validations" = each_selects("monitoring")))]
    pub monitoring: Vec<NetworkPolicyPeer>,
}

fn each_selects(field: &str) -> serde_json::Value {
    serde_json::json!([{
        "rule": "self.all(peer, has(peer.ipBlock) != (has(peer.podSelector) || has(peer.namespaceSelector)))",
        "message": format!("give each of {field} a podSelector, a namespaceSelector or both, or else only an ipBlock"),
    }])
}
