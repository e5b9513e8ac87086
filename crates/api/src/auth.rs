use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ClientTls, Span, TlsMode};

/// etcd's own authentication, which tells one client from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.tokenTTL) || self.tokenTTL.matches('[1-9][0-9]*[mhd]($|[0-9])|[1-9][0-9]+s')",
    "fieldPath": ".tokenTTL",
    "message": "tokenTTL is too short for a login to be of use: give at least 10s, in s, m, h or d",
}]))]
pub struct Auth {
    /// Whether etcd checks what each client may do. EtcdUsers then get their access, and the Secret <cluster>-client is
    /// the user root. Takes mutual TLS on the client port. A change rolls the members.
    pub enabled: bool,
    /// How long the token from a password login lasts; at least 10s. More than ten years counts as ten.
    #[serde(rename = "tokenTTL")]
    pub token_ttl: Span,
}

impl Default for Auth {
    fn default() -> Self {
        Self { enabled: false, token_ttl: Span::from_secs(300) }
    }
}

impl ClientTls {
    /// Whether every client shows a certificate, as authentication needs.
    pub fn is_mutual(&self) -> bool {
        self.port.mode != TlsMode::Disabled && self.require_certificate && self.allow_plaintext != Some(true)
    }
}

/// Rules for the whole EtcdCluster. etcd knows the operator by its certificate, so a member that asks for none would
/// lock the operator out for as long as authentication is on.
pub(crate) fn rules() -> [Value; 2] {
    let is_mutual = |it| {
        let port = format!("{it}.spec.tls.client");
        format!("({port}.mode != 'Disabled' && {port}.requireCertificate && !{port}.?allowPlaintext.orValue(false))")
    };
    let (is, was) = (is_mutual("self"), is_mutual("oldSelf"));
    let was_on = "(oldSelf.spec.auth.enabled || oldSelf.?status.?authEnabled.orValue(false))";
    [
        json!({
            "rule": format!("!self.spec.auth.enabled || {is}"),
            "fieldPath": ".spec.auth.enabled",
            "message": "authentication takes mutual TLS on the client port: in tls.client, choose a mode other than Disabled, keep requireCertificate true, and remove allowPlaintext",
        }),
        json!({
            "rule": format!("{is} || !{was} || !{was_on}"),
            "fieldPath": ".spec.tls.client",
            "message": "clients must show a certificate while authentication is on: first set auth.enabled to false, and wait until status.authEnabled is false",
        }),
    ]
}
