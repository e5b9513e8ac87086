//! The first formation, and the rule that there is never a second.

use std::time::Duration;

use api::{Medium, Reason, names};

use super::rebuild;
use crate::{
    Change, Entry, Founding, Hold, Member, Observation, Pod, Record, Response, Stage, Step, foreign, majority,
    recovery, step::Ruling,
};

/// A deleted cluster's objects normally go in seconds. After this long, their names are skipped instead.
const LEFTOVERS_WAIT: Duration = Duration::from_secs(60);
/// Founders that fail on their own are not discarded faster than this.
const REFOUND_AFTER: Duration = Duration::from_secs(30);

/// A formation takes less than this, so founders that are ready and still unheard are out of our reach.
const BLIND_AFTER: Duration = Duration::from_secs(30);

/// For a cluster with no record, or with the record of one that the user deleted.
pub(super) fn begin(seen: &Observation) -> Ruling {
    let owned = |member: &Member| member.object.as_ref().is_some_and(|object| object.owned);
    let holder = seen.members.iter().find(|it| it.live_volume().is_some() || it.live_pod().is_some() || owned(it));
    if seen.recorded && holder.is_some() {
        return Step::write(&seen.record, Change::Resume, |record| record.retired = false);
    }
    if holder.is_some() || seen.wish.reported_cluster_id.is_some() {
        return rebuild::from_etcd(seen).map(Some).ok_or_else(|| {
            let what = holder.map_or("the cluster has formed before".into(), |it| format!("{} may hold data", it.name));
            let record = names::record(&seen.wish.name);
            let message = format!("will not form a cluster: {what}, and there is no ConfigMap {record}. Restore that, or delete the EtcdCluster and its PVCs to start empty");
            Hold::new(Reason::RecordMissing, message)
        });
    }
    let is_leftover = |member: &&Member| {
        let object = member.object.as_ref().is_some_and(|object| object.leftover);
        object || member.pod.is_some() || member.volume.as_ref().is_some_and(|volume| !volume.kept)
    };
    if let Some(leftover) = seen.members.iter().find(is_leftover)
        && seen.since(seen.wish.created_at) < LEFTOVERS_WAIT
    {
        return Err(Hold::new(
            Reason::Forming,
            format!("waits for the objects of the earlier {} to go", leftover.name),
        ));
    }
    Step::write(&Record::blank(seen.wish.peer_urls.tls), Change::Found, |record| found(seen, record))
}

/// A restore has one founder, the seed, and the others join it. A move has none.
pub(crate) fn found(seen: &Observation, record: &mut Record) {
    record.roster.iter_mut().for_each(|entry| entry.stage = Stage::Out);
    (record.peer_tls, record.tls) = (seen.wish.peer_urls.tls, None);
    let restore = seen.wish.restore.clone().filter(|_| seen.wish.replicas > 0);
    let founders = if restore.is_some() || seen.wish.join.is_some() { 0 } else { seen.wish.replicas };
    match restore {
        Some(restore) => recovery::sow(seen, record, recovery::Source::Snapshot(Box::new(restore)), None),
        None => record.seeding = None,
    }
    let free = (record.next_serial..u32::MAX).map(|serial| (serial, names::member(&seen.wish.name, serial)));
    for (serial, name) in free.filter(|(_, name)| seen.member(name).is_none()).take(founders) {
        record.roster.push(Entry::new(name, Stage::Founder, seen.wish.medium, seen.wish.storage_class.clone()));
        record.next_serial = serial + 1;
    }
    record.founding = Some(Founding {
        token: format!("{}-{:x}", seen.wish.name, seen.now.as_nanosecond()),
        spec: seen.wish.founding_digest.clone(),
        started_at: seen.now,
        formed_at: None,
    });
}

/// Records the formation once a majority of the founders answers. Until then no client has been let in, so founders
/// that cannot succeed are simply discarded.
pub(super) fn complete(seen: &Observation) -> Ruling {
    if seen.record.is_formed() {
        return Ok(None);
    }
    if let Some(membership) = seen.membership.as_ref().filter(|_| seen.has_healthy_majority()) {
        return Step::write(&seen.record, Change::Formed, |record| {
            record.cluster_id = Some(membership.cluster_id);
            record.version = seen.healthy_voters().find_map(|member| member.status()?.version.parse().ok());
            record.founding.iter_mut().for_each(|founding| founding.formed_at = Some(seen.now));
            for member in seen.healthy_voters() {
                record.edit(&member.name, |entry| revoke(seen, member, entry));
            }
        });
    }
    // The kubelet's probe passes only with quorum, and a client that goes round the Service may have written.
    let serving = seen.active().filter(|(member, _)| member.live_pod().is_some_and(Pod::probe_passes)).count();
    if serving >= majority(seen.active().count()) {
        if seen.unread_for < BLIND_AFTER || seen.members.iter().any(|member| member.status().is_some()) {
            return Ok(None);
        }
        let message = "the kubelets find the founders ready, but the operator cannot reach them to let clients in";
        return Err(Hold::new(Reason::EtcdUnreachable, message));
    }
    match (why_refound(seen), &seen.wish.join) {
        (Some(why), _) => Step::write(&seen.record, Change::Refound(why), |record| found(seen, record)),
        (None, Some(terms)) if seen.active().next().is_none() => foreign::begin(seen, terms),
        (None, _) => Ok(None),
    }
}

/// From here on the member never starts empty, and a Memory member is tied to its present Pod.
pub(crate) fn revoke(seen: &Observation, member: &Member, entry: &mut Entry) {
    entry.stage = Stage::Revoked;
    entry.id = seen.listed(member).map(|listed| listed.id);
    entry.pod_uid = member.pod.as_ref().filter(|_| entry.medium == Medium::Memory).map(|pod| pod.uid.clone());
}

fn why_refound(seen: &Observation) -> Option<String> {
    let founding = seen.record.founding.as_ref()?;
    if founding.spec != seen.wish.founding_digest {
        return Some("the spec has changed".into());
    }
    if let Some((member, _)) = seen.active().find(|(member, _)| member.is_deleted()) {
        return Some(format!("{} was deleted", member.name));
    }
    let may_heal = seen.wish.self_heal.enabled && seen.since(founding.started_at) >= REFOUND_AFTER;
    seen.active().filter(|_| may_heal).find_map(|(member, _)| {
        let fault = seen.fault(member)?;
        let node_is_gone = fault.response == Response::ReplaceAfterNodeLost
            && seen.ages(member).unwell >= seen.wish.self_heal.node_lost_after.0;
        (fault.response == Response::Replace || node_is_gone).then(|| format!("{}: {}", member.name, fault.detail))
    })
}
