//! The writes that the API server has just refused. A quota or a terminating namespace refuses every try alike, and each
//! event in the cluster would otherwise bring another.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plan::Hold;

const RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Refusals(Mutex<HashMap<String, (Instant, Hold)>>);

impl Refusals {
    pub fn note(&self, write: &impl ToString, hold: &Hold) {
        self.0.lock().insert(write.to_string(), (Instant::now(), hold.clone()));
    }

    pub fn recent(&self, write: &impl ToString) -> Option<Hold> {
        let mut refusals = self.0.lock();
        refusals.retain(|_, (at, _)| at.elapsed() < RETRY_AFTER);
        refusals.get(&write.to_string()).map(|(_, hold)| hold.clone())
    }
}
