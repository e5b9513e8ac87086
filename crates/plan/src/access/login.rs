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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixture::source::{beside, source},
        foreign::Access,
    };

    #[test]
    fn the_password_is_copied_and_the_kind_of_token_followed_only_during_a_move() {
        let named = PasswordSecret { name: "old".into(), key: "password".into() };
        let of = |mut seen: Observation, edit: fn(&mut Observation)| {
            seen.wish.join.as_mut().unwrap().join.password_secret = Some(named.clone());
            edit(&mut seen);
            let wanted = wanted(&seen);
            (wanted.password.is_some(), wanted.signs_tokens)
        };
        let checked = |signs_tokens| {
            let mut seen = source(3).seen();
            seen.recorded = true;
            seen.source.inspection = Some(Inspection { access: Access::Root { signs_tokens }, findings: Vec::new() });
            seen
        };
        let moving = || beside(3, 3).seen();
        assert_eq!(of(checked(true), |it| it.recorded = false), (false, None));
        assert_eq!(of(checked(true), |_| ()), (true, Some(true)));
        assert_eq!(of(checked(false), |_| ()), (true, Some(false)));
        assert_eq!(of(moving(), |it| it.record.moving_in.as_mut().unwrap().signs_tokens = true), (true, Some(true)));
        assert_eq!(of(moving(), |_| ()), (true, None), "a rebuilt record does not know the kind");
        assert_eq!(of(moving(), |it| it.record.moving_in = None), (false, None));
    }
}
