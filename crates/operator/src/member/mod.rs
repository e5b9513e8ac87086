//! The member reconciler. It owns one Pod and one PVC.

pub mod defrag;
mod last_good;
pub mod pod;
mod pod_spec;
pub mod pod_tls;
mod scheduling;
pub mod status;
pub mod succession;
pub mod template;
pub mod volume;

use std::sync::Arc;

use api::{EtcdCluster, EtcdMember, ExtraMetadata, Reason};
use kube::{ResourceExt, core::ObjectMeta, runtime::controller::Action};
use plan::{Hold, Stage};
use serde_json::json;

use crate::{
    act,
    cluster::retention,
    context::Context,
    kubernetes::{Failure, Outcome, refusal},
    look::{self, Objects, Sight},
    owned,
    watch::{Key, readable},
};

pub fn metadata(sight: &Sight, name: &str) -> ObjectMeta {
    let cluster = &*sight.objects.cluster;
    let mut owner = owned::owner(cluster, true);
    owner.block_owner_deletion = Some(true);
    owned::member_metadata(cluster, name, &ExtraMetadata::default(), retention::anchored(sight, owner))
}

pub async fn reconcile(member: Arc<EtcdMember>, context: Arc<Context>) -> Outcome<Action> {
    // Fetch and validate, with what etcd last said.
    let (key, name) = (Key::of_member(&member), member.name_any());
    let cluster = context.caches.clusters.get(&key.namespace, &key.name);
    let is_deleted = member.metadata.deletion_timestamp.is_some();
    let Some(cluster) =
        cluster.filter(|it| it.metadata.deletion_timestamp.is_none() && !owned::is_leftover(&member.metadata, it))
    else {
        return without_cluster(&context, &member).await.map(|()| Action::await_change());
    };
    let problem = readable::problem(&*member).or(readable::problem(&*cluster));
    let sight = match problem {
        Some(problem) => Err(Failure::Refused(Hold::new(Reason::InvalidSpec, problem))),
        None => Sight::cached(&context, cluster).await,
    };
    let is_out = |sight: &Sight| sight.seen.record.entry(&name).is_some_and(|entry| entry.stage == Stage::Out);
    if is_deleted && !sight.as_ref().is_ok_and(is_out) && look::is_member_crd_going(&context).await? {
        return owned::set_finalizer(&context.kubernetes, &*member, false).await.map(|()| Action::await_change());
    }
    let sight = match sight {
        Err(Failure::Refused(hold)) => {
            return status::write_problem(&context, &member, &hold).await.map(|()| Action::await_change());
        }
        sight => sight?,
    };

    // Sync primitives.
    let obstacle = refusal(Box::pin(sync(&context, &sight, &name)).await)?;

    // Check health as closely as the next step needs, and take it.
    let (sight, decision) = sight.decide(&context, |seen| plan::member::next(seen, &name)).await?;
    crate::metrics::decided(&context, &sight, Some(&name), &decision);
    let taken = match &decision.step {
        Some(step) => act::take(&context, &sight, Some(&member), step).await,
        None => Ok(None),
    };
    let refused = taken.as_ref().ok().and_then(Option::as_ref).or(obstacle.as_ref());
    let action = act::requeue(&sight.seen, refused.is_some() || decision.hold.is_some());
    status::write(&context, &sight, &name, refused.or(decision.hold.as_ref())).await?;
    taken.map(|_| action)
}

/// When the cluster goes, its members leave etcd alone and their PVCs to `whenDeleted`. Only a live read may say so.
async fn without_cluster(context: &Context, member: &EtcdMember) -> Outcome {
    let key = Key::of_member(member);
    let is_deleted = member.metadata.deletion_timestamp.is_some();
    if !is_deleted && !member.owner_references().is_empty() {
        return Ok(());
    }
    let live = context.kubernetes.get_metadata::<EtcdCluster>(Some(&key.namespace), &key.name).await?;
    let owner = member.owner_references().iter().find(|owner| owner.kind == "EtcdCluster");
    let is_its_own = |cluster: &ObjectMeta| owner.is_none_or(|owner| Some(&owner.uid) == cluster.uid.as_ref());
    if live.is_some_and(|cluster| cluster.deletion_timestamp.is_none() && is_its_own(&cluster)) {
        Err(Failure::Stale)
    } else if is_deleted {
        // On the way back it may still need a Pod, and the cluster lets it go once it is out.
        let cluster = context.caches.clusters.get(&key.namespace, &key.name).filter(|it| is_its_own(&it.metadata));
        let is_needed = cluster.is_some_and(|it| retention::waits_for_etcd(&Objects::cached(&context.caches, it)));
        if is_needed && !look::is_member_crd_going(context).await? {
            return Ok(());
        }
        owned::set_finalizer(&context.kubernetes, member, false).await
    } else {
        let message =
            format!("there is no EtcdCluster {} in this namespace; create that, or delete this member", key.name);
        status::write_problem(context, member, &Hold::new(Reason::NotInRoster, message)).await
    }
}

/// Keeps what can change in place as the spec says, and adopts objects that a backup tool has restored without owners.
async fn sync(context: &Context, sight: &Sight, name: &str) -> Outcome {
    let (kubernetes, cluster) = (&context.kubernetes, &*sight.objects.cluster);
    let is_active =
        sight.seen.record.entry(name).is_some_and(|entry| entry.stage != Stage::Out) && !sight.seen.record.retired;
    let Some(member) = sight.objects.member(name).filter(|it| is_active && !it.spec.suspend && !cluster.spec.suspend)
    else {
        return Ok(());
    };
    if member.metadata.deletion_timestamp.is_none() {
        owned::set_finalizer(kubernetes, member, true).await?;
        owned::ensure(kubernetes, cluster, Some(member), &metadata(sight, name), json!({})).await?;
        pod::sync(kubernetes, sight, member).await?;
        succession::sync(kubernetes, sight, member).await?;
    }
    volume::sync(kubernetes, sight, name).await
}
