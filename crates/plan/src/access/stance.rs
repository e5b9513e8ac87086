//! What the state of a cluster means for its EtcdUsers.

use api::Reason;

use crate::{Hold, Observation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// There is no such cluster, or it is being deleted.
    Absent,
    /// No etcd serves anyone: the cluster is parked, or has yet to form or resume.
    Stopped,
    Suspended,
    /// The users are the source's until its members have retired.
    MovingIn,
    /// It may be serving someone, and takes no change from us.
    Unavailable,
    Reachable,
}

pub fn stance(seen: &Observation) -> Stance {
    let has_pods = seen.members.iter().any(|member| member.pod.is_some());
    let is_forming = seen.recorded && (!seen.record.is_formed() || seen.record.retired);
    if is_forming || (!has_pods && (seen.record.parked || !seen.recorded)) {
        Stance::Stopped
    } else if seen.wish.suspend {
        Stance::Suspended
    } else if seen.is_moving_in() {
        Stance::MovingIn
    } else if seen.healthy_voters().next().is_some() {
        Stance::Reachable
    } else {
        Stance::Unavailable
    }
}

impl Stance {
    /// Whether a deleted EtcdUser may go while etcd still has its user. That user is deleted as soon as etcd answers.
    pub fn lets_go_unrevoked(self) -> bool {
        matches!(self, Self::Absent | Self::Stopped)
    }

    /// What keeps the operator from changing the users of `cluster`.
    pub fn hold(self, cluster: &str) -> Option<Hold> {
        let (reason, message) = match self {
            Self::Absent => (Reason::ClusterNotFound, format!("there is no EtcdCluster {cluster} in this namespace")),
            Self::Stopped => (Reason::ClusterUnavailable, format!("{cluster} is parked, or has not formed yet")),
            Self::Suspended => (Reason::ClusterUnavailable, format!("{cluster} has spec.suspend: true")),
            Self::MovingIn => (Reason::ClusterUnavailable, format!("the source of {cluster} has not retired yet")),
            Self::Unavailable => (Reason::ClusterUnavailable, format!("{cluster} has no quorum, or cannot be reached")),
            Self::Reachable => return None,
        };
        Some(Hold::new(reason, message))
    }

    /// What keeps a user from being given credentials. While authentication is off, any certificate opens every key.
    pub fn hold_credentials(self, cluster: &str, is_wanted: bool, is_on: bool) -> Option<Hold> {
        if self != Self::Absent && !is_wanted {
            return Some(Hold::new(Reason::AuthDisabled, format!("{cluster} needs spec.auth.enabled: true")));
        }
        let pending = || Hold::new(Reason::SwitchingAuth, format!("{cluster} has not turned authentication on yet"));
        self.hold(cluster).or_else(|| (!is_on).then(pending))
    }
}
