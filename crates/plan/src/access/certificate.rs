//! What the certificates of a cluster with authentication must say, and when a user's is due.

use api::{Credential, Reason, TlsMode, names::ROOT};
use jiff::Timestamp;

use super::Account;
use crate::{
    Hold,
    tls::{Ca, Leaf, Life, Role, Subject},
};

/// What is wrong with a certificate that the user or cert-manager gives, now that etcd takes common names for users.
pub fn flaw(role: Role, common_name: &str) -> Option<String> {
    match (role, common_name == ROOT) {
        (Role::Client, false) => Some(format!(
            "its certificate has the common name {common_name:?}, which spec.auth would lock out; issue it with the common name root"
        )),
        // The gateway uses it for any request that has neither a token nor an Accept header.
        (Role::Server, true) => Some(
            "its certificate has the common name root, so with spec.auth the HTTP gateway would make anyone root; issue it with another"
                .into(),
        ),
        _ => None,
    }
}

impl Account {
    /// `client_name` is the SAN that the client port asks for while it trusts a shared CA.
    pub fn subject(&self, client_name: String) -> Subject {
        // The HTTP gateway refuses a certificate that has a common name.
        let common_name = if self.credential == Credential::Certificate { self.user.clone() } else { String::new() };
        Subject { common_name, names: [client_name].into(), server_auth: false }
    }

    /// What keeps the user from having a certificate, while the operator has no CA to sign with. A Managed one is away
    /// only for a moment, and a password's certificate can come from anywhere.
    pub fn hold_unsigned(&self, mode: TlsMode, has: Option<&Leaf>, now: Timestamp) -> Option<Hold> {
        let message = match mode {
            _ if self.credential == Credential::Password => return None,
            TlsMode::Managed if has.is_some_and(|leaf| now < leaf.life.renew_at()) => return None,
            TlsMode::Managed => "the key of the cluster's client CA is missing; see the cluster's conditions".into(),
            _ => format!(
                "the operator cannot sign for a client port of mode {mode:?}, so only passwords are possible; create the EtcdUser with credential: Password"
            ),
        };
        Some(Hold::new(Reason::CannotIssue, message))
    }
}

/// Whether `has` should give way to a certificate of `life`, which begins now.
pub fn is_due(has: Option<&Leaf>, subject: &Subject, signer: &Ca, life: Life, now: Timestamp) -> bool {
    !has.is_some_and(|leaf| {
        (&leaf.common_name, leaf.life.length()) == (&subject.common_name, life.length())
            && leaf.is_from(signer)
            && (leaf.life.from..leaf.life.renew_at()).contains(&now)
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use api::EtcdUserSpec;

    use super::*;
    use crate::tls::Authority;

    fn at(hours: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + hours * 3600).unwrap()
    }

    fn life(from: i64, hours: u64) -> Life {
        Life::starting(at(from), Duration::from_secs(hours * 3600))
    }

    fn account(credential: Credential) -> Account {
        Account::new("app", "0a1b", &EtcdUserSpec { credential, ..EtcdUserSpec::default() }).unwrap()
    }

    fn leaf(common_name: &str, ca: &str) -> Leaf {
        Leaf {
            id: String::new(),
            life: life(0, 30),
            common_name: common_name.into(),
            names: [].into(),
            server_auth: false,
            client_auth: true,
            anchors: vec![Authority { ca: Ca(ca.into()), life: life(0, 1000) }],
        }
    }

    #[test]
    fn a_certificate_is_renewed_in_time_and_follows_its_ca() {
        use Credential::*;
        #[rustfmt::skip]
        let scenarios = [
            ("fresh",                      Certificate, Some(leaf("app@0a1b", "ours")), 19, 30, false),
            ("a third left",               Certificate, Some(leaf("app@0a1b", "ours")), 20, 30, true),
            ("another lifetime",           Certificate, Some(leaf("app@0a1b", "ours")), 1,  60, true),
            ("of the old CA",              Certificate, Some(leaf("app@0a1b", "old")),  1,  30, true),
            ("someone else's",             Certificate, Some(leaf("root", "ours")),     1,  30, true),
            ("missing",                    Certificate, None,                           1,  30, true),
            ("a password's has no name",   Password,    Some(leaf("", "ours")),         1,  30, false),
            ("or the gateway refuses it",  Password,    Some(leaf("app", "ours")),      1,  30, true),
        ];
        for (story, credential, has, hour, lifetime, expected) in scenarios {
            let subject = account(credential).subject("client".into());
            assert_eq!(
                is_due(has.as_ref(), &subject, &Ca("ours".into()), life(hour, lifetime), at(hour)),
                expected,
                "{story}"
            );
        }
    }

    #[test]
    fn without_a_ca_only_passwords_are_possible() {
        use {Credential::*, TlsMode::*};
        #[rustfmt::skip]
        let scenarios = [
            (Certificate, Provided,    1,  true),
            (Certificate, CertManager, 1,  true),
            (Certificate, Managed,     1,  false),
            (Certificate, Managed,     25, true),
            (Password,    Provided,    25, false),
        ];
        for (credential, mode, hour, is_held) in scenarios {
            let hold = account(credential).hold_unsigned(mode, Some(&leaf("app@0a1b", "ours")), at(hour));
            assert_eq!(hold.is_some(), is_held, "{credential:?} {mode:?} {hour}");
        }
    }

    #[test]
    fn the_operator_is_root_and_the_gateway_is_not() {
        let is_flawed = |name| Role::ALL.map(|role| flaw(role, name).is_some());
        assert_eq!((is_flawed("root"), is_flawed("admin")), ([false, true, false], [false, false, true]));
    }
}
