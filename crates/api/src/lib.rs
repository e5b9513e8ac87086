//! The resources of etcd-operator: their types, schema, validation rules, names and condition reasons. No I/O.
//!
//! An [`EtcdCluster`] says what is wanted. The operator makes one [`EtcdMember`] for each etcd member, and that
//! member owns a Pod and, unless it lives in memory, a PersistentVolumeClaim.

mod cluster;
mod crd;
mod member;
pub mod names;
mod options;
mod pod;
mod quantity;
mod reason;
mod self_heal;
mod span;
mod status;
mod storage;
mod tls;
mod version;

pub use cluster::{ClientService, EtcdCluster, EtcdClusterSpec, ExtraMetadata, ServiceType};
pub use crd::crds;
pub use member::{EtcdMember, EtcdMemberSpec, Overrides};
pub use options::{CompactionMode, LogLevel, Options};
pub use pod::{Image, PodOptions, PullPolicy, Resources};
pub use quantity::Quantity;
pub use reason::Reason;
pub use self_heal::SelfHeal;
pub use span::Span;
pub use status::{EtcdClusterStatus, EtcdMemberStatus, Heal, HealAction, Phase, Role, condition};
pub use storage::{Medium, Storage, WhenDeleted};
pub use tls::{CertificateStatus, ClientTls, IssuerRef, PortTls, Tls, TlsMode, TlsStage, TlsStatus};
pub use version::Version;
