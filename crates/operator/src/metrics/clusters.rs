//! The series of each cluster. Only the leader serves them, so no two replicas ever disagree.

use std::{fmt, sync::Arc};

use api::{EtcdCluster, EtcdClusterStatus, EtcdMember, EtcdSnapshotSchedule, condition};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;
use plan::backup::Timetable;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter},
};

use super::{
    Leader,
    tally::{Figures, Voters},
};
use crate::{conditions, context::Context, watch::Key};

#[derive(Debug)]
pub(super) struct Clusters(pub Leader);

/// All that is known of one cluster at a scrape.
pub(super) struct Reading {
    pub cluster: Arc<EtcdCluster>,
    pub members: Vec<Arc<EtcdMember>>,
    pub schedules: Vec<Arc<EtcdSnapshotSchedule>>,
    pub figures: Figures,
}

/// Takes one series: its labels beside the cluster's, and its value.
type Emit<'a> = dyn FnMut(&[(&str, &str)], i64) + 'a;

struct Family {
    name: &'static str,
    help: &'static str,
    read: fn(&Reading, &mut Emit<'_>),
}

const FAMILIES: [Family; 13] = [
    Family {
        name: "etcd_operator_cluster_condition",
        help: "1 for the present status and reason of each of the cluster's conditions.",
        read: |it, emit| {
            for condition in it.status().into_iter().flat_map(|status| &status.conditions) {
                emit(&describe(condition), 1);
            }
        },
    },
    Family {
        name: "etcd_operator_cluster_desired_voters",
        help: "The cluster's spec.replicas.",
        read: |it, emit| emit(&[], it.cluster.spec.replicas.into()),
    },
    Family {
        name: "etcd_operator_cluster_voters",
        help: "The voters in etcd's membership.",
        read: |it, emit| it.voters().into_iter().for_each(|voters| emit(&[], voters.all as i64)),
    },
    Family {
        name: "etcd_operator_cluster_healthy_voters",
        help: "The voters that are in step with a leader.",
        read: |it, emit| it.voters().into_iter().for_each(|voters| emit(&[], voters.healthy as i64)),
    },
    Family {
        name: "etcd_operator_cluster_fault_tolerance",
        help: "How many more voters can fail with quorum kept.",
        read: |it, emit| it.voters().into_iter().for_each(|voters| emit(&[], voters.to_spare() as i64)),
    },
    Family {
        name: "etcd_operator_cluster_heals_total",
        help: "The heals that this leader has begun in the cluster.",
        read: |it, emit| emit(&[], it.figures.heals as i64),
    },
    Family {
        name: "etcd_operator_cluster_last_heal_timestamp_seconds",
        help: "When the latest heal began, for each cause in status.heals.",
        read: |it, emit| {
            let heals = it.status().map(|status| status.heals.as_slice()).unwrap_or_default();
            for (index, heal) in heals.iter().enumerate() {
                if heals.iter().skip(index + 1).all(|later| later.cause != heal.cause) {
                    emit(&[("cause", heal.cause.as_str())], heal.started_at.0.as_second());
                }
            }
        },
    },
    Family {
        name: "etcd_operator_cluster_last_backup_timestamp_seconds",
        help: "The moment whose data the newest stored snapshot holds.",
        read: |it, emit| {
            if let Some(backup) = it.status().and_then(|status| status.last_backup.as_ref()) {
                emit(&[], backup.taken_at.0.as_second());
            }
        },
    },
    Family {
        name: "etcd_operator_certificate_expiration_timestamp_seconds",
        help: "When a certificate in use expires.",
        read: |it, emit| {
            let tls = it.status().and_then(|status| status.tls.as_ref());
            for certificate in tls.into_iter().flat_map(|tls| &tls.certificates) {
                emit(&[("certificate", certificate.name.as_str())], certificate.expires_at.0.as_second());
            }
        },
    },
    Family {
        name: "etcd_operator_certificate_renewal_timestamp_seconds",
        help: "When a certificate in use has a third of its life left, and is due for renewal.",
        read: |it, emit| {
            for (name, at) in &it.figures.renewals {
                emit(&[("certificate", name.as_str())], at.as_second());
            }
        },
    },
    Family {
        name: "etcd_operator_member_waiting",
        help: "1 while a step on the member is held back, with the reason.",
        read: |it, emit| {
            for member in &it.members {
                let waiting =
                    member.status.as_ref().and_then(|it| conditions::find(&it.conditions, condition::WAITING));
                if let Some(waiting) = waiting.filter(|it| it.status == "True") {
                    emit(&[("member", member.name_any().as_str()), ("reason", waiting.reason.as_str())], 1);
                }
            }
        },
    },
    Family {
        name: "etcd_operator_schedule_condition",
        help: "1 for the present status and reason of each of an EtcdSnapshotSchedule's conditions.",
        read: |it, emit| {
            for schedule in &it.schedules {
                for condition in schedule.status.iter().flat_map(|status| &status.conditions) {
                    let [type_, status, reason] = describe(condition);
                    emit(&[("schedule", schedule.name_any().as_str()), type_, status, reason], 1);
                }
            }
        },
    },
    Family {
        name: "etcd_operator_schedule_due_timestamp_seconds",
        help: "When the first snapshot after the schedule's newest stored one is, or was, due.",
        read: |it, emit| {
            for schedule in it.schedules.iter().filter(|_| it.cluster.spec.replicas > 0) {
                if let Some(due) = due(schedule) {
                    emit(&[("schedule", schedule.name_any().as_str())], due.as_second());
                }
            }
        },
    },
];

fn describe(condition: &Condition) -> [(&str, &str); 3] {
    [
        ("condition", condition.type_.as_str()),
        ("status", condition.status.as_str()),
        ("reason", condition.reason.as_str()),
    ]
}

/// Unlike `nextScheduleTime`, this stands still until a snapshot has been stored. So a suspension that someone has
/// forgotten shows as a snapshot that is overdue.
fn due(schedule: &EtcdSnapshotSchedule) -> Option<Timestamp> {
    let newest = schedule.status.as_ref().and_then(|status| status.last_backup.as_ref());
    let since = newest.map(|it| &it.taken_at).or(schedule.metadata.creation_timestamp.as_ref())?;
    Timetable::new(&schedule.spec.schedule, &schedule.spec.time_zone).ok()?.next_after(since.0)
}

impl Reading {
    fn of(context: &Context, cluster: Arc<EtcdCluster>) -> Self {
        let key = Key::of_cluster(&cluster);
        Self {
            members: context.caches.members.of(&key),
            schedules: context.caches.schedules.of(&key),
            figures: context.recall(&cluster).map(|memory| memory.tally.figures()).unwrap_or_default(),
            cluster,
        }
    }

    fn status(&self) -> Option<&EtcdClusterStatus> {
        self.cluster.status.as_ref()
    }

    /// A cluster whose spec or record cannot be read is not looked at, so what was last seen of it grows old.
    fn voters(&self) -> Option<Voters> {
        let available = conditions::find(&self.status()?.conditions, condition::AVAILABLE)?;
        self.figures.voters.filter(|_| available.status != "Unknown")
    }
}

impl Collector for Clusters {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let context = self.0.lock().upgrade();
        let help = "1 while this replica holds the lease and reconciles.";
        let is_leader = i64::from(context.is_some());
        encoder.encode_descriptor("etcd_operator_leader", help, None, MetricType::Gauge)?.encode_gauge(&is_leader)?;
        let Some(context) = context else { return Ok(()) };
        encode_heal_slots(context.caches.brakes.heals(), &mut encoder)?;
        let clusters = context.caches.clusters.store().state().into_iter();
        let live = clusters.filter(|cluster| cluster.metadata.deletion_timestamp.is_none());
        encode(&Vec::from_iter(live.map(|cluster| Reading::of(&context, cluster))), &mut encoder)
    }
}

pub(super) fn encode_heal_slots((holding, waiting): (usize, usize), encoder: &mut DescriptorEncoder) -> fmt::Result {
    let help = "The clusters that hold a slot under the cap on heals, and those that wait for one.";
    let mut all = encoder.encode_descriptor("etcd_operator_heal_slot_clusters", help, None, MetricType::Gauge)?;
    for (state, count) in [("holding", holding), ("waiting", waiting)] {
        all.encode_family(&[("state", state)])?.encode_gauge(&(count as i64))?;
    }
    Ok(())
}

pub(super) fn encode(readings: &[Reading], encoder: &mut DescriptorEncoder) -> fmt::Result {
    for family in &FAMILIES {
        // The encoder adds a counter's suffix itself.
        let counter = family.name.strip_suffix("_total");
        let type_ = if counter.is_some() { MetricType::Counter } else { MetricType::Gauge };
        let mut all = encoder.encode_descriptor(counter.unwrap_or(family.name), family.help, None, type_)?;
        let mut outcome = Ok(());
        for reading in readings {
            let meta = &reading.cluster.metadata;
            // Not `cluster`, which names the Kubernetes cluster wherever several share a Prometheus.
            let own = [("namespace", &meta.namespace), ("etcd_cluster", &meta.name)];
            let own = own.map(|(label, value)| (label, value.as_deref().unwrap_or_default()));
            (family.read)(reading, &mut |labels: &[(&str, &str)], value: i64| {
                let labels = (own, labels);
                let written = all.encode_family(&labels).and_then(|mut series| match counter {
                    Some(_) => ConstCounter::new(value.unsigned_abs()).encode(series),
                    None => series.encode_gauge(&value),
                });
                outcome = outcome.and(written);
            });
        }
        outcome?;
    }
    Ok(())
}
