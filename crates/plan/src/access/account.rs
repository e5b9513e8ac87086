//! The etcd user and role that an EtcdUser stands for.
//!
//! etcd has no labels, so the role is the proof of ownership. Its name holds the user's name and the EtcdUser's UID. It
//! is made first, and only while the user's name is free, and it is deleted last. Where a person has taken the role away,
//! the user's name or its password is the proof.

use std::collections::BTreeSet;

use api::{Credential, EtcdUserSpec, Reason, names};

use super::{Edit, Grant};
use crate::Hold;

const ROLE_PREFIX: &str = "etcd-operator.rs/";
/// Of a UID, these many digits are all random.
const SUFFIX_DIGITS: usize = 12;
/// bcrypt takes no more.
const MOST_PASSWORD_BYTES: usize = 72;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub user: String,
    pub role: String,
    pub credential: Credential,
    pub grants: Vec<Grant>,
}

/// What etcd has under an account's names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// The user's roles, if there is such a user.
    pub held: Option<Vec<String>>,
    /// The role's grants, if there is such a role.
    pub grants: Option<Vec<Grant>>,
    /// The user logs in with the password in the EtcdUser's Secret. Only asked if [`Account::is_unmarked`].
    pub takes_password: bool,
}

impl Account {
    /// Within this many rounds of [`Self::edits`], one has none. etcd keeps two grants on one range if another range has
    /// the same first key, and mending that takes three.
    pub const MOST_ROUNDS: usize = 5;

    pub fn new(name: &str, uid: &str, spec: &EtcdUserSpec) -> Result<Self, Hold> {
        if name == names::ROOT {
            return Err(Hold::new(
                Reason::NameTaken,
                "root is the operator's own user; give the EtcdUser another name",
            ));
        }
        let user = match spec.credential {
            // A certificate cannot be revoked, so the name in it is never used again. No object's name has an @.
            Credential::Certificate => {
                format!("{name}@{}", String::from_iter(uid.chars().filter(|it| *it != '-').take(SUFFIX_DIGITS)))
            }
            Credential::Password => name.into(),
        };
        let (role, grants) = (format!("{ROLE_PREFIX}{user}/{uid}"), spec.permissions.iter().map(Grant::from).collect());
        Ok(Self { user, role, credential: spec.credential, grants })
    }

    /// Whether etcd has a user of this name that does not go with the account's role.
    pub fn is_unmarked(&self, found: &Found) -> bool {
        found.held.as_ref().is_some_and(|held| found.grants.is_none() || !goes_with(&self.role, held))
    }

    /// For an EtcdUser that is being deleted: the end of a user of ours that [`leftovers`] would miss or spare.
    pub fn revocation(&self, found: &Found) -> Option<Edit> {
        (self.is_unmarked(found) && self.check_is_ours(found).is_ok()).then(|| Edit::DeleteUser(self.user.clone()))
    }

    /// Refuses a user that someone else made.
    pub fn check_is_ours(&self, found: &Found) -> Result<(), Hold> {
        if !self.is_unmarked(found) || has_suffix(&self.user) || found.takes_password {
            return Ok(());
        }
        let message = format!(
            "etcd has a user {} that this EtcdUser did not make; delete that user, or give the EtcdUser another name",
            self.user
        );
        Err(Hold::new(Reason::NameTaken, message))
    }

    /// The edits, in order, that bring etcd closer to the account. There are none once it matches.
    pub fn edits(&self, found: &Found, has_wrong_password: bool) -> Result<Vec<Edit>, Hold> {
        self.check_is_ours(found)?;
        let (user, role) = (|| self.user.clone(), || self.role.clone());
        let (has, held) = (found.grants.as_deref().unwrap_or_default(), found.held.as_deref().unwrap_or_default());
        let mut edits = Vec::from_iter(found.grants.is_none().then(|| Edit::AddRole(role())));

        // Grants come before revocations, so that a key that stays allowed is never refused in between.
        let missing = || self.grants.iter().filter(|grant| !has.contains(grant));
        edits.extend(missing().map(|grant| Edit::Grant { role: role(), grant: grant.clone() }));
        // A grant on a range that the role has takes the old one's place, and revoking that range would undo it.
        for extra in has.iter().filter(|it| !self.grants.contains(it) && !missing().any(|new| new.range == it.range)) {
            let revoke = Edit::Revoke { role: role(), range: extra.range.clone() };
            if !edits.contains(&revoke) {
                edits.push(revoke);
            }
        }

        if found.held.is_none() {
            edits.push(Edit::AddUser(user()));
        } else if has_wrong_password {
            edits.push(Edit::SetPassword(user()));
        }
        edits.extend((!held.contains(&self.role)).then(|| Edit::GrantRole { user: user(), role: role() }));
        let others = held.iter().filter(|other| **other != self.role);
        edits.extend(others.map(|other| Edit::RevokeRole { user: user(), role: other.clone() }));
        Ok(edits)
    }
}

/// Nobody else would choose a name with an EtcdUser's UID in it.
fn has_suffix(user: &str) -> bool {
    user.contains('@')
}

/// A user with no role at all is one whose making was cut short.
fn goes_with(role: &str, held: &[String]) -> bool {
    held.is_empty() || held.iter().any(|it| it == role)
}

/// The password in a user's Secret, which a person may have put there. The refusal never quotes it.
pub fn check_password<'a>(password: &'a [u8], secret: &str) -> Result<&'a str, Hold> {
    str::from_utf8(password).ok().filter(|text| (1..=MOST_PASSWORD_BYTES).contains(&text.len())).ok_or_else(|| {
        let message = format!(
            "the password in Secret {secret} is not text of at most {MOST_PASSWORD_BYTES} bytes; correct it, or remove it to get a new one"
        );
        Hold::new(Reason::InvalidSpec, message)
    })
}

/// A role of ours whose EtcdUser is gone or going.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leftover {
    pub user: String,
    pub role: String,
}

/// `standing` has the UIDs of the cluster's EtcdUsers that are not being deleted.
pub fn leftovers(roles: &[String], standing: &BTreeSet<String>) -> Vec<Leftover> {
    let leftover = |role: &String| {
        let (user, uid) = role.strip_prefix(ROLE_PREFIX)?.split_once('/')?;
        (!standing.contains(uid)).then(|| Leftover { user: user.into(), role: role.clone() })
    };
    roles.iter().filter_map(leftover).collect()
}

impl Leftover {
    /// `held` has the roles of the user of that name, if there is one.
    pub fn edits(&self, held: Option<&[String]>) -> Vec<Edit> {
        let is_ours =
            self.user != names::ROOT && held.is_some_and(|held| has_suffix(&self.user) || goes_with(&self.role, held));
        let user = is_ours.then(|| Edit::DeleteUser(self.user.clone()));
        user.into_iter().chain([Edit::DeleteRole(self.role.clone())]).collect()
    }
}
