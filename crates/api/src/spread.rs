use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Span;

/// What is done about voters that share a node, or a zone whose loss would cost quorum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    /// When false, they are only reported, and the scheduler alone places members.
    pub enabled: bool,
    /// How long a better node must have been open, with the cluster at rest, before a voter is moved there.
    pub after: Span,
}

impl Default for Spread {
    fn default() -> Self {
        Self { enabled: true, after: Span::from_secs(60) }
    }
}
