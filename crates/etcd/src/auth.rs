//! etcd's users and roles. Each call here, a read too, is an entry in the raft log, and each change ends every token.

use anyhow::Result;
use etcd_client::{PermissionType, RoleRevokePermissionOptions, UserAddOptions};

use crate::connection::{CHANGE_DEADLINE, Connection, says};

/// No such user exists. etcd logs the name, so it says who is asking and why.
const ASKER: &str = "etcd-operator.rs/is-authentication-on";

/// Access to the keys from `key` up to `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission {
    pub key: Vec<u8>,
    pub end: Vec<u8>,
    pub read: bool,
    pub write: bool,
}

impl Connection {
    async fn auth<T>(&self, what: &str, call: impl Future<Output = Result<T, etcd_client::Error>>) -> Result<T> {
        self.call(what, CHANGE_DEADLINE, call).await
    }

    /// etcd-client lacks AuthStatus, but the refusal of a login tells as much.
    pub async fn is_auth_on(&self) -> Result<bool> {
        match self.accepts(ASKER, "").await {
            Err(error) if says(&error, "authentication is not enabled") => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    /// Whether the user can log in with that password. Fails while authentication is off.
    pub async fn accepts(&self, user: &str, password: &str) -> Result<bool> {
        match self.auth("trying a login", self.client.auth_client().authenticate(user.into(), password.into())).await {
            Err(error) if says(&error, "authentication failed") => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    pub async fn enable_auth(&self) -> Result<()> {
        self.auth("turning authentication on", self.client.auth_client().auth_enable()).await.map(drop)
    }

    pub async fn disable_auth(&self) -> Result<()> {
        self.auth("turning authentication off", self.client.auth_client().auth_disable()).await.map(drop)
    }

    pub async fn roles(&self) -> Result<Vec<String>> {
        Ok(self.auth("listing roles", self.client.auth_client().role_list()).await?.roles().to_vec())
    }

    /// `None` if there is no such user.
    pub async fn roles_of(&self, user: &str) -> Result<Option<Vec<String>>> {
        match self.auth("reading a user", self.client.auth_client().user_get(user)).await {
            Err(error) if says(&error, "user name not found") => Ok(None),
            answer => Ok(Some(answer?.roles().to_vec())),
        }
    }

    /// `None` if there is no such role.
    pub async fn permissions_of(&self, role: &str) -> Result<Option<Vec<Permission>>> {
        let reply = match self.auth("reading a role", self.client.auth_client().role_get(role)).await {
            Err(error) if says(&error, "role name not found") => return Ok(None),
            answer => answer?,
        };
        let read = |it: &etcd_client::Permission| Permission {
            key: it.key().into(),
            end: it.range_end().into(),
            read: it.get_type() != i32::from(PermissionType::Write),
            write: it.get_type() != i32::from(PermissionType::Read),
        };
        Ok(Some(reply.permissions().iter().map(read).collect()))
    }

    /// A user with no password gets in by a certificate only, and can never be given one.
    pub async fn add_user(&self, user: &str, password: Option<&str>) -> Result<()> {
        let (mut auth, options) =
            (self.client.auth_client(), password.is_none().then(|| UserAddOptions::new().with_no_pwd()));
        self.auth("adding a user", auth.user_add(user, password.unwrap_or_default(), options)).await.map(drop)
    }

    pub async fn set_password(&self, user: &str, password: &str) -> Result<()> {
        self.auth("changing a password", self.client.auth_client().user_change_password(user, password)).await.map(drop)
    }

    pub async fn delete_user(&self, user: &str) -> Result<()> {
        self.auth("deleting a user", self.client.auth_client().user_delete(user)).await.map(drop)
    }

    pub async fn add_role(&self, role: &str) -> Result<()> {
        self.auth("adding a role", self.client.auth_client().role_add(role)).await.map(drop)
    }

    pub async fn delete_role(&self, role: &str) -> Result<()> {
        self.auth("deleting a role", self.client.auth_client().role_delete(role)).await.map(drop)
    }

    pub async fn grant_role(&self, user: &str, role: &str) -> Result<()> {
        self.auth("granting a role", self.client.auth_client().user_grant_role(user, role)).await.map(drop)
    }

    pub async fn revoke_role(&self, user: &str, role: &str) -> Result<()> {
        self.auth("revoking a role", self.client.auth_client().user_revoke_role(user, role)).await.map(drop)
    }

    pub async fn grant(&self, role: &str, permission: Permission) -> Result<()> {
        let type_ = match (permission.read, permission.write) {
            (true, true) => PermissionType::Readwrite,
            (false, true) => PermissionType::Write,
            (_, false) => PermissionType::Read,
        };
        let permission = etcd_client::Permission::new(type_, permission.key).with_range_end(permission.end);
        let mut auth = self.client.auth_client();
        self.auth("granting a permission", auth.role_grant_permission(role, permission)).await.map(drop)
    }

    /// Takes away every permission on exactly that range.
    pub async fn revoke(&self, role: &str, key: &[u8], end: &[u8]) -> Result<()> {
        let (mut auth, options) = (self.client.auth_client(), RoleRevokePermissionOptions::new().with_range_end(end));
        self.auth("revoking a permission", auth.role_revoke_permission(role, key, Some(options))).await.map(drop)
    }
}
