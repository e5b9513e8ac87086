//! The command to run next. Each can be pasted as it is, and none goes around the gate.

use api::{Quantity, Reason};
use serde_json::{Value, json};

use crate::status::{Member, Status};

pub(super) struct Remedies<'a> {
    pub status: &'a Status,
    /// The flags that name the API server.
    pub server: &'a str,
    /// The operator's namespace.
    pub operators: &'a str,
}

impl Remedies<'_> {
    fn kubectl(&self, words: &str) -> String {
        format!("kubectl {words} -n {}{}", self.status.namespace, self.server)
    }

    fn patch(&self, member: Option<&Member>, spec: Value) -> String {
        self.kubectl(&format!("patch {} --type=merge -p '{}'", self.object(member), json!({"spec": spec})))
    }

    fn object(&self, member: Option<&Member>) -> String {
        member.map_or_else(|| format!("etcdcluster {}", self.status.cluster), |it| format!("etcdmember {}", it.name))
    }

    pub fn describe(&self, member: Option<&Member>) -> String {
        self.kubectl(&format!("describe {}", self.object(member)))
    }

    pub fn member(&self, verb: &str, member: &Member) -> String {
        self.kubectl(&format!("etcd member {verb} {} {}", self.status.cluster, member.name))
    }

    pub fn ctl(&self, words: &str) -> String {
        format!("{} -- {words}", self.kubectl(&format!("etcd ctl {}", self.status.cluster)))
    }

    pub fn scale(&self) -> String {
        self.kubectl(&format!("scale {} --replicas=3", self.object(None)))
    }

    pub fn operator(&self) -> Vec<String> {
        let pods = format!("-l app.kubernetes.io/name=etcd-operator -n {}{}", self.operators, self.server);
        vec![format!("kubectl get pods {pods}"), format!("kubectl logs --tail=50 {pods}")]
    }

    /// A defragmentation helps only where much of the file is free.
    pub fn make_room(&self, member: &Member) -> String {
        match member.db_in_use_bytes.zip(member.quota_bytes).filter(|(in_use, quota)| *in_use > quota / 3 * 2) {
            Some((_, quota)) => {
                let doubled = Quantity::from_bytes(quota.saturating_mul(2));
                self.patch(None, json!({"options": {"quotaBackendBytes": doubled}}))
            }
            None => self.member("defrag", member),
        }
    }

    /// For a reason of `member`'s or, without one, of the cluster's.
    pub fn of(&self, reason: Reason, member: Option<&Member>) -> Vec<String> {
        use Reason::*;
        let edit = || self.kubectl(&format!("edit {}", self.object(None)));
        let pod = |verb: &str, member: &Member| self.kubectl(&format!("{verb} {}", member.name));
        match (reason, member) {
            (Paused | MemoryCannotStop, Some(it)) => vec![self.member("resume", it)],
            (Suspended, _) => vec![self.patch(member.filter(|it| it.suspended), json!({"suspend": false}))],
            (Parked, _) => vec![self.scale()],
            (SelfHealDisabled, _) => vec![self.patch(None, json!({"selfHeal": {"enabled": true}}))],
            (HealingStopped, Some(it)) => vec![pod("logs --previous", it), self.member("replace", it)],
            (DataDiverged, Some(it)) => vec![self.member("replace", it)],
            (NotInRoster, Some(_)) => vec![self.kubectl(&format!("delete {}", self.object(member)))],
            (CrashLoop | DataCorrupt | DataLost, Some(it)) => vec![pod("logs --previous", it)],
            (OutOfMemory | BadFlag | VolumeFull | PermissionDenied, Some(it)) => {
                vec![pod("logs --previous", it), edit()]
            }
            (ImageUnavailable | ConfigMissing | Unschedulable, Some(it)) => vec![pod("describe pod", it), edit()],
            (Unresponsive | Isolated | Slow | Loading | JoinStalled | DnsUnavailable, Some(it)) => {
                vec![pod("logs --tail=50", it)]
            }
            (NodeLost | NodeNotReady | PodStuck, Some(Member { node: Some(node), .. })) => {
                vec![format!("kubectl describe node {node}{}", self.server)]
            }
            (InvalidSpec | UnsupportedVersionChange, _) => vec![edit()],
            (DisruptionsStopped | BrakesUnreadable, _) => {
                let brakes = api::names::brakes(self.status.class_name.as_deref());
                vec![format!("kubectl edit configmap {brakes} -n {}{}", self.operators, self.server)]
            }
            (MoveRefused, Some(_)) => vec![self.patch(member, json!({"moveToNode": null}))],
            (EtcdUnreachable, _) => vec![self.kubectl("get networkpolicies")],
            (RecordMissing | RecordUnreadable, _) => {
                vec![self.kubectl(&format!("get configmap {} -o yaml", api::names::record(&self.status.cluster)))]
            }
            (QuorumLost | AllDataLost, None) => {
                vec![
                    self.kubectl(&format!(
                        "get pods,pvc -o wide -l {}={}",
                        api::names::CLUSTER_LABEL,
                        self.status.cluster
                    )),
                    self.kubectl(&format!("etcd recover {} --dry-run", self.status.cluster)),
                ]
            }
            (_, None) if reason.runbook().is_some() => vec![self.describe(None)],
            _ => Vec::new(),
        }
    }
}
