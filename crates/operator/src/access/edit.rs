//! Reads and changes etcd's users and roles, in the planner's terms.

use anyhow::Result;
use api::Access;
use etcd::{Connection, Permission};
use plan::access::{Account, Edit, Found, Grant, Range};

/// `password` is the one in the EtcdUser's Secret.
pub(super) async fn find(etcd: &Connection, account: &Account, password: Option<&str>) -> Result<Found> {
    let (held, permissions) = tokio::try_join!(etcd.roles_of(&account.user), etcd.permissions_of(&account.role))?;
    let grant = |Permission { key, end, read, write }| Grant {
        range: Range { key, end },
        access: match (read, write) {
            (true, true) => Access::ReadWrite,
            (false, true) => Access::Write,
            (_, false) => Access::Read,
        },
    };
    let grants = permissions.map(|all| all.into_iter().map(grant).collect());
    let mut found = Found { held, grants, takes_password: false };
    if let Some(password) = password.filter(|_| account.is_unmarked(&found)) {
        // etcd checks no password while authentication is off.
        found.takes_password = etcd.is_auth_on().await? && etcd.accepts(&account.user, password).await?;
    }
    Ok(found)
}

/// `password` is that of the user whom the edits add or change.
pub(super) async fn apply(etcd: &Connection, edits: Vec<Edit>, password: Option<&str>) -> Result<()> {
    for edit in edits {
        match edit {
            Edit::AddUser(user) => etcd.add_user(&user, password).await,
            Edit::SetPassword(user) => match password {
                Some(password) => etcd.set_password(&user, password).await,
                None => Ok(()),
            },
            Edit::DeleteUser(user) => etcd.delete_user(&user).await,
            Edit::AddRole(role) => etcd.add_role(&role).await,
            Edit::DeleteRole(role) => etcd.delete_role(&role).await,
            Edit::GrantRole { user, role } => etcd.grant_role(&user, &role).await,
            Edit::RevokeRole { user, role } => etcd.revoke_role(&user, &role).await,
            Edit::Grant { role, grant: Grant { range: Range { key, end }, access } } => {
                let (read, write) = (access != Access::Write, access != Access::Read);
                etcd.grant(&role, Permission { key, end, read, write }).await
            }
            Edit::Revoke { role, range } => etcd.revoke(&role, &range.key, &range.end).await,
            Edit::Enable => etcd.enable_auth().await,
            Edit::Disable => etcd.disable_auth().await,
        }?;
    }
    Ok(())
}
