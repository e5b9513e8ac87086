//! Waiting for conditions.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::time::{Instant, sleep, timeout_at};

const POLL: Duration = Duration::from_millis(400);
/// Long enough for a busy machine, a cached DNS denial and a few rounds of kubelet back-off.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls `check` until it succeeds. Its error should say what it saw: a timeout reports the last one.
pub async fn eventually<T, F: Future<Output = Result<T>>>(what: &str, check: impl FnMut() -> F) -> Result<T> {
    eventually_within(PATIENCE, what, check).await
}

/// [`eventually`], with a limit of the caller's choice.
pub async fn eventually_within<T, F: Future<Output = Result<T>>>(
    limit: Duration,
    what: &str,
    mut check: impl FnMut() -> F,
) -> Result<T> {
    let start = Instant::now();
    let mut seen = anyhow!("no answer");
    while start.elapsed() < limit {
        let asked = Instant::now();
        match timeout_at(start + limit, check()).await {
            Ok(Ok(value)) => {
                trace(what, start);
                return Ok(value);
            }
            Ok(Err(error)) => seen = error,
            Err(_) => break,
        }
        pause(asked).await;
    }
    bail!("waited {}s for {what}; last seen: {seen:#}", limit.as_secs())
}

/// Asserts that something does not happen: `holds` must succeed at every poll while `work` runs, and once more after.
///
/// `work` should end on evidence that the operator had its chance, such as a condition which says that it waits.
pub async fn during<T, F: Future<Output = Result<()>>>(
    what: &str,
    mut holds: impl FnMut() -> F,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let broken = || format!("expected throughout: {what}");
    let watch = async {
        loop {
            let asked = Instant::now();
            if let Err(error) = holds().await {
                return error;
            }
            pause(asked).await;
        }
    };
    let value = tokio::select! {
        error = watch => return Err(error.context(broken())),
        value = work => value?,
    };
    holds().await.with_context(broken)?;
    Ok(value)
}

/// A slow answer means a costly check or a busy machine, and polling at full rate would slow what is waited for.
async fn pause(asked: Instant) {
    sleep((3 * asked.elapsed()).clamp(POLL, 5 * POLL)).await;
}

/// With `E2E_TRACE` set, shows where a scenario spends its time.
fn trace(what: &str, start: Instant) {
    if std::env::var_os("E2E_TRACE").is_some() {
        eprintln!("{} {:5.1}s {what}", jiff::Timestamp::now().strftime("%T"), start.elapsed().as_secs_f32());
    }
}
