//! The connections to the source's members.

use std::{
    collections::{BTreeMap, HashMap},
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, Result, anyhow};
use etcd::{Connection, Credentials, Lockout};
use parking_lot::Mutex;
use plan::{
    MemberId, Status,
    foreign::{Foreign, Url},
};

use super::{Dial, Keys, Place};
use crate::probe::{MISSES_BEFORE_REDIAL, read_status};

/// Room for a status, a login and a list, and less than a look stays fresh.
const DEADLINE: Duration = Duration::from_secs(4);

/// One address, and every host that leads to it.
pub(super) struct Door {
    pub place: Place,
    https: bool,
    hosts: Vec<String>,
}

impl Door {
    pub fn all(places: &BTreeMap<Url, Result<Vec<Place>, String>>, except: &[IpAddr]) -> Vec<Self> {
        let mut doors = BTreeMap::new();
        for (url, places) in places {
            for place in places.iter().flatten().filter(|place| !except.contains(&place.address.ip())) {
                let door = || Self { place: place.clone(), https: url.https, hosts: Vec::new() };
                doors.entry((place.address, url.https)).or_insert_with(door).hosts.push(url.host.clone());
            }
        }
        doors.into_values().collect()
    }

    fn id(&self) -> (SocketAddr, bool) {
        (self.place.address, self.https)
    }
}

pub(super) struct Heard {
    pub status: Status,
    /// Everyone in its list.
    pub roll: Vec<Foreign>,
    pub connection: Connection,
}

pub(super) struct Reply {
    pub heard: Result<Heard, String>,
    pub lockout: Option<Lockout>,
}

#[derive(Clone)]
struct Line {
    connection: Connection,
    keys: Arc<Keys>,
    misses: u8,
}

/// Only those on which etcd has answered.
#[derive(Default)]
pub(super) struct Lines(Mutex<HashMap<(SocketAddr, bool), Line>>);

impl Lines {
    pub fn keep_only(&self, doors: &[Door]) {
        self.0.lock().retain(|id, _| doors.iter().any(|door| door.id() == *id));
    }

    pub async fn ask(&self, door: &Door, keys: &Arc<Keys>, dial: Option<&Dial>) -> Reply {
        let is_usable = |line: &&Line| line.keys == *keys && line.misses < MISSES_BEFORE_REDIAL;
        let known = self.0.lock().get(&door.id()).filter(is_usable).cloned();
        let asking = async {
            match &known {
                Some(line) => Ok((line.connection.clone(), hear(&line.connection).await)),
                None => open(door, keys, dial).await,
            }
        };
        let asked =
            tokio::time::timeout(DEADLINE, asking).await.unwrap_or_else(|_| Err(anyhow!("no answer in {DEADLINE:?}")));
        let (connection, heard) = asked.map_or_else(|error| (None, Err(error)), |(it, heard)| (Some(it), heard));
        let lockout = connection.as_ref().and_then(Connection::lockout);
        let line = match connection.filter(|_| heard.is_ok() || lockout.is_some()) {
            Some(connection) => Some(Line { connection, keys: keys.clone(), misses: 0 }),
            None => known.map(|line| Line { misses: line.misses + 1, ..line }),
        };
        self.0.lock().extend(line.map(|line| (door.id(), line)));
        Reply { heard: heard.map_err(|error| error.root_cause().to_string()), lockout }
    }
}

/// The member's certificate need have only one of the hosts that lead to it.
async fn open(door: &Door, keys: &Keys, dial: Option<&Dial>) -> Result<(Connection, Result<Heard>)> {
    let tls = keys.tls.as_ref().ok().and_then(Option::as_ref).filter(|_| door.https);
    anyhow::ensure!(tls.is_some() == door.https, "https takes spec.bootstrap.join.tlsSecretName");
    let (address, mut last) = (door.place.reach(dial).await?, None);
    for host in &door.hosts {
        let credentials = tls.map(|tls| Credentials { server_name: host.clone(), ..tls.clone() });
        let connection = Connection::open(address, credentials.as_ref()).await?.with_password(keys.password());
        let heard = hear(&connection).await;
        let may_be_the_name = door.https && heard.is_err() && connection.lockout().is_none();
        last = Some((connection, heard));
        if !may_be_the_name {
            break;
        }
    }
    last.context("no host leads there")
}

async fn hear(connection: &Connection) -> Result<Heard> {
    let said = connection.status().await?;
    let listed = if said.leader.is_some() && !said.learner { connection.members().await.ok() } else { None };
    let roll = listed.iter().flatten().map(|it| Foreign {
        id: MemberId(it.id),
        name: if it.name.is_empty() { MemberId(it.id).to_string() } else { it.name.clone() },
        peer_urls: it.peer_urls.clone(),
        client_urls: it.client_urls.clone(),
    });
    let (roll, in_step) = (roll.collect(), listed.is_some());
    Ok(Heard { roll, status: read_status(said, in_step, listed), connection: connection.clone() })
}
