//! CRDs as Markdown: a section for each kind, and in it a table for each object.

use serde_json::Value;

use crate::kubernetes;

pub const COMMAND: &str = "UPDATE_REFERENCE=1 cargo test --workspace --test reference";

pub fn render(crds: &[Value]) -> String {
    let mut page = Page::default();
    page.lines.extend([
        "# API reference\n".into(),
        format!("<!-- Generated from crates/api. To update it: {COMMAND} -->\n"),
        "Every field of every resource, as `kubectl explain` gives it. [Concepts](concepts.md) says how they work together."
            .into(),
        "Under each table are the messages with which the API server refuses a bad value.\n".into(),
        "| kind | |\n|---|---|".into(),
    ]);
    for crd in crds {
        let kind = text(&crd["spec"]["names"]["kind"]);
        page.lines.push(format!("| [{kind}](#{}) | {} |", anchor(kind), prose(&root(crd)["description"])));
    }
    crds.iter().for_each(|crd| page.kind(crd));
    page.lines.join("\n") + "\n"
}

#[derive(Default)]
struct Page<'a> {
    lines: Vec<String>,
    /// The objects that have a table, with their paths. One that several fields share has only the first's.
    tables: Vec<(&'a Value, String)>,
}

impl<'a> Page<'a> {
    fn kind(&mut self, crd: &'a Value) {
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        let (kind, version) = (text(&names["kind"]), &spec["versions"][0]);
        let spellings = [&names["plural"]].into_iter().chain(items(&names["shortNames"]));
        let scales = if version["subresources"]["scale"].is_null() { "" } else { " `kubectl scale` works on it." };
        self.lines.push(format!(
            "\n## {kind}\n\n`apiVersion: {}/{}`. {}. In kubectl: {}.{scales}",
            text(&spec["group"]),
            text(&version["name"]),
            text(&spec["scope"]),
            listed(spellings),
        ));
        self.table(kind, root(crd));
    }

    /// The object's table and rules, and then those of the objects in it.
    fn table(&mut self, path: &str, object: &'a Value) {
        self.lines.push("\n| field | type | default | |\n|---|---|---|---|".into());
        let first_new = self.tables.len();
        let mut rules: Vec<(String, Vec<String>)> = messages(object).map(|message| (message, Vec::new())).collect();
        let mut fields: Vec<_> = object["properties"].as_object().into_iter().flatten().collect();
        fields.sort_by_key(|field| field.0);
        for (name, field) in fields {
            let type_ = self.type_of(&format!("{path}.{name}"), field) + &limits(field);
            let default = match &field["default"] {
                Value::Null if items(&object["required"]).any(|it| it == name) => "required".into(),
                Value::Null | Value::Object(_) => String::new(),
                Value::Array(values) if values.is_empty() => String::new(),
                value => code(value),
            };
            self.lines.push(format!("| `{name}` | {type_} | {default} | {} |", prose(&field["description"])));

            let parts = [field, &field["items"], &field["additionalProperties"]];
            for message in parts.into_iter().filter(|part| !has_table(part)).flat_map(messages) {
                match rules.iter_mut().find(|rule| rule.0 == message) {
                    Some(rule) => rule.1.push(format!("`{name}`")),
                    None => rules.push((message, vec![format!("`{name}`")])),
                }
            }
        }
        self.lines.extend((!rules.is_empty()).then(String::new));
        for (message, names) in rules {
            let colon = if names.is_empty() { "" } else { ": " };
            self.lines.push(format!("- {}{colon}{message}", names.join(", ")));
        }
        let inner = self.tables[first_new..].to_vec();
        for (object, path) in inner {
            self.lines.push(format!("\n### {path}"));
            self.table(&path, object);
        }
    }

    fn type_of(&mut self, path: &str, schema: &'a Value) -> String {
        if let Some(link) = kubernetes::link(schema) {
            return link.into();
        }
        if has_table(schema) {
            let is_same = |other: &Value| ["properties", "required", RULES].iter().all(|key| other[key] == schema[key]);
            let shared = self.tables.iter().find(|table| is_same(table.0)).map(|table| table.1.clone());
            self.tables.extend(shared.is_none().then(|| (schema, path.to_owned())));
            return format!("[object](#{})", anchor(shared.as_deref().unwrap_or(path)));
        }
        match text(&schema["type"]) {
            _ if schema["enum"].is_array() => listed(items(&schema["enum"])),
            _ if schema["x-kubernetes-int-or-string"] == true => "integer or string".into(),
            "string" if schema["format"] == "date-time" => "time".into(),
            "array" => format!("list of {}", self.type_of(path, &schema["items"])),
            "object" if schema["additionalProperties"].is_object() => {
                format!("map of {}", self.type_of(path, &schema["additionalProperties"]))
            }
            other => other.into(),
        }
    }
}

const RULES: &str = "x-kubernetes-validations";

fn root(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

fn has_table(schema: &Value) -> bool {
    schema["properties"].is_object() && kubernetes::link(schema).is_none()
}

fn messages(schema: &Value) -> impl Iterator<Item = String> {
    items(&schema[RULES]).map(|rule| rule.get("message").map_or_else(|| code(&rule["rule"]), prose))
}

fn limits(schema: &Value) -> String {
    let range = |least: &str, most: &str, unit: &str| match (schema[least].as_f64(), schema[most].as_f64()) {
        (Some(least), Some(most)) => format!(", {least} to {most}{unit}"),
        (Some(least), None) => format!(", at least {least}{unit}"),
        (None, Some(most)) => format!(", up to {most}{unit}"),
        (None, None) => String::new(),
    };
    // Beside a rule, a length is there to bound the rule's cost.
    let length = if schema[RULES].is_null() { range("minLength", "maxLength", " characters") } else { String::new() };
    let pattern = schema.get("pattern").map(|pattern| format!(", matching {}", code(pattern))).unwrap_or_default();
    let counts = [range("minItems", "maxItems", " items"), range("minProperties", "maxProperties", " entries")];
    [range("minimum", "maximum", ""), counts.concat(), length, pattern].concat()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn anchor(path: &str) -> String {
    path.to_lowercase().replace('.', "")
}

fn listed<'a>(values: impl Iterator<Item = &'a Value>) -> String {
    values.map(code).collect::<Vec<_>>().join(", ")
}

fn code(value: &Value) -> String {
    let plain = value.as_str().filter(|text| !text.is_empty()).map_or_else(|| value.to_string(), String::from);
    format!("`{}`", plain.replace('|', r"\|"))
}

/// Plain text, perhaps with `code` in it, as one line that can stand in a table.
fn prose(value: &Value) -> String {
    let (mut line, mut is_code) = (String::new(), false);
    for c in text(value).split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        is_code ^= c == '`';
        if c == '|' || (!is_code && "<*[".contains(c)) {
            line.push('\\');
        }
        line.push(c);
    }
    line
}
