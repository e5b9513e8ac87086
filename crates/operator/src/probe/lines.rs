//! The connections to one cluster's members, and when each is dialled again.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context as _, Result, ensure};
use api::names;
use etcd::{Connection, Credentials, Lockout};
use parking_lot::Mutex;
use plan::{Answer, Hold, Status};
use tracing::debug;

use super::{
    Ports,
    ask::{self, Standing},
};
use crate::{
    access::login,
    look::Objects,
    secret,
    watch::{Caches, Key},
};

/// A connection can die without a word, but a new handshake after every miss would add to a slow member's load.
pub const MISSES_BEFORE_REDIAL: u8 = 3;

#[derive(Default)]
pub(super) struct Lines {
    credentials: Mutex<Option<Arc<Credentials>>>,
    password: Mutex<Option<Arc<str>>>,
    by_member: Mutex<HashMap<String, Line>>,
}

#[derive(Clone)]
struct Line {
    ports: Ports,
    /// Absent if the member serves plain HTTP.
    credentials: Option<Arc<Credentials>>,
    password: Option<Arc<str>>,
    connection: Connection,
    misses: u8,
}

impl Line {
    async fn open(
        ports: Ports,
        is_https: bool,
        credentials: Option<Arc<Credentials>>,
        password: Option<Arc<str>>,
    ) -> Result<Self> {
        ensure!(!is_https || credentials.is_some(), "there is no client certificate yet");
        let connection =
            Connection::open(ports.client, credentials.as_deref()).await?.with_password(password.as_deref());
        Ok(Self { ports, credentials, password, connection, misses: 0 })
    }
}

impl Lines {
    /// Hangs up on the members that have no Pod. While a Secret is missing, the last credentials stay in use.
    pub(super) fn refresh(&self, caches: &Caches, key: &Key, objects: &Objects) {
        self.by_member.lock().retain(|name, _| objects.pod(name).is_some());
        if let Some(password) = login::password(caches, &objects.cluster) {
            *self.password.lock() = Some(password.into());
        }
        let Some(found) = caches.secrets.get(&key.namespace, &names::client_secret(&key.name)) else { return };
        let field = |name| secret::bytes(&found, name).unwrap_or_default().to_vec();
        let server_name = names::service_host(&key.name, &key.namespace);
        let credentials =
            Credentials { ca: field("ca.crt"), certificate: field("tls.crt"), key: field("tls.key"), server_name };
        *self.credentials.lock() = Some(Arc::new(credentials));
    }

    pub(super) fn hang_up(&self) {
        self.by_member.lock().clear();
    }

    /// Present if a member does not take the operator for root.
    pub(super) fn refusal(&self, cluster: &str) -> Option<Hold> {
        let lines = self.by_member.lock();
        let lockout = lines.values().filter_map(|line| line.connection.lockout()).find(|it| *it != Lockout::Learner)?;
        Some(login::refusal(cluster, lockout == Lockout::WrongPassword))
    }

    pub(super) fn connection(&self, member: &str) -> Result<Connection> {
        let found = self.by_member.lock().get(member).map(|line| line.connection.clone());
        found.with_context(|| format!("{member} has no Pod any more"))
    }

    /// On a connection of its own, which is closed afterwards.
    pub(super) async fn ask_once(&self, ports: Ports, is_https: bool) -> Option<Status> {
        let (credentials, password) = (self.credentials.lock().clone(), self.password.lock().clone());
        let line = Line::open(ports, is_https, credentials.filter(|_| is_https), password).await.ok()?;
        ask::status(&line.connection, ports.metrics).await
    }

    pub(super) async fn ask(&self, name: &str, ports: Ports, is_https: bool, standing: Standing) -> Answer {
        let credentials = self.credentials.lock().clone().filter(|_| is_https);
        let password = self.password.lock().clone();
        // A connection that works outlives its certificate. One that has missed may be dialling with an expired one.
        let is_usable = |line: &&Line| {
            let most_misses = if line.credentials == credentials { MISSES_BEFORE_REDIAL } else { 1 };
            line.ports == ports
                && line.password == password
                && line.credentials.is_some() == is_https
                && line.misses < most_misses
        };
        let known = self.by_member.lock().get(name).filter(is_usable).cloned();
        let line = match known {
            Some(line) => Ok(line),
            None => Line::open(ports, is_https, credentials.clone(), password).await,
        };
        let line = line.inspect_err(|error| debug!(name, "{error:#}")).ok();
        let (connection, metrics) = (line.as_ref().map(|line| &line.connection), ports.metrics);
        let mut answer = ask::ask(connection, metrics, standing).await;
        if let Some(line) = line {
            let takes_no_login = line.connection.lockout() == Some(Lockout::Learner);
            if takes_no_login {
                ask::ask_without_login(&mut answer, metrics).await;
            }
            // A newcomer's client port is not waited for, so its silence says nothing about the connection.
            // An earlier certificate may be that of a user who gets a status and nothing more.
            let works = answer.status.as_ref().is_some_and(|status| status.in_step || line.credentials == credentials);
            let misses =
                if works || takes_no_login { 0 } else { line.misses + u8::from(standing == Standing::Settled) };
            self.by_member.lock().insert(name.into(), Line { misses, ..line });
        }
        answer
    }
}
