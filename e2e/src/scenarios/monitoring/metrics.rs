//! One cluster's life as Prometheus sees it: formed, backed up, healed, a voter short, and deleted.

use anyhow::{Context, Result, ensure};
use api::{EtcdCluster, EtcdSnapshot, EtcdSnapshotSchedule, Reason, condition::WAITING};
use kube::ResourceExt;
use serde_json::json;

use super::{
    dashboard::Dashboard,
    prometheus::{Prometheus, tool, with_prometheus},
};
use crate::{
    faults::Damage,
    harness::{self, Cluster, Ctx, OPERATOR, eventually, kubectl},
    scenarios::{
        backup::snapshots::{claim, stored},
        support::{request, target},
    },
};

const SCHEDULE: &str = "often";

pub async fn run(ctx: Ctx) -> Result<()> {
    with_prometheus(&ctx, async |prometheus| {
        let cluster = ctx.form(json!({})).await?;
        let writer = cluster.writer().await?;
        at_rest(&cluster, prometheus).await?;
        backed_up(&cluster, prometheus).await?;
        healed(&cluster, prometheus).await?;
        a_voter_short(&cluster, prometheus).await?;
        cluster.verify(writer).await?;
        deleted(&cluster, prometheus).await
    })
    .await
}

/// The cluster's series of one metric. `labels` narrows them down.
fn series(cluster: &Cluster, metric: &str, labels: &str) -> String {
    format!(r#"{metric}{{namespace="{}",etcd_cluster="{}",{labels}}}"#, cluster.ctx.namespace, cluster.name)
}

async fn at_rest(cluster: &Cluster, prometheus: &Prometheus) -> Result<()> {
    // Both replicas are scraped, and yet each of the cluster's series comes once.
    prometheus.shows("count(etcd_operator_leader)", 2.0).await?;
    prometheus.shows("sum(etcd_operator_leader)", 1.0).await?;
    for (name, value) in [("voters", 3.0), ("healthy_voters", 3.0), ("fault_tolerance", 1.0), ("heals_total", 0.0)] {
        prometheus.shows(&series(cluster, &format!("etcd_operator_cluster_{name}"), ""), value).await?;
    }
    for member in cluster.ready().await? {
        prometheus.shows(&series(cluster, "etcd_server_has_leader", &format!(r#"member="{member}""#)), 1.0).await?;
    }

    let certificates = cluster.status().await?.tls.map(|tls| tls.certificates).unwrap_or_default();
    ensure!(!certificates.is_empty(), "the status lists no certificate");
    for certificate in certificates {
        let (label, end) = (format!(r#"certificate="{}""#, certificate.name), certificate.expires_at.0.as_second());
        let time = |of| series(cluster, &format!("etcd_operator_certificate_{of}_timestamp_seconds"), &label);
        prometheus.shows(&time("expiration"), end as f64).await?;
        let (now, renewal) = (jiff::Timestamp::now().as_second(), prometheus.value(&time("renewal")).await? as i64);
        ensure!((now..end).contains(&renewal), "{} ends at {end}, and is due at {renewal}", certificate.name);
    }
    Ok(())
}

async fn backed_up(cluster: &Cluster, prometheus: &Prometheus) -> Result<()> {
    let ctx = &cluster.ctx;
    let location = claim(ctx, "backups", "local", "64Mi").await?;
    let spec = json!({"clusterName": cluster.name, "schedule": "*/4 * * * * *", "location": location});
    let metadata = json!({"name": SCHEDULE});
    ctx.apply(json!({"apiVersion": "etcd-operator.rs/v1beta1", "kind": "EtcdSnapshotSchedule", "metadata": metadata, "spec": spec})).await?;
    let last = || async { cluster.status().await?.last_backup.context("the status has no lastBackup") };
    eventually("a backup", last).await?;
    ctx.patch::<EtcdSnapshotSchedule>(SCHEDULE, json!({"spec": {"schedule": "0 0 29 2 *"}})).await?;

    let metric = series(cluster, "etcd_operator_cluster_last_backup_timestamp_seconds", "");
    eventually("the time of the backup", || async {
        let (shown, taken) = (prometheus.value(&metric).await? as i64, last().await?.taken_at.0.as_second());
        ensure!(shown == taken, "it is {shown}, and in the status {taken}");
        Ok(())
    })
    .await?;
    let due = series(cluster, "etcd_operator_schedule_due_timestamp_seconds", "");
    prometheus.shows(&format!("month({due}) * 100 + day_of_month({due})"), 229.0).await?;
    // One that the next fault broke off would leave the schedule failing.
    for snapshot in ctx.list::<EtcdSnapshot>("").await? {
        stored(ctx, &snapshot.name_any()).await?;
    }
    Ok(())
}

/// Waits until a total, to which other scenarios add too, has risen above `before`.
async fn rises(prometheus: &Prometheus, total: &str, before: f64) -> Result<()> {
    prometheus.shows(&format!("{total} > bool {before}"), 1.0).await
}

async fn healed(cluster: &Cluster, prometheus: &Prometheus) -> Result<()> {
    const BEGUN: &str = r#"sum(etcd_operator_heals_total{cause="DataLost",action="Replace"})"#;
    const ENDED: &str = r#"sum(etcd_operator_heal_duration_seconds_count{cause="DataLost"})"#;
    let (begun, ended) = (prometheus.value(BEGUN).await?, prometheus.value(ENDED).await?);
    let victim = cluster.roles().await?.1.into_iter().next().context("there is no follower")?;
    target(cluster, &victim).await?.damage(Damage::Emptied).await?;
    cluster.ready_without(&victim).await?;

    rises(prometheus, BEGUN, begun).await?;
    rises(prometheus, ENDED, ended).await?;
    prometheus.shows(&series(cluster, "etcd_operator_cluster_heals_total", ""), 1.0).await?;
    let heal = cluster.status().await?.heals.pop().context("the status has no heal")?;
    let last = series(cluster, "etcd_operator_cluster_last_heal_timestamp_seconds", r#"cause="DataLost""#);
    prometheus.shows(&last, heal.started_at.0.as_second() as f64).await?;
    prometheus.shows(&series(cluster, "etcd_operator_cluster_fault_tolerance", ""), 1.0).await
}

/// By now every panel has something to show.
async fn a_voter_short(cluster: &Cluster, prometheus: &Prometheus) -> Result<()> {
    const REFUSALS: &str = r#"sum(etcd_operator_gate_refusals_total{reason="WouldLoseQuorum"})"#;
    let (refusals, followers) = (prometheus.value(REFUSALS).await?, cluster.roles().await?.1);
    let [paused, refused] = followers.as_slice() else { anyhow::bail!("the followers are {followers:?}") };
    cluster.patch_member(paused, json!({"paused": true})).await?;
    prometheus.shows(&series(cluster, "etcd_operator_cluster_fault_tolerance", ""), 0.0).await?;
    cluster.patch_member(refused, json!({"defragRequestedAt": "1"})).await?;
    cluster.member_reports(refused, WAITING, "True", Reason::WouldLoseQuorum).await?;
    let labels = format!(r#"member="{refused}",reason="WouldLoseQuorum""#);
    prometheus.shows(&series(cluster, "etcd_operator_member_waiting", &labels), 1.0).await?;
    rises(prometheus, REFUSALS, refusals).await?;

    // How fast the lab's disk is, is not the operator's doing.
    let alerts = series(cluster, "ALERTS", r#"alertname!="EtcdSlowDisk""#);
    eventually("two alerts, and no other, to be on their way", || async {
        let found = prometheus.query(&alerts).await?;
        let mut names: Vec<_> = found.iter().filter_map(|(labels, _)| labels["alertname"].as_str()).collect();
        names.sort_unstable();
        ensure!(names == ["EtcdClusterDegraded", "EtcdNoFaultTolerance"], "there are {names:?}");
        Ok(())
    })
    .await?;
    prometheus.check_rules().await?;

    let dashboard = Dashboard::of(cluster)?;
    dashboard.fills(prometheus).await?;
    for (panel, value) in [("Clusters", 1.0), ("Not available", 0.0), ("Degraded", 1.0), ("Least fault tolerance", 0.0)]
    {
        prometheus.shows(dashboard.query_of(panel)?, value).await?;
    }
    well_formed(&cluster.ctx, prometheus).await?;

    cluster.patch_member(paused, json!({"paused": false})).await?;
    request(cluster, refused, "defrag", json!({"state": "Done"})).await?;
    prometheus.shows(&format!("absent({alerts})"), 1.0).await
}

/// promtool finds no fault with the names, types and help of what the leader serves.
async fn well_formed(ctx: &Ctx, prometheus: &Prometheus) -> Result<()> {
    let leaders = prometheus.query("etcd_operator_leader == 1").await?;
    let pod = leaders.first().and_then(|(labels, _)| labels["pod"].as_str()).context("no replica leads")?;
    let text =
        kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{OPERATOR}/pods/{pod}:8081/proxy/metrics")]).await?;
    harness::run(tool(ctx, "promtool")?, &["check", "metrics"], &text).await.map(drop)
}

async fn deleted(cluster: &Cluster, prometheus: &Prometheus) -> Result<()> {
    // An alert on a rate outlasts its series by the window.
    let all = series(cluster, "", r#"__name__!~"ALERTS.*""#);
    ensure!(prometheus.value(&format!("count({all})")).await? > 0.0, "there are no series to begin with");
    cluster.ctx.delete::<EtcdCluster>(&cluster.name).await?;
    eventually("the deleted cluster's series to go", || async {
        let left = prometheus.query(&format!("count by (job) ({all})")).await?;
        ensure!(left.is_empty(), "there are {left:?}");
        Ok(())
    })
    .await?;
    prometheus.shows("sum(etcd_operator_leader)", 1.0).await
}
