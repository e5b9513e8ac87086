use api::Reason;
use clap::Parser;
use serde_json::{from_value, json};

use super::*;
use crate::{
    Cli, Verb,
    output::{Format, plain},
};

const GUIDE: &str = include_str!("../../../../docs/migration.md");

fn args(line: &str) -> Args {
    let words = ["kubectl-etcd", "adopt"].into_iter().chain(line.split(' '));
    let Verb::Adopt(args) = Cli::try_parse_from(words).unwrap().verb else { panic!("{line}") };
    *args
}

/// The Bitnami chart's release `release`, whose objects are named `old`, with `edit` made to its Pod.
fn chart(edit: impl FnOnce(&mut Value)) -> Source {
    let labels = json!({"app.kubernetes.io/name": "etcd", "app.kubernetes.io/instance": "release"});
    let advertised = "http://$(POD).old-headless.shop.svc.cluster.local:2379,http://old.shop.svc.cluster.local:2379";
    let env = json!([
        {"name": "ETCD_ADVERTISE_CLIENT_URLS", "value": advertised},
        {"name": "ETCD_ROOT_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "old", "key": "etcd-root-password"}}},
    ]);
    let etcd = json!({"name": "etcd", "env": env, "volumeMounts": [{"name": "data", "mountPath": "/bitnami/etcd"}]});
    let data = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data-old-0"}});
    let mut pod =
        json!({"metadata": {"name": "old-0", "labels": labels}, "spec": {"containers": [etcd], "volumes": [data]}});
    edit(&mut pod);
    let service =
        json!({"metadata": {"name": "old"}, "spec": {"selector": labels, "ports": [{"port": 2380}, {"port": 2379}]}});
    let claim = json!({"storageClassName": "standard", "resources": {"requests": {"storage": "8Gi"}}});
    let claims =
        ["kept-0", "data-old-0"].map(|name| from_value(json!({"metadata": {"name": name}, "spec": claim})).unwrap());
    let source = Source::among("shop", vec![from_value(service).unwrap()], vec![from_value(pod).unwrap()], Some("old"));
    Source { claims: claims.into(), ..source.unwrap() }
}

fn with_flags(flags: &str) -> Source {
    chart(|pod| pod["spec"]["containers"][0]["args"] = json!([flags]))
}

fn running(versions: &[&str]) -> Vec<Member> {
    let member = |(serial, version): (usize, &&str)| Member {
        name: format!("old-{serial}"),
        member_id: format!("f{serial}"),
        healthy: true,
        version: Some((*version).into()),
        db_size_bytes: Some(1 << 20),
        peer_urls: vec![format!("http://old-{serial}.old-headless.shop.svc.cluster.local:2380")],
        client_urls: Vec::new(),
    };
    versions.iter().enumerate().map(member).collect()
}

fn adoption(line: &str, source: &Source) -> Adoption {
    Adoption::of(&args(line), source, running(&["3.6.14"]), Vec::new())
}

#[test]
fn the_text_is_the_manifest_that_the_guide_shows() {
    let mut printed: Value = serde_saphyr::from_str(&adoption("demo --from old", &chart(|_| {})).text()).unwrap();
    assert_eq!(read(&printed).unwrap().metadata.namespace.as_deref(), Some("shop"));
    printed["metadata"] = json!({"name": "demo"});
    let shown = GUIDE.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(printed, serde_saphyr::from_str::<Value>(shown).unwrap());
}

#[test]
fn the_manifest_keeps_what_clients_would_miss() {
    let tls = "demo --from old --tls-secret c --server-secret s --peer-secret p";
    let old_names = json!(["old", "old.shop", "old.shop.svc", "old.shop.svc.cluster.local"]);
    #[rustfmt::skip]
    let cases = [
        ("demo --from old", "--quota-backend-bytes=8589934592",    "/options/quotaBackendBytes",       json!("8Gi")),
        ("demo --from old", "--quota-backend-bytes=8589934592",    "/storage/size",                    json!("32Gi")),
        ("demo --from old", "--quota-backend-bytes=1048576",       "/storage/size",                    json!("8Gi")),
        ("demo --from old", "--quota-backend-bytes=0",             "/options/quotaBackendBytes",       json!("2Gi")),
        ("demo --from old", "--auto-compaction-retention=5m",      "/options/autoCompactionRetention", json!("5m")),
        ("demo --from old", "--auto-compaction-mode=revision",     "/options/autoCompactionMode",      json!("revision")),
        ("demo --from old", "--max-txn-ops=256 --name=old",        "/options/extraArgs",               json!(["--max-txn-ops=256"])),
        ("demo --from old --replicas 1 --class a", "",             "/replicas",                        json!(1)),
        ("demo --from old --replicas 1 --class a", "",             "/className",                       json!("a")),
        ("demo --from old --password-secret mine", "",             "/bootstrap/join/passwordSecret",   json!({"name": "mine", "key": "password"})),
        ("demo --from old --endpoints http://a:1", "",             "/bootstrap/join/endpoints",        json!(["http://a:1"])),
        (tls, "",                                                  "/bootstrap/join/endpoints/0",      json!("https://old.shop.svc.cluster.local:2379")),
        (tls, "",                                                  "/tls/client/extraSANs",            old_names),
        (tls, "--cert-file=a --trusted-ca-file=b",                 "/tls/client/clientSecretName",     json!("c")),
        (tls, "--cert-file=a",                                     "/tls/client/requireCertificate",   json!(false)),
        (tls, "",                                                  "/tls/peer",                        json!({"mode": "Provided", "secretName": "p"})),
    ];
    for (line, flags, path, expected) in cases {
        let manifest = adoption(line, &with_flags(flags)).manifest.unwrap();
        read(&manifest).unwrap();
        assert_eq!(manifest["spec"].pointer(path), Some(&expected), "{line} with {flags}");
    }
}

#[test]
fn the_version_is_the_lowest_that_runs_and_is_supported() {
    let cases = [(["3.6.14", "3.6.2"], "3.6.2"), (["3.5.9", "3.5.9"], "3.5.16"), (["3.7.1", "3.6.14"], "3.6.14")];
    for (versions, expected) in cases {
        let manifest = manifest::build(&args("demo --from old"), &chart(|_| {}), &running(&versions));
        assert_eq!(manifest["spec"]["version"], expected);
    }
}

#[test]
fn an_obstacle_leaves_no_manifest() {
    #[rustfmt::skip]
    let cases = [
        ("old --from old",                                             Reason::NameTaken,          "Service old, Pod old-0"),
        ("kept --from old",                                            Reason::NameTaken,          "PVC kept-0"),
        ("demo --from old --password-secret demo-login",               Reason::NameTaken,          "Secret demo-login"),
        ("demo --from old --tls-secret c",                             Reason::CertificateInvalid, "old.shop.svc.cluster.local"),
    ];
    for (line, reason, words) in cases {
        let adoption = adoption(line, &chart(|_| {}));
        let text = plain(&adoption.text());
        assert!(text.contains(&format!("obstacle {reason}: ")) && text.contains(words), "{text}");
        assert_eq!((adoption.obstacles.len(), adoption.manifest), (1, None));
    }
    let https = with_flags("--listen-client-urls=https://0.0.0.0:2379");
    assert!(advice::missing_credentials(&args("demo --from old"), &https).unwrap().message.contains("--tls-secret"));
    assert!(advice::missing_credentials(&args("demo --from old --tls-secret c"), &https).is_none());
}

#[test]
fn what_could_undo_the_move_is_warned_of_with_a_part_of_the_guide() {
    let managed = |by: &str| chart(|pod| pod["metadata"]["labels"][names::MANAGED_BY_LABEL] = json!(by));
    let hooked = chart(|pod| pod["spec"]["containers"][0]["lifecycle"] = json!({"preStop": {}}));
    let signing =
        chart(|pod| pod["spec"]["containers"][0]["env"] = json!([{"name": "ETCD_AUTH_TOKEN", "value": "jwt,ttl=1m"}]));
    let mut strayed = chart(|_| {});
    strayed.service = from_value(json!({"spec": {"ports": [{"port": 2379, "targetPort": "etcd-client"}]}})).unwrap();
    let cases = [
        ("demo --tls-secret c", signing, "A source with TLS"),
        ("demo", strayed, "Switch the clients"),
        ("release", chart(|_| {}), "Names that collide"),
        ("demo", managed("Helm"), "The Bitnami chart"),
        ("demo", hooked, "The Bitnami chart"),
        ("demo", managed("etcd-druid"), "Another operator"),
    ];
    for (cluster, source, heading) in cases {
        let warnings = advice::warnings(&args(&format!("{cluster} --from old")), &source, &[]);
        let anchor = heading.to_lowercase().replace(' ', "-");
        assert!(warnings[0].ends_with(&format!("#{anchor})")), "{warnings:?}");
        assert!(GUIDE.contains(&format!("## {heading}\n")), "{heading}");
    }
    assert_eq!(advice::warnings(&args("demo --from old"), &with_flags("--auto-compaction-retention=1"), &[]), [""; 0]);
}

#[test]
fn a_service_that_the_peers_use_too_is_not_to_be_switched() {
    let source = with_flags("--auto-compaction-retention=1");
    #[rustfmt::skip]
    let cases = [
        ("http://old-0.old:2380",                         true),
        ("https://old-0.old.shop.svc.cluster.local:2380", true),
        ("http://old:2380",                               true),
        ("http://old.shop:2380",                          true),
        ("http://old-0.old-headless:2380",                false),
        ("http://old-0.old.bank.svc:2380",                false),
        ("http://192.0.2.1:2380",                         false),
        ("old",                                           false),
    ];
    for (url, is_shared) in cases {
        let mut members = running(&["3.6.14", "3.6.14"]);
        members[1].peer_urls.push(url.into());
        let adoption =
            Adoption { created: true, ..Adoption::of(&args("demo --from old"), &source, members, Vec::new()) };
        let anchor = if is_shared { "#one-service-for-peers-and-clients" } else { "#switch-the-clients" };
        assert!(adoption.text().trim_end().ends_with(anchor), "{url}");
        assert_eq!(adoption.warnings.len(), usize::from(is_shared), "{url}");
        assert!(adoption.warnings.iter().all(|it| it.contains(url) && it.contains(anchor)), "{url}");
    }
    assert!(GUIDE.contains("## One Service for peers and clients\n"));
}

#[test]
fn a_quota_or_a_compaction_that_cannot_be_read_is_warned_of() {
    let referred = |name: &str| json!([{"name": name, "valueFrom": {"configMapKeyRef": {"name": "old", "key": "k"}}}]);
    #[rustfmt::skip]
    let cases = [
        ("envFrom", json!([{"configMapRef": {"name": "old"}}]), "envFrom was not read"),
        ("env",     referred("ETCD_QUOTA_BACKEND_BYTES"),       "--quota-backend-bytes was not read"),
        ("env",     referred("ETCD_AUTO_COMPACTION_RETENTION"), "--auto-compaction-retention was not read"),
        ("args",    json!(["--auto-compaction-mode=$(MODE)"]),  "--auto-compaction-mode was not read"),
        ("args",    json!(["--config-file=/etcd.yaml"]),        "configuration file was not read"),
        ("env",     referred("ETCD_CONFIG_FILE"),               "configuration file was not read"),
        ("env",     referred("ETCD_NAME"),                      "does not compact"),
        ("args",    json!(["--auto-compaction-retention="]),    "does not compact"),
        ("envFrom", json!([]),                                  "does not compact"),
    ];
    for (field, value, words) in cases {
        let source = chart(|pod| pod["spec"]["containers"][0][field] = value.clone());
        let warnings = adoption("demo --from old", &source).warnings;
        assert!(warnings.len() == 1 && warnings[0].contains(words), "{value}: {warnings:?}");
    }
}

#[test]
fn a_field_in_the_operators_words_comes_with_the_flag_that_sets_it() {
    let told = |line, message| advice::with_flags(&args(line), message);
    assert_eq!(told("demo --from old", "set spec.tls.peer.mode"), "set spec.tls.peer.mode (here: --peer-secret)");
    assert_eq!(told("demo --from old", "spec.version is 3.5.16"), "spec.version is 3.5.16");
    assert!(told("demo --from old --etcd-version 3.5.16", "spec.version is 3.5.16").ends_with("--etcd-version)"));
}

/// Scripts rely on these names and types. Add to them, and change none.
#[test]
fn the_document_is_a_contract() {
    let (args, source) = (args("demo --from old --dry-run"), with_flags("--auto-compaction-retention=1"));
    let adoption = Adoption::of(&args, &source, running(&["3.6.14"]), vec![Hold::new(Reason::LoginRefused, "why")]);
    let expected = json!({
        "apiVersion": "kubectl.etcd-operator.rs/v1", "kind": "Adoption", "namespace": "shop", "cluster": "demo",
        "dryRun": true, "created": false, "clusterID": null, "warnings": [], "manifest": null,
        "obstacles": [{"reason": "LoginRefused", "message": "why", "runbook": "docs/operations.md#loginrefused"}],
        "members": [{
            "name": "old-0", "memberID": "f0", "healthy": true, "version": "3.6.14", "dbSizeBytes": 1_048_576,
            "peerURLs": ["http://old-0.old-headless.shop.svc.cluster.local:2380"], "clientURLs": [],
        }],
    });
    assert_eq!(serde_json::from_str::<Value>(&adoption.render(Some(Format::Json)).unwrap()).unwrap(), expected);
}
