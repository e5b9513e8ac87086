//! The TLS of a member's Pod.
//!
//! Its CAs are in its own annotations, which etcd reads as files through the downward API. So whenever its container
//! starts, it loads exactly what the Pod says, however far the kubelet lags behind a Secret.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use api::names::{self, CLIENT_PORT, PEER_PORT};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use plan::tls::{Ca, Port, Role, Setup, delivery::Receipt};
use serde_json::{Value, json};

use crate::pki;

const SETUP: &str = "etcd-operator.rs/tls";
const RECEIPT: &str = "etcd-operator.rs/certificates";
const TLS_DIR: &str = "/etc/etcd/tls";
const TRUST_DIR: &str = "/etc/etcd/trust";

fn trust_annotation(port: Port) -> String {
    format!("etcd-operator.rs/{port}-trust")
}

pub fn annotations(setup: &Setup) -> BTreeMap<String, String> {
    let (mut rest, mut annotations) = (setup.clone(), BTreeMap::new());
    for port in Port::ALL {
        if let Some(door) = rest.door_mut(port) {
            annotations.insert(trust_annotation(port), pki::bundle(&std::mem::take(&mut door.trust)));
        }
    }
    annotations.insert(SETUP.into(), json!(rest).to_string());
    annotations
}

/// A Pod whose annotations cannot be read counts as outdated.
pub fn of_pod(pod: &Pod) -> Option<Setup> {
    let mut setup: Setup = serde_json::from_str(pod.annotations().get(SETUP)?).ok()?;
    for port in Port::ALL {
        if let Some(door) = setup.door_mut(port) {
            let bundle = pod.annotations().get(&trust_annotation(port))?;
            door.trust = bundle.split_inclusive("-----END CERTIFICATE-----\n").map(|pem| Ca(pem.into())).collect();
        }
    }
    Some(setup)
}

/// By its arguments, so that a Pod whose annotations were edited can still be asked, and so replaced.
pub fn serves_https(pod: &Pod) -> bool {
    let etcd = pod.spec.iter().flat_map(|spec| &spec.containers).filter(|it| it.name == names::CONTAINER);
    etcd.flat_map(|it| it.args.iter().flatten()).any(|arg| arg.starts_with("--cert-file="))
}

/// To compare two setups by. It is never stored.
pub fn digest(setup: &Setup) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(setup)
}

pub fn receipt(pod: &Pod) -> Receipt {
    pod.annotations().get(RECEIPT).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn receipt_annotation(receipt: &Receipt) -> BTreeMap<String, String> {
    [(RECEIPT.into(), json!(receipt).to_string())].into()
}

pub fn scheme(is_https: bool) -> &'static str {
    if is_https { "https" } else { "http" }
}

/// The URLs, which carry the schemes, and the TLS flags.
pub(super) fn arguments(setup: &Setup, cluster: &str, namespace: &str, name: &str, minor: u32) -> Vec<String> {
    let host = names::member_host(cluster, namespace, name);
    let (peer, client) = (scheme(setup.peer_https), scheme(setup.client_https));
    // Given both, etcd tells the two apart by a connection's first bytes.
    let plain = if setup.allow_plaintext { format!("http://0.0.0.0:{CLIENT_PORT},") } else { String::new() };
    let mut args = vec![
        format!("--initial-advertise-peer-urls={peer}://{host}:{PEER_PORT}"),
        format!("--advertise-client-urls={client}://{host}:{CLIENT_PORT}"),
        // Go listens on both IPv4 and IPv6 for this address.
        format!("--listen-peer-urls={peer}://0.0.0.0:{PEER_PORT}"),
        format!("--listen-client-urls={plain}{client}://0.0.0.0:{CLIENT_PORT}"),
    ];
    if let Some(door) = &setup.peer {
        args.extend([
            format!("--peer-cert-file={TLS_DIR}/peer/tls.crt"),
            format!("--peer-key-file={TLS_DIR}/peer/tls.key"),
            format!("--peer-trusted-ca-file={TRUST_DIR}/peer.crt"),
            "--peer-client-cert-auth".into(),
        ]);
        args.push(if door.shared {
            let guests: String = setup.guests.iter().map(|host| format!(",{host}")).collect();
            format!("--peer-cert-allowed-hostname={}{guests}", names::peer_name(cluster, namespace))
        } else {
            // The cluster's own CA proves membership. The check of a caller's address would wait on cached DNS answers.
            format!("--{}peer-skip-client-san-verification", if minor == 5 { "experimental-" } else { "" })
        });
    }
    if setup.client_https {
        args.extend([format!("--cert-file={TLS_DIR}/server/tls.crt"), format!("--key-file={TLS_DIR}/server/tls.key")]);
    }
    // Naming a CA is enough to make etcd demand a certificate.
    if let Some(door) = &setup.client {
        args.extend([format!("--trusted-ca-file={TRUST_DIR}/client.crt"), "--client-cert-auth".into()]);
        let name = names::client_name(cluster, namespace);
        args.extend(door.shared.then(|| format!("--client-cert-allowed-hostname={name}")));
    }
    args
}

/// etcdctl's default endpoint is this member. Setting ETCDCTL_ENDPOINTS would forbid --endpoints.
pub(super) fn environment(setup: &Setup) -> Vec<Value> {
    let shows_certificate = setup.client.is_some();
    let files = [
        ("ETCDCTL_CACERT", "ca.crt", setup.client_https),
        ("ETCDCTL_CERT", "tls.crt", shows_certificate),
        ("ETCDCTL_KEY", "tls.key", shows_certificate),
    ];
    let used = files.into_iter().filter(|(.., is_used)| *is_used);
    used.map(|(name, file, _)| json!({"name": name, "value": format!("{TLS_DIR}/client/{file}")})).collect()
}

/// Each volume, with its mount.
pub(super) fn volumes(setup: &Setup, cluster: &str) -> Vec<(Value, Value)> {
    let mount = |name: &str, path: &str| json!({"name": name, "mountPath": path, "readOnly": true});
    let secrets = Role::ALL.into_iter().filter(|role| setup.uses(role.port())).map(|role| {
        let name = format!("{role}-tls");
        (
            json!({"name": name, "secret": {"secretName": role.secret(cluster)}}),
            mount(&name, &format!("{TLS_DIR}/{role}")),
        )
    });
    let files = Port::ALL.into_iter().filter(|port| setup.door(*port).is_some()).map(|port| {
        let field = format!("metadata.annotations['{}']", trust_annotation(port));
        json!({"path": format!("{port}.crt"), "fieldRef": {"fieldPath": field}})
    });
    let trust = Some(Vec::from_iter(files)).filter(|files| !files.is_empty());
    let trust = trust
        .map(|files| (json!({"name": "tls-trust", "downwardAPI": {"items": files}}), mount("tls-trust", TRUST_DIR)));
    secrets.chain(trust).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use plan::tls::{Door, Trust};

    use super::*;

    fn trust() -> Trust {
        ["YQ==", "Yg=="].map(|it| Ca(format!("-----BEGIN CERTIFICATE-----\n{it}\n-----END CERTIFICATE-----\n"))).into()
    }

    pub fn every_setup() -> impl Iterator<Item = Setup> {
        (0..128).map(|bits: u8| {
            let bit = |index: u8| bits >> index & 1 == 1;
            let door = |index| bit(index).then(|| Door { trust: trust(), shared: bit(index + 1) });
            Setup {
                peer: door(0),
                guests: (bit(0) && bit(1) && bit(6)).then(|| "old-0.old-peers".to_owned()).into_iter().collect(),
                peer_https: bit(0) && bit(2),
                client_https: bit(3),
                client: door(4).filter(|_| bit(3)),
                allow_plaintext: bit(3) && bit(6),
            }
        })
    }

    #[test]
    fn a_pod_says_the_same_by_its_annotations_and_by_its_arguments() {
        for setup in every_setup() {
            let etcd = json!({"name": names::CONTAINER, "args": arguments(&setup, "demo", "shop", "demo-0", 6)});
            let pod = json!({"metadata": {"annotations": annotations(&setup)}, "spec": {"containers": [etcd]}});
            let pod: Pod = serde_json::from_value(pod).unwrap();
            assert_eq!(of_pod(&pod).as_ref(), Some(&setup));
            assert_eq!(serves_https(&pod), setup.client_https);
        }
    }

    #[test]
    fn the_address_check_is_off_only_with_a_ca_of_the_clusters_own() {
        for setup in every_setup() {
            let args = arguments(&setup, "demo", "shop", "demo-0", 6).join(" ");
            assert_eq!(args.contains("skip-client-san"), setup.peer.is_some_and(|door| !door.shared));
        }
    }
}
