use std::{borrow::Cow, fmt, str::FromStr};

use k8s_openapi::apimachinery::pkg::api::resource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// A Kubernetes quantity that is not negative, such as `100m`, `1Gi`, `1G` or a bare number.
///
/// Two quantities are equal when their values are, however they are written.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "resource::Quantity", into = "resource::Quantity")]
pub struct Quantity {
    text: String,
    millis: u128,
}

impl Quantity {
    pub fn from_bytes(bytes: u64) -> Self {
        let power = if bytes == 0 { 0 } else { bytes.trailing_zeros() as usize / 10 };
        let text = format!("{}{}", bytes >> (10 * power), BINARY_SUFFIXES[power]);
        Self { text, millis: u128::from(bytes) * 1000 }
    }

    /// The value, rounded up to a whole number.
    pub fn bytes(&self) -> u64 {
        u64::try_from(self.millis.div_ceil(1000)).unwrap_or(u64::MAX)
    }

    /// The value in thousandths, rounded up.
    pub fn millis(&self) -> u128 {
        self.millis
    }
}

fn parse_millis(text: &str) -> Option<u128> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let (twos, tens) = match suffix {
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        _ => match BINARY_SUFFIXES.iter().position(|binary| *binary == suffix) {
            Some(power) => (10 * power, 0),
            None => (0, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?)),
        },
    };
    let scaled = digits.checked_mul(1 << twos)?;
    let tens = tens + 3 - i32::try_from(fraction.len()).ok()?;
    let factor = 10u128.checked_pow(tens.unsigned_abs())?;
    if tens >= 0 { scaled.checked_mul(factor) } else { Some(scaled.div_ceil(factor)) }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let millis = parse_millis(text)
            .ok_or_else(|| format!("{text:?} is not a usable quantity: write it like 100m, 512Mi or 8Gi"))?;
        Ok(Self { text: text.into(), millis })
    }
}

impl TryFrom<resource::Quantity> for Quantity {
    type Error = String;

    fn try_from(quantity: resource::Quantity) -> Result<Self, String> {
        quantity.0.parse()
    }
}

impl From<Quantity> for resource::Quantity {
    fn from(quantity: Quantity) -> Self {
        Self(quantity.text)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.millis == other.millis
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "maxLength": 32,
            "x-kubernetes-validations": [{
                "rule": "type(self) == int ? self >= 0 : isQuantity(self) && !self.startsWith('-')",
                "message": "must be a quantity that is not negative, such as 100m, 512Mi or 2G",
            }],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_spellings_are_read_and_others_refused() {
        #[rustfmt::skip]
        let cases = [
            ("1Gi", 1 << 30), ("1G", 1_000_000_000), ("1.5Gi", 3 << 29), ("1e9", 1_000_000_000), ("1E", 10u64.pow(18)),
            ("1073741824", 1 << 30), ("100m", 1), (".5Ki", 512), ("+2k", 2000), ("0", 0),
        ];
        for (text, bytes) in cases {
            assert_eq!(text.parse::<Quantity>().unwrap().bytes(), bytes, "{text}");
        }
        for text in ["", "Gi", "1GB", "1gi", "-1", "1 Gi", "1.2.3", "1e999", "."] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
        assert_eq!(serde_json::from_str::<Quantity>("1048576").unwrap(), "1Mi".parse().unwrap());
    }

    #[test]
    fn bytes_survive_being_written_and_no_text_panics() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let bytes = rng.u64(..) << rng.u32(..64);
            assert_eq!(Quantity::from_bytes(bytes).to_string().parse::<Quantity>().unwrap().bytes(), bytes);
            let text: String =
                (0..rng.usize(..45)).filter_map(|_| rng.choice("999990.eEi-é".chars().collect::<Vec<_>>())).collect();
            if let Ok(quantity) = text.parse::<Quantity>() {
                assert_eq!(quantity.to_string(), text);
            }
        }
    }
}
