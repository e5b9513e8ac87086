//! What the tools that install a CRD, or judge its objects, need to find in it.

use serde_json::{Value, json};

use crate::{condition, names};

pub(super) fn prepare(crd: &mut Value) {
    crd["metadata"]["labels"] = json!({"app.kubernetes.io/name": names::MANAGER});
    // Deleting a CRD deletes every object of its kind, so no uninstall may take it along.
    crd["metadata"]["annotations"] = json!({
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "helm.sh/resource-policy": "keep",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    });
    // kstatus takes an object with no status for healthy, so one that no operator has seen gets a status that says so.
    let status = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"];
    status["default"] = match status["properties"].get("observedGeneration") {
        Some(_) => json!({"observedGeneration": -1}),
        None => json!({"conditions": [{
            "type": condition::READY,
            "status": "Unknown",
            "reason": "Pending",
            "message": "no operator has taken it up yet",
            "lastTransitionTime": "1970-01-01T00:00:00Z",
        }]}),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defaults_in_lists(schema: &Value, path: &str, is_in_list: bool, found: &mut Vec<String>) {
        if is_in_list && schema.get("default").is_some() {
            found.push(path.into());
        }
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            defaults_in_lists(field, &format!("{path}.{name}"), is_in_list, found);
        }
        for (key, is_list) in [("items", true), ("additionalProperties", false)] {
            if let Some(inner) = schema.get(key) {
                defaults_in_lists(inner, path, is_in_list || is_list, found);
            }
        }
    }

    /// Argo CD compares a custom resource's lists whole, so a field that the API server adds to an item is drift.
    #[test]
    fn no_item_of_a_list_in_a_spec_has_a_default() {
        let mut found = Vec::new();
        for (plural, crd) in crate::crds() {
            let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
            defaults_in_lists(spec, plural, false, &mut found);
        }
        assert_eq!(found, Vec::<String>::new());
    }
}
