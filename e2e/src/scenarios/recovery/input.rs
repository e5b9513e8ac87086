//! What the API server refuses of a restore or a recovery, and a recovery that has no cluster.

use anyhow::Result;
use api::RecoveryPhase;
use serde_json::json;

use crate::{
    harness::{self, Ctx},
    scenarios::auth::login::refused,
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let absent = ctx.cluster("demo");
    absent.ask_for_recovery("old", json!({})).await?;
    absent.recovery_is("old", RecoveryPhase::Refused).await?;

    let (named, volume) = (json!({"snapshotName": "nightly"}), json!({"pvc": {"claimName": "backups"}}));
    let from = |restore| json!({"bootstrap": {"restore": restore}});
    #[rustfmt::skip]
    let cases = [
        ("EtcdCluster",  "new", from(json!({"location": volume, "key": "a.db"})),                 None),
        ("EtcdCluster",  "new", from(json!({})),                                                  Some("set either snapshotName")),
        ("EtcdCluster",  "new", from(json!({"location": volume})),                                Some("set either snapshotName")),
        ("EtcdCluster",  "new", from(json!({"snapshotName": "nightly", "bumpRevision": 0})),      Some("bumpRevision")),
        ("EtcdRecovery", "new", json!({"clusterName": "demo", "force": true, "clusterID": "ab"}), None),
        ("EtcdRecovery", "new", json!({"clusterName": "demo", "force": true}),                    Some("force needs clusterID")),
        ("EtcdRecovery", "new", json!({"clusterName": "demo", "member": "demo-0", "restore": named}), Some("not both")),
        ("EtcdRecovery", "old", json!({"clusterName": "demo", "member": "demo-0"}),               Some("immutable")),
    ];
    for (kind, name, spec, words) in cases {
        let object =
            json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        let args = ["-n", &ctx.namespace, "apply", "--dry-run=server", "-f", "-"];
        let outcome = harness::run("kubectl", &args, &object.to_string()).await;
        match words {
            Some(words) => refused(&object.to_string(), outcome, words)?,
            None => drop(outcome?),
        }
    }
    Ok(())
}
