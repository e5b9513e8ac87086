//! A scenario, and its life from lock to clean-up.

use std::{panic::AssertUnwindSafe, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use api::Medium;
use futures::{FutureExt, future::LocalBoxFuture};
use tokio::time::{Instant, timeout};

use super::{Ctx, Lab, report};

/// What a scenario needs besides a Kubernetes cluster with the operator in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// The lab's network, volumes or processes, in ways that disturb no other namespace.
    Lab,
    /// The lab to itself, to disturb nodes, DNS, the API server, the operator or the CRDs.
    WholeLab,
}

pub struct Scenario {
    pub(super) name: String,
    pub(super) needs: Needs,
    pub(super) quick: bool,
    pub(super) any_version: bool,
    pub(super) takes: Duration,
    pub(super) pods: u16,
    parts: u32,
    pub(super) body: Box<dyn Fn(Ctx) -> LocalBoxFuture<'static, Result<()>>>,
}

impl Scenario {
    /// A scenario that needs nothing, depends on the etcd version, and is not in the quick set.
    pub fn new<F: Future<Output = Result<()>> + 'static>(name: &str, body: impl Fn(Ctx) -> F + 'static) -> Self {
        Self {
            name: name.into(),
            needs: Needs::Nothing,
            quick: false,
            any_version: false,
            takes: Duration::from_secs(20),
            pods: 3,
            parts: 1,
            body: Box::new(move |ctx| body(ctx).boxed_local()),
        }
    }

    /// The scenario `<name>-pvc` or `<name>-memory`.
    pub fn on<F: Future<Output = Result<()>> + 'static>(
        medium: Medium,
        name: &str,
        body: impl Fn(Ctx, Medium) -> F + 'static,
    ) -> Self {
        let suffix = if medium == Medium::Memory { "memory" } else { "pvc" };
        Self::new(&format!("{name}-{suffix}"), move |ctx| body(ctx, medium))
    }

    pub fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    /// Puts it in the set that runs by default.
    pub fn quick(self) -> Self {
        Self { quick: true, ..self }
    }

    /// Says that its outcome does not depend on the etcd version, so that the default version is enough.
    pub fn any_version(self) -> Self {
        Self { any_version: true, ..self }
    }

    /// About how long it runs. The longest start first, and the deadline follows from it.
    pub fn takes(self, seconds: u64) -> Self {
        Self { takes: Duration::from_secs(seconds), ..self }
    }

    /// How many etcd Pods it runs at once, if not three. The runner keeps the sum within what the machine carries.
    pub fn pods(self, pods: u16) -> Self {
        Self { pods, ..self }
    }

    /// Says that it has so many parts, and [starts over](Ctx::start_over) after each that fails.
    pub fn parts(self, parts: u32) -> Self {
        Self { parts, ..self }
    }

    /// Leaves room for one wait in each part to time out, since that says more than a missed deadline does.
    pub(super) fn deadline(&self) -> Duration {
        3 * self.takes + self.parts * Duration::from_secs(150)
    }
}

/// Runs `body` as the runner does a scenario: under the lab's lock, in a namespace of its own that is deleted
/// afterwards. The error of a failure includes the objects, Events and logs.
pub async fn isolated<T, F: Future<Output = Result<T>>>(
    name: &str,
    needs: Needs,
    deadline: Duration,
    body: impl FnOnce(Ctx) -> F,
) -> Result<T> {
    live(name, needs, deadline, body, |_| ()).await
}

/// [`isolated`], which calls `done` with the time that `body` took, before the slow part of the clean-up.
pub(super) async fn live<T, F: Future<Output = Result<T>>>(
    name: &str,
    needs: Needs,
    deadline: Duration,
    body: impl FnOnce(Ctx) -> F,
    done: impl FnOnce(Duration),
) -> Result<T> {
    let lab = Lab::from_env();
    ensure!(needs == Needs::Nothing || lab.is_some(), "{name} needs the lab: run it with `e2e/lab/lab exec`");
    let lock = match lab {
        Some(lab) => Some(lab.lock(needs == Needs::WholeLab).await?),
        None => None,
    };
    let ctx = Ctx::open(name).await?;
    let start = Instant::now();
    let mut outcome = tokio::select! {
        outcome = timeout(deadline, AssertUnwindSafe(body(ctx.clone())).catch_unwind()) => match outcome {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(anyhow!("panicked")),
            Err(_) => Err(anyhow!("did not finish in {}s", deadline.as_secs())),
        },
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    let took = start.elapsed();
    if let Err(error) = outcome {
        outcome = Err(explained(&ctx, error).await);
    }
    let undone = timeout(deadline, ctx.undo()).await.context("undoing the scenario's changes").flatten();
    done(took);

    let cleaned = async {
        ctx.vacate().await?;
        drop(lock);
        ctx.namespace_gone().await
    };
    match (outcome, cleaned.await.and(undone)) {
        (outcome, Ok(())) => outcome,
        (Ok(_), Err(error)) => Err(explained(&ctx, error).await),
        (Err(first), Err(error)) => Err(anyhow!("{first:#}\n  and then: {error:#}")),
    }
}

/// The error, with the namespace's objects, Events and logs.
pub async fn explained(ctx: &Ctx, error: anyhow::Error) -> anyhow::Error {
    let report = timeout(Duration::from_secs(45), report::explain(ctx)).await;
    anyhow!("{error:#}\n{}", report.as_deref().unwrap_or("  the API server gave no report in time").trim_end())
}
