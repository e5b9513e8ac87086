//! Small steps that several scenarios share.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    faults::Target,
    harness::{Cluster, Ctx, Kind, eventually},
};

/// No registry has this: `.invalid` never resolves.
pub const WRONG_REPOSITORY: &str = "registry.invalid/etcd";

pub fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy/examples")
}

/// Checks that `actual` has everything in `expected`. Objects and lists may hold more, and `null` means absent.
pub fn expect(what: &str, actual: impl Serialize, expected: Value) -> Result<()> {
    compare(what, &json!(actual), &expected)
}

fn compare(path: &str, actual: &Value, expected: &Value) -> Result<()> {
    match expected {
        Value::Object(fields) => {
            fields.iter().try_for_each(|(key, field)| compare(&format!("{path}.{key}"), &actual[key], field))
        }
        Value::Array(items) => items.iter().try_for_each(|item| {
            let found = actual.as_array().into_iter().flatten().any(|it| compare(path, it, item).is_ok());
            ensure!(found, "{path} has no {item}: {actual}");
            Ok(())
        }),
        _ => {
            ensure!(actual == expected, "{path} is {actual}, not {expected}");
            Ok(())
        }
    }
}

/// etcd's member IDs, by name.
pub async fn ids(cluster: &Cluster) -> Result<BTreeMap<String, u64>> {
    let listed = eventually("etcd's membership", || cluster.member_list()).await?;
    Ok(listed.into_iter().map(|member| (member.name, member.id)).collect())
}

/// The UIDs of the cluster's objects of one kind, by name, without those that are being deleted.
pub async fn uids<K: Kind>(cluster: &Cluster) -> Result<BTreeMap<String, String>> {
    let live = cluster.owned::<K>().await?.into_iter().filter(|object| object.meta().deletion_timestamp.is_none());
    Ok(live.map(|object| (object.name_any(), object.uid().unwrap_or_default())).collect())
}

/// Checks that the objects of one kind are exactly those that [`uids`] found before.
pub async fn untouched<K: Kind>(cluster: &Cluster, before: &BTreeMap<String, String>) -> Result<()> {
    let now = uids::<K>(cluster).await?;
    ensure!(now == *before, "the {} were {before:?}, and are {now:?}", K::plural(&()));
    Ok(())
}

/// The objects' resource versions, by name.
pub fn versions<K: Kind>(objects: Vec<K>) -> BTreeMap<String, String> {
    objects.iter().map(|object| (object.name_any(), object.resource_version().unwrap_or_default())).collect()
}

/// Checks that nothing has written to or deleted the objects that [`versions`] was given.
pub async fn unchanged<K: Kind>(ctx: &Ctx, before: &BTreeMap<String, String>) -> Result<()> {
    let now = versions(ctx.list::<K>("").await?);
    for (name, version) in before {
        ensure!(now.get(name) == Some(version), "{} {name} was changed or deleted", K::kind(&()));
    }
    Ok(())
}

/// Waits until the cluster has no object of one kind.
pub async fn none_left<K: Kind>(cluster: &Cluster) -> Result<()> {
    eventually(&format!("the {} of {} to go", K::plural(&()), cluster.name), || async {
        let left = cluster.names::<K>().await?;
        ensure!(left.is_empty(), "{left:?}");
        Ok(())
    })
    .await
}

/// Waits for an EtcdMember that is not among `known`, and returns its name.
pub async fn newcomer(cluster: &Cluster, known: &[String]) -> Result<String> {
    eventually("a new member", || async {
        cluster.member_names().await?.into_iter().find(|name| !known.contains(name)).context("there is none")
    })
    .await
}

/// Waits until the member has a Pod other than `old`, and then until the cluster is ready.
pub async fn new_pod(cluster: &Cluster, member: &str, old: &str) -> Result<()> {
    eventually(&format!("a new Pod for {member}"), || async {
        ensure!(cluster.pod_uid(member).await? != old, "it has the old one");
        Ok(())
    })
    .await?;
    cluster.ready().await.map(drop)
}

/// Asks for a PVC member's first restart, and waits until the cluster is ready with its new Pod.
pub async fn restart(cluster: &Cluster, member: &str) -> Result<()> {
    let pod = cluster.pod_uid(member).await?;
    cluster.patch_member(member, json!({"restartRequestedAt": "now"})).await?;
    new_pod(cluster, member, &pod).await
}

/// Waits until one of `status.requests` is in that state, and returns it.
pub async fn request(cluster: &Cluster, member: &str, which: &str, expected: Value) -> Result<Value> {
    eventually(&format!("the {which} request of {member} to be {expected}"), || async {
        let request = json!(cluster.member_status(member).await?.requests)[which].take();
        expect(which, &request, expected.clone()).with_context(|| request.to_string())?;
        Ok(request)
    })
    .await
}

pub async fn target(cluster: &Cluster, member: &str) -> Result<Target> {
    Target::of(&cluster.ctx.get::<Pod>(member).await?)
}

pub async fn pod_ip(cluster: &Cluster, member: &str) -> Result<IpAddr> {
    let status = cluster.ctx.get::<Pod>(member).await?.status;
    Ok(status.and_then(|status| status.pod_ip).with_context(|| format!("{member} has no address"))?.parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expectation_allows_more_but_nothing_different() {
        let actual = json!({"a": 1, "list": [{"name": "x", "value": 1}, {"name": "y"}]});
        let cases = [
            (json!({"a": 1, "b": null}), true),
            (json!({"list": [{"name": "y"}]}), true),
            (json!({"a": 2}), false),
            (json!({"a": null}), false),
            (json!({"b": {"c": 1}}), false),
            (json!({"list": [{"name": "y", "value": 1}]}), false),
        ];
        for (expected, passes) in cases {
            assert_eq!(expect("it", &actual, expected.clone()).is_ok(), passes, "{expected}");
        }
    }
}
