//! A running etcd to move in: the **source**. Its members are **foreign** until they have retired.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Role;

/// A running etcd whose cluster the members join. Where its peers use TLS, spec.tls.peer must give certificates of a
/// CA that they trust.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.tlsSecretName) || !self.endpoints.exists(it, it.startsWith('https:'))",
    "fieldPath": ".tlsSecretName",
    "message": "an https endpoint needs tlsSecretName: name a Secret with the source's ca.crt, and with tls.crt and tls.key if it asks for a certificate",
}]))]
pub struct Join {
    /// Client URLs of the source, such as http://etcd.shop.svc:2379. One is enough to find every member.
    #[schemars(length(min = 1, max = 16), transform = urls)]
    pub endpoints: Vec<String>,
    /// For https: a Secret in this namespace with ca.crt, and with tls.crt and tls.key if the source asks for a
    /// certificate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub tls_secret_name: Option<String>,
    /// The password of the user root, if the source has authentication on. It is copied to the Secret <cluster>-login.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password_secret: Option<PasswordSecret>,
    /// Takes the source's members out of etcd, one at a time. Until then, deleting this EtcdCluster leaves the source
    /// as it was. Their Pods and volumes are yours to delete.
    #[serde(default)]
    pub retire_source: bool,
}

/// One key of a Secret in this namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PasswordSecret {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The key that holds the password.
    #[serde(default = "PasswordSecret::default_key")]
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

impl PasswordSecret {
    fn default_key() -> String {
        crate::names::PASSWORD_KEY.into()
    }
}

/// A member of the source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForeignMember {
    /// Its name in etcd, or its ID if it has none.
    pub name: String,
    /// etcd's member ID, in hex.
    #[serde(rename = "memberID")]
    pub member_id: String,
    /// Where its peers dial it.
    #[serde(default, rename = "peerURLs")]
    pub peer_urls: Vec<String>,
    /// Whether it has just served the operator a linearizable read.
    #[serde(default)]
    pub healthy: bool,
    /// Leader, Follower or Learner. Absent while etcd's membership cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// The etcd version that it reports. Absent while it does not answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

fn urls(schema: &mut Schema) {
    let items = json!({
        "type": "string",
        "maxLength": 300,
        "x-kubernetes-validations": [{
            "rule": r"self.matches('^https?://([-.A-Za-z0-9]+|\\[[.:0-9A-Fa-f]+\\])(:[0-9]{1,5})?/?$')",
            "message": "each endpoint must be one client URL with its scheme, such as http://etcd.shop.svc:2379",
        }],
    });
    schema.insert("items".into(), items);
}
