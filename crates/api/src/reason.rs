use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! reasons {
    ($($(#[$doc:meta])* $name:ident $(=> $runbook:literal)?,)*) => {
        /// The reason of a condition or an Event. The same word names the cause in code, in status and in the runbooks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Reason {
            $($(#[$doc])* $name,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The anchor of the runbook in `docs/operations.md`, for a reason that may need a person.
            pub fn runbook(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => None$(.or(Some($runbook)))?,)*
                }
            }
        }
    };
}

reasons! {
    // All is well, or on its way.
    /// The member is a healthy voter in service, or the cluster matches its spec.
    Healthy,
    /// A majority of the voters is healthy.
    QuorumAvailable,
    /// The operator is not held back.
    NotWaiting,
    /// The founders have not formed a cluster yet.
    Forming,
    /// The Pod, or etcd in it, is starting.
    Starting,
    /// The Pod is ready for its ticket, and waits to be added as a learner.
    WaitingToJoin,
    /// The learner is copying the data.
    CatchingUp,
    /// The member is being taken out of etcd.
    Leaving,
    /// The member's Pod is being replaced by another over the same volume.
    Restarting,
    /// The member's `spec.paused` is set.
    Paused,
    /// The cluster has `replicas: 0`.
    Parked,
    /// `spec.suspend` is set.
    Suspended,
    /// Members are being added.
    ScalingUp,
    /// Members are being removed.
    ScalingDown,
    /// Members are being given the present spec, one at a time.
    Rolling,
    /// etcd is lowering its data to an earlier minor version, ahead of the roll.
    Downgrading,
    /// A member is being restarted or replaced.
    Replacing,
    /// A field of the member's spec asks for the step.
    Requested,
    /// A CA is being rotated, or a port's TLS settings are being changed.
    ChangingTls,
    /// cert-manager has not issued a certificate yet.
    CertificatePending => "certificatepending",

    // Faults that replacing the member cures.
    /// etcd cannot read its log or its database.
    DataCorrupt,
    /// The member runs, and its data differs from that of a majority.
    DataDiverged => "datadiverged",
    /// The data directory of a member that had data is empty.
    DataLost,
    /// Someone else took the member out of etcd's membership.
    RemovedFromEtcd,
    /// The data directory belongs to another member or cluster.
    ForeignData,
    /// etcd keeps exiting, for no recognised cause.
    CrashLoop => "crashloop",
    /// The Pod was deleted, evicted or has failed.
    PodLost,
    /// The PVC is deleted, terminating or Lost.
    VolumeLost,
    /// The node is off, cut off or deleted, and etcd on it does not answer.
    NodeLost => "nodelost",
    /// The Pod is still terminating after its grace period.
    PodStuck => "nodelost",
    /// The process runs and answers nothing.
    Unresponsive,
    /// The member answers, but is cut off from its peers.
    Isolated,
    /// The member has made no progress in joining.
    JoinStalled => "joinstalled",
    /// The cluster formed without this founder.
    MissedFormation,
    /// etcd lists a member that no EtcdMember stands for.
    OrphanMember,

    // Faults that a successor would inherit.
    /// etcd was killed for using too much memory.
    OutOfMemory => "outofmemory",
    /// etcd refuses one of its flags or variables.
    BadFlag => "badflag",
    /// The image cannot be pulled or run.
    ImageUnavailable => "imageunavailable",
    /// A Secret or ConfigMap that the Pod needs is missing.
    ConfigMissing => "configmissing",
    /// The data volume has no space left.
    VolumeFull => "volumefull",
    /// etcd may not read or write its files.
    PermissionDenied => "permissiondenied",
    /// No node or volume fits the Pod.
    Unschedulable => "unschedulable",
    /// The API server refuses an object that the operator needs to write.
    ObjectRefused => "objectrefused",
    /// An object that is not the cluster's has a name that the cluster needs.
    NameTaken => "nametaken",

    // Slow, not dead.
    /// etcd is opening its database.
    Loading,
    /// etcd answers, but not in time.
    Slow => "slow",
    /// etcd is defragmenting its database.
    Defragmenting,
    /// The member cannot look up its peers' names.
    DnsUnavailable => "dnsunavailable",
    /// The node is not ready, but etcd on it answers.
    NodeNotReady => "nodelost",
    /// The kubelet finds etcd ready, but the operator cannot reach it.
    EtcdUnreachable => "etcdunreachable",

    // Why a step is held back.
    /// No majority of the voters is healthy.
    QuorumLost => "quorumlost",
    /// The step would leave the cluster without a healthy majority.
    WouldLoseQuorum => "wouldlosequorum",
    /// No learner is added while a voter is unhealthy.
    VoterUnhealthy => "wouldlosequorum",
    /// A healthy voter leaves only after its successor is promoted.
    AwaitingSuccessor,
    /// Another member's step comes first.
    AwaitingTurn,
    /// The PodDisruptionBudget does not show the change yet.
    AwaitingBudget,
    /// The successor cannot be scheduled, and its predecessor cannot go first.
    NoRoom => "unschedulable",
    /// The fault has not lasted long enough to act on.
    AwaitingTimeout,
    /// Fresh members have failed in the same way, so the next replacement is delayed.
    HealBackOff,
    /// Fresh members keep failing in the same way, so replacing has stopped.
    HealingStopped => "healingstopped",
    /// `selfHeal.enabled` is false.
    SelfHealDisabled => "selfhealdisabled",
    /// Stopping a Memory member would lose its data.
    MemoryCannotStop,
    /// The member's volume cannot hold the second copy that a defragmentation makes.
    NoRoomToDefragment => "defragfailed",
    /// etcd did not finish a defragmentation.
    DefragFailed => "defragfailed",
    /// The member is about to leave, has wrong data, or is on a node that is being emptied, so it is not made the leader.
    CannotLead,

    // Brakes.
    /// The operator's stop is on, for every cluster.
    DisruptionsStopped => "disruptionsstopped",
    /// The ConfigMap of the operator's brakes cannot be read, which counts as its stop.
    BrakesUnreadable => "brakesunreadable",
    /// A planned disruption waits for `spec.maintenanceWindow`.
    OutsideMaintenanceWindow,
    /// As many clusters are rolling as the operator allows.
    AwaitingRollSlot,
    /// As many clusters are replacing a failed member as the operator allows.
    AwaitingHealSlot,

    // Trouble with the cluster as a whole.
    /// No member has any data left.
    AllDataLost => "alldatalost",
    /// There are members or volumes, but no record of the cluster.
    RecordMissing => "recordmissing",
    /// The cluster's record cannot be read.
    RecordUnreadable => "recordmissing",
    /// The object cannot be read.
    InvalidSpec => "invalidspec",
    /// The EtcdMember was not made by the operator.
    NotInRoster => "notinroster",
    /// A certificate from the user or from cert-manager cannot be used.
    CertificateInvalid => "certificateinvalid",
    /// A certificate is gone or has expired, and no CA that the running members trust can issue another.
    CertificateAuthorityMissing => "certificateauthoritymissing",
    /// etcd cannot move from the running version to the one in the spec.
    UnsupportedVersionChange => "unsupportedversionchange",

    // Maintenance.
    /// So much of the member's database file is free that it is defragmented.
    Fragmented,
    /// Every database is well below its quota.
    RoomLeft,
    /// No member tells the size of its database.
    SizeUnknown,
    /// A database nears its quota.
    QuotaNearlyFull => "quotanearlyfull",
    /// etcd has raised NOSPACE, and takes only reads and deletes.
    NoSpaceAlarm => "nospacealarm",
    /// etcd has raised NOSPACE, and compacting and defragmenting would not free enough.
    QuotaTooSmall => "nospacealarm",
    /// etcd has raised CORRUPT, and takes no writes.
    CorruptAlarm => "corruptalarm",
    /// The voters' data differs, and no majority agrees.
    NoHashMajority => "nohashmajority",

    // Restore and recovery.
    /// A snapshot, or a survivor's data, is being restored.
    Restoring,
    /// A cluster is being made that will replace this one.
    Recovering,
    /// A recovery has replaced the cluster.
    Recovered,
    /// The recovery only says what it would do.
    DryRun,
    /// The data cannot be restored, or etcd does not start on it.
    RestoreFailed => "restorefailed",
    /// The cluster needs no recovery, or is not the one that the recovery was meant for.
    RecoveryRefused => "recoveryrefused",
    /// No member's data can be read for a recovery.
    NoSurvivor => "nosurvivor",

    // Moving a running etcd in.
    /// The source is being checked, or members are joining it.
    MovingIn,
    /// The source's members are being taken out of etcd.
    RetiringSource,
    /// The EtcdCluster is deleted, and waits until its members have left the source's cluster.
    MovingBack => "movingback",
    /// No member of the source answers the operator.
    SourceUnreachable => "sourceunreachable",
    /// A member of the source is not a healthy voter, or the source has an alarm.
    SourceUnhealthy => "sourceunhealthy",
    /// The spec does not fit the source: its version, its quota, or a setting that must wait until that has retired.
    SourceIncompatible => "sourceincompatible",
    /// Members could not reach a peer URL of the source.
    PeerUnreachable => "peerunreachable",
    /// The source's peers and the members would not accept each other's certificates.
    PeerTrustMissing => "peertrustmissing",
    /// etcd has authentication on, and does not take the operator for root.
    LoginRefused => "loginrefused",

    // Nodes and zones.
    /// The member's node is being drained, and a successor takes its place.
    Draining,
    /// A successor takes the member's place on the node that its `spec.moveToNode` names.
    Moving,
    /// A successor takes the member's place, further from the other voters.
    Spreading,
    /// The node that `spec.moveToNode` names cannot take the member.
    MoveRefused => "moverefused",
    /// No two voters share a node, nor a zone whose loss would cost quorum.
    VotersSpread,
    /// Two voters or more are on one node.
    SharedNode => "sharednode",
    /// So many voters are in one zone that its loss would cost quorum.
    SharedZone => "sharednode",

    // Authentication and users.
    /// etcd's authentication is about to be turned on or off.
    SwitchingAuth,
    /// etcd grants the user the permissions in its spec.
    AccessGranted,
    /// The user's cluster is not in its namespace.
    ClusterNotFound => "clusternotfound",
    /// The user's cluster takes no change at present.
    ClusterUnavailable => "clusterunavailable",
    /// The user's cluster does not ask for authentication.
    AuthDisabled => "authdisabled",
    /// The operator does not hold the CA that would sign the user's certificate.
    CannotIssue => "cannotissue",

    // Snapshots and their storage.
    /// The snapshot is being written or verified.
    TakingSnapshot,
    /// The snapshot is stored, and its checksum verified.
    SnapshotStored,
    /// The schedule takes snapshots as they fall due.
    Scheduled,
    /// A change of version waits for a snapshot.
    AwaitingSnapshot => "awaitingsnapshot",
    /// No member can give a snapshot, or the one that did stopped halfway.
    NoSnapshotSource => "nosnapshotsource",
    /// The storage does not accept the credentials, or they do not allow the request.
    StorageAccessDenied => "storageaccessdenied",
    /// The bucket does not exist.
    BucketNotFound => "bucketnotfound",
    /// The volume or the bucket has no room for the file.
    StorageFull => "storagefull",
    /// The storage cannot be reached, or answers with an error.
    StorageUnavailable => "storageunavailable",
    /// There is no file under the key.
    SnapshotNotFound => "snapshotcorrupt",
    /// The file is not a whole etcd snapshot.
    SnapshotCorrupt => "snapshotcorrupt",
    /// The file is encrypted, and no identity at hand opens it.
    CannotDecrypt => "snapshotcorrupt",
    /// The Job's Pod cannot start.
    JobStuck => "jobstuck",
    /// The Job ended without saying why, or ran out of time.
    JobFailed => "jobstuck",
    /// The snapshot was asked for by a schedule that no longer exists.
    ScheduleGone,
    /// The schedule's older snapshots could not be deleted.
    RetentionFailed => "storageaccessdenied",
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
