//! Which clusters are this operator's.

use std::{collections::BTreeSet, fmt};

/// As in the CRD. It leaves room for the prefixes of the Lease and the brakes in a name of 63 characters.
const LONGEST_CLASS: usize = 40;
const LONGEST_NAMESPACE: usize = 63;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Scope {
    /// Run only the clusters whose spec.className is this. Unless set, only those that have none.
    #[arg(long, env = "ETCD_OPERATOR_CLASS", value_name = "NAME", value_parser = class)]
    class: Option<String>,
    /// Watch only this namespace, and need rights in no other. May be repeated. Unless set, all of them.
    #[arg(
        long = "namespace",
        env = "ETCD_OPERATOR_NAMESPACES",
        value_name = "NAME",
        value_delimiter = ',',
        value_parser = namespace
    )]
    namespaces: Vec<String>,
}

impl Scope {
    pub fn class(&self) -> Option<&str> {
        self.class.as_deref().filter(|class| !class.is_empty())
    }

    /// The namespaces to watch, each once. `None` stands for all.
    pub(super) fn namespaces(&self) -> Vec<Option<String>> {
        let listed: BTreeSet<_> = self.namespaces.iter().filter(|name| !name.is_empty()).cloned().map(Some).collect();
        if listed.is_empty() { vec![None] } else { listed.into_iter().collect() }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class() {
            Some(class) => write!(f, "the clusters of class {class}")?,
            None => f.write_str("the clusters with no class")?,
        }
        match Vec::from_iter(self.namespaces().into_iter().flatten()).as_slice() {
            [] => f.write_str(" in all namespaces"),
            listed => write!(f, " in [{}]", listed.join(", ")),
        }
    }
}

fn class(text: &str) -> Result<String, String> {
    label(text, LONGEST_CLASS)
}

fn namespace(text: &str) -> Result<String, String> {
    label(text, LONGEST_NAMESPACE)
}

/// An empty text passes, since that is how a manifest leaves a variable unset.
fn label(text: &str, longest: usize) -> Result<String, String> {
    let text = text.trim();
    let is_plain = text.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-');
    if !is_plain || text.len() > longest || text.starts_with('-') || text.ends_with('-') {
        return Err(format!("use at most {longest} of a-z, 0-9 and dashes, with no dash at either end"));
    }
    Ok(text.into())
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    fn parse(args: &[&str]) -> Result<Scope, clap::Error> {
        let command = Scope::augment_args(Command::new("operator").no_binary_name(true));
        Scope::from_arg_matches(&command.try_get_matches_from(args)?)
    }

    #[test]
    fn namespaces_are_listed_in_either_way_and_empty_values_are_unset() {
        let listed = parse(&["--class=blue", "--namespace=b, a", "--namespace=b"]).unwrap();
        assert_eq!((listed.class(), listed.namespaces()), (Some("blue"), vec![Some("a".into()), Some("b".into())]));
        let empty = parse(&["--class=", "--namespace="]).unwrap();
        assert_eq!((empty.class(), empty.namespaces()), (None, vec![None]));
        for bad in ["--class=Blue", "--class=<none>", "--namespace=a/b", "--namespace=a-", "--namespace=*"] {
            assert!(parse(&[bad]).unwrap_err().to_string().contains("a-z, 0-9 and dashes"), "{bad}");
        }
    }

    #[test]
    fn every_class_that_passes_makes_a_name_for_its_brakes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let pieces = ["a", "7", "-", " ", "é", "B", ".", "abcdefghijklmnopqrst"];
            let text: String = (0..rng.usize(..6)).filter_map(|_| rng.choice(pieces)).collect();
            if let Some(class) = class(&text).ok().filter(|class| !class.is_empty()) {
                let name = api::names::brakes(Some(&class));
                assert_eq!(namespace(&name), Ok(name), "{text:?}");
            }
        }
    }
}
