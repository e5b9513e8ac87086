//! The steps that the API server has just refused. A quota or a terminating namespace refuses every try alike, and each
//! event in the cluster would otherwise bring another.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plan::{Hold, Step};

const RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Refusals(Mutex<HashMap<String, (Instant, Hold)>>);

impl Refusals {
    pub fn note(&self, step: &Step, hold: &Hold) {
        self.0.lock().insert(step.to_string(), (Instant::now(), hold.clone()));
    }

    pub fn recent(&self, step: &Step) -> Option<Hold> {
        let mut refusals = self.0.lock();
        refusals.retain(|_, (at, _)| at.elapsed() < RETRY_AFTER);
        refusals.get(&step.to_string()).map(|(_, hold)| hold.clone())
    }
}
