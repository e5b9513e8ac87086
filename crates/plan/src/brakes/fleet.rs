//! The brakes that hold for every cluster, as their ConfigMap sets them.

use std::collections::BTreeMap;

use api::Reason;

use crate::Hold;

const STOP: &str = "stop";
const CAP: &str = "maxConcurrentRolls";
const HEAL_CAP: &str = "maxConcurrentHeals";
const DEFAULT_CAP: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fleet {
    pub stop: Option<Hold>,
    /// How many clusters may roll at once. `None` is any number.
    pub cap: Option<usize>,
    /// How many clusters may replace a failed voter at once. `None` is any number.
    pub heal_cap: Option<usize>,
}

impl Default for Fleet {
    fn default() -> Self {
        Self { stop: None, cap: Some(DEFAULT_CAP), heal_cap: Some(DEFAULT_CAP) }
    }
}

impl Fleet {
    /// Whoever wrote something that cannot be read may have meant to stop the operator, so it stops.
    pub fn read(config_map: &str, data: &BTreeMap<String, String>) -> Self {
        let mut fleet = Self::default();
        for (key, value) in data {
            let fix = match (key.as_str(), value.trim().to_lowercase().as_str()) {
                (STOP, "false") => continue,
                (STOP, "true") => {
                    let message = format!("ConfigMap {config_map} has {STOP}: \"true\"");
                    fleet.stop = Some(Hold::new(Reason::DisruptionsStopped, message));
                    continue;
                }
                (CAP, count) if count == "unlimited" || count.parse::<usize>().is_ok() => {
                    fleet.cap = count.parse().ok();
                    continue;
                }
                (HEAL_CAP, count) if count == "unlimited" || count.parse::<usize>().is_ok_and(|it| it > 0) => {
                    fleet.heal_cap = count.parse().ok();
                    continue;
                }
                (HEAL_CAP, _) => format!("set {HEAL_CAP} to 1 or more, or to \"unlimited\""),
                (STOP, _) => format!("set {STOP} to \"true\" or \"false\""),
                (CAP, _) => format!("set {CAP} to a whole number or \"unlimited\""),
                _ => format!("remove {key}, since the keys are {STOP}, {CAP} and {HEAL_CAP}"),
            };
            let message = format!("ConfigMap {config_map} cannot be read, so every disruption is stopped: {fix}");
            return Self { stop: Some(Hold::new(Reason::BrakesUnreadable, message)), ..fleet };
        }
        fleet
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pairs: &[(&str, &str)]) -> Fleet {
        Fleet::read("ops/brakes", &pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
    }

    #[test]
    fn what_cannot_be_read_stops_the_operator() {
        use Reason::*;
        #[rustfmt::skip]
        let cases: [(&[(&str, &str)], _, _); 9] = [
            (&[],                             None,                     Some(10)),
            (&[(STOP, "false"), (CAP, "3")],  None,                     Some(3)),
            (&[(STOP, "True\n")],             Some(DisruptionsStopped), Some(10)),
            (&[(CAP, "0")],                   None,                     Some(0)),
            (&[(CAP, "unlimited")],           None,                     None),
            (&[(STOP, "yes")],                Some(BrakesUnreadable),   Some(10)),
            (&[(STOP, "")],                   Some(BrakesUnreadable),   Some(10)),
            (&[(CAP, "-1"), (STOP, "false")], Some(BrakesUnreadable),   Some(10)),
            (&[("stopp", "true")],            Some(BrakesUnreadable),   Some(10)),
        ];
        for (pairs, reason, cap) in cases {
            let fleet = read(pairs);
            assert_eq!((fleet.stop.map(|hold| hold.reason), fleet.cap), (reason, cap), "{pairs:?}");
        }
    }

    #[test]
    fn heals_are_bounded_unless_told_otherwise_and_never_to_none() {
        assert_eq!(read(&[]).heal_cap, Some(10));
        for (value, cap, stops) in
            [("2", Some(2), false), ("Unlimited", None, false), ("0", Some(10), true), ("few", Some(10), true)]
        {
            let fleet = read(&[(HEAL_CAP, value)]);
            assert_eq!((fleet.heal_cap, fleet.cap, fleet.stop.is_some()), (cap, Some(10), stops), "{value}");
        }
    }

    #[test]
    fn nothing_but_false_leaves_the_operator_running() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..5000 {
            let pieces = ["false", "true", " ", "0", "é", "F", "alse"];
            let value: String = (0..rng.usize(..4)).filter_map(|_| rng.choice(pieces)).collect();
            assert_eq!(read(&[(STOP, &value)]).stop.is_none(), value.trim().eq_ignore_ascii_case("false"), "{value}");
        }
    }
}
