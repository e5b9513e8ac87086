//! The resources of etcd-operator: their types, schema, validation rules, names and condition reasons. No I/O.
//!
//! An [`EtcdCluster`] says what is wanted. The operator makes one [`EtcdMember`] for each etcd member, and that
//! member owns a Pod and, unless it lives in memory, a PersistentVolumeClaim. An [`EtcdUser`] gives one client access
//! to some of a cluster's keys.

mod auth;
mod cluster;
mod crd;
mod join;
mod location;
mod maintenance;
mod member;
pub mod names;
mod network_policy;
mod options;
mod pod;
mod quantity;
mod reason;
mod recovery;
mod request;
mod restore;
mod schedule;
mod self_heal;
mod snapshot;
mod span;
mod spread;
mod status;
mod storage;
mod tls;
mod user;
mod version;
mod window;

pub use auth::Auth;
pub use cluster::{ClientService, EtcdCluster, EtcdClusterSpec, ExtraMetadata, ServiceType};
pub use crd::crds;
pub use join::{ForeignMember, Join, PasswordSecret};
pub use location::{Azure, Gcs, Location, Pvc, S3, ServerSideEncryption, StoredSnapshot};
pub use maintenance::{AutoDefrag, Maintenance};
pub use member::{EtcdMember, EtcdMemberSpec, Overrides};
pub use network_policy::NetworkPolicyOptions;
pub use options::{CompactionMode, LogLevel, Options};
pub use pod::{Image, PodOptions, PullPolicy, Resources};
pub use quantity::Quantity;
pub use reason::Reason;
pub use recovery::{EtcdRecovery, EtcdRecoverySpec, EtcdRecoveryStatus, RecoveryPhase};
pub use request::{Request, RequestState, Requests};
pub use restore::{Bootstrap, Restore, RestoredFrom};
pub use schedule::{EtcdSnapshotSchedule, EtcdSnapshotScheduleSpec, EtcdSnapshotScheduleStatus, Retention};
pub use self_heal::SelfHeal;
pub use snapshot::{
    Compression, Encryption, EtcdSnapshot, EtcdSnapshotSpec, EtcdSnapshotStatus, LastBackup, SnapshotOptions,
    SnapshotPhase, SnapshotProgress, SnapshotStage,
};
pub use span::Span;
pub use spread::Spread;
pub use status::{EtcdClusterStatus, EtcdMemberStatus, Heal, HealAction, LastGoodPod, Phase, Role, condition};
pub use storage::{Medium, Storage, WhenDeleted};
pub use tls::{CertificateStatus, ClientTls, IssuerRef, PortTls, Tls, TlsMode, TlsStage, TlsStatus};
pub use user::{Access, Credential, EtcdUser, EtcdUserSpec, EtcdUserStatus, Permission};
pub use version::Version;
pub use window::{Day, MaintenanceWindow};
