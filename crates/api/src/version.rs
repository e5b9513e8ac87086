use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// An etcd 3 release, written with or without a leading `v`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub minor: u32,
    pub patch: u32,
    /// What follows a dash, as in `3.7.0-rc.1`.
    pub suffix: Option<String>,
}

impl Default for Version {
    fn default() -> Self {
        Self { minor: 6, patch: 14, suffix: None }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let bare = text.strip_prefix('v').unwrap_or(text);
            let (numbers, suffix) = bare.split_once('-').map_or((bare, None), |(head, tail)| (head, Some(tail.into())));
            let (minor, patch) = numbers.strip_prefix("3.")?.split_once('.')?;
            Some(Self { minor: minor.parse().ok()?, patch: patch.parse().ok()?, suffix })
        };
        parse().ok_or_else(|| format!("version {text:?} is not an etcd 3 release: write it like 3.6.14"))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}.{}", self.minor, self.patch)?;
        self.suffix.iter().try_for_each(|suffix| write!(f, "-{suffix}"))
    }
}

impl JsonSchema for Version {
    fn schema_name() -> Cow<'static, str> {
        "Version".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "maxLength": 64,
            "x-kubernetes-validations": [
                {
                    "rule": "self.matches('^v?3[.](0|[1-9][0-9]{0,2})[.](0|[1-9][0-9]{0,3})(-[0-9A-Za-z][0-9A-Za-z.-]*)?$')",
                    "message": "version must be an etcd 3 release in three parts, such as 3.6.14",
                },
                {
                    "rule": "!self.matches('^v?3[.]([0-4][.]|5[.]([0-9]|1[0-5])(-|$))')",
                    "message": "version is too old: use 3.5.16 or later",
                },
            ],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_spellings_are_read_and_others_refused() {
        for (text, expected) in [("3.6.14", "3.6.14"), ("v3.5.16", "3.5.16"), ("v3.7.0-rc.1", "3.7.0-rc.1")] {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), expected);
        }
        for text in ["", "3.6", "latest", "4.0.0", "3.6.x", "3.6.1.2", "vv3.6.1"] {
            assert!(text.parse::<Version>().unwrap_err().contains("like 3.6.14"), "{text}");
        }
    }

    #[test]
    fn whatever_is_read_is_read_the_same_once_written() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut read = 0;
        for _ in 0..20_000 {
            let tail: String =
                (0..rng.usize(..7)).filter_map(|_| rng.choice("0169..-vé".chars().collect::<Vec<_>>())).collect();
            if let Ok(version) = format!("3.{tail}").parse::<Version>() {
                assert_eq!(version.to_string().parse(), Ok(version));
                read += 1;
            }
        }
        assert!(read > 100);
    }
}
