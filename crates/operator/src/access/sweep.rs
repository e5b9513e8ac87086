//! Deletes the etcd users whose EtcdUsers are gone or going. This is how access is revoked, also for an EtcdUser that went
//! while the cluster was stopped, or whose finalizer was taken off by hand.

use std::{collections::BTreeSet, sync::Arc};

use api::{EtcdUser, names};
use etcd::Connection;
use kube::{ResourceExt, api::DynamicObject};
use plan::{
    Note,
    access::{self, Account, Edit},
};

use super::{Pass, credentials, edit};
use crate::{kubernetes::Outcome, watch::readable};

fn standing<'a>(users: impl Iterator<Item = &'a EtcdUser>) -> BTreeSet<String> {
    users.filter(|user| user.metadata.deletion_timestamp.is_none()).filter_map(ResourceExt::uid).collect()
}

/// Where authentication is not ours, it looks only on behalf of a user that is left from when it was.
pub(super) async fn run(pass: &Pass<'_>, users: &[Arc<EtcdUser>], is_ours: bool) -> Outcome {
    let (context, cluster, Some(etcd)) = (pass.context, pass.cluster, &pass.etcd) else { return Ok(()) };
    let is_awaiting = |user: &&Arc<EtcdUser>| {
        user.metadata.deletion_timestamp.is_some() && user.finalizers().iter().any(|it| it == names::FINALIZER)
    };
    let going: Vec<_> = users.iter().filter(is_awaiting).collect();
    let cached = standing(users.iter().map(AsRef::as_ref));
    if going.is_empty() && (!is_ours || pass.memory.access.lock().checked.swept.as_ref() == Some(&cached)) {
        return Ok(());
    }
    for user in going {
        revoke_unmarked(pass, etcd, user).await?;
    }
    let roles = etcd.roles().await?;
    if !access::leftovers(&roles, &cached).is_empty() {
        // A role is made after its EtcdUser, so a list that is read after the roles misses no owner.
        let live =
            context.kubernetes.list::<EtcdUser, DynamicObject>(&cluster.namespace().unwrap_or_default(), "").await?;
        let live: Vec<_> = live.into_iter().map(readable::user).collect();
        let live = standing(live.iter().filter(|user| user.spec.cluster_name == cluster.name_any()));
        for leftover in access::leftovers(&roles, &live) {
            let held = etcd.roles_of(&leftover.user).await?;
            let edits = leftover.edits(held.as_deref());
            let is_spared = held.is_some() && !edits.contains(&Edit::DeleteUser(leftover.user.clone()));
            edit::apply(etcd, edits, None).await?;
            let note = if is_spared {
                let message = format!("Left the user {} in etcd, since someone else has taken it over", leftover.user);
                Note { reason: "UserSpared", warning: true, message }
            } else {
                revoked(&leftover.user)
            };
            context.events.announce(cluster, None, &format!("revoke {}", leftover.user), note);
        }
    }
    let checked = &mut pass.memory.access.lock().checked;
    checked.users.retain(|uid, _| cached.contains(uid));
    checked.swept = Some(cached);
    Ok(())
}

/// A user whose role was taken away by hand is known only by its EtcdUser and that one's Secret.
async fn revoke_unmarked(pass: &Pass<'_>, etcd: &Connection, user: &EtcdUser) -> Outcome {
    let Ok(account) = Account::new(&user.name_any(), &user.uid().unwrap_or_default(), &user.spec) else {
        return Ok(());
    };
    let issued = credentials::read(pass.context, user);
    let password = issued.as_ref().and_then(|issued| issued.password(&account).ok()?);
    if let Some(revocation) = account.revocation(&edit::find(etcd, &account, password).await?) {
        edit::apply(etcd, vec![revocation], None).await?;
        pass.context.events.announce(pass.cluster, None, &format!("revoke {}", account.user), revoked(&account.user));
    }
    Ok(())
}

fn revoked(user: &str) -> Note {
    let message = format!("Revoked the access of {user}, whose EtcdUser was deleted");
    Note { reason: "AccessRevoked", warning: false, message }
}
