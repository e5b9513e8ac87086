//! The access reconciler. It turns one cluster's authentication on and off, and keeps the users of its EtcdUsers.
//!
//! It runs apart from the cluster reconciler, so that no heal waits for a password to be hashed. All of a cluster's users
//! go through it in turn, so that the removal of one never crosses the making of its namesake.

mod certificate;
mod credentials;
mod edit;
pub mod login;
mod random;
pub mod signing_key;
mod status;
mod sweep;
mod switch;
pub mod user;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use api::EtcdCluster;
use etcd::Connection;
use kube::runtime::controller::Action;
use plan::{
    access::Stance,
    tls::{Ca, Leaf},
};
pub use switch::carry_over;

use crate::{
    context::{Context, Memory},
    kubernetes::{Failure, Outcome},
    look::Sight,
    pki::ClientCa,
    watch::{Key, readable},
};

/// No watch reports a change in etcd, so one that was made by hand lasts this long.
const RECHECK: Duration = Duration::from_secs(300);
const RETRY_HELD: Duration = Duration::from_secs(10);

/// What etcd last said of one cluster.
#[derive(Default)]
pub struct Known {
    /// Whether authentication is on, once etcd has been asked.
    pub is_on: Option<bool>,
    /// A recovery brings another, with the users that its data has.
    cluster_id: Option<plan::ClusterId>,
    checked: Checked,
}

/// What need not be asked again before the next recheck.
#[derive(Default)]
struct Checked {
    since: Option<Instant>,
    switch: bool,
    /// The UIDs of the EtcdUsers that stood at the last sweep.
    swept: Option<BTreeSet<String>>,
    /// By UID: the versions of the spec and the Secret that etcd agrees with.
    users: HashMap<String, (Option<i64>, Option<String>)>,
    /// By the name of a user's Secret: its certificate.
    leaves: HashMap<String, (ReadWith, Option<Leaf>)>,
}

/// The version of a Secret, and the CA that its certificate was checked against.
type ReadWith = (Option<String>, Option<Ca>);

/// One pass over a cluster.
struct Pass<'a> {
    context: &'a Context,
    cluster: &'a EtcdCluster,
    memory: &'a Memory,
    stance: Stance,
    ca: ClientCa,
    /// The leader, if the cluster can be changed.
    etcd: Option<Connection>,
}

pub async fn reconcile(cluster: Arc<EtcdCluster>, context: Arc<Context>) -> Outcome<Action> {
    let key = Key::of_cluster(&cluster);
    let users = context.caches.users.of(&key);
    // Authentication that someone turned on by hand, in a cluster whose spec never asked for it, is left alone.
    let is_ours = cluster.spec.auth.enabled
        || cluster.status.as_ref().is_some_and(|status| status.auth_enabled)
        || signing_key::secret(&context.caches, &cluster).is_some();
    if cluster.metadata.deletion_timestamp.is_some() || (!is_ours && users.is_empty()) {
        return Ok(Action::await_change());
    }
    let memory = context.memory(&cluster);
    let sight = match Sight::cached(&context, cluster.clone()).await {
        Err(Failure::Refused(_)) => None,
        sight => Some(sight?).filter(|_| readable::problem(&*cluster).is_none()),
    };
    let stance = sight.as_ref().map_or(Stance::Unavailable, |sight| plan::access::stance(&sight.seen));
    let sight = sight.filter(|_| stance == Stance::Reachable);
    if let Some(id) = sight.as_ref().map(|sight| sight.seen.record.cluster_id) {
        let mut known = memory.access.lock();
        if std::mem::replace(&mut known.cluster_id, id) != id {
            known.checked = Checked::default();
        }
    }
    let etcd = sight.as_ref().map(crate::act::leader).transpose()?;
    let ca = ClientCa::read(&context.caches, &key, &memory.keyring);
    let pass = Pass { context: &context, cluster: &cluster, memory: &memory, stance, ca, etcd };
    let recheck = pass.age();

    // The sweep comes first, so that no user comes back to life when authentication does.
    let mut outcome = sweep::run(&pass, &users, is_ours).await;
    let is_swept = outcome.is_ok();
    if let Some(sight) = sight.filter(|_| is_ours && (is_swept || !cluster.spec.auth.enabled)) {
        outcome = Box::pin(switch::run(&pass, &sight)).await.and(outcome);
    }
    let next = Box::pin(user::sync_all(&pass, users, is_swept)).await;
    outcome.and(next).map(|next| Action::requeue(next.min(recheck)))
}

impl Pass<'_> {
    /// Forgets what was checked too long ago, and returns the time until that is next due.
    fn age(&self) -> Duration {
        let checked = &mut self.memory.access.lock().checked;
        let left = checked.since.and_then(|since| RECHECK.checked_sub(since.elapsed()));
        left.unwrap_or_else(|| {
            *checked = Checked { since: Some(Instant::now()), ..Checked::default() };
            RECHECK
        })
    }
}
