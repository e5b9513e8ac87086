//! Snapshots that are not taken.

use anyhow::{Context, Result, ensure};
use api::{EtcdSnapshot, EtcdSnapshotSchedule, Reason, condition::*, names};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::{api::core::v1::PersistentVolumeClaim, apimachinery::pkg::apis::meta::v1::Condition};
use serde_json::{Value, json};

use super::{Drill, Walk, desk::Desk};
use crate::{
    harness::{Cluster, Conditions, DEFAULT_VERSION, Kind, Needs, eventually},
    scenarios::backup::{
        bucket::{ACCESS_KEY, BUCKET, SECRET_KEY, with_bucket},
        snapshots::{claim, create},
    },
};

/// Of the schedule, and of the EtcdSnapshot that shows the symptom.
pub const NAME: &str = "doomed";

pub fn walk() -> Walk {
    let drills = vec![
        Drill::new("jobstuck", 20, job_stuck),
        Drill::new("storagefull", 15, storage_full),
        Drill::new("backupoverdue", 8, overdue),
        Drill::new("storageaccessdenied", 16, access_denied),
        Drill::new("bucketnotfound", 16, bucket_not_found),
        Drill::new("storageunavailable", 28, storage_unavailable),
        Drill::new("awaitingsnapshot", 12, awaiting_snapshot),
    ];
    Walk { name: "runbook-backups", needs: Needs::Lab, pods: 2, drills }
}

/// A cluster of one, with a later and an earlier version on either side of its own.
pub fn pinned() -> Value {
    json!({"replicas": 1, "version": DEFAULT_VERSION})
}

/// Deletes what an earlier drill has left under the name.
async fn make_way<K: Kind>(desk: &Desk) -> Result<()> {
    if desk.ctx.api::<K>().get_opt(NAME).await?.is_some() {
        desk.ctx.delete::<K>(NAME).await?;
    }
    desk.ctx.gone::<K>(NAME).await
}

/// Gives the cluster its one schedule, which becomes `SCHEDULE`. Unless `spec` says when, it falls due in leap years.
pub async fn schedule(desk: &Desk, cluster: &Cluster, mut spec: Value) -> Result<()> {
    make_way::<EtcdSnapshotSchedule>(desk).await?;
    spec["clusterName"] = json!(cluster.name);
    if spec["schedule"].is_null() {
        spec["schedule"] = json!("0 0 29 2 *");
    }
    desk.set("SCHEDULE", NAME);
    let schedule = EtcdSnapshotSchedule::new(NAME, serde_json::from_value(spec)?);
    Ok(desk.ctx.api().create(&Default::default(), &schedule).await.map(drop)?)
}

async fn schedule_reports(desk: &Desk, status: &str, reason: Reason) -> Result<()> {
    eventually(&format!("the schedule to report {reason}"), || async {
        desk.ctx.get::<EtcdSnapshotSchedule>(NAME).await?.has(READY, status, reason).map(drop)
    })
    .await
}

/// Asks for a snapshot, which becomes `SNAPSHOT`, and waits until it is not ready for that reason.
pub async fn snapshot_reports(desk: &Desk, cluster: &Cluster, location: Value, reason: Reason) -> Result<Condition> {
    make_way::<EtcdSnapshot>(desk).await?;
    create(&desk.ctx, NAME, json!({"clusterName": cluster.name, "location": location})).await?;
    desk.set("SNAPSHOT", NAME);
    eventually(&format!("the snapshot to report {reason}"), || async {
        desk.ctx.get::<EtcdSnapshot>(NAME).await?.has(READY, "False", reason).cloned()
    })
    .await
}

/// The schedule writes to `location`, where a snapshot fails.
async fn fails_at(desk: &Desk, location: Value, reason: Reason) -> Result<Condition> {
    let cluster = desk.cluster(pinned()).await?;
    schedule(desk, &cluster, json!({"location": location})).await?;
    snapshot_reports(desk, &cluster, location, reason).await
}

async fn job_stuck(desk: &Desk) -> Result<()> {
    let symptom = fails_at(desk, json!({"pvc": {"claimName": "forgotten"}}), Reason::JobStuck).await?;
    desk.follow(&symptom, r#""forgotten" not found"#).await
}

async fn storage_full(desk: &Desk) -> Result<()> {
    let symptom = fails_at(desk, claim(&desk.ctx, "cramped", "sized", "8Ki").await?, Reason::StorageFull).await?;
    desk.diagnose(&symptom, "pvc://cramped/").await?;
    desk.set("SIZE", "20Mi");
    desk.fix().await?;
    eventually("the volume to grow", || async {
        let status = json!(desk.ctx.get::<PersistentVolumeClaim>("cramped").await?.status);
        ensure!(status["capacity"]["storage"] == "20Mi", "{status}");
        Ok(())
    })
    .await?;
    desk.check().await
}

async fn overdue(desk: &Desk) -> Result<()> {
    let (cluster, location) = (desk.cluster(pinned()).await?, claim(&desk.ctx, "roomy", "local", "1Gi").await?);
    schedule(desk, &cluster, json!({"location": location, "suspend": true})).await?;
    // The first time that it can miss is after its creation.
    let created = desk.ctx.get::<EtcdSnapshotSchedule>(NAME).await?.metadata.creation_timestamp;
    let due = created.context("it has no creation time")?.0 + SignedDuration::from_secs(1);
    let daily = due.strftime("%-S %-M %-H * * *").to_string();
    desk.ctx.patch::<EtcdSnapshotSchedule>(NAME, json!({"spec": {"schedule": daily}})).await?;
    schedule_reports(desk, "False", Reason::Suspended).await?;
    eventually("its time to pass", || async { (Timestamp::now() > due).then_some(()).context("it has not") }).await?;

    desk.diagnose_alert("Suspended").await?;
    desk.fix().await?;
    desk.check().await?;
    eventually("the snapshot that was missed", || async {
        let status = desk.ctx.get::<EtcdSnapshotSchedule>(NAME).await?.status;
        status.and_then(|status| status.last_backup).map(drop).context("there is none")
    })
    .await
}

async fn access_denied(desk: &Desk) -> Result<()> {
    with_bucket(&desk.ctx, async |bucket| {
        bucket.put_secret(&desk.ctx, "stale", "not-the-key").await?;
        let mut location = bucket.location();
        location["credentialsSecret"] = json!("stale");
        desk.set("AWS_ACCESS_KEY_ID", ACCESS_KEY);
        desk.set("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
        desk.follow(&fails_at(desk, location, Reason::StorageAccessDenied).await?, "SignatureDoesNotMatch").await
    })
    .await
}

async fn bucket_not_found(desk: &Desk) -> Result<()> {
    with_bucket(&desk.ctx, async |bucket| {
        let mut location = bucket.location();
        location["s3"]["bucket"] = json!("misspelt");
        desk.set("BUCKET", BUCKET);
        desk.follow(&fails_at(desk, location, Reason::BucketNotFound).await?, "s3://misspelt/").await
    })
    .await
}

async fn storage_unavailable(desk: &Desk) -> Result<()> {
    let set_timeout = async |timeout: &str| {
        desk.ctx.patch::<EtcdSnapshotSchedule>(NAME, json!({"spec": {"timeout": timeout}})).await.map(drop)
    };
    with_bucket(&desk.ctx, async |bucket| {
        let mut location = bucket.location();
        location["caSecret"] = json!(names::client_secret(&desk.cluster(pinned()).await?.name));
        let symptom = fails_at(desk, location, Reason::StorageUnavailable).await?;
        // Before the fix, the check would otherwise keep trying for ten minutes.
        set_timeout("8s").await?;
        desk.diagnose(&symptom, "UnknownIssuer").await?;
        set_timeout("1h").await?;
        desk.set("CA_FILE", bucket.files.path("ca.crt"));
        desk.fix().await?;
        desk.check().await
    })
    .await
}

async fn awaiting_snapshot(desk: &Desk) -> Result<()> {
    let cluster = desk.cluster(pinned()).await?;
    schedule(desk, &cluster, json!({"location": {"pvc": {"claimName": "never-made"}}})).await?;
    schedule_reports(desk, "True", Reason::Scheduled).await?;
    cluster.patch(json!({"version": "3.7.1"})).await?;
    desk.follow(&cluster.reports(PROGRESSING, "False", Reason::AwaitingSnapshot).await?, "waits for a snapshot").await
}
