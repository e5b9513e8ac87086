//! Kubernetes' own types. A CRD holds a nameless copy of each, so they are known by their fields.

use std::{collections::BTreeMap, sync::LazyLock};

use k8s_openapi::{
    api::{core::v1 as core, networking::v1 as networking},
    apimachinery::pkg::apis::meta::v1 as meta,
};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

const REFERENCE: &str = "https://kubernetes.io/docs/reference/generated/kubernetes-api/v1.34/";

/// The words that describe each field.
type Fields = BTreeMap<String, Vec<String>>;

static TYPES: LazyLock<Vec<(Fields, String)>> = LazyLock::new(|| {
    vec![
        known::<core::Affinity>("core"),
        known::<core::Container>("core"),
        known::<core::EnvVar>("core"),
        known::<core::LocalObjectReference>("core"),
        known::<core::PodSecurityContext>("core"),
        known::<core::SecurityContext>("core"),
        known::<core::Toleration>("core"),
        known::<core::TopologySpreadConstraint>("core"),
        known::<meta::Condition>("meta"),
        known::<meta::LabelSelector>("meta"),
        known::<networking::NetworkPolicyPeer>("networking-k8s-io"),
    ]
});

/// A Markdown link to the type, if the schema is one of Kubernetes'.
pub fn link(schema: &Value) -> Option<&'static str> {
    let fields = fields(schema);
    TYPES.iter().find(|known| known.0 == fields).map(|known| known.1.as_str())
}

fn known<T: JsonSchema>(group: &str) -> (Fields, String) {
    let full_name = T::schema_name();
    let name = full_name.rsplit('.').next().unwrap_or_default();
    let link = format!("[{name}]({REFERENCE}#{}-v1-{group})", name.to_lowercase());
    (fields(T::json_schema(&mut SchemaGenerator::default()).as_value()), link)
}

fn fields(schema: &Value) -> Fields {
    let words = |text: &Value| text.as_str().unwrap_or_default().split_whitespace().map(String::from).collect();
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, field)| (name.clone(), words(&field["description"]))).collect()
}
