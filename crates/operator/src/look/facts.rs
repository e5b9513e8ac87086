//! Turns a cluster's objects and its latest probe into the planners' facts.

use std::collections::BTreeSet;

use api::{EtcdCluster, EtcdMember, TlsMode, names};
use jiff::Timestamp;
use k8s_openapi::api::{
    core::v1::{PersistentVolumeClaim, Pod},
    policy::v1::PodDisruptionBudget,
};
use kube::ResourceExt;
use plan::{Budget, Facts, Member, Object, PeerUrls, Requested, Template, Volume, Wish, brakes::Brakes};

use super::{Objects, places, pod};
use crate::{
    context::{Context, Memory},
    kubernetes::Outcome,
    member::{
        pod_tls,
        template::{self, Blueprint},
    },
    owned,
    probe::Round,
    watch::nodes,
};

pub fn gather(context: &Context, objects: &Objects, memory: &Memory, round: &Round) -> Outcome<Facts> {
    let (now, cluster, record) = (Timestamp::now(), &*objects.cluster, objects.read_record()?);
    let slices = context.caches.slices.of(&objects.key);
    let endpoints = slices.iter().flat_map(|slice| &slice.endpoints);
    let published: BTreeSet<_> = endpoints.filter_map(|endpoint| endpoint.target_ref.as_ref()?.uid.as_ref()).collect();

    let mut names =
        BTreeSet::from_iter(record.iter().flat_map(|record| &record.roster).map(|entry| entry.name.clone()));
    names.extend(objects.members.iter().map(|it| it.name_any()));
    names.extend(objects.pods.iter().map(|it| it.name_any()));
    names.extend(objects.volumes.iter().map(|it| it.name_any()));
    memory.templates.keep_only(&names);

    let members = names.into_iter().map(|name| {
        let (object, raw_pod, volume) = (objects.member(&name), objects.pod(&name), objects.volume(&name));
        let mut pod = raw_pod.map(|raw| pod::read(raw, cluster, now));
        // Where either the record or the Pod has yet to say, the two do not differ.
        let has_tls = raw_pod.and_then(pod_tls::of_pod).map(|setup| pod_tls::digest(&setup));
        let wanted_tls = record.as_ref().and_then(|it| it.tls_setup(&name)).map(|setup| pod_tls::digest(&setup));
        let tls = wanted_tls.or(has_tls).unwrap_or_default();
        let heard = pod.as_mut().and_then(|pod| {
            pod.template.tls = has_tls.unwrap_or_default();
            pod.published = published.contains(&pod.uid);
            round.explain(&name, pod)
        });
        let status = object.and_then(|object| object.status.as_ref());
        let node = (raw_pod.and_then(nodes::node_of))
            .or_else(|| status?.node.clone())
            .or_else(|| volume?.annotations().get("volume.kubernetes.io/selected-node").cloned());
        let blueprint = Blueprint::new(&context.settings, objects, record.as_ref(), &name);
        Member {
            object: object.map(|object| read_object(object, cluster, raw_pod)),
            wanted: Template { tls, ..memory.templates.get(&name, &blueprint) },
            volume: volume.map(|volume| read_volume(volume, cluster)),
            node: node.map(|name| places::read_node(&context.caches, name, &blueprint)),
            places: Default::default(),
            answer: heard.and_then(|heard| heard.answer.clone()),
            lookups_fail: heard.is_some_and(|heard| heard.findings.lookups_fail),
            capacity: capacity(raw_pod, volume),
            quota: raw_pod.and_then(pod::quota),
            defrag_call: memory.defrags.of(&name),
            pod,
            name,
        }
    });
    let mut members: Vec<_> = members.collect();
    places::survey(context, objects, record.as_ref(), &mut members);
    let is_founding = record.as_ref().is_none_or(|record| !record.is_formed() || record.retired);
    let founding_digest =
        if is_founding { template::founding_digest(&context.settings, objects) } else { String::new() };
    let mut wish = read_wish(objects, now, founding_digest);
    (wish.brakes.stop, wish.brakes.slot) = context.caches.brakes.of(&objects.key);
    wish.brakes.before_upgrade = crate::backup::upgrade::facts(&context.caches, cluster);
    if let Some(record) = record.as_ref().filter(|_| !is_founding) {
        wish.peer_urls.tls = record.peer_tls;
    }
    let budget = objects.budget.as_deref().map(read_budget);
    let mut source = round.source.clone();
    if context.detour.is_some() {
        let healthy = cluster.status.iter().flat_map(|status| &status.foreign_members).filter(|it| it.healthy);
        source.vouched = healthy.filter_map(|it| it.member_id.parse().ok()).collect();
    }
    Ok(Facts { now, wish, record, members, budget, upkeep: memory.chores.facts(), source })
}

/// With the scheme that the spec asks for.
pub fn peer_urls(cluster: &EtcdCluster) -> PeerUrls {
    PeerUrls {
        tls: cluster.spec.tls.peer.mode != TlsMode::Disabled,
        domain: format!("{}.{}.svc", names::peer_service(&cluster.name_any()), cluster.namespace().unwrap_or_default()),
    }
}

fn read_wish(objects: &Objects, now: Timestamp, founding_digest: String) -> Wish {
    let (cluster, key) = (&objects.cluster, &objects.key);
    let spec = &cluster.spec;
    Wish {
        name: key.name.clone(),
        created_at: cluster.creation_timestamp().map_or(now, |time| time.0),
        generation: cluster.metadata.generation.unwrap_or_default(),
        replicas: spec.replicas.try_into().unwrap_or_default(),
        version: spec.version.clone(),
        flag_obstacle: plan::upgrade::flags::obstacle(spec),
        snapshot_count: plan::upgrade::entries_kept(&spec.options),
        medium: spec.storage.medium,
        storage_class: spec.storage.storage_class_name.clone(),
        self_heal: spec.self_heal.clone(),
        maintenance: spec.maintenance.clone(),
        quota: spec.options.quota(spec.storage.size.bytes()),
        quota_follows_size: spec.options.quota_backend_bytes.is_none(),
        spreading: places::read_spreading(spec),
        suspend: spec.suspend,
        restore: spec.bootstrap.as_ref().and_then(|bootstrap| bootstrap.restore.clone()),
        join: plan::foreign::Terms::of(spec),
        deleting: cluster.metadata.deletion_timestamp.is_some(),
        recoveries: crate::recovery::requests(&objects.recoveries),
        brakes: Brakes { window: spec.maintenance_window.clone(), ..Brakes::default() },
        peer_urls: peer_urls(cluster),
        founding_digest,
        reported_cluster_id: cluster.status.as_ref().and_then(|status| status.cluster_id.as_ref()?.parse().ok()),
        reports_foreign_members: cluster.status.as_ref().is_some_and(|status| !status.foreign_members.is_empty()),
    }
}

fn read_object(member: &EtcdMember, cluster: &EtcdCluster, pod: Option<&Pod>) -> Object {
    let of_this_pod = member.status.as_ref().filter(|status| status.pod_uid == pod.and_then(Pod::uid));
    Object {
        owned: member.owner_references().iter().any(|owner| Some(&owner.uid) == cluster.metadata.uid.as_ref()),
        leftover: owned::is_leftover(&member.metadata, cluster),
        deleting: member.metadata.deletion_timestamp.is_some(),
        paused: member.spec.paused,
        suspend: member.spec.suspend,
        remove_first: member.spec.remove_first,
        requested: Requested {
            restart: member.spec.restart_requested_at.clone(),
            defrag: member.spec.defrag_requested_at.clone(),
            leader: member.spec.leader_requested_at.clone(),
        },
        awaits_restart: member
            .spec
            .restart_requested_at
            .as_ref()
            .zip(pod)
            .is_some_and(|(request, pod)| pod.annotations().get(names::RESTARTED_FOR_ANNOTATION) != Some(request)),
        last_good: member
            .status
            .as_ref()
            .and_then(|it| Some(template::from_annotation(&it.last_good_pod.as_ref()?.template))),
        forgiven_restarts: of_this_pod.and_then(|status| status.forgiven_restarts.try_into().ok()).unwrap_or_default(),
    }
}

fn capacity(pod: Option<&Pod>, claim: Option<&PersistentVolumeClaim>) -> Option<u64> {
    let quantity = match claim {
        Some(claim) => claim.status.as_ref()?.capacity.as_ref()?.get("storage")?,
        None => {
            let data = pod?.spec.as_ref()?.volumes.as_ref()?.iter().find(|volume| volume.name == "data")?;
            data.empty_dir.as_ref()?.size_limit.as_ref()?
        }
    };
    Some(quantity.0.parse::<api::Quantity>().ok()?.bytes())
}

fn read_volume(claim: &PersistentVolumeClaim, cluster: &EtcdCluster) -> Volume {
    let kept_for = claim.labels().get(names::KEPT_LABEL);
    Volume {
        uid: claim.uid().unwrap_or_default(),
        class: claim.spec.as_ref().and_then(|spec| spec.storage_class_name.clone()),
        terminating: claim.metadata.deletion_timestamp.is_some() || owned::is_leftover(&claim.metadata, cluster),
        lost: claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Lost")),
        kept: kept_for.is_some(),
        irreplaceable: kept_for.is_some_and(|cause| Volume::IRREPLACEABLE.iter().any(|it| it.as_str() == cause)),
        growth: crate::member::volume::growth(claim, cluster.spec.storage.size.bytes()),
    }
}

fn read_budget(budget: &PodDisruptionBudget) -> Budget {
    use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
    let status = budget.status.as_ref();
    let is_current = status.filter(|status| status.observed_generation == budget.metadata.generation);
    Budget {
        min_available: match budget.spec.as_ref().and_then(|spec| spec.min_available.as_ref()) {
            Some(IntOrString::Int(count)) => (*count).try_into().unwrap_or_default(),
            _ => 0,
        },
        counted: is_current.and_then(|status| status.current_healthy.try_into().ok()),
        evicting: status
            .iter()
            .flat_map(|status| status.disrupted_pods.iter().flatten())
            .map(|(name, _)| name.clone())
            .collect(),
    }
}
