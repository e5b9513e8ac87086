mod gitops;

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::{
    EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, names::MAX_CLUSTER_NAME,
};

/// The CustomResourceDefinitions, each with the plural name of its resource.
pub fn crds() -> [(&'static str, Value); 6] {
    let mut cluster = json!(EtcdCluster::crd());
    let root = &mut cluster["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    root["properties"]["spec"]["default"] = json!({});
    crate::tls::add_port_rules(&mut root["properties"]["spec"]["properties"]["tls"]);
    let [auth_takes_tls, tls_outlasts_auth] = crate::auth::rules();
    root["x-kubernetes-validations"] = json!([
        {
            "rule": format!("size(self.metadata.name) <= {MAX_CLUSTER_NAME}"),
            "message": format!("metadata.name is too long for the DNS names made from it: use at most {MAX_CLUSTER_NAME} characters"),
        },
        {
            "rule": "self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')",
            "message": "metadata.name becomes a Service's name: start it with a letter, and use only a-z, 0-9 and dashes",
        },
        auth_takes_tls,
        tls_outlasts_auth,
    ]);
    let mut user = json!(EtcdUser::crd());
    user["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = crate::user::rules();
    let mut schedule = json!(EtcdSnapshotSchedule::crd());
    schedule["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = crate::schedule::rules();
    let all = [
        ("etcdclusters", cluster),
        ("etcdmembers", json!(EtcdMember::crd())),
        ("etcdusers", user),
        ("etcdsnapshots", json!(EtcdSnapshot::crd())),
        ("etcdsnapshotschedules", schedule),
        ("etcdrecoveries", json!(EtcdRecovery::crd())),
    ];
    all.map(|(plural, mut crd)| {
        tidy(&mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        gitops::prepare(&mut crd);
        (plural, crd)
    })
}

fn tidy(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    // An object's default is `{}`, so that each field's own default is the only statement of it.
    if fields.get("default").is_some_and(Value::is_object) {
        fields.insert("default".into(), json!({}));
    }
    // kubectl's own validation refuses a null among the values.
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    // A doc comment is wrapped for the source file; `kubectl explain` wraps for the terminal.
    if let Some(Value::String(text)) = fields.get_mut("description") {
        *text = text.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n");
    }
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EtcdClusterSpec;

    fn root(crd: &Value) -> &Value {
        &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    }

    fn undescribed(schema: &Value, path: &str, found: &mut Vec<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            if field["description"].as_str().is_none_or(str::is_empty) {
                found.push(path.clone());
            }
            for inner in [field, &field["items"], &field["additionalProperties"]] {
                undescribed(inner, &path, found);
            }
        }
    }

    fn defaults(schema: &Value) -> Value {
        let Some(properties) = schema["properties"].as_object() else { return schema["default"].clone() };
        let defaulted = properties.iter().filter(|(_, field)| field.get("default").is_some());
        Value::Object(defaulted.map(|(name, field)| (name.clone(), defaults(field))).collect())
    }

    #[test]
    fn every_field_has_a_description() {
        let mut found = Vec::new();
        for (plural, crd) in crds() {
            undescribed(root(&crd), plural, &mut found);
        }
        assert_eq!(found, Vec::<String>::new());
    }

    #[test]
    fn the_schema_and_the_types_agree_on_the_defaults() {
        let [(_, cluster), ..] = crds();
        assert_eq!(defaults(&root(&cluster)["properties"]["spec"]), json!(EtcdClusterSpec::default()));
    }

    #[test]
    fn a_crd_fits_the_annotation_of_a_client_side_apply() {
        for (plural, crd) in crds() {
            assert!(crd.to_string().len() < 256 * 1024, "{plural}");
        }
    }
}
