use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{ExtraMetadata, Quantity};

/// Where members keep their data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Storage {
    /// PVC, or Memory for a tmpfs that lasts as long as the Pod. An empty string means PVC.
    pub medium: Medium,
    /// The size of each member's volume. It can grow but not shrink: in place if the storage class allows, and otherwise by
    /// replacing the members. etcd's log alone takes about 128Mi.
    #[schemars(extend("x-kubernetes-validations" = size_rules()))]
    pub size: Quantity,
    /// The storage class of the PVCs. Unless set, the default class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_class_name: Option<String>,
    /// What becomes of the PVCs and certificates when the EtcdCluster is deleted: Retain or Delete.
    pub when_deleted: WhenDeleted,
    #[serde(flatten)]
    pub metadata: ExtraMetadata,
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            medium: Medium::Pvc,
            size: Quantity::from_bytes(8 << 30),
            storage_class_name: None,
            when_deleted: WhenDeleted::Retain,
            metadata: ExtraMetadata::default(),
        }
    }
}

fn size_rules() -> serde_json::Value {
    json!([
        {
            "rule": "isQuantity(string(self)) && quantity(string(self)).compareTo(quantity('1M')) >= 0",
            "message": "size must be a quantity of at least 1M, such as 8Gi, 8G or a number of bytes",
        },
        {
            "rule": "!isQuantity(string(self)) || !isQuantity(string(oldSelf)) || quantity(string(self)).compareTo(quantity(string(oldSelf))) >= 0",
            "message": "size cannot shrink: keep the present size or give a larger one",
        },
    ])
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Medium {
    #[default]
    #[serde(rename = "PVC", alias = "")]
    Pvc,
    Memory,
}

impl JsonSchema for Medium {
    fn schema_name() -> Cow<'static, str> {
        "Medium".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "enum": ["PVC", "Memory", ""]})
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum WhenDeleted {
    #[default]
    Retain,
    Delete,
}
