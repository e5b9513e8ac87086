//! A shelf with an index, so that no event and no reconcile scans all objects.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use kube::runtime::reflector::Store;
use parking_lot::RwLock;

use super::{
    Key,
    shelf::{Cached, Change, Name, Plain, Shelf},
};

/// The objects of a shelf, grouped by `G`.
pub struct Cache<K: Cached, G = Key, S = Plain<K>> {
    pub(super) shelf: S,
    group_of: fn(&K) -> Option<G>,
    index: RwLock<HashMap<G, Vec<Name>>>,
}

impl<K: Cached, G> Cache<K, G, Plain<K>> {
    pub fn store(&self) -> Store<K> {
        Store::clone(&self.shelf)
    }
}

impl<K: Cached, G: Clone + Eq + Hash, S: Shelf<K>> Cache<K, G, S> {
    pub(super) fn new(shelf: S, group_of: fn(&K) -> Option<G>) -> Self {
        Self { shelf, group_of, index: RwLock::default() }
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.shelf.fetch(&Name::new(namespace, name))
    }

    pub fn of(&self, group: &G) -> Vec<Arc<K>> {
        let index = self.index.read();
        let found = index.get(group).into_iter().flatten().filter_map(|name| self.shelf.fetch(name));
        found.filter(|object| (self.group_of)(object).as_ref() == Some(group)).collect()
    }

    pub(super) fn groups(&self) -> Vec<G> {
        self.index.read().keys().cloned().collect()
    }

    /// Follows a change that the shelf has already taken, and returns the groups that it touched.
    pub(super) fn follow(&self, change: &Change<K>) -> Vec<G> {
        let [was, is] = [&change.before, &change.after].map(|side| side.as_deref().and_then(self.group_of));
        if was == is {
            return Vec::from_iter(is);
        }
        let Some(name) = change.sides().next().map(Name::of) else { return Vec::new() };
        let mut index = self.index.write();
        if let Some(group) = &was
            && let Some(names) = index.get_mut(group)
        {
            names.retain(|it| *it != name);
            if names.is_empty() {
                index.remove(group);
            }
        }
        if let Some(group) = &is {
            index.entry(group.clone()).or_default().push(name);
        }
        was.into_iter().chain(is).collect()
    }
}
