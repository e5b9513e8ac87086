//! The spec of a member's Pod: the stock etcd image, with no wrapper.

use api::{CompactionMode, Medium, names};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use plan::{tls::Setup, upgrade::flags};
use serde::Serialize;
use serde_json::{Value, json};

use super::{pod_tls, scheduling, template::Blueprint};
use crate::access::{login, signing_key};

const USER: i64 = 65532;

/// `token` is for founders. `leaving` are the members that this one need not keep away from.
pub(super) fn build(blueprint: &Blueprint, tls: &Setup, name: &str, token: Option<&str>, leaving: &[&str]) -> Value {
    let (cluster, options) = (blueprint.cluster.name_any(), blueprint.pod_options());
    let restricted =
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}});
    let mut security = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    if !options.omit_user_id {
        security = overlay(security, json!({"runAsUser": USER, "runAsGroup": USER, "fsGroup": USER}));
    }
    let (mut volumes, mut mounts) = volumes(blueprint, tls, name);
    if blueprint.token_key().is_some() {
        let (volume, mount) = if blueprint.auth().is_some() {
            signing_key::volume(&cluster)
        } else {
            signing_key::inherited_volume(&cluster)
        };
        volumes.push(volume);
        mounts.push(mount);
    }
    volumes.extend(options.volumes.iter().map(|volume| json!(volume)));
    let mut env = environment(tls);
    if blueprint.login.has_password {
        env.extend(login::environment(&cluster));
    }
    env.extend(options.env.iter().map(|variable| json!(variable)));

    let port = |name: &str, port: u16| json!({"name": name, "containerPort": port});
    let etcd = json!({
        "name": names::CONTAINER,
        "image": blueprint.image(),
        "imagePullPolicy": blueprint.cluster.spec.image.pull_policy,
        "command": ["etcd"],
        "args": arguments(blueprint, tls, name, token),
        "env": env,
        "ports": [port("client", names::CLIENT_PORT), port("peer", names::PEER_PORT), port("metrics", names::METRICS_PORT)],
        "resources": blueprint.resources(),
        // There is no liveness probe: the kubelet cannot tell a frozen member from one that is loading or defragmenting.
        "readinessProbe": {
            "httpGet": {"path": readiness_path(blueprint), "port": names::METRICS_PORT},
            "periodSeconds": 1,
            "timeoutSeconds": 2,
        },
        "securityContext": overlay(restricted.clone(), &options.container_security_context),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    });
    let sidecars = options.sidecars.iter().map(|sidecar| overlay(json!({"securityContext": restricted}), sidecar));
    let spec = json!({
        "hostname": name,
        "subdomain": names::peer_service(&cluster),
        "containers": Vec::from_iter(std::iter::once(etcd).chain(sidecars)),
        "volumes": volumes,
        "readinessGates": [{"conditionType": names::READINESS_GATE}],
        "securityContext": overlay(security, &options.security_context),
        "imagePullSecrets": blueprint.pull_secrets().iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
        "automountServiceAccountToken": false,
        // A Service named etcd would otherwise set variables that etcd takes for flags.
        "enableServiceLinks": false,
    });
    overlay(spec, scheduling::fields(&options, &cluster, leaving))
}

/// `base`, with each field of `over` in place of its own.
fn overlay(mut base: Value, over: impl Serialize) -> Value {
    if let (Some(base), Value::Object(over)) = (base.as_object_mut(), json!(over)) {
        base.extend(over);
    }
    base
}

/// One member's CORRUPT alarm fails the check on all of them. The readiness gate already keeps learners out, so their
/// probe may pass, and they are ready the moment it opens.
fn readiness_path(blueprint: &Blueprint) -> &'static str {
    let has_learner_check = (blueprint.version.minor, blueprint.version.patch) >= (5, 19);
    if has_learner_check {
        "/readyz?exclude=data_corruption&exclude=non_learner"
    } else {
        "/readyz?exclude=data_corruption"
    }
}

fn arguments(blueprint: &Blueprint, tls: &Setup, name: &str, token: Option<&str>) -> Vec<String> {
    let (cluster, spec) = (blueprint.cluster, &blueprint.cluster.spec);
    let (mode, default_retention) = match spec.options.auto_compaction_mode {
        CompactionMode::Periodic => ("periodic", "1h"),
        CompactionMode::Revision => ("revision", "10000"),
    };
    let retention = match &spec.options.auto_compaction_retention {
        Some(IntOrString::Int(number)) => number.to_string(),
        Some(IntOrString::String(text)) => text.clone(),
        None => default_retention.into(),
    };
    let mut args = vec![
        format!("--name={name}"),
        format!("--data-dir={}", names::DATA_DIR),
        // As arguments and not ETCD_* variables: with those empty, etcd would found a cluster of its own.
        "--initial-cluster=$(TICKET_LIST)".into(),
        "--initial-cluster-state=$(TICKET_STATE)".into(),
        format!("--listen-metrics-urls=http://0.0.0.0:{}", names::METRICS_PORT),
        format!("--quota-backend-bytes={}", blueprint.quota()),
        format!("--auto-compaction-mode={mode}"),
        format!("--auto-compaction-retention={retention}"),
        format!("--log-level={}", blueprint.log_level().as_str()),
    ];
    args.extend(token.map(|token| format!("--initial-cluster-token={token}")));
    args.extend(spec.options.snapshot_count.map(|count| format!("--snapshot-count={count}")));
    let namespace = cluster.namespace().unwrap_or_default();
    args.extend(pod_tls::arguments(tls, &cluster.name_any(), &namespace, name, blueprint.version.minor));
    args.extend(blueprint.token_key().map(|_| signing_key::argument(&spec.auth)));
    let spell = |it: &String| flags::spell(it, blueprint.version.minor).unwrap_or_else(|| vec![it.clone()]);
    args.extend(spec.options.extra_args.iter().flat_map(spell));
    args
}

fn environment(tls: &Setup) -> Vec<Value> {
    let ticket = [("TICKET_LIST", names::TICKET_LIST_ANNOTATION), ("TICKET_STATE", names::TICKET_STATE_ANNOTATION)];
    let from_annotation = |key| json!({"fieldRef": {"fieldPath": format!("metadata.annotations['{key}']")}});
    let mut env: Vec<_> = ticket.map(|(name, key)| json!({"name": name, "valueFrom": from_annotation(key)})).into();
    env.extend(pod_tls::environment(tls));
    env
}

fn volumes(blueprint: &Blueprint, tls: &Setup, name: &str) -> (Vec<Value>, Vec<Value>) {
    let (cluster, spec) = (blueprint.cluster.name_any(), &blueprint.cluster.spec);
    let data = match blueprint.medium {
        Medium::Pvc => json!({"name": "data", "persistentVolumeClaim": {"claimName": name}}),
        Medium::Memory => json!({"name": "data", "emptyDir": {"medium": "Memory", "sizeLimit": spec.storage.size}}),
    };
    // The hold: the kubelet will not create a container whose subPathExpr is empty, so etcd cannot start before its
    // ticket is written, and that write is also what wakes the kubelet. The files themselves are never read.
    let states = ["new", "existing"].map(|state| json!({"path": state, "fieldRef": {"fieldPath": "metadata.name"}}));
    let mut volumes = vec![data, json!({"name": "ticket", "downwardAPI": {"items": states}})];
    let mut mounts = vec![
        json!({"name": "data", "mountPath": names::DATA_MOUNT}),
        json!({"name": "ticket", "mountPath": "/etc/etcd/ticket", "subPathExpr": "$(TICKET_STATE)", "readOnly": true}),
    ];
    for (volume, mount) in pod_tls::volumes(tls, &cluster) {
        volumes.push(volume);
        mounts.push(mount);
    }
    (volumes, mounts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::member::template::tests::with_blueprint;

    fn built(spec: Value) -> Value {
        with_blueprint(spec, |blueprint| build(blueprint, &Setup::default(), "demo-0", None, &[]))
    }

    #[test]
    fn the_api_refuses_every_flag_that_we_pass_unless_an_option_stands_for_it() {
        let [(_, crd), ..] = api::crds();
        let schema = crd.to_string();
        for (version, tls) in pod_tls::tests::every_setup().flat_map(|it| [("3.5.16", it.clone()), ("3.6.14", it)]) {
            let spec = json!({"version": version, "options": {"snapshotCount": 10}, "auth": {"enabled": true}});
            let pod = with_blueprint(spec, |blueprint| build(blueprint, &tls, "demo-0", None, &[]));
            for arg in pod["containers"][0]["args"].as_array().unwrap() {
                let flag = arg.as_str().unwrap().trim_start_matches('-').split('=').next().unwrap();
                let variable = format!("'ETCD_{}'", flag.to_uppercase().replace('-', "_"));
                assert!(schema.contains(&variable), "{flag} is not in api's list of owned flags");
            }
        }
    }

    #[test]
    fn the_user_id_can_be_left_to_the_platform_or_replaced() {
        let omitted = built(json!({"pod": {"omitUserID": true}}));
        assert_eq!(
            omitted["securityContext"],
            json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
        );
        let replaced = built(json!({"pod": {"securityContext": {"runAsUser": 1000}}}));
        assert_eq!(
            (&replaced["securityContext"]["runAsUser"], &replaced["securityContext"]["fsGroup"]),
            (&json!(1000), &json!(USER))
        );
    }
}
