//! The EtcdCluster that the source's clients cannot tell from the source.

use api::{EtcdCluster, Quantity, Version, names};
use kube::Resource;
use serde_json::{Value, json};

use super::{
    Args, Member,
    source::{Source, domain_of},
};

/// etcd's own, where no flag sets one.
const DEFAULT_QUOTA: u64 = 2 << 30;
const OLDEST: (u32, u32) = (5, 16);
/// Flags that clients would miss, or on which the members of one cluster should agree.
const CARRIED_OVER: [&str; 7] = [
    "election-timeout",
    "heartbeat-interval",
    "max-request-bytes",
    "max-txn-ops",
    "max-concurrent-streams",
    "grpc-keepalive-min-time",
    "bcrypt-cost",
];

/// With no `members`, it is good for asking the source who they are.
pub fn build(args: &Args, source: &Source, members: &[Member]) -> Value {
    let mut spec = json!({
        "replicas": args.replicas.map_or(members.len().clamp(3, 9), usize::from),
        "version": args.etcd_version.clone().unwrap_or_else(|| version(members)),
        "bootstrap": {"join": join(args, source)},
        "tls": {"peer": peer_tls(args, members), "client": client_tls(args, source, members)},
        "className": args.class,
    });
    let quota = quota(source, members);
    let claim = source.claim().and_then(|claim| claim.spec.as_ref());
    let claimed =
        claim.and_then(|it| it.resources.as_ref()?.requests.as_ref()?.get("storage")?.0.parse::<Quantity>().ok());
    // The rest is for the log, a copy while defragmenting, and a snapshot on its way in.
    let size = claimed.map_or(0, |it| it.bytes()).max(quota.saturating_mul(4));
    spec["storage"] = json!({"size": Quantity::from_bytes(size), "storageClassName": claim.and_then(|it| it.storage_class_name.as_ref())});
    spec["options"] = options(source, quota);
    if let Some(resources) = source.settings().and_then(|it| it.container().resources.as_ref()) {
        spec["resources"] = json!({"requests": resources.requests, "limits": resources.limits});
    }
    without_blanks(json!({
        "apiVersion": EtcdCluster::api_version(&()),
        "kind": EtcdCluster::kind(&()),
        "metadata": {"name": args.cluster, "namespace": source.namespace},
        "spec": spec,
    }))
}

pub fn is_https(args: &Args, source: &Source) -> bool {
    match args.endpoints.first() {
        Some(url) => url.starts_with("https:"),
        None => args.tls_secret.is_some() || source.serves_https(),
    }
}

fn join(args: &Args, source: &Source) -> Value {
    let endpoints = match &args.endpoints[..] {
        [] => Vec::from_iter(source.endpoint(is_https(args, source))),
        given => given.to_vec(),
    };
    let given = args.password_secret.clone().map(|name| (name, names::PASSWORD_KEY.to_owned()));
    let password = given.or_else(|| source.settings()?.root_password());
    let password = password.map(|(name, key)| json!({"name": name, "key": args.password_key.as_ref().unwrap_or(&key)}));
    json!({"endpoints": endpoints, "tlsSecretName": args.tls_secret, "passwordSecret": password, "retireSource": false})
}

/// The lowest that the source runs, since a member may not be newer than its cluster's minor version.
fn version(members: &[Member]) -> Version {
    let running = members.iter().filter_map(|member| member.version.as_ref()?.parse::<Version>().ok());
    let lowest = running.map(|it| (it.minor, it.patch)).min().map(|lowest| lowest.max(OLDEST));
    lowest.map_or_else(Version::default, |(minor, patch)| Version { minor, patch, suffix: None })
}

fn peer_tls(args: &Args, members: &[Member]) -> Value {
    let is_plain = members.iter().flat_map(|it| &it.peer_urls).all(|url| url.starts_with("http:"));
    match &args.peer_secret {
        Some(secret) => json!({"mode": "Provided", "secretName": secret}),
        None if is_plain => json!({"mode": "Disabled"}),
        None => json!({"mode": "Managed"}),
    }
}

fn client_tls(args: &Args, source: &Source, members: &[Member]) -> Value {
    let Some(secret) = &args.server_secret else { return json!({"mode": "Disabled"}) };
    let is_mutual = source.asks_for_certificates();
    json!({
        "mode": "Provided",
        "secretName": secret,
        "requireCertificate": is_mutual,
        "clientSecretName": args.tls_secret.as_ref().filter(|_| is_mutual),
        // The certificates that clients have lack the name that is asked of a shared CA's.
        "dedicatedCA": true,
        "extraSANs": old_names(source, members),
    })
}

/// The names that the members' certificate needs for the sake of the source's clients.
pub fn old_names(source: &Source, members: &[Member]) -> Vec<String> {
    source.service_names(domain(members))
}

/// Kubernetes' DNS domain, if a member's URL shows it.
pub fn domain(members: &[Member]) -> Option<&str> {
    members.iter().flat_map(|it| it.peer_urls.iter().chain(&it.client_urls)).find_map(|url| domain_of(url))
}

fn quota(source: &Source, members: &[Member]) -> u64 {
    let flagged = source.settings().and_then(|it| it.literal("quota-backend-bytes")?.parse::<u64>().ok());
    let largest = members.iter().filter_map(|it| it.db_size_bytes).max().unwrap_or(0);
    // A database beyond the default shows a larger quota that we cannot see.
    let guessed = if largest > DEFAULT_QUOTA { largest.next_power_of_two().saturating_mul(2) } else { DEFAULT_QUOTA };
    flagged.filter(|bytes| *bytes > 0).unwrap_or(guessed)
}

fn options(source: &Source, quota: u64) -> Value {
    let flag = |name: &str| source.settings()?.literal(name);
    // etcd's default is not to compact, and a client may count on old revisions.
    let retention = flag("auto-compaction-retention").unwrap_or("0");
    let extra = CARRIED_OVER.into_iter().filter_map(|name| Some(format!("--{name}={}", flag(name)?)));
    json!({
        "quotaBackendBytes": Quantity::from_bytes(quota),
        "autoCompactionMode": flag("auto-compaction-mode"),
        "autoCompactionRetention": retention.parse::<i32>().map_or_else(|_| json!(retention), |number| json!(number)),
        "snapshotCount": flag("snapshot-count").and_then(|it| it.parse::<i64>().ok()).filter(|count| *count > 0),
        "extraArgs": Vec::from_iter(extra),
    })
}

fn without_blanks(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let is_blank = |it: &Value| it.is_null() || *it == json!([]) || *it == json!({});
    Value::Object(
        fields.into_iter().map(|(key, it)| (key, without_blanks(it))).filter(|(_, it)| !is_blank(it)).collect(),
    )
}
