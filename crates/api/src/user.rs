#![expect(clippy::duplicated_attributes, reason = "several print columns have the same type")]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::names::{MAX_USER_NAME, ROOT};

/// Who the user is, and what it may do.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "etcd-operator.rs",
    version = "v1beta1",
    kind = "EtcdUser",
    doc = "A user of an EtcdCluster that has spec.auth.enabled. Its credentials are in the Secret <name>-etcd-user. Deleting it revokes its access.",
    namespaced,
    status = "EtcdUserStatus",
    shortname = "etcdu",
    category = "etcd-operator",
    printcolumn(name = "Cluster", type_ = "string", json_path = ".spec.clusterName"),
    printcolumn(name = "Credential", type_ = "string", json_path = ".spec.credential"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Status", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Secret", type_ = "string", json_path = ".status.secretName"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Username", type_ = "string", json_path = ".status.username", priority = "1"),
    printcolumn(name = "Expires", type_ = "string", json_path = ".status.certificateExpiresAt", priority = "1")
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdUserSpec {
    /// The EtcdCluster, in this namespace, that the user has access to. Immutable.
    #[schemars(length(min = 1, max = 63), extend("x-kubernetes-validations" = [
        {
            "rule": "self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')",
            "message": "clusterName is the bare name of an EtcdCluster in this namespace: to reach one elsewhere, create the EtcdUser there",
        },
        {
            "rule": "self == oldSelf",
            "message": "clusterName is immutable: create another EtcdUser for the other cluster",
        },
    ]))]
    pub cluster_name: String,
    /// How the user proves who it is. Certificate is for gRPC clients. Password also works at etcd's HTTP gateway, and
    /// comes with a certificate that has no common name, which only opens the connection. Immutable.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self == oldSelf",
        "message": "credential is immutable: create another EtcdUser with the other kind, and then delete this one",
    }]))]
    pub credential: Credential,
    /// The keys that the user may read or write. Where prefixes overlap, their access adds up.
    #[serde(default)]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["prefix"]))]
    pub permissions: Vec<Permission>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Credential {
    #[default]
    Certificate,
    Password,
}

/// Access to all keys that start in one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Permission {
    /// How the keys start, such as /shop/. Without its last slash, that would also cover /shopping. "" is every key.
    #[schemars(length(max = 1024))]
    pub prefix: String,
    /// Read, Write or ReadWrite. Read covers watches, and Write covers deletes.
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// What the operator last saw of the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EtcdUserStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// The user's name in etcd. That of a Certificate user has a suffix that no earlier EtcdUser of this name had.
    pub username: Option<String>,
    /// The Secret that holds the credentials.
    pub secret_name: Option<String>,
    /// When the certificate in that Secret expires. It is renewed before then.
    pub certificate_expires_at: Option<Time>,
    /// Ready.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// Rules for the whole EtcdUser.
pub(crate) fn rules() -> Value {
    json!([
        {
            "rule": format!("self.metadata.name != '{ROOT}'"),
            "message": "metadata.name cannot be root, which is the operator's own user: choose another name, or use the Secret <cluster>-client",
        },
        {
            "rule": format!("size(self.metadata.name) <= {MAX_USER_NAME}"),
            "message": format!("metadata.name is too long for a certificate's common name: use at most {MAX_USER_NAME} characters"),
        },
    ])
}
