//! The names of the objects, labels and ports that the operator makes. Users and tools rely on them.

pub const MANAGER: &str = "etcd-operator";
pub const FINALIZER: &str = "etcd-operator.rs/cleanup";

pub const CLUSTER_LABEL: &str = "etcd-operator.rs/cluster";
pub const MEMBER_LABEL: &str = "etcd-operator.rs/member";
/// On an EtcdUser's Secret. The value is the EtcdUser's name.
pub const USER_LABEL: &str = "etcd-operator.rs/user";
/// On the Pod of a Job that works on a cluster, which the NetworkPolicy admits. The value is the cluster's name.
pub const JOB_LABEL: &str = "etcd-operator.rs/job-for";
/// On the Job that takes an EtcdSnapshot, and on its Pod. The value is the EtcdSnapshot's UID.
pub const SNAPSHOT_LABEL: &str = "etcd-operator.rs/snapshot-uid";
/// On an EtcdSnapshot that a schedule made: the schedule's name, and its UID.
pub const SCHEDULE_LABEL: &str = "etcd-operator.rs/schedule";
pub const SCHEDULE_UID_LABEL: &str = "etcd-operator.rs/schedule-uid";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
/// On the PVC of a replaced member that is kept for inspection. The value is the cause.
pub const KEPT_LABEL: &str = "etcd-operator.rs/kept";

/// On a Node: Kubernetes' own label for its zone.
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// On a Pod: the member has had another before it.
pub const RETURNED_ANNOTATION: &str = "etcd-operator.rs/returned";
/// On a Pod: the join ticket, as etcd's `--initial-cluster` and `--initial-cluster-state`.
pub const TICKET_LIST_ANNOTATION: &str = "etcd-operator.rs/ticket-list";
pub const TICKET_STATE_ANNOTATION: &str = "etcd-operator.rs/ticket-state";
/// On a PVC: the ID of the cluster whose data it holds, in hex.
pub const CLUSTER_ID_ANNOTATION: &str = "etcd-operator.rs/cluster-id";
/// On an EtcdRecovery that has finished: its last phase.
pub const OUTCOME_ANNOTATION: &str = "etcd-operator.rs/outcome";
/// On an EtcdSnapshot that an upgrade waits for: the EtcdCluster's UID and generation.
pub const BEFORE_UPGRADE_ANNOTATION: &str = "etcd-operator.rs/before-upgrade";
/// On a Node: an RFC 3339 time before which the node's members are not replaced for being lost.
pub const HOLD_UNTIL_ANNOTATION: &str = "etcd-operator.rs/hold-until";
/// On a Pod: the `restartRequestedAt` that it was made with.
pub const RESTARTED_FOR_ANNOTATION: &str = "etcd-operator.rs/restarted-for";
/// On a PVC whose expansion the API server has refused for good.
pub const NOT_EXPANDABLE_ANNOTATION: &str = "etcd-operator.rs/not-expandable";
/// The ConfigMap, beside the operator's Lease, that stops it or caps its rolls.
pub const BRAKES: &str = "etcd-operator-brakes";

/// The Pod readiness gate that keeps a member out of the client Service.
pub const READINESS_GATE: &str = "etcd-operator.rs/serving";
/// The key of the record in its ConfigMap.
pub const RECORD_KEY: &str = "record.json";

/// The key of root's password in the Secret [`login_secret`].
pub const PASSWORD_KEY: &str = "password";

pub const CONTAINER: &str = "etcd";
pub const DATA_MOUNT: &str = "/var/lib/etcd";
pub const DATA_DIR: &str = "/var/lib/etcd/data";
pub const DEFAULT_REPOSITORY: &str = "gcr.io/etcd-development/etcd";

pub const CLIENT_PORT: u16 = 2379;
pub const PEER_PORT: u16 = 2380;
pub const METRICS_PORT: u16 = 2381;

/// A member's name must fit a DNS label of 63 characters, with a dash and a serial of up to ten digits.
pub const MAX_CLUSTER_NAME: usize = 52;

/// An EtcdUser's name must fit a common name of 64 characters, with a suffix of 13.
pub const MAX_USER_NAME: usize = 51;

/// etcd's administrator: the name of the user, and of its role.
pub const ROOT: &str = "root";

/// The name of a member, and of its Pod and PVC.
pub fn member(cluster: &str, serial: u32) -> String {
    format!("{cluster}-{serial}")
}

/// The serial in a name that [`member`] made.
pub fn serial(cluster: &str, member: &str) -> Option<u32> {
    let digits = member.strip_prefix(cluster)?.strip_prefix('-')?;
    digits.parse().ok().filter(|serial: &u32| serial.to_string() == digits)
}

/// The Lease of the operators of a class.
pub fn lease(class: Option<&str>) -> String {
    class.map_or_else(|| MANAGER.into(), |class| format!("{MANAGER}-{class}"))
}

/// The ConfigMap with the brakes of the operators of a class.
pub fn brakes(class: Option<&str>) -> String {
    class.map_or_else(|| BRAKES.into(), |class| format!("{BRAKES}-{class}"))
}

pub fn peer_service(cluster: &str) -> String {
    format!("{cluster}-peers")
}

/// The ConfigMap that holds the cluster's record.
pub fn record(cluster: &str) -> String {
    format!("{cluster}-state")
}

/// The Secret that clients mount.
pub fn client_secret(cluster: &str) -> String {
    format!("{cluster}-client")
}

/// The key that signs login tokens.
pub fn signing_key_secret(cluster: &str) -> String {
    format!("{cluster}-jwt")
}

/// The operator's copy of root's password, for data that came with authentication on.
pub fn login_secret(cluster: &str) -> String {
    format!("{cluster}-login")
}

/// An EtcdUser's credentials. No cluster's Secret has a name that ends in this way.
pub fn user_secret(user: &str) -> String {
    format!("{user}-etcd-user")
}

pub fn server_secret(cluster: &str) -> String {
    format!("{cluster}-server")
}

pub fn peer_secret(cluster: &str) -> String {
    format!("{cluster}-peer")
}

/// The CA of the client port.
pub fn ca_secret(cluster: &str) -> String {
    format!("{cluster}-ca")
}

/// The CA of the peer port. Its name ends in a way that no other Secret's does, so two clusters never share one.
pub fn peer_ca_secret(cluster: &str) -> String {
    format!("{cluster}-peerca")
}

/// The cert-manager Certificate behind one of the three Secrets above, and the Secret that cert-manager writes for it.
pub fn issued(secret: &str) -> String {
    format!("{secret}-issued")
}

/// The name that a peer's certificate must be good for where its CA also issues for others. The members' wildcard is.
pub fn peer_name(cluster: &str, namespace: &str) -> String {
    member_host(cluster, namespace, "peer")
}

/// The name that a client's certificate must carry where its CA also issues for others. Nothing resolves it.
pub fn client_name(cluster: &str, namespace: &str) -> String {
    format!("client.{}", service_host(cluster, namespace))
}

/// The client Service's DNS name. It leaves the cluster domain to the resolver's search path.
pub fn service_host(cluster: &str, namespace: &str) -> String {
    format!("{cluster}.{namespace}.svc")
}

/// A member's DNS name. It leaves the cluster domain to the resolver's search path.
pub fn member_host(cluster: &str, namespace: &str, member: &str) -> String {
    format!("{member}.{}.{namespace}.svc", peer_service(cluster))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_serial_is_read_only_from_a_name_we_could_have_made() {
        let cases =
            [("demo-0", Some(0)), ("demo-12", Some(12)), ("demo-01", None), ("demo-+1", None), ("demo-a-1", None)];
        for (name, expected) in cases {
            assert_eq!(serial("demo", name), expected, "{name}");
        }
    }

    #[test]
    fn every_member_name_fits_a_dns_label_and_gives_its_serial_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let cluster = "a".repeat(MAX_CLUSTER_NAME);
        for number in (0..1000).map(|_| rng.u32(..)).chain([u32::MAX]) {
            let name = member(&cluster, number);
            assert!(name.len() <= 63);
            assert_eq!(serial(&cluster, &name), Some(number));
        }
    }
}
