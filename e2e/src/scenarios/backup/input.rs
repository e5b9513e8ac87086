//! What the API server refuses of EtcdSnapshots and schedules, and what it must not.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::snapshots::create;
use crate::{
    harness::{self, Ctx},
    scenarios::support::examples,
};

pub async fn run(ctx: Ctx) -> Result<()> {
    let volume = json!({"pvc": {"claimName": "backups"}});
    create(&ctx, "old", json!({"location": volume})).await?;
    let with = |field: &str, value: Value| {
        let mut spec = json!({"clusterName": "demo", "location": volume});
        spec[field] = value;
        spec
    };
    let s3 = |s3| with("location", json!({"s3": s3, "credentialsSecret": "s3"}));
    let (snapshot, schedule) = ("EtcdSnapshot", "EtcdSnapshotSchedule");
    let mut none_kept = with("schedule", json!("@daily"));
    none_kept["retention"] = json!({"count": 0});
    #[rustfmt::skip]
    let cases = [
        (snapshot, "new", with("location", json!({})),                                         "exactly one of"),
        (snapshot, "new", with("location", json!({"pvc": {"claimName": "a"}, "gcs": {"bucket": "b"}})), "exactly one of"),
        (snapshot, "new", with("location", json!({"s3": {"bucket": "b"}})),                    "needs credentials"),
        (snapshot, "new", s3(json!({"bucket": "s3://b"})),                                     "bare name"),
        (snapshot, "new", s3(json!({"bucket": "b", "endpoint": "s3.invalid"})),                "must be a URL"),
        (snapshot, "new", s3(json!({"bucket": "b", "kmsKeyID": "k"})),                         "serverSideEncryption: KMS"),
        (snapshot, "new", with("prefix", json!("a/../b")),                                     "prefix must be a path"),
        (snapshot, "new", with("encryption", json!({"recipients": ["AGE-SECRET-KEY-1"]})),     "never put the secret key"),
        (snapshot, "old", with("compression", json!("Zstd")),                                  "immutable"),
        (schedule, "new", with("schedule", json!("every day")),                                "five cron fields"),
        (schedule, "new", with("schedule", json!("TZ=UTC 0 0 * * *")),                         "goes in timeZone"),
        (schedule, "new", none_kept,                                                           "retention.count"),
    ];
    let mut wrong = Vec::new();
    for (kind, name, spec, words) in cases {
        let object =
            json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        let args = ["-n", &ctx.namespace, "apply", "--dry-run=server", "-f", "-"];
        let outcome = harness::run("kubectl", &args, &object.to_string()).await;
        if !outcome.as_ref().is_err_and(|error| error.to_string().contains(words)) {
            wrong.push(format!("{spec}: expected {words:?}, got {outcome:?}"));
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    let example = examples().join("backups.yaml").display().to_string();
    ctx.kubectl(&["apply", "--dry-run=server", "-f", &example]).await.map(drop)
}
