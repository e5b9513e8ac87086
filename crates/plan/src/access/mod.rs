//! Who may do what in etcd: whether authentication is on, and the users that EtcdUsers stand for.
//!
//! Every change to etcd's users and roles ends every login token, so nothing is written that is already so.

mod account;
pub mod certificate;
pub mod login;
mod range;
mod stance;
mod switch;

pub use account::{Account, Found, Leftover, check_password, leftovers};
pub use range::{Grant, Range};
pub use stance::{Stance, stance};
pub use switch::{Switch, Turn, amend, enabling};

/// One change to etcd's users and roles. A password is never part of it: the shell has that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    AddUser(String),
    SetPassword(String),
    DeleteUser(String),
    AddRole(String),
    DeleteRole(String),
    GrantRole { user: String, role: String },
    RevokeRole { user: String, role: String },
    Grant { role: String, grant: Grant },
    Revoke { role: String, range: Range },
    Enable,
    Disable,
}

#[cfg(test)]
mod safety;
#[cfg(test)]
mod tests;
