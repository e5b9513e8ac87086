//! The init containers that turn a member's Pod into a seed's, and what their statuses say.
//!
//! ```text
//! fetch (ours)          restore (etcd's image)           install (ours)
//! source --> snapshot.db --etcdutl--> a data directory --rename--> the data directory
//! ```
//!
//! Init containers run again after a reboot. They read an annotation that is written together with the Pod's ticket, and
//! from then on do nothing.

use api::{Reason, Restore, SnapshotPhase, StoredSnapshot, names};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, Pod};
use kube::core::ObjectMeta;
use plan::{
    Hold, Template,
    recovery::{Restoring, Seeding, Source},
    tls::Setup,
};
use serde_json::{Value, json};
use store::PodNeeds;

use super::init::{self, Fetched, Order, Supply};
use crate::{
    access,
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
    member::{
        pod_tls,
        template::{self, Blueprint},
    },
};

/// `false` until the Pod has its ticket.
pub const RESTORED_ANNOTATION: &str = "etcd-operator.rs/restored";
pub const CONTAINERS: [&str; 3] = ["restore-fetch", "restore-etcdutl", "restore-install"];

/// The file, and its revision if that is known.
pub(super) fn locate(context: &Context, namespace: &str, restore: &Restore) -> Outcome<(StoredSnapshot, Option<i64>)> {
    if let Some(file) = restore.file() {
        return Ok((file, None));
    }
    let held = |reason, what: &str| Err(Failure::Refused(Hold::new(reason, format!("{restore} {what}"))));
    let snapshot = restore.snapshot_name.as_ref().and_then(|name| context.caches.snapshots.get(namespace, name));
    let Some(snapshot) = snapshot else {
        return held(Reason::SnapshotNotFound, "is not in this namespace; give the file's location and key instead");
    };
    match snapshot.stored() {
        Some(file) => {
            let revision = snapshot.status.as_ref().and_then(|status| status.revision);
            Ok((StoredSnapshot { identity_secret: restore.identity_secret.clone(), ..file }, revision))
        }
        None if snapshot.phase() == SnapshotPhase::Failed => held(Reason::SnapshotNotFound, "has failed"),
        None => held(Reason::Restoring, "is not stored yet"),
    }
}

/// What to fetch, what the Pod needs for that, and the revision if it is known.
fn supply(context: &Context, sight: &Sight, source: &Source) -> Outcome<(Supply, PodNeeds, Option<i64>)> {
    let key = &sight.objects.key;
    let mounting = |mut volume: Value| {
        volume["name"] = json!("restore-source");
        let mount = json!({"name": "restore-source", "mountPath": init::SOURCE_MOUNT, "readOnly": true});
        PodNeeds { volumes: vec![volume], mounts: vec![mount], ..PodNeeds::default() }
    };
    Ok(match source {
        Source::Snapshot(restore) => {
            let (file, revision) = locate(context, &key.namespace, restore)?;
            let needs = PodNeeds::to_read(&file);
            (Supply::File(Box::new(file)), needs, revision)
        }
        Source::Volume { member, .. } => {
            (Supply::Volume, mounting(json!({"persistentVolumeClaim": {"claimName": member, "readOnly": true}})), None)
        }
        Source::Running { member, .. } => {
            let pod = sight.objects.pod(member).ok_or(Failure::Stale)?;
            let address = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok());
            let (record, is_https) = (&sight.seen.record, pod_tls::serves_https(pod));
            let supply = Supply::Member {
                address: address.ok_or(Failure::Stale)?,
                server_name: is_https.then(|| names::service_host(&key.name, &key.namespace)),
                cluster_id: record.cluster_id.ok_or(Failure::Stale)?,
                member_id: record.entry(member).and_then(|entry| entry.id),
            };
            let credentials = mounting(json!({"secret": {"secretName": names::client_secret(&key.name)}}));
            let mut needs = if is_https { credentials } else { PodNeeds::default() };
            let password =
                json!({"name": names::login_secret(&key.name), "key": names::PASSWORD_KEY, "optional": true});
            needs.env.push(json!({"name": init::PASSWORD_VARIABLE, "valueFrom": {"secretKeyRef": password}}));
            (supply, needs, None)
        }
    })
}

/// Makes a member's Pod restore the seed's data first.
pub async fn equip(
    context: &Context,
    sight: &Sight,
    (seeding, blueprint, tls): (&Seeding, &Blueprint<'_>, &Setup),
    meta: &mut ObjectMeta,
    spec: &mut Value,
) -> Outcome {
    let (supply, needs, revision) = supply(context, sight, &seeding.source)?;
    let bump = plan::recovery::bump(&sight.seen.record, &seeding.source, revision);
    // The copy of a password that has just been named may not be in the cache yet.
    let names_password = matches!(&seeding.source, Source::Snapshot(restore) if restore.password_secret.is_some());
    let has_password = names_password || access::login::password(&context.caches, &sight.objects.cluster).is_some();
    let order =
        Order { supply, bump, minor: blueprint.version.minor, knows_root: tls.client.is_some() || has_password };
    let url = sight.seen.wish.peer_urls.of(&seeding.member);
    spec["initContainers"] =
        containers(&spec["containers"][0], &context.own_image().await?, &order, seeding, &url, &needs);

    let secrets = context.settings.image_pull_secrets.iter().map(|name| json!({"name": name}));
    for (field, more) in [("volumes", needs.volumes), ("imagePullSecrets", secrets.collect())] {
        let Some(all) = spec[field].as_array_mut() else { continue };
        let new: Vec<_> = more.into_iter().filter(|it| !all.contains(it)).collect();
        all.extend(new);
    }
    if let Some(account) = needs.service_account_name {
        spec["serviceAccountName"] = json!(account);
    }
    meta.labels.get_or_insert_default().extend(needs.labels);
    // Outdated from the start, so that the cluster does not keep a Pod that depends on the source.
    let template = template::to_annotation(Template { fixed: 0, ..blueprint.template() });
    let annotations = [(template::ANNOTATION.into(), template), (RESTORED_ANNOTATION.into(), "false".into())];
    meta.annotations.get_or_insert_default().extend(annotations);
    Ok(())
}

fn containers(etcd: &Value, own_image: &str, order: &Order, seeding: &Seeding, url: &str, needs: &PodNeeds) -> Value {
    let field = format!("metadata.annotations['{RESTORED_ANNOTATION}']");
    let restored = json!({"name": "RESTORED", "valueFrom": {"fieldRef": {"fieldPath": field}}});
    let data = json!({"name": "data", "mountPath": names::DATA_MOUNT});
    let container = |name: &str, args: Value| {
        json!({
            "name": name,
            "image": own_image,
            "args": args,
            "env": [restored],
            // What they write to a tmpfs is charged to them.
            "resources": etcd["resources"],
            "securityContext": etcd["securityContext"],
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [data],
        })
    };
    let [fetch, etcdutl, install] = CONTAINERS;
    // The kubelet would take a `$(` in a key for a variable.
    let order_text = json!(order).to_string().replace('$', "$$");
    let mut fetch = container(fetch, json!(["restore", "--done=$(RESTORED)", "fetch", order_text]));
    fetch["env"] = json!([std::slice::from_ref(&restored), &needs.env[..]].concat());
    fetch["volumeMounts"] = json!([std::slice::from_ref(&data), &needs.mounts[..]].concat());

    let name = &seeding.member;
    let args = json!([
        "snapshot",
        "restore",
        init::SNAPSHOT,
        format!("--data-dir={}", init::RESTORED_DIR),
        format!("--name={name}"),
        format!("--initial-cluster={name}={url}"),
        format!("--initial-advertise-peer-urls={url}"),
        format!("--initial-cluster-token={}", seeding.token),
        format!("--bump-revision={}", order.bump),
        "--mark-compacted",
        // The image has no shell, and this is the one way to make etcdutl do nothing and succeed.
        "--help=$(RESTORED)",
    ]);
    let mut etcdutl = container(etcdutl, args);
    etcdutl["command"] = json!(["etcdutl"]);
    for field in ["image", "imagePullPolicy"] {
        etcdutl[field] = etcd[field].clone();
    }
    json!([fetch, etcdutl, container(install, json!(["restore", "--done=$(RESTORED)", "install"]))])
}

/// `None` for a Pod that restores nothing.
pub fn read(pod: &Pod) -> Option<Restoring> {
    pod.spec.as_ref()?.init_containers.as_ref()?.iter().find(|container| container.name == CONTAINERS[0])?;
    // While the kubelet tries again, the last failure stands.
    let [fetch, etcdutl, install] = CONTAINERS.map(|name| {
        let status = pod.status.as_ref()?.init_container_statuses.as_ref()?.iter().find(|it| it.name == name)?;
        [&status.state, &status.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref())
    });
    let has_failed = |ended: &&ContainerStateTerminated| ended.exit_code != 0;
    let fetched = fetch.and_then(|ended| serde_json::from_str::<store::Result<Fetched>>(ended.message.as_ref()?).ok());
    Some(match (fetched, fetch.filter(has_failed), etcdutl.filter(has_failed).or(install.filter(has_failed))) {
        (Some(Err(error)), ..) => Restoring::Unreadable(error.reason, error.message),
        (_, Some(ended), _) => Restoring::Unreadable(Reason::RestoreFailed, last_words(ended)),
        (.., Some(ended)) => Restoring::Failed(last_words(ended)),
        (Some(Ok(Fetched { revision })), ..) if install.is_some() => Restoring::Done { revision },
        _ => Restoring::Running,
    })
}

fn last_words(ended: &ContainerStateTerminated) -> String {
    let log = ended.message.as_deref().unwrap_or_default();
    let telling = log.lines().rfind(|line| line.starts_with("Error:") || line.starts_with("panic:"));
    match telling.or(log.lines().last()) {
        _ if ended.reason.as_deref() == Some("OOMKilled") => "out of memory; raise spec.resources.limits.memory".into(),
        _ if log.contains("no space left on device") => init::NO_ROOM.into(),
        Some(line) => line[..line.floor_char_boundary(400)].into(),
        None => format!("a container ended with code {}", ended.exit_code),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(states: [Value; 3]) -> Pod {
        let statuses = CONTAINERS.iter().zip(states).map(|(name, mut status)| {
            status["name"] = json!(name);
            status
        });
        let pod = json!({
            "spec": {"containers": [], "initContainers": CONTAINERS.map(|name| json!({"name": name}))},
            "status": {"initContainerStatuses": Vec::from_iter(statuses)},
        });
        serde_json::from_value(pod).unwrap()
    }

    #[test]
    fn a_restore_is_done_only_once_all_three_containers_have_succeeded() {
        let ended = |code: i32, message: &str| json!({"state": {"terminated": {"exitCode": code, "message": message}}});
        let (waiting, ok) = (|| json!({"state": {"waiting": {}}}), || ended(0, ""));
        let fetched = || ended(0, r#"{"Ok":{"revision":7}}"#);
        let corrupt = ended(1, r#"{"Err":{"reason":"SnapshotCorrupt","message":"cut short"}}"#);
        let retrying = json!({"state": {"running": {}}, "lastState": corrupt["state"]});
        let mended = json!({"state": fetched()["state"], "lastState": corrupt["state"]});
        let unreadable = |reason, why: &str| Restoring::Unreadable(reason, why.into());
        #[rustfmt::skip]
        let cases = [
            ([fetched(), ok(), waiting()],                  Restoring::Running),
            ([fetched(), ok(), ok()],                       Restoring::Done { revision: 7 }),
            ([mended, ok(), ok()],                          Restoring::Done { revision: 7 }),
            ([ok(), ok(), ok()],                            Restoring::Running),
            ([corrupt, waiting(), waiting()],               unreadable(Reason::SnapshotCorrupt, "cut short")),
            ([retrying, waiting(), waiting()],              unreadable(Reason::SnapshotCorrupt, "cut short")),
            ([ended(137, ""), waiting(), waiting()],        unreadable(Reason::RestoreFailed, "a container ended with code 137")),
            ([fetched(), ended(1, "Error: no\nx"), ok()],   Restoring::Failed("Error: no".into())),
        ];
        for (states, expected) in cases {
            assert_eq!(read(&pod(states.clone())), Some(expected), "{states:?}");
        }
        assert_eq!(read(&Pod::default()), None);
    }
}
