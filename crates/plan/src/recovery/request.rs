//! Whether an EtcdRecovery may begin.
//!
//! One that cannot is refused for good wherever waiting could last: it must never lie in wait for some later outage.

use std::time::Duration;

use api::{Reason, Restore};
use jiff::Timestamp;

use super::{Source, seed, source};
use crate::{Change, ClusterId, Container, Hold, Member, Observation, Response, Step, gate, majority, step::Ruling};

/// Members that are on their way up are waited for this long. A volume can fail to attach for ever.
const STARTING_FOR: Duration = Duration::from_secs(120);
/// A creation time is cut to whole seconds, and comes from another clock.
const SKEW: Duration = Duration::from_secs(2);

/// An EtcdRecovery that has not finished.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub uid: String,
    pub created_at: Timestamp,
    pub cluster_id: Option<ClusterId>,
    pub member: Option<String>,
    pub restore: Option<Restore>,
    pub force: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Wait(Hold),
    Refusal(Hold),
}

/// The source from which `request` would begin now.
pub fn assess(seen: &Observation, request: &Request) -> Result<Source, Obstacle> {
    if let Some(why) = why_refuse(seen, request) {
        return Err(Obstacle::Refusal(Hold::new(Reason::RecoveryRefused, why)));
    }
    let wait = |reason, message: &str| Err(Obstacle::Wait(Hold::new(reason, message)));
    if seen.wish.suspend {
        return wait(Reason::Suspended, "the cluster has spec.suspend: true");
    }
    if seen.record.seeding.is_some() {
        return wait(Reason::AwaitingTurn, "another recovery is under way");
    }
    gate::may_abandon(seen, request.force).map_err(Obstacle::Wait)?;
    if let Some(member) = awaited(seen, request) {
        return wait(Reason::Starting, &format!("{} is starting, and may bring back quorum or data", member.name));
    }
    match &request.restore {
        Some(restore) => Ok(Source::Snapshot(Box::new(restore.clone()))),
        None => source::choose(seen, request.member.as_deref()).map_err(Obstacle::Refusal),
    }
}

fn why_refuse(seen: &Observation, request: &Request) -> Option<String> {
    let record = &seen.record;
    let Some(id) = record.cluster_id.filter(|_| !record.retired) else {
        return Some(match seen.recorded {
            true => "the cluster has not formed or resumed yet; a new one takes spec.bootstrap.restore".into(),
            false => "the cluster has no record; put that back first".into(),
        });
    };
    Some(if let Some(wanted) = request.cluster_id.filter(|wanted| *wanted != id) {
        format!("spec.clusterID is {wanted}, and the cluster's ID is {id}")
    } else if record.origin.as_ref().is_some_and(|it| seen.since(request.created_at) > seen.since(it.at) + SKEW) {
        "the cluster has been restored or recovered since this was asked for".into()
    } else if record.parked || seen.wish.replicas == 0 {
        "the cluster is parked; raise spec.replicas first".into()
    } else if seen.membership.is_some() && !request.force {
        "the cluster has quorum, so nothing needs recovering; to replace it all the same, force the recovery".into()
    } else if seen.is_moving_in() && !request.force {
        "the source's members have not retired, and may have quorum or later writes; stop them for good, then force the recovery".into()
    } else {
        return None;
    })
}

/// Its etcd is about to run, or to answer, over data that is whole as far as we know.
fn is_starting(seen: &Observation, member: &Member) -> bool {
    let is_due = match member.live_pod().map(|pod| &pod.container) {
        Some(Container::Blocked(..)) => false,
        Some(_) => true,
        None => source::has_volume(seen, member) && !seen.is_resting(member) && !member.is_suspended(),
    };
    let is_sound =
        seen.fault(member).is_none_or(|fault| fault.response == Response::NewPod || fault.reason == Reason::Loading);
    is_due && is_sound && !member.answers() && !member.node_is_lost()
}

/// A member that is starting, if with it quorum may return or the choice of a survivor may change.
fn awaited<'a>(seen: &'a Observation, request: &Request) -> Option<&'a Member> {
    let hopeful = seen.with_data().filter(|member| member.answers() || is_starting(seen, member)).count();
    let matters = request.restore.is_none() || hopeful >= majority(seen.with_data().count());
    let is_patient = matters && !request.force && seen.unread_for < STARTING_FOR;
    seen.with_data().find(|member| is_patient && is_starting(seen, member))
}

/// What holds a request back is told by the EtcdRecovery, and not by the cluster.
pub(crate) fn begin(seen: &Observation) -> Ruling {
    let last = seen.record.origin.as_ref().and_then(|origin| origin.recovery.as_ref());
    // The record remembers one recovery, so that one's status must say that it is done before the next begins.
    if seen.wish.recoveries.iter().any(|request| Some(&request.uid) == last) {
        return Ok(None);
    }
    let due = seen.wish.recoveries.iter().find_map(|request| Some((request, assess(seen, request).ok()?)));
    let Some((request, source)) = due else { return Ok(None) };
    Step::write(&seen.record, Change::Sow(None), |record| seed::sow(seen, record, source, Some(&request.uid)))
}
