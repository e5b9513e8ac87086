//! The calls that compact etcd and compare its members. They run beside the reconciles, which find their outcomes among
//! the facts.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use etcd::Connection;
use futures::future::{join_all, try_join_all};
use jiff::Timestamp;
use parking_lot::Mutex;
use plan::{
    MemberId,
    maintenance::{Alarm, Comparison, Digest, Ended, Task, Upkeep},
};
use tokio::task::JoinSet;
use tracing::{debug, info, warn};

use crate::{
    act,
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
};

const MOST_ROUNDS: usize = 4;
/// Gives a compaction that is under way time to end.
const BETWEEN_ROUNDS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Chores {
    compaction: Chore<i64>,
    comparison: Chore<Comparison>,
}

impl Chores {
    pub fn facts(&self) -> Upkeep {
        Upkeep { compaction: self.compaction.task.lock().clone(), comparison: self.comparison.task.lock().clone() }
    }
}

struct Chore<T> {
    task: Arc<Mutex<Task<T>>>,
    /// Dropping this stops the waiting, though not etcd.
    running: Mutex<JoinSet<()>>,
}

impl<T> Default for Chore<T> {
    fn default() -> Self {
        Self { task: Arc::default(), running: Mutex::default() }
    }
}

impl<T: Send + 'static> Chore<T> {
    fn begin(&self, context: &Context, sight: &Sight, work: impl Future<Output = Result<T>> + Send + 'static) {
        let (task, started_at) = (self.task.clone(), sight.seen.now);
        let (waker, key) = (context.waker.clone(), sight.objects.key.clone());
        task.lock().is_running = true;
        let mut running = JoinSet::new();
        running.spawn(async move {
            // The status is written by the pass after a step, and nothing else would bring that about.
            waker.cluster(&key);
            let outcome = work.await.map_err(|error| format!("{error:#}"));
            if let Err(why) = &outcome {
                warn!(namespace = key.namespace, cluster = key.name, "{why}");
            }
            let last = Some(Ended { started_at, ended_at: Timestamp::now(), outcome });
            *task.lock() = Task { is_running: false, last };
            waker.all_of(&key);
        });
        *self.running.lock() = running;
    }
}

pub fn compact(context: &Context, sight: &Sight, revision: i64) -> Outcome {
    let (leader, prober) = (act::leader(sight)?, sight.memory.prober.clone());
    let voters: Vec<_> = sight.seen.healthy_voters().filter_map(|it| prober.connection(&it.name).ok()).collect();
    sight.memory.chores.compaction.begin(context, sight, async move {
        leader.compact(revision).await?;
        // A member counts the freed pages at its next commits, and under the alarm no client causes one.
        for _ in 0..2 {
            for error in
                join_all(voters.iter().map(|it| it.compact(revision))).await.into_iter().filter_map(Result::err)
            {
                debug!("{error:#}");
            }
        }
        prober.next_round().await;
        Ok(revision)
    });
    Ok(())
}

pub async fn disarm(sight: &Sight, alarms: &[Alarm]) -> Outcome {
    let leader = act::leader(sight)?;
    for alarm in alarms {
        leader.disarm(&etcd::Alarm { member_id: alarm.member.0, kind: alarm.kind.to_string() }).await?;
    }
    sight.memory.prober.ring();
    Ok(())
}

pub fn compare(context: &Context, sight: &Sight, names: &[String]) -> Outcome {
    let mut members = Vec::new();
    for name in names {
        let status = sight.seen.member(name).and_then(|it| sight.seen.own_status(it)).ok_or(Failure::Stale)?;
        members.push((status.member_id, sight.memory.prober.connection(name)?));
    }
    let key = sight.objects.key.clone();
    sight.memory.chores.comparison.begin(context, sight, async move {
        let found = comparison(&members).await.context("comparing the members' hashes")?;
        let digests: Vec<_> = found.digests.iter().map(|(id, digest)| format!("{id}: {digest:?}")).collect();
        let (revision, digests) = (found.revision, digests.join(", "));
        info!(namespace = key.namespace, cluster = key.name, "Compared the hashes at revision {revision}: {digests}");
        Ok(found)
    });
    Ok(())
}

async fn comparison(members: &[(MemberId, Connection)]) -> Result<Comparison> {
    let revisions = try_join_all(members.iter().map(|(_, etcd)| etcd.revision())).await?;
    let (revision, mut before) = (revisions.into_iter().max().unwrap_or_default(), None);
    for _ in 0..MOST_ROUNDS {
        let mut round = Comparison { revision, digests: Vec::new() };
        // One at a time, since a member serves nothing while it hashes.
        for (id, etcd) in members {
            round.digests.push((*id, digest(*id, etcd, revision).await?));
        }
        if round.is_conclusive(before.as_ref()) {
            return Ok(round);
        }
        before = Some(round);
        tokio::time::sleep(BETWEEN_ROUNDS).await;
    }
    bail!("compactions kept changing them")
}

/// Addresses are reused, so each reply must be the member's own.
async fn digest(id: MemberId, etcd: &Connection, revision: i64) -> Result<Digest> {
    let (given, digest) = match etcd.hash_at(revision).await? {
        Some(it) => (it.member_id, Digest::Hash { compacted: it.compacted, hash: it.hash }),
        None => (etcd.status().await?.member_id, Digest::Lacking),
    };
    ensure!(given == id.0, "another member answered in the place of {id}");
    Ok(digest)
}
