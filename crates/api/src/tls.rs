use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Span;

const DAY: u64 = 24 * 3600;
const DNS_NAME: &str = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*";

/// How the two ports are secured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    at_least("certificateLifetime", Tls::LEAST_CERTIFICATE_LIFETIME),
    at_least("caLifetime", Tls::LEAST_CA_LIFETIME),
]))]
pub struct Tls {
    /// The peer port, 2380. With TLS it is always mutual.
    pub peer: PortTls,
    /// The client port, 2379.
    pub client: ClientTls,
    /// How long a certificate lasts; at least 10s. It is renewed with a third of that left, with no restart.
    /// cert-manager is asked for at least 1h.
    pub certificate_lifetime: Span,
    /// How long the next Managed CA lasts; at least 1m. It is rotated with a third of that left.
    pub ca_lifetime: Span,
    /// For how long an old CA stays trusted after the Secret <cluster>-client has moved to the new one. Clients must
    /// read that Secret again within this time.
    pub ca_overlap: Span,
    /// Set this to a new value, such as the present time, to rotate the Managed CAs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub rotation_requested_at: Option<String>,
    /// The DNS domain in the certificates' full names, such as cluster.local. Unless set, the operator's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 120), extend("x-kubernetes-validations" = [{
        "rule": format!("self.matches('^{DNS_NAME}[.]?$')"),
        "message": "clusterDomain must be a DNS name in lower case, such as cluster.local",
    }]))]
    pub cluster_domain: Option<String>,
}

impl Tls {
    const LEAST_CERTIFICATE_LIFETIME: Span = Span::from_secs(10);
    const LEAST_CA_LIFETIME: Span = Span::from_secs(60);

    /// No less than the schema allows, whatever the API server has stored.
    pub fn certificate_lifetime(&self) -> Duration {
        self.certificate_lifetime.0.max(Self::LEAST_CERTIFICATE_LIFETIME.0)
    }

    pub fn ca_lifetime(&self) -> Duration {
        self.ca_lifetime.0.max(Self::LEAST_CA_LIFETIME.0)
    }

    /// The Secrets of the user's own that the spec names.
    pub fn user_secrets(&self) -> impl Iterator<Item = &str> {
        let (peer, client) = (&self.peer, &self.client.port);
        [&peer.secret_name, &peer.ca_secret_name, &client.secret_name, &client.ca_secret_name]
            .into_iter()
            .chain([&self.client.client_secret_name])
            .filter_map(Option::as_deref)
    }
}

impl Default for Tls {
    fn default() -> Self {
        Self {
            peer: PortTls::default(),
            client: ClientTls::default(),
            certificate_lifetime: Span::from_secs(365 * DAY),
            ca_lifetime: Span::from_secs(3650 * DAY),
            ca_overlap: Span::from_secs(DAY),
            rotation_requested_at: None,
            cluster_domain: None,
        }
    }
}

/// Where one port's certificates come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PortTls {
    /// Managed: from a CA that the operator makes for this port. CertManager: from issuerRef. Provided: from your
    /// Secrets. Disabled: plain HTTP. A running cluster can move between any two.
    pub mode: TlsMode,
    /// For CertManager: the issuer to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer_ref: Option<IssuerRef>,
    /// For Provided: the Secret with this port's tls.crt and tls.key, and with its CAs in ca.crt.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = secret_name)]
    pub secret_name: Option<String>,
    /// For CertManager and Provided: a Secret whose ca.crt is trusted, in place of the ca.crt beside each certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = secret_name)]
    pub ca_secret_name: Option<String>,
    /// For CertManager and Provided: the CA issues for this port of this cluster alone, so any of its certificates is
    /// let in. Otherwise a caller's certificate must carry this cluster's name, and a peer's must match its address.
    #[serde(rename = "dedicatedCA", skip_serializing_if = "Option::is_none")]
    pub dedicated_ca: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientTls {
    #[serde(flatten)]
    pub port: PortTls,
    /// Whether clients must show a certificate, such as the one in the Secret <cluster>-client.
    pub require_certificate: bool,
    /// For Provided: the Secret with the client certificate that the operator uses and puts in <cluster>-client. Needed
    /// while requireCertificate is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = secret_name)]
    pub client_secret_name: Option<String>,
    /// Serves plain HTTP beside TLS on the same port, to anyone, so that clients can move over one by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_plaintext: Option<bool>,
    /// More DNS names and IP addresses for the server's certificate, such as a load balancer's.
    #[serde(rename = "extraSANs", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = names_or_addresses)]
    pub extra_sans: Vec<String>,
}

impl Default for ClientTls {
    fn default() -> Self {
        Self {
            port: PortTls::default(),
            require_certificate: true,
            client_secret_name: None,
            allow_plaintext: None,
            extra_sans: Vec::new(),
        }
    }
}

/// A cert-manager issuer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IssuerRef {
    /// Its name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Unless set, Issuer, in the cluster's namespace. Or ClusterIssuer, or the kind of an external issuer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub kind: Option<String>,
    /// The API group of an external issuer. Unless set, cert-manager.io.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub group: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TlsMode {
    #[default]
    Managed,
    CertManager,
    Provided,
    Disabled,
}

/// The certificates in use, and how far a change of them has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TlsStatus {
    /// Stable. Or, as a CA changes: Trusting, Reissuing, Overlap, Dropping. Or Switching, as a port's settings change.
    #[serde(default)]
    pub stage: TlsStage,
    /// What the stage waits for.
    pub message: Option<String>,
    /// When the old CA will be dropped. Present once the overlap has begun.
    pub overlap_ends_at: Option<Time>,
    /// The value of spec.tls.rotationRequestedAt that the newest Managed CAs were made for.
    pub rotation_requested_at: Option<String>,
    /// When each certificate expires.
    #[serde(default)]
    pub certificates: Vec<CertificateStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CertificateStatus {
    /// peer, server or client; or peer-ca or client-ca, for the CA of the peer's or the server's certificate.
    pub name: String,
    /// The end of its validity.
    pub expires_at: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TlsStage {
    #[default]
    Stable,
    Trusting,
    Reissuing,
    Overlap,
    Dropping,
    Switching,
}

/// CEL cannot read a number of days, and any such number but 0 is enough.
fn at_least(field: &str, least: Span) -> Value {
    let is_enough = format!(
        "self.{field}.matches('^([0-9]{{1,6}}(ms|s|m|h))+$') ? duration(self.{field}) >= duration('{least}') \
         : !self.{field}.matches('^0+d$')"
    );
    json!({
        "rule": format!("!has(self.{field}) || ({is_enough})"),
        "fieldPath": format!(".{field}"),
        "message": format!("{field} is too short to renew in time: use at least {least}"),
    })
}

fn secret_name(schema: &mut Schema) {
    let rules = json!([{
        "rule": "self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",
        "message": "must be the name of a Secret in the cluster's namespace, such as my-etcd-tls",
    }]);
    schema.insert("maxLength".into(), 253.into());
    schema.insert("x-kubernetes-validations".into(), rules);
}

fn names_or_addresses(schema: &mut Schema) {
    let items = json!({
        "type": "string",
        "maxLength": 253,
        "x-kubernetes-validations": [{
            "rule": format!("isIP(self) || self.lowerAscii().matches('^([*][.])?{DNS_NAME}$')"),
            "message": "each of extraSANs must be a DNS name or an IP address, with no scheme or port, such as etcd.example.com",
        }],
    });
    schema.insert("items".into(), items);
}

/// Adds the rules that tie each port's fields to its mode, to the schema of [`Tls`].
pub(crate) fn add_port_rules(tls: &mut Value) {
    let rule = |field: &str, rule: String, message: String| json!({"rule": rule, "fieldPath": format!(".{field}"), "message": message});
    let mode = "self.?mode.orValue('Managed')";
    let only_for = |field: &str, modes: &[&str]| {
        let message = format!("{field} is for mode {}: set that mode, or remove {field}", modes.join(" or "));
        rule(field, format!("!has(self.{field}) || {mode} in ['{}']", modes.join("', '")), message)
    };
    let needs = |field: &str, wanted: &str, what: &str| {
        rule(
            field,
            format!("{mode} != '{wanted}' || has(self.{field})"),
            format!("mode {wanted} needs {field}: {what}"),
        )
    };
    let mut rules = vec![
        needs("issuerRef", "CertManager", "name a cert-manager Issuer or ClusterIssuer"),
        needs("secretName", "Provided", "name a Secret with tls.crt, tls.key and ca.crt"),
        only_for("issuerRef", &["CertManager"]),
        only_for("secretName", &["Provided"]),
        only_for("caSecretName", &["CertManager", "Provided"]),
        only_for("dedicatedCA", &["CertManager", "Provided"]),
    ];
    tls["properties"]["peer"]["x-kubernetes-validations"] = json!(rules);
    rules.push(only_for("clientSecretName", &["Provided"]));
    rules.push(rule(
        "clientSecretName",
        format!("{mode} != 'Provided' || !self.?requireCertificate.orValue(true) || has(self.clientSecretName)"),
        "the operator needs a client certificate: name its Secret in clientSecretName, or set requireCertificate to false".into(),
    ));
    tls["properties"]["client"]["x-kubernetes-validations"] = json!(rules);
}
