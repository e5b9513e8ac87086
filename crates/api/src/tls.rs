use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the two ports are secured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tls {
    /// The peer port, 2380.
    pub peer: PeerTls,
    /// The client port, 2379.
    pub client: ClientTls,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PeerTls {
    /// Managed is mutual TLS from a CA that the operator makes. Disabled is plain HTTP. Immutable.
    #[schemars(extend("x-kubernetes-validations" = immutable_mode()))]
    pub mode: TlsMode,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientTls {
    /// Managed is TLS from a CA that the operator makes. Disabled is plain HTTP. Immutable.
    #[schemars(extend("x-kubernetes-validations" = immutable_mode()))]
    pub mode: TlsMode,
    /// Whether clients must show a certificate, such as the one in the Secret <cluster>-client.
    pub require_certificate: bool,
}

impl Default for ClientTls {
    fn default() -> Self {
        Self { mode: TlsMode::Managed, require_certificate: true }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TlsMode {
    #[default]
    Managed,
    Disabled,
}

impl TlsMode {
    /// The scheme of URLs to a port in this mode.
    pub fn scheme(self) -> &'static str {
        match self {
            Self::Managed => "https",
            Self::Disabled => "http",
        }
    }
}

fn immutable_mode() -> serde_json::Value {
    serde_json::json!([{
        "rule": "self == oldSelf",
        "message": "the TLS mode cannot be changed: keep the present mode, or create a new cluster",
    }])
}
