//! The brakes that hold for every cluster: the stop, and the slots that cap how many roll, or heal, at once.
//!
//! A cluster holds a slot for as long as its record says so, which is how the caps outlive the operator. This is only an
//! index of those records, with the lines of clusters that wait.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::{Duration, Instant},
};

use api::names;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use parking_lot::Mutex;
use plan::{
    Hold, Observation, Record,
    brakes::{Fleet, Slot, heal_line::HealLine, heals},
};
use tracing::{info, warn};

use crate::watch::Key;

/// A waiting cluster is reconciled at least every 45 seconds, and a write shows in the watch much sooner. What is not
/// heard of for this long will not be.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);
/// Until then it keeps its place in the line. A look that outlasts its cluster's deletion would keep one for ever.
const GONE_AFTER: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct FleetBrakes(Mutex<State>);

#[derive(Default)]
struct State {
    fleet: Fleet,
    holders: HashSet<Key>,
    /// Clusters whose record is being written to say that they hold a slot.
    promised: HashMap<Key, Instant>,
    line: Line,
    heals: HealLine<Key>,
}

/// The clusters that wait to roll. Nothing looks past its front, so its length costs nothing.
#[derive(Default)]
struct Line {
    arrivals: u64,
    by_arrival: BTreeMap<u64, Key>,
    /// Each one's number of arrival, and the time at which it last asked.
    places: HashMap<Key, (u64, Instant)>,
}

impl Line {
    fn stay(&mut self, key: &Key, now: Instant) {
        let place = self.places.entry(key.clone()).or_insert_with(|| {
            self.arrivals += 1;
            self.by_arrival.insert(self.arrivals, key.clone());
            (self.arrivals, now)
        });
        place.1 = now;
        while let Some(first) = self.by_arrival.first_entry()
            && self.places.get(first.get()).is_none_or(|(_, at)| now.duration_since(*at) >= GONE_AFTER)
        {
            self.places.remove(&first.remove());
        }
    }

    /// Returns whether it was in the line.
    fn leave(&mut self, key: &Key) -> bool {
        self.places.remove(key).and_then(|(number, _)| self.by_arrival.remove(&number)).is_some()
    }

    fn front(&self, count: usize) -> impl Iterator<Item = &Key> {
        let is_there = |key: &&Key| self.places.get(*key).is_some_and(|(_, at)| at.elapsed() < FORGOTTEN_AFTER);
        self.by_arrival.values().filter(is_there).take(count)
    }
}

impl State {
    fn free(&mut self) -> usize {
        self.promised.retain(|_, at| at.elapsed() < FORGOTTEN_AFTER);
        self.fleet.cap.unwrap_or(usize::MAX).saturating_sub(self.holders.len() + self.promised.len())
    }

    fn slot(&mut self, key: &Key) -> Slot {
        let Some(cap) = self.fleet.cap else { return Slot::Unlimited };
        let free = self.free();
        let ahead = self.line.front(free).take_while(|it| *it != key).count();
        if ahead < free || self.holders.contains(key) || self.promised.contains_key(key) {
            Slot::Free
        } else {
            Slot::AllTaken(cap)
        }
    }

    /// With no cap nobody waits for a turn, and whoever is still in the line is woken by the change of the brakes.
    fn next_in_line(&mut self) -> Vec<Key> {
        let free = if self.fleet.cap.is_some() { self.free() } else { 0 };
        self.line.front(free).cloned().collect()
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
            None => info!(
                max_concurrent_rolls = fleet.cap,
                max_concurrent_heals = fleet.heal_cap,
                "disruptive steps are allowed"
            ),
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
        let record = text.and_then(|text| Record::from_json(text).ok()).filter(|record| !record.retired);
        // So a new operator counts the heals that are under way before it has looked at any cluster.
        match record.as_ref().map(heals::under_way) {
            Some(Some(need)) => self.0.lock().heals.tell(key, need, Timestamp::now()),
            Some(None) => {}
            None => self.0.lock().heals.forget(key),
        }
        self.set_holding(key, record.is_some_and(|record| record.rolling_since.is_some()))
    }

    /// Tells the line what the cluster needs as `seen`, and returns whether it may begin a heal. If it has given a slot
    /// back, also the clusters whose turn that makes it.
    pub fn heal_slot(&self, key: &Key, seen: &Observation) -> (Slot, Vec<Key>) {
        let (need, mut state) = (heals::need(seen), self.0.lock());
        let (cap, held) = (state.fleet.heal_cap, state.heals.has_turn(key));
        let slot = state.heals.ask(key, need, cap, seen.now);
        let has_given_back = held && !state.heals.has_turn(key);
        (slot, if has_given_back { state.heals.next(cap, seen.now) } else { Vec::new() })
    }

    /// Empties the line for heals, and returns the clusters that held a slot.
    pub fn clear_heals(&self) -> Vec<Key> {
        std::mem::take(&mut self.0.lock().heals).into_holders()
    }

    /// How many clusters hold a slot for a heal, and how many wait for one.
    pub fn heals(&self) -> (usize, usize) {
        self.0.lock().heals.count(Timestamp::now())
    }

    fn set_holding(&self, key: &Key, holds: bool) -> Vec<Key> {
        let mut state = self.0.lock();
        if holds {
            state.promised.remove(key);
            state.line.leave(key);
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
        if waits {
            state.line.stay(key, Instant::now());
        } else if state.line.leave(key) {
            return state.next_in_line();
        }
        Vec::new()
    }

    /// Sets a slot aside ahead of the write that takes it, since many clusters may have seen the last one free.
    pub fn promise(&self, key: &Key) -> bool {
        let mut state = self.0.lock();
        let is_granted = !matches!(state.slot(key), Slot::AllTaken(_));
        if is_granted && !state.holders.contains(key) {
            state.line.leave(key);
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
    fn a_cluster_that_never_asks_again_is_not_kept() {
        let (mut line, now) = (Line::default(), Instant::now());
        (0..3).for_each(|number| line.stay(&key(number), now));
        line.stay(&key(2), now + FORGOTTEN_AFTER);
        assert_eq!(line.places.len(), 3);
        line.stay(&key(2), now + GONE_AFTER);
        assert_eq!((line.by_arrival, line.places.len()), ([(3, key(2))].into(), 1));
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
