//! How soon a cluster is looked at again, if no event asks for that.

use std::time::Duration;

use crate::{Container, Member, Observation, foreign, maintenance};

/// These looks are for what no event and no other timer has reported.
const AT_REST: Duration = Duration::from_secs(600);
const AT_REST_AMONG_MANY: Duration = Duration::from_secs(1800);

/// How much is going on in a cluster, which sets how often it is probed and its timers are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// A member is about to answer for the first time, and every moment counts towards the heal.
    Racing,
    Troubled,
    /// Well, with a timer running that will clear some history, or move a member.
    Settling,
    AtRest,
}

pub fn pace(seen: &Observation) -> Pace {
    let is_starting = |member: &Member| {
        let is_due = member.live_pod().is_some_and(|pod| match pod.container {
            Container::Running { since, .. } => seen.since(since) < Duration::from_secs(10),
            Container::Held | Container::Creating => pod.ticket.is_some() && !member.node_is_lost(),
            Container::Blocked(..) | Container::Exited => false,
        });
        is_due && !seen.is_healthy(member)
    };
    let members = || seen.active().map(|(member, _)| member);
    if members().any(is_starting) {
        Pace::Racing
    } else if !seen.recorded
        || members().any(|it| !seen.is_ready(it) && !seen.is_resting(it))
        || !seen.record.claims.is_empty()
        || seen.is_moving_back()
        || foreign::report::work(seen).is_some()
    {
        if crate::brakes::heals::is_lingering(seen) { Pace::Settling } else { Pace::Troubled }
    } else if seen.record.heals.iter().any(|heal| !heal.proven)
        || members().any(|it| seen.recent_restarts(it) > 0 || crate::member::handover::may_have_stale_name(seen, it))
        || !seen.relocations.is_empty()
        || seen.is_moving_in()
        || (seen.wish.join.is_some() && !seen.record.is_formed())
        || maintenance::is_unsettled(seen)
    {
        Pace::Settling
    } else {
        Pace::AtRest
    }
}

/// For how long a reconciler's timers can wait.
pub fn patience(seen: &Observation, has_refusal: bool) -> Duration {
    let is_one_of_many = seen.wish.brakes.is_one_of_many;
    match pace(seen) {
        Pace::Racing | Pace::Troubled => Duration::from_secs(1),
        Pace::Settling => Duration::from_secs(3),
        // Each look has a resting prober dial again. The line for roll slots forgets a cluster after a minute.
        Pace::AtRest if has_refusal => Duration::from_secs(if is_one_of_many { 45 } else { 10 }),
        // No timer ends the pause between its defragmentations.
        Pace::AtRest if seen.healthy_voters().any(|it| maintenance::space::is_nearly_full(seen, it)) => AT_REST,
        // On one tick, all the reconcilers of a cluster share one probe.
        Pace::AtRest if is_one_of_many => seen.until_tick(seen.now, AT_REST_AMONG_MANY).unwrap_or(AT_REST),
        Pace::AtRest => AT_REST,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ClusterId, fixture::voters};

    #[test]
    fn a_large_fleet_at_rest_is_looked_at_evenly_and_each_cluster_at_one_moment() {
        let (mut rng, mut seen, mut by_minute) = (fastrand::Rng::with_seed(1), voters(3).seen(), [0; 30]);
        seen.wish.brakes.is_one_of_many = true;
        for _ in 0..1000 {
            seen.record.cluster_id = Some(ClusterId(rng.u64(..)));
            let id = seen.record.cluster_id;
            for member in &mut seen.members {
                let status = member.answer.as_mut().and_then(|answer| answer.status.as_mut());
                status.unwrap().cluster_id = id.unwrap();
            }
            let wait = patience(&seen, false);
            by_minute[usize::try_from((wait.as_millis() - 1) / 60_000).unwrap()] += 1;
            let later = Observation { now: seen.now + Duration::from_millis(wait.as_secs() * 500), ..seen.clone() };
            assert_eq!(later.now + patience(&later, false), seen.now + wait);
        }
        assert!(by_minute.iter().all(|count| (15..60).contains(count)), "{by_minute:?}");
    }
}
