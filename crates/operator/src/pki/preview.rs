//! What the operator would say to the `Provided` certificates of a cluster that has yet to be created.

use std::collections::BTreeMap;

use api::{EtcdCluster, Reason, TlsMode};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use plan::{
    Hold,
    tls::{Identity, Leaf, Port, Role, vet},
};

use super::{read, shelf::pair_in};
use crate::secret;

/// At most one for each port. `secrets` are those that the spec names, as far as they exist, each with its `ca.crt`.
pub fn certificate_flaws(cluster: &EtcdCluster, domain: Option<&str>, secrets: &[Secret]) -> Vec<Hold> {
    let provided = Port::ALL.into_iter().filter(|port| port.spec(&cluster.spec.tls).mode == TlsMode::Provided);
    let flaws = provided.filter_map(|port| check(cluster, domain, secrets, port).err());
    flaws.map(|flaw| Hold::new(Reason::CertificateInvalid, flaw)).collect()
}

fn check(cluster: &EtcdCluster, domain: Option<&str>, secrets: &[Secret], port: Port) -> Result<(), String> {
    let tls = &cluster.spec.tls;
    let name_of = |role| match role {
        Role::Client => tls.client.client_secret_name.as_deref(),
        _ => port.spec(tls).secret_name.as_deref(),
    };
    let about = |role, flaw: String| format!("Secret {}: {flaw}", name_of(role).unwrap_or_default());
    let (mut known, mut pairs) = (Vec::new(), Vec::new());
    for (role, name) in port.roles().iter().filter_map(|role| Some((*role, name_of(*role)?))) {
        let found = secrets.iter().find(|it| it.name_any() == name);
        let found = found.ok_or_else(|| format!("Secret {name} is not found; create it"))?;
        let both = secret::text(found, "ca.crt").zip(pair_in(found, "tls"));
        let (ca, pair) =
            both.ok_or_else(|| format!("Secret {name} needs ca.crt, tls.crt and tls.key; add what it lacks"))?;
        known.extend(read::authorities(ca).map_err(|flaw| about(role, flaw))?);
        pairs.push((role, pair));
    }
    let mut leaves = BTreeMap::new();
    for (role, pair) in pairs {
        leaves.insert(role, read::leaf(&pair, &known).map_err(|flaw| about(role, flaw))?);
    }
    let identity = Identity {
        cluster: cluster.name_any(),
        namespace: cluster.namespace().unwrap_or_default(),
        domain: domain.or_else(|| domain_in(leaves.get(&Role::Peer)?)).unwrap_or("cluster.local").into(),
        extra_names: tls.client.extra_sans.clone(),
    };
    let trust = known.into_iter().map(|it| it.ca).collect();
    let offer = vet::offer(tls, &identity, port, (trust, leaves), Timestamp::now());
    offer.map(drop).map_err(|(role, flaw)| about(role, flaw))
}

/// Where nothing else tells the cluster's DNS domain, the certificate is taken at its word.
fn domain_in(leaf: &Leaf) -> Option<&str> {
    leaf.names.iter().find_map(|name| Some(name.split_once(".svc.")?.1))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use k8s_openapi::ByteString;
    use plan::tls::Life;
    use serde_json::{from_value, json};

    use super::*;
    use crate::pki::certificates::{issue, new_authority};

    #[test]
    fn a_flaw_names_its_secret_before_the_cluster_exists() {
        let life = Life::starting(Timestamp::now(), Duration::from_secs(3600));
        let ca = new_authority("theirs", life, None).unwrap().0;
        let (cluster, namespace, domain) = ("demo".into(), "shop".into(), "lab.internal".into());
        let identity = Identity { cluster, namespace, domain, extra_names: vec!["old".into()] };
        let secrets = Role::ALL.map(|role| {
            let pair = issue(&ca, &identity.subject(role), life).unwrap();
            let [ca, crt, key] = [ca.certificate.clone(), pair.certificate, pair.key].map(|it| ByteString(it.into()));
            let data = json!({"ca.crt": ca, "tls.crt": crt, "tls.key": key});
            from_value::<Secret>(json!({"metadata": {"name": role.to_string()}, "data": data})).unwrap()
        });
        #[rustfmt::skip]
        let cases = [
            ("peer",  "old",   Some("lab.internal"), ""),
            ("peer",  "old",   None,                 ""),
            ("peer",  "old",   Some("other"),        "Secret peer: its certificate lacks the SAN *.demo-peers.shop.svc.other"),
            ("peer",  "older", None,                 "Secret server: its certificate lacks the SAN older"),
            ("typo",  "old",   None,                 "Secret typo is not found"),
        ];
        for (peer, old_name, domain, expected) in cases {
            let client = json!({"mode": "Provided", "secretName": "server", "clientSecretName": "client", "extraSANs": [old_name]});
            let spec = json!({"tls": {"peer": {"mode": "Provided", "secretName": peer}, "client": client}});
            let mut cluster = EtcdCluster::new("demo", from_value(spec).unwrap());
            cluster.metadata.namespace = Some("shop".into());
            let said: String = certificate_flaws(&cluster, domain, &secrets).into_iter().map(|it| it.message).collect();
            assert_eq!(said.split(';').next(), Some(expected));
        }
    }
}
