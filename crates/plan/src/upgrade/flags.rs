//! The flags that differ between etcd 3.5, 3.6 and 3.7. One spec must run on two minor versions during a roll, so a flag
//! that was renamed is passed by the name that each member's version knows.

use std::ops::RangeInclusive;

use api::EtcdClusterSpec;

const EXPERIMENTAL: &str = "experimental-";
const FEATURE_GATES: &str = "feature-gates";
const LATEST: u32 = u32::MAX;

/// 3.5 knows these only with [`EXPERIMENTAL`] in front, 3.7 only without, and 3.6 in both ways.
const RENAMED: &[&str] = &[
    "bootstrap-defrag-threshold-megabytes",
    "compact-hash-check-time",
    "compaction-batch-limit",
    "compaction-sleep-interval",
    "corrupt-check-time",
    "distributed-tracing-address",
    "distributed-tracing-instance-id",
    "distributed-tracing-sampling-rate",
    "distributed-tracing-service-name",
    "downgrade-check-time",
    "enable-distributed-tracing",
    "memory-mlock",
    "snapshot-catchup-entries",
    "warning-apply-duration",
    "warning-unary-request-duration",
    "watch-progress-notify-interval",
];

/// The switches of 3.5, and the feature gates that they are in 3.7. 3.6 knows both.
const SWITCHES: &[(&str, &str)] = &[
    ("experimental-compact-hash-check-enabled", "CompactHashCheck"),
    ("experimental-enable-lease-checkpoint", "LeaseCheckpoint"),
    ("experimental-enable-lease-checkpoint-persist", "LeaseCheckpointPersist"),
    ("experimental-initial-corrupt-check", "InitialCorruptCheck"),
    ("experimental-stop-grpc-service-on-defrag", "StopGRPCServiceOnDefrag"),
    ("experimental-txn-mode-write-with-shared-buffer", "TxnModeWriteWithSharedBuffer"),
];

/// The flags and feature gates that only some minor versions have, under any name.
const LIMITED: &[(&str, RangeInclusive<u32>)] = &[
    ("enable-v2", 5..=5),
    ("experimental-enable-v2v3", 5..=5),
    ("proxy", 5..=5),
    ("proxy-dial-timeout", 5..=5),
    ("proxy-failure-wait", 5..=5),
    ("proxy-read-timeout", 5..=5),
    ("proxy-refresh-interval", 5..=5),
    ("proxy-write-timeout", 5..=5),
    ("discovery-proxy", 5..=6),
    ("max-learners", 6..=LATEST),
    ("warning-unary-request-duration", 6..=LATEST),
    ("experimental-warning-unary-request-duration", 6..=LATEST),
    ("SetMemberLocalAddr", 6..=LATEST),
    ("FastLeaseKeepAlive", 7..=LATEST),
    ("PriorityRequest", 7..=LATEST),
];

fn lacks(minor: u32, name: &str) -> bool {
    LIMITED.iter().any(|(limited, minors)| *limited == name && !minors.contains(&minor))
}

/// What `argument` is to that minor version. `None` if the version has nothing for it.
pub fn spell(argument: &str, minor: u32) -> Option<Vec<String>> {
    let bare = argument.trim_start_matches('-');
    let (name, rest) = bare.split_at(bare.find('=').unwrap_or(bare.len()));
    if lacks(minor, name) {
        return None;
    }
    if name == FEATURE_GATES {
        let gates = rest.trim_start_matches('=').split(',').filter(|gate| !gate.trim().is_empty());
        let mut gates =
            gates.map(|gate| gate.split_once('=').map_or((gate, ""), |(gate, on)| (gate.trim(), on.trim())));
        if minor > 5 {
            return gates.all(|(gate, _)| !lacks(minor, gate)).then(|| vec![argument.into()]);
        }
        let switch_of = |gate| SWITCHES.iter().find(|(_, it)| *it == gate).map(|(switch, _)| switch);
        return gates.map(|(gate, on)| Some(format!("--{}={on}", switch_of(gate)?))).collect();
    }
    let gate = SWITCHES.iter().find(|(switch, _)| *switch == name).map(|(_, gate)| gate);
    Some(vec![match (minor, name.strip_prefix(EXPERIMENTAL), gate) {
        (5, None, _) if RENAMED.contains(&name) => format!("--{EXPERIMENTAL}{name}{rest}"),
        (7.., Some(name), _) if RENAMED.contains(&name) => format!("--{name}{rest}"),
        (7.., _, Some(gate)) => format!("--{FEATURE_GATES}={gate}{}", if rest.is_empty() { "=true" } else { rest }),
        _ => argument.into(),
    }])
}

/// A setting that the spec's own version cannot follow, and the fix.
pub fn obstacle(spec: &EtcdClusterSpec) -> Option<String> {
    let minor = spec.version.minor;
    if let Some(argument) = spec.options.extra_args.iter().find(|argument| spell(argument, minor).is_none()) {
        return Some(format!("etcd 3.{minor} has no {argument}; remove it from spec.options.extraArgs"));
    }
    // etcd ignores a variable that it does not know, so the setting would be lost without a word.
    spec.pod.env.iter().find_map(|variable| {
        let flag = variable.name.strip_prefix("ETCD_")?.to_lowercase().replace('_', "-");
        let argument = format!("--{flag}={}", variable.value.as_deref().unwrap_or_default());
        let fix = match spell(&argument, minor) {
            Some(spelt) if spelt == [argument.as_str()] => return None,
            Some(_) => format!("move it from spec.pod.env to spec.options.extraArgs, as --{flag}"),
            None => "remove it from spec.pod.env".into(),
        };
        Some(format!("etcd 3.{minor} would not follow {}; {fix}", variable.name))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spelt(argument: &str, minor: u32) -> String {
        spell(argument, minor).map_or("none".into(), |arguments| arguments.join(" "))
    }

    #[test]
    fn a_flag_is_passed_by_the_name_that_the_version_knows() {
        #[rustfmt::skip]
        let cases = [
            ("--max-txn-ops=256",                          7, "--max-txn-ops=256"),
            ("--experimental-no-such-flag",                7, "--experimental-no-such-flag"),
            ("--experimental-corrupt-check-time=1h",       6, "--experimental-corrupt-check-time=1h"),
            ("-experimental-corrupt-check-time=1h",        7, "--corrupt-check-time=1h"),
            ("--memory-mlock",                             5, "--experimental-memory-mlock"),
            ("--experimental-initial-corrupt-check",       7, "--feature-gates=InitialCorruptCheck=true"),
            ("--experimental-initial-corrupt-check=false", 7, "--feature-gates=InitialCorruptCheck=false"),
            ("--feature-gates=LeaseCheckpoint=true, InitialCorruptCheck=false", 5,
                "--experimental-enable-lease-checkpoint=true --experimental-initial-corrupt-check=false"),
            ("--feature-gates=PriorityRequest=true",       7, "--feature-gates=PriorityRequest=true"),
            ("--feature-gates=PriorityRequest=true",       6, "none"),
            ("--feature-gates=SetMemberLocalAddr=true",    5, "none"),
            ("--enable-v2=false",                          6, "none"),
            ("--max-learners=2",                           5, "none"),
        ];
        for (argument, minor, expected) in cases {
            assert_eq!(spelt(argument, minor), expected, "{argument} on 3.{minor}");
        }
    }

    #[test]
    fn what_one_version_is_given_another_reads_as_the_same_setting() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut names = Vec::from_iter(SWITCHES.iter().map(|(switch, _)| switch.to_string()));
        names.extend(RENAMED.iter().flat_map(|name| [name.to_string(), format!("{EXPERIMENTAL}{name}")]));
        for _ in 0..5000 {
            let argument = format!("--{}={}", rng.choice(&names).unwrap(), rng.bool());
            let (through, end) = (rng.u32(5..8), rng.choice([5, 7]).unwrap());
            if let Some(first) = spell(&argument, through) {
                assert_eq!(spelt(&first[0], end), spelt(&argument, end), "{argument} through 3.{through}");
            }
            let noise: String = (0..rng.usize(..8)).filter_map(|_| rng.choice(['-', '=', ',', 'é', ' '])).collect();
            assert!(spell(&format!("--{FEATURE_GATES}={noise}"), 7).is_some(), "{noise}");
            assert_eq!(spelt(&noise, end), noise);
        }
    }

    #[test]
    fn a_setting_that_would_be_refused_or_lost_is_named_with_its_fix() {
        let args = |argument| json!({"version": "3.7.1", "options": {"extraArgs": [argument]}});
        let env = |name| json!({"version": "3.7.1", "pod": {"env": [{"name": name, "value": "1"}]}});
        #[rustfmt::skip]
        let cases = [
            (args("--experimental-memory-mlock"),   ""),
            (args("--proxy=on"),                    "etcd 3.7 has no --proxy=on; remove it from spec.options.extraArgs"),
            (env("GOMAXPROCS"),                     ""),
            (env("ETCD_MEMORY_MLOCK"),              ""),
            (env("ETCD_ENABLE_V2"),                 "etcd 3.7 would not follow ETCD_ENABLE_V2; remove it from spec.pod.env"),
            (env("ETCD_EXPERIMENTAL_MEMORY_MLOCK"), "etcd 3.7 would not follow ETCD_EXPERIMENTAL_MEMORY_MLOCK; move it from \
                spec.pod.env to spec.options.extraArgs, as --experimental-memory-mlock"),
        ];
        for (spec, expected) in cases {
            assert_eq!(obstacle(&serde_json::from_value(spec).unwrap()).unwrap_or_default(), expected);
        }
    }
}
