//! Runs the watches, and turns their events into changes on a shelf.

use std::{collections::HashSet, fmt::Debug, sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject},
    runtime::watcher::{self, Config, Event},
};
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;

use super::{
    Waker,
    once::Once,
    retry::{Failures, is_forbidden},
    shelf::{Cached, Change, Name, Shelf},
};
use crate::kubernetes::Namespaced;

/// A page is held whole, and unpacked, until its last object is on the shelf. Every kind is listed at once, and the room
/// that their pages leave between the objects that stay is not given back.
const PAGE: u32 = 25;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const WHILE_BUSY: Duration = Duration::from_millis(50);

/// Is told of a change once the shelf has taken it.
pub(super) type Follower<K> = fn(&Waker, &Change<K>);

pub(super) struct Feeds {
    pub client: Client,
    pub waker: Arc<Waker>,
    pub namespaces: Vec<Option<String>>,
    pub once: Option<Arc<Once>>,
    pub tasks: JoinSet<()>,
}

impl Feeds {
    /// The objects that carry `labels`, in each namespace.
    pub(super) fn labelled<K>(&mut self, labels: &str, shelf: &impl Shelf<K>, follow: Follower<K>)
    where
        K: Cached + Namespaced + DeserializeOwned + Debug,
    {
        for namespace in self.namespaces.clone() {
            let api: Api<K> = match &namespace {
                Some(namespace) => Api::namespaced(self.client.clone(), namespace),
                None => Api::all(self.client.clone()),
            };
            self.spawn(namespace, api, Config::default().labels(labels), shelf, |object| object, follow);
        }
    }

    /// One of our own resources, in each namespace.
    pub(super) fn own<K: Cached>(&mut self, read: fn(DynamicObject) -> K, shelf: &impl Shelf<K>, follow: Follower<K>) {
        let resource = ApiResource::erase::<K>(&());
        for namespace in self.namespaces.clone() {
            let api: Api<DynamicObject> = match &namespace {
                Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
                None => Api::all_with(self.client.clone(), &resource),
            };
            self.spawn(namespace, api, Config::default(), shelf, read, follow);
        }
    }

    /// A kind that has no namespace.
    pub(super) fn shared<K>(&mut self, slim: fn(K) -> K, shelf: &impl Shelf<K>, follow: Follower<K>)
    where
        K: Cached + DeserializeOwned + Debug,
    {
        self.spawn(None, Api::all(self.client.clone()), Config::default(), shelf, slim, follow);
    }

    /// The watch has the objects of `namespace` on the shelf to itself, or with `None` all of them.
    pub(super) fn spawn<R, K: Cached>(
        &mut self,
        namespace: Option<String>,
        api: Api<R>,
        config: Config,
        shelf: &impl Shelf<K>,
        read: fn(R) -> K,
        follow: Follower<K>,
    ) where
        R: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let read = move |mut raw: R| {
            let meta = raw.meta_mut();
            meta.managed_fields = None;
            meta.annotations.iter_mut().for_each(|all| drop(all.remove(LAST_APPLIED)));
            read(raw)
        };
        let once = self.once.clone();
        let open = move || {
            let events = match once.clone() {
                Some(once) => once.events::<K, R>(config.clone()).map(Ok).boxed(),
                None => watcher::watcher(api.clone(), config.clone().page_size(PAGE)).boxed(),
            };
            let events = events.map(move |event| {
                event.map(|event| match event {
                    Event::Init => Event::Init,
                    Event::InitApply(raw) => Event::InitApply(read(raw)),
                    Event::InitDone => Event::InitDone,
                    Event::Apply(raw) => Event::Apply(read(raw)),
                    Event::Delete(raw) => Event::Delete(read(raw)),
                })
            });
            events.boxed()
        };
        self.waker.caches.listing.expect(&namespace);
        self.tasks.spawn(run(open, Feed::new(shelf.clone(), namespace), self.waker.clone(), follow));
    }
}

async fn run<K: Cached, S: Shelf<K>>(
    open: impl Fn() -> BoxStream<'static, watcher::Result<Event<K>>>,
    mut feed: Feed<S>,
    waker: Arc<Waker>,
    follow: Follower<K>,
) {
    let place = feed.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let (watched, mut failures, mut has_listed) = (format!("{}{place}", K::plural(&())), Failures::default(), false);
    let mut events = open();
    while let Some(event) = events.next().await {
        let event = match event {
            Ok(event) => event,
            Err(error) => {
                if has_listed
                    && is_forbidden(&error)
                    && let Some(namespace) = feed.namespace.clone()
                {
                    // No reconcile may see the shelf emptied, where every object would look lost.
                    waker.caches.listing.expect(&feed.namespace);
                    while waker.caches.passes.has_any_in(&namespace) {
                        tokio::time::sleep(WHILE_BUSY).await;
                    }
                    feed.empty::<K>(|change| follow(&waker, change));
                    // The old watch would resume without a list.
                    (events, has_listed) = (open(), false);
                }
                if !has_listed {
                    waker.caches.listing.failing(&feed.namespace);
                }
                failures.bear(&watched, error).await;
                continue;
            }
        };
        if !matches!(event, Event::Init) {
            failures.clear();
        }
        let ends_list = matches!(event, Event::InitDone);
        feed.take(event, |change| follow(&waker, change));
        if ends_list && !std::mem::replace(&mut has_listed, true) {
            waker.caches.listing.done(&feed.namespace, || waker.everyone());
        }
    }
}

/// A new list is compared with the shelf, so that only what has changed meanwhile wakes anyone.
struct Feed<S> {
    shelf: S,
    namespace: Option<String>,
    /// While a list is being read: what was on the shelf, and has not come up in it.
    unlisted: HashSet<Name>,
}

impl<S> Feed<S> {
    fn new(shelf: S, namespace: Option<String>) -> Self {
        Self { shelf, namespace, unlisted: HashSet::new() }
    }

    fn empty<K: Cached>(&mut self, mut tell: impl FnMut(&Change<K>))
    where
        S: Shelf<K>,
    {
        self.take(Event::<K>::Init, &mut tell);
        self.take(Event::<K>::InitDone, &mut tell);
    }

    fn take<K: Cached>(&mut self, event: Event<K>, mut tell: impl FnMut(&Change<K>))
    where
        S: Shelf<K>,
    {
        let gone = match event {
            Event::Init => {
                let is_own = |name: &Name| self.namespace.as_deref().is_none_or(|own| own == name.parts().0);
                self.unlisted = self.shelf.names().into_iter().filter(is_own).collect();
                return;
            }
            Event::InitApply(object) | Event::Apply(object) => {
                let name = Name::of(&object);
                self.unlisted.remove(&name);
                let before = self.shelf.fetch(&name);
                let is_known = before.as_ref().is_some_and(|before| {
                    let (was, is) = (before.meta(), object.meta());
                    (&was.uid, &was.resource_version) == (&is.uid, &is.resource_version)
                });
                if !is_known {
                    self.shelf.put(object);
                    tell(&Change { before, after: self.shelf.fetch(&name) });
                }
                return;
            }
            Event::Delete(object) => HashSet::from([Name::of(&object)]),
            Event::InitDone => std::mem::take(&mut self.unlisted),
        };
        for name in gone {
            if let Some(before) = self.shelf.fetch(&name) {
                self.shelf.remove(&name);
                tell(&Change { before: Some(before), after: None });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use api::names;
    use k8s_openapi::api::core::v1::ConfigMap;
    use kube::ResourceExt;
    use serde_json::json;

    use super::*;
    use crate::watch::{Key, cache::Cache, packed::Packed, shelf::Plain};

    fn map(namespace: &str, name: usize, cluster: usize, version: usize) -> ConfigMap {
        let metadata = json!({
            "namespace": namespace,
            "name": name.to_string(),
            "resourceVersion": version.to_string(),
            "labels": {names::CLUSTER_LABEL: cluster.to_string()},
        });
        serde_json::from_value(json!({"metadata": metadata})).unwrap()
    }

    /// Two namespaces share the shelf, and each watch loses events and lists again.
    fn mirrors_the_api_server(shelf: impl Shelf<ConfigMap>) {
        let (namespaces, mut rng) = (["a", "b"], fastrand::Rng::with_seed(1));
        let cache = Cache::new(shelf.clone(), Key::of_labelled::<ConfigMap>);
        let mut feeds = namespaces.map(|namespace| Feed::new(shelf.clone(), Some(namespace.into())));
        let mut servers = namespaces.map(|_| BTreeMap::<usize, ConfigMap>::new());
        for version in 0..2000 {
            let (at, name) = (rng.usize(..2), rng.usize(..8));
            let mut events = Vec::from_iter(if rng.u8(..3) == 0 {
                servers[at].remove(&name).map(Event::Delete)
            } else {
                let object = map(namespaces[at], name, rng.usize(..3), version);
                servers[at].insert(name, object.clone());
                Some(Event::Apply(object))
            });
            let changes = events.len();
            if rng.u8(..4) == 0 {
                let listed = servers[at].values().cloned().map(Event::InitApply);
                events = [Event::Init].into_iter().chain(listed).chain([Event::InitDone]).collect();
            }
            let mut told = 0;
            for event in events {
                feeds[at].take(event, |change| told += usize::from(!cache.follow(change).is_empty()));
            }
            assert_eq!(told, changes, "at {version}: a new list wakes only for what has changed");

            let mut groups = 0;
            for (namespace, server) in namespaces.iter().zip(&servers) {
                for cluster in (0..3).map(|number| number.to_string()) {
                    let wanted: Vec<_> =
                        server.values().filter(|it| it.labels()[names::CLUSTER_LABEL] == cluster).collect();
                    let mut found = cache.of(&Key { namespace: namespace.to_string(), name: cluster });
                    found.sort_by_key(|it| it.name_any());
                    assert_eq!(Vec::from_iter(found.iter().map(|it| &**it)), wanted, "at {version}");
                    groups += usize::from(!wanted.is_empty());
                }
            }
            assert_eq!(cache.groups().len(), groups, "at {version}: the index leaks");
            assert_eq!(shelf.names().len(), servers[0].len() + servers[1].len(), "at {version}");
        }
    }

    #[test]
    fn a_shelf_and_its_index_mirror_the_api_server() {
        mirrors_the_api_server(Plain::default());
        mirrors_the_api_server(Packed::default());
    }

    #[test]
    fn a_feed_empties_only_its_own_namespace() {
        let shelf = Plain::<ConfigMap>::default();
        shelf.put(map("a", 0, 0, 1));
        shelf.put(map("b", 0, 0, 1));
        let mut told = 0;
        Feed::new(shelf.clone(), Some("a".into())).empty::<ConfigMap>(|_| told += 1);
        assert_eq!((told, shelf.names()), (1, vec![Name::new("b", "0")]));
    }
}
