//! The median and range of a few timings.

use std::{fmt, time::Duration};

/// In seconds.
pub struct Spread {
    pub median: f64,
    least: f64,
    most: f64,
}

impl Spread {
    pub fn of(times: impl Iterator<Item = Duration>) -> Self {
        let mut times: Vec<_> = times.collect();
        times.sort();
        let at = |index| times.get(index).map_or(f64::NAN, Duration::as_secs_f64);
        let last = times.len().saturating_sub(1);
        Self { median: at(last / 2).midpoint(at(last.div_ceil(2))), least: at(0), most: at(last) }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} ({:.2} to {:.2})", self.median, self.least, self.most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_number_lies_between_the_middle_two() {
        let of = |seconds: &[u64]| Spread::of(seconds.iter().copied().map(Duration::from_secs)).to_string();
        assert_eq!(of(&[2]), "2.00 (2.00 to 2.00)");
        assert_eq!(of(&[9, 1, 2]), "2.00 (1.00 to 9.00)");
        assert_eq!(of(&[9, 1, 3, 2]), "2.50 (1.00 to 9.00)");
    }
}
