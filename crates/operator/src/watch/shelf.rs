//! Where a watch puts its objects.

use std::{ops::Deref, sync::Arc};

use kube::{
    Resource,
    runtime::{
        reflector::{self, ObjectRef, Store, store::Writer},
        watcher::Event,
    },
};
use parking_lot::Mutex;

pub trait Cached: Resource<DynamicType = ()> + Clone + Send + Sync + 'static {}
impl<K: Resource<DynamicType = ()> + Clone + Send + Sync + 'static> Cached for K {}

/// An object's namespace and name, in a fraction of the room that an [`ObjectRef`] takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(Box<str>);

impl Name {
    /// The namespace is empty for a kind that has none.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join("/").into())
    }

    pub fn of(object: &impl Resource) -> Self {
        let meta = object.meta();
        Self::new(meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
    }

    pub fn parts(&self) -> (&str, &str) {
        self.0.split_once('/').unwrap_or_default()
    }

    fn reference<K: Cached>(&self) -> ObjectRef<K> {
        match self.parts() {
            ("", name) => ObjectRef::new(name),
            (namespace, name) => ObjectRef::new(name).within(namespace),
        }
    }
}

/// What became of one object. At least one side is present.
pub struct Change<K> {
    pub before: Option<Arc<K>>,
    pub after: Option<Arc<K>>,
}

impl<K: Cached> Change<K> {
    /// Both sides, if they are the same object and not two of one name.
    pub fn edit(&self) -> Option<(&K, &K)> {
        self.before
            .as_deref()
            .zip(self.after.as_deref())
            .filter(|(before, after)| before.meta().uid == after.meta().uid)
    }

    pub fn sides(&self) -> impl Iterator<Item = &K> {
        self.before.as_deref().into_iter().chain(self.after.as_deref())
    }
}

/// Clones share their objects. Several watches may fill one shelf, each with names of its own.
pub trait Shelf<K>: Clone + Send + Sync + 'static {
    fn fetch(&self, name: &Name) -> Option<Arc<K>>;
    fn put(&self, object: K);
    fn remove(&self, name: &Name);
    fn names(&self) -> Vec<Name>;
}

/// Objects as they are, in the store that a controller takes.
#[derive(Clone)]
pub struct Plain<K: Cached> {
    store: Store<K>,
    writer: Arc<Mutex<Writer<K>>>,
}

impl<K: Cached> Default for Plain<K> {
    /// The store counts as ready from the start: [`super::Caches::filled`] is what says that it is complete.
    fn default() -> Self {
        let (store, mut writer) = reflector::store();
        writer.apply_watcher_event(&Event::InitDone);
        Self { store, writer: Arc::new(Mutex::new(writer)) }
    }
}

impl<K: Cached> Deref for Plain<K> {
    type Target = Store<K>;

    fn deref(&self) -> &Store<K> {
        &self.store
    }
}

impl<K: Cached> Shelf<K> for Plain<K> {
    fn fetch(&self, name: &Name) -> Option<Arc<K>> {
        self.store.get(&name.reference())
    }

    fn put(&self, object: K) {
        self.writer.lock().apply_watcher_event(&Event::Apply(object));
    }

    fn remove(&self, name: &Name) {
        if let Some(object) = self.store.get(&name.reference()) {
            self.writer.lock().apply_watcher_event(&Event::Delete(K::clone(&object)));
        }
    }

    fn names(&self) -> Vec<Name> {
        self.store.state().iter().map(|object| Name::of(&**object)).collect()
    }
}
