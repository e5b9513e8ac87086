//! What holds for every cluster that this operator runs.

use std::net::SocketAddr;

#[derive(clap::Args, Clone, Debug)]
pub struct Settings {
    /// The repository of the etcd image, for clusters that name none.
    #[arg(long, env = "ETCD_OPERATOR_IMAGE_REPOSITORY", default_value = api::names::DEFAULT_REPOSITORY, value_parser = repository)]
    pub image_repository: String,
    /// A pull Secret in each cluster's own namespace, for clusters that name none. May be repeated.
    #[arg(
        long = "image-pull-secret",
        env = "ETCD_OPERATOR_IMAGE_PULL_SECRETS",
        value_name = "NAME",
        value_delimiter = ','
    )]
    pub image_pull_secrets: Vec<String>,
    /// The operator's image, for the Pods that write and read snapshots. Unless set, that of its own Pod.
    #[arg(long, env = "ETCD_OPERATOR_IMAGE")]
    pub image: Option<String>,
    /// The cluster's DNS domain, for the full names in certificates. Unless set, it is read from /etc/resolv.conf.
    #[arg(long, env = "ETCD_OPERATOR_CLUSTER_DOMAIN")]
    pub cluster_domain: Option<String>,
    /// Where /healthz, /readyz and /metrics are served. Unless set, port 8081 of every address.
    #[arg(long, env = "ETCD_OPERATOR_HEALTH_ADDRESS")]
    pub health_address: Option<SocketAddr>,
    /// The namespace of the Lease that elects the one active operator, and of the ConfigMap with its brakes. Unless set, the operator's own.
    #[arg(long, env = "ETCD_OPERATOR_LEASE_NAMESPACE")]
    pub lease_namespace: Option<String>,
    /// How log lines are written. RUST_LOG sets their level.
    #[arg(long, env = "ETCD_OPERATOR_LOG_FORMAT", value_name = "FORMAT", value_enum, default_value = "text")]
    pub log_format: crate::logs::Format,
}

fn repository(text: &str) -> Result<String, String> {
    let name = text.rsplit('/').next().unwrap_or_default();
    if name.is_empty() || name.contains([':', '@']) {
        return Err("give a repository with no tag or digest, such as registry.example.com/etcd".into());
    }
    Ok(text.into())
}

impl Settings {
    /// A wrong guess costs only the clients that use the full names, and peers whose addresses are checked in reverse.
    pub fn cluster_domain(&self) -> String {
        let detected = || domain_in(&std::fs::read_to_string("/etc/resolv.conf").ok()?);
        let given = self.cluster_domain.as_ref().map(|domain| domain.trim_matches('.').to_owned());
        given.or_else(detected).unwrap_or_else(|| "cluster.local".into())
    }
}

/// The kubelet writes `search <namespace>.svc.<domain> svc.<domain> <domain>`.
fn domain_in(resolv_conf: &str) -> Option<String> {
    let search =
        resolv_conf.lines().map(str::split_whitespace).find_map(|mut it| (it.next()? == "search").then_some(it))?;
    let suffixes: Vec<_> = search.map(|suffix| suffix.trim_end_matches('.')).collect();
    suffixes.windows(2).rev().find(|pair| pair[0].strip_prefix("svc.") == Some(pair[1])).map(|pair| pair[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_domain_is_found_whatever_the_namespace_and_the_hosts_own_suffixes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let namespace = rng.choice(["svc", "default", "a"]).unwrap();
            let domain = rng.choice(["cluster.local", "k8s.example.com", "internal"]).unwrap();
            let host = rng.choice(["", "ec2.internal", "svc.corp.example"]).unwrap();
            let text = format!("nameserver ::1\nsearch {namespace}.svc.{domain} svc.{domain} {domain} {host}\n");
            assert_eq!(domain_in(&text).as_deref(), Some(domain), "{text}");
        }
        assert_eq!(domain_in("search example.com\n"), None);
        assert_eq!(domain_in(""), None);
    }

    #[test]
    fn a_mirror_with_a_tag_is_refused() {
        assert!(repository("registry.example.com:5000/etcd").is_ok());
        assert!(repository("registry.example.com/etcd:v3.6.14").unwrap_err().contains("no tag"));
    }
}
