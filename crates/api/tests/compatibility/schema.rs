//! The changes of a CRD that could refuse, prune or reinterpret an object which the old one took.

use serde_json::Value;

const SHAPE: [&str; 5] = [
    "type",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
];
/// These may go, but not come or change.
const CHECKS: [&str; 9] =
    ["allOf", "anyOf", "exclusiveMaximum", "exclusiveMinimum", "format", "multipleOf", "not", "oneOf", "pattern"];
const FREEDOMS: [&str; 2] = ["nullable", "x-kubernetes-preserve-unknown-fields"];
const FLOORS: [&str; 4] = ["minimum", "minItems", "minLength", "minProperties"];
const CEILINGS: [&str; 4] = ["maximum", "maxItems", "maxLength", "maxProperties"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The items of the one list that the other lacks.
fn beyond<'a>(these: &'a Value, those: &'a Value) -> impl Iterator<Item = &'a Value> {
    list(these).iter().filter(move |it| !list(those).contains(it))
}

pub fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let (old, new, mut found) = (&old["spec"], &new["spec"], Vec::new());
    let kind = old["names"]["kind"].as_str().unwrap_or_default();
    for place in ["/group", "/scope", "/names/kind", "/names/singular"] {
        if old.pointer(place) != new.pointer(place) {
            found.push(format!("{kind}: {place} has changed"));
        }
    }
    for names in ["shortNames", "categories"] {
        found.extend(beyond(&old["names"][names], &new["names"][names]).map(|it| format!("{kind}: {it} is gone")));
    }
    for was in list(&old["versions"]) {
        let Some(is) = list(&new["versions"]).iter().find(|it| it["name"] == was["name"] && it["served"] == true)
        else {
            found.push(format!("{kind}: {} is not served", was["name"]));
            continue;
        };
        let mut subresources = was["subresources"].as_object().into_iter().flatten();
        if subresources.any(|(name, it)| is["subresources"][name] != *it) {
            found.push(format!("{kind}: a subresource has changed"));
        }
        found.extend(
            beyond(&was["selectableFields"], &is["selectableFields"]).map(|it| format!("{kind}: {it} is gone")),
        );
        compare(kind, &was["schema"]["openAPIV3Schema"], &is["schema"]["openAPIV3Schema"], &mut found);
    }
    found
}

fn compare(path: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    if new.is_null() {
        return found.push(format!("{path}: it is gone"));
    }
    // Only the operator writes a status, so a default there is nobody's decision.
    let is_status = path.split('.').nth(1) == Some("status");
    let keys = tightened(old, new).chain((!is_status && old["default"] != new["default"]).then_some("default"));
    found.extend(keys.map(|key| format!("{path}: {key} was {}, and is {}", old[key], new[key])));
    found.extend(beyond(&new["required"], &old["required"]).map(|field| format!("{path}: {field} is now required")));
    let added = rules(new).filter(|rule| rules(old).all(|it| it != *rule) && !spares_old_objects(rule, old, new));
    found.extend(added.map(|rule| format!("{path}: new rule {rule}")));

    for (name, field) in old["properties"].as_object().into_iter().flatten() {
        compare(&format!("{path}.{name}"), field, &new["properties"][name], found);
    }
    for inner in ["items", "additionalProperties"].into_iter().filter(|inner| old[*inner].is_object()) {
        compare(&format!("{path}[]"), &old[inner], &new[inner], found);
    }
}

fn tightened<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'static str> + 'a {
    let bound = |schema: &Value, key: &str, none: f64| schema[key].as_f64().unwrap_or(none);
    let shape = SHAPE.into_iter().filter(move |key| old[*key] != new[*key]);
    let checks = CHECKS.into_iter().filter(move |key| !new[*key].is_null() && old[*key] != new[*key]);
    let freedoms = FREEDOMS.into_iter().filter(move |key| old[*key] == true && new[*key] != true);
    let floors = FLOORS.into_iter().filter(move |key| bound(new, key, f64::MIN) > bound(old, key, f64::MIN));
    let ceilings = CEILINGS.into_iter().filter(move |key| bound(new, key, f64::MAX) < bound(old, key, f64::MAX));
    let has_fewer_values =
        !new["enum"].is_null() && (old["enum"].is_null() || beyond(&old["enum"], &new["enum"]).next().is_some());
    shape.chain(checks).chain(freedoms).chain(floors).chain(ceilings).chain(has_fewer_values.then_some("enum"))
}

fn rules(schema: &Value) -> impl Iterator<Item = &str> {
    list(&schema["x-kubernetes-validations"]).iter().filter_map(|it| it["rule"].as_str())
}

/// Whether one of the rule's outermost alternatives is `!has(self.FIELD)`, for a field that no old object has.
fn spares_old_objects(rule: &str, old: &Value, new: &Value) -> bool {
    let (mut depth, mut outermost) = (0, Vec::new());
    for part in rule.split("||") {
        outermost.extend((depth == 0).then_some(part.trim()));
        depth += part.matches('(').count().cast_signed() - part.matches(')').count().cast_signed();
    }
    let mut absent = outermost.into_iter().filter_map(|part| part.strip_prefix("!has(self.")?.strip_suffix(')'));
    !rule.contains(" ? ") && absent.any(|field| is_new_and_optional(field, old, new))
}

fn is_new_and_optional(field: &str, mut old: &Value, mut new: &Value) -> bool {
    for name in field.split('.') {
        (old, new) = (&old["properties"][name], &new["properties"][name]);
    }
    old.is_null() && new.is_object() && new.get("default").is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(old: &Value, new: &Value) -> String {
        let mut found = Vec::new();
        compare("it", old, new, &mut found);
        found.join("; ")
    }

    #[test]
    fn a_schema_may_loosen_but_not_tighten() {
        #[rustfmt::skip]
        let cases = [
            (json!({"type": "string"}),   json!({"type": "integer"}),  r#"it: type was "string", and is "integer""#),
            (json!({"maximum": 9}),       json!({"maximum": 7}),       "it: maximum was 9, and is 7"),
            (json!({"maximum": 9}),       json!({"maximum": 9.0}),     ""),
            (json!({}),                   json!({"minLength": 1}),     "it: minLength was null, and is 1"),
            (json!({"minLength": 1}),     json!({}),                   ""),
            (json!({"enum": [1, 2]}),     json!({"enum": [1]}),        "it: enum was [1,2], and is [1]"),
            (json!({"enum": [1]}),        json!({"enum": [2, 1]}),     ""),
            (json!({}),                   json!({"pattern": "a"}),     r#"it: pattern was null, and is "a""#),
            (json!({"default": 3}),       json!({"default": 5}),       "it: default was 3, and is 5"),
            (json!({"nullable": true}),   json!({}),                   "it: nullable was true, and is null"),
            (json!({}),                   json!({"required": ["a"]}),  r#"it: "a" is now required"#),
            (json!({"description": "a"}), json!({"description": "b"}), ""),
        ];
        for (old, new, expected) in cases {
            assert_eq!(found(&old, &new), expected);
        }
    }

    #[test]
    fn a_new_rule_passes_only_if_an_object_without_the_new_field_does() {
        let cases = [
            ("!has(self.old) || !has(self.new)", true),
            ("!has(self.new) || (self.old > 1 && self.new > 1)", true),
            ("!has(self.old) || self.old > 1", false),
            ("!has(self.defaulted) || self.old > 1", false),
            ("self.old > 1 && (false || !has(self.new) || false)", false),
            ("!has(self.new) || false ? self.old > 1 : true", false),
        ];
        let old = json!({"properties": {"old": {}}});
        for (rule, passes) in cases {
            let properties = json!({"old": {}, "new": {}, "defaulted": {"default": 1}});
            let new = json!({"properties": properties, "x-kubernetes-validations": [{"rule": rule}]});
            assert_eq!(found(&old, &new).is_empty(), passes, "{rule}");
        }
    }

    #[test]
    fn a_field_that_goes_is_found_at_any_depth_and_one_that_comes_is_not() {
        let (mut rng, crds) = (fastrand::Rng::with_seed(1), etcd_operator_api::crds());
        for _ in 0..30 {
            let whole = &crds[rng.usize(..crds.len())].1;
            let (mut less, mut parent) = (whole.clone(), "/spec/versions/0/schema/openAPIV3Schema".to_owned());
            let name = loop {
                let fields = whole.pointer(&parent).unwrap()["properties"].as_object().unwrap();
                let (name, field) = rng.choice(fields).unwrap();
                if field["properties"].as_object().is_none_or(|it| it.is_empty()) || rng.u8(..4) == 0 {
                    break name;
                }
                parent = format!("{parent}/properties/{name}");
            };
            less.pointer_mut(&parent).unwrap()["properties"].as_object_mut().unwrap().remove(name);
            let found = breaks(whole, &less);
            assert!(found.len() == 1 && found[0].ends_with(&format!(".{name}: it is gone")), "{found:?}");
            assert_eq!(breaks(&less, whole), Vec::<String>::new());
        }
    }

    #[test]
    fn a_kind_keeps_its_names_and_its_version() {
        let [(_, old), ..] = etcd_operator_api::crds();
        let edits = [
            ("/spec/scope", json!("Cluster")),
            ("/spec/names/shortNames", json!([])),
            ("/spec/versions/0/served", json!(false)),
            ("/spec/versions/0/subresources", json!({"status": {}})),
        ];
        for (place, value) in edits {
            let mut new = old.clone();
            *new.pointer_mut(place).unwrap() = value;
            assert!(!breaks(&old, &new).is_empty(), "{place}");
        }
        assert!(!breaks(&old, &Value::Null).is_empty());
    }
}
