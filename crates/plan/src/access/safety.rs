//! Whatever people do by hand, and wherever the operator dies, a deleted EtcdUser's login ends and nobody else's does.
//! Each safeguard is then taken out, to show that this would be noticed.

use api::{Access, Credential};

use super::{
    tests::{Etcd, account},
    *,
};

#[derive(Clone, Copy, PartialEq)]
enum Sabotage {
    /// Any user of the right name is taken for ours.
    OwnershipAssumed,
    /// Only the role proves that a user is ours.
    PasswordNotTried,
    /// A deletion relies on the sweep alone.
    OnlySwept,
    /// The user is made before the role that marks it.
    RoleMadeLast,
}

struct World {
    etcd: Etcd,
    account: Account,
    /// The user of that name, if there is one, was made by the operator.
    is_ours: bool,
    sabotage: Option<Sabotage>,
}

impl World {
    fn is(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    fn found(&self) -> Found {
        let takes_password =
            self.is(Sabotage::OwnershipAssumed) || (self.is_ours && !self.is(Sabotage::PasswordNotTried));
        let has_password = self.account.credential == Credential::Password;
        Found { takes_password: has_password && takes_password, ..self.etcd.found(&self.account) }
    }

    /// The operator dies after at most so many edits.
    fn sync(&mut self, survived: usize) {
        let mut edits = self.account.edits(&self.found(), false).unwrap_or_default();
        if self.is(Sabotage::RoleMadeLast) {
            edits.sort_by_key(|edit| !matches!(edit, Edit::AddUser(_)));
        }
        for edit in edits.into_iter().take(survived) {
            self.is_ours |= matches!(edit, Edit::AddUser(_));
            self.etcd.apply(edit);
        }
    }

    fn delete(&mut self, has_finalizer: bool) {
        let is_seen_going = has_finalizer && !self.is(Sabotage::OnlySwept);
        if let Some(edit) = self.account.revocation(&self.found()).filter(|_| is_seen_going) {
            self.etcd.apply(edit);
        }
        self.etcd.sweep(&[]);
    }
}

fn run(sabotage: Option<Sabotage>) {
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let credential = if rng.bool() { Credential::Password } else { Credential::Certificate };
        let account = account("app", "0a1b", credential, &[("/a/", Access::Read)]);
        let mut world = World { etcd: Etcd::default(), account, is_ours: false, sabotage };
        let (user, role) = (world.account.user.clone(), world.account.role.clone());
        let is_taken = credential == Credential::Password && rng.u8(..4) == 0;
        if is_taken {
            world.etcd.users.insert(user.clone(), Vec::from_iter(rng.bool().then(|| "theirs".to_owned())));
        }
        let (theirs, is_meddled_with) = (world.etcd.users.clone(), !is_taken && rng.bool());
        for _ in 0..rng.usize(..6) {
            world.sync(rng.usize(..6));
            match rng.u8(..3) {
                0 if is_meddled_with && world.etcd.roles.contains_key(&role) => {
                    world.etcd.apply(Edit::DeleteRole(role.clone()));
                }
                1 if is_meddled_with && world.is_ours => {
                    world.etcd.users.insert(user.clone(), vec!["root".into()]);
                }
                _ => {}
            }
        }
        // With both the role and the finalizer taken off by hand, nothing is left to know the user by.
        world.delete(is_meddled_with || rng.bool());
        assert!(!is_taken || world.etcd.users == theirs, "seed {seed}: a stranger's user was changed");
        assert!(is_taken || world.etcd == Etcd::default(), "seed {seed}: access outlives its EtcdUser");
    }
}

#[test]
fn a_deletion_ends_our_user_and_no_other() {
    run(None);
}

#[test]
#[should_panic(expected = "a stranger's user was changed")]
fn it_is_noticed_if_ownership_is_assumed() {
    run(Some(Sabotage::OwnershipAssumed));
}

#[test]
#[should_panic(expected = "access outlives its EtcdUser")]
fn it_is_noticed_if_the_password_is_not_tried() {
    run(Some(Sabotage::PasswordNotTried));
}

#[test]
#[should_panic(expected = "access outlives its EtcdUser")]
fn it_is_noticed_if_a_deletion_only_sweeps() {
    run(Some(Sabotage::OnlySwept));
}

#[test]
#[should_panic(expected = "access outlives its EtcdUser")]
fn it_is_noticed_if_the_role_is_made_last() {
    run(Some(Sabotage::RoleMadeLast));
}
