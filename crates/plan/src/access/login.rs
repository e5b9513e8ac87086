//! What a cluster takes over from data that comes with authentication on.

use api::PasswordSecret;

use crate::{Observation, foreign::Inspection, recovery::Source};

/// Where either is absent, what the cluster has stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wanted<'a> {
    /// The Secret to copy root's password from, and the field that names it.
    pub password: Option<(&'a PasswordSecret, &'static str)>,
    pub signs_tokens: Option<bool>,
}

/// Retained volumes win over `spec.bootstrap`, and so does their password: nothing is wanted before the record is made.
pub fn wanted(seen: &Observation) -> Wanted<'_> {
    let record = &seen.record;
    if let Some(Source::Snapshot(restore)) = record.seeding.as_ref().map(|seeding| &seeding.source) {
        let password = restore.password_secret.as_ref().map(|named| (named, "restore.passwordSecret"));
        return Wanted { password, signs_tokens: None };
    }
    let wished = seen.wish.join.as_ref().map(|terms| &terms.join);
    let (join, signs_tokens) = match &record.moving_in {
        Some(under_way) => (wished.or(Some(&under_way.join)), under_way.signs_tokens.then_some(true)),
        None if seen.recorded && !record.is_formed() => {
            (wished, seen.source.inspection.as_ref().map(Inspection::signs_tokens))
        }
        None => (None, None),
    };
    let named = join.and_then(|join| join.password_secret.as_ref());
    Wanted { password: named.map(|named| (named, "spec.bootstrap.join.passwordSecret")), signs_tokens }
}
