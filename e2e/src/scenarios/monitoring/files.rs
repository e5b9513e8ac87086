//! What `deploy/monitoring` ships.

use anyhow::{Context, Result};
use serde_json::Value;

pub fn path(file: &str) -> String {
    format!("{}/../deploy/monitoring/{file}", env!("CARGO_MANIFEST_DIR"))
}

pub fn text(file: &str) -> Result<String> {
    std::fs::read_to_string(path(file)).with_context(|| format!("reading {file}"))
}

pub fn yaml(file: &str) -> Result<Value> {
    serde_saphyr::from_str(&text(file)?).with_context(|| format!("parsing {file}"))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The scrape that a PodMonitor asks for. It must have no field that this leaves out.
    fn scrape_of(monitor: &Value) -> Value {
        let (spec, endpoint) = (&monitor["spec"], &monitor["spec"]["podMetricsEndpoints"][0]);
        let known = ["namespaceSelector", "selector", "podMetricsEndpoints", "port", "honorLabels", "relabelings"];
        for field in [spec, endpoint].into_iter().flat_map(|it| it.as_object().unwrap().keys()) {
            assert!(known.contains(&field.as_str()), "{field} is not compared with prometheus.yaml");
        }
        let labels = spec["selector"]["matchLabels"].as_object().unwrap().iter();
        let labels: Vec<_> = labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap())).collect();
        let mut rules = vec![
            json!({"action": "keep", "source_labels": ["__meta_kubernetes_pod_container_port_name"], "regex": endpoint["port"]}),
            json!({"action": "drop", "source_labels": ["__meta_kubernetes_pod_phase"], "regex": "Failed|Succeeded"}),
            json!({"action": "replace", "source_labels": ["__meta_kubernetes_namespace"], "target_label": "namespace"}),
            json!({"action": "replace", "source_labels": ["__meta_kubernetes_pod_name"], "target_label": "pod"}),
        ];
        for own in items(&endpoint["relabelings"]) {
            let own = own.to_string().replace("sourceLabels", "source_labels").replace("targetLabel", "target_label");
            rules.push(own.parse().unwrap());
        }
        let mut scrape = json!({
            "job_name": monitor["metadata"]["name"],
            "kubernetes_sd_configs": [{"role": "pod", "selectors": [{"role": "pod", "label": labels.join(",")}]}],
            "relabel_configs": rules,
        });
        if let Some(honors) = endpoint.get("honorLabels") {
            scrape["honor_labels"] = honors.clone();
        }
        scrape
    }

    /// Only the latter runs in the lab.
    #[test]
    fn the_pod_monitors_ask_for_the_same_scrapes_as_the_plain_configuration() {
        let monitors: Vec<Value> = serde_saphyr::from_multiple(&text("podmonitors.yaml").unwrap()).unwrap();
        assert_eq!(
            Value::from_iter(monitors.iter().map(scrape_of)),
            yaml("prometheus.yaml").unwrap()["scrape_configs"]
        );
    }

    #[test]
    fn every_alert_is_seen_both_silent_and_firing_in_a_test_and_is_in_the_docs() {
        let (alerts, tests) = (yaml("alerts.yaml").unwrap(), yaml("alerts.test.yaml").unwrap());
        let docs = text("../../docs/monitoring.md").unwrap();
        let checks: Vec<_> = items(&tests["tests"]).flat_map(|test| items(&test["alert_rule_test"])).collect();
        let rules: Vec<_> = items(&alerts["groups"]).flat_map(|group| items(&group["rules"])).collect();
        assert!(!rules.is_empty());
        for rule in rules {
            let (name, severity) = (rule["alert"].as_str().unwrap(), &rule["labels"]["severity"]);
            let expected = || checks.iter().filter(|it| it["alertname"] == name).map(|it| &it["exp_alerts"]);
            assert!(expected().any(|it| *it == json!([])), "no test has {name} silent");
            let fires = expected().flat_map(items).any(|it| it["exp_labels"]["severity"] == *severity);
            assert!(fires, "no test has {name} fire as {severity}");
            assert!(docs.contains(&format!("[`{name}`]")), "docs/monitoring.md lacks {name}");
        }
    }
}
