//! Failures, each with the reason that a condition gives for it.

use std::{fmt, io};

use api::Reason;
use serde::{Deserialize, Serialize};

/// Several messages must fit the 4096 bytes that a container may leave behind.
const MOST_MESSAGE: usize = 900;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub reason: Reason,
    pub message: String,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub fn new(reason: Reason, message: impl fmt::Display) -> Self {
        let mut message = message.to_string().replace(char::is_control, " ");
        message.truncate(message.floor_char_boundary(MOST_MESSAGE));
        Self { reason, message }
    }

    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.reason, format_args!("{subject}: {}", self.message))
    }

    /// The failure that a reader or writer further down has named, or else one with the reason `otherwise`.
    pub(crate) fn within(error: io::Error, otherwise: Reason) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(otherwise, error))
    }

    /// The failure of a call to a file system.
    pub fn of_file(error: io::Error) -> Self {
        use io::ErrorKind::*;
        let reason = match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Reason::StorageFull,
            PermissionDenied | ReadOnlyFilesystem => Reason::StorageAccessDenied,
            NotFound | IsADirectory => Reason::SnapshotNotFound,
            _ => Reason::StorageUnavailable,
        };
        Self::within(error, reason)
    }

    /// The failure of a request to a bucket.
    pub(crate) fn of_bucket(error: object_store::Error) -> Self {
        let mut text = error.to_string();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        if !text.contains(&cause.to_string()) {
            text = format!("{text}: {cause}");
        }
        match (Self::of_answer(&text), &error) {
            (named, object_store::Error::NotFound { .. }) if named.reason == Reason::StorageUnavailable => {
                Self { reason: Reason::SnapshotNotFound, ..named }
            }
            (named, _) => named,
        }
    }

    /// The client files most answers under one kind of error, so the cause is told from the server's own code.
    fn of_answer(text: &str) -> Self {
        let (request, answer) = text.split_once("status code: ").unwrap_or(("", text));
        let answered = !request.is_empty();
        let says = |words: &[&str]| answered && words.iter().any(|word| answer.contains(word));
        let status = |codes: &[&str]| answered && codes.iter().any(|code| answer.starts_with(code));
        let reason = if says(&["NoSuchBucket", "ContainerNotFound"]) {
            Reason::BucketNotFound
        } else if status(&["507"]) || says(&["QuotaExceeded", "StorageFull", "InsufficientStorage"]) {
            Reason::StorageFull
        } else if status(&["401", "403"]) || says(&["ExpiredToken", "InvalidToken", "invalid_grant"]) {
            Reason::StorageAccessDenied
        } else if status(&["404"]) {
            Reason::SnapshotNotFound
        } else {
            Reason::StorageUnavailable
        };
        // The rest of such an answer may repeat the request, with its tokens.
        let element = |name: &str| Some(answer.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        match (element("Code"), element("Message")) {
            (Some(code), message) => {
                Self::new(reason, format_args!("the server answered {code}: {}", message.unwrap_or_default()))
            }
            _ if answered => Self::new(reason, format_args!("the server answered {}", without_queries(answer))),
            _ => Self::new(reason, without_queries(text)),
        }
    }
}

/// A URL's query may hold a signature.
fn without_queries(text: &str) -> String {
    let words =
        text.split(' ').map(|word| word.split_once('?').filter(|_| word.contains("://")).map_or(word, |it| it.0));
    words.collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: &str = "Error performing GET https://s3.example.com/NoSuchBucket-403?sig=secret in 3ms - ";

    #[test]
    fn the_servers_answer_names_the_cause() {
        #[rustfmt::skip]
        let answers = [
            ("404 Not Found", "NoSuchBucket", Reason::BucketNotFound),
            ("404 Not Found", "ContainerNotFound", Reason::BucketNotFound),
            ("404 Not Found", "NoSuchKey", Reason::SnapshotNotFound),
            ("403 Forbidden", "SignatureDoesNotMatch", Reason::StorageAccessDenied),
            ("400 Bad Request", "ExpiredToken", Reason::StorageAccessDenied),
            ("403 Forbidden", "QuotaExceeded", Reason::StorageFull),
            ("507 Insufficient Storage", "XMinioStorageFull", Reason::StorageFull),
            ("503 Service Unavailable", "SlowDown", Reason::StorageUnavailable),
        ];
        for (status, code, reason) in answers {
            let body = format!("<Error><Code>{code}</Code><Message>No.</Message><Token>secret</Token></Error>");
            let error = Error::of_answer(&format!("{REQUEST}Server returned non-2xx status code: {status}: {body}"));
            assert_eq!(error, Error::new(reason, format!("the server answered {code}: No.")));
        }
    }

    #[test]
    fn a_request_with_no_answer_is_told_without_its_signature() {
        let error = Error::of_answer(&format!("{REQUEST}HTTP error: Connection refused"));
        assert_eq!(error.reason, Reason::StorageUnavailable);
        assert!(error.message.contains("s3.example.com") && error.message.contains("refused"), "{error}");
        assert!(!error.message.contains("secret"), "{error}");
    }

    #[test]
    fn any_answer_gives_one_short_line() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["status code: ", "<Code>", "<Message>", "<", "403", "\n", "é", "://", "?", " "];
        for _ in 0..500 {
            let text: String = (0..rng.usize(..600)).map(|_| rng.choice(pieces).unwrap()).collect();
            let message = Error::of_answer(&text).message;
            assert!(message.len() <= MOST_MESSAGE && !message.contains('\n'));
        }
    }
}
