//! How long a prober pauses between rounds.
//!
//! An open connection takes more memory than all else that is kept of its member, and a round costs milliseconds. So
//! in a large fleet the clusters at rest share about eleven rounds a second, and hang up after each. The kubelets go on
//! asking every member, and any news from them rings the prober at once.

use std::time::Duration;

use plan::report::Pace;
use tokio::time::sleep;

use super::{Prober, interval};
use crate::watch::FEW;

const FOR_EACH_CLUSTER: Duration = Duration::from_millis(90);
const LONGEST: Duration = Duration::from_secs(90);
/// Time for the reconcilers to judge the round, and so to set the pace.
const LINGER: Duration = Duration::from_millis(250);

/// The mean time between the rounds of a cluster at rest, in a fleet too large for the usual pace.
fn rest(fleet: usize) -> Option<Duration> {
    (fleet > FEW).then(|| FOR_EACH_CLUSTER.saturating_mul(fleet.try_into().unwrap_or(u32::MAX)).min(LONGEST))
}

impl Prober {
    pub(super) async fn pause(&self, pace: Pace) {
        let Some(rest) = rest(self.caches.fleet()) else { return sleep(interval(pace)).await };
        sleep(LINGER).await;
        let is_at_rest = *self.pace.lock() == Pace::AtRest;
        if is_at_rest {
            self.lines.hang_up();
            // Or the clusters that an operator first saw together would be probed together for ever.
            sleep(rest.mul_f64(0.5 + fastrand::f64())).await;
        } else {
            sleep(interval(pace).saturating_sub(LINGER)).await;
        }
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
}
