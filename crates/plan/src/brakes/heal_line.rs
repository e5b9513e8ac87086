//! Shares out the slots for heals: to the least safe cluster first, and to none for long.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{
    Slot,
    heals::{Need, Safety},
};

/// A heal that takes longer goes on without a slot, so that stuck ones starve nobody.
const TURN: SignedDuration = SignedDuration::from_mins(2);
/// A cluster that has not begun its heal by then goes back into the line.
const BEGIN_WITHIN: SignedDuration = SignedDuration::from_secs(20);
/// A cluster that waits asks every few seconds.
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_secs(15);
/// After this long a cluster goes ahead of less safe ones, of which there may always be more.
const OVERDUE_AFTER: SignedDuration = SignedDuration::from_mins(10);

/// `K` names a cluster.
pub struct HealLine<K> {
    turns: BTreeMap<K, Turn>,
    waiting: BTreeMap<K, Waiter>,
}

struct Turn {
    ends_at: Timestamp,
    has_begun: bool,
}

#[derive(Clone, Copy)]
struct Waiter {
    safety: Safety,
    is_due: bool,
    since: Timestamp,
    asked_at: Timestamp,
}

impl Waiter {
    /// The lowest goes first.
    fn rank(&self, now: Timestamp) -> (Option<Safety>, Timestamp) {
        (Some(self.safety).filter(|_| now.duration_since(self.since) < OVERDUE_AFTER), self.since)
    }

    fn is_there(&self, now: Timestamp) -> bool {
        now.duration_since(self.asked_at) < FORGOTTEN_AFTER
    }
}

impl<K> Default for HealLine<K> {
    fn default() -> Self {
        Self { turns: BTreeMap::new(), waiting: BTreeMap::new() }
    }
}

impl<K: Ord + Clone> HealLine<K> {
    /// Takes note of the cluster's need, and gives it a slot if it needs one and is next.
    pub fn ask(&mut self, key: &K, need: Need, cap: Option<usize>, now: Timestamp) -> Slot {
        self.tell(key, need, now);
        if !matches!(need, Need::Due(_)) || self.turns.get(key).is_some_and(|turn| turn.ends_at > now) {
            return Slot::Free;
        }
        self.turns.retain(|_, turn| turn.ends_at > now);
        // A look that outlasts its cluster's deletion puts it back in the line.
        self.waiting.retain(|_, waiter| now.duration_since(waiter.asked_at) < OVERDUE_AFTER);
        if let Some(cap) = cap.filter(|cap| !self.is_among_first(key, cap.saturating_sub(self.turns.len()), now)) {
            return Slot::AllTaken(cap);
        }
        self.waiting.remove(key);
        self.turns.insert(key.clone(), Turn { ends_at: later(now, BEGIN_WITHIN), has_begun: false });
        Slot::Free
    }

    /// Takes note of the cluster's need.
    pub fn tell(&mut self, key: &K, need: Need, now: Timestamp) {
        match need {
            Need::Stuck => self.forget(key),
            Need::UnderWay(since) => {
                self.forget(key);
                // A record may come from a machine whose clock was ahead.
                let ends_at = later(since, TURN);
                if ends_at > now && since <= later(now, TURN) {
                    self.turns.insert(key.clone(), Turn { ends_at, has_begun: true });
                }
            }
            // Looks overlap, so a slot that was just given is not taken back on the word of an older one.
            _ if self.turns.get(key).is_some_and(|turn| !turn.has_begun && turn.ends_at > now) => {}
            Need::Nothing => self.forget(key),
            Need::Due(_) if self.turns.get(key).is_some_and(|turn| turn.ends_at > now) => {}
            Need::Soon(safety) | Need::Due(safety) => {
                self.turns.remove(key);
                // Only a heal that is due waits, or a long stop would leave all overdue and none less safe.
                let since = self.waiting.get(key).filter(|waiter| waiter.is_due).map_or(now, |waiter| waiter.since);
                let is_due = matches!(need, Need::Due(_));
                self.waiting.insert(key.clone(), Waiter { safety, is_due, since, asked_at: now });
            }
        }
    }

    pub fn forget(&mut self, key: &K) {
        self.turns.remove(key);
        self.waiting.remove(key);
    }

    pub fn into_holders(self) -> Vec<K> {
        self.turns.into_keys().collect()
    }

    /// It may have run out, and not have been cleared away.
    pub fn has_turn(&self, key: &K) -> bool {
        self.turns.contains_key(key)
    }

    /// The clusters at the front of the line, as many as there are free slots.
    pub fn next(&self, cap: Option<usize>, now: Timestamp) -> Vec<K> {
        let free = cap.unwrap_or(usize::MAX).saturating_sub(self.count(now).0);
        let mut due = Vec::from_iter(self.waiting.iter().filter(|(_, waiter)| waiter.is_due && waiter.is_there(now)));
        due.sort_by_key(|(_, waiter)| waiter.rank(now));
        due.into_iter().take(free).map(|(key, _)| key.clone()).collect()
    }

    /// How many hold a slot, and how many wait for one.
    pub fn count(&self, now: Timestamp) -> (usize, usize) {
        let holding = self.turns.values().filter(|turn| turn.ends_at > now).count();
        (holding, self.waiting.values().filter(|waiter| waiter.is_due && waiter.is_there(now)).count())
    }

    /// One whose timer still runs is waited for only if it is less safe.
    fn is_among_first(&self, key: &K, count: usize, now: Timestamp) -> bool {
        let Some(own) = self.waiting.get(key).map(|own| own.rank(now)) else { return false };
        let is_ahead = |(other, waiter): &(&K, &Waiter)| {
            let rank = waiter.rank(now);
            waiter.is_there(now) && if waiter.is_due { (rank, *other) < (own, key) } else { rank.0 < own.0 }
        };
        self.waiting.iter().filter(is_ahead).take(count).count() < count
    }
}

fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_900_000_000 + second).unwrap()
    }

    fn spare(spare: usize) -> Safety {
        Safety { spare, is_on_disk: true }
    }

    #[test]
    fn the_one_slot_goes_to_the_least_safe_and_to_none_for_long() {
        let (due, soon, begun) = (|it| Need::Due(spare(it)), |it| Need::Soon(spare(it)), |it| Need::UnderWay(at(it)));
        let in_memory = Need::Due(Safety { spare: 0, is_on_disk: false });
        #[rustfmt::skip]
        let stories = [
            // What came before, as (second, cluster, need); then when "z" asks, with what to spare; and its answer.
            ("nobody else",               vec![],                                                    0,   1, true),
            ("it is taken",               vec![(0, "a", due(1))],                                    1,   0, false),
            ("by an earlier operator",    vec![(0, "a", begun(-30))],                                1,   0, false),
            ("an older look says nothing", vec![(0, "a", due(1)), (0, "a", Need::Nothing)],          1,   0, false),
            ("that heal is over",         vec![(0, "a", begun(0)), (5, "a", Need::Nothing)],         6,   0, true),
            ("that heal is stuck",        vec![(0, "a", begun(0)), (5, "a", Need::Stuck)],           6,   0, true),
            ("that heal drags on",        vec![(0, "a", begun(0)), (120, "a", begun(0))],            120, 0, true),
            ("that heal never began",     vec![(0, "a", due(0))],                                    20,  0, true),
            ("a less safe one is near",   vec![(0, "a", soon(0))],                                   1,   1, false),
            ("after a long stop",         vec![(0, "z", soon(1)), (0, "a", soon(0)), (900, "a", soon(0))], 901, 1, false),
            ("one as safe is near",       vec![(0, "a", soon(1))],                                   1,   1, true),
            ("it has stopped asking",     vec![(0, "a", soon(0))],                                   15,  1, true),
            ("a safer one waits",         vec![(0, "a", begun(-119)), (0, "b", due(1))],             1,   0, true),
            ("one as safe waits",         vec![(0, "a", begun(-119)), (0, "b", due(0))],             1,   0, false),
            ("one in memory waits",       vec![(0, "a", begun(-118)), (0, "z", due(0)), (1, "b", in_memory)], 2, 0, false),
            ("it has waited too long",    vec![(0, "a", begun(0)), (0, "z", due(2)), (599, "b", soon(0))], 600, 2, true),
        ];
        for (story, before, second, to_spare, expected) in stories {
            let mut line = HealLine::default();
            for (second, key, need) in before {
                line.ask(&key, need, Some(1), at(second));
            }
            assert_eq!(line.ask(&"z", due(to_spare), Some(1), at(second)) == Slot::Free, expected, "{story}");
            assert_eq!(line.ask(&"y", due(9), None, at(second)), Slot::Free, "{story}, with no bound");
        }
    }

    #[test]
    fn a_slot_that_is_given_back_calls_the_cluster_that_will_get_it() {
        let (mut line, cap) = (HealLine::default(), Some(1));
        line.tell(&"a", Need::UnderWay(at(0)), at(0));
        for (key, to_spare) in [("b", 1), ("c", 0), ("d", 0)] {
            assert_eq!(line.ask(&key, Need::Due(spare(to_spare)), cap, at(1)), Slot::AllTaken(1));
        }
        assert!(line.next(cap, at(2)).is_empty());
        line.tell(&"a", Need::Nothing, at(2));
        assert_eq!(line.next(cap, at(2)), ["c"]);
        assert_eq!(line.ask(&"c", Need::Due(spare(0)), cap, at(2)), Slot::Free);
    }

    #[test]
    fn a_cluster_that_never_asks_again_is_not_kept() {
        let mut line = HealLine::default();
        line.tell(&"gone", Need::Soon(spare(0)), at(0));
        line.ask(&"a", Need::Due(spare(0)), None, at(600));
        assert!(line.waiting.is_empty());
    }

    /// A node is lost under many clusters, whose timers run out in any order, and of whose heals many never end.
    #[test]
    fn every_cluster_gets_its_turn_within_the_bound_and_the_least_safe_first() {
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (count, cap) = (rng.usize(1..25), rng.usize(1..6));
            let safeties: Vec<_> = (0..count).map(|_| spare(rng.usize(..3))).collect();
            let due_at: Vec<_> = (0..count).map(|_| rng.i64(5..10)).collect();
            let takes: Vec<_> = (0..count).map(|_| if rng.bool() { rng.i64(1..30) } else { i64::MAX }).collect();
            let (mut line, mut began) = (HealLine::default(), vec![None; count]);
            let mut order = Vec::from_iter(0..count);
            let mut second = 0;
            while began.contains(&None) {
                assert!(second < 20 + 122 * count.div_ceil(cap) as i64, "seed {seed}: some are starved");
                rng.shuffle(&mut order);
                for key in order.iter().copied() {
                    let need = match began[key] {
                        Some(then) if second - then >= takes[key] => Need::Nothing,
                        Some(then) => Need::UnderWay(at(then)),
                        None if second < due_at[key] => Need::Soon(safeties[key]),
                        None => Need::Due(safeties[key]),
                    };
                    if line.ask(&key, need, Some(cap), at(second)) == Slot::Free && matches!(need, Need::Due(_)) {
                        began[key] = Some(second);
                        let is_counted =
                            |it: &usize| began[*it].is_some_and(|then| second - then < takes[*it].min(120));
                        let is_passed = |it: &usize| began[*it].is_none() && safeties[*it] < safeties[key];
                        let passed = if second < 600 { (0..count).filter(is_passed).count() } else { 0 };
                        assert!((0..count).filter(is_counted).count() + passed <= cap, "seed {seed} at {second}");
                    }
                }
                second += 1;
            }
            (0..count).for_each(|key| line.tell(&key, Need::Nothing, at(second + 20)));
            assert!(line.turns.is_empty() && line.waiting.is_empty(), "seed {seed}");
        }
    }
}
