//! How long a prober pauses between rounds.
//!
//! An open connection takes more memory than all else that is kept of its member, and a round costs milliseconds. So
//! in a large fleet the prober of a cluster at rest hangs up, and only glances at one member after another: the leader,
//! the membership, the alarms and the growth of the data show on all of them. Anything new begins a round. Those
//! clusters share about eleven glances a second. The kubelets go on asking every member, and any news from them rings
//! the prober at once.
//!
//! No decision rests on an old round for that: whoever asks for the latest after the prober has hung up gets a new one.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use plan::{Answer, report::Pace};
use tokio::time::{Instant, sleep};

use super::{Heard, Prober, interval};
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

    /// What is left of [`LINGER`] since the last look began.
    fn lingers_for(&self) -> Option<Duration> {
        LINGER.checked_sub(self.asked_at?.elapsed()).filter(|left| !left.is_zero())
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.users) == 1 && self.lingers_for().is_none()
    }
}

/// The mean time between the glances at a cluster at rest, in a fleet too large for the usual pace.
fn rest(fleet: usize) -> Option<Duration> {
    (fleet > FEW).then(|| FOR_EACH_CLUSTER.saturating_mul(fleet.try_into().unwrap_or(u32::MAX)).min(LONGEST))
}

impl Prober {
    pub(super) async fn pause(&self, pace: Pace) {
        let usual = sleep(interval(pace));
        if rest(self.caches.fleet()).is_none() {
            return usual.await;
        }
        tokio::select! {
            () = usual => {}
            () = self.hang_up_once_idle() => self.doze().await,
        }
    }

    /// Returns when a member has news, or the fleet has become small.
    async fn doze(&self) {
        // A round follows any news, and would otherwise always be followed by a glance at the same member.
        let mut turn = fastrand::usize(..usize::from(u16::MAX));
        while let Some(rest) = rest(self.caches.fleet()) {
            // At random, or the clusters that an operator first saw together would be probed together for ever.
            sleep(rest.mul_f64(0.5 + fastrand::f64())).await;
            if Box::pin(self.is_unchanged(turn)).await != Some(true) {
                return;
            }
            turn += 1;
        }
    }

    /// Whether the member whose turn it is says what it said in the latest round.
    async fn is_unchanged(&self, turn: usize) -> Option<bool> {
        let round = self.latest.borrow().clone()?;
        let before: &Heard = round.heard.values().nth(turn.checked_rem(round.heard.len())?)?;
        let status = self.lines.ask_once(self.ports(before.address?), before.is_https).await?;
        let now = Heard { answer: Some(Answer { status: Some(status), pulse: None }), ..before.clone() };
        Some(now.gist() == before.clone().gist())
    }

    async fn hang_up_once_idle(&self) {
        let mut wait = LINGER;
        loop {
            sleep(wait).await;
            let mut state = self.rest.0.lock();
            if *self.pace.lock() == Pace::AtRest && state.is_idle() {
                state.hung_up_after = self.rounds.load(Ordering::Relaxed);
                return self.lines.hang_up();
            }
            wait = state.lingers_for().unwrap_or(LINGER);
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
