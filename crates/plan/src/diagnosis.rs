//! What is wrong with a member, and what kind of response that calls for.

use std::time::Duration;

use api::{Medium, Reason};

use crate::{Container, Entry, Exit, Member, Observation, Pod, Pulse, Stage, last_words::Words, member::defrag};

/// A member that has just started is not yet expected to answer, or to have found its peers.
const START_UP: Duration = Duration::from_secs(5);
/// One that has a leader may still spend seven seconds on its announcement before it opens its client port.
pub const ANNOUNCING: Duration = Duration::from_secs(12);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub reason: Reason,
    pub response: Response,
    /// What was seen and, where a person must act, what to do.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    /// The cause is certain, and a fresh member will not have it.
    Replace,
    /// An address can briefly be another Pod's, so wrong IDs must last a moment.
    ReplaceOnceSure,
    ReplaceAfterRestarts,
    ReplaceAfterNodeLost,
    RestartThenReplace,
    /// The data is intact on its PVC.
    NewPod,
    /// A successor would fail in the same way, so only a person can help.
    NeedsFix,
    /// Slow, or out of our sight, and not dead.
    LeaveAlone,
}

/// The table of faults. `docs/concepts.md` has the same one.
fn response(reason: Reason, entry: &Entry) -> Response {
    use Reason::*;
    let data_dies_with_pod = entry.medium == Medium::Memory && entry.stage == Stage::Revoked;
    match reason {
        DataCorrupt | DataLost | RemovedFromEtcd | VolumeLost | JoinStalled | MissedFormation => Response::Replace,
        PodLost if data_dies_with_pod => Response::Replace,
        PodLost => Response::NewPod,
        DataDiverged => Response::Replace,
        ForeignData => Response::ReplaceOnceSure,
        CrashLoop => Response::ReplaceAfterRestarts,
        NodeLost | PodStuck => Response::ReplaceAfterNodeLost,
        Unresponsive | Isolated => Response::RestartThenReplace,
        OutOfMemory
        | BadFlag
        | ImageUnavailable
        | ConfigMissing
        | VolumeFull
        | PermissionDenied
        | Unschedulable
        | UnsupportedVersionChange => Response::NeedsFix,
        _ => Response::LeaveAlone,
    }
}

type Finding = Option<(Reason, String)>;

pub(crate) fn diagnose(seen: &Observation, member: &Member, entry: &Entry) -> Option<Fault> {
    if seen.is_resting(member) && member.live_pod().is_none() {
        return None;
    }
    let found = lost_for_good(seen, member, entry).or_else(|| diverged(entry)).or_else(|| symptom(seen, member, entry));
    let (reason, detail) = stalled(seen, member, entry, &found).or(found)?;
    let fault = Fault { reason, response: response(reason, entry), detail };
    // A Pod that we ended ourselves is not lost.
    (fault.response != Response::NewPod || seen.record.claim(&member.name).is_none()).then_some(fault)
}

/// Faults that hold whatever the process is doing.
fn lost_for_good(seen: &Observation, member: &Member, entry: &Entry) -> Finding {
    let has_data = entry.stage == Stage::Revoked;
    let listed = seen.listed(member);
    // A founder is listed from the start, whether or not it has run.
    let was_listed = has_data || (entry.stage == Stage::Founder && seen.record.is_formed());
    if was_listed && seen.membership.is_some() && listed.is_none() {
        return Some((Reason::RemovedFromEtcd, "etcd no longer lists it as a member".into()));
    }
    if entry.late && listed.is_some_and(|it| !it.started) && !member.answers() {
        return Some((Reason::MissedFormation, "the cluster formed without it".into()));
    }
    let detail = match (entry.medium, &member.volume, member.live_pod()) {
        (Medium::Pvc, None, _) if has_data => "its PVC is gone",
        (Medium::Pvc, Some(volume), _) if volume.terminating => "its PVC is being deleted",
        (Medium::Pvc, Some(volume), _) if volume.lost => "its PVC has lost its volume",
        (Medium::Memory, _, pod) if has_data && pod.is_none_or(|pod| Some(&pod.uid) != entry.pod_uid.as_ref()) => {
            return Some((Reason::PodLost, "the Pod that held its data in memory is gone".into()));
        }
        _ => return None,
    };
    Some((Reason::VolumeLost, detail.into()))
}

fn diverged(entry: &Entry) -> Finding {
    let revision = entry.diverged_at?;
    Some((Reason::DataDiverged, format!("its data differs from that of a majority at revision {revision}")))
}

/// A joiner that gets nowhere is tried again, unless the next one would meet the same obstacle.
fn stalled(seen: &Observation, member: &Member, entry: &Entry, found: &Finding) -> Finding {
    let timeout = seen.wish.self_heal.join_timeout;
    let explained = found.as_ref().is_some_and(|(reason, _)| {
        *reason == Reason::DnsUnavailable || matches!(response(*reason, entry), Response::NeedsFix | Response::Replace)
    });
    let stalled = seen.ages(member).stalled;
    (!explained && !stalled.is_zero() && stalled >= timeout.0)
        .then(|| (Reason::JoinStalled, format!("it has made no progress in joining for {timeout}")))
}

fn symptom(seen: &Observation, member: &Member, entry: &Entry) -> Finding {
    let node = member.node.as_ref().map_or("", |node| &node.name);
    let answers_as_itself = member.answers() && !seen.is_foreign(member);
    let Some(pod) = &member.pod else {
        return (entry.stage == Stage::Revoked).then(|| (Reason::PodLost, "its Pod is gone".into()));
    };
    // A Pod that has no node yet shares the fate of the last one only if its volume ties it there.
    let is_free =
        matches!(&pod.container, Container::Blocked(Reason::Unschedulable, words) if !blames_the_volume(words));
    let node_is_lost = member.node_is_lost() && !is_free;
    if node_is_lost && !answers_as_itself {
        return Some((Reason::NodeLost, format!("node {node} is gone or not ready, and etcd on it does not answer")));
    }
    if pod.terminating.is_some_and(|deadline| seen.now > deadline) {
        return Some((Reason::PodStuck, "its Pod is still terminating after its grace period".into()));
    }
    if pod.is_going() {
        return Some((
            Reason::PodLost,
            format!("its Pod {}", if pod.failed { "has failed" } else { "is terminating" }),
        ));
    }
    if node_is_lost {
        return Some((Reason::NodeNotReady, format!("node {node} is not ready, but etcd on it answers")));
    }
    if seen.is_healthy(member) {
        return None;
    }
    let is_announcing = member.status().is_none() && member.has_leader() == Some(true) && pod.probe_passes();
    let start_up = if is_announcing { ANNOUNCING } else { START_UP };
    match &pod.container {
        Container::Running { since, .. } if seen.since(*since) < start_up && !seen.is_foreign(member) => {
            pod.exit.as_ref().and_then(inherited)
        }
        Container::Running { .. } => while_running(seen, member, pod),
        // The kubelet reports a start a second late, and an answer is newer than that.
        _ if member.answers() => None,
        Container::Creating | Container::Held => None,
        Container::Blocked(reason, words) => Some((*reason, format!("{words}; {}", fix(*reason)))),
        Container::Exited => after_exit(seen, member, entry, pod.exit.as_ref()?),
    }
}

/// Whether the scheduler's words say that the Pod's volume keeps it off some node.
pub(crate) fn blames_the_volume(words: &str) -> bool {
    ["volume node affinity", "PersistentVolume", "volume zone"].iter().any(|it| words.contains(it))
}

fn while_running(seen: &Observation, member: &Member, pod: &Pod) -> Finding {
    member.answer.as_ref()?;
    let others_have_quorum = seen.membership.is_some();
    let is_learner = seen.listed(member).is_some_and(|listed| listed.learner);
    let (reason, detail) = if seen.is_foreign(member) {
        (Reason::ForeignData, "it answers with the ID of another member or cluster")
    } else if member.answers() && defrag::claim(seen, member).is_some() {
        // We took it out of service for this, and the call has its own deadline.
        return None;
    } else if member.vitals().is_some_and(|vitals| vitals.defragmenting) {
        (Reason::Defragmenting, "it serves nothing until the defragmentation ends")
    } else if member.has_leader() == Some(false) && member.lookups_fail {
        (Reason::DnsUnavailable, "it cannot look up its peers; repair the cluster's DNS")
    } else if member.has_leader() == Some(false) {
        if !others_have_quorum || is_learner {
            return None;
        }
        (Reason::Isolated, "it has no leader, though the others have quorum")
    } else if member.vitals().is_some_and(|vitals| vitals.takes_no_login) {
        return None;
    } else if member.status().is_none() && pod.probe_passes() {
        (Reason::EtcdUnreachable, "the kubelet finds it ready, but the operator gets no answer from it")
    } else if member.answers() {
        if !others_have_quorum || is_learner || member.status().is_some_and(|status| status.in_step) {
            return None;
        }
        (Reason::Slow, "it has a leader, but does not serve a read in time; look at its disk and CPU")
    } else if member.pulse() == Some(&Pulse::Closed) {
        (Reason::Loading, "it is still opening its data")
    } else {
        (Reason::Unresponsive, "it runs, but answers neither the operator nor the kubelet")
    };
    Some((reason, detail.into()))
}

fn after_exit(seen: &Observation, member: &Member, entry: &Entry, exit: &Exit) -> Finding {
    let reason = match exit.words {
        _ if inherited(exit).is_some() => return inherited(exit),
        Some(Words::Corrupt) => Reason::DataCorrupt,
        Some(Words::Forgot) => Reason::DataLost,
        Some(Words::NoPeers | Words::StaleTicket) if entry.stage == Stage::Revoked => Reason::DataLost,
        // A joiner's next start gets a fresh ticket.
        Some(Words::NoPeers | Words::StaleTicket) => return None,
        // Nor is one exit a loop: a reboot of the node causes one.
        _ if seen.recent_restarts(member) == 0 => return None,
        _ => return Some((Reason::CrashLoop, format!("etcd exited with code {}", exit.code))),
    };
    let what = if reason == Reason::DataCorrupt { "its data is damaged" } else { "its data directory is empty" };
    Some((reason, format!("{what} ({})", last_line(exit))))
}

fn inherited(exit: &Exit) -> Finding {
    if exit.out_of_memory {
        return Some((
            Reason::OutOfMemory,
            format!("etcd was killed for lack of memory; {}", fix(Reason::OutOfMemory)),
        ));
    }
    let reason = match exit.words? {
        Words::NoSpace => Reason::VolumeFull,
        Words::NoPermission => Reason::PermissionDenied,
        Words::BadFlag => Reason::BadFlag,
        Words::WrongVersion => Reason::UnsupportedVersionChange,
        Words::Corrupt | Words::Forgot | Words::NoPeers | Words::StaleTicket => return None,
    };
    Some((reason, format!("etcd says \"{}\"; {}", last_line(exit), fix(reason))))
}

fn last_line(exit: &Exit) -> &str {
    // etcd's JSON line carries the error, and the bare `panic:` line after it does not.
    exit.log.lines().rfind(|line| !line.starts_with("panic:")).or(exit.log.lines().last()).unwrap_or_default()
}

fn fix(reason: Reason) -> &'static str {
    match reason {
        Reason::OutOfMemory => "raise spec.resources.limits.memory",
        Reason::BadFlag => "correct spec.options.extraArgs or spec.pod.env",
        Reason::ImageUnavailable | Reason::UnsupportedVersionChange => "correct spec.version or spec.image",
        Reason::ConfigMissing => "create it, or correct spec.pod",
        Reason::VolumeFull => "raise spec.storage.size",
        Reason::PermissionDenied => "correct spec.pod.securityContext, or the owner of the volume's files",
        _ => "make room, or correct spec.resources, spec.pod or spec.storage",
    }
}

#[cfg(test)]
#[path = "diagnosis_tests.rs"]
mod tests;
