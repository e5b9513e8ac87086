//! Where the first data of a cluster comes from.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Join, Location, PasswordSecret, StoredSnapshot};

/// How the cluster gets its first data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.restore) || !has(self.join)",
    "message": "a cluster either restores a snapshot or joins a running etcd: remove restore or join",
}]))]
pub struct Bootstrap {
    /// Starts from a snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Restore>,
    /// Moves a running etcd in. It is read until the last of that one's members has retired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub join: Option<Join>,
}

/// A snapshot to restore. Set snapshotName, or location and key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.snapshotName) ? !has(self.location) && !has(self.key) : has(self.location) && has(self.key)",
    "message": "set either snapshotName, or both location and key",
}]))]
pub struct Restore {
    /// An EtcdSnapshot in this namespace. One that is still being taken is waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub snapshot_name: Option<String>,
    /// The bucket or volume that holds the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The file's whole path there. It may come from `etcdctl snapshot save`. Compression and encryption are told from
    /// its content.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub key: Option<String>,
    /// For an encrypted file: a Secret in this namespace whose key `identity` holds the age identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub identity_secret: Option<String>,
    /// For data that has authentication on, unless clients must show a certificate: the password of its user root. It is
    /// copied to the Secret <cluster>-login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_secret: Option<PasswordSecret>,
    /// Is added to the snapshot's revision, and all before the sum counts as compacted, so that watchers list again. It
    /// must exceed the number of writes since the snapshot.
    #[schemars(range(min = 1, max = 1_000_000_000_000_000i64))]
    pub bump_revision: i64,
}

impl Default for Restore {
    fn default() -> Self {
        Self {
            snapshot_name: None,
            location: None,
            key: None,
            identity_secret: None,
            password_secret: None,
            bump_revision: Self::BUMP,
        }
    }
}

impl Restore {
    /// More than a week of writes at 1500 a second.
    pub const BUMP: i64 = 1_000_000_000;

    /// The file, unless an EtcdSnapshot must say where that is.
    pub fn file(&self) -> Option<StoredSnapshot> {
        let (location, key) = self.location.clone().zip(self.key.clone())?;
        Some(StoredSnapshot { location, key, identity_secret: self.identity_secret.clone() })
    }
}

impl std::fmt::Display for Restore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.file() {
            Some(file) => f.write_str(&file.location.url(&file.key)),
            None => write!(f, "EtcdSnapshot {}", self.snapshot_name.as_deref().unwrap_or_default()),
        }
    }
}

/// The latest restore or recovery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RestoredFrom {
    /// The snapshot or the survivor.
    pub source: String,
    /// The revision at which the cluster went on.
    pub revision: i64,
    /// When.
    pub at: Time,
}
