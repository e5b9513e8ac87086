//! The calls that defragment members. They run beside the reconciles, so that status and healing go on meanwhile.

use std::sync::Arc;

use parking_lot::Mutex;
use plan::{DefragCall, DefragOutcome};
use tokio::task::JoinSet;

use crate::{
    context::Context,
    kubernetes::{Failure, Outcome},
    look::Sight,
};

/// A cluster's latest call. The claim lets one member defragment at a time.
#[derive(Default)]
pub struct Defrags(Mutex<Option<(String, Running)>>);

struct Running {
    call: Arc<Mutex<DefragCall>>,
    /// Dropping this stops the waiting, though not etcd.
    _task: JoinSet<()>,
}

impl Defrags {
    pub fn of(&self, member: &str) -> Option<DefragCall> {
        self.0.lock().as_ref().filter(|(name, _)| name == member).map(|(_, running)| running.call.lock().clone())
    }
}

pub fn begin(context: &Context, sight: &Sight, name: &str) -> Outcome {
    let defrag = sight.seen.record.entry(name).and_then(|entry| entry.defrag.as_ref()).ok_or(Failure::Stale)?;
    let call = Arc::new(Mutex::new(DefragCall { started_at: defrag.started_at, outcome: None }));
    let (prober, waker, key) = (sight.memory.prober.clone(), context.waker.clone(), sight.objects.key.clone());
    let (etcd, ending) = (prober.connection(name)?, call.clone());
    let mut task = JoinSet::new();
    task.spawn(async move {
        let outcome = match etcd.defragment().await {
            Ok(()) => DefragOutcome::Done(etcd.status().await.ok().map(|status| status.db_size)),
            Err(error) => DefragOutcome::Failed(format!("{error:#}")),
        };
        ending.lock().outcome = Some(outcome);
        prober.ring();
        waker.all_of(&key);
    });
    *sight.memory.defrags.0.lock() = Some((name.into(), Running { call, _task: task }));
    Ok(())
}
