//! Keeps a watch going through failures.

use std::time::{Duration, Instant};

use kube::runtime::watcher::Error;
use tracing::warn;

const USUAL: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(30);
/// An API server that is starting forbids everything until it has read the roles.
const DENIALS_AT_USUAL_PACE: u32 = 5;
/// Longer than any pause.
const DENIALS_FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Failures {
    /// Other than denials, since the watch last worked.
    outages: u32,
    /// How many, and when the last was. Only time clears them, since a role may allow the list and forbid the watch.
    denials: Option<(u32, Instant)>,
}

pub(super) fn is_forbidden(error: &Error) -> bool {
    match error {
        Error::InitialListFailed(kube::Error::Api(status))
        | Error::WatchStartFailed(kube::Error::Api(status))
        | Error::WatchFailed(kube::Error::Api(status))
        | Error::WatchError(status) => status.is_forbidden(),
        _ => false,
    }
}

impl Failures {
    /// Returns when the watch may try again.
    pub(super) async fn bear(&mut self, watched: &str, error: Error) {
        let (pause, is_news) = self.count(is_forbidden(&error), Instant::now());
        if is_news {
            warn!("cannot watch {watched}: {error}");
        }
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
    }

    /// Returns the mean pause before the next try, and whether to log this failure.
    fn count(&mut self, is_denial: bool, now: Instant) -> (Duration, bool) {
        if !is_denial {
            // One failure is routine: the API server ends watches, and forgets old versions.
            self.outages += 1;
            return (USUAL, self.outages % 30 == 2);
        }
        let recent = self.denials.filter(|(_, at)| now.duration_since(*at) < DENIALS_FORGOTTEN_AFTER);
        let count = recent.map_or(1, |(count, _)| count.saturating_add(1));
        self.denials = Some((count, now));
        let factor = 2_u32.saturating_pow(count.saturating_sub(DENIALS_AT_USUAL_PACE));
        (USUAL.saturating_mul(factor).min(LONGEST), count % 30 == 1)
    }

    pub(super) fn clear(&mut self) {
        self.outages = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lasting_denials_are_tried_less_often() {
        let (mut failures, now) = (Failures::default(), Instant::now());
        let mut pause = |is_denial, at| failures.count(is_denial, at).0.as_secs();
        assert!((0..100).all(|_| pause(false, now) == 1), "an outage");
        assert_eq!(Vec::from_iter((0..10).map(|_| pause(true, now))), [1, 1, 1, 1, 1, 2, 4, 8, 16, 30]);
        assert!((0..100).all(|_| pause(true, now) == 30));
        assert_eq!(pause(false, now), 1, "an outage after denials");
        assert_eq!(pause(true, now + DENIALS_FORGOTTEN_AFTER), 1, "a denial much later");
    }
}
