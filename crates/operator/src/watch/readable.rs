//! Reads our own resources leniently, so that one that cannot be read stops neither the watch nor any other cluster.
//!
//! Such an object is given a stand-in spec that suspends it, and carries its problem in memory only.

use api::{
    EtcdCluster, EtcdClusterSpec, EtcdClusterStatus, EtcdMember, EtcdMemberSpec, EtcdRecovery, EtcdRecoverySpec,
    EtcdSnapshot, EtcdSnapshotSchedule, EtcdSnapshotScheduleSpec, EtcdSnapshotSpec, EtcdUser, EtcdUserSpec, Location,
    Retention, SnapshotOptions,
};
use kube::{ResourceExt, api::DynamicObject};
use serde::de::DeserializeOwned;
use serde_json::json;

const PROBLEM: &str = "etcd-operator.rs/unreadable";

/// Why the object's spec could not be read.
pub fn problem(object: &impl ResourceExt) -> Option<&str> {
    object.annotations().get(PROBLEM).map(String::as_str)
}

pub fn cluster(mut raw: DynamicObject) -> EtcdCluster {
    // Whatever else cannot be read, every operator has to know whose cluster this is.
    let [class_name, holder] = ["spec", "status"].map(|part| raw.data[part]["className"].as_str().map(str::to_owned));
    let spec = spec(&mut raw).unwrap_or_else(|| EtcdClusterSpec { suspend: true, class_name, ..Default::default() });
    let held = || holder.map(|holder| EtcdClusterStatus { class_name: Some(holder), ..Default::default() });
    EtcdCluster { spec, status: status(&mut raw).or_else(held), metadata: raw.metadata }
}

pub fn member(mut raw: DynamicObject) -> EtcdMember {
    let cluster_name = raw.data["spec"]["clusterName"].as_str().unwrap_or_default().to_owned();
    let spec = spec(&mut raw).unwrap_or(EtcdMemberSpec { cluster_name, suspend: true, ..EtcdMemberSpec::default() });
    EtcdMember { spec, status: status(&mut raw), metadata: raw.metadata }
}

pub fn user(mut raw: DynamicObject) -> EtcdUser {
    let cluster_name = raw.data["spec"]["clusterName"].as_str().unwrap_or_default().to_owned();
    let spec = spec(&mut raw).unwrap_or(EtcdUserSpec { cluster_name, ..EtcdUserSpec::default() });
    EtcdUser { spec, status: status(&mut raw), metadata: raw.metadata }
}

pub fn snapshot(mut raw: DynamicObject) -> EtcdSnapshot {
    let cluster_name = raw.data["spec"]["clusterName"].as_str().unwrap_or_default().to_owned();
    let options = SnapshotOptions::new(Location::default());
    let spec = spec(&mut raw).unwrap_or(EtcdSnapshotSpec { cluster_name, member: None, options });
    EtcdSnapshot { spec, status: status(&mut raw), metadata: raw.metadata }
}

pub fn schedule(mut raw: DynamicObject) -> EtcdSnapshotSchedule {
    let stand_in = EtcdSnapshotScheduleSpec {
        cluster_name: raw.data["spec"]["clusterName"].as_str().unwrap_or_default().to_owned(),
        schedule: String::new(),
        time_zone: String::new(),
        retention: Retention::default(),
        suspend: true,
        before_upgrade: false,
        options: SnapshotOptions::new(Location::default()),
    };
    EtcdSnapshotSchedule { spec: spec(&mut raw).unwrap_or(stand_in), status: status(&mut raw), metadata: raw.metadata }
}

pub fn recovery(mut raw: DynamicObject) -> EtcdRecovery {
    let cluster_name = raw.data["spec"]["clusterName"].as_str().unwrap_or_default().to_owned();
    let spec = spec(&mut raw).unwrap_or(EtcdRecoverySpec { cluster_name, dry_run: true, ..Default::default() });
    EtcdRecovery { spec, status: status(&mut raw), metadata: raw.metadata }
}

fn spec<S: DeserializeOwned>(raw: &mut DynamicObject) -> Option<S> {
    raw.annotations_mut().remove(PROBLEM);
    let spec = raw.data.get_mut("spec").map_or_else(|| json!({}), serde_json::Value::take);
    let note = |error: &serde_path_to_error::Error<_>| {
        raw.annotations_mut()
            .insert(PROBLEM.into(), format!("spec.{} cannot be read: {}", error.path(), error.inner()));
    };
    serde_path_to_error::deserialize(spec).inspect_err(note).ok()
}

/// A status that cannot be read is simply written again.
fn status<S: DeserializeOwned>(raw: &mut DynamicObject) -> Option<S> {
    serde_json::from_value(raw.data.get_mut("status")?.take()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(spec: serde_json::Value) -> EtcdCluster {
        cluster(
            serde_json::from_value(json!({"metadata": {"name": "demo"}, "spec": spec, "status": {"replicas": 2}}))
                .unwrap(),
        )
    }

    #[test]
    fn an_unreadable_spec_is_suspended_and_names_its_field() {
        let cluster = read(json!({"className": "blue", "selfHeal": {"joinTimeout": "soon"}}));
        assert_eq!(cluster.class(), Some("blue"));
        assert!(cluster.spec.suspend);
        assert!(problem(&cluster).unwrap().starts_with("spec.selfHeal.joinTimeout cannot be read"));
        assert_eq!(cluster.status.unwrap().replicas, 2);
        assert_eq!(problem(&read(json!({}))), None);
    }
}
