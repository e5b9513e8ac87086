//! A watch cache with an index, so that no event and no reconcile scans all objects.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::Arc,
};

use kube::{
    Resource,
    runtime::{
        reflector::{ObjectRef, Store},
        watcher::Event,
    },
};
use parking_lot::RwLock;

pub trait Cached: Resource<DynamicType = ()> + Clone + Send + Sync + 'static {}
impl<K: Resource<DynamicType = ()> + Clone + Send + Sync + 'static> Cached for K {}

/// The objects of a store, grouped by `G`.
pub struct Cache<K: Cached, G> {
    store: Store<K>,
    group_of: fn(&K) -> Option<G>,
    index: RwLock<HashMap<G, HashSet<ObjectRef<K>>>>,
}

impl<K: Cached, G: Clone + Eq + Hash> Cache<K, G> {
    pub fn new(store: Store<K>, group_of: fn(&K) -> Option<G>) -> Self {
        Self { store, group_of, index: RwLock::default() }
    }

    pub fn store(&self) -> Store<K> {
        self.store.clone()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new(name).within(namespace))
    }

    pub fn of(&self, group: &G) -> Vec<Arc<K>> {
        let index = self.index.read();
        let found = index.get(group).into_iter().flatten().filter_map(|name| self.store.get(name));
        found.filter(|object| (self.group_of)(object).as_ref() == Some(group)).collect()
    }

    /// Follows an event that the store has already taken, and returns the groups that it touched.
    pub fn follow(&self, event: &Event<K>) -> Vec<G> {
        let mut index = self.index.write();
        let mut add = |object: &K| {
            let group = (self.group_of)(object)?;
            index.entry(group.clone()).or_default().insert(ObjectRef::from_obj(object));
            Some(group)
        };
        match event {
            Event::Init => Vec::new(),
            Event::InitApply(object) => {
                add(object);
                Vec::new()
            }
            Event::Apply(object) => add(object).into_iter().collect(),
            Event::Delete(object) => {
                let Some(group) = (self.group_of)(object) else { return Vec::new() };
                let names = index.entry(group.clone()).or_default();
                names.remove(&ObjectRef::from_obj(object));
                if names.is_empty() {
                    index.remove(&group);
                }
                vec![group]
            }
            // A new list hides any number of changes and deletions.
            Event::InitDone => {
                let groups = index.keys().cloned().collect();
                index.retain(|_, names| {
                    names.retain(|name| self.store.get(name).is_some());
                    !names.is_empty()
                });
                groups
            }
        }
    }
}
