//! One EtcdUser: its finalizer, its Secret, and its user and role in etcd, in that order.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use api::{EtcdCluster, EtcdUser, Reason};
use etcd::Connection;
use jiff::Timestamp;
use kube::{ResourceExt, runtime::controller::Action};
use plan::{
    Hold,
    access::{Account, Stance},
};

use super::{
    Pass, RECHECK, RETRY_HELD, certificate,
    credentials::{self, Issued},
    edit, status,
};
use crate::{
    context::Context,
    kubernetes::{Failure, Outcome},
    owned,
    watch::{Key, readable},
};

/// After this long a pass starts over, so that a revocation never waits behind many new users.
const MOST_PER_PASS: Duration = Duration::from_secs(3);

/// For a user that has no cluster, and so no access reconciler to see to it.
pub async fn reconcile(user: Arc<EtcdUser>, context: Arc<Context>) -> Outcome<Action> {
    let key = Key::of_user(&user);
    if context.caches.clusters.get(&key.namespace, &key.name).is_some_and(|it| it.metadata.deletion_timestamp.is_none())
    {
        return Ok(Action::await_change());
    }
    let live = context.kubernetes.get_metadata::<EtcdCluster>(Some(&key.namespace), &key.name).await?;
    if live.is_some_and(|cluster| cluster.deletion_timestamp.is_none()) {
        return Err(Failure::Stale);
    }
    if user.metadata.deletion_timestamp.is_some() {
        owned::set_finalizer(&context.kubernetes, &*user, false).await?;
    } else if let Some(hold) = Stance::Absent.hold(&key.name) {
        status::write_hold(&context, &user, &hold).await?;
    }
    Ok(Action::await_change())
}

/// Returns how soon some user needs another look. One user's failure holds up no other.
pub(super) async fn sync_all(pass: &Pass<'_>, mut users: Vec<Arc<EtcdUser>>, is_swept: bool) -> Outcome<Duration> {
    users.sort_by_key(|user| (user.metadata.deletion_timestamp.is_none(), status::is_granted(user)));
    let (began, mut next, mut failure) = (Instant::now(), RECHECK, None);
    for user in users {
        let outcome = match user.metadata.deletion_timestamp {
            Some(_) => finalize(pass, &user, is_swept).await.map(|()| RECHECK),
            None => sync(pass, &user, is_swept).await,
        };
        match outcome {
            Ok(due) => next = next.min(due),
            Err(error) => failure = failure.filter(|it| !matches!(it, Failure::Stale)).or(Some(error)),
        }
        if began.elapsed() > MOST_PER_PASS {
            next = Duration::ZERO;
            break;
        }
    }
    failure.map_or(Ok(next), Err)
}

/// The sweep has revoked its access, if etcd could be reached. The garbage collector takes the Secret.
async fn finalize(pass: &Pass<'_>, user: &EtcdUser, is_swept: bool) -> Outcome {
    match pass.stance.hold(&user.spec.cluster_name).filter(|_| !pass.stance.lets_go_unrevoked()) {
        Some(hold) => {
            let hold = Hold::new(hold.reason, format!("wants to revoke its access, but {}", hold.message));
            status::write_hold(pass.context, user, &hold).await
        }
        None if is_swept => owned::set_finalizer(&pass.context.kubernetes, user, false).await,
        None => Ok(()),
    }
}

async fn sync(pass: &Pass<'_>, user: &EtcdUser, is_swept: bool) -> Outcome<Duration> {
    let began = Timestamp::now();
    let attempt = format!("grant {:?} {:?}", user.uid(), user.metadata.generation);
    let outcome = match pass.memory.refusals.recent(&attempt) {
        Some(hold) => Err(Failure::Refused(hold)),
        None => grant(pass, user, is_swept).await.inspect_err(|failure| {
            if let Failure::Refused(hold) = failure {
                pass.memory.refusals.note(&attempt, hold);
            }
        }),
    };
    let issued = credentials::read(pass.context, user);
    let leaf = issued.as_ref().and_then(|it| certificate::leaf(pass, &it.secret));
    let left = leaf.as_ref().and_then(|leaf| leaf.life.renew_at().duration_since(began).try_into().ok());
    let renewal = left.unwrap_or(RECHECK);
    let (hold, due) = match outcome {
        // An election, or a new operator, changes nothing about access that is already granted.
        Ok(Some(hold)) if hold.reason == Reason::ClusterUnavailable && status::is_granted(user) && issued.is_some() => {
            (None, renewal)
        }
        Ok(hold) => (hold, renewal),
        Err(Failure::Refused(hold)) => (Some(hold), renewal.min(RETRY_HELD)),
        Err(failure) => return Err(failure),
    };
    status::write_all(pass.context, user, issued.as_ref(), leaf.as_ref(), hold.as_ref()).await.map(|()| due)
}

/// Returns what about its cluster holds the user back.
async fn grant(pass: &Pass<'_>, user: &EtcdUser, is_swept: bool) -> Outcome<Option<Hold>> {
    if let Some(problem) = readable::problem(user) {
        return Err(Failure::Refused(Hold::new(Reason::InvalidSpec, problem)));
    }
    let (cluster, uid) = (pass.cluster, user.uid().unwrap_or_default());
    let account = Account::new(&user.name_any(), &uid, &user.spec).map_err(Failure::Refused)?;
    let issued = credentials::read(pass.context, user);
    // A certificate must not run out while etcd is away, nor while authentication is off.
    if let Some(issued) = issued.as_ref().filter(|_| !cluster.spec.suspend) {
        credentials::refresh(pass, &account, issued).await?;
    }

    let is_wanted = cluster.spec.auth.enabled || readable::problem(cluster).is_some();
    let is_on = pass.memory.access.lock().is_on;
    let has_failed = pass.stance == Stance::Reachable && (!is_swept || is_on.is_none());
    let stance = if has_failed { Stance::Unavailable } else { pass.stance };
    let hold = stance.hold_credentials(&user.spec.cluster_name, is_wanted, is_on == Some(true));
    let (None, Some(etcd)) = (&hold, &pass.etcd) else { return Ok(hold) };

    let leaf = issued.as_ref().and_then(|it| certificate::leaf(pass, &it.secret));
    let unsigned = account.hold_unsigned(cluster.spec.tls.client.port.mode, leaf.as_ref(), Timestamp::now());
    let cannot_issue = unsigned.filter(|_| pass.ca.signer.is_none());
    if issued.is_none() && cannot_issue.is_some() {
        return Ok(cannot_issue);
    }
    owned::set_finalizer(&pass.context.kubernetes, user, true).await?;
    let Some(issued) = issued else {
        account.check_is_ours(&edit::find(etcd, &account, None).await?).map_err(Failure::Refused)?;
        credentials::create(pass, user, &account).await?;
        return Err(Failure::Stale);
    };
    let stamp = (user.metadata.generation, issued.secret.resource_version());
    if pass.memory.access.lock().checked.users.get(&uid) != Some(&stamp) {
        converge(etcd, &account, &issued).await?;
        pass.memory.access.lock().checked.users.insert(uid, stamp);
    }
    Ok(cannot_issue)
}

async fn converge(etcd: &Connection, account: &Account, issued: &Issued) -> Outcome {
    let checked = issued.password(account);
    for round in 0..Account::MOST_ROUNDS {
        let found = edit::find(etcd, account, checked.clone().unwrap_or_default()).await?;
        account.check_is_ours(&found).map_err(Failure::Refused)?;
        // A password that cannot be used must not keep a user that exists from losing a permission.
        let password = match &checked {
            Err(hold) if found.held.is_none() => return Err(Failure::Refused(hold.clone())),
            checked => checked.clone().unwrap_or_default(),
        };
        let has_wrong_password = match password.filter(|_| round == 0 && found.held.is_some()) {
            Some(password) => !etcd.accepts(&account.user, password).await?,
            None => false,
        };
        let edits = account.edits(&found, has_wrong_password).map_err(Failure::Refused)?;
        if edits.is_empty() {
            return checked.map(drop).map_err(Failure::Refused);
        }
        edit::apply(etcd, edits, password).await?;
    }
    Err(anyhow!("someone else keeps changing etcd's user {}", account.user).into())
}
