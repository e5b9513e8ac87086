//! How a client learns what has become of a request in an EtcdMember's spec.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each is present while its field in the spec is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Requests {
    /// Of restartRequestedAt. A Memory member is replaced, so its request ends with the EtcdMember's deletion.
    pub restart: Option<Request>,
    /// Of defragRequestedAt.
    pub defrag: Option<Request>,
    /// Of leaderRequestedAt.
    pub leader: Option<Request>,
    /// Of moveToNode. If the member is replaced, the request ends with the EtcdMember's deletion.
    pub move_to_node: Option<Request>,
}

/// One request, and how far it has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The value of the spec's field that this answers.
    pub value: String,
    /// Waiting: held back, and goes ahead by itself once it is allowed. Running. Done. Failed: over, and not tried again.
    pub state: RequestState,
    /// Why it waits, or has failed.
    pub reason: Option<String>,
    /// What holds it back and what would allow it, or how it ended.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RequestState {
    Waiting,
    Running,
    Done,
    Failed,
}
