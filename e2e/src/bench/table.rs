//! The operator's figures beside the floor's, as a Markdown table.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::{spread::Spread, turns::Side};

/// What the operator's rounds are held to.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// Their median, as a multiple of the floor's.
    AtMost(f64),
    /// Every one of them is below the floor.
    Below,
    /// Their median is no higher than the floor's highest round.
    NoHigher,
    /// Their median is no lower than the floor's lowest round.
    NoLower,
}

impl Target {
    fn is_met(self, operator: Spread, floor: Spread) -> Option<bool> {
        match self {
            Self::None => None,
            Self::AtMost(ratio) => Some(operator.median <= ratio * floor.median),
            Self::Below => Some(operator.most < floor.least),
            Self::NoHigher => Some(operator.median <= floor.most),
            Self::NoLower => Some(operator.median >= floor.least),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::AtMost(ratio) => write!(f, "at most {ratio}"),
            Self::Below => f.write_str("below 1 in every round"),
            Self::NoHigher | Self::NoLower => f.write_str("within the floor's spread"),
        }
    }
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "missed" }
}

#[derive(Default)]
pub struct Table(Vec<Row>);

struct Row {
    what: String,
    target: Target,
    rounds: BTreeMap<Side, Vec<f64>>,
}

impl Table {
    /// Adds one round, and prints it.
    pub fn record(&mut self, what: &str, target: Target, side: Side, value: f64) {
        println!("{what}: {side}: {value:.3}");
        let at = self.0.iter().position(|row| row.what == what).unwrap_or_else(|| {
            self.0.push(Row { what: what.into(), target, rounds: BTreeMap::new() });
            self.0.len() - 1
        });
        self.0[at].rounds.entry(side).or_default().push(value);
    }
}

impl Row {
    fn spread(&self, side: Side) -> Option<Spread> {
        self.rounds.get(&side).map(|values| Spread::of(values.iter().copied()))
    }

    fn figure(&self, side: Side) -> String {
        match self.spread(side).zip(self.rounds.get(&side)) {
            Some((spread, rounds)) => format!("{spread} [{}]", rounds.len()),
            None => "no round".into(),
        }
    }

    fn ratio(&self, side: Side) -> String {
        let Some((operator, floor)) = self.spread(side).zip(self.spread(Side::Floor)) else { return String::new() };
        let judged = self.target.is_met(operator, floor).map(|is_met| format!(", {}", verdict(is_met)));
        format!("{:.2}{}", operator.median / floor.median, judged.unwrap_or_default())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut sides: BTreeSet<_> = self.0.iter().flat_map(|row| row.rounds.keys().copied()).collect();
        sides.remove(&Side::Floor);
        write!(f, "\nThe median (least to most) [rounds].\n\n| what | target | floor |")?;
        for side in &sides {
            write!(f, " {side} | ratio |")?;
        }
        writeln!(f, "\n|{}", "---|".repeat(3 + 2 * sides.len()))?;
        for row in &self.0 {
            write!(f, "| {} | {} | {} |", row.what, row.target, row.figure(Side::Floor))?;
            for side in &sides {
                write!(f, " {} | {} |", row.figure(*side), row.ratio(*side))?;
            }
            writeln!(f)?;
        }
        writeln!(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_is_judged_by_its_own_rule() {
        #[rustfmt::skip]
        let cases = [
            (Target::AtMost(1.5), [3.0, 3.0, 9.0], "1.50, met"),
            (Target::AtMost(1.5), [1.0, 3.2, 3.2], "1.60, missed"),
            (Target::Below,       [0.2, 0.2, 0.9], "0.10, met"),
            (Target::Below,       [0.2, 0.2, 1.0], "0.10, missed"),
            (Target::NoHigher,    [4.0, 4.0, 9.0], "2.00, met"),
            (Target::NoHigher,    [1.0, 4.2, 4.2], "2.10, missed"),
            (Target::NoLower,     [0.1, 1.0, 1.0], "0.50, met"),
            (Target::NoLower,     [0.8, 0.8, 9.0], "0.40, missed"),
            (Target::None,        [9.0, 9.0, 9.0], "4.50"),
        ];
        for (target, rounds, expected) in cases {
            let mut table = Table::default();
            for (floor, operator) in [1.0, 2.0, 4.0].into_iter().zip(rounds) {
                table.record("it", target, Side::Floor, floor);
                table.record("it", target, Side::Operator(30), operator);
            }
            assert!(table.to_string().contains(&format!("| {expected} |\n")), "{table}");
        }
    }
}
