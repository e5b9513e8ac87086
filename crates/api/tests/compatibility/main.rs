//! What a released version stored or accepted keeps working. `deploy/released` has a folder for each version.

mod schema;

use std::{
    fs,
    path::{Path, PathBuf},
};

use etcd_operator_api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser, crds};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Changes that look breaking and are not, each as it is reported, with the reason why no stored object suffers.
const HARMLESS: &[(&str, &str)] = &[];

fn inside(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths
}

fn releases() -> Vec<PathBuf> {
    inside(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/released"))
}

fn documents(file: &Path) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    serde_saphyr::from_multiple(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

fn stored_crds(release: &Path) -> Vec<Value> {
    inside(&release.join("crds")).iter().flat_map(|file| documents(file)).collect()
}

#[test]
fn no_released_schema_is_broken() {
    let present = crds().map(|(_, crd)| crd);
    for release in releases() {
        let mut found = Vec::new();
        for old in stored_crds(&release) {
            let new = present.iter().find(|new| new["metadata"]["name"] == old["metadata"]["name"]);
            found.extend(schema::breaks(&old, new.unwrap_or(&Value::Null)));
        }
        found.retain(|change| HARMLESS.iter().all(|(harmless, _)| change != harmless));
        assert!(found.is_empty(), "these break {}; see docs/install.md:\n{}", release.display(), found.join("\n"));
    }
}

fn through<K: DeserializeOwned + Serialize>(object: &Value) -> serde_json::Result<Value> {
    serde_json::from_value::<K>(object.clone()).map(|typed| json!(typed))
}

fn read_and_write(object: &Value) -> serde_json::Result<Value> {
    match object["kind"].as_str().unwrap_or_default() {
        "EtcdCluster" => through::<EtcdCluster>(object),
        "EtcdMember" => through::<EtcdMember>(object),
        "EtcdRecovery" => through::<EtcdRecovery>(object),
        "EtcdSnapshot" => through::<EtcdSnapshot>(object),
        "EtcdSnapshotSchedule" => through::<EtcdSnapshotSchedule>(object),
        "EtcdUser" => through::<EtcdUser>(object),
        other => panic!("there is no type for the kind {other:?}"),
    }
}

/// The values in `before` that `after` lacks, or has otherwise.
fn lost(path: &str, before: &Value, after: &Value) -> Vec<String> {
    match before {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, it)| lost(&format!("{path}.{key}"), it, &after[key])).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| lost(&format!("{path}[{at}]"), it, &after[at])).collect()
        }
        _ if before == after => Vec::new(),
        _ => vec![format!("{path} was {before}, and is {after}")],
    }
}

#[test]
fn every_stored_object_is_read_with_nothing_lost() {
    for release in releases() {
        let objects = documents(&release.join("objects.yaml"));
        for crd in stored_crds(&release) {
            let kind = &crd["spec"]["names"]["kind"];
            assert!(objects.iter().any(|it| it["kind"] == *kind), "{} has no {kind}", release.display());
        }
        let changes = objects.iter().flat_map(|object| {
            let name = object["metadata"]["name"].as_str().unwrap();
            read_and_write(object).map_or_else(|error| vec![format!("{name}: {error}")], |it| lost(name, object, &it))
        });
        assert_eq!(Vec::from_iter(changes), Vec::<String>::new(), "{}", release.display());
    }
}

#[test]
fn a_field_that_the_types_do_not_know_is_noticed() {
    let object = json!({
        "apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdCluster", "metadata": {}, "spec": {"size": 3},
    });
    assert_eq!(lost("it", &object, &read_and_write(&object).unwrap()), ["it.spec.size was 3, and is null"]);
}
