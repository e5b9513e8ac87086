//! Reads why etcd exited from the end of its log.
//!
//! Only the lines with which etcd dies are read: a member that was killed leaves ordinary warnings behind, and one of
//! those must never cost it its data.

const LOG_LINES: usize = 5;
const LINE_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Words {
    NoSpace,
    NoPermission,
    BadFlag,
    WrongVersion,
    Corrupt,
    /// It has no data, and the cluster remembers that it had.
    Forgot,
    /// It has no data, and reached no peer. That is what a revoked ticket does, and also what a joiner may meet.
    NoPeers,
    StaleTicket,
}

/// The first row that matches wins. Causes outside the data come first, since etcd reports them as a failure to open it.
const TABLE: &[(Words, &[&str])] = &[
    (Words::NoSpace, &["no space left on device", "disk quota exceeded"]),
    (Words::NoPermission, &["permission denied", "read-only file system", "operation not permitted"]),
    (
        Words::BadFlag,
        &[
            "flag provided but not defined",
            "flag needs an argument",
            "invalid boolean value",
            "for flag -",
            "is not a valid flag",
            "invalid auth options",
            "failed to verify flags",
            "error verifying flags",
            "conflicting environment variable is shadowed",
            "unexpected TLS cipher suite",
        ],
    ),
    (Words::WrongVersion, &["invalid downgrade", "incompatible with current running cluster"]),
    (Words::StaleTicket, &["member count is unequal", "PeerURLs: no match found"]),
    (Words::NoPeers, &["cannot fetch cluster info from peer urls"]),
    (Words::Forgot, &["has already been bootstrapped", "is out of range [lastIndex("]),
    (
        Words::Corrupt,
        &[
            "crc mismatch",
            "proto: ",
            "wal: max entry size limit exceeded",
            "wal: slice bounds out of range",
            "wal: snapshot not found",
            "wal: snapshot mismatch",
            "wal: conflicting metadata found",
            "wal: file not found",
            "unexpected block type",
            "cannot use none as id",
            "failed to read WAL, cannot be repaired",
            "failed to repair WAL",
            "failed to recover v3 backend from snapshot",
            "invalid database",
            "checksum error",
            "version mismatch",
            "file size too small",
            "Page expected to be",
            "invalid page type",
            "invalid freelist page",
            "freepages: failed to get all reachable pages",
        ],
    ),
];

fn is_dying(line: &str) -> bool {
    if line.starts_with('{') {
        // etcd logs a refused flag as a warning, and then exits.
        ["\"level\":\"fatal\"", "\"level\":\"panic\"", "\"msg\":\"failed to verify flags\""]
            .iter()
            .any(|mark| line.contains(mark))
    } else {
        let starts =
            ["panic:", "fatal error:", "[signal ", "flag ", "invalid value ", "invalid boolean ", "error verifying"];
        starts.iter().any(|start| line.starts_with(start))
    }
}

/// The cause that `log` gives, if it is one that we know.
pub fn read(log: &str) -> Option<Words> {
    let dying: Vec<_> = log.lines().filter(|line| is_dying(line)).collect();
    let said = |phrases: &[&str]| dying.iter().any(|line| phrases.iter().any(|phrase| line.contains(phrase)));
    let known = TABLE.iter().find(|(_, phrases)| said(phrases)).map(|(words, _)| *words);
    known
        .or_else(|| (!said(&["out of memory", "cannot allocate"]) && died_reading_pages(log)).then_some(Words::Corrupt))
}

/// A damaged database crashes bbolt in many ways, with messages that vary, but always in its own code.
fn died_reading_pages(log: &str) -> bool {
    let crash = log.lines().skip_while(|line| !line.starts_with("panic:") && !line.starts_with("fatal error: fault"));
    let stack = crash.skip_while(|line| !line.starts_with("goroutine ")).skip(1).take_while(|line| !line.is_empty());
    let is_runtime = |line: &&str| {
        ["\t", "runtime.", "panic(", "bytes.", "sort.", "internal/"].iter().any(|it| line.starts_with(it))
    };
    stack.into_iter().find(|line| !is_runtime(line)).is_some_and(|frame| frame.starts_with("go.etcd.io/bbolt"))
}

/// The lines that a person would want to see: those with which etcd died, or else its last.
pub fn excerpt(log: &str) -> String {
    let mut lines: Vec<_> = log.lines().filter(|line| is_dying(line)).collect();
    if lines.is_empty() {
        lines = log.lines().filter(|line| !line.trim().is_empty()).collect();
    }
    let last = &lines[lines.len().saturating_sub(LOG_LINES)..];
    last.iter().map(|line| shorten(line)).collect::<Vec<_>>().join("\n")
}

/// A line of etcd's JSON log as `message: error`, without the stack trace that follows them.
fn shorten(line: &str) -> String {
    let fields = serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
    let text = match (fields["msg"].as_str(), fields["error"].as_str()) {
        (Some(message), Some(error)) => format!("{message}: {error}"),
        (Some(message), None) => message.to_owned(),
        _ => line.to_owned(),
    };
    text.chars().take(LINE_CHARS).collect()
}

/// Whether a running member's recent log shows that DNS does not answer. A peer with no Pod gives "no such host",
/// which is an answer.
pub fn lookups_fail(log: &str) -> bool {
    log.lines().any(|line| line.contains("dial tcp: lookup ") && !line.contains("no such host"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fatal(message: &str, error: &str) -> String {
        serde_json::json!({"level": "fatal", "msg": message, "error": error, "stacktrace": "main.main"}).to_string()
    }

    const FAULT: &str = "unexpected fault address 0x7f\nfatal error: fault\n[signal SIGBUS: bus error]\n\n\
        goroutine 7 [running]:\nruntime.throw({0x1})\n\truntime/panic.go:1\nruntime.sigpanic()\n\truntime/s.go:2\n\
        go.etcd.io/bbolt.(*Tx).page(...)\n\ttx.go:3\n";

    #[test]
    fn each_way_to_die_has_its_cause() {
        let discovery = |error| fatal("discovery failed", error);
        #[rustfmt::skip]
        let cases = [
            (discovery("cannot fetch cluster info from peer urls: could not retrieve"), Some(Words::NoPeers)),
            (discovery("error validating peerURLs {...}: member count is unequal"), Some(Words::StaleTicket)),
            (discovery("member 8e9e has already been bootstrapped"), Some(Words::Forgot)),
            (discovery("walpb: crc mismatch"), Some(Words::Corrupt)),
            (discovery("proto: wrong wireType = 0 for field Data"), Some(Words::Corrupt)),
            (discovery("cannot access data directory: open /x: permission denied"), Some(Words::NoPermission)),
            (fatal("failed to open WAL", "open /x/0.wal: permission denied"), Some(Words::NoPermission)),
            (fatal("failed to repair WAL", "write: no space left on device"), Some(Words::NoSpace)),
            (fatal("failed to open database", "invalid database"), Some(Words::Corrupt)),
            (fatal("failed to open database", "cannot allocate memory"), None),
            ("panic: failed to open database".into(), None),
            ("panic: tocommit(54) is out of range [lastIndex(0)]. Was the raft log lost?".into(), Some(Words::Forgot)),
            ("panic: cannot use none as id".into(), Some(Words::Corrupt)),
            ("panic: assertion failed: Page expected to be: 5, but self identifies as 0".into(), Some(Words::Corrupt)),
            (FAULT.into(), Some(Words::Corrupt)),
            (FAULT.replace("go.etcd.io/bbolt", "google.golang.org/grpc"), None),
            ("flag provided but not defined: -nope\nUsage:".into(), Some(Words::BadFlag)),
            ("invalid value \"x\" for flag -max-txn-ops: parse error".into(), Some(Words::BadFlag)),
            (r#"{"level":"warn","msg":"failed to verify flags","error":"bad"}"#.into(), Some(Words::BadFlag)),
            ("SIGQUIT: quit\ngoroutine 1 [running]:\ngo.etcd.io/bbolt.(*Tx).Commit()".into(), None),
            (String::new(), None),
        ];
        for (log, expected) in cases {
            assert_eq!(read(&log), expected, "{log}");
        }
    }

    #[test]
    fn no_mix_of_ordinary_lines_is_a_cause_however_it_is_cut() {
        let mut rng = fastrand::Rng::with_seed(1);
        let phrases: Vec<_> = TABLE.iter().flat_map(|(_, phrases)| phrases.iter()).collect();
        for _ in 0..2000 {
            let line = |rng: &mut fastrand::Rng| {
                let (level, phrase) = (rng.choice(["info", "warn", "error"]), rng.choice(&phrases));
                serde_json::json!({"level": level, "msg": "é", "error": phrase}).to_string()
            };
            let log = (0..rng.usize(1..6)).map(|_| line(&mut rng)).collect::<Vec<_>>().join("\n");
            let cut: String = log.chars().take(rng.usize(..log.len())).collect();
            assert_eq!(read(&cut), None, "{cut}");
            assert!(excerpt(&cut).lines().count() <= LOG_LINES);
        }
    }

    #[test]
    fn the_excerpt_is_the_dying_line_without_its_trace() {
        let log = format!("{{\"level\":\"info\",\"msg\":\"hello\"}}\n{}\n", fatal("discovery failed", "crc mismatch"));
        assert_eq!(excerpt(&log), "discovery failed: crc mismatch");
    }

    #[test]
    fn dns_is_down_only_if_it_does_not_answer() {
        assert!(lookups_fail("dial tcp: lookup demo-1 on 10.0.0.10:53: read udp: connection refused"));
        assert!(!lookups_fail("dial tcp: lookup demo-1 on 10.0.0.10:53: no such host"));
        assert!(!lookups_fail("dial tcp 10.1.0.4:2380: i/o timeout"));
    }
}
