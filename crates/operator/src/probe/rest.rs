//! How long a prober pauses between rounds.
//!
//! An open connection takes more memory than all else that is kept of its member, and a round costs milliseconds. So
//! in a large fleet the clusters at rest share about eleven rounds a second, and hang up after each. The kubelets go on
//! asking every member, and any news from them rings the prober at once.
//!
//! No decision rests on an old round for that: whoever asks for the latest after the prober has hung up gets a new one.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use plan::report::Pace;
use tokio::time::{Instant, sleep};

use super::{Prober, interval};
use crate::watch::FEW;

const FOR_EACH_CLUSTER: Duration = Duration::from_millis(90);
const LONGEST: Duration = Duration::from_secs(90);
/// Time for a reconciler that a round has woken to begin its look.
const LINGER: Duration = Duration::from_millis(750);

#[derive(Default)]
pub(super) struct Rest(Mutex<State>);

#[derive(Default)]
struct State {
    asked_at: Option<Instant>,
    /// The serial of the last round before the prober last hung up.
    hung_up_after: u64,
    /// Shared with each [`KeptOpen`].
    users: Arc<()>,
}

/// The prober does not hang up before this is dropped.
pub struct KeptOpen {
    _share: Arc<()>,
}

impl State {
    fn keep_open(&self) -> KeptOpen {
        KeptOpen { _share: self.users.clone() }
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.users) == 1 && self.asked_at.is_none_or(|at| at.elapsed() >= LINGER)
    }
}

/// The mean time between the rounds of a cluster at rest, in a fleet too large for the usual pace.
fn rest(fleet: usize) -> Option<Duration> {
    (fleet > FEW).then(|| FOR_EACH_CLUSTER.saturating_mul(fleet.try_into().unwrap_or(u32::MAX)).min(LONGEST))
}

impl Prober {
    pub(super) async fn pause(&self, pace: Pace) {
        let usual = sleep(interval(pace));
        let Some(rest) = rest(self.caches.fleet()) else { return usual.await };
        tokio::select! {
            () = usual => {}
            // At random, or the clusters that an operator first saw together would be probed together for ever.
            () = self.hang_up_once_idle() => sleep(rest.mul_f64(0.5 + fastrand::f64())).await,
        }
    }

    async fn hang_up_once_idle(&self) {
        loop {
            sleep(LINGER).await;
            let mut state = self.rest.0.lock();
            if *self.pace.lock() == Pace::AtRest && state.is_idle() {
                state.hung_up_after = self.rounds.load(Ordering::Relaxed);
                return self.lines.hang_up();
            }
        }
    }

    /// Keeps the connections of every round that is asked for from now on.
    pub fn keep_open(&self) -> KeptOpen {
        self.rest.0.lock().keep_open()
    }

    /// Has the prober dial again, if it has hung up. Returns whether a round, by its serial, will do.
    pub(super) fn rouse(&self) -> impl Fn(u64) -> bool + use<> {
        let mut state = self.rest.0.lock();
        state.asked_at = Some(Instant::now());
        let last = state.hung_up_after;
        if last > 0 && last == self.rounds.load(Ordering::Relaxed) {
            self.ring();
        }
        // A prober that has ended leaves an empty round, numbered 0.
        move |serial| serial == 0 || serial > last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fleet_at_rest_costs_the_same_up_to_a_thousand_and_no_cluster_goes_unasked() {
        for (fleet, seconds) in [(1, None), (FEW, None), (100, Some(9)), (1000, Some(90)), (usize::MAX, Some(90))] {
            assert_eq!(rest(fleet), seconds.map(Duration::from_secs), "{fleet}");
        }
    }

    #[test]
    fn the_lines_stay_open_until_the_last_look_is_dropped() {
        let state = State::default();
        let (first, second) = (state.keep_open(), state.keep_open());
        drop(first);
        assert!(!state.is_idle());
        drop(second);
        assert!(state.is_idle());
    }
}
