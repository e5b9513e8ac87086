//! The brakes that hold for every cluster: the stop, and the slots that cap how many roll at once.
//!
//! A cluster holds a slot for as long as its record says so, which is how the cap outlives the operator. This is only an
//! index of those records, with the line of clusters that wait.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use api::names;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use parking_lot::Mutex;
use plan::{
    Hold, Record,
    brakes::{Fleet, Slot},
};
use tracing::{info, warn};

use crate::watch::Key;

/// A waiting cluster is reconciled every ten seconds, and a write shows in the watch much sooner. What is not heard of
/// for this long will not be.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct FleetBrakes(Mutex<State>);

#[derive(Default)]
struct State {
    fleet: Fleet,
    holders: HashSet<Key>,
    /// Clusters whose record is being written to say that they hold a slot.
    promised: HashMap<Key, Instant>,
    /// In the order of arrival, each with the time at which it last asked.
    line: Vec<(Key, Instant)>,
}

impl State {
    fn free(&mut self) -> usize {
        self.promised.retain(|_, at| at.elapsed() < FORGOTTEN_AFTER);
        self.line.retain(|(_, at)| at.elapsed() < FORGOTTEN_AFTER);
        self.fleet.cap.unwrap_or(usize::MAX).saturating_sub(self.holders.len() + self.promised.len())
    }

    fn slot(&mut self, key: &Key) -> Slot {
        let Some(cap) = self.fleet.cap else { return Slot::Unlimited };
        let free = self.free();
        let ahead = self.line.iter().take(free).take_while(|(it, _)| it != key).count();
        if ahead < free || self.holders.contains(key) || self.promised.contains_key(key) {
            Slot::Free
        } else {
            Slot::AllTaken(cap)
        }
    }

    fn next_in_line(&mut self) -> Vec<Key> {
        let free = self.free();
        self.line.iter().take(free).map(|(key, _)| key.clone()).collect()
    }
}

impl FleetBrakes {
    /// Follows the ConfigMap, and returns whether the brakes have changed.
    pub fn configure(&self, map: Option<&ConfigMap>) -> bool {
        let fleet = map.map_or_else(Fleet::default, |map| {
            let mut data = map.data.clone().unwrap_or_default();
            data.extend(map.binary_data.iter().flatten().map(|(key, _)| (key.clone(), String::new())));
            Fleet::read(&format!("{}/{}", map.namespace().unwrap_or_default(), map.name_any()), &data)
        });
        if std::mem::replace(&mut self.0.lock().fleet, fleet.clone()) == fleet {
            return false;
        }
        match fleet.stop {
            Some(stop) => warn!("taking no disruptive step: {}", stop.message),
            None => info!(max_concurrent_rolls = fleet.cap, "disruptive steps are allowed"),
        }
        true
    }

    /// The stop, and whether there is a slot for that cluster.
    pub fn of(&self, key: &Key) -> (Option<Hold>, Slot) {
        let mut state = self.0.lock();
        (state.fleet.stop.clone(), state.slot(key))
    }

    /// Follows the record of a cluster, or with `None` its going. Returns the clusters whose turn that makes it.
    pub fn follow(&self, key: &Key, record: Option<&ConfigMap>) -> Vec<Key> {
        let text = record.and_then(|map| map.data.as_ref()?.get(names::RECORD_KEY));
        let record = text.and_then(|text| Record::from_json(text).ok());
        self.set_holding(key, record.is_some_and(|record| record.rolling_since.is_some() && !record.retired))
    }

    fn set_holding(&self, key: &Key, holds: bool) -> Vec<Key> {
        let mut state = self.0.lock();
        if holds {
            state.promised.remove(key);
            state.line.retain(|(it, _)| it != key);
            state.holders.insert(key.clone());
        } else if state.holders.remove(key) {
            return state.next_in_line();
        }
        Vec::new()
    }

    /// Keeps the cluster's place in the line, or gives it up. Returns the clusters whose turn that makes it.
    pub fn set_waiting(&self, key: &Key, waits: bool) -> Vec<Key> {
        let mut state = self.0.lock();
        let waits = waits && !state.holders.contains(key) && !state.promised.contains_key(key);
        match (state.line.iter().position(|(it, _)| it == key), waits) {
            (Some(place), true) => state.line[place].1 = Instant::now(),
            (None, true) => state.line.push((key.clone(), Instant::now())),
            (Some(place), false) => {
                state.line.remove(place);
                return state.next_in_line();
            }
            (None, false) => {}
        }
        Vec::new()
    }

    /// Sets a slot aside ahead of the write that takes it, since many clusters may have seen the last one free.
    pub fn promise(&self, key: &Key) -> bool {
        let mut state = self.0.lock();
        let is_granted = !matches!(state.slot(key), Slot::AllTaken(_));
        if is_granted && !state.holders.contains(key) {
            state.line.retain(|(it, _)| it != key);
            state.promised.insert(key.clone(), Instant::now());
        }
        is_granted
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn key(number: usize) -> Key {
        Key { namespace: "shop".into(), name: format!("demo{number}") }
    }

    fn capped(cap: usize) -> FleetBrakes {
        let brakes = FleetBrakes::default();
        let map = json!({"metadata": {}, "data": {"maxConcurrentRolls": cap.to_string()}});
        assert!(brakes.configure(Some(&serde_json::from_value(map).unwrap())));
        brakes
    }

    #[test]
    fn three_hundred_clusters_roll_in_the_order_of_arrival_and_never_more_than_the_cap() {
        let (brakes, mut rng) = (capped(3), fastrand::Rng::with_seed(9));
        let (mut waiting, mut rolling) = (Vec::from_iter(0..300), Vec::new());
        waiting.iter().for_each(|it| drop(brakes.set_waiting(&key(*it), true)));
        while !waiting.is_empty() {
            let place = rng.usize(..waiting.len().min(6));
            if brakes.promise(&key(waiting[place])) {
                assert!(place < 3 - rolling.len(), "{} jumps the line", waiting[place]);
                rolling.push(waiting.remove(place));
            } else if let Some(done) = rolling.pop_if(|_| rng.bool()) {
                brakes.set_holding(&key(done), true);
                assert_eq!(brakes.set_holding(&key(done), false).first(), Some(&key(waiting[0])));
            }
            assert!(rolling.len() <= 3);
        }
    }

    #[test]
    fn a_new_operator_learns_the_holders_from_their_records() {
        let map = |retired| {
            let record = Record { rolling_since: Some(jiff::Timestamp::UNIX_EPOCH), retired, ..Record::blank(true) };
            serde_json::from_value(json!({"metadata": {}, "data": {names::RECORD_KEY: record.to_json()}})).unwrap()
        };
        let brakes = capped(1);
        brakes.follow(&key(0), Some(&map(false)));
        assert!(!brakes.promise(&key(1)));
        brakes.follow(&key(0), Some(&map(true)));
        assert!(brakes.promise(&key(1)), "a deleted cluster holds no slot");
    }
}
