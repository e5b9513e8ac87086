//! A shelf that compresses all but the objects in recent use. A Pod takes over ten times the room when it is unpacked.
//!
//! A fleet that fits in [`UNPACKED`] never packs anything.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use anyhow::Result;
use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tracing::error;
use zstd::bulk::{Compressor, Decompressor};

use super::shelf::{Cached, Name, Shelf};

/// Enough for the Pods of a hundred clusters in trouble.
const UNPACKED: usize = 320;
const LEVEL: i32 = 1;

pub trait Packable: Cached + Serialize + DeserializeOwned {}
impl<K: Cached + Serialize + DeserializeOwned> Packable for K {}

#[derive(Clone)]
pub struct Packed<K>(Arc<Mutex<Objects<K>>>);

struct Objects<K> {
    slots: HashMap<Name, Slot<K>>,
    /// In the order in which they will be packed.
    unpacked: VecDeque<Name>,
    /// The JSON of the first object that was packed. The others are much like it, and it is their dictionary.
    sample: Option<Vec<u8>>,
}

/// Holds the object in one form, or in both.
struct Slot<K> {
    object: Option<Arc<K>>,
    /// JSON, compressed, and its length before.
    parcel: Option<(Box<[u8]>, usize)>,
}

fn pack<K: Packable>(object: &K, sample: &mut Option<Vec<u8>>) -> Result<(Box<[u8]>, usize)> {
    let json = serde_json::to_vec(object)?;
    let mut compressor = Compressor::with_dictionary(LEVEL, sample.get_or_insert_with(|| json.clone()))?;
    // A copy, since a buffer that is shrunk in place leaves a hole behind it.
    Ok((compressor.compress(&json)?.as_slice().into(), json.len()))
}

fn unpack<K: Packable>((bytes, length): &(Box<[u8]>, usize), sample: &[u8]) -> Result<K> {
    Ok(serde_json::from_slice(&Decompressor::with_dictionary(sample)?.decompress(bytes, *length)?)?)
}

/// A clone has no spare capacity in its lists, which in a Pod that was just parsed is half of its size.
fn tight<K: Clone>(object: &K) -> Arc<K> {
    Arc::new(object.clone())
}

impl<K: Packable> Objects<K> {
    fn note_unpacked(&mut self, name: Name) {
        self.unpacked.push_back(name);
        if self.unpacked.len() > UNPACKED
            && let Some(slot) = self.unpacked.pop_front().and_then(|oldest| self.slots.get_mut(&oldest))
        {
            slot.parcel = slot.parcel.take().or_else(|| pack(slot.object.as_deref()?, &mut self.sample).ok());
            if slot.parcel.is_some() {
                slot.object = None;
            }
        }
    }
}

impl<K> Default for Packed<K> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Objects { slots: HashMap::new(), unpacked: VecDeque::new(), sample: None })))
    }
}

impl<K: Packable> Packed<K> {
    pub fn get(&self, name: &ObjectRef<K>) -> Option<Arc<K>> {
        self.fetch(&Name::new(name.namespace.as_deref().unwrap_or_default(), &name.name))
    }
}

impl<K: Packable> Shelf<K> for Packed<K> {
    fn fetch(&self, name: &Name) -> Option<Arc<K>> {
        let objects = &mut *self.0.lock();
        let slot = objects.slots.get_mut(name)?;
        if slot.object.is_some() {
            return slot.object.clone();
        }
        let object = unpack(slot.parcel.as_ref()?, objects.sample.as_ref()?);
        let object = object.inspect_err(|error| error!("unpacking {name:?}: {error:#}"));
        let object = slot.object.insert(tight(&object.ok()?)).clone();
        objects.note_unpacked(name.clone());
        Some(object)
    }

    fn put(&self, object: K) {
        let (name, slot) = (Name::of(&object), Slot { object: Some(tight(&object)), parcel: None });
        let mut objects = self.0.lock();
        if objects.slots.insert(name.clone(), slot).is_none_or(|old| old.object.is_none()) {
            objects.note_unpacked(name);
        }
    }

    fn remove(&self, name: &Name) {
        let mut objects = self.0.lock();
        if objects.slots.remove(name).is_some_and(|slot| slot.object.is_some()) {
            objects.unpacked.retain(|it| it != name);
        }
    }

    fn names(&self) -> Vec<Name> {
        self.0.lock().slots.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{Pod, Secret};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_that_is_unpacked_again_has_no_spare_capacity() {
        let shelf = Packed::<Pod>::default();
        for name in 0..=UNPACKED {
            let pod = json!({"metadata": {"name": name.to_string()}, "spec": {"containers": [{"name": "etcd"}]}});
            shelf.put(serde_json::from_value(pod).unwrap());
        }
        let first = shelf.fetch(&Name::new("", "0")).unwrap();
        assert_eq!(first.spec.as_ref().unwrap().containers.capacity(), 1);
    }

    #[test]
    fn what_is_put_is_got_back_and_only_so_many_stay_unpacked() {
        let (shelf, mut model, mut rng) = (Packed::default(), HashMap::new(), fastrand::Rng::with_seed(1));
        for version in 0..8000 {
            let number = rng.usize(..3 * UNPACKED).to_string();
            let name = Name::new("shop", &number);
            match rng.u8(..8) {
                0 => {
                    shelf.remove(&name);
                    model.remove(&name);
                }
                1..=3 => {
                    let metadata = json!({
                        "namespace": "shop",
                        "name": number,
                        "resourceVersion": version.to_string(),
                        "creationTimestamp": "2030-01-01T00:00:07Z",
                    });
                    let secret = json!({"metadata": metadata, "data": {"not text": "/wCA"}});
                    let secret: Secret = serde_json::from_value(secret).unwrap();
                    model.insert(name, secret.clone());
                    shelf.put(secret);
                }
                _ => assert_eq!(shelf.fetch(&name).as_deref(), model.get(&name), "at {version}"),
            }
        }
        let objects = shelf.0.lock();
        assert!(objects.slots.len() == model.len() && model.len() > UNPACKED);
        assert_eq!(objects.slots.values().filter(|slot| slot.object.is_some()).count(), objects.unpacked.len());
        assert!(objects.unpacked.len() <= UNPACKED);
    }
}
