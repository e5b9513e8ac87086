//! Just enough of the format of etcd's log to damage a record that etcd will check.

use std::ops::Range;

/// Where the records of a segment lie. Each follows a word that holds its length and, in the top byte, its padding.
pub(super) fn records(segment: &[u8]) -> Vec<Range<usize>> {
    let mut records = Vec::new();
    let mut at = 0;
    while let Some(word) = segment.get(at..).and_then(|rest| rest.first_chunk::<8>()) {
        let length = (u64::from_le_bytes(*word) & !(0xff << 56)) as usize;
        let record = at + 8..at + 8 + length;
        if length == 0 || record.end > segment.len() {
            break;
        }
        at = record.end + usize::from(word[7] & 7);
        records.push(record);
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_end_at_the_preallocated_zeros_or_a_cut() {
        let padded = [4, 0, 0, 0, 0, 0, 0, 0x84, 1, 2, 3, 4, 0, 0, 0, 0];
        let whole = [8, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8];
        assert_eq!(records(&[padded, whole, [0; 16]].concat()), [8..12, 24..32]);
        assert_eq!(records(&[&whole[..], &padded, &whole[..12]].concat()), [8..16, 24..28]);
    }
}
