//! Turning authentication on and off.

use api::{Reason, names::ROOT};

use super::{Edit, certificate};
use crate::{report::ClusterReport, tls::Role};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    pub wanted: bool,
    /// What etcd says.
    pub is_on: bool,
    /// Every member's Pod has the signing key, and takes a certificate's common name for the user.
    pub members_are_prepared: bool,
    /// Some Pod mounts the signing key.
    pub key_is_mounted: bool,
    pub has_key: bool,
    /// The common names of the certificates in use, where they can be read.
    pub operator_name: Option<String>,
    pub server_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    On,
    Off,
    /// The key is also the sign that authentication is ours to turn off, so it goes last.
    DeleteKey,
}

impl Switch {
    /// A certificate that is refused for its name stays in use until a better one comes.
    fn names_are_safe(&self) -> bool {
        let is_safe =
            |role, name: &Option<String>| name.as_ref().is_some_and(|it| certificate::flaw(role, it).is_none());
        is_safe(Role::Client, &self.operator_name) && is_safe(Role::Server, &self.server_name)
    }

    pub fn next(&self) -> Option<Turn> {
        match (self.wanted, self.is_on) {
            (true, true) => None,
            // A token from a member without the key would be good at that member only.
            (true, false) => (self.members_are_prepared && self.names_are_safe()).then_some(Turn::On),
            (false, true) => Some(Turn::Off),
            (false, false) => (self.has_key && !self.key_is_mounted).then_some(Turn::DeleteKey),
        }
    }
}

/// The edits that turn authentication on. `root` has the roles of the user root, if there is one; its password is kept.
pub fn enabling(roles: &[String], root: Option<&[String]>) -> Vec<Edit> {
    let lacks_root = |roles: &[String]| !roles.iter().any(|role| role == ROOT);
    let edits = [
        lacks_root(roles).then(|| Edit::AddRole(ROOT.into())),
        root.is_none().then(|| Edit::AddUser(ROOT.into())),
        root.is_none_or(lacks_root).then(|| Edit::GrantRole { user: ROOT.into(), role: ROOT.into() }),
        Some(Edit::Enable),
    ];
    edits.into_iter().flatten().collect()
}

/// A cluster does not match its spec until etcd's authentication does.
pub fn amend(report: ClusterReport, wanted: bool, is_on: bool) -> ClusterReport {
    // Only a cluster that serves can be switched.
    if wanted == is_on || report.ready.reason != Reason::Healthy {
        return report;
    }
    report.with_work(
        Reason::SwitchingAuth,
        &format!("authentication is still {} in etcd", if is_on { "on" } else { "off" }),
    )
}
