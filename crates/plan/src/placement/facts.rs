//! What a shell knows of the nodes that a member could go to.

use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Places {
    /// The nodes that are ready and open, and that its selector, node affinity and tolerations admit. Only the scheduler
    /// knows whether one has room. A shell may leave this empty while no two members share a node or a zone.
    pub open: Vec<Site>,
    /// Nodes that are being drained, and that its tolerations would let the scheduler choose all the same.
    pub tolerated: Vec<String>,
    /// Its node is closed, and its volume can be used on no open one.
    pub tied: bool,
    /// What `spec.moveToNode` names, unless the member has been there since.
    pub destination: Option<Destination>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub node: String,
    pub zone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub node: String,
    /// Why that node cannot take the member, and what would change that.
    pub obstacle: Option<String>,
}

/// What the EtcdCluster asks for. The default asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spreading {
    pub enabled: bool,
    pub after: Duration,
    /// False where the spec's own scheduling rules take no interest in zones.
    pub by_zone: bool,
}
