//! Whether what is live differs from the manifests that were applied.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::harness::run;

/// Checks as Flux does, by a server-side dry run, and as Argo CD does, by comparing each field of the manifests.
pub async fn none(manager: &str, manifests: &str) -> Result<()> {
    let manager = format!("--field-manager={manager}");
    let dry_run =
        ["apply", "--server-side", "--force-conflicts", &manager, "--dry-run=server", "-o", "json", "-f", "-"];
    let applied = objects(&dry_run, manifests).await?;
    let live = objects(&["get", "-o", "json", "-f", "-"], manifests).await?;
    let mut wanted: Vec<Value> = serde_saphyr::from_multiple(manifests)?;
    wanted.retain(Value::is_object);
    ensure!(!live.is_empty() && [applied.len(), wanted.len()] == [live.len(); 2], "not every object is live");

    let mut found = Vec::new();
    for ((wanted, applied), live) in wanted.iter().zip(&applied).zip(&live) {
        let name = format!("{} {}", live["kind"], live["metadata"]["name"]);
        let (before, after) = (decided(live), decided(applied));
        if after != before {
            found.push(format!("an apply would change {before} to {after}"));
        }
        differences(&name, wanted, live, &mut found);
    }
    ensure!(found.is_empty(), "there is drift: {}", found.join("; "));
    Ok(())
}

async fn objects(args: &[&str], manifests: &str) -> Result<Vec<Value>> {
    let mut printed: Value =
        serde_json::from_str(&run("kubectl", args, manifests).await?).context("reading kubectl")?;
    Ok(match printed.get_mut("items").map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => vec![printed],
    })
}

/// Without what controllers change from one moment to the next.
fn decided(object: &Value) -> Value {
    let mut object = object.clone();
    object["status"].take();
    object["metadata"]["resourceVersion"].take();
    object
}

/// The live object may have more fields, but not more items in a list.
fn differences(path: &str, wanted: &Value, live: &Value, found: &mut Vec<String>) {
    match (wanted, live) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(key, field)| differences(&format!("{path}.{key}"), field, &live[key], found));
        }
        (Value::Array(these), Value::Array(those)) if these.len() == those.len() => {
            these.iter().zip(those).for_each(|(this, that)| differences(&format!("{path}[]"), this, that, found));
        }
        (Value::Number(this), Value::Number(that)) if this.as_f64() == that.as_f64() => {}
        _ if wanted == live => {}
        _ => found.push(format!("{path} is {live}, not {wanted}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_default_is_no_drift_but_a_dropped_or_rewritten_value_is() {
        let live = json!({"size": "1Gi", "maximum": 9, "ports": [1, 2], "defaulted": true});
        let cases = [
            (json!({"size": "1Gi", "maximum": 9.0, "ports": [1, 2]}), 0),
            (json!({"size": "1024Mi"}), 1),
            (json!({"ports": [1]}), 1),
            (json!({"dropped": []}), 1),
        ];
        for (wanted, expected) in cases {
            let mut found = Vec::new();
            differences("it", &wanted, &live, &mut found);
            assert_eq!(found.len(), expected, "{wanted}");
        }
    }
}
