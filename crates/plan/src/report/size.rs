//! Sizes, as people are shown them.

/// Rounds down to two significant digits, so that a growing database does not rewrite the status at every look.
pub fn two_digits(bytes: u64) -> u64 {
    let step = 10u64.pow(bytes.checked_ilog10().unwrap_or(0).saturating_sub(1));
    bytes / step * step
}

pub fn human_size(bytes: u64) -> String {
    let bytes = two_digits(bytes);
    let (unit, suffix) = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")]
        .into_iter()
        .find(|(unit, _)| bytes as f64 >= *unit)
        .unwrap_or((1.0, "B"));
    format!("{}{suffix}", bytes as f64 / unit)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_is_shown_to_two_digits() {
        for (bytes, expected) in
            [(0, "0B"), (20_480, "20kB"), (1_290_000, "1.2MB"), (987_654_321, "980MB"), (2 << 30, "2.1GB")]
        {
            assert_eq!(super::human_size(bytes), expected);
        }
    }
}
