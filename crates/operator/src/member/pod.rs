//! Writes to a member's Pod.

use api::{EtcdCluster, EtcdMember, Medium, Reason, names};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, core::ObjectMeta};
use plan::{Hold, Stage, Template, Ticket, tls::delivery::Receipt};
use serde_json::json;

use super::{
    last_good::Earlier,
    pod_spec, pod_tls, scheduling,
    template::{self, Blueprint},
};
use crate::{
    conditions,
    context::Context,
    kubernetes::{Failure, Kubernetes, Outcome, Unchanged},
    look::{Sight, pod::VOUCHED_AFTER},
    owned, pki,
    recovery::seed_pod,
};

/// The init container of a Memory member that has a memory limit.
pub const PREFLIGHT: &str = "preflight";

/// The cluster is a second owner. The garbage collector spares an object while any owner stands, so deleting the member
/// in the foreground cannot take its Pod round the gate.
fn metadata(cluster: &EtcdCluster, member: &EtcdMember) -> ObjectMeta {
    let owners = vec![owned::owner(member, true), owned::owner(cluster, false)];
    let mut meta = owned::member_metadata(cluster, &member.name_any(), &cluster.spec.pod.metadata, owners);
    let annotations = meta.annotations.get_or_insert_default();
    annotations.entry("kubectl.kubernetes.io/default-container".into()).or_insert(names::CONTAINER.into());
    meta
}

fn ticket_annotations(ticket: &Ticket) -> [(String, String); 2] {
    [
        (names::TICKET_STATE_ANNOTATION.into(), ticket.state.clone()),
        (names::TICKET_LIST_ANNOTATION.into(), ticket.list.clone()),
    ]
}

pub async fn create(context: &Context, sight: &Sight, member: &EtcdMember, ticket: Option<&Ticket>) -> Outcome {
    let (cluster, record, name) = (&*sight.objects.cluster, &sight.seen.record, member.name_any());
    let present = Blueprint::new(&context.settings, &sight.objects, Some(record), &name);
    let earlier = Earlier::due(sight, &present, &name);
    let blueprint = earlier.as_ref().map(|it| it.blueprint(&present)).unwrap_or(present);
    let mut meta = metadata(cluster, member);
    let annotations = meta.annotations.get_or_insert_default();
    annotations.insert(template::ANNOTATION.into(), template::to_annotation(blueprint.template()));
    let restart = blueprint.member.and_then(|member| member.spec.restart_requested_at.clone());
    annotations.extend(restart.map(|request| (names::RESTARTED_FOR_ANNOTATION.into(), request)));
    annotations.extend(ticket.into_iter().flat_map(ticket_annotations));
    let has_data = record.seeding.is_none() && record.entry(&name).is_some_and(|entry| entry.stage == Stage::Revoked);
    let has_returned = has_data || ticket.is_some_and(Ticket::is_revoked);
    annotations.extend(has_returned.then(|| (names::RETURNED_ANNOTATION.into(), "true".into())));
    let Some(tls) = record.tls_setup(&name) else {
        return Err(Failure::Refused(Hold::new(Reason::Starting, "waits for the cluster's certificates")));
    };
    let held = pki::ids(&cluster.name_any(), &context.caches.secrets.of(&sight.objects.key));
    annotations.extend(pod_tls::annotations(&tls));
    annotations.extend(pod_tls::receipt_annotation(&Receipt::of_new_pod(record, &tls, &held, sight.seen.now)));

    let is_founder = record.entry(&name).is_some_and(|entry| entry.stage == Stage::Founder);
    let token = record.founding.as_ref().filter(|_| is_founder).map(|founding| founding.token.as_str());
    let mut spec = pod_spec::build(&blueprint, &tls, &name, token, &plan::cluster::making_way(&sight.seen, &name));
    scheduling::hold_to(&mut spec, &plan::placement::of_next_pod(&sight.seen, &name));
    if let Some(seeding) = record.seeding.as_ref().filter(|it| it.member == name && it.restored.is_none()) {
        seed_pod::equip(context, sight, (seeding, &blueprint, &tls), &mut meta, &mut spec).await?;
        return owned::create::<Pod>(&context.kubernetes, cluster, &meta, json!({"spec": spec})).await;
    }

    // The kubelet raises a Pod's own memory limit only while the container runs, so a resize never reaches a member that
    // is killed as it starts. A Pod with one unlimited container has no limit of its own. That would cost a Guaranteed
    // Pod its class, and a quota may refuse it; such Pods go without.
    let resources = blueprint.resources();
    if blueprint.medium == Medium::Memory
        && resources.limits.contains_key("memory")
        && !template::is_guaranteed(&resources)
    {
        let (mut spec, etcd) = (spec.clone(), &spec["containers"][0]);
        spec["initContainers"] = json!([{
            "name": PREFLIGHT,
            "image": etcd["image"],
            "imagePullPolicy": etcd["imagePullPolicy"],
            "command": ["etcdctl", "version"],
            "securityContext": etcd["securityContext"],
        }]);
        match owned::create::<Pod>(&context.kubernetes, cluster, &meta, json!({"spec": spec})).await {
            Err(Failure::Refused(_)) => {}
            outcome => return outcome,
        }
    }
    owned::create::<Pod>(&context.kubernetes, cluster, &meta, json!({"spec": spec})).await
}

pub(super) async fn sync(kubernetes: &Kubernetes, sight: &Sight, member: &EtcdMember) -> Outcome {
    let cluster = &sight.objects.cluster;
    match sight.objects.pod(&member.name_any()).filter(|pod| !owned::is_leftover(&pod.metadata, cluster)) {
        Some(pod) => owned::ensure(kubernetes, cluster, Some(pod), &metadata(cluster, member), json!({})).await,
        None => Ok(()),
    }
}

/// A live ticket is written only to the very version of the Pod that was seen, so it can never undo a revocation.
pub async fn set_ticket(kubernetes: &Kubernetes, pod: &Pod, ticket: &Ticket) -> Outcome {
    let unchanged = if ticket.is_revoked() { Unchanged::Identity } else { Unchanged::Version };
    let mut annotations = std::collections::BTreeMap::from(ticket_annotations(ticket));
    // In the same write, so that a Pod whose etcd may have run never restores again.
    if pod.annotations().contains_key(seed_pod::RESTORED_ANNOTATION) {
        annotations.insert(seed_pod::RESTORED_ANNOTATION.into(), "true".into());
    }
    kubernetes.patch(pod, None, unchanged, json!({"metadata": {"annotations": annotations}})).await
}

/// Opens the readiness gate for the run that followed so many deaths, or with `None` closes it.
pub async fn set_serving(kubernetes: &Kubernetes, pod: &Pod, deaths: Option<u32>) -> Outcome {
    let (status, reason, message) = match deaths {
        Some(deaths) => ("True", "Vouched", format!("{VOUCHED_AFTER}{deaths}")),
        None => ("False", "OutOfService", "See the EtcdMember's conditions".into()),
    };
    let condition = json!({
        "type": names::READINESS_GATE,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": conditions::time(Timestamp::now()),
    });
    kubernetes.patch(pod, Some("status"), Unchanged::Identity, json!({"status": {"conditions": [condition]}})).await
}

/// The annotation is written last, so that a correction that is cut short is made again.
pub async fn correct_in_place(context: &Context, sight: &Sight, pod: &Pod) -> Outcome {
    let blueprint = Blueprint::new(&context.settings, &sight.objects, Some(&sight.seen.record), &pod.name_any());
    let (has, wanted) = (template::of_pod(pod), blueprint.template());
    if has.resources != wanted.resources {
        let etcd = pod.spec.iter().flat_map(|spec| &spec.containers).find(|it| it.name == names::CONTAINER);
        let is_limited =
            etcd.and_then(|it| it.resources.as_ref()?.limits.as_ref()).is_some_and(|it| it.contains_key("memory"));
        let is_starved = sight
            .seen
            .member(&pod.name_any())
            .and_then(|it| sight.seen.fault(it))
            .is_some_and(|it| it.reason == Reason::OutOfMemory);
        if is_starved && is_limited && !blueprint.resources().limits.contains_key("memory") {
            let message =
                "Kubernetes cannot take the memory limit off a Pod; set a higher spec.resources.limits.memory";
            return Err(Failure::Refused(Hold::new(Reason::ObjectRefused, message)));
        }
        let patch = json!({"spec": {"containers": [{"name": names::CONTAINER, "resources": blueprint.resources()}]}});
        context.kubernetes.patch(pod, Some("resize"), Unchanged::Identity, patch).await?;
    }
    let annotation = template::to_annotation(Template { fixed: has.fixed, ..wanted });
    let mut patch = json!({"metadata": {"annotations": {template::ANNOTATION: annotation}}});
    if has.image != wanted.image {
        patch["spec"]["containers"] = json!([{"name": names::CONTAINER, "image": blueprint.image()}]);
    }
    context.kubernetes.patch(pod, None, Unchanged::Identity, patch).await
}
