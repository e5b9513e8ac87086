//! Watches the users' own Secrets, each by its name, and only while a cluster names it. So no other Secret is ever
//! fetched, and a change wakes only the clusters that use it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, runtime::watcher::watch_object};
use parking_lot::Mutex;
use tokio::{sync::watch, task::JoinSet};

use super::{Key, Waker, retry::Failures};

const FIRST_READ_DEADLINE: Duration = Duration::from_secs(3);

/// The outer `None` lasts until the first answer. The inner one says that there is no such Secret.
type Latest = Option<Option<Arc<Secret>>>;

pub struct NamedSecrets {
    client: Client,
    waker: Arc<Waker>,
    /// By namespace and name.
    watches: Mutex<HashMap<(String, String), Weak<Watch>>>,
}

struct Watch {
    latest: watch::Receiver<Latest>,
    users: Arc<Mutex<Vec<Key>>>,
    /// Dropping this ends the watch.
    _task: JoinSet<()>,
}

/// One cluster's share in a watch, which ends with the last of them.
struct Share {
    watch: Arc<Watch>,
    user: Key,
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut users = self.watch.users.lock();
        if let Some(index) = users.iter().position(|user| *user == self.user) {
            users.swap_remove(index);
        }
    }
}

impl NamedSecrets {
    pub fn new(client: Client, waker: Arc<Waker>) -> Self {
        Self { client, waker, watches: Mutex::default() }
    }

    fn share(&self, user: &Key, name: &str) -> Share {
        let (mut watches, id) = (self.watches.lock(), (user.namespace.clone(), name.to_owned()));
        // Only when the map would otherwise grow, so that a share costs the same however many there are.
        if watches.len() == watches.capacity() {
            watches.retain(|_, watch| watch.strong_count() > 0);
        }
        let watch = watches.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(self.start(id.clone())));
        watches.insert(id, Arc::downgrade(&watch));
        watch.users.lock().push(user.clone());
        Share { watch, user: user.clone() }
    }

    fn start(&self, (namespace, name): (String, String)) -> Watch {
        let ((sender, latest), users) = (watch::channel(None), Arc::<Mutex<Vec<Key>>>::default());
        let mut events = watch_object(Api::<Secret>::namespaced(self.client.clone(), &namespace), &name).boxed();
        let (waker, woken, mut task) = (self.waker.clone(), users.clone(), JoinSet::new());
        task.spawn(async move {
            let mut failures = Failures::default();
            while let Some(event) = events.next().await {
                match event {
                    Ok(secret) => {
                        failures.clear();
                        sender.send_replace(Some(secret.map(Arc::new)));
                        woken.lock().iter().for_each(|user| waker.cluster(user));
                    }
                    Err(error) => failures.bear(&format!("Secret {namespace}/{name}"), error).await,
                }
            }
        });
        Watch { latest, users, _task: task }
    }
}

/// The Secrets that one cluster follows, by name.
#[derive(Default)]
pub struct Followed(Mutex<HashMap<String, Share>>);

impl Followed {
    pub fn keep_only(&self, names: &[&str]) {
        self.0.lock().retain(|name, _| names.contains(&name.as_str()));
    }

    pub async fn read(&self, all: &NamedSecrets, user: &Key, name: &str) -> Latest {
        let mut latest = self.0.lock().entry(name.into()).or_insert_with(|| all.share(user, name)).watch.latest.clone();
        tokio::time::timeout(FIRST_READ_DEADLINE, latest.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}
