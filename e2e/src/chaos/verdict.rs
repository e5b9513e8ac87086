//! What must hold once the faults have stopped.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use etcd_client::GetOptions;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use tokio::time::timeout;

use super::{clients::Clients, history::Checker, safety, upkeep, watcher::Write};
use crate::harness::{Cluster, eventually, eventually_within};

/// A container that was killed a few times waits out minutes of kubelet back-off.
const CONVERGENCE: Duration = Duration::from_secs(240);
const ANSWER: Duration = Duration::from_secs(20);

/// Checks everything, and says how much there was to check.
pub async fn take(cluster: &Cluster, mut clients: Clients, checker: &Checker) -> Result<String> {
    eventually_within(CONVERGENCE, "the cluster to converge", || converged(cluster)).await?;
    upkeep::has_ended(cluster).await?;
    eventually("the last member to serve again", || converged(cluster)).await?;
    cluster.check_membership().await?;
    clients.progress().await?;
    let calls = clients.stop().await?;

    let (revision, stored) = eventually("a read of every key", || read_all(cluster)).await?;
    nothing_is_lost(&calls.acknowledged, &stored)?;
    checker.check(&format!("{}-{}", cluster.ctx.namespace, cluster.name), &calls.history).await?;

    eventually("the watcher to catch up", || async {
        let watched = clients.watched.lock();
        ensure!(watched.revision() >= revision, "at {} of {revision}: {}", watched.revision(), watched.last_break);
        Ok(())
    })
    .await?;
    let breaks = {
        let watched = clients.watched.lock();
        nothing_was_skipped(&watched.events, &calls.acknowledged, &stored)?;
        watched.breaks
    };

    let hashes = eventually("every voter's hash", || hashes(cluster, revision)).await?;
    ensure!(hashes.is_sorted_by(|a, b| a.1 == b.1), "the hashes at revision {revision} differ: {hashes:x?}");

    let unanswered = calls.history.iter().filter(|operation| operation.reply.is_none()).count();
    Ok(format!(
        "{} calls linearizable ({unanswered} unanswered); {} acknowledged writes kept; watched to revision {revision} \
         over {breaks} breaks; {} hashes agree",
        calls.history.len(),
        calls.acknowledged.len(),
        hashes.len(),
    ))
}

/// Ready by the operator's word and by etcd's, with nothing left of the members that were replaced.
pub async fn converged(cluster: &Cluster) -> Result<()> {
    let members = cluster.check_ready().await?;
    let voters = safety::voters(cluster).await?;
    let working = voters.iter().filter(|voter| voter.working.is_some() && members.contains(&voter.name)).count();
    ensure!(working == voters.len() && working == members.len(), "{working} of {} voters work", voters.len());
    let objects = [cluster.names::<Pod>().await?, cluster.names::<PersistentVolumeClaim>().await?].concat();
    let left: Vec<_> = objects.iter().filter(|name| !members.contains(name)).collect();
    ensure!(left.is_empty(), "the Pods or PVCs of {left:?} are left");
    Ok(())
}

/// The last write to each key.
type Stored = BTreeMap<String, Write>;

pub async fn read_all(cluster: &Cluster) -> Result<(i64, Stored)> {
    let mut keys = cluster.client().await?.kv_client().max_decoding_message_size(usize::MAX);
    let range = timeout(ANSWER, keys.get("", Some(GetOptions::new().with_all_keys()))).await??;
    let stored = range.kvs().iter().map(Write::from).map(|write| (write.key.clone(), write)).collect();
    Ok((range.header().context("no header")?.revision(), stored))
}

pub async fn hashes(cluster: &Cluster, revision: i64) -> Result<Vec<(String, u32)>> {
    let mut hashes = Vec::new();
    for voter in safety::voters(cluster).await? {
        let mut etcd = voter.working.with_context(|| format!("{} does not answer", voter.name))?;
        hashes.push((voter.name, timeout(ANSWER, etcd.hash_kv(revision)).await??.hash()));
    }
    Ok(hashes)
}

/// Each acknowledged write is still there, or a later one has taken its place.
pub fn nothing_is_lost(acknowledged: &[Write], stored: &Stored) -> Result<()> {
    let is_kept = |write: &Write| stored.get(&write.key).is_some_and(|it| it == write || it.revision > write.revision);
    let lost: Vec<_> = acknowledged.iter().filter(|write| !is_kept(write)).collect();
    ensure!(lost.is_empty(), "{} acknowledged writes are lost, from {:?} on", lost.len(), lost.first());
    Ok(())
}

/// The watcher saw each revision once and in order, and saw in it what the writer and the final read did.
fn nothing_was_skipped(events: &[Write], acknowledged: &[Write], stored: &Stored) -> Result<()> {
    // An empty store is at revision 1.
    for (due, event) in (2..).zip(events) {
        ensure!(event.revision == due, "the watcher got {event:?} when revision {due} was due");
    }
    for write in acknowledged.iter().chain(stored.values()) {
        let seen = usize::try_from(write.revision - 2).ok().and_then(|index| events.get(index));
        ensure!(seen == Some(write), "the watcher got {seen:?} in the place of {write:?}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a2` is a write to the key `a` at revision 2, and `a2x` another value at that revision.
    fn writes(text: &str) -> Vec<Write> {
        let write =
            |word: &str| Write { revision: word[1..2].parse().unwrap(), key: word[..1].into(), value: word.into() };
        text.split_whitespace().map(write).collect()
    }

    fn stored(text: &str) -> Stored {
        writes(text).into_iter().map(|write| (write.key.clone(), write)).collect()
    }

    #[test]
    fn a_write_may_be_overwritten_but_not_lost() {
        for (kept, passes) in [("a3 b4", true), ("a5 b4", true), ("a3", false), ("a2 b4", false), ("a3x b4", false)] {
            assert_eq!(nothing_is_lost(&writes("a2 a3 b4"), &stored(kept)).is_ok(), passes, "{kept}");
        }
    }

    #[test]
    fn a_watch_may_not_skip_repeat_or_invent() {
        #[rustfmt::skip]
        let cases = [
            ("a2 a3 a4", true), ("a2 a4", false), ("a2 a3 a3 a4", false), ("a2x a3 a4", false), ("a2 a3", false),
        ];
        for (events, passes) in cases {
            assert_eq!(nothing_was_skipped(&writes(events), &writes("a2"), &stored("a4")).is_ok(), passes, "{events}");
        }
    }
}
