//! Which changes of version etcd can follow, by its upgrade guides.

use api::{Reason, Version};

use crate::Hold;

/// The least patch release from which each minor may step to the next.
const LEAST_PATCH: &[(u32, u32)] = &[(5, 32), (6, 11)];

/// Whether a cluster that runs `running` can be rolled to `wanted`.
pub fn check(running: &Version, wanted: &Version) -> Result<(), Hold> {
    let least = LEAST_PATCH.iter().find(|(minor, _)| *minor == running.minor).map_or(0, |(_, patch)| *patch);
    let fix = if wanted.minor < running.minor {
        format!("a cluster is not moved to an earlier minor version; set a 3.{} release", running.minor)
    } else if wanted.minor > running.minor + 1 {
        format!("etcd moves one minor version at a time; set a 3.{} release first", running.minor + 1)
    } else if wanted.minor > running.minor && running.patch < least {
        format!("etcd needs at least 3.{}.{least} for that step; set that first", running.minor)
    } else {
        return Ok(());
    };
    Err(Hold::new(
        Reason::UnsupportedVersionChange,
        format!("spec.version is {wanted} and members stay on {running}: {fix}"),
    ))
}

/// The version that members' Pods get: the wanted one, unless etcd cannot get there.
pub fn target<'a>(running: Option<&'a Version>, wanted: &'a Version) -> &'a Version {
    running.filter(|running| check(running, wanted).is_err()).unwrap_or(wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_follow_the_spec_only_where_etcd_can() {
        #[rustfmt::skip]
        let cases = [
            ("3.6.14", "3.6.2",  "3.6.2"),
            ("3.5.33", "3.6.14", "3.6.14"),
            ("3.6.11", "3.7.1",  "3.7.1"),
            ("3.5.16", "3.6.14", "3.5.16"),
            ("3.5.33", "3.7.1",  "3.5.33"),
            ("3.6.14", "3.5.33", "3.6.14"),
        ];
        for (running, wanted, expected) in cases {
            let (running, wanted) = (running.parse().unwrap(), wanted.parse().unwrap());
            assert_eq!(target(Some(&running), &wanted).to_string(), expected);
        }
    }
}
