//! Logging in as root, where etcd has authentication on and takes no certificate for a user.
//!
//! A login costs a raft entry and a password hash, and only a member that shares the signing key takes another's token.
//! So each connection logs in for itself, and only once it is asked to.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use etcd_client::Client;

use crate::{
    ASK_DEADLINE, Connection,
    connection::{CHANGE_DEADLINE, says},
};

const ROOT: &str = "root";
/// etcd hashes a wrong password too.
const RETRY_AFTER: Duration = Duration::from_secs(5);
const ASKS_FOR_A_LOGIN: [&str; 5] = [
    "user name is empty",
    "invalid auth token",
    "revision of auth store is old",
    "permission denied",
    "user name not found",
];

/// Why a member that answers tells nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lockout {
    NoPassword,
    WrongPassword,
    /// A learner takes no login, and recent patches give no status without one.
    Learner,
}

#[derive(Default)]
pub(crate) struct Login {
    password: Option<String>,
    lockout: Mutex<Option<(Lockout, Instant)>>,
}

impl Login {
    pub(crate) fn has_password(&self) -> bool {
        self.password.is_some()
    }

    fn lockout(&self) -> MutexGuard<'_, Option<(Lockout, Instant)>> {
        self.lockout.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Connection {
    /// With root's password, to be used if etcd asks for a login.
    pub fn with_password(mut self, password: Option<&str>) -> Self {
        self.login = Login { password: password.map(Into::into), ..Login::default() }.into();
        self
    }

    /// Why the latest question went unanswered, if it was for want of a login.
    pub fn lockout(&self) -> Option<Lockout> {
        self.login.lockout().map(|(lockout, _)| lockout)
    }

    /// Asks, and asks again after a login if that is what etcd wants. Later calls of any kind carry the token.
    pub(crate) async fn logged_in<T, F: Future<Output = Result<T>>>(&self, ask: impl Fn() -> F) -> Result<T> {
        let refusal = match ask().await {
            Err(error) if ASKS_FOR_A_LOGIN.iter().any(|words| says(&error, words)) => error,
            answer => {
                // A status may need no login where the read after it does.
                self.login
                    .lockout()
                    .take_if(|(lockout, at)| *lockout == Lockout::Learner || at.elapsed() > RETRY_AFTER);
                return answer;
            }
        };
        if matches!(*self.login.lockout(), Some((Lockout::WrongPassword, at)) if at.elapsed() < RETRY_AFTER) {
            return Err(refusal);
        }
        let (lockout, outcome) = match &self.login.password {
            None => (Some(Lockout::NoPassword), Err(refusal)),
            Some(password) => {
                let (mut client, user) =
                    (Box::new(Client::clone(&self.client)), Some((ROOT.to_owned(), password.clone())));
                match self.call("logging in", ASK_DEADLINE, client.update_user(user)).await {
                    Err(error) if says(&error, "authentication failed") => (Some(Lockout::WrongPassword), Err(error)),
                    Err(error) if says(&error, "not supported for learner") => (Some(Lockout::Learner), Err(error)),
                    outcome => (None, outcome),
                }
            }
        };
        *self.login.lockout() = lockout.map(|lockout| (lockout, Instant::now()));
        outcome?;
        ask().await
    }

    /// Whether this connection may do what only root may.
    pub async fn is_root(&self) -> Result<bool> {
        match self.logged_in(|| self.roles()).await {
            Err(_) if self.lockout().is_some() => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    /// Whether a login with the password gives a JWT. `None` if the password is wrong.
    pub async fn signs_tokens(&self, password: &str) -> Result<Option<bool>> {
        let mut auth = self.client.auth_client();
        match self.call("trying a login", CHANGE_DEADLINE, auth.authenticate(ROOT.into(), password.into())).await {
            Err(error) if says(&error, "authentication failed") => Ok(None),
            answer => Ok(Some(answer?.token().split('.').count() == 3)),
        }
    }
}
