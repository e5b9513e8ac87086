//! Key prefixes, as the ranges that etcd keeps.

use api::{Access, Permission};

/// The keys from `key` up to, and without, `end`. An `end` of one zero byte is no end, and an empty one means `key` alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub key: Vec<u8>,
    pub end: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub range: Range,
    pub access: Access,
}

impl Range {
    pub fn of_prefix(prefix: &str) -> Self {
        match prefix.as_bytes().split_last() {
            // UTF-8 has no byte 0xff, so the last one can always be raised.
            Some((last, rest)) => Self { key: prefix.into(), end: [rest, &[last + 1]].concat() },
            // etcd has no empty key.
            None => Self { key: vec![0], end: vec![0] },
        }
    }
}

impl From<&Permission> for Grant {
    fn from(permission: &Permission) -> Self {
        Self { range: Range::of_prefix(&permission.prefix), access: permission.access }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_exactly_the_keys_with_its_prefix() {
        let mut rng = fastrand::Rng::with_seed(1);
        let letters = ['\0', '\u{1}', '/', '0', 'a', 'b', '\u{7f}', '\u{80}', 'ÿ', char::MAX];
        for _ in 0..20_000 {
            let prefix: String = (0..rng.usize(..4)).filter_map(|_| rng.choice(letters)).collect();
            let Range { key: first, end } = Range::of_prefix(&prefix);
            // Keys are any bytes, and the telling ones are close to either end.
            let near = rng.choice([&first, &end]).unwrap();
            let mut key = near[..rng.usize(..=near.len())].to_vec();
            key.extend((0..rng.usize(..3)).filter_map(|_| rng.choice([0, 1, b'/', b'a', 0x80, 0xbf, 0xc0, 0xff])));
            if !key.is_empty() {
                let is_within = key >= first && (end == [0] || key < end);
                assert_eq!(is_within, key.starts_with(prefix.as_bytes()), "{key:?} and {prefix:?}");
            }
        }
    }
}
