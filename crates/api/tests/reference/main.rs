//! docs/reference.md is what the CRDs' schemas give. With `UPDATE_REFERENCE` set, the test writes it.

mod kubernetes;
mod page;

use std::{env, fs};

use serde_json::{Value, json};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference.md");

fn generated() -> String {
    page::render(&etcd_operator_api::crds().map(|(_, crd)| crd))
}

#[test]
fn the_reference_is_the_one_that_the_types_give() {
    let fresh = generated();
    if env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(PATH, &fresh).unwrap();
    }
    assert!(fs::read_to_string(PATH).unwrap() == fresh, "docs/reference.md is stale: run `{}`", page::COMMAND);
}

#[test]
fn a_type_of_kubernetes_is_a_link_and_not_a_table() {
    let page = generated();
    for words in ["More info:", "A label selector requirement", "matchLabels is a map"] {
        let row = page.lines().find(|line| line.contains(words));
        assert_eq!(row, None, "add the type that holds this field to kubernetes.rs");
    }
    assert!(page.contains("#affinity-v1-core") && page.contains("#condition-v1-meta"));
}

#[test]
fn a_schema_becomes_a_table_for_each_distinct_object() {
    let port = |description: &str| -> Value {
        json!({"type": "object", "description": description, "required": ["number"], "properties": {
            "number": {"type": "integer", "description": "Not 0.", "minimum": 1.0, "maximum": 9.0},
        }})
    };
    let spec = json!({"type": "object", "description": "The wish.", "properties": {
        "client": port("For <name>, or `<a|b>`.\n\nMore."),
        "mode": {"type": "string", "description": "How.", "enum": ["On", "Off"], "default": "On",
            "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "mode is immutable"}]},
        "peers": {"type": "array", "description": "Others.", "maxItems": 4, "items": port("One.")},
    }});
    let root = json!({"description": "A thing.", "properties": {"spec": spec}});
    let crd = json!({"spec": {
        "group": "example.org",
        "names": {"kind": "Thing", "plural": "things", "shortNames": ["th"]},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "schema": {"openAPIV3Schema": root}}],
    }});
    let page = page::render(&[crd]);
    let lines = [
        "`apiVersion: example.org/v1`. Namespaced. In kubectl: `things`, `th`.",
        r"| `client` | [object](#thingspecclient) |  | For \<name>, or `<a\|b>`. More. |",
        "| `mode` | `On`, `Off` | `On` | How. |",
        "| `peers` | list of [object](#thingspecclient), up to 4 items |  | Others. |",
        "- `mode`: mode is immutable",
        "### Thing.spec.client",
        "| `number` | integer, 1 to 9 | required | Not 0. |",
    ];
    for line in lines {
        assert!(page.lines().any(|it| it == line), "no line {line}\n{page}");
    }
    assert!(!page.contains("Thing.spec.peers"), "{page}");
}
