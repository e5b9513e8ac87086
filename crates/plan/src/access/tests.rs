use std::collections::{BTreeMap, BTreeSet};

use api::{Access, Credential, EtcdUserSpec, Permission, Reason};

use super::*;
use crate::{
    fixture::{unformed, voters},
    report,
};

const UID: &str = "0a1b2c3d-4e5f-4000-8000-000000000001";
const LATER_UID: &str = "9f8e7d6c-5b4a-4000-8000-000000000002";

pub(super) fn account(name: &str, uid: &str, credential: Credential, permissions: &[(&str, Access)]) -> Account {
    let permissions =
        permissions.iter().map(|&(prefix, access)| Permission { prefix: prefix.into(), access }).collect();
    Account::new(name, uid, &EtcdUserSpec { cluster_name: "demo".into(), credential, permissions }).unwrap()
}

fn app(permissions: &[(&str, Access)]) -> Account {
    account("app", UID, Credential::Password, permissions)
}

/// etcd's users and roles, with its refusals as panics.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Etcd {
    pub users: BTreeMap<String, Vec<String>>,
    pub roles: BTreeMap<String, Vec<Grant>>,
}

impl Etcd {
    fn with(mut self, account: &Account) -> Self {
        self.converge(account);
        self
    }

    fn by_hand(mut self, user: &str, roles: &[&str]) -> Self {
        self.users.entry(user.into()).or_default().extend(roles.iter().map(ToString::to_string));
        self
    }

    pub fn found(&self, account: &Account) -> Found {
        Found {
            held: self.users.get(&account.user).cloned(),
            grants: self.roles.get(&account.role).cloned(),
            takes_password: false,
        }
    }

    fn converge(&mut self, account: &Account) {
        for _ in 0..Account::MOST_ROUNDS {
            let edits = account.edits(&self.found(account), false).unwrap();
            if edits.is_empty() {
                return;
            }
            edits.into_iter().for_each(|edit| self.apply(edit));
        }
        panic!("{self:?} does not reach {account:?}");
    }

    pub fn sweep(&mut self, standing: &[&str]) {
        let standing = BTreeSet::from_iter(standing.iter().map(ToString::to_string));
        for leftover in leftovers(&Vec::from_iter(self.roles.keys().cloned()), &standing) {
            let edits = leftover.edits(self.users.get(&leftover.user).map(Vec::as_slice));
            edits.into_iter().for_each(|edit| self.apply(edit));
        }
    }

    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::AddUser(user) => assert!(self.users.insert(user, Vec::new()).is_none()),
            Edit::DeleteUser(user) => assert!(self.users.remove(&user).is_some()),
            Edit::AddRole(role) => assert!(self.roles.insert(role, Vec::new()).is_none()),
            Edit::DeleteRole(role) => {
                assert!(self.roles.remove(&role).is_some());
                self.users.values_mut().for_each(|held| held.retain(|it| *it != role));
            }
            Edit::GrantRole { user, role } => self.users.get_mut(&user).unwrap().push(role),
            Edit::RevokeRole { user, role } => self.users.get_mut(&user).unwrap().retain(|it| *it != role),
            // etcd compares a grant only with the first that has the same key.
            Edit::Grant { role, grant } => {
                let grants = self.roles.get_mut(&role).unwrap();
                match grants.iter_mut().find(|it| it.range.key == grant.range.key) {
                    Some(first) if first.range == grant.range => *first = grant,
                    _ => grants.push(grant),
                }
            }
            Edit::Revoke { role, range } => {
                let grants = self.roles.get_mut(&role).unwrap();
                assert!(grants.iter().any(|it| it.range == range));
                grants.retain(|it| it.range != range);
            }
            Edit::SetPassword(_) | Edit::Enable | Edit::Disable => {}
        }
    }
}

fn say(edits: &[Edit]) -> String {
    let text = |key: &[u8]| String::from_utf8_lossy(key).into_owned();
    let words = edits.iter().map(|edit| match edit {
        Edit::AddUser(_) => "add user".into(),
        Edit::SetPassword(_) => "set password".into(),
        Edit::DeleteUser(_) => "delete user".into(),
        Edit::AddRole(_) => "add role".into(),
        Edit::DeleteRole(_) => "delete role".into(),
        Edit::GrantRole { .. } => "grant role".into(),
        Edit::RevokeRole { role, .. } => format!("revoke role {role}"),
        Edit::Grant { grant, .. } => format!("grant {:?} {}", grant.access, text(&grant.range.key)),
        Edit::Revoke { range, .. } => format!("revoke {}", text(&range.key)),
        Edit::Enable => "enable".into(),
        Edit::Disable => "disable".into(),
    });
    words.collect::<Vec<String>>().join(", ")
}

#[test]
fn a_user_is_made_and_corrected_but_never_taken_from_anyone() {
    use Access::*;
    let wanted = app(&[("/a/", Read)]);
    let (empty, other) = (Etcd::default, account("app", LATER_UID, Credential::Password, &[]));
    #[rustfmt::skip]
    let scenarios = [
        ("new",                     empty(),                                         false, "add role, grant Read /a/, add user, grant role"),
        ("as wanted",               empty().with(&wanted),                           false, ""),
        ("less access",             empty().with(&app(&[("/a/", ReadWrite)])),       false, "grant Read /a/"),
        ("another prefix",          empty().with(&app(&[("/a/b/", Read)])),          false, "grant Read /a/, revoke /a/b/"),
        ("another password",        empty().with(&wanted),                           true,  "set password"),
        ("given root by hand",      empty().with(&wanted).by_hand("app", &["root"]), false, "revoke role root"),
        ("someone else's",          empty().by_hand("app", &["theirs"]),             true,  "NameTaken"),
        ("theirs, with no role",    empty().by_hand("app", &[]),                     true,  "NameTaken"),
        ("another EtcdUser's",      empty().with(&other),                            true,  "NameTaken"),
    ];
    for (story, etcd, has_wrong_password, expected) in scenarios {
        let edits = wanted.edits(&etcd.found(&wanted), has_wrong_password);
        assert_eq!(edits.map_or_else(|hold| hold.reason.to_string(), |edits| say(&edits)), expected, "{story}");
    }
    assert_eq!(Account::new("root", UID, &EtcdUserSpec::default()).unwrap_err().reason, Reason::NameTaken);
}

#[test]
fn no_certificate_names_a_later_user() {
    let name = "a".repeat(api::names::MAX_USER_NAME);
    let first = account(&name, UID, Credential::Certificate, &[]).user;
    assert!(first.len() <= 64, "a common name has at most 64 characters");
    for credential in [Credential::Certificate, Credential::Password] {
        assert_ne!(account(&name, LATER_UID, credential, &[]).user, first);
    }
}

#[test]
fn a_certificates_user_stays_ours_whatever_is_done_to_its_role() {
    let shop = account("shop", UID, Credential::Certificate, &[]);
    let mut etcd = Etcd::default().with(&shop);
    etcd.apply(Edit::DeleteRole(shop.role.clone()));
    let mut etcd = etcd.by_hand(&shop.user, &["root"]).with(&shop);
    assert_eq!(etcd, Etcd::default().with(&shop));

    etcd.users.insert(shop.user, vec!["root".into()]);
    etcd.sweep(&[]);
    assert_eq!(etcd, Etcd::default());
}

#[test]
fn only_our_own_users_are_swept_away() {
    let ours = app(&[("/a/", Access::Read)]);
    let mut renamed = Etcd::default().with(&ours);
    renamed.users.insert("app".into(), vec!["theirs".into()]);
    let mut forged = Etcd::default().by_hand("root", &[]).by_hand("theirs", &[]);
    forged.roles.extend([format!("etcd-operator.rs/root/{UID}"), "theirs/a/b".into()].map(|role| (role, Vec::new())));
    #[rustfmt::skip]
    let scenarios = [
        ("its EtcdUser stands",      Etcd::default().with(&ours), UID,       "app",         1),
        ("it was created again",     Etcd::default().with(&ours), LATER_UID, "",            0),
        ("someone took the name",    renamed,                     LATER_UID, "app",         0),
        ("roles that look like ours", forged,                     LATER_UID, "root theirs", 1),
    ];
    for (story, mut etcd, standing, users, roles) in scenarios {
        etcd.sweep(&[standing]);
        assert_eq!(
            (Vec::from_iter(etcd.users.into_keys()).join(" ").as_str(), etcd.roles.len()),
            (users, roles),
            "{story}"
        );
    }
}

#[test]
fn any_account_is_reached_from_any_other_and_swept_away_wherever_the_operator_dies() {
    let mut rng = fastrand::Rng::with_seed(1);
    let any = |rng: &mut fastrand::Rng| {
        let all = ["", "\0", "/a", "/a/", "/b/"]
            .map(|it| (it, [Access::Read, Access::Write, Access::ReadWrite][rng.usize(..3)]));
        app(&Vec::from_iter(all.into_iter().filter(|_| rng.bool())))
    };
    for _ in 0..2000 {
        let mut etcd = Etcd::default();
        for _ in 0..rng.usize(..4) {
            let account = any(&mut rng);
            let edits = account.edits(&etcd.found(&account), false).unwrap();
            let survived = rng.usize(..=edits.len());
            edits.into_iter().take(survived).for_each(|edit| etcd.apply(edit));
        }
        let mut swept = etcd.clone();
        swept.sweep(&[]);
        assert_eq!(swept, Etcd::default());

        let wanted = any(&mut rng);
        etcd.converge(&wanted);
        let has = &etcd.roles[&wanted.role];
        assert!(has.iter().all(|it| wanted.grants.contains(it)) && wanted.grants.iter().all(|it| has.contains(it)));
        assert_eq!(etcd.users["app"], [wanted.role]);
    }
}

#[test]
fn a_password_that_etcd_would_refuse_is_named_and_not_quoted() {
    assert_eq!(check_password(b"open sesame", "app-etcd-user"), Ok("open sesame"));
    for password in [&b"sesame\xff"[..], &b"sesame".repeat(13), b""] {
        let message = check_password(password, "app-etcd-user").unwrap_err().message;
        assert!(message.contains("app-etcd-user") && !message.contains("sesame"));
    }
}

#[test]
fn authentication_goes_on_last_and_off_first() {
    let switch = |wanted, is_on, pods_with_key, name: &str| Switch {
        wanted,
        is_on,
        members_are_prepared: pods_with_key == 3,
        key_is_mounted: pods_with_key > 0,
        has_key: true,
        operator_name: Some(name.into()),
        server_name: Some("demo server".into()),
    };
    let served_by_root = Switch { server_name: Some("root".into()), ..switch(true, false, 3, "root") };
    #[rustfmt::skip]
    let scenarios = [
        ("in mid-roll",           switch(true, false, 2, "root"),   None),
        ("rolled",                switch(true, false, 3, "root"),   Some(Turn::On)),
        ("we would be nobody",    switch(true, false, 3, "admin"),  None),
        ("anyone would be root",  served_by_root,                   None),
        ("on",                    switch(true, true, 3, "root"),    None),
        ("no longer wanted",      switch(false, true, 3, "root"),   Some(Turn::Off)),
        ("on, and already rolled", switch(false, true, 0, "root"),  Some(Turn::Off)),
        ("off, in mid-roll",      switch(false, false, 1, "root"),  None),
        ("off, and rolled",       switch(false, false, 0, "root"),  Some(Turn::DeleteKey)),
    ];
    for (story, switch, expected) in scenarios {
        assert_eq!(switch.next(), expected, "{story}");
    }
    let root = ["root".to_owned()];
    assert_eq!(say(&enabling(&[], None)), "add role, add user, grant role, enable");
    assert_eq!(say(&enabling(&root, Some(&[]))), "grant role, enable");
    assert_eq!(say(&enabling(&root, Some(&root))), "enable");
}

#[test]
fn a_cluster_is_not_ready_until_its_authentication_is_as_wanted() {
    #[rustfmt::skip]
    let scenarios = [
        ("as wanted",        voters(3),                        true,  Reason::Healthy),
        ("not yet",          voters(3),                        false, Reason::SwitchingAuth),
        ("the roll is news", voters(3).new_flags(),            false, Reason::Rolling),
        ("parked",           voters(3).scaled_to(0).settled(), false, Reason::Parked),
    ];
    for (story, cluster, is_on, expected) in scenarios {
        let report = amend(report::cluster(&cluster.seen(), None), true, is_on);
        assert_eq!(report.ready.reason, expected, "{story}");
    }
}

#[test]
fn a_deletion_waits_only_for_a_cluster_that_may_be_serving() {
    #[rustfmt::skip]
    let scenarios = [
        ("well",              voters(3),                                  Stance::Reachable,   false),
        ("one down",          voters(3).down(0),                          Stance::Reachable,   false),
        ("no quorum",         voters(3).down(0).down(1),                  Stance::Unavailable, false),
        ("suspended",         voters(3).wish(|it| it.suspend = true),     Stance::Suspended,   false),
        ("parked",            voters(3).scaled_to(0).settled(),           Stance::Stopped,     true),
        ("not formed",        unformed(3),                                Stance::Stopped,     true),
        ("no record",         voters(3).down(0).down(1).without_record(), Stance::Unavailable, false),
    ];
    for (story, cluster, expected, lets_go) in scenarios {
        let stance = stance(&cluster.seen());
        assert_eq!((stance, stance.lets_go_unrevoked()), (expected, lets_go), "{story}");
    }
    assert!(Stance::Absent.lets_go_unrevoked());
}

#[test]
fn credentials_are_issued_only_while_authentication_is_on() {
    #[rustfmt::skip]
    let scenarios = [
        (Stance::Reachable,   true,  true,  None),
        (Stance::Reachable,   true,  false, Some(Reason::SwitchingAuth)),
        (Stance::Reachable,   false, true,  Some(Reason::AuthDisabled)),
        (Stance::Unavailable, true,  true,  Some(Reason::ClusterUnavailable)),
        (Stance::Absent,      false, false, Some(Reason::ClusterNotFound)),
    ];
    for (stance, is_wanted, is_on, expected) in scenarios {
        assert_eq!(stance.hold_credentials("demo", is_wanted, is_on).map(|hold| hold.reason), expected);
    }
}
